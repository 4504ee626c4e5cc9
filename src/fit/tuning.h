/* Every constant of the default fit, with its reason. Errors are in shares of an output's spread.
 */
#ifndef ODL_FIT_TUNING_H
#define ODL_FIT_TUNING_H

/* The pace of the data. A change is one by about a spread. */
/* In variance: a difference that is this clear measures the signal. */
#define ODL_CHANGE_OVER_NOISE 30
/* A move takes an input this share of its range from where the last one left it, which noise does
 * not. A step test has at most so many: a staircase up and down, or a few bumps of each input. */
#define ODL_LEAST_MOVE 0.05
#define ODL_MOVES_IN_STEP_TEST 25
#define ODL_FEWEST_ROWS_AT_REST 4 /* before the first move; fewer cannot show it */
#define ODL_SCATTER_AT_REST 2     /* times the noise, which four rows pass by chance once in 130 */
/* The time constants over which a first-order lag's squared rate falls to half. */
#define ODL_LAGS_IN_TRANSIENT 2.5
/* A direct term or a drift has no time constant, and must not make the pace a single row. */
#define ODL_LEAST_SHARE_OF_TRANSIENT 0.125
/* Of rk4: coarse, since the guard refines what proves too coarse. */
#define ODL_STEPS_PER_CHANGE 1.5
#define ODL_MOST_STEPS_PER_ROW 4 /* past this, uneven rows are cheaper with an adaptive solver */
#define ODL_ROWS_PER_ADAPTIVE_CHANGE 30 /* and past this, even ones are: a step covers many */
#define ODL_TRIAL_STEPS_PER_ROW 2000    /* weights that need more are wild, and should fail soon */
#define ODL_STIFF_TRIAL_STEPS_PER_ROW                                                              \
    100 /* likewise, of the implicit solver that the fit picks                                     \
         */

/* A fixed step times the fastest pole. rk4 is stable up to 2.8, and errs by reach^4 / 120 a radian.
 */
#define ODL_REACH_IN_TRAINING 1.5
#define ODL_REACH_OF_EXACT_MODELS 0.2
#define ODL_MOST_STEPS_FOR_POLES 32

/* A polynomial's step is halved while its error is over this share of the misfit. */
#define ODL_ERROR_OF_COARSE_STEP 0.25
#define ODL_MOST_HALVINGS 4          /* each divides rk4's error by 16 */
#define ODL_MISFIT_OF_FINE_STEP 1e-6 /* no network gets so close */

/* Windows. Over a change or two, even a poor model has a smooth cost. */
#define ODL_CHANGES_PER_WINDOW 1.5
#define ODL_SHORTEST_WINDOW 4
#define ODL_LONGEST_FIRST_WINDOW 200
#define ODL_WINDOWS_IN_SHORT_SERIES 6 /* such a series is run whole */
#define ODL_ROWS_PER_NODE_STATE 10    /* with fewer, the nodes fit what the weights should */
#define ODL_WINDOW_GROWTH 4
#define ODL_WINDOWS_IN_GAP 2 /* a longer pause in the rows breaks their chain */
/* An opening that leaves more is tried from shorter windows too. */
#define ODL_MISFIT_OF_GOOD_OPENING 0.02
#define ODL_ERROR_IN_PHASE 0.1 /* a linear model that runs so well needs no loose windows */
#define ODL_LOOSE_CONTINUITY 1 /* see odl_stage */
#define ODL_TIGHT_CONTINUITY 30
#define ODL_LOOSE_STATE_PRIOR 0.3
#define ODL_PINNED 1e4              /* times a jump's weight, for a shared start and for a store */
#define ODL_LEAST_STATE_SPREAD 1e-2 /* keeps a state that stands still from infinite weights */
#define ODL_MOST_NODE_BYTES ((size_t)256 << 20)

/* Warm-ups. The search uses a safe one, and the model keeps the shortest that is nearly as good. */
#define ODL_SHORTEST_SAFE_WARMUP 10 /* averages noise down to a third */
#define ODL_LONGEST_SAFE_WARMUP 50
#define ODL_WARMUP_CELLS_PER_STATE 8 /* slow modes look alike over fewer */
#define ODL_RINGINGS_IN_WARMUP 0.5   /* and so do neighbouring resonances */
#define ODL_WARMUPS_IN_SERIES 5      /* the rest is left to predict */
#define ODL_WARMUP_MARGIN 1.03
/* So many series share a start if their first states have this share of the variance of all. */
#define ODL_FEWEST_STARTS 3
#define ODL_SCATTER_OF_ONE_START 0.2

/* The prior and the evidence; see posterior.h. */
#define ODL_FIRST_SHARPNESS 1.5 /* the spread of a hidden unit's argument, at which tanh bends */
/* Each further one of a product makes its weight so much smaller. */
#define ODL_DEVIATION_OF_FACTOR 0.3
#define ODL_GROWTH_DEVIATION 1.0 /* e-folds over a series, of a driven plant's linear term */
/* The share of the cost that a step must gain to take a stable pole all the way to zero; see
 * add_stability(). */
#define ODL_PRICE_OF_REACHING_ZERO 0.03
#define ODL_BIAS_DEVIATION 30         /* next to flat */
#define ODL_LEAST_SHARE_OF_NOISE 1e-3 /* so that one exact output does not take all the weight */
#define ODL_ROWS_FOR_CORRELATION 4000
#define ODL_CORRELATION_LAGS 32
/* The share of the cells that counts as left over by the parameters. */
#define ODL_LEAST_FREEDOM 0.1
#define ODL_MOST_PRIOR_SHARE 0.5      /* of the misfit */
#define ODL_LEAST_UNIT 1e-16          /* rounding */
#define ODL_GUESSED_DETERMINATION 0.5 /* where the Hessian is not known */
#define ODL_POOLING 0.01 /* a group's usual size counts as this many determined parameters */
#define ODL_MOST_DEVIATION 100
#define ODL_LEAST_DEVIATION 1e-3
#define ODL_LEAST_BIAS_DEVIATION 0.3 /* units without biases are odd functions */
#define ODL_LEAST_POOLED_DEVIATION 0.02
#define ODL_FASTEST_LOOSENING 4  /* of a variance, in one update */
#define ODL_FASTEST_TIGHTENING 2 /* slower, since a weight that is switched off stays off */
#define ODL_FASTEST_PRUNING 100  /* the same, for a product of a polynomial */
#define ODL_LEAST_DEVIATION_OF_PRODUCT 1e-6 /* under the standard errors that precise data give */
#define ODL_UPDATES_TO_SETTLE 2 /* new units need a few steps to show what they can do */
#define ODL_FIRST_TRUST 0.01    /* see odl_evidence_weight() */
#define ODL_TRUST_GROWTH 2.5    /* in each update */
#define ODL_STEPS_PER_UPDATE 3
/* With fewer, a prior for each weight makes errors up to twice as large. */
#define ODL_MANY_STATES 6
#define ODL_WHITE_SHARE 0.01 /* of the residuals' variance, at the least: keeps rho from 1 */
#define ODL_RESIDUALS_FOR_A_PARAMETER 20 /* independent ones, at which whitening is halved */
/* The evidence knows only the runs of training, and new ones go elsewhere. On the systems of
 * bench/systems.py, 3 to 10 do about alike, and 1 and 30 are a fifth worse. */
#define ODL_DECAY_OVER_EVIDENCE 4.0
#define ODL_CAUTION_STEP 10
#define ODL_DEAD_UNIT 1e-4 /* its weights in times its weights out */

/* Minimisers. */
#define ODL_FIRST_DAMPING 1e-2
#define ODL_FIRST_NODE_DAMPING 1e-4
#define ODL_WEIGHTS_THAT_SUIT_LM 1500 /* its Gram matrix costs their square for each cell */
#define ODL_MOST_WEIGHTS_FOR_LM 8000  /* half a gigabyte a matrix */
#define ODL_MOST_JACOBIAN_BYTES ((size_t)128 << 20) /* a larger one is not held */
/* Rows times weights. Below it, threads meet every few microseconds and hold each other up. */
#define ODL_LEAST_SHARED_WORK 50000
/* See pooling.h. Outputs times weights: from here on, the Gram matrix is most of the work. */
#define ODL_LEAST_POOLED_SIZE 9000
#define ODL_MOST_POOLED_ROWS 4       /* with more, the tangents would be most of the work */
#define ODL_CHANGES_IN_POOL 0.7      /* a pool of c changes loses c^2 / 12 of the curvature */
#define ODL_LEAST_POOLED_MISFIT 0.01 /* closer fits hang on the fine detail that pools lose */
#define ODL_LBFGS_PER_LM 12          /* iterations of like worth */
#define ODL_LOOSE_ITERATIONS 15
#define ODL_RUNG_ITERATIONS 25
#define ODL_FOLD_ITERATIONS 15 /* with 6, a fold remembers the rows that it is judged on */
#define ODL_FINAL_ITERATIONS 300
#define ODL_FEWEST_ITERATIONS 3
#define ODL_SEARCH_GAIN 2e-2 /* over ten iterations, below which a stage has stalled */
#define ODL_FINAL_GAIN 2e-3
#define ODL_FEWEST_LBFGS_ITERATIONS 500
#define ODL_ADAM_ITERATIONS 4000
#define ODL_PLAIN_ITERATIONS 2000
#define ODL_WIDTH_FOR_DESCENT 50 /* first-order methods need units to spare */

/* After the search, in shares of a full training. */
#define ODL_EFFORT_OF_RESTART 0.08
#define ODL_EFFORT_ON_SAMPLE 0.2
#define ODL_EFFORT_ON_THINNED 0.4
#define ODL_EFFORT_OF_RETRAINING 0.3 /* under another solver */
#define ODL_NOISELESS_MISFIT 3e-4    /* below this, iterations and not noise limit the error, */
#define ODL_EFFORT_WITHOUT_NOISE 3   /* so there are this many times more */
/* A winner with more misfit than the first, and a score of so many times that, is not trained on.
 */
#define ODL_MISFIT_OF_DISTURBANCE 0.01
#define ODL_SCORE_OVER_MISFIT 2.0
#define ODL_EFFORT_SHORT_OF_DATA 0.08 /* its retraining, if the guard refines its solver */
#define ODL_EFFORT_OF_CLOSING 0.2
#define ODL_CLOSED_CONTINUITY 3000
#define ODL_CLOSING_MARGIN 0.9
#define ODL_SETBACK 1.3 /* training that makes free runs so much worse is undone */
#define ODL_MOST_GUARD_ROUNDS 5
#define ODL_RESTARTS_AT_ONCE 16

/* Work, in processor cycles. It is counted and never timed, so that a fit repeats. */
#define ODL_WORK_FOR_1000_CELLS 6e9 /* a couple of seconds */
#define ODL_WORK_EXPONENT 0.7       /* more rows need fewer iterations */
#define ODL_SEARCH_SHARE 0.6        /* of the work, and of a time limit */
#define ODL_INHERITED_SHARE 0.5     /* of what a search leaves, for the training after it */
#define ODL_STEP_CYCLES 1500        /* these were fitted to timings */
#define ODL_GRADIENT_CYCLES 4
#define ODL_TANGENT_CYCLES 11
#define ODL_CHAIN_CYCLES 0.5
#define ODL_GRAM_CYCLES (1 / 24.)
#define ODL_STEPS_IN_ADAPTIVE_ROW 5 /* unless more have been counted */

/* What the search sees of a large data set. */
#define ODL_SAMPLED_CELLS 6000 /* pin down a few hundred weights */
#define ODL_FEWEST_SAMPLED_ROWS 1200
#define ODL_SAMPLED_CHANGES 50
#define ODL_WORTH_SAMPLING 1.5 /* times the sample's rows */
#define ODL_SAMPLED_PIECES 8
/* Time constants of a resonance. In a short piece, the free start absorbs errors near its
 * frequency. */
#define ODL_RINGINGS_IN_PIECE 8
#define ODL_UNSEEN_PER_SAMPLED 2 /* rows that judge, for each that trains */
#define ODL_FEWEST_THINNED_ROWS 2000
#define ODL_FEWEST_THINNED_ROWS_IN_SERIES 100
#define ODL_THINNING_ERROR 5e-3     /* of a straight line over the rows that are merged */
#define ODL_THINNING_OVER_NOISE 1.3 /* or that error is mostly noise, */
#define ODL_ROUGHEST_THINNED 0.1    /* unless it is so large that it may be the signal */
#define ODL_MOST_GUARDED_ROWS 100000

/* The ladder. */
#define ODL_FEWEST_ROWS_TO_SPLIT 12
#define ODL_FEWEST_MOVES 3        /* in a round, however little work is left */
#define ODL_RUNGS_ON_ALL_FOLDS 15 /* if the work allows fewer, half the folds are used */
#define ODL_FIRST_WIDTH 8         /* 12 and 16 did worse on the systems of bench/systems.py */
#define ODL_UNITS_PER_STATE 3
#define ODL_MOST_WIDTH 64
#define ODL_MOST_GROWN_STATES 30
#define ODL_SATURATION 0.4 /* the share of determined weights at which a wider network is tried */
/* Networks start on the linear model of least error times order^this. */
#define ODL_KNEE_POWER 0.4
#define ODL_PRICE_OF_STATE 1.1 /* or, up to a modest order, times this for each state */
/* Its states already explain much, and a weight costs more for each. */
#define ODL_WIDEST_ON_LINEAR 12
/* On more, one as wide as they ask for would take all the work. */
#define ODL_MOST_COLUMNS_FOR_NETWORK 12
#define ODL_MOST_FREE_POLES 2     /* beyond the columns, if it has no inputs */
#define ODL_BLIND_ERROR 0.4       /* a linear model that errs by more may have missed states, */
#define ODL_SPARE_LAGS 3          /* so networks also start with these: a lag and a resonance */
#define ODL_MOST_STATES_OF_STEP 8 /* with more, it may mimic a cycle that the step set off */
/* A linear model with up to this times the error of a row ahead, or of a rival, fits as well. */
#define ODL_NEARLY_NOISE 1.2
#define ODL_PROMISING 0.98 /* see odl_rung_promise(): a larger model must gain this, */
#define ODL_HOPELESS 2.0   /* and any must be within this of the best */
/* On the score of a test of few steps; see odl_rung_handicap(). */
#define ODL_PRICE_OF_SPARE_STATE 1.6
#define ODL_SLACK_OF_FEWER_STATES 1.15 /* in promise: openings have not quite converged */
#define ODL_MOST_CLIMBS 5        /* from new weights; a fourth seldom finds a better minimum */
#define ODL_MOST_BLIND_CLIMBS 12 /* few openings find the states that a linear model missed */
#define ODL_NEARLY_WHITE 1.5     /* rows per independent residual */
#define ODL_OVERDRAFT 2 /* times the search's work, for more climbs while the score is blind */
/* Rungs meet on score * promise^this. On short, disturbed records, 0.25 to 0.4 lower errors by a
 * tenth; on long ones it changes little. */
#define ODL_POWER_OF_PROMISE 0.25
#define ODL_MARGIN 0.98           /* by which a rung must beat one of its size, */
#define ODL_MARGIN_OF_LARGER 0.95 /* and a smaller one */
#define ODL_FAR_BETTER_FIT 0.4    /* in promise, with which any lead on the folds counts */
#define ODL_GAIN_FOR_RETRY 0.7    /* after which moves that have failed are tried again */
#define ODL_CLEAR_GAIN 0.8   /* worth another round, even without a win over the linear model */
#define ODL_EXACT_SCORE 1e-4 /* a linear model that is this good is the truth */
#define ODL_SUFFICIENT_SCORE 1e-3 /* and a network that is this good needs only more training */
#define ODL_MISFIT_OF_WHOLE_STATE 0.01 /* no model that lacks a state gets so close */
#define ODL_FASTEST_LAG 3              /* of a new state, per change */
#define ODL_ROWS_OF_FALSE_DELAY 3      /* the most that one lag takes over */
#define ODL_RANGE_OF_LAGS 15
#define ODL_NEW_DAMPING_RATIO 0.3 /* of a new resonance: broad, so that it finds the true one */
/* E-folds, after which an unstable plant's run is all disturbance. */
#define ODL_GROWTH_IN_A_RUN 2

/* Polynomials. One that is the true law is exact far from the data, and any other is wild there. */
#define ODL_MOST_CUBIC_WEIGHTS 250     /* of products: four states and an input */
#define ODL_MOST_QUADRATIC_WEIGHTS 600 /* ten states */
#define ODL_SLACK_OF_POLYNOMIAL 1.2    /* its first promise over the network's, worth the folds */
/* A true law has fewer determined weights than a network that fits as well, by this share. On
 * bench/systems.py, its test error is then 0.05 to 1.2 times the network's; else up to 50 times. */
#define ODL_SPARSITY_OF_LAW 0.75
#define ODL_MISFIT_OF_LAW 0.02 /* the most that it leaves, unless that is white noise */
#define ODL_EVIDENT_LAW 0.5    /* times the network's promise: no mimic fits so much better */

/* Continuation in time; see continuation.h. */
#define ODL_HORIZON_GROWTH 1.25 /* at the least; with 2, a third of stiff reactions are lost */
#define ODL_CONTINUATION_ITERATIONS 10
#define ODL_RIVAL_STARTS 3
#define ODL_SHARE_OF_LARGEST_WEIGHT 0.2 /* with 0.07, terms that show late are never found */
#define ODL_DRIFT_IN_HORIZON 0.1        /* in spreads, by each term */
/* The last stage's misfit stands for the noise, within these bounds. */
#define ODL_LEAST_ASSUMED_NOISE 1e-4
#define ODL_MOST_ASSUMED_NOISE 0.03

/* Integrators; see integrator.h. An output may be a level if a linear model with one hidden state
 * has a lag of the first share of a series. One without must have the second, or the lag is a
 * drift's. */
#define ODL_LAG_OF_LEVEL 0.3
#define ODL_LEAST_LAG_OF_LEVEL 0.1
/* In spreads. With a smaller mean, an input's integral is not mistaken for a clock. */
#define ODL_MEAN_FLOW_OF_STORE 0.25
#define ODL_UNEXPLAINED_BY_STORE 0.3 /* of an output's variance, by a straight line */
/* A store sweeps its whole range, and a curve over that has several bends. So its units begin this
 * much sharper than others, and nearly blind to the inputs. */
#define ODL_SHARPNESS_OVER_STORE 3.0
#define ODL_DEVIATION_BESIDE_STORE 0.1
#define ODL_SHARPNESS_OF_FRICTION 24.0 /* likewise, for a position: dry friction is a step */
/* Where the two score alike, a model without a true integrator errs 2 to 30 times as much on the
 * new runs of bench/systems.py. */
#define ODL_HANDICAP_OF_INTEGRATOR 1.5
#define ODL_MISS_OF_INTEGRATOR 0.01 /* in training, which is too small to tell against one */
#define ODL_FROZEN 1e40             /* the precision of a weight that must not move */

/* Laps; see laps.h. The first four are RMS differences between rows. */
#define ODL_CHANGE_IN_LAP 1.0
#define ODL_CHANGE_BETWEEN_LAPS 0.15 /* allows for a tenth of noise */
#define ODL_CHANGE_OF_BLOCK 0.3      /* the same, in the worst part of a lap */
#define ODL_CHANGE_OF_EMPTY_CELL 0.2
#define ODL_SETTLING_SHARE 0.125 /* of a series, in which laps need not be alike yet */
#define ODL_FEWEST_LAPS 1.5
#define ODL_REPLAYED_SHARE 0.9 /* of a series, that an earlier one must cover */
/* That the search sees of a series. With 100, noise hides a linear plant's weaker modes. */
#define ODL_FEWEST_ROWS_OF_LAPS 250
/* With fewer, a plant's memory is as long as a lap, and only the return from lap to lap shows it.
 */
#define ODL_FEWEST_CHANGES_IN_LAP 12

/* Outages; see outages.h. An input is on a clock if the second share of its intervals lie within
 * the first of their median. */
#define ODL_JITTER_OF_CLOCK 0.5
#define ODL_SHARE_ON_TIME 0.8
/* In spreads. With less, holding the input costs less than a cut. */
#define ODL_CHANGE_IN_OUTAGE 0.2
#define ODL_ROWS_BETWEEN_OUTAGES 50   /* on average: each piece loses its warm-up */
#define ODL_LONGER_OUTAGE 1.1         /* than another, by more than jitter */
#define ODL_SHARE_BETWEEN_OUTAGES 0.5 /* of the rows, which must be left */

/* Scores. */
#define ODL_LEAST_ERROR 1e-8
#define ODL_LEAST_SHARE_OF_ERROR 0.03 /* one exact output must not make up for a poor one */
#define ODL_ERROR_WITHOUT_SKILL 0.8
/* The root of 3 for four folds, and more as they start from the whole. */
#define ODL_JACKKNIFE 2.0
#define ODL_BLOWN_UP 10
/* A model is wild if it blows up under inputs that swing so many times as far. A linear one then
 * errs by one spread, and a cubic one by seven. */
#define ODL_STRESS 2.0
#define ODL_PRICE_OF_WILDNESS 2 /* times its score: a tame rival wins unless it is far worse */
/* That price also falls on a model that determines as many numbers as a fold has cells, */
#define ODL_INTERPOLATION 0.75
/* and, without inputs, on n states of which some are hidden, in fewer than this times n^2 cells. */
#define ODL_CELLS_FOR_HIDDEN_STATES 8
#define ODL_GOOD_ERROR 0.3 /* the horizon ends where the error passes this */
/* Free runs that err by more than their windows are worth tying. */
#define ODL_DRIFT_OVER_MISFIT 1.3

/* Skill: the logarithm of a baseline's error over the model's must pass both of these. */
#define ODL_LEAST_SKILL 0.05
#define ODL_SKILL_BY_CHANCE 2.0 /* over the root of the number of independent errors */
#define ODL_WORST_FOLD 1.5      /* so that one extrapolation does not undo the other folds */
#define ODL_EVIDENT_ERROR 0.05  /* no model follows noise so closely for long */

/* The grade, and the signs of what made it poor. */
#define ODL_GOOD_MISS 0.15
#define ODL_FAIR_MISS 0.5
#define ODL_WILD_FOLD 5      /* times the median fold's error, or the error in training */
#define ODL_NOISE_ALONE 0.7  /* roughness; that of a signal with four rows to its period is 1 */
#define ODL_STILL_SHARE 0.6  /* of the rows, at which a setting has not changed */
#define ODL_JUMP 0.3         /* its changes, which a coarse sensor's are well under */
#define ODL_LONG_RUN_DRIFT 2 /* error in training over the held-out one, that is worth telling */
#define ODL_FEW_ROWS 40

/* Screening. */
#define ODL_MOST_OUTLIERS 0.05   /* of a column's values; more are a part of the signal */
#define ODL_LONGEST_DROPOUT 3    /* rows */
#define ODL_OUTLIER_DEVIATIONS 7 /* normal noise passes this once in 4e11 */
/* Of a spike's height: how near its neighbours lie to it or to their median. */
#define ODL_ABRUPT 0.02
/* An output's answer to a pulse is taken to be at most this times the pulse, each in its own range;
 * or this times its square, if the pulse leaves the range. */
#define ODL_ANSWER_TO_PULSE 2
#define ODL_LEAST_OUTLIER 0.05
/* Their share of the squared residuals that is worth a new fit. */
#define ODL_MATERIAL_OUTLIERS 0.25
#define ODL_SPIKE_IN_INPUT 3 /* ranges; lower ones are seldom worth another fit */
#define ODL_FEWEST_ROWS_OF_COUNTER 8
#define ODL_LOGARITHMIC_RANGE 20   /* over less, a logarithm is too nearly straight to matter */
#define ODL_LOGARITHMIC_MARGIN 0.1 /* in log-likelihood per cell */
/* An input is idle if held-out errors rise by less than the first without it, and no run moves by
 * the second times those errors. Nineteen in twenty that act on nothing pass both. */
#define ODL_RISE_WITHOUT_IDLE_INPUT 1.1
#define ODL_PEAK_OF_IDLE_INPUT 5
/* In log-likelihood per cell: about what an idle input earns from noise. */
#define ODL_NO_WORSE 0.02
#define ODL_HARMLESS 1.1 /* dropping a column must leave the others' errors within this */

/* Plateaus; see plateaus.h. A code lies this many of the other values' ranges away from them, */
#define ODL_ISOLATION_OF_CODE 0.25
#define ODL_ISOLATION_OF_EVIDENT_CODE 10 /* or this many, if it only opens a series, */
#define ODL_LEVELS_TO_CODE 10            /* and this many of their least steps */
#define ODL_MOST_FAULTY 0.3              /* of a column's values; more are a part of the signal */
#define ODL_UNUSUAL_SHARE 0.1 /* of an input's values, on either side, which may explain a code */
/* Rows in which an input is in a standby's band and the output is not, as while it is on its way,
 * for each row of the standby. */
#define ODL_STRAYS_IN_BAND 0.1
#define ODL_SHORTEST_STUCK 8       /* rows; a coarse sensor rests for fewer at any peak */
#define ODL_CHANCE_OF_PLATEAU 1e-3 /* in a whole column */
#define ODL_ZIGZAGS_OF_NOISE 0.01  /* a row; white noise alone has 0.42 */
#define ODL_FLANK 4                /* steps beside a plateau, which show a sensor on the move */
#define ODL_JUMP_FROM_PLATEAU 2    /* times the tallest step after it */
#define ODL_FEWEST_READINGS 20     /* that show an instrument's own clock */

#endif
