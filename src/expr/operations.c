#include "expr/operations.h"

#include <math.h>

#define VALUE_LOOP(NAME, name, operands, value, by_a, by_b)                                        \
    static void value_of_##NAME(const double *first, const double *second,                         \
                                double *restrict result, size_t lanes) {                           \
        for (size_t l = 0; l < lanes; l++) {                                                       \
            const double a = first[l], b = second[l];                                              \
            (void)b;                                                                               \
            result[l] = (value);                                                                   \
        }                                                                                          \
    }
ODL_RULES(VALUE_LOOP)

#define PARTIALS_LOOP(NAME, name, operands, value, by_a, by_b)                                     \
    static void partials_of_##NAME(const double *first, const double *second,                      \
                                   const double *result, double *restrict by_first,                \
                                   double *restrict by_second, size_t lanes) {                     \
        for (size_t l = 0; l < lanes; l++) {                                                       \
            const double a = first[l], b = second[l], r = result[l];                               \
            (void)a, (void)b, (void)r;                                                             \
            by_first[l] = (by_a);                                                                  \
            by_second[l] = (by_b);                                                                 \
        }                                                                                          \
    }
ODL_RULES(PARTIALS_LOOP)

#define LOOPS(NAME, ...) [ODL_OP_##NAME] = {value_of_##NAME, partials_of_##NAME},
static const struct {
    void (*value)(const double *, const double *, double *, size_t);
    void (*partials)(const double *, const double *, const double *, double *, double *, size_t);
} loops[ODL_OP_COUNT] = {ODL_RULES(LOOPS)};

void odl_operate(odl_op op, const double *first, const double *second, double *result,
                 size_t lanes) {
    loops[op].value(first, second, result, lanes);
}

void odl_differentiate(odl_op op, const double *first, const double *second, const double *result,
                       double *by_first, double *by_second, size_t lanes) {
    loops[op].partials(first, second, result, by_first, by_second, lanes);
}
