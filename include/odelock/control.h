/* A model as control engineers take it: x' = f(t, x, u) and y = g(t, x, u), in the data's units.
 *
 * x [order] is the whole state, as exported code has it, and y [state_count] the measured columns.
 * u [input_count] has the inputs as they act, after any delay. The entries of time and of doses
 * among them are not read. Matrices are stored by rows. */
#ifndef ODELOCK_CONTROL_H
#define ODELOCK_CONTROL_H

#include <odelock/predict.h>

/* Writes the name of state i, as snprintf() would: a column's, the equations' own, or one such as
 * hidden_1 or state_1. */
ODL_API void odl_model_state_name(const odl_model *model, size_t i, char *name, size_t size);

/* Where to put what there is to know at some points. Any of these may be NULL. */
typedef struct odl_values {
    double *slopes, *outputs; /* [points][order] and [points][state_count] */
    double *a, *b;            /* df/dx [points][order][order], df/du [points][order][input_count] */
    double *c, *d;            /* dg/dx and dg/du, likewise */
} odl_values;

/* At times [points], states [points][order] and inputs [points][input_count]. */
ODL_API odl_status odl_model_evaluate(const odl_model *model, size_t points, const double *times,
                                      const double *states, const double *inputs,
                                      const odl_values *values, odl_error *error);

/* As odl_predict_from(), but from a whole state [order], and under inputs [count][input_count] that
 * are given at the times and held by the model's rule. Their delays are applied and their doses
 * given, and the times go forward. Fills states [count][order] and outputs [count][state_count],
 * either of which may be NULL. */
ODL_API odl_status odl_simulate(const odl_model *model, const double *start, const double *inputs,
                                const double *times, size_t count,
                                const odl_predict_options *options, double *states, double *outputs,
                                odl_run_notes *notes, odl_error *error);

/* The filter's estimate of the whole state at each row, given the measurements up to it, and the
 * standard deviations of that. Both are [rows][order], in the order of odl_predict(), and the
 * second may be NULL. */
ODL_API odl_status odl_estimate_states(const odl_model *model, const odl_data *data, double *states,
                                       double *deviations, odl_error *error);

typedef struct odl_equilibrium {
    const double *state, *outputs;
    bool is_stable;   /* no pole has a positive real part */
    bool is_isolated; /* and not one of a continuum, as where a sum of states is conserved */
} odl_equilibrium;

typedef struct odl_linearization {
    /* All that were found near the training data. The rest is about the first. */
    size_t equilibrium_count;
    const odl_equilibrium *equilibria;
    bool left_range; /* the training data do not pin it down */

    const double *a, *b, *c, *d;  /* as in odl_values */
    const double *poles;          /* [order][2]: real and imaginary, by falling real part */
    const double *time_constants; /* [order]: -1 / real part; infinite for a pole at 0 */
    /* [state_count][input_count]: D - C inverse(A) B; infinite through an integrator. */
    const double *gain;
} odl_linearization;

/* Finds the steady states under constant inputs, and linearises about one: that whose outputs are
 * nearest to `near` [state_count], or else a stable one if there is any. `near` may be NULL, or NaN
 * where any value will do. Without a steady state, it fails with ODL_ERROR_DATA. */
ODL_API odl_status odl_linearize(const odl_model *model, double time, const double *inputs,
                                 const double *near, odl_linearization **linearization,
                                 odl_error *error);

ODL_API void odl_linearization_free(odl_linearization *linearization);

#endif
