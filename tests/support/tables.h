/* Tables from strings. Tests that use these run in a scratch folder. */
#ifndef TESTS_SUPPORT_TABLES_H
#define TESTS_SUPPORT_TABLES_H

#include "support/check.h"

/* Saves `text` as a.csv and reads it. NULL options are the defaults. */
odl_status read_table_text(const char *text, const odl_table_options *options, odl_table **table,
                           odl_error *error);

/* a.csv as it stands, if `text` is NULL, reads as the data that `expected` spells as plain CSV. */
#define assert_reads_as(text, options, expected)                                                   \
    check_reads_as(text, options, expected, __FILE__, __LINE__)
#define assert_refused(text, options, status, words)                                               \
    assert_fails(read_table_text(text, options, &(odl_table *){0}, &error), status, words)
#define assert_file_holds(path, expected) check_file_holds(path, expected, __FILE__, __LINE__)

void check_reads_as(const char *text, const odl_table_options *options, const char *expected,
                    const char *file, int line);
void check_file_holds(const char *path, const char *expected, const char *file, int line);

#endif
