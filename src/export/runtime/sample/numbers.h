enum { ARGUMENTS = 4, NODES = 6, UNITS = 3 };

static const scaling scalings[6] = {{0, 1, false}, {0, 1, true}};
static const double time_scale = 1, prior_mean[2] = {0}, prior_root[4] = {1};
