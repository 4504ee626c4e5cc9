/* Butcher's order conditions: weights w have order p if w . phi(tree) = 1 / density(tree) for every
 * rooted tree of at most p vertices. */
#include "base/numbers.h"
#include "solver/method.h"
#include "support/check.h"

enum { MAX_VERTICES = 9, TREE_COUNT = 486 };

static const double rounding = 2e-14;
static const double violation = 1e-7;

typedef struct tree {
    int vertices;
    size_t last_branch; /* the largest index among the root's subtrees */
    double density;
    double phi[ODL_MAX_STAGES];
} tree;

typedef struct forest {
    size_t count, stages;
    tree trees[TREE_COUNT];
} forest;

static void graft(forest *all, const odl_tableau *tableau, const tree *stock, size_t branch) {
    assert_true(all->count < TREE_COUNT);
    const tree *scion = &all->trees[branch];
    tree *grown = &all->trees[all->count++];
    grown->vertices = stock->vertices + scion->vertices;
    grown->last_branch = branch;
    grown->density = stock->density / stock->vertices * scion->density * grown->vertices;
    for (size_t i = 0; i < tableau->stages; i++)
        grown->phi[i] = stock->phi[i] * odl_dot(tableau->a[i], scion->phi, tableau->stages);
}

/* Subtrees are grafted on a root in the order of their indices, so each tree arises once. */
static const forest *grow_forest(const odl_tableau *tableau) {
    static forest all;
    all = (forest){.count = 1, .stages = tableau->stages, .trees = {{.vertices = 1, .density = 1}}};
    odl_fill(all.trees[0].phi, 1, tableau->stages);
    for (int vertices = 2; vertices <= MAX_VERTICES; vertices++) {
        const size_t smaller = all.count;
        for (size_t stock = 0; stock < smaller; stock++)
            for (size_t branch = all.trees[stock].last_branch; branch < smaller; branch++)
                if (all.trees[stock].vertices + all.trees[branch].vertices == vertices)
                    graft(&all, tableau, &all.trees[stock], branch);
    }
    assert_int_equal(all.count, TREE_COUNT);
    return &all;
}

/* Checks that `weights` advance by `fraction` of a step with this order and no higher. */
static void check_order(const char *name, const forest *all, const double *weights, double fraction,
                        int order) {
    double worst[MAX_VERTICES + 1] = {0};
    for (const tree *t = all->trees; t < all->trees + all->count; t++) {
        const double residual =
            odl_dot(weights, t->phi, all->stages) - pow(fraction, t->vertices) / t->density;
        worst[t->vertices] = fmax(worst[t->vertices], fabs(residual));
    }
    for (int vertices = 1; vertices <= order; vertices++)
        if (worst[vertices] > rounding)
            fail_msg("%s misses a condition of order %d by %g", name, vertices, worst[vertices]);
    if (worst[order + 1] < violation)
        fail_msg("%s has an order above %d", name, order);
}

static const odl_method *method_at(size_t index) {
    return odl_method_find(odl_method_at(index).name);
}

TEST(nodes_are_row_sums) {
    for (size_t m = 0; m < odl_method_count(); m++) {
        const odl_tableau *tableau = method_at(m)->tableau;
        const double *ones = grow_forest(tableau)->trees[0].phi;
        for (size_t i = 0; i < tableau->stages; i++)
            assert_near(odl_dot(tableau->a[i], ones, tableau->stages), tableau->c[i], rounding);
    }
}

TEST(steps_have_their_order) {
    for (size_t m = 0; m < odl_method_count(); m++) {
        const odl_method *method = method_at(m);
        check_order(method->name, grow_forest(method->tableau), method->tableau->b, 1,
                    method->order);
    }
}

TEST(embedded_pairs_have_their_order) {
    size_t pairs = 0;
    for (size_t m = 0; m < odl_method_count(); m++) {
        const odl_method *method = method_at(m);
        const odl_tableau *tableau = method->tableau;
        if (tableau->error_order == 0)
            continue;
        double embedded[ODL_MAX_STAGES];
        odl_copy(embedded, tableau->b, ODL_MAX_STAGES);
        odl_add_scaled(embedded, -1, tableau->error, ODL_MAX_STAGES);
        /* The estimate has the lower of the pair's orders, which may be the method's own. */
        const int order = tableau->error_order + (tableau->error_order == method->order);
        check_order(method->name, grow_forest(tableau), embedded, 1, order);
        pairs++;
    }
    assert_true(pairs > 0);
}

static void interpolate(const odl_tableau *tableau, double fraction, double *weights) {
    odl_fill(weights, 0, ODL_MAX_STAGES);
    for (size_t m = 0; m < tableau->dense_degree; m++)
        odl_add_scaled(weights, pow(fraction, (double)m + 1), tableau->dense[m], ODL_MAX_STAGES);
}

TEST(interpolants_have_their_order_and_end_where_the_step_does) {
    size_t interpolants = 0;
    for (size_t m = 0; m < odl_method_count(); m++) {
        const odl_method *method = method_at(m);
        const odl_tableau *tableau = method->tableau;
        const int degree = (int)tableau->dense_degree;
        if (degree == 0)
            continue;
        /* Its error is made once, not at each step, so one order less keeps the global order. */
        assert_true(degree >= method->order - 1);
        double weights[ODL_MAX_STAGES];
        for (int fifths = 1; fifths < 5; fifths++) {
            interpolate(tableau, fifths / 5.0, weights);
            check_order(method->name, grow_forest(tableau), weights, fifths / 5.0, degree);
        }
        interpolate(tableau, 1, weights);
        for (size_t j = 0; j < tableau->stages; j++)
            assert_near(weights[j], tableau->b[j], rounding);
        interpolants++;
    }
    assert_true(interpolants > 0);
}

/* Then the filter's matrix is one that Newton's method has to factor anyway. */
TEST(error_filters_are_eigenvalues_of_the_tableau) {
    const odl_tableau *trbdf2 = odl_method_find("trbdf2")->tableau;
    assert_near(trbdf2->error_filter, trbdf2->a[1][1], 0);
    /* 1 / eigenvalue is a pole of the stability function, the (2, 3) Padé approximant of exp. */
    const double z = 1 / odl_method_find("radauIIA5")->tableau->error_filter;
    assert_near(1 - 3 * z / 5 + 3 * z * z / 20 - z * z * z / 60, 0, 1e-15);
}

TEST(structure_is_read_from_the_coefficients) {
    const struct {
        const char *name;
        bool implicit, starts_explicitly, fsal;
    } cases[] = {
        {"euler", false, true, false},         {"dopri5", false, true, true},
        {"tsit5", false, true, true},          {"bosh3", false, true, true},
        {"dopri8", false, true, false},        {"fehlberg2", false, true, false},
        {"adaptive_heun", false, true, false}, {"implicit_euler", true, false, false},
        {"trbdf2", true, true, true},          {"radauIIA5", true, true, true},
        {"gl4", true, false, false},
    };
    for (size_t i = 0; i < ODL_COUNT(cases); i++) {
        const odl_tableau *tableau = odl_method_find(cases[i].name)->tableau;
        assert_int_equal(odl_tableau_is_implicit(tableau), cases[i].implicit);
        assert_int_equal(odl_tableau_starts_explicitly(tableau), cases[i].starts_explicitly);
        assert_int_equal(odl_tableau_is_fsal(tableau), cases[i].fsal);
    }
}

/* Weights [nodes] at newest, newest - 1, ... integrate each power below `nodes` over [0, 1]. */
static void check_quadrature(const double *weights, size_t nodes, double newest) {
    for (size_t power = 0; power < nodes; power++) {
        double sum = 0, size = 0;
        for (size_t j = 0; j < nodes; j++) {
            const double term = weights[j] * pow(newest - (double)j, (double)power);
            sum += term;
            size += fabs(term);
        }
        assert_near(sum, 1 / ((double)power + 1), 1e-15 * size);
    }
}

TEST(adams_weights_integrate_polynomials_exactly) {
    double weights[ODL_MAX_ADAMS_STEPS + 1];
    for (size_t past = 0; past <= ODL_MAX_ADAMS_STEPS; past++) {
        odl_adams_bashforth_weights(past, weights);
        check_quadrature(weights, past, 0);
        odl_adams_moulton_weights(past, weights);
        check_quadrature(weights, past + 1, 1);
    }
}

TEST(adams_weights_are_the_tabulated_fractions_to_the_last_bit) {
    const double numerators[] = {2132509567,  -8271795124,  23591063805, -46113029016,
                                 63716378958, -63176201472, 44857168434, -22329634920,
                                 7417904451,  -1479574348,  134211265};
    double weights[ODL_MAX_ADAMS_STEPS + 1];
    odl_adams_bashforth_weights(11, weights);
    for (size_t j = 0; j < 11; j++)
        assert_near(weights[j], numerators[j] / 479001600, 0);
    odl_adams_moulton_weights(11, weights);
    assert_near(weights[0], 262747265.0 / 958003200, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_are_row_sums),
        cmocka_unit_test(steps_have_their_order),
        cmocka_unit_test(embedded_pairs_have_their_order),
        cmocka_unit_test(interpolants_have_their_order_and_end_where_the_step_does),
        cmocka_unit_test(error_filters_are_eigenvalues_of_the_tableau),
        cmocka_unit_test(structure_is_read_from_the_coefficients),
        cmocka_unit_test(adams_weights_integrate_polynomials_exactly),
        cmocka_unit_test(adams_weights_are_the_tabulated_fractions_to_the_last_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
