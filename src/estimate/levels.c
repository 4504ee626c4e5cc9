/* The score of each variance comes from the disturbance smoother (Koopman and Shephard 1992; Durbin
 * and Koopman, Time Series Analysis by State Space Methods, sections 6.4 and 7.3). By the logarithm
 * of a variance s, the deviance has the slope
 *
 *     expected - observed  =  sum s (N - r^2)
 *
 * for the smoother's r and its variance N. Each round multiplies s by a power of their ratio.
 *
 * The rounds work on one linearisation, about the run. If the states turn out to depart far from
 * that, they are repeated about the extended filter's own estimates, which also judges them. */
#include "estimate/levels.h"

#include "base/error.h"
#include "base/matrix.h"
#include "estimate/ekf.h"
#include "estimate/from_outputs.h"
#include "estimate/tracker.h"
#include "portable/noise.h"

enum {
    MOST_ROUNDS = 12,
    FEWEST_ROUNDS = 4, /* in which a power grows to its most */
    MOST_FILTERINGS = 6,
    MOST_ROWS = 2048, /* give each level to some percent */
    FEWEST_ROWS = 256,
    WORK = 1 << 17,   /* rows times the cube of the states */
    MANY_STATES = 32, /* from which half the fewest rows must do */
};

static const double FLAT_SLOPE = 1;   /* of the deviance, for a factor of e */
static const double IDLE_GAIN = 0.25; /* of a round, for each level: chance alone would give 1 */
static const double MOST_FACTOR = 10, MOST_POWER = 8; /* of one round */
static const double LEAST_VARIANCE = 1e-16;
/* Columns that err alike, as two sensors of one thing do, draw independent noises to extremes that
 * forecast badly. So a variance keeps these shares of its guess, and a row's process noise stays
 * below the last share of its state's variance, or its guess. */
static const double LEAST_OF_SENSOR = 1e-2, LEAST_OF_PROCESS = 1e-3, MOST_OF_STATE = 0.1;
static const double FAR = 0.1;          /* a departure, in its state's deviation */
static const double SLIGHT_GAIN = 0.01; /* of the deviance, for each row */

/* Each of the outputs' variances, and then each of the states'. */
typedef struct level {
    double expected, observed;
    double power, last_slope;
    double least, most;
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
    double *shifts;                /* [n]: by which the point of linearisation jumps after it */
    double *gains, *added;         /* [m][n] and [n]: of the latest forward pass, like the next */
    odl_innovation *innovations;   /* [m] */

    /* States are taken along the axes of the process noise, unless those are NULL. */
    const double *axes, *start_root;
    double *spreads; /* [n]: their variances in training */
    double deviance; /* of the latest pass */
    odl_tracker tracker;
    double *variances;   /* [m + n] */
    double departures;   /* of the latest forward pass: the sum of their squares, in deviations */
    level *levels;       /* [m + n] */
    double *r, *spare;   /* [n] */
    double *N, *product; /* [n][n] */
} tuning;

/* Copies rows [count][n] onto the axes. */
static void keep_along_axes(const tuning *t, double *to, const double *from, size_t count) {
    for (size_t cell = 0; cell < count * t->n; cell++)
        to[cell] = t->axes ? odl_dot(from + cell / t->n * t->n, t->axes + cell % t->n * t->n, t->n)
                           : from[cell];
}

static void keep_point(tuning *t, const odl_waypoint *point, const double *measured) {
    const size_t n = t->n, m = t->m, row = t->rows++;
    t->outputs[row] = point->output;
    t->elapsed[row] = point->elapsed;
    if (t->axes)
        odl_rotate(t->axes, point->transition, n, t->product, t->transitions + row * n * n);
    else
        odl_copy(t->transitions + row * n * n, point->transition, n * n);
    keep_along_axes(t, t->jacobians + row * m * n, point->sensing->by_state, m);
    for (size_t i = 0; i < m; i++) {
        t->residuals[row * m + i] = measured[i] - point->sensing->values[i];
        t->sizes[row * m + i] = odl_sensed_deviation(point->sensing, i, 1, measured[i]);
    }
}

static void keep_row(void *context, const odl_waypoint *point) {
    tuning *t = context;
    keep_point(t, point, odl_measured_at(t->run, t->scaled, point));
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
        t->variances[m + i] = fmax(share, LEAST_VARIANCE) * t->spreads[i] / interval;
    for (size_t k = 0; k < m + n; k++) {
        t->levels[k].least = t->variances[k] * (k < m ? LEAST_OF_SENSOR : LEAST_OF_PROCESS);
        t->levels[k].most =
            k < m ? INFINITY : fmax(MOST_OF_STATE * t->spreads[k - m] / interval, t->variances[k]);
    }
}

static double deviance_of(odl_innovation innovation) {
    return odl_square(innovation.value / innovation.spread) + 2 * log(innovation.spread);
}

static void filter_forward(tuning *t) {
    const size_t n = t->n, m = t->m;
    t->departures = t->deviance = 0;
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
            t->deviance += deviance_of(t->innovations[cell]);
        }
        odl_add_scaled(t->tracker.filter.mean, -1, t->shifts + row * n, n);
        for (size_t i = 0; i < n; i++)
            t->departures += odl_square(t->tracker.filter.mean[i]) / t->spreads[i];
    }
}

/* With the gain k and the Jacobian c:  u = v / s^2 - k'r,  D = 1 / s^2 + k'N k,  r += c u,
 * N -= c w' + w c'  for  w = N k - D c / 2.  Most outputs read one state. */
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
    odl_add_scaled(t->spare, -D / 2, c, n);
    for (size_t a = 0; a < n; a++) {
        if (c[a] == 0)
            continue;
        odl_add_scaled(t->N + a * n, -c[a], t->spare, n);
        for (size_t b = 0; b < n; b++)
            t->N[b * n + a] -= c[a] * t->spare[b];
    }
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
        const double next = odl_clamp(t->variances[k] * factor, l->least, l->most);
        is_moving |= !is_flat && next != t->variances[k];
        t->variances[k] = next;
    }
    return is_moving;
}

static void tune(tuning *t) {
    for (size_t k = 0; k < t->m + t->n; k++)
        t->levels[k].last_slope = 0;
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        const double before = t->deviance;
        filter_forward(t);
        if (round >= FEWEST_ROUNDS &&
            fabs(before - t->deviance) < IDLE_GAIN * (double)(t->m + t->n))
            break;
        smooth_backward(t);
        if (!improve(t))
            break;
    }
}

static void publish(const tuning *t, odl_uncertainty *uncertainty) {
    for (size_t i = 0; i < t->m; i++)
        uncertainty->sensors[i].level = sqrt(t->variances[i]);
    odl_copy(uncertainty->process, t->variances + t->m, t->n);
}

/* Linearises about the filter's estimates, and gives its deviance: infinite if it blows up. */
static odl_status refilter(tuning *t, odl_ekf *ekf, double *deviance, odl_error *error) {
    t->rows = 0;
    *deviance = 0;
    for (size_t k = 0; k < t->run->count; k++) {
        const odl_row_range rows = t->run->segments[k].rows;
        odl_ekf_open(ekf, rows.series, rows.first, t->run->trajectories[k].start);
        for (size_t o = 0; o < t->run->trajectories[k].reached; o++) {
            const odl_status status = odl_ekf_step(ekf, error);
            if (status != ODL_OK) {
                *deviance = INFINITY;
                return odl_is_numerical_failure(status) ? ODL_OK : status;
            }
            keep_along_axes(t, t->shifts + t->rows * t->n, ekf->shift, 1);
            keep_point(t, &(odl_waypoint){k, o, ekf->elapsed, ekf->transition, NULL, &ekf->sensing},
                       odl_scaled_row(t->scaled, rows.series, rows.first + o));
            for (const odl_innovation *i = ekf->innovations; i < ekf->innovations + t->m; i++)
                if (!isnan(i->value))
                    *deviance += deviance_of(*i);
        }
    }
    return ODL_OK;
}

/* From the variances `best`, which it improves. A tuning that the filter does not bear out is
 * taken back by half, in the logarithms. */
static odl_status tune_on_filter(tuning *t, odl_uncertainty *uncertainty, double *best,
                                 odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t count = t->m + t->n;
    double least = INFINITY, deviance = 0;
    odl_ekf ekf;
    ODL_TRY(odl_ekf_create(t->run->model, uncertainty, t->scaled, t->run->model->solver, &arena,
                           &ekf, error));
    ekf.adapts = false;
    odl_copy(t->variances, best, count);
    for (size_t round = 0; round < MOST_FILTERINGS; round++) {
        publish(t, uncertainty);
        ODL_TRY(refilter(t, &ekf, &deviance, error));
        const double gain = least - deviance;
        if (gain > 0) {
            least = deviance;
            odl_copy(best, t->variances, count);
        }
        if (fabs(gain) < SLIGHT_GAIN * (double)t->rows || round + 1 == MOST_FILTERINGS)
            break;
        if (gain > 0)
            tune(t);
        for (size_t k = 0; !(gain > 0) && k < count; k++)
            t->variances[k] = sqrt(t->variances[k] * best[k]);
    }
    odl_copy(t->variances, best, count);
    t->deviance = least;
    return ODL_OK;
}

/* The first rows of segments that are spread over the run. */
static odl_run shortened(const odl_run *run, size_t rows, odl_arena *arena) {
    odl_run part = *run;
    const size_t each = odl_max(rows / run->count, odl_min(rows, FEWEST_ROWS));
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
                    .shifts = ODL_NEW(arena, double, (rows * n)),
                    .gains = ODL_NEW(arena, double, (rows * m * n)),
                    .added = ODL_NEW(arena, double, (rows * n)),
                    .innovations = ODL_NEW(arena, odl_innovation, (rows * m)),
                    .start_root = odl_start_root(run->model, false, arena),
                    .tracker = odl_tracker_create(n, 0, 0, arena),
                    .spreads = ODL_NEW(arena, double, n),
                    .variances = ODL_NEW(arena, double, m + n),
                    .levels = ODL_NEW(arena, level, m + n),
                    .r = ODL_NEW(arena, double, n),
                    .spare = ODL_NEW(arena, double, n),
                    .N = ODL_NEW(arena, double, (n * n)),
                    .product = ODL_NEW(arena, double, (n * n))};
}

/* Along the principal axes, the prior's covariance is diagonal. */
static void orient(tuning *t, const double *axes, odl_arena *arena) {
    const size_t n = t->n;
    const double *covariance = t->run->model->prior_covariance;
    double *rotated = axes ? ODL_NEW(arena, double, (n * n)) : NULL;
    if (rotated)
        odl_rotate(axes, covariance, n, t->product, rotated);
    for (size_t i = 0; i < n; i++)
        t->spreads[i] = (rotated ? rotated : covariance)[i * (n + 1)] + ODL_PRIOR_RIDGE;
    for (size_t r = 0; rotated && r < n; r++)
        for (size_t c = 0; c < n; c++)
            rotated[r * n + c] = r == c ? sqrt(t->spreads[r]) : 0;
    t->axes = axes;
    t->start_root = rotated ? rotated : t->start_root;
}

/* For the axes that `uncertainty` has. */
static odl_status find_along_axes(const odl_run *part, const odl_scaled *scaled,
                                  odl_uncertainty *uncertainty, double *deviance,
                                  odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t n = part->model->graph.states, m = scaled->measured;
    const odl_sensing sensing = odl_sensing_create(part->model, uncertainty, false, &arena);
    tuning t = allocate(part, scaled, &arena);
    double *first = ODL_NEW(&arena, double, m + n), span = 0, hops = 0;
    if (!arena.failed)
        orient(&t, uncertainty->axes, &arena);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_visit_along(part, &sensing, false, keep_row, &t, error));
    for (size_t row = 0; row < t.rows; row++) {
        span += t.elapsed[row];
        hops += t.elapsed[row] > 0;
    }
    uncertainty->interval = span > 0 ? span / hops : uncertainty->interval;
    guess(&t, uncertainty->interval);
    odl_copy(first, t.variances, m + n);
    tune(&t);
    if (!(t.departures < FAR * FAR * (double)(t.rows * n)) && !odl_model_is_linear(part->model))
        ODL_TRY(tune_on_filter(&t, uncertainty, first, error));
    if (!odl_all_finite(t.variances, m + n))
        return ODL_FAIL(error, ODL_ERROR_BLOW_UP, "the noise has no finite level");
    publish(&t, uncertainty);
    *deviance = t.deviance;
    return ODL_OK;
}

/* The states of equations mean something. Those of a network may be nearly alike, and noise that
 * parts them is then unlike any real disturbance. So their principal axes are tried too. */
odl_status odl_find_levels(const odl_run *run, const odl_scaled *scaled,
                           odl_uncertainty *uncertainty, odl_arena *arena, odl_error *error) {
    const odl_model *model = run->model;
    const size_t n = model->graph.states;
    const size_t fewest = n < MANY_STATES ? FEWEST_ROWS : FEWEST_ROWS / 2;
    const odl_run part =
        shortened(run, odl_max(odl_min(WORK / (n * n * n), MOST_ROWS), fewest), arena);
    double own = 0, principal = 0;
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(find_along_axes(&part, scaled, uncertainty, &own, error));
    if (model->equations || n == 1)
        return ODL_OK;
    odl_uncertainty *other =
        odl_uncertainty_create(model, uncertainty->first_varied, uncertainty->varied, arena);
    const odl_svd svd = odl_matrix_svd(model->prior_covariance, n, n, arena);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    other->axes = svd.values ? svd.right : NULL;
    const odl_status status = find_along_axes(&part, scaled, other, &principal, error);
    if (status == ODL_OK && principal < own)
        *uncertainty = *other;
    return odl_is_numerical_failure(status) ? ODL_OK : status;
}
