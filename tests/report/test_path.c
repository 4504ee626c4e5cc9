/* Thinning keeps what a reader would see. */
#include "base/arena.h"
#include "base/numbers.h"
#include "base/random.h"
#include "report/path.h"
#include "support/check.h"

#include <stdlib.h>

enum { WIDTH = 400, HEIGHT = 200, MILLION = 1000000 };

/* Values are pixels, with y upward. */
static const odl_plot_frame frame = {{false, 0, WIDTH}, {false, 0, HEIGHT}, WIDTH, HEIGHT};

typedef void path_writer(odl_buffer *out, const odl_plot_frame *frame, odl_trace trace);

/* What a path's vertices cover. */
typedef struct drawing {
    size_t bytes, strokes;
    double low[WIDTH + 1], high[WIDTH + 1]; /* in each column of pixels */
    double length;                          /* of all strokes */
    odl_pixel last;
} drawing;

static drawing draw(path_writer *write, odl_trace trace) {
    odl_buffer out = {0};
    write(&out, &frame, trace);
    drawing seen = {.bytes = out.size};
    odl_buffer_add(&out, "", 1);
    odl_fill(seen.low, INFINITY, WIDTH + 1);
    odl_fill(seen.high, -INFINITY, WIDTH + 1);
    long x = 0, y = 0;
    for (char *at = out.bytes; *at;) {
        assert_true(*at == 'm' || *at == 'l');
        const bool moves = *at == 'm';
        const long dx = strtol(at + 1, &at, 10), dy = strtol(at, &at, 10);
        seen.strokes += moves;
        seen.length += moves ? 0 : hypot((double)dx, (double)dy) / ODL_PATH_UNITS;
        x += dx;
        y += dy;
        seen.last = (odl_pixel){(double)x / ODL_PATH_UNITS, HEIGHT - (double)y / ODL_PATH_UNITS};
        assert_near(seen.last.x, WIDTH / 2.0, WIDTH / 2.0 + 1);
        assert_near(seen.last.y, HEIGHT / 2.0, HEIGHT / 2.0 + 1);
        const size_t column = (size_t)fmax(seen.last.x, 0);
        seen.low[column] = fmin(seen.low[column], seen.last.y);
        seen.high[column] = fmax(seen.high[column], seen.last.y);
    }
    odl_buffer_release(&out);
    return seen;
}

TEST(one_spike_in_a_million_rows_survives) {
    ODL_SCOPED_ARENA(arena);
    double *x = ODL_NEW(&arena, double, MILLION), *y = ODL_NEW(&arena, double, MILLION);
    odl_random random = odl_random_seeded(1, 0);
    for (size_t i = 0; i < MILLION; i++) {
        x[i] = (double)i * WIDTH / MILLION;
        y[i] = 90 + 20 * odl_random_uniform(&random);
    }
    y[251234] = 190;
    y[751234] = 5;
    path_writer *const writers[] = {odl_path_line, odl_path_dots};
    for (size_t w = 0; w < ODL_COUNT(writers); w++) {
        const drawing seen = draw(writers[w], (odl_trace){MILLION, x, y});
        assert_near(seen.high[100], 190, 1);
        assert_near(seen.low[300], 5, 1);
        /* A vertex may round into the next column. */
        assert_near(fmax(seen.high[200], seen.high[201]), 110, 1);
        assert_near(fmin(seen.low[200], seen.low[201]), 90, 1);
        assert_below((double)seen.bytes, 20000);
    }
}

TEST(a_tangle_is_small_and_keeps_its_outline) {
    ODL_SCOPED_ARENA(arena);
    double *x = ODL_NEW(&arena, double, MILLION), *y = ODL_NEW(&arena, double, MILLION);
    for (size_t i = 0; i < MILLION; i++) {
        const double radius = 80.0 * (double)i / MILLION;
        x[i] = 200 + radius * cos(0.05 * (double)i);
        y[i] = 100 + radius * sin(0.05 * (double)i);
    }
    const drawing seen = draw(odl_path_line, (odl_trace){MILLION, x, y});
    assert_below((double)seen.bytes, 100000);
    assert_near(seen.high[200], 180, 1);
    assert_near(seen.low[248], 100 - 64, 1.5);
    assert_true(isinf(seen.high[118]) && isinf(seen.high[282]));
}

TEST(a_smooth_curve_takes_few_strokes_and_stays_round) {
    enum { COUNT = 5000 };
    double x[COUNT], y[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        x[i] = 200 + 80 * cos(2 * M_PI * (double)i / COUNT);
        y[i] = 100 + 80 * sin(2 * M_PI * (double)i / COUNT);
    }
    const drawing seen = draw(odl_path_line, (odl_trace){COUNT, x, y});
    assert_below((double)seen.bytes, 1000);
    assert_near(seen.length, 2 * M_PI * 80, 1.5);
}

TEST(a_line_that_turns_back_keeps_its_far_end) {
    const double x[] = {10, 20, 300, 30}, y[] = {50, 50, 50, 50};
    assert_near(draw(odl_path_line, (odl_trace){4, x, y}).length, 290 + 270, 0.5);
}

TEST(a_line_breaks_at_what_is_not_finite) {
    const double x[] = {10, 20, 30, 40, 50, 60, 70}, y[] = {5, 6, NAN, 7, INFINITY, 8, 9};
    const drawing seen = draw(odl_path_line, (odl_trace){ODL_COUNT(x), x, y});
    assert_int_equal(seen.strokes, 3);
    assert_near(seen.high[40], 7, 0.05);
}

TEST(a_line_leaves_the_frame_in_its_true_direction) {
    const double x[] = {100, 100 + 1e200}, y[] = {100, 100 + 2e200};
    const drawing seen = draw(odl_path_line, (odl_trace){2, x, y});
    assert_near(seen.last.x, 150, 0.5);
    assert_near(seen.last.y, HEIGHT, 0.5);
}

TEST(what_is_outside_the_frame_is_not_written) {
    const double x[] = {-50, 500}, y[] = {300, 250};
    assert_int_equal(draw(odl_path_line, (odl_trace){2, x, y}).bytes, 0);
    assert_int_equal(draw(odl_path_dots, (odl_trace){2, x, y}).bytes, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_spike_in_a_million_rows_survives),
        cmocka_unit_test(a_tangle_is_small_and_keeps_its_outline),
        cmocka_unit_test(a_smooth_curve_takes_few_strokes_and_stays_round),
        cmocka_unit_test(a_line_that_turns_back_keeps_its_far_end),
        cmocka_unit_test(a_line_breaks_at_what_is_not_finite),
        cmocka_unit_test(a_line_leaves_the_frame_in_its_true_direction),
        cmocka_unit_test(what_is_outside_the_frame_is_not_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
