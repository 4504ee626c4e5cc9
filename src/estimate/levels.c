/* Each round multiplies a variance by a power of the ratio of the two parts of its slope.
 *
 * The rounds work on one linearisation, about the run. If the states turn out to depart far from
 * that, they are repeated about the extended filter's own estimates, which also judges them. */
#include "estimate/levels.h"

#include "base/error.h"
#include "base/matrix.h"
#include "estimate/ekf.h"
#include "estimate/smoother.h"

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
/* A random walk whose steps are this many times 1 / n of the noise raises the deviance of n white
 * residuals by about 1. */
static const double HIDDEN_WALK = 2;
static const double FAR = 0.1; /* a departure, in its state's deviation */
static const double RTOL_PER_NOISE = 0.01, MOST_RTOL = 1e-4;
static const double SLIGHT_GAIN = 0.01; /* of the deviance, for each row */

/* Each of the outputs' variances, and then each of the states'. */
typedef struct level {
    double power, last_slope;
    double least, most;
} level;

typedef struct tuning {
    const odl_run *run;
    const odl_scaled *scaled;
    size_t n, m;
    odl_smoother smoother;
    double *variances; /* [m + n] */
    level *levels;     /* [m + n] */
} tuning;

static void keep_row(void *context, const odl_waypoint *point) {
    tuning *t = context;
    odl_smoother_keep(&t->smoother, point, odl_measured_at(t->run, t->scaled, point), NULL);
}

/* The sensors get what changes from one residual to the next. The process gets as much as a random
 * walk needs to be as correlated as they are, or as chance might make them. */
static void guess(tuning *t, double interval) {
    const odl_model *model = t->run->model;
    const size_t n = t->n, m = t->m;
    double share = 0;
    for (size_t i = 0; i < m; i++) {
        double squares = 0, changes = 0, sizes = 0, cells = 0, before = 0;
        for (size_t row = 0; row < t->smoother.rows; row++) {
            const double size = t->smoother.sizes[row * m + i],
                         value = t->smoother.residuals[row * m + i] / size;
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
        t->variances[m + i] = fmax(share, LEAST_VARIANCE) * t->smoother.spreads[i] / interval;
    for (size_t k = 0; k < m + n; k++) {
        t->levels[k].least = t->variances[k] * (k < m ? LEAST_OF_SENSOR : LEAST_OF_PROCESS);
        t->levels[k].most =
            k < m ? INFINITY
                  : fmax(MOST_OF_STATE * t->smoother.spreads[k - m] / interval, t->variances[k]);
    }
}

/* The power doubles while a variance keeps its direction. Returns whether any is still moving. */
static bool improve(const tuning *t) {
    bool is_moving = false;
    for (size_t k = 0; k < t->m + t->n; k++) {
        level *l = &t->levels[k];
        const odl_level_slope parts = t->smoother.slopes[k];
        const double slope = parts.expected - parts.observed;
        const bool is_flat = !(fabs(slope) > FLAT_SLOPE);
        if (!(parts.expected > 0) || (is_flat && k >= t->m && slope > 0))
            continue;
        l->power = slope * l->last_slope > 0 && !is_flat ? fmin(2 * l->power, MOST_POWER) : 1;
        l->last_slope = slope;
        const double factor =
            odl_clamp(pow(parts.observed / parts.expected, l->power), 1 / MOST_FACTOR, MOST_FACTOR);
        const double next = odl_clamp(t->variances[k] * factor, l->least, l->most);
        is_moving |= !is_flat && next != t->variances[k];
        t->variances[k] = next;
    }
    return is_moving;
}

static bool has_strayed(const tuning *t) {
    return !(t->smoother.departures < FAR * FAR * (double)(t->smoother.rows * t->n));
}

/* False if it `may_give_up`, and has done so because the linearisation does not hold. */
static bool tune(tuning *t, bool may_give_up) {
    for (size_t k = 0; k < t->m + t->n; k++)
        t->levels[k].last_slope = 0;
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        const double before = t->smoother.deviance;
        odl_filter_forward(&t->smoother, t->variances);
        if (may_give_up && has_strayed(t))
            return false;
        if (round >= FEWEST_ROUNDS &&
            fabs(before - t->smoother.deviance) < IDLE_GAIN * (double)(t->m + t->n))
            break;
        odl_smooth_backward(&t->smoother, t->variances);
        if (!improve(t))
            break;
    }
    return true;
}

static void publish(const tuning *t, odl_uncertainty *uncertainty) {
    for (size_t i = 0; i < t->m; i++)
        uncertainty->sensors[i].level = sqrt(t->variances[i]);
    odl_copy(uncertainty->process, t->variances + t->m, t->n);
}

/* Linearises about the filter's estimates, and gives its deviance: infinite if it blows up. */
static odl_status refilter(tuning *t, odl_ekf *ekf, double *deviance, odl_error *error) {
    t->smoother.rows = 0;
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
            odl_smoother_keep(
                &t->smoother,
                &(odl_waypoint){k, o, ekf->elapsed, ekf->transition, NULL, &ekf->sensing},
                odl_scaled_row(t->scaled, rows.series, rows.first + o), ekf->shift);
            for (const odl_innovation *i = ekf->innovations; i < ekf->innovations + t->m; i++)
                if (!isnan(i->value))
                    *deviance += odl_deviance_of(*i);
        }
    }
    return ODL_OK;
}

/* The filter's steps need not be far more accurate than the best of the model's short runs. */
static odl_solver filter_solver(const odl_model *model) {
    double noise = 1;
    for (size_t i = 0; i < model->columns.state_count; i++)
        noise = fmin(noise, model->records[i].noise);
    return odl_loosened(model->solver, fmin(RTOL_PER_NOISE * noise, MOST_RTOL));
}

/* From the variances `best`, which it improves. A tuning that the filter does not bear out is
 * taken back by half, in the logarithms. */
static odl_status tune_on_filter(tuning *t, odl_uncertainty *uncertainty, double *best,
                                 odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t count = t->m + t->n;
    double least = INFINITY, deviance = 0;
    odl_ekf ekf;
    ODL_TRY(odl_ekf_create(t->run->model, uncertainty, t->scaled, filter_solver(t->run->model),
                           &arena, &ekf, error));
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
        if (fabs(gain) < SLIGHT_GAIN * (double)t->smoother.rows || round + 1 == MOST_FILTERINGS)
            break;
        if (gain > 0)
            tune(t, false);
        for (size_t k = 0; !(gain > 0) && k < count; k++)
            t->variances[k] = sqrt(t->variances[k] * best[k]);
    }
    odl_copy(t->variances, best, count);
    t->smoother.deviance = least;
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

static void set_interval(const odl_run *run, odl_uncertainty *uncertainty) {
    double span = 0, hops = 0;
    for (const odl_trajectory *t = run->trajectories; t < run->trajectories + run->count; t++) {
        for (size_t o = 0; o < t->reached; o++) {
            const double elapsed = odl_hop_time(t, o);
            span += elapsed;
            hops += elapsed > 0;
        }
    }
    uncertainty->interval = span > 0 ? span / hops : uncertainty->interval;
}

/* For the axes that `uncertainty` has. */
static odl_status find_along_axes(const odl_run *part, const odl_scaled *scaled,
                                  odl_uncertainty *uncertainty, double *deviance,
                                  odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t n = part->model->graph.states, m = scaled->measured;
    const odl_sensing sensing = odl_sensing_create(part->model, uncertainty, false, &arena);
    tuning t = {.run = part,
                .scaled = scaled,
                .n = n,
                .m = m,
                .smoother = odl_smoother_create(part->model, part->rows, uncertainty->axes, &arena),
                .variances = ODL_NEW(&arena, double, m + n),
                .levels = ODL_NEW(&arena, level, m + n)};
    double *first = ODL_NEW(&arena, double, m + n);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_visit_along(part, &sensing, false, keep_row, &t, error));
    set_interval(part, uncertainty);
    guess(&t, uncertainty->interval);
    odl_copy(first, t.variances, m + n);
    if (!tune(&t, !odl_model_is_linear(part->model)))
        ODL_TRY(tune_on_filter(&t, uncertainty, first, error));
    if (!odl_all_finite(t.variances, m + n))
        return ODL_FAIL(error, ODL_ERROR_BLOW_UP, "the noise has no finite level");
    publish(&t, uncertainty);
    *deviance = t.smoother.deviance;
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

void odl_set_white_levels(const odl_run *run, const odl_residual_noise *noise,
                          odl_uncertainty *uncertainty) {
    const odl_model *model = run->model;
    const size_t n = model->graph.states, m = model->columns.state_count;
    double share = 0; /* of a state's variance, that a row adds */
    for (size_t i = 0; i < m; i++) {
        const odl_column_record *record = &model->records[i];
        const double count = noise->counts[i];
        const double step = fmax(odl_square(HIDDEN_WALK / count), LEAST_OF_PROCESS / count);
        uncertainty->sensors[i].level = fmax(noise->levels[i], sqrt(LEAST_VARIANCE));
        share += step * odl_square(noise->errors[i] * record->scale / record->spread) / (double)m;
    }
    set_interval(run, uncertainty);
    for (size_t i = 0; i < n; i++)
        uncertainty->process[i] = odl_clamp(share, LEAST_VARIANCE, MOST_OF_STATE) *
                                  model->prior_covariance[i * n + i] / uncertainty->interval;
}
