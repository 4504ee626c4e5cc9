/* What only a caller of the library can do with a study. The command's tests cover the rest. */
#include "support/check.h"

#include <glib.h>
#include <glib/gstdio.h>
#include <stdatomic.h>

typedef struct fixture {
    odl_data *data;
    odl_study *study;
    char *folder;
    atomic_size_t delegated;
} fixture;

static odl_study_options small_study(void) {
    odl_study_options options = odl_study_defaults();
    options.fit.optimizer = ODL_OPTIMIZER_ADAM;
    options.fit.iterations = 20;
    return options;
}

static int set_up(void **state) {
    fixture *f = *state = g_new0(fixture, 1);
    odl_example_options example = odl_example_defaults();
    example.series = 2;
    const odl_study_options options = small_study();
    assert_ok(odl_example_generate("pendulum", &example, &f->data, &error));
    assert_ok(odl_study_create(f->data, &options, &f->study, &error));
    f->folder = g_dir_make_tmp(NULL, NULL);
    return f->folder == NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): a study's folder is two deep. */
static int remove_tree(const char *path) {
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *inner = g_build_filename(path, name, NULL);
        remove_tree(inner);
    }
    return g_remove(path);
}

static int tear_down(void **state) {
    g_autofree fixture *f = *state;
    g_autofree char *folder = f->folder;
    odl_study_free(f->study);
    odl_data_free(f->data);
    return remove_tree(folder);
}

static odl_status work_as_member(size_t index, size_t job, const odl_monitor *monitor,
                                 char **record, void *user, odl_error *error) {
    fixture *f = user;
    f->delegated += index == 0;
    return odl_study_work(f->study, job, monitor, record, error);
}

static void a_crew_takes_jobs(void **state) {
    fixture *f = *state;
    const odl_study_run_options options = {.threads = 1, .crew = {1, work_as_member, f}};
    assert_ok(odl_study_run(f->study, f->folder, &options, &error));
    assert_int_equal(odl_study_describe(f->study).finished, 8);
    assert_in_range(f->delegated, 1, 8);
}

static bool until_three_jobs(const odl_progress *progress, G_GNUC_UNUSED void *user) {
    return progress->done < 3;
}

static void a_stopped_study_goes_on(void **state) {
    fixture *f = *state;
    odl_study_run_options options = {.threads = 1, .monitor = {.report = until_three_jobs}};
    assert_fails(odl_study_run(f->study, f->folder, &options, &error), ODL_CANCELLED, "stopped");
    assert_int_equal(odl_study_describe(f->study).finished, 3);
    options = odl_study_run_defaults();
    assert_int_equal(odl_study_run(f->study, f->folder, &options, NULL), ODL_OK);
    assert_int_equal(odl_study_describe(f->study).reused, 3);
    assert_int_equal(odl_study_describe(f->study).finished, 8);
}

static bool stop_once(G_GNUC_UNUSED const odl_progress *progress, void *user) {
    size_t *calls = user;
    return ++*calls != 5;
}

static void a_fit_cut_short_gives_no_record(void **state) {
    const fixture *f = *state;
    size_t calls = 0;
    char *record = NULL;
    assert_fails(odl_study_work(f->study, 0, &(odl_monitor){stop_once, &calls}, &record, &error),
                 ODL_CANCELLED, "stopped");
    assert_null(record);
    assert_fails(odl_study_work(f->study, 8, NULL, &record, &error), ODL_ERROR_ARGUMENT, "no job");
}

static void senseless_options_are_refused(void **state) {
    const fixture *f = *state;
    odl_study *study = NULL;
    odl_study_options options = small_study();
    options.seeds = 0;
    assert_fails(odl_study_create(f->data, &options, &study, &error), ODL_ERROR_ARGUMENT, "seed");
    options = small_study();
    options.fit.solver.method = "rk4";
    assert_fails(odl_study_create(f->data, &options, &study, &error), ODL_ERROR_ARGUMENT, "lists");

    double steps[ODL_MAX_STUDY_SOLVERS];
    for (size_t k = 0; k < ODL_MAX_STUDY_SOLVERS; k++)
        steps[k] = 1 / (double)(k + 1);
    options = small_study();
    options.steps = steps;
    options.step_count = ODL_MAX_STUDY_SOLVERS;
    assert_fails(odl_study_create(f->data, &options, &study, &error), ODL_ERROR_LIMIT, "solvers");
    assert_null(study);
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_FIXTURE(a_crew_takes_jobs),
        WITH_FIXTURE(a_stopped_study_goes_on),
        WITH_FIXTURE(a_fit_cut_short_gives_no_record),
        WITH_FIXTURE(senseless_options_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
