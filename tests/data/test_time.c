/* Units of time: where they come from, how they are converted, and when a mismatch is refused. */
#include "data/text.h"
#include "support/scratch.h"
#include "support/tables.h"

static const char *const x[] = {"x"};
static const char minutely_dates[] =
    "when,x\n2024-03-04 10:00,1\n2024-03-04 10:01,2\n2024-03-04 10:02,3\n";

static odl_table_options asking(double dt, odl_time_unit unit) {
    odl_table_options options = odl_table_options_defaults();
    options.columns = (odl_columns){.dt = dt, .time_unit = unit};
    return options;
}

static odl_columns trained(const char *time, odl_time_kind kind, odl_time_unit unit,
                           double interval) {
    return (odl_columns){.time = time,
                         .states = x,
                         .state_count = 1,
                         .time_kind = kind,
                         .time_unit = unit,
                         .interval = interval};
}

static odl_columns trained_by_dt(double dt, odl_time_unit unit) {
    odl_columns model = trained("t", ODL_TIME_NUMBERS, unit, dt);
    model.dt = dt;
    return model;
}

static odl_table_options for_model(const odl_columns *model) {
    odl_table_options options = odl_table_options_defaults();
    options.model = model;
    return options;
}

/* Without its names. */
static odl_columns columns_of(const char *text, const odl_table_options *options) {
    odl_table *table = NULL;
    assert_ok(read_table_text(text, options, &table, &error));
    const odl_columns read = odl_data_describe(odl_table_data(table)).columns;
    odl_table_free(table);
    return (odl_columns){.dt = read.dt,
                         .time_kind = read.time_kind,
                         .time_unit = read.time_unit,
                         .interval = read.interval,
                         .ignored_interval = read.ignored_interval};
}

TEST(a_name_may_give_the_unit) {
    const struct {
        const char *name;
        odl_time_unit unit;
    } names[] = {
        {"Time (min)", ODL_MINUTES},
        {"time [s]", ODL_SECONDS},
        {"t_ms", ODL_MILLISECONDS},
        {"t/h", ODL_HOURS},
        {"Year", ODL_YEARS},
        {"TimeMs", ODL_MILLISECONDS},
        {"ElapsedSeconds", ODL_SECONDS},
        {"Time in hrs.", ODL_HOURS},
        {"Zeit (µs)", ODL_MICROSECONDS},
        {"days since 1970-01-01", ODL_DAYS},
        {"day of year", ODL_DAYS},
        {"t", 0},
        {"times", 0},
        {"Time (m)", 0},
        {"Time (10 ms)", 0},
        {"Time (x10^3 s)", 0},
        {"time (milli seconds)", 0},
        {"Time (min:sec)", 0},
        {"year_month", 0},
        {"S", 0},
        {"", 0},
    };
    for (size_t n = 0; n < G_N_ELEMENTS(names); n++)
        if (odl_text_time_unit(names[n].name) != names[n].unit)
            fail_msg("%s", names[n].name);
}

TEST(so_may_a_row_of_units_or_an_option) {
    assert_int_equal(columns_of("t,x\nmin,V\n0,1\n1,2\n", NULL).time_unit, ODL_MINUTES);
    assert_int_equal(columns_of("t,x\n[ms],[s]\n0,1\n1,2\n", NULL).time_unit, ODL_MILLISECONDS);
    assert_int_equal(columns_of("t,x (s)\n0,1\n1,2\n", NULL).time_unit, ODL_UNIT_UNKNOWN);
    const odl_columns dated = columns_of(minutely_dates, NULL);
    assert_true(dated.time_kind == ODL_TIME_DATES && dated.time_unit == ODL_SECONDS &&
                dated.interval == 60);
    const odl_table_options hours = asking(0, ODL_HOURS);
    assert_int_equal(columns_of("t,x\n0,1\n1,2\n", &hours).time_unit, ODL_HOURS);
    assert_reads_as("t (min),x\n0,1\n90,2\n", &hours, "t (min),x\n0,1\n1.5,2\n");
    assert_reads_as("t,x\n10:00,1\n10:30,2\n", &hours, "t,x\n0,1\n0.5,2\n");
}

TEST(times_are_converted_to_the_models_unit_and_written_back_as_they_came) {
    const odl_columns model = trained("Time (min)", ODL_TIME_NUMBERS, ODL_MINUTES, 1);
    odl_table_options options = for_model(&model);
    assert_reads_as(minutely_dates, &options, "when,x\n0,1\n1,2\n2,3\n");
    assert_reads_as("Time [h],x\n1,1\n1.5,2\n", &options, "Time [h],x\n60,1\n90,2\n");
    options.columns = (odl_columns){.dt = 30, .time_unit = ODL_SECONDS};
    assert_reads_as("x\n1\n2\n", &options, "t,x\n0,1\n0.5,2\n");
    odl_table *table = NULL;
    assert_ok(read_table_text(NULL, &options, &table, &error));
    assert_ok(odl_table_write(table, (double[]){5, 6}, "out.csv", &error));
    assert_file_holds("out.csv", "t,x\n0,5\n30,6\n");
    odl_table_free(table);
}

TEST(bare_numbers_must_suit_a_model_that_has_a_unit) {
    const odl_columns dated = trained("when", ODL_TIME_DATES, ODL_SECONDS, 60);
    odl_table_options options = for_model(&dated);
    assert_reads_as("t,x\n0,1\n120,2\n", &options, "t,x\n0,1\n120,2\n");
    assert_refused("t,x\n0,1\n1,2\n", &options, ODL_ERROR_DATA,
                   "--time-unit UNIT, which is probably min");
    assert_refused("when,x\n45355,1\n45355.0007,2\n", &options, ODL_ERROR_DATA, "probably d");
    options.columns.time_unit = ODL_MINUTES;
    assert_reads_as("t,x\n0,1\n1,2\n", &options, "t,x\n0,1\n60,2\n");

    /* A model that was told the unit of this very column remembers it. */
    const odl_columns told = trained("t", ODL_TIME_NUMBERS, ODL_MINUTES, 1);
    options = for_model(&told);
    assert_reads_as("t,x\n0,1\n10,2\n", &options, "t,x\n0,1\n10,2\n");
    assert_refused("t,x\n0,1\n60,2\n", &options, ODL_ERROR_DATA, "probably s");
}

TEST(a_unit_must_suit_a_model_that_has_none) {
    const odl_columns bare = trained("t", ODL_TIME_NUMBERS, 0, 1);
    odl_table_options options = for_model(&bare);
    assert_reads_as("Time (min),x\n0,1\n2,2\n", &options, "Time (min),x\n0,1\n2,2\n");
    assert_reads_as("t,x\n0,1\n1000,2\n", &options, "t,x\n0,1\n1000,2\n");
    assert_refused(minutely_dates, &options, ODL_ERROR_DATA, "probably min");
    options.columns.time_unit = ODL_MINUTES;
    assert_reads_as(minutely_dates, &options, "when,x\n0,1\n1,2\n2,3\n");
}

TEST(a_model_of_format_1_goes_by_the_name_of_its_time) {
    odl_columns old = trained("Time (min)", 0, 0, 0);
    const odl_table_options options = for_model(&old);
    assert_reads_as("Time (s),x\n0,1\n30,2\n", &options, "Time (s),x\n0,1\n0.5,2\n");
    old.time = "Day"; /* whose dates it counted in seconds */
    assert_reads_as("Day,x\n2024-01-01,1\n2024-01-02,2\n", &options, "Day,x\n0,1\n86400,2\n");
    old.time = "Timestamp";
    assert_refused("Time (min),x\n0,1\n1,2\n", &options, ODL_ERROR_DATA, "--time-unit");
}

TEST(time_as_an_input_needs_the_same_zero) {
    odl_columns model = trained("when", ODL_TIME_DATES, ODL_SECONDS, 60);
    model.inputs = &model.time;
    model.input_count = 1;
    odl_table_options options = for_model(&model);
    assert_refused("t (s),x\n0,1\n60,2\n", &options, ODL_ERROR_DATA, "one zero");
    options.columns.time_unit = ODL_SECONDS;
    assert_reads_as("t (s),x\n0,1\n60,2\n", &options, "t (s),x\n0,1\n60,2\n");
}

static odl_status read_two(const char *first, const char *second, odl_time_unit unit,
                           odl_error *error) {
    assert_true(g_file_set_contents("one", first, -1, NULL) &&
                g_file_set_contents("two", second, -1, NULL));
    const odl_table_options options = asking(0, unit);
    odl_table *table = NULL;
    odl_status status = odl_table_read((const char *[]){"one", "two"}, 2, &options, &table, error);
    if (status == ODL_OK)
        status = odl_table_write_data(odl_table_data(table), "counted.csv", error);
    if (status == ODL_OK)
        status = odl_table_write(table, (double[]){5, 6, 7, 8}, "spelt.csv", error);
    odl_table_free(table);
    return status;
}

TEST(several_files_are_counted_in_the_first_ones_unit) {
    assert_ok(read_two("t (min),x\n0,1\n1,2\n",
                       "Date,Time,x\n2024-01-01,10:00:00,3\n2024-01-01,10:00:30,4\n", 0, &error));
    assert_file_holds("counted.csv", "series,t (min),x\none,0,1\none,1,2\ntwo,0,3\ntwo,0.5,4\n");
    assert_file_holds(
        "spelt.csv",
        "series,Date,t "
        "(min),x\none,,0,5\none,,1,6\ntwo,2024-01-01,10:00:00,7\ntwo,2024-01-01,10:00:30,8\n");
    const char *bare = "t,x\n0,1\n1,2\n", *seconds = "t (s),x\n0,3\n60,4\n";
    assert_fails(read_two(bare, seconds, 0, &error), ODL_ERROR_DATA, "the first table");
    assert_fails(read_two(seconds, bare, 0, &error), ODL_ERROR_DATA, "--time-unit");
    assert_ok(read_two(bare, seconds, ODL_MINUTES, &error));
    assert_file_holds("counted.csv", "series,t,x\none,0,1\none,1,2\ntwo,0,3\ntwo,1,4\n");
}

static const char gapped[] = "when,x\n10:00:00,1\n10:01:00,2\n10:02:00,3\n10:07:00,4\n";
static const char five_minutes[] = "when,x\n10:00:00,1\n10:05:00,2\n";

TEST(stamps_show_the_unit_of_a_bare_dt_or_are_overruled) {
    odl_table_options options = asking(1, 0);
    assert_int_equal(columns_of(minutely_dates, &options).time_unit, ODL_MINUTES);
    const odl_columns overruled = columns_of(gapped, &options);
    assert_true(!overruled.time_unit && overruled.ignored_interval == 60);
    assert_refused("when,x\n10:01:00,1\n10:00:00,2\n", &options, ODL_ERROR_DATA, "newest row");
    options = asking(1, ODL_MINUTES);
    assert_refused(gapped, &options, ODL_ERROR_DATA,
                   "line 5, column when: time moves on by 300 s, but --dt is 1 min");
    assert_refused(five_minutes, &options, ODL_ERROR_DATA, "rows are 300 s apart");
}

TEST(stamps_overrule_the_dt_of_a_model_or_are_refused) {
    odl_columns model = trained_by_dt(1, ODL_MINUTES);
    odl_table_options options = for_model(&model);
    assert_reads_as(minutely_dates, &options, "t,x\n0,1\n1,2\n2,3\n");
    assert_reads_as(five_minutes, &options, "when,x\n0,1\n5,2\n");
    model = trained_by_dt(1, 0);
    assert_reads_as(gapped, &options, "when,x\n0,1\n1,2\n2,3\n7,4\n");
    assert_refused(five_minutes, &options, ODL_ERROR_DATA, "give --dt 1 to overrule");
    options.columns = (odl_columns){.time = "when", .time_unit = ODL_MINUTES};
    assert_reads_as(five_minutes, &options, "when,x\n0,1\n5,2\n");
}

TEST(a_model_reads_its_own_training_file_as_the_fit_did) {
    const char *const texts[] = {
        "t,x\n0,1\n1,2\n2,3\n3,4\n4,5\n",
        "time,x\n10:00:00,1\n10:00:00,2\n10:00:01,3\n10:00:01,4\n10:00:02,5\n",
        "day,x\n2024-03-07,1\n2024-03-08,2\n2024-03-11,3\n2024-03-12,4\n2024-03-13,5\n"};
    for (size_t k = 0; k < G_N_ELEMENTS(texts); k++) {
        odl_table_options options = asking(0.5, 0);
        const odl_columns read = columns_of(texts[k], &options);
        odl_columns model = trained_by_dt(read.dt, read.time_unit);
        model.ignored_interval = read.ignored_interval;
        options = for_model(&model);
        assert_reads_as(NULL, &options, "t,x\n0,1\n0.5,2\n1,3\n1.5,4\n2,5\n");
    }
}

TEST(a_stopwatch_is_told_from_a_clock) {
    odl_table_options options = odl_table_options_defaults();
    const char *watch = "t,x\n59:00,1\n59:30,2\n", *as_watch = "t,x\n0,1\n30,2\n";
    assert_refused(watch, NULL, ODL_ERROR_DATA, "line 2, column t: \"59:00\" is ambiguous");
    assert_refused("Elapsed,x\n00:00,1\n00:30,2\n", NULL, ODL_ERROR_DATA, "--clock");
    assert_reads_as("t,x\nmm:ss,V\n00:00,1\n00:30,2\n", NULL, as_watch);
    assert_reads_as("t (h:mm),x\n59:00,1\n59:30,2\n", NULL, "t (h:mm),x\n0,1\n1800,2\n");
    assert_reads_as("t,x\n00:59,1\n00:59.5,2\n01:00,3\n", NULL, "t,x\n0,1\n0.5,2\n1,3\n");
    assert_reads_as("t,x\n59:59.5,1\n00:00.0,2\n00:00.5,3\n", NULL, "t,x\n0,1\n0.5,2\n1,3\n");
    assert_reads_as("t,x\n0 days 23:00:00,1\n1 days 01:00:00,2\n", NULL, "t,x\n0,1\n7200,2\n");
    options.clock = "m:ss";
    assert_reads_as(watch, &options, as_watch);
    assert_reads_as("t,x\n59:30,1\n1:00:00,2\n", &options, as_watch);
    assert_refused("t,x\n00:00,1\n20:00,1\n40:00,1\n00:00,1\n20:00,1\n", &options, ODL_ERROR_DATA,
                   "starts over");
    const odl_columns model = trained("t", ODL_TIME_CLOCK, ODL_SECONDS, 30);
    options = for_model(&model);
    assert_refused("t,x\n00:00,1\n00:30,2\n", &options, ODL_ERROR_DATA, "--clock");
}

/* Berlin's clocks went back from 03:00 to 02:00 on 27 October 2024, and forward on 31 March. */
#define AUTUMN(clock) "2024-10-27 " clock ",1\n"
#define SPRING(clock) "2024-03-31 " clock ",1\n"

TEST(a_change_of_the_clocks_is_named_and_a_zone_settles_it) {
    const char *halves = "t,x\n" AUTUMN("02:00") AUTUMN("02:30") AUTUMN("02:00") AUTUMN("02:30");
    const char *hours = "t,x\n" AUTUMN("01:00") AUTUMN("02:00") AUTUMN("02:00") AUTUMN("03:00");
    const char *newest_first =
        "t,x\n" AUTUMN("03:00") AUTUMN("02:00") AUTUMN("02:00") AUTUMN("01:00");
    const char *spring = "t,x\n" SPRING("00:00") SPRING("01:00") SPRING("03:00") SPRING("04:00");
    assert_refused(halves, NULL, ODL_ERROR_DATA,
                   "line 4, column t: an hour repeats at 2024-10-27 02:00, which looks like the "
                   "autumn clock change");
    assert_refused(hours, NULL, ODL_ERROR_DATA, "--zone");
    assert_refused(newest_first, NULL, ODL_ERROR_DATA, "autumn");
    assert_refused(spring, NULL, ODL_ERROR_DATA, "spring clock change");
    odl_table_options options = odl_table_options_defaults();
    options.zone = "Europe/Berlin";
    const char *hourly = "t,x\n0,1\n3600,1\n7200,1\n10800,1\n";
    assert_reads_as(halves, &options, "t,x\n0,1\n1800,1\n3600,1\n5400,1\n");
    assert_reads_as(hours, &options, hourly);
    assert_reads_as(newest_first, &options, hourly);
    assert_reads_as(spring, &options, hourly);
    assert_refused("t,x\n" SPRING("01:30") SPRING("02:30"), &options, ODL_ERROR_DATA, "skipped");
    options.zone = "UTC";
    assert_reads_as(spring, &options, "t,x\n0,1\n3600,1\n10800,1\n14400,1\n");
    options.zone = "Middle/Earth";
    assert_refused(spring, &options, ODL_ERROR_ARGUMENT, "--zone");
}

TEST(replicates_and_missing_rows_are_no_change_of_the_clocks) {
    assert_true(columns_of("t,x\n" AUTUMN("02:00") AUTUMN("02:00") AUTUMN("03:00") AUTUMN("04:00")
                               AUTUMN("05:00") AUTUMN("05:00"),
                           NULL)
                    .interval == 3600);
    assert_true(
        columns_of("t,x\n" SPRING("09:00") SPRING("10:00") SPRING("12:00") SPRING("13:00"), NULL)
            .interval == 3600);
}

TEST(each_series_can_show_its_times_as_they_were_written) {
    const odl_columns model = trained("t", ODL_TIME_NUMBERS, ODL_HOURS, 1);
    const odl_table_options options = for_model(&model);
    odl_table *table = NULL;
    assert_ok(read_table_text("series,t,x\na,2024-03-04T10:00+01:00,1\nb,2024-03-06T12:00+01:00,"
                              "1\nb,2024-03-06T11:00+01:00,1\n",
                              &options, &table, &error));
    const odl_series *b = odl_data_series(odl_table_data(table), 1);
    assert_string_equal(odl_time_format(&b->notation, b->origin + 1.5).text,
                        "2024-03-06 12:30+01:00");
    odl_table_free(table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_may_give_the_unit),
        cmocka_unit_test(so_may_a_row_of_units_or_an_option),
        cmocka_unit_test(times_are_converted_to_the_models_unit_and_written_back_as_they_came),
        cmocka_unit_test(bare_numbers_must_suit_a_model_that_has_a_unit),
        cmocka_unit_test(a_unit_must_suit_a_model_that_has_none),
        cmocka_unit_test(a_model_of_format_1_goes_by_the_name_of_its_time),
        cmocka_unit_test(time_as_an_input_needs_the_same_zero),
        cmocka_unit_test(several_files_are_counted_in_the_first_ones_unit),
        cmocka_unit_test(stamps_show_the_unit_of_a_bare_dt_or_are_overruled),
        cmocka_unit_test(stamps_overrule_the_dt_of_a_model_or_are_refused),
        cmocka_unit_test(a_model_reads_its_own_training_file_as_the_fit_did),
        cmocka_unit_test(a_stopwatch_is_told_from_a_clock),
        cmocka_unit_test(a_change_of_the_clocks_is_named_and_a_zone_settles_it),
        cmocka_unit_test(replicates_and_missing_rows_are_no_change_of_the_clocks),
        cmocka_unit_test(each_series_can_show_its_times_as_they_were_written),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
