#include "linear/grid.h"

#include "base/numbers.h"
#include "linear/cholesky.h"

/* Points [first, end) with no long gap between them, and their times from the first. */
typedef struct stretch {
    const odl_timeline *timeline;
    const double *residuals;
    size_t first, end;
    double *times; /* [points] */
    size_t rows;   /* of the grid */
} stretch;

/* Moves on to the stretch after this one. Returns whether there is one. */
static bool next_stretch(stretch *s, size_t *run) {
    const odl_timeline *t = s->timeline;
    s->first = s->end;
    if (s->first == t->point_count)
        return false;
    while (t->starts[*run + 1] <= s->first)
        ++*run;
    s->times[s->first] = 0;
    for (s->end = s->first + 1; s->end < t->starts[*run + 1]; s->end++) {
        const double length = t->points[s->end - 1].length / t->sample->step;
        if (length > LONGEST_GAP)
            break;
        s->times[s->end] = s->times[s->end - 1] + length;
    }
    s->rows = (size_t)lround(s->times[s->end - 1]) + 1;
    return true;
}

/* Takes each row's inputs from the point nearest to it. If that stands for many rows, their mean
 * drives the plant better than any one of them. */
static void resample_inputs(const stretch *s, double *values) {
    const odl_timeline *t = s->timeline;
    const size_t k = t->inputs, width = k + t->outputs;
    for (size_t row = 0, p = s->first; row < s->rows; row++) {
        while (p + 1 < s->end && (s->times[p] + s->times[p + 1]) / 2 <= (double)row)
            p++;
        const double half = t->sample->thinning > 1 ? t->points[p].length / 2 : 0;
        for (size_t i = 0; i < k; i++)
            values[row * width + i] =
                t->levels[p * (k + 1) + i] + half * t->slopes[p * (k + 1) + i];
    }
}

/* Interpolates between the cells that are there, and holds the first and the last. */
static void resample_output(const stretch *s, size_t output, double *values) {
    const odl_timeline *t = s->timeline;
    const size_t width = t->inputs + t->outputs;
    double last_time = NAN, last = 0;
    size_t row = 0;
    for (size_t p = s->first; p < s->end; p++) {
        const double *cells = s->residuals ? s->residuals + p * t->outputs : t->points[p].outputs;
        if (!cells || isnan(cells[output]))
            continue;
        const double time = s->times[p], value = cells[output];
        const double slope = time > last_time ? (value - last) / (time - last_time) : 0;
        for (; row < s->rows && (double)row <= time; row++)
            values[row * width] = value + slope * ((double)row - time);
        last_time = time;
        last = value;
    }
    for (; row < s->rows; row++)
        values[row * width] = last;
}

odl_grid *odl_grid_create(const odl_timeline *timeline, const double *residuals, odl_arena *arena) {
    const size_t k = timeline->inputs, width = k + timeline->outputs;
    odl_grid grid = {.inputs = k, .outputs = timeline->outputs, .step = timeline->sample->step};
    stretch s = {.timeline = timeline,
                 .residuals = residuals,
                 .times = ODL_NEW(arena, double, timeline->point_count)};
    if (!s.times)
        return NULL;
    for (size_t run = 0; next_stretch(&s, &run);)
        grid.rows += s.rows;
    grid.values = ODL_NEW(arena, double, grid.rows *width);
    grid.ages = ODL_NEW(arena, size_t, grid.rows);
    s.end = 0;
    for (size_t run = 0, row = 0; !arena->failed && next_stretch(&s, &run); row += s.rows) {
        resample_inputs(&s, grid.values + row * width);
        for (size_t o = 0; o < grid.outputs; o++)
            resample_output(&s, o, grid.values + row * width + k + o);
        for (size_t age = 0; age < s.rows; age++)
            grid.ages[row + age] = age;
    }
    return odl_arena_copy(arena, &grid, 1, sizeof grid);
}

size_t odl_grid_windows(const odl_grid *grid, size_t lags) {
    size_t count = 0;
    for (size_t row = 0; row < grid->rows; row++)
        count += grid->ages[row] >= lags;
    return count;
}

double *odl_grid_gram(const odl_grid *grid, const odl_lag *lags, size_t count, odl_arena *arena) {
    const size_t stride = odl_gram_stride(count + 1), width = grid->inputs + grid->outputs;
    const odl_array_kernels *kernels = odl_kernels_in_use()->arrays;
    double *gram = ODL_NEW(arena, double, stride *stride);
    double *batch = ODL_NEW(arena, double, GRAM_BATCH *stride);
    if (arena->failed)
        return NULL;
    size_t longest = 0, queued = 0;
    for (size_t c = 0; c < count; c++)
        longest = odl_max(longest, lags[c].lag);
    for (size_t row = 0; row < grid->rows; row++) {
        if (grid->ages[row] < longest)
            continue;
        double *window = batch + queued++ * stride;
        window[0] = 1;
        for (size_t c = 0; c < count; c++)
            window[c + 1] = grid->values[(row - lags[c].lag) * width + lags[c].column];
        if (queued == GRAM_BATCH) {
            odl_gram_add(kernels, gram, batch, queued, stride);
            queued = 0;
        }
    }
    odl_gram_add(kernels, gram, batch, queued, stride);
    const double windows = gram[0] + 1;
    for (size_t c = 0; c <= count; c++)
        gram[c * (stride + 1)] += LAG_RIDGE * (gram[c * (stride + 1)] + windows);
    return gram;
}
