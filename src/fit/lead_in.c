#include "fit/lead_in.h"

#include "base/random.h"
#include "fit/tuning.h"
#include "fit/variation.h"

static size_t rows_before_move(const odl_linear_record *record, size_t inputs) {
    size_t cell = inputs;
    /* Scaled inputs span two spreads or more. */
    while (cell < record->end * inputs &&
           fabs(record->inputs[cell] - record->inputs[cell % inputs]) <= 2 * ODL_LEAST_MOVE)
        cell++;
    return cell / inputs;
}

/* The mean of an output's first `rows`, or NaN if it is missing there or varies by more than its
 * noise. */
static double level_of(const odl_linear_record *record, size_t outputs, size_t output, size_t rows,
                       double noise) {
    double mean = 0, variance = 0;
    for (size_t r = 0; r < rows; r++)
        mean += record->outputs[r * outputs + output] / (double)rows;
    for (size_t r = 0; r < rows; r++)
        variance += odl_square(record->outputs[r * outputs + output] - mean) / (double)(rows - 1);
    return sqrt(variance) <= ODL_SCATTER_AT_REST * noise + ODL_EXACT_SCORE ? mean : NAN;
}

/* values [rows][width], after `lead` copies of `row` [width]. */
static double *with_lead(const double *values, size_t rows, size_t width, size_t lead,
                         const double *row, odl_arena *arena) {
    double *all = ODL_NEW(arena, double, ((lead + rows) * width));
    for (size_t r = 0; all && r < lead + rows; r++)
        odl_copy(all + r * width, r < lead ? row : values + (r - lead) * width, width);
    return all;
}

/* The new rows have the outputs' noises [outputs], or a model of the noise would take them for
 * exact. */
static bool add_lead_in(const odl_linear_problem *problem, const double *noises, odl_random *random,
                        odl_linear_record *record, odl_arena *arena) {
    const size_t m = problem->outputs, k = problem->inputs;
    const size_t still = rows_before_move(record, k), rows = record->rows, lead = rows / 2;
    double levels[ODL_MAX_STATES];
    if (record->first > 0 || still < ODL_FEWEST_ROWS_AT_REST)
        return false;
    for (size_t i = 0; i < m; i++)
        if (isnan(levels[i] = level_of(record, m, i, still, noises[i])))
            return false;
    double *times = with_lead(record->times, rows, 1, lead, record->times, arena);
    double *outputs = with_lead(record->outputs, rows, m, lead, levels, arena);
    const double *inputs = with_lead(record->inputs, rows, k, lead, record->inputs, arena);
    for (size_t r = 0; times && outputs && r < lead; r++) {
        times[r] -= (double)(lead - r) * problem->interval;
        for (size_t i = 0; i < m; i++)
            outputs[r * m + i] += noises[i] * odl_random_normal(random);
    }
    *record = (odl_linear_record){lead + rows, 0, lead + record->end, times, outputs, inputs};
    return true;
}

bool odl_add_lead_ins(const odl_training *training, odl_linear_problem *problem, odl_arena *arena) {
    if (!training->is_step_test || problem->record_count == 0 || arena->failed)
        return false;
    odl_linear_record *records =
        odl_arena_copy(arena, problem->records, problem->record_count, sizeof *records);
    double noises[ODL_MAX_STATES];
    for (size_t i = 0; i < problem->outputs; i++) {
        const odl_column_record *column = &training->blank->records[i];
        noises[i] = odl_column_roughness(training->data, i, column->logarithmic, 1) / column->scale;
    }
    odl_random random = odl_random_seeded(0, 0);
    bool has_any = false;
    for (size_t s = 0; records && s < problem->record_count; s++)
        has_any |= add_lead_in(problem, noises, &random, &records[s], arena);
    problem->records = records;
    return has_any;
}
