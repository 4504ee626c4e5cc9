/* What is written reads back, and stays text in a spreadsheet. */
#include "support/scratch.h"
#include "support/tables.h"

#include <float.h>
#include <glib.h>
#include <math.h>
#include <string.h>

static void assert_written_back(const char *text, const char *series, const double *states,
                                const char *expected) {
    odl_table_options options = odl_table_options_defaults();
    options.columns.series = series;
    odl_table *table = NULL;
    assert_ok(read_table_text(text, &options, &table, &error));
    assert_ok(odl_table_write(table, states, "out.csv", &error));
    assert_file_holds("out.csv", expected);
    odl_table_free(table);
}

TEST(rows_keep_their_order_and_times_their_spelling) {
    const double states[] = {1, 2, 3, 4};
    assert_written_back("t;id;X\n1,50;b;0\n0;a;0\n0,0;b;0\n2E+0;a;0\n", "id", states,
                        "id,t,X\nb,1.50,1\na,0,3\nb,0.0,2\na,2E+0,4\n");
    assert_written_back("t;x\nFeb 2, 2024;0\n2024-02-01T10:00;0\n", NULL, states,
                        "t,x\n\"Feb 2, 2024\",1\n2024-02-01T10:00,2\n");
    assert_written_back("x,Date,Time\n0,2024-01-01,9:00\n", NULL, states,
                        "Date,Time,x\n2024-01-01,9:00,1\n");
}

TEST(formulas_stay_text) {
    const char *guarded = "'@id,t,'=1+1\n'+a,0,1\n-1,0,2\n\"'=A(\"\"b\"\";1)\",0,3\n";
    const double states[] = {1, 2, 3};
    assert_written_back("@id,t,=1+1\n+a,0,0\n-1,0,0\n\"\t=A(\"\"b\"\";1)\",0,0\n", "@id", states,
                        guarded);
    assert_written_back(guarded, "@id", states, guarded);
}

TEST(digits_are_the_fewest_that_read_back) {
    const odl_columns columns = {.states = (const char *[]){"x"}, .state_count = 1};
    const double times[] = {0.1, 0.1 + 0.2, 1e22}, states[] = {1.0 / 3, DBL_TRUE_MIN, -DBL_MAX};
    assert_ok(odl_table_write_states(&columns, 3, times, states, "out.csv", &error));
    assert_file_holds("out.csv", "t,x\n0.1,0.3333333333333333\n0.30000000000000004,5e-324\n1e+22,-"
                                 "1.7976931348623157e+308\n");
    assert_fails(odl_table_write_states(&columns, 3, times, states, "absent/out.csv", &error),
                 ODL_ERROR_IO, "absent");
}

enum { MOST = 6 }; /* series, rows of each, and states */

/* Hard on CSV, and unique by its last letter. */
static char *random_name(GRand *random, size_t index) {
    static const char *const pieces[] = {"a", "Z", "é", "温", ",", ";", "|",   "\"", "'",
                                         "=", "-", "#", "%",  "/", "(", "x y", "@"};
    GString *name = g_string_new(NULL);
    for (int count = g_rand_int_range(random, 0, 5); count > 0; count--)
        g_string_append(name, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
    return g_string_free(g_string_append_c(name, (char)('j' + index)), FALSE);
}

static double random_value(GRand *random) {
    const double fraction = g_rand_double_range(random, -1, 1);
    switch (g_rand_int_range(random, 0, 4)) {
    case 0:
        return NAN;
    case 1:
        return round(fraction * 1e5) / 1000;
    default:
        return ldexp(fraction, g_rand_int_range(random, -1074, 1024));
    }
}

static odl_data *random_data(GRand *random) {
    g_auto(GStrv) names = g_new0(char *, MOST + 1);
    const size_t width = (size_t)g_rand_int_range(random, 1, MOST);
    for (size_t c = 0; c <= width; c++)
        names[c] = random_name(random, c);
    const odl_columns columns = {
        .series = names[width], .states = (const char *const *)names, .state_count = width};
    odl_data *data = NULL;
    assert_ok(odl_data_create(&columns, &data, &error));
    for (size_t s = (size_t)g_rand_int_range(random, 1, MOST); s > 0; s--) {
        const size_t rows = (size_t)g_rand_int_range(random, 1, MOST);
        double times[MOST] = {0}, states[MOST * MOST];
        for (size_t r = 1; r < rows; r++)
            times[r] = times[r - 1] + g_rand_double(random);
        for (size_t i = 0; i < rows * width; i++)
            states[i] = random_value(random);
        g_autofree char *label = random_name(random, s);
        assert_ok(odl_data_add_series(data, label, rows, times, states, NULL, &error));
    }
    return data;
}

static void assert_same_data(const odl_data *actual, const odl_data *expected) {
    const odl_data_info info = odl_data_describe(expected);
    assert_int_equal(odl_data_describe(actual).series_count, info.series_count);
    for (size_t s = 0; s < info.series_count; s++) {
        const odl_series *a = odl_data_series(actual, s), *b = odl_data_series(expected, s);
        assert_string_equal(a->name, b->name);
        assert_int_equal(a->rows, b->rows);
        assert_memory_equal(a->times, b->times, b->rows * sizeof(double));
        assert_memory_equal(a->states, b->states,
                            b->rows * info.columns.state_count * sizeof(double));
    }
}

TEST(random_tables_read_back_bit_for_bit) {
    for (guint32 seed = 0; seed < 500; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        odl_data *data = random_data(random);
        assert_ok(odl_table_write_data(data, "a.csv", &error));
        odl_table_options options = odl_table_options_defaults();
        options.columns = odl_data_describe(data).columns;
        odl_table *table = NULL;
        assert_ok(read_table_text(NULL, &options, &table, &error));
        assert_same_data(odl_table_data(table), data);
        odl_table_free(table);
        odl_data_free(data);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_keep_their_order_and_times_their_spelling),
        cmocka_unit_test(formulas_stay_text),
        cmocka_unit_test(digits_are_the_fewest_that_read_back),
        cmocka_unit_test(random_tables_read_back_bit_for_bit),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
