/* The experiment of Coelho, Costa and Ferrás, "Consistency Matters: Neural ODE Parameters Are
 * Dependent on the Training Numerical Method", as an ordinary study. */
#include "base/error.h"
#include "base/numbers.h"
#include "data/data.h"
#include "study/grid.h"

#include <glib.h>
#include <odelock/examples.h>

enum { POINTS = 1000, COARSE_POINTS = 500 };
static const double DURATION = 25;

enum { TRAINING, COARSE, FUTURE };

/* The paper's explicit_adams is torchdiffeq's 11-step formula. Its implicit_adams aims at as many,
 * but drops a past slope whenever its corrector fails to converge, and so stays stable. */
static const char *const methods[] = {
    "euler",  "midpoint", "rk4",   "explicit_adams@11", "explicit_adams", "implicit_adams",
    "dopri8", "dopri5",   "bosh3", "fehlberg2",         "adaptive_heun"};

static double interval_of(size_t points) {
    return DURATION / (double)(points - 1);
}

static odl_status generate(size_t points, double interval, odl_data **data, odl_error *error) {
    odl_example_options options = odl_example_defaults();
    options.points = points;
    options.interval = interval;
    return odl_example_generate("spiral", &options, data, error);
}

/* As many points again as in training, from its last one on. */
static odl_status generate_future(odl_data **data, odl_error *error) {
    const size_t first = POINTS - 1;
    odl_data *both = NULL;
    ODL_TRY(generate(first + POINTS, interval_of(POINTS), &both, error));
    const odl_series *series = &both->series[0];
    const double *states = series->states + first * both->info.columns.state_count;
    odl_status status = odl_data_create(&both->info.columns, data, error);
    if (status == ODL_OK)
        status =
            odl_data_add_series(*data, NULL, POINTS, series->times + first, states, NULL, error);
    odl_data_free(both);
    return status;
}

static odl_fit_options training_of_paper(uint64_t seed) {
    odl_fit_options fit = odl_fit_defaults();
    fit.network = (odl_network){.layer_count = 1,
                                .layers = {50},
                                .activation = ODL_TANH,
                                .precision = ODL_F32,
                                .cubed_states = true};
    fit.hidden_states = 0;
    fit.plain_recipe = true;
    fit.optimizer = ODL_OPTIMIZER_RMSPROP;
    fit.loss = ODL_LOSS_MAE;
    fit.iterations = 2000;
    fit.learning_rate = 1e-3;
    fit.batch = 20;
    fit.window = 10;
    fit.seed = seed;
    return fit;
}

/* Euler's errors follow the initial weights far more than the method of training. Were those
 * shared, its whole column would be one sample for each seed. */
static odl_status create(odl_data **data, uint64_t first_seed, size_t seeds, odl_study **study,
                         odl_error *error) {
    ODL_TRY(generate(POINTS, interval_of(POINTS), &data[TRAINING], error));
    ODL_TRY(generate(COARSE_POINTS, interval_of(COARSE_POINTS), &data[COARSE], error));
    ODL_TRY(generate_future(&data[FUTURE], error));
    const odl_study_test tests[] = {
        {.name = "reconstruction", .data = data[TRAINING]},
        {.name = "extrapolation", .data = data[COARSE], .step = interval_of(COARSE_POINTS)},
        {.name = "forecast", .data = data[FUTURE]}};
    const odl_study_options options = {.title = "The paper's experiment",
                                       .methods = methods,
                                       .method_count = ODL_COUNT(methods),
                                       .steps = (const double[]){interval_of(POINTS)},
                                       .step_count = 1,
                                       .tests = tests,
                                       .test_count = ODL_COUNT(tests),
                                       .seeds = seeds,
                                       .unpaired = true,
                                       .fit = training_of_paper(first_seed)};
    return odl_study_create(data[TRAINING], &options, study, error);
}

odl_status odl_study_create_paper(uint64_t first_seed, size_t seeds, odl_study **study,
                                  odl_error *error) {
    odl_data *data[ODL_PAPER_DATA_SETS] = {0};
    *study = NULL;
    const odl_status status = create(data, first_seed, seeds, study, error);
    for (size_t k = 0; k < ODL_PAPER_DATA_SETS; k++) {
        if (status == ODL_OK)
            (*study)->generated[k] = data[k];
        else
            odl_data_free(data[k]);
    }
    return status;
}
