#include "fit/plateaus.h"

#include "base/numbers.h"
#include "fit/tuning.h"

size_t odl_plateau_end(const odl_column_trace *trace, size_t first) {
    size_t end = first + 1;
    while (end < trace->count && trace->series[end] == trace->series[first] &&
           trace->values[end] == trace->values[first])
        end++;
    return end;
}

static bool opens_series(const odl_column_trace *trace, size_t k) {
    return k == 0 || trace->series[k] != trace->series[k - 1];
}

/* Of the values that are not faulty, less any that equal `apart`. */
typedef struct survey {
    double low, high;
    double count, repeats; /* those equal the one before */
    double resolution;     /* the least step between two */
} survey;

static survey survey_of(const odl_column_trace *trace, const bool *is_faulty, double apart) {
    survey found = {INFINITY, -INFINITY, .resolution = INFINITY};
    double before = NAN;
    for (size_t k = 0; k < trace->count; k++) {
        const double value = trace->values[k], step = fabs(value - before);
        if ((is_faulty && is_faulty[k]) || value == apart)
            continue;
        found.low = value < found.low ? value : found.low;
        found.high = value > found.high ? value : found.high;
        found.resolution = step > 0 && step < found.resolution ? step : found.resolution;
        found.count++;
        found.repeats += step == 0;
        before = value;
    }
    return found;
}

double odl_resolution_of(const odl_column_trace *trace) {
    return survey_of(trace, NULL, NAN).resolution;
}

static bool fills_rows(const odl_column_trace *trace, double value, bool may_open) {
    for (size_t first = 0, end = 0; first < trace->count; first = end) {
        end = odl_plateau_end(trace, first);
        if (trace->values[first] == value && end - first > ODL_LONGEST_DROPOUT &&
            (may_open || !opens_series(trace, first)))
            return true;
    }
    return false;
}

/* Nines, a one-wire thermometer's -127, and the ends of 16-bit integers. */
bool odl_is_usual_code(double value) {
    static const double nines[] = {999, 999.9, 9999, 99999, 999999};
    static const double others[] = {-99, -99.9, -127, -32768, 32767, 65535};
    bool is_usual = false;
    for (size_t k = 0; k < ODL_COUNT(nines); k++)
        is_usual |= fabs(value) == nines[k];
    for (size_t k = 0; k < ODL_COUNT(others); k++)
        is_usual |= value == others[k];
    return is_usual;
}

/* A test that starts from rest, and a signal that moves from level to level, have true plateaus
 * apart from their other values. A code among those must lie further off. */
static bool is_code(const odl_column_trace *trace, const bool *is_faulty, double value) {
    const bool is_usual = odl_is_usual_code(value);
    if (!is_usual && !fills_rows(trace, value, true))
        return false;
    const survey rest = survey_of(trace, is_faulty, value);
    const double distance = fmax(rest.low - value, value - rest.high);
    const double ranges = distance / (rest.high - rest.low);
    if (rest.count < (1 - ODL_MOST_FAULTY) * (double)trace->count || rest.high == rest.low)
        return false;
    if (is_usual)
        return ranges > 1;
    return distance > ODL_LEVELS_TO_CODE * rest.resolution &&
           ranges > (2 * rest.repeats > rest.count ? 1 : ODL_ISOLATION_OF_CODE) &&
           (ranges > ODL_ISOLATION_OF_EVIDENT_CODE || fills_rows(trace, value, false));
}

double odl_find_code(const odl_column_trace *trace, const bool *is_faulty) {
    const survey all = survey_of(trace, is_faulty, NAN);
    const bool high_first = odl_is_usual_code(all.high);
    const double first = high_first ? all.high : all.low, second = high_first ? all.low : all.high;
    return is_code(trace, is_faulty, first)    ? first
           : is_code(trace, is_faulty, second) ? second
                                               : NAN;
}

/* The tallest of the ODL_FLANK steps that end at `last`. NaN unless they lie in one series, and
 * none is zero. */
static double flank_of(const odl_column_trace *trace, size_t last) {
    if (last < ODL_FLANK || last >= trace->count ||
        trace->series[last - ODL_FLANK] != trace->series[last])
        return NAN;
    double tallest = 0;
    for (size_t k = last + 1 - ODL_FLANK; k <= last; k++) {
        const double step = fabs(trace->values[k] - trace->values[k - 1]);
        if (step == 0)
            return NAN;
        tallest = fmax(tallest, step);
    }
    return tallest;
}

/* Noise turns at two rows on end, and a smooth signal hardly ever does. */
static bool is_noisy(const odl_column_trace *trace) {
    const double *x = trace->values;
    double zigzags = 0;
    for (size_t k = 3; k < trace->count; k++)
        zigzags += (x[k] > x[k - 1] && x[k - 1] < x[k - 2] && x[k - 2] > x[k - 3]) ||
                   (x[k] < x[k - 1] && x[k - 1] > x[k - 2] && x[k - 2] < x[k - 3]);
    return zigzags > ODL_ZIGZAGS_OF_NOISE * (double)trace->count;
}

/* A plant that has come to rest moves off again without a jump. */
static bool ends_in_jump(const odl_column_trace *trace, size_t end) {
    return end < trace->count && !opens_series(trace, end) &&
           fabs(trace->values[end] - trace->values[end - 1]) >
               ODL_JUMP_FROM_PLATEAU * flank_of(trace, end + ODL_FLANK);
}

/* The value of the first long plateau from `first` on, or NaN. */
static double next_plateau(const odl_column_trace *trace, size_t first) {
    for (size_t end = 0; first < trace->count; first = end)
        if ((end = odl_plateau_end(trace, first)) - first >= ODL_SHORTEST_STUCK)
            return trace->values[first];
    return NAN;
}

/* A sensor sticks at no value in particular. So a plateau is the plant's own at zero, at the value
 * of the plateau before or after, and at the lowest or the highest, where it saturates. One of n
 * values also comes by chance, with the probability p^(n - 1), where p is that of a repeat. */
void odl_find_stuck(const odl_column_trace *trace, bool *is_faulty) {
    const survey all = survey_of(trace, is_faulty, NAN);
    const bool has_noise = is_noisy(trace);
    const double p = all.repeats / all.count;
    double before = NAN;
    for (size_t first = 0, end = 0; p < ODL_MOST_FAULTY && first < trace->count; first = end) {
        if ((end = odl_plateau_end(trace, first)) - first < ODL_SHORTEST_STUCK)
            continue;
        const double value = trace->values[first];
        const bool is_own = value == 0 || value <= all.low || value >= all.high ||
                            value == before || value == next_plateau(trace, end);
        const bool is_stuck =
            !is_own && all.count * pow(p, (double)(end - first - 1)) < ODL_CHANCE_OF_PLATEAU &&
            flank_of(trace, first) > 0 && (has_noise || ends_in_jump(trace, end));
        for (size_t k = first + 1; is_stuck && k < end; k++)
            is_faulty[k] = true;
        before = value;
    }
}

/* A coarse sensor on a ramp repeats itself evenly too, but then moves by single levels. */
size_t odl_rows_per_reading(const odl_column_trace *trace, odl_arena *arena) {
    const survey all = survey_of(trace, NULL, NAN);
    double *lengths = 3 * all.repeats > all.count ? ODL_NEW(arena, double, trace->count) : NULL;
    if (!lengths)
        return 1;
    size_t count = 0, single_levels = 0, on_time = 0;
    for (size_t first = 0, end = 0; first < trace->count; first = end) {
        end = odl_plateau_end(trace, first);
        lengths[count++] = (double)(end - first);
        single_levels += first > 0 && round(fabs(trace->values[first] - trace->values[first - 1]) /
                                            all.resolution) <= 1;
    }
    if (count < ODL_FEWEST_READINGS || 2 * single_levels > count)
        return 1;
    const double usual = odl_quantile(lengths, count, 0.5);
    for (size_t k = 0; k < count; k++)
        on_time += lengths[k] > 1 && fabs(lengths[k] - usual) <= 1;
    return (double)on_time > ODL_SHARE_ON_TIME * (double)count ? (size_t)usual : 1;
}
