/* The constants of the search for formulas. A cost is a deviance: -2 log of a probability. */
#ifndef ODL_DISCOVER_TUNING_H
#define ODL_DISCOVER_TUNING_H

/* The prior over terms. Each parameter costs the logarithm of the independent cells besides. */
#define ODL_TERM_COST 2.0
#define ODL_DEGREE_COST 1.5       /* for each power: half as likely */
#define ODL_INVERSE_COST 5.0      /* for dividing by a variable */
#define ODL_CANCELLATION_COST 1.5 /* times the logarithm of a ratio of variances */
#define ODL_SURVEYED_POINTS 256
#define ODL_INSIDE_COST 1.0   /* for each inner parameter, whose size is more open */
#define ODL_OWN_TERM_COST 4.0 /* of a user's: like a usual function's */
#define ODL_REPEAT_COST 1.0   /* in all: what leaves one state often enters another */

/* The rows that are searched. A change is one by a column's spread. */
#define ODL_MOST_SAMPLED_ROWS 2048
#define ODL_SAMPLED_PIECES 8           /* at least, where thinning leaves too many rows */
#define ODL_KEPT_ROWS_PER_CHANGE 3.0   /* when rows are thinned */
#define ODL_GRID_ROWS_PER_CHANGE 2.0   /* when empty ones are put in */
#define ODL_LONGEST_GRID_INTERVAL 3.0  /* times the median one */
#define ODL_FEWEST_ROWS_TO_HOLD_OUT 20 /* which leaves two in each stretch */
#define ODL_TALL_SPIKE 0.15            /* of the range of the rest */
#define ODL_RANGE_MARGIN 0.1 /* of a column's range, by which the network's states may leave it */

/* The library of terms. Its sizes keep a round to some hundredths of a second for each slot. */
#define ODL_USUAL_DEGREE 5
#define ODL_USUAL_TERMS 8
#define ODL_COLUMNS_OVER_TERMS 4  /* the inner parameters of a formula that has all its terms */
#define ODL_MOST_INVERSE_DEGREE 3 /* of a monomial that divides */
#define ODL_MOST_MONOMIALS 2000
#define ODL_MOST_KINDS_OF_SHAPE 4000 /* past which it is multiplied by fewer powers */
#define ODL_MOST_PLAIN_COLUMNS 700   /* of each tier but the last */
#define ODL_MOST_COLUMNS 2400        /* of that one */
#define ODL_INNER_COST 5.0           /* of a parameter, in choosing the cheapest terms */
#define ODL_LEAST_DIVISOR 1e-3       /* of its largest size */
#define ODL_LARGEST_UNIT_STEP 1.0    /* of x from row to row, beyond which sin(x) is like noise */
#define ODL_ROOT_SLACK 0.01          /* of a radicand's largest value */
#define ODL_CYCLES_OF_STATE 3        /* of a sine, over a variable's range */
#define ODL_CYCLES_OF_TIME 32
#define ODL_INNER_DIFFERENCE 1e-5 /* steps, for a derivative */

/* The linear model. */
#define ODL_BINS 80 /* unless they would be long beside a change */
#define ODL_MOST_BINNED_CELLS 2048
#define ODL_DIFFUSE_START 1e6   /* its variance over the noise's */
#define ODL_PRECISION_RANGE 1e6 /* among columns, which keeps the filter's digits */
#define ODL_SHORT_MEMORY 1.0    /* windows */
#define ODL_LONG_MEMORY 16.0    /* likewise: the root of a trial's last tie */

/* The search among subsets. Columns have a length of 1. */
#define ODL_LEAST_PIVOT 1e-12   /* below which the others span a column */
#define ODL_LEAST_SQUARES 1e-14 /* all that normal equations resolve */
#define ODL_ROUNDING 1e-15      /* of those, for each squared coefficient */
#define ODL_LEAST_GAIN 0.01     /* a cost, below which two are equal */
#define ODL_LONGEST_INNER_STEP 1.0
#define ODL_BEAM 24
#define ODL_BEAM_COLUMNS 20000 /* over those of a regression: its beam, if that is wider */
#define ODL_SWAPPED_SUBSETS 4  /* of each size, in each pass */
#define ODL_SUBSET_PASSES 3
#define ODL_HOPELESS_COST 30.0 /* over the best subset's */
#define ODL_OFFERS_OF_SIZE 3

/* Polishing. */
#define ODL_CLEAN_FLOOR 1e-5 /* of the target's squares: about the error of a linear step */
#define ODL_POLISHED_OF_SIZE 64
#define ODL_LARGEST_POLISHED 6 /* parameters */
#define ODL_DEGREE_BESIDE_ONE_SHAPE 2
#define ODL_LONGEST_POLISHED_STEP 4.0
#define ODL_POLISHING_STEPS 7
#define ODL_POLISHED_STEP 2e-3 /* so short that it is linear to within rounding */
#define ODL_POLISHED_GAIN 0.3  /* that ends it, in the logarithm of the squares */

/* Trials. Errors are in a column's scale. */
#define ODL_FINEST_RTOL 1e-9
#define ODL_ROUNDED_RTOL 1e-13 /* below which a solver would chase its own rounding */
#define ODL_EXACT_ERROR 5e-8   /* that solver may err so much */
#define ODL_FLOOR_OVER_RTOL 2.0
#define ODL_ERROR_OVER_RTOL 150.0 /* below which the solver's error would count in the deviance */
#define ODL_TRIAL_TOLERANCE 0.1   /* of a score */
#define ODL_TRIAL_STEPS 30
#define ODL_TRIAL_DAMPING 1e-5 /* small, since the linear model gives a close start */
#define ODL_FIRST_TRIAL_TIE 8.0
#define ODL_LAST_TRIAL_TIE 256.0 /* firm enough to judge by, and chaos can be fitted under it */
#define ODL_SOLVER_STEPS_IN_ROW 4
#define ODL_FEWEST_SOLVER_STEPS 60

/* The search among trials. */
#define ODL_TRIALS_OF_SLOT 6 /* in a round */
#define ODL_PLAINER_TRIALS_OF_SLOT 4
#define ODL_COST_TO_TRY 8.0 /* behind the best, so that its rivals are tried */
#define ODL_COST_TO_TRY_PLAINER 30.0
#define ODL_CLOSE_COST 15.0 /* within which a trial is fitted to its end */
#define ODL_FEWEST_FREE_CELLS 0.5
#define ODL_MOST_TRIES 2        /* of one set of terms */
#define ODL_THRIFT 12.0         /* times the penalty, in choosing a simple parent */
#define ODL_STRAIGHT_SHARE 1e-3 /* of a term's variance, within which its tangent is tried */
#define ODL_TERMS_OF_SERIES 6
#define ODL_IDLE_ROUNDS 4
#define ODL_MOST_ROUNDS 24
#define ODL_IDLE_WORK 1e9 /* operations on a lane, or seconds: then one idle round will do */
#define ODL_MOST_WORK 1e10

/* Noise. */
#define ODL_FEWEST_INDEPENDENT_CELLS 20.0 /* of a column, however smooth its residuals */
#define ODL_PATTERNED_CORRELATION 3.0     /* beyond what chance gives */
#define ODL_RESOLVED_VARIANCE 0.5   /* of misses in their deviations; less is the floor of those */
#define ODL_LEAST_NOISE_SHARE 0.02  /* of growing noise at 0, beside at the RMS */
#define ODL_GROWING_NOISE_GAIN 12.0 /* the deviance that speaks for it */

/* The finding. Errors are in spreads. */
#define ODL_RIVAL_COST 6.0        /* odds of 20 to 1 */
#define ODL_RIVAL_DIFFERENCE 0.02 /* of the RMS of the terms in dispute, from which they differ */
#define ODL_RIVAL_MARGIN 0.25 /* of a variable's range, on either side, where they are compared */
#define ODL_UNIT_MARGIN 1.0   /* and by so much, over which sin(x) and its like bend */
#define ODL_LEAST_UNIT_REACH 0.01 /* a variable that stays below it has a unit far from 1 */
#define ODL_LISTED_RIVALS 3
#define ODL_LISTED_SIMPLER 2
#define ODL_LISTED_STEP 1.1    /* by which a simpler one's error is larger */
#define ODL_GAIN_OF_DELAYS 1.1 /* by which they must lower the error */
#define ODL_WARMUP_WINDOWS 2   /* before held-out rows */
#define ODL_NEAR_FACTOR 3.0    /* times the network's error beyond the noise, */
#define ODL_NEAR_ERROR 0.05    /* and so much besides */
#define ODL_POOR_ERROR 0.5     /* beyond the noise, whatever the network does */
#define ODL_USELESS_ERROR 0.95 /* with the noise: the mean would do as well */

/* Delays move by the interval between rows, and then by its halves. */
#define ODL_MOST_STEPS_OF_DELAY 16
#define ODL_HALVINGS_OF_DELAY 4

/* Stopping. */
#define ODL_NETWORK_SHARE_OF_TIME 0.4
#define ODL_DISCOVER_GRACE 0.5 /* seconds, for listing the best so far, and again for its model */

#endif
