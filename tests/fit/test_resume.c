/* A fit that is stopped again and again takes each step once, and ends where an unbroken one does.
 */
#include "support/check.h"
#include "support/fits.h"

#include <glib.h>
#include <math.h>
#include <unistd.h>

typedef struct watch {
    size_t steps, patience; /* stops at each multiple of this */
    odl_progress latest;
} watch;

/* Stages without a loss, such as finding the uncertainty, take no steps of training. */
static bool count_step(const odl_progress *progress, void *user) {
    watch *w = user;
    return !is_news(progress, &w->latest) || isnan(progress->loss) || ++w->steps % w->patience != 0;
}

static void assert_same_bytes(const odl_model *a, const odl_model *b) {
    char *bytes[2] = {0};
    size_t sizes[2] = {0};
    assert_ok(odl_model_to_bytes(a, &bytes[0], &sizes[0], &error));
    assert_ok(odl_model_to_bytes(b, &bytes[1], &sizes[1], &error));
    assert_int_equal(sizes[0], sizes[1]);
    assert_memory_equal(bytes[0], bytes[1], sizes[0]);
    odl_bytes_free(bytes[0]);
    odl_bytes_free(bytes[1]);
}

static void check_resuming(odl_fit_options options) {
    static odl_fit_summary whole, pieced;
    odl_data *data = example_data("spiral", 1, 80, 1);
    odl_model *expected = NULL, *model = NULL;
    assert_ok(odl_fit(data, &options, &expected, &whole, &error));

    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *checkpoint = g_build_filename(folder, "checkpoint", NULL);
    watch w = {.patience = SIZE_MAX};
    options.monitor = (odl_monitor){count_step, &w};
    options.checkpoint = checkpoint;
    options.resume = true;
    /* The checkpoint store also spares a fit the stages that it repeats, so this may be fewer
     * steps. */
    options.checkpoint_interval = 1e9;
    model = fitted(data, options);
    assert_same_bytes(model, expected);
    const size_t steps = w.steps;

    w = (watch){.patience = steps / 9};
    options.checkpoint_interval = 1e-9;
    size_t runs = 0;
    do {
        odl_model_free(model);
        w.latest = (odl_progress){0};
        assert_ok(odl_fit(data, &options, &model, &pieced, &error));
        assert_in_range(++runs, 1, 20);
    } while (pieced.stopped);
    assert_true(runs > 9);
    assert_int_equal(w.steps, steps);
    assert_int_equal(pieced.iterations, whole.iterations);
    assert_memory_equal(pieced.curve, whole.curve, sizeof whole.curve);
    assert_same_bytes(model, expected);

    assert_int_equal(unlink(checkpoint), 0);
    assert_int_equal(rmdir(folder), 0);
    odl_model_free(model);
    odl_model_free(expected);
    odl_data_free(data);
}

TEST(every_optimizer_resumes) {
    for (odl_optimizer by = ODL_OPTIMIZER_LM; by <= ODL_OPTIMIZER_LBFGS; by++) {
        odl_fit_options options = quick_options("rk4", 5);
        options.optimizer = by;
        options.iterations = 40;
        options.loss = ODL_LOSS_MAE; /* whose weights depend on the iteration before */
        check_resuming(options);
    }
}

TEST(the_search_the_guard_and_hidden_states_resume) {
    odl_fit_options options = quick_options(NULL, 4);
    options.hidden_states = 1;
    options.weight_decay = ODL_CHOOSE;
    options.restarts = 2;
    options.iterations = 3;
    check_resuming(options);
}

TEST(setbacks_and_adaptive_steps_resume) {
    odl_fit_options options = quick_options("dopri5", 4);
    options.optimizer = ODL_OPTIMIZER_ADAM;
    options.network.precision = ODL_F32;
    options.solver.rtol = options.solver.atol = 1e-3;
    options.learning_rate = 3;
    options.batch = 4;
    options.iterations = 50;
    check_resuming(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_optimizer_resumes),
        cmocka_unit_test(the_search_the_guard_and_hidden_states_resume),
        cmocka_unit_test(setbacks_and_adaptive_steps_resume),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
