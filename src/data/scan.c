#include "data/scan.h"

#include "base/numbers.h"
#include "data/number.h"

/* An index of whole numbers labels rows, unless all lie between these. */
enum { FIRST_YEAR = 1600, LAST_YEAR = 2200 };

static void keep_first(odl_witness *kept, odl_witness seen, odl_arena *arena) {
    if (kept->line == 0)
        *kept = (odl_witness){seen.line, odl_arena_copy_text(arena, seen.cell)};
}

static bool tally_number(odl_tally *tally, odl_witness seen, odl_arena *arena) {
    odl_number as[2];
    const bool point = odl_number_scan(seen.cell, '.', &as[0]);
    const bool comma = odl_number_scan(seen.cell, ',', &as[1]);
    if (!point && !comma)
        return false;
    if (tally->years == tally->numbers++)
        tally->years +=
            g_ascii_string_to_unsigned(seen.cell, 10, FIRST_YEAR, LAST_YEAR, NULL, NULL) != 0;
    tally->fractions += (point && !as[0].whole) || (comma && !as[1].whole);
    if (point != comma) {
        tally->only_with[comma]++;
        tally->groups_with[comma] |= as[comma].grouped;
    } else if (as[0].grouped || as[1].grouped) {
        keep_first(&tally->twofold[as[0].grouped], seen, arena);
    }
    return true;
}

static void tally_clock(odl_tally *tally, odl_witness seen, odl_arena *arena) {
    enum { LAST_HOUR = 24 };
    const char *colon = seen.cell + strspn(seen.cell, "0123456789");
    if (*colon != ':')
        return;
    tally->watch_times += strpbrk(colon, ".,") && !strchr(colon + 1, ':');
    if (!odl_stamp_is_pair(seen.cell))
        return;
    tally->pairs++;
    if (g_ascii_strtoull(seen.cell, NULL, 10) > LAST_HOUR)
        keep_first(&tally->long_pair, seen, arena);
}

void odl_tally_cell(odl_tally *tally, odl_witness seen, odl_arena *arena) {
    if (*seen.cell)
        tally->last_line = seen.line;
    const bool is_date = tally->named_date && odl_stamp_orders(seen.cell) != 0;
    if (!is_date && (tally_number(tally, seen, arena) || odl_is_missing(seen.cell)))
        return;
    const unsigned orders = odl_stamp_orders(seen.cell);
    if (orders == 0) {
        tally->words++;
        tally->near_numbers += odl_resembles_number(seen.cell);
        return;
    }
    tally->stamps++;
    for (size_t o = 0; o < 3; o++)
        tally->in_order[o] += orders >> o & 1;
    keep_first(&tally->first_stamp, seen, arena);
    tally_clock(tally, seen, arena);
}

odl_scan odl_scan_create(const odl_header *header, odl_arena *arena) {
    const odl_scan scan = {.columns = ODL_NEW(arena, odl_tally, header->width)};
    for (size_t c = 0; scan.columns && c < header->width; c++)
        scan.columns[c].named_date = g_ascii_strcasecmp(header->names[c], "date") == 0;
    return scan;
}

odl_status odl_scan_take(odl_records *records, const odl_header *header, size_t end_row,
                         odl_arena *arena, odl_scan *scan, odl_error *error) {
    *scan = odl_scan_create(header, arena);
    ODL_TRY(odl_records_restart(records, records->separator, header->lines, error));
    while (!arena->failed && scan->filled_rows < end_row) {
        odl_record row;
        ODL_TRY(odl_records_next(records, &row, error));
        if (row.count == 0)
            break;
        if (row.comment)
            continue;
        if (++scan->rows > ODL_MAX_ROWS)
            return ODL_FAIL_AT(error, ODL_ERROR_LIMIT, &records->lines, row.line,
                               ": a table may have at most %d rows", ODL_MAX_ROWS);
        scan->filled_rows += row.extent > 0;
        for (size_t c = 0; c < odl_min(row.extent, header->width); c++)
            odl_tally_cell(&scan->columns[c], (odl_witness){row.line, row.cells[c]}, arena);
    }
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

odl_content odl_tally_content(const odl_tally *tally) {
    if (tally->stamps > tally->numbers)
        return ODL_STAMPS;
    if (tally->numbers > 0 || 2 * tally->near_numbers > tally->words)
        return ODL_NUMBERS;
    return tally->words > 0 ? ODL_WORDS : ODL_EMPTY;
}
