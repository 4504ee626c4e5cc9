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

static bool fills_rows(const odl_column_trace *trace, double value, bool may_open) {
    for (size_t first = 0, end = 0; first < trace->count; first = end) {
        end = odl_plateau_end(trace, first);
        if (trace->values[first] == value && end - first > ODL_LONGEST_DROPOUT &&
            (may_open || !opens_series(trace, first)))
            return true;
    }
    return false;
}

/* A test that starts from rest, and a signal that moves from level to level, have true plateaus
 * apart from their other values. A code among those must lie further off. */
static bool is_code(const odl_column_trace *trace, const bool *is_faulty, double value,
                    double isolation) {
    if (!fills_rows(trace, value, true))
        return false;
    const survey rest = survey_of(trace, is_faulty, value);
    const double distance = fmax(rest.low - value, value - rest.high);
    const double ranges = distance / (rest.high - rest.low);
    return rest.count >= (1 - ODL_MOST_FAULTY) * (double)trace->count &&
           distance > ODL_LEVELS_TO_CODE * rest.resolution &&
           ranges > fmax(isolation, 2 * rest.repeats > rest.count) &&
           (ranges > ODL_ISOLATION_OF_EVIDENT_CODE || fills_rows(trace, value, false));
}

bool odl_find_codes(const odl_column_trace *trace, double isolation, bool *is_faulty) {
    for (bool found = false;; found = true) {
        const survey all = survey_of(trace, is_faulty, NAN);
        const double code = is_code(trace, is_faulty, all.low, isolation)    ? all.low
                            : is_code(trace, is_faulty, all.high, isolation) ? all.high
                                                                             : NAN;
        if (isnan(code))
            return found;
        for (size_t k = 0; k < trace->count; k++)
            is_faulty[k] |= trace->values[k] == code;
    }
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

/* A plateau at the lowest or the highest value is saturation. One of n values comes by chance with
 * the probability p^(n - 1), where p is that of a repeat. */
void odl_find_stuck(const odl_column_trace *trace, bool *is_faulty) {
    const survey all = survey_of(trace, is_faulty, NAN);
    const bool has_noise = is_noisy(trace);
    for (size_t first = 0, end = 0; first < trace->count; first = end) {
        end = odl_plateau_end(trace, first);
        const double value = trace->values[first];
        if (end - first >= ODL_SHORTEST_STUCK && value > all.low && value < all.high &&
            all.repeats < ODL_MOST_FAULTY * all.count &&
            all.count * pow(all.repeats / all.count, (double)(end - first - 1)) <
                ODL_CHANCE_OF_PLATEAU &&
            flank_of(trace, first) > 0 && (has_noise || ends_in_jump(trace, end)))
            for (size_t k = first + 1; k < end; k++)
                is_faulty[k] = true;
    }
}

/* A coarse sensor on a ramp repeats itself evenly too, but then moves by single levels. */
size_t odl_rows_per_reading(const odl_column_trace *trace, odl_arena *arena) {
    const survey all = survey_of(trace, NULL, NAN);
    const size_t most = (size_t)(all.count - all.repeats) + 1;
    double *lengths = all.repeats > all.count / 3 ? ODL_NEW(arena, double, most) : NULL;
    double count = 0, single_levels = 0, on_time = 0;
    for (size_t first = 0, end = 0; lengths && first < trace->count && count < (double)most;
         first = end) {
        end = odl_plateau_end(trace, first);
        lengths[(size_t)count++] = (double)(end - first);
        single_levels += first > 0 && fabs(trace->values[first] - trace->values[first - 1]) <
                                          1.5 * all.resolution;
    }
    if (count < ODL_FEWEST_READINGS || 2 * single_levels > count)
        return 1;
    const double usual = odl_quantile(lengths, (size_t)count, 0.5);
    for (size_t k = 0; k < (size_t)count; k++)
        on_time += lengths[k] > 1 && fabs(lengths[k] - usual) <= 1;
    return on_time > ODL_SHARE_ON_TIME * count ? (size_t)usual : 1;
}
