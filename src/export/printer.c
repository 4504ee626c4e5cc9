#include "export/printer.h"

#include "export/network.h"

#include <glib.h>

/* ---- The rules, as text ---- */

typedef struct rule {
    const char *value, *by_operand[2];
} rule;

#define RULE_TEXT(NAME, name, operands, value, by_a, by_b)                                         \
    [ODL_OP_##NAME] = {#value, {#by_a, #by_b}},
static const rule rules[ODL_OP_COUNT] = {ODL_RULES(RULE_TEXT)};

int odl_monomial_degree(odl_op op) {
    const char *value = rules[op].value;
    if (!value || !g_regex_match_simple("^a( \\* a)*$", value, 0, 0))
        return 0;
    return 1 + (int)(strlen(value) / strlen(" * a"));
}

typedef enum language { C_VALUES, C_CHANGES, TORCH, CASADI } language;

/* A rule's value in Python, where C's choices and truth values are spelt otherwise. */
static char *rule_in_python(odl_op op, language in) {
    enum { MOST_SPELLINGS = 6 };
    static const char *const spellings[][MOST_SPELLINGS][2] = {
        [TORCH] = {{"fabs", "abs"},
                   {"(\\w+)\\(", "torch.\\1("},
                   {"^([^?]*[<>=][^?]*)$", "(\\1).double()"},
                   {"^(.*) \\? (.*) : (.*)$", "torch.where((\\1), \\2, \\3)"},
                   {" \\|\\| ", ") | ("},
                   {" && ", ") & ("}},
        [CASADI] = {{"pow", "power"},
                    {"(\\w+)\\(", "ca.\\1("},
                    {"^(.*) \\|\\| (.*) \\? ", "ca.logic_or(\\1, \\2) ? "},
                    {"^(.*) \\? (.*) : (.*)$", "ca.if_else(\\1, \\2, \\3)"}}};
    char *text = g_strdup(rules[op].value);
    for (size_t k = 0; k < MOST_SPELLINGS && spellings[in][k][0]; k++) {
        g_autofree char *before = text;
        text = odl_replaced(before, spellings[in][k][0], spellings[in][k][1]);
    }
    return text;
}

/* ---- Nodes ---- */

typedef struct printer {
    const odl_export_plan *plan;
    const odl_graph *graph;
    language language;
    bool *needed, *moves; /* [nodes]: by the function in hand; with the state or the inputs */
    odl_buffer *out;
} printer;

static bool is_python(const printer *p) {
    return p->language >= TORCH;
}

ODL_PRINTF(1) static odl_label label(const char *format, ...) {
    odl_label made;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    return made;
}

/* In C it has to be a double, and to stay whole after a minus. */
static odl_label constant(const printer *p, double value) {
    const odl_label digits = odl_literal(value);
    const char *point = strpbrk(digits.text, ".e") ? "" : ".0";
    if (is_python(p))
        return label(p->language == TORCH ? "torch.full_like(x[0], %s%s)" : "ca.SX(%s%s)",
                     digits.text, point);
    return signbit(value) ? label("(%s%s)", digits.text, point) : label("%s%s", digits.text, point);
}

static odl_label value_of(const printer *p, size_t k) {
    const odl_node node = p->graph->nodes[k];
    if (node.op == ODL_OP_PARAMETER && node.a < p->plan->parameters)
        return label("%sp[%zu]", is_python(p) ? "" : "e->", node.a);
    if (node.op == ODL_OP_CONSTANT || node.op == ODL_OP_PARAMETER)
        return constant(p, node.op == ODL_OP_CONSTANT ? node.value
                                                      : p->plan->model->parameters[node.a]);
    if (node.op == ODL_OP_STATE || node.op == ODL_OP_INPUT)
        return label("%sx[%zu]", is_python(p) ? "" : "e->",
                     node.op == ODL_OP_STATE ? node.a : p->plan->places[node.a]);
    if (!is_python(p))
        return label("e->r[%zu]", k);
    return node.op == ODL_OP_NETWORK ? label("y%zu[%zu]", node.a, node.b) : label("r%zu", k);
}

/* The node's value, or its change if that is what is being printed. */
static odl_label term_of(const printer *p, size_t k) {
    if (p->language != C_CHANGES)
        return value_of(p, k);
    if (!p->moves[k])
        return label("0");
    const odl_node node = p->graph->nodes[k];
    if (node.op == ODL_OP_STATE || node.op == ODL_OP_INPUT)
        return label("d->x[%zu]", node.op == ODL_OP_STATE ? node.a : p->plan->places[node.a]);
    return label("d->r[%zu]", k);
}

static void write_terms(const printer *p, odl_function function) {
    for (size_t i = 0; i < function.count; i++)
        odl_list_add(p->out, i, term_of(p, function.nodes[i]).text, "\n            ");
}

/* Writes a formula of the rules, with node k and its operands in place of r, a and b. */
static void write_formula(const printer *p, const char *formula, size_t k) {
    const odl_node node = p->graph->nodes[k];
    for (const char *at = formula; *at; at++) {
        const bool is_alone =
            (at == formula || !g_ascii_isalnum(at[-1])) && !g_ascii_isalnum(at[1]);
        if (is_alone && strchr("abr", *at))
            odl_markup_add(p->out, "%s",
                           value_of(p, *at == 'a'   ? node.a
                                       : *at == 'b' ? node.b
                                                    : k)
                               .text);
        else
            odl_buffer_add(p->out, at, 1);
    }
}

/* Whether a change of the arguments reaches node k through operand 0 or 1. */
static bool moves_through(const printer *p, size_t k, size_t operand) {
    const odl_node node = p->graph->nodes[k];
    return p->moves[operand == 0 ? node.a : node.b] &&
           strcmp(rules[node.op].by_operand[operand], "0") != 0;
}

/* The chain rule: dr = dr/da da + dr/db db. */
static void write_change(const printer *p, size_t k) {
    const odl_node node = p->graph->nodes[k];
    for (size_t operand = 0; operand < 2; operand++) {
        const char *derivative = rules[node.op].by_operand[operand];
        if (!moves_through(p, k, operand))
            continue;
        odl_markup_add(p->out, "%s", operand == 1 && moves_through(p, k, 0) ? " + " : "");
        if (strcmp(derivative, "1") != 0) {
            odl_markup_add(p->out, "(");
            write_formula(p, derivative, k);
            odl_markup_add(p->out, ") * ");
        }
        odl_markup_add(p->out, "%s", term_of(p, operand == 0 ? node.a : node.b).text);
    }
}

static void write_operation(const printer *p, size_t k) {
    const odl_op op = p->graph->nodes[k].op;
    g_autofree char *in_python = is_python(p) ? rule_in_python(op, p->language) : NULL;
    odl_markup_add(p->out, "%s%s = ", p->language == TORCH ? "        " : "    ",
                   term_of(p, k).text);
    if (p->language == C_CHANGES)
        write_change(p, k);
    else
        write_formula(p, in_python ? in_python : rules[op].value, k);
    odl_markup_add(p->out, "%s\n", in_python ? "" : ";");
}

static void write_call(const printer *p, size_t c) {
    const odl_call *call = &p->graph->calls[c];
    const bool changes = p->language == C_CHANGES;
    if (p->language == TORCH)
        odl_markup_add(p->out, "        y%zu = self.network_%zu(torch.stack([", c, c);
    else if (p->language == CASADI)
        odl_markup_add(p->out, "    y%zu = _network_%zu(", c, c);
    else
        odl_markup_add(p->out, "    const double arguments_%zu[] = {", c);
    write_terms(p, call->arguments);
    if (is_python(p))
        odl_markup_add(p->out, "%s\n", p->language == TORCH ? "], -1)).unbind(-1)" : ")");
    else
        odl_markup_add(p->out,
                       "};\n    network_%zu%s(arguments_%zu, e->gains + %zu, %s->r + %zu);\n", c,
                       changes ? "_change" : "", c, odl_units_before(p->plan, c),
                       changes ? "d" : "e", call->first_result);
}

/* ---- Functions ---- */

static void mark_moving(const printer *p) {
    for (size_t k = 0; k < p->graph->node_count; k++) {
        const odl_node node = p->graph->nodes[k];
        const bool is_sampled =
            node.op == ODL_OP_INPUT && p->plan->places[node.a] < p->plan->states + p->plan->inputs;
        p->moves[k] = node.op == ODL_OP_STATE || is_sampled ||
                      (rules[node.op].value && (moves_through(p, k, 0) || moves_through(p, k, 1)));
        if (node.op != ODL_OP_NETWORK)
            continue;
        const odl_function arguments = p->graph->calls[node.a].arguments;
        for (size_t i = 0; i < arguments.count && !p->moves[k]; i++)
            p->moves[k] = p->moves[arguments.nodes[i]];
    }
}

static void write_statements(const odl_export_plan *plan, odl_function function, language in,
                             odl_buffer *out) {
    const odl_graph *graph = &plan->graph;
    g_autofree bool *flags = g_new0(bool, 2 * graph->node_count);
    const printer p = {plan, graph, in, flags, flags + graph->node_count, out};
    odl_graph_mark_needed(graph, function, p.needed);
    mark_moving(&p);
    for (size_t k = 0; k < graph->node_count; k++) {
        const odl_node node = graph->nodes[k];
        if (!p.needed[k] || (in == C_CHANGES && !p.moves[k]))
            continue;
        if (rules[node.op].value)
            write_operation(&p, k);
        else if (node.op == ODL_OP_NETWORK && node.b == 0)
            write_call(&p, node.a);
    }
    for (size_t i = 0; !is_python(&p) && i < function.count; i++)
        odl_markup_add(out, "    results[%zu] = %s;\n", i, term_of(&p, function.nodes[i]).text);
    if (is_python(&p)) {
        odl_markup_add(out, "%s",
                       in == TORCH ? "        return torch.stack([" : "    return ca.vertcat(");
        write_terms(&p, function);
        odl_markup_add(out, "%s\n", in == TORCH ? "], -1)" : ")");
    }
}

void odl_print_casadi(const odl_export_plan *plan, odl_function function, odl_buffer *out) {
    if (plan->parameters > 0)
        odl_markup_add(out, "    p = ca.SX(p)\n");
    write_statements(plan, function, CASADI, out);
}

void odl_print_python(const odl_export_plan *plan, odl_function function, odl_buffer *out) {
    if (plan->parameters > 0)
        odl_markup_add(out, "        p = self.spread(x)\n");
    write_statements(plan, function, TORCH, out);
}

static void write_c_values(const odl_export_plan *plan, const char *name, odl_function function,
                           odl_buffer *out) {
    odl_markup_add(out, "static void %s(evaluation *e, double *results) {\n    (void)e;\n", name);
    write_statements(plan, function, C_VALUES, out);
    odl_markup_add(out, "}\n\n");
}

static void write_c_function(const odl_export_plan *plan, const char *name, odl_function function,
                             odl_buffer *out) {
    write_c_values(plan, name, function, out);
    odl_markup_add(out,
                   "static void %s_change(const evaluation *e, evaluation *d, double *results) "
                   "{\n    (void)e, (void)d;\n",
                   name);
    write_statements(plan, function, C_CHANGES, out);
    odl_markup_add(out, "}\n");
}

void odl_print_c(const odl_export_plan *plan, bool has_filter, odl_buffer *out) {
    const odl_graph *graph = &plan->graph;
    g_autofree bool *needed = g_new0(bool, graph->node_count);
    odl_graph_mark_needed(graph, plan->model->slope, needed);
    odl_graph_mark_needed(graph, plan->measure, needed);
    odl_graph_mark_needed(graph, plan->model->start, needed);
    if (has_filter)
        odl_graph_mark_needed(graph, plan->noise_factors, needed);
    for (size_t c = 0; c < graph->call_count; c++)
        if (needed[graph->calls[c].first_result])
            odl_network_write_c(plan, c, out);
    if (has_filter)
        write_c_values(plan, "find_noise_factors", plan->noise_factors, out);
    if (plan->model->jump.count > 0)
        write_c_values(plan, "find_jump", plan->model->jump, out);
    if (plan->model->start.count > 0 && !has_filter)
        write_c_values(plan, "find_starts", plan->model->start, out);
    write_c_function(plan, "find_slopes", plan->model->slope, out);
    if (plan->maps_outputs) {
        odl_markup_add(out, "\n");
        write_c_function(plan, "find_outputs", plan->measure, out);
    }
    if (plan->model->start.count > 0 && has_filter) {
        odl_markup_add(out, "\n");
        write_c_function(plan, "find_starts", plan->model->start, out);
    }
}
