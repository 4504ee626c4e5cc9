#include "base/error.h"
#include "report/diagnostics.h"

#include <odelock/predict.h>

#include <glib.h>

/* A run settles for POINTS rows, and then steps. */
enum { POINTS = 1000, ROWS = 2 * POINTS, FEWEST_POINTS = 20, MOST_OUTPUTS = 3 };
enum { HELD, UP, DOWN, RUNS };

/* A response is drawn until it stays this near its end, in shares of its peak, and half as long
 * again. */
static const double SETTLED = 0.03;

typedef struct experiment {
    odl_arena arena;
    const odl_model *model;
    double interval;
    odl_data *data;
    double *results; /* [RUNS][ROWS][outputs] */
} experiment;

static void release(experiment *e) {
    odl_data_free(e->data);
    odl_arena_release(&e->arena);
}

/* A standard deviation either way, as far as the data went. */
static double level_of(const odl_column_record *record, size_t run) {
    const double mean = odl_clamp(record->offset, record->low, record->high);
    return odl_clamp(mean + (run == UP     ? record->spread
                             : run == DOWN ? -record->spread
                                           : 0),
                     record->low, record->high);
}

static odl_status perform(experiment *e, size_t input, odl_error *error) {
    const odl_columns *columns = &e->model->columns;
    const size_t outputs = columns->state_count, inputs = columns->input_count;
    double *times = ODL_NEW(&e->arena, double, ROWS),
           *states = ODL_NEW(&e->arena, double, (ROWS * outputs)),
           *levels = ODL_NEW(&e->arena, double, (ROWS * inputs));
    e->results = ODL_NEW(&e->arena, double, ((size_t)RUNS * ROWS * outputs));
    if (e->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_fill(states, NAN, ROWS * outputs);
    for (size_t i = 0; i < outputs; i++)
        states[i] = odl_to_data(&e->model->records[i], 0);
    ODL_TRY(odl_data_create(columns, &e->data, error));
    for (size_t run = 0; run < RUNS; run++) {
        for (size_t r = 0; r < ROWS; r++) {
            times[r] = (double)r * e->interval;
            for (size_t i = 0; i < inputs; i++)
                levels[r * inputs + i] = level_of(&e->model->records[outputs + i],
                                                  i == input && r >= POINTS ? run : HELD);
        }
        ODL_TRY(odl_data_add_series(e->data, NULL, ROWS, times, states, levels, error));
    }
    return odl_predict(e->model, e->data, &(odl_predict_options){.warmup = 1, .threads = 1},
                       e->results, NULL, error);
}

static size_t points_to_settle(const double *response) {
    double peak = 0;
    size_t count = POINTS;
    for (size_t k = 0; k < POINTS; k++)
        peak = fmax(peak, fabs(response[k]));
    while (count > 0 && fabs(response[count - 1] - response[POINTS - 1]) <= SETTLED * peak)
        count--;
    return odl_min(odl_max(count + count / 2, FEWEST_POINTS), POINTS);
}

static void draw_response(odl_page *page, const experiment *e, size_t input, size_t output,
                          double width) {
    const odl_columns *columns = &e->model->columns;
    const size_t outputs = columns->state_count;
    const odl_column_record *record = &e->model->records[outputs + input];
    double times[POINTS], responses[RUNS][POINTS];
    for (size_t k = 0; k < POINTS; k++) {
        const double *held = e->results + (POINTS - 1 + k) * outputs + output;
        times[k] = ((double)k - 1) * e->interval;
        for (size_t run = UP; run < RUNS; run++)
            responses[run][k] = (held[run * ROWS * outputs] - *held) /
                                (level_of(record, run) - level_of(record, HELD));
    }
    const size_t count =
        odl_max(points_to_settle(responses[UP]), points_to_settle(responses[DOWN]));
    const odl_plot_layer layers[] = {{.mark = ODL_LINE,
                                      .colour = ODL_BLUE,
                                      .label = "step up",
                                      .count = count,
                                      .x = times,
                                      .y = responses[UP]},
                                     {.mark = ODL_DASHES,
                                      .colour = ODL_ORANGE,
                                      .label = "step down",
                                      .count = count,
                                      .x = times,
                                      .y = responses[DOWN]}};
    g_autofree char *title =
        odl_words("%s, per unit of %s", columns->states[output], columns->inputs[input]);
    const odl_plot plot = {.title = title,
                           .width = width,
                           .height = 235,
                           .x = {.name = "time since the step"},
                           .layers = layers,
                           .layer_count = ODL_COUNT(layers)};
    odl_page_plot(page, &plot, NULL);
}

odl_status odl_draw_step_responses(odl_page *page, const odl_model *model, const odl_data *data,
                                   const odl_shown *shown, odl_error *error) {
    const odl_columns *columns = &model->columns;
    const size_t outputs = odl_min(shown->measured, MOST_OUTPUTS),
                 inputs = odl_min(columns->input_count, ODL_SHOWN_INPUTS);
    if (!model->saw_data || odl_columns_time_input(columns) < columns->input_count)
        return ODL_OK;
    double interval = 0, span = 0;
    ODL_TRY(odl_data_median_interval(data, &interval, error));
    for (size_t s = 0; s < data->info.series_count; s++)
        span = fmax(span, odl_series_span(&data->series[s]));
    /* A whole number of samples, or a whole share of one, so that the step lands on the solver's
     * grid. */
    const double samples = fmin(span, model->horizon) / POINTS / interval;
    size_t drawn = 0;
    for (size_t i = 0; i < columns->input_count && drawn < ODL_SHOWN_INPUTS; i++) {
        if (odl_model_column(model, columns->state_count + i).is_ignored)
            continue;
        __attribute__((cleanup(release)))
        experiment e = {.model = model,
                        .interval = samples > 1 ? interval * floor(fmin(samples, 4))
                                                : interval / floor(1 / samples)};
        const odl_status status = perform(&e, i, error);
        if (odl_is_numerical_failure(status))
            continue;
        ODL_TRY(status);
        if (drawn++ == 0)
            odl_page_section(page, "Step responses");
        for (size_t c = 0; c < outputs; c++)
            draw_response(page, &e, i, shown->states[c],
                          ODL_FULL_WIDTH / (double)odl_max(outputs > 1 ? outputs : inputs, 2));
    }
    if (drawn > 0)
        odl_page_caption(
            page, "The change after one input steps by its standard deviation, with the others at "
                  "their means, divided by that step. The two curves of a linear model are one.");
    return ODL_OK;
}
