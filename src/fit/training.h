/* A data set made ready for fitting: scaled, and with what its statistics say of time and noise. */
#ifndef ODL_FIT_TRAINING_H
#define ODL_FIT_TRAINING_H

#include "fit/checkpoint.h"
#include "model/run.h"

#include <odelock/fit.h>

#include <stdatomic.h>

/* What all the parts of one fit share, on whatever thread. */
typedef struct odl_fit_context {
    odl_fit_options options;
    const double *given_delays;  /* [the user's inputs], NaN where the fit is to choose */
    odl_checkpoint_store *store; /* NULL without a checkpoint */
    const char *stage;           /* for the monitor */
    atomic_size_t iterations, candidates;
    const struct odl_training *identified;  /* the rows of the latest linear search */
    const struct odl_linear_model *refined; /* its one model that is fitted to all of those */
    bool has_rested;                        /* whether its models have lead-ins; see lead_in.h */
    bool search_was_cut;                    /* by its share of the time limit */
    size_t trace_count;
    odl_trace_line trace[ODL_TRACE_LINES];
} odl_fit_context;

/* Counts an iteration, tells the monitor, and returns whether to go on. */
bool odl_fit_tick(odl_fit_context *fit, double loss, size_t done, size_t total);

/* Starts as {0}. */
typedef struct odl_training {
    odl_arena arena;
    odl_fit_context *fit;
    const odl_fit_options *options;
    const odl_data *data;
    const double *given_delays; /* as in the context, but for the inputs that it has */

    odl_model *blank;  /* has the scaling, the hold and the first solver, and a slope of zero */
    odl_scaled scaled; /* with no delays but those of a model that is continued */
    odl_row_ranges whole;
    double *weights;        /* [outputs]: turn scaled residuals into shares of the spread */
    size_t cells;           /* measured ones */
    size_t typical_rows;    /* the mean over the series that have more than one */
    double interval;        /* the median between samples */
    size_t lag;             /* rows over which an output's change stands out from its noise */
    double rows_per_change; /* rows in which the outputs move by about their spread */
    size_t window;          /* rows over which even a poor model has a smooth cost */
    bool has_short_series;  /* of a few windows, on average */
    bool spans_decades;     /* of time: most rows lie in a small share of it */
    /* An input changes within a series. One that never does is a setting of its run, like a dose or
     * a temperature, and leaves the system as free as one without inputs. */
    bool is_driven;
    bool is_step_test;        /* driven, by few moves of its inputs */
    bool has_one_step;        /* in its only series */
    odl_row_ranges originals; /* of a driven plant's rows, if many are copies; see laps.h */
    bool has_copies;          /* stays set in a derived training that leaves them out */
} odl_training;

/* `logarithmic` is [outputs] or NULL. The data must outlive the training. */
odl_status odl_training_create(odl_fit_context *fit, const odl_data *data, const bool *logarithmic,
                               odl_training *training, odl_error *error);

/* For some of the rows that `parent` has, in its scales. */
odl_status odl_training_derive(const odl_training *parent, const odl_data *data,
                               odl_training *training, odl_error *error);

void odl_training_release(odl_training *training);

/* The first rows of a series, which depend on inputs from before it. */
size_t odl_training_delayed_rows(const odl_training *training, double delay);

/* The rows that safely set the start state of a model of this order and longest delay. Unless they
 * were given, they leave a typical series something to predict. */
size_t odl_training_warmup(const odl_training *training, size_t order, double delay);

/* The mean time that so many rows cover. */
double odl_training_span(const odl_training *training, size_t rows);

/* The model's solver, with a budget that makes wild trial weights fail soon over `rows` rows. */
odl_solver odl_training_solver(const odl_training *training, const odl_model *model, size_t rows);

#endif
