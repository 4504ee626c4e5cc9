#include "estimate/steady.h"

#include "base/error.h"
#include "base/random.h"
#include "base/watch.h"
#include "estimate/from_outputs.h"
#include "estimate/rest.h"
#include "model/states.h"

#include <stdlib.h>

enum {
    MOST_SEARCHES = 48,
    SEARCH_WORK = 1 << 22, /* searches times the cube of the states */
    MOST_KEPT = 16,
};

/* In the deviations of training's states: of the draws, and of what is too far to count. */
static const double DRAWN = 1.5, FAR = 5;
/* In an input's own spread, a value that is zero but for rounding. */
static const double ROUNDING = 1e-14;

typedef struct search {
    const odl_model *model;
    size_t n;
    odl_seeker seeker;
    const double *near;
    double *outputs;
    odl_arena *arena;
    odl_steady_states *found;
} search;

/* Beside an isolated state, no pole is zero for being slower than the others. */
static void judge_poles(const search *s, odl_steady_state *steady) {
    const odl_eigen poles = steady->poles;
    const double fastest = fmax(odl_largest(poles.re, s->n), odl_largest(poles.im, s->n));
    steady->is_stable = true;
    for (size_t i = 0; i < s->n; i++) {
        const double least =
            ODL_ZERO_POLE * (steady->is_isolated ? hypot(poles.re[i], poles.im[i]) : fastest);
        poles.re[i] = fabs(poles.re[i]) > least ? poles.re[i] / s->model->time_scale : 0;
        poles.im[i] = fabs(poles.im[i]) > least ? poles.im[i] / s->model->time_scale : 0;
        steady->is_stable &= poles.re[i] <= 0;
    }
}

static odl_status locate(const search *s, odl_steady_state *steady, odl_error *error) {
    const odl_model *model = s->model;
    for (size_t i = 0; i < s->n; i++)
        steady->distance = fmax(
            steady->distance, fabs(steady->state[i] - model->prior_mean[i]) /
                                  sqrt(model->prior_covariance[i * (s->n + 1)] + ODL_PRIOR_RIDGE));
    /* Equations without a network hold as far as their author says. */
    steady->is_far = steady->distance > FAR && !(model->graph.call_count == 0 && steady->is_stable);
    ODL_TRY(odl_outputs_of_state(model, steady->state, s->seeker.slope.inputs, s->outputs, error));
    for (size_t i = 0; s->near && i < model->columns.state_count; i++)
        if (!isnan(s->near[i]))
            steady->miss +=
                odl_square(s->outputs[i] - odl_to_scaled(&model->records[i], s->near[i]));
    return ODL_OK;
}

/* One point stands for a continuum: the first, or the nearest to what was asked for. */
static odl_status keep(const search *s, odl_error *error) {
    odl_steady_states *found = s->found;
    const double *state = s->seeker.slope.states;
    odl_steady_state *continuum = NULL;
    for (odl_steady_state *known = found->items; known < found->items + found->count; known++) {
        if (odl_are_same_states(&s->seeker, state, known->state))
            return ODL_OK;
        continuum = known->is_isolated ? continuum : known;
    }
    odl_steady_state steady = {.state = odl_arena_copy(s->arena, state, s->n, sizeof *state),
                               .poles = odl_matrix_eigen(s->seeker.jacobian, s->n, s->arena),
                               .is_isolated = !odl_is_on_continuum(&s->seeker)};
    if (s->arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    if (!steady.poles.re)
        return ODL_OK;
    judge_poles(s, &steady);
    ODL_TRY(locate(s, &steady, error));
    if (steady.is_isolated || !continuum)
        found->items[found->count++] = steady;
    else if (steady.miss < continuum->miss - ODL_SAME_STATE * ODL_SAME_STATE)
        *continuum = steady;
    return ODL_OK;
}

/* The mean of training, or the equations' own start, with those columns that were asked for. */
static odl_status first_seed(const search *s, double *seed, odl_error *error) {
    const odl_model *model = s->model;
    odl_copy(seed, model->prior_mean, s->n);
    ODL_TRY(odl_apply_starts(model, s->seeker.slope.inputs, seed, error));
    for (size_t i = 0; s->near && i < odl_min(s->n, model->columns.state_count); i++)
        if (!isnan(s->near[i]) && odl_model_state_is_column(model, i))
            seed[i] = odl_to_scaled(&model->records[i], s->near[i]);
    return ODL_OK;
}

static odl_status try_seeds(const search *s, odl_error *error) {
    const odl_model *model = s->model;
    const size_t n = s->n;
    const size_t searches = odl_model_is_linear(model)
                                ? 1
                                : odl_max(odl_min(SEARCH_WORK / (n * n * n), MOST_SEARCHES), 2);
    double *seed = ODL_NEW(s->arena, double, n);
    if (!seed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(first_seed(s, seed, error));
    const bool reads_time = odl_columns_time_input(&model->columns) < model->columns.input_count;
    odl_random random = odl_random_seeded(0, 0);
    for (size_t k = 0; k < searches && s->found->count < MOST_KEPT; k++) {
        for (size_t i = 0; i < n; i++)
            s->seeker.slope.states[i] =
                k < 2 || odl_stands_still(model, i)
                    ? seed[i]
                    : model->prior_mean[i] + DRAWN * odl_random_normal(&random) *
                                                 sqrt(model->prior_covariance[i * (n + 1)]);
        if (!odl_seek_rest(&s->seeker, k == 0))
            continue;
        if (k == 0 && !reads_time && odl_is_on_continuum(&s->seeker))
            ODL_TRY(odl_run_to_rest(&s->seeker, seed, error));
        odl_return_to_edges(&s->seeker, seed);
        ODL_TRY(keep(s, error));
        /* Where the flow leads is of interest however far it is. */
        if (k == 0 && s->found->count > 0)
            s->found->items->is_far = false;
    }
    return odl_check_stop(error);
}

/* The value of that input alone under which the model does rest, as a search `from` another finds
 * it; or NaN. Both are in the data's units. */
static double balancing_value(const search *s, size_t input, double from) {
    const odl_column_record *record = &s->model->records[s->model->columns.state_count + input];
    double *scaled = &s->seeker.slope.inputs[input];
    const double held = *scaled;
    *scaled = odl_to_scaled(record, from);
    odl_copy(s->seeker.slope.states, s->model->prior_mean, s->n);
    odl_trim(&s->seeker, input);
    const bool is_zero = fabs(*scaled - odl_to_scaled(record, 0)) < ROUNDING;
    const double value = is_zero ? 0 : odl_to_data(record, *scaled);
    *scaled = odl_to_scaled(record, value);
    const bool is_at_rest = odl_seek_rest(&s->seeker, false);
    *scaled = held;
    return is_at_rest ? value : NAN;
}

typedef struct balance {
    const char *input; /* NULL while there is none */
    double value;
    double change; /* in the input's range in training; infinite if it had none */
} balance;

/* An input may have no effect where it is held, as a saturated valve has none, so a second search
 * starts from the middle of its range. */
static void improve_balance(const search *s, size_t input, balance *best) {
    const odl_columns *columns = &s->model->columns;
    const odl_column_record *record = &s->model->records[columns->state_count + input];
    if (input == odl_columns_time_input(columns) || record->timing.is_dose)
        return;
    const double held = odl_to_data(record, s->seeker.slope.inputs[input]);
    const double starts[] = {held, (record->low + record->high) / 2};
    for (size_t k = 0; k < ODL_COUNT(starts); k++) {
        const double value = balancing_value(s, input, starts[k]);
        const double change = fabs(value - held) / (record->high - record->low);
        if (isfinite(value) && (!best->input || change < best->change))
            *best = (balance){columns->inputs[input], value, change};
    }
}

/* A fitted integrator rests under one exact input, which nobody can guess. An input that barely
 * acts would balance it too, at an absurd value, so this names the least change. */
static odl_status refuse(const search *s, odl_error *error) {
    static const char none[] = "the model has no steady state under these inputs, as far as a "
                               "search about its training data shows: some state keeps moving";
    balance best = {0};
    for (size_t i = 0; i < s->model->columns.input_count; i++)
        improve_balance(s, i, &best);
    return best.input ? ODL_FAIL(error, ODL_ERROR_DATA, "%s; it has one under %.100s=%.17g", none,
                                 best.input, best.value)
                      : ODL_FAIL(error, ODL_ERROR_DATA, "%s", none);
}

static int compare(const void *left, const void *right) {
    const odl_steady_state *a = left, *b = right;
    if (a->miss != b->miss)
        return a->miss < b->miss ? -1 : 1;
    if (a->is_far != b->is_far)
        return a->is_far ? 1 : -1;
    if (a->is_stable != b->is_stable)
        return a->is_stable ? -1 : 1;
    return (a->distance > b->distance) - (a->distance < b->distance);
}

/* In the data's units, where a logarithm or an output's formula can overflow. */
static odl_status check_finite(const search *s, const double *state, odl_error *error) {
    const odl_model *model = s->model;
    bool is_finite = true;
    ODL_TRY(odl_outputs_of_state(model, state, s->seeker.slope.inputs, s->outputs, error));
    for (size_t i = 0; i < s->n; i++) {
        const odl_column_record record = odl_record_of_state(model, i);
        is_finite &= isfinite(odl_to_data(&record, state[i])) != 0;
    }
    for (size_t i = 0; i < model->columns.state_count; i++)
        is_finite &= isfinite(odl_to_data(&model->records[i], s->outputs[i])) != 0;
    return is_finite ? ODL_OK
                     : ODL_FAIL(error, ODL_ERROR_DATA,
                                "under these inputs the model's steady state is not finite");
}

odl_status odl_find_steady_states(const odl_model *model, double time, const double *inputs,
                                  const double *near, odl_arena *arena, odl_steady_states *found,
                                  odl_error *error) {
    *found = (odl_steady_states){0, ODL_NEW(arena, odl_steady_state, MOST_KEPT)};
    const search s = {model,
                      model->graph.states,
                      odl_seeker_create(model, time, inputs, arena),
                      near,
                      ODL_NEW(arena, double, model->columns.state_count),
                      arena,
                      found};
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    if (!odl_all_finite(s.seeker.slope.inputs, model->graph.inputs))
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "the inputs must be finite");
    for (size_t i = 0; near && i < model->columns.state_count; i++)
        if (!isnan(near[i]) && !isfinite(odl_to_scaled(&model->records[i], near[i])))
            return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "the model cannot have %.100s = %g",
                            model->columns.states[i], near[i]);
    ODL_TRY(try_seeds(&s, error));
    if (found->count == 0)
        return refuse(&s, error);
    qsort(found->items, found->count, sizeof *found->items, compare);
    size_t kept = 1;
    for (size_t k = 1; k < found->count; k++)
        if (!found->items[k].is_far)
            found->items[kept++] = found->items[k];
    found->count = kept;
    return check_finite(&s, found->items->state, error);
}
