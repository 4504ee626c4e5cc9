/* The language of equations: what expressions mean, and how mistakes are told. */
#include "base/numbers.h"
#include "base/random.h"
#include "equations/lowering.h"
#include "model/probe.h"
#include "support/check.h"

enum { PARAMETERS = 3, EXPRESSIONS = 3000, MOST_OPERATIONS = 25 };

static const double VALUES[PARAMETERS] = {0.7, -1.3, 2.1};
static const char DECLARATIONS[] = "param a = 0.7, b = -1.3, `c 2` = 2.1; x' = 0\n";

/* Of the definition y, which must read a parameter. */
static double value_of(const char *text) {
    ODL_SCOPED_ARENA(arena);
    g_autoptr(odl_equations) equations = NULL;
    g_autofree char *whole = g_strconcat(DECLARATIONS, "y = ", text, NULL);
    assert_ok(odl_equations_parse(whole, NULL, &equations, &error));
    odl_graph graph;
    const odl_function all = odl_equations_lower_estimates(equations, &arena, &graph);
    assert_int_equal(all.count, PARAMETERS + 1);
    const odl_probe probe = odl_probe_create(&graph, all, VALUES, &arena);
    odl_probe_evaluate(&probe, NULL);
    return probe.results[PARAMETERS];
}

TEST(operators_bind_as_in_mathematics) {
    const double a = VALUES[0], b = VALUES[1], c = VALUES[2];
    assert_near(value_of("-a^2"), -(a * a), 0);
    assert_near(value_of("2^a^`c 2`"), pow(2, pow(a, c)), 0);
    assert_near(value_of("a^-b*2"), pow(a, -b) * 2, 0);
    assert_near(value_of("a - b - 1"), a - b - 1, 0);
    assert_near(value_of("a/b/2*pi"), a / b / 2 * M_PI, 0);
    assert_near(value_of("a + 1 > b + 2.5"), 1, 0);
    assert_near(value_of("max(b, a, -4) + min(a, 1e-1, .5)"), a + 0.1, 0);
    assert_near(value_of("a**2 \u2212 3\u00D7b"), a * a - 3 * b, 0);
}

/* An expression as text, with how tightly its last operator binds, and its value as C finds it. */
typedef enum binding { COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM } binding;
typedef struct printed {
    char *text;
    binding binding;
    double value;
} printed;

/* With brackets only where the language needs them. */
static char *operand(printed p, binding least) {
    return g_strdup_printf(p.binding < least ? "(%s)" : "%s", p.text);
}

static printed random_leaf(odl_random *random) {
    static const char *const names[] = {"a", "b", "`c 2`"};
    const size_t k = odl_random_below(random, PARAMETERS + 1);
    if (k < PARAMETERS)
        return (printed){g_strdup(names[k]), ATOM, VALUES[k]};
    const double number = 3 * odl_random_uniform(random);
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    return (printed){g_strdup(g_ascii_dtostr(digits, sizeof digits, number)), ATOM, number};
}

static printed random_infix(odl_random *random, printed p, printed q) {
    const double x = p.value, y = q.value;
    const struct {
        const char *sign;
        binding binding, left, right;
        double value;
    } all[] = {{"+", SUM, SUM, PRODUCT, x + y},        {" - ", SUM, SUM, PRODUCT, x - y},
               {"*", PRODUCT, PRODUCT, SIGN, x * y},   {" / ", PRODUCT, PRODUCT, SIGN, x / y},
               {"^", POWER, ATOM, SIGN, pow(x, y)},    {"<", COMPARISON, SUM, SUM, x < y},
               {" >= ", COMPARISON, SUM, SUM, x >= y}, {"!=", COMPARISON, SUM, SUM, x != y}};
    const size_t k = odl_random_below(random, ODL_COUNT(all));
    g_autofree char *left = operand(p, all[k].left), *right = operand(q, all[k].right);
    return (printed){g_strconcat(left, all[k].sign, right, NULL), all[k].binding, all[k].value};
}

static printed random_prefix(odl_random *random, printed p, printed q) {
    static const struct {
        const char *name;
        double (*function)(double);
    } all[] = {{"exp", exp}, {"log", log}, {"sqrt", sqrt}, {"abs", fabs},
               {"sin", sin}, {"cos", cos}, {"tan", tan},   {"tanh", tanh}};
    const size_t k = odl_random_below(random, ODL_COUNT(all) + 4);
    g_autofree char *signed_operand = operand(p, SIGN);
    if (k < ODL_COUNT(all))
        return (printed){g_strdup_printf("%s(%s)", all[k].name, p.text), ATOM,
                         all[k].function(p.value)};
    if (k == ODL_COUNT(all))
        return (printed){g_strdup_printf("min( %s,%s )", p.text, q.text), ATOM,
                         fmin(p.value, q.value)};
    return (printed){g_strconcat("-", signed_operand, NULL), SIGN, -p.value};
}

/* Each operation takes the expression so far, on either side, and an earlier one or a leaf. */
TEST(random_expressions_read_back_with_their_values) {
    odl_random random = odl_random_seeded(1, 0);
    for (size_t e = 0; e < EXPRESSIONS; e++) {
        printed parts[MOST_OPERATIONS + 1] = {{g_strdup("a"), ATOM, VALUES[0]}};
        size_t count = 1;
        for (size_t tries = 1 + odl_random_below(&random, MOST_OPERATIONS); tries > 0; tries--) {
            const printed leaf = random_leaf(&random), last = parts[count - 1];
            const printed other = odl_random_below(&random, 4) == 0
                                      ? parts[odl_random_below(&random, odl_min(count, 6))]
                                      : leaf;
            const size_t form = odl_random_below(&random, 3);
            parts[count] = form == 0   ? random_prefix(&random, last, other)
                           : form == 1 ? random_infix(&random, last, other)
                                       : random_infix(&random, other, last);
            g_free(leaf.text);
            if (isfinite(parts[count].value))
                count++;
            else
                g_free(parts[count].text);
        }
        const printed whole = parts[count - 1];
        if (!(fabs(value_of(whole.text) - whole.value) <= 1e-12 * fabs(whole.value)))
            fail_msg("%s is %.17g, and not %.17g", whole.text, value_of(whole.text), whole.value);
        while (count > 0)
            g_free(parts[--count].text);
    }
}

TEST(printed_values_read_back_to_the_bit) {
    g_autoptr(odl_equations) equations = NULL;
    g_autoptr(odl_equations) again = NULL;
    const double values[] = {1e-300 / 3, -0.1};
    assert_ok(
        odl_equations_parse("param k = 1 > 0, c = - 2 # two\nx' = k*c", NULL, &equations, &error));
    g_autofree char *text = odl_equations_print(equations, values);
    assert_true(g_str_has_suffix(text, " > 0, c = -0.1 # two\nx' = k*c"));
    assert_ok(odl_equations_parse(text, NULL, &again, &error));
    assert_near(odl_parameter_symbol(again, 0)->guess, values[0], 0);
}

static void assert_refused(const char *text, odl_status status, const char *words) {
    odl_equations *equations = NULL;
    assert_fails(odl_equations_parse(text, "m.ode", &equations, &error), status, words);
    assert_null(equations);
}

TEST(a_mistake_has_its_place) {
    static const char *const mistakes[][2] = {
        {"x' = -x\n\n  y' = (x", "m.ode, line 3, column 8: this bracket is not closed"},
        {"\u03B2 = 1\r\nx' = \u03B2 x", "line 2, column 8: expected an operator"},
        {"x' = 2x", "column 7: expected an operator, such as the * of a product, but found x"},
        {"x' = 1 +", "column 9: expected a number, a name or (, but the line ends"},
        {"x' = sqr(x)", "no function sqr; did you mean sqrt?"},
        {"x' = ln(x)", "did you mean log?"},
        {"x' = exp(x, 1)", "exp takes one argument"},
        {"x' = max(x)", "max takes two arguments or more"},
        {"x' = (x, 1)", "expected an operator or ), but found ,"},
        {"x' = x)", "or the statement's end, but found )"},
        {"x' = 0 < t < 1", "comparisons do not chain"},
        {"d = 2*x\nx' = d > 1", "line 2, column 8: a comparison cannot depend on a state"},
        {"x' = 1e999", "too large"},
        {"x' = `a", "closing backquote"},
        {"x' = 1\x1b", "U+001B"},
        {"dx/dt = 1", "a slope is written x' = ..."},
        {"x'' = -x", "a second derivative needs a second state"},
        {"parm k = 1", "did you mean param?"},
        {"param k", "expected = and a guess"},
        {"param k = 1/2", "after the plain number"},
        {"param k = 3 in [0, 2]", "column 11: the guess of k, 3, lies outside its bounds"},
        {"param k = 1\nk' = 1", "k is declared already, in line 1"},
        {"param k = 1\nconst c = k\nx' = c", "the constant c depends on"},
        {"x' = a; a = b; b = 2*a", "depends on itself, by way of"},
        {"x' = 1; y' = 1; x(0) = y; y(0) = x", "the start of x depends on itself, by way of y"},
        {"x' = 1; x(0) = 1; x(0) = 2", "x has a start already"},
        {"x' = 1; y' = 1; x(0) = 1; y(2) = 2", "all starts must be at one time"},
        {"gut' = 1; gutt(0) = 1",
         "gutt is not a state, since no line begins with gutt'; did you mean gut?"},
        {"x' = 1; dose d -> y", "y is not a state"},
        {"x' = 1; y ~ normel(x)", "did you mean normal?"},
        {"x' = 1; y ~ poisson(x, 2)", "expected ), but found ,"},
        {"f = net(x); x' = f; y' = 1; y(0) = f", "so no start can use it"},
        {"# nothing\n", "the equations have no state"},
    };
    for (size_t k = 0; k < ODL_COUNT(mistakes); k++)
        assert_refused(mistakes[k][0], ODL_ERROR_DATA, mistakes[k][1]);
}

/* `count` copies of a piece. Each has its number in the middle, if anything comes after that. */
static char *repeated(const char *first, const char *before, const char *after, size_t count) {
    GString *text = g_string_new(first);
    for (size_t k = 0; k < count; k++)
        g_string_append_printf(text, "%s%.0zu%s", before, *after ? k + 1 : 0, after);
    return g_string_free(text, false);
}

TEST(limits_are_kept) {
    g_autofree char *deep = repeated("x' = ", "-(", "", 1000);
    g_autofree char *large = repeated("", "#", "", ODL_EQUATIONS_MAX_BYTES + 1);
    g_autofree char *wide = repeated("", "x", "' = 1\n", ODL_EQUATIONS_MAX_STATES + 1);
    g_autofree char *nets = repeated("x' = 0", "+net(x)", "", ODL_EQUATIONS_MAX_NETWORKS + 1);
    g_autofree char *name = repeated("x' = ", "a", "", ODL_EQUATIONS_MAX_NAME_BYTES + 1);
    assert_refused(deep, ODL_ERROR_LIMIT, "nest at most 200 deep");
    assert_refused(large, ODL_ERROR_LIMIT, "at most 1048576 bytes");
    assert_refused(wide, ODL_ERROR_LIMIT, "line 501");
    assert_refused(nets, ODL_ERROR_LIMIT, "at most 32 networks");
    assert_refused(name, ODL_ERROR_LIMIT, "at most 200 bytes");
}

TEST(long_sums_and_long_chains_of_definitions_do_not_nest) {
    g_autofree char *sum = repeated("0", "+a", "", 20000);
    assert_near(value_of(sum), 20000 * VALUES[0], 1e-6);
    g_autoptr(GString) chain = g_string_new("x' = d0; d20000 = 1\n");
    for (size_t k = 0; k < 20000; k++)
        g_string_append_printf(chain, "d%zu = d%zu + x\n", k, k + 1);
    g_autoptr(odl_equations) equations = NULL;
    assert_ok(odl_equations_parse(chain->str, NULL, &equations, &error));
    assert_int_equal(equations->order.count, 20001);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_mathematics),
        cmocka_unit_test(random_expressions_read_back_with_their_values),
        cmocka_unit_test(printed_values_read_back_to_the_bit),
        cmocka_unit_test(a_mistake_has_its_place),
        cmocka_unit_test(limits_are_kept),
        cmocka_unit_test(long_sums_and_long_chains_of_definitions_do_not_nest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
