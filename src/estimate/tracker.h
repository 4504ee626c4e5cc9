/* A Kalman filter of the departure from a run, which also carries how its estimate moves with the
 * varied parameters: Schmidt's "consider" analysis.
 *
 * Without measurements that is the run's own sensitivity. With them, it is that of the innovations,
 * from which the start and the process noise have been eliminated. */
#ifndef ODL_ESTIMATE_TRACKER_H
#define ODL_ESTIMATE_TRACKER_H

#include "estimate/along.h"
#include "portable/adaptation.h"

typedef struct odl_tracker {
    odl_kalman filter;
    const double *axes;               /* of the process noise; NULL unless the caller sets them */
    const odl_adaptation *adaptation; /* which adds to that noise; likewise */
    bool is_certain;                  /* the covariance is zero, so the filter has nothing to do */
    size_t room;                      /* the most that its size may be */
    size_t stride;                    /* 0 to carry no sensitivities */
    double *sensitivities;            /* [the filter's size][stride] */
    double *derivatives;              /* [stride]: of the result that was looked at last */
    double *gain;                     /* [that size]: of the latest measurement */
    double *next, *process_root;      /* scratch */
    const odl_array_kernels *kernels;

    /* Of a calm one, and else NULL. Each row of `sources` is what one independent error does to the
     * state, so together they are a root of its covariance. */
    size_t width;
    double *sources, *next_sources, *transposed; /* [states][width] */
    double *seen;                                /* [states]: of each, by the latest result */
} odl_tracker;

/* With room for so many offsets. The caller checks the arena. */
odl_tracker odl_tracker_create(size_t states, size_t offsets, size_t stride, odl_arena *arena);

/* One that will get no process noise, offsets or fork. Its root then need not stay triangular, and
 * moves as the sensitivities do, on the kernels. */
odl_tracker odl_tracker_create_calm(size_t states, size_t stride, odl_arena *arena);

/* With no departure, and the upper triangular root [states][states] of its covariance. */
void odl_tracker_begin(odl_tracker *tracker, const double *root);

/* Likewise, but with the covariance of another, and its sensitivities if this one has any. */
void odl_tracker_fork(odl_tracker *tracker, const odl_tracker *from);

/* `process` [states] may be NULL for no noise. */
void odl_tracker_advance(odl_tracker *tracker, const odl_waypoint *point, const double *process);

/* Sets the derivatives of one of the sensing's results, and returns the variance that the state's
 * gives it. */
double odl_tracker_look(const odl_tracker *tracker, const odl_sensing *sensing, size_t result);

/* Takes in a measurement that lies `residual` above the run. The derivatives are then those of its
 * prediction. */
odl_innovation odl_tracker_absorb(odl_tracker *tracker, const odl_sensing *sensing, size_t result,
                                  double residual, double deviation);

/* The upper triangular root of the covariance of the model's start states. A model with hidden
 * states and a warm-up of one row knows those `at_opening` of a series. NULL if the arena fails. */
double *odl_start_root(const odl_model *model, bool at_opening, odl_arena *arena);

/* In the shape of that covariance. The caller checks the arena. */
odl_adaptation odl_adaptation_create(const odl_model *model, odl_arena *arena);
void odl_adaptation_reset(const odl_adaptation *adaptation, const odl_model *model);

#endif
