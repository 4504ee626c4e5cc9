/* The last look at a trained network, beside the linear model of its search. */
#include "fit/way.h"
#include "model/architecture.h"
#include "support/check.h"
#include "support/fits.h"

TEST(a_network_that_runs_worse_than_the_linear_model_gives_way_to_it) {
    odl_data *data = example_data("driven-spring", 0, 0, 0);
    odl_fit_context fit = {.options = odl_fit_defaults(), .given_delays = (double[]){NAN}};
    ODL_SCOPED_ARENA(arena);
    ODL_SCOPED_PLAN(plan);
    odl_screening screening;
    bool replaced = false;
    assert_ok(odl_screen(data, &fit.options, &arena, &screening, &error));
    assert_ok(odl_plan_run(&fit, data, &screening, &plan, &error));
    assert_ok(plan->way->review(plan, &replaced, &error));
    assert_false(replaced);
    assert_true(odl_is_nonlinear(&plan->best.architecture));

    odl_model *model = plan->best.model;
    for (size_t k = 0; k < model->graph.parameters; k++)
        model->parameters[k] *= -1;
    odl_model_set_parameters(model, model->parameters);
    assert_ok(plan->way->review(plan, &replaced, &error));
    assert_true(replaced);
    assert_false(odl_is_nonlinear(&plan->best.architecture));
    assert_ptr_equal(odl_ladder_best(&plan->ladder), &plan->ladder.linear);
    odl_plan_clear(&plan);
    odl_data_free(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_network_that_runs_worse_than_the_linear_model_gives_way_to_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
