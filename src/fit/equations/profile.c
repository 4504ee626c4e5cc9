#include "fit/equations/profile.h"

#include "base/error.h"
#include "fit/equations/descent.h"
#include "fit/equations/differences.h"
#include "fit/equations/estimates.h"
#include "fit/equations/likelihood.h"
#include "fit/equations/shots.h"
#include "fit/equations/tuning.h"
#include "model/probe.h"
#include "optim/box.h"
#include "optim/schur.h"

enum {
    MOST_ROWS = 512, /* with more, a wide interval is seldom a bent one */
    MOST_PARAMETERS = 32,
    MOST_SOLVES = 24, /* for one end */
    MOST_PULLS = 16,  /* that are tried for one step, until two lie either side of the wanted one */
    MOST_HALVINGS = 32, /* after that */
};

/* As shares of the way from the estimate to an end: a first correction that leaves the quadratic
 * form standing, and a last one. */
static const double SLIGHT = 0.1, SETTLED = 0.08;
/* An end this many times as far as the quadratic form's is none. */
static const double ENDLESS = 30;
/* Of a change by a parameter's size, in the deviance: it keeps an idle one from running off. */
static const double DAMPING = 1e-3;

/* The deviance may exceed its model by this share of the rise, which the next step corrects. That
 * miss grows with about the cube of a step, and the trust changes by these factors at most. */
static const double FAIR_MISS = 0.5, LEAST_TRUST = 0.2, MOST_TRUST = 3;
/* Where the model lacks curvature, steps go to and fro across the end. Each that turns back leaves
 * this share of itself as the trust. */
static const double TRUST_IF_TURNED = 0.5;
/* A parameter that is to grow by more than this many times itself is not bound by its scale. */
static const double MOST_EXPONENT = 1.5;
/* The solver's tolerance is this share of the noise, where that is above the search's. */
static const double RTOL_PER_NOISE = 0.01, MOST_RTOL = 1e-3;

/* The deviance's model at a point. The starts follow the parameters' step. */
typedef struct point {
    double *x; /* the parameters, then each series' start */
    double deviance, estimate;
    double *hessian, *gradient; /* half the deviance's, with the starts eliminated */
    double *normal;             /* the estimate's derivatives */
    odl_schur *schur;
} point;

typedef struct odl_profile_work {
    const odl_problem *problem;
    odl_shots shots;
    odl_likelihood *likelihood;
    odl_differences *differences; /* NULL if none are needed */
    odl_probe estimates;
    odl_box box;
    size_t declared, size, stride;
    double *derivatives, *step;
    point best, points[2];
    odl_schur *filling;
    double first_trust; /* infinite, until the quadratic form has once led far astray */
} work;

void odl_profiler_release(odl_profiler *profiler) {
    odl_calibration_release(&profiler->own);
    odl_arena_release(&profiler->arena);
}

bool odl_can_profile(const odl_calibration *calibration) {
    const odl_graph *graph = &calibration->candidate.model->graph;
    return graph->call_count == 0 && graph->parameters <= MOST_PARAMETERS &&
           !calibration->is_unstable && calibration->candidate.scaled.rows <= MOST_ROWS;
}

static void add_terms(void *context, const odl_tangent *solved) {
    const work *w = context;
    const odl_tangent mended =
        w->differences ? odl_differences_mend(w->differences, solved) : *solved;
    const odl_tangent *tangent = &mended;
    for (size_t i = 0; i < w->problem->all.scaled.measured; i++) {
        odl_linear_residual terms[ODL_TERMS_PER_CELL];
        for (size_t k = odl_likelihood_linearise(w->likelihood, tangent, w->stride, i, terms);
             k-- > 0;)
            odl_schur_add(w->filling, tangent->chunk, tangent->index, terms[k].derivatives,
                          terms[k].value, terms[k].weight);
    }
}

/* The deviance is infinite where there is no solution. */
static odl_status solve(work *w, point *p, odl_error *error) {
    const size_t n = w->shots.system.slope->states, series = w->shots.windows.count;
    bool solved = false;
    odl_system_set(&w->shots.system, p->x, 1);
    for (size_t s = 0; s < series; s++)
        w->shots.windows.trajectories[s].start = p->x + w->declared + s * n;
    ODL_TRY(odl_shots_solve(&w->shots, 0, series, NULL, NULL, &solved, error));
    p->deviance = solved ? odl_likelihood_evaluate(w->likelihood).deviance : INFINITY;
    return ODL_OK;
}

/* Of the point that was solved last. */
static odl_status linearise(work *w, point *p, odl_error *error) {
    bool solved = false;
    if (w->differences)
        ODL_TRY(odl_differences_find(w->differences, p->x, &solved, error));
    odl_schur_clear(w->filling = p->schur);
    ODL_TRY(odl_shots_solve(&w->shots, 0, w->shots.windows.count, add_terms, w, &solved, error));
    odl_schur_close(p->schur);
    odl_schur_eliminate(p->schur, DAMPING);
    const double *rows = solved ? odl_schur_reduced(p->schur) : NULL;
    for (size_t r = 0; rows && r < w->declared; r++) {
        p->gradient[r] = rows[r * w->stride + w->declared + w->shots.system.slope->states];
        for (size_t c = r; c < w->declared; c++)
            p->hessian[r * w->declared + c] = p->hessian[c * w->declared + r] =
                rows[r * w->stride + c];
    }
    p->deviance = rows ? p->deviance : INFINITY;
    return ODL_OK;
}

static void find_estimate(const work *w, size_t estimate, double side, point *p) {
    w->estimates.field->methods->set(w->estimates.field, p->x, side);
    odl_probe_evaluate(&w->estimates,
                       &(odl_jacobians){w->estimates.states, w->derivatives, w->declared});
    p->estimate = w->estimates.results[estimate];
    odl_copy(p->normal, w->derivatives + estimate * w->declared, w->declared);
}

/* No parameter moves by more than `trust` times its size, or past a bound. */
static void pose(const work *w, const point *p, double trust) {
    odl_copy(w->box.hessian, p->hessian, w->declared * w->declared);
    for (size_t k = 0; k < w->declared; k++) {
        const odl_unknown *unknown = &w->problem->unknowns[k];
        const double size = odl_parameter_size(unknown, p->x[k]);
        const double most = odl_is_searched(unknown) ? trust * size : 0;
        w->box.scales[k] = DAMPING / (size * size) + 1e-10 * p->hessian[k * (w->declared + 1)];
        w->box.low[k] = odl_clamp(unknown->low - p->x[k], -most, 0);
        w->box.high[k] = odl_clamp(unknown->high - p->x[k], 0, most);
    }
}

/* The step that minimises the model less 2 pull times the estimate, and the model's rise there. */
static double pull_by(const work *w, const point *p, double pull) {
    double fall = 0;
    for (size_t k = 0; k < w->declared; k++)
        w->box.gradient[k] = p->gradient[k] - pull * p->normal[k];
    if (!odl_box_solve(&w->box, 1, w->step, &fall))
        return NAN;
    return 2 * pull * odl_dot(p->normal, w->step, w->declared) - fall;
}

/* The model's rise is a constant plus a multiple of the pull's square, as long as the same bounds
 * hold. Where one lets go, that rule swings about the answer, which bisection then finds. Returns
 * the pull that makes the rise `wanted`, or as near as there is one. */
static double find_step(const work *w, const point *p, double wanted, double pull) {
    const double least = pull_by(w, p, 0);
    if (!(wanted > least))
        return 0;
    double weak = 0, strong = 0; /* the latest pulls that were too much so */
    for (size_t k = 1;; k++) {
        const double share = (pull_by(w, p, pull) - least) / (wanted - least);
        *(share < 1 ? &weak : &strong) = pull;
        const bool is_bracketed = weak > 0 && strong > 0;
        if (!(fabs(share - 1) > 0.005) || k == MOST_PULLS + (is_bracketed ? MOST_HALVINGS : 0))
            return pull;
        pull = is_bracketed ? sqrt(weak * strong) : pull / sqrt(fmax(share, 0.01));
    }
}

typedef struct search {
    odl_profile_aim aim;
    double side; /* by which the estimate is multiplied, so that the end is its most */
    double trust, pull;
    const point *at;
    double end;                      /* the latest guess */
    bool may_be_slight, is_slight;   /* of the first correction, which then ends the search */
    double heading[MOST_PARAMETERS]; /* the latest step that was taken, in the parameters' sizes */
} search;

static search begin_search(const work *w, odl_profile_aim aim, double side, bool may_be_slight) {
    return (search){.aim = aim,
                    .side = side,
                    .trust = w->first_trust,
                    .pull = aim.rise / aim.reach,
                    .at = &w->best,
                    .may_be_slight = may_be_slight};
}

/* Returns the longest move of a parameter, in its size. The valleys of rates and scales are bent,
 * and far straighter `by_logarithms`. */
static double take_step(const work *w, const point *from, bool by_logarithms, point *to) {
    double moved = 0;
    odl_schur_complete(from->schur, w->step);
    odl_copy(to->x, from->x, w->size);
    odl_add_scaled(to->x, 1, w->step, w->size);
    for (size_t k = 0; k < w->declared; k++) {
        const odl_unknown *unknown = &w->problem->unknowns[k];
        const double x = from->x[k], step = w->step[k];
        moved = fmax(moved, fabs(step) / odl_parameter_size(unknown, x));
        if (by_logarithms && unknown->is_logarithmic && x > 0 && step < MOST_EXPONENT * x)
            to->x[k] = odl_clamp(x * exp(step / x), unknown->low, unknown->high);
    }
    return moved;
}

static bool turns_back(const work *w, search *s, const point *to) {
    double product = 0;
    for (size_t k = 0; k < w->declared; k++) {
        const double from = s->at->x[k];
        const double step = (to->x[k] - from) / odl_parameter_size(&w->problem->unknowns[k], from);
        product += step * s->heading[k];
        s->heading[k] = step;
    }
    return product < 0;
}

/* Tries the step that has been found, for which the model has `promised` that rise. It is taken
 * unless it ends far outside. The first is the quadratic form's own, and so is straight. */
static odl_status try_step(work *w, search *s, double promised, odl_error *error) {
    point *next = &w->points[s->at == &w->points[0]];
    const bool is_first = s->at == &w->best && isinf(s->trust);
    const double moved = take_step(w, s->at, !is_first, next);
    ODL_TRY(solve(w, next, error));
    find_estimate(w, s->aim.estimate, s->side, next);
    const double rise = next->deviance - w->best.deviance;
    s->is_slight = s->may_be_slight && is_first && fabs(sqrt(rise / s->aim.rise) - 1) < SLIGHT &&
                   fabs(next->estimate - s->at->estimate - s->aim.reach) < SLIGHT * s->aim.reach;
    if (s->is_slight)
        return ODL_OK;
    const double before = s->at->deviance - w->best.deviance;
    if (isfinite(next->estimate) && rise < fmax(before, 3 * s->aim.rise))
        ODL_TRY(linearise(w, next, error));
    else
        next->deviance = INFINITY;
    const double fair = FAIR_MISS * s->aim.rise, miss = rise - before - promised;
    const double factor = miss <= 0 ? MOST_TRUST : fmax(cbrt(fair / miss), LEAST_TRUST);
    if (isinf(next->deviance)) {
        s->trust = moved * fmin(factor, 1 / 2.);
        w->first_trust = is_first ? s->trust : w->first_trust;
        return ODL_OK;
    }
    const double most = turns_back(w, s, next) ? TRUST_IF_TURNED : MOST_TRUST;
    if (!is_first || miss > fair)
        s->trust = moved * fmin(factor, most);
    s->at = next;
    return ODL_OK;
}

static odl_status find_end(work *w, search *s, odl_error *error) {
    find_estimate(w, s->aim.estimate, s->side, &w->best);
    const double from = w->best.estimate;
    double inside = from, half_time = from; /* the furthest so far, and after half the solves */
    for (size_t solves = 0; solves < MOST_SOLVES && !s->is_slight; solves++) {
        const double room = w->best.deviance + s->aim.rise - s->at->deviance;
        pose(w, s->at, INFINITY);
        const double pull = find_step(w, s->at, room, s->pull);
        const double correction = odl_dot(s->at->normal, w->step, w->declared);
        const double way = fabs(s->at->estimate - from);
        const bool is_near = solves > 0 && s->at != &w->best && room > -s->aim.rise / 2;
        /* A walk along a bent valley stays on its flank, and yet has room to go on. */
        if (room >= 0 || (is_near && correction > 0))
            inside = fmax(inside, s->at->estimate);
        half_time = solves <= MOST_SOLVES / 2 ? inside : half_time;
        s->end = s->at->estimate + correction;
        s->is_slight = s->may_be_slight && solves == 1 && is_near &&
                       fabs(s->end - from - s->aim.reach) < SLIGHT * s->aim.reach;
        if (s->is_slight || (correction == 0 && room >= 0) ||
            (is_near && fabs(correction) <= SETTLED * way))
            return ODL_OK;
        if (inside - from > ENDLESS * s->aim.reach) {
            s->end = INFINITY;
            return ODL_OK;
        }
        s->pull = pull > 0 && room < s->aim.rise / 2 ? fmin(pull, 4 * s->pull) : s->pull;
        pose(w, s->at, s->trust);
        const double promised = pull_by(w, s->at, find_step(w, s->at, room, s->pull));
        ODL_TRY(try_step(w, s, promised, error));
    }
    if (s->is_slight)
        return ODL_OK;
    /* A search that has run out of solves while it gathered pace has no end in sight. */
    const bool is_open = inside - from > 2 * fmax(half_time - from, s->aim.reach);
    s->end = is_open ? INFINITY : fmax(inside, from + s->aim.reach);
    return ODL_OK;
}

static point create_point(const work *w, odl_arena *arena) {
    const odl_schur_shape shape = {
        w->declared, w->shots.system.slope->states,          w->shots.windows.count,
        w->stride,   odl_driver_chunks(w->shots.drivers[0]), 1};
    return (point){.x = ODL_NEW(arena, double, w->size),
                   .hessian = ODL_NEW(arena, double, (w->declared * w->declared)),
                   .gradient = ODL_NEW(arena, double, w->declared),
                   .normal = ODL_NEW(arena, double, w->declared),
                   .schur = odl_schur_create(shape, arena)};
}

/* The search's tolerance will do, unless the noise is as small. Where every column's noise is a
 * large share of its values, less will. */
static void loosen(odl_model *model) {
    if (model->solver.step != 0 || !(model->error > 100 * ODL_SEARCH_RTOL))
        return;
    double rtol = MOST_RTOL;
    for (size_t i = 0; i < model->columns.state_count; i++) {
        const odl_column_record *record = &model->records[i];
        const double size = fmax(fabs(record->low), fabs(record->high));
        rtol = fmin(rtol, RTOL_PER_NOISE * record->error * record->scale / size);
    }
    model->solver.rtol = fmax(model->solver.rtol, fmax(rtol, ODL_SEARCH_RTOL));
    model->solver.atol = fmax(model->solver.atol, model->solver.rtol * ODL_ATOL_PER_RTOL);
}

static odl_status set_up(odl_profiler *profiler, work *w, odl_error *error) {
    const odl_calibration *fitted = profiler->fitted;
    odl_arena *arena = &profiler->arena;
    ODL_TRY(odl_calibration_copy(fitted->candidate.training, fitted, &profiler->own, error));
    odl_model *model = profiler->own.candidate.model;
    if (!fitted->problem->has_fitted_switch)
        loosen(model);
    ODL_TRY(odl_shots_create(&profiler->own, 0, ODL_WHOLE_SERIES, ODL_ALL_TANGENTS, 1, arena,
                             &w->shots, error));
    odl_graph *graph = ODL_NEW(arena, odl_graph, 1);
    if (!graph)
        return ODL_OUT_OF_MEMORY(error);
    const odl_function estimates = odl_equations_lower_estimates(model->equations, arena, graph);
    w->problem = fitted->problem;
    w->first_trust = INFINITY;
    w->declared = model->graph.parameters;
    w->size = w->declared + w->shots.windows.count * model->graph.states;
    w->stride = odl_driver_tangent_stride(w->shots.drivers[0]);
    w->likelihood =
        odl_likelihood_create(w->problem, &profiler->own.candidate.scaled, &w->shots.windows,
                              ODL_NOISE_FLOOR_PER_RTOL * ODL_FINAL_RTOL, arena);
    w->differences = odl_differences_create(&w->shots, arena);
    w->estimates = odl_probe_create(graph, estimates, model->parameters, arena);
    w->box = odl_box_create(w->declared, arena);
    w->derivatives = ODL_NEW(arena, double, odl_padded((estimates.count + 1) * w->declared));
    w->step = ODL_NEW(arena, double, w->size);
    w->best = create_point(w, arena);
    w->points[0] = create_point(w, arena);
    w->points[1] = create_point(w, arena);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_copy(w->best.x, model->parameters, w->declared);
    odl_shots_read(&w->shots, w->best.x + w->declared);
    ODL_TRY(solve(w, &w->best, error));
    return isfinite(w->best.deviance) ? linearise(w, &w->best, error) : ODL_OK;
}

odl_status odl_profile(odl_profiler *profiler, odl_profile_aim aim, double *low, double *high,
                       odl_error *error) {
    if (!profiler->work) {
        if (!(profiler->work = ODL_NEW(&profiler->arena, work, 1)))
            return ODL_OUT_OF_MEMORY(error);
        ODL_TRY(set_up(profiler, profiler->work, error));
    }
    work *w = profiler->work;
    if (isinf(w->best.deviance))
        return ODL_OK;
    /* One end may suit the quadratic form by chance, from the flank of a bent valley. */
    search below = begin_search(w, aim, -1, isinf(w->first_trust));
    ODL_TRY(find_end(w, &below, error));
    search above = begin_search(w, aim, 1, below.is_slight);
    ODL_TRY(find_end(w, &above, error));
    if (above.is_slight)
        return ODL_OK;
    if (below.is_slight) {
        below = begin_search(w, aim, -1, false);
        ODL_TRY(find_end(w, &below, error));
    }
    *low = 0 - below.end;
    *high = above.end;
    return ODL_OK;
}
