/* Subsets with their inner parameters at the least squares, and not just a linear step from a grid.
 * On clean data, the error of that step would hide the one right term among many that nearly fit.
 */
#ifndef ODL_DISCOVER_POLISH_H
#define ODL_DISCOVER_POLISH_H

#include "discover/regression.h"

typedef struct odl_offer {
    odl_formulas terms; /* of its slot */
    double misfit;      /* what it should add to the deviance, over the correlation */
    double penalty;
    size_t size;   /* its parameters */
    odl_tier tier; /* whose search found it */
} odl_offer;

static inline double odl_offer_cost(const odl_offer *offer) {
    return offer->misfit + offer->penalty;
}

typedef ODL_LIST(odl_offer) odl_offers;

/* By cost. */
void odl_offers_sort(odl_offers offers);

/* The terms of a solved subset, with their inner parameters moved by its steps. */
odl_formulas odl_subset_terms(const odl_library *library, const odl_solved_subset *solved,
                              size_t slot, odl_arena *arena);

/* Gauss-Newton steps for the offers that have inner parameters of their own. `weight` is as in
 * odl_subset_problem. The caller checks the arena. */
void odl_offers_polish(const odl_slot_model *model, const odl_library_plan *plan, double weight,
                       double present_misfit, odl_offers offers, odl_arena *arena);

#endif
