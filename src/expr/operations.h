/* The table of rules, as loops over lanes. Every array is [lanes].
 *
 * They are always inlined: a call would cost more than most operations, and the caller may know the
 * number of lanes. */
#ifndef ODL_EXPR_OPERATIONS_H
#define ODL_EXPR_OPERATIONS_H

#include "expr/graph.h"

#include <math.h>

#define ODL_INLINED static inline __attribute__((always_inline))

/* GCC would unroll a short loop first, and then fail to vectorise it. */
#define ODL_AS_A_LOOP _Pragma("GCC unroll 1")

#define ODL_VALUE_CASE(NAME, name, operands, value, by_a, by_b)                                    \
    case ODL_OP_##NAME:                                                                            \
        ODL_AS_A_LOOP for (size_t l = 0; l < lanes; l++) {                                         \
            const double a = first[l], b = second[l];                                              \
            (void)b;                                                                               \
            result[l] = (value);                                                                   \
        }                                                                                          \
        break;

/* NOLINTNEXTLINE(readability-function-*): one case for each rule */
ODL_INLINED void odl_operate(odl_op op, const double *first, const double *second,
                             double *restrict result, size_t lanes) {
    switch (op) {
        ODL_RULES(ODL_VALUE_CASE)
    default:
        __builtin_unreachable();
    }
}

#define ODL_PARTIALS_CASE(NAME, name, operands, value, by_a, by_b)                                 \
    case ODL_OP_##NAME:                                                                            \
        ODL_AS_A_LOOP for (size_t l = 0; l < lanes; l++) {                                         \
            const double a = first[l], b = second[l], r = result[l];                               \
            (void)a, (void)b, (void)r;                                                             \
            by_first[l] = (by_a);                                                                  \
            by_second[l] = (by_b);                                                                 \
        }                                                                                          \
        break;

/* The partial derivatives of `result` by the first operand and by the second. */
/* NOLINTNEXTLINE(readability-function-*): likewise */
ODL_INLINED void odl_differentiate(odl_op op, const double *first, const double *second,
                                   const double *result, double *restrict by_first,
                                   double *restrict by_second, size_t lanes) {
    switch (op) {
        ODL_RULES(ODL_PARTIALS_CASE)
    default:
        __builtin_unreachable();
    }
}

#endif
