/* The course of the search. Onsets are guessed, and then orders and onsets are chosen in turn.
 * Held-out runs pick among the winners, and that model is fitted to all rows. */
#include "linear/linear.h"

#include "base/error.h"
#include "base/numbers.h"
#include "linear/held_out.h"
#include "linear/innovations.h"
#include "linear/onsets.h"
#include "linear/unstable.h"

typedef struct families {
    odl_starts starts;
    odl_family plain, whitened;
} families;

static size_t count_cells(const odl_linear_problem *problem) {
    size_t cells = 0;
    for (size_t r = 0; r < problem->record_count; r++) {
        const odl_linear_record *record = &problem->records[r];
        for (size_t i = record->first * problem->outputs; i < record->end * problem->outputs; i++)
            cells += isnan(record->outputs[i]) ? 0 : 1;
    }
    return cells;
}

static double allowance_for(size_t cells) {
    return fmin(LEAST_WORK + WORK_PER_CELL * (double)cells, MOST_WORK);
}

/* 0 if the cells do not even determine one state. */
static size_t most_states(const odl_sample *sample) {
    const odl_linear_problem *problem = &sample->problem;
    const size_t cells = count_cells(problem) / sample->thinning, m = problem->outputs;
    const size_t each = problem->inputs + m + problem->record_count;
    if (cells <= each + m)
        return 0;
    if (problem->states)
        return problem->states;
    const size_t affordable = odl_min(MOST_UNKNOWNS / (problem->inputs + m), MOST_STATES);
    return odl_max(odl_min((cells - m) / CELLS_PER_UNKNOWN / each, affordable), 1);
}

static odl_timeline *timeline_for(const odl_sample *sample, const odl_modal *modal,
                                  odl_arena *arena) {
    return odl_timeline_create(sample, modal->onsets,
                               odl_longest_delay(modal->onsets, modal->inputs), arena);
}

/* Begins afresh, with no members. */
static odl_status set_onsets(odl_search *search, const odl_onset *onsets, families *f) {
    const odl_linear_problem *problem = search->problem;
    search->blank = odl_modal_blank(problem->outputs, problem->inputs, onsets, search->arena);
    search->timeline =
        search->blank ? timeline_for(search->sample, search->blank, search->arena) : NULL;
    if (!search->timeline)
        return ODL_ERROR_MEMORY;
    *f = (families){.starts = odl_starts_create(search),
                    .plain = odl_family_create(search, false),
                    .whitened = odl_family_create(search, true)};
    return search->arena->failed ? ODL_ERROR_MEMORY : ODL_OK;
}

/* Tunes the onsets of the best model so far. If they move, the families begin afresh and *seeds is
 * what they held. */
static odl_status revise_onsets(odl_search *search, families *f, odl_family *seeds, bool *moved) {
    const odl_fitted *leader = odl_family_winner(search, &f->whitened);
    if (!odl_is_fitted(leader))
        leader = odl_family_likeliest(search, &f->plain);
    *seeds = f->plain;
    *moved = false;
    if (!odl_is_fitted(leader))
        return ODL_OK;
    odl_modal *start = odl_modal_copy(leader->modal, search->arena);
    if (!start)
        return ODL_ERROR_MEMORY;
    /* Whitened residuals show a response's beginning more sharply. */
    start->whitened = odl_has_correlated_residuals(leader);
    const odl_modal *tuned = start;
    ODL_TRY(odl_tune_onsets(search, &tuned));
    *moved = tuned != start;
    return *moved ? set_onsets(search, tuned->onsets, f) : ODL_OK;
}

static odl_status sweep_families(odl_search *search, const odl_family *seeds, families *f) {
    ODL_TRY(odl_sweep_orders(search, &f->starts, seeds, &f->plain));
    const odl_fitted *likeliest = odl_family_likeliest(search, &f->plain);
    if (!odl_is_fitted(likeliest) || !odl_has_correlated_residuals(likeliest))
        return ODL_OK;
    return odl_sweep_orders(search, &f->starts, &f->plain, &f->whitened);
}

static odl_status explore(odl_search *search, families *f) {
    const odl_onset *guess = odl_guess_onsets(search->sample, search->arena);
    ODL_TRY(guess ? set_onsets(search, guess, f) : ODL_ERROR_MEMORY);
    odl_search_begin_phase(search, SCOUT_SHARE);
    ODL_TRY(odl_scout_orders(search, &f->starts, &f->plain));
    for (size_t round = 0; round < ONSET_ROUNDS; round++) {
        odl_family seeds;
        bool moved = false;
        ODL_TRY(revise_onsets(search, f, &seeds, &moved));
        if (round > 0 && !moved)
            break;
        ODL_TRY(sweep_families(search, &seeds, f));
    }
    return ODL_OK;
}

/* `modal` with its slowest free pole at 0, or both of a section's. NULL if none is that slow. */
static odl_modal *with_integrator(const odl_modal *modal, const odl_timeline *timeline, bool both,
                                  odl_arena *arena) {
    const odl_pole_limits limits = odl_timeline_limits(timeline, modal->may_grow);
    const odl_modes modes = odl_modal_modes(modal, 0, arena);
    odl_mode *slowest = modes.modes;
    for (size_t i = 1; i < modes.count; i++)
        slowest = cabs(modes.modes[i].pole) < cabs(slowest->pole) ? &modes.modes[i] : slowest;
    if (arena->failed || cabs(slowest->pole) > STILL_POLE * limits.resolution)
        return NULL;
    if (!both) {
        slowest->pinned = cimag(slowest->pole) == 0;
        slowest->pole = 0;
        return slowest->pinned ? odl_modal_with_modes(modal, modes, &limits, arena) : NULL;
    }
    odl_modal *copy = odl_modal_copy(modal, arena);
    for (size_t s = 0; copy && s < copy->section_count; s++) {
        double complex poles[2];
        odl_section_poles(&copy->sections[s], poles);
        if (copy->sections[s].states == 2 &&
            fmax(cabs(poles[0]), cabs(poles[1])) <= STILL_POLE * limits.resolution) {
            copy->sections[s] = (odl_section){.states = 2, .pinned = true};
            return copy;
        }
    }
    return NULL;
}

/* Fits a model to all the rows, or as many as matter. With `may_pin`, it tries integrators. */
static odl_status fit_to_all(const odl_linear_problem *problem, const odl_modal *modal,
                             const double *innovation_rms, bool may_pin, odl_arena *arena,
                             odl_fitted *fitted) {
    const size_t rows =
        modal->filtered ? FILTER_ROWS : odl_max(FINAL_CELLS / problem->outputs, SEARCH_ROWS);
    const odl_timeline *timeline =
        timeline_for(odl_sample_create(problem, rows, arena), modal, arena);
    *fitted = odl_fitted_create(modal, timeline, "all rows", arena);
    if (!fitted->modal)
        return ODL_ERROR_MEMORY;
    odl_copy(fitted->innovation_rms, innovation_rms, problem->outputs);
    if (modal->filtered)
        return odl_refine_by_innovations(fitted);
    const odl_effort effort = {.iterations = FINAL_ITERATIONS,
                               .least_gain = FINAL_GAIN,
                               .most_work = FINAL_SHARE * allowance_for(count_cells(problem))};
    ODL_TRY(odl_refine(fitted, &effort));
    const odl_modal *loose = fitted->modal;
    for (int both = 0; may_pin && both <= 1; both++) {
        odl_fitted pinned = odl_fitted_create(with_integrator(loose, timeline, both, arena),
                                              timeline, "integrator", arena);
        if (pinned.modal)
            ODL_TRY(odl_refine(&pinned, &effort));
        if (odl_fitted_gain(&pinned, fitted) > 0)
            *fitted = pinned;
    }
    return arena->failed ? ODL_ERROR_MEMORY : ODL_OK;
}

static odl_linear_model publish(const odl_fitted *fitted, odl_arena *arena) {
    const odl_modal *modal = fitted->modal;
    const size_t m = modal->outputs;
    const double *errors = modal->filtered ? fitted->innovation_rms : fitted->free_run_rms;
    odl_linear_model model = {
        .delays = odl_modal_delays(modal, arena),
        .direct = odl_any_direct(modal->onsets, modal->inputs),
        .free_run_rms = odl_arena_copy(arena, errors, m, sizeof(double)),
        .innovation_rms = odl_arena_copy(arena, fitted->innovation_rms, m, sizeof(double)),
        .timescale = fmin(odl_modal_timescale(modal), fitted->timeline->sample->record_span),
        .ringing = odl_modal_ringing(modal, fitted->timeline->sample->record_span),
        .unstable = modal->filtered,
        .score = fitted->score,
        .modal = odl_modal_copy(modal, arena)};
    for (size_t s = 0; s < modal->section_count; s++)
        model.integrates |= modal->sections[s].pinned;
    odl_modal_matrices(modal, arena, &model);
    return model;
}

/* Each order's model comes from the family of the chosen one, where that has it. */
static void publish_orders(const odl_search *search, const families *f, const odl_fitted *best,
                           odl_arena *arena, odl_linear_result *result) {
    const odl_family *first = best->modal->whitened ? &f->whitened : &f->plain;
    odl_linear_model *models = ODL_NEW(arena, odl_linear_model, search->most_states);
    for (size_t order = 1; models && order <= search->most_states; order++) {
        const odl_fitted *fitted = order == best->modal->states ? best
                                   : odl_is_fitted(&first->members[order])
                                       ? &first->members[order]
                                       : &f->plain.members[order];
        if (fitted == best)
            result->best = &models[result->model_count];
        if (odl_is_fitted(fitted))
            models[result->model_count++] = publish(fitted, arena);
    }
    result->models = models;
    result->candidates = search->trace;
    result->candidate_count = search->trace_count;
}

static odl_status finish(odl_search *search, const odl_fitted *chosen, odl_fitted *best) {
    const odl_modal *modal = chosen->modal;
    ODL_TRY(odl_split_onsets(search, &modal));
    ODL_TRY(fit_to_all(search->problem, modal, chosen->innovation_rms, true, search->arena, best));
    if (!odl_is_fitted(best))
        *best = *chosen;
    odl_search_note(search, best, NAN);
    return odl_seek_unstable(search, best);
}

static odl_status identify(const odl_linear_problem *problem, odl_arena *arena,
                           odl_linear_result *result) {
    ODL_SCOPED_ARENA(scratch);
    const size_t rows = odl_min(odl_max(SEARCH_CELLS / problem->outputs, LEVEL_ROWS), SEARCH_ROWS);
    odl_search search = {.problem = problem,
                         .arena = &scratch,
                         .sample = odl_sample_create(problem, rows, &scratch),
                         .allowance = allowance_for(count_cells(problem)),
                         .trace_arena = arena};
    search.most_states = search.sample ? most_states(search.sample) : 0;
    if (search.most_states > 0) {
        families f;
        const odl_fitted *chosen = NULL;
        odl_fitted best;
        ODL_TRY(explore(&search, &f));
        ODL_TRY(odl_choose_on_held_out(&search, &f.whitened, &f.plain, &chosen));
        if (chosen) {
            ODL_TRY(finish(&search, chosen, &best));
            publish_orders(&search, &f, &best, arena, result);
        }
    }
    return scratch.failed || arena->failed ? ODL_ERROR_MEMORY : ODL_OK;
}

odl_status odl_linear_identify(const odl_linear_problem *problem, odl_arena *arena,
                               odl_linear_result *result, odl_error *error) {
    *result = (odl_linear_result){0};
    return problem->interval > 0 ? odl_linear_explain(identify(problem, arena, result), error)
                                 : ODL_OK;
}

odl_status odl_linear_refit(const odl_linear_problem *problem, const odl_linear_model *start,
                            odl_arena *arena, odl_linear_model *refitted, odl_error *error) {
    ODL_SCOPED_ARENA(scratch);
    odl_fitted fitted;
    ODL_TRY(odl_linear_explain(
        fit_to_all(problem, start->modal, start->innovation_rms, false, &scratch, &fitted), error));
    *refitted = odl_is_fitted(&fitted) ? publish(&fitted, arena) : *start;
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
