/* From lists of methods, steps and tolerances to a study's solvers. */
#include "base/error.h"
#include "base/numbers.h"
#include "data/data.h"
#include "solver/method.h"
#include "study/grid.h"

#include <glib.h>

typedef struct grid {
    const odl_study_options *options;
    double interval; /* the step where none is given */
    size_t count;
    odl_solver *solvers; /* [ODL_MAX_STUDY_SOLVERS] */
    const char **methods, **labels;
    odl_arena *arena;
} grid;

/* Reads "name" or "name@order" as the solver that the method is when it is given nothing else. */
static odl_status parse_method(const grid *g, const char *text, odl_solver *solver,
                               odl_error *error) {
    const char *at = strchr(text, '@');
    g_autofree char *name = g_strndup(text, at ? (size_t)(at - text) : strlen(text));
    const odl_method *method = odl_method_find(name);
    gint64 order =
        method && method->family != ODL_RUNGE_KUTTA ? g->options->fit.solver.adams_order : 0;
    if (at && !g_ascii_string_to_signed(at + 1, 10, 1, INT_MAX, &order, NULL))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "\"%.40s\" needs an Adams order after the @, as in explicit_adams@11",
                        text);
    *solver = (odl_solver){
        .method = name, .adams_order = (int)order, .max_steps = g->options->fit.solver.max_steps};
    return odl_solver_resolve(solver, g->interval, error);
}

/* A label has only the settings that tell the solver from the others. */
static void name_solver(const grid *g, size_t index) {
    const odl_solver *solver = &g->solvers[index];
    const bool has_tolerances = g->options->tolerance_count > 0;
    const odl_method *method = odl_method_find(solver->method);
    g_autoptr(GString) text = g_string_new(solver->method);
    if (solver->adams_order != 0 && solver->adams_order != method->order)
        g_string_append_printf(text, "@%d", solver->adams_order);
    g->methods[index] = odl_arena_copy_text(g->arena, text->str);
    if (solver->step > 0 && g->options->step_count > 1)
        g_string_append_printf(text, " h=%g", solver->step);
    if (solver->step == 0 && has_tolerances)
        g_string_append_printf(text, " rtol=%g", solver->rtol);
    g->labels[index] = odl_arena_copy_text(g->arena, text->str);
}

static odl_status add_solver(grid *g, odl_solver solver, odl_error *error) {
    if (g->count == ODL_MAX_STUDY_SOLVERS)
        return ODL_FAIL(error, ODL_ERROR_LIMIT,
                        "a study may have at most %d solvers; give fewer methods, steps or "
                        "tolerances",
                        ODL_MAX_STUDY_SOLVERS);
    ODL_TRY(odl_solver_resolve(&solver, 0, error));
    g->solvers[g->count] = solver;
    name_solver(g, g->count);
    if (g->arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t k = 0; k < g->count; k++)
        if (g_str_equal(g->labels[k], g->labels[g->count]))
            return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "the study has %s twice", g->labels[k]);
    g->count++;
    return ODL_OK;
}

static odl_status add_method(grid *g, const char *text, odl_error *error) {
    const odl_study_options *options = g->options;
    odl_solver plain;
    ODL_TRY(parse_method(g, text, &plain, error));
    const bool fixed = plain.step > 0;
    for (size_t k = 0; fixed && k < odl_max(options->step_count, 1); k++) {
        odl_solver solver = plain;
        solver.step = options->step_count > 0 ? options->steps[k] : plain.step;
        ODL_TRY(add_solver(g, solver, error));
    }
    const bool can_adapt = odl_method_find(plain.method)->tableau->error_order > 0;
    for (size_t k = 0; can_adapt && k < odl_max(options->tolerance_count, !fixed); k++) {
        odl_solver solver = plain;
        solver.step = 0;
        if (options->tolerance_count > 0) {
            solver.rtol = options->tolerances[k];
            solver.atol = solver.rtol / 100;
        }
        if (options->fit.solver.atol != 0)
            solver.atol = options->fit.solver.atol;
        ODL_TRY(add_solver(g, solver, error));
    }
    return ODL_OK;
}

static bool all_positive(const double *values, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (!(values[k] > 0))
            return false;
    return true;
}

/* A setting that no solver took would otherwise be dropped in silence. */
static const char *unused_setting(const grid *g) {
    const odl_study_options *options = g->options;
    bool fixed = false, adaptive = false, adams = false;
    for (size_t k = 0; k < g->count; k++) {
        fixed |= g->solvers[k].step > 0;
        adaptive |= g->solvers[k].step == 0;
        adams |= g->solvers[k].adams_order > 0;
    }
    if (options->step_count > 0 && !fixed)
        return "steps are given, but every method is adaptive; give tolerances, or add a method "
               "such as rk4";
    if ((options->tolerance_count > 0 || options->fit.solver.atol != 0) && !adaptive)
        return "tolerances are given, but no method is adaptive; give steps, or add a method such "
               "as dopri5";
    if (options->fit.solver.adams_order != 0 && !adams)
        return "an Adams order is given, but no Adams method";
    return NULL;
}

odl_status odl_study_plan_solvers(odl_study *study, const odl_study_options *options,
                                  odl_error *error) {
    odl_arena *arena = &study->arena;
    grid g = {.options = options,
              .solvers = ODL_NEW(arena, odl_solver, ODL_MAX_STUDY_SOLVERS),
              .methods = ODL_NEW(arena, const char *, ODL_MAX_STUDY_SOLVERS),
              .labels = ODL_NEW(arena, const char *, ODL_MAX_STUDY_SOLVERS),
              .arena = arena};
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    const odl_solver *shared = &options->fit.solver;
    if (options->method_count == 0 || shared->method || shared->step != 0 || shared->rtol != 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "a study takes its methods, steps and tolerances as lists, and needs at "
                        "least one method");
    if (!all_positive(options->steps, options->step_count) ||
        !all_positive(options->tolerances, options->tolerance_count))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "steps and tolerances must be positive");
    ODL_TRY(odl_data_median_interval(study->data, &g.interval, error));
    if (g.interval == 0)
        return ODL_FAIL(error, ODL_ERROR_DATA, "no series has two times to train on");
    for (size_t m = 0; m < options->method_count; m++)
        ODL_TRY(add_method(&g, options->methods[m], error));
    const char *unused = unused_setting(&g);
    if (unused)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "%s", unused);
    study->info.solvers = g.solvers;
    study->info.labels = g.labels;
    study->info.solver_count = g.count;
    study->methods = g.methods;
    return ODL_OK;
}
