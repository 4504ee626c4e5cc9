static const double sensor_levels[2] = {1}, sensor_powers[2] = {0}, process_noise[2] = {1},
                    start_root[4] = {1};
#define process_axes start_root
