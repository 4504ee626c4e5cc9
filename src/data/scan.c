#include "data/scan.h"

#include "base/numbers.h"
#include "data/number.h"
#include "data/text.h"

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
    tally->numbers++;
    tally->fractions += (point && !as[0].whole) || (comma && !as[1].whole);
    if (point != comma) {
        tally->only_with[comma]++;
        tally->groups_with[comma] |= as[comma].grouped;
    } else if (as[0].grouped || as[1].grouped) {
        keep_first(&tally->twofold[as[0].grouped], seen, arena);
    }
    return true;
}

static void tally_cell(odl_tally *tally, odl_witness seen, odl_arena *arena) {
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
}

odl_status odl_scan_take(odl_records *records, const odl_header *header, size_t end_row,
                         odl_arena *arena, odl_scan *scan, odl_error *error) {
    *scan = (odl_scan){.columns = ODL_NEW(arena, odl_tally, header->width)};
    for (size_t c = 0; scan->columns && c < header->width; c++)
        scan->columns[c].named_date = g_ascii_strcasecmp(header->names[c], "date") == 0;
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
            tally_cell(&scan->columns[c], (odl_witness){row.line, row.cells[c]}, arena);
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

odl_status odl_sheet_bad_cell(const odl_sheet *sheet, size_t column, odl_witness witness,
                              const char *complaint, odl_error *error) {
    return ODL_FAIL_AT(error, ODL_ERROR_DATA, &sheet->records.lines, witness.line,
                       ", column %s: \"%s\" %s", odl_text_excerpt(sheet->header.names[column]).text,
                       odl_text_excerpt(witness.cell).text, complaint);
}

odl_status odl_sheet_decimal_mark(const odl_sheet *sheet, const size_t *columns, size_t count,
                                  char *decimal, odl_error *error) {
    size_t points = 0, commas = 0;
    for (size_t i = 0; i < count; i++) {
        points += sheet->scan.columns[columns[i]].only_with[0];
        commas += sheet->scan.columns[columns[i]].only_with[1];
    }
    const bool comma = commas > points;
    *decimal = comma ? ',' : '.';
    /* Semicolons are the habit of places where a point parts thousands. */
    const bool unsettled = points + commas == 0 && sheet->records.separator == ';';
    for (size_t i = 0; i < count; i++) {
        const odl_tally *tally = &sheet->scan.columns[columns[i]];
        /* The other mark parts thousands only in a column that proves it: it may be a slip. */
        odl_witness doubt = tally->groups_with[comma] ? (odl_witness){0} : tally->twofold[!comma];
        if (unsettled && doubt.line == 0)
            doubt = tally->twofold[0];
        if (doubt.line > 0)
            return odl_sheet_bad_cell(sheet, columns[i], doubt,
                                      "is ambiguous: its mark could be decimal or between "
                                      "thousands; give --decimal . or --decimal ,",
                                      error);
    }
    return ODL_OK;
}

odl_status odl_sheet_date_order(const odl_sheet *sheet, size_t column, unsigned *order,
                                odl_error *error) {
    const odl_tally *tally = &sheet->scan.columns[column];
    const size_t most =
        odl_max(tally->in_order[0], odl_max(tally->in_order[1], tally->in_order[2]));
    unsigned orders = 0;
    for (unsigned o = 0; o < 3; o++)
        orders |= (unsigned)(tally->in_order[o] == most) << o;
    *order = orders & -orders;
    /* Only a date in digits whose year is not plainly first has an order to doubt, and one with
     * points between its parts has the day first. */
    const char *cell = tally->first_stamp.cell;
    const size_t digits = strspn(cell, "0123456789");
    const bool doubtful = digits >= 1 && digits <= 2 && strchr("/-.", cell[digits]) &&
                          g_ascii_isdigit(cell[digits + 1]) &&
                          !(cell[digits] == '.' && *order == ODL_DMY);
    if (doubtful && orders != *order)
        return odl_sheet_bad_cell(sheet, column, tally->first_stamp,
                                  "is ambiguous: no date shows which part is the day and which "
                                  "the month; give --date-order dmy, mdy or ymd",
                                  error);
    return ODL_OK;
}
