#include "estimate/memory.h"

#include "base/error.h"
#include "estimate/sensing.h"

/* Lags grow by this share of themselves, so long memories cost few sums. */
enum { LAGS_PER_DOUBLING = 3 };

/* In its deviations, 1 / sqrt(n): a correlation that white residuals seldom reach. */
static const double BEYOND_CHANCE = 2;

/* One output's standardised residuals, segment by segment. */
typedef struct residuals {
    double *values;
    size_t *ends; /* [segments] */
    size_t count, segments;
    double squares; /* of the residuals themselves */
} residuals;

static double lagged_sum(const residuals *r, size_t lag) {
    double sum = 0;
    for (size_t k = 0, first = 0; k < r->segments; first = r->ends[k++])
        if (r->ends[k] > first + lag)
            sum += odl_dot(r->values + first, r->values + first + lag, r->ends[k] - first - lag);
    return sum;
}

/* A first-order autoregression with the residuals' correlation at lag 1. A fit takes away their
 * slowest part, so that is raised by its bias (Kendall 1954). If the correlations up to where they
 * turn negative (Geyer 1992) sum to more than its own, by more than chance, then it is a slower one
 * under white noise. */
static odl_memory memory_of(const residuals *r) {
    const double squares = lagged_sum(r, 0), count = (double)r->count;
    const double first = lagged_sum(r, 1) / squares;
    if (!(first > BEYOND_CHANCE / sqrt(count)))
        return (odl_memory){0};
    double sum = first;
    size_t lag = 2;
    for (size_t width = 1; lag < r->count; lag += width) {
        width = 1 + lag / LAGS_PER_DOUBLING;
        const double correlation = lagged_sum(r, lag + (width - 1) / 2) / squares;
        if (correlation <= 0)
            break;
        sum += (double)width * correlation;
    }
    const double most = 1 - 1 / count, raised = fmin(first + (1 + 3 * first) / count, most);
    const double alone = raised / (1 - raised),
                 chance = (1 + 2 * alone) * sqrt((double)lag / count);
    const double decay = sum > alone + chance ? odl_clamp(1 - first / sum, raised, most) : raised;
    return (odl_memory){raised / decay, decay};
}

double odl_effective_count(const double *values, size_t count) {
    size_t end = count;
    const odl_memory memory = memory_of(&(residuals){(double *)values, &end, count, 1, 0});
    return (double)count / (1 + 2 * memory.share * memory.decay / (1 - memory.decay));
}

static void add_row(const odl_sensing *sensing, const double *measured, size_t outputs,
                    residuals *all) {
    for (size_t i = 0; i < outputs; i++) {
        const double miss = measured[i] - sensing->values[i];
        const double value = miss / odl_sensed_deviation(sensing, i, 1, measured[i]);
        if (!isfinite(value))
            continue;
        all[i].values[all[i].count++] = value;
        all[i].squares += miss * miss;
    }
}

/* Of each output. The caller checks the arena. */
static const residuals *gather(const odl_run *run, const odl_scaled *scaled,
                               const odl_uncertainty *uncertainty, odl_arena *arena) {
    const size_t n = run->model->graph.states, m = scaled->measured;
    const odl_sensing sensing = odl_sensing_create(run->model, uncertainty, false, arena);
    residuals *all = ODL_NEW(arena, residuals, m);
    for (size_t i = 0; all && i < m; i++)
        all[i] = (residuals){.values = ODL_NEW(arena, double, run->rows),
                             .ends = ODL_NEW(arena, size_t, run->count),
                             .segments = run->count};
    for (size_t k = 0; !arena->failed && k < run->count; k++) {
        const odl_trajectory *trajectory = &run->trajectories[k];
        const odl_row_range rows = run->segments[k].rows;
        for (size_t o = 0; o < trajectory->reached; o++) {
            odl_sense(&sensing, trajectory->states + o * n, trajectory->signal,
                      trajectory->times[o], false);
            add_row(&sensing, odl_scaled_row(scaled, rows.series, rows.first + o), m, all);
        }
        for (size_t i = 0; i < m; i++)
            all[i].ends[k] = all[i].count;
    }
    return all;
}

odl_status odl_find_residual_noise(const odl_run *run, const odl_scaled *scaled,
                                   const odl_uncertainty *uncertainty, odl_arena *arena,
                                   odl_residual_noise *noise, odl_error *error) {
    ODL_SCOPED_ARENA(scratch);
    const size_t m = scaled->measured;
    const residuals *all = gather(run, scaled, uncertainty, &scratch);
    *noise = (odl_residual_noise){ODL_NEW(arena, odl_memory, m), ODL_NEW(arena, double, m),
                                  ODL_NEW(arena, double, m), ODL_NEW(arena, double, m)};
    if (arena->failed || scratch.failed)
        return ODL_OUT_OF_MEMORY(error);
    double highest = 0; /* correlation, in its deviations */
    for (size_t i = 0; i < m; i++) {
        const double squares = lagged_sum(&all[i], 0), count = fmax((double)all[i].count, 1);
        noise->memories[i] = memory_of(&all[i]);
        noise->levels[i] = sqrt(squares / count);
        noise->errors[i] = sqrt(all[i].squares / count);
        noise->counts[i] = count;
        highest = fmax(highest, lagged_sum(&all[i], 1) / squares * sqrt(count));
    }
    if ((double)m * erfc(highest * M_SQRT1_2) >= erfc(BEYOND_CHANCE * M_SQRT1_2))
        noise->memories = NULL;
    return ODL_OK;
}
