/* What a fit does when it is told how. */
#include "model/model.h"
#include "support/check.h"
#include "support/curves.h"
#include "support/fits.h"

#include <math.h>
#include <stdlib.h>

static double error_with(const odl_data *data, odl_fit_options options) {
    odl_model *model = fitted(data, options);
    const double rmse = worst_rmse(model, data, 1);
    odl_model_free(model);
    return rmse;
}

static odl_fit_options by(odl_optimizer optimizer, size_t iterations) {
    odl_fit_options options = quick_options("rk4", 12);
    options.optimizer = optimizer;
    options.iterations = iterations;
    return options;
}

TEST(every_optimizer_learns_under_every_loss) {
    odl_data *data = example_data("pendulum", 6, 0, 0);
    const double untrained = error_with(data, by(ODL_OPTIMIZER_ADAM, 1));
    for (odl_optimizer optimizer = ODL_OPTIMIZER_LM; optimizer <= ODL_OPTIMIZER_LBFGS;
         optimizer++) {
        for (odl_loss loss = ODL_LOSS_MSE; loss <= ODL_LOSS_HUBER; loss++) {
            odl_fit_options options = by(optimizer, optimizer == ODL_OPTIMIZER_LM ? 15 : 300);
            options.loss = loss;
            options.network.precision = loss == ODL_LOSS_MAE ? ODL_F32 : ODL_F64;
            assert_below(error_with(data, options), untrained / 2);
        }
    }
    odl_data_free(data);
}

static double spiked_circle(double t, size_t state) {
    return circle(t, state) + (lround(10 * t) % 13 == 5 ? 2 : 0);
}

TEST(robust_losses_shrug_off_outliers) {
    odl_data *spiked = curve_data((curve){spiked_circle, 2, 130, .interval = 0.1});
    odl_data *clean = curve_data((curve){circle, 2, 130, .interval = 0.1});
    double errors[3];
    for (odl_loss loss = ODL_LOSS_MSE; loss <= ODL_LOSS_HUBER; loss++) {
        odl_fit_options options = by(ODL_OPTIMIZER_LM, 30);
        options.loss = loss;
        options.weight_decay = 1e-2;
        odl_model *model = fitted(spiked, options);
        errors[loss] = worst_rmse(model, clean, 0);
        odl_model_free(model);
    }
    assert_below(errors[ODL_LOSS_MAE], errors[ODL_LOSS_MSE] / 5);
    assert_below(errors[ODL_LOSS_HUBER], errors[ODL_LOSS_MSE] / 5);
    odl_data_free(clean);
    odl_data_free(spiked);
}

TEST(a_wild_learning_rate_does_no_harm) {
    odl_data *data = example_data("pendulum", 6, 0, 0);
    const double untrained = error_with(data, by(ODL_OPTIMIZER_ADAM, 1));
    const double rates[] = {10, 1e30, 1e300};
    for (size_t k = 0; k < 3; k++) {
        odl_fit_options options = by(ODL_OPTIMIZER_ADAM, 200);
        options.learning_rate = rates[k];
        options.network.activation = k == 0 ? ODL_TANH : ODL_RELU;
        assert_below(error_with(data, options), 1.1 * untrained);
    }
    odl_data_free(data);
}

TEST(the_number_of_threads_changes_no_bit) {
    odl_data *data = example_data("van-der-pol", 4, 150, 0);
    const odl_optimizer optimizers[] = {ODL_OPTIMIZER_LM, ODL_OPTIMIZER_LBFGS};
    for (size_t k = 0; k < 2; k++) {
        odl_fit_options options = by(optimizers[k], 6);
        options.solver.method = NULL;
        options.restarts = 2;
        options.threads = 1;
        odl_model *one = fitted(data, options);
        options.threads = 3;
        odl_model *three = fitted(data, options);
        options.seed = 1;
        odl_model *reseeded = fitted(data, options);
        const size_t bytes = one->graph.parameters * sizeof(double);
        assert_memory_equal(one->parameters, three->parameters, bytes);
        assert_memory_not_equal(one->parameters, reseeded->parameters, bytes);
        odl_model_free(one);
        odl_model_free(three);
        odl_model_free(reseeded);
    }
    odl_data_free(data);
}

static bool stop_at_the_fortieth(const odl_progress *progress, void *user) {
    (void)user;
    return progress->done < 40;
}

TEST(the_monitor_and_the_time_limit_stop_a_fit_with_its_best_model) {
    odl_data *data = example_data("pendulum", 8, 0, 0);
    odl_fit_summary *summary = malloc(sizeof *summary);
    for (size_t k = 0; k < 2; k++) {
        odl_fit_options options = odl_fit_defaults();
        options.threads = 1;
        options.monitor = (odl_monitor){stop_at_the_fortieth, NULL};
        options.time_limit = k == 0 ? 0 : 1e-9;
        odl_model *model = NULL;
        assert_ok(odl_fit(data, &options, &model, summary, &error));
        assert_true(summary->stopped);
        assert_int_equal(summary->iterations, k == 0 ? 40 : 0);
        assert_below(worst_rmse(model, data, 1), k == 0 ? 0.1 : 0.5);
        odl_model_free(model);
    }
    free(summary);
    odl_data_free(data);
}

TEST(a_fit_goes_on_from_a_model_under_its_solver) {
    odl_data *data = example_data("pendulum", 6, 0, 0);
    odl_fit_options options = by(ODL_OPTIMIZER_ADAM, 20);
    options.solver.method = "midpoint";
    odl_model *rough = fitted(data, options);
    options = odl_fit_defaults();
    options.init = rough;
    options.iterations = 30;
    odl_model *better = fitted(data, options);
    assert_string_equal(better->solver.method, "midpoint");
    assert_below(worst_rmse(better, data, 0), worst_rmse(rough, data, 0) / 30);
    odl_model_free(better);
    odl_model_free(rough);
    odl_data_free(data);
}

TEST(a_large_network_is_trained_by_adam_and_lbfgs) {
    odl_data *data = example_data("pendulum", 6, 0, 0);
    odl_fit_options options = by(ODL_OPTIMIZER_AUTO, 100);
    options.network = (odl_network){2, {40, 40}, .precision = ODL_F32, .linear_term = true};
    odl_fit_summary *summary = malloc(sizeof *summary);
    odl_model *model = NULL;
    assert_ok(odl_fit(data, &options, &model, summary, &error));
    assert_int_equal(summary->optimizer, ODL_OPTIMIZER_LBFGS);
    assert_below(model->error, 0.05);
    odl_model_free(model);
    options.optimizer = ODL_OPTIMIZER_LM;
    options.network.layers[0] = 400;
    assert_fails(odl_fit(data, &options, &model, summary, &error), ODL_ERROR_LIMIT, "use lbfgs");
    free(summary);
    odl_data_free(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_optimizer_learns_under_every_loss),
        cmocka_unit_test(robust_losses_shrug_off_outliers),
        cmocka_unit_test(a_wild_learning_rate_does_no_harm),
        cmocka_unit_test(the_number_of_threads_changes_no_bit),
        cmocka_unit_test(the_monitor_and_the_time_limit_stop_a_fit_with_its_best_model),
        cmocka_unit_test(a_fit_goes_on_from_a_model_under_its_solver),
        cmocka_unit_test(a_large_network_is_trained_by_adam_and_lbfgs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
