#include "discover/delays.h"

#include "base/error.h"
#include "base/watch.h"
#include "discover/tuning.h"

/* `task` is a copy that borrows all but its delays. */
static odl_status find_deviance(const odl_task *task, const odl_formula_trial *trial,
                                double *deviance, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_formula_trial own = odl_trial_from(
        task, trial, odl_formulas_without(trial->formulas, ODL_NONE, &arena), &arena);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_trial_fit(task, (odl_trial_aim){ODL_TRIAL_STEPS, INFINITY, 1}, &own, error));
    *deviance = own.deviance;
    return ODL_OK;
}

/* Goes on in one direction while that gains. */
static odl_status walk(const odl_task *task, const odl_formula_trial *trial, double *delay,
                       double step, double *least, odl_error *error) {
    for (int k = 0; k<ODL_MOST_STEPS_OF_DELAY && * delay + step> 0 && !odl_stop_requested(); k++) {
        const double before = *delay;
        double deviance = INFINITY;
        *delay += step;
        ODL_TRY(find_deviance(task, trial, &deviance, error));
        if (!(deviance < *least)) {
            *delay = before;
            break;
        }
        *least = deviance;
    }
    return ODL_OK;
}

odl_status odl_delays_refine(const odl_task *task, const odl_formula_trial *trial,
                             const double *given, double *delays, odl_error *error) {
    const odl_training *grid = odl_task_grid(task);
    odl_task delayed = *task;
    double least = INFINITY;
    delayed.delays = delays;
    ODL_TRY(find_deviance(&delayed, trial, &least, error));
    for (int halvings = 0; halvings <= ODL_HALVINGS_OF_DELAY; halvings++) {
        for (size_t i = 0; i < grid->data->info.columns.input_count; i++) {
            const double before = delays[i], step = ldexp(grid->interval, -halvings);
            for (int sign = -1;
                 sign <= 1 && isnan(given[i]) && delays[i] > 0 && delays[i] == before; sign += 2)
                ODL_TRY(walk(&delayed, trial, &delays[i], sign * step, &least, error));
        }
    }
    return ODL_OK;
}
