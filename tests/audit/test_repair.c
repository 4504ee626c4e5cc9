/* Repair, from start states alone. */
#include "base/numbers.h"
#include "model/model.h"
#include "support/check.h"
#include "support/fits.h"
#include "support/known_models.h"

static const odl_solver euler = {.method = "euler", .step = 0.5};
static const double one[] = {1, 0};

/* Checks what every repair must do. Takes over the data. */
static odl_model *repaired(const odl_model *old, odl_data *starts, size_t iterations) {
    const odl_repair_options options = {.iterations = iterations, .threads = 1};
    odl_model *model = NULL;
    odl_repair_summary summary;
    odl_audit *audit = NULL;
    assert_ok(odl_repair(old, starts, &options, &model, &summary, &error));
    assert_true(summary.refitted && summary.before.verdict == ODL_DEPENDENT);
    assert_ok(
        odl_audit_model(model, starts, &(odl_audit_options){.verdict_only = true}, &audit, &error));
    assert_int_equal(audit->verdict, ODL_INDEPENDENT);
    assert_int_equal(model->verdict, ODL_INDEPENDENT);
    assert_memory_equal(&model->graph.calls[0].network, &old->graph.calls[0].network,
                        sizeof old->graph.calls[0].network);
    assert_int_equal(model->graph.parameters, old->graph.parameters);
    for (size_t c = 0; c < old->columns.state_count + old->columns.input_count; c++) {
        assert_memory_equal(&model->records[c], &old->records[c],
                            offsetof(odl_column_record, error));
        assert_false(model->records[c].error < old->records[c].error);
    }
    assert_memory_equal(model->prior_mean, old->prior_mean, old->graph.states * sizeof(double));
    odl_audit_free(audit);
    odl_data_free(starts);
    return model;
}

static double weight(const odl_model *model, size_t in) {
    return model->parameters[odl_block_at(model->graph.blocks, 0, in)];
}

static double stairs(size_t row) {
    return sin(floor((double)row / 2));
}

/* Euler's y -> y / 2 + u / 2 is the flow of y' = 2 log 2 (u - y). Rows between steps, which lie on
 * chords, must not mislead the refit. */
TEST(a_linear_map_gets_its_logarithm_in_either_precision) {
    for (odl_precision precision = ODL_F64; precision <= ODL_F32; precision++) {
        ODL_SCOPED_MODEL(old);
        ODL_SCOPED_MODEL(model);
        old = linear_model(1, 1, (double[]){-1, 1}, euler);
        old->precision = precision;
        model = repaired(old, start_only(old, one, 81, 0.25, stairs), 0);
        assert_near(weight(model, 0), -2 * log(2), 1e-4);
        assert_near(weight(model, 1), 2 * log(2), 1e-4);
        assert_int_equal(weight(model, 0) == (float)weight(model, 0), precision == ODL_F32);
        assert_false(model->saw_data);
    }
}

TEST(a_flip_has_no_ode) {
    ODL_SCOPED_MODEL(old);
    old = linear_model(1, 0, (double[]){-3}, euler);
    odl_data *starts = start_only(old, one, 11, 0.5, NULL);
    odl_model *model = NULL;
    assert_fails(odl_repair(old, starts, &(odl_repair_options){0}, &model, NULL, &error),
                 ODL_ERROR_FIT, "no ODE");
    assert_null(model);
    odl_data_free(starts);
}

TEST(an_independent_model_keeps_its_weights) {
    ODL_SCOPED_MODEL(old);
    ODL_SCOPED_MODEL(model);
    old = linear_model(1, 0, (double[]){-3}, (odl_solver){.method = "dopri5"});
    odl_data *starts = start_only(old, one, 11, 0.5, NULL);
    odl_repair_summary summary;
    assert_ok(odl_repair(old, starts, &(odl_repair_options){0}, &model, &summary, &error));
    assert_false(summary.refitted);
    assert_near(weight(model, 0), -3, 0);
    assert_int_equal(model->verdict, ODL_INDEPENDENT);
    odl_data_free(starts);
}

static double converged_error(const odl_model *model, const odl_data *data) {
    const odl_predict_options options = {.solver = {.method = "dopri8", .rtol = 1e-9},
                                         .force = true};
    odl_state_score scores[2];
    assert_ok(odl_score(model, data, &options, scores, NULL, &error));
    return scores[0].rmse;
}

TEST(the_pendulum_gains_a_hundredfold_on_new_starts) {
    odl_data *data = example_data("pendulum", 0, 0, 0), *unseen = example_data("pendulum", 0, 0, 1);
    for (size_t m = 0; m < 2; m++) {
        ODL_SCOPED_MODEL(old);
        ODL_SCOPED_MODEL(model);
        old = fitted(data, quick_options(m == 0 ? "euler" : "midpoint", 12));
        model = repaired(old, without_measurements(data, 1), 30);
        assert_below(converged_error(model, unseen), converged_error(old, unseen) / 100);
    }
    odl_data_free(data);
    odl_data_free(unseen);
}

/* Only the first of the two states is measured, and the start of the other is estimated. */
TEST(hidden_states_keep_their_meaning) {
    enum { ROWS = 40 };
    double times[ROWS], states[ROWS];
    for (size_t r = 0; r < ROWS; r++) {
        times[r] = 0.5 * (double)r;
        states[r] = exp(-0.05 * times[r]) * cos(times[r]);
    }
    odl_data *data = NULL;
    assert_ok(odl_data_create(&(odl_columns){.states = (const char *[]){"x"}, .state_count = 1},
                              &data, &error));
    assert_ok(odl_data_add_series(data, NULL, ROWS, times, states, NULL, &error));
    odl_fit_options options = quick_options("euler", 2);
    options.hidden_states = 1;
    ODL_SCOPED_MODEL(old);
    ODL_SCOPED_MODEL(model);
    old = fitted(data, options);
    model = repaired(old, without_measurements(data, old->warmup), 30);
    assert_below(converged_error(model, data), converged_error(old, data) / 100);
    odl_data_free(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_linear_map_gets_its_logarithm_in_either_precision),
        cmocka_unit_test(a_flip_has_no_ode),
        cmocka_unit_test(an_independent_model_keeps_its_weights),
        cmocka_unit_test(the_pendulum_gains_a_hundredfold_on_new_starts),
        cmocka_unit_test(hidden_states_keep_their_meaning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
