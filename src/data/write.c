#include "base/error.h"
#include "base/output.h"
#include "data/cursor.h"
#include "data/data.h"
#include "data/text.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

/* Rows go out as they are made, so that no table's text is ever whole in memory. */
typedef struct writer {
    odl_output output;
    bool in_row;
    const odl_series *labelled;
    char *label; /* of that */
} writer;

static odl_status begin(writer *csv, const char *path, odl_error *error) {
    *csv = (writer){0};
    return odl_output_open(&csv->output, path ? path : "-", error);
}

static odl_status finish(writer *csv, odl_error *error) {
    g_free(csv->label);
    return odl_output_close(&csv->output, error);
}

static void put_bare(writer *csv, const char *text) {
    odl_output_add(&csv->output, ",", csv->in_row);
    odl_output_add(&csv->output, text, strlen(text));
    csv->in_row = true;
}

static void end_row(writer *csv) {
    odl_output_add(&csv->output, "\n", 1);
    csv->in_row = false;
}

/* An apostrophe keeps a spreadsheet from running the text as a formula. Quotes keep it one cell
 * under any separator, and keep it from starting a comment. */
static char *as_cell(const char *text) {
    g_autofree char *clean = odl_text_clean(text);
    GString *cell = g_string_new(clean);
    odl_number number;
    if (odl_text_is_formula(clean) && !odl_number_scan(clean, '.', &number))
        g_string_prepend_c(cell, '\'');
    if (strpbrk(clean, "\",;|") || strspn(clean, "#%/`") > 0) {
        g_string_replace(cell, "\"", "\"\"", 0);
        g_string_append_c(g_string_prepend_c(cell, '"'), '"');
    }
    return g_string_free(cell, FALSE);
}

static void put_text(writer *csv, const char *text) {
    g_autofree char *cell = as_cell(text);
    put_bare(csv, cell);
}

/* A series' rows mostly follow one another, so its label is made once for them. */
static void put_label(writer *csv, const odl_series *series) {
    if (series != csv->labelled) {
        g_free(csv->label);
        csv->label = as_cell(series->name);
        csv->labelled = series;
    }
    put_bare(csv, csv->label);
}

static void put_number(writer *csv, double value) {
    put_bare(csv, odl_number_spell(value).text);
}

static void put_numbers(writer *csv, const double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        put_number(csv, values[i]);
}

static void put_names(writer *csv, const odl_columns *columns) {
    put_text(csv, columns->time ? columns->time : "t");
    for (size_t s = 0; s < columns->state_count; s++)
        put_text(csv, columns->states[s]);
}

/* NULL if the data needs no series column. */
static const char *series_heading(const odl_data_info *info) {
    return info->columns.series ? info->columns.series : info->series_count > 1 ? "series" : NULL;
}

static void put_spelling(writer *csv, const char *spelling) {
    if (strchr(spelling, ','))
        put_text(csv, spelling);
    else
        put_bare(csv, spelling);
}

odl_status odl_table_write(const odl_table *table, const double *states, const char *path,
                           odl_error *error) {
    const odl_columns columns = odl_data_describe(table->data).columns;
    return odl_table_write_columns(table, columns.states, columns.state_count, states, path, error);
}

odl_status odl_table_write_columns(const odl_table *table, const char *const *names, size_t width,
                                   const double *states, const char *path, odl_error *error) {
    odl_data_info info = odl_data_describe(table->data);
    info.columns.states = names;
    info.columns.state_count = width;
    const char *heading = series_heading(&info);
    ODL_SCOPED_ARENA(arena);
    odl_cursor row = odl_cursor_start(table, &arena);
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    writer csv;
    ODL_TRY(begin(&csv, path, error));
    if (heading)
        put_text(&csv, heading);
    if (table->info.date)
        put_text(&csv, table->info.date);
    put_names(&csv, &info.columns);
    end_row(&csv);
    while (!csv.output.failure && odl_cursor_next(&row)) {
        if (heading)
            put_label(&csv, row.series);
        if (table->info.date)
            put_spelling(&csv, row.date);
        put_spelling(&csv, odl_cursor_time(&row));
        put_numbers(&csv, states + row.place * width, width);
        end_row(&csv);
    }
    return finish(&csv, error);
}

odl_status odl_table_write_data(const odl_data *data, const char *path, odl_error *error) {
    const odl_data_info info = odl_data_describe(data);
    const odl_columns *columns = &info.columns;
    const char *heading = series_heading(&info);
    const size_t time_input = odl_columns_time_input(columns);
    writer csv;
    ODL_TRY(begin(&csv, path, error));
    if (heading)
        put_text(&csv, heading);
    put_names(&csv, columns);
    for (size_t i = 0; i < columns->input_count; i++)
        if (i != time_input)
            put_text(&csv, columns->inputs[i]);
    end_row(&csv);
    for (size_t s = 0; s < info.series_count; s++) {
        const odl_series *series = odl_data_series(data, s);
        for (size_t r = 0; r < series->rows && !csv.output.failure; r++) {
            if (heading)
                put_label(&csv, series);
            put_number(&csv, series->origin + series->times[r]);
            put_numbers(&csv, series->states + r * columns->state_count, columns->state_count);
            for (size_t i = 0; i < columns->input_count; i++)
                if (i != time_input)
                    put_number(&csv, series->inputs[r * columns->input_count + i]);
            end_row(&csv);
        }
    }
    return finish(&csv, error);
}

odl_status odl_table_write_states(const odl_columns *columns, size_t rows, const double *times,
                                  const double *states, const char *path, odl_error *error) {
    writer csv;
    ODL_TRY(begin(&csv, path, error));
    put_names(&csv, columns);
    end_row(&csv);
    for (size_t r = 0; r < rows && !csv.output.failure; r++) {
        put_number(&csv, times[r]);
        put_numbers(&csv, states + r * columns->state_count, columns->state_count);
        end_row(&csv);
    }
    return finish(&csv, error);
}
