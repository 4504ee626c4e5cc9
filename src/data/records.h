/* Lines split into cells. */
#ifndef ODL_DATA_RECORDS_H
#define ODL_DATA_RECORDS_H

#include "data/lines.h"

#include <csv.h>

typedef struct odl_record {
    const char *const *cells; /* [count], without surrounding spaces */
    size_t count;             /* 0 at the end of the file */
    size_t extent;            /* up to the last cell that is not empty */
    size_t line;              /* where it starts */
    bool comment;             /* the cells are those after the comment's mark */
    bool starts_quoted;
} odl_record;

typedef struct odl_records {
    odl_lines lines;
    char separator; /* a space stands for any run of spaces and tabs */

    struct csv_parser parser; /* for lines with quotes */
    GString *text;            /* holds the latest record's cells */
    const char **cells;       /* [ODL_TABLE_MAX_COLUMNS] */
    size_t count;
    bool complete;
} odl_records;

/* Close `records` even if this fails. */
odl_status odl_records_open(odl_records *records, odl_stream *stream, const char *encoding,
                            odl_error *error);
void odl_records_close(odl_records *records);

/* Starts again, after the first `skipped` lines. */
odl_status odl_records_restart(odl_records *records, char separator, size_t skipped,
                               odl_error *error);

/* Skips blank lines. The record lasts until the next call. */
odl_status odl_records_next(odl_records *records, odl_record *record, odl_error *error);

/* Empty past the record's end. */
static inline const char *odl_record_cell(const odl_record *record, size_t column) {
    return column < record->count ? record->cells[column] : "";
}

#endif
