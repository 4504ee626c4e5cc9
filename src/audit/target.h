/* What is audited: a model or a callback, the segments that it runs, and its two deciding runs. */
#ifndef ODL_AUDIT_TARGET_H
#define ODL_AUDIT_TARGET_H

#include "predict/reference.h"

#include <odelock/audit.h>

/* Starts as {0}. */
typedef struct odl_audit_target {
    odl_arena arena;
    const odl_model *model;
    const odl_audit_options *options;
    const odl_data *data; /* NULL for a callback */
    odl_scaled scaled;    /* no series for a callback */
    double interval;      /* the median between rows */
    double horizon;
    size_t rows; /* before sampling */
    bool has_data;
    odl_error_sums *sums; /* [measured]: scratch for comparisons with the data */

    /* Only a callback has these. */
    const odl_ode_runs *runs;
    const odl_signal *stops; /* without inputs; NULL if there are none */
    odl_pools pools;

    odl_solver solver; /* the model's, with the steps of its training */
    odl_run own;
    odl_status own_status;
    odl_gauge gauge;

    /* Set by odl_target_judge(). */
    odl_reference reference;
    odl_status reference_status;
    odl_gap gap;
} odl_audit_target;

#define ODL_SCOPED_TARGET(name)                                                                    \
    __attribute__((cleanup(odl_target_release))) odl_audit_target name = {0}

void odl_target_release(odl_audit_target *target);

/* These lay out the segments and make the own run. What they are given must outlive the target. */
odl_status odl_target_of_model(const odl_model *model, const odl_data *data,
                               const odl_audit_options *options, odl_audit_target *target,
                               odl_error *error);
odl_status odl_target_of_ode(const odl_ode_runs *runs, const odl_audit_options *options,
                             odl_audit_target *target, odl_error *error);

/* The part that those two share: replaces `own`, which holds whole series, by solved segments that
 * end at the horizon, or by a sample of them if the options ask for one. */
odl_status odl_target_cut(odl_audit_target *target, odl_error *error);

/* Makes `sample` a judged target of about `most_rows` rows, which borrows from `whole`. */
odl_status odl_target_sample(const odl_audit_target *whole, size_t most_rows,
                             odl_audit_target *sample, odl_error *error);

/* Solves the segments under the reference. Fails only if the model's solver failed too. */
odl_status odl_target_judge(odl_audit_target *target, odl_error *error);

/* The run that a solver outside the library gave, or NULL. */
static inline const odl_ode_solution *odl_target_solution(const odl_audit_target *target) {
    return target->runs && target->runs->solution.states ? &target->runs->solution : NULL;
}

/* False for a solution whose solver is like none of ours. */
static inline bool odl_target_knows_method(const odl_audit_target *target) {
    return !odl_target_solution(target) || target->runs->solver.method;
}

/* In the model's precision. */
odl_status odl_target_solve(const odl_audit_target *target, const odl_run *run,
                            const odl_solver *solver, odl_error *error);

/* Of a solved copy of the segments, over the outputs that have skill; NaN without data. */
double odl_target_from_data(const odl_audit_target *target, const odl_run *run);

/* Whether the model's own run fails, or is far larger or further from the data than the reference.
 */
bool odl_target_runs_wild(const odl_audit_target *target);

#endif
