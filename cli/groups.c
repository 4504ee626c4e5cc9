/* The option tables that several commands share. */
#include "command.h"

static bool read_threads(const char *text, void *target) {
    return int_whole_value.parse(text, target) && *(int *)target <= ODL_MAX_THREADS;
}

_Static_assert(ODL_MAX_THREADS == 1024, "the message below states the limit");
static const value_type threads_value = {.parse = read_threads,
                                         .expected = "a whole number from 0 to 1024"};

const option common_options[] = {
    {"json", NULL, NULL, offsetof(invocation, json), "print one JSON object in place of text"},
    {"threads", "N", &threads_value, offsetof(invocation, threads),
     "threads to use, which changes no result (default: one for each core)"},
    {"quiet", NULL, NULL, offsetof(invocation, quiet), "print no progress, summaries or notes"},
    {"help", NULL, NULL, offsetof(invocation, help), "print this help"},
    {0},
};

static bool read_names(const char *text, const char *const **names, size_t *count) {
    char **list = split_list(text);
    *names = (const char *const *)list;
    *count = list ? g_strv_length(list) : 0;
    return list != NULL;
}

static bool read_states(const char *text, void *target) {
    odl_columns *columns = target;
    return read_names(text, &columns->states, &columns->state_count);
}

static bool read_inputs(const char *text, void *target) {
    odl_columns *columns = target;
    return read_names(text, &columns->inputs, &columns->input_count);
}

static const char names_expected[] = "names with commas between them";
static const value_type states_value = {read_states, names_expected, .is_list = true};
static const value_type inputs_value = {read_inputs, names_expected, .is_list = true};

const option column_options[] = {
    {"time", "COL", &text_value, offsetof(odl_columns, time), "the column of times"},
    {"dt", "STEP", &positive_value, offsetof(odl_columns, dt),
     "the time between rows, for a table without times"},
    {"series", "COL", &text_value, offsetof(odl_columns, series),
     "the column that tells separate runs apart"},
    {"states", "A,B", &states_value, 0, "the columns that the model predicts"},
    {"inputs", "U,V", &inputs_value, 0,
     "the columns that drive the system; name time here to make the field depend on it"},
    {0},
};

static const value_type hold_value = {.choices = odl_hold_names};

const option hold_options[] = {
    {"hold", "HOLD", &hold_value, 0,
     "how inputs go from one row to the next (default: zero, or the model's)"},
    {0},
};

static bool read_rows(const char *text, void *target) {
    odl_table_options *table = target;
    g_auto(GStrv) ends = g_strsplit(text, ":", -1);
    return g_strv_length(ends) == 2 &&
           (*ends[0] == '\0' || whole_value.parse(ends[0], &table->first_row)) &&
           (*ends[1] == '\0' ||
            (whole_value.parse(ends[1], &table->end_row) && table->first_row < table->end_row));
}

const value_type rows_value = {.parse = read_rows,
                               .expected = "A:B with A below B, as in 0:500 or 500:"};

const option table_options[] = {
    {"rows", "A:B", &rows_value, 0, "only data rows A to B - 1, counted from 0"},
    {"separator", "CHAR", &text_value, offsetof(odl_table_options, separator),
     "what lies between cells: one character, tab or space"},
    {"decimal", "CHAR", &text_value, offsetof(odl_table_options, decimal),
     "the decimal mark: a point or a comma"},
    {"date-order", "ORDER", &text_value, offsetof(odl_table_options, date_order),
     "how to read dates such as 01/02/2024: dmy, mdy or ymd"},
    {"encoding", "NAME", &text_value, offsetof(odl_table_options, encoding),
     "the text's encoding, such as windows-1251"},
    {0},
};

const option solver_options[] = {
    {"method", "NAME", &method_value, offsetof(odl_solver, method),
     "euler, rk4, dopri5, or another that `odelock methods` lists"},
    {"step", "H", &positive_value, offsetof(odl_solver, step),
     "a fixed step, in the data's unit of time"},
    {"rtol", "R", &positive_value, offsetof(odl_solver, rtol),
     "relative tolerance of adaptive steps (default: 1e-7)"},
    {"atol", "A", &positive_value, offsetof(odl_solver, atol),
     "absolute tolerance, in scaled units (default: 1e-9)"},
    {"adams-order", "K", &int_count_value, offsetof(odl_solver, adams_order),
     "the order of an Adams method (default: 4); 5 to 11 ramp up as torchdiffeq does"},
    {"max-steps", "N", &count_value, offsetof(odl_solver, max_steps),
     "adaptive steps that one run may take"},
    {0},
};

static bool read_layers(const char *text, void *target) {
    odl_network *network = target;
    char **widths = split_list(text);
    if (!widths || g_strv_length(widths) > ODL_MAX_LAYERS)
        return false;
    network->layer_count = g_strv_length(widths);
    for (size_t l = 0; l < network->layer_count; l++)
        if (!count_value.parse(widths[l], &network->layers[l]))
            return false;
    return true;
}

_Static_assert(ODL_MAX_LAYERS == 64, "the message below states the limit");
static const value_type layers_value = {.parse = read_layers,
                                        .expected = "up to 64 widths, as in 50,50"};
static const value_type precision_value = {.choices = odl_precision_names};
const value_type activation_value = {.choices = odl_activation_names};

const option network_options[] = {
    {"layers", "W,W", &layers_value, 0, "the widths of the hidden layers"},
    {"activation", "NAME", &activation_value, offsetof(odl_network, activation),
     "the function between layers (default: tanh)"},
    {"precision", "TYPE", &precision_value, offsetof(odl_network, precision),
     "the type of the weights and their arithmetic (default: f64)"},
    {"linear-term", "yes|no", &switch_value, offsetof(odl_network, linear_term),
     "add a linear map of the states and inputs to the network (default: yes)"},
    {"cubed-states", NULL, NULL, offsetof(odl_network, cubed_states),
     "feed the network the cube of each state"},
    {0},
};

static bool read_recipe(const char *text, void *target) {
    bool *plain = target;
    *plain = g_ascii_strcasecmp(text, "plain") == 0;
    return *plain || g_ascii_strcasecmp(text, "auto") == 0;
}

static const value_type recipe_value = {.parse = read_recipe, .expected = "auto or plain"};
static const value_type optimizer_value = {.choices = odl_optimizer_names};
static const value_type gradient_value = {.choices = odl_gradient_names};
static const value_type loss_value = {.choices = odl_loss_names};

const option hidden_options[] = {
    {"hidden-states", "N", &int_whole_value, offsetof(odl_fit_options, hidden_states),
     "states that the data does not show; 0 for none"},
    {"warmup", "N", &count_value, offsetof(odl_fit_options, warmup),
     "rows that will set the start state of a prediction"},
    {0},
};

const option training_options[] = {
    {"optimizer", "NAME", &optimizer_value, offsetof(odl_fit_options, optimizer),
     "the optimiser, where lm is Levenberg-Marquardt"},
    {"loss", "NAME", &loss_value, offsetof(odl_fit_options, loss),
     "what to minimise (default: mse)"},
    {"gradient", "NAME", &gradient_value, offsetof(odl_fit_options, gradient),
     "how gradients are found (default: exact); the continuous adjoint goes with adam or rmsprop"},
    {"iterations", "N", &count_value, offsetof(odl_fit_options, iterations),
     "the optimiser's iterations"},
    {"lr", "RATE", &positive_value, offsetof(odl_fit_options, learning_rate),
     "learning rate of adam and rmsprop"},
    {"batch", "N", &count_value, offsetof(odl_fit_options, batch),
     "windows in each iteration of adam and rmsprop"},
    {"window", "N", &count_value, offsetof(odl_fit_options, window),
     "rows in each of the short runs that training compares with the data"},
    {"weight-decay", "W", &nonnegative_value, offsetof(odl_fit_options, weight_decay),
     "penalty on large weights"},
    {"restarts", "N", &count_value, offsetof(odl_fit_options, restarts),
     "random initial networks to try"},
    {"time-limit", "S", &positive_value, offsetof(odl_fit_options, time_limit),
     "stop after S seconds with the best model so far, which is not repeatable"},
    {"recipe", "NAME", &recipe_value, offsetof(odl_fit_options, plain_recipe),
     "auto, or plain to train as papers do, on unscaled data at a constant rate"},
    {"seed", "N", &seed_value, offsetof(odl_fit_options, seed),
     "the seed of everything random (default: 0)"},
    {0},
};
