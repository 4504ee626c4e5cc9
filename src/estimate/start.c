#include "estimate/start.h"

#include "base/error.h"
#include "base/lu.h"
#include "estimate/from_outputs.h"
#include "model/of_equations.h"
#include "portable/likeliest.h"

enum { MOST_ITERATIONS = 25, FIRST_STAGE_ROWS = 4, STAGE_GROWTH = 4 };

/* An output map that is not monotonic gives the cost several minima. A start whose cost per cell is
 * above the first of these is sought again, from so many deviations to either side of the prior's
 * mean, along each of the first few states. */
static const double IMPLAUSIBLE_COST = 4, RETRY_DEVIATIONS = 1.2;
enum { RETRIED_STATES = 3 };

/* Gauss-Newton with step halving, for one segment. */
typedef struct search {
    double *best;    /* [n] */
    double *change;  /* [n], from `best` to the start that is being tried */
    double *normal;  /* [n][n] */
    double *descent; /* [n], minus half the cost's gradient */
    double *kept;    /* [n], the best of the earlier searches */
    double cost, best_cost, kept_cost;
    bool settled;
} search;

typedef struct estimation {
    const odl_run *run;
    const odl_scaled *scaled;
    size_t n;
    odl_lu lu;
    double *vector;    /* [n] */
    size_t *seen;      /* [n] */
    double *precision; /* [n][n], of the prior */
    odl_misfit misfit; /* weighs each output by its noise */

    size_t count;            /* segments with several warm-up rows, */
    size_t *segments;        /* which these are */
    search *searches;        /* [count] */
    odl_trajectory *warmups; /* [count] */
    size_t active;           /* the first so many of these three have not settled */
    odl_driver *driver;
} estimation;

/* Factors the prior's covariance among `count` states. */
static bool factor_covariance(estimation *e, size_t count) {
    const double *covariance = e->run->model->prior_covariance;
    e->lu.size = count;
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; b < count; b++)
            e->lu.matrix[a * count + b] =
                covariance[e->seen[a] * e->n + e->seen[b]] + (a == b) * ODL_PRIOR_RIDGE;
    return odl_lu_factor(&e->lu);
}

/* Each measured state's earliest value in the warm-up, and the prior's conditional mean for the
 * others. */
static void first_guess(estimation *e, odl_segment segment, double *start) {
    const odl_model *model = e->run->model;
    size_t count = 0;
    odl_fill(start, NAN, e->n);
    for (size_t i = 0; i < odl_min(e->scaled->measured, e->n); i++) {
        if (!odl_model_state_is_column(model, i))
            continue;
        for (size_t row = segment.rows.first; row < segment.scored && isnan(start[i]); row++)
            start[i] = odl_scaled_row(e->scaled, segment.rows.series, row)[i];
        e->vector[count] = start[i] - model->prior_mean[i];
        e->seen[count] = i;
        count += isnan(start[i]) ? 0 : 1;
    }
    if (count == e->n)
        return;
    if (factor_covariance(e, count))
        odl_lu_solve(&e->lu, e->vector);
    for (size_t i = 0; i < e->n; i++) {
        if (!isnan(start[i]))
            continue;
        start[i] = model->prior_mean[i];
        for (size_t a = 0; a < count; a++)
            start[i] += model->prior_covariance[i * e->n + e->seen[a]] * e->vector[a];
    }
}

static void find_precision_and_weights(estimation *e, double *weights) {
    const odl_model *model = e->run->model;
    for (size_t i = 0; i < e->n; i++)
        e->seen[i] = i;
    const bool regular = factor_covariance(e, e->n);
    for (size_t i = 0; i < e->n; i++) {
        e->precision[i * e->n + i] = 1;
        if (regular)
            odl_lu_solve(&e->lu, e->precision + i * e->n);
    }
    /* An imported model has no record of its error, and no prior worth weighing against data. */
    for (size_t i = 0; i < e->scaled->measured; i++)
        weights[i] = 1 / (model->saw_data ? fmax(model->records[i].noise, ODL_EXACT_NOISE)
                                          : ODL_EXACT_NOISE);
    e->misfit = (odl_misfit){.loss = ODL_LOSS_MSE, .weights = weights, .share = 1};
}

static void add_prior(const estimation *e, const double *start, search *s) {
    const size_t n = e->n;
    for (size_t i = 0; i < n; i++)
        e->vector[i] = e->run->model->prior_mean[i] - start[i];
    odl_copy(s->normal, e->precision, n * n);
    for (size_t i = 0; i < n; i++)
        s->descent[i] = odl_dot(e->precision + i * n, e->vector, n);
    s->cost = odl_dot(s->descent, e->vector, n);
}

static void add_row(void *context, const odl_tangent *tangent) {
    const estimation *e = context;
    const size_t n = e->n, stride = odl_driver_tangent_stride(e->driver);
    const odl_targets targets =
        odl_scaled_targets(e->scaled, e->run->segments[e->segments[tangent->index]].rows);
    search *s = &e->searches[tangent->index];
    for (size_t i = 0; i < targets.outputs; i++) {
        const odl_linear_residual r = odl_misfit_linearised(&e->misfit, &e->warmups[tangent->index],
                                                            &targets, tangent, stride, i);
        if (r.weight == 0)
            continue;
        s->cost += r.weight * r.value * r.value;
        odl_add_scaled(s->descent, -r.weight * r.value, r.derivatives, n);
        for (size_t j = 0; j < n; j++)
            odl_add_scaled(s->normal + j * n, r.weight * r.derivatives[j], r.derivatives, n);
    }
}

/* Judges the start that was tried, and replaces it with the next to try. */
static void advance(estimation *e, search *s, double *start) {
    const size_t n = e->n;
    if (s->cost < s->best_cost) {
        odl_copy(s->best, start, n);
        s->best_cost = s->cost;
        odl_copy(s->change, s->descent, n);
        const odl_lu lu = {n, s->normal, e->lu.pivots};
        s->settled = !odl_lu_factor(&lu);
        if (!s->settled)
            odl_lu_solve(&lu, s->change);
        s->settled |= !(odl_dot(s->change, s->descent, n) > 1e-6 * s->cost + 1e-9);
    } else {
        for (size_t i = 0; i < n; i++)
            s->change[i] /= 3;
        s->settled = !(odl_dot(s->change, s->change, n) > 1e-18);
    }
    odl_copy(start, s->best, n);
    if (!s->settled)
        odl_add_scaled(start, 1, s->change, n);
}

static double *start_of(const estimation *e, size_t k) {
    return e->run->starts + e->segments[k] * e->n;
}

static void swap_searches(const estimation *e, size_t j, size_t k) {
    const search s = e->searches[j];
    const odl_trajectory warmup = e->warmups[j];
    const size_t segment = e->segments[j];
    e->searches[j] = e->searches[k], e->searches[k] = s;
    e->warmups[j] = e->warmups[k], e->warmups[k] = warmup;
    e->segments[j] = e->segments[k], e->segments[k] = segment;
}

/* Tries the start of each active search. */
static odl_status iterate(estimation *e, odl_error *error) {
    for (size_t k = 0; k < e->active; k++)
        add_prior(e, start_of(e, k), &e->searches[k]);
    const odl_status status =
        odl_driver_tangents(e->driver, e->warmups, e->active, add_row, e, error);
    if (!odl_is_numerical_failure(status))
        ODL_TRY(status);
    for (size_t k = e->active; k-- > 0;) {
        search *s = &e->searches[k];
        if (e->warmups[k].status != ODL_OK)
            s->cost = INFINITY;
        advance(e, s, start_of(e, k));
        if (s->settled)
            swap_searches(e, k, --e->active);
    }
    return ODL_OK;
}

/* Fits the starts to the first `rows` of each warm-up. */
static odl_status fit_rows(estimation *e, size_t rows, odl_error *error) {
    for (size_t k = 0; k < e->count; k++) {
        const odl_segment segment = e->run->segments[e->segments[k]];
        search *s = &e->searches[k];
        e->warmups[k].count = odl_min(rows, segment.scored - segment.rows.first);
        odl_copy(s->best, start_of(e, k), e->n);
        odl_fill(s->change, 0, e->n);
        s->best_cost = INFINITY;
        s->settled = false;
    }
    e->active = e->count;
    for (size_t iteration = 0; e->active > 0 && iteration < MOST_ITERATIONS; iteration++)
        ODL_TRY(iterate(e, error));
    for (size_t k = 0; k < e->count; k++)
        odl_copy(start_of(e, k), e->searches[k].best, e->n);
    return ODL_OK;
}

/* Leaves only the searches whose best cost is implausible, with that start kept. */
static void drop_plausible(estimation *e) {
    size_t left = 0;
    for (size_t k = 0; k < e->count; k++) {
        search *s = &e->searches[k];
        const size_t cells = e->warmups[k].count * e->scaled->measured + e->n;
        if (!(s->best_cost > IMPLAUSIBLE_COST * (double)cells))
            continue;
        odl_copy(s->kept, start_of(e, k), e->n);
        s->kept_cost = s->best_cost;
        swap_searches(e, left++, k);
    }
    e->count = left;
}

/* Searches again, from the prior's mean given that `state` lies `deviations` from its own. */
static odl_status retry(estimation *e, size_t state, double deviations, size_t rows,
                        odl_error *error) {
    const odl_model *model = e->run->model;
    const double *covariances = model->prior_covariance + state * e->n;
    drop_plausible(e);
    for (size_t k = 0; k < e->count; k++) {
        odl_copy(start_of(e, k), model->prior_mean, e->n);
        odl_add_scaled(start_of(e, k), deviations / sqrt(covariances[state] + ODL_PRIOR_RIDGE),
                       covariances, e->n);
    }
    if (e->count > 0)
        ODL_TRY(fit_rows(e, rows, error));
    for (size_t k = 0; k < e->count; k++) {
        search *s = &e->searches[k];
        if (!(s->best_cost < s->kept_cost)) {
            odl_copy(start_of(e, k), s->kept, e->n);
            s->best_cost = s->kept_cost;
        }
    }
    return ODL_OK;
}

/* Whether the outputs may be anything but an affine map of the states. */
static bool may_bend(const odl_model *model) {
    const odl_graph *graph = &model->graph;
    for (size_t i = 0; i < model->outputs.count; i++) {
        const odl_node node = graph->nodes[model->outputs.nodes[i]];
        if (node.op == ODL_OP_NETWORK ? odl_graph_block(graph, node.a, ODL_HIDDEN_WEIGHTS) != NULL
                                      : node.op != ODL_OP_STATE)
            return true;
    }
    return false;
}

static odl_status refine(estimation *e, size_t longest, odl_arena *arena, odl_error *error) {
    const odl_model *model = e->run->model;
    const size_t n = e->n, per_search = n * (n + 4);
    e->precision = ODL_NEW(arena, double, (n * n));
    double *weights = ODL_NEW(arena, double, e->scaled->measured);
    e->searches = ODL_NEW(arena, search, e->count);
    e->warmups = ODL_NEW(arena, odl_trajectory, e->count);
    double *memory = ODL_NEW(arena, double, (e->count * per_search));
    const odl_system system = odl_model_system(model, model->precision, false, arena);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t k = 0; k < e->count; k++, memory += per_search) {
        e->searches[k] = (search){.best = memory,
                                  .change = memory + n,
                                  .descent = memory + 2 * n,
                                  .kept = memory + 3 * n,
                                  .normal = memory + 4 * n};
        e->warmups[k] = e->run->trajectories[e->segments[k]];
    }
    const odl_driver_options options = {.solver = model->solver,
                                        .derivatives = ODL_START_TANGENTS,
                                        .batch = e->count,
                                        .threads = e->run->threads};
    ODL_TRY(odl_driver_create(&system, &options, arena, &e->driver, error));
    find_precision_and_weights(e, weights);
    /* Over a long warm-up a poor guess falls out of phase, so the rows come in by stages. */
    for (size_t rows = FIRST_STAGE_ROWS; rows < longest; rows *= STAGE_GROWTH)
        ODL_TRY(fit_rows(e, rows, error));
    ODL_TRY(fit_rows(e, longest, error));
    for (size_t k = 0; may_bend(model) && longest > 1 && k < 2 * odl_min(n, RETRIED_STATES); k++)
        ODL_TRY(retry(e, k / 2, k % 2 == 0 ? RETRY_DEVIATIONS : -RETRY_DEVIATIONS, longest, error));
    return ODL_OK;
}

static odl_status estimate_starts(const odl_run *run, const odl_scaled *scaled, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t n = run->model->graph.states;
    estimation e = {.run = run,
                    .scaled = scaled,
                    .n = n,
                    .lu = {n, ODL_NEW(&arena, double, (n * n)), ODL_NEW(&arena, size_t, n)},
                    .vector = ODL_NEW(&arena, double, n),
                    .seen = ODL_NEW(&arena, size_t, n),
                    .segments = ODL_NEW(&arena, size_t, run->count)};
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    size_t longest = 0;
    for (size_t k = 0; k < run->count; k++) {
        const odl_segment segment = run->segments[k];
        if (!run->model->saw_data &&
            !odl_measures_every_state(
                scaled, (odl_row_range){segment.rows.series, segment.rows.first, segment.scored}))
            return ODL_FAIL(error, ODL_ERROR_DATA,
                            "series %s has a state with no value in its warm-up, and an imported "
                            "model has no prior to guess it from; lengthen the warm-up",
                            run->trajectories[k].name);
        first_guess(&e, segment, run->starts + k * n);
        longest = odl_max(longest, segment.scored - segment.rows.first);
        if (segment.rows.first == 0 && odl_model_starts_itself(run->model))
            continue;
        if (segment.scored - segment.rows.first > 1 || run->model->outputs.count > 0)
            e.segments[e.count++] = k;
    }
    return e.count > 0 ? refine(&e, longest, &arena, error) : ODL_OK;
}

odl_status odl_run_create(const odl_model *model, const odl_scaled *scaled, odl_row_ranges ranges,
                          odl_segment_plan plan, int threads, odl_arena *arena, odl_run *run,
                          odl_error *error) {
    ODL_TRY(odl_run_plan(model, scaled, ranges, plan, threads, arena, run, error));
    return estimate_starts(run, scaled, error);
}
