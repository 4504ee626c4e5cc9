static const int activation = TANH;

enum { LAYERS = 2, ARGUMENTS = 4, WIDEST = 4, UNITS = 5 };

static const size_t widths[] = {4, 3, 2};
static const double offsets[] = {0, 0, 0, 0}, scales[] = {1, 1, 1, 1}, time_scale = 1;
static const double weights[23] = {1}, linear_term[8] = {1};
