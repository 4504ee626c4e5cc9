/* The table of options. A new option is a field of its struct and a row here. */
#include <odelock/odelock.h>

/* For the struct that FILLED names at that point of the file. */
#define AT(member) .field = ODL_OPTION_FIELD(FILLED, member)
#define AND(member) .second = ODL_OPTION_FIELD(FILLED, member)

static const char *const *date_orders(void) {
    static const char *const names[] = {"dmy", "mdy", "ymd", NULL};
    return names;
}

static const char *const *clocks(void) {
    static const char *const names[] = {"h:mm", "m:ss", NULL};
    return names;
}

static const char *const *time_units(void) {
    return odl_time_unit_names() + ODL_NANOSECONDS;
}

static const char *const *recipes(void) {
    static const char *const names[] = {"auto", "plain", NULL};
    return names;
}

#define FILLED odl_columns
static const odl_option column_options[] = {
    {"time", "COL", ODL_VALUE_TEXT, AT(time), "the column of times"},
    {"time-unit", "UNIT", ODL_VALUE_TIME_UNIT, AT(time_unit),
     "the unit of DATA's time, where its header does not say; without a model that has a unit, all "
     "times are counted in it",
     .choices = time_units},
    {"dt", "STEP", ODL_VALUE_INTERVAL, AT(dt),
     "the time between rows, for a table without times, as in 0.1 or 5min", AND(time_unit)},
    {"series", "COL", ODL_VALUE_TEXT, AT(series), "the column that tells separate runs apart"},
    {"states", "A,B", ODL_VALUE_NAMES, AT(states), "the columns that the model predicts",
     AND(state_count)},
    {"inputs", "U,V", ODL_VALUE_NAMES, AT(inputs),
     "the columns that drive the system; name time here to make the field depend on it",
     AND(input_count)},
    {0},
};
#undef FILLED

#define FILLED odl_table_options
static const odl_option file_options[] = {
    {"rows", "A:B", ODL_VALUE_ROWS, AT(first_row), "only data rows A to B - 1, counted from 0",
     AND(end_row)},
    {"separator", "CHAR", ODL_VALUE_TEXT, AT(separator),
     "what lies between cells: one character, tab or space"},
    {"decimal", "CHAR", ODL_VALUE_TEXT, AT(decimal), "the decimal mark: a point or a comma"},
    {"date-order", "ORDER", ODL_VALUE_TEXT, AT(date_order), "how to read dates such as 01/02/2024",
     .choices = date_orders},
    {"clock", "FORM", ODL_VALUE_TEXT, AT(clock), "how to read times such as 59:30",
     .choices = clocks},
    {"zone", "NAME", ODL_VALUE_TEXT, AT(zone),
     "the time zone of dates that name none, such as Europe/Berlin"},
    {"encoding", "NAME", ODL_VALUE_TEXT, AT(encoding), "the text's encoding, such as windows-1251"},
    {0},
};
#undef FILLED

static const odl_option hold_options[] = {
    {"hold", "HOLD", ODL_VALUE_CHOICE, .field = {0, sizeof(odl_hold)},
     "how inputs go from one row to the next (default: zero, or the model's)",
     .choices = odl_hold_names},
    {0},
};

#define FILLED odl_solver
static const odl_option solver_options[] = {
    {"method", "NAME", ODL_VALUE_METHOD, AT(method),
     "euler, rk4, dopri5, or another that `odelock methods` lists"},
    {"step", "H", ODL_VALUE_DURATION, AT(step), "a fixed step, as in 0.1 or 30s"},
    {"rtol", "R", ODL_VALUE_POSITIVE, AT(rtol),
     "relative tolerance of adaptive steps (default: 1e-7)"},
    {"atol", "A", ODL_VALUE_POSITIVE, AT(atol),
     "absolute tolerance, in scaled units (default: 1e-9)"},
    {"adams-order", "K", ODL_VALUE_COUNT, AT(adams_order),
     "the order of an Adams method (default: 4); 5 to 11 ramp up as torchdiffeq does"},
    {"max-steps", "N", ODL_VALUE_COUNT, AT(max_steps), "adaptive steps that one run may take"},
    {0},
};
#undef FILLED

#define FILLED odl_fit_options
static const odl_option network_options[] = {
    {"layers", "W,W", ODL_VALUE_LAYERS, AT(network),
     "the widths of the hidden layers, or none for a linear model", AND(linear_only)},
    {"activation", "NAME", ODL_VALUE_CHOICE, AT(network.activation),
     "the function between layers (default: softplus or tanh; tanh under --layers)",
     .choices = odl_activation_names},
    {"precision", "TYPE", ODL_VALUE_CHOICE, AT(network.precision),
     "the type of the weights and their arithmetic (default: f64)", .choices = odl_precision_names},
    {"linear-term", "yes|no", ODL_VALUE_SWITCH, AT(network.linear_term),
     "add a linear map of the states and inputs to the network (default: yes)"},
    {"cubed-states", NULL, ODL_VALUE_FLAG, AT(network.cubed_states),
     "feed the network the cube of each state"},
    {0},
};

static const odl_option structure_options[] = {
    {"hidden-states", "N", ODL_VALUE_WHOLE, AT(hidden_states),
     "states that the data does not show; 0 for none"},
    {"delay", "U=T,V=T", ODL_VALUE_DELAYS, AT(delays), "how late these inputs act, in time",
     AND(delay_count)},
    {"feedthrough", "yes|no", ODL_VALUE_SWITCH, AT(feedthrough),
     "whether inputs act on the measured columns at once"},
    {"log", "A,B", ODL_VALUE_NAMES, AT(log_columns),
     "the measured columns to model by their logarithms, or none", AND(log_count)},
    {"keep-all", NULL, ODL_VALUE_FLAG, AT(keep_all),
     "set no cell or column aside, and cut at no outage"},
    {"warmup", "N", ODL_VALUE_COUNT, AT(warmup),
     "rows that will set the start state of a prediction"},
    {0},
};

static const odl_option training_options[] = {
    {"optimizer", "NAME", ODL_VALUE_CHOICE, AT(optimizer),
     "the optimiser, where lm is Levenberg-Marquardt", .choices = odl_optimizer_names},
    {"loss", "NAME", ODL_VALUE_CHOICE, AT(loss), "what to minimise (default: mse)",
     .choices = odl_loss_names},
    {"gradient", "NAME", ODL_VALUE_CHOICE, AT(gradient),
     "how gradients are found (default: exact); the continuous adjoint goes with adam, which it "
     "chooses, or rmsprop",
     .choices = odl_gradient_names},
    {"iterations", "N", ODL_VALUE_COUNT, AT(iterations),
     "the optimiser's iterations; when they are given, a model without skill is saved with a "
     "warning, and not refused"},
    {"lr", "RATE", ODL_VALUE_POSITIVE, AT(learning_rate), "learning rate of adam and rmsprop"},
    {"batch", "N", ODL_VALUE_COUNT, AT(batch), "windows in each iteration of adam and rmsprop"},
    {"window", "N", ODL_VALUE_COUNT, AT(window),
     "rows in each of the short runs that training compares with the data"},
    {"weight-decay", "W", ODL_VALUE_NONNEGATIVE, AT(weight_decay), "penalty on large weights"},
    {"restarts", "N", ODL_VALUE_COUNT, AT(restarts), "random initial networks to try"},
    {"time-limit", "S", ODL_VALUE_SECONDS, AT(time_limit),
     "stop after S seconds with the best model so far; the one option that gives up repeatability"},
    {"recipe", "NAME", ODL_VALUE_CHOICE, AT(plain_recipe),
     "plain trains as papers do, on unscaled data, from weights of spread 0.1, at a constant rate, "
     "and keeps the last weights",
     .choices = recipes},
    {"seed", "N", ODL_VALUE_WHOLE, AT(seed),
     "the seed of everything random (default: 0); the same data, options and seed give the same "
     "file"},
    {0},
};

static const odl_option checkpoint_options[] = {
    {"resume", NULL, ODL_VALUE_FLAG, AT(resume),
     "go on from the checkpoint that an unfinished fit leaves behind"},
    {"checkpoint-every", "S", ODL_VALUE_SECONDS, AT(checkpoint_interval),
     "seconds between checkpoints (default: 5, or enough to keep writing under 1% of the time)"},
    {0},
};
#undef FILLED

static const char warmup_help[] =
    "the first N rows of each series set its start state (default: the model's)";

#define FILLED odl_predict_options
static const odl_option start_options[] = {
    {"warmup", "N", ODL_VALUE_COUNT, AT(warmup), warmup_help},
    {"horizon", "T", ODL_VALUE_DURATION, AT(horizon),
     "restart from the data every T, for forecasts of that length, as in 24h"},
    {"ahead", "K", ODL_VALUE_COUNT, AT(ahead),
     "predict each row from the measurements up to K rows before it, by a Kalman filter"},
    {0},
};

static const odl_option lock_options[] = {
    {"force", NULL, ODL_VALUE_FLAG, AT(force),
     "run another solver without the check that it gives the results of the model's own"},
    {0},
};
#undef FILLED

#define FILLED odl_audit_options
static const odl_option audit_options[] = {
    {"tolerance", "GAP", ODL_VALUE_POSITIVE, AT(tolerance),
     "the largest gap that counts as independent, in units of each state's spread (default: a "
     "tenth of that state's error, from 1e-4 to 1e-2)"},
    {"warmup", "N", ODL_VALUE_COUNT, AT(warmup), warmup_help},
    {"sample", "ROWS", ODL_VALUE_COUNT, AT(most_rows),
     "of more rows than this, audit an even sample (default: all)"},
    {"verdict-only", NULL, ODL_VALUE_FLAG, AT(verdict_only), "try no other methods or steps"},
    {0},
};
#undef FILLED

#define FILLED odl_repair_options
static const odl_option repair_options[] = {
    {"tolerance", "GAP", ODL_VALUE_POSITIVE, AT(tolerance),
     "the largest gap that the new model may have (default: as for audit)"},
    {"warmup", "N", ODL_VALUE_COUNT, AT(warmup), warmup_help},
    {"iterations", "N", ODL_VALUE_COUNT, AT(iterations), "the refit's iterations"},
    {"seed", "N", ODL_VALUE_WHOLE, AT(seed), "the seed of the states that the refit starts from"},
    {0},
};
#undef FILLED

#define FILLED odl_study_options
static const odl_option study_options[] = {
    {"seeds", "N", ODL_VALUE_COUNT, AT(seeds),
     "models for each solver, from --seed up (default: 2)"},
    {"compare-gradients", NULL, ODL_VALUE_FLAG, AT(compare_gradients),
     "train with each solver twice: by the exact gradient and by the adjoint"},
    {0},
};

static const odl_option grid_options[] = {
    {"methods", "A,B", ODL_VALUE_NAMES, AT(methods),
     "the methods to compare; explicit_adams@11 gives an order too (default: "
     "euler,midpoint,rk4,dopri5)",
     AND(method_count)},
    {"steps", "H,H", ODL_VALUE_DURATIONS, AT(steps),
     "each fixed-step method is taken at each of these (default: the median sample interval)",
     AND(step_count)},
    {"tolerances", "R,R", ODL_VALUE_NUMBERS, AT(tolerances),
     "each method that can adapt is taken at each, as its relative tolerance (default: 1e-7, for "
     "methods that adapt unasked)",
     AND(tolerance_count)},
    {"atol", "A", ODL_VALUE_POSITIVE, AT(fit.solver.atol),
     "absolute tolerance, in scaled units (default: a hundredth of the relative one)"},
    {"adams-order", "K", ODL_VALUE_COUNT, AT(fit.solver.adams_order),
     "the order of Adams methods that have no @ (default: 4)"},
    {"max-steps", "N", ODL_VALUE_COUNT, AT(fit.solver.max_steps),
     "the most adaptive steps in one run"},
    {0},
};
#undef FILLED

#define FILLED odl_study_test
static const odl_option test_options[] = {
    {"horizon", "T", ODL_VALUE_DURATION, AT(horizon),
     "restart predictions from the data every T, as a chaotic system needs"},
    {0},
};
#undef FILLED

#define FILLED odl_import_options
static const odl_option import_options[] = {
    {"activation", "NAME", ODL_VALUE_CHOICE, AT(activation),
     "the function between layers, which the weights do not tell (default: tanh)",
     .choices = odl_activation_names},
    {"hidden-states", "N", ODL_VALUE_WHOLE, AT(hidden_states),
     "unmeasured states, which follow the named ones (default: 0)"},
    {"cubed-states", NULL, ODL_VALUE_FLAG, AT(cubed_states), "the network takes each state's cube"},
    {0},
};
#undef FILLED

#define FILLED odl_export_options
static const odl_option export_options[] = {
    {"name", "NAME", ODL_VALUE_TEXT, AT(name),
     "what the C functions begin with, and the FMU is called (default: the file's name)"},
    {"compiler", "PROGRAM", ODL_VALUE_PATH, AT(compiler),
     "the C compiler that builds an FMU's binary (default: cc)"},
    {"warmup", "N", ODL_VALUE_COUNT, AT(warmup),
     "the first N rows of DATA set the start state (default: the model's)"},
    {0},
};
#undef FILLED

#define FILLED odl_example_options
static const odl_option example_options[] = {
    {"series", "N", ODL_VALUE_COUNT, AT(series), "separate runs, from random starts"},
    {"points", "N", ODL_VALUE_COUNT, AT(points), "rows of each series"},
    {"interval", "T", ODL_VALUE_POSITIVE, AT(interval), "time between rows"},
    {"random-times", NULL, ODL_VALUE_FLAG, AT(random_times),
     "each interval is uniform from 0.1 to 1.9 times the usual one"},
    {"noise", "F", ODL_VALUE_NONNEGATIVE, AT(noise),
     "add Gaussian noise, as a fraction of each state's standard deviation"},
    {"missing", "F", ODL_VALUE_NONNEGATIVE, AT(missing),
     "write NA in this fraction of the states' cells"},
    {"seed", "N", ODL_VALUE_WHOLE, AT(seed),
     "the seed of everything random (default: 0); with one seed, clean and noisy data show the "
     "same runs"},
    {0},
};
#undef FILLED

#define FILLED odl_discover_options
static const odl_option discover_options[] = {
    {"terms", "TERMS", ODL_VALUE_TEXT, AT(terms),
     "more terms to try, with commas between them; a name that is no variable is a parameter"},
    {"functions", "A,B", ODL_VALUE_NAMES, AT(functions),
     "try only these beside polynomials: rational, saturation, trig, exp, log, abs, power, or none",
     AND(function_count)},
    {"degree", "N", ODL_VALUE_WHOLE, AT(degree), "the highest degree of a polynomial (default: 5)"},
    {"most-terms", "N", ODL_VALUE_COUNT, AT(most_terms), "in each formula (default: 8)"},
    {"delay", "U=T,V=T", ODL_VALUE_DELAYS, AT(delays), "how late these inputs act, in time",
     AND(delay_count)},
    {"time-limit", "S", ODL_VALUE_SECONDS, AT(time_limit),
     "stop after S seconds with the best equations so far; the one option that gives up "
     "repeatability"},
    {"seed", "N", ODL_VALUE_WHOLE, AT(seed), "the seed of the network (default: 0)"},
    {0},
};
#undef FILLED

const char *const *odl_option_group_names(void) {
    static const char *const names[] = {
        "column",     "file",   "hold",   "solver",  "network",  "structure", "training",
        "checkpoint", "start",  "lock",   "audit",   "repair",   "study",     "grid",
        "test",       "import", "export", "example", "discover", NULL};
    return names;
}

const odl_option *odl_options(odl_option_group group) {
    static const odl_option *const groups[] = {
        [ODL_COLUMN_OPTIONS] = column_options,     [ODL_FILE_OPTIONS] = file_options,
        [ODL_HOLD_OPTIONS] = hold_options,         [ODL_SOLVER_OPTIONS] = solver_options,
        [ODL_NETWORK_OPTIONS] = network_options,   [ODL_STRUCTURE_OPTIONS] = structure_options,
        [ODL_TRAINING_OPTIONS] = training_options, [ODL_CHECKPOINT_OPTIONS] = checkpoint_options,
        [ODL_START_OPTIONS] = start_options,       [ODL_LOCK_OPTIONS] = lock_options,
        [ODL_AUDIT_OPTIONS] = audit_options,       [ODL_REPAIR_OPTIONS] = repair_options,
        [ODL_STUDY_OPTIONS] = study_options,       [ODL_GRID_OPTIONS] = grid_options,
        [ODL_TEST_OPTIONS] = test_options,         [ODL_IMPORT_OPTIONS] = import_options,
        [ODL_EXPORT_OPTIONS] = export_options,     [ODL_EXAMPLE_OPTIONS] = example_options,
        [ODL_DISCOVER_OPTIONS] = discover_options,
    };
    return groups[group];
}
