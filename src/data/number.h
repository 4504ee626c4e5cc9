/* Numbers as people write them. */
#ifndef ODL_DATA_NUMBER_H
#define ODL_DATA_NUMBER_H

#include <stdbool.h>

/* A number in the spelling of C. */
typedef struct odl_number {
    char text[400]; /* holds the largest double written out in full */
    bool grouped;   /* it had a point or comma between thousands */
    bool whole;     /* it had neither a decimal mark nor an exponent */
} odl_number;

/* Whether `cell` is a number when its decimal mark is `decimal`, which is '.' or ','. */
bool odl_number_scan(const char *cell, char decimal, odl_number *number);

/* Whether it is one under either mark. */
bool odl_is_number(const char *cell);

/* Whether it was probably meant as one, like "1.o5", "O.5", "12 V", "inf" and "#DIV/0!". */
bool odl_resembles_number(const char *cell);

/* Whether it is empty, or a word for a missing value. */
bool odl_is_missing(const char *cell);

#endif
