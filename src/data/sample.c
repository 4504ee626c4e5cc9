#include "data/sample.h"

#include "base/numbers.h"
#include "data/number.h"
#include "data/stamp.h"

/* The sample ends at whichever comes first. */
enum { MOST_ROWS = 2000, MOST_VALUE_ROWS = 400, MOST_BYTES = 4 << 20 };

/* The later ones are more likely to turn up inside cells. */
static const char separators[] = {'\t', ';', '|', ',', ' '};

bool odl_is_value(const char *cell) {
    return odl_is_number(cell) || odl_stamp_orders(cell) != 0;
}

bool odl_record_has_value(const odl_record *record) {
    for (size_t c = 0; c < record->extent; c++)
        if (odl_is_value(record->cells[c]))
            return true;
    return false;
}

static odl_record copy_record(const odl_records *records, odl_record record, odl_arena *arena) {
    const char *text = odl_arena_copy(arena, records->text->str, records->text->len, 1);
    const char **cells = ODL_NEW(arena, const char *, record.count);
    for (size_t c = 0; !arena->failed && c < record.count; c++)
        cells[c] = text + (record.cells[c] - records->text->str);
    record.cells = cells;
    return record;
}

static odl_status read_sample(odl_records *records, char separator, odl_arena *arena,
                              odl_sample *sample, odl_error *error) {
    *sample = (odl_sample){ODL_NEW(arena, odl_record, MOST_ROWS), 0};
    ODL_TRY(odl_records_restart(records, separator, 0, error));
    size_t value_rows = 0, comments = 0, bytes = 0;
    while (sample->count < MOST_ROWS && value_rows < MOST_VALUE_ROWS && bytes < MOST_BYTES) {
        odl_record record;
        ODL_TRY(odl_records_next(records, &record, error));
        if (record.count == 0)
            break;
        if (record.extent == 0)
            continue;
        const odl_record copy = copy_record(records, record, arena);
        if (arena->failed)
            return ODL_OUT_OF_MEMORY(error);
        /* Of a run of comments, only the last two can be a header and its units. */
        comments = record.comment ? comments + 1 : 0;
        if (comments > 2) {
            sample->count--;
            sample->rows[sample->count - 1] = sample->rows[sample->count];
        }
        sample->rows[sample->count++] = copy;
        value_rows += !record.comment && odl_record_has_value(&record);
        bytes += records->text->len;
    }
    return ODL_OK;
}

/* Such as "5;1", which the wrong separator leaves of "0,5;1,5". */
static bool is_run_together(const char *cell) {
    return cell[strspn(cell, "0123456789+-.eE\t;|, ")] == '\0' && strpbrk(cell, "\t;|, ") &&
           !odl_is_value(cell);
}

/* Two points for each row that falls cleanly into cells, and one if any falls apart at all. */
static size_t score_sample(const odl_sample *sample) {
    size_t clean_rows = 0;
    bool splits = false;
    for (size_t r = 0; r < sample->count; r++) {
        const odl_record *row = &sample->rows[r];
        if (row->comment || row->count < 2 || !odl_record_has_value(row))
            continue;
        splits = true;
        size_t c = 0;
        while (c < row->extent && !is_run_together(row->cells[c]))
            c++;
        clean_rows += c == row->extent;
    }
    return 2 * clean_rows + splits;
}

/* The first separator that does more than half as well as the best, or a comma. */
static char choose_separator(odl_records *records) {
    size_t scores[sizeof separators], best = 0;
    for (size_t s = 0; s < sizeof separators; s++) {
        ODL_SCOPED_ARENA(arena);
        odl_sample sample;
        /* A failure under the separator that is chosen comes up again. */
        (void)read_sample(records, separators[s], &arena, &sample, NULL);
        scores[s] = score_sample(&sample);
        best = odl_max(best, scores[s]);
    }
    for (size_t s = 0; s < sizeof separators; s++)
        if (2 * scores[s] > best)
            return separators[s];
    return ',';
}

odl_status odl_sample_take(odl_records *records, char separator, odl_arena *arena,
                           odl_sample *sample, odl_error *error) {
    if (!separator)
        separator = choose_separator(records);
    return read_sample(records, separator, arena, sample, error);
}
