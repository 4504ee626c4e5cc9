#include "discover/held_out.h"

#include "base/error.h"
#include "discover/tuning.h"
#include "estimate/start.h"
#include "fit/assess.h"

odl_status odl_held_out_error(const odl_task *task, const odl_model *model, double horizon,
                              double *value, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_training *grid = odl_task_grid(task);
    *value = NAN;
    if (task->rows.held_out.count == 0)
        return ODL_OK;
    odl_error_sums *sums = ODL_NEW(&arena, odl_error_sums, task->outputs);
    const odl_segment_plan plan = {ODL_WARMUP_WINDOWS * grid->window, horizon, .was_steady = true};
    odl_scaled scaled;
    odl_run run;
    ODL_TRY(odl_scaled_create(model, task->rows.grid, &arena, &scaled, error));
    odl_status status =
        odl_run_create(model, &scaled, task->rows.held_out, plan, 1, &arena, &run, error);
    status = status == ODL_OK ? odl_run_as_trained(&run, error) : status;
    if (status != ODL_OK) {
        *value = odl_is_numerical_failure(status) ? INFINITY : NAN;
        return odl_is_numerical_failure(status) ? ODL_OK : status;
    }
    odl_run_errors(&run, &scaled, sums);
    double squares = 0, cells = 0;
    for (size_t i = 0; i < task->outputs; i++) {
        squares += sums[i].data_squares / odl_square(grid->blank->records[i].spread);
        cells += (double)sums[i].cells;
    }
    *value = sqrt(squares / cells);
    return ODL_OK;
}

odl_status odl_trial_held_out_error(const odl_task *task, const odl_formula_trial *trial,
                                    double horizon, double *value, odl_error *error) {
    ODL_SCOPED_BOUND(bound);
    odl_calibration *calibration = &bound.calibration;
    *value = NAN;
    if (task->rows.held_out.count == 0)
        return ODL_OK;
    ODL_TRY(odl_trial_bind(task, trial, task->rows.seen_grid, &bound, error));
    ODL_TRY(odl_trial_descend(
        calibration, (odl_trial_aim){ODL_TRIAL_STEPS, INFINITY, trial->correlation}, NULL, error));
    if (isinf(calibration->deviance)) {
        *value = INFINITY;
        return ODL_OK;
    }
    odl_model *model = calibration->candidate.model;
    model->outputs = odl_first_outputs(&model->graph, model->outputs, task->outputs);
    model->solver.max_steps *=
        ODL_WARMUP_WINDOWS + task->rows.grid->info.rows / odl_task_grid(task)->window;
    odl_assess_prior(bound.problem.all.whole, &calibration->candidate);
    return odl_held_out_error(task, model, horizon, value, error);
}
