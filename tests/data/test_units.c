/* Units of time, durations, and times as they are shown. */
#include "data/data.h"
#include "support/check.h"

static double duration_in(const char *text, odl_time_unit unit) {
    odl_duration duration;
    double value = 0;
    assert_ok(odl_duration_parse(text, &duration, &error));
    assert_ok(odl_duration_in(duration, unit, &value, &error));
    return value;
}

TEST(durations_take_units) {
    assert_true(duration_in("24h", ODL_SECONDS) == 86400);
    assert_true(duration_in("90 Minutes", ODL_HOURS) == 1.5);
    assert_true(duration_in("100ms", ODL_SECONDS) == 0.1);
    assert_true(duration_in("1e3us", ODL_MILLISECONDS) == 1);
    assert_true(duration_in("2d", ODL_HOURS) == 48);
    assert_true(duration_in("1year", ODL_MONTHS) == 12);
    assert_true(duration_in("2.5", ODL_UNIT_UNKNOWN) == 2.5);
    odl_duration duration;
    assert_fails(odl_duration_parse("5m", &duration, &error), ODL_ERROR_ARGUMENT, "min");
    assert_fails(odl_duration_parse("h", &duration, &error), ODL_ERROR_ARGUMENT, "duration");
    assert_fails(odl_duration_parse("inf", &duration, &error), ODL_ERROR_ARGUMENT, "duration");
    assert_fails(odl_duration_in((odl_duration){1, ODL_HOURS}, 0, &(double){0}, &error),
                 ODL_ERROR_ARGUMENT, "--time-unit");
}

TEST(every_name_is_a_spelling) {
    for (odl_time_unit unit = ODL_NANOSECONDS, read = 0; odl_time_unit_names()[unit]; unit++) {
        assert_ok(odl_time_unit_parse(odl_time_unit_names()[unit], &read, &error));
        assert_int_equal(read, unit);
        assert_true(odl_time_unit_seconds(unit) > odl_time_unit_seconds(unit - 1));
    }
}

#define assert_shown(time, expected, ...)                                                          \
    assert_string_equal(odl_time_format(&(odl_time_notation){__VA_ARGS__}, time).text, expected)

TEST(times_are_shown_as_they_were_written) {
    assert_string_equal(odl_time_format(NULL, 2.5).text, "2.5");
    assert_shown(5400, "90 min", ODL_TIME_NUMBERS, ODL_MINUTES, 0, 1 / 60.0, 0);
    assert_shown(0, "2024-03-04", ODL_TIME_DATES, ODL_SECONDS, 1709510400, 60, 0);
    assert_shown(615, "2024-03-04 10:15", ODL_TIME_DATES, ODL_SECONDS, 1709510400, 60, 0);
    assert_shown(-0.75, "1969-12-31 23:59:59.25", ODL_TIME_DATES, ODL_SECONDS, 0, 1, 0);
    assert_shown(0, "1970-01-01 00:00-03:30", ODL_TIME_ZONED_DATES, ODL_SECONDS, 0, 1, -12600);
    assert_shown(30, "10:15:30", ODL_TIME_CLOCK, ODL_SECONDS, 36900, 1, 0);
    assert_shown(1e30, "1e+30 s", ODL_TIME_DATES, ODL_SECONDS, 0, 1, 0);
}

TEST(data_converts_to_the_unit_of_a_model) {
    const char *const x[] = {"x"}, *const t[] = {"t"};
    const odl_columns minutes = {
        .states = x, .state_count = 1, .inputs = t, .input_count = 1, .time_unit = ODL_MINUTES};
    const odl_columns hours = {.time_unit = ODL_HOURS};
    const double times[] = {60, 90, 120};
    odl_data *data = NULL;
    assert_ok(odl_data_create(&minutes, &data, &error));
    assert_ok(odl_data_add_series(data, NULL, 3, times, times, times, &error));
    assert_fails(odl_columns_check_time(&hours, &data->info.columns, &error), ODL_ERROR_DATA,
                 "in h and the data in min");
    odl_data_convert_time(data, ODL_HOURS);
    assert_ok(odl_columns_check_time(&hours, &data->info.columns, &error));
    const odl_series *series = odl_data_series(data, 0);
    assert_true(series->origin == 1 && series->times[2] == 1 && series->inputs[1] == 1.5);
    assert_true(series->states[1] == 90 && data->info.columns.interval == 0.5);
    assert_string_equal(odl_time_format(&series->notation, 1.5).text, "90 min");
    double horizon = 0;
    assert_ok(odl_data_duration(data, (odl_duration){1, ODL_DAYS}, &horizon, &error));
    assert_true(horizon == 24);
    assert_fails(odl_data_duration(data, (odl_duration){.value = 30}, &horizon, &error),
                 ODL_ERROR_ARGUMENT, "30 needs a unit");
    odl_data_free(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_take_units),
        cmocka_unit_test(every_name_is_a_spelling),
        cmocka_unit_test(times_are_shown_as_they_were_written),
        cmocka_unit_test(data_converts_to_the_unit_of_a_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
