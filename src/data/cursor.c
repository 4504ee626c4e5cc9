#include "data/cursor.h"

#include "base/error.h"

#include <glib.h>
#include <string.h>

odl_cursor odl_cursor_start(const odl_table *table, odl_arena *arena) {
    const size_t series_count = odl_data_describe(table->data).series_count;
    return (odl_cursor){.table = table,
                        .file = table->files,
                        .series_taken = ODL_NEW(arena, size_t, series_count),
                        .next_spelling = table->spellings.bytes};
}

static const char *take_spelling(odl_cursor *cursor) {
    const char *spelling = cursor->next_spelling;
    cursor->next_spelling += strlen(spelling) + 1;
    return spelling;
}

bool odl_cursor_next(odl_cursor *cursor) {
    if (cursor->rows_taken == cursor->file->rows) {
        if (cursor->file + 1 == cursor->table->files + cursor->table->file_count)
            return false;
        cursor->file++;
        cursor->rows_taken = 0;
    }
    const odl_table_file *file = cursor->file;
    const size_t row = cursor->rows_taken++;
    const size_t index = file->first_series + (file->series ? file->series[row] : 0);
    cursor->series = odl_data_series(cursor->table->data, index);
    cursor->place = cursor->series->first_row + cursor->series_taken[index]++;
    cursor->date = file->has_date ? take_spelling(cursor) : "";
    cursor->spelling = file->times || file->dt > 0 ? NULL : take_spelling(cursor);
    return true;
}

const char *odl_cursor_time(odl_cursor *cursor) {
    const odl_table_file *file = cursor->file;
    if (cursor->spelling)
        return cursor->spelling;
    const double time = file->times
                            ? file->times[cursor->rows_taken - 1]
                            : (double)(cursor->place - cursor->series->first_row) * file->dt;
    if (file->notation.kind > ODL_TIME_NUMBERS)
        g_strlcpy(cursor->room.text, odl_time_format(&file->notation, time).text,
                  sizeof cursor->room.text);
    else
        cursor->room = odl_number_spell(time);
    return cursor->room.text;
}

odl_status odl_table_lines(const odl_table *table, const size_t *places, size_t count,
                           odl_table_line *lines, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_cursor cursor = odl_cursor_start(table, &arena);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    while (count > 0 && odl_cursor_next(&cursor)) {
        const odl_table_file *file = cursor.file;
        const size_t row = cursor.rows_taken - 1;
        for (size_t k = 0; k < count; k++)
            if (places[k] == cursor.place)
                lines[k] =
                    (odl_table_line){(size_t)(file - table->files),
                                     file->lines ? file->lines[row] : file->first_line + row};
    }
    return ODL_OK;
}

odl_status odl_table_places(const odl_table *table, size_t *places, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_cursor cursor = odl_cursor_start(table, &arena);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    while (odl_cursor_next(&cursor))
        *places++ = cursor.place;
    return ODL_OK;
}

odl_status odl_table_time_cells(const odl_table *table, char **bytes, size_t *size,
                                odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_cursor cursor = odl_cursor_start(table, &arena);
    odl_buffer cells = {.failed = arena.failed};
    while (!cells.failed && odl_cursor_next(&cursor)) {
        const char *time = odl_cursor_time(&cursor);
        if (table->info.date)
            odl_buffer_add(&cells, cursor.date, strlen(cursor.date) + 1);
        odl_buffer_add(&cells, time, strlen(time) + 1);
    }
    if (cells.failed) {
        odl_buffer_release(&cells);
        return ODL_OUT_OF_MEMORY(error);
    }
    *bytes = cells.bytes;
    *size = cells.size;
    return ODL_OK;
}
