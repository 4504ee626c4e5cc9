#include "sample/about.h"

#ifndef MODEL_H
#define MODEL_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A state x [MODEL_STATES] holds the measured states and then the hidden ones. Inputs are
 * u [MODEL_INPUTS], which may be NULL if there are none. All is in the units of the data. */
#include "sample/sizes.h"

typedef enum model_status {
    MODEL_OK,
    MODEL_BAD_ARGUMENT,   /* a number is not finite, or time runs backward */
    MODEL_BLOW_UP,        /* the solution grew without bound */
    MODEL_UNDERFLOW,      /* an adaptive step shrank to nothing */
    MODEL_TOO_MANY_STEPS, /* to the next time; perhaps the model is stiff here */
    MODEL_NO_CONVERGENCE, /* of an implicit stage */
    MODEL_STEP_CHANGED    /* the inputs gave the solver another step than it had in training */
} model_status;

/* The private parts of a model_run. Their times count from the start, and states are scaled. */
#if HAS_INPUTS
typedef struct model_line {
    double start, values[MODEL_INPUTS], slopes[MODEL_INPUTS];
} model_line;

#endif
typedef struct model_solver {
    double origin, time, state[MODEL_STATES];
    double next_break; /* where the inputs leave their line; no step crosses it */
#if HAS_INPUTS
    model_line inputs;
#endif
#if HAS_CONTROL
    double stop, proposal; /* the last time, and the size of the next step; 0 before the first */
    bool just_rejected;
#if HAS_NEWTON
    /* Of the latest step. Its size is 0 if a break has followed it. */
    double past_time, past_step, past_square, past_stages[MODEL_STAGES * MODEL_STATES];
#endif
#else
    double step, anchor, ticks; /* the time is anchor + ticks * step */
#endif
#if HAS_GUARD
    double step_squares; /* the sum over the steps taken */
#endif
#if HAS_ADAMS
    double past[MODEL_PAST_SLOPES * MODEL_STATES]; /* slopes, the latest first */
    int even_steps;                                /* since the latest break */
#endif
#if HAS_NEWTON
    double jacobians[MODEL_COUPLED_STAGES * MODEL_STATES * MODEL_STATES];
#endif
    bool knows_slope; /* the first of `slopes` is that at `state` */
    bool has_next;    /* the step to `end` has been found, and outputs may lie inside it */
    double end, next[MODEL_STATES], slopes[MODEL_STAGES * MODEL_STATES];
} model_solver;

/* One trajectory. It holds no pointers, so a copy of it is a snapshot. */
typedef struct model_run {
    model_solver solver;
    double now;
} model_run;

/* The slopes dxdt [MODEL_STATES]. */
void model_field(double t, const double *x, const double *u, double *dxdt);

/* dfdx[i * MODEL_STATES + j] is the derivative of slope i by state j. */
void model_jacobian(double t, const double *x, const double *u, double *dfdx);

/* Begins a run at x(t). Adaptive steps end at `t_stop`; pass INFINITY if it is not known. */
model_status model_start(model_run *run, double t, double t_stop, const double *x);

/* Goes on to time t, and writes the state there into x. On the way the inputs run straight from u
 * to u_end, or stay at u if u_end is NULL. The solver keeps to its own steps, whatever times are
 * asked for. After a failure x is as it was, and the run must be started again. */
#if HAS_SAMPLING
/* The inputs are read only where one of the solver's own steps begins. */
#endif
model_status model_step(model_run *run, double t, const double *u, const double *u_end, double *x);

/* A whole run, as `odelock predict` makes it: from x at times[0], under the samples
 * inputs [rows][MODEL_INPUTS], into states [rows][MODEL_STATES]. */
#if HAS_GUARD
/* MODEL_STEP_CHANGED comes with the states that `odelock predict --force` gives. */
#endif
model_status model_simulate(const double *x, size_t rows, const double *times, const double *inputs,
                            double *states);

#ifdef __cplusplus
}
#endif

#endif
