/* Dates and clock times. */
#ifndef ODL_DATA_STAMP_H
#define ODL_DATA_STAMP_H

#include <odelock/base.h>

/* The order of a date such as 01/02/03. Each is a bit, so that they form sets. */
enum { ODL_DMY = 1, ODL_MDY = 2, ODL_YMD = 4, ODL_ANY_ORDER = 7 };

enum { ODL_SECONDS_A_DAY = 86400 };

typedef enum odl_stamp_kind { ODL_CLOCK, ODL_DATE, ODL_ZONED_DATE } odl_stamp_kind;

typedef struct odl_stamp {
    odl_stamp_kind kind;
    int64_t seconds; /* from the start of 1970 in UTC; from midnight for a clock time */
    int64_t nanoseconds;
} odl_stamp;

/* `order` is one bit. It does not bind a date whose own form shows its order. */
bool odl_stamp_parse(const char *cell, unsigned order, odl_stamp *stamp);

/* The orders under which the cell is a date or clock time; 0 if it is neither. */
unsigned odl_stamp_orders(const char *cell);

#endif
