#include "support/tables.h"

#include <glib.h>

odl_status read_table_text(const char *text, const odl_table_options *options, odl_table **table,
                           odl_error *error) {
    const char *path = "a.csv";
    const odl_table_options defaults = odl_table_options_defaults();
    if (text)
        assert_true(
            g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
    return odl_table_read(&path, 1, options ? options : &defaults, table, error);
}

void check_file_holds(const char *path, const char *expected, const char *file, int line) {
    g_autofree char *actual = NULL;
    assert_true(g_file_get_contents(path, &actual, NULL, NULL));
    _assert_string_equal(actual, expected, file, line);
}

void check_reads_as(const char *text, const odl_table_options *options, const char *expected,
                    const char *file, int line) {
    odl_table *table = NULL;
    odl_error failure = {0};
    check_status(read_table_text(text, options, &table, &failure), &failure, ODL_OK, "", file,
                 line);
    assert_ok(odl_table_write_data(odl_table_data(table), "plain.csv", &error));
    odl_table_free(table);
    check_file_holds("plain.csv", expected, file, line);
}
