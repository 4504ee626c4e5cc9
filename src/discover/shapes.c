#include "discover/shapes.h"

#include "base/numbers.h"
#include "discover/tuning.h"
#include "equations/mistakes.h"
#include "expr/operations.h"

/* Elementary functions, and the textbook ways to saturate. A cost is about -2 log of how likely a
 * term is to have the shape, beside the cost of its inner parameters. */
static const odl_shape_rule RULES[] = {
    {"rational", "1/(a + x)", 2, .degree = 2, {ODL_LEVEL}},
    {"rational", "1/(a + x^2)", 3, .degree = 2, {ODL_SQUARE_LEVEL}},
    {"rational", "1/(x + a*y)", 6, .degree = 2, {ODL_LEVEL_RATIO}, ODL_UNORDERED_DIFFERENT_PAIR},
    {"rational", "1/(1 + a*x + b*x^2)", 4, .degree = 2, {ODL_PER_LEVEL, ODL_PER_SQUARE_LEVEL}},
    {"rational",
     "1/(1 + a*x + b*y)",
     4,
     .degree = 2,
     {ODL_PER_LEVEL, ODL_PER_SECOND_LEVEL},
     ODL_UNORDERED_DIFFERENT_PAIR},
    {"saturation", "tanh(x)", 7, .degree = 1, .has_unit_scale = true},
    {"saturation", "tanh(a*x)", 4, .degree = 1, {ODL_STEEPNESS}},
    {"saturation", "1/(1 + exp(a*(b - x)))", 4, .degree = 1, {ODL_STEEPNESS, ODL_CENTRE}},
    {"saturation", "1/(1 + exp(a*(x - b)))", 4, .degree = 1, {ODL_STEEPNESS, ODL_CENTRE}},
    {"saturation", "1/(1 + (x/a)^b)", 3, .degree = 1, {ODL_LEVEL, ODL_HILL_EXPONENT}},
    {"saturation", "x^b/(a^b + x^b)", 3, .degree = 1, {ODL_LEVEL, ODL_HILL_EXPONENT}},
    {"trig", "sin(x)", 3, .degree = 1, .has_unit_scale = true},
    {"trig", "cos(x)", 4, .degree = 1, .has_unit_scale = true},
    /* Rare in a law, while any spring that stiffens a little looks like it. */
    {"trig", "tan(x)", 14, .degree = 1, .has_unit_scale = true},
    {"trig", "sin(x)*cos(y)", 6, .degree = 1, {0}, ODL_ANY_PAIR, true},
    {"trig", "sin(x)*sin(y)", 8, .degree = 0, {0}, ODL_UNORDERED_PAIR, true},
    {"trig", "cos(x)*cos(y)", 8, .degree = 0, {0}, ODL_UNORDERED_PAIR, true},
    {"trig", "sin(x - y)", 5, .degree = 0, {0}, ODL_UNORDERED_DIFFERENT_PAIR, true},
    {"trig", "cos(x - y)", 7, .degree = 0, {0}, ODL_UNORDERED_DIFFERENT_PAIR, true},
    {"trig", "sin(a*x)", 7, .degree = 0, {ODL_FREQUENCY}, .time = ODL_NEVER},
    {"trig", "cos(a*x)", 8, .degree = 0, {ODL_FREQUENCY}, .time = ODL_NEVER},
    {"trig", "sin(a*x)", 2, .degree = 1, {ODL_FREQUENCY}, .time = ODL_ALWAYS},
    {"trig", "cos(a*x)", 2, .degree = 1, {ODL_FREQUENCY}, .time = ODL_ALWAYS},
    {"trig", "sin(a*x + b)", 9, .degree = 0, {ODL_FREQUENCY, ODL_PHASE}, .time = ODL_NEVER},
    {"trig", "sin(a*x + b)", 0, .degree = 0, {ODL_FREQUENCY, ODL_PHASE}, .time = ODL_ALWAYS},
    {"exp", "exp(x)", 6, .degree = 1, .has_unit_scale = true},
    {"exp", "exp(-x)", 6, .degree = 1, .has_unit_scale = true},
    {"exp", "exp(a*x)", 4, .degree = 1, {ODL_RATE}},
    {"exp", "exp(-a/x)", 6, .degree = 1, {ODL_BARRIER}},
    {"log", "log(x)", 6, .degree = 1},
    {"abs", "abs(x)", 5, .degree = 1, .needs_both_signs = true},
    {"power", "sqrt(x)", 5, .degree = 1},
    {"power", "x^a", 4, .degree = 1, {ODL_EXPONENT}},
    {"power", "sqrt(x - y)", 7, .degree = 0, {0}, ODL_DIFFERENT_PAIR},
    {"power", "sqrt(x^2 + y^2)", 7, .degree = 1, {0}, ODL_UNORDERED_DIFFERENT_PAIR},
};

const char *const *odl_function_names(void) {
    static const char *const names[] = {"rational", "saturation", "trig",  "exp",
                                        "log",      "abs",        "power", NULL};
    return names;
}

void odl_shapes_release(odl_shapes *shapes) {
    for (size_t k = 0; k < shapes->list.count; k++)
        odl_equations_free(shapes->list.items[k].source);
    odl_arena_release(&shapes->arena);
}

static odl_status add(odl_shapes *shapes, odl_shape shape, odl_error *error) {
    shape.number = shapes->list.count + 1;
    ODL_APPEND(shapes->list, shape, &shapes->arena);
    if (shapes->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_equations_share(shape.source);
    return ODL_OK;
}

static odl_shape shape_of(odl_shape_rule rule, odl_equations *source, size_t phrase) {
    odl_shape shape = {rule, .source = source, .phrase = source->phrases.items[phrase]};
    for (size_t role = 0; role < ODL_COUNT(shape.symbols); role++)
        shape.symbols[role] = ODL_NONE;
    return shape;
}

static odl_status add_built_in(odl_shapes *shapes, odl_shape_rule rule, odl_error *error) {
    g_autoptr(odl_equations) source = NULL;
    ODL_TRY(odl_phrases_parse(rule.text, rule.family, &source, error));
    odl_shape shape = shape_of(rule, source, 0);
    for (size_t s = 0; s < source->symbols.count; s++) {
        const char letter = source->symbols.items[s].name[0];
        const bool is_operand = letter >= 'x';
        shape.symbols[is_operand ? letter - 'x' : ODL_MOST_OPERANDS + letter - 'a'] = s;
        shape.operands += is_operand;
        shape.inner_count += !is_operand;
    }
    return add(shapes, shape, error);
}

size_t odl_shape_role(const odl_shape *shape, size_t symbol) {
    for (size_t role = 0; role < ODL_COUNT(shape->symbols); role++)
        if (shape->symbols[role] == symbol)
            return role;
    return ODL_NONE;
}

/* As with columns, one in the same letter case hides the others. */
static size_t variable_named(const odl_skeleton *skeleton, const char *name) {
    size_t found = ODL_NONE;
    for (size_t v = 0; v < skeleton->variable_count; v++) {
        const odl_variable *variable = &skeleton->variables[v];
        if (variable->name && strcmp(variable->name, name) == 0)
            return v;
        if (variable->name && !variable->is_time && strcmp(name, "t") != 0 &&
            odl_same_name(variable->name, name))
            found = v;
    }
    return found;
}

static bool means_something_else(const odl_skeleton *skeleton, const odl_columns *columns,
                                 const char *name) {
    bool does = strcmp(name, "t") == 0 || strcmp(name, columns->time) == 0;
    for (size_t s = 0; s < skeleton->equations->symbols.count; s++)
        does |= strcmp(skeleton->equations->symbols.items[s].name, name) == 0;
    return does;
}

static odl_status give_role(const odl_skeleton *skeleton, const odl_columns *columns,
                            const odl_term *term, odl_shape *shape, odl_error *error) {
    const char *name = shape->source->symbols.items[term->index].name;
    const size_t variable = variable_named(skeleton, name);
    if (odl_shape_role(shape, term->index) != ODL_NONE ||
        (variable == ODL_NONE && strcmp(name, "pi") == 0))
        return ODL_OK;
    if (variable == ODL_NONE && means_something_else(skeleton, columns, name))
        return ODL_MISTAKE(shape->source, term->at, error, "a formula cannot read %s; %s", name,
                           skeleton->is_free ? "name time among the inputs, and write t for it"
                                             : "make it an argument of a net(...)");
    if (variable != ODL_NONE ? shape->operands == ODL_MOST_OPERANDS
                             : shape->inner_count == ODL_MOST_INNER)
        return ODL_FAIL_AT(shape->source, term->at, error, ODL_ERROR_LIMIT,
                           "a term may have at most %d variables, and %d other names, which are "
                           "its parameters",
                           ODL_MOST_OPERANDS, ODL_MOST_INNER);
    if (variable != ODL_NONE) {
        shape->variables[shape->operands] = (uint8_t)variable;
        shape->symbols[shape->operands++] = term->index;
    } else {
        shape->rule.inner[0] = shape->rule.inner[shape->inner_count] =
            shape->inner_count == 0 ? ODL_ANYTHING : ODL_ANYTHING_OF_TWO;
        shape->symbols[ODL_MOST_OPERANDS + shape->inner_count++] = term->index;
    }
    return ODL_OK;
}

static odl_status add_own(odl_shapes *shapes, const odl_skeleton *skeleton,
                          const odl_columns *columns, odl_shape shape, odl_error *error) {
    const odl_equations *source = shape.source;
    for (size_t k = shape.phrase.expression.first; k < shape.phrase.expression.end; k++) {
        const odl_term *term = &source->terms.items[k];
        if (term->kind == ODL_TERM_NETWORK)
            return ODL_MISTAKE(source, term->at, error, "a term cannot have a network in it");
        if (term->kind == ODL_TERM_NAME)
            ODL_TRY(give_role(skeleton, columns, term, &shape, error));
    }
    odl_variable_set read = 0;
    for (size_t k = 0; k < shape.operands; k++)
        read |= 1U << shape.variables[k];
    for (size_t k = 0; read != 0 && k < skeleton->slot_count; k++)
        if ((read & ~skeleton->slots[k].variables) == 0)
            return add(shapes, shape, error);
    return ODL_MISTAKE(source, shape.phrase.text.at, error, "%s",
                       read == 0 ? "this term names no state or input that a formula can read"
                                 : "no one net(...) has all of this term's variables");
}

static odl_status check_families(const odl_discover_options *options, odl_error *error) {
    for (size_t k = 0; k < options->function_count; k++) {
        bool is_known =
            options->function_count == 1 && odl_same_name(options->functions[0], "none");
        for (const char *const *name = odl_function_names(); *name; name++)
            is_known |= odl_same_name(options->functions[k], *name);
        if (is_known)
            continue;
        g_autofree char *known = g_strjoinv(", ", (char **)odl_function_names());
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "%s is no family of functions; choose among %s, or give just none",
                        options->functions[k], known);
    }
    return ODL_OK;
}

odl_status odl_shapes_create(const odl_discover_options *options, const odl_skeleton *skeleton,
                             const odl_columns *columns, odl_shapes *shapes, odl_error *error) {
    ODL_TRY(check_families(options, error));
    for (const odl_shape_rule *rule = RULES; rule < RULES + ODL_COUNT(RULES); rule++) {
        bool is_wanted = options->function_count == 0;
        for (size_t k = 0; k < options->function_count; k++)
            is_wanted |= odl_same_name(options->functions[k], rule->family);
        if (is_wanted)
            ODL_TRY(add_built_in(shapes, *rule, error));
    }
    if (!options->terms)
        return ODL_OK;
    g_autoptr(odl_equations) source = NULL;
    ODL_TRY(odl_phrases_parse(options->terms, "the terms", &source, error));
    if (source->phrases.count > ODL_DISCOVER_MAX_OWN_TERMS)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "there may be at most %d terms of your own",
                        ODL_DISCOVER_MAX_OWN_TERMS);
    for (size_t k = 0; k < source->phrases.count; k++)
        ODL_TRY(add_own(shapes, skeleton, columns,
                        shape_of((odl_shape_rule){.cost = ODL_OWN_TERM_COST}, source, k), error));
    return ODL_OK;
}

size_t odl_shape_depth(const odl_shape *shape) {
    size_t depth = 0, deepest = 0;
    for (size_t k = shape->phrase.expression.first; k < shape->phrase.expression.end; k++) {
        depth = depth + 1 - odl_term_operands(shape->source, &shape->source->terms.items[k]);
        deepest = odl_max(deepest, depth);
    }
    return deepest;
}

/* As in equations, a root takes a value that is just below 0 for 0. */
static void ease_radicand(double *values, size_t count) {
    const odl_extent extent = odl_extent_of(values, count);
    for (size_t k = 0; extent.low > -ODL_ROOT_SLACK * extent.high && k < count; k++)
        values[k] = odl_larger(values[k], 0);
}

static bool has_pole(odl_op op, const double *values, size_t count) {
    const odl_extent extent = odl_extent_of(values, count);
    return op == ODL_OP_DIVIDE ? extent.low <= 0 && extent.high >= 0
                               : round(extent.low / M_PI) != round(extent.high / M_PI);
}

static bool operate(const odl_term *term, double *first, double *second, size_t count,
                    double *values) {
    const bool is_square = term->op == ODL_OP_POWER && second[0] == 2 && second[count - 1] == 2;
    if ((term->op == ODL_OP_DIVIDE || term->op == ODL_OP_TAN) && has_pole(term->op, second, count))
        return false;
    if (term->op == ODL_OP_SQRT || (term->op == ODL_OP_POWER && second[0] != floor(second[0])))
        ease_radicand(first, count);
    odl_operate(is_square ? ODL_OP_SQUARE : term->op, term->is_swapped ? second : first,
                term->is_swapped ? first : second, values, count);
    return true;
}

bool odl_shape_evaluate(const odl_shape *shape, const double *const *operands, const double *inner,
                        size_t count, double *scratch, double *values) {
    double *top = scratch;
    for (size_t k = shape->phrase.expression.first; k < shape->phrase.expression.end; k++) {
        const odl_term *term = &shape->source->terms.items[k];
        const size_t taken = odl_term_operands(shape->source, term);
        const size_t role = term->kind == ODL_TERM_NAME ? odl_shape_role(shape, term->index) : 0;
        top -= taken * count;
        if (taken > 0 && !operate(term, top, top + (taken - 1) * count, count, values))
            return false;
        if (taken > 0)
            odl_copy(top, values, count);
        else if (term->kind == ODL_TERM_NUMBER)
            odl_fill(top, term->value, count);
        else if (role < ODL_MOST_OPERANDS)
            odl_copy(top, operands[role], count);
        else
            odl_fill(top, role == ODL_NONE ? M_PI : inner[role - ODL_MOST_OPERANDS], count);
        top += count;
    }
    odl_copy(values, scratch, count);
    return odl_all_finite(values, count);
}
