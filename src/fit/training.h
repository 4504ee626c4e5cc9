/* What every stage of one fit shares, and the candidates that the stages work on. */
#ifndef ODL_FIT_TRAINING_H
#define ODL_FIT_TRAINING_H

#include "fit/checkpoint.h"
#include "model/architecture.h"
#include "model/run.h"

#include <odelock/fit.h>

#include <stdatomic.h>

typedef struct odl_training {
    odl_arena arena;
    odl_fit_options options;
    const odl_data *data;
    odl_checkpoint_store *store; /* NULL without a checkpoint */

    /* Found by odl_find_data_stats(). */
    odl_model
        *blank; /* has the scaling, the hold and the first solver, but no network to speak of */
    odl_scaled scaled;
    odl_row_ranges whole;
    double *weights;        /* [measured]: turn scaled residuals into shares of the spread */
    size_t cells;           /* measured ones */
    size_t typical_rows;    /* the mean over the series that have more than one */
    double interval;        /* the median between samples */
    size_t lag;             /* rows over which a state's change stands out from its noise */
    double rows_per_change; /* rows in which the states move by about their spread */
    size_t window;          /* rows */

    bool has_short_series; /* of a few windows, on average */

    /* Stages may run on several threads. */
    double began, deadline; /* seconds */
    const char *stage;
    atomic_size_t iterations, candidates;
    atomic_bool stopped;                /* for now, by the monitor or the deadline */
    atomic_bool cancelled, out_of_time; /* which of those have ever stopped it */
} odl_training;

odl_status odl_find_data_stats(odl_training *training, odl_error *error);

void odl_training_release(odl_training *training);

/* Starts the clock of the time limit. */
void odl_training_begin(odl_training *training);

/* Moves on to a part of the fit that must end once `share` of the time limit has passed. */
void odl_training_enter(odl_training *training, const char *stage, double share);

/* Counts an iteration, tells the monitor, and returns whether to go on. */
bool odl_training_tick(odl_training *training, double loss, size_t done, size_t total);

/* The rows that set the start state of a model with so many hidden states. Unless they were given,
 * they leave a typical series something to predict. */
size_t odl_training_warmup(const odl_training *training, size_t hidden_states);

/* A number of hidden states, and the rows that set them. With one row, all series start alike. */
typedef struct odl_hidden {
    size_t states, warmup;
} odl_hidden;

static inline bool odl_starts_alike(odl_hidden hidden) {
    return hidden.states > 0 && hidden.warmup == 1;
}

static inline odl_hidden odl_hidden_of(const odl_model *model) {
    return (odl_hidden){odl_model_hidden_states(model), model->warmup};
}

/* The model's solver, with a budget that makes wild trial weights fail soon over `rows` rows. */
odl_solver odl_training_solver(const odl_model *model, size_t rows);

typedef struct odl_curve {
    size_t seen, count, stride;
    double points[ODL_LOSS_CURVE_POINTS];
} odl_curve;

void odl_curve_add(odl_curve *curve, double loss);

/* A model in training. Starts as {0}. */
typedef struct odl_candidate {
    odl_arena arena;
    odl_model *model;
    double *state_estimates; /* [rows][graph.states]: the best estimate of the whole state at every
                                row */
    bool smooth; /* its decay favours gentle, far-reaching curvature over sharp local features */
    double *prior_mean; /* what the decay draws the linear term towards; NULL for zero */
    double damping;     /* where Levenberg-Marquardt left off */
    double misfit;      /* the cost of its latest stage, less the penalties on unknowns */
    odl_curve curve;
} odl_candidate;

#define ODL_SCOPED_CANDIDATE(name)                                                                 \
    __attribute__((cleanup(odl_candidate_release))) odl_candidate name = {0}

void odl_candidate_release(odl_candidate *candidate);

/* These replace what `candidate` held. The first has zero weights and a state estimates of zeros.
 */
odl_status odl_candidate_create(const odl_training *training, size_t hidden_states,
                                const odl_network *network, odl_candidate *candidate,
                                odl_error *error);
odl_status odl_candidate_copy(const odl_training *training, const odl_candidate *from,
                              odl_candidate *candidate, odl_error *error);

/* The start of a stage's key in the checkpoint store: what any stage reads of a candidate, but its
 * state estimates. */
GChecksum *odl_candidate_digest(const odl_candidate *candidate);

static inline double *odl_state_estimate(const odl_training *training,
                                         const odl_candidate *candidate, size_t series,
                                         size_t row) {
    return candidate->state_estimates + (training->scaled.series[series].source->first_row + row) *
                                            candidate->model->graph.states;
}

#endif
