/* Data and runs, in the form that figures take. */
#ifndef ODL_REPORT_CURVES_H
#define ODL_REPORT_CURVES_H

#include "predict/forecast.h"

#include <odelock/audit.h>

enum { ODL_SHOWN_STATES = 6, ODL_SHOWN_INPUTS = 3 };

/* The few states that a report draws. */
typedef struct odl_shown {
    const char *time;
    size_t of;       /* measured states in all */
    size_t measured; /* of these, drawn */
    size_t count;    /* a hidden state joins a lone measured one, to make a phase plane */
    size_t states[ODL_SHOWN_STATES];
    const char *names[ODL_SHOWN_STATES];
} odl_shown;

/* Those with the largest of `interest` [state_count], in their own order; the first few if that is
 * NULL. */
odl_shown odl_shown_choose(const odl_columns *columns, size_t hidden_states,
                           const double *interest);

/* Those of equations have names and units of their own, which the figures do not know. */
static inline size_t odl_drawn_hidden_states(const odl_model *model) {
    return model->equations ? 0 : odl_model_hidden_states(model);
}

/* Hidden states have no units, and stay as the solver has them. */
static inline odl_column_record odl_state_record(const odl_model *model, size_t state) {
    return state < model->columns.state_count ? model->records[state]
                                              : (odl_column_record){.scale = 1};
}

static inline double odl_state_unscaled(const odl_model *model, size_t state, double scaled) {
    const odl_column_record record = odl_state_record(model, state);
    return odl_to_data(&record, scaled);
}

/* Values against time, in the data's units. A row of NaN parts one curve from the next. If the
 * arena fails, the functions below give curves without rows. */
typedef struct odl_curves {
    size_t rows;
    odl_time_notation notation;       /* of the times, if they are one series' measurements */
    double *times;                    /* [rows] */
    double *values[ODL_SHOWN_STATES]; /* [rows] for each shown state or input */
    bool is_total[ODL_SHOWN_STATES];  /* of doses */
} odl_curves;

/* All NaN. */
odl_curves odl_blank_curves(size_t rows, size_t columns, odl_arena *arena);

/* Series [first, end). */
typedef struct odl_series_range {
    size_t first, end;
} odl_series_range;

odl_curves odl_curves_of_data(const odl_data *data, odl_series_range range, const odl_shown *shown,
                              odl_arena *arena);

/* The first few inputs of a series, as the solver sees them between rows. */
odl_curves odl_curves_of_inputs(const odl_data *data, size_t series, const odl_model *model,
                                odl_arena *arena);

/* `values` is one of the arrays of `run`. */
odl_curves odl_curves_of_audit(const odl_audit_run *run, const double *values,
                               const odl_shown *shown, odl_arena *arena);

/* A run that has outputs between the data's rows too, where those are few, so that it draws as the
 * curve that it is. A segment's outputs are NaN from where its solve failed. */
typedef struct odl_dense_run {
    odl_scaled scaled;
    odl_run run;
    size_t density; /* row r of a segment is its output r * density */
    odl_starts_known starts;
    bool is_ahead; /* each segment is there for its last row, and those are drawn as one curve */
} odl_dense_run;

typedef struct odl_dense_plan {
    const odl_row_range *only; /* NULL for all the data */
    odl_segment_plan segments;
    odl_solver solver;
    odl_precision precision;
    int threads;
    const odl_predict_options *forecast; /* if it is set, it plans the segments */
} odl_dense_plan;

odl_status odl_dense_run_solve(const odl_model *model, const odl_data *data,
                               const odl_dense_plan *plan, odl_arena *arena, odl_dense_run *dense,
                               odl_error *error);

/* The first of a segment's outputs that the one before has not drawn past. */
size_t odl_first_drawn(const odl_dense_run *dense, size_t k);

/* Prediction minus data for one state in a row of segment k, in units of the state's scale. NaN
 * where nothing was measured, and infinite where the run had failed. */
double odl_dense_run_error(const odl_dense_run *dense, size_t k, size_t row, size_t state);

odl_curves odl_curves_of_run(const odl_dense_run *dense, odl_series_range range,
                             const odl_shown *shown, odl_arena *arena);

/* Prediction minus data in every scored row, against the time since its series began. */
odl_curves odl_curves_of_errors(const odl_dense_run *dense, const odl_shown *shown,
                                odl_arena *arena);

#endif
