/* Fails each allocation of a call in turn. The call must say so, and give back all that it took.
 * The linker sends the library's calloc() and free() here, and LAPACKE's malloc(). */
#include "support/check.h"
#include "support/curves.h"
#include "support/fits.h"

#include <stdatomic.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void __real_free(void *memory), __wrap_free(void *memory);

static atomic_long until_failure, held;

void *__wrap_calloc(size_t count, size_t size) {
    if (--until_failure == 0)
        return NULL;
    held++;
    return __real_calloc(count, size);
}

void *__wrap_malloc(size_t size) {
    held++;
    return __real_malloc(size);
}

void __wrap_free(void *memory) {
    held -= memory != NULL;
    __real_free(memory);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

enum { ROWS = 12 };

static odl_data *data;
static odl_model *model;
static odl_fit_options fitting;
static odl_predict_options running;
static odl_solver solver;

static void fail_allocations(odl_status (*call)(odl_error *error), long stride) {
    for (long doomed = 1;; doomed += stride) {
        odl_error error = {0};
        const long before = held;
        until_failure = doomed;
        const odl_status status = call(&error);
        const bool failed = until_failure <= 0;
        until_failure = 0;
        if (status != (failed ? ODL_ERROR_MEMORY : ODL_OK) || held != before)
            fail_msg("allocation %ld: status %d (%s), %ld blocks leaked", doomed, status,
                     error.message, held - before);
        if (!failed) {
            assert_true(doomed > 1);
            return;
        }
        assert_int_equal(error.status, ODL_ERROR_MEMORY);
    }
}

static void fail_each_allocation(odl_status (*call)(odl_error *error)) {
    fail_allocations(call, 1);
}

static bool lag(double t, const double *y, const double *u, double *dydt, void *user) {
    (void)t, (void)user;
    dydt[0] = u[0] - y[0];
    return true;
}

static const double times[] = {0, 0.5, 1}, start[] = {1, 0};
static const odl_ode ode = {.states = 1,
                            .slope = lag,
                            .inputs = 1,
                            .input_rows = 3,
                            .input_times = times,
                            .input_values = times};

static odl_status solve(odl_error *error) {
    double out[3];
    return odl_solve(&ode, &solver, start, times, 3, out, NULL, error);
}

/* Out of order, and with an input. */
static odl_status make_data(odl_data **made, odl_error *error) {
    static const char *const states[] = {"y"}, *const inputs[] = {"u"};
    double t[ROWS], y[ROWS], u[ROWS];
    for (size_t r = 0; r < ROWS; r++) {
        t[r] = 0.25 * (double)(r ^ 1);
        y[r] = circle(t[r], 0);
        u[r] = circle(t[r], 1);
    }
    const odl_columns columns = {
        .states = states, .state_count = 1, .inputs = inputs, .input_count = 1};
    const odl_status status = odl_data_create(&columns, made, error);
    return status == ODL_OK ? odl_data_add_series(*made, NULL, ROWS, t, y, u, error) : status;
}

static odl_status gather(odl_error *error) {
    odl_data *made = NULL;
    const odl_status status = make_data(&made, error);
    odl_data_free(made);
    return status;
}

static odl_status fit(odl_error *error) {
    odl_model *made = NULL;
    const odl_status status = odl_fit(data, &fitting, &made, NULL, error);
    assert_true((made != NULL) == (status == ODL_OK));
    odl_model_free(made);
    return status;
}

static odl_status predict(odl_error *error) {
    double states[ROWS];
    return odl_predict(model, data, &running, states, NULL, error);
}

static odl_status predict_from(odl_error *error) {
    double states[3];
    return odl_predict_from(model, start, start, times, 3, &running, states, NULL, error);
}

static odl_status score(odl_error *error) {
    odl_state_score scores[1];
    return odl_score(model, data, &running, scores, NULL, error);
}

static odl_status audit(odl_error *error) {
    odl_audit_options options = odl_audit_defaults();
    options.threads = 1;
    odl_audit *made = NULL;
    const odl_status status = odl_audit_model(model, data, &options, &made, error);
    odl_audit_free(made);
    return status;
}

static odl_status audit_callback(odl_error *error) {
    const odl_ode_runs runs = {.ode = &ode,
                               .solver = {.method = "euler", .step = 0.25},
                               .starts = start,
                               .start_count = 1,
                               .times = times,
                               .time_count = 3};
    const odl_audit_options options = odl_audit_defaults();
    odl_audit *made = NULL;
    const odl_status status = odl_audit_ode(&runs, &options, &made, error);
    odl_audit_free(made);
    return status;
}

TEST(in_a_solve) {
    const odl_solver solvers[] = {{.method = "dopri5"},
                                  {.method = "implicit_euler", .step = 0.25},
                                  {.method = "implicit_adams", .step = 0.1}};
    for (size_t k = 0; k < 3; k++) {
        solver = solvers[k];
        fail_each_allocation(solve);
    }
}

TEST(in_making_data) {
    fail_each_allocation(gather);
}

TEST(in_a_fit_by_each_optimizer) {
    for (odl_optimizer by = ODL_OPTIMIZER_LM; by <= ODL_OPTIMIZER_LBFGS; by++) {
        fitting = quick_options("rk4", 2);
        fitting.optimizer = by;
        fitting.gradient = by == ODL_OPTIMIZER_RMSPROP ? ODL_GRADIENT_ADJOINT : ODL_GRADIENT_EXACT;
        fitting.iterations = 1;
        fail_each_allocation(fit);
    }
}

TEST(in_a_fit_that_searches_and_picks_its_solver) {
    fitting = quick_options(NULL, 2);
    fitting.hidden_states = ODL_CHOOSE;
    fitting.iterations = 1;
    fail_each_allocation(fit);
}

TEST(in_runs_under_the_lock) {
    running = (odl_predict_options){.solver = {.method = "dopri5"}, .threads = 1};
    fail_each_allocation(predict);
    fail_each_allocation(predict_from);
    running.horizon = 1;
    fail_each_allocation(score);
}

TEST(in_an_audit) {
    fail_each_allocation(audit);
    fail_each_allocation(audit_callback);
}

static odl_status fit_and_audit_equations(odl_error *error) {
    static const char text[] =
        "param k = 1 > 0; rate = 2*k\ny' = u - rate*y + h; h' = net(y); h(0) = 0";
    odl_equations *equations = NULL;
    odl_model *made = NULL;
    odl_audit *audited = NULL;
    odl_fit_options options = quick_options("euler", 2);
    options.hidden_states = ODL_CHOOSE;
    options.iterations = 2;
    options.restarts = 2;
    odl_status status = odl_equations_parse(text, NULL, &equations, error);
    options.equations = equations;
    status = status == ODL_OK ? odl_fit(data, &options, &made, NULL, error) : status;
    const odl_audit_options auditing = {.verdict_only = true, .threads = 1};
    status = status == ODL_OK ? odl_audit_model(made, data, &auditing, &audited, error) : status;
    odl_audit_free(audited);
    odl_model_free(made);
    odl_equations_free(equations);
    return status;
}

TEST(in_a_fit_of_equations) {
    fail_each_allocation(fit_and_audit_equations);
}

static odl_status discover(odl_error *error) {
    odl_model *made = NULL;
    odl_discovery *found = NULL;
    odl_discover_options options = odl_discover_defaults();
    options.functions = (const char *[]){"exp"};
    options.function_count = 1;
    options.degree = 1;
    options.most_terms = 2;
    options.threads = 1;
    const odl_status status = odl_discover(data, &options, &made, &found, error);
    odl_discovery_free(found);
    odl_model_free(made);
    return status;
}

/* It makes thousands. */
TEST(in_a_search_for_formulas) {
    fail_allocations(discover, 13);
}

static int set_up(void **state) {
    (void)state;
    assert_ok(make_data(&data, &error));
    odl_fit_options options = quick_options("rk4", 2);
    options.solver.step = 0.05;
    options.hidden_states = 1;
    options.iterations = 2;
    model = fitted(data, options);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    odl_model_free(model);
    odl_data_free(data);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_a_solve),
        cmocka_unit_test(in_making_data),
        cmocka_unit_test(in_runs_under_the_lock),
        cmocka_unit_test(in_an_audit),
        cmocka_unit_test(in_a_fit_by_each_optimizer),
        cmocka_unit_test(in_a_fit_of_equations),
        cmocka_unit_test(in_a_search_for_formulas),
        cmocka_unit_test(in_a_fit_that_searches_and_picks_its_solver),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
