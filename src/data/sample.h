/* The first records of a file, under the separator that suits them. */
#ifndef ODL_DATA_SAMPLE_H
#define ODL_DATA_SAMPLE_H

#include "base/arena.h"
#include "data/records.h"

typedef struct odl_sample {
    odl_record *rows; /* [count], none of them empty */
    size_t count;
} odl_sample;

/* Whether the cell is a number, a date or a clock time. */
bool odl_is_value(const char *cell);
bool odl_record_has_value(const odl_record *record);

/* `separator` is 0 to have it worked out. Either way, `records` is left with it. */
odl_status odl_sample_take(odl_records *records, char separator, odl_arena *arena,
                           odl_sample *sample, odl_error *error);

#endif
