/* A factor common to all noise levels is left at its best, so the deviance for each cell is the
 * logarithm of the mean square of value / spread times the spreads' geometric mean. */
#include "linear/innovations.h"

#include "base/error.h"
#include "base/watch.h"
#include "linear/cholesky.h"
#include "optim/objective.h"

/* An unknown of the model, and the change in it that matters. */
typedef struct unknown {
    double *value;
    double scale;
} unknown;

typedef struct likelihood {
    odl_modal *modal;
    const odl_timeline *timeline;
    odl_levels levels;
    odl_filter *filter;
    odl_innovation *innovations; /* [points][m] */
    double *residuals;           /* [cells] */
    size_t passes;

    odl_pole_limits limits;
    unknown *unknowns;
    size_t size, stride;
    double *x, *rows, *gram, *factor, *scratch;
    double cost; /* at the last linearisation */
} likelihood;

/* Sets the residuals, and returns their mean square. */
static double evaluate(likelihood *l) {
    const odl_timeline *t = l->timeline;
    odl_filter_run(l->filter, l->innovations);
    l->passes++;
    double logarithms = 0, spread = 1, logarithm = 0;
    size_t cell = 0;
    for (size_t i = 0; i < t->point_count * t->outputs && cell < t->cells; i++) {
        if (isnan(l->innovations[i].value))
            continue;
        if (l->innovations[i].spread != spread)
            logarithm = log(spread = l->innovations[i].spread);
        logarithms += logarithm;
        l->residuals[cell++] = l->innovations[i].value / spread;
    }
    const double usual_spread = exp(logarithms / (double)cell);
    for (size_t i = 0; i < cell; i++)
        l->residuals[i] *= usual_spread;
    const double cost = odl_dot(l->residuals, l->residuals, cell) / (double)cell + LEAST_VARIANCE;
    return cell == t->cells && isfinite(cost) ? cost : INFINITY;
}

/* Multiplies or divides a level by `factor` while that gains, within a range about `usual`. */
static void walk_level(likelihood *l, double *level, double usual, double factor, double *cost) {
    const double least_gain = LEAST_DEVIANCE_GAIN / (double)l->timeline->cells;
    const double start = *level;
    for (int way = 0; way < 2 && *level == start; way++) {
        while (*level * factor >= LEAST_LEVEL * usual && *level * factor <= MOST_LEVEL * usual) {
            const double before = *level;
            *level *= factor;
            const double trial = evaluate(l);
            if (!(trial < *cost * (1 - least_gain))) {
                *level = before;
                break;
            }
            *cost = trial;
        }
        factor = 1 / factor;
    }
}

/* A pattern search, which the plateaus at negligible levels do not mislead as they would a
 * gradient. The first `free_sensors` sensors' levels are sought too. */
static odl_status search_levels(likelihood *l, size_t rounds, size_t free_sensors) {
    const double usual = odl_geometric_mean(l->levels.sensors, l->modal->outputs);
    double cost = evaluate(l), factor = LEVEL_FACTOR;
    for (size_t round = 0; round < rounds; round++) {
        ODL_TRY(odl_check_stop(NULL));
        walk_level(l, &l->levels.state, usual, factor, &cost);
        if (l->modal->inputs > 0)
            walk_level(l, &l->levels.input, usual, factor, &cost);
        for (size_t o = 0; o < free_sensors; o++)
            walk_level(l, &l->levels.sensors[o], usual, factor, &cost);
        factor = sqrt(factor);
    }
    return ODL_OK;
}

/* `l` must not move afterwards. */
static odl_status create(likelihood *l, const odl_modal *modal, const odl_timeline *timeline,
                         const double *sensors, odl_arena *arena) {
    const size_t m = modal->outputs;
    const double usual = odl_geometric_mean(sensors, m);
    *l = (likelihood){.modal = odl_modal_copy(modal, arena),
                      .timeline = timeline,
                      .levels = {.state = usual,
                                 .input = usual,
                                 .sensors = odl_arena_copy(arena, sensors, m, sizeof *sensors)},
                      .innovations = ODL_NEW(arena, odl_innovation, timeline->point_count * m),
                      .residuals = ODL_NEW(arena, double, timeline->cells)};
    l->filter = l->modal ? odl_filter_create(l->modal, &l->levels, timeline, arena) : NULL;
    return arena->failed ? ODL_ERROR_MEMORY : ODL_OK;
}

odl_status odl_fit_levels(const odl_modal *modal, const odl_timeline *timeline,
                          const double *sensors, odl_arena *arena, odl_levels *levels) {
    likelihood l;
    ODL_TRY(create(&l, modal, timeline, sensors, arena));
    ODL_TRY(search_levels(&l, ROUGH_LEVEL_ROUNDS, 0));
    *levels = l.levels;
    return ODL_OK;
}

/* Clang refuses to take the address of a vector's element. */
static double *part_of(odl_pair *pair, size_t part) {
    return (double *)pair + part;
}

static void list_unknowns(likelihood *l) {
    odl_modal *modal = l->modal;
    const size_t m = modal->outputs, k = modal->inputs, sections = modal->section_count;
    unknown *next = l->unknowns;
    for (size_t s = 0; s < sections; s++) {
        odl_section *section = &modal->sections[s];
        const odl_pair sizes = odl_modal_state_sizes(modal, s, l->limits.resolution);
        const odl_pair scales = odl_section_scales(section, l->limits.decay / ROWS_AHEAD);
        for (size_t part = 0; part < section->states; part++) {
            *next++ = (unknown){part == 0 ? &section->damping : &section->stiffness, scales[part]};
            for (size_t i = 0; i <= k; i++)
                *next++ = (unknown){part_of(&modal->b[s * (k + 1) + i], part),
                                    sizes[part] * l->limits.decay};
            for (size_t o = 0; m > 1 && o < m; o++)
                *next++ = (unknown){part_of(&modal->c[o * sections + s], part), 1 / sizes[part]};
        }
    }
    for (size_t cell = 0; cell < m * (k + 1); cell++)
        if (cell % (k + 1) == k || modal->onsets[cell % (k + 1)].direct)
            *next++ = (unknown){&modal->d[cell], 1};
    l->size = (size_t)(next - l->unknowns);
}

/* x is in units of the scales. */
static odl_status cost_at(void *context, const double *x, double *cost) {
    likelihood *l = context;
    for (size_t i = 0; i < l->size; i++)
        *l->unknowns[i].value = x[i] * l->unknowns[i].scale;
    for (size_t s = 0; s < l->modal->section_count; s++)
        odl_section_constrain(&l->modal->sections[s], &l->limits);
    *cost = evaluate(l);
    return odl_check_stop(NULL);
}

static odl_status linearise(void *context, const double *x, double damping, double *cost) {
    (void)damping;
    likelihood *l = context;
    const size_t cells = l->timeline->cells, stride = l->stride;
    ODL_TRY(cost_at(l, x, cost));
    l->cost = *cost;
    for (size_t cell = 0; cell < cells; cell++)
        l->rows[cell * stride + l->size] = l->residuals[cell];
    double *nudged = l->factor, ignored = 0;
    for (size_t i = 0; i < l->size; i++) {
        odl_copy(nudged, x, l->size);
        nudged[i] += FILTER_NUDGE;
        ODL_TRY(cost_at(l, nudged, &ignored));
        for (size_t cell = 0; cell < cells; cell++)
            l->rows[cell * stride + i] =
                (l->rows[cell * stride + l->size] - l->residuals[cell]) / FILTER_NUDGE;
    }
    odl_fill(l->gram, 0, stride * stride);
    odl_gram_add(odl_kernels_in_use()->arrays, l->gram, l->rows, cells, stride);
    return ODL_OK;
}

static double propose(void *context, double damping, double *step) {
    likelihood *l = context;
    const double cells = (double)l->timeline->cells, added = damping * cells * l->cost;
    odl_copy(l->factor, l->gram, l->stride * l->stride);
    for (size_t i = 0; i < l->size; i++)
        l->factor[i * (l->stride + 1)] += added;
    if (!odl_gram_factor(odl_kernels_in_use()->arrays, l->factor, l->size, l->stride, l->scratch))
        return 0;
    odl_back_substitute(l->factor, l->stride, l->size, l->size, l->size, step);
    double fall = 0;
    for (size_t i = 0; i < l->size; i++)
        fall += odl_square(l->factor[i * l->stride + l->size]) + added * odl_square(step[i]);
    return fall / cells;
}

static bool still_gains(void *context, double cost) {
    const likelihood *l = context;
    return cost < (1 - SEARCH_GAIN) * l->cost;
}

static odl_status minimise(likelihood *l, double *cost) {
    const odl_objective objective = {.size = l->size,
                                     .context = l,
                                     .observe = still_gains,
                                     .cost = cost_at,
                                     .linearise = linearise,
                                     .propose = propose};
    for (size_t i = 0; i < l->size; i++)
        l->x[i] = *l->unknowns[i].value / l->unknowns[i].scale;
    double damping = FIRST_DAMPING;
    ODL_TRY(odl_levenberg_marquardt(&objective, (odl_stopping){.iterations = FILTER_ITERATIONS},
                                    &damping, l->x, cost, NULL));
    return cost_at(l, l->x, cost);
}

static odl_status make_room(likelihood *l, odl_arena *arena) {
    const size_t n = l->modal->states, m = l->modal->outputs, k = l->modal->inputs;
    l->unknowns = ODL_NEW(arena, unknown, n * (k + m + 2) + m * (k + 1));
    if (!l->unknowns)
        return ODL_ERROR_MEMORY;
    list_unknowns(l);
    l->stride = odl_gram_stride(l->size + 1);
    l->x = ODL_NEW(arena, double, l->size);
    l->rows = ODL_NEW(arena, double, l->timeline->cells * l->stride);
    l->gram = ODL_NEW(arena, double, l->stride * l->stride);
    l->factor = ODL_NEW(arena, double, l->stride * l->stride);
    l->scratch = ODL_NEW(arena, double, 8 * l->size);
    return arena->failed ? ODL_ERROR_MEMORY : ODL_OK;
}

odl_status odl_refine_by_innovations(odl_fitted *fitted) {
    if (!fitted->modal)
        return ODL_ERROR_MEMORY;
    const odl_timeline *t = fitted->timeline;
    ODL_SCOPED_ARENA(arena);
    likelihood l;
    ODL_TRY(create(&l, fitted->modal, t, fitted->innovation_rms, &arena));
    l.modal = fitted->modal;
    l.filter = odl_filter_create(l.modal, &l.levels, t, &arena);
    l.limits = odl_filter_limits(t, l.modal->may_grow);
    ODL_TRY(make_room(&l, &arena));
    double cost = INFINITY, before = INFINITY;
    for (size_t round = 0; round < FILTER_ROUNDS; round++) {
        ODL_TRY(search_levels(&l, FINE_LEVEL_ROUNDS, t->outputs - 1));
        ODL_TRY(minimise(&l, &cost));
        if (!(cost < (1 - HELD_OUT_TOLERANCE) * before))
            break;
        before = cost;
    }
    odl_filter_errors(l.filter, 1, fitted->innovation_rms);
    odl_filter_errors(l.filter, ROWS_AHEAD, fitted->free_run_rms);
    fitted->cells = (double)t->cells;
    fitted->effective_cells = fmin(fitted->cells, (double)t->outputs * MOST_EFFECTIVE_ROWS);
    fitted->loss = log(cost);
    fitted->score = fitted->loss + odl_fitted_price(fitted, fitted->effective_cells);
    fitted->work = (double)(l.passes * t->cells * (l.modal->states + 2)) * WORK_OF_FILTERING;
    return ODL_OK;
}
