/* On Rosenbrock's valley, with residuals 100 (y - x^2) and 1 - x, and a wall at y = -2. */
#include "base/numbers.h"
#include "optim/descent.h"
#include "optim/objective.h"
#include "support/check.h"

typedef struct valley {
    double at[2], damping;
    size_t steps, patience;
} valley;

static odl_status cost_at(void *context, const double *x, double *cost) {
    (void)context;
    *cost = x[1] < -2 ? INFINITY : odl_square(100 * (x[1] - x[0] * x[0])) + odl_square(1 - x[0]);
    return ODL_OK;
}

/* 2 transpose(J(at)) r(x) */
static void vjp(const double *at, const double *x, double *gradient) {
    const double across = 100 * (x[1] - x[0] * x[0]);
    gradient[0] = 2 * (-200 * at[0] * across - (1 - x[0]));
    gradient[1] = 200 * across;
}

static odl_status gradient_at(void *context, const double *x, double *cost, double *gradient) {
    vjp(x, x, gradient);
    return cost_at(context, x, cost);
}

static odl_status linearise(void *context, const double *x, double damping, double *cost) {
    (void)damping;
    odl_copy(((valley *)context)->at, x, 2);
    return cost_at(context, x, cost);
}

/* One Newton step on the damped model, from `step`. */
static void improve(const valley *v, double *step) {
    const double a = 4e4 * v->at[0] * v->at[0] + 1 + v->damping, b = -2e4 * v->at[0],
                 c = 1e4 + v->damping;
    double g[2];
    vjp(v->at, (const double[]){v->at[0] + step[0], v->at[1] + step[1]}, g);
    g[0] = g[0] / 2 + v->damping * step[0];
    g[1] = g[1] / 2 + v->damping * step[1];
    step[0] -= (c * g[0] - b * g[1]) / (a * c - b * b);
    step[1] -= (a * g[1] - b * g[0]) / (a * c - b * b);
}

static double propose(void *context, double damping, double *step) {
    valley *v = context;
    double gradient[2];
    v->damping = damping;
    odl_fill(step, 0, 2);
    improve(v, step);
    vjp(v->at, v->at, gradient);
    return -odl_dot(gradient, step, 2) / 2 + damping * odl_dot(step, step, 2);
}

static odl_status correct(void *context, const double *x, double *step) {
    (void)x;
    improve(context, step);
    return ODL_OK;
}

static odl_status leave_alone(void *context, const double *x, double *step) {
    (void)context, (void)x;
    odl_fill(step, NAN, 2);
    return ODL_OK;
}

static bool observe(void *context, double cost) {
    valley *v = context;
    return ++v->steps != v->patience && cost > 1e-20;
}

static odl_objective objective_of(valley *v) {
    return (odl_objective){2,         v,       observe, gradient_at, cost_at,
                           linearise, propose, correct, {0},         NULL};
}

static size_t steps_to_the_bottom(bool corrected) {
    valley v = {0};
    odl_objective objective = objective_of(&v);
    objective.correct = corrected ? correct : leave_alone;
    double x[] = {-1.2, 1}, damping = 1e-2, cost = 0;
    assert_ok(
        odl_levenberg_marquardt(&objective, (odl_stopping){500, 0}, &damping, x, &cost, &error));
    assert_near(x[0], 1, 1e-9);
    assert_near(x[1], 1, 1e-9);
    return v.steps;
}

TEST(corrections_speed_levenberg_marquardt_along_a_curved_valley) {
    assert_below((double)steps_to_the_bottom(true), (double)steps_to_the_bottom(false) / 3);
}

TEST(lbfgs_reaches_the_bottom) {
    valley v = {0};
    const odl_objective objective = objective_of(&v);
    double x[] = {-1.2, 1}, cost = 1;
    assert_ok(odl_lbfgs(&objective, (odl_stopping){300, 0}, x, &cost, &error));
    assert_near(x[0], 1, 1e-8);
    assert_below(cost, 1e-18);
}

TEST(both_stop_when_told_and_stay_put_where_there_is_no_cost) {
    valley v = {.patience = 2};
    const odl_objective objective = objective_of(&v);
    double x[] = {-1.2, 1}, walled[] = {0, -3}, damping = 1, cost = 0;
    assert_ok(odl_lbfgs(&objective, (odl_stopping){300, 0}, x, &cost, &error));
    assert_int_equal(v.steps, 2);
    v.steps = 0;
    assert_ok(
        odl_levenberg_marquardt(&objective, (odl_stopping){300, 0}, &damping, x, &cost, &error));
    assert_int_equal(v.steps, 2);
    assert_ok(
        odl_levenberg_marquardt(&objective, (odl_stopping){9, 0}, &damping, walled, &cost, &error));
    assert_ok(odl_lbfgs(&objective, (odl_stopping){9, 0}, walled, &cost, &error));
    assert_true(isinf(cost));
    assert_near(walled[1], -3, 0);
}

/* Against the published formulas, written out for the gradients 2 and then -1. */
TEST(adam_and_rmsprop_take_their_textbook_steps) {
    ODL_SCOPED_ARENA(arena);
    const double mean = (0.9 * 0.2 - 0.1) / (1 - 0.81);
    const double square = (0.999 * 0.004 + 0.001) / (1 - 0.999 * 0.999);
    const double expected[] = {-2 / (0.2 + 1e-8) + 1 / (sqrt(0.99 * 0.04 + 0.01) + 1e-8),
                               -2 / (2 + 1e-8) - mean / (sqrt(square) + 1e-8)};
    for (int adam = 0; adam < 2; adam++) {
        odl_descent descent = odl_descent_create(adam, 1, &arena);
        double x = 0;
        odl_descent_update(&descent, 0.1, &(double){2}, &x);
        odl_descent_update(&descent, 0.1, &(double){-1}, &x);
        assert_near(x, 0.1 * expected[adam], 1e-13);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(corrections_speed_levenberg_marquardt_along_a_curved_valley),
        cmocka_unit_test(lbfgs_reaches_the_bottom),
        cmocka_unit_test(both_stop_when_told_and_stay_put_where_there_is_no_cost),
        cmocka_unit_test(adam_and_rmsprop_take_their_textbook_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
