#include "export/casadi.h"

#include "base/error.h"
#include "export/network.h"
#include "export/printer.h"

#include <glib.h>
#include <jansson.h>

/* CasADi unrolls a function into scalars, of which more would take minutes to differentiate. */
enum { MOST_WEIGHTS = 100000 };

/* Of a scaled state, over one call of a step that stands in for adaptive or multistep ones. */
static const double TIGHTEST = 1e-10, LOOSEST = 1e-6;

static bool has_fixed_steps(const odl_export_plan *plan) {
    return !plan->scheme.adaptive && plan->scheme.adams.most == 0;
}

static bool has_step(const odl_export_plan *plan) {
    return has_fixed_steps(plan) || plan->verdict == ODL_INDEPENDENT ||
           (plan->scheme.adaptive && plan->verdict == ODL_UNAUDITED);
}

static bool has_linear_hold(const odl_export_plan *plan) {
    return plan->inputs > 0 && plan->model->hold == ODL_HOLD_LINEAR;
}

static void write_about(const odl_template *t, odl_buffer *out) {
    const char *step =
        !has_step(t->plan) ? ""
        : has_linear_hold(t->plan)
            ? "step(x, u, u_end) gives the state an INTERVAL later, where the inputs have run "
              "straight to u_end.\n"
            : "step(x, u) gives the state an INTERVAL later, under inputs that are held.\n";
    odl_markup_add(out,
                   ODL_CASADI_MARK
                   " %s.\n\n"
                   "field(x, u) gives the slopes, and outputs(x, u) the measured columns.%s\n"
                   "%s"
                   "All is in the data's units, and the inputs are as they act, after their "
                   "DELAYS.\n\"\"\"\n",
                   odl_version(), t->plan->reads_time ? " Each function takes t last." : "", step);
}

/* Python reads JSON's strings as they are meant. */
static void write_names(odl_buffer *out, const char *list, const char *const *names, size_t count) {
    odl_markup_add(out, "%s = [", list);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *valid = g_utf8_make_valid(names[i], -1);
        json_auto_t *name = json_string(valid);
        char *literal = json_dumps(name, JSON_ENCODE_ANY);
        out->failed |= !literal;
        odl_list_add(out, i, literal ? literal : "", "\n    ");
        free(literal);
    }
    odl_markup_add(out, "]\n");
}

static void write_list(odl_buffer *out, const char *list, const double *values, size_t count) {
    odl_markup_add(out, "%s = [", list);
    odl_list_numbers(out, values, count, "\n    ");
    odl_markup_add(out, "]\n");
}

static void write_rows(odl_buffer *out, const double *values, size_t rows, size_t columns,
                       size_t stride) {
    odl_markup_add(out, "[\n");
    for (size_t r = 0; r < rows; r++) {
        odl_markup_add(out, "    [");
        odl_list_numbers(out, values + r * stride, columns, "\n     ");
        odl_markup_add(out, "],\n");
    }
    odl_markup_add(out, "]");
}

/* What make_step() needs to choose its steps. */
static void write_accuracy(const odl_export_plan *plan, odl_buffer *out) {
    const odl_model *model = plan->model;
    const double tolerance =
        plan->scheme.adaptive
            ? odl_clamp(model->solver.rtol + model->solver.atol, TIGHTEST, LOOSEST)
            : LOOSEST;
    odl_markup_add(out, "_TOLERANCE = %s\n", odl_literal(tolerance).text);
    write_list(out, "_MEANS", model->prior_mean, plan->states);
    odl_markup_add(out, "_DEVIATIONS = [");
    for (size_t i = 0; i < plan->states; i++)
        odl_list_add(out, i,
                     odl_literal(sqrt(model->prior_covariance[i * (plan->states + 1)])).text,
                     "\n    ");
    odl_markup_add(out, "]\n_INPUT_RANGES = [\n");
    for (size_t i = 0; i < plan->inputs; i++) {
        const odl_column_record *r = &plan->records[plan->states + i];
        const bool is_known = isfinite(r->low + r->high);
        odl_markup_add(out, "    (%s, %s),\n", odl_literal(is_known ? r->low : -1).text,
                       odl_literal(is_known ? r->high : 1).text);
    }
    odl_markup_add(out, "]\n");
}

static void write_method(const odl_export_plan *plan, odl_buffer *out) {
    const odl_tableau *tableau = plan->scheme.method->tableau;
    if (has_fixed_steps(plan))
        odl_markup_add(out, "_STEP = %s\n", odl_literal(plan->step).text);
    else
        write_accuracy(plan, out);
    odl_markup_add(out,
                   "\n# The tableau of %s.\n_SYMBOL = ca.%s.sym\n_A = ", plan->model->solver.method,
                   odl_tableau_is_implicit(tableau) ? "MX" : "SX");
    write_rows(out, (const double *)tableau->a, tableau->stages, tableau->stages,
               G_N_ELEMENTS(tableau->a[0]));
    odl_markup_add(out, "\n");
    write_list(out, "_B", tableau->b, tableau->stages);
    write_list(out, "_C", tableau->c, tableau->stages);
}

static void write_numbers(const odl_template *t, odl_buffer *out) {
    /* An interval is a difference of two times, and has lost the last digits of a round number. */
    enum { INTERVAL_DIGITS = 12 };
    const odl_export_plan *plan = t->plan;
    const double interval = plan->interval > 0 ? plan->interval
                            : plan->step > 0   ? plan->step
                                               : plan->model->time_scale;
    write_names(out, "STATE_NAMES", plan->names, plan->states);
    write_names(out, "INPUT_NAMES", plan->names + plan->states, plan->inputs);
    write_names(out, "OUTPUT_NAMES", plan->names + plan->arguments, plan->outputs);
    write_names(out, "PARAMETER_NAMES", plan->parameter_names, plan->parameters);
    write_list(out, "DEFAULT_STATE", plan->defaults, plan->states);
    write_list(out, "DEFAULT_INPUTS", plan->defaults + plan->states, plan->inputs);
    write_list(out, "DEFAULT_PARAMETERS", plan->model->parameters, plan->parameters);
    odl_markup_add(out, "DELAYS = [");
    for (size_t i = 0; i < plan->inputs; i++)
        odl_list_add(out, i, odl_literal(plan->records[plan->states + i].timing.delay).text,
                     "\n    ");
    odl_markup_add(out, "]\nINTERVAL = %s\nREADS_TIME = %s\n\n_TIME_SCALE = %s\n_SCALINGS = [\n",
                   odl_literal(odl_round_to_digits(interval, INTERVAL_DIGITS)).text,
                   plan->reads_time ? "True" : "False", odl_literal(plan->model->time_scale).text);
    for (const odl_column_record *r = plan->records; r < plan->records + plan->variables; r++)
        odl_markup_add(out, "    (%s, %s, %s),\n", odl_literal(r->offset).text,
                       odl_literal(r->scale).text, r->logarithmic ? "True" : "False");
    odl_markup_add(out, "]\n");
    if (has_step(plan))
        write_method(plan, out);
}

/* As a CasADi matrix of this name, which is followed by the numbers of the call and the layer. */
static void define_matrix(odl_buffer *out, const char *name, size_t call, size_t layer,
                          const double *values, size_t rows, size_t columns) {
    odl_markup_add(out, "_%s_%zu_%zu = ca.DM(", name, call, layer);
    write_rows(out, values, rows, columns, columns);
    odl_markup_add(out, ")\n");
}

static void write_network(const odl_export_plan *plan, size_t call, odl_buffer *out) {
    /* No exponential may overflow, and no kink of theirs may show in a derivative. */
    static const char *const activations[] = {
        [ODL_TANH] = "ca.tanh(y)",
        [ODL_SOFTPLUS] = "ca.if_else(y > 40, y, ca.log1p(ca.exp(ca.fmin(y, 41))))",
        [ODL_SILU] = "y * (1 + ca.tanh(y / 2)) / 2",
        [ODL_ELU] = "ca.if_else(y > 0, y, ca.expm1(ca.fmin(y, 1)))",
        [ODL_RELU] = "ca.fmax(y, 0)",
        [ODL_SIGMOID] = "(1 + ca.tanh(y / 2)) / 2",
        [ODL_GELU] = "y * (1 + ca.erf(y / 2**0.5)) / 2",
        [ODL_LEAKY_RELU] = "ca.fmax(y, 0.01 * y)"};
    const odl_weights *weights = &plan->networks[call];
    for (size_t l = 0; l < weights->depth; l++) {
        const odl_dense *layer = &weights->layers[l];
        define_matrix(out, "WEIGHTS", call, l, layer->weight, layer->out, layer->in);
        define_matrix(out, "BIASES", call, l, layer->bias, 1, layer->out);
    }
    if (weights->linear)
        define_matrix(out, "LINEAR", call, 0, weights->linear,
                      weights->layers[weights->depth - 1].out, weights->layers[0].in);
    odl_markup_add(out, "\n\ndef _network_%zu(*arguments):\n    y = x = ca.vertcat(*arguments)\n",
                   call);
    for (size_t l = 0; l < weights->depth; l++) {
        if (l > 0)
            odl_markup_add(out, "    y = %s\n",
                           activations[plan->graph.calls[call].network.activation]);
        odl_markup_add(out, "    y = _WEIGHTS_%zu_%zu @ y + _BIASES_%zu_%zu.T\n", call, l, call, l);
    }
    if (weights->linear)
        odl_markup_add(out, "    y += _LINEAR_%zu_0 @ x\n", call);
    odl_markup_add(out, "    return y\n\n\n");
}

static void write_networks(const odl_template *t, odl_buffer *out) {
    for (size_t call = 0; call < t->plan->graph.call_count; call++)
        write_network(t->plan, call, out);
}

static void write_slopes(const odl_template *t, odl_buffer *out) {
    odl_print_casadi(t->plan, t->plan->model->slope, out);
}

static void write_outputs(const odl_template *t, odl_buffer *out) {
    odl_print_casadi(t->plan, t->plan->measure, out);
}

static void write_jump(const odl_template *t, odl_buffer *out) {
    odl_print_casadi(t->plan, t->plan->model->jump, out);
}

static const char *remark_on(const odl_export_plan *plan, odl_arena *arena) {
    g_autoptr(GString) remark = g_string_new(NULL);
    if (!has_step(plan))
        g_string_append(remark, "There is no step(), since CasADi cannot take this solver's steps, "
                                "and the model is not known to bear others; repair it first. ");
    else if (!has_fixed_steps(plan))
        g_string_append(
            remark,
            "step() takes equal steps, and so agrees with predict to the locked solver's error. ");
    if (plan->history > 0)
        g_string_append(remark, "The functions take the inputs as they act, after their DELAYS. ");
    if (has_step(plan) && plan->switch_count > 0)
        g_string_append(remark, "step() does not stop at the times that the equations compare t "
                                "with, so let those fall between its calls. ");
    return odl_arena_copy_text(arena, g_strchomp(remark->str));
}

odl_status odl_casadi_save(const odl_export_plan *plan, const char *path, odl_arena *arena,
                           odl_export_summary *summary, odl_error *error) {
    static const odl_slot slots[] = {{"sample/about", write_about},
                                     {"sample/numbers", write_numbers},
                                     {"sample/networks", write_networks},
                                     {"sample/slopes", write_slopes},
                                     {"sample/outputs", write_outputs},
                                     {"sample/jump", write_jump},
                                     {0}};
    const odl_feature features[] = {
        {"HAS_DOSES", plan->model->jump.count > 0},
        {"HAS_STEP", has_step(plan)},
        {"HAS_FIXED_STEPS", has_fixed_steps(plan)},
        {"HAS_IMPLICIT_STAGES", odl_tableau_is_implicit(plan->scheme.method->tableau)},
        {"HAS_LINEAR_HOLD", has_linear_hold(plan)},
        {0}};
    if (plan->graph.parameters > MOST_WEIGHTS)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "a model for CasADi may have at most %d weights",
                        MOST_WEIGHTS);
    if (!(summary->remark = remark_on(plan, arena)))
        return ODL_OUT_OF_MEMORY(error);
    odl_buffer text = {0};
    odl_template_expand(&(odl_template){plan, features, slots, NULL}, "casadi.py.in", &text);
    return odl_flush_text(&text, path, error);
}
