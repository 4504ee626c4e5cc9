#include "linear/sample.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/watch.h"
#include "linear/tuning.h"

size_t odl_record_length(const odl_linear_record *record) {
    return record->end > record->first ? record->end - record->first : 0;
}

size_t odl_linear_rows(const odl_linear_problem *problem) {
    size_t rows = 0;
    for (size_t r = 0; r < problem->record_count; r++)
        rows += odl_record_length(&problem->records[r]);
    return rows;
}

/* The root mean square of an output less the mean of its values `lag` rows before and after. NaN if
 * too few rows have all three, because cells are missing or records are short. */
static double roughness(const odl_linear_problem *problem, size_t output, size_t lag) {
    const size_t m = problem->outputs;
    double squares = 0, count = 0;
    for (size_t r = 0; r < problem->record_count; r++) {
        const odl_linear_record *record = &problem->records[r];
        for (size_t row = record->first + lag; row + lag < record->end; row++) {
            const double *y = record->outputs + row * m + output;
            const double bend = *y - (*(y - lag * m) + y[lag * m]) / 2;
            squares += isnan(bend) ? 0 : bend * bend;
            count += !isnan(bend);
        }
    }
    return count > (1 - THINNING_MISSING) * (double)odl_linear_rows(problem) ? sqrt(squares / count)
                                                                             : NAN;
}

/* Tries rising factors, since a periodic output looks smooth again at its period. */
static size_t choose_thinning(const odl_linear_problem *problem, size_t most) {
    for (size_t o = 0; most > 1 && o < problem->outputs; o++) {
        const double allowed = roughness(problem, o, 1) + THINNING_ERROR;
        size_t thinning = 1;
        while (thinning < most) {
            const size_t next = odl_min(thinning + odl_divide_up(thinning, 3), most);
            if (!(roughness(problem, o, next) <= allowed))
                break;
            thinning = next;
        }
        most = thinning;
    }
    return most;
}

/* Cuts the records into chunks, and takes one whenever those taken fall short of their share. */
static void keep_pieces(odl_linear_problem *problem, size_t kept_rows, odl_arena *arena) {
    const size_t longest = odl_divide_up(kept_rows, PIECES), rows = odl_linear_rows(problem);
    odl_linear_record *pieces =
        ODL_NEW(arena, odl_linear_record, problem->record_count + rows / longest);
    size_t count = 0;
    double owed = 0;
    for (size_t r = 0; pieces && r < problem->record_count; r++) {
        const odl_linear_record *record = &problem->records[r];
        const size_t length = odl_record_length(record), chunks = odl_divide_up(length, longest);
        bool joins = false;
        for (size_t chunk = 0; chunk < chunks; chunk++) {
            const size_t first = record->first + chunk * length / chunks;
            const size_t end = record->first + (chunk + 1) * length / chunks;
            owed += (double)(end - first) * (double)kept_rows / (double)rows;
            if (owed > 0 && !joins) {
                pieces[count] = *record;
                pieces[count++].first = first;
            }
            joins = owed > 0;
            if (joins) {
                pieces[count - 1].end = end;
                owed -= (double)(end - first);
            }
        }
    }
    problem->records = pieces;
    problem->record_count = count;
}

static double longest_span(const odl_linear_problem *problem, double least) {
    for (size_t r = 0; r < problem->record_count; r++) {
        const odl_linear_record *record = &problem->records[r];
        if (odl_record_length(record) > 0)
            least = fmax(least, record->times[record->end - 1] - record->times[record->first]);
    }
    return least;
}

odl_sample *odl_sample_pieces(const odl_linear_problem *problem, size_t thinning, size_t most_rows,
                              odl_arena *arena) {
    odl_sample sample = {
        .problem = *problem, .thinning = thinning, .step = (double)thinning * problem->interval};
    if (odl_linear_rows(problem) / thinning > most_rows)
        keep_pieces(&sample.problem, most_rows * thinning, arena);
    sample.span = longest_span(&sample.problem, sample.step);
    sample.record_span = longest_span(problem, sample.step);
    return odl_arena_copy(arena, &sample, 1, sizeof sample);
}

odl_sample *odl_sample_create(const odl_linear_problem *problem, size_t most_rows,
                              odl_arena *arena) {
    const size_t needed = odl_max(odl_divide_up(odl_linear_rows(problem), most_rows), 1);
    return odl_sample_pieces(problem, choose_thinning(problem, needed), most_rows, arena);
}

odl_status odl_linear_explain(odl_status status, odl_error *error) {
    if (status == ODL_ERROR_MEMORY)
        return ODL_OUT_OF_MEMORY(error);
    return status == ODL_CANCELLED ? odl_check_stop(error) : status;
}
