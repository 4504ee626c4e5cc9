#include "discover/shortlist.h"

#include "base/error.h"
#include "base/random.h"

enum { COMPARED_POINTS = 256 };

typedef struct lister {
    const odl_standings *standings;
    const odl_judged *best;
    odl_point_set points; /* about the data, and off their trajectories */
    odl_shortlist *list;
    odl_arena *arena;
} lister;

/* Each variable is drawn by itself, from its range and somewhat beyond, but never across 0.
 * A narrow range far from 0 is widened by its level, since all formulas are lines within it. */
static void draw_points(lister *l) {
    const odl_point_set seen = l->standings->points;
    const size_t variables = l->standings->task->skeleton.variable_count;
    odl_random random = odl_random_seeded(0, 0);
    l->points =
        (odl_point_set){COMPARED_POINTS, ODL_NEW(l->arena, double, (variables * COMPARED_POINTS))};
    for (size_t v = 0; l->points.values && v < variables; v++) {
        const odl_extent e = odl_extent_of(seen.values + v * seen.count, seen.count);
        const double margin = ODL_RIVAL_MARGIN * fmax(e.high - e.low, fmax(e.low, -e.high));
        const double low = e.low >= 0 ? fmax(e.low - margin, e.low / 2) : e.low - margin;
        const double high = e.high <= 0 ? fmin(e.high + margin, e.high / 2) : e.high + margin;
        for (size_t p = 0; p < COMPARED_POINTS; p++)
            l->points.values[v * COMPARED_POINTS + p] =
                low + (high - low) * odl_random_uniform(&random);
    }
}

/* As functions: x/(a + x) and 1 - a/(a + x) do not. */
static bool differ(const lister *l, const odl_judged *a, const odl_judged *b) {
    const size_t slots = l->standings->task->skeleton.slot_count, count = COMPARED_POINTS;
    double *first = ODL_NEW(l->arena, double, (slots * count));
    double *second = ODL_NEW(l->arena, double, (slots * count));
    odl_formulas_evaluate(a->trial.formulas, l->points, first, l->arena);
    odl_formulas_evaluate(b->trial.formulas, l->points, second, l->arena);
    bool do_differ = false;
    for (size_t at = 0; !l->arena->failed && at < slots * count; at += count) {
        odl_add_scaled(second + at, -1, first + at, count);
        do_differ |= !(odl_dot(second + at, second + at, count) <=
                       odl_square(ODL_RIVAL_DIFFERENCE) * odl_dot(first + at, first + at, count));
    }
    return do_differ;
}

static bool is_listed(const lister *l, const odl_judged *judged) {
    for (size_t k = 0; k < l->list->count; k++)
        if (l->list->items[k].judged->key == judged->key)
            return true;
    return false;
}

/* Either the score is close, or the prior alone has decided. */
static bool is_close(const lister *l, const odl_judged *judged) {
    const odl_standings *s = l->standings;
    return odl_score_of(s, judged) < odl_score_of(s, l->best) + ODL_RIVAL_COST ||
           (judged->parameters <= l->best->parameters &&
            judged->trial.deviance < l->best->trial.deviance + ODL_RIVAL_COST * s->correlation);
}

/* Some term more always fits a little better, and that is no other account of the data. */
static bool extends_best(const lister *l, const odl_judged *judged) {
    const odl_formulas best = l->best->trial.formulas, other = judged->trial.formulas;
    size_t matched = 0;
    for (size_t k = 0; k < other.count && matched < best.count; k++)
        matched += other.items[k].slot == best.items[matched].slot &&
                   odl_summand_key(&other.items[k]) == odl_summand_key(&best.items[matched]);
    return matched == best.count;
}

static bool is_rival(const lister *l, const odl_judged *judged) {
    bool is_new = is_close(l, judged) && !is_listed(l, judged) && !extends_best(l, judged);
    for (size_t k = 0; is_new && k < l->list->count; k++)
        is_new = differ(l, l->list->items[k].judged, judged);
    return is_new;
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
        l->list->items[l->list->count++] = (odl_listed){&s->trials.items[found], suits == is_rival};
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
    draw_points(&l);
    add(&l, is_rival, ODL_LISTED_RIVALS);
    add(&l, is_simpler, ODL_LISTED_SIMPLER);
    add(&l, is_more_accurate, 1);
    qsort(list->items, list->count, sizeof *list->items, by_size);
    return arena.failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
