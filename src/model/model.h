/* The inside of a model: four functions of one expression graph (see system/system.h).
 *
 *     z' = slope(z, v, p) / time_scale        w = outputs(z, v, p)
 *
 * z holds the states, v the scaled inputs and w the scaled outputs. The outputs are the measured
 * columns, which the public API calls states whether or not each is one here. */
#ifndef ODL_MODEL_MODEL_H
#define ODL_MODEL_MODEL_H

#include "expr/graph.h"
#include "system/system.h"
#include "system/timing.h"

#include <odelock/equations.h>

#include <math.h>

/* How the model sees a column, and what training saw of it. */
typedef struct odl_column_record {
    /* A value x is scaled as (x - offset) / scale, after its logarithm is taken if it is to be. */
    double offset, scale;
    bool logarithmic;
    odl_input_timing timing; /* of an input */

    /* Only a model that saw data has these. */
    double spread;    /* standard deviation in the units of `scale`, or 1 where that is 0 */
    double low, high; /* in the data's units */
    double noise;     /* of an output: its RMS residual in training's short runs, scaled */
    double error;     /* likewise, in free runs */
    double level;     /* of the noise of equations, as a ~ line has its sd; 1 for counts */
    bool has_skill;   /* false for an output that the model can only hold at its last value */
} odl_column_record;

static inline double odl_to_scaled(const odl_column_record *record, double value) {
    if (record->logarithmic)
        value = value > 0 ? log(value) : NAN;
    return (value - record->offset) / record->scale;
}

static inline double odl_to_data(const odl_column_record *record, double scaled) {
    const double value = record->offset + record->scale * scaled;
    return record->logarithmic ? exp(value) : value;
}

/* A scaled residual from a scaled target, in the data's units. */
static inline double odl_residual_in_data(const odl_column_record *record, double target,
                                          double residual) {
    return record->logarithmic ? odl_to_data(record, target) * expm1(record->scale * residual)
                               : record->scale * residual;
}

typedef enum odl_start_rule {
    /* The warm-up is just its number of rows, and a start that is given by its outputs leaves the
     * hidden states at their mean. */
    ODL_START_AS_GIVEN,
    /* The default warm-up runs on through replicates and until it has seen every output, and a
     * given start gets the hidden states that are likeliest beside it. */
    ODL_START_LIKELIEST,
} odl_start_rule;

/* Of an output's gap, in its spread: the tolerance of a model without errors on record. */
#define ODL_TIGHTEST_TOLERANCE 1e-4

typedef struct odl_uncertainty odl_uncertainty;

struct odl_model {
    odl_arena arena; /* owns everything below, and the model itself */
    odl_columns columns;

    odl_graph graph;
    odl_function slope;
    odl_function outputs;      /* empty if the outputs are the first states */
    odl_function start, jump;  /* empty if they change nothing */
    const odl_field *callback; /* a user's function that is the slope, in place of the graph's */
    odl_equations *equations;  /* that the graph was made from, or NULL; see of_equations.h */
    double *nominal;           /* the sizes under which it was */
    odl_precision precision;
    double *parameters; /* [graph.parameters]; each one a float if the precision is ODL_F32 */

    odl_column_record *records; /* [state_count + input_count]: the outputs, then the inputs */
    double time_scale;
    bool saw_data; /* false if it was imported, so that it has no statistics and no prior */

    /* The prior of a start state z: its mean and covariance over the training data. If all series
     * had the same hidden start, the mean is that of their starts. */
    double *prior_mean;       /* [graph.states] */
    double *prior_covariance; /* [graph.states][graph.states] */
    size_t warmup;
    odl_start_rule start_rule;
    const odl_uncertainty *uncertainty; /* NULL if it is not known; see uncertainty.h */

    odl_solver solver; /* resolved */
    odl_hold hold;
    double effective_step;

    double error; /* see odl_model_info for these six */
    double horizon;
    odl_verdict verdict;
    double gap, tolerance;
    bool unfinished;
};

/* The graph and the four functions of a model. */
typedef struct odl_dynamics {
    odl_graph graph;
    odl_function slope, outputs, start, jump;
    odl_precision precision;
} odl_dynamics;

/* Its fields, with parameters still to be set. The caller checks the arena. */
odl_system odl_dynamics_system(const odl_dynamics *dynamics, odl_arena *arena);

/* Refuses sizes past the limits. */
odl_status odl_model_check_size(size_t states, size_t inputs, odl_error *error);

/* A model as `import` leaves it, but with zero parameters and no solver: unscaled, with a standard
 * normal prior, a warm-up of one row and an infinite horizon. It copies what it is given. */
odl_status odl_model_create(const odl_columns *columns, const odl_dynamics *dynamics,
                            odl_model **model, odl_error *error);

/* A model that is only a user's function, of any size. It has no names and no prior, and lives in
 * `arena`, so it is neither copied nor freed. NULL if the arena fails. */
odl_model *odl_model_of_callback(const odl_field *callback, odl_arena *arena);

odl_status odl_model_copy(const odl_model *model, odl_model **copy, odl_error *error);

/* All that belongs to no column, state or parameter: the solver, the warm-up, the verdict and the
 * like. */
void odl_model_copy_settings(const odl_model *model, odl_model *copy);

/* Declares a model pointer that is freed when it goes out of scope. */
#define ODL_SCOPED_MODEL(name) __attribute__((cleanup(odl_model_clear))) odl_model *name = NULL

/* Frees *model and sets it to NULL. */
void odl_model_clear(odl_model **model);

/* Hands over *model, and sets it to NULL. */
odl_model *odl_model_take(odl_model **model);

/* Copies in parameters [graph.parameters], rounded to the model's precision. */
void odl_model_set_parameters(odl_model *model, const double *parameters);

/* The model for the solver, with its present parameters. `mirrored` runs time backward. The caller
 * checks the arena. */
odl_system odl_model_system(const odl_model *model, odl_precision precision, bool mirrored,
                            odl_arena *arena);

/* Whether w_i = z_i, or w_i = z_i + g(z, v). Such a state has the output's units. */
bool odl_model_state_is_column(const odl_model *model, size_t i);

/* The states beyond the number of outputs. */
static inline size_t odl_model_hidden_states(const odl_model *model) {
    const size_t outputs = model->columns.state_count;
    return model->graph.states > outputs ? model->graph.states - outputs : 0;
}

/* Whether it is made of matrices alone, on scales that are not logarithmic. */
bool odl_model_is_linear(const odl_model *model);

/* Whether it is a fit of networks and matrices, none of which reads this input. */
bool odl_model_ignores(const odl_model *model, size_t input);

/* Of the inputs; 0 without any. */
double odl_model_longest_delay(const odl_model *model);

#endif
