/* One file or frame, and what is known about it before its values are read. */
#ifndef ODL_DATA_SHEET_H
#define ODL_DATA_SHEET_H

#include "data/scan.h"

#define ODL_NO_COLUMN SIZE_MAX

typedef struct odl_sheet {
    const char *name; /* fit for a message */
    odl_header header;
    odl_scan scan;

    odl_stream stream;
    odl_records records; /* of text */
    bool is_frame;
    odl_frame frame;
    const char ***words; /* [width][word_count] of a frame's columns of words */
} odl_sheet;

/* Close `sheet` even if this fails. */
odl_status odl_sheet_open(odl_sheet *sheet, const odl_table_source *source,
                          const odl_table_options *options, odl_arena *arena, odl_error *error);
void odl_sheet_close(odl_sheet *sheet);

/* NULL if the column's cells are text. */
static inline const odl_frame_column *odl_sheet_typed(const odl_sheet *sheet, size_t column) {
    const odl_frame_column *typed = sheet->is_frame ? &sheet->frame.columns[column] : NULL;
    return typed && typed->type != ODL_CELLS_WORDS ? typed : NULL;
}

static inline bool odl_sheet_is_index(const odl_sheet *sheet, size_t column) {
    return sheet->is_frame && sheet->frame.columns[column].is_index;
}

/* The unit of time that the column's type, its name or the row below the names gives, if any. */
odl_time_unit odl_sheet_time_unit(const odl_sheet *sheet, size_t column);

/* The decimal mark of columns [count], or a message if their numbers do not settle it. */
odl_status odl_sheet_decimal_mark(const odl_sheet *sheet, const size_t *columns, size_t count,
                                  char *decimal, odl_error *error);

/* Likewise for the order of a column's dates. */
odl_status odl_sheet_date_order(const odl_sheet *sheet, size_t column, unsigned *order,
                                odl_error *error);

/* What a time such as 10:15 is. */
typedef enum odl_pair {
    ODL_HOURS_MINUTES,
    ODL_MINUTES_SECONDS,
    ODL_PRESUMED_HOURS_MINUTES, /* as a time of day would be, though nothing shows it */
} odl_pair;

/* Likewise for that. */
odl_status odl_sheet_pair(const odl_sheet *sheet, size_t column, odl_pair *pair, odl_error *error);

/* Fails with: FILE, line N, column NAME: COMPLAINT. Of a frame it gives the row, from 0. */
__attribute__((format(printf, 5, 6))) void odl_sheet_complain(const odl_sheet *sheet, size_t column,
                                                              size_t line, odl_error *error,
                                                              const char *format, ...);
#define ODL_SHEET_FAIL(sheet, column, line, error, ...)                                            \
    (odl_sheet_complain(sheet, column, line, error, __VA_ARGS__), ODL_ERROR_DATA)

/* Likewise, with the cell in quotes before the complaint. */
odl_status odl_sheet_bad_cell(const odl_sheet *sheet, size_t column, odl_witness witness,
                              const char *complaint, odl_error *error);

/* The character that an option's value names, or 0. */
char odl_separator_named(const char *name);

#endif
