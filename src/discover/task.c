#include "discover/task.h"

#include "base/error.h"
#include "discover/tuning.h"
#include "fit/options.h"

void odl_bound_release(odl_bound_equations *bound) {
    odl_calibration_release(&bound->calibration);
    odl_problem_release(&bound->problem);
    odl_equations_free(bound->equations);
}

void odl_task_release(odl_task *task) {
    odl_bound_release(&task->frame);
    odl_search_rows_release(&task->rows);
    odl_shapes_release(&task->shapes);
    odl_skeleton_release(&task->skeleton);
    odl_arena_release(&task->arena);
}

odl_status odl_task_bind(const odl_task *task, const odl_equations *equations, const odl_data *data,
                         odl_bound_equations *bound, odl_error *error) {
    bound->equations = odl_equations_share(equations);
    if (!(bound->fit = ODL_NEW(&bound->problem.arena, odl_fit_context, 1)))
        return ODL_OUT_OF_MEMORY(error);
    bound->fit->options = task->fit_options;
    bound->fit->options.equations = equations;
    bound->fit->given_delays = task->delays;
    bound->problem.cell_weights = task->cell_weights;
    return odl_problem_create(bound->fit, data, &bound->problem, error);
}

double *odl_task_nominal(const odl_task *task, const odl_equations *equations, odl_arena *arena) {
    double *array = ODL_NEW(arena, double, odl_nominal_count(equations));
    if (!array)
        return NULL;
    odl_fill(array, 1, odl_nominal_count(equations) - equations->arguments.count);
    odl_copy(array, task->sizes, task->states);
    return array;
}

odl_status odl_task_calibrate(const odl_task *task, const char *text, const odl_data *data,
                              odl_bound_equations *bound, odl_error *error) {
    g_autoptr(odl_equations) equations = NULL;
    ODL_TRY(odl_equations_parse(text, "the equations with the formulas", &equations, error));
    ODL_TRY(odl_task_bind(task, equations, data, bound, error));
    odl_problem *problem = &bound->problem;
    double *nominal = odl_task_nominal(task, equations, &problem->arena);
    if (!nominal)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_calibration_create(problem, &problem->all, nominal, &(odl_network){0},
                                   &bound->calibration, error));
    odl_model *model = bound->calibration.candidate.model;
    for (size_t k = 0; k < equations->parameters.count; k++)
        model->parameters[k] = problem->unknowns[k].guess;
    return ODL_OK;
}

size_t odl_task_most_terms(const odl_task *task) {
    return task->options->most_terms > 0 ? task->options->most_terms : ODL_USUAL_TERMS;
}

static odl_status check(const odl_discover_options *options, odl_error *error) {
    if (options->degree < ODL_CHOOSE)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "a degree cannot be negative");
    if (options->degree > ODL_DISCOVER_MAX_DEGREE || options->most_terms > ODL_DISCOVER_MAX_TERMS)
        return ODL_FAIL(error, ODL_ERROR_LIMIT,
                        "a formula may have a degree of at most %d, and at most %d terms",
                        ODL_DISCOVER_MAX_DEGREE, ODL_DISCOVER_MAX_TERMS);
    return ODL_OK;
}

static odl_fit_options fit_options_of(const odl_discover_options *options) {
    odl_fit_options made = odl_fit_defaults();
    made.hold = options->hold;
    made.delays = options->delays;
    made.delay_count = options->delay_count;
    made.seed = options->seed;
    made.threads = options->threads;
    made.time_limit = options->time_limit;
    made.test = options->test;
    made.keep_without_skill = true;
    return made;
}

odl_status odl_task_create(const odl_data *data, const odl_discover_options *options,
                           odl_task *task, odl_error *error) {
    ODL_SCOPED_BOUND(all);
    const odl_columns *columns = &data->info.columns;
    task->options = options;
    task->fit_options = fit_options_of(options);
    ODL_TRY(check(options, error));
    ODL_TRY(odl_options_check(&task->fit_options, data, error));
    task->fit_options.time_limit = 0;
    task->fit_options.test = NULL;
    ODL_TRY(odl_options_delays(&task->fit_options, columns, &task->arena, &task->delays, error));
    ODL_TRY(odl_skeleton_create(options->equations, columns, &task->skeleton, error));
    ODL_TRY(odl_shapes_create(options, &task->skeleton, columns, &task->shapes, error));
    const odl_equations *equations = task->skeleton.equations;
    task->states = equations->states.count;
    task->outputs = columns->state_count;
    ODL_TRY(odl_task_bind(task, equations, data, &all, error));
    ODL_TRY(odl_search_rows_create(&all.problem.all, odl_equations_given_starts(equations) > 0,
                                   &task->arena, &task->rows, error));
    return odl_task_bind(task, equations, task->rows.grid, &task->frame, error);
}
