#include "data/frame.h"

#include "base/numbers.h"
#include "data/text.h"
#include "data/units.h"

#include <inttypes.h>

static const int64_t missing = INT64_MIN;

static int64_t whole_at(const odl_frame_column *column, size_t row) {
    return ((const int64_t *)column->cells)[row];
}

static bool holds_dates(const odl_frame_column *column) {
    return column->type == ODL_CELLS_DATES || column->type == ODL_CELLS_ZONED_DATES;
}

bool odl_frame_stamp(const odl_frame_column *column, size_t row, odl_stamp *stamp) {
    if (!holds_dates(column) || whole_at(column, row) == missing)
        return false;
    const int64_t ticks = whole_at(column, row);
    const int64_t a_second = (int64_t)odl_time_convert(1, ODL_SECONDS, column->unit);
    const bool zoned = column->type == ODL_CELLS_ZONED_DATES;
    *stamp = (odl_stamp){.kind = zoned ? ODL_TIME_ZONED_DATES : ODL_TIME_DATES,
                         .seconds = ticks / a_second,
                         .nanoseconds = ticks % a_second * (ODL_NANOSECONDS_A_SECOND / a_second),
                         .zone = zoned ? column->zone : 0};
    /* So far from 1970, differences of seconds could overflow. */
    return llabs(stamp->seconds) < INT64_MAX / 4;
}

const char *odl_frame_text(const odl_sheet *sheet, size_t column, size_t row, odl_spelling *room) {
    const odl_frame_column *from = &sheet->frame.columns[column];
    odl_stamp stamp;
    if (from->type == ODL_CELLS_OTHER || isnan(odl_frame_number(from, row)))
        return "";
    if (from->type == ODL_CELLS_WORDS)
        return sheet->words[column][whole_at(from, row)];
    if (odl_frame_stamp(from, row, &stamp)) {
        const odl_time_notation notation = odl_stamp_notation(stamp);
        g_strlcpy(room->text, odl_time_format(&notation, 0).text, sizeof room->text);
    } else if (from->type == ODL_CELLS_REALS || from->type == ODL_CELLS_DURATIONS) {
        *room = odl_number_spell(odl_frame_number(from, row));
    } else {
        g_snprintf(room->text, sizeof room->text, "%" PRId64, whole_at(from, row));
    }
    return room->text;
}

static odl_status check_column(const odl_frame_column *column, size_t rows, odl_error *error) {
    const bool timed = holds_dates(column) || column->type == ODL_CELLS_DURATIONS;
    bool sound = column->type <= ODL_CELLS_OTHER &&
                 (!timed || (column->unit >= ODL_NANOSECONDS && column->unit <= ODL_SECONDS));
    for (size_t r = 0; sound && column->type == ODL_CELLS_WORDS && r < rows; r++)
        sound =
            whole_at(column, r) == missing || (uint64_t)whole_at(column, r) < column->word_count;
    if (sound)
        return ODL_OK;
    return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                    "column %s has no such type or unit, or a cell points past its words",
                    odl_text_excerpt(column->name).text);
}

/* Gives [word_count] texts without surrounding spaces. */
static const char **split_words(const odl_frame_column *column, odl_arena *arena) {
    size_t bytes = 0;
    for (size_t w = 0; w < column->word_count; w++)
        bytes += strlen(column->words + bytes) + 1;
    char *next = odl_arena_copy(arena, column->words, bytes, 1);
    const char **words = ODL_NEW(arena, const char *, column->word_count);
    for (size_t w = 0; words && w < column->word_count; w++) {
        char *word = next;
        next += strlen(word) + 1;
        words[w] = g_strstrip(word);
    }
    return words;
}

/* Each word counts once, however often it is used. */
static void tally_words(const odl_sheet *sheet, size_t c, odl_tally *tally, odl_arena *arena) {
    const odl_frame_column *column = &sheet->frame.columns[c];
    bool *counted = ODL_NEW(arena, bool, column->word_count);
    for (size_t r = 0; counted && r < sheet->frame.rows; r++) {
        const int64_t word = whole_at(column, r);
        if (word == missing)
            continue;
        if (!counted[word])
            odl_tally_cell(tally, (odl_witness){r + 1, sheet->words[c][word]}, arena);
        counted[word] = true;
        tally->last_line = r + 1;
    }
}

/* The witness is the first date with a time of day, if there is one, so that the column does not
 * pass for the days that go with a column of clock times. */
static void tally_dates(const odl_sheet *sheet, size_t c, odl_tally *tally, odl_arena *arena) {
    size_t witness = 0;
    for (size_t r = 0; r < sheet->frame.rows; r++) {
        odl_stamp stamp;
        if (!odl_frame_stamp(&sheet->frame.columns[c], r, &stamp))
            continue;
        witness = r;
        tally->stamps++;
        if (stamp.seconds % ODL_SECONDS_A_DAY != 0 || stamp.nanoseconds != 0)
            break;
    }
    odl_spelling room;
    const char *cell = odl_frame_text(sheet, c, witness, &room);
    tally->first_stamp = (odl_witness){witness + 1, odl_arena_copy_text(arena, cell)};
}

static void tally_numbers(const odl_frame_column *column, size_t rows, odl_tally *tally) {
    /* Flags count as words, so that they are no states unless they are asked for. */
    size_t *count = column->type == ODL_CELLS_FLAGS ? &tally->words : &tally->numbers;
    for (size_t r = 0; r < rows; r++) {
        const double number = odl_frame_number(column, r);
        if (isnan(number))
            continue;
        ++*count;
        tally->fractions += tally->fractions == 0 && number != floor(number);
        tally->last_line = r + 1;
    }
}

static void survey_column(odl_sheet *sheet, size_t c, odl_arena *arena) {
    const odl_frame_column *column = &sheet->frame.columns[c];
    odl_tally *tally = &sheet->scan.columns[c];
    if (column->type == ODL_CELLS_WORDS) {
        sheet->words[c] = split_words(column, arena);
        tally_words(sheet, c, tally, arena);
    } else if (holds_dates(column)) {
        tally_dates(sheet, c, tally, arena);
    } else if (column->type != ODL_CELLS_OTHER) {
        tally_numbers(column, sheet->frame.rows, tally);
    }
}

odl_status odl_frame_survey(odl_sheet *sheet, odl_arena *arena, odl_error *error) {
    const odl_frame *frame = &sheet->frame;
    if (frame->rows == 0)
        return ODL_FAIL(error, ODL_ERROR_DATA, "%s has no rows", sheet->name);
    if (frame->rows > ODL_MAX_ROWS || frame->column_count > ODL_TABLE_MAX_COLUMNS)
        return ODL_FAIL(error, ODL_ERROR_LIMIT,
                        "%s: a table may have at most %d rows and %d columns", sheet->name,
                        ODL_MAX_ROWS, ODL_TABLE_MAX_COLUMNS);
    sheet->header = odl_header_create(frame->column_count, arena);
    for (size_t c = 0; !arena->failed && c < frame->column_count; c++) {
        ODL_TRY(check_column(&frame->columns[c], frame->rows, error));
        odl_header_name(&sheet->header, c, frame->columns[c].name, arena);
    }
    sheet->words = ODL_NEW(arena, const char **, frame->column_count);
    sheet->scan = odl_scan_create(&sheet->header, arena);
    sheet->scan.rows = sheet->scan.filled_rows = frame->rows;
    for (size_t c = 0; !arena->failed && c < frame->column_count; c++)
        survey_column(sheet, c, arena);
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}
