/* The objective of a fit, and its hyperparameters.
 *
 * Output i has normal noise of variance v_i, whose correlation from row to row is rho_i. A jump
 * between windows is process noise, and parameter k has the prior N(c_k, s_k^2). Up to a factor,
 * the negative log posterior is
 *
 *     mean over cells of (a_i news)^2  +  sum over jumps of (b_j jump)^2
 *         +  u sum ((p_k - c_k) / s_k)^2
 *
 * with the news as in model/residuals.h, a_i^2 in proportion to 1 / v_i, and u the noise's variance
 * over the effective number of cells. Without rho, a network learns the slow disturbances of its
 * training rows by heart. Training re-estimates v and rho from the residuals, and u and s by
 * maximising the evidence (MacKay
 * 1992). Each argument and each result of a network has an s of its own, so one that explains
 * nothing is switched off: automatic relevance determination. */
#ifndef ODL_FIT_POSTERIOR_H
#define ODL_FIT_POSTERIOR_H

#include "expr/graph.h"

typedef struct odl_evidence {
    double unit;    /* u */
    double caution; /* multiplies what the evidence makes of u, where held-out runs know better */
    double determined;  /* the number of parameters that the data determine: MacKay's gamma */
    double saturation;  /* the share of the networks' weights among those */
    double correlation; /* rows per independent residual */
    size_t age;         /* updates since a network gained new units */
    bool is_given;      /* by the user, so that u and s stay */
} odl_evidence;

typedef struct odl_posterior {
    odl_evidence evidence;
    size_t size;                  /* of the five arrays, which follow one another from the first */
    double *output_weights;       /* [outputs]: a, with a mean square of 1 */
    double *memories;             /* [outputs]: rho */
    double *state_weights;        /* [states]: b, up to a factor; one over each state's spread */
    double *centres, *precisions; /* [parameters]: c, and 1 / s^2 */
} odl_posterior;

/* With equal noise, and priors about zero that know nothing yet. A negative `decay` leaves u to the
 * evidence. The caller checks the arena. */
odl_posterior odl_posterior_create(const odl_graph *graph, size_t outputs, double decay,
                                   odl_arena *arena);

/* Whether the news looks like noise. What rho explains may be misfit too, but a longer search then
 * more often learns a slow disturbance by heart. */
bool odl_posterior_is_white(const odl_posterior *posterior);

/* Whether the residuals themselves do: rho is near zero too. */
bool odl_posterior_leaves_noise(const odl_posterior *posterior);

/* u as training uses it. While units are new, the residuals are misfit rather than noise, and a
 * prior in proportion to them would hold the units at zero. So it starts weaker. */
double odl_evidence_weight(const odl_evidence *evidence);

/* What training has seen of its residuals, in shares of the spread. */
typedef struct odl_residual_table {
    const double *values; /* [rows][outputs], NaN where nothing was measured */
    size_t rows, outputs;
} odl_residual_table;

/* Re-estimates rho, from the plain residuals. The two after it take the news. */
void odl_posterior_find_memories(odl_posterior *posterior, odl_residual_table residuals);

/* Re-estimates a. */
void odl_posterior_weigh_outputs(odl_posterior *posterior, odl_residual_table residuals);

/* Re-estimates u and s at `parameters`. `variances` [parameters] is the diagonal of the inverse of
 * half the objective's Hessian, or NULL where that is too large to find. */
void odl_posterior_update(odl_posterior *posterior, const odl_graph *graph,
                          const double *parameters, const double *variances,
                          odl_residual_table residuals);

/* The cost of a unit weight out of a network: what a summary calls the weight decay. */
double odl_posterior_decay(const odl_posterior *posterior, const odl_graph *graph);

/* The degree of what a column of a block multiplies: 1, but for a polynomial's products. */
size_t odl_column_degree(const odl_graph *graph, const odl_parameter_block *block, size_t column);

/* The mean square of one output's residuals, or NaN if it has none. */
double odl_residual_variance(odl_residual_table residuals, size_t output);

#endif
