/* Series that leave little or nothing to predict after a warm-up. */
#include "support/check.h"
#include "support/curves.h"
#include "support/fits.h"

#include <math.h>

static odl_data *empty_data(void) {
    const odl_columns columns = {.states = (const char *[]){"x"}, .state_count = 1};
    odl_data *data = NULL;
    assert_ok(odl_data_create(&columns, &data, &error));
    return data;
}

/* Logistic growth from many starts. */
static odl_data *snippets(size_t rows) {
    odl_data *data = empty_data();
    const double times[] = {0, 0.5, 1};
    for (size_t s = 0; s < 40; s++) {
        double states[3];
        for (size_t r = 0; r < rows; r++)
            states[r] = 1 / (1 + (1 / (0.02 + 0.04 * (double)s) - 1) * exp(-times[r]));
        assert_ok(odl_data_add_series(data, NULL, rows, times, states, NULL, &error));
    }
    return data;
}

TEST(pairs_and_triples_of_rows_teach_a_curved_field) {
    for (size_t rows = 2; rows <= 3; rows++) {
        odl_data *data = snippets(rows);
        odl_model *model = fitted(data, odl_fit_defaults());
        assert_below(worst_rmse(model, data, 0), 1e-4);
        odl_model_free(model);
        odl_data_free(data);
    }
}

/* Three runs of an oscillator of which one state is seen, and a series with nothing to score. */
static odl_data *oscillations_and_a_stub(size_t stub_rows) {
    odl_data *data = empty_data();
    for (size_t s = 0; s < 4; s++) {
        double times[50], states[50];
        for (size_t r = 0; r < 50; r++) {
            times[r] = 0.2 * (double)r;
            states[r] = cos(times[r] + (double)s);
        }
        assert_ok(
            odl_data_add_series(data, NULL, s < 3 ? 50 : stub_rows, times, states, NULL, &error));
    }
    return data;
}

TEST(a_stub_among_the_series_does_not_end_the_search) {
    for (size_t stub_rows = 1; stub_rows <= 3; stub_rows += 2) {
        odl_data *data = oscillations_and_a_stub(stub_rows);
        odl_model *model = fitted(data, odl_fit_defaults());
        assert_int_equal(odl_model_describe(model).hidden_states, 1);
        assert_below(worst_rmse(model, data, 0), 1e-3);
        odl_model_free(model);
        odl_data_free(data);
    }
}

TEST(a_warm_up_that_leaves_nothing_to_predict_is_refused) {
    odl_data *data = snippets(3);
    odl_fit_options options = odl_fit_defaults();
    odl_model *model = NULL;
    options.warmup = 3;
    assert_fails(odl_fit(data, &options, &model, NULL, &error), ODL_ERROR_DATA,
                 "nothing to predict");
    odl_data_free(data);
}

TEST(a_continued_fit_keeps_the_warm_up_if_the_series_have_room_for_it) {
    odl_data *data = oscillations_and_a_stub(50), *triples = snippets(3);
    odl_fit_options options = quick_options("rk4", 4);
    options.iterations = 2;
    options.warmup = 7;
    odl_model *first = fitted(data, options);
    options = odl_fit_defaults();
    options.iterations = 2;
    options.init = first;
    odl_model *same = fitted(data, options), *shorter = fitted(triples, options);
    assert_int_equal(odl_model_describe(same).warmup, 7);
    assert_int_equal(odl_model_describe(shorter).warmup, 2);
    odl_model_free(shorter);
    odl_model_free(same);
    odl_model_free(first);
    odl_data_free(triples);
    odl_data_free(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pairs_and_triples_of_rows_teach_a_curved_field),
        cmocka_unit_test(a_stub_among_the_series_does_not_end_the_search),
        cmocka_unit_test(a_warm_up_that_leaves_nothing_to_predict_is_refused),
        cmocka_unit_test(a_continued_fit_keeps_the_warm_up_if_the_series_have_room_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
