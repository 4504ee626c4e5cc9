/* Every constant of the linear search, with its reason. Outputs and inputs have a spread near 1. */
#ifndef ODL_LINEAR_TUNING_H
#define ODL_LINEAR_TUNING_H

/* ---- The model class ---- */

enum {
    MOST_STATES = 40,      /* twenty resonances, or twenty columns and their rates */
    MOST_UNKNOWNS = 2500,  /* in B and C: one factorisation then takes a quarter of a second */
    CELLS_PER_UNKNOWN = 2, /* with fewer, a likelihood says nothing about new rows */
};

/* Of a pole's real and imaginary parts, times the step. It is near the edge of what an explicit
 * solver takes in one step, and a faster pole has settled by the next row, as D does. */
static const double FASTEST_POLE = 3;
/* The exponent of growth over a record. Past it, rounding swamps a free run's normal equations. */
static const double MOST_GROWTH = 12;
/* A pole times the longest span. A slower one is tried as an integrator. */
static const double STILL_POLE = 1;
/* Exponents of growth over a record. Less than the first is not tried as growth. With more than the
 * second, data that stay in bounds point to feedback. */
static const double VISIBLE_GROWTH = 0.3, FEEDBACK_GROWTH = 3;
/* A pole times the step. A faster one may stand in for a delay. */
static const double FAST_MODE = 0.5;
/* Of a record's span: rows within a delay of its start do not count. */
static const double LONGEST_DELAY_SHARE = 0.3;
/* A pole times the longest span. A slower one gets an offset in its slope, since its equilibrium
 * may lie far outside the data. */
static const double SLOW_POLE = 2;
/* A damping ratio. With less, a resonance rings on for several periods. */
static const double LIGHT_DAMPING = 0.05;
/* E-folds over a record. With fewer, it more likely repeats a cycle of the input or a disturbance.
 */
static const double LEAST_RING_DOWN = 4;
/* Real poles that differ by less than this share are one section, so that they can turn complex. */
static const double CLOSE_POLES = 0.6;

/* ---- Samples ---- */

enum {
    SEARCH_ROWS = 6000,   /* estimates from so many differ from the final ones by a few percent */
    SEARCH_CELLS = 24000, /* the same, for many outputs */
    FINAL_CELLS = 200000, /* more would change a linear model by less than its own error */
    PIECES = 4,           /* of a long record: spread over it, yet long enough for slow poles */
    LONGEST_GAP = 8,      /* in steps, that is interpolated; a longer one starts a new stretch */
};

/* Rows are thinned while a row differs from the mean of its new neighbours by less than this more
 * than from that of its old ones. That leaves a sinusoid twelve rows to a period. */
static const double THINNING_ERROR = 0.13;
/* An output that misses more of its cells might lose all the others to thinning. */
static const double THINNING_MISSING = 0.25;
/* Times that differ by less than this share of the interval are one: tables round them. */
static const double SAME_TIME = 1e-4;

/* ---- Starts ---- */

enum {
    MOST_DELAY = 80,       /* in steps of the sample */
    DELAY_OUTPUT_LAGS = 8, /* enough to make the ARX model's errors white, when finding delays */
    FEEDBACK_LAGS = 40,    /* of the inputs: so many that outputs add no longer memory of them */
    LONG_HORIZON = 40,     /* of the subspace method: shows MOST_STATES through one output */
    HORIZON_RATIO = 4,     /* to the short horizon, which does better on few or rough rows */
    MOST_REGRESSORS = 320, /* keeps a Gram matrix of lags to some ten milliseconds */
    ROWS_PER_REGRESSOR = 4,
    MOST_ARX_ORDER = 3, /* higher ones are the subspace method's, which also reduces them */
};

/* Added to the variance of each lagged column, so that redundant ones can be factored. */
static const double LAG_RIDGE = 1e-11;
/* An input is fed back if past outputs explain this share of its news, and more than chance would.
 * Resampling alone can explain a percent or two. News of less variance than the second is rounding.
 */
static const double FEEDBACK_GAIN = 0.03, PREDICTED_INPUT = 1e-6;
/* News that is so many times the median is a leap: it would be 2.7 standard deviations. Without the
 * leaps, present outputs must explain so many times more of it. */
static const double LEAP = 4, CALM_RATIO = 1.5;
/* An input whose autocorrelation falls below minus this is a cycle, as the weather's is. A delay of
 * half its period only changes its sign, and a longer one fits by chance. */
static const double CYCLIC = 0.8;
/* The share of what all an input's lags gain, with which the early ones make a delay needless. With
 * 0.7, true delays that outlast a staircase's steps are lost. */
static const double WORTH_OF_ALIAS = 0.88;
/* The resonances that are matched to residuals: their damping ratio, and the ratio of neighbouring
 * frequencies, at which their half-power bands still overlap. Then that of real poles. */
static const double PURSUIT_DAMPING = 0.05, RESONANCE_RATIO = 1.08, LAG_RATIO = 1.6;

/* ---- Noise ---- */

enum {
    NOISE_ORDER = 12,   /* enough for a slow disturbance under white noise */
    NOISE_PATIENCE = 3, /* orders without a gain, after which Burg's method stops */
    CELLS_PER_NOISE_TAP = 20,
};

/* Normal equations resolve no less, and exact data must not reward states that fit rounding. */
static const double LEAST_VARIANCE = 1e-10;
/* Whitening is tried if it leaves less than this share of an output's root mean square. */
static const double CORRELATED = 0.95;

/* ---- Refinement ---- */

enum {
    TRIAL_ITERATIONS = 3, /* tell a good start from a bad one */
    SEARCH_ITERATIONS = 25,
    FOLD_ITERATIONS = 3, /* from the fit to all rows, which is near */
    FINAL_ITERATIONS = 40,
};

/* A fit stops once an iteration lowers the variance by less than this share, or the deviance by
 * less than LEAST_DEVIANCE_GAIN, which is far below what one parameter gains by chance. */
static const double SEARCH_GAIN = 1e-3, FINAL_GAIN = 1e-4, LEAST_DEVIANCE_GAIN = 0.1;
/* A step that promises less than this share of that gain is not tried. */
static const double FUTILE_STEP = 0.3;
/* Starts are near, so the first step is almost that of Gauss-Newton. */
static const double FIRST_DAMPING = 1e-3;
/* The damping of an unknown that must not move. */
static const double FROZEN = 1e100;
/* Of a finite difference, relative to its unknown's scale: about the root of the rounding. */
static const double NUDGE = 1e-7;
/* A mode may be this many times as large as the outputs. The prior settles what the data leave
 * open, such as an integrator's start against c, and discourages modes that cancel. */
static const double PRIOR_WIDTH = 100;
/* Of each diagonal cell: above the rounding of a Gram matrix, so that it stays positive. */
static const double RIDGE = 1e-12;
/* Added to decaying states, since arithmetic on subnormal numbers is a hundred times slower. */
static const double NOT_SUBNORMAL = 1e-100;

/* ---- Selection ---- */

enum {
    ORDER_PATIENCE = 4,    /* orders past the best that are tried: two resonances */
    DENSE_ORDERS = 8,      /* past this, orders rise by two */
    ONSET_ROUNDS = 2,      /* of choosing the order for the delays, and the delays for the order */
    DELAY_HALVINGS = 3,    /* a delay is found to an eighth of a row */
    MOST_ONSET_MOVES = 16, /* strides double, so they cross any delay in half as many */
    /* Bounds on the effective rows. The upper makes a state gain about a percent of the variance,
     * so that long records do not buy states with trifles. The lower keeps smooth residuals, whose
     * correlation is all but 1, from ruling out every state. */
    FEWEST_EFFECTIVE_ROWS = 20,
    MOST_EFFECTIVE_ROWS = 2000,
    FOLDS = 3,
    BLOCKS_PER_FOLD = 4, /* twelve blocks in all give a usable standard error */
    MOST_RIVALS = 3,     /* lower orders of a family that are run on held-out rows */
};

/* A fall in the logarithm of the variance that is beyond doubt, as a fraction of a row of delay
 * needs. */
static const double CLEAR_GAIN = 0.1;
/* The same for what could well be an artefact, and would do harm: a growing pole in a driven plant
 * may fit a drift, and under feedback a direct term or a plain fit may mimic the controller. */
static const double SUSPECT_GAIN = 0.7;
/* Held-out variances whose logarithms differ by less are as good as each other: 2% in the error. */
static const double HELD_OUT_TOLERANCE = 0.04;
/* Held-out runs overrule the evidence if they differ by so many standard errors. */
static const double VETO_ERRORS = 2;

/* ---- Work, in about nanoseconds, but counted from sizes so that results do not vary ---- */

static const double WORK_OF_COLUMN = 1.5;      /* of a row of the Jacobian */
static const double WORK_OF_PRODUCT = 0.03;    /* a cell of a Gram matrix, for each row */
static const double WORK_OF_STEP = 2;          /* of one section and one input */
static const double WORK_OF_DISCRETISING = 60; /* one section */
static const double WORK_OF_MATCH = 0.5;       /* of one pole, row and column in a pursuit */
static const double WORK_OF_FILTERING = 15;    /* one cell and one state */
static const double WORK_OF_CELL = 25;         /* its residual, and the noise model */

/* A search's allowance grows with the cells, as that of the whole fit does. */
static const double LEAST_WORK = 2e8, WORK_PER_CELL = 1.5e5, MOST_WORK = 3e9;
/* The shares of it that each phase may take. They sum to more than 1, since few take all of theirs.
 */
static const double SCOUT_SHARE = 0.15, ORDERS_SHARE = 0.3, PRUNING_SHARE = 0.1, ONSETS_SHARE = 0.2,
                    UNSTABLE_SHARE = 0.5;
/* The same for one fit: in the search, to a fold, and to all rows. */
static const double FIT_SHARE = 0.05, FOLD_SHARE = 0.01, FINAL_SHARE = 0.3;
/* Past so many allowances, no more inputs have their onsets tuned. */
static const double MOST_SHARES = 1.5;

/* ---- The Kalman filter ---- */

enum {
    FILTER_ROWS = 2000,       /* on which unstable models are fitted */
    LEVEL_ROWS = 600,         /* that set two noise levels to within a factor of two */
    MOST_UNSTABLE_STATES = 6, /* a finite difference for each unknown costs a run of the filter */
    FILTER_ITERATIONS = 10,
    FILTER_ROUNDS = 4, /* of the model and the noise levels in turn */
    ROUGH_LEVEL_ROUNDS = 3,
    FINE_LEVEL_ROUNDS = 4, /* end at factors of 2 and 1.4 */
    ROWS_AHEAD = 5, /* enough for the dynamics to matter, too few for the feedback to stand in */
};

/* Of a run's start state, in the sizes at which the outputs are 1. */
static const double START_WIDTH = 10;
/* Process noise is sought between these multiples of the sensors', first by this factor. */
static const double LEAST_LEVEL = 1e-3, MOST_LEVEL = 1e3, LEVEL_FACTOR = 16;
/* Gains that change by less than this share from row to row have reached their steady state. */
static const double STEADY_GAIN = 1e-9;
/* As NUDGE, but far above the error of that steady state. */
static const double FILTER_NUDGE = 1e-6;
/* An unstable model must leave at most this share of a stable one's error, ROWS_AHEAD ahead. */
static const double UNSTABLE_ERROR = 0.9;

/* ---- Coordinates ---- */

/* Outputs are independent if their least singular value is this share of the greatest. Below it,
 * making them states would multiply their noise by more than a network could bear. */
static const double INDEPENDENT_OUTPUTS = 1e-3;
/* Of a combination of standardised states. One that moves less is not scaled up further. */
static const double LEAST_STATE_VARIANCE = 1e-10;

#endif
