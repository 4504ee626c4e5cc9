/* A move of the search with its held-out scores, and which of two is to be preferred. */
#ifndef ODL_FIT_RUNG_H
#define ODL_FIT_RUNG_H

#include "fit/folds.h"
#include "fit/moves.h"

/* A move is made once, on all the rows. Each fold then trains that model on without its held-out
 * rows, which takes few iterations. So the folds judge the very minimum that is kept, and their
 * scores do not vary with the luck of a start. Where other rows are there to judge it, the folds
 * are plain copies. Starts as {0}. */
typedef struct odl_rung {
    odl_move move;
    odl_candidate whole;
    size_t trained; /* folds so far */
    odl_candidate folds[ODL_FOLDS];
    double scores[ODL_FOLDS];
    odl_trace_line *line; /* NULL once the trace is full */
} odl_rung;

void odl_rung_release(odl_rung *rung);

void odl_rung_swap(odl_rung *a, odl_rung *b);

/* The mean over the first `folds`. */
double odl_rung_score(const odl_rung *rung, size_t folds);

/* Akaike's estimate of the misfit on new rows, which needs no fold: misfit e^(gamma / cells). */
double odl_rung_promise(const odl_rung *rung);

/* Whether it passes through nearly every value. It then has nothing to gain on a fold's rows, and
 * so never forgets the others. */
bool odl_rung_interpolates(const odl_rung *rung);

/* Whether it does that, or has more hidden states than so few cells can tell from noise. */
bool odl_rung_outgrows_data(const odl_rung *rung);

/* Positive if `a` is the more complex, and negative if `b` is. */
int odl_rung_compare_sizes(const odl_rung *a, const odl_rung *b);

/* The factor on a's score when it meets b, for what folds cannot show. Their rows lie among the
 * others, so they miss what an integrator gains further away. And they lack a quarter of the rows,
 * which hurts a close fit, but not one that has missed the law. Nor can they show that states are
 * spare in a test of few steps. */
double odl_rung_handicap(const odl_rung *a, const odl_rung *b);

/* Whether `rival` scores under `margin` times what `holder` does, and not by chance. */
bool odl_rung_beats(const odl_rung *rival, const odl_rung *holder, double margin);

/* The smaller takes a tie, and among equals the holder does. */
bool odl_rung_is_preferred(const odl_rung *rival, const odl_rung *holder);

/* Between two minima of one size that the folds cannot tell apart, whether `rival` fits clearly
 * better. */
bool odl_rung_wins_tie(const odl_rung *rival, const odl_rung *holder);

/* Whether its error on new rows is mostly that of its weights, which the rows leave loose. More
 * training then fits more of the disturbances, and makes that error larger. */
bool odl_rung_is_short_of_data(const odl_rung *rung);

/* Whether a polynomial seems to be the true law, and so is to take a network's place: it does as
 * well with clearly fewer determined weights, or does far better. It must also be tame, and leave
 * little but noise, unless it is far better on the training rows too. */
bool odl_rung_is_law(const odl_rung *polynomial, const odl_rung *network);

/* Gives it a line in the fit's trace. */
void odl_rung_trace(odl_rung *rung, const char *outcome);

void odl_rung_set_outcome(const odl_rung *rung, const char *outcome);

#endif
