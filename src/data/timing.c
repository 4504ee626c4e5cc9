#include "data/timing.h"

#include "base/numbers.h"
#include "data/text.h"
#include "data/units.h"

#include <math.h>

/* Intervals within this factor count as alike. The closest units, weeks and months, differ by 4.3.
 */
static const double alike = 3;
/* And within this one, as the same. */
static const double same = 1.01;

static const double seconds_a_minute = 60;

typedef struct comparison {
    const odl_pieces *pieces;
    const odl_columns *model;
    const char *other;
    double interval; /* the sheet's, as written */
} comparison;

static bool within(double factor, double a, double b) {
    return a <= factor * b && b <= factor * a;
}

static odl_time_kind kind_of(const odl_pieces *pieces) {
    return pieces->items->notation.kind;
}

/* Imported models and those of format 1 have only the name of their time column to show a unit.
 * Under the same name, the sheet is read as the model's own data were. */
static bool has_only_a_name(const comparison *with) {
    return !with->model->time_kind && !with->model->time_unit && with->model->time &&
           !odl_same_name(with->model->time, with->pieces->roles->names.time);
}

static const char *origin_of(odl_time_kind kind) {
    return kind == ODL_TIME_NUMBERS ? "numbers" : kind == ODL_TIME_CLOCK ? "clock times" : "dates";
}

/* A field that depends on time needs the same zero too. */
static odl_status check_origin(const comparison *with, odl_error *error) {
    const odl_columns *model = with->model;
    const char *own = origin_of(kind_of(with->pieces)), *needed = origin_of(model->time_kind);
    if (!model->time_kind || !model->time || odl_columns_time_input(model) == model->input_count ||
        strcmp(own, needed) == 0)
        return ODL_OK;
    return ODL_FAIL(error, ODL_ERROR_DATA,
                    "%s gives time as %s and %s as %s, but time is an input and so needs one zero; "
                    "give %s, or if the zero is the same, say so with --time-unit UNIT",
                    with->pieces->sheet->name, own, with->other, needed, needed);
}

/* 10:15 was taken for hours and minutes, but as minutes and seconds it would suit the model. */
static odl_status check_pairs(const comparison *with, odl_time_unit unit, odl_error *error) {
    const double expected = odl_time_convert(with->model->interval, unit, ODL_SECONDS);
    if (!within(alike, with->interval / seconds_a_minute, expected))
        return ODL_OK;
    return ODL_SHEET_FAIL(with->pieces->sheet, with->pieces->roles->time, 0, error,
                          "as hours and minutes, rows are %s apart, and those of %s were %s apart; "
                          "give --clock h:mm or --clock m:ss",
                          odl_duration_text(with->interval, ODL_SECONDS).text, with->other,
                          odl_duration_text(expected, ODL_SECONDS).text);
}

/* The sheet's numbers are bare, and the model counts in `unit`. If the model's own data looked just
 * the same, only an exact fit of another unit casts doubt. */
static odl_status check_bare_sheet(const comparison *with, odl_time_unit unit, odl_error *error) {
    const odl_columns *model = with->model, *names = &with->pieces->roles->names;
    const odl_time_unit likeliest = odl_time_unit_nearest(with->interval, model->interval, unit);
    const bool as_trained = model->time_kind == ODL_TIME_NUMBERS && model->time &&
                            (model->dt > 0) == (names->dt > 0) &&
                            odl_same_name(model->time, names->time);
    const bool fits_another =
        likeliest != unit &&
        within(same, odl_time_convert(with->interval, likeliest, unit), model->interval);
    if (as_trained ? !fits_another : within(alike, with->interval, model->interval))
        return ODL_OK;
    return ODL_FAIL(error, ODL_ERROR_DATA,
                    "%s names no unit of time, and its rows are %s apart where those of %s were %s "
                    "apart; name its unit with --time-unit UNIT, which is probably %s",
                    with->pieces->sheet->name, odl_duration_text(with->interval, 0).text,
                    with->other, odl_duration_text(model->interval, unit).text,
                    odl_time_unit_names()[likeliest]);
}

/* The model's numbers were bare, and the sheet counts in `unit`. */
static odl_status check_bare_model(const comparison *with, odl_time_unit unit, odl_error *error) {
    const double expected = with->model->interval;
    if (within(alike, with->interval, expected))
        return ODL_OK;
    return ODL_FAIL(error, ODL_ERROR_DATA,
                    "the rows of %s are %s apart, and those of %s were %s apart in a unit that is "
                    "not known; name that unit with --time-unit UNIT, which is probably %s",
                    with->pieces->sheet->name, odl_duration_text(with->interval, unit).text,
                    with->other, odl_duration_text(expected, 0).text,
                    odl_time_unit_names()[odl_time_unit_nearest(expected, with->interval, unit)]);
}

/* A model whose time is called "Date" probably counts seconds. */
static odl_status check_old_model(const comparison *with, odl_time_unit unit, odl_error *error) {
    if (!has_only_a_name(with) || !odl_text_names_dates(with->model->time) || unit == ODL_SECONDS)
        return ODL_OK;
    return ODL_FAIL(
        error, ODL_ERROR_DATA,
        "%s counts time in %s, and %s does not record the unit of its \"%s\"; name that "
        "unit with --time-unit UNIT, which for dates is s",
        with->pieces->sheet->name, odl_time_unit_names()[unit], with->other,
        odl_text_excerpt(with->model->time).text);
}

/* Neither names a unit. Hardly anything but a change of unit gives one of these ratios. */
static odl_status check_both_bare(comparison *with, odl_error *error) {
    static const double ratios[] = {60, 1440, 3600, 86400};
    const double expected = with->model->interval;
    if (expected == 0 || with->pieces->roles->names.dt > 0)
        return ODL_OK;
    ODL_TRY(odl_pieces_interval(with->pieces, &with->interval, error));
    const double ratio = fmax(with->interval / expected, expected / with->interval);
    for (size_t k = 0; k < ODL_COUNT(ratios); k++)
        if (within(same, ratio, ratios[k]))
            return ODL_FAIL(
                error, ODL_ERROR_DATA,
                "the rows of %s are %g apart, and those of %s were %g apart, as if in another "
                "unit; convert them, or if the unit is the same, name it with --time-unit UNIT",
                with->pieces->sheet->name, with->interval, with->other, expected);
    return ODL_OK;
}

static odl_status compare(comparison *with, odl_time_unit stated, odl_time_unit models,
                          odl_time_unit asked, odl_error *error) {
    const bool presumed = with->pieces->rows.pair == ODL_PRESUMED_HOURS_MINUTES && models;
    const bool one_is_bare = !asked && !stated != !models;
    if (!asked)
        ODL_TRY(check_origin(with, error));
    if (!asked && !stated && !models)
        return check_both_bare(with, error);
    if (one_is_bare && stated)
        ODL_TRY(check_old_model(with, stated, error));
    if (with->model->interval > 0 && (presumed || one_is_bare))
        ODL_TRY(odl_pieces_interval(with->pieces, &with->interval, error));
    if (with->interval == 0)
        return ODL_OK;
    return presumed ? check_pairs(with, models, error)
           : stated ? check_bare_model(with, stated, error)
                    : check_bare_sheet(with, models, error);
}

static odl_time_unit first_known(odl_time_unit a, odl_time_unit b, odl_time_unit c) {
    return a ? a : b ? b : c;
}

odl_status odl_timing_settle(const odl_pieces *pieces, odl_time_unit stated,
                             const odl_table_options *options, const char *other,
                             odl_timing *timing, odl_error *error) {
    const odl_time_unit asked = options->columns.time_unit;
    comparison with = {pieces, options->model, other, 0};
    const odl_time_unit models = !with.model              ? ODL_UNIT_UNKNOWN
                                 : has_only_a_name(&with) ? odl_text_time_unit(with.model->time)
                                                          : with.model->time_unit;
    *timing = (odl_timing){.written = first_known(stated, asked, models),
                           .counted = first_known(models, asked, stated)};
    return with.model ? compare(&with, stated, models, asked, error) : ODL_OK;
}
