/* The table of rules, as loops over lanes. Every array is [lanes]. */
#ifndef ODL_EXPR_OPERATIONS_H
#define ODL_EXPR_OPERATIONS_H

#include "expr/graph.h"

void odl_operate(odl_op op, const double *first, const double *second, double *result,
                 size_t lanes);

/* The partial derivatives of `result` by the first operand and by the second. */
void odl_differentiate(odl_op op, const double *first, const double *second, const double *result,
                       double *by_first, double *by_second, size_t lanes);

#endif
