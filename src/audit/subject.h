/* What is audited: a model or a callback, the legs that it runs, and its two deciding runs. */
#ifndef ODL_AUDIT_SUBJECT_H
#define ODL_AUDIT_SUBJECT_H

#include "gap/gap.h"

#include <odelock/audit.h>

/* Starts as {0}. */
typedef struct odl_subject {
    odl_arena arena;
    const odl_model *model; /* for a callback, a stand-in without a network */
    const odl_field *field; /* the callback, or NULL */
    odl_scaled scaled;      /* no series for a callback */
    double interval;        /* the median between rows */
    double horizon;
    size_t rows; /* before sampling */
    bool has_data;
    odl_error_sums *sums; /* [measured]: scratch for comparisons with the data */

    odl_solver solver; /* the model's, with the steps of its training */
    odl_run own;

    /* Set by odl_subject_judge(). A run that failed has its status here. */
    odl_reference reference;
    odl_status own_status, reference_status;
    double tolerance, gap;
} odl_subject;

#define ODL_SCOPED_SUBJECT(name)                                                                   \
    __attribute__((cleanup(odl_subject_release))) odl_subject name = {0}

void odl_subject_release(odl_subject *subject);

/* These lay out the legs. What they are given must outlive the subject. */
odl_status odl_subject_of_model(const odl_model *model, const odl_data *data,
                                const odl_audit_options *options, odl_subject *subject,
                                odl_error *error);
odl_status odl_subject_of_ode(const odl_ode_runs *runs, const odl_audit_options *options,
                              odl_subject *subject, odl_error *error);

/* The part that those two share: replaces `own`, which holds whole series, by a sample of legs
 * that end at the horizon. */
odl_status odl_subject_cut(odl_subject *subject, const odl_audit_options *options,
                           odl_error *error);

/* Solves the legs under the model's solver and under the reference. Fails only if neither can. */
odl_status odl_subject_judge(odl_subject *subject, odl_error *error);

static inline odl_verdict odl_subject_verdict(const odl_subject *subject) {
    return subject->gap <= subject->tolerance ? ODL_INDEPENDENT : ODL_DEPENDENT;
}

/* In the model's precision. */
odl_status odl_subject_solve(const odl_subject *subject, const odl_run *run,
                             const odl_solver *solver, odl_error *error);

/* The run whose spreads are the unit of every error. */
static inline const odl_run *odl_subject_units(const odl_subject *subject) {
    return subject->own_status == ODL_OK ? &subject->own : &subject->reference.run;
}

/* Of a solved copy of the legs; NaN without data. */
double odl_subject_from_data(const odl_subject *subject, const odl_run *run);

/* Whether the model's own run fails, or is far larger or further from the data than the reference.
 */
bool odl_subject_runs_wild(const odl_subject *subject);

#endif
