/* The linear start of a default fit: identifies, in continuous time,
 *
 *     x' = A x + B u(t - d) + b,        y = C x + D u(t - d) + c,
 *
 * with one delay for each input. Below, n counts states, m outputs and k inputs. Matrices are
 * stored by rows, and times are in the units of the records. The number of threads changes no bit
 * of any result. */
#ifndef ODL_LINEAR_LINEAR_H
#define ODL_LINEAR_LINEAR_H

#include "base/arena.h"

#include <odelock/solver.h>

/* One run of the plant, with a start state of its own. Only the outputs of rows [first, end) are
 * read, but any row's inputs may be. Inputs before row 0 are unknown, so rows that a delay makes
 * depend on them do not count. Outputs and inputs should have a mean near 0 and a spread near 1. */
typedef struct odl_linear_record {
    size_t rows, first, end;
    const double *times;   /* [rows], sorted; may be uneven, and may repeat */
    const double *outputs; /* [rows][m], NaN where missing */
    const double *inputs;  /* [rows][k], with no NaN */
} odl_linear_record;

typedef enum odl_direct { ODL_DIRECT_CHOOSE, ODL_DIRECT_NO, ODL_DIRECT_YES } odl_direct;

typedef struct odl_linear_problem {
    size_t outputs, inputs, record_count;
    const odl_linear_record *records;
    odl_hold hold;
    double interval; /* the median of the positive steps in time */
    int threads;
    bool is_one_event; /* of which no part can be held out, so the evidence alone chooses */

    /* What the user fixed. Zeros leave everything to the search. */
    size_t states;
    const double *delays; /* [k] or NULL; a NaN is chosen */
    odl_direct direct;
} odl_linear_problem;

typedef struct odl_linear_model {
    size_t states, outputs, inputs;
    double *a, *b, *state_offset;  /* [n][n], [n][k], [n] */
    double *c, *d, *output_offset; /* [m][n], [m][k], [m] */
    double *delays;                /* [k], in time */
    bool direct;                   /* if not, D is zero */

    double *free_run_rms;   /* [m], each record run from its best start; see `unstable` */
    double *innovation_rms; /* [m], of predictions one row ahead: the noise level */
    double timescale;       /* 1 / |Re| of the slowest pole, at most the longest record's span */
    double ringing;         /* the same among lightly damped resonances; 0 if there are none */
    /* A pole grows, and errors a few rows ahead show that it truly does. Free runs then mean
     * nothing, and free_run_rms repeats innovation_rms. Growth that the outputs themselves show, so
     * that free runs follow it, does not set this. */
    bool unstable;
    bool integrates; /* a pole is held at zero */
    double score;    /* lower is better; comparable within one search */

    const struct odl_modal *modal; /* the form that this layer works on */
} odl_linear_model;

/* One line of a search's trace. */
typedef struct odl_linear_candidate {
    const char *source; /* static text, such as "subspace" or "arx" */
    size_t states;
    const double *delays; /* [k], in time */
    bool direct;
    bool whitened; /* whether it was fitted to residuals filtered by a model of the noise */
    double score;
    double held_out_rms; /* over all outputs; NaN if it was not run on held-out rows */
} odl_linear_candidate;

typedef struct odl_linear_result {
    const odl_linear_model *best; /* fitted to all rows; NULL if the rows support no model */
    size_t model_count;
    const odl_linear_model *models; /* the best of each order tried, by rising order */
    size_t candidate_count;
    const odl_linear_candidate *candidates; /* in the order tried */
} odl_linear_result;

/* Chooses the order, the delays and D. Everything in `result` lives in `arena`. Data that no linear
 * model suits are no failure: only ODL_ERROR_MEMORY and, under a watch, ODL_CANCELLED are. */
odl_status odl_linear_identify(const odl_linear_problem *problem, odl_arena *arena,
                               odl_linear_result *result, odl_error *error);

/* Refines `start` on other records, with its order, delays and D or lack of one. If they
 * support no fit, the result is `start`. */
odl_status odl_linear_refit(const odl_linear_problem *problem, const odl_linear_model *start,
                            odl_arena *arena, odl_linear_model *refitted, odl_error *error);

typedef struct odl_linear_realisation {
    odl_linear_model model; /* the same response, in other coordinates */
    /* If so, C = [I 0] and c = 0: the first m states are the outputs less the direct term, and the
     * others have mean 0 and variance 1 over the rows, uncorrelated with each other and with the
     * first m. If not, which is where C lacks full row rank, that holds for all states. */
    bool outputs_are_states;
    /* For each record, [end - first][n]: the state at each of its rows, estimated from all of them.
     * Where a delay reaches back before row 0, that row's inputs stand in. */
    double **states;
} odl_linear_realisation;

/* Finds coordinates that suit a network, over the problem's records. `model` may come from any of
 * these three functions, and from other records. */
odl_status odl_linear_realise(const odl_linear_problem *problem, const odl_linear_model *model,
                              odl_arena *arena, odl_linear_realisation *realisation,
                              odl_error *error);

#endif
