/* Finds the best model of each order, for the search's present onsets.
 *
 * A free run's likelihood has many local optima, so each order is started in several ways: by the
 * subspace method, by ARX, from a lower order with the mode that it lacks most, from a higher one
 * without the mode that it needs least, and from what an earlier pass found. */
#ifndef ODL_LINEAR_ORDERS_H
#define ODL_LINEAR_ORDERS_H

#include "linear/search.h"
#include "linear/subspace.h"

/* Models that were fitted alike: to whitened residuals, or to plain ones. */
typedef struct odl_family {
    bool whitened;
    odl_fitted *members; /* [most_states + 1], by order; some are missing */
} odl_family;

/* The subspace method's results for the present onsets. Any may be NULL. */
typedef struct odl_starts {
    const odl_subspace *subspaces[2], *arx[MOST_ARX_ORDER];
} odl_starts;

/* Check the search's arena after these two. */
odl_family odl_family_create(const odl_search *search, bool whitened);
odl_starts odl_starts_create(odl_search *search);

/* The member with the best BIC, or of the order that the user fixed. It may be missing. */
odl_fitted *odl_family_winner(const odl_search *search, const odl_family *family);

/* The member with the best score. In a plain family, that is one which has spent no modes on a
 * disturbance. It may be missing. */
odl_fitted *odl_family_likeliest(const odl_search *search, const odl_family *family);

/* Refines only the most promising of the starts, which gives a fair model quickly. */
odl_status odl_scout_orders(odl_search *search, const odl_starts *starts, odl_family *family);

/* The members of `seeds` are starts too, whatever their onsets. */
odl_status odl_sweep_orders(odl_search *search, const odl_starts *starts, const odl_family *seeds,
                            odl_family *family);

/* `modal` without one of the modes that odl_modal_modes lists. NULL if the arena fails. */
odl_modal *odl_without_mode(const odl_modal *modal, const odl_timeline *timeline, size_t mode,
                            odl_arena *arena);

#endif
