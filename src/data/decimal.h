/* Between doubles and decimals, exactly and in any locale.
 *
 * These give what strtod() and printf() do, several times sooner: those were most of the time of a
 * prediction. Since 10^k = 5^k 2^k, and 5^k fits in 64 bits up to k = 27, numbers of the sizes that
 * people measure convert in 128-bit integers. All others go to the C library. */
#ifndef ODL_DATA_DECIMAL_H
#define ODL_DATA_DECIMAL_H

#include "data/number.h"

/* The nearest double, which is infinite if the number is too large. */
double odl_number_value(const odl_number *number);

/* A number or a time as text, held by value. */
typedef struct odl_spelling {
    char text[48];
} odl_spelling;

/* As %g has it, with the fewest digits that read back exactly. NaN is "NA". */
odl_spelling odl_number_spell(double value);

#endif
