#include "fit/stages.h"

#include "base/error.h"
#include "fit/guess.h"

/* Left to themselves at the start, hidden states turn unstable, so as to carry news from the
 * future. */
static odl_stage loose_stage(const odl_training *training, odl_course course) {
    return (odl_stage){.ranges = course.ranges,
                       .window = training->window,
                       .continuity = 1,
                       .decay = course.decay,
                       .state_prior_weight = 0.3,
                       .stopping = {15, 1e-2},
                       .threads = course.threads};
}

odl_stage odl_tight_stage(const odl_training *training, odl_course course) {
    /* A short series is run whole. */
    const size_t windows = training->options.window > 0 ? 1 : training->has_short_series ? 8 : 2;
    return (odl_stage){.ranges = course.ranges,
                       .window = windows * training->window,
                       .continuity = 30,
                       .decay = course.decay,
                       .threads = course.threads};
}

/* A regression on noisy rates may be wild, but a field of zero never is. */
static odl_status tame(odl_training *training, const odl_stage *stage, odl_candidate *affine,
                       odl_error *error) {
    const odl_layout *layout = &affine->model->graph.calls[0].layout;
    for (size_t tries = 0; tries < 20; tries++) {
        double cost = 0;
        ODL_TRY(odl_shooting_cost(training, stage, affine, &cost, error));
        if (cost < 10 * (double)layout->out)
            break;
        for (size_t p = 0; p < layout->parameters; p++)
            affine->model->parameters[p] /= 3;
    }
    return ODL_OK;
}

odl_status odl_stage_linear(odl_training *training, odl_course course, odl_hidden hidden,
                            const odl_network *network, odl_random *random,
                            odl_candidate *candidate, odl_error *error) {
    ODL_SCOPED_CANDIDATE(affine);
    course.decay = 1e-3;
    odl_stage stage = loose_stage(training, course);
    ODL_TRY(odl_candidate_create(training, hidden.states, &(odl_network){0}, &affine, error));
    affine.model->warmup = hidden.warmup;
    ODL_TRY(odl_guess_states(training, &affine, error));
    ODL_TRY(odl_guess_affine(training, course.ranges, &affine, error));
    /* With very many states, even a linear model is too large for Levenberg-Marquardt. */
    if (affine.model->graph.parameters > ODL_WEIGHTS_THAT_SUIT_LM)
        stage.minimiser = ODL_BY_LBFGS;
    ODL_TRY(tame(training, &stage, &affine, error));
    /* Some decay keeps a hidden state from shrinking until its jumps cost nothing. It follows the
     * misfit down, so that data which is linear gets its exact model. */
    for (size_t pass = 0; pass < 4; pass++) {
        ODL_TRY(odl_shoot(training, &stage, &affine, error));
        if (!(affine.misfit < stage.decay))
            break;
        stage.decay = affine.misfit / 30;
    }
    ODL_TRY(odl_guess_widened(training, &affine, network, random, candidate, error));
    /* A linear fit of a very nonlinear system spoils the state estimates. */
    return odl_guess_states(training, candidate, error);
}

odl_status odl_stage_loose(odl_training *training, odl_course course, odl_candidate *candidate,
                           odl_error *error) {
    odl_stage stage = loose_stage(training, course);
    if (odl_rows_in(course.ranges) > 50000)
        stage.stopping.iterations = 3;
    return odl_shoot(training, &stage, candidate, error);
}

odl_status odl_stage_states(odl_training *training, odl_course course, odl_candidate *candidate,
                            odl_error *error) {
    const odl_stage stage = {.ranges = course.ranges,
                             .window = training->window,
                             .continuity = 0.03,
                             .decay = course.decay,
                             .minimiser = ODL_NODES_ONLY,
                             .stopping = {5, 1e-2},
                             .threads = course.threads};
    return odl_shoot(training, &stage, candidate, error);
}

double odl_work_per_row(const odl_training *training, const odl_layout *layout,
                        const odl_solver *solver) {
    const double n = (double)layout->out, size = (double)layout->parameters + n;
    const double residuals = (double)training->scaled.measured + n / (double)training->window;
    const double step = solver->step;
    const double evaluations = step > 0 ? 4 * fmax(1, training->interval / step) : 20;
    return evaluations * (500 + (4 + n * (n + 6) / 8) * size) + residuals * size * size / 24;
}
