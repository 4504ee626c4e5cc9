#include "data/table.h"

#include "base/numbers.h"
#include "data/split.h"
#include "data/text.h"

odl_table_options odl_table_options_defaults(void) {
    return (odl_table_options){.end_row = SIZE_MAX, .state_rows = SIZE_MAX};
}

/* 0 if the name is NULL or means no separator. */
static char separator_named(const char *name) {
    if (!name)
        return '\0';
    if (g_ascii_strcasecmp(name, "tab") == 0 || strcmp(name, "\\t") == 0)
        return '\t';
    if (g_ascii_strcasecmp(name, "space") == 0)
        return ' ';
    const bool fits = name[0] == '\t' || name[0] == ' ' ||
                      (g_ascii_ispunct(name[0]) && !strchr("\".+-", name[0]));
    return fits && name[1] == '\0' ? name[0] : '\0';
}

static odl_status check_count(const char *what, size_t asked, size_t needed, odl_error *error) {
    if (asked == 0 || asked == needed)
        return ODL_OK;
    return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "--%s names %zu columns, but the model has %zu",
                    what, asked, needed);
}

static const char *misuse(const char *const *paths, size_t count,
                          const odl_table_options *options) {
    size_t standard_inputs = 0;
    for (size_t f = 0; f < count; f++)
        standard_inputs += strcmp(paths[f], "-") == 0;
    if (count == 0)
        return "there is no data file to read";
    if (standard_inputs > 1)
        return "standard input can be read only once";
    if (!isfinite(options->columns.dt) || options->columns.dt < 0)
        return "--dt must be a positive number";
    if (options->columns.time && options->columns.dt > 0)
        return "give --time or --dt, not both";
    if (options->first_row >= options->end_row)
        return "--rows A:B needs A below B";
    if (options->separator && !separator_named(options->separator))
        return "--separator must be tab, space, or one character such as ; or |";
    if (options->decimal && strcmp(options->decimal, ".") != 0 &&
        strcmp(options->decimal, ",") != 0)
        return "--decimal must be . or ,";
    if (options->date_order && !odl_date_order_named(options->date_order))
        return "--date-order must be dmy, mdy or ymd";
    return NULL;
}

static odl_status check_options(const char *const *paths, size_t count,
                                const odl_table_options *options, odl_error *error) {
    const char *complaint = misuse(paths, count, options);
    if (complaint)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "%s", complaint);
    if (!options->model)
        return ODL_OK;
    ODL_TRY(
        check_count("states", options->columns.state_count, options->model->state_count, error));
    return check_count("inputs", options->columns.input_count, options->model->input_count, error);
}

/* The first file names the table's columns. */
static odl_status adopt_columns(odl_table *table, const odl_sheet *sheet, const odl_roles *roles,
                                bool calendar, odl_error *error) {
    odl_arena *arena = &table->arena;
    odl_unused_column *unused = ODL_NEW(arena, odl_unused_column, roles->unused_count);
    for (size_t u = 0; unused && u < roles->unused_count; u++)
        unused[u] = (odl_unused_column){odl_arena_copy_text(arena, roles->unused[u].name),
                                        roles->unused[u].reason};
    table->info = (odl_table_info){unused, roles->unused_count, calendar};
    if (roles->date != ODL_NO_COLUMN)
        table->date = odl_arena_copy_text(arena, sheet->header.names[roles->date]);
    return odl_data_create(&roles->names, &table->data, error);
}

static odl_status add_sheet(odl_table *table, odl_sheet *sheet, const odl_table_options *options,
                            bool among_files, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_records *records = &sheet->records;
    odl_roles roles;
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    odl_rows rows = {.labels = labels};
    ODL_TRY(odl_header_find(records, separator_named(options->separator), &arena, &sheet->header,
                            error));
    ODL_TRY(odl_scan_take(records, &sheet->header, options->end_row, &arena, &sheet->scan, error));
    ODL_TRY(odl_roles_assign(sheet, &options->columns, options->model, &arena, &roles, error));
    ODL_TRY(odl_rows_read(sheet, &roles, options, &arena, table, &rows, error));
    if (!table->data)
        ODL_TRY(adopt_columns(table, sheet, &roles, rows.calendar, error));
    const bool has_date = roles.date != ODL_NO_COLUMN;
    if (rows.calendar != table->info.calendar_time || has_date != (table->date != NULL))
        return ODL_FAIL(error, ODL_ERROR_DATA, "%s does not give its times as the first file does",
                        records->lines.name);
    table->files[table->file_count++] =
        (odl_table_file){.rows = rows.count,
                         .first_series = odl_data_describe(table->data).series_count,
                         .series = labels->len > 1 ? odl_arena_copy(&table->arena, rows.series,
                                                                    rows.count, sizeof *rows.series)
                                                   : NULL,
                         .time_cells = (size_t)(roles.time != ODL_NO_COLUMN) + has_date};
    if (table->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    return odl_split_rows(sheet, &roles, &rows, options->state_rows, among_files, table->data,
                          error);
}

static odl_status add_files(odl_table *table, const char *const *paths, size_t count,
                            odl_table_options options, odl_error *error) {
    odl_columns first;
    for (size_t f = 0; f < count; f++) {
        odl_sheet sheet;
        odl_status status = odl_records_open(&sheet.records, paths[f], options.encoding, error);
        if (status == ODL_OK)
            status = add_sheet(table, &sheet, &options, count > 1, error);
        odl_records_close(&sheet.records);
        ODL_TRY(status);
        /* Later files are read as if for a model of the first. */
        first = odl_data_describe(table->data).columns;
        if (!first.series && options.model)
            first.series = options.model->series;
        options.model = &first;
        options.columns.state_count = options.columns.input_count = 0;
    }
    return ODL_OK;
}

odl_status odl_table_read(const char *const *paths, size_t count, const odl_table_options *options,
                          odl_table **table, odl_error *error) {
    *table = NULL;
    ODL_TRY(check_options(paths, count, options, error));
    odl_arena arena = {0};
    odl_table *created = ODL_NEW(&arena, odl_table, 1);
    odl_table_file *files = ODL_NEW(&arena, odl_table_file, count);
    if (arena.failed) {
        odl_arena_release(&arena);
        return ODL_OUT_OF_MEMORY(error);
    }
    *created = (odl_table){.arena = arena, .files = files};
    const odl_status status = add_files(created, paths, count, *options, error);
    if (status == ODL_OK)
        *table = created;
    else
        odl_table_free(created);
    return status;
}

void odl_table_free(odl_table *table) {
    if (!table)
        return;
    odl_data_free(table->data);
    odl_buffer_release(&table->spellings);
    odl_arena_release(&table->arena);
}

const odl_data *odl_table_data(const odl_table *table) {
    return table->data;
}

odl_table_info odl_table_describe(const odl_table *table) {
    return table->info;
}
