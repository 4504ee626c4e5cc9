#include "sample/about.h"

#ifndef MODEL_H
#define MODEL_H

#include <stdbool.h>
#include <stddef.h>

#if HAS_DEVICES
#ifndef MODEL_DEVICE
#define MODEL_DEVICE /* __device__ where the source is compiled for CUDA */
#endif

#endif
#ifdef __cplusplus
extern "C" {
#endif

#if HAS_OUTPUT_MAP
/* The measured columns y [MODEL_MEASURED] are a function of the state x [MODEL_STATES]. */
#else
/* A state x [MODEL_STATES] holds the measured columns y [MODEL_MEASURED], then hidden states. */
#endif
/* Inputs are u [MODEL_INPUTS], which may be NULL if there are none. All is in the data's units. */
#include "sample/sizes.h"

typedef enum model_status {
    MODEL_OK,
    MODEL_BAD_ARGUMENT,   /* a number is not finite, or time runs backward */
    MODEL_BLOW_UP,        /* the solution grew without bound */
    MODEL_UNDERFLOW,      /* an adaptive step shrank to nothing */
    MODEL_TOO_MANY_STEPS, /* to the next time; perhaps the model is stiff here */
    MODEL_NO_CONVERGENCE, /* of an implicit stage, or of the search for a state */
    MODEL_STEP_CHANGED    /* the inputs gave the solver another step than it had in training */
} model_status;

/* The private parts of a model_run. Their times count from the start, and states are scaled. */
#if HAS_INPUTS
typedef struct model_line {
    double start, value, slope;
} model_line;

#endif
#if HAS_DELAYS
typedef struct model_history {
    size_t count;
    model_line lines[MODEL_HISTORY];
} model_history;

#endif
typedef struct model_solver {
    double origin, time, state[MODEL_STATES];
    double next_break; /* where the inputs leave their line; no step crosses it */
#if HAS_INPUTS
    model_line inputs[MODEL_INPUTS];
#endif
#if HAS_PARAMETERS
    double parameters[MODEL_PARAMETERS];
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
#if HAS_DELAYS
    double interval; /* between the caller's latest two times */
    model_history histories[MODEL_INPUTS];
#endif
} model_run;

#if HAS_DELAYS
/* The next seven take the inputs that act at time t, which were given a delay earlier. The
 * functions of a run apply the delays themselves, and take the inputs before its start to equal the
 * first. */

#endif
/* The slopes dxdt [MODEL_STATES]. */
void model_field(double t, const double *x, const double *u, double *dxdt);

/* dfdx[i * MODEL_STATES + j] is the derivative of slope i by state j. */
void model_jacobian(double t, const double *x, const double *u, double *dfdx);

/* dfdu[i * MODEL_INPUTS + j] is that by input j. */
void model_input_jacobian(double t, const double *x, const double *u, double *dfdu);

/* Likewise, of the measured columns. Either may be NULL. */
void model_output_jacobians(double t, const double *x, const double *u, double *dydx, double *dydu);

/* The derivatives of the slopes and of the columns along (dx, du). Any of those four may be NULL.
 */
void model_changes(double t, const double *x, const double *u, const double *dx, const double *du,
                   double *dslopes, double *dy);

/* The measured columns of a state. */
void model_outputs(double t, const double *x, const double *u, double *y);

/* The state that has the columns y, as `odelock predict --from` finds it. */
model_status model_find_state(double t, const double *y, const double *u, double *x);

#if HAS_STARTS
/* Gives those states of x their starts that have one in the equations. */
void model_set_starts(double t, const double *u, double *x);

#endif
/* Begins a run at x(t). Adaptive steps end at `t_stop`; pass INFINITY if it is not known. */
model_status model_start(model_run *run, double t, double t_stop, const double *x);

/* Goes on to time t, and writes the state there into x. On the way the inputs run straight from u
 * to u_end, or stay at u if u_end is NULL. The solver keeps to its own steps, whatever times are
 * asked for. After a failure x is as it was, and the run must be started again. */
#if HAS_SAMPLING
/* The inputs are read only where one of the solver's own steps begins. */
#endif
model_status model_step(model_run *run, double t, const double *u, const double *u_end, double *x);

#if HAS_DOSES
/* Gives the doses among u at the time that a run has reached, and writes the new state into x. NaN
 * is no dose. model_step() pays doses no heed. */
model_status model_dose(model_run *run, const double *u, double *x);

#endif
/* The measured columns at the time that a run has reached, where its state is x and the inputs are
 * u from now on. */
void model_measure(const model_run *run, const double *x, const double *u, double *y);

/* A whole run, as `odelock predict` makes it: from x at times[0], under the samples
 * inputs [rows][MODEL_INPUTS], into states [rows][MODEL_STATES]. */
#if HAS_START_TIME
/* But x is the state at MODEL_START_TIME, where the equations start, and no time may be earlier. */
#endif
#if HAS_STARTS
/* If x is NULL, it is the default state after model_set_starts(). */
#endif
#if HAS_GUARD
/* MODEL_STEP_CHANGED comes with the states that `odelock predict --force` gives. */
#endif
model_status model_simulate(const double *x, size_t rows, const double *times, const double *inputs,
                            double *states);

/* The same run, into the measured columns outputs [rows][MODEL_MEASURED]. */
model_status model_predict(const double *x, size_t rows, const double *times, const double *inputs,
                           double *outputs);
#if HAS_PARAMETERS

/* The same with the parameters p [MODEL_PARAMETERS] in place of the fitted ones. A run keeps those
 * that it was started with. */
void model_field_with(const double *p, double t, const double *x, const double *u, double *dxdt);
void model_jacobian_with(const double *p, double t, const double *x, const double *u, double *dfdx);
void model_input_jacobian_with(const double *p, double t, const double *x, const double *u,
                               double *dfdu);
void model_output_jacobians_with(const double *p, double t, const double *x, const double *u,
                                 double *dydx, double *dydu);
void model_changes_with(const double *p, double t, const double *x, const double *u,
                        const double *dx, const double *du, double *dslopes, double *dy);
void model_outputs_with(const double *p, double t, const double *x, const double *u, double *y);
model_status model_find_state_with(const double *p, double t, const double *y, const double *u,
                                   double *x);
model_status model_start_with(const double *p, model_run *run, double t, double t_stop,
                              const double *x);
model_status model_simulate_with(const double *p, const double *x, size_t rows, const double *times,
                                 const double *inputs, double *states);
model_status model_predict_with(const double *p, const double *x, size_t rows, const double *times,
                                const double *inputs, double *outputs);
#if HAS_STARTS
void model_set_starts_with(const double *p, double t, const double *u, double *x);
#endif
#endif
#if HAS_DELAYS

/* These three apply the delays for a solver of your own, on a run that has been started.
 * The first takes the inputs up to time t as model_step() does, and solves nothing. */
model_status model_record(model_run *run, double t, const double *u, const double *u_end);

/* The inputs that act at time t, where those given at t are u. t is the latest recorded time, or a
 * later one. */
void model_acting_inputs(const model_run *run, double t, const double *u, double *acting);

/* When the next recorded change of an input arrives, or INFINITY. */
double model_next_arrival(const model_run *run);
#endif
#if HAS_FILTER

/* The states, and an offset for each of up to 64 sensors. */
#define MODEL_FILTER_SIZE (MODEL_STATES + (MODEL_MEASURED <= 64 ? MODEL_MEASURED : 0))

/* The extended Kalman filter of `odelock predict --ahead`, which estimates the whole state. For a
 * forecast, give a copy of its `run` to model_step(). The rest is private, and holds no pointers.
 */
typedef struct model_filter {
    model_run run;
    double state[MODEL_STATES + MODEL_MEASURED];
    double root[MODEL_FILTER_SIZE * MODEL_FILTER_SIZE];
    double back[MODEL_STATES * MODEL_STATES];
    double rates[MODEL_STATES + MODEL_MEASURED], records[MODEL_MEASURED][16];
    int offsets;
} model_filter;

/* Begins at time t, under the inputs u, as unsure as the states of training were varied. If x is
 * NULL, the first estimate is their mean, or the equations' own start. */
model_status model_filter_start(model_filter *filter, double t, const double *u, const double *x);

/* Goes on to time t, with the inputs as in model_step(). After a failure it must be started again.
 */
model_status model_filter_step(model_filter *filter, double t, const double *u,
                               const double *u_end);

/* Takes in the measurements y of that time, where the inputs are u from now on. NaN is none. Writes
 * the estimate into x. */
model_status model_filter_update(model_filter *filter, const double *u, const double *y, double *x);

/* Adds to y, a forecast of the measured columns at time t, what the filter has found the model to
 * miss: a sensor's offset, or an error that goes on. That is nothing while all is as in training.
 */
void model_filter_correct(const model_filter *filter, double t, double *y);
#if HAS_DOSES

/* As model_dose(), after the measurements of that time. */
model_status model_filter_dose(model_filter *filter, const double *u, double *x);
#endif
#endif

#ifdef __cplusplus
}
#endif

#endif
