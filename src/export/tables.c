#include "export/tables.h"

#include "base/numbers.h"
#include "portable/step_size.h"

#include <glib.h>

enum { LINE_WIDTH = 100 };

static size_t column_of(const odl_buffer *out) {
    size_t column = 0;
    while (column < out->size && out->bytes[out->size - 1 - column] != '\n')
        column++;
    return column;
}

/* Adds an item of a list, after `line_break` if the line is full. */
static void add_item(odl_buffer *out, size_t place, const char *item, const char *line_break) {
    const bool fits = column_of(out) + strlen(item) + strlen(", }; \\") <= LINE_WIDTH;
    odl_markup_add(out, "%s%s%s", place == 0 ? "" : ",",
                   place == 0 ? ""
                   : fits     ? " "
                              : line_break,
                   item);
}

/* Adds values[order[0]], values[order[1]], ...; without an order, as they come. */
static void add_numbers(odl_buffer *out, const double *values, const size_t *order, size_t count,
                        const char *line_break) {
    for (size_t i = 0; i < count; i++)
        add_item(out, i, odl_literal(values[order ? order[i] : i]).text, line_break);
}

void odl_write_vector(odl_buffer *out, const char *name, const double *values, size_t count) {
    odl_markup_add(out, "static const double %s[] = {", name);
    add_numbers(out, values, NULL, count, "\n    ");
    odl_markup_add(out, "};\n");
}

static void write_scalar(odl_buffer *out, const char *name, double value) {
    odl_markup_add(out, "static const double %s = %s;\n", name, odl_literal(value).text);
}

/* A row of a two-dimensional array, which C pads with zeros. */
static void write_row(odl_buffer *out, const double *values, size_t count) {
    while (count > 1 && values[count - 1] == 0)
        count--;
    odl_markup_add(out, "    {");
    add_numbers(out, values, NULL, count, "\n     ");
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
static void define_names(const odl_template *t, odl_buffer *out, const char *macro, size_t first,
                         size_t count) {
    odl_template_add(t, out, "#define %s {", macro);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *literal = quote(t->plan->names[first + i]);
        add_item(out, i, literal, " \\\n    ");
    }
    odl_markup_add(out, "}\n");
}

static void define_defaults(const odl_template *t, odl_buffer *out, const char *macro, size_t first,
                            size_t count) {
    odl_template_add(t, out, "#define %s {", macro);
    add_numbers(out, t->plan->defaults + first, NULL, count, " \\\n    ");
    odl_markup_add(out, "}\n");
}

void odl_write_sizes(const odl_template *t, odl_buffer *out) {
    const odl_export_plan *plan = t->plan;
    const odl_scheme *scheme = &plan->scheme;
    odl_template_add(t, out,
                     "enum {\n    MODEL_STATES = %zu,\n    MODEL_MEASURED = %zu,\n"
                     "    MODEL_INPUTS = %zu,\n",
                     plan->states, plan->model->columns.state_count, plan->inputs);
    if (plan->inputs > 0)
        odl_template_add(t, out,
                         "    MODEL_LINEAR_HOLD = %d, /* whether training joined the inputs' "
                         "samples by lines */\n",
                         plan->model->hold == ODL_HOLD_LINEAR);
    if (scheme->largest_block > 0)
        odl_template_add(t, out, "    MODEL_COUPLED_STAGES = %zu,\n", scheme->largest_block);
    if (scheme->adams.most > 0)
        odl_template_add(t, out, "    MODEL_PAST_SLOPES = %zu,\n", scheme->adams.most);
    odl_template_add(t, out, "    MODEL_STAGES = %zu\n};\n\n/* Initialisers for arrays. */\n",
                     scheme->method->tableau->stages);
    define_names(t, out, "MODEL_STATE_NAMES", 0, plan->states);
    define_defaults(t, out, "MODEL_DEFAULT_STATE", 0, plan->states);
    if (plan->inputs > 0) {
        define_names(t, out, "MODEL_INPUT_NAMES", plan->states, plan->inputs);
        define_defaults(t, out, "MODEL_DEFAULT_INPUTS", plan->states, plan->inputs);
    }
}

/* ---- The network ---- */

size_t odl_count_units(const odl_export_plan *plan) {
    size_t units = 0;
    for (size_t l = 0; l < plan->weights.depth; l++)
        units += plan->weights.layers[l].out;
    return units;
}

static void add_matrix(odl_buffer *out, const double *matrix, size_t rows, size_t columns,
                       const size_t *order) {
    for (size_t r = 0; r < rows; r++) {
        odl_markup_add(out, "    ");
        add_numbers(out, matrix + r * columns, order, columns, "\n        ");
        odl_markup_add(out, ",\n");
    }
}

void odl_write_weights(const odl_template *t, odl_buffer *out) {
    const odl_export_plan *plan = t->plan;
    const odl_weights *weights = &plan->weights;
    const odl_layout *layout = &plan->model->graph.calls[0].layout;
    g_autofree char *activation =
        g_ascii_strup(odl_activation_names()[layout->network.activation], -1);
    odl_markup_add(out,
                   "static const int activation = %s;\n\n"
                   "enum { LAYERS = %zu, ARGUMENTS = %zu, WIDEST = %zu, UNITS = %zu };\n\n"
                   "static const size_t widths[] = {%zu",
                   activation, weights->depth, plan->arguments, layout->widest,
                   odl_count_units(plan), plan->arguments);
    for (size_t l = 0; l < weights->depth; l++)
        odl_markup_add(out, ", %zu", weights->layers[l].out);
    odl_markup_add(out,
                   "};\n\n/* The network's arguments are the states%s%s, each as "
                   "(x - offset) / scale. */\n",
                   plan->inputs > 0 ? ", then the inputs" : "",
                   plan->reads_time ? ", then time" : "");
    odl_write_vector(out, "offsets", plan->offsets, plan->arguments);
    odl_write_vector(out, "scales", plan->scales, plan->arguments);
    write_scalar(out, "time_scale", plan->model->time_scale);

    odl_markup_add(out, "\nstatic const double weights[] = {\n");
    for (size_t l = 0; l < weights->depth; l++) {
        const odl_dense *layer = &weights->layers[l];
        odl_markup_add(out, "    /* Layer %zu: a matrix [%zu][%zu] */\n", l + 1, layer->out,
                       layer->in);
        add_matrix(out, layer->weight, layer->out, layer->in, l == 0 ? plan->columns : NULL);
        odl_markup_add(out, "    /* and its biases */\n");
        add_matrix(out, layer->bias, 1, layer->out, NULL);
    }
    odl_markup_add(out, "};\n");
    if (weights->linear) {
        odl_markup_add(out, "\nstatic const double linear_term[N * ARGUMENTS] = {\n");
        add_matrix(out, weights->linear, plan->states, plan->arguments, plan->columns);
        odl_markup_add(out, "};\n");
    }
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
