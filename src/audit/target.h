/* What is audited: a model or a callback, the segments that it runs, and its two deciding runs. */
#ifndef ODL_AUDIT_TARGET_H
#define ODL_AUDIT_TARGET_H

#include "predict/gap.h"

#include <odelock/audit.h>

/* Starts as {0}. */
typedef struct odl_audit_target {
    odl_arena arena;
    const odl_model *model;
    odl_model *of_callback; /* the model, if the target made it around a callback */
    odl_scaled scaled;      /* no series for a callback */
    double interval;        /* the median between rows */
    double horizon;
    size_t rows; /* before sampling */
    bool has_data;
    odl_error_sums *sums; /* [measured]: scratch for comparisons with the data */

    odl_solver solver; /* the model's, with the steps of its training */
    odl_run own;

    /* Set by odl_target_judge(). A run that failed has its status here. */
    odl_reference reference;
    odl_status own_status, reference_status;
    double tolerance, gap;
} odl_audit_target;

#define ODL_SCOPED_TARGET(name)                                                                    \
    __attribute__((cleanup(odl_target_release))) odl_audit_target name = {0}

void odl_target_release(odl_audit_target *target);

/* These lay out the segments. What they are given must outlive the target. */
odl_status odl_target_of_model(const odl_model *model, const odl_data *data,
                               const odl_audit_options *options, odl_audit_target *target,
                               odl_error *error);
odl_status odl_target_of_ode(const odl_ode_runs *runs, const odl_audit_options *options,
                             odl_audit_target *target, odl_error *error);

/* The part that those two share: replaces `own`, which holds whole series, by a sample of segments
 * that end at the horizon. */
odl_status odl_target_cut(odl_audit_target *target, const odl_audit_options *options,
                          odl_error *error);

/* Solves the segments under the model's solver and under the reference. Fails only if neither can.
 */
odl_status odl_target_judge(odl_audit_target *target, odl_error *error);

static inline odl_verdict odl_target_verdict(const odl_audit_target *target) {
    return target->gap <= target->tolerance ? ODL_INDEPENDENT : ODL_DEPENDENT;
}

/* In the model's precision. */
odl_status odl_target_solve(const odl_audit_target *target, const odl_run *run,
                            const odl_solver *solver, odl_error *error);

/* The run whose spreads are the unit of every error. */
static inline const odl_run *odl_target_units(const odl_audit_target *target) {
    return target->own_status == ODL_OK ? &target->own : &target->reference.run;
}

/* Of a solved copy of the segments; NaN without data. */
double odl_target_from_data(const odl_audit_target *target, const odl_run *run);

/* Whether the model's own run fails, or is far larger or further from the data than the reference.
 */
bool odl_target_runs_wild(const odl_audit_target *target);

#endif
