#include "predict/forecast.h"

#include "base/error.h"
#include "estimate/ekf.h"
#include "estimate/start.h"
#include "model/of_equations.h"

typedef struct planning {
    const odl_predict_options *options;
    odl_arena *arena;
    odl_run *run;
    odl_ekf ekf;
    odl_start_source *sources;
    double *filtered, *misses;   /* NULL without a band */
    odl_correction *corrections; /* NULL until there is one */
} planning;

static odl_segment_plan segment_plan(const odl_model *model, const odl_predict_options *options) {
    return (odl_segment_plan){.warmup = options->warmup > 0 ? options->warmup : model->warmup,
                              .horizon = options->horizon > 0 ? options->horizon : INFINITY,
                              .patient = options->warmup == 0 && !odl_model_starts_itself(model) &&
                                         model->start_rule == ODL_START_LIKELIEST};
}

static void keep_corrections(planning *p, size_t k) {
    const size_t m = p->ekf.scaled->measured;
    for (size_t i = 0; i < m; i++) {
        const odl_correction correction = odl_ekf_correction(&p->ekf, i);
        if (!p->corrections && (correction.offset != 0 || correction.memory != 0))
            p->corrections = ODL_NEW(p->arena, odl_correction, (p->run->count * m));
        if (p->corrections)
            p->corrections[k * m + i] = correction;
    }
}

/* Starts segment k from the filter, once that has seen the rows up to `origin`. */
static odl_status restart(planning *p, size_t k, size_t origin, odl_error *error) {
    const size_t n = p->ekf.filter.states, m = p->ekf.scaled->measured;
    const size_t first = p->ekf.scaled->series[p->ekf.series].source->first_row;
    for (size_t row = p->ekf.row; row <= origin; row++) {
        ODL_TRY(odl_ekf_step(&p->ekf, error));
        if (!p->filtered)
            continue;
        odl_copy(p->filtered + (first + row) * n, p->ekf.filter.mean, n);
        odl_copy(p->misses + (first + row) * m, p->ekf.residuals, m);
    }
    p->sources[k] = ODL_FROM_FILTER;
    p->run->trajectories[k].start_time = p->ekf.node.start_time;
    p->run->trajectories[k].opens_series = false;
    odl_copy(p->run->starts + k * n, p->ekf.node.start, n);
    keep_corrections(p, k);
    return p->arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

static odl_status equip(planning *p, const odl_scaled *scaled, odl_error *error) {
    odl_run *run = p->run;
    for (size_t k = 0; k < run->count; k++)
        run->trajectories[k] = odl_scaled_trajectory(scaled, run->segments[k].rows);
    p->sources = ODL_NEW(p->arena, odl_start_source, run->count);
    if (p->options->band.level > 0) {
        p->filtered = ODL_NEW(p->arena, double, (scaled->rows * run->model->graph.states));
        p->misses = ODL_NEW(p->arena, double, (scaled->rows * scaled->measured));
    }
    return odl_run_allocate(run, p->arena, error);
}

/* A series' first segment runs from the prior, and each later row has one of its own. Only a band
 * needs the rows on the way there. */
static void cut_rows(const planning *p, const odl_scaled *scaled, size_t warmup) {
    const size_t ahead = p->options->ahead, lead = p->options->band.level > 0 ? ahead : 1;
    odl_run *run = p->run;
    for (size_t s = 0; s < scaled->count; s++) {
        const size_t rows = scaled->series[s].source->rows, first = odl_min(ahead, rows);
        run->segments[run->count++] = (odl_segment){{s, 0, first}, odl_min(warmup, first)};
        for (size_t row = first; row < rows; row++)
            run->segments[run->count++] =
                (odl_segment){{s, row - lead, row + 1}, row < warmup ? row + 1 : row};
    }
}

static odl_status plan_ahead(planning *p, const odl_scaled *scaled, odl_error *error) {
    odl_run *run = p->run;
    const odl_model *model = run->model;
    run->segments = ODL_NEW(p->arena, odl_segment, scaled->rows);
    run->trajectories = ODL_NEW(p->arena, odl_trajectory, scaled->rows);
    if (p->arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    cut_rows(p, scaled, segment_plan(model, p->options).warmup);
    ODL_TRY(equip(p, scaled, error));
    for (size_t k = 0; k < run->count; k++) {
        const odl_row_range rows = run->segments[k].rows;
        if (odl_first_own_row(run, k) > 0) {
            ODL_TRY(restart(p, k, rows.end - 1 - p->options->ahead, error));
            continue;
        }
        odl_ekf_open(&p->ekf, rows.series, 0, model->prior_mean);
        odl_copy(run->starts + k * model->graph.states, model->prior_mean, model->graph.states);
        p->sources[k] = ODL_FROM_PRIOR;
    }
    return ODL_OK;
}

static bool is_restart(const odl_run *run, size_t k) {
    return odl_first_own_row(run, k) > 0 && odl_first_own_row(run, k) == run->segments[k].scored &&
           run->segments[k - 1].scored < run->segments[k - 1].rows.end;
}

/* Up to its first restart a series is a free run, from whose start the filter opens too. */
static odl_status plan_restarts(planning *p, const odl_scaled *scaled, odl_error *error) {
    ODL_SCOPED_ARENA(scratch);
    odl_run *run = p->run, free;
    const odl_model *model = run->model;
    const size_t n = model->graph.states;
    const odl_row_ranges whole = odl_scaled_whole(scaled, &scratch);
    odl_segment_plan plan = segment_plan(model, p->options);
    ODL_TRY(odl_run_plan(model, scaled, whole, plan, run->threads, &scratch, &free, error));
    run->count = free.count;
    run->segments = odl_arena_copy(p->arena, free.segments, free.count, sizeof(odl_segment));
    run->trajectories = ODL_NEW(p->arena, odl_trajectory, free.count);
    if (p->arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t k = 0; k < run->count; k++)
        if (is_restart(run, k))
            run->segments[k].rows.first = run->segments[k].scored - 1;
    ODL_TRY(equip(p, scaled, error));
    plan.horizon = INFINITY;
    ODL_TRY(odl_run_create(model, scaled, whole, plan, run->threads, &scratch, &free, error));
    for (size_t k = 0, taken = 0; k < run->count; k++) {
        if (is_restart(run, k)) {
            ODL_TRY(restart(p, k, run->segments[k].rows.first, error));
            continue;
        }
        odl_copy(run->starts + k * n, free.starts + taken++ * n, n);
        if (odl_first_own_row(run, k) == 0)
            odl_ekf_open(&p->ekf, run->segments[k].rows.series, 0, run->starts + k * n);
    }
    return ODL_OK;
}

odl_status odl_forecast_plan(const odl_model *model, const odl_scaled *scaled,
                             const odl_predict_options *options, const odl_solver *solver,
                             odl_arena *arena, odl_forecast *forecast, odl_error *error) {
    if (!(options->horizon >= 0))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "the horizon must be positive");
    if (options->horizon > 0 && options->ahead > 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "give a horizon or rows ahead, and not both");
    *forecast = (odl_forecast){{.model = model, .threads = options->threads},
                               {.scaled = scaled, .density = 1}};
    /* A model that does not know its noise restarts from warm-up rows. */
    if (options->ahead == 0 && (options->horizon == 0 || !model->uncertainty))
        return odl_run_create(model, scaled, odl_scaled_whole(scaled, arena),
                              segment_plan(model, options), options->threads, arena, &forecast->run,
                              error);
    planning p = {.options = options, .arena = arena, .run = &forecast->run};
    ODL_TRY(odl_ekf_create(model, odl_model_noise(model, arena), scaled, *solver, arena, &p.ekf,
                           error));
    ODL_TRY(options->ahead > 0 ? plan_ahead(&p, scaled, error) : plan_restarts(&p, scaled, error));
    forecast->starts.sources = p.sources;
    forecast->starts.filtered = p.filtered;
    forecast->starts.misses = p.misses;
    forecast->starts.corrections = p.corrections;
    return ODL_OK;
}

odl_status odl_correct_outputs(odl_run *run, odl_starts_known starts, odl_arena *arena,
                               odl_error *error) {
    const size_t m = run->model->columns.state_count;
    if (!starts.corrections)
        return ODL_OK;
    double *corrected = ODL_NEW(arena, double, (run->rows * m));
    if (!corrected)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t k = 0; k < run->count; corrected += run->trajectories[k++].count * m) {
        odl_trajectory *t = &run->trajectories[k];
        for (size_t o = 0; o < t->count; o++)
            for (size_t i = 0; i < m; i++)
                corrected[o * m + i] =
                    t->outputs[o * t->output_stride + i] + odl_correction_in(run, starts, k, o, i);
        t->outputs = corrected;
        t->output_stride = m;
    }
    return ODL_OK;
}
