/* Which column is taken for what, and how rows become series. */
#include "support/scratch.h"
#include "support/tables.h"

#include <glib.h>

#define NAMES(...) ((const char *const[]){__VA_ARGS__})

static odl_table_options asking(odl_columns columns) {
    odl_table_options options = odl_table_options_defaults();
    options.columns = columns;
    return options;
}

TEST(time_is_found_by_name_or_else_by_place) {
    assert_reads_as("x,Time (sec)\n5,0\n4,1\n", NULL, "Time (sec),x\n0,5\n1,4\n");
    assert_reads_as("T,t_out,t\n5,6,0\n4,7,1\n", NULL, "t,T,t_out\n0,5,6\n1,4,7\n");
    assert_reads_as("X,T\n5,0\n4,1\n", NULL, "T,X\n0,5\n1,4\n");
    assert_reads_as("seconds,T\n0,20\n1,21\n", NULL, "seconds,T\n0,20\n1,21\n");
    assert_reads_as("Year,x\n1902,5\n1901,4\n1900,6\n", NULL, "Year,x\n1900,6\n1901,4\n1902,5\n");
    assert_refused("x,y\n1,5\n3,4\n2,6\n", NULL, ODL_ERROR_DATA,
                   "line 4, column x: no column is called");
    assert_refused("x,y\n1,5\n0.5,4\n0.25,6\n", NULL, ODL_ERROR_DATA, "--dt");
}

TEST(labels_text_and_stray_columns_are_left_out) {
    assert_reads_as(",t,x\n0,0,5\n1,2,4\n", NULL, "t,x\n0,5\n2,4\n");
    assert_reads_as("\"t\" \"x\"\n\"1\" 0 5\n\"2\" 2 4\n", NULL, "t,x\n0,5\n2,4\n");
    assert_reads_as(",x\n0.5,5\n1.5,4\n", NULL, "column1,x\n0.5,5\n1.5,4\n");
    odl_table *table = NULL;
    assert_ok(read_table_text("rownames,t,who,x,gap,Ts\n1,0,a,5,,4\n2,1,b,4,,\n3,2,c,3,,\n", NULL,
                              &table, &error));
    const odl_table_info info = odl_table_describe(table);
    const odl_unused_column unused[] = {
        {"rownames", "row labels"}, {"who", "text"}, {"gap", "empty"}, {"Ts", "one value"}};
    assert_int_equal(info.unused_count, 4);
    for (size_t u = 0; u < 4; u++) {
        assert_string_equal(info.unused[u].name, unused[u].name);
        assert_string_equal(info.unused[u].reason, unused[u].reason);
    }
    odl_table_free(table);
}

TEST(names_match_in_any_case) {
    const odl_table_options options = asking((odl_columns){.time = " WHEN",
                                                           .states = NAMES("É", "x"),
                                                           .state_count = 2,
                                                           .inputs = NAMES("u"),
                                                           .input_count = 1});
    assert_reads_as("U,X,x,e\u0301,when\n1,2,3,4,5\n", &options, "when,é,x,U\n5,4,3,1\n");
    assert_refused("U,x,when\n1,2,3\n", &options, ODL_ERROR_DATA,
                   "no column \"É\"; its columns are U, x, when");
    assert_refused("t,x,x\n0,1,2\n", NULL, ODL_ERROR_DATA, "more than one column called \"x\"");
}

TEST(time_can_be_an_input) {
    odl_table_options options =
        asking((odl_columns){.inputs = NAMES("u", "TIME"), .input_count = 2});
    const char *texts[] = {"x,Time,u\n1,0,7\n2,3,8\n", "x,u\n1,7\n2,8\n"};
    for (size_t i = 0; i < 2; i++) {
        odl_table *table = NULL;
        options.columns.dt = 3 * (double)i;
        assert_ok(read_table_text(texts[i], &options, &table, &error));
        const odl_columns columns = odl_data_describe(odl_table_data(table)).columns;
        assert_string_equal(columns.inputs[1], columns.time);
        assert_memory_equal(odl_data_series(odl_table_data(table), 0)->inputs,
                            ((double[]){7, 0, 8, 3}), 4 * sizeof(double));
        odl_table_free(table);
    }
}

TEST(an_interval_and_a_range_of_rows) {
    odl_table_options options = asking((odl_columns){.dt = 0.5});
    assert_reads_as("x\n1\n\"\"\nNA\n4\n\n", &options, "t,x\n0,1\n0.5,NA\n1,NA\n1.5,4\n");
    assert_reads_as("x,y\n1,2\n3,4\n,\n", &options, "t,x,y\n0,1,2\n0.5,3,4\n");
    assert_refused("x,y\n1,2\n,\n3,4\n", &options, ODL_ERROR_DATA, "line 3: with --dt");
    options.first_row = 1;
    options.end_row = 3;
    assert_reads_as("x,y\n1,2\n# no\n3,4\n\n5,6\nTotal,12\n", &options, "t,x,y\n0,3,4\n0.5,5,6\n");
    assert_refused("x,y\n1,2\n", &options, ODL_ERROR_DATA, "--rows starts at 1");
}

TEST(rows_are_sorted_but_may_not_start_over) {
    assert_reads_as("t,x\n0,1\n2,3\n1,2\n", NULL, "t,x\n0,1\n1,2\n2,3\n");
    assert_reads_as("t,x\n0,1\n1,2\n1,3\n2,4\n", NULL, "t,x\n0,1\n1,2\n1,3\n2,4\n");
    assert_reads_as("t,x\n3,1\n1,2\n0,3\n", NULL, "t,x\n0,3\n1,2\n3,1\n");
    assert_reads_as("t,x\n3,1\n4,1\n5,1\n0,2\n1,2\n2,2\n", NULL,
                    "t,x\n0,2\n1,2\n2,2\n3,1\n4,1\n5,1\n");
    assert_reads_as("t,x\n1,1\n0,2\n2,3\n1,4\n3,5\n", NULL, "t,x\n0,2\n1,1\n1,4\n2,3\n3,5\n");
    assert_refused("t,x\n0,1\n1,2\n0,3\n1,4\n", NULL, ODL_ERROR_DATA,
                   "line 4, column t: time starts over");
    assert_refused("t,x\n2,1\n1,1\n0,2\n2,3\n1,4\n0,4\n", NULL, ODL_ERROR_DATA, "line 5");
    assert_refused("t,x\n0,1\n.2,1\n.9,1\n.1,2\n.3,2\n.35,2\n2,2\n", NULL, ODL_ERROR_DATA,
                   "--series");
}

TEST(series_may_interleave) {
    const odl_table_options options = asking((odl_columns){.series = "id"});
    assert_reads_as("id,t,x\nA,0,1\nB,0.1,2\nA,0.2,3\nB,0.3,4\nB,2,5\n", &options,
                    "id,t,x\nA,0,1\nA,0.2,3\nB,0.1,2\nB,0.3,4\nB,2,5\n");
    assert_refused("id,t,x\nA,0,1\nB,0,1\nA,1,1\nB,1,1\nA,0,1\n", &options, ODL_ERROR_DATA,
                   "line 6");
    assert_refused("id,t,x\nA,0,1\n,1,1\n", &options, ODL_ERROR_DATA, "line 3, column id");
    assert_refused("id,t,x\nA,0,1\n#2,0,1\n", &options, ODL_ERROR_DATA,
                   "line 3: this could be a comment");
}

TEST(each_file_is_a_series_with_the_first_files_columns) {
    assert_true(g_file_set_contents("one", "t,x,y\n0,1,2\n", -1, NULL));
    assert_true(g_file_set_contents("two", "Y;z;Time;X\n4;9;0;3\n", -1, NULL));
    assert_true(g_file_set_contents("three", "t,x\n0,1\n", -1, NULL));
    const odl_table_options options = odl_table_options_defaults();
    odl_table *table = NULL;
    assert_ok(odl_table_read(NAMES("one", "two"), 2, &options, &table, &error));
    assert_ok(odl_table_write(table, (double[]){5, 6, 7, 8}, "out.csv", &error));
    assert_file_holds("out.csv", "series,t,x,y\none,0,5,6\ntwo,0,7,8\n");
    assert_near(odl_data_series(odl_table_data(table), 1)->states[0], 3, 0);
    odl_table_free(table);
    assert_fails(odl_table_read(NAMES("one", "three"), 2, &options, &table, &error), ODL_ERROR_DATA,
                 "three has no column \"y\"");
}

TEST(a_model_requires_its_states_and_prefers_the_rest) {
    odl_columns model = {.time = "age", .series = "id", .states = NAMES("x"), .state_count = 1};
    odl_table_options options = odl_table_options_defaults();
    options.model = &model;
    assert_reads_as("y,X,ID,age\n9,1,a,0\n9,2,b,0\n", &options, "ID,age,X\na,0,1\nb,0,2\n");
    assert_reads_as("x,time\n1,0\n2,1\n", &options, "time,x\n0,1\n1,2\n");
    assert_refused("age,y\n0,1\n", &options, ODL_ERROR_DATA, "no column \"x\"");
    model.dt = 4;
    assert_reads_as("y,x\n0,1\n1,2\n", &options, "t,x\n0,1\n4,2\n");
    assert_reads_as("t,x\n0,1\n1,2\n", &options, "t,x\n0,1\n1,2\n");
    options.columns = (odl_columns){.states = NAMES("y", "x"), .state_count = 1};
    assert_reads_as("y,x\n0,1\n1,2\n", &options, "t,y\n0,0\n4,1\n");
    options.columns.state_count = 2;
    assert_refused("y,x\n0,1\n", &options, ODL_ERROR_ARGUMENT, "the model has 1");
}

TEST(states_after_the_warm_up_are_not_read) {
    const odl_columns model = {.time = "t", .states = NAMES("x"), .state_count = 1, .dt = 2};
    odl_table_options options = odl_table_options_defaults();
    options.model = &model;
    options.state_rows = 1;
    assert_reads_as("t,x\n0,1\n0,2\n1,?\n2,\n3\n", &options, "t,x\n0,1\n0,NA\n1,NA\n2,NA\n3,NA\n");
    assert_reads_as("t,x\n2,?\n1,5\n0,1\n", &options, "t,x\n0,1\n1,NA\n2,NA\n");
    assert_reads_as("x,y\n1,2\n,\n,\n", &options, "t,x\n0,1\n2,NA\n4,NA\n");
    assert_refused("t,x\n2,1\n1,5\n0,?\n", &options, ODL_ERROR_DATA, "line 4, column x");
}

TEST(misused_options) {
    const odl_table_options misused[] = {
        {.end_row = 1, .columns = {.time = "t", .dt = 1}},
        {.end_row = 1, .columns = {.dt = -1}},
        {.end_row = 1, .columns = {.time = "t", .states = NAMES("T"), .state_count = 1}},
        {.end_row = 1, .first_row = 1},
        {.end_row = 1, .separator = "ab"},
        {.end_row = 1, .decimal = ";"},
        {.end_row = 1, .date_order = "ydm"},
        {.end_row = 1, .encoding = "no such"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(misused); i++)
        assert_refused("t,x\n0,1\n", &misused[i], ODL_ERROR_ARGUMENT, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(time_is_found_by_name_or_else_by_place),
        cmocka_unit_test(labels_text_and_stray_columns_are_left_out),
        cmocka_unit_test(names_match_in_any_case),
        cmocka_unit_test(time_can_be_an_input),
        cmocka_unit_test(an_interval_and_a_range_of_rows),
        cmocka_unit_test(rows_are_sorted_but_may_not_start_over),
        cmocka_unit_test(series_may_interleave),
        cmocka_unit_test(each_file_is_a_series_with_the_first_files_columns),
        cmocka_unit_test(a_model_requires_its_states_and_prefers_the_rest),
        cmocka_unit_test(states_after_the_warm_up_are_not_read),
        cmocka_unit_test(misused_options),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
