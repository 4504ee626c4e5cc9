/* Samples a known system as an experiment would. */
#include "base/arena.h"
#include "base/error.h"
#include "base/numbers.h"
#include "base/random.h"
#include "examples/systems.h"

#include <glib.h>
#include <odelock/solver.h>

enum { START_STREAM, TIME_STREAM, INPUT_STREAM, NOISE_STREAM, GAP_STREAM, STREAM_COUNT };

/* Far beyond the time scale of any of the systems, and within seconds of solving. */
static const double max_total_time = 1e6;

typedef struct experiment {
    const odl_system *system;
    odl_example_options options; /* with no zero left to default */
    odl_random random[STREAM_COUNT];
    size_t rows;    /* series * points */
    double *times;  /* [rows] */
    double *states; /* [rows][state_count] */
    double *inputs; /* [rows] */
} experiment;

odl_example_options odl_example_defaults(void) {
    return (odl_example_options){0};
}

static odl_status unknown_example(const char *name, odl_error *error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < odl_example_count(); i++)
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "", odl_example_at(i).name);
    return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "there is no example \"%.40s\"; use one of %s", name,
                    names->str);
}

static odl_status resolve(odl_example_options *options, const odl_example_info *defaults,
                          odl_error *error) {
    options->series = options->series ? options->series : defaults->series;
    options->points = options->points ? options->points : defaults->points;
    options->interval = options->interval != 0 ? options->interval : defaults->interval;
    if (!isnormal(options->interval) || options->interval < 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "the interval must be positive");
    if (!isfinite(options->noise) || options->noise < 0)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "the noise must be 0 or more");
    if (!(options->missing >= 0 && options->missing < 1))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "the fraction of missing cells must be at least 0 and below 1");
    if (options->points > ODL_MAX_ROWS / options->series ||
        (double)(options->series * options->points) * options->interval > max_total_time)
        return ODL_FAIL(error, ODL_ERROR_LIMIT,
                        "an example may have at most %d rows, over %.0f units of time in all",
                        ODL_MAX_ROWS, max_total_time);
    return ODL_OK;
}

static double uniform(odl_random *random, double low, double high) {
    return low + (high - low) * odl_random_uniform(random);
}

static void choose_times(experiment *e, double *times) {
    /* 3 / 10 is 0.3, which 3 * 0.1 is not. */
    const double interval = e->options.interval, rate = 1 / interval;
    for (size_t p = 1; p < e->options.points; p++) {
        if (e->options.random_times)
            times[p] = times[p - 1] + interval * uniform(&e->random[TIME_STREAM], 0.1, 1.9);
        else
            times[p] = rate == round(rate) ? (double)p / rate : (double)p * interval;
    }
}

/* Holds each level for 0.5 to 3 units of time. It changes on samples, so they describe it fully. */
static void choose_inputs(experiment *e, const double *times, double *inputs) {
    odl_random *random = &e->random[INPUT_STREAM];
    double level = 0, next_change = 0;
    for (size_t p = 0; p < e->options.points; p++) {
        if (times[p] >= next_change) {
            level = round(uniform(random, -100, 100)) / 100;
            next_change = times[p] + uniform(random, 0.5, 3);
        }
        inputs[p] = level;
    }
}

static odl_status run_series(experiment *e, size_t index, odl_error *error) {
    const odl_system *system = e->system;
    const size_t points = e->options.points, width = system->state_count;
    double *times = e->times + index * points, *inputs = e->inputs + index * points;
    const odl_solver solver = {
        .method = "dopri8", .rtol = 1e-12, .atol = 1e-12, .max_steps = ODL_MAX_STEPS};
    odl_ode ode = {.states = width, .slope = system->slope, .name = system->info.name};

    double start[ODL_SYSTEM_MAX_STATES], settled[2 * ODL_SYSTEM_MAX_STATES];
    for (size_t i = 0; i < width; i++)
        start[i] = uniform(&e->random[START_STREAM], system->low[i], system->high[i]);
    if (index == 0 && system->first_start)
        odl_copy(start, system->first_start, width);
    if (system->settling_time > 0) {
        const double span[] = {0, system->settling_time};
        ODL_TRY(odl_solve(&ode, &solver, start, span, 2, settled, NULL, error));
        odl_copy(start, settled + width, width);
    }

    choose_times(e, times);
    if (system->input) {
        choose_inputs(e, times, inputs);
        ode.inputs = 1;
        ode.input_rows = points;
        ode.input_times = times;
        ode.input_values = inputs;
    }
    return odl_solve(&ode, &solver, start, times, points, e->states + index * points * width, NULL,
                     error);
}

static double spread_of(const experiment *e, size_t state) {
    const size_t width = e->system->state_count;
    double mean = 0, variance = 0;
    for (size_t r = 0; r < e->rows; r++)
        mean += e->states[r * width + state] / (double)e->rows;
    for (size_t r = 0; r < e->rows; r++)
        variance += odl_square(e->states[r * width + state] - mean) / (double)e->rows;
    return sqrt(variance);
}

static void add_noise_and_gaps(experiment *e) {
    const size_t width = e->system->state_count;
    for (size_t state = 0; state < width; state++) {
        const double deviation = e->options.noise * spread_of(e, state);
        for (size_t r = 0; r < e->rows; r++) {
            double *cell = &e->states[r * width + state];
            *cell += deviation * odl_random_normal(&e->random[NOISE_STREAM]);
            if (odl_random_uniform(&e->random[GAP_STREAM]) < e->options.missing)
                *cell = NAN;
        }
    }
}

static odl_status collect(const experiment *e, odl_data **data, odl_error *error) {
    const odl_system *system = e->system;
    const odl_columns columns = {.series = e->options.series > 1 ? "series" : NULL,
                                 .states = system->states,
                                 .state_count = system->state_count,
                                 .inputs = &system->input,
                                 .input_count = system->input != NULL};
    odl_status status = odl_data_create(&columns, data, error);
    for (size_t row = 0; status == ODL_OK && row < e->rows; row += e->options.points)
        status = odl_data_add_series(*data, NULL, e->options.points, e->times + row,
                                     e->states + row * system->state_count, e->inputs + row, error);
    if (status != ODL_OK)
        g_clear_pointer(data, odl_data_free);
    return status;
}

odl_status odl_example_generate(const char *name, const odl_example_options *options,
                                odl_data **data, odl_error *error) {
    *data = NULL;
    experiment e = {.system = odl_system_find(name), .options = *options};
    if (!e.system)
        return unknown_example(name, error);
    ODL_TRY(resolve(&e.options, &e.system->info, error));
    for (size_t stream = 0; stream < STREAM_COUNT; stream++)
        e.random[stream] = odl_random_seeded(options->seed, stream);

    ODL_SCOPED_ARENA(arena);
    e.rows = e.options.series * e.options.points;
    e.times = ODL_NEW(&arena, double, e.rows);
    e.states = ODL_NEW(&arena, double, (e.rows * e.system->state_count));
    e.inputs = ODL_NEW(&arena, double, e.rows);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t s = 0; s < e.options.series; s++)
        ODL_TRY(run_series(&e, s, error));
    add_noise_and_gaps(&e);
    return collect(&e, data, error);
}
