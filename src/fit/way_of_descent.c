/* Adam or RMSprop, from a linear model of the columns' rates of change. There is no search. */
#include "base/error.h"
#include "fit/growth.h"
#include "fit/guess.h"
#include "fit/options.h"
#include "fit/stochastic.h"
#include "fit/tuning.h"
#include "fit/way.h"

static odl_status descend(int threads, odl_random *random, odl_candidate *candidate,
                          odl_error *error) {
    const odl_fit_options *options = candidate->training->options;
    const size_t usual = options->plain_recipe ? ODL_PLAIN_ITERATIONS : ODL_ADAM_ITERATIONS;
    return odl_train_stochastic(options->iterations > 0 ? options->iterations : usual, threads,
                                random, candidate, error);
}

/* A schedule of rates has to run its course, whatever the effort. */
static odl_status train(const odl_plan *plan, double effort, odl_random *random,
                        odl_candidate *candidate, odl_error *error) {
    (void)effort;
    return descend(plan->training.options->threads, random, candidate, error);
}

static odl_status restart(const odl_plan *plan, size_t index, int threads, odl_random *random,
                          odl_candidate *made, odl_error *error) {
    (void)index;
    ODL_SCOPED_CANDIDATE(affine);
    const odl_training *training = &plan->training;
    const odl_architecture architecture =
        odl_options_architecture(training->options, &training->blank->columns);
    ODL_TRY(odl_guess_linear(training, &architecture, training->given_delays, training->whole,
                             &affine, error));
    ODL_TRY(odl_stage_affine((odl_course){training->whole, threads}, &affine, error));
    ODL_TRY(odl_grow(&affine, &architecture, random, made, error));
    odl_stochastic_set_warmup(made);
    return descend(threads, random, made, error);
}

static odl_status start(odl_plan *plan, odl_error *error) {
    ODL_TRY(odl_options_optimizer(plan->training.options, 0, &plan->optimizer, error));
    return odl_best_of_restarts(plan, restart, error);
}

const odl_way odl_way_of_descent = {.start = start, .train = train};
