#include "fit/equations/profile.h"

#include "base/error.h"
#include "fit/equations/estimates.h"
#include "fit/equations/landscape.h"
#include "optim/box.h"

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

/* The deviance may exceed its model by this share of the rise, which the next step corrects. That
 * miss grows with about the cube of a step, and the trust changes by these factors at most. */
static const double FAIR_MISS = 0.5, LEAST_TRUST = 0.2, MOST_TRUST = 3;
/* Where the model lacks curvature, steps go to and fro across the end. Each that turns back leaves
 * this share of itself as the trust. */
static const double TRUST_IF_TURNED = 0.5;
/* A parameter that is to grow by more than this many times itself is not bound by its scale. */
static const double MOST_EXPONENT = 1.5;

/* An estimate may be on a plateau if its quadratic interval reaches this many times itself. */
static const double VAST = 5;
/* As natural logarithms of factors: a walk's first stride, the most that it goes, and the gap
 * within which it finds the edge. Each stride goes this many times as far as the last. */
static const double FIRST_STRIDE = 1.5, LONGEST_WALK = 24, NEAR_EDGE = 0.6, FURTHER = 4;

typedef struct odl_profile_work {
    odl_landscape land;
    odl_box box;
    double *step; /* [land.size] */
    odl_landmark best, points[2];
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

/* No parameter moves by more than `trust` times its size, or past a bound. */
static void pose(const work *w, const odl_landmark *p, double trust) {
    odl_copy(w->box.hessian, p->hessian, w->land.declared * w->land.declared);
    for (size_t k = 0; k < w->land.declared; k++) {
        const odl_unknown *unknown = &w->land.problem->unknowns[k];
        const double size = odl_parameter_size(unknown, p->x[k]);
        const double most = odl_is_searched(unknown) ? trust * size : 0;
        w->box.scales[k] =
            ODL_LANDSCAPE_DAMPING / (size * size) + 1e-10 * p->hessian[k * (w->land.declared + 1)];
        w->box.low[k] = odl_clamp(unknown->low - p->x[k], -most, 0);
        w->box.high[k] = odl_clamp(unknown->high - p->x[k], 0, most);
    }
}

/* The step that minimises the model less 2 pull times the estimate, and the model's rise there. */
static double pull_by(const work *w, const odl_landmark *p, double pull) {
    double fall = 0;
    for (size_t k = 0; k < w->land.declared; k++)
        w->box.gradient[k] = p->gradient[k] - pull * p->normal[k];
    if (!odl_box_solve(&w->box, 1, w->step, &fall))
        return NAN;
    return 2 * pull * odl_dot(p->normal, w->step, w->land.declared) - fall;
}

/* The model's rise is a constant plus a multiple of the pull's square, as long as the same bounds
 * hold. Where one lets go, that rule swings about the answer, which bisection then finds. Returns
 * the pull that makes the rise `wanted`, or as near as there is one. */
static double find_step(const work *w, const odl_landmark *p, double wanted, double pull) {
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
    const odl_landmark *at;
    double from, end; /* the estimate that the way is measured from; the latest guess */
    bool is_free;     /* by the quadratic form, so that only an end that settles is believed */
    bool may_be_slight, is_slight;   /* of the first correction, which then ends the search */
    double heading[MOST_PARAMETERS]; /* the latest step that was taken, in the parameters' sizes */
} search;

static search begin_search(work *w, odl_profile_aim aim, double side, bool may_be_slight) {
    odl_landscape_estimate(&w->land, aim.estimate, side, &w->best);
    return (search){.aim = aim,
                    .side = side,
                    .trust = w->first_trust,
                    .pull = aim.rise / aim.reach,
                    .at = &w->best,
                    .from = w->best.estimate,
                    .is_free = isinf(aim.reach),
                    .may_be_slight = may_be_slight};
}

/* Returns the longest move of a parameter, in its size. The valleys of rates and scales are bent,
 * and far straighter `by_logarithms`. */
static double take_step(const work *w, const odl_landmark *from, bool by_logarithms,
                        odl_landmark *to) {
    double moved = 0;
    odl_schur_complete(from->schur, w->step);
    odl_copy(to->x, from->x, w->land.size);
    odl_add_scaled(to->x, 1, w->step, w->land.size);
    for (size_t k = 0; k < w->land.declared; k++) {
        const odl_unknown *unknown = &w->land.problem->unknowns[k];
        const double x = from->x[k], step = w->step[k];
        moved = fmax(moved, fabs(step) / odl_parameter_size(unknown, x));
        if (by_logarithms && unknown->is_logarithmic && x > 0 && step < MOST_EXPONENT * x)
            to->x[k] = odl_clamp(x * exp(step / x), unknown->low, unknown->high);
    }
    return moved;
}

static bool turns_back(const work *w, search *s, const odl_landmark *to) {
    double product = 0;
    for (size_t k = 0; k < w->land.declared; k++) {
        const double from = s->at->x[k];
        const double step =
            (to->x[k] - from) / odl_parameter_size(&w->land.problem->unknowns[k], from);
        product += step * s->heading[k];
        s->heading[k] = step;
    }
    return product < 0;
}

/* Tries the step that has been found, for which the model has `promised` that rise. It is taken
 * unless it ends far outside. The first is the quadratic form's own, and so is straight. */
static odl_status try_step(work *w, search *s, double promised, odl_error *error) {
    odl_landmark *next = &w->points[s->at == &w->points[0]];
    const bool is_first = s->at == &w->best && isinf(s->trust);
    const double moved = take_step(w, s->at, !is_first, next);
    ODL_TRY(odl_landscape_solve(&w->land, next, error));
    odl_landscape_estimate(&w->land, s->aim.estimate, s->side, next);
    const double rise = next->deviance - w->best.deviance;
    s->is_slight = s->may_be_slight && is_first && fabs(sqrt(rise / s->aim.rise) - 1) < SLIGHT &&
                   fabs(next->estimate - s->at->estimate - s->aim.reach) < SLIGHT * s->aim.reach;
    if (s->is_slight)
        return ODL_OK;
    const double before = s->at->deviance - w->best.deviance;
    if (isfinite(next->estimate) && rise < fmax(before, 3 * s->aim.rise))
        ODL_TRY(odl_landscape_linearise(&w->land, next, error));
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

static odl_status follow_profile(work *w, search *s, odl_error *error) {
    const double from = s->from;
    double inside = from, half_time = from; /* the furthest so far, and after half the solves */
    double foreseen = -INFINITY;            /* the furthest guess from inside, since then */
    for (size_t solves = 0; solves < MOST_SOLVES && !s->is_slight; solves++) {
        const double room = w->best.deviance + s->aim.rise - s->at->deviance;
        pose(w, s->at, INFINITY);
        const double pull = find_step(w, s->at, room, s->pull);
        const double correction = odl_dot(s->at->normal, w->step, w->land.declared);
        const double way = fabs(s->at->estimate - from);
        const bool is_near = solves > 0 && s->at != &w->best && room > -s->aim.rise / 2;
        /* A walk along a bent valley stays on its flank, and yet has room to go on. */
        const bool is_inside = room >= 0 || (is_near && correction > 0);
        s->end = s->at->estimate + correction;
        inside = is_inside ? fmax(inside, s->at->estimate) : inside;
        if (solves <= MOST_SOLVES / 2)
            half_time = inside;
        else if (is_inside)
            foreseen = fmax(foreseen, s->end);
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
    /* A search that has run out of solves while it gathered pace has no end in sight. Any other
     * errs on the wide side. */
    const bool is_open = s->is_free || inside - from > 2 * fmax(half_time - from, s->aim.reach);
    const double way = isinf(foreseen) ? s->aim.reach : (1 + SETTLED) * (foreseen - from);
    s->end = is_open ? INFINITY : fmax(inside, from + way);
    return ODL_OK;
}

/* Solves where each parameter is exp(way * its share) times its best value, or at its bound. */
static odl_status walk_to(work *w, const search *s, double way, odl_landmark *p, odl_error *error) {
    odl_copy(p->x, w->best.x, w->land.size);
    for (size_t k = 0; k < w->land.declared; k++) {
        const odl_unknown *unknown = &w->land.problem->unknowns[k];
        p->x[k] =
            odl_clamp(p->x[k] * exp(s->side * way * s->aim.shares[k]), unknown->low, unknown->high);
    }
    ODL_TRY(odl_landscape_solve(&w->land, p, error));
    odl_landscape_estimate(&w->land, s->aim.estimate, s->side, p);
    return ODL_OK;
}

/* Moves the search to just inside the edge of a plateau, if a walk crosses one and comes to that.
 * Where the equations only cease to have a solution, the data have set no bound. */
static odl_status walk_to_edge(work *w, search *s, odl_error *error) {
    odl_landmark *p = &w->points[0];
    double inside = 0, outside = INFINITY, furthest = s->from, beyond = NAN;
    while (outside - inside > NEAR_EDGE) {
        const double way =
            isinf(outside) ? fmax(FIRST_STRIDE, FURTHER * inside) : (inside + outside) / 2;
        if (way > LONGEST_WALK)
            return ODL_OK;
        ODL_TRY(walk_to(w, s, way, p, error));
        if (p->deviance - w->best.deviance < s->aim.rise) {
            if (!(p->estimate > furthest))
                return ODL_OK;
            inside = way;
            furthest = p->estimate;
        } else if (inside > 0) {
            outside = way;
            beyond = isfinite(p->deviance) ? p->estimate : NAN;
        } else
            return ODL_OK;
    }
    if (!(beyond > furthest))
        return ODL_OK;
    if (p->estimate != furthest)
        ODL_TRY(walk_to(w, s, inside, p, error));
    ODL_TRY(odl_landscape_linearise(&w->land, p, error));
    if (isinf(p->deviance))
        return ODL_OK;
    s->at = p;
    s->aim.reach = beyond - furthest;
    s->from = furthest - s->aim.reach;
    s->trust = NEAR_EDGE;
    s->pull = s->aim.rise / s->aim.reach;
    s->may_be_slight = false;
    return ODL_OK;
}

static odl_status find_end(work *w, search *s, odl_error *error) {
    if (s->aim.reach > VAST * fabs(s->from))
        ODL_TRY(walk_to_edge(w, s, error));
    s->end = INFINITY;
    return isinf(s->aim.reach) ? ODL_OK : follow_profile(w, s, error);
}

static odl_status set_up(odl_profiler *profiler, work *w, odl_error *error) {
    odl_arena *arena = &profiler->arena;
    ODL_TRY(odl_landscape_create(profiler->fitted, &profiler->own, arena, &w->land, error));
    w->first_trust = INFINITY;
    w->box = odl_box_create(w->land.declared, arena);
    w->step = ODL_NEW(arena, double, w->land.size);
    w->best = odl_landmark_create(&w->land, arena);
    w->points[0] = odl_landmark_create(&w->land, arena);
    w->points[1] = odl_landmark_create(&w->land, arena);
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_copy(w->best.x, profiler->own.candidate.model->parameters, w->land.declared);
    odl_shots_read(&w->land.shots, w->best.x + w->land.declared);
    ODL_TRY(odl_landscape_solve(&w->land, &w->best, error));
    return isfinite(w->best.deviance) ? odl_landscape_linearise(&w->land, &w->best, error) : ODL_OK;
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
