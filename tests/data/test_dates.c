/* Dates and clock times count in seconds. */
#include "support/scratch.h"
#include "support/tables.h"

#include <glib.h>

static void assert_seconds_apart(const char *first, const char *second, const char *seconds) {
    g_autofree char *text = g_strdup_printf("t\tx\n%s\t1\n%s\t2\n", first, second);
    g_autofree char *expected = g_strdup_printf("t,x\n0,1\n%s,2\n", seconds);
    assert_reads_as(text, NULL, expected);
}

TEST(iso_8601) {
    assert_seconds_apart("2024-02-28", "2024-03-01", "172800");
    assert_seconds_apart("2023-02", "2023-03", "2419200");
    assert_seconds_apart("2024-01-01", "2024-01-01 00:01", "60");
    assert_seconds_apart("2024-01-01T00:00:00.1", "2024-01-01T00:00:00,300000001", "0.200000001");
    assert_seconds_apart("2024-03-31T01:59:00+01:00", "2024-03-31T03:00:00+0200", "60");
    assert_seconds_apart("2024-01-01T00:00:00Z", "2023-12-31 19:00:01 -05", "1");
    assert_seconds_apart("20240101T000000", "2024-W01-2T00:00:00", "86400");
    assert_reads_as("date,x\n20240131,1\n20240201,2\n", NULL, "date,x\n0,1\n86400,2\n");
}

TEST(other_dates) {
    assert_seconds_apart("31/01/2024", "01/02/2024", "86400");
    assert_seconds_apart("1/31/2024 11:00 PM", "2/1/2024 12:30 AM", "5400");
    assert_seconds_apart("01.02.2024", "02.02.2024", "86400");
    assert_seconds_apart("31-Jan-24", "Feb 1, 2024", "86400");
    assert_seconds_apart("28 Feb 2023", "1 March 2023", "86400");
}

TEST(every_month_has_a_name) {
    assert_reads_as(
        "t,x\n1-Jan-23,1\n1-Feb-23,1\n1-Mar-23,1\n1-Apr-23,1\n1-May-23,1\n1-Jun-23,1\n"
        "1-Jul-23,1\n1-Aug-23,1\n1-Sep-23,1\n1-Oct-23,1\n1-Nov-23,1\n1-Dec-23,1\n",
        NULL,
        "t,x\n0,1\n2678400,1\n5097600,1\n7776000,1\n10368000,1\n13046400,1\n15638400,1\n"
        "18316800,1\n20995200,1\n23587200,1\n26265600,1\n28857600,1\n");
}

TEST(clock_times) {
    assert_seconds_apart("9:59", "10:00:01.5", "61.5");
    assert_seconds_apart("08:00", "21:00", "46800");
    assert_seconds_apart("00:59.5", "01:00.0", "0.5");
    assert_seconds_apart("0:00:00", "100:00:00", "360000");
    assert_reads_as("t,x\n23:59:58,1\n23:59:59,2\n00:00:01,3\n", NULL, "t,x\n0,1\n1,2\n3,3\n");
    assert_reads_as("t,x\n00:00:01,3\n23:59:59,2\n23:59:58,1\n", NULL, "t,x\n0,1\n1,2\n3,3\n");
}

TEST(a_date_column_goes_with_a_clock_column) {
    assert_reads_as("Date,Time,x\n2024-01-01,10:00,1\n2024-01-03,10:00,2\n", NULL,
                    "Time,x\n0,1\n172800,2\n");
    assert_reads_as("Tag,Zeit,x\n01.01.2024,10:00,1\n01.01.2024,10:01,2\n", NULL,
                    "Zeit,x\n0,1\n60,2\n");
}

TEST(an_ambiguous_date_names_the_option) {
    const char *text = "t,x\n01/02/2024,1\n02/02/2024,2\n";
    assert_refused(text, NULL, ODL_ERROR_DATA, "line 2, column t: \"01/02/2024\" is ambiguous");
    assert_refused(text, NULL, ODL_ERROR_DATA, "--date-order");
    odl_table_options options = odl_table_options_defaults();
    options.date_order = "dmy";
    assert_reads_as(text, &options, "t,x\n0,1\n86400,2\n");
    options.date_order = "mdy";
    assert_reads_as(text, &options, "t,x\n0,1\n2678400,2\n");
}

TEST(bad_dates) {
    assert_refused("t,x\n2023-02-27,1\n2023-02-28,1\n2023-02-29,2\n", NULL, ODL_ERROR_DATA,
                   "line 4, column t");
    assert_refused("t,x\n2024-01-01T00:00Z,1\n2024-01-01T01:00,2\n", NULL, ODL_ERROR_DATA,
                   "time zone");
    assert_refused("t,x\n10:00,1\n10:01,1\n10:61,2\n", NULL, ODL_ERROR_DATA, "line 4");
}

TEST(time_as_an_input_counts_from_1970) {
    odl_table_options options = odl_table_options_defaults();
    options.columns = (odl_columns){.inputs = (const char *[]){"when"}, .input_count = 1};
    assert_reads_as("when,x\n2001-09-09T01:46:40Z,1\n", &options, "when,x\n1000000000,1\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(iso_8601),
        cmocka_unit_test(other_dates),
        cmocka_unit_test(every_month_has_a_name),
        cmocka_unit_test(clock_times),
        cmocka_unit_test(a_date_column_goes_with_a_clock_column),
        cmocka_unit_test(an_ambiguous_date_names_the_option),
        cmocka_unit_test(bad_dates),
        cmocka_unit_test(time_as_an_input_counts_from_1970),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
