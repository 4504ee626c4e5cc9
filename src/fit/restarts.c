#include "base/error.h"
#include "base/parallel.h"
#include "base/parallel_jobs.h"
#include "base/watch.h"
#include "fit/tuning.h"
#include "fit/way.h"

/* As many restarts as are kept in memory at once. */
typedef struct batch {
    const odl_plan *plan;
    odl_restart *restart;
    size_t first, total;
    odl_candidate candidates[ODL_RESTARTS_AT_ONCE];
    double scores[ODL_RESTARTS_AT_ONCE];
} batch;

static void release(batch *b) {
    for (size_t k = 0; k < ODL_RESTARTS_AT_ONCE; k++)
        odl_candidate_release(&b->candidates[k]);
}

static odl_status run_restart(void *context, size_t k, int threads, odl_error *error) {
    batch *b = context;
    odl_fit_context *fit = b->plan->training.fit;
    odl_candidate *made = &b->candidates[k];
    odl_random random = odl_random_seeded(fit->options.seed, ODL_FOLDS + b->first + k);
    ODL_TRY(b->restart(b->plan, b->first + k, threads, &random, made, error));
    fit->candidates++;
    if (b->total == 1)
        return ODL_OK;
    const size_t warmup = made->model->warmup;
    const odl_fit_trial trial = {made->training == &b->plan->training ? b->plan->guarded
                                                                      : made->training->whole,
                                 warmup, threads};
    return odl_assess_score(made, trial, odl_assess_short_horizon(made, warmup), &b->scores[k],
                            error);
}

odl_status odl_best_of_restarts(odl_plan *plan, odl_restart *restart, odl_error *error) {
    const odl_fit_options *options = plan->training.options;
    const size_t total = odl_max(options->restarts, 1);
    double best_score = INFINITY;
    for (size_t first = 0; first < total && (first == 0 || !odl_stop_requested());
         first += ODL_RESTARTS_AT_ONCE) {
        __attribute__((cleanup(release)))
        batch b = {.plan = plan, .restart = restart, .first = first, .total = total};
        const size_t count = odl_min(ODL_RESTARTS_AT_ONCE, total - first);
        const odl_status status =
            odl_parallel_jobs(count, options->threads, run_restart, &b, error);
        if (status == ODL_CANCELLED && !plan->best.model)
            odl_candidate_move(&b.candidates[0], &plan->best);
        ODL_TRY(status);
        for (size_t k = 0; k < count; k++) {
            if (b.scores[k] < best_score)
                odl_candidate_move(&b.candidates[k], &plan->best);
            best_score = fmin(best_score, b.scores[k]);
        }
    }
    return ODL_OK;
}
