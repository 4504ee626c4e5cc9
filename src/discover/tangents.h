/* Straight lines in place of terms that hardly bend among the data. */
#ifndef ODL_DISCOVER_TANGENTS_H
#define ODL_DISCOVER_TANGENTS_H

#include "discover/formulas.h"

/* Where x stays far from 0, a + b x^3 is a straight line too. The linear model then prefers it to
 * a + b x, whose two columns it can hardly tell apart. This gives the formulas with each such term
 * replaced by its tangent at the points' mean, and like terms gathered. The caller checks the
 * arena. */
odl_formulas odl_formulas_straightened(odl_formulas formulas, size_t variables,
                                       odl_point_set points, odl_arena *arena);

#endif
