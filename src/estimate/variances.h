/* The variance of a run's outputs, by its causes. All is in scaled units. */
#ifndef ODL_ESTIMATE_VARIANCES_H
#define ODL_ESTIMATE_VARIANCES_H

#include "estimate/along.h"
#include "portable/adaptation.h"

typedef enum odl_start_source {
    ODL_FROM_WARMUP, /* its rows before the scored ones */
    ODL_FROM_PRIOR,
    ODL_FROM_FILTER, /* that has seen its series up to its first row */
} odl_start_source;

/* Where each segment's start came from. */
typedef struct odl_starts_known {
    const odl_scaled *scaled;        /* NULL for a run from a state */
    size_t density;                  /* a segment has so many times for each row */
    const odl_start_source *sources; /* [segments], or NULL if all are warm-ups */
    const double *filtered;          /* [scaled->rows][states]: the filter's estimates */
    const double *misses;            /* [scaled->rows][outputs]: its residuals before each update */
    const odl_correction *corrections; /* [segments][outputs], or NULL if the filter has none */
} odl_starts_known;

/* What the filter adds to an output at one of a segment's times. */
static inline double odl_correction_in(const odl_run *run, odl_starts_known starts, size_t segment,
                                       size_t time, size_t output) {
    const size_t place = segment * run->model->columns.state_count + output;
    return starts.corrections ? odl_correction_at(&starts.corrections[place],
                                                  run->trajectories[segment].times[time])
                              : 0;
}

/* Of one output at one waypoint. */
typedef struct odl_variances {
    double level; /* of the sensor's noise */
    double start, process;
    const double *derivatives; /* by the varied parameters, once the start has allowed for them */
    /* From 0 beside the latest measurement, where the filter's own variances hold, to 1 in a free
     * run, where the stretch does. */
    double blend;
} odl_variances;

typedef void odl_variances_visitor(void *context, const odl_waypoint *point, size_t output,
                                   const odl_variances *variances);

odl_status odl_visit_variances(const odl_run *run, const odl_uncertainty *uncertainty,
                               odl_starts_known starts, odl_variances_visitor *visit, void *context,
                               odl_error *error);

/* Of the noise-free value. A stretch may take the process noise away, but only adds to the
 * weights' variance, since runs within the data say little of it. */
static inline double odl_stretched_variance(const odl_variances *v, double weights,
                                            double stretch) {
    const double factor = 1 + (stretch - 1) * v->blend;
    return v->start + factor * v->process + fmax(factor, 1) * weights;
}

/* The least stretch under which that is `variance`. It may be negative. */
static inline double odl_stretch_for(const odl_variances *v, double weights, double variance) {
    const double rest = variance - v->start;
    const double factor =
        rest > v->process + weights ? rest / (v->process + weights) : (rest - weights) / v->process;
    return 1 + (factor - 1) / v->blend;
}

#endif
