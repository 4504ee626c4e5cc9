#include "discover/standings.h"

#include "base/error.h"
#include "base/parallel_jobs.h"
#include "base/watch.h"
#include "discover/offers.h"
#include "discover/tuning.h"

void odl_standings_release(odl_standings *standings) {
    odl_arena_release(&standings->arena);
}

/* A useless term takes about a fixed share of the degrees of freedom that are left off the squares,
 * so the deviance that it gains is in inverse proportion to those. */
static double crowding(const odl_task *task, odl_formulas formulas) {
    const size_t slots = task->skeleton.slot_count, series = task->rows.grid->info.series_count;
    const size_t others =
        task->skeleton.equations->parameters.count +
        series * (task->states - odl_equations_given_starts(task->skeleton.equations));
    const double cells = (double)odl_task_grid(task)->cells / (double)slots;
    double most = 0;
    for (size_t k = 0, first = 0; k < formulas.count; k++) {
        first = formulas.items[k].slot == formulas.items[first].slot ? first : k;
        most = fmax(most, (double)(odl_first_parameter(formulas, k + 1) -
                                   odl_first_parameter(formulas, first)));
    }
    return cells / fmax(cells - most - (double)others / (double)slots, ODL_FEWEST_FREE_CELLS);
}

double odl_penalty(const odl_standings *s, const odl_judged *judged) {
    return fmax(judged->crowding, 1) *
           (judged->cost +
            (double)judged->parameters * odl_parameter_cost(s->task, s->correlation));
}

double odl_score_of(const odl_standings *s, const odl_judged *judged) {
    return judged->trial.deviance / s->correlation + odl_penalty(s, judged);
}

/* A function may stand for two terms of its series, as tan(x) does for x + x^3/3. So formulas with
 * fewer functions are as simple with one parameter more. */
bool odl_is_close(const odl_standings *s, const odl_judged *judged) {
    const odl_judged *best = odl_best_judged(s);
    const bool is_plainer =
        odl_count_functions(judged->trial.formulas) < odl_count_functions(best->trial.formulas);
    return odl_score_of(s, judged) < odl_score_of(s, best) + ODL_RIVAL_COST ||
           (judged->parameters <= best->parameters + is_plainer &&
            judged->trial.deviance < best->trial.deviance + ODL_RIVAL_COST * s->correlation);
}

/* Of the many functions that look like a polynomial among the data, one will often fit the noise a
 * little better. So a function must earn its place by clear odds. */
void odl_standings_prefer_plain(odl_standings *s) {
    const double bar = odl_score_of(s, odl_best_judged(s)) + ODL_RIVAL_COST;
    for (size_t k = 0; k < s->trials.count; k++) {
        const odl_judged *own = &s->trials.items[k], *best = odl_best_judged(s);
        const size_t functions = odl_count_functions(own->trial.formulas),
                     fewest = odl_count_functions(best->trial.formulas);
        if (functions <= fewest &&
            odl_score_of(s, own) < (functions < fewest ? bar : odl_score_of(s, best)))
            s->best = k;
    }
}

/* Between exact formulas, the solver's errors must not decide. */
static void level_exact(const odl_standings *s) {
    double least = INFINITY;
    for (const odl_judged *j = s->trials.items; j < s->trials.items + s->trials.count; j++)
        least = j->trial.is_exact ? fmin(least, j->trial.deviance) : least;
    for (odl_judged *j = s->trials.items; j < s->trials.items + s->trials.count; j++)
        j->trial.deviance = j->trial.is_exact ? least : j->trial.deviance;
}

static void rank(odl_standings *s) {
    double least = INFINITY;
    level_exact(s);
    for (const odl_judged *j = s->trials.items; j < s->trials.items + s->trials.count; j++) {
        s->correlation = j->trial.deviance < least ? j->trial.correlation : s->correlation;
        least = fmin(least, j->trial.deviance);
    }
    least = INFINITY;
    for (size_t k = 0; k < s->trials.count; k++) {
        s->best = odl_score_of(s, &s->trials.items[k]) < least ? k : s->best;
        least = fmin(least, odl_score_of(s, &s->trials.items[k]));
    }
}

bool odl_batch_enter(const odl_batch *b, const odl_formula_trial *from, odl_formulas formulas,
                     double expected) {
    odl_standings *s = b->standings;
    const uint64_t key = odl_formulas_key(formulas);
    const size_t parameters = odl_first_parameter(formulas, formulas.count);
    if (!odl_formulas_are_finite(formulas) ||
        (s->best != ODL_NONE && odl_best_judged(s)->trial.is_exact &&
         parameters > odl_best_judged(s)->parameters))
        return false;
    size_t tries = 0;
    for (size_t k = 0; k < s->trials.count; k++) {
        const odl_judged *j = &s->trials.items[k];
        if (j->key == key && (k >= b->first || ++tries == ODL_MOST_TRIES ||
                              !(j->trial.deviance > expected + ODL_CLOSE_COST * s->correlation)))
            return false;
    }
    const odl_formula_trial trial = odl_trial_from(
        s->task, from, odl_formulas_without(formulas, ODL_NONE, &s->arena), &s->arena);
    const odl_judged made = {trial,
                             key,
                             odl_formulas_cost(&s->task->skeleton, trial.formulas),
                             parameters,
                             crowding(s->task, trial.formulas),
                             false};
    ODL_APPEND(s->trials, made, &s->arena);
    return true;
}

/* A trial is of no use once it is well behind one that is as simple. */
static odl_status fit_one(void *context, size_t index, int threads, odl_error *error) {
    (void)threads;
    ODL_SCOPED_ARENA(arena);
    const odl_batch *b = context;
    const odl_standings *s = b->standings;
    odl_judged *own = &s->trials.items[b->first + index];
    double least = INFINITY;
    for (const odl_judged *j = s->trials.items; j < s->trials.items + b->first; j++)
        if (odl_penalty(s, j) <= odl_penalty(s, own))
            least = fmin(least, odl_score_of(s, j));
    const double bar = (least + ODL_CLOSE_COST - odl_penalty(s, own)) * s->correlation;
    if (!odl_stop_requested())
        ODL_TRY(odl_trial_fit(s->task, (odl_trial_aim){ODL_TRIAL_STEPS, bar, s->correlation},
                              &own->trial, error));
    own->cost +=
        odl_cancellation_cost(own->trial.formulas, s->task->skeleton.slot_count, s->points, &arena);
    return arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

odl_status odl_batch_fit(odl_batch *b, odl_error *error) {
    odl_standings *s = b->standings;
    if (s->arena.failed) {
        s->trials.count = b->first;
        return ODL_OUT_OF_MEMORY(error);
    }
    const odl_status status =
        odl_parallel_jobs(s->trials.count - b->first, s->task->options->threads, fit_one, b, error);
    rank(s);
    odl_progress_report(
        (odl_progress){"trying formulas", s->trials.count, 0,
                       s->best == ODL_NONE ? NAN : odl_square(odl_best_judged(s)->trial.error)});
    return status;
}
