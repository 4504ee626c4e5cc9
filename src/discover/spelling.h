/* From formulas to the text of equations. */
#ifndef ODL_DISCOVER_SPELLING_H
#define ODL_DISCOVER_SPELLING_H

#include "discover/formulas.h"

/* The skeleton's text with the formulas in its slots, and `given` [its parameters] for its guesses.
 * The formulas' parameters are declared after those, and a coefficient is written without its
 * sign. Free it with g_free(). */
char *odl_spell_equations(const odl_skeleton *skeleton, odl_formulas formulas, const double *given);

/* Takes the numbers of sorted formulas from their parameters as those equations declare them. */
void odl_formulas_take(odl_formulas formulas, const double *parameters);

/* For people: just the lines that have slots, with rounded numbers in place of new parameters.
 * Terms cancel by as much as their variables are remote at `points`, and the digits allow for it.
 */
char *odl_spell_formulas(const odl_skeleton *skeleton, odl_formulas formulas, odl_point_set points);

#endif
