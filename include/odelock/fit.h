/* Training. */
#ifndef ODELOCK_FIT_H
#define ODELOCK_FIT_H

#include <odelock/equations.h>

typedef enum odl_optimizer {
    ODL_OPTIMIZER_AUTO, /* Levenberg-Marquardt while the network is small, else Adam then L-BFGS */
    ODL_OPTIMIZER_LM,
    ODL_OPTIMIZER_ADAM,
    ODL_OPTIMIZER_RMSPROP,
    ODL_OPTIMIZER_LBFGS, /* after a start with Adam */
} odl_optimizer;

typedef enum odl_loss { ODL_LOSS_MSE, ODL_LOSS_MAE, ODL_LOSS_HUBER } odl_loss;

typedef enum odl_gradient {
    ODL_GRADIENT_EXACT,   /* of the very steps that the solver takes */
    ODL_GRADIENT_ADJOINT, /* the continuous adjoint, as torchdiffeq's odeint_adjoint finds it */
} odl_gradient;

/* The names that options use for each enumeration, in its order, ended by NULL. */
ODL_API const char *const *odl_optimizer_names(void);
ODL_API const char *const *odl_loss_names(void);
ODL_API const char *const *odl_gradient_names(void);

/* For the options below where 0 is a valid setting: leave the choice to the fit. */
enum { ODL_CHOOSE = -1 };

/* How late an input acts, in the data's unit of time. */
typedef struct odl_delay {
    const char *input;
    double time;
} odl_delay;

/* A count or rate of 0 leaves the choice to the fit, which makes it from the training data. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is part of the interface */
typedef struct odl_fit_options {
    odl_solver solver; /* without a method, the fit picks a solver that the model is free of */
    odl_hold hold;
    /* Without layers, the fit picks the width. The activation may be ODL_CHOOSE. */
    odl_network network;
    bool linear_only;  /* no network at all */
    int hidden_states; /* or ODL_CHOOSE */
    int feedthrough; /* 1 if inputs act on the measured columns at once, 0 if not, or ODL_CHOOSE */
    const odl_delay *delays; /* those of other inputs are chosen */
    size_t delay_count;
    /* The columns to model by their logarithms, and no others; or just "none". */
    const char *const *log_columns;
    size_t log_count;
    bool keep_all; /* set no cell or column aside, and cut at no outage */

    odl_optimizer optimizer;
    odl_loss loss;
    odl_gradient gradient;   /* the adjoint goes with Adam, which it then chooses, or RMSprop */
    size_t iterations;       /* when given, a model without skill is returned and not refused */
    bool keep_without_skill; /* likewise */
    double learning_rate;    /* of Adam and RMSprop */
    size_t batch;            /* windows in each of their iterations */
    size_t window;           /* rows in a window */
    double weight_decay;     /* or ODL_CHOOSE */
    size_t restarts;         /* random initial networks to try */
    size_t warmup;     /* rows that will set the start state; the model keeps it as its default */
    double time_limit; /* seconds; 0 for none. The one option that gives up repeatability. */
    uint64_t seed;
    const odl_model *init; /* continues with its network, scaling, solver and warm-up */
    const odl_data *test;  /* with the same columns, to be scored once at the end; or NULL */

    /* Adam or RMSprop as papers run them: unscaled data, weights from N(0, 0.1^2), zero biases, a
     * constant rate, windows of one length, and the last weights in place of the best. */
    bool plain_recipe;

    /* A file where a long fit keeps its work, or NULL. The caller removes it once the model is
     * safe. A fit that finds it there is refused, unless it is to resume. It then ends with the
     * bits of an unbroken run, or is refused if the file is damaged or is from other data or
     * options. */
    const char *checkpoint;
    bool resume;                /* without the file, starts from the beginning */
    double checkpoint_interval; /* seconds; 0 for 5, or more where writing takes over 1% of that */

    int threads;         /* 0: one for each core. The count changes no result. */
    odl_monitor monitor; /* when it asks to stop, the best model so far is returned */

    /* To fit in place of a network, or NULL; an `init` that is made of equations brings its own.
     * `network` is then that of each net(...), and `restarts` counts the guesses to start from. */
    const odl_equations *equations;
} odl_fit_options;

ODL_API odl_fit_options odl_fit_defaults(void);

enum {
    ODL_LOSS_CURVE_POINTS = 512,
    ODL_TRACE_LINES = 128,
    ODL_LISTED_OUTLIERS = 64,
    ODL_ASSESSMENT_BYTES = 480
};

typedef enum odl_skill {
    ODL_SKILLED,   /* on held-out rows it beats both the mean and the last value seen */
    ODL_UNCHECKED, /* it does so in training, and there were too few rows to check */
    ODL_NO_SKILL,
    ODL_CONSTANT, /* the column never changes */
    ODL_COUNTER,  /* it counts rows */
} odl_skill;

/* Of one measured column, in its units. Held-out errors are those of the summary's held_out_rmse.
 */
typedef struct odl_column_quality {
    odl_skill skill;
    double worst_rmse;       /* held out, in the worst fold */
    double linear_rmse;      /* held out, of the best linear model; NaN if none was tried */
    double baseline_rmse;    /* held out, of the mean or the last value seen, whichever is better */
    double noise;            /* the standard deviation of what looks like measurement noise */
    size_t rows_per_reading; /* over 1 if it repeats each reading, and only the first counts */
} odl_column_quality;

/* A fit's verdict on its worst column with skill. What the noise accounts for does not count. */
typedef enum odl_grade {
    ODL_GRADE_GOOD, /* held-out runs miss by at most 15% of its spread */
    ODL_GRADE_FAIR, /* by at most half, or they fail on one part of the data */
    ODL_GRADE_POOR,
    ODL_GRADE_UNCHECKED, /* only training speaks for it */
    ODL_GRADE_NO_SKILL,  /* no column has any */
} odl_grade;

ODL_API const char *const *odl_skill_names(void);
ODL_API const char *const *odl_grade_names(void);

/* A value that the fit set aside. `column` counts the measured ones, and then the inputs. */
typedef struct odl_outlier {
    size_t series, row, column; /* the row among its series' sorted ones */
    double value;
    size_t place; /* among the rows of odl_predict(), as odl_table_lines() takes it */
    size_t rows;  /* that the value fills, from this one on */
} odl_outlier;

/* One candidate of the search. The strings are static. */
typedef struct odl_trace_line {
    const char *move;    /* how it came about, such as "slope network" or "another state" */
    const char *outcome; /* why it won or lost */
    size_t order, width, degree, output_width, window;
    bool feedthrough, logarithmic;
    double longest_delay, weight_decay;
    double misfit; /* RMS in training, in spreads */
    double score;  /* likewise in held-out runs */
} odl_trace_line;

/* What a fit chose and how well it did. The model's own odl_model_info has the rest. */
typedef struct odl_fit_summary {
    odl_grade grade;
    char assessment[ODL_ASSESSMENT_BYTES]; /* the grounds in plain sentences, with the likely cause
                                              of a poor grade */

    odl_optimizer optimizer;
    size_t iterations; /* of all candidates together */
    size_t candidates; /* models that were trained and compared */
    size_t window;
    double weight_decay;
    bool stopped;           /* early, by the monitor or the time limit */
    bool has_skill;         /* some column is ODL_SKILLED or ODL_UNCHECKED */
    bool is_refused;        /* for lack of skill, and returned only under keep_without_skill */
    bool checkpoint_failed; /* its latest write did, and the fit went on without */

    /* Free-run errors up to the model's horizon, [state_count] each. A fit that was stopped may
     * have had no time to measure these, which are then NaN, or its skill. */
    double training_rmse[ODL_MAX_STATES];
    double held_out_rmse[ODL_MAX_STATES]; /* the folds' median; NaN if none was held out */

    double test_rmse[ODL_MAX_STATES]; /* NaN without test data; infinite if a run blows up */
    odl_column_quality quality[ODL_MAX_STATES];

    size_t outage_count;  /* stretches in which an input is unknown; runs start anew after each */
    size_t outlier_count; /* of which the first ODL_LISTED_OUTLIERS are listed */
    odl_outlier outliers[ODL_LISTED_OUTLIERS];
    size_t trace_count;
    odl_trace_line trace[ODL_TRACE_LINES];

    /* The loss of the returned model's training, in scaled units, thinned evenly. */
    size_t curve_points;
    size_t curve_stride; /* iterations between points */
    double curve[ODL_LOSS_CURVE_POINTS];

    /* Of a fit of equations, whose `candidates` are the guesses that it started from. */
    size_t agreeing_starts; /* those that reached the best optimum */
    double log_likelihood;
    char
        warning[ODL_ASSESSMENT_BYTES]; /* of what the equations or the fit leave unused; or empty */
} odl_fit_summary;

/* Fits a model to `data`. `summary` may be NULL. Within two seconds of the time limit, or of a
 * monitor's request to stop, it returns the best model so far, marked `unfinished`, or
 * ODL_CANCELLED if it has none yet. */
ODL_API odl_status odl_fit(const odl_data *data, const odl_fit_options *options, odl_model **model,
                           odl_fit_summary *summary, odl_error *error);

#endif
