#include "fit/stochastic.h"

#include "base/error.h"
#include "base/watch.h"
#include "estimate/start.h"
#include "fit/assess.h"
#include "fit/trainer.h"

#include <stdlib.h>

enum { CHECKS = 40, MOST_SETBACKS = 60 };

typedef struct drawn_window {
    odl_row_range rows;
    double travel; /* the squared distance from its first state to its last */
} drawn_window;

typedef struct descent_run {
    const odl_training *training;
    odl_candidate *candidate;
    odl_trainer trainer;
    size_t window;
    size_t start_count;
    odl_row_range *starts; /* the longest window from each row that may start one */
    odl_row_range *probes; /* [batch]: fixed windows that judge which weights are best */
    drawn_window *drawn;   /* [batch] */
    double *current, *best;
    double best_loss;
    double caution; /* multiplies the rate; shrinks with each setback */
    size_t setbacks;
    size_t done, steps; /* iterations, and those of them that changed the weights */
} descent_run;

void odl_stochastic_set_warmup(odl_candidate *candidate) {
    odl_model *model = candidate->model;
    if (candidate->training->options->warmup == 0 && odl_model_hidden_states(model) == 0 &&
        odl_model_longest_delay(model) == 0)
        model->warmup = 1;
}

/* The rows in the windows that training ends on. */
static size_t last_window(const odl_training *training) {
    if (training->options->window > 0 || training->options->plain_recipe)
        return training->options->window > 0 ? training->options->window : 10;
    return 4 * training->window;
}

/* A series shorter than the window gives shorter ones, from the first half of its rows. */
static void list_starts(descent_run *run, bool complete_rows_only) {
    const odl_scaled *scaled = &run->candidate->scaled;
    for (size_t s = 0; s < scaled->count; s++) {
        const size_t rows = scaled->series[s].source->rows;
        const size_t shortest = run->training->options->plain_recipe
                                    ? odl_min(run->window, rows)
                                    : odl_min(run->window, rows / 2 + 1);
        for (size_t r = 0; rows > 1 && r + shortest <= rows; r++)
            if (!complete_rows_only ||
                odl_measures_every_state(scaled, (odl_row_range){s, r, r + 1}))
                run->starts[run->start_count++] =
                    (odl_row_range){s, r, odl_min(r + run->window, rows)};
    }
}

static void set_window(descent_run *run, size_t index, odl_row_range window, size_t rows) {
    const odl_scaled *scaled = &run->candidate->scaled;
    window.end = odl_min(window.end, window.first + rows);
    odl_trajectory trajectory = odl_scaled_trajectory(scaled, window);
    trajectory.start = odl_state_estimate(run->candidate, window.series, window.first);
    odl_trainer_set(&run->trainer, index, trajectory,
                    odl_scaled_row(scaled, window.series, window.first));
}

/* Brings a batch to the front of the starts: the first steps of a Fisher-Yates shuffle, so that the
 * windows are distinct. */
static void shuffle(descent_run *run, odl_random *random) {
    for (size_t k = 0; k < run->trainer.count; k++) {
        odl_row_range *drawn = &run->starts[k + odl_random_below(random, run->start_count - k)];
        const odl_row_range window = *drawn;
        *drawn = run->starts[k];
        run->starts[k] = window;
    }
}

static double travel_in(const odl_candidate *candidate, odl_row_range window, size_t rows) {
    const size_t last = odl_min(window.end, window.first + rows) - 1;
    const double *from = odl_state_estimate(candidate, window.series, window.first),
                 *to = odl_state_estimate(candidate, window.series, last);
    double sum = 0;
    for (size_t i = 0; i < candidate->model->graph.states; i++)
        sum += odl_square(to[i] - from[i]);
    return isnan(sum) ? 0 : sum;
}

static int by_travel(const void *left, const void *right) {
    const drawn_window *a = left, *b = right;
    if (a->travel != b->travel)
        return a->travel < b->travel ? -1 : 1;
    return memcmp(&a->rows, &b->rows, sizeof a->rows);
}

/* A tile takes as many adaptive steps as its busiest lane. Windows whose states travel about as far
 * need about as many, so they go side by side. */
static void set_batch(descent_run *run, size_t rows) {
    const size_t count = run->trainer.count;
    for (size_t k = 0; k < count; k++)
        run->drawn[k] =
            (drawn_window){run->starts[k], travel_in(run->candidate, run->starts[k], rows)};
    if (run->trainer.options.driver.solver.step == 0)
        qsort(run->drawn, count, sizeof *run->drawn, by_travel);
    for (size_t k = 0; k < count; k++)
        set_window(run, k, run->drawn[k].rows, rows);
}

static odl_status set_up(descent_run *run, int threads, odl_arena *arena, odl_error *error) {
    const odl_training *training = run->training;
    const odl_fit_options *options = training->options;
    const odl_model *model = run->candidate->model;
    const size_t count = model->graph.parameters;
    run->starts = ODL_NEW(arena, odl_row_range, training->scaled.rows);
    run->current = odl_arena_copy(arena, model->parameters, count, sizeof(double));
    run->best = odl_arena_copy(arena, model->parameters, count, sizeof(double));
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    list_starts(run, true);
    if (run->start_count == 0)
        list_starts(run, false);
    const size_t wanted = options->batch > 0 ? options->batch : options->plain_recipe ? 20 : 64;
    const size_t batch = odl_min(wanted, run->start_count);
    size_t longest = 0;
    for (size_t k = 0; k < run->start_count; k++)
        longest = odl_max(longest, run->starts[k].end - run->starts[k].first);
    run->probes = ODL_NEW(arena, odl_row_range, batch);
    run->drawn = ODL_NEW(arena, drawn_window, batch);
    for (size_t k = 0; run->probes && k < batch; k++)
        run->probes[k] = run->starts[k * run->start_count / batch];
    const odl_trainer_options settings = {
        .driver = {.solver = odl_training_solver(training, model, longest),
                   .derivatives = ODL_GRADIENT,
                   .batch = batch,
                   .threads = threads},
        .adam = options->optimizer != ODL_OPTIMIZER_RMSPROP,
        .loss = options->loss,
        .gradient = options->gradient,
        .most_points = longest,
        .measured = training->scaled.measured,
        .weights = training->weights,
        .field_rate = 1 / model->time_scale,
        .largest_gradient = options->plain_recipe ? INFINITY : 1,
        .weight_decay = fmax(options->weight_decay, 0)};
    const odl_system system = odl_model_system(model, model->precision, false, arena);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    return odl_trainer_init(&run->trainer, &system, settings, arena, error);
}

/* Goes back to the best weights, and on from there more slowly. */
static void set_back(descent_run *run) {
    odl_copy(run->current, run->best, run->trainer.descent.size);
    odl_descent_restart(&run->trainer.descent);
    run->caution /= 3;
    run->setbacks++;
}

/* Keeps the current weights if they are the best so far, and abandons them if they are far worse.
 * The plain recipe keeps any that can be solved. */
static odl_status check(descent_run *run, odl_error *error) {
    for (size_t k = 0; k < run->trainer.count; k++)
        set_window(run, k, run->probes[k], run->window);
    double loss = INFINITY;
    const odl_status status = odl_trainer_loss(&run->trainer, run->current, &loss, error);
    if (!odl_is_numerical_failure(status))
        ODL_TRY(status);
    const bool plain = run->training->options->plain_recipe;
    if (status == ODL_OK && (plain || loss < run->best_loss)) {
        odl_copy(run->best, run->current, run->trainer.descent.size);
        run->best_loss = loss;
    } else if (isfinite(run->best_loss) && (status != ODL_OK || loss > 10 * run->best_loss + 1)) {
        set_back(run);
    }
    return ODL_OK;
}

/* A short rise, then half a cosine down to almost nothing. */
static double rate_at(const descent_run *run, double progress) {
    const odl_fit_options *options = run->training->options;
    const odl_graph *graph = &run->candidate->model->graph;
    size_t widest = graph->states + graph->inputs;
    for (size_t b = 0; b < graph->block_count; b++)
        widest = odl_max(widest, graph->blocks[b].rows);
    const double usual = options->plain_recipe ? 1e-3 : fmin(1e-2, 0.4 / (double)widest);
    const double rate =
        run->caution * (options->learning_rate > 0 ? options->learning_rate : usual);
    return options->plain_recipe
               ? rate
               : rate * fmin(1, 0.05 + 30 * progress) * (0.501 + 0.499 * cos(M_PI * progress));
}

/* Long windows teach what short ones cannot see, but only once the model is nearly right. */
static size_t rows_at(const descent_run *run, double progress) {
    const odl_fit_options *options = run->training->options;
    if (options->window > 0 || options->plain_recipe)
        return run->window;
    return odl_max(3, (size_t)((double)run->window * pow(8, fmin(0, 1.5 * progress - 1))));
}

static odl_status iterate(descent_run *run, size_t iterations, odl_random *random,
                          odl_error *error) {
    if (run->done % odl_divide_up(iterations, CHECKS) == 0)
        ODL_TRY(check(run, error));
    const double progress = (double)run->done++ / (double)iterations;
    const size_t rows = rows_at(run, progress);
    shuffle(run, random);
    set_batch(run, rows);
    double loss = NAN;
    const odl_status status =
        odl_trainer_step(&run->trainer, rate_at(run, progress), run->current, &loss, error);
    if (odl_is_numerical_failure(status)) {
        set_back(run);
        return ODL_OK;
    }
    ODL_TRY(status);
    run->steps++;
    odl_curve_add(&run->candidate->history.curve, loss);
    odl_fit_tick(run->training->fit, loss, run->done, iterations);
    return ODL_OK;
}

static odl_hook hook_for(descent_run *run, size_t iterations, const odl_random *random,
                         odl_checkpoint_entry *entry) {
    odl_candidate *candidate = run->candidate;
    g_autoptr(GChecksum) inputs = odl_candidate_digest(candidate);
    odl_digest_bytes(inputs, candidate->state_estimates,
                     run->training->scaled.rows * candidate->model->graph.states * sizeof(double));
    ODL_DIGEST_ALL(inputs, uint64_t, iterations, random->state);
    ODL_DIGEST_ALL(inputs, double, run->trainer.options.weight_decay);
    const odl_loop_state own = {{{&run->done, sizeof run->done},
                                 {&run->steps, sizeof run->steps},
                                 {&run->setbacks, sizeof run->setbacks},
                                 {&run->caution, sizeof run->caution},
                                 {&run->best_loss, sizeof run->best_loss},
                                 {&candidate->history.curve, sizeof candidate->history.curve}}};
    return odl_checkpoint_hook(run->training->fit->store, inputs, own, entry);
}

odl_status odl_train_stochastic(size_t iterations, int threads, odl_random *random,
                                odl_candidate *candidate, odl_error *error) {
    const odl_training *training = candidate->training;
    ODL_SCOPED_ARENA(arena);
    descent_run run = {.training = training,
                       .candidate = candidate,
                       .window = last_window(training),
                       .best_loss = INFINITY,
                       .caution = 1};
    ODL_TRY(set_up(&run, threads, &arena, error));
    odl_checkpoint_entry entry;
    const odl_hook hook = training->fit->store && !odl_stop_requested()
                              ? hook_for(&run, iterations, random, &entry)
                              : (odl_hook){0};
    odl_descent *descent = &run.trainer.descent;
    const size_t bytes = descent->size * sizeof(double);
    const odl_loop_state loop = {{{run.current, bytes},
                                  {run.best, bytes},
                                  {descent->mean, bytes},
                                  {descent->square, bytes},
                                  {&descent->mean_decay, sizeof descent->mean_decay},
                                  {&descent->square_decay, sizeof descent->square_decay}}};
    odl_recall(&hook, &loop);
    training->fit->iterations += run.steps;
    /* The order of the starts is as large as the data, and quick to make again. */
    for (size_t k = 0; k < run.done; k++)
        shuffle(&run, random);
    odl_status status = ODL_OK;
    while (!status && run.done < iterations && run.setbacks < MOST_SETBACKS &&
           !odl_stop_requested()) {
        odl_note(&hook, &loop, false);
        status = iterate(&run, iterations, random, error);
    }
    if (status == ODL_OK) {
        odl_note(&hook, &loop, true);
        status = check(&run, error);
    }
    odl_model_set_parameters(candidate->model, run.best);
    odl_assess_prior(training->whole, candidate);
    if (!candidate->history.by_lbfgs)
        candidate->history.window = run.window;
    for (size_t i = 0; i < training->scaled.measured; i++)
        candidate->model->records[i].noise = sqrt(run.best_loss);
    return status;
}
