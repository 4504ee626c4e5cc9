#include "data/cadence.h"

#include "base/numbers.h"
#include "data/text.h"
#include "data/units.h"

/* Steps agree to within this fraction, which allows for a dt of 0.033 and for months. */
static const double agreement = 0.025;

/* The steps from row to row in a column of times, in its own unit. */
typedef struct steps {
    const odl_pieces *timed;
    odl_time_unit unit;
    double count, mean, usual;
    double shortest, longest; /* of those above 0 */
    size_t longest_line;
    bool falls;  /* some step goes back */
    bool coarse; /* some step is 0, as when stamps have fewer digits than the interval needs */
} steps;

static odl_status measure(const odl_pieces *timed, steps *found, odl_error *error) {
    *found = (steps){.timed = timed,
                     .unit = odl_rows_time_unit(timed->sheet, timed->roles),
                     .shortest = INFINITY};
    double sum = 0;
    for (const odl_piece *piece = timed->items; piece < timed->items + timed->count; piece++) {
        for (size_t r = 1; r < piece->cells.rows; r++) {
            const double step = piece->cells.times[r] - piece->cells.times[r - 1];
            found->count++;
            sum += step;
            found->falls |= step < 0;
            found->coarse |= step == 0;
            if (step > 0)
                found->shortest = fmin(found->shortest, step);
            if (step > found->longest) {
                found->longest = step;
                found->longest_line = piece->lines[r];
            }
        }
    }
    found->mean = sum / fmax(found->count, 1);
    return odl_pieces_interval(timed, &found->usual, error);
}

/* How far the stamps were rounded, if that shows. */
static double rounding(const steps *column) {
    return column->coarse ? column->shortest : 0;
}

/* Whether no row is missing: jitter makes a step less than half as long again. */
static bool is_even(const steps *column) {
    return !column->falls && column->longest < 1.5 * column->mean + rounding(column);
}

/* Whether the rows are as a rule `dt` of the unit apart. */
static bool agrees(const steps *column, double dt, odl_time_unit unit) {
    const double step = odl_time_convert(dt, unit, column->unit);
    const double found = is_even(column) ? column->mean : column->usual;
    return fabs(found - step) <= agreement * step + rounding(column) / column->count;
}

/* The unit in which the rows are `dt` apart, if there is one. */
static odl_time_unit agreeing_unit(const steps *column, double dt) {
    const odl_time_unit unit =
        odl_time_unit_nearest(dt, is_even(column) ? column->mean : column->usual, column->unit);
    return agrees(column, dt, unit) ? unit : ODL_UNIT_UNKNOWN;
}

/* Says how the column contradicts dt, and then `advice`. */
static odl_status contradiction(const steps *column, double dt, odl_time_unit unit,
                                const char *advice, odl_error *error) {
    const odl_pieces *timed = column->timed;
    const bool has_gap = !column->falls && agrees(column, dt, unit);
    return ODL_SHEET_FAIL(
        timed->sheet, timed->roles->time, has_gap ? column->longest_line : 0, error,
        "%s %s%s, but --dt is %s%s", has_gap ? "time moves on by" : "rows are",
        odl_duration_text(has_gap ? column->longest : column->usual, column->unit).text,
        has_gap         ? ""
        : column->falls ? " apart and out of order"
                        : " apart",
        odl_duration_text(dt, unit).text, advice);
}

/* The user gave dt. A bare number overrules the column, but one with a unit is a statement about
 * the rows that the column can prove wrong. */
static odl_status weigh_given(const steps *column, const odl_columns *asked, odl_cadence *cadence,
                              odl_error *error) {
    if (column->falls && column->longest == 0)
        return ODL_SHEET_FAIL(column->timed->sheet, column->timed->roles->time, 0, error, "%s",
                              "the newest row comes first, so --dt would run time backward; "
                              "leave it out to go by this column");
    const odl_time_unit unit =
        asked->time_unit ? asked->time_unit : agreeing_unit(column, asked->dt);
    if (is_even(column) && agrees(column, asked->dt, unit) && (unit || !column->unit))
        cadence->unit = unit;
    else if (asked->time_unit && column->unit)
        return contradiction(column, asked->dt, unit,
                             "; leave it out to go by this column, or give it no unit to overrule "
                             "the column",
                             error);
    else
        cadence->ignored_interval = column->usual;
    return ODL_OK;
}

/* The model was trained with dt, and now there is a column too. */
static odl_status weigh_inherited(const steps *column, const odl_table_options *options,
                                  odl_cadence *cadence, odl_error *error) {
    const odl_columns *model = options->model;
    const double ignored = model->ignored_interval;
    if (fabs(column->usual - ignored) <= agreement * ignored) {
        cadence->ignored_interval = ignored;
        return ODL_OK;
    }
    if (!cadence->unit && ignored == 0)
        cadence->unit = agreeing_unit(column, model->dt);
    if (ignored > 0 || (column->unit && !cadence->unit)) {
        g_autofree char *advice = g_strdup_printf(
            " in the model; give --dt %g to overrule this column, or name it with --time COLUMN%s",
            model->dt, cadence->unit ? "" : " and the model's unit with --time-unit UNIT");
        return contradiction(column, model->dt, cadence->unit, advice, error);
    }
    const bool same = is_even(column) && agrees(column, model->dt, cadence->unit);
    const bool named = odl_text_time_name(column->timed->roles->names.time) >= ODL_NAMED_T;
    cadence->by_column = !same || (named && !column->coarse);
    return ODL_OK;
}

odl_status odl_cadence_weigh(const odl_pieces *timed, const odl_table_options *options,
                             odl_cadence *cadence, odl_error *error) {
    steps column;
    ODL_TRY(measure(timed, &column, error));
    if (column.usual == 0)
        return ODL_OK;
    return options->columns.dt > 0 ? weigh_given(&column, &options->columns, cadence, error)
                                   : weigh_inherited(&column, options, cadence, error);
}
