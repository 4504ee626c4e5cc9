#include "export/python.h"

#include "base/numbers.h"
#include "data/data.h"
#include "export/network.h"
#include "export/printer.h"
#include "portable/line.h"

#include <glib.h>

static bool is_node(const odl_graph *graph, size_t k, odl_op op, size_t a) {
    return graph->nodes[k].op == op && graph->nodes[k].a == a;
}

/* p if node k is that state to the power p, and else 0. */
static int degree_in_state(const odl_graph *graph, size_t k, size_t state) {
    const int degree = odl_monomial_degree(graph->nodes[k].op);
    if (degree == 0)
        return is_node(graph, k, ODL_OP_STATE, state);
    return is_node(graph, graph->nodes[k].a, ODL_OP_STATE, state) ? degree : 0;
}

odl_sequential odl_as_sequential(const odl_export_plan *plan) {
    const odl_graph *graph = &plan->model->graph;
    const odl_call *call = graph->calls;
    if (plan->model->equations || plan->maps_outputs || plan->has_logarithms || plan->history > 0 ||
        graph->call_count != 1 || call->arguments.count != plan->arguments ||
        call->first_result + plan->states != graph->node_count)
        return (odl_sequential){0};
    const size_t *arguments = call->arguments.nodes;
    odl_sequential form = {true, degree_in_state(graph, arguments[0], 0), false};
    for (size_t i = 0; i < plan->states; i++) {
        form.applies &= form.degree > 0 && degree_in_state(graph, arguments[i], i) == form.degree &&
                        plan->model->slope.nodes[i] == call->first_result + i &&
                        is_node(graph, call->first_result + i, ODL_OP_NETWORK, 0);
        form.needs_centre |= form.degree > 1 && plan->records[i].offset != 0;
    }
    for (size_t i = 0; i < graph->inputs; i++)
        form.applies &= is_node(graph, arguments[plan->states + i], ODL_OP_INPUT, i);
    return form;
}

static void write_events(const odl_export_plan *plan, odl_buffer *out) {
    if (plan->has_start_time)
        odl_markup_add(out, "START_TIME = %s\n", odl_literal(plan->start_time).text);
    odl_markup_add(out, "SWITCHES = [");
    odl_list_numbers(out, plan->switches, plan->switch_count, "\n    ");
    odl_markup_add(out, "]  # the times that the equations compare t with\n");
    if (plan->model->jump.count == 0)
        return;
    odl_markup_add(out, "IS_DOSE = [");
    for (size_t i = 0; i < plan->inputs; i++)
        odl_list_add(out, i, plan->records[plan->states + i].timing.is_dose ? "True" : "False",
                     "\n    ");
    odl_markup_add(out, "]\n");
}

char *odl_python_parameter(const odl_export_plan *plan, size_t k) {
    const char *name = plan->parameter_names[k];
    const bool is_word = g_regex_match_simple("^\\w+$", name, 0, 0);
    return is_word ? g_strconcat("p_", name, NULL) : g_strdup_printf("parameter_%zu", k);
}

static void write_parameters(const odl_export_plan *plan, odl_buffer *out) {
    odl_markup_add(out, "PARAMETERS = [");
    for (size_t k = 0; k < plan->parameters; k++) {
        g_autofree char *name = odl_python_parameter(plan, k);
        g_autofree char *quoted = g_strconcat("\"", name, "\"", NULL);
        odl_list_add(out, k, quoted, "\n    ");
    }
    odl_markup_add(out, "]\n");
}

/* Whether solve() has to find the inputs at other times than those of their samples. */
static bool needs_acting(const odl_export_plan *plan) {
    return plan->history > 0 || (plan->model->equations && plan->inputs > 0);
}

static void write_constants(const odl_template *t, odl_buffer *out) {
    const odl_export_plan *plan = t->plan;
    const odl_odeint *odeint = t->context;
    if (odeint->method) {
        odl_markup_add(out, "ARGUMENTS = ");
        odl_odeint_write(odeint, out);
        odl_markup_add(out, "\n");
    }
    odl_markup_add(out, "START = torch.tensor([");
    odl_list_numbers(out, plan->defaults, plan->states, "\n    ");
    odl_markup_add(out, "], dtype=torch.float64)\n");
    if (odl_as_sequential(plan).applies)
        return;
    odl_markup_add(out,
                   "STATES, OUTPUTS = slice(0, %zu), slice(%zu, None)  # among the variables\n",
                   plan->states, plan->arguments);
    if (plan->parameters > 0)
        write_parameters(plan, out);
    if (plan->model->equations)
        write_events(plan, out);
    if (!needs_acting(plan))
        return;
    odl_markup_add(out, "DELAYS = [");
    for (size_t i = 0; i < plan->inputs; i++)
        odl_list_add(out, i, odl_literal(plan->records[plan->states + i].timing.delay).text,
                     "\n    ");
    odl_markup_add(out, "]\nDELAY_SLACK = %s\n", odl_literal(ODL_DELAY_SLACK).text);
}

/* ---- One nn.Sequential ---- */

static void write_layers(const odl_template *t, odl_buffer *out) {
    odl_markup_add(out, "        super().__init__(");
    odl_network_write_layers(t->plan, 0, out);
    odl_markup_add(out, ")\n");
    if (odl_network_has_linear_term(t->plan, 0)) {
        odl_markup_add(out, "        self.linear = ");
        odl_network_write_linear_term(t->plan, 0, out);
        odl_markup_add(out, "\n");
    }
    if (odl_as_sequential(t->plan).needs_centre)
        odl_markup_add(out, "        self.register_buffer(\"centre\", torch.zeros(%zu))\n",
                       t->plan->states);
}

static void write_argument(const odl_template *t, odl_buffer *out) {
    const odl_export_plan *plan = t->plan;
    const odl_sequential form = odl_as_sequential(plan);
    const bool joins = plan->arguments > plan->states;
    odl_markup_add(out, "        x = %s%s", joins ? "torch.cat([" : "",
                   form.needs_centre ? "(y - self.centre)" : "y");
    if (form.degree > 1)
        odl_markup_add(out, " ** %d", form.degree);
    const size_t before_time = odl_min(odl_columns_time_input(&plan->model->columns), plan->inputs);
    if (before_time > 0)
        odl_markup_add(out, ", u[..., :%zu]", before_time);
    if (plan->reads_time)
        odl_markup_add(out, ", t.expand(*y.shape[:-1], 1)");
    if (before_time < plan->inputs)
        odl_markup_add(out, ", u[..., %zu:]", before_time);
    odl_markup_add(out, "%s\n", joins ? "], -1)" : "");
}

/* ---- Any graph ---- */

static void write_members(const odl_template *t, odl_buffer *out) {
    const odl_export_plan *plan = t->plan;
    for (size_t c = 0; c < plan->graph.call_count; c++) {
        odl_markup_add(out, "        self.network_%zu = Network(", c);
        odl_network_write_layers(plan, c, out);
        if (odl_network_has_linear_term(plan, c)) {
            odl_markup_add(out, ", linear=");
            odl_network_write_linear_term(plan, c, out);
        }
        odl_markup_add(out, ")\n");
    }
    odl_markup_add(out,
                   "        self.time_scale = %s\n"
                   "        for name in (\"offset\", \"scale\", \"logarithmic\"):\n"
                   "            self.register_buffer(name, torch.zeros(%zu))\n",
                   odl_literal(plan->model->time_scale).text, plan->variables);
    if (plan->parameters > 0)
        odl_markup_add(out, "        for name in PARAMETERS:\n"
                            "            setattr(self, name, nn.Parameter(torch.zeros(())))\n");
    if (plan->prior_root)
        odl_markup_add(out,
                       "        self.register_buffer(\"prior_mean\", torch.zeros(%zu))\n"
                       "        self.register_buffer(\"prior_root\", torch.zeros(%zu, %zu))\n",
                       plan->states, plan->states, plan->states);
}

static void write_slopes(const odl_template *t, odl_buffer *out) {
    odl_print_python(t->plan, t->plan->model->slope, out);
}

static void write_outputs(const odl_template *t, odl_buffer *out) {
    odl_print_python(t->plan, t->plan->measure, out);
}

static void write_starts(const odl_template *t, odl_buffer *out) {
    odl_print_python(t->plan, t->plan->model->start, out);
}

static void write_jump(const odl_template *t, odl_buffer *out) {
    odl_print_python(t->plan, t->plan->model->jump, out);
}

void odl_python_write(const odl_export_plan *plan, const odl_odeint *odeint, odl_buffer *out) {
    static const odl_slot slots[] = {{"sample/constants", write_constants},
                                     {"sample/layers", write_layers},
                                     {"sample/argument", write_argument},
                                     {"sample/members", write_members},
                                     {"sample/slopes", write_slopes},
                                     {"sample/outputs", write_outputs},
                                     {"sample/starts", write_starts},
                                     {"sample/jump", write_jump},
                                     {0}};
    const bool adams = odeint->max_order > 0, is_sequential = odl_as_sequential(plan).applies;
    /* Between Euler's steps a straight line is right. */
    const bool needs_help = plan->inputs > 0 || plan->scheme.method->order > 1;
    const odl_feature features[] = {
        {"HAS_ODEINT", odeint->method != NULL},
        {"HAS_GRAPH", !is_sequential},
        {"HAS_NETWORKS", plan->graph.call_count > 0},
        {"HAS_INPUTS", plan->inputs > 0},
        {"HAS_TIME", plan->reads_time},
        {"HAS_DELAYS", plan->history > 0},
        {"HAS_ACTING", needs_acting(plan)},
        {"HAS_EQUATIONS", plan->model->equations != NULL},
        {"HAS_PARAMETERS", plan->parameters > 0},
        {"HAS_STARTS", plan->model->start.count > 0},
        {"HAS_START_TIME", plan->has_start_time},
        {"HAS_DOSES", plan->model->jump.count > 0},
        {"HAS_START_SEARCH", plan->prior_root != NULL},
        {"HAS_LINEAR_HOLD", plan->model->hold == ODL_HOLD_LINEAR},
        {"HAS_LINEAR_TERM", is_sequential && odl_network_has_linear_term(plan, 0)},
        {"HAS_OWN_GRID", odeint->exact && !adams && needs_help},
        {"HAS_EXACT_ADAMS", adams},
        {0}};
    odl_template_expand(&(odl_template){plan, features, slots, odeint}, "torch.py.in", out);
}
