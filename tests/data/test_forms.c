/* Files as people save them give the clean file's data, or a message that names the cause. */
#include "support/scratch.h"
#include "support/tables.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define ROWS "0,1.5,-2\n0.5,2.25,3\n1,1234.5,4\n"
#define CLEAN "t,x,y\n" ROWS

TEST(separators_and_line_ends) {
    assert_reads_as(CLEAN, NULL, CLEAN);
    assert_reads_as("t;x;y\r\n0;1.5;-2\r\n0.5;2.25;3\r\n1;1234.5;4", NULL, CLEAN);
    assert_reads_as("t\tx\ty\r0\t1.5\t-2\r0.5\t2.25\t3\r1\t1234.5\t4\r", NULL, CLEAN);
    assert_reads_as("t|x|y\n0|1.5|-2\n0.5|2.25|3\r\n1|1234.5|4\n", NULL, CLEAN);
    assert_reads_as("  t   x  y\n  0  1.5 \t-2 \n0.5 2.25   3\n 1 1234.5  4\n", NULL, CLEAN);
    assert_reads_as("t,\tx,\ty\n0,\t1.5,\t-2\n0.5,\t2.25,\t3\n1,\t1234.5,\t4\n", NULL, CLEAN);
    assert_reads_as("t, x, y,\n0, 1.5, -2,\n\n,,,\n  \n0.5, 2.25, 3,\n1, 1234.5, 4,\n,,,\n", NULL,
                    CLEAN);
    assert_reads_as("t (s)  x (m)\n0  1\n1  2\n", NULL, "t (s),x (m)\n0,1\n1,2\n");
}

TEST(quotes) {
    assert_reads_as("\"t\";\"x\";\"y\"\n\"0\";\"1.5\";\"-2\"\n0.5;2.25;3\n1;1234.5;4\n", NULL,
                    CLEAN);
    assert_reads_as(
        "t,note,x,y\n0,\"a, \"\"b\"\"\n# c\",1.5,-2\n0.5,a 5\" pipe,2.25,3\n1,,1234.5,4\n", NULL,
        CLEAN);
    assert_refused("t,x\n0,1\n1,\"2\n2,3\n", NULL, ODL_ERROR_DATA, "line 3, column 2: a quote");
}

TEST(numbers) {
    assert_reads_as("t;x;y\n0;1,5;-2\n0,5;2,25;3\n1;1.234,5;4\n", NULL, CLEAN);
    assert_reads_as("t x y\n0 1,5 -2\n0,5 2,25 3\n1 1\u00A0234,5 4\n", NULL, CLEAN);
    assert_reads_as("t,x,y\n0,\"1,5\",-2\n\"0,5\",\"2,25\",3\n1,\"1234,5\",4\n", NULL, CLEAN);
    assert_reads_as("t,x,y\n0.,15E-1,\u22122\n.5,0.225D+01,+3\n1,\"1,234.5\",4\n", NULL, CLEAN);
}

TEST(ambiguous_marks_name_the_option) {
    const char *commas = "t;x\n0;1,234\n1;2,500\n";
    assert_refused(commas, NULL, ODL_ERROR_DATA, "line 2, column x: \"1,234\" is ambiguous");
    assert_refused("t;x\n0;1.234\n1;2.500\n", NULL, ODL_ERROR_DATA, "--decimal");
    assert_refused("t\tx\n0.5\t1.233\n1\t1,234\n", NULL, ODL_ERROR_DATA, "line 3, column x");
    assert_refused("x\n1,5\n2,25\n", NULL, ODL_ERROR_DATA, "--separator");
    assert_reads_as("t;x\n0;1,234\n0,5;2,500\n", NULL, "t,x\n0,1.234\n0.5,2.5\n");
    odl_table_options options = odl_table_options_defaults();
    options.decimal = ",";
    assert_reads_as(commas, &options, "t,x\n0,1.234\n1,2.5\n");
    options.decimal = ".";
    assert_reads_as(commas, &options, "t,x\n0,1234\n1,2500\n");
    options = (odl_table_options){.columns.dt = 1, .end_row = 9, .state_rows = 9, .separator = ";"};
    assert_reads_as("x\n1,5\n2,25\n", &options, "t,x\n0,1.5\n1,2.25\n");
}

TEST(rows_above_the_data) {
    assert_reads_as("# it's \"odd\n% more\n" CLEAN "// done\n", NULL, CLEAN);
    assert_reads_as("\"Run 5\" of 7, in the lab\n\n" CLEAN, NULL, CLEAN);
    assert_reads_as("sep=,\nRate,100,\nTime,10:30,\nBy,Ann,\n,,\n" CLEAN, NULL, CLEAN);
    assert_reads_as("Clock,Position,\nt,x,y\ns,m,m/s\n" ROWS, NULL, CLEAN);
    assert_reads_as("t,x,y\n[s],1,1/s\n" ROWS, NULL, CLEAN);
    assert_reads_as("# made by a script\n# t,x,y\n" ROWS, NULL, CLEAN);
    assert_reads_as("Year,a,b\n(yr),(k),(m)\n" ROWS, NULL, "Year,a,b\n" ROWS);
    assert_reads_as("a,x,y\nmm,V,kg\n" ROWS, NULL, "a,x,y\n" ROWS);
    assert_reads_as("# one\n# two\n# t,x,y\n# s,m,m\n" ROWS, NULL, CLEAN);
    assert_reads_as("time,450,500\n" ROWS, NULL, "time,450,500\n" ROWS);
}

TEST(no_header_gives_numbered_columns) {
    assert_reads_as(ROWS, NULL, "column1,column2,column3\n" ROWS);
    assert_reads_as("A title\n" ROWS, NULL, "column1,column2,column3\n" ROWS);
    odl_table_options options = odl_table_options_defaults();
    options.columns = (odl_columns){.states = (const char *[]){"3"}, .state_count = 1};
    assert_reads_as(ROWS, &options, "column1,column3\n0,-2\n0.5,3\n1,4\n");
}

static void save_encoded(const char *text, const char *encoding) {
    gsize size = 0;
    g_autofree char *bytes = g_convert(text, -1, encoding, "UTF-8", NULL, &size, NULL);
    assert_true(g_file_set_contents("a.csv", bytes, (gssize)size, NULL));
}

TEST(encodings) {
    const char *text = "t,T in °C,€\n" ROWS, *marked = "\uFEFFt,T in °C,€\n" ROWS;
    assert_reads_as(text, NULL, text);
    assert_reads_as(marked, NULL, text);
    save_encoded(marked, "UTF-16LE");
    assert_reads_as(NULL, NULL, text);
    save_encoded(marked, "UTF-16BE");
    assert_reads_as(NULL, NULL, text);
    save_encoded(text, "WINDOWS-1252");
    assert_reads_as(NULL, NULL, text);
    assert_reads_as("t,\xB5m,y\n" ROWS, NULL, "t,µm,y\n" ROWS);
    save_encoded(CLEAN, "UTF-16LE");
    assert_refused(NULL, NULL, ODL_ERROR_DATA, "--encoding");
    odl_table_options options = odl_table_options_defaults();
    options.encoding = "windows-1251";
    save_encoded("t,ток,y\n" ROWS, options.encoding);
    assert_reads_as(NULL, &options, "t,ток,y\n" ROWS);
}

/* The padding puts every byte of the last rows, in turn, at the edge of a chunk. */
TEST(chunks_split_nothing) {
    odl_table_options options = odl_table_options_defaults();
    options.columns.series = "s";
    for (size_t padding = 65500; padding < 65540; padding++) {
        g_autofree char *spaces = g_strnfill(padding, ' ');
        g_autofree char *late = g_strconcat("s,t,x\r\n", spaces, "\r\n\xE9,0,1\r\n", NULL);
        g_autofree char *split = g_strconcat("\uFEFFs,t,x\r\n", spaces, "\r\n€,0,1\r\n", NULL);
        g_autofree char *typo = g_strconcat(split, "€,1,?\r\n", NULL);
        assert_reads_as(late, &options, "s,t,x\né,0,1\n");
        assert_reads_as(split, &options, "s,t,x\n€,0,1\n");
        assert_refused(typo, &options, ODL_ERROR_DATA, "line 4,");
    }
}

TEST(standard_input) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], CLEAN, strlen(CLEAN)), strlen(CLEAN));
    assert_true(close(ends[1]) == 0 && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
    const odl_table_options options = odl_table_options_defaults();
    odl_table *table = NULL;
    assert_ok(odl_table_read((const char *[]){"-"}, 1, &options, &table, &error));
    assert_ok(odl_table_write_data(odl_table_data(table), "out.csv", &error));
    assert_file_holds("out.csv", CLEAN);
    odl_table_free(table);
}

TEST(missing_cells_are_counted_and_never_zero) {
    odl_table *table = NULL;
    const char *text = "t,x,y\n0,,NA\n1,nan,2\n2,3,#N/A\n";
    assert_reads_as(text, NULL, "t,x,y\n0,NA,NA\n1,NA,2\n2,3,NA\n");
    assert_ok(read_table_text(text, NULL, &table, &error));
    assert_int_equal(odl_data_describe(odl_table_data(table)).missing_states, 4);
    odl_table_free(table);
}

TEST(a_typo_is_an_error_with_its_place) {
    assert_refused("t,x\n0,1.o\n1,2\n", NULL, ODL_ERROR_DATA,
                   "a.csv, line 2, column x: \"1.o\" is not a number");
    assert_refused("t,x,y\n0,1,2 V\n1,2,3 V\n", NULL, ODL_ERROR_DATA, "line 2, column y");
    assert_refused("t,x\nO,1\n1,2\n2,3\n", NULL, ODL_ERROR_DATA, "line 2, column t");
    assert_refused("t,x\nt,5\n1,2\n2,3\n", NULL, ODL_ERROR_DATA, "line 2, column t");
    assert_refused("0,x1\n1,2\n2,3\n", NULL, ODL_ERROR_DATA, "line 1, column column2");
    assert_refused("t,x\n0,1\n#DIV/0!,2\n2,3\n", NULL, ODL_ERROR_DATA, "line 3, column t");
    assert_refused("t x\n2024-01-01 10:00 1\n", NULL, ODL_ERROR_DATA, "line 2, column 3");
    assert_refused("t,x\n0,1\n1,0x10\n", NULL, ODL_ERROR_DATA, "line 3");
    assert_refused("t,x\n0,1\n1,1e999\n", NULL, ODL_ERROR_DATA, "too large");
    assert_refused("t,x\n0,1\n,2\n2,3\n", NULL, ODL_ERROR_DATA, "line 3, column t");
    assert_refused("t,x,\n0,1,\n1,2,5,\n2,3,\n", NULL, ODL_ERROR_DATA,
                   "line 3, column 3: the row has more");
    assert_refused("t,x,y\n0,1,2\n1,23\n2,3,4\n", NULL, ODL_ERROR_DATA,
                   "line 3, column 3: the row has fewer");
    odl_table_options options = odl_table_options_defaults();
    options.columns.dt = 1;
    assert_refused("x\nO.5\n1\n2\n", &options, ODL_ERROR_DATA, "line 2, column x");
}

TEST(files_without_data) {
    assert_refused("", NULL, ODL_ERROR_DATA, "a.csv is empty");
    assert_refused("t,x\n", NULL, ODL_ERROR_DATA, "no rows of numbers");
    const odl_table_options options = odl_table_options_defaults();
    odl_table *table = NULL;
    assert_fails(odl_table_read((const char *[]){"absent"}, 1, &options, &table, &error),
                 ODL_ERROR_IO, "absent");
    assert_fails(odl_table_read((const char *[]){"."}, 1, &options, &table, &error), ODL_ERROR_IO,
                 "directory");
}

TEST(limits) {
    g_autofree char *digits = g_strnfill(ODL_TABLE_MAX_LINE_BYTES + 1, '1');
    g_autofree char *commas = g_strnfill(ODL_TABLE_MAX_COLUMNS, ',');
    g_autofree char *wide = g_strconcat("t,x\n0,1\n1,2", commas, NULL);
    assert_refused(digits, NULL, ODL_ERROR_LIMIT, "line 1: a line may have at most");
    assert_refused(wide, NULL, ODL_ERROR_LIMIT, "line 3: a table may have at most");
}

TEST(messages_cannot_steer_a_terminal) {
    assert_refused("t,\"x\x1B[2J\ny\"\n0,1\n1,2\x1B]0;z\a\n", NULL, ODL_ERROR_DATA,
                   "line 4, column x [2J y: \"2 ]0;z\"");
    assert_reads_as("t,a\xC2\x9B"
                    "b\n0,1\n",
                    NULL, "t,a b\n0,1\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(separators_and_line_ends),
        cmocka_unit_test(quotes),
        cmocka_unit_test(numbers),
        cmocka_unit_test(ambiguous_marks_name_the_option),
        cmocka_unit_test(rows_above_the_data),
        cmocka_unit_test(no_header_gives_numbered_columns),
        cmocka_unit_test(encodings),
        cmocka_unit_test(chunks_split_nothing),
        cmocka_unit_test(standard_input),
        cmocka_unit_test(missing_cells_are_counted_and_never_zero),
        cmocka_unit_test(a_typo_is_an_error_with_its_place),
        cmocka_unit_test(files_without_data),
        cmocka_unit_test(limits),
        cmocka_unit_test(messages_cannot_steer_a_terminal),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
