#include "fit/grade.h"

#include "base/numbers.h"
#include "fit/folds.h"
#include "fit/tuning.h"
#include "fit/variation.h"

#include <glib.h>

const char *const *odl_skill_names(void) {
    static const char *const names[] = {"skilled",  "unchecked", "no skill",
                                        "constant", "counter",   NULL};
    return names;
}

const char *const *odl_grade_names(void) {
    static const char *const names[] = {"good", "fair", "poor", "unchecked", "no skill", NULL};
    return names;
}

/* One measured column. Its numbers are in its own units. */
typedef struct subject {
    const char *name;
    size_t column;
    const odl_column_quality *quality;
    double spread, held_out, in_training;
} subject;

static subject subject_at(const odl_data *data, const odl_fit_summary *summary, size_t column) {
    return (subject){
        data->info.columns.states[column], column,
        &summary->quality[column],         odl_column_moments(data, column, false).deviation,
        summary->held_out_rmse[column],    summary->training_rmse[column]};
}

/* Of the spread, and less what noise accounts for. Whole runs in training are longer than held-out
 * ones, and can be worse. */
static double miss_of(const subject *s) {
    const double error = fmax(s->held_out, s->in_training);
    return sqrt(fmax(odl_square(error) - odl_square(s->quality->noise), 0)) / s->spread;
}

static bool is_fitted(const odl_column_quality *quality) {
    return quality->skill == ODL_SKILLED || quality->skill == ODL_UNCHECKED;
}

/* The worst of those with skill or, if there are none, the first that was tried. */
static subject worst_subject(const odl_data *data, const odl_fit_summary *summary, size_t *fitted) {
    subject worst = subject_at(data, summary, 0);
    for (size_t i = 0; i < data->info.columns.state_count; i++) {
        const subject s = subject_at(data, summary, i);
        if (is_fitted(s.quality)
                ? (*fitted)++ == 0 || miss_of(&s) > miss_of(&worst)
                : worst.quality->skill > ODL_NO_SKILL && s.quality->skill == ODL_NO_SKILL)
            worst = s;
    }
    return worst;
}

static bool has_wild_fold(const subject *s) {
    return s->quality->worst_rmse > fmax(ODL_WILD_FOLD * s->held_out, s->spread);
}

static odl_grade grade_of(const odl_model *model, const subject *s) {
    if (!is_fitted(s->quality))
        return ODL_GRADE_NO_SKILL;
    if (miss_of(s) > ODL_FAIR_MISS && s->in_training > ODL_EVIDENT_ERROR * s->spread)
        return ODL_GRADE_POOR;
    if (s->quality->skill == ODL_UNCHECKED)
        return ODL_GRADE_UNCHECKED;
    return miss_of(s) > ODL_FAIR_MISS ? ODL_GRADE_POOR
           : miss_of(s) > ODL_GOOD_MISS || has_wild_fold(s) ||
                   (isfinite(model->horizon) && miss_of(s) > ODL_GOOD_MISS / 2)
               ? ODL_GRADE_FAIR
               : ODL_GRADE_GOOD;
}

static void state_errors(const odl_model *model, const subject *s, size_t fitted, GString *text) {
    g_autofree char *name = g_strdup_printf("%s%.60s%s", fitted > 1 ? "its worst column, " : "",
                                            s->name, fitted > 1 ? "," : "");
    if (isnan(s->held_out) || s->quality->skill == ODL_UNCHECKED)
        g_string_append_printf(text,
                               "In training the model misses %s by %.3g, or %.2g%% of its spread",
                               name, s->in_training, 100 * s->in_training / s->spread);
    else
        g_string_append_printf(
            text, "On held-out rows the model misses %s by %.3g, or %.*g%% of its spread", name,
            s->held_out, s->held_out < s->spread ? 2 : 3, 100 * s->held_out / s->spread);
    if (isfinite(model->horizon))
        g_string_append_printf(text, ", up to %.3g ahead", model->horizon);
    if (odl_model_is_linear(model))
        g_string_append(text, ". It is linear");
    else if (s->quality->skill == ODL_SKILLED && !isnan(s->quality->linear_rmse))
        g_string_append_printf(text, ". A linear model misses it by %.3g", s->quality->linear_rmse);
    if (isfinite(s->quality->noise))
        g_string_append_printf(text, "%s noise is about %.2g",
                               odl_model_is_linear(model) || (s->quality->skill == ODL_SKILLED &&
                                                              !isnan(s->quality->linear_rmse))
                                   ? ", and the"
                                   : ". The",
                               s->quality->noise);
    g_string_append(text, ".");
    if (s->quality->skill == ODL_SKILLED && s->in_training > ODL_LONG_RUN_DRIFT * s->held_out)
        g_string_append_printf(text, " Longer runs over the training rows miss it by %.3g.",
                               s->in_training);
    if (s->quality->skill == ODL_SKILLED && has_wild_fold(s))
        g_string_append_printf(
            text, " On one part of the data it misses by %.3g, so it does not extrapolate.",
            s->quality->worst_rmse);
}

/* A column that holds its value for most rows and then jumps, as a setting does. */
static const char *stepping_column(const odl_data *data) {
    const size_t columns = data->info.columns.state_count;
    for (size_t i = 0; columns > 1 && i < columns; i++) {
        const odl_steps steps = odl_column_steps(data, i);
        if (steps.still > ODL_STILL_SHARE && steps.still < 1 &&
            steps.moving > ODL_JUMP * odl_column_moments(data, i, false).deviation)
            return data->info.columns.states[i];
    }
    return NULL;
}

static void state_cause(const odl_data *data, const subject *s, GString *text) {
    const char *setting = stepping_column(data);
    const odl_steps steps = odl_column_steps(data, s->column);
    const double rough = odl_column_roughness(data, s->column, false, 1);
    if (setting)
        g_string_append_printf(
            text, " %.60s moves in steps, as an input does: name it with --inputs.", setting);
    else if (steps.between_replicates > ODL_NOISE_ALONE * s->spread)
        g_string_append(text, " Rows of one time differ as much as any: if they are of different "
                              "runs, name their column with --series.");
    else if (rough > ODL_NOISE_ALONE * s->spread)
        g_string_append_printf(
            text,
            " Successive values of %.60s are unrelated: it is noise, or is sampled too slowly.",
            s->name);
    else if (data->info.rows < ODL_FEW_ROWS || s->held_out > ODL_WILD_FOLD * s->in_training)
        g_string_append(text, " The rows are too few, or too unlike each other, for what one part "
                              "shows to hold for another.");
    else
        g_string_append_printf(text, " Something that %s seems to drive %.60s.",
                               data->info.columns.input_count > 0 ? "is not among the inputs"
                                                                  : "was not named with --inputs",
                               s->name);
}

/* Held-out rows say little of inputs that are unlike all of those in training. */
static void state_narrowness(const odl_training *training, GString *text) {
    if (training->originals.count > 0 && training->originals.count < ODL_FOLDS)
        g_string_append(
            text, " Many rows repeat earlier ones, so under other inputs it may do far worse.");
    else if (training->is_step_test)
        g_string_append(
            text, " The inputs take few steps, so under other steps the model may do far worse.");
}

void odl_grade_fit(const odl_model *model, const odl_data *data, const odl_training *training,
                   odl_fit_summary *summary) {
    g_autoptr(GString) text = g_string_new(NULL);
    size_t fitted = 0;
    const subject worst = worst_subject(data, summary, &fitted);
    summary->grade = grade_of(model, &worst);
    if (isnan(worst.in_training))
        g_string_append(text, "There was no time to measure the model's errors.");
    else if (summary->grade == ODL_GRADE_NO_SKILL)
        g_string_append(text, "The model predicts no better than the mean or the last value does.");
    else
        state_errors(model, &worst, fitted, text);
    if (summary->grade == ODL_GRADE_UNCHECKED && !isnan(worst.in_training))
        g_string_append(text,
                        summary->trace_count == 0
                            ? " This way of training holds no rows out; --test checks it on others."
                        : training->has_one_step
                            ? " One step is too few to check that on, or to show a nonlinearity."
                            : " There are too few rows to check that on others.");
    if (summary->grade == ODL_GRADE_POOR || summary->grade == ODL_GRADE_NO_SKILL)
        state_cause(data, &worst, text);
    else if (summary->grade != ODL_GRADE_UNCHECKED)
        state_narrowness(training, text);
    g_autofree char *valid =
        g_utf8_make_valid(text->str, (gssize)odl_min(text->len, sizeof summary->assessment - 16));
    g_strlcpy(summary->assessment, valid, sizeof summary->assessment);
}
