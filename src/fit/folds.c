#include "fit/folds.h"

#include "fit/tuning.h"

static void append(odl_row_ranges *list, odl_row_range range) {
    if (range.end > range.first)
        list->items[list->count++] = range;
}

odl_row_ranges odl_folds_sample(const odl_training *training, size_t rows, odl_arena *arena) {
    const odl_row_ranges whole = training->whole;
    if (training->scaled.rows <= rows)
        return whole;
    const size_t length = odl_max(rows / ODL_SAMPLED_PIECES, ODL_FEWEST_ROWS_TO_SPLIT);
    const double share = (double)rows / (double)training->scaled.rows;
    odl_row_ranges sample = {
        0, ODL_NEW(arena, odl_row_range, training->scaled.rows / length + whole.count)};
    /* A piece is taken whenever the sample has fallen behind its share. */
    double owed = 0;
    for (size_t s = 0; sample.items && s < whole.count; s++) {
        const size_t end = whole.items[s].end, pieces = odl_divide_up(end, length);
        for (size_t p = 0; p < pieces; p++) {
            const odl_row_range piece = {s, p * end / pieces, (p + 1) * end / pieces};
            const double size = (double)(piece.end - piece.first);
            if (owed >= 0) {
                append(&sample, piece);
                owed -= size;
            }
            owed += share * size;
        }
    }
    return sample;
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
    for (; !folds.holds_out && folds.count < ODL_FOLDS / 2; folds.count++)
        folds.kept[folds.count] = folds.held_out[folds.count] = training->whole;
    return folds;
}
