/* Adam or RMSprop as papers run them; see odl_fit_options. */
#include "base/error.h"
#include "fit/guess.h"
#include "fit/options.h"
#include "fit/stochastic.h"
#include "fit/tuning.h"
#include "fit/way.h"

static const double WEIGHT_DEVIATION = 0.1;

static void draw_weights(odl_model *model, odl_random *random) {
    for (const odl_parameter_block *block = model->graph.blocks;
         block < model->graph.blocks + model->graph.block_count; block++)
        for (size_t k = 0;
             (block->role == ODL_HIDDEN_WEIGHTS || block->role == ODL_RESULT_WEIGHTS) &&
             k < odl_block_size(block);
             k++)
            model->parameters[block->first + k] = WEIGHT_DEVIATION * odl_random_normal(random);
    odl_model_set_parameters(model, model->parameters);
}

static odl_status restart(const odl_plan *plan, size_t index, int threads, odl_random *random,
                          odl_candidate *made, odl_error *error) {
    (void)index;
    const odl_training *training = &plan->training;
    const size_t given = training->options->iterations;
    odl_architecture architecture =
        odl_options_architecture(training->options, &training->blank->columns);
    architecture.network.linear_term = false;
    ODL_TRY(odl_candidate_create(training, &architecture, training->given_delays, made, error));
    odl_stochastic_set_warmup(made);
    draw_weights(made->model, random);
    ODL_TRY(odl_guess_states(made, error));
    return odl_train_stochastic(given > 0 ? given : ODL_PLAIN_ITERATIONS, threads, random, made,
                                error);
}

static odl_status start(odl_plan *plan, odl_error *error) {
    ODL_TRY(odl_options_optimizer(plan->training.options, 0, &plan->optimizer, error));
    return odl_best_of_restarts(plan, restart, error);
}

static odl_status train(const odl_plan *plan, double effort, odl_random *random,
                        odl_candidate *candidate, odl_error *error) {
    return odl_way_of_descent.train(plan, effort, random, candidate, error);
}

const odl_way odl_way_of_plain_recipe = {.start = start, .train = train};
