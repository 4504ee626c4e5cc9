#include "estimate/doubt.h"

#include "base/error.h"
#include "base/random.h"
#include "estimate/covariance.h"
#include "estimate/sensing.h"
#include "model/architecture.h"
#include "optim/gram.h"

enum {
    DRAWS = ODL_DOUBT_DRAWS,
    MOST_POINTS = 256,
    MOST_PINNING_POINTS = 128,
    MOST_TRAINING_POINTS = 512,
};

/* A run has left the data where its doubt is above the first of these, and so many times the most
 * of training; or where its bend is above the last. */
static const double HARMLESS_DOUBT = 0.1, TIMES_TRAINING = 3, MOST_BEND = 0.05;

/* Hidden states can be rescaled and mixed, which changes their slopes and no prediction. So the
 * draws are of the covariance given that the RMS doubt in training is measured to be within this.
 */
static const double PINNED_DOUBT = 0.02;

typedef struct doubter {
    const odl_model *model;
    const odl_uncertainty *uncertainty;
    odl_probe slope;
    odl_sensing sensing;
    size_t stride;
    double *by_state, *by_parameter; /* of the slope */
    double *rows;    /* [states + outputs][odl_varied_stride()]: derivatives, as shares */
    double *changes; /* [states + outputs][DRAWS] */
} doubter;

/* to [rows][DRAWS] = from [rows][stride] draws [depth][DRAWS] */
static void project(const double *from, size_t rows, size_t stride, const double *draws,
                    size_t depth, double *to) {
    odl_fill(to, 0, rows * DRAWS);
    odl_kernels_in_use()->arrays->multiply_add(&(odl_matrix_product){.rows = rows,
                                                                     .columns = DRAWS,
                                                                     .depth = depth,
                                                                     .a = from,
                                                                     .a_row_stride = stride,
                                                                     .a_depth_stride = 1,
                                                                     .b = draws,
                                                                     .b_stride = DRAWS,
                                                                     .c = to,
                                                                     .c_stride = DRAWS});
}

static doubter create_doubter(const odl_model *model, const odl_uncertainty *uncertainty,
                              odl_arena *arena) {
    const size_t n = model->graph.states, stride = odl_padded(model->graph.parameters + 1);
    return (doubter){
        model,
        uncertainty,
        odl_probe_create(&model->graph, model->slope, model->parameters, arena),
        odl_sensing_create(model, uncertainty, true, arena),
        stride,
        ODL_NEW(arena, double, odl_padded(n * n)),
        ODL_NEW(arena, double, (n + 1) * stride),
        ODL_NEW(arena, double,
                (n + model->columns.state_count) * odl_varied_stride(uncertainty->varied)),
        ODL_NEW(arena, double, (n + model->columns.state_count) * DRAWS)};
}

static void differentiate(const doubter *d, const odl_trajectory *trajectory, size_t o) {
    const odl_uncertainty *u = d->uncertainty;
    const size_t n = d->model->graph.states, stride = d->sensing.stride;
    const double *state = trajectory->states + o * n;
    odl_probe_place(&d->slope, state, trajectory->signal, trajectory->times[o]);
    odl_probe_evaluate(&d->slope, &(odl_jacobians){d->by_state, d->by_parameter, d->stride});
    odl_sense(&d->sensing, state, trajectory->signal, trajectory->times[o], true);
    odl_fill(d->rows, 0, (n + d->model->columns.state_count) * stride);
    for (size_t i = 0; i < n; i++)
        odl_add_scaled(d->rows + i * stride, 1 / u->speeds[i],
                       d->by_parameter + i * d->stride + u->first_varied, u->varied);
    for (size_t i = 0; i < d->model->columns.state_count; i++)
        odl_add_scaled(d->rows + (n + i) * stride,
                       d->model->records[i].scale / d->model->records[i].spread,
                       d->sensing.by_parameter + i * stride, u->varied);
}

/* Also gives the output that is most in doubt, by its own map or as a state. */
static double doubt_at(const doubter *d, const odl_trajectory *trajectory, size_t o,
                       size_t *column) {
    const odl_model *model = d->model;
    const size_t n = model->graph.states, m = model->columns.state_count;
    differentiate(d, trajectory, o);
    project(d->rows, n + m, d->sensing.stride, d->uncertainty->draws, d->uncertainty->varied,
            d->changes);
    double sum = 0, most = 0;
    *column = 0;
    for (size_t k = 0; k < n + m; k++) {
        const double part = odl_dot(d->changes + k * DRAWS, d->changes + k * DRAWS, DRAWS);
        sum += part;
        if (part > most && (k >= n || odl_model_state_is_column(model, k))) {
            most = part;
            *column = k < n ? k : k - n;
        }
    }
    return sqrt(sum);
}

/* Goes through about `most` of a run's points, evenly. Starts as {run, most}. */
typedef struct stroll {
    const odl_run *run;
    size_t most, segment, output;
    bool has_begun;
} stroll;

static const odl_trajectory *next_point(stroll *s) {
    s->output += s->has_begun ? odl_divide_up(s->run->rows, s->most) : 0;
    s->has_begun = true;
    for (; s->segment < s->run->count; s->segment++) {
        const odl_trajectory *trajectory = &s->run->trajectories[s->segment];
        if (s->output < trajectory->reached)
            return trajectory;
        s->output -= trajectory->reached;
    }
    return NULL;
}

/* A state that hardly moved counts as having crossed its size once in all the rows. */
static void record_speeds(const odl_run *run, const doubter *d, odl_uncertainty *uncertainty) {
    const size_t n = run->model->graph.states;
    size_t count = 0;
    double *speeds = uncertainty->speeds;
    odl_fill(speeds, 0, n);
    stroll s = {.run = run, .most = MOST_TRAINING_POINTS};
    for (const odl_trajectory *t; (t = next_point(&s)); count++) {
        odl_probe_place(&d->slope, t->states + s.output * n, t->signal, t->times[s.output]);
        odl_probe_evaluate(&d->slope, NULL);
        for (size_t i = 0; i < n; i++)
            speeds[i] += odl_square(d->slope.results[i]);
    }
    const double slowest = run->model->time_scale / (uncertainty->interval * (double)run->rows);
    for (size_t i = 0; i < n; i++)
        speeds[i] = fmin(fmax(sqrt(speeds[i] / (double)count), slowest), DBL_MAX);
}

/* NULL on failure. */
static const double *pinned_root(const odl_run *run, const doubter *d, odl_arena *arena) {
    const size_t varied = d->uncertainty->varied, stride = d->sensing.stride;
    const size_t rows =
        run->model->graph.states + (d->sensing.by_all ? run->model->columns.state_count : 0);
    double *gram = ODL_NEW(arena, double, (stride * stride)),
           *ones = ODL_NEW(arena, double, varied);
    size_t count = 0;
    stroll s = {.run = run, .most = MOST_PINNING_POINTS};
    for (const odl_trajectory *t; !arena->failed && (t = next_point(&s)); count++) {
        differentiate(d, t, s.output);
        if (odl_all_finite(d->rows, rows * stride))
            odl_gram_add(odl_kernels_in_use()->arrays, gram, d->rows, rows, stride);
    }
    for (size_t k = 0; !arena->failed && k < varied * stride; k++)
        gram[k] /= (double)count * odl_square(PINNED_DOUBT);
    const double *root = d->uncertainty->root;
    const double *whitened = arena->failed ? NULL : odl_whitened(gram, NULL, root, varied, arena);
    if (!whitened)
        return NULL;
    odl_fill(ones, 1, varied);
    return odl_upper_product(root, false, odl_covariance_root(whitened, ones, varied, arena),
                             varied, arena);
}

/* Outer products that sum to the covariance: by random signs (Hutchinson 1990), unless there are so
 * few parameters that each can have a draw. */
static void draw(const double *root, odl_uncertainty *uncertainty, odl_arena *arena) {
    const size_t varied = uncertainty->varied;
    double *signs = ODL_NEW(arena, double, (varied * DRAWS));
    odl_random random = odl_random_seeded(0, 0);
    for (size_t k = 0; signs && k < varied * DRAWS; k++)
        signs[k] = varied <= DRAWS ? k % (DRAWS + 1) == 0
                                   : copysign(1, odl_random_uniform(&random) - 0.5) / sqrt(DRAWS);
    if (signs)
        project(root, varied, odl_varied_stride(varied), signs, varied, uncertainty->draws);
}

odl_status odl_record_doubt(const odl_run *run, odl_uncertainty *uncertainty, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    if (uncertainty->varied == 0)
        return ODL_OK;
    const doubter d = create_doubter(run->model, uncertainty, &arena);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    record_speeds(run, &d, uncertainty);
    const double *root = pinned_root(run, &d, &arena);
    draw(root ? root : uncertainty->root, uncertainty, &arena);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    stroll s = {.run = run, .most = MOST_TRAINING_POINTS};
    for (const odl_trajectory *t; (t = next_point(&s));)
        uncertainty->most_doubt =
            fmax(uncertainty->most_doubt, doubt_at(&d, t, s.output, &(size_t){0}));
    return ODL_OK;
}

/* Any other value of a column that never changed is a whole range away. */
static void note_excess(const odl_model *model, size_t column, double scaled, odl_excess *most) {
    const odl_column_record *record = &model->records[column];
    const double value = odl_to_data(record, scaled), range = record->high - record->low;
    const double beyond =
        odl_larger(value - record->high, record->low - value) - 1e-9 * fabs(record->high);
    if (beyond > most->ranges * range && (range > 0 || most->ranges < 1))
        *most = (odl_excess){range > 0 ? beyond / range : 1, column};
}

odl_excess odl_excess_at(const odl_model *model, const odl_trajectory *trajectory, size_t o) {
    const size_t measured = model->columns.state_count;
    odl_excess most = {0};
    /* Equations without a network hold as far as their author says. */
    if (!model->saw_data || (model->equations && model->graph.call_count == 0))
        return most;
    for (size_t i = 0; i < measured; i++) {
        odl_excess further = most;
        if (model->records[i].has_skill)
            note_excess(model, i, trajectory->outputs[o * trajectory->output_stride + i], &further);
        if (further.ranges != most.ranges && !odl_state_is_level(model, i))
            most = further;
    }
    const odl_signal *signal = trajectory->signal;
    const size_t piece = signal ? odl_signal_piece_at(signal, trajectory->times[o]) : 0;
    for (size_t i = 0; signal && i < signal->inputs; i++) {
        odl_excess further = most;
        if (!model->records[measured + i].timing.is_dose)
            note_excess(model, measured + i,
                        odl_signal_value(signal, piece, i, trajectory->times[o]), &further);
        if (further.ranges != most.ranges && !odl_model_ignores(model, i))
            most = further;
    }
    return most;
}

static odl_departure find_excess(const odl_run *run) {
    for (size_t k = 0; k < run->count; k++) {
        for (size_t o = 0; o < run->trajectories[k].count; o++) {
            const odl_excess excess = odl_excess_at(run->model, &run->trajectories[k], o);
            if (odl_bend(excess.ranges) > MOST_BEND)
                return (odl_departure){true, true, k, o, excess.column};
        }
    }
    return (odl_departure){.segment = run->count};
}

odl_status odl_find_departure(const odl_run *run, odl_departure *departure, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_uncertainty *uncertainty = run->model->uncertainty;
    *departure = find_excess(run);
    if (!uncertainty || uncertainty->varied == 0)
        return ODL_OK;
    const doubter d = create_doubter(run->model, uncertainty, &arena);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    const double limit = fmax(HARMLESS_DOUBT, TIMES_TRAINING * uncertainty->most_doubt);
    stroll s = {.run = run, .most = MOST_POINTS};
    for (const odl_trajectory *t; (t = next_point(&s));) {
        size_t column = 0;
        if (s.segment == departure->segment ? s.output >= departure->output
                                            : s.segment > departure->segment)
            break;
        if (doubt_at(&d, t, s.output, &column) > limit)
            *departure = (odl_departure){true, false, s.segment, s.output, column};
    }
    return ODL_OK;
}
