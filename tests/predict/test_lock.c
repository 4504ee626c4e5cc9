/* The lock, on models whose discrete maps are known in closed form. */
#include "base/numbers.h"
#include "model/model.h"
#include "support/check.h"
#include "support/known_models.h"

static const odl_solver euler = {.method = "euler", .step = 0.5};
static const double one[] = {1};

static double every_row(size_t row) {
    return (double)(row % 7) / 7;
}

static double every_fifth_row(size_t row) {
    return every_row(row / 5);
}

static double constant(size_t row) {
    return 0.3 + 0 * (double)row;
}

/* From y = 1 over 51 rows, 0.1 apart. */
static odl_status drive(const odl_model *model, double (*input)(size_t),
                        odl_predict_options options, odl_run_notes *notes, odl_error *error) {
    double states[51];
    odl_data *data = start_only(model, one, 51, 0.1, input);
    const odl_status status = odl_predict(model, data, &options, states, notes, error);
    odl_data_free(data);
    return status;
}

static odl_status run_from(const odl_model *model, const double *start, size_t count,
                           double interval, odl_solver solver, odl_run_notes *notes, double *last,
                           odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t n = model->columns.state_count;
    double *times = ODL_NEW(&arena, double, count), *states = ODL_NEW(&arena, double, (count * n));
    for (size_t o = 0; o < count; o++)
        times[o] = (double)o * interval;
    const odl_status status =
        odl_predict_from(model, start, one, times, count, &(odl_predict_options){.solver = solver},
                         states, notes, error);
    *last = states[(count - 1) * n];
    return status;
}

TEST(the_gap_is_the_rms_difference_in_spreads_of_the_run) {
    ODL_SCOPED_MODEL(model);
    model = linear_model(1, 0, (double[]){-1}, euler);
    odl_run_notes notes;
    double last = 0;
    assert_fails(
        run_from(model, one, 3, 0.5, (odl_solver){.method = "dopri5"}, &notes, &last, &error),
        ODL_ERROR_LOCKED, "trained with euler, step 0.5; this run asks for dopri5");
    /* Euler gives 1, 1/2, 1/4, whose variance is 7/72. */
    const double squares = odl_square(exp(-0.5) - 0.5) + odl_square(exp(-1) - 0.25);
    assert_near(notes.gap, sqrt(squares / 3 / (7.0 / 72)), 1e-6);
    assert_near(notes.tolerance, 1e-4, 0);
}

TEST(inputs_that_shorten_the_step_are_another_solver) {
    ODL_SCOPED_MODEL(model);
    model = linear_model(1, 1, (double[]){-1, 1}, euler);
    odl_run_notes notes;
    assert_ok(drive(model, every_fifth_row, odl_predict_defaults(), &notes, &error));
    assert_false(notes.compared);
    assert_fails(drive(model, every_row, odl_predict_defaults(), &notes, &error), ODL_ERROR_LOCKED,
                 "euler, step 0.5; these inputs turn that into euler, step 0.1");
    assert_ok(drive(model, every_row, (odl_predict_options){.force = true}, &notes, &error));
}

TEST(inputs_that_lengthen_the_step_are_too) {
    ODL_SCOPED_MODEL(model);
    model = linear_model(1, 1, (double[]){-1, 1}, euler);
    model->effective_step = 0.1;
    odl_run_notes notes;
    assert_ok(drive(model, every_row, odl_predict_defaults(), &notes, &error));
    assert_false(notes.compared);
    assert_fails(drive(model, constant, odl_predict_defaults(), &notes, &error), ODL_ERROR_LOCKED,
                 "euler, step 0.1; these inputs turn that into euler, step 0.5");
    assert_ok(drive(model, constant, (odl_predict_options){.solver.step = 0.1}, &notes, &error));
    assert_below(notes.gap, 1e-12);
}

TEST(a_true_ode_takes_any_inputs) {
    ODL_SCOPED_MODEL(model);
    model = linear_model(1, 1, (double[]){-0.2, 0.2}, (odl_solver){.method = "rk4", .step = 0.5});
    odl_run_notes notes;
    assert_ok(drive(model, every_row, odl_predict_defaults(), &notes, &error));
    assert_true(notes.compared);
    assert_below(notes.gap, 1e-5);
}

TEST(backward_runs_are_locked_like_forward_ones) {
    ODL_SCOPED_MODEL(coarse);
    ODL_SCOPED_MODEL(fine);
    coarse = linear_model(1, 1, (double[]){-1, 2}, euler);
    fine = linear_model(1, 1, (double[]){-1, 2}, (odl_solver){.method = "rk4", .step = 0.05});
    const odl_solver other = {.method = "dopri5"};
    odl_run_notes notes;
    double last = 0;
    assert_ok(run_from(coarse, one, 5, -0.5, (odl_solver){0}, &notes, &last, &error));
    assert_near(last, 2 - pow(1.5, 4), 1e-12);
    assert_fails(run_from(coarse, one, 5, -0.5, other, &notes, &last, &error), ODL_ERROR_LOCKED,
                 "");
    assert_ok(run_from(fine, one, 5, -0.5, other, &notes, &last, &error));
    assert_near(last, 2 - exp(2), 1e-5);
}

TEST(chaos_raises_no_false_alarm) {
    ODL_SCOPED_MODEL(model);
    model = lorenz_model((odl_solver){.method = "rk4", .step = 0.005});
    const odl_solver other = {.method = "dopri5"};
    odl_run_notes notes;
    double own = 0, last = 0;
    assert_ok(run_from(model, lorenz_start, 801, 0.05, (odl_solver){0}, &notes, &own, &error));
    assert_ok(run_from(model, lorenz_start, 801, 0.05, other, &notes, &last, &error));
    assert_below(0.1, fabs(last - own));
    assert_fails(run_from(model, lorenz_start, 801, 0.05,
                          (odl_solver){.method = "euler", .step = 0.005}, &notes, &last, &error),
                 ODL_ERROR_LOCKED, "");
    /* A horizon from training is taken at its word. */
    model->horizon = 30;
    assert_fails(run_from(model, lorenz_start, 801, 0.05, other, &notes, &last, &error),
                 ODL_ERROR_LOCKED, "");
    model->horizon = 1;
    assert_ok(run_from(model, lorenz_start, 801, 0.05, other, &notes, &last, &error));
}

TEST(the_gap_does_not_depend_on_the_size_of_the_states) {
    ODL_SCOPED_MODEL(model);
    model = linear_model(1, 0, (double[]){-1}, euler);
    const odl_solver other = {.method = "rk4"};
    odl_run_notes usual, notes;
    double last = 0;
    assert_fails(run_from(model, one, 9, 0.5, other, &usual, &last, &error), ODL_ERROR_LOCKED, "");
    for (int exponent = -180; exponent <= 180; exponent += 360) {
        assert_fails(
            run_from(model, (double[]){pow(10, exponent)}, 9, 0.5, other, &notes, &last, &error),
            ODL_ERROR_LOCKED, "");
        assert_near(notes.gap, usual.gap, 1e-12);
    }
}

TEST(a_state_at_rest_raises_no_false_alarm) {
    ODL_SCOPED_MODEL(model);
    model = linear_model(1, 1, (double[]){-1, 1}, euler);
    odl_run_notes notes;
    double last = 0;
    for (int roundings = 0; roundings <= 2; roundings += 2)
        assert_ok(run_from(model, (double[]){1 + roundings * 0x1p-52}, 21, 0.5,
                           (odl_solver){.method = "dopri5"}, &notes, &last, &error));
}

TEST(a_failure_is_laid_at_the_door_of_the_solver_that_fails) {
    ODL_SCOPED_MODEL(unstable);
    ODL_SCOPED_MODEL(sound);
    unstable = linear_model(1, 0, (double[]){-100}, euler);
    sound = linear_model(1, 0, (double[]){-100}, (odl_solver){.method = "radauIIA5", .rtol = 1e-7});
    odl_run_notes notes;
    double last = 0;
    assert_fails(run_from(sound, one, 400, 0.5, euler, &notes, &last, &error), ODL_ERROR_BLOW_UP,
                 "smaller step");
    assert_fails(run_from(unstable, one, 400, 0.5, sound->solver, &notes, &last, &error),
                 ODL_ERROR_LOCKED, "only one of the two");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gap_is_the_rms_difference_in_spreads_of_the_run),
        cmocka_unit_test(inputs_that_shorten_the_step_are_another_solver),
        cmocka_unit_test(inputs_that_lengthen_the_step_are_too),
        cmocka_unit_test(a_true_ode_takes_any_inputs),
        cmocka_unit_test(backward_runs_are_locked_like_forward_ones),
        cmocka_unit_test(chaos_raises_no_false_alarm),
        cmocka_unit_test(the_gap_does_not_depend_on_the_size_of_the_states),
        cmocka_unit_test(a_state_at_rest_raises_no_false_alarm),
        cmocka_unit_test(a_failure_is_laid_at_the_door_of_the_solver_that_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
