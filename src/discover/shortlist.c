#include "discover/shortlist.h"

#include "base/error.h"
#include "base/random.h"

enum { COMPARED_POINTS = 256 };

/* How far from the data formulas are compared. */
enum { NEARBY, A_UNIT_AWAY, REACHES };

typedef struct lister {
    const odl_standings *standings;
    const odl_judged *best;
    odl_point_set points[REACHES]; /* about the data, and off their trajectories */
    odl_shortlist *list;
    odl_arena *arena;
} lister;

/* Each variable is drawn by itself, from its range and somewhat beyond, but never across 0.
 * A narrow range far from 0 is widened by its level, since all formulas are lines within it. */
static odl_point_set draw_points(const lister *l, double least_margin) {
    const odl_point_set seen = l->standings->points;
    const size_t variables = l->standings->task->skeleton.variable_count;
    odl_random random = odl_random_seeded(0, 0);
    const odl_point_set points = {COMPARED_POINTS,
                                  ODL_NEW(l->arena, double, (variables * COMPARED_POINTS))};
    for (size_t v = 0; points.values && v < variables; v++) {
        const odl_extent e = odl_extent_of(seen.values + v * seen.count, seen.count);
        const double size = fmax(e.high, -e.low);
        const double margin = fmax(ODL_RIVAL_MARGIN * fmax(e.high - e.low, fmax(e.low, -e.high)),
                                   size < ODL_LEAST_UNIT_REACH ? 0 : least_margin);
        const double low = e.low >= 0 ? fmax(e.low - margin, e.low / 2) : e.low - margin;
        const double high = e.high <= 0 ? fmin(e.high + margin, e.high / 2) : e.high + margin;
        for (size_t p = 0; p < COMPARED_POINTS; p++)
            points.values[v * COMPARED_POINTS + p] =
                low + (high - low) * odl_random_uniform(&random);
    }
    return points;
}

/* The terms that `other` lacks, whatever their numbers. */
static odl_formulas own_terms(odl_formulas formulas, odl_formulas other, odl_arena *arena) {
    odl_formulas own = {0};
    for (const odl_summand *term = formulas.items; term < formulas.items + formulas.count; term++) {
        bool is_shared = false;
        for (size_t k = 0; k < other.count; k++)
            is_shared |= other.items[k].slot == term->slot &&
                         odl_summand_key(&other.items[k]) == odl_summand_key(term);
        if (!is_shared)
            ODL_APPEND(own, *term, arena);
    }
    return own;
}

/* [slots][points] */
static double *values_at(const lister *l, odl_formulas formulas, odl_point_set points) {
    const size_t slots = l->standings->task->skeleton.slot_count;
    double *values = ODL_NEW(l->arena, double, (slots * points.count));
    odl_formulas_evaluate(formulas, points, values, l->arena);
    return values;
}

static double squares_of(const double *values) {
    return odl_dot(values, values, COMPARED_POINTS);
}

/* The gap is measured against the terms in dispute, since a weak one such as a light damping is
 * lost in the whole formula. */
static bool differ_at(const lister *l, odl_formulas a, odl_formulas b, odl_point_set points) {
    const size_t cells = l->standings->task->skeleton.slot_count * COMPARED_POINTS;
    const double *whole = values_at(l, a, points);
    const double *own_a = values_at(l, own_terms(a, b, l->arena), points);
    const double *own_b = values_at(l, own_terms(b, a, l->arena), points);
    double *gap = values_at(l, b, points);
    for (size_t at = 0; !l->arena->failed && at < cells; at += COMPARED_POINTS) {
        const double disputed = fmax(squares_of(own_a + at), squares_of(own_b + at));
        const double scale = fmin(squares_of(whole + at), disputed > 0 ? disputed : INFINITY);
        odl_add_scaled(gap + at, -1, whole + at, COMPARED_POINTS);
        if (!(squares_of(gap + at) <= odl_square(ODL_RIVAL_DIFFERENCE) * scale))
            return true;
    }
    return false;
}

/* As functions: x/(a + x) and 1 - a/(a + x) do not, but x and sin(x) do where the data are small.
 */
static bool differ(const lister *l, const odl_judged *a, const odl_judged *b) {
    return differ_at(l, a->trial.formulas, b->trial.formulas, l->points[NEARBY]) ||
           differ_at(l, a->trial.formulas, b->trial.formulas, l->points[A_UNIT_AWAY]);
}

static bool is_listed(const lister *l, const odl_judged *judged) {
    for (size_t k = 0; k < l->list->count; k++)
        if (l->list->items[k].judged->key == judged->key)
            return true;
    return false;
}

/* Some term more always fits a little better, and that is no other account of the data unless it
 * pays for itself. */
static bool pads(const lister *l, const odl_judged *judged, const odl_judged *other) {
    return own_terms(other->trial.formulas, judged->trial.formulas, l->arena).count == 0 &&
           odl_score_of(l->standings, judged) >= odl_score_of(l->standings, other);
}

static bool is_rival(const lister *l, const odl_judged *judged) {
    bool is_new = odl_is_close(l->standings, judged) && !is_listed(l, judged);
    for (size_t k = 0; is_new && k < l->list->count; k++)
        is_new = !pads(l, judged, l->list->items[k].judged) &&
                 differ(l, l->list->items[k].judged, judged);
    return is_new;
}

/* A polynomial, or nearer to one than the best. Look-alikes of the best must not crowd it out. */
static bool is_plain_rival(const lister *l, const odl_judged *judged) {
    return odl_count_functions(judged->trial.formulas) <
               odl_max(odl_count_functions(l->best->trial.formulas), 1) &&
           is_rival(l, judged);
}

static bool is_simpler(const lister *l, const odl_judged *judged) {
    for (size_t k = 0; k < l->list->count; k++) {
        const odl_listed *other = &l->list->items[k];
        if (!other->is_rival &&
            (judged->parameters >= other->judged->parameters ||
             judged->trial.error < ODL_LISTED_STEP * other->judged->trial.error))
            return false;
    }
    return !is_listed(l, judged);
}

static bool is_more_accurate(const lister *l, const odl_judged *judged) {
    return !l->best->trial.is_exact && judged->parameters > l->best->parameters &&
           judged->trial.deviance < l->best->trial.deviance && !is_listed(l, judged) &&
           differ(l, l->best, judged);
}

/* Up to `most` times, the trial of the least score among those that suit. */
static void add(const lister *l, bool (*suits)(const lister *, const odl_judged *), size_t most) {
    const odl_standings *s = l->standings;
    for (size_t added = 0; added < most; added++) {
        size_t found = ODL_NONE;
        double least = INFINITY;
        for (size_t k = 0; k < s->trials.count; k++) {
            const double score = odl_score_of(s, &s->trials.items[k]);
            if (score < least && suits(l, &s->trials.items[k])) {
                least = score;
                found = k;
            }
        }
        if (found == ODL_NONE)
            return;
        l->list->items[l->list->count++] = (odl_listed){&s->trials.items[found], false};
    }
}

static int by_size(const void *first, const void *second) {
    const odl_judged *a = ((const odl_listed *)first)->judged,
                     *b = ((const odl_listed *)second)->judged;
    if (a->parameters != b->parameters)
        return a->parameters < b->parameters ? -1 : 1;
    return (a->trial.deviance < b->trial.deviance) - (a->trial.deviance > b->trial.deviance);
}

odl_status odl_shortlist_make(const odl_standings *standings, odl_shortlist *list,
                              odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    lister l = {standings, &standings->trials.items[standings->best], .list = list,
                .arena = &arena};
    *list = (odl_shortlist){1, {{l.best, false}}};
    l.points[NEARBY] = draw_points(&l, 0);
    l.points[A_UNIT_AWAY] = draw_points(&l, ODL_UNIT_MARGIN);
    add(&l, is_plain_rival, 1);
    add(&l, is_rival, 1 + ODL_LISTED_RIVALS - list->count);
    for (size_t k = 1; k < list->count; k++)
        list->items[k].is_rival = true;
    add(&l, is_simpler, ODL_LISTED_SIMPLER);
    add(&l, is_more_accurate, 1);
    qsort(list->items, list->count, sizeof *list->items, by_size);
    return arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
