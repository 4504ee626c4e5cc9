/* odl_discover(): fit a network, search from it, judge the best few, and fit the chosen one. */
#include "base/error.h"
#include "base/parallel_jobs.h"
#include "base/watch.h"
#include "discover/finding.h"
#include "discover/held_out.h"
#include "discover/last_fit.h"
#include "discover/shortlist.h"
#include "discover/spelling.h"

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

/* Starts as {0}. */
typedef struct work {
    odl_arena arena; /* of the discovery, until that is handed over */
    owner *made;
    odl_task task;
    odl_model *network;
    odl_standings standings;
    odl_shortlist list;
    odl_alternative *alternatives;
} work;

static void release(work *w) {
    odl_standings_release(&w->standings);
    odl_model_free(w->network);
    odl_task_release(&w->task);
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
    const odl_task *task = &w->task;
    odl_fit_summary *summary = &w->made->discovery.fit;
    odl_fit_options options = task->fit_options;
    options.equations = task->options->equations;
    options.time_limit = ODL_NETWORK_SHARE_OF_TIME * task->options->time_limit;
    ODL_TRY(odl_fit(task->rows.seen, &options, &w->network, summary, error));
    w->made->discovery.network.training = in_spreads(task, summary->training_rmse);
    memset(summary, 0, sizeof *summary);
    return ODL_OK;
}

static odl_status search(work *w, odl_error *error) {
    ODL_SCOPED_REFERENCE(reference);
    w->standings = (odl_standings){&w->task, .best = ODL_NONE};
    ODL_TRY(odl_reference_of_network(&w->task, w->network, &reference, error));
    const odl_status status = odl_formulas_search(&reference, &w->standings, error);
    if (w->standings.best != ODL_NONE)
        return status == ODL_CANCELLED ? ODL_OK : status;
    ODL_TRY(status);
    if (odl_stop_requested())
        return ODL_FAIL(error, ODL_CANCELLED, "stopped before any formula had been fitted");
    return ODL_FAIL(error, ODL_ERROR_FIT, "none of the formulas that were tried can be solved");
}

/* Where noise grows with a column, the equations say so, for the sake of the last fit and of bands.
 */
static void append_noise(const odl_task *task, const odl_formula_trial *trial, GString *text) {
    const odl_columns *columns = &task->rows.grid->info.columns;
    const char *suffix = task->skeleton.suffix;
    for (size_t i = 0, declared = 0; task->cell_weights && i < task->outputs; i++) {
        g_autoptr(GString) name = g_string_new(NULL);
        odl_append_name(name, columns->states[i]);
        if (isinf(task->knees[i])) {
            g_string_append_printf(text, "%s ~ normal(%s)\n", name->str, name->str);
            continue;
        }
        char knee[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append_printf(text, "param s%zu%s = ", ++declared, suffix);
        odl_append_number(text, trial->levels[i] / task->knees[i]);
        g_string_append_printf(text, " > 0\n%s ~ normal(%s, s%zu%s*sqrt(%s^2 + %s^2))\n", name->str,
                               name->str, declared, suffix,
                               g_ascii_formatd(knee, sizeof knee, "%.2g", task->knees[i]),
                               name->str);
    }
}

static void describe(work *w, size_t k) {
    const odl_standings *s = &w->standings;
    const odl_judged *judged = w->list.items[k].judged, *best = &s->trials.items[s->best];
    const odl_formula_trial *trial = &judged->trial;
    g_autofree char *equations =
        odl_spell_equations(&w->task.skeleton, trial->formulas, trial->given);
    g_autofree char *formulas = odl_spell_formulas(&w->task.skeleton, trial->formulas);
    g_autoptr(GString) text = g_string_new(equations);
    append_noise(&w->task, trial, text);
    w->alternatives[k] = (odl_alternative){odl_arena_copy_text(&w->arena, text->str),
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
               ? odl_held_out_error(&w->task, w->network, horizon,
                                    &w->made->discovery.network.held_out, error)
               : odl_trial_held_out_error(&w->task, &w->list.items[k].judged->trial, horizon,
                                          &w->alternatives[k].errors.held_out, error);
}

static odl_status judge(work *w, odl_error *error) {
    odl_discovery *discovery = &w->made->discovery;
    const odl_formula_trial *chosen = &w->standings.trials.items[w->standings.best].trial;
    ODL_TRY(odl_shortlist_make(&w->standings, &w->list, error));
    discovery->alternative_count = w->list.count;
    discovery->alternatives = w->alternatives = ODL_NEW(&w->arena, odl_alternative, w->list.count);
    for (size_t k = 0; !w->arena.failed && k < w->list.count; k++)
        describe(w, k);
    if (w->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    discovery->network.held_out = NAN;
    const odl_status status =
        odl_parallel_jobs(w->list.count + 1, w->task.options->threads, hold_out, w, error);
    if (status != ODL_CANCELLED)
        ODL_TRY(status);
    discovery->searched_rows = w->task.rows.rows;
    discovery->held_out_rows = w->task.rows.held_out_rows;
    discovery->fitted = w->standings.trials.count;
    discovery->stopped = odl_stop_requested();
    odl_assess_discovery(&w->task, chosen, discovery, &w->arena);
    return w->arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

static odl_status fit_chosen(work *w, const odl_data *data, odl_model **model, odl_error *error) {
    const odl_alternative *chosen = w->alternatives;
    while (!chosen->is_chosen)
        chosen++;
    ODL_SCOPED_WATCH(watch, NULL, INFINITY);
    watch.grace = ODL_DISCOVER_GRACE;
    return odl_last_fit(&w->task, &w->standings.trials.items[w->standings.best].trial,
                        chosen->equations, data, model, &w->made->discovery.fit, error);
}

odl_status odl_discover(const odl_data *data, const odl_discover_options *options,
                        odl_model **model, odl_discovery **discovery, odl_error *error) {
    __attribute__((cleanup(release))) work w = {0};
    *model = NULL;
    *discovery = NULL;
    if (!(w.made = ODL_NEW(&w.arena, owner, 1)))
        return ODL_OUT_OF_MEMORY(error);
    ODL_SCOPED_WATCH(watch, &options->monitor,
                     options->time_limit > 0 ? options->time_limit : INFINITY);
    watch.grace = ODL_DISCOVER_GRACE;
    ODL_TRY(odl_task_create(data, options, &w.task, error));
    ODL_TRY(fit_network(&w, error));
    ODL_TRY(search(&w, error));
    ODL_TRY(judge(&w, error));
    if (w.made->discovery.finding != ODL_NOT_FOUND)
        ODL_TRY(fit_chosen(&w, data, model, error));
    w.made->arena = w.arena;
    w.arena = (odl_arena){0};
    *discovery = &w.made->discovery;
    return ODL_OK;
}
