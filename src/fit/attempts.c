#include "fit/attempts.h"

#include "base/error.h"
#include "base/watch.h"
#include "fit/faults.h"
#include "fit/relevance.h"
#include "fit/tuning.h"

#define SCOPED_ATTEMPT(name) __attribute__((cleanup(odl_attempt_release))) odl_attempt name = {0}

void odl_attempt_release(odl_attempt *attempt) {
    odl_plan_clear(&attempt->plan);
    attempt->quality = NULL;
}

static odl_status make(odl_fit_context *fit, const odl_data *data, const odl_screening *screening,
                       odl_attempt *attempt, odl_error *error) {
    ODL_TRY(odl_plan_run(fit, data, screening, &attempt->plan, error));
    odl_output_quality *quality =
        ODL_NEW(&attempt->plan->arena, odl_output_quality, attempt->plan->training.scaled.measured);
    if (!quality)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_plan_quality(attempt->plan, quality, error));
    attempt->quality = quality;
    return ODL_OK;
}

/* The mean over the columns that `rival` keeps, which `holder` all keeps too. */
static double extra_surprise(const odl_attempt *rival, const odl_attempt *holder) {
    const size_t outputs = rival->plan->training.scaled.measured;
    double sum = 0;
    for (size_t column = 0, i = 0, j = 0; i < outputs;
         j += odl_screening_keeps(&holder->plan->screening, column++))
        if (odl_screening_keeps(&rival->plan->screening, column))
            sum += rival->quality[i++].surprise - holder->quality[j].surprise;
    return sum / (double)outputs;
}

/* Keeps the new attempt if its extra surprise is under `most`. */
static odl_status challenge(const odl_data *data, const odl_screening *screening, double most,
                            odl_attempt *best, odl_error *error) {
    SCOPED_ATTEMPT(rival);
    ODL_TRY(make(best->plan->training.fit, data, screening, &rival, error));
    if (!odl_stop_requested() && isfinite(rival.plan->best.model->error) &&
        extra_surprise(&rival, best) < most) {
        const odl_attempt loser = *best;
        *best = rival;
        rival = loser;
    }
    odl_ladder_set_aside(&rival.plan->ladder);
    return ODL_OK;
}

static odl_status try_logarithms(const odl_data *data, odl_attempt *best, odl_error *error) {
    const odl_plan *plan = best->plan;
    odl_screening screening = plan->screening;
    const bool is_open =
        plan->training.options->log_count == 0 && !(plan->best.model->error < ODL_EXACT_SCORE);
    if (is_open &&
        odl_screen_logarithms(&plan->training, data->info.columns.state_count, &screening))
        return challenge(data, &screening,
                         -ODL_LOGARITHMIC_MARGIN / (double)plan->training.scaled.measured, best,
                         error);
    return ODL_OK;
}

static odl_status try_without_outliers(const odl_data *data, odl_arena *arena, odl_attempt *best,
                                       odl_error *error) {
    odl_screening screening = best->plan->screening;
    ODL_TRY(odl_screen_residuals(&best->plan->best, best->plan->guarded, arena, &screening, error));
    return screening.outlier_count > best->plan->screening.outlier_count
               ? challenge(data, &screening, log(ODL_HARMLESS), best, error)
               : ODL_OK;
}

static odl_status try_without_unskilled(const odl_data *data, odl_attempt *best, odl_error *error) {
    odl_screening screening = best->plan->screening;
    const size_t outputs = best->plan->training.scaled.measured;
    size_t dropped = 0;
    for (size_t column = 0, i = 0; i < outputs; column++) {
        if (odl_screening_keeps(&screening, column) &&
            best->quality[i++].told.skill == ODL_NO_SKILL) {
            screening.skills[column] = ODL_NO_SKILL;
            dropped++;
        }
    }
    return dropped > 0 && dropped < outputs
               ? challenge(data, &screening, log(ODL_HARMLESS), best, error)
               : ODL_OK;
}

/* A fit that does as well with the input held across a spike shows that the plant never felt it. */
static odl_status try_without_input_spikes(const odl_data *data, odl_arena *arena,
                                           odl_attempt *best, odl_error *error) {
    odl_screening screening = best->plan->screening;
    ODL_TRY(odl_screen_input_spikes(data, arena, &screening, error));
    return screening.outlier_count > best->plan->screening.outlier_count
               ? challenge(data, &screening, ODL_NO_WORSE, best, error)
               : ODL_OK;
}

static odl_status try_without_idle_inputs(const odl_data *data, odl_arena *arena, odl_attempt *best,
                                          odl_error *error) {
    odl_screening screening = best->plan->screening;
    ODL_TRY(odl_find_idle_inputs(best->plan, best->quality, arena, &screening.is_idle, error));
    if (!screening.is_idle)
        return ODL_OK;
    ODL_TRY(odl_screen_outages(data, best->plan->training.options, arena, &screening, error));
    return challenge(data, &screening, ODL_NO_WORSE, best, error);
}

odl_status odl_best_attempt(odl_fit_context *fit, const odl_data *data, odl_arena *arena,
                            odl_attempt *best, odl_error *error) {
    odl_screening screening;
    ODL_TRY(odl_screen(data, &fit->options, arena, &screening, error));
    ODL_TRY(make(fit, data, &screening, best, error));
    /* Without held-out rows, there is nothing to compare attempts by. */
    if (!odl_screening_is_on(&fit->options) || !best->plan->ladder.folds.holds_out ||
        odl_stop_requested())
        return ODL_OK;
    if (fit->options.keep_all)
        return try_logarithms(data, best, error);
    ODL_TRY(try_without_input_spikes(data, arena, best, error));
    ODL_TRY(try_without_idle_inputs(data, arena, best, error));
    ODL_TRY(try_logarithms(data, best, error));
    ODL_TRY(try_without_outliers(data, arena, best, error));
    return try_without_unskilled(data, best, error);
}
