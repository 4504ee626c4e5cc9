/* The score of each variance comes from the disturbance smoother (Koopman and Shephard 1992; Durbin
 * and Koopman, Time Series Analysis by State Space Methods, sections 6.4 and 7.3). By the logarithm
 * of a variance s, the deviance has the slope
 *
 *     expected - observed  =  sum s (N - r^2)
 *
 * for the smoother's r and its variance N. Each round multiplies s by a power of their ratio. */
#include "estimate/levels.h"

#include "base/error.h"
#include "estimate/from_outputs.h"
#include "estimate/tracker.h"
#include "portable/noise.h"

enum {
    MOST_ROUNDS = 12,
    MOST_ROWS = 2048, /* give each level to some percent */
    FEWEST_ROWS = 256,
    WORK = 1 << 17, /* rows times the cube of the states */
};

static const double FLAT_SLOPE = 1;                   /* of the deviance, for a factor of e */
static const double MOST_FACTOR = 10, MOST_POWER = 8; /* of one round */
static const double LEAST_VARIANCE = 1e-16;

/* Each of the outputs' variances, and then each of the states'. */
typedef struct level {
    double expected, observed;
    double power, last_slope;
} level;

typedef struct tuning {
    const odl_run *run;
    const odl_scaled *scaled;
    size_t n, m, rows;

    /* For each row. */
    size_t *outputs;               /* its place in its segment */
    double *elapsed, *transitions; /* [1], [n][n] */
    double *jacobians;             /* [m][n] */
    double *residuals, *sizes;     /* [m]; a size is the deviation for a level of 1 */
    double *gains, *added;         /* [m][n] and [n]: of the latest forward pass, like the next */
    odl_innovation *innovations;   /* [m] */

    const double *start_root;
    odl_tracker tracker;
    double *variances;   /* [m + n] */
    level *levels;       /* [m + n] */
    double *r, *spare;   /* [n] */
    double *N, *product; /* [n][n] */
} tuning;

static void keep_row(void *context, const odl_waypoint *point) {
    tuning *t = context;
    const size_t n = t->n, m = t->m, row = t->rows++;
    const double *measured = odl_measured_at(t->run, t->scaled, point);
    t->outputs[row] = point->output;
    t->elapsed[row] = point->elapsed;
    odl_copy(t->transitions + row * n * n, point->transition, n * n);
    odl_copy(t->jacobians + row * m * n, point->sensing->by_state, m * n);
    for (size_t i = 0; i < m; i++) {
        t->residuals[row * m + i] = measured[i] - point->sensing->values[i];
        t->sizes[row * m + i] = odl_sensed_deviation(point->sensing, i, 1, measured[i]);
    }
}

/* The sensors get what changes from one residual to the next. The process gets as much as a random
 * walk needs to be as correlated as they are, or as chance might make them. */
static void guess(tuning *t, double interval) {
    const odl_model *model = t->run->model;
    const size_t n = t->n, m = t->m;
    double share = 0;
    for (size_t i = 0; i < m; i++) {
        double squares = 0, changes = 0, sizes = 0, cells = 0, before = 0;
        for (size_t row = 0; row < t->rows; row++) {
            const double size = t->sizes[row * m + i], value = t->residuals[row * m + i] / size;
            if (isnan(value))
                continue;
            squares += value * value;
            changes += odl_square(value - before) / 2;
            sizes += size * size;
            before = value;
            cells++;
        }
        cells = fmax(cells, 1);
        const double memory = fmax(1 - changes / squares, 1 / sqrt(cells));
        const odl_column_record *record = &model->records[i];
        t->variances[i] = fmax(changes / cells, LEAST_VARIANCE);
        share += t->variances[i] * sizes / cells *
                 odl_square(memory * record->scale / record->spread) / (double)m;
    }
    for (size_t i = 0; i < n; i++)
        t->variances[m + i] = fmax(share, LEAST_VARIANCE) *
                              (model->prior_covariance[i * n + i] + ODL_PRIOR_RIDGE) / interval;
}

static void filter_forward(tuning *t) {
    const size_t n = t->n, m = t->m;
    for (size_t row = 0; row < t->rows; row++) {
        const odl_waypoint point = {.elapsed = t->elapsed[row],
                                    .transition = t->transitions + row * n * n};
        const odl_sensing sensing = {.by_state = t->jacobians + row * m * n};
        if (t->outputs[row] == 0)
            odl_tracker_begin(&t->tracker, t->start_root);
        odl_tracker_advance(&t->tracker, &point, t->variances + m);
        for (size_t i = 0; i < n; i++)
            t->added[row * n + i] = odl_square(t->tracker.process_root[i * n + i]);
        for (size_t i = 0, cell = row * m; i < m; i++, cell++) {
            if (isnan(t->residuals[cell]))
                continue;
            t->innovations[cell] = odl_tracker_absorb(&t->tracker, &sensing, i, t->residuals[cell],
                                                      t->sizes[cell] * sqrt(t->variances[i]));
            odl_copy(t->gains + cell * n, t->tracker.gain, n);
        }
    }
}

/* With the gain k and the Jacobian c:  u = v / s^2 - k'r,  D = 1 / s^2 + k'N k,  r += c u,
 * N += D c c' - c (N k)' - (N k) c'. */
static void smooth_cell(const tuning *t, size_t cell) {
    const size_t n = t->n, i = cell % t->m;
    const double *k = t->gains + cell * n, *c = t->jacobians + cell * n;
    const double precision = 1 / odl_square(t->innovations[cell].spread);
    for (size_t a = 0; a < n; a++)
        t->spare[a] = odl_dot(t->N + a * n, k, n);
    const double u = t->innovations[cell].value * precision - odl_dot(k, t->r, n);
    const double D = precision + odl_dot(k, t->spare, n);
    const double variance = t->variances[i] * odl_square(t->sizes[cell]);
    t->levels[i].observed += variance * u * u;
    t->levels[i].expected += variance * D;
    odl_add_scaled(t->r, u, c, n);
    for (size_t a = 0; a < n; a++)
        for (size_t b = 0; b < n; b++)
            t->N[a * n + b] += c[a] * (D * c[b] - t->spare[b]) - t->spare[a] * c[b];
}

/* r <- F'r,  N <- F'N F */
static void smooth_transition(const tuning *t, size_t row) {
    const size_t n = t->n;
    const double *F = t->transitions + row * n * n;
    for (size_t i = 0; i < n; i++) {
        t->levels[t->m + i].observed += t->added[row * n + i] * odl_square(t->r[i]);
        t->levels[t->m + i].expected += t->added[row * n + i] * t->N[i * n + i];
    }
    odl_multiply(t->product, t->N, F, n);
    odl_copy(t->spare, t->r, n);
    odl_fill(t->r, 0, n);
    odl_fill(t->N, 0, n * n);
    for (size_t k = 0; t->outputs[row] > 0 && k < n; k++) {
        odl_add_scaled(t->r, t->spare[k], F + k * n, n);
        for (size_t a = 0; a < n; a++)
            odl_add_scaled(t->N + a * n, F[k * n + a], t->product + k * n, n);
    }
}

static void smooth_backward(const tuning *t) {
    for (size_t k = 0; k < t->m + t->n; k++)
        t->levels[k].expected = t->levels[k].observed = 0;
    for (size_t row = t->rows; row-- > 0;) {
        for (size_t cell = (row + 1) * t->m; cell-- > row * t->m;)
            if (!isnan(t->residuals[cell]))
                smooth_cell(t, cell);
        smooth_transition(t, row);
    }
}

/* The power doubles while a variance keeps its direction. Returns whether any is still moving. */
static bool improve(const tuning *t) {
    bool is_moving = false;
    for (size_t k = 0; k < t->m + t->n; k++) {
        level *l = &t->levels[k];
        const double slope = l->expected - l->observed;
        const bool is_flat = !(fabs(slope) > FLAT_SLOPE);
        if (!(l->expected > 0) || (is_flat && k >= t->m && slope > 0))
            continue;
        l->power = slope * l->last_slope > 0 && !is_flat ? fmin(2 * l->power, MOST_POWER) : 1;
        l->last_slope = slope;
        const double factor =
            odl_clamp(pow(l->observed / l->expected, l->power), 1 / MOST_FACTOR, MOST_FACTOR);
        is_moving |= !is_flat && t->variances[k] * factor > LEAST_VARIANCE;
        t->variances[k] = fmax(t->variances[k] * factor, k < t->m ? LEAST_VARIANCE : DBL_MIN);
    }
    return is_moving;
}

/* The first rows of segments that are spread over the run. */
static odl_run shortened(const odl_run *run, size_t rows, odl_arena *arena) {
    odl_run part = *run;
    const size_t each = odl_max(rows / run->count, FEWEST_ROWS);
    const size_t usual = odl_max(odl_min(each, run->rows / run->count), 1);
    const size_t stride = odl_max(run->count * usual / rows, 1);
    part.trajectories =
        odl_arena_copy(arena, run->trajectories, run->count, sizeof(odl_trajectory));
    part.rows = 0;
    for (size_t k = 0; part.trajectories && k < run->count; k++) {
        size_t *reached = &part.trajectories[k].reached;
        *reached = k % stride == 0 ? odl_min(*reached, each) : 0;
        part.rows += *reached;
    }
    return part;
}

static tuning allocate(const odl_run *run, const odl_scaled *scaled, odl_arena *arena) {
    const size_t n = run->model->graph.states, m = scaled->measured, rows = run->rows;
    return (tuning){.run = run,
                    .scaled = scaled,
                    .n = n,
                    .m = m,
                    .outputs = ODL_NEW(arena, size_t, rows),
                    .elapsed = ODL_NEW(arena, double, rows),
                    .transitions = ODL_NEW(arena, double, (rows * n * n)),
                    .jacobians = ODL_NEW(arena, double, (rows * m * n)),
                    .residuals = ODL_NEW(arena, double, (rows * m)),
                    .sizes = ODL_NEW(arena, double, (rows * m)),
                    .gains = ODL_NEW(arena, double, (rows * m * n)),
                    .added = ODL_NEW(arena, double, (rows * n)),
                    .innovations = ODL_NEW(arena, odl_innovation, (rows * m)),
                    .start_root = odl_start_root(run->model, false, arena),
                    .tracker = odl_tracker_create(n, 0, arena),
                    .variances = ODL_NEW(arena, double, m + n),
                    .levels = ODL_NEW(arena, level, m + n),
                    .r = ODL_NEW(arena, double, n),
                    .spare = ODL_NEW(arena, double, n),
                    .N = ODL_NEW(arena, double, (n * n)),
                    .product = ODL_NEW(arena, double, (n * n))};
}

odl_status odl_find_levels(const odl_run *run, const odl_scaled *scaled,
                           odl_uncertainty *uncertainty, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t n = run->model->graph.states, m = scaled->measured;
    const odl_run part =
        shortened(run, odl_max(odl_min(WORK / (n * n * n), MOST_ROWS), FEWEST_ROWS), &arena);
    const odl_sensing sensing = odl_sensing_create(run->model, uncertainty, false, &arena);
    tuning t = allocate(&part, scaled, &arena);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_visit_along(&part, &sensing, false, keep_row, &t, error));
    double span = 0, hops = 0;
    for (size_t row = 0; row < t.rows; row++) {
        span += t.elapsed[row];
        hops += t.elapsed[row] > 0;
    }
    uncertainty->interval = span > 0 ? span / hops : uncertainty->interval;
    guess(&t, uncertainty->interval);
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        filter_forward(&t);
        smooth_backward(&t);
        if (!improve(&t))
            break;
    }
    if (!odl_all_finite(t.variances, m + n))
        return ODL_FAIL(error, ODL_ERROR_BLOW_UP, "the noise has no finite level");
    for (size_t i = 0; i < m; i++)
        uncertainty->sensors[i].level = sqrt(t.variances[i]);
    odl_copy(uncertainty->process, t.variances + m, n);
    return ODL_OK;
}
