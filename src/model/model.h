/* The inside of a model.
 *
 * The solver integrates z' = network(z, v) / time_scale, where z holds the scaled measured states
 * and then the hidden ones, and v the scaled inputs. A column is scaled as (x - offset) / scale. */
#ifndef ODL_MODEL_MODEL_H
#define ODL_MODEL_MODEL_H

#include "base/arena.h"
#include "kernel/layout.h"

#include <odelock/model.h>

/* What training saw of a column, in the data's units. */
typedef struct odl_column_record {
    double offset, scale;
    double spread;    /* standard deviation, or 1 where that is 0; NaN if imported */
    double low, high; /* NaN if imported */
    double noise;     /* of a state: RMS residual in scaled units; NaN if imported */
} odl_column_record;

struct odl_model {
    odl_arena arena; /* owns everything below, and the model itself */
    odl_columns columns;
    size_t hidden_states;
    odl_layout layout;  /* layout.states counts the measured states and the hidden ones */
    double *parameters; /* [layout.parameters]; each one a float if the precision is ODL_F32 */

    odl_column_record *records; /* [state_count + input_count]: the states, then the inputs */
    double time_scale;

    /* The prior of a start state z: its mean and covariance over the training data. If all series
     * had the same hidden start, the mean is that of their starts. */
    double *prior_mean;       /* [layout.states] */
    double *prior_covariance; /* [layout.states][layout.states] */
    size_t warmup;

    odl_solver solver; /* resolved */
    odl_hold hold;
    double effective_step;

    double error; /* see odl_model_info for these four */
    double horizon;
    odl_verdict verdict;
    double gap;
};

/* A model as `import` leaves it, but with zero weights and no solver: unscaled, with a standard
 * normal prior, a warm-up of one row, an infinite horizon, and NaN for all that training records.
 */
odl_status odl_model_create(const odl_columns *columns, size_t hidden_states,
                            const odl_network *network, odl_model **model, odl_error *error);

odl_status odl_model_copy(const odl_model *model, odl_model **copy, odl_error *error);

/* Declares a model pointer that is freed when it goes out of scope. */
#define ODL_SCOPED_MODEL(name) __attribute__((cleanup(odl_model_clear))) odl_model *name = NULL

/* Frees *model and sets it to NULL. */
void odl_model_clear(odl_model **model);

/* Hands over *model, and sets it to NULL. */
odl_model *odl_model_take(odl_model **model);

/* Copies in parameters [layout.parameters], rounded to the model's precision. */
void odl_model_set_parameters(odl_model *model, const double *parameters);

/* False for an imported model, which has no records of its columns and no prior. */
bool odl_model_saw_data(const odl_model *model);

/* The largest gap that counts as no dependence on the solver. */
double odl_model_tolerance(const odl_model *model);

#endif
