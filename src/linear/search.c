#include "linear/search.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/parallel.h"
#include "base/watch.h"

void odl_search_begin_phase(odl_search *search, double share) {
    search->phase_end = search->work + share * search->allowance;
}

bool odl_search_goes_on(const odl_search *search) {
    return search->work < search->phase_end && !odl_stop_requested();
}

typedef struct batch {
    odl_fitted *fits;
    odl_status *statuses;
    odl_effort effort;
} batch;

static void refine_one(void *context, size_t index, size_t worker) {
    (void)worker;
    const batch *b = context;
    b->statuses[index] = odl_refine(&b->fits[index], &b->effort);
}

odl_status odl_search_refine(odl_search *search, odl_fitted *fits, size_t count,
                             size_t iterations) {
    batch b = {.fits = fits,
               .statuses = ODL_NEW(search->arena, odl_status, count),
               .effort = {.iterations = iterations,
                          .least_gain = SEARCH_GAIN,
                          .most_work = FIT_SHARE * search->allowance}};
    if (search->arena->failed)
        return ODL_ERROR_MEMORY;
    odl_parallel_for(count, odl_worker_count(search->problem->threads), refine_one, &b);
    for (size_t i = 0; i < count; i++) {
        ODL_TRY(b.statuses[i]);
        search->work += fits[i].work;
    }
    return ODL_OK;
}

odl_fitted *odl_best_of(odl_fitted *fits, size_t count) {
    odl_fitted *best = fits;
    for (size_t i = 1; i < count; i++)
        if (odl_fitted_gain(&fits[i], best) > 0)
            best = &fits[i];
    return best;
}

void odl_search_note(odl_search *search, const odl_fitted *fitted, double held_out_rms) {
    if (!odl_is_fitted(fitted))
        return;
    if (search->trace_count == search->trace_room) {
        const size_t room = 2 * search->trace_room + MOST_STATES;
        odl_linear_candidate *grown = ODL_NEW(search->trace_arena, odl_linear_candidate, room);
        if (!grown)
            return;
        if (search->trace_count > 0)
            memcpy(grown, search->trace, search->trace_count * sizeof *grown);
        search->trace = grown;
        search->trace_room = room;
    }
    const double *delays = odl_modal_delays(fitted->modal, search->trace_arena);
    if (!search->trace_arena->failed)
        search->trace[search->trace_count++] = (odl_linear_candidate){
            .source = fitted->source,
            .states = fitted->modal->states,
            .delays = delays,
            .direct = odl_any_direct(fitted->modal->onsets, fitted->modal->inputs),
            .whitened = fitted->modal->whitened,
            .score = fitted->score,
            .held_out_rms = held_out_rms};
}

bool odl_has_correlated_residuals(const odl_fitted *fitted) {
    for (size_t o = 0; o < fitted->modal->outputs; o++)
        if (fitted->innovation_rms[o] < CORRELATED * fitted->free_run_rms[o])
            return true;
    return false;
}
