/* A first pass over the data rows, which finds what each column holds and how it is written. */
#ifndef ODL_DATA_SCAN_H
#define ODL_DATA_SCAN_H

#include "data/header.h"
#include "data/stamp.h"

#include <odelock/table.h>

typedef enum odl_content { ODL_EMPTY, ODL_WORDS, ODL_NUMBERS, ODL_STAMPS } odl_content;

/* A cell that a message may have to point at. */
typedef struct odl_witness {
    size_t line; /* 0 if there is none */
    const char *cell;
} odl_witness;

/* Counts of a column's cells. Arrays of two are for a decimal point, then a decimal comma. */
typedef struct odl_tally {
    size_t numbers, stamps, words;
    size_t last_line;       /* with a cell that is not empty */
    size_t near_numbers;    /* words that resemble numbers */
    size_t fractions;       /* numbers that are not whole */
    size_t years;           /* numbers, from the first on, that could be years */
    size_t only_with[2];    /* numbers that need this decimal mark */
    bool groups_with[2];    /* one of those has marks between thousands */
    odl_witness twofold[2]; /* a number with this mark, which may be decimal or between thousands */
    size_t in_order[3];     /* stamps that are valid as dmy, mdy and ymd */
    odl_witness first_stamp;
    size_t pairs;          /* clock times such as 10:15 */
    size_t watch_times;    /* and such as 10:15.5 */
    odl_witness long_pair; /* one that no day has, such as 59:30 */
    bool named_date;       /* so 20240131 is a date, and not a number */
} odl_tally;

typedef struct odl_scan {
    odl_tally *columns; /* [width] */
    size_t rows;        /* with those of bare separators, up to the options' end row */
    size_t filled_rows; /* without them */
} odl_scan;

/* Of no rows as yet. The caller checks the arena. */
odl_scan odl_scan_create(const odl_header *header, odl_arena *arena);

void odl_tally_cell(odl_tally *tally, odl_witness seen, odl_arena *arena);

odl_status odl_scan_take(odl_records *records, const odl_header *header, size_t end_row,
                         odl_arena *arena, odl_scan *scan, odl_error *error);

/* One number makes a column of numbers, so that typos are reported and never drop it. */
odl_content odl_tally_content(const odl_tally *tally);

#endif
