#include "fit/equations/intervals.h"

#include "base/distributions.h"
#include "base/error.h"
#include "estimate/assess.h"
#include "estimate/covariance.h"
#include "estimate/doubt.h"
#include "estimate/levels.h"
#include "estimate/memory.h"
#include "fit/equations/estimates.h"

/* Priors too faint to move an estimate that the data determine: of a parameter in its own size or
 * in the range between its bounds, and of a start that is not given in its nominal size. */
static const double FAINT_PARAMETER = 1e3, FAINT_RANGE = 3, FAINT_START = 1e4;

/* One run through each series, along the states as they were fitted. */
static odl_status fitted_run(const odl_calibration *calibration, const odl_model *model,
                             odl_arena *arena, odl_run *run, odl_error *error) {
    const odl_candidate *candidate = &calibration->candidate;
    const odl_scaled *scaled = &candidate->scaled;
    *run = (odl_run){.model = model,
                     .threads = candidate->training->options->threads,
                     .count = scaled->count,
                     .rows = scaled->rows,
                     .segments = ODL_NEW(arena, odl_segment, scaled->count),
                     .trajectories = ODL_NEW(arena, odl_trajectory, scaled->count)};
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t s = 0; s < run->count; s++) {
        odl_trajectory *trajectory = &run->trajectories[s];
        run->segments[s].rows = (odl_row_range){s, 0, scaled->series[s].source->rows};
        *trajectory = odl_scaled_trajectory(scaled, run->segments[s].rows);
        trajectory->start = calibration->starts + s * model->graph.states;
        trajectory->states = odl_state_estimate(candidate, s, 0);
        trajectory->reached = trajectory->count;
    }
    return ODL_OK;
}

/* The model's outputs go on past its columns in memory, with the formulas of their deviations. */
static void describe_sensors(const odl_calibration *calibration, odl_sensor *sensors) {
    static const int powers[] = {[ODL_NORMAL] = 0, [ODL_POISSON] = 1, [ODL_LOGNORMAL] = 2};
    const odl_model *fitted = calibration->candidate.model;
    for (size_t i = 0, next = fitted->columns.state_count; i < fitted->columns.state_count; i++) {
        const odl_observation *observation = &calibration->problem->binding.observations[i];
        const odl_column_record *record = &fitted->records[i];
        sensors[i].power = powers[observation->noise];
        if (odl_is_given(observation->deviation))
            sensors[i].formula = fitted->outputs.nodes[next++];
        else if (record->level > 0)
            sensors[i].whole_level = record->level / (sensors[i].power == 0 ? record->scale : 1);
    }
}

/* Whether the data set the size of a column's noise. */
static bool has_fitted_noise(const odl_model *model, const odl_sensor *sensor, odl_arena *arena) {
    if (sensor->formula == SIZE_MAX)
        return sensor->power != 1;
    size_t node = sensor->formula;
    bool *is_read = ODL_NEW(arena, bool, model->graph.node_count), is_fitted = false;
    if (is_read)
        odl_graph_mark_needed(&model->graph, (odl_function){1, &node}, is_read);
    for (size_t k = 0; is_read && k < model->graph.node_count; k++)
        is_fitted |= is_read[k] && (model->graph.nodes[k].op == ODL_OP_PARAMETER ||
                                    model->graph.nodes[k].op == ODL_OP_NETWORK);
    return is_fitted;
}

static bool is_at_bound(const odl_unknown *unknown, double value) {
    return odl_is_searched(unknown) &&
           fmin(value - unknown->low, unknown->high - value) <= 1e-9 * fabs(value);
}

/* A level has a variance of its own, which is set later. */
static void set_priors(const odl_problem *problem, const odl_model *model, odl_covariances *c) {
    for (size_t k = 0; k < problem->equations->parameters.count; k++) {
        const odl_unknown *unknown = &problem->unknowns[k];
        const double size = odl_resolved_size(c, unknown, k, model->parameters[k]);
        const double deviation =
            fmin(FAINT_PARAMETER * size, FAINT_RANGE * (unknown->high - unknown->low));
        c->prior[k] = unknown->use == ODL_NOISE_LEVEL ? INFINITY : 1 / odl_square(deviation);
    }
    odl_copy(c->holding_prior, c->prior, c->varied);
    for (size_t k = 0; k < problem->equations->parameters.count; k++)
        if (is_at_bound(&problem->unknowns[k], model->parameters[k]))
            c->holding_prior[k] = INFINITY;
}

/* trace(W' gram W) */
static double trace_under(const double *root, const double *gram, size_t varied, odl_arena *arena) {
    const double *whitened = odl_whitened(gram, NULL, root, varied, arena);
    double sum = 0;
    for (size_t k = 0; whitened && k < varied; k++)
        sum += whitened[k * (odl_varied_stride(varied) + 1)];
    return sum;
}

static double *scaled_root(const double *root, size_t varied, double factor, odl_arena *arena) {
    const size_t count = varied * odl_varied_stride(varied);
    double *scaled = root ? ODL_NEW(arena, double, count) : NULL;
    if (scaled)
        odl_add_scaled(scaled, factor, root, count);
    return scaled;
}

/* The fit has taken p = trace(inverse(H) H) cells' worth out of the residuals, or
 * trace(inverse(H) M) if they are correlated. Fitted noise is therefore too small by
 * (n - p) / n in its variance. False if nothing is left. */
static bool find_covariances(odl_covariances *c, odl_arena *arena) {
    const odl_information *information = &c->information;
    const bool is_correlated = c->is_correlated, has_fitted_level = c->has_fitted_level;
    const size_t varied = c->varied;
    c->plain = odl_covariance_root(information->folds, c->holding_prior, varied, arena);
    c->free = odl_covariance_root(information->folds, c->prior, varied, arena);
    if (!c->plain || !c->free)
        return false;
    const double own = trace_under(c->plain, information->folds, varied, arena);
    const double cells = information->cells, determined = own + information->starts;
    c->redundancy = is_correlated && own > 0
                        ? fmax(trace_under(c->plain, information->spread, varied, arena) / own, 1)
                        : 1;
    const double independent = cells / c->redundancy;
    c->freedom = has_fitted_level ? fmax(independent - determined, 1) : INFINITY;
    c->inflation = has_fitted_level ? sqrt(1 + determined / c->freedom) : 1;
    c->cells = cells;
    c->root = c->plain;
    if (is_correlated && varied > 0)
        c->root = odl_sandwich_root(c->plain, information->spread, c->holding_prior, varied, arena);
    c->root = scaled_root(c->root, varied, c->inflation, arena);
    return c->root && (!has_fitted_level || cells - determined > 0.5);
}

static odl_status inform(const odl_calibration *calibration, const odl_run *run,
                         const odl_memory *memories, odl_uncertainty *uncertainty, odl_arena *arena,
                         odl_covariances *c, odl_error *error) {
    const odl_model *model = run->model;
    const odl_scaled *scaled = &calibration->candidate.scaled;
    const size_t n = model->graph.states;
    double *start_root = ODL_NEW(arena, double, (n * n));
    for (size_t i = 0; i < scaled->measured; i++)
        c->has_fitted_level |= has_fitted_noise(model, &uncertainty->sensors[i], arena);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < n; i++)
        start_root[i * n + i] = FAINT_START;
    c->is_correlated = memories && !calibration->is_unstable;
    /* Runs that soon part from each other were fitted in windows, with jumps between them. */
    const odl_information_plan plan = {{start_root, start_root},
                                       calibration->is_unstable ? uncertainty->process : NULL,
                                       1,
                                       c->is_correlated ? memories : NULL};
    ODL_TRY(odl_gather_information(run, scaled, uncertainty, &plan, arena, &c->information, error));
    set_priors(calibration->problem, model, c);
    if (!find_covariances(c, arena))
        return arena->failed ? ODL_OUT_OF_MEMORY(error)
                             : ODL_FAIL(error, ODL_ERROR_BLOW_UP, "there is no covariance");
    uncertainty->freedom = c->freedom;
    for (odl_sensor *s = uncertainty->sensors; s < uncertainty->sensors + scaled->measured; s++) {
        s->level *= c->inflation;
        s->whole_level *= has_fitted_noise(model, s, arena) ? c->inflation : 1;
    }
    return ODL_OK;
}

/* A run is linear in no parameter over a thousand times its size, and what little of such a change
 * a filter fails to cancel would swamp its band. So in bands, a parameter that the data leave free
 * varies by its own size. */
static void set_root(const odl_problem *problem, const odl_model *model, odl_covariances *c,
                     odl_uncertainty *uncertainty, odl_arena *arena) {
    const double *root = c->root;
    bool has_free = false;
    for (size_t k = 0; k < problem->equations->parameters.count; k++) {
        if (!isinf(uncertainty->intervals[k].se))
            continue;
        c->holding_prior[k] +=
            1 / odl_square(odl_parameter_size(&problem->unknowns[k], model->parameters[k]));
        has_free = true;
    }
    if (has_free && find_covariances(c, arena))
        root = c->root;
    odl_copy(uncertainty->root, root, c->varied * odl_varied_stride(c->varied));
}

static odl_status find(const odl_calibration *calibration, odl_model *model, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t varied = odl_min(model->graph.parameters, ODL_MOST_VARIED);
    odl_uncertainty *uncertainty = odl_uncertainty_create(model, 0, varied, &arena);
    odl_run run;
    ODL_TRY(fitted_run(calibration, model, &arena, &run, error));
    odl_covariances covariances = {.varied = varied,
                                   .prior = odl_prior_of_weights(model, uncertainty, &arena),
                                   .holding_prior = ODL_NEW(&arena, double, varied)};
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    describe_sensors(calibration, uncertainty->sensors);
    const odl_scaled *scaled = &calibration->candidate.scaled;
    odl_residual_noise noise;
    ODL_TRY(odl_find_residual_noise(&run, scaled, uncertainty, &arena, &noise, error));
    if (noise.memories || calibration->is_unstable)
        ODL_TRY(odl_find_levels(&run, scaled, uncertainty, &arena, error));
    else
        odl_set_white_levels(&run, &noise, uncertainty);
    ODL_TRY(inform(calibration, &run, noise.memories, uncertainty, &arena, &covariances, error));
    ODL_TRY(
        odl_describe_estimates(calibration, &covariances, &arena, uncertainty->intervals, error));
    set_root(calibration->problem, model, &covariances, uncertainty, &arena);
    ODL_TRY(odl_record_doubt(&run, uncertainty, error));
    return odl_model_set_uncertainty(model, uncertainty, error);
}

odl_status odl_find_intervals(const odl_calibration *calibration, odl_model *model,
                              odl_error *error) {
    if (model->unfinished || model->graph.states > ODL_MOST_UNCERTAIN_STATES ||
        model->equations->parameters.count > ODL_MOST_VARIED)
        return ODL_OK;
    odl_announce_uncertainty(false);
    const odl_status status = find(calibration, model, error);
    odl_announce_uncertainty(true);
    return odl_is_numerical_failure(status) || status == ODL_CANCELLED ? ODL_OK : status;
}
