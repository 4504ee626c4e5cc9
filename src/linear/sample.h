/* As much of a problem as a fit needs: oversampled rows are thinned, and of what is then still too
 * long, evenly spread pieces are kept. */
#ifndef ODL_LINEAR_SAMPLE_H
#define ODL_LINEAR_SAMPLE_H

#include "linear/linear.h"

typedef struct odl_sample {
    odl_linear_problem problem; /* whose records are the pieces */
    size_t thinning;            /* one row in so many counts */
    double step;                /* the usual time between those */
    double span;                /* of the longest piece, and at least a step */
    double record_span;         /* the same of the whole records */
} odl_sample;

/* Keeps about `most_rows`. NULL if the arena fails. */
odl_sample *odl_sample_create(const odl_linear_problem *problem, size_t most_rows,
                              odl_arena *arena);

/* The same with a given thinning. */
odl_sample *odl_sample_pieces(const odl_linear_problem *problem, size_t thinning, size_t most_rows,
                              odl_arena *arena);

/* These count the rows whose outputs are read. */
size_t odl_record_length(const odl_linear_record *record);
size_t odl_linear_rows(const odl_linear_problem *problem);

/* Inside this layer a status travels alone. This gives it its message on the way out. */
odl_status odl_linear_explain(odl_status status, odl_error *error);

#endif
