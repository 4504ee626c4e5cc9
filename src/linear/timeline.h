/* A sample as a list of points, between which every delayed input is a straight line.
 *
 * Each row that counts is a point. So is each time between rows at which a delayed input changes,
 * of which there are none if times are even and delays are whole rows. In a thinned sample only the
 * rows that are kept are points, and the line is the one nearest to the input between them. */
#ifndef ODL_LINEAR_TIMELINE_H
#define ODL_LINEAR_TIMELINE_H

#include "linear/modal.h"
#include "linear/sample.h"

typedef struct odl_point {
    double length;         /* of the step to the next point; 0 at a run's last */
    const double *outputs; /* [m], or NULL between rows */
    unsigned block;        /* which part of its run it lies in, below BLOCKS */
    bool early;            /* whether a delay reaches back before row 0 */
} odl_point;

/* A run is what counts of a record, and may be empty. */
typedef struct odl_timeline {
    const odl_sample *sample;
    size_t outputs, inputs, run_count, point_count;
    size_t cells;   /* outputs that are not missing */
    size_t changes; /* how often the length of a step differs from that of the last */
    size_t *starts; /* [runs + 1]: the first point of each */
    odl_point *points;
    /* Each is [points][k + 1], of the delayed inputs and the constant 1. */
    double *values;          /* at the point */
    double *levels, *slopes; /* of the line over the step that follows it */
} odl_timeline;

/* Rows count from `reach` after their record's row 0. Keeps `sample`. NULL if that is, or if the
 * arena fails. */
odl_timeline *odl_timeline_create(const odl_sample *sample, const odl_onset *onsets, double reach,
                                  odl_arena *arena);

/* Where poles may lie if free runs are to show them. */
odl_pole_limits odl_timeline_limits(const odl_timeline *timeline, bool may_grow);

/* The first blocks of a run set its start state and belong to no fold. The others make up folds 1
 * to FOLDS in order. */
enum { NO_FOLD = FOLDS + 1, BLOCKS = (FOLDS + 1) * BLOCKS_PER_FOLD };

static inline size_t odl_fold_of(const odl_point *point) {
    return point->block / BLOCKS_PER_FOLD;
}

/* A model's steps along a timeline, discretised again only when their length changes. */
typedef struct odl_stepping {
    const odl_modal *modal;
    odl_transition *transitions; /* [sections] */
    double length;               /* that they are for; 0 at first, or once the poles change */
} odl_stepping;

/* Moves state [sections] from a point to the next. */
void odl_timeline_advance(const odl_timeline *timeline, size_t point, odl_stepping *stepping,
                          odl_pair *state);

#endif
