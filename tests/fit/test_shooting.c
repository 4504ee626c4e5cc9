/* The multiple-shooting problem against finite differences and against a free run. */
#include "base/random.h"
#include "estimate/start.h"
#include "fit/guess.h"
#include "fit/shooting.h"
#include "support/check.h"

/* A random network with a hidden state, on driven, gappy, unevenly sampled data. */
typedef struct problem {
    odl_data *data;
    odl_fit_context fit;
    odl_training training;
    odl_candidate candidate;
    odl_stage stage;
    odl_objective objective;
    double *x, *gradient, *step;
} problem;

static const odl_architecture NETWORK = {.states = 3, .network = {1, {8}, .linear_term = true}};

static void set_up(problem *p, odl_architecture architecture, odl_solver solver, odl_loss loss,
                   double memory) {
    *p = (problem){.fit.options = odl_fit_defaults()};
    const odl_example_options example = {
        .series = 2, .points = 23, .random_times = true, .noise = 0.1, .missing = 0.2};
    assert_ok(odl_example_generate("driven-spring", &example, &p->data, &error));
    p->fit.options.solver = solver;
    p->fit.options.loss = loss;
    p->fit.options.weight_decay = 1e-3;
    assert_ok(odl_training_create(&p->fit, p->data, NULL, &p->training, &error));
    assert_ok(odl_candidate_create(&p->training, &architecture, NULL, &p->candidate, &error));
    assert_ok(odl_guess_states(&p->candidate, &error));
    odl_random random = odl_random_seeded(0, 0);
    for (size_t k = 0; k < p->candidate.model->graph.parameters; k++)
        p->candidate.model->parameters[k] =
            (architecture.degree > 0 ? 0.02 : 0.2) * odl_random_normal(&random);
    p->stage = (odl_stage){.ranges = p->training.whole,
                           .window = 5,
                           .continuity = 2,
                           .state_prior_weight = memory > 0 ? 0 : 0.1};
    p->candidate.posterior.memories[0] = memory;
    odl_arena *arena = &p->training.arena;
    assert_ok(
        odl_shooting_objective(&p->stage, &p->candidate, arena, &p->objective, &p->x, &error));
    p->gradient = ODL_NEW(arena, double, p->objective.size);
    p->step = ODL_NEW(arena, double, p->objective.size);
}

static void tear_down(problem *p) {
    odl_candidate_release(&p->candidate);
    odl_training_release(&p->training);
    odl_data_free(p->data);
}

static double difference(const problem *p, size_t k) {
    const double middle = p->x[k], h = 1e-6;
    double above = 0, below = 0;
    p->x[k] = middle + h;
    assert_int_equal(p->objective.cost(p->objective.context, p->x, &above), ODL_OK);
    p->x[k] = middle - h;
    assert_int_equal(p->objective.cost(p->objective.context, p->x, &below), ODL_OK);
    p->x[k] = middle;
    return (above - below) / (2 * h);
}

/* Under overwhelming damping a step is -transpose(J) r / damping, which shows the Jacobian. */
static void check_derivatives(odl_architecture architecture, odl_solver solver, odl_loss loss,
                              double memory) {
    problem p;
    set_up(&p, architecture, solver, loss, memory);
    const odl_objective *o = &p.objective;
    const size_t weights = p.candidate.model->graph.parameters;
    const double damping = 1e13, nodes = (double)(o->size - weights) / 3;
    double cost = 0, same_cost = 1;
    assert_int_equal(o->gradient(o->context, p.x, &cost, p.gradient), ODL_OK);
    assert_int_equal(o->linearise(o->context, p.x, damping, &same_cost), ODL_OK);
    assert_true(o->propose(o->context, damping, p.step) > 0);
    assert_near(same_cost, cost, 1e-13 * cost);
    for (size_t k = 0; k < o->size; k++) {
        const double expected = difference(&p, k);
        assert_near(p.gradient[k], expected, 1e-7 * cost);
        assert_near(-2 * p.step[k] * damping / (k < weights ? 1 : nodes), expected, 1e-7 * cost);
    }
    /* So is the correction of a step of zero, which has a product with the kept Jacobian. */
    odl_fill(p.step, 0, o->size);
    assert_int_equal(o->cost(o->context, p.x, &same_cost), ODL_OK);
    assert_int_equal(o->correct(o->context, p.x, p.step), ODL_OK);
    for (size_t k = 0; k < o->size; k++)
        assert_near(-2 * p.step[k] * damping / (k < weights ? 1 : nodes), p.gradient[k],
                    1e-7 * cost);
    tear_down(&p);
}

TEST(gradients_and_jacobians_match_finite_differences) {
    check_derivatives(NETWORK, (odl_solver){.method = "rk4"}, ODL_LOSS_MSE, 0);
    check_derivatives(NETWORK, (odl_solver){.method = "euler"}, ODL_LOSS_HUBER, 0);
    check_derivatives(NETWORK, (odl_solver){.method = "explicit_adams", .step = 0.03}, ODL_LOSS_MSE,
                      0);
    check_derivatives(NETWORK, (odl_solver){.method = "gl4"}, ODL_LOSS_MSE, 0);
    check_derivatives(NETWORK, (odl_solver){.method = "dopri5", .rtol = 1e-12, .atol = 1e-12},
                      ODL_LOSS_MSE, 0);
}

TEST(so_do_those_of_whitened_residuals) {
    check_derivatives(NETWORK, (odl_solver){.method = "rk4"}, ODL_LOSS_MSE, 0.8);
    check_derivatives(NETWORK, (odl_solver){.method = "gl4"}, ODL_LOSS_MSE, 0.95);
}

TEST(and_those_of_a_polynomial_under_an_output_network) {
    const odl_architecture architecture = {
        .states = 3, .degree = 3, .feedthrough = true, .output_width = 4};
    check_derivatives(architecture, (odl_solver){.method = "rk4"}, ODL_LOSS_MSE, 0.5);
}

/* Residuals e whose correlations are R cost e' inverse(R) e. For rho = 1/2 and three rows, that
 * inverse is 4/3 of [1 -1/2 0; -1/2 5/4 -1/2; 0 -1/2 1]. The row after a gap stands alone. */
TEST(whitening_gives_the_likelihood_of_an_autoregression) {
    double outputs[] = {1, 2, -1, 7, 3}, adjoints[5];
    const double zeros[] = {0, 0, 0, NAN, 0}, one = 1, rho = 0.5;
    const odl_trajectory run = {
        .outputs = outputs, .output_adjoints = adjoints, .output_stride = 1};
    const odl_misfit misfit = {.weights = &one, .share = 1, .memories = &rho};
    assert_near(odl_misfit_cost(&misfit, &run, &(odl_targets){zeros, 5, 1, 1}),
                4 / 3. * (1 + 5 + 1 - 2 + 2) + 9, 1e-13);
}

/* With a coarse method, any step off the free run's grid would show as a jump. */
TEST(joined_windows_take_the_steps_of_one_free_run) {
    problem p;
    set_up(&p, NETWORK, (odl_solver){.method = "euler", .step = 0.37}, ODL_LOSS_MSE, 0);
    p.stage.minimiser = ODL_NODES_ONLY;
    p.stage.continuity = 1e10;
    p.stage.stopping.iterations = 40;
    assert_ok(odl_shoot(&p.stage, &p.candidate, &error));
    odl_run run;
    assert_ok(odl_run_create(p.candidate.model, &p.training.scaled, p.training.whole,
                             (odl_segment_plan){1, INFINITY, .patient = false}, 1,
                             &p.training.arena, &run, &error));
    for (size_t s = 0; s < run.count; s++)
        odl_copy(run.starts + 3 * s, odl_state_estimate(&p.candidate, s, 0), 3);
    assert_ok(odl_run_as_trained(&run, &error));
    for (size_t cell = 0; cell < 3 * run.rows; cell++)
        assert_near(p.candidate.state_estimates[cell], run.values.outputs[cell], 1e-7);
    tear_down(&p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_and_jacobians_match_finite_differences),
        cmocka_unit_test(and_those_of_a_polynomial_under_an_output_network),
        cmocka_unit_test(so_do_those_of_whitened_residuals),
        cmocka_unit_test(whitening_gives_the_likelihood_of_an_autoregression),
        cmocka_unit_test(joined_windows_take_the_steps_of_one_free_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
