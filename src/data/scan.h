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
    size_t only_with[2];    /* numbers that need this decimal mark */
    bool groups_with[2];    /* one of those has marks between thousands */
    odl_witness twofold[2]; /* a number with this mark, which may be decimal or between thousands */
    size_t in_order[3];     /* stamps that are valid as dmy, mdy and ymd */
    odl_witness first_stamp;
    bool named_date; /* so 20240131 is a date, and not a number */
} odl_tally;

typedef struct odl_scan {
    odl_tally *columns; /* [width] */
    size_t rows;        /* with those of bare separators, up to the options' end row */
    size_t filled_rows; /* without them */
} odl_scan;

odl_status odl_scan_take(odl_records *records, const odl_header *header, size_t end_row,
                         odl_arena *arena, odl_scan *scan, odl_error *error);

/* One number makes a column of numbers, so that typos are reported and never drop it. */
odl_content odl_tally_content(const odl_tally *tally);

/* One file, and what is known about it before its values are read. */
typedef struct odl_sheet {
    odl_records records;
    odl_header header;
    odl_scan scan;
} odl_sheet;

/* The decimal mark of columns [count], or a message if their numbers do not settle it. */
odl_status odl_sheet_decimal_mark(const odl_sheet *sheet, const size_t *columns, size_t count,
                                  char *decimal, odl_error *error);

/* Likewise for the order of a column's dates. */
odl_status odl_sheet_date_order(const odl_sheet *sheet, size_t column, unsigned *order,
                                odl_error *error);

/* Fails with: FILE, line N, column NAME: "CELL" COMPLAINT. */
odl_status odl_sheet_bad_cell(const odl_sheet *sheet, size_t column, odl_witness witness,
                              const char *complaint, odl_error *error);

#endif
