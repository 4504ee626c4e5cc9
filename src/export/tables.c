#include "export/tables.h"

#include "base/numbers.h"
#include "export/network.h"
#include "portable/step_size.h"

#include <glib.h>

static void write_scalar(odl_buffer *out, const char *name, double value) {
    odl_markup_add(out, "static const double %s = %s;\n", name, odl_literal(value).text);
}

/* A row of a two-dimensional array, which C pads with zeros. */
static void write_row(odl_buffer *out, const double *values, size_t count) {
    while (count > 1 && values[count - 1] == 0)
        count--;
    odl_markup_add(out, "    {");
    odl_list_numbers(out, values, count, "\n     ");
    odl_markup_add(out, "},\n");
}

/* ---- The header ---- */

/* A string literal in plain ASCII. A question mark could begin a trigraph. */
static char *quote(const char *text) {
    g_autofree char *escaped = g_strescape(text, NULL);
    GString *literal = g_string_new(escaped);
    g_string_replace(literal, "?", "\\?", 0);
    g_string_prepend_c(g_string_append_c(literal, '"'), '"');
    return g_string_free(literal, FALSE);
}

/* Column names appear in string literals alone, and never in a comment or an identifier. */
static void define_names(const odl_template *t, odl_buffer *out, const char *macro,
                         const char *const *names, size_t count) {
    odl_template_add(t, out, "#define %s {", macro);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *literal = quote(names[i]);
        odl_list_add(out, i, literal, " \\\n    ");
    }
    odl_markup_add(out, "}\n");
}

static void define_numbers(const odl_template *t, odl_buffer *out, const char *macro,
                           const double *values, size_t count) {
    odl_template_add(t, out, "#define %s {", macro);
    odl_list_numbers(out, values, count, " \\\n    ");
    odl_markup_add(out, "}\n");
}

static void define_delays(const odl_template *t, odl_buffer *out) {
    const odl_column_record *inputs = t->plan->records + t->plan->states;
    odl_template_add(t, out, "#define MODEL_INPUT_DELAYS {");
    for (size_t i = 0; i < t->plan->inputs; i++)
        odl_list_add(out, i, odl_literal(inputs[i].timing.delay).text, " \\\n    ");
    odl_markup_add(out, "}\n");
}

/* A name that C cannot spell has its place in the list of names alone. */
static void define_parameters(const odl_template *t, odl_buffer *out) {
    const odl_export_plan *plan = t->plan;
    define_names(t, out, "MODEL_PARAMETER_NAMES", plan->parameter_names, plan->parameters);
    define_numbers(t, out, "MODEL_DEFAULT_PARAMETERS", plan->model->parameters, plan->parameters);
    odl_markup_add(out, "\n/* Places among the parameters. */\nenum {\n");
    for (size_t k = 0; k < plan->parameters; k++) {
        const char *name = plan->parameter_names[k];
        if (name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_")] != '\0')
            continue;
        odl_template_add(t, out, "    MODEL_P_");
        odl_markup_add(out, "%s = %zu,\n", name, k);
    }
    odl_template_add(t, out, "    MODEL_PARAMETERS = %zu\n};\n", plan->parameters);
}

static void define_events(const odl_template *t, odl_buffer *out) {
    const odl_export_plan *plan = t->plan;
    if (plan->has_start_time)
        odl_template_add(t, out, "#define MODEL_START_TIME (%s)\n",
                         odl_literal(plan->start_time).text);
    if (plan->switch_count > 0)
        define_numbers(t, out, "MODEL_SWITCHES", plan->switches, plan->switch_count);
    if (plan->model->jump.count == 0)
        return;
    odl_template_add(t, out, "#define MODEL_INPUT_IS_DOSE {");
    for (size_t i = 0; i < plan->inputs; i++)
        odl_list_add(out, i, plan->records[plan->states + i].timing.is_dose ? "true" : "false",
                     " \\\n    ");
    odl_markup_add(out, "}\n");
}

void odl_write_sizes(const odl_template *t, odl_buffer *out) {
    const odl_export_plan *plan = t->plan;
    const odl_scheme *scheme = &plan->scheme;
    odl_template_add(t, out,
                     "enum {\n    MODEL_STATES = %zu,\n    MODEL_MEASURED = %zu,\n"
                     "    MODEL_INPUTS = %zu,\n",
                     plan->states, plan->outputs, plan->inputs);
    if (plan->inputs > 0)
        odl_template_add(t, out,
                         "    MODEL_LINEAR_HOLD = %d, /* whether training joined the inputs' "
                         "samples by lines */\n",
                         plan->model->hold == ODL_HOLD_LINEAR);
    if (plan->history > 0)
        odl_template_add(
            t, out,
            "    MODEL_HISTORY = %zu, /* changes of an input that can be on their way; "
            "may be raised */\n",
            plan->history);
    if (scheme->largest_block > 0)
        odl_template_add(t, out, "    MODEL_COUPLED_STAGES = %zu,\n", scheme->largest_block);
    if (scheme->adams.most > 0)
        odl_template_add(t, out, "    MODEL_PAST_SLOPES = %zu,\n", scheme->adams.most);
    odl_template_add(t, out, "    MODEL_STAGES = %zu\n};\n\n/* Initialisers for arrays. */\n",
                     scheme->method->tableau->stages);
    define_names(t, out, "MODEL_STATE_NAMES", plan->names, plan->states);
    define_numbers(t, out, "MODEL_DEFAULT_STATE", plan->defaults, plan->states);
    if (plan->inputs > 0) {
        define_names(t, out, "MODEL_INPUT_NAMES", plan->names + plan->states, plan->inputs);
        define_numbers(t, out, "MODEL_DEFAULT_INPUTS", plan->defaults + plan->states, plan->inputs);
    }
    define_names(t, out, "MODEL_OUTPUT_NAMES", plan->names + plan->arguments, plan->outputs);
    define_numbers(t, out, "MODEL_DEFAULT_OUTPUTS", plan->defaults + plan->arguments,
                   plan->outputs);
    if (plan->history > 0)
        define_delays(t, out);
    define_events(t, out);
    if (plan->parameters > 0)
        define_parameters(t, out);
}

/* ---- The scaling and the prior ---- */

void odl_write_numbers(const odl_template *t, odl_buffer *out) {
    const odl_export_plan *plan = t->plan;
    odl_markup_add(out,
                   "enum { ARGUMENTS = %zu, NODES = %zu, UNITS = %zu };\n\n"
                   "/* Of the arguments, which are the states%s%s, and then of the outputs. */\n"
                   "static const scaling scalings[] = {\n",
                   plan->arguments, plan->graph.node_count,
                   odl_max(odl_units_before(plan, plan->graph.call_count), 1),
                   plan->inputs > 0 ? ", the inputs" : "", plan->reads_time ? ", time" : "");
    for (const odl_column_record *r = plan->records; r < plan->records + plan->variables; r++)
        odl_markup_add(out, "    {%s, %s, %s},\n", odl_literal(r->offset).text,
                       odl_literal(r->scale).text, r->logarithmic ? "true" : "false");
    odl_markup_add(out, "};\n");
    write_scalar(out, "time_scale", plan->model->time_scale);
    odl_markup_add(out, "\n/* The scaled states of training. */\n");
    odl_write_vector(out, "prior_mean", plan->model->prior_mean, plan->states);
    if (plan->prior_root)
        odl_write_matrix(out, "prior_root", plan->prior_root, plan->states, plan->states);
}

void odl_write_noise(const odl_template *t, odl_buffer *out) {
    const odl_export_plan *plan = t->plan;
    double levels[2 * ODL_MAX_STATES];
    for (size_t i = 0; i < plan->outputs; i++) {
        levels[i] = plan->noise->sensors[i].level;
        levels[plan->outputs + i] = plan->noise->sensors[i].power;
    }
    odl_markup_add(out, "/* The filter's noise, and the root of its first covariance. */\n");
    odl_write_vector(out, "sensor_levels", levels, plan->outputs);
    odl_write_vector(out, "sensor_powers", levels + plan->outputs, plan->outputs);
    odl_write_vector(out, "process_noise", plan->noise->process, plan->states);
    if (plan->noise->axes)
        odl_write_matrix(out, "process_axes", plan->noise->axes, plan->states, plan->states);
    odl_write_matrix(out, "start_root", plan->start_root, plan->states, plan->states);
}

/* ---- The method, from the library's own tables ---- */

static void write_tableau(const odl_template *t, odl_buffer *out) {
    const odl_scheme *scheme = &t->plan->scheme;
    const odl_tableau *tableau = scheme->method->tableau;
    odl_markup_add(out,
                   "/* A Runge-Kutta step ends at y + h sum_j b_j k_j, where\n"
                   " * k_i = f(t + c_i h, y + h sum_j a_ij k_j). */\n"
                   "enum { STARTS_EXPLICITLY = %d, FIRST_SAME_AS_LAST = %d };\n",
                   scheme->starts_explicitly, scheme->fsal);
    odl_write_vector(out, "c", tableau->c, tableau->stages);
    odl_template_add(t, out, "static const double a[MODEL_STAGES][MODEL_STAGES] = {\n");
    for (size_t i = 0; i < tableau->stages; i++)
        write_row(out, tableau->a[i], tableau->stages);
    odl_markup_add(out, "};\n");
    odl_write_vector(out, "b", tableau->b, tableau->stages);
}

static void write_coupling(const odl_scheme *scheme, odl_buffer *out) {
    odl_markup_add(out,
                   "\n/* How many stages, from each one on, are found together. */\n"
                   "static const size_t coupled[] = {%s",
                   scheme->starts_explicitly ? "0, " : "");
    for (size_t k = 0; k < scheme->step.block_count; k++)
        for (size_t left = scheme->step.blocks[k].size; left > 0; left--)
            odl_markup_add(out, "%s%zu", k == 0 && left == scheme->step.blocks[k].size ? "" : ", ",
                           left);
    odl_markup_add(out, "};\n");
}

static void write_interpolant(const odl_template *t, odl_buffer *out) {
    const odl_tableau *tableau = t->plan->scheme.method->tableau;
    odl_template_add(t, out,
                     "\n/* y(t + s h) = y + h sum_m s^(m + 1) sum_j interpolant[m][j] k_j */\n"
                     "enum { DEGREE = %zu };\n"
                     "static const double interpolant[DEGREE][MODEL_STAGES] = {\n",
                     tableau->dense_degree);
    for (size_t m = 0; m < tableau->dense_degree; m++)
        write_row(out, tableau->dense[m], tableau->stages);
    odl_markup_add(out, "};\n");
}

static void write_adams(const odl_template *t, odl_buffer *out) {
    const odl_adams *adams = &t->plan->scheme.adams;
    odl_template_add(
        t, out,
        "\n/* Adams formulas over FEWEST_KNOWN past slopes or more, the latest first. */\n"
        "enum { FEWEST_KNOWN = %zu };\n"
        "static const double past_weights[][MODEL_PAST_SLOPES] = {\n",
        adams->fewest);
    for (size_t known = adams->fewest; known <= adams->most; known++) {
        double weights[ODL_MAX_ADAMS_STEPS] = {0};
        odl_copy(weights, adams->past[known].weights, adams->past[known].terms);
        write_row(out, weights, known);
    }
    odl_markup_add(out, "};\n");
    if (adams->corrector.implicit)
        odl_write_vector(out, "new_weights", adams->corrector_weights + adams->fewest,
                         adams->most - adams->fewest + 1);
}

static void write_tolerances(const odl_scheme *scheme, odl_buffer *out) {
    const odl_tableau *tableau = scheme->method->tableau;
    odl_markup_add(out,
                   "\n/* The error of a step is about h sum_j error_weights[j] k_j. */\n"
                   "enum { ERROR_ORDER = %d };\n",
                   tableau->error_order);
    odl_write_vector(out, "error_weights", tableau->error, tableau->stages);
    if (scheme->largest_block > 0)
        write_scalar(out, "error_filter", tableau->error_filter);
    write_scalar(out, "rtol", scheme->solver.rtol);
    write_scalar(out, "atol_scaled", scheme->solver.atol);
}

static void write_steps(const odl_export_plan *plan, odl_buffer *out) {
    odl_markup_add(out, "\n");
    write_scalar(out, "step", plan->model->solver.step);
    if (plan->guards_step)
        write_scalar(out, "step_in_training", plan->model->effective_step);
    write_scalar(out, "step_between_calls", plan->step);
}

void odl_write_method(const odl_template *t, odl_buffer *out) {
    const odl_scheme *scheme = &t->plan->scheme;
    write_tableau(t, out);
    if (odl_tableau_is_implicit(scheme->method->tableau))
        write_coupling(scheme, out);
    if (scheme->dense_degree > 0)
        write_interpolant(t, out);
    if (scheme->adams.most > 0)
        write_adams(t, out);
    if (scheme->adaptive)
        write_tolerances(scheme, out);
    else
        write_steps(t->plan, out);
    const size_t tries =
        scheme->solver.max_steps > 0 ? scheme->solver.max_steps : ODL_DEFAULT_MOST_STEPS;
    odl_markup_add(out, "static const long long most_steps = %zu; /* to one output */\n",
                   scheme->adaptive ? odl_min(tries, INT64_MAX) : (size_t)ODL_MAX_STEPS);
}
