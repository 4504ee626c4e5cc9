enum { STARTS_EXPLICITLY = 1, FIRST_SAME_AS_LAST = 1, DEGREE = 1, FEWEST_KNOWN = 2 };

static const long long most_steps = 1000;
static const double c[] = {0, 1}, a[2][2] = {{0}, {1}}, b[] = {1, 0};
#if HAS_IMPLICIT_STAGES
static const size_t coupled[] = {0, 1};
#endif
#if HAS_INTERPOLANT
static const double interpolant[1][2] = {{1, 0}};
#endif
#if HAS_ADAMS
static const double past_weights[1][2] = {{1, 0}}, new_weights[] = {1};
#endif
#if HAS_CONTROL
enum { ERROR_ORDER = 1 };
static const double rtol = 1, atol_scaled = 1, error_weights[] = {1, -1}, error_filter = 1;
#else
static const double step = 1, step_between_calls = 1, step_in_training = 1;
#endif
