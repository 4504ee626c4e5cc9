#include "discover/search.h"

#include "base/error.h"
#include "base/watch.h"
#include "discover/points.h"
#include "discover/round.h"
#include "discover/tangents.h"
#include "discover/tuning.h"

static odl_status play_from_trial(odl_standings *s, size_t parent, odl_error *error) {
    ODL_SCOPED_REFERENCE(reference);
    s->trials.items[parent].has_had_round = true;
    ODL_TRY(odl_reference_of_trial(s->task, &s->trials.items[parent].trial, &reference, error));
    return reference.model ? odl_round_play(s, &reference, parent, error) : ODL_OK;
}

static odl_status play_from_states(odl_standings *s, odl_error *error) {
    ODL_SCOPED_REFERENCE(reference);
    ODL_TRY(odl_reference_of_states(s->task, &odl_best_judged(s)->trial, &reference, error));
    return odl_round_play(s, &reference, ODL_NONE, error);
}

static odl_status play_from_data(odl_standings *s, const odl_reference *network, odl_error *error) {
    ODL_SCOPED_REFERENCE(reference);
    ODL_TRY(odl_reference_of_data(s->task, network, &reference, error));
    return odl_round_play(s, &reference, ODL_NONE, error);
}

static bool is_poor(const odl_standings *s) {
    return s->best == ODL_NONE ||
           odl_best_judged(s)->trial.error > hypot(odl_best_judged(s)->trial.noise, ODL_NEAR_ERROR);
}

/* The best that has had no round, with its penalty counted so many times. */
static size_t next_parent(const odl_standings *s, double thrift) {
    size_t next = ODL_NONE;
    double least = INFINITY;
    for (size_t k = 0; k < s->trials.count; k++) {
        const odl_judged *j = &s->trials.items[k];
        const double score = odl_score_of(s, j) + (thrift - 1) * odl_penalty(s, j);
        if (!j->has_had_round && score < least) {
            least = score;
            next = k;
        }
    }
    return next;
}

/* Whether sorted formulas have more terms than this in some slot. */
static bool exceed(odl_formulas formulas, size_t terms) {
    for (size_t k = terms; k < formulas.count; k++)
        if (formulas.items[k].slot == formulas.items[k - terms].slot)
            return true;
    return false;
}

/* Whether the best has so many terms in some slot that they could follow any smooth curve. */
static bool may_be_series(const odl_standings *s) {
    return exceed(odl_best_judged(s)->trial.formulas, ODL_TERMS_OF_SERIES - 1);
}

static odl_status straighten_best(odl_standings *s, odl_error *error) {
    const odl_formula_trial from = odl_best_judged(s)->trial;
    const odl_formulas formulas = odl_formulas_straightened(
        from.formulas, s->task->skeleton.variable_count, s->points, &s->arena);
    odl_formulas_sort(formulas);
    odl_batch b = odl_batch_begin(s);
    if (s->task->options->degree != 0 && !exceed(formulas, odl_task_most_terms(s->task)))
        odl_batch_enter(&b, &from, formulas, INFINITY);
    return odl_batch_fit(&b, error);
}

/* `idle` rounds in a row have not bettered the best. */
static bool goes_on(const odl_standings *s, size_t round, size_t idle) {
    double work = 0;
    for (size_t k = 0; k < s->trials.count; k++)
        work += s->trials.items[k].trial.work;
    const bool is_enough =
        s->best != ODL_NONE && odl_best_judged(s)->has_had_round &&
        (work > ODL_IDLE_WORK || (odl_best_judged(s)->trial.is_exact && !may_be_series(s)));
    return !is_enough && idle < ODL_IDLE_ROUNDS && round < ODL_MOST_ROUNDS &&
           work < ODL_MOST_WORK && !odl_stop_requested();
}

static odl_status survey(odl_standings *s, const odl_reference *reference, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_linearised linearised;
    ODL_TRY(odl_reference_linearise(s->task, reference, &arena, &linearised, error));
    const size_t all = linearised.variables.count, count = odl_min(all, ODL_SURVEYED_POINTS);
    const size_t cells = s->task->skeleton.variable_count * count;
    s->points = (odl_point_set){count, ODL_NEW(&s->arena, double, cells)};
    for (size_t k = 0; s->points.values && k < cells; k++)
        s->points.values[k] =
            linearised.variables.values[k / count * all + k % count * all / count];
    return s->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

odl_status odl_formulas_search(const odl_reference *network, odl_standings *s, odl_error *error) {
    s->best = ODL_NONE;
    s->correlation = network->correlation;
    ODL_TRY(survey(s, network, error));
    ODL_TRY(odl_round_play(s, network, ODL_NONE, error));
    if (s->task->skeleton.is_free && is_poor(s))
        ODL_TRY(play_from_data(s, network, error));
    for (size_t round = 0, idle = 0; goes_on(s, round, idle); round++) {
        /* Many wrong terms can fit well, and lead nowhere. A few that nearly fit may lack just one.
         */
        const bool is_patterned = s->correlation > ODL_PATTERNED_CORRELATION ||
                                  (s->best != ODL_NONE && odl_best_judged(s)->trial.is_exact);
        const size_t leader = s->best,
                     parent = next_parent(s, is_patterned && round % 2 == 1 ? ODL_THRIFT : 1);
        if (parent == ODL_NONE)
            break;
        if (idle == 1 && s->task->skeleton.is_free && !is_patterned)
            ODL_TRY(play_from_states(s, error));
        else
            ODL_TRY(play_from_trial(s, parent, error));
        ODL_TRY(straighten_best(s, error));
        const bool gains = odl_score_of(s, odl_best_judged(s)) <
                           odl_score_of(s, &s->trials.items[leader]) - ODL_LEAST_GAIN;
        idle = gains ? 0 : idle + 1;
    }
    return ODL_OK;
}
