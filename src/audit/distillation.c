#include "audit/distillation.h"

#include "base/error.h"
#include "base/random.h"

#include <odelock/predict.h>

/* An Adams method begins each run with Runge-Kutta steps, which should be few among its own. */
enum { USUAL_STEPS = 6, ADAMS_STEPS = 64, DISTILLED_ROWS = 2000, FEWEST_RUNS = 100 };

/* In spreads. Every other run starts about this far off the model's path, so that the new model
 * also learns what becomes of neighbouring states. */
static const double JITTER = 0.03;

typedef struct writer {
    const odl_audit_target *target;
    odl_distillation_data *distilled;
    odl_random random;
    double interval;                 /* between rows: a whole number of steps */
    double *spreads;                 /* [states] */
    double *times, *states, *inputs; /* of one run */
} writer;

void odl_distillation_release(odl_distillation_data *distilled) {
    odl_model_free(distilled->teacher);
    odl_data_free(distilled->data);
}

static odl_status create_teacher(const odl_audit_target *target, odl_arena *arena,
                                 odl_distillation_data *distilled, odl_error *error) {
    const odl_model *model = target->model;
    const size_t n = model->graph.states, measured = model->columns.state_count;
    const char **names = ODL_NEW(arena, const char *, n);
    if (!names)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < n; i++)
        names[i] = odl_model_state_is_column(model, i) ? model->columns.states[i] : "hidden";
    odl_columns columns = model->columns;
    columns.states = names;
    columns.state_count = n;
    const odl_dynamics dynamics = {
        .graph = model->graph, .slope = model->slope, .precision = model->precision};
    ODL_TRY(odl_model_create(&columns, &dynamics, &distilled->teacher, error));
    odl_model *teacher = distilled->teacher;
    odl_model_set_parameters(teacher, model->parameters);
    memcpy(teacher->records + n, model->records + measured,
           columns.input_count * sizeof *model->records);
    /* Its inputs are sampled from the signal that the model saw, which is delayed already. */
    for (size_t i = 0; i < columns.input_count; i++)
        teacher->records[n + i].timing.delay = 0;
    teacher->time_scale = model->time_scale;
    teacher->hold = model->hold;
    teacher->solver = target->solver;
    if (target->solver.step > 0)
        teacher->solver.step = distilled->step;
    return ODL_OK;
}

/* Inputs are sampled at the rows alone, so they never cut a step. */
static void sample_inputs(const writer *w, const odl_trajectory *segment, double time,
                          double *inputs) {
    const odl_model *model = w->target->model;
    const odl_column_record *records = model->records + model->columns.state_count;
    for (size_t i = 0; i < model->columns.input_count; i++) {
        const size_t piece = odl_signal_piece_at(segment->signal, time + 1e-6 * w->interval);
        inputs[i] = records[i].offset +
                    records[i].scale * odl_signal_value(segment->signal, piece, i, time);
    }
}

/* Adds a series that has only its start state, and ends no later than the segment if it can. */
static odl_status add_start(writer *w, const odl_trajectory *segment, size_t output, double jitter,
                            odl_data *starts, odl_error *error) {
    const odl_model *model = w->target->model;
    const size_t n = model->graph.states, inputs = model->columns.input_count;
    const double begin = segment->times[output];
    const double left = (segment->times[segment->count - 1] - begin) / w->interval + 1e-6;
    const size_t rows = 1 + (size_t)odl_clamp(left, 1, (double)w->distilled->rows - 1);
    const bool reads_time = odl_columns_time_input(&model->columns) < inputs;
    odl_fill(w->states, NAN, rows * n);
    for (size_t i = 0; i < n; i++)
        w->states[i] = segment->states[output * n + i] +
                       jitter * w->spreads[i] * odl_random_normal(&w->random);
    for (size_t r = 0; r < rows; r++) {
        w->times[r] = (reads_time ? segment->origin + begin : 0) + (double)r * w->interval;
        sample_inputs(w, segment, begin + (double)r * w->interval, w->inputs + r * inputs);
    }
    return odl_data_add_series(starts, segment->name, rows, w->times, w->states, w->inputs, error);
}

/* From rows that are spread evenly over the segments. */
static odl_status add_starts(writer *w, odl_data *starts, odl_error *error) {
    const odl_run *run = &w->target->own;
    const odl_trajectory *segment = run->trajectories;
    const size_t count = odl_max(DISTILLED_ROWS / w->distilled->rows, FEWEST_RUNS);
    for (size_t k = 0, first_row = 0; k < count; k++) {
        const size_t row = k * run->rows / count;
        const odl_trajectory *before = segment;
        while (row >= first_row + segment->count)
            first_row += segment++->count;
        /* No other run reaches a segment's first rows, and its last leads out of the region. */
        const bool opens = segment != before || row - first_row + 1 == segment->count;
        const size_t output = opens ? 0 : row - first_row;
        const bool repeats = k > 0 && row == (k - 1) * run->rows / count;
        ODL_TRY(add_start(w, segment, output, k % 2 == 1 || repeats ? JITTER : 0, starts, error));
    }
    return ODL_OK;
}

static odl_status run_teacher(const odl_data *starts, int threads, odl_distillation_data *distilled,
                              odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const size_t n = distilled->teacher->graph.states;
    double *states = ODL_NEW(&arena, double, (starts->info.rows * n));
    if (!states)
        return ODL_OUT_OF_MEMORY(error);
    const odl_predict_options options = {.threads = threads};
    ODL_TRY(odl_predict(distilled->teacher, starts, &options, states, NULL, error));
    ODL_TRY(odl_data_create(&starts->info.columns, &distilled->data, error));
    double *times = ODL_NEW(&arena, double, distilled->rows);
    if (!times)
        return ODL_OUT_OF_MEMORY(error);
    for (const odl_series *s = starts->series; s < starts->series + starts->info.series_count;
         s++) {
        for (size_t r = 0; r < s->rows; r++)
            times[r] = s->origin + s->times[r];
        ODL_TRY(odl_data_add_series(distilled->data, s->name, s->rows, times,
                                    states + s->first_row * n, s->inputs, error));
    }
    return ODL_OK;
}

odl_status odl_distillation_create(const odl_audit_target *target, uint64_t seed,
                                   odl_distillation_data *distilled, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    const odl_model *model = target->model;
    const size_t n = model->graph.states;
    const size_t rows = 1 + (target->solver.adams_order > 1 ? ADAMS_STEPS : USUAL_STEPS);
    *distilled = (odl_distillation_data){
        .rows = rows, .step = target->solver.step > 0 ? model->effective_step : target->interval};
    /* Steps far shorter than the data's interval would teach little each. */
    writer w = {.target = target,
                .distilled = distilled,
                .random = odl_random_seeded(seed, 0),
                .interval = distilled->step *
                            odl_clamp(floor(target->interval / distilled->step + 1e-6), 1, 8),
                .spreads = ODL_NEW(&arena, double, n),
                .times = ODL_NEW(&arena, double, rows),
                .states = ODL_NEW(&arena, double, (rows * n)),
                .inputs = ODL_NEW(&arena, double, (rows * model->columns.input_count))};
    ODL_TRY(create_teacher(target, &arena, distilled, error));
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < n; i++)
        w.spreads[i] = odl_state_spread(&target->own, i);
    odl_data *starts = NULL;
    ODL_TRY(odl_data_create(&distilled->teacher->columns, &starts, error));
    odl_status status = add_starts(&w, starts, error);
    if (status == ODL_OK)
        status = run_teacher(starts, target->own.threads, distilled, error);
    odl_data_free(starts);
    return status;
}
