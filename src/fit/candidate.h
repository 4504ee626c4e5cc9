/* A model in training, with all that training keeps beside it. */
#ifndef ODL_FIT_CANDIDATE_H
#define ODL_FIT_CANDIDATE_H

#include "fit/posterior.h"
#include "fit/training.h"
#include "model/architecture.h"

typedef struct odl_curve {
    size_t seen, count, stride;
    double points[ODL_LOSS_CURVE_POINTS];
} odl_curve;

void odl_curve_add(odl_curve *curve, double loss);

typedef enum odl_integrator_kind {
    ODL_NO_INTEGRATOR,
    ODL_AS_LEVEL,
    ODL_AS_POSITION,
    ODL_AS_STORE
} odl_integrator_kind;

enum { ODL_STORE_STATE }; /* a store is the first state of its model */

/* See integrator.h. */
typedef struct odl_integrator {
    odl_integrator_kind kind;
    size_t output; /* that is the level, or that follows the store */
    size_t input;  /* of a store */
    double gain;
} odl_integrator;

/* What a candidate has been through, and hands on to any that is made from it. */
typedef struct odl_history {
    bool starts_alike;  /* all series begin with the same hidden state, so one row sets a start */
    bool is_exact;      /* it solves its linear equations exactly, so no solver has shaped it */
    bool is_wild;       /* see odl_assess_stress() */
    bool by_lbfgs;      /* whatever its size */
    double longest_run; /* time; finite for an unstable plant, whose long runs mean nothing */
    size_t window;      /* rows */
    double damping;     /* where Levenberg-Marquardt left off */
    double misfit;      /* RMS in windows, in spreads; the geometric mean over the outputs */
    double work;        /* processor cycles spent on it, roughly */
    odl_integrator integrator;
    odl_curve curve;
} odl_history;

/* Starts as {0}. */
typedef struct odl_candidate {
    odl_arena arena;
    const odl_training *training;
    odl_architecture architecture; /* unset for a model that was given */
    odl_model *model;
    odl_scaled scaled;       /* the training's data, under the model's delays */
    double *state_estimates; /* [rows][states]: the best estimate of the whole state at every row */
    odl_posterior posterior;
    odl_history history;
} odl_candidate;

#define ODL_SCOPED_CANDIDATE(name)                                                                 \
    __attribute__((cleanup(odl_candidate_release))) odl_candidate name = {0}

void odl_candidate_release(odl_candidate *candidate);

/* Hands over `from`, which becomes {0}. Like the following, it replaces what the candidate held. */
void odl_candidate_move(odl_candidate *from, odl_candidate *candidate);

/* With zero weights and state estimates. `delays` is [inputs] or NULL, and a NaN counts as 0. */
odl_status odl_candidate_create(const odl_training *training, const odl_architecture *architecture,
                                const double *delays, odl_candidate *candidate, odl_error *error);

/* A copy of a model's equations and prior, with the training's columns and solver. Its state
 * estimates are zero. */
odl_status odl_candidate_of_model(const odl_training *training, const odl_model *model,
                                  odl_candidate *candidate, odl_error *error);

/* Onto any training of the same scales. The state estimates come along only within one. */
odl_status odl_candidate_copy(const odl_training *training, const odl_candidate *from,
                              odl_candidate *candidate, odl_error *error);

/* A copy that sees inputs [first, end) swing `gain` times as far about their means. Time stays as
 * it is. `data` has the rows of its training. */
odl_status odl_candidate_with_gain(const odl_candidate *from, const odl_data *data, size_t first,
                                   size_t end, double gain, odl_candidate *candidate,
                                   odl_error *error);

/* The start of a stage's key in the checkpoint store: what any stage reads of a candidate, but its
 * state estimates. */
GChecksum *odl_candidate_digest(const odl_candidate *candidate);

static inline bool odl_has_integrator(const odl_candidate *candidate) {
    return candidate->history.integrator.kind != ODL_NO_INTEGRATOR;
}

static inline double *odl_state_estimate(const odl_candidate *candidate, size_t series,
                                         size_t row) {
    return candidate->state_estimates + (candidate->scaled.series[series].source->first_row + row) *
                                            candidate->model->graph.states;
}

/* The scaled inputs [inputs] that act at a row. */
void odl_inputs_at(const odl_scaled *scaled, size_t series, size_t row, double *inputs);

#endif
