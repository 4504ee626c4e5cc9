#include "fit/folds.h"

#include "fit/tuning.h"

static void append(odl_row_ranges *list, odl_row_range range) {
    if (range.end > range.first)
        list->items[list->count++] = range;
}

/* Cuts the ranges into pieces of at most `length` rows, and takes one whenever those taken have
 * fallen behind their share. */
static odl_row_ranges spread_over(odl_row_ranges all, size_t rows, size_t length,
                                  odl_arena *arena) {
    const double share = (double)rows / (double)odl_rows_in(all);
    length = odl_max(length, ODL_FEWEST_ROWS_TO_SPLIT);
    odl_row_ranges taken = {0,
                            ODL_NEW(arena, odl_row_range, odl_rows_in(all) / length + all.count)};
    double owed = 0;
    for (const odl_row_range *r = all.items; taken.items && r < all.items + all.count; r++) {
        const size_t whole = r->end - r->first, pieces = odl_divide_up(whole, length);
        for (size_t p = 0; p < pieces; p++) {
            const odl_row_range piece = {r->series, r->first + p * whole / pieces,
                                         r->first + (p + 1) * whole / pieces};
            const double size = (double)(piece.end - piece.first);
            if (owed >= 0) {
                append(&taken, piece);
                owed -= size;
            }
            owed += share * size;
        }
    }
    return taken;
}

odl_row_ranges odl_folds_pieces(const odl_training *training, size_t rows, size_t length,
                                odl_arena *arena) {
    return training->scaled.rows <= rows ? training->whole
                                         : spread_over(training->whole, rows, length, arena);
}

odl_row_ranges odl_folds_sample(const odl_training *training, size_t rows, odl_arena *arena) {
    return odl_folds_pieces(training, rows, rows / ODL_SAMPLED_PIECES, arena);
}

odl_row_ranges odl_folds_beside(const odl_training *training, odl_row_ranges sample, size_t rows,
                                odl_arena *arena) {
    const odl_row_ranges whole = training->whole;
    odl_row_ranges left = {0, ODL_NEW(arena, odl_row_range, whole.count + sample.count)};
    const odl_row_range *piece = sample.items, *const last = piece + sample.count;
    for (size_t s = 0; left.items && s < whole.count; s++) {
        size_t first = 0;
        for (; piece < last && piece->series == s; first = piece++->end)
            append(&left, (odl_row_range){s, first, piece->first});
        append(&left, (odl_row_range){s, first, whole.items[s].end});
    }
    return spread_over(left, rows, rows / ODL_FOLDS, arena);
}

static void split(odl_row_ranges all, size_t fold, odl_arena *arena, odl_row_ranges *kept,
                  odl_row_ranges *held_out) {
    *kept = (odl_row_ranges){0, ODL_NEW(arena, odl_row_range, 2 * all.count)};
    *held_out = (odl_row_ranges){0, ODL_NEW(arena, odl_row_range, all.count)};
    const size_t rows = odl_rows_in(all);
    size_t count = 0;
    for (size_t k = 0; k < all.count; k++)
        count += all.items[k].end > 1;
    for (size_t k = 0, dealt = 0; !arena->failed && k < all.count; k++) {
        const odl_row_range s = all.items[k];
        /* A series of one row has nothing to predict, and must not take another's turn. */
        if (s.end == 1) {
            append(kept, s);
            continue;
        }
        const size_t length = s.end - s.first, part = (fold + dealt++) % ODL_FOLDS;
        /* A range with much of the data is cut even among many, or its fold would have little
         * left. */
        const bool goes_whole = count >= ODL_FOLDS && length <= 2 * rows / ODL_FOLDS;
        if (goes_whole || length < ODL_FEWEST_ROWS_TO_SPLIT) {
            append(goes_whole && part == 0 ? held_out : kept, s);
            continue;
        }
        const size_t first = s.first + part * length / ODL_FOLDS;
        const size_t end = s.first + (part + 1) * length / ODL_FOLDS;
        append(kept, (odl_row_range){s.series, s.first, first});
        append(held_out, (odl_row_range){s.series, first, end});
        append(kept, (odl_row_range){s.series, end, s.end});
    }
}

odl_folds odl_folds_whole(const odl_training *training) {
    odl_folds folds = {0};
    for (; folds.count < ODL_FOLDS / 2; folds.count++)
        folds.kept[folds.count] = folds.held_out[folds.count] = training->whole;
    return folds;
}

odl_folds odl_folds_create(const odl_training *training, size_t warmup, odl_arena *arena) {
    /* Any two that come first lie apart, and the very first is the end, as in a forecast. */
    static const size_t order[ODL_FOLDS] = {3, 1, 2, 0};
    odl_folds folds = {0};
    for (size_t f = 0; f < ODL_FOLDS; f++) {
        odl_row_ranges *kept = &folds.kept[folds.count], *held_out = &folds.held_out[folds.count];
        split(training->whole, order[f], arena, kept, held_out);
        folds.count +=
            kept->count > 0 && odl_has_cells_to_score(&training->scaled, *held_out, warmup);
    }
    folds.holds_out = folds.count > 0;
    return folds.holds_out ? folds : odl_folds_whole(training);
}

odl_folds odl_folds_deal(const odl_training *unseen, size_t warmup, odl_arena *arena) {
    odl_folds folds = {0};
    for (size_t f = 0; f < ODL_FOLDS; f++)
        folds.held_out[f].items = ODL_NEW(arena, odl_row_range, unseen->whole.count);
    for (size_t s = 0, dealt = 0; !arena->failed && s < unseen->whole.count; s++) {
        if (odl_has_cells_to_score(&unseen->scaled, (odl_row_ranges){1, unseen->whole.items + s},
                                   warmup))
            append(&folds.held_out[dealt++ % ODL_FOLDS], unseen->whole.items[s]);
        folds.count = odl_min(dealt, ODL_FOLDS);
    }
    folds.holds_out = folds.count > 0;
    return folds;
}
