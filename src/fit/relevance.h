/* Which inputs a model does without. One that acts on nothing still costs weights, and gives them
 * noise to learn. */
#ifndef ODL_FIT_RELEVANCE_H
#define ODL_FIT_RELEVANCE_H

#include "fit/quality.h"

/* Sets *found to flags [inputs] in `arena`, for those that the plan's models could as well have
 * held at their means. That is none that is constant or whose delay was given. NULL if there are
 * none, or if no other helps either. The plan has all the inputs, and quality [outputs]. */
odl_status odl_find_idle_inputs(const odl_plan *plan, const odl_output_quality *quality,
                                odl_arena *arena, const bool **found, odl_error *error);

#endif
