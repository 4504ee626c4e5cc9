#include "fit/reduction.h"

#include "base/error.h"
#include "fit/linear_start.h"
#include "fit/tuning.h"
#include "fit/variation.h"
#include "fit/views.h"

/* Whether a straight line over `factor` rows either way loses next to nothing of every output. */
static bool may_thin_by(const odl_training *training, size_t factor) {
    if (training->scaled.rows / factor < ODL_FEWEST_THINNED_ROWS ||
        training->typical_rows / factor < ODL_FEWEST_THINNED_ROWS_IN_SERIES)
        return false;
    for (size_t i = 0; i < training->scaled.measured; i++) {
        const odl_column_record *record = &training->blank->records[i];
        const double fine =
            odl_column_roughness(training->data, i, record->logarithmic, 1) / record->spread;
        const double coarse =
            odl_column_roughness(training->data, i, record->logarithmic, factor) / record->spread;
        if (!(coarse <=
              odl_clamp(ODL_THINNING_OVER_NOISE * fine, ODL_THINNING_ERROR, ODL_ROUGHEST_THINNED)))
            return false;
    }
    return true;
}

/* A solver, a window and a warm-up that the user gave are meant for the rows as they are. */
static size_t thinning_of(const odl_training *training) {
    const odl_fit_options *options = training->options;
    size_t factor = 1;
    if (options->solver.method || options->window > 0 || options->warmup > 0)
        return 1;
    for (size_t next = 3; may_thin_by(training, next); next = (next + next / 2) | 1)
        factor = next;
    return factor;
}

const odl_training *odl_reduced(const odl_plan *plan) {
    return plan->sample.data    ? &plan->sample
           : plan->thinned.data ? &plan->thinned
                                : &plan->training;
}

static odl_status derive(const odl_training *parent, const odl_data *view, odl_training *training,
                         odl_error *error) {
    if (!view)
        return ODL_OUT_OF_MEMORY(error);
    return odl_training_derive(parent, view, training, error);
}

/* The rows without their copies, if those are enough for a search. NULL if memory ran out. */
static const odl_data *without_copies(const odl_training *all, odl_arena *arena) {
    odl_row_ranges kept = all->originals;
    if (kept.count == 0)
        return all->data;
    if (!(kept.items = odl_arena_copy(arena, kept.items, kept.count, sizeof *kept.items)))
        return NULL;
    for (odl_row_range *r = kept.items; r < kept.items + kept.count; r++)
        r->end = odl_min(odl_max(r->end, ODL_FEWEST_ROWS_OF_LAPS), all->whole.items[r->series].end);
    const size_t rows = odl_rows_in(kept);
    const bool suffice = (double)rows >= ODL_FEWEST_CHANGES_IN_LAP * all->rows_per_change &&
                         rows > ODL_WARMUPS_IN_SERIES * all->options->warmup * kept.count;
    return suffice && rows < all->scaled.rows ? odl_view_pieces(all->data, kept, arena) : all->data;
}

odl_status odl_thin(odl_plan *plan, odl_error *error) {
    const odl_training *all = &plan->training;
    const size_t factor = thinning_of(all);
    const odl_data *view = without_copies(all, &plan->arena);
    if (view && factor > 1)
        view = odl_view_thinned(view, factor, all->blank->hold, &plan->arena);
    return view == all->data ? ODL_OK : derive(all, view, &plan->thinned, error);
}

odl_status odl_sample_rows(odl_plan *plan, const odl_linear_model *linear, odl_error *error) {
    const odl_training *all = odl_reduced(plan);
    const double for_cells = ODL_SAMPLED_CELLS * (double)all->scaled.rows / (double)all->cells;
    const double rows =
        fmax(fmax(for_cells, ODL_FEWEST_SAMPLED_ROWS), ODL_SAMPLED_CHANGES * all->rows_per_change);
    if ((double)all->scaled.rows < ODL_WORTH_SAMPLING * rows)
        return ODL_OK;
    const double length = odl_clamp(ODL_RINGINGS_IN_PIECE * odl_ringing_rows(all, linear),
                                    rows / ODL_SAMPLED_PIECES, rows);
    const odl_row_ranges pieces = odl_folds_pieces(all, (size_t)rows, (size_t)length, &plan->arena);
    const odl_row_ranges others =
        odl_folds_beside(all, pieces, (size_t)(ODL_UNSEEN_PER_SAMPLED * rows), &plan->arena);
    if (plan->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(derive(all, odl_view_pieces(all->data, pieces, &plan->arena), &plan->sample, error));
    return derive(all, odl_view_pieces(all->data, others, &plan->arena), &plan->unseen, error);
}

size_t odl_rows_at_rate(const odl_training *from, const odl_training *to, size_t rows) {
    return rows * (size_t)fmax(round(from->interval / to->interval), 1);
}

odl_status odl_enlarge(const odl_plan *plan, odl_candidate *candidate, odl_error *error) {
    ODL_SCOPED_CANDIDATE(moved);
    const odl_training *from = candidate->training;
    const odl_training *to =
        from == &plan->sample && plan->thinned.data ? &plan->thinned : &plan->training;
    ODL_TRY(odl_candidate_copy(to, candidate, &moved, error));
    if (from == &plan->thinned) {
        moved.model->warmup = odl_rows_at_rate(from, to, moved.model->warmup);
        moved.history.window = odl_rows_at_rate(from, to, moved.history.window);
        moved.model->solver = to->blank->solver;
        ODL_TRY(odl_candidate_limit_step(&moved, ODL_REACH_IN_TRAINING, error));
    }
    /* The prior's weight falls with the rows. */
    if (!moved.posterior.evidence.is_given && from == &plan->sample)
        moved.posterior.evidence.unit *= (double)from->cells / (double)to->cells;
    ODL_TRY(odl_stage_states((odl_course){to->whole, to->options->threads}, &moved, error));
    odl_candidate_move(&moved, candidate);
    return ODL_OK;
}
