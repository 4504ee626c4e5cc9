/* The one driver behind prediction, training and audits: it solves a batch of trajectories, and
 * differentiates the very steps that it took.
 *
 * Time only runs forward here. To go back, mirror the times, the signal and the field. */
#ifndef ODL_SOLVER_DRIVER_H
#define ODL_SOLVER_DRIVER_H

#include "system/signal.h"
#include "system/system.h"

/* The ends of an adaptive solve's accepted steps. A frozen log dictates them, which makes the
 * solve the smooth map that the derivatives are of. */
typedef struct odl_step_log {
    double *ends; /* [capacity]; steps past that go unrecorded */
    size_t capacity, count;
    bool frozen;
} odl_step_log;

typedef struct odl_trajectory {
    /* For messages: the series' name or NULL, and how to give a time as the user knows it. */
    const char *name;
    double origin;
    bool mirrored;

    const odl_signal *signal; /* NULL without inputs */
    double start_time;        /* where the grid of fixed steps begins */
    const double *start;      /* [states] */
    bool opens_series;        /* so the system's start map applies to `start` */
    const double *times;      /* [count], sorted, none before start_time */
    size_t count;
    double *states;    /* [count][states] */
    odl_step_log *log; /* optional */
    /* Optional: the ends of the fixed steps, up to the last time, in place of the solver's step. */
    const double *grid;

    /* [count][output_stride]. Without an output map these are the states, and are not written. */
    double *outputs;
    size_t output_stride;

    /* For gradients: the derivatives of the loss, in the shapes of what they are taken by. */
    double *output_adjoints;
    double *state_adjoints;    /* with an output map, found from output_adjoints */
    const double *end_adjoint; /* [states], optional: what the last state adds to its own */
    double *start_adjoint;     /* [states], optional: receives d loss / d start */

    /* Set by every solve. */
    odl_status status;
    size_t reached; /* outputs that were written */
    double end_time;
    size_t steps, rejections;
    size_t side_steps; /* to outputs, and the Runge-Kutta steps among an Adams method's */
} odl_trajectory;

typedef enum odl_derivatives {
    ODL_NO_DERIVATIVES,
    ODL_GRADIENT,       /* for odl_driver_gradient() */
    ODL_START_TANGENTS, /* for odl_driver_tangents(), by the start state alone */
    ODL_ALL_TANGENTS,   /* likewise, by the parameters and then the start state */
} odl_derivatives;

/* Each is a chunk of its own. More would leave the cache, and be read no sooner than made again. */
enum { ODL_MOST_KEPT_TAPES = 4 };

typedef struct odl_driver_options {
    odl_solver solver; /* resolved */
    odl_derivatives derivatives;
    size_t batch; /* trajectories in each call; fewer are allowed */
    int threads;
    /* 0, or the number of outputs. If it is set, state_rows may be NULL before a trajectory's last
     * time, which saves copying them. */
    size_t observed;
    size_t most_chunks; /* 0 for a default; 1 says that the work is too small to share */
    size_t tape_bytes;  /* of each thread, past which steps are recomputed; 0 for a default */
    /* 0, or about the most that a trajectory takes. A tape of no more than that needs is one that
     * the allocator can use again, without the system. */
    size_t steps;
    odl_step_rules rules; /* its parts must outlive the driver */
    bool keeps_tapes;     /* of odl_driver_solve(), for the derivatives after it, if they are few */
    /* Each call has the same batch, of which only the starts change. So a kept tape may be run
     * again: see rerun.h. */
    bool repeats_batch;
    bool steps_suit_gradient; /* adaptive ones, even where the state alone would allow longer */
    bool are_pieces; /* of a longer run, and so short that one which stands still needs no more
                        steps */
} odl_driver_options;

typedef struct odl_driver odl_driver;

/* The driver lives in `arena`. The system's fields must outlive it, and may change their
 * parameters. */
odl_status odl_driver_create(const odl_system *system, const odl_driver_options *options,
                             odl_arena *arena, odl_driver **driver, odl_error *error);

/* A batch is cut into this many runs of consecutive trajectories, whatever the number of threads.
 * One thread takes each in order, so sums kept by chunk and then added in order are repeatable. */
size_t odl_driver_chunks(const odl_driver *driver);

/* Each call below solves every trajectory as far as it can, and reports the first that failed.
 * A watch may end it with ODL_CANCELLED, and none of its results is then of use. */
odl_status odl_driver_solve(odl_driver *driver, odl_trajectory *batch, size_t count,
                            odl_error *error);

/* Reads a solved trajectory's outputs, fills its output_adjoints, and returns its loss. */
typedef double odl_trajectory_loss(void *context, size_t index, const odl_trajectory *trajectory);

/* For adjoints that are filled in already: it leaves them, and returns 0. */
double odl_keep_adjoints(void *context, size_t index, const odl_trajectory *trajectory);

/* The summed loss, and unless it is NULL, its gradient [parameters]. */
odl_status odl_driver_gradient(odl_driver *driver, odl_trajectory *batch, size_t count,
                               odl_trajectory_loss *loss_of, void *context, double *loss,
                               double *gradient, odl_error *error);

/* The gradient [parameters] for the state_adjoints of the batch that odl_driver_solve() has just
 * solved. Only tiles whose tapes were not kept are solved again. */
odl_status odl_driver_pull_back(odl_driver *driver, odl_trajectory *batch, size_t count,
                                double *gradient, odl_error *error);

/* For a field whose caller finds its products. Solves the one trajectory of a driver that was made
 * for ODL_GRADIENT, and gives the sweep of its tape, which lives as long as the driver. Nothing is
 * recomputed, so a solve that overfills the tape fails with ODL_ERROR_LIMIT. */
typedef struct odl_stepwise_sweep odl_stepwise_sweep;
odl_status odl_driver_record(odl_driver *driver, odl_trajectory *trajectory,
                             odl_stepwise_sweep *sweep, odl_error *error);

/* The derivatives at one of a trajectory's times. Each row has those by the parameters (with
 * ODL_ALL_TANGENTS), those by the start state, and at least one zero. */
typedef struct odl_tangent {
    size_t chunk, index, output;
    const double *state_rows;  /* [states][odl_driver_tangent_stride()] */
    const double *output_rows; /* [outputs][likewise] */
} odl_tangent;

size_t odl_driver_tangent_stride(const odl_driver *driver);

typedef void odl_tangent_visitor(void *context, const odl_tangent *tangent);

/* Visits the outputs of each trajectory that was solved whole, in order. Visits within one chunk
 * may interleave. */
odl_status odl_driver_tangents(odl_driver *driver, odl_trajectory *batch, size_t count,
                               odl_tangent_visitor *visit, void *context, odl_error *error);

/* Likewise, for the batch that odl_driver_solve() has just solved. */
odl_status odl_driver_tangents_of_solved(odl_driver *driver, odl_trajectory *batch, size_t count,
                                         odl_tangent_visitor *visit, void *context,
                                         odl_error *error);

#endif
