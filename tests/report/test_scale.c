/* Ranges, ticks and the spelling of numbers. */
#include "base/numbers.h"
#include "report/scale.h"
#include "support/check.h"

#include <float.h>
#include <glib.h>

static odl_scale scale_of(bool log, double low, double high) {
    odl_scale scale = odl_scale_empty(log);
    odl_scale_include(&scale, low);
    odl_scale_include(&scale, high);
    odl_scale_settle(&scale, 0);
    return scale;
}

static void assert_ticks(odl_scale scale, const char *expected) {
    odl_ticks ticks;
    odl_scale_ticks(&scale, 5, &ticks);
    g_autoptr(GString) labels = g_string_new(NULL);
    for (size_t i = 0; i < ticks.count; i++)
        if (ticks.items[i].label.text[0])
            g_string_append_printf(labels, "%s ", ticks.items[i].label.text);
    g_string_append_printf(labels, "|%s", ticks.suffix.text);
    assert_string_equal(labels->str, expected);
}

TEST(linear_ticks_are_round) {
    assert_ticks(scale_of(false, 0, 10), "0 2 4 6 8 10 |");
    assert_ticks(scale_of(false, -0.23, 0.31), "−0.2 −0.1 0.0 0.1 0.2 0.3 |");
    assert_ticks(scale_of(false, 1900, 1920), "1900 1905 1910 1915 1920 |");
}

TEST(shared_digits_and_zeros_move_to_the_name) {
    assert_ticks(scale_of(false, 1.7e9, 1.7e9 + 2), "0.0 0.5 1.0 1.5 2.0 | − 1700000000");
    assert_ticks(scale_of(false, -1e6 - 4, -1e6), "−4 −3 −2 −1 0 | + 1000000");
    assert_ticks(scale_of(false, 0, 5e-7), "0 1 2 3 4 5 | (×10⁻⁷)");
}

TEST(log_ticks_suit_the_range) {
    assert_ticks(scale_of(true, 1e-12, 1), "10⁻¹² 10⁻¹⁰ 10⁻⁸ 10⁻⁶ 10⁻⁴ 10⁻² 10⁰ |");
    assert_ticks(scale_of(true, 0.01, 10), "0.01 0.1 1 10 |");
    assert_ticks(scale_of(true, 0.15, 3), "0.2 0.5 1 2 |");
    assert_ticks(scale_of(true, 3, 4), "3.0 3.2 3.4 3.6 3.8 4.0 |");
}

static void assert_readable(odl_scale scale) {
    odl_ticks ticks;
    odl_scale_ticks(&scale, 5, &ticks);
    assert_true(isfinite(scale.high - scale.low) && scale.high > scale.low);
    const char *last = "";
    size_t labelled = 0;
    for (const odl_tick *tick = ticks.items; tick < ticks.items + ticks.count; tick++) {
        if (!tick->label.text[0])
            continue;
        assert_string_not_equal(tick->label.text, last);
        assert_below(odl_text_width(tick->label.text), 64);
        last = tick->label.text;
        labelled++;
    }
    assert_in_range(labelled, 2, 10);
}

TEST(any_two_values_give_a_readable_axis) {
    const double values[] = {
        0,    1,        1 + DBL_EPSILON, 1 + 1e-9, 1 + 1e-12, 3,       -1,       1e-300,
        1e-5, 1.001e-5, 999999.9,        1e6,      1e299,     DBL_MAX, -DBL_MAX, DBL_TRUE_MIN,
        NAN,  INFINITY};
    for (size_t a = 0; a < ODL_COUNT(values); a++) {
        for (size_t b = 0; b < ODL_COUNT(values); b++) {
            assert_readable(scale_of(false, values[a], values[b]));
            assert_readable(scale_of(true, values[a], values[b]));
        }
    }
}

TEST(numbers_have_three_digits) {
    assert_string_equal(odl_number_label(0).text, "0");
    assert_string_equal(odl_number_label(-0.012345).text, "−0.0123");
    assert_string_equal(odl_number_label(999.7).text, "1000");
    assert_string_equal(odl_number_label(1.7e-5).text, "1.7×10⁻⁵");
    assert_string_equal(odl_number_label(9.999e11).text, "1×10¹²");
    assert_string_equal(odl_number_label(NAN).text, "–");
    assert_string_equal(odl_fixed_label(-1e-9, 1).text, "0.0");
}

TEST(long_labels_are_cut_between_characters) {
    g_autoptr(GString) name = g_string_new(NULL);
    for (int i = 0; i < 500; i++)
        g_string_append(name, "温é");
    for (int width = 20; width < 5000; width *= 2) {
        const odl_label label = odl_fitted_label(name->str, width);
        assert_true(g_utf8_validate(label.text, -1, NULL) && g_str_has_suffix(label.text, "…"));
        assert_below(odl_text_width(label.text), width + 7);
    }
    assert_string_equal(odl_fitted_label("angle", 100).text, "angle");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(linear_ticks_are_round),
        cmocka_unit_test(shared_digits_and_zeros_move_to_the_name),
        cmocka_unit_test(log_ticks_suit_the_range),
        cmocka_unit_test(any_two_values_give_a_readable_axis),
        cmocka_unit_test(numbers_have_three_digits),
        cmocka_unit_test(long_labels_are_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
