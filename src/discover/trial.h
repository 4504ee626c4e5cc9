/* Formulas that have been fitted to the trajectories. */
#ifndef ODL_DISCOVER_TRIAL_H
#define ODL_DISCOVER_TRIAL_H

#include "discover/formulas.h"
#include "discover/noise.h"
#include "discover/task.h"
#include "fit/equations/descent.h"

typedef struct odl_formula_trial {
    odl_formulas formulas; /* sorted */
    double *given;         /* [the skeleton's parameters] */
    double *states; /* [rows + series][states]: at the grid's rows, and then at the openings */
    double rtol;    /* of a solver that errs by much less than the formulas do */
    bool is_stiff;

    double deviance;    /* infinite if they cannot be solved */
    double correlation; /* of the residuals */
    double error;       /* RMS, in the columns' spreads */
    double noise;       /* the part of that which is new in each cell */
    double *levels;     /* [outputs]: the RMS of each one's weighted misses, in the data's units */
    double work;        /* operations on a lane that it took */
    bool is_exact;      /* as far as the finest solver can tell */
} odl_formula_trial;

/* A trial with these formulas, which it sorts, and with copies of the other's values. The caller
 * checks the arena. */
odl_formula_trial odl_trial_from(const odl_task *task, const odl_formula_trial *other,
                                 odl_formulas formulas, odl_arena *arena);

/* Makes the calibration of a trial's values, on the grid or the seen grid. */
odl_status odl_trial_bind(const odl_task *task, const odl_formula_trial *trial,
                          const odl_data *data, odl_bound_equations *bound, odl_error *error);

odl_solver odl_trial_solver(const odl_formula_trial *trial, const odl_calibration *calibration);

/* Hands a calibration states [rows + series][states]. */
void odl_give_states(const double *states, odl_calibration *calibration);

/* Of zeros. The caller checks the arena. */
odl_remainder odl_remainder_create(const odl_task *task, odl_arena *arena);

static inline odl_residuals odl_residuals_of(const odl_task *task, const odl_remainder *remainder) {
    return (odl_residuals){task->rows.grid->info.rows, task->outputs, remainder->misses,
                           remainder->precisions};
}

typedef struct odl_trial_aim {
    size_t steps;       /* none to find just the remainder */
    double bar;         /* it gives up where the deviance will stay above this */
    double correlation; /* a deviance of this much counts as 1 */
} odl_trial_aim;

/* `remainder` may be NULL. */
odl_status odl_trial_descend(odl_calibration *calibration, odl_trial_aim aim,
                             const odl_remainder *remainder, odl_error *error);

/* Improves the trial's values, and judges it. */
odl_status odl_trial_fit(const odl_task *task, odl_trial_aim aim, odl_formula_trial *trial,
                         odl_error *error);

#endif
