/* odl_discover(): fit a network, search from it, judge the best few, and fit the chosen one. */
#include "base/error.h"
#include "base/parallel_jobs.h"
#include "base/watch.h"
#include "discover/delays.h"
#include "discover/finding.h"
#include "discover/held_out.h"
#include "discover/last_fit.h"
#include "discover/outliers.h"
#include "discover/search.h"
#include "discover/shortlist.h"
#include "discover/spelling.h"
#include "fit/views.h"

/* A discovery, and the memory of its parts. */
typedef struct owner {
    odl_discovery discovery;
    odl_arena arena;
} owner;

void odl_discovery_free(odl_discovery *discovery) {
    odl_arena arena = discovery ? ((owner *)discovery)->arena : (odl_arena){0};
    odl_arena_release(&arena);
}

odl_discover_options odl_discover_defaults(void) {
    return (odl_discover_options){.degree = ODL_CHOOSE, .hold = odl_fit_defaults().hold};
}

/* One search. Starts as {0}. */
typedef struct attempt {
    odl_discover_options options;
    odl_task task;
    odl_standings standings;
} attempt;

/* By their delays. */
enum { AS_GIVEN, AS_THE_NETWORK, REFINED, ATTEMPTS };

typedef struct work {
    odl_arena arena; /* of the discovery, until that is handed over */
    odl_arena scratch;
    owner *made;
    const odl_data *data; /* without the outliers */
    odl_outliers outliers;
    odl_model *network;
    attempt attempts[ATTEMPTS];
    const attempt *best;
    odl_shortlist list;
    odl_alternative *alternatives;
} work;

static void release(work *w) {
    for (attempt *a = w->attempts; a < w->attempts + ATTEMPTS; a++) {
        odl_standings_release(&a->standings);
        odl_task_release(&a->task);
    }
    odl_model_free(w->network);
    odl_arena_release(&w->scratch);
    odl_arena_release(&w->arena);
}

static double in_spreads(const odl_task *task, const double *errors) {
    double squares = 0;
    for (size_t i = 0; i < task->outputs; i++)
        squares += isnan(errors[i])
                       ? 0
                       : odl_square(errors[i] / odl_task_grid(task)->blank->records[i].spread);
    return sqrt(squares / (double)task->outputs);
}

/* It sees no held-out row. Under a time limit it leaves the search its share. */
static odl_status fit_network(work *w, odl_error *error) {
    __attribute__((cleanup(odl_task_release))) odl_task task = {0};
    const odl_discover_options *given = &w->attempts[AS_GIVEN].options;
    odl_fit_summary *summary = &w->made->discovery.fit;
    ODL_TRY(odl_task_create(w->data, given, &task, error));
    odl_fit_options options = task.fit_options;
    options.equations = given->equations;
    options.time_limit = ODL_NETWORK_SHARE_OF_TIME * given->time_limit;
    ODL_TRY(odl_fit(task.rows.seen, &options, &w->network, summary, error));
    w->outliers = odl_outliers_like(w->data, summary, &w->scratch);
    if (w->outliers.count > 0)
        w->data =
            odl_view_without_outliers(w->data, w->outliers.items, w->outliers.count, &w->scratch);
    return w->scratch.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

static odl_status search(const work *w, attempt *a, odl_error *error) {
    ODL_SCOPED_REFERENCE(reference);
    a->standings = (odl_standings){&a->task, .best = ODL_NONE};
    ODL_TRY(odl_task_create(w->data, &a->options, &a->task, error));
    ODL_TRY(odl_reference_of_network(&a->task, w->network, &reference, error));
    const odl_status status = odl_formulas_search(&reference, &a->standings, error);
    if (a->standings.best != ODL_NONE) {
        odl_standings_prefer_plain(&a->standings);
        return status == ODL_CANCELLED ? ODL_OK : status;
    }
    ODL_TRY(status);
    if (odl_stop_requested())
        return ODL_FAIL(error, ODL_CANCELLED, "stopped before any formula had been fitted");
    return ODL_FAIL(error, ODL_ERROR_FIT, "none of the formulas that were tried can be solved");
}

static const odl_formula_trial *best_of(const attempt *a) {
    return &odl_best_judged(&a->standings)->trial;
}

/* Under delays [inputs]. It becomes the best attempt if it is clearly better: a network's delay may
 * only stand in for something else. */
static odl_status search_delayed(work *w, const double *times, attempt *a, odl_error *error) {
    const odl_columns *columns = &w->data->info.columns;
    odl_delay *delays = ODL_NEW(&w->scratch, odl_delay, columns->input_count);
    if (!delays)
        return ODL_OUT_OF_MEMORY(error);
    a->options = w->attempts[AS_GIVEN].options;
    a->options.delays = delays;
    a->options.delay_count = 0;
    for (size_t i = 0; i < columns->input_count; i++)
        if (times[i] > 0)
            delays[a->options.delay_count++] = (odl_delay){columns->inputs[i], times[i]};
    ODL_TRY(search(w, a, error));
    w->best = ODL_GAIN_OF_DELAYS * best_of(a)->error < best_of(w->best)->error ? a : w->best;
    return ODL_OK;
}

/* The network has kept the delays that were given, and may have chosen others. */
static odl_status try_delays(work *w, odl_error *error) {
    const odl_columns *columns = &w->data->info.columns;
    const odl_task *as_given = &w->attempts[AS_GIVEN].task;
    double *times = ODL_NEW(&w->scratch, double, columns->input_count);
    if (!times)
        return ODL_OUT_OF_MEMORY(error);
    bool has_chosen = false;
    for (size_t i = 0; i < columns->input_count; i++) {
        times[i] = odl_model_column(w->network, columns->state_count + i).delay;
        has_chosen |= times[i] > 0 && isnan(as_given->delays[i]);
    }
    if (!has_chosen || best_of(w->best)->correlation <= ODL_PATTERNED_CORRELATION)
        return ODL_OK;
    attempt *first = &w->attempts[AS_THE_NETWORK];
    ODL_TRY(search_delayed(w, times, first, error));
    if (best_of(first)->correlation <= ODL_PATTERNED_CORRELATION)
        return ODL_OK;
    ODL_TRY(odl_delays_refine(&first->task, best_of(first), as_given->delays, times, error));
    return search_delayed(w, times, &w->attempts[REFINED], error);
}

static odl_status search_all(work *w, odl_error *error) {
    w->best = &w->attempts[AS_GIVEN];
    ODL_TRY(search(w, &w->attempts[AS_GIVEN], error));
    const odl_status status = try_delays(w, error);
    return status == ODL_CANCELLED || status == ODL_ERROR_FIT ? ODL_OK : status;
}

static void describe(work *w, size_t k) {
    const odl_standings *s = &w->best->standings;
    const odl_judged *judged = w->list.items[k].judged, *best = odl_best_judged(s);
    const odl_formula_trial *trial = &judged->trial;
    g_autofree char *equations = odl_spell_result(&w->best->task, trial);
    g_autofree char *formulas =
        odl_spell_formulas(&w->best->task.skeleton, trial->formulas, s->points);
    w->alternatives[k] = (odl_alternative){odl_arena_copy_text(&w->arena, equations),
                                           odl_arena_copy_text(&w->arena, formulas),
                                           trial->formulas.count,
                                           judged->parameters,
                                           {trial->error, NAN},
                                           odl_score_of(s, judged) - odl_score_of(s, best),
                                           judged == best,
                                           w->list.items[k].is_rival};
}

/* The last job is the network's. All runs restart as often as that needs. */
static odl_status hold_out(void *context, size_t k, int threads, odl_error *error) {
    (void)threads;
    work *w = context;
    const double horizon = w->network->horizon;
    if (odl_stop_requested())
        return ODL_OK;
    return k == w->list.count
               ? odl_held_out_error(&w->best->task, w->network, horizon,
                                    &w->made->discovery.network.held_out, error)
               : odl_trial_held_out_error(&w->best->task, &w->list.items[k].judged->trial, horizon,
                                          &w->alternatives[k].errors.held_out, error);
}

static odl_status judge(work *w, odl_error *error) {
    odl_discovery *discovery = &w->made->discovery;
    const odl_formula_trial *chosen = best_of(w->best);
    ODL_TRY(odl_shortlist_make(&w->best->standings, &w->list, error));
    discovery->alternative_count = w->list.count;
    discovery->alternatives = w->alternatives = ODL_NEW(&w->arena, odl_alternative, w->list.count);
    for (size_t k = 0; !w->arena.failed && k < w->list.count; k++)
        describe(w, k);
    if (w->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    discovery->network =
        (odl_errors){in_spreads(&w->best->task, discovery->fit.training_rmse), NAN};
    memset(&discovery->fit, 0, sizeof discovery->fit); /* which was the network's */
    const odl_status status =
        odl_parallel_jobs(w->list.count + 1, w->best->task.options->threads, hold_out, w, error);
    if (status != ODL_CANCELLED)
        ODL_TRY(status);
    discovery->searched_rows = w->best->task.rows.rows;
    discovery->held_out_rows = w->best->task.rows.held_out_rows;
    discovery->fitted = w->best->standings.trials.count;
    discovery->stopped = odl_stop_requested();
    odl_assess_discovery(&w->best->task, chosen, discovery, &w->arena);
    return w->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

static odl_status fit_chosen(work *w, odl_model **model, odl_error *error) {
    const odl_alternative *chosen = w->alternatives;
    while (!chosen->is_chosen)
        chosen++;
    ODL_SCOPED_WATCH(watch, NULL, INFINITY);
    watch.grace = ODL_DISCOVER_GRACE;
    odl_fit_summary *summary = &w->made->discovery.fit;
    ODL_TRY(odl_last_fit(&w->best->task, best_of(w->best), chosen->equations, w->data, model,
                         summary, error));
    summary->curve_points = 0; /* it began at the optimum */
    summary->outlier_count = w->outliers.count;
    for (size_t k = 0; k < odl_min(w->outliers.count, ODL_LISTED_OUTLIERS); k++)
        summary->outliers[k] = w->outliers.items[k];
    return ODL_OK;
}

odl_status odl_discover(const odl_data *data, const odl_discover_options *options,
                        odl_model **model, odl_discovery **discovery, odl_error *error) {
    __attribute__((cleanup(release)))
    work w = {.data = data, .attempts[AS_GIVEN].options = *options};
    *model = NULL;
    *discovery = NULL;
    if (!(w.made = ODL_NEW(&w.arena, owner, 1)))
        return ODL_OUT_OF_MEMORY(error);
    ODL_SCOPED_WATCH(watch, &options->monitor,
                     options->time_limit > 0 ? options->time_limit : INFINITY);
    watch.grace = ODL_DISCOVER_GRACE;
    ODL_TRY(fit_network(&w, error));
    ODL_TRY(search_all(&w, error));
    ODL_TRY(judge(&w, error));
    if (w.made->discovery.finding != ODL_NOT_FOUND)
        ODL_TRY(fit_chosen(&w, model, error));
    w.made->arena = w.arena;
    w.arena = (odl_arena){0};
    *discovery = &w.made->discovery;
    return ODL_OK;
}
