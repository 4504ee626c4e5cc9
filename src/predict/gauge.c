#include "predict/gauge.h"

#include "base/error.h"
#include "base/random.h"

#include <float.h>

/* A solver's error of a tenth of the model's adds half a percent to the RMS of the two. */
static const double SHARE_OF_ERROR = 0.1;
/* Beyond this multiple of the short runs' residual, the free runs' error is that of a poor start or
 * of a drift, which a run from a better start does not have. */
static const double MOST_ERROR_PER_NOISE = 3;
/* In spreads. However poor the fit, a solver may not change its result by more. */
static const double LOOSEST_TOLERANCE = 1e-2;

/* The times at which runs are surveyed between their rows: in all, and for each segment. */
enum { SURVEY_ROWS = 256, FEWEST_SURVEY_TIMES = 2, MOST_SURVEY_TIMES = 32 };
/* So few times give a rough spread, which overrules the rows' only if it is this much larger. */
static const double SURVEY_MARGIN = 2;

/* In roundings of a value's size: a value at rest trembles by less than the first, and a spread
 * under the second would make rounding alone a gap of the tightest tolerance. */
static const double TREMBLING = 16, LEAST_SPREAD = 1 / ODL_TIGHTEST_TOLERANCE;

/* A constant column has no spread, and its scale is its size. */
static double recorded_spread(const odl_column_record *record) {
    return record->high > record->low ? record->spread / record->scale : 1;
}

static double recorded_tolerance(const odl_model *model, const odl_column_record *record) {
    const double spread = recorded_spread(record);
    double error = isnan(record->error) ? model->error : record->error / spread;
    /* Under chaos the field itself makes small errors large, the solver's among them. A
     * noise of 0 was never measured. */
    if (isinf(model->horizon) && record->noise > 0)
        error = fmin(error, MOST_ERROR_PER_NOISE * record->noise / spread);
    return odl_clamp(SHARE_OF_ERROR * error, ODL_TIGHTEST_TOLERANCE, LOOSEST_TOLERANCE);
}

/* The first `columns` values of each row. */
typedef struct table {
    const double *values; /* [rows][stride] */
    size_t rows, columns, stride;
} table;

/* Of an output's values. The moments are about the first value and in units of the largest, where
 * no square can overflow or vanish. */
typedef struct moments {
    double cells, first, size, mean, variance;
} moments;

static moments *moments_of(table t, odl_pools pools, odl_arena *arena) {
    moments *all = ODL_NEW(arena, moments, pools.count > 0 ? pools.count : t.columns);
    for (int pass = 0; all && pass < 3; pass++) {
        for (size_t r = 0; r < t.rows; r++) {
            for (size_t c = 0; c < t.columns; c++) {
                moments *m = &all[odl_output_of(pools, c)];
                const double value = t.values[r * t.stride + c];
                if (pass == 0) {
                    m->first = m->cells++ == 0 ? value : m->first;
                    m->size = odl_larger(fabs(value), m->size);
                } else if (pass == 1 && m->size > 0) {
                    m->mean += (value - m->first) / m->size / m->cells;
                } else if (m->size > 0) {
                    m->variance += odl_square((value - m->first) / m->size - m->mean) / m->cells;
                }
            }
        }
    }
    return all;
}

static moments *output_moments(const odl_run *run, odl_pools pools, odl_arena *arena) {
    const table outputs = {run->values.outputs, run->rows, run->model->columns.state_count,
                           run->values.output_stride};
    return moments_of(outputs, pools, arena);
}

static double deviation(const moments *m) {
    return m->size * sqrt(m->variance);
}

/* A value at rest is measured by its size. One that is 0, or the rounding of the others, is
 * measured by the largest spread. */
static void set_spreads(const moments *all, size_t count, odl_precision precision,
                        double *spreads) {
    const double rounding = precision == ODL_F32 ? FLT_EPSILON : DBL_EPSILON;
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        const double share = sqrt(all[i].variance);
        spreads[i] =
            all[i].size * (share < TREMBLING * rounding ? 1 : fmax(share, LEAST_SPREAD * rounding));
        largest = fmax(largest, spreads[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (all[i].size <= TREMBLING * DBL_EPSILON * largest)
            spreads[i] = largest > 0 ? largest : 1;
}

/* The same segments, with one time drawn from each of their equal parts, which no period fits. */
static odl_status plan_survey(const odl_run *run, odl_arena *arena, odl_run *survey,
                              odl_error *error) {
    const size_t each =
        odl_min(odl_max(SURVEY_ROWS / run->count, FEWEST_SURVEY_TIMES), MOST_SURVEY_TIMES);
    odl_random random = odl_random_seeded(0, 0);
    double *times = ODL_NEW(arena, double, (run->count * each));
    *survey = *run;
    survey->trajectories =
        odl_arena_copy(arena, run->trajectories, run->count, sizeof(odl_trajectory));
    for (size_t k = 0; !arena->failed && k < run->count; k++, times += each) {
        odl_trajectory *segment = &survey->trajectories[k];
        const double part = odl_trajectory_span(segment) / (double)each;
        for (size_t j = 0; j < each; j++)
            times[j] = segment->start_time + part * ((double)j + odl_random_uniform(&random));
        segment->times = times;
        segment->count = each;
    }
    ODL_TRY(odl_run_allocate(survey, arena, error));
    odl_copy(survey->starts, run->starts, run->count * run->model->graph.states);
    return ODL_OK;
}

/* Rows may miss most of the motion, as two do that are a period apart. */
static odl_status survey_between_rows(const odl_run *run, const odl_solver *solver,
                                      const odl_gauge *gauge, moments *found, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_run survey;
    ODL_TRY(plan_survey(run, &arena, &survey, error));
    const odl_status status = odl_run_solve(&survey, solver, run->model->precision, error);
    if (status != ODL_OK)
        return odl_is_numerical_failure(status) ? ODL_OK : status;
    const moments *between = output_moments(&survey, gauge->pools, &arena);
    if (!between)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < gauge->outputs; i++)
        if (deviation(&between[i]) > SURVEY_MARGIN * deviation(&found[i]))
            found[i] = between[i];
    return ODL_OK;
}

bool odl_rows_show_every_step(const odl_run *run, const odl_solver *solver) {
    return solver->step > 0 && odl_run_span(run) / solver->step < (double)run->rows;
}

static odl_status measure_spreads(const odl_run *run, const odl_solver *solver,
                                  const odl_gauge *gauge, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    moments *found = output_moments(run, gauge->pools, &arena);
    if (!found)
        return ODL_OUT_OF_MEMORY(error);
    if (solver && !odl_rows_show_every_step(run, solver))
        ODL_TRY(survey_between_rows(run, solver, gauge, found, error));
    set_spreads(found, gauge->outputs, run->model->precision, gauge->spreads);
    return ODL_OK;
}

odl_status odl_gauge_create(const odl_run *run, const odl_gauge_options *options, odl_arena *arena,
                            odl_gauge *gauge, odl_error *error) {
    const odl_model *model = run->model;
    const size_t columns = model->columns.state_count;
    const size_t outputs = options->pools.count > 0 ? options->pools.count : columns;
    *gauge = (odl_gauge){.pools = options->pools,
                         .outputs = outputs,
                         .columns = ODL_NEW(arena, double, outputs),
                         .spreads = ODL_NEW(arena, double, outputs),
                         .tolerances = ODL_NEW(arena, double, outputs),
                         .gaps = ODL_NEW(arena, double, outputs)};
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t c = 0; c < columns; c++)
        gauge->columns[odl_output_of(gauge->pools, c)]++;
    odl_fill(gauge->tolerances, ODL_TIGHTEST_TOLERANCE, outputs);
    for (size_t i = 0; model->saw_data && i < outputs; i++) {
        gauge->spreads[i] = recorded_spread(&model->records[i]);
        gauge->tolerances[i] = recorded_tolerance(model, &model->records[i]);
    }
    if (options->tolerance > 0)
        odl_fill(gauge->tolerances, options->tolerance, outputs);
    return model->saw_data ? ODL_OK : measure_spreads(run, options->solver, gauge, error);
}

double *odl_state_spreads(const odl_gauge *gauge, const odl_run *solved, odl_arena *arena) {
    const odl_model *model = solved->model;
    const size_t n = model->graph.states;
    const table states = {solved->values.states, solved->rows, n, n};
    const moments *found = moments_of(states, (odl_pools){0}, arena);
    double *spreads = ODL_NEW(arena, double, n);
    if (arena->failed)
        return NULL;
    set_spreads(found, n, model->precision, spreads);
    for (size_t i = 0; i < n; i++)
        if (odl_model_state_is_column(model, i))
            spreads[i] = odl_column_spread(gauge, i);
    return spreads;
}
