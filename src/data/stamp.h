/* Dates and clock times. */
#ifndef ODL_DATA_STAMP_H
#define ODL_DATA_STAMP_H

#include <odelock/data.h>

/* The order of a date such as 01/02/03. Each is a bit, so that they form sets. */
enum { ODL_DMY = 1, ODL_MDY = 2, ODL_YMD = 4, ODL_ANY_ORDER = 7 };

enum { ODL_SECONDS_A_DAY = 86400, ODL_NANOSECONDS_A_SECOND = 1000000000 };

typedef struct odl_stamp {
    odl_time_kind kind;
    int64_t seconds; /* from the start of 1970 in UTC; from midnight for a clock time */
    int64_t nanoseconds;
    int32_t zone; /* in seconds ahead of UTC */
} odl_stamp;

/* For times that count in seconds from the stamp. */
odl_time_notation odl_stamp_notation(odl_stamp stamp);

/* Whether the cell is two whole numbers around a colon, which the parser takes for h:mm. */
bool odl_stamp_is_pair(const char *cell);

/* `order` is one bit. It does not bind a date whose own form shows its order. */
bool odl_stamp_parse(const char *cell, unsigned order, odl_stamp *stamp);

/* The orders under which the cell is a date or clock time; 0 if it is neither. */
unsigned odl_stamp_orders(const char *cell);

#endif
