/* A model's own steps, as data for another to learn from. */
#ifndef ODL_AUDIT_LESSONS_H
#define ODL_AUDIT_LESSONS_H

#include "audit/subject.h"

typedef struct odl_lessons {
    /* The subject's network, with its hidden states counted as measured and no scaling of states.
     */
    odl_model *teacher;
    odl_data *data; /* short runs of it, with rows only where its steps end */
    size_t rows;    /* of the longest */
    double step;    /* of the teacher; for an adaptive one, between rows */
} odl_lessons;

/* The runs start on and around those of a judged subject, whose own solver got through. */
odl_status odl_lessons_create(const odl_subject *subject, uint64_t seed, odl_lessons *lessons,
                              odl_error *error);
void odl_lessons_release(odl_lessons *lessons);

#endif
