/* A model's own steps, as data for another to learn from. */
#ifndef ODL_AUDIT_DISTILLATION_H
#define ODL_AUDIT_DISTILLATION_H

#include "audit/target.h"

typedef struct odl_distillation_data {
    /* The target's slope, with every state of it counted as measured, and unscaled. */
    odl_model *teacher;
    odl_data *data; /* short runs of it, with rows only where its steps end */
    size_t rows;    /* of the longest */
    double step;    /* of the teacher; for an adaptive one, between rows */
} odl_distillation_data;

/* The runs start on and around those of a judged target, whose own solver got through. */
odl_status odl_distillation_create(const odl_audit_target *target, uint64_t seed,
                                   odl_distillation_data *distilled, odl_error *error);
void odl_distillation_release(odl_distillation_data *distilled);

#endif
