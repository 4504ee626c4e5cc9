#include "fit/shooting_steps.h"

#include "base/error.h"
#include "fit/shooting_weights.h"
#include "fit/tuning.h"

static double distance(odl_residual_table a, odl_residual_table b) {
    double squares = 0, count = 0;
    for (size_t cell = 0; cell < a.rows * a.outputs; cell++) {
        const double apart = a.values[cell] - b.values[cell];
        squares += isnan(apart) ? 0 : apart * apart;
        count += !isnan(apart);
    }
    return sqrt(squares / fmax(count, 1));
}

odl_status odl_shooting_step_error(const odl_stage *stage, odl_candidate *candidate, double *rms,
                                   odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_solved_stage coarse, fine;
    ODL_TRY(odl_shooting_solve(stage, candidate, &arena, &coarse, error));
    candidate->model->solver.step /= 2;
    const odl_status status = odl_shooting_solve(stage, candidate, &arena, &fine, error);
    candidate->model->solver.step *= 2;
    ODL_TRY(status);
    *rms = !isfinite(fine.cost)     ? NAN
           : !isfinite(coarse.cost) ? INFINITY
                                    : distance(odl_shooting_residuals(coarse.shooting),
                                               odl_shooting_residuals(fine.shooting));
    return ODL_OK;
}

/* With `adaptive_steps` in a row, if the solver chooses them. */
static double work_at(const odl_stage *stage, const odl_candidate *candidate,
                      double adaptive_steps) {
    const odl_model *model = candidate->model;
    const double n = (double)model->graph.states, size = (double)model->graph.parameters + n;
    const double residuals = (double)candidate->scaled.measured + 2 * n / (double)stage->window;
    const double steps = model->solver.step > 0
                             ? fmax(1, candidate->training->interval / model->solver.step)
                             : fmax(ODL_STEPS_IN_ADAPTIVE_ROW, adaptive_steps);
    const double rows = (double)odl_rows_in(stage->ranges);
    if (stage->minimiser == ODL_BY_LBFGS)
        return rows * steps * (ODL_STEP_CYCLES + ODL_GRADIENT_CYCLES * size);
    return rows * (steps * (ODL_STEP_CYCLES +
                            (ODL_TANGENT_CYCLES + ODL_CHAIN_CYCLES * n * (n + 6)) * size) +
                   ODL_GRAM_CYCLES * residuals * size * size) +
           ODL_GRAM_CYCLES * size * size * size;
}

double odl_shooting_work(const odl_stage *stage, const odl_candidate *candidate) {
    return work_at(stage, candidate, 0);
}

odl_status odl_shooting_count_work(const odl_stage *stage, odl_candidate *candidate, double *cycles,
                                   odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    double steps = 0;
    if (candidate->model->solver.step == 0) {
        odl_solved_stage solved;
        ODL_TRY(odl_shooting_solve(stage, candidate, &arena, &solved, error));
        const odl_windows *windows = &solved.shooting->windows;
        for (size_t w = 0; isfinite(solved.cost) && w < windows->count; w++)
            steps += (double)windows->trajectories[w].steps;
    }
    *cycles = work_at(stage, candidate, steps / (double)odl_rows_in(stage->ranges));
    return ODL_OK;
}
