/* Each output's gap and tolerance, on two decays that euler gets wrong by known amounts. */
#include "base/numbers.h"
#include "model/model.h"
#include "support/check.h"
#include "support/known_models.h"

enum { ROWS = 11 };
static const double RATES[] = {1, 0.1}, STEP = 0.05;

/* As a fit would leave it, with these errors in free runs and as much in short ones. */
static odl_model *decays(double x_error, double y_error) {
    odl_model *model = linear_model(2, 0, (double[]){-RATES[0], 0, 0, -RATES[1]},
                                    (odl_solver){.method = "euler", .step = STEP});
    const double errors[] = {x_error, y_error};
    for (size_t i = 0; i < 2; i++)
        model->records[i] = (odl_column_record){.scale = 1,
                                                .spread = 1,
                                                .low = -1,
                                                .high = 1,
                                                .noise = errors[i],
                                                .error = errors[i],
                                                .has_skill = true};
    model->saw_data = true;
    model->error = hypot(x_error, y_error) / sqrt(2);
    return model;
}

static double euler_gap(double rate) {
    double squares = 0;
    for (int r = 0; r < ROWS; r++)
        squares += odl_square(pow(1 - rate * STEP, r) - exp(-rate * STEP * r));
    return sqrt(squares / ROWS);
}

typedef struct finding {
    odl_verdict verdict;
    size_t deciding;
    double gaps[2], tolerances[2];
} finding;

/* Takes over the model, and checks that the lock decides as the audit does. */
static finding audit_of(odl_model *model) {
    odl_data *data = start_only(model, (double[]){model->records[0].scale, 1}, ROWS, STEP, NULL);
    odl_audit *audit = NULL;
    assert_ok(
        odl_audit_model(model, data, &(odl_audit_options){.verdict_only = true}, &audit, &error));
    const odl_output_gap *o = audit->outputs;
    const finding found = {audit->verdict,
                           audit->deciding_output,
                           {o[0].gap, o[1].gap},
                           {o[0].tolerance, o[1].tolerance}};
    assert_near(audit->gap, found.gaps[found.deciding], 0);
    double states[2 * ROWS];
    odl_run_notes notes;
    const odl_status status = odl_predict(
        model, data, &(odl_predict_options){.solver.method = "dopri8"}, states, &notes, NULL);
    assert_int_equal(status, found.verdict == ODL_DEPENDENT ? ODL_ERROR_LOCKED : ODL_OK);
    assert_near(notes.tolerance, audit->tolerance, 0);
    odl_audit_free(audit);
    odl_data_free(data);
    odl_model_free(model);
    return found;
}

TEST(a_noisy_output_excuses_only_itself) {
    const finding strict = audit_of(decays(0.01, 1)), lenient = audit_of(decays(0.08, 0.001));
    assert_near(strict.gaps[0], euler_gap(RATES[0]), 1e-8);
    assert_near(strict.gaps[1], euler_gap(RATES[1]), 1e-8);
    assert_near(strict.tolerances[0], 1e-3, 1e-15);
    assert_int_equal(strict.verdict, ODL_DEPENDENT);
    assert_int_equal(lenient.verdict, ODL_INDEPENDENT);
}

TEST(the_output_nearest_its_tolerance_decides) {
    assert_int_equal(audit_of(decays(0.1, 0.001)).deciding, 1);
    assert_int_equal(audit_of(decays(0.1, 0.01)).deciding, 0);
}

TEST(a_poor_fit_buys_a_hundredth_at_most) {
    assert_near(audit_of(decays(0.9, 0.9)).tolerances[0], 1e-2, 0);
}

TEST(a_poor_start_buys_little) {
    odl_model *model = decays(0.2, 0.2);
    model->records[0].noise = 0.002;
    const finding found = audit_of(model);
    assert_near(found.tolerances[0], 6e-4, 1e-15);
    assert_int_equal(found.verdict, ODL_DEPENDENT);
}

TEST(a_constant_column_is_measured_by_its_size_in_any_unit) {
    for (int power = -6; power <= 6; power += 6) {
        odl_model *model = decays(0.01, 0.01);
        odl_column_record *record = &model->records[0];
        record->low = record->high = record->scale = pow(10, power);
        assert_near(audit_of(model).gaps[0], euler_gap(RATES[0]), 1e-8);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_noisy_output_excuses_only_itself),
        cmocka_unit_test(the_output_nearest_its_tolerance_decides),
        cmocka_unit_test(a_poor_fit_buys_a_hundredth_at_most),
        cmocka_unit_test(a_poor_start_buys_little),
        cmocka_unit_test(a_constant_column_is_measured_by_its_size_in_any_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
