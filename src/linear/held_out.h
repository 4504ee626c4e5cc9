/* The last word: free runs over rows that a model was not fitted to.
 *
 * Evidence proposes the winner of the whitened family, which is the more efficient if the model
 * class holds the plant, and then that of the plain one. A proposal falls if another finalist does
 * clearly better on held-out rows, and gives way to a lower order that surely does as well. */
#ifndef ODL_LINEAR_HELD_OUT_H
#define ODL_LINEAR_HELD_OUT_H

#include "linear/orders.h"

/* `whitened` may have no members. *chosen is a member of either, or NULL if neither has a winner.
 */
odl_status odl_choose_on_held_out(odl_search *search, const odl_family *whitened,
                                  const odl_family *plain, const odl_fitted **chosen);

#endif
