/* Tables from memory, and from the three versions of MATLAB's format. */
#include "support/scratch.h"
#include "support/tables.h"

#include <math.h>
#include <matio.h>

static odl_status read_frame(const odl_frame_column *columns, size_t count, size_t rows,
                             odl_table **table, odl_error *error) {
    const odl_frame frame = {columns, count, rows};
    const odl_table_options options = odl_table_options_defaults();
    return odl_table_read_sources(&(odl_table_source){"runs", &frame, NULL}, 1, &options, table,
                                  error);
}

TEST(a_frame_is_read_and_written_like_a_file) {
    const odl_frame_column columns[] = {
        {"x", ODL_CELLS_REALS, .cells = (double[]){1.5, 2.5, NAN}},
        {"ok", ODL_CELLS_FLAGS, .cells = (int64_t[]){1, 0, 1}},
        {"series", ODL_CELLS_WORDS, .cells = (int64_t[]){1, 0, 1}, .words = "007\0NA",
         .word_count = 2},
        {"when", ODL_CELLS_DATES, .cells = (int64_t[]){90500, -86400000, 60000}, ODL_MILLISECONDS},
        {"n", ODL_CELLS_INTEGERS, .cells = (int64_t[]){INT64_MIN, 7, 8}},
    };
    odl_table *table = NULL;
    assert_ok(read_frame(columns, 5, 3, &table, &error));
    assert_ok(odl_table_write_data(odl_table_data(table), "data.csv", &error));
    assert_file_holds("data.csv", "series,when,x,n\nNA,0,NA,8\nNA,30.5,1.5,NA\n007,0,2.5,7\n");
    assert_ok(odl_table_write(table, (double[]){1, 2, 3, 4, 5, 6}, "out.csv", &error));
    assert_file_holds("out.csv", "series,when,x,n\nNA,1970-01-01 "
                                 "00:01:30.5,1,2\n007,1969-12-31,5,6\nNA,1970-01-01 00:01,3,4\n");
    size_t places[3];
    assert_ok(odl_table_places(table, places, &error));
    assert_memory_equal(places, ((size_t[]){0, 2, 1}), sizeof places);
    odl_table_free(table);
}

TEST(a_fault_in_a_frame_is_refused) {
    odl_frame_column columns[] = {{"t", ODL_CELLS_REALS, .cells = (double[]){0, 1}},
                                  {"x", ODL_CELLS_REALS, .cells = (double[]){0, INFINITY}}};
    odl_table *table = NULL;
    assert_fails(read_frame(columns, 2, 2, &table, &error), ODL_ERROR_DATA,
                 "runs, row 1, column x: \"inf\"");
    columns[1] = (odl_frame_column){"x", ODL_CELLS_WORDS, .cells = (int64_t[]){0, 1}, .words = "5",
                                    .word_count = 1};
    assert_fails(read_frame(columns, 2, 2, &table, &error), ODL_ERROR_ARGUMENT, "past its words");
    columns[1] = (odl_frame_column){"x", ODL_CELLS_DATES, .cells = (int64_t[]){0, 1}, ODL_DAYS};
    assert_fails(read_frame(columns, 2, 2, &table, &error), ODL_ERROR_ARGUMENT, "unit");
}

static void put_matrix(mat_t *file, const char *name, size_t rows, size_t columns, double *cells) {
    matvar_t *matrix =
        Mat_VarCreate(name, MAT_C_DOUBLE, MAT_T_DOUBLE, 2, (size_t[]){rows, columns}, cells, 0);
    assert_int_equal(Mat_VarWrite(file, matrix, MAT_COMPRESSION_NONE), 0);
    Mat_VarFree(matrix);
}

TEST(every_version_of_matlabs_format) {
    const enum mat_ft versions[] = {MAT_FT_MAT4, MAT_FT_MAT5, MAT_FT_MAT73};
    for (size_t v = 0; v < sizeof versions / sizeof *versions; v++) {
        mat_t *file = Mat_CreateVer("a.mat", NULL, versions[v]);
        assert_non_null(file);
        put_matrix(file, "t", 1, 3, (double[]){0, 0.1, 0.2});
        put_matrix(file, "y", 3, 2, (double[]){1, 2, 3, 4, 5, 6});
        put_matrix(file, "z", 1, 1, (double[]){9});
        Mat_Close(file);
        const odl_table_options options = odl_table_options_defaults();
        odl_table *table = NULL;
        assert_ok(odl_table_read((const char *[]){"a.mat"}, 1, &options, &table, &error));
        assert_ok(odl_table_write_data(odl_table_data(table), "data.csv", &error));
        assert_file_holds("data.csv", "t,y_1,y_2\n0,1,4\n0.1,2,5\n0.2,3,6\n");
        assert_string_equal(odl_table_describe(table).unused->reason, "one value, 9");
        odl_table_free(table);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_is_read_and_written_like_a_file),
        cmocka_unit_test(a_fault_in_a_frame_is_refused),
        cmocka_unit_test(every_version_of_matlabs_format),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
