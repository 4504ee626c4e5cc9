#include "equations/lowering.h"

#include "base/error.h"
#include "base/numbers.h"
#include "expr/operations.h"

/* Of a radicand's usual size: more than a step overshoots by, and less than a real reversal. */
static const double ROOT_SLACK = 0.01;

/* Operations that are looked through: more than a formula has, and few enough to be quick. */
enum { DEEPEST_RADICAND = 5, DEEPEST_TIME = 6 };

typedef struct builder {
    const odl_lowering *lowering;
    const odl_equations *equations;
    odl_graph *graph;
    odl_arena *arena;
    GHashTable *known; /* from a node to its number, so that each is worked out once */
    size_t *values;    /* [symbols]: their nodes */
    size_t *stack;     /* [terms] */
    size_t time;       /* the node of t, or ODL_NONE */
    odl_status status; /* the first failure, which sticks */
    odl_error *error;
} builder;

static guint hash_node(const void *key) {
    const odl_node *node = key;
    return (guint)((node->a * 31 + node->b) * 31 + node->op) ^ g_double_hash(&node->value);
}

static gboolean is_same_node(const void *first, const void *second) {
    const odl_node *a = first, *b = second;
    return a->op == b->op && a->a == b->a && a->b == b->b && a->value == b->value;
}

typedef struct known_node {
    odl_node node;
    size_t number;
} known_node;

static size_t node_for(const builder *b, odl_node node) {
    const known_node *found = g_hash_table_lookup(b->known, &node);
    if (found)
        return found->number;
    const known_node made = {node,
                             node.op == ODL_OP_CONSTANT
                                 ? odl_graph_constant(b->graph, node.value, b->arena)
                                 : odl_graph_apply(b->graph, node.op, node.a, node.b, b->arena)};
    g_hash_table_add(b->known, g_memdup2(&made, sizeof made));
    return made.number;
}

static size_t constant(const builder *b, double value) {
    return node_for(b, (odl_node){.op = ODL_OP_CONSTANT, .value = value});
}

static odl_node node_at(const builder *b, size_t node) {
    return b->arena->failed ? (odl_node){0} : b->graph->nodes[node];
}

/* NaN unless the node is a constant. */
static double value_of(const builder *b, size_t node) {
    return !b->arena->failed && b->graph->nodes[node].op == ODL_OP_CONSTANT
               ? b->graph->nodes[node].value
               : NAN;
}

/* Folds constants, and spares the usual powers a call of pow(). */
static size_t apply(const builder *b, odl_op op, size_t first, size_t second) {
    const double left = value_of(b, first), right = value_of(b, second);
    double folded = NAN;
    if (!isnan(left) && !isnan(right))
        odl_operate(op, &left, &right, &folded, 1);
    if (isfinite(folded))
        return constant(b, folded);
    if ((op == ODL_OP_POWER || op == ODL_OP_MULTIPLY) && right == 1)
        return first;
    if (op == ODL_OP_POWER && (right == 2 || right == 3 || right == 0.5)) {
        op = right == 2 ? ODL_OP_SQUARE : right == 3 ? ODL_OP_CUBE : ODL_OP_SQRT;
        second = first;
    }
    return node_for(b, (odl_node){.op = op, .a = first, .b = second});
}

/* A factor that undoes the one before it leaves no trace. */
static size_t times(const builder *b, size_t node, double factor) {
    const odl_node product = node_at(b, node);
    if (product.op == ODL_OP_MULTIPLY && value_of(b, product.b) * factor == 1)
        return product.a;
    return apply(b, ODL_OP_MULTIPLY, node, constant(b, factor));
}

static size_t apply_unary(const builder *b, odl_op op, size_t node) {
    return apply(b, op, node, node);
}

static bool is_arithmetic(odl_op op) {
    return op == ODL_OP_ADD || op == ODL_OP_SUBTRACT || op == ODL_OP_MULTIPLY ||
           op == ODL_OP_DIVIDE;
}

/* How large the terms of a sum, product or quotient of states are, when those have their nominal
 * sizes. ODL_NONE if no state is found within `depth` operations. */
/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static size_t usual_size(const builder *b, size_t node, int depth) {
    const odl_node n = node_at(b, node);
    if (n.op == ODL_OP_STATE)
        return constant(b, 1);
    if (depth == 0 || !is_arithmetic(n.op))
        return ODL_NONE;
    const size_t left = usual_size(b, n.a, depth - 1);
    const size_t right = n.op == ODL_OP_DIVIDE ? ODL_NONE : usual_size(b, n.b, depth - 1);
    if (left == ODL_NONE && right == ODL_NONE)
        return ODL_NONE;
    return apply(b, n.op == ODL_OP_SUBTRACT ? ODL_OP_ADD : n.op,
                 left != ODL_NONE ? left : apply_unary(b, ODL_OP_ABS, n.a),
                 right != ODL_NONE ? right : apply_unary(b, ODL_OP_ABS, n.b));
}

/* Under h' = -sqrt(h), h reaches 0 in a finite time, and any solver steps a little past it. So a
 * root takes max(x, 0) + min(x + slack, 0) for x, which still has none if x is plainly negative. */
static size_t radicand(const builder *b, size_t x) {
    const size_t size = usual_size(b, x, DEEPEST_RADICAND);
    if (size == ODL_NONE)
        return x;
    const size_t zero = constant(b, 0), eased = apply(b, ODL_OP_ADD, x, times(b, size, ROOT_SLACK));
    return apply(b, ODL_OP_ADD, apply(b, ODL_OP_MAX, x, zero), apply(b, ODL_OP_MIN, eased, zero));
}

/* A parameter is a whole number only by chance, but a column may well be one. */
static bool may_be_root(const builder *b, size_t exponent) {
    const double value = value_of(b, exponent);
    return isnan(value) ? node_at(b, exponent).op != ODL_OP_INPUT : value != floor(value);
}

/* Whether a node is t, but for constants that are added or multiplied and for abs(). */
static bool follows_time(const builder *b, size_t node) {
    for (int depth = 0; depth < DEEPEST_TIME && node != b->time; depth++) {
        const odl_node n = node_at(b, node);
        if (n.op == ODL_OP_ABS || n.op == ODL_OP_NEGATE ||
            (is_arithmetic(n.op) && isnormal(value_of(b, n.b))))
            node = n.a;
        else if (is_arithmetic(n.op) && n.op != ODL_OP_DIVIDE && isnormal(value_of(b, n.a)))
            node = n.b;
        else
            return false;
    }
    return node == b->time;
}

/* node < bound, or node > bound if `is_above`, solved for the t that the node follows. Solvers stop
 * at the constants that t itself is compared with, and might step over a short pulse otherwise. */
/* NOLINTNEXTLINE(misc-no-recursion): follows_time() bounds it */
static size_t compare_time(const builder *b, odl_op op, size_t node, double bound, bool is_above) {
    const odl_node n = node_at(b, node);
    const bool is_first = is_arithmetic(n.op) && !isnan(value_of(b, n.a));
    const size_t inner = is_first ? n.b : n.a;
    const double c = is_arithmetic(n.op) ? value_of(b, is_first ? n.a : n.b) : NAN;
    switch (n.op) {
    case ODL_OP_ABS:
        return apply(b, is_above ? ODL_OP_MAX : ODL_OP_MIN,
                     compare_time(b, op, inner, bound, is_above),
                     compare_time(b, op, inner, -bound, !is_above));
    case ODL_OP_NEGATE:
        return compare_time(b, op, inner, -bound, !is_above);
    case ODL_OP_ADD:
        return compare_time(b, op, inner, bound - c, is_above);
    case ODL_OP_SUBTRACT:
        return compare_time(b, op, inner, is_first ? c - bound : bound + c, is_above != is_first);
    case ODL_OP_MULTIPLY:
        return compare_time(b, op, inner, bound / c, is_above != (c < 0));
    case ODL_OP_DIVIDE:
        return compare_time(b, op, inner, bound * c, is_above != (c < 0));
    default:
        bound = odl_clamp(bound, -DBL_MAX, DBL_MAX);
        return is_above ? apply(b, op, constant(b, bound), node)
                        : apply(b, op, node, constant(b, bound));
    }
}

static size_t operate(const builder *b, odl_op op, size_t first, size_t second) {
    const bool orders = op == ODL_OP_LESS || op == ODL_OP_LESS_OR_EQUAL;
    if (orders && !isnan(value_of(b, second)) && follows_time(b, first))
        return compare_time(b, op, first, value_of(b, second), false);
    if (orders && !isnan(value_of(b, first)) && follows_time(b, second))
        return compare_time(b, op, second, value_of(b, first), true);
    if (op == ODL_OP_SQRT)
        return apply_unary(b, op, radicand(b, first));
    return apply(b, op, op == ODL_OP_POWER && may_be_root(b, second) ? radicand(b, first) : first,
                 second);
}

static void name_net(size_t net, char *name, size_t size) {
    g_snprintf(name, size, "net%zu.", net + 1);
}

size_t odl_call_of_net(const odl_graph *graph, size_t net) {
    char name[32];
    name_net(net, name, sizeof name);
    size_t call = 0;
    while (call < graph->call_count && strcmp(graph->calls[call].name, name) != 0)
        call++;
    return call;
}

/* Overwrites its arguments. */
static size_t call_network(builder *b, size_t index, size_t *arguments) {
    const odl_net *net = &b->equations->nets.items[index];
    g_assert(b->lowering); /* which only the estimates lack, and those have no networks */
    const odl_nominals *nominal = &b->lowering->nominal;
    for (size_t a = 0, k = net->first_argument; a < net->argument_count; a++, k++)
        arguments[a] =
            times(b, apply(b, ODL_OP_SUBTRACT, arguments[a], constant(b, nominal->centres[k])),
                  1 / nominal->spreads[k]);
    char name[32];
    name_net(index, name, sizeof name);
    odl_function results = {.count = 1};
    if (b->status == ODL_OK)
        b->status = odl_graph_network(b->graph, name, b->lowering->network,
                                      (odl_function){net->argument_count, arguments}, &results,
                                      b->arena, b->error);
    return b->status == ODL_OK ? times(b, results.nodes[0], nominal->results[index]) : 0;
}

static size_t lower_term(builder *b, const odl_term *term, size_t *operands, size_t count) {
    switch (term->kind) {
    case ODL_TERM_NUMBER:
        return constant(b, term->value);
    case ODL_TERM_NAME:
        return b->values[term->index];
    case ODL_TERM_NETWORK:
        return call_network(b, term->index, operands);
    default:
        return operate(b, term->op, operands[term->is_swapped],
                       operands[term->is_swapped ? 0 : count - 1]);
    }
}

static size_t lower(builder *b, odl_expression expression) {
    size_t depth = 0;
    for (size_t k = expression.first; k < expression.end; k++, depth++) {
        const odl_term *term = &b->equations->terms.items[k];
        const size_t count = odl_term_operands(b->equations, term);
        depth -= count;
        b->stack[depth] = lower_term(b, term, b->stack + depth, count);
    }
    return b->stack[0];
}

static void release(builder *b) {
    g_hash_table_unref(b->known);
}

/* With the parameters, pi, and the constants and definitions that read nothing else. */
static builder begin(const odl_equations *equations, odl_graph *graph, odl_arena *arena) {
    builder b = {.equations = equations,
                 .graph = graph,
                 .arena = arena,
                 .time = ODL_NONE,
                 .known = g_hash_table_new_full(hash_node, is_same_node, g_free, NULL),
                 .values = ODL_NEW(arena, size_t, equations->symbols.count),
                 .stack = ODL_NEW(arena, size_t, equations->terms.count)};
    for (size_t k = 0; !arena->failed && k < equations->parameters.count; k++)
        b.values[equations->parameters.items[k]] =
            odl_graph_parameter(graph, odl_parameter_symbol(equations, k)->name, arena);
    for (size_t s = 0; !arena->failed && s < equations->symbols.count; s++)
        if (equations->symbols.items[s].kind == ODL_SYMBOL_PI)
            b.values[s] = constant(&b, M_PI);
    for (size_t k = 0; !arena->failed && k < equations->order.count; k++) {
        const odl_symbol *symbol = &equations->symbols.items[equations->order.items[k]];
        if (symbol->depends <= ODL_ON_PARAMETERS)
            b.values[equations->order.items[k]] = lower(&b, symbol->value);
    }
    return b;
}

odl_function odl_equations_lower_estimates(const odl_equations *equations, odl_arena *arena,
                                           odl_graph *graph) {
    *graph = (odl_graph){0};
    __attribute__((cleanup(release))) builder b = begin(equations, graph, arena);
    const size_t declared = equations->parameters.count;
    const odl_function all = odl_function_create(declared + equations->derived.count, arena);
    for (size_t k = 0; k < all.count; k++)
        all.nodes[k] = b.values[k < declared ? equations->parameters.items[k]
                                             : equations->derived.items[k - declared]];
    return all;
}

static void lower_definitions(builder *b, odl_function variables) {
    const odl_equations *equations = b->equations;
    for (size_t s = 0; s < equations->symbols.count; s++) {
        const odl_symbol *symbol = &equations->symbols.items[s];
        if (symbol->kind == ODL_SYMBOL_STATE)
            b->values[s] =
                times(b, variables.nodes[symbol->index], b->lowering->nominal.sizes[symbol->index]);
        else if (symbol->kind <= ODL_SYMBOL_TIME)
            b->values[s] =
                variables.nodes[b->graph->states + b->lowering->binding->symbol_inputs[s]];
        b->time = symbol->kind == ODL_SYMBOL_TIME ? b->values[s] : b->time;
    }
    for (size_t k = 0; k < equations->order.count; k++) {
        const odl_symbol *symbol = &equations->symbols.items[equations->order.items[k]];
        if (symbol->depends > ODL_ON_PARAMETERS)
            b->values[equations->order.items[k]] = lower(b, symbol->value);
    }
}

static void lower_outputs(builder *b, odl_function outputs) {
    const odl_lowering *lowering = b->lowering;
    for (size_t c = 0, next = lowering->outputs; c < lowering->outputs; c++) {
        const odl_observation *o = &lowering->binding->observations[c];
        const double factor = 1 / lowering->output_scales[c];
        outputs.nodes[c] =
            times(b, o->symbol != ODL_NONE ? b->values[o->symbol] : lower(b, o->mean), factor);
        if (odl_is_given(o->deviation))
            outputs.nodes[next++] =
                times(b, lower(b, o->deviation), o->noise == ODL_NORMAL ? factor : 1);
    }
}

static odl_function lower_jump(const builder *b, odl_function variables) {
    const odl_equations *equations = b->equations;
    const size_t states = equations->doses.count > 0 ? b->graph->states : 0;
    const odl_function jump = odl_function_copy((odl_function){states, variables.nodes}, b->arena);
    for (size_t d = 0; jump.count > 0 && d < equations->doses.count; d++) {
        const size_t i = equations->symbols.items[equations->doses.items[d].state].index;
        const size_t amount = variables.nodes[states + b->lowering->binding->dose_inputs[d]];
        jump.nodes[i] = apply(b, ODL_OP_ADD, jump.nodes[i],
                              times(b, amount, 1 / b->lowering->nominal.sizes[i]));
    }
    return jump;
}

/* It comes last, since in a start the name of a state stands for that state's start. */
static odl_function lower_start(builder *b, odl_function variables) {
    const odl_equations *equations = b->equations;
    const size_t states = equations->start_order.count > 0 ? b->graph->states : 0;
    const odl_function start = odl_function_copy((odl_function){states, variables.nodes}, b->arena);
    for (size_t k = 0; start.count > 0 && k < equations->start_order.count; k++) {
        const size_t s = equations->start_order.items[k];
        const odl_symbol *symbol = &equations->symbols.items[s];
        if (symbol->kind == ODL_SYMBOL_STATE) {
            b->values[s] = lower(b, symbol->start);
            start.nodes[symbol->index] =
                times(b, b->values[s], 1 / b->lowering->nominal.sizes[symbol->index]);
        } else if (symbol->depends & ODL_ON_STATES) {
            b->values[s] = lower(b, symbol->value);
        }
    }
    return start;
}

odl_status odl_equations_lower(const odl_lowering *lowering, odl_arena *arena, odl_lowered *lowered,
                               odl_error *error) {
    const odl_equations *equations = lowering->equations;
    const size_t states = equations->states.count;
    *lowered = (odl_lowered){
        .graph = {.states = states, .inputs = lowering->inputs},
        .slope = odl_function_create(states, arena),
        .outputs = odl_function_create(lowering->outputs + lowering->binding->deviations, arena)};
    const odl_function variables = odl_graph_variables(&lowered->graph, arena);
    __attribute__((cleanup(release))) builder b = begin(equations, &lowered->graph, arena);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    b.lowering = lowering;
    b.error = error;
    lower_definitions(&b, variables);
    for (size_t i = 0; i < states; i++)
        lowered->slope.nodes[i] = times(&b, lower(&b, odl_state_symbol(equations, i)->value),
                                        1 / lowering->nominal.sizes[i]);
    lower_outputs(&b, lowered->outputs);
    lowered->jump = lower_jump(&b, variables);
    lowered->start = lower_start(&b, variables);
    ODL_TRY(b.status);
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
