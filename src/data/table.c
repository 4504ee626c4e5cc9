#include "data/table.h"

#include "base/numbers.h"
#include "data/cadence.h"
#include "data/text.h"
#include "data/timing.h"
#include "data/units.h"

odl_table_options odl_table_options_defaults(void) {
    return (odl_table_options){.end_row = SIZE_MAX, .state_rows = SIZE_MAX};
}

odl_status odl_table_options_leave_out(odl_table_options *options, size_t first, size_t end,
                                       odl_error *error) {
    const bool takes_all = options->first_row == 0 && options->end_row == SIZE_MAX;
    if (takes_all && first > 0)
        options->end_row = first;
    else if (takes_all && end < SIZE_MAX)
        options->first_row = end;
    if (options->first_row < end && first < options->end_row)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT,
                        "--test-rows overlap the rows to fit, so they would test nothing");
    return ODL_OK;
}

static odl_status check_count(const char *what, size_t asked, size_t needed, odl_error *error) {
    if (asked == 0 || asked == needed)
        return ODL_OK;
    return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "--%s names %zu columns, but the model has %zu",
                    what, asked, needed);
}

static const char *misuse(const odl_table_source *sources, size_t count,
                          const odl_table_options *options) {
    size_t standard_inputs = 0;
    for (size_t f = 0; f < count; f++)
        standard_inputs +=
            !sources[f].frame && !sources[f].text && strcmp(sources[f].name, "-") == 0;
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
    if (options->separator && !odl_separator_named(options->separator))
        return "--separator must be tab, space, or one character such as ; or |";
    if (options->decimal && strcmp(options->decimal, ".") != 0 &&
        strcmp(options->decimal, ",") != 0)
        return "--decimal must be . or ,";
    if (options->date_order && !odl_date_order_named(options->date_order))
        return "--date-order must be dmy, mdy or ymd";
    if (options->clock &&
        !odl_text_is_one_of(options->clock, (const char *[]){"h:mm", "m:ss", NULL}))
        return "--clock must be h:mm or m:ss";
    if ((unsigned)options->columns.time_unit > ODL_YEARS)
        return "there is no such unit of time";
    g_autoptr(GTimeZone) zone = options->zone ? g_time_zone_new_identifier(options->zone) : NULL;
    if (options->zone && !zone)
        return "--zone must be UTC, an offset such as +01:00, or a name from the system's tzdata "
               "such as Europe/Berlin";
    return NULL;
}

static odl_status check_options(const odl_table_source *sources, size_t count,
                                const odl_table_options *options, odl_error *error) {
    const char *complaint = misuse(sources, count, options);
    if (complaint)
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "%s", complaint);
    if (!options->model)
        return ODL_OK;
    ODL_TRY(
        check_count("states", options->columns.state_count, options->model->state_count, error));
    return check_count("inputs", options->columns.input_count, options->model->input_count, error);
}

/* One sheet on its way into a table. */
typedef struct intake {
    odl_sheet sheet;
    odl_table_options options;
    const char *other; /* what to call the options' model */
    odl_arena *arena;
    odl_roles roles;
    odl_cadence cadence;
} intake;

/* Whether a fault in the rival's cells matters, since the user expects it to give the times. */
static bool is_expected(const intake *in, const odl_roles *rival) {
    return in->options.columns.dt == 0 && in->options.model->ignored_interval == 0 &&
           odl_text_time_name(rival->names.time) >= ODL_NAMED_T;
}

/* Reads the times by a column that competes with dt, and weighs the two. */
static odl_status weigh_rival(intake *in, const odl_roles *rival, odl_error *error) {
    odl_roles times_only = *rival;
    times_only.names.state_count = times_only.names.input_count = 0;
    odl_table scratch = {0};
    odl_pieces timed = {.sheet = &in->sheet, .roles = &times_only};
    odl_status status = odl_rows_read(&in->sheet, &times_only, &in->options, &scratch.arena,
                                      &scratch, &timed.rows, error);
    if (status == ODL_OK)
        status = odl_pieces_split(&timed, &in->options, true, &scratch.arena, error);
    if (status == ODL_OK)
        status = odl_cadence_weigh(&timed, &in->options, &in->cadence, error);
    else if (status == ODL_ERROR_DATA && !is_expected(in, rival))
        status = ODL_OK;
    odl_buffer_release(&scratch.spellings);
    odl_arena_release(&scratch.arena);
    return status;
}

static bool is_among_inputs(const odl_columns *asked, const char *name) {
    bool found = false;
    for (size_t i = 0; i < asked->input_count; i++)
        found |= *name         ? odl_same_name(asked->inputs[i], name)
                 : asked->time ? odl_same_name(asked->inputs[i], asked->time)
                               : odl_text_time_name(asked->inputs[i]) >= ODL_NAMED_T;
    return found;
}

/* Adds the columns that the equations name to those that were asked for. */
static odl_status ask_as_equations_do(intake *in, odl_error *error) {
    const odl_header *header = &in->sheet.header;
    odl_columns *asked = &in->options.columns, named = {0};
    const char **chosen = ODL_NEW(in->arena, const char *, header->width + 1);
    const char **inputs = ODL_NEW(in->arena, const char *, asked->input_count + header->width + 1);
    if (in->arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(odl_equations_choose_columns(in->options.equations, header->names, header->width,
                                         ODL_WHICHEVER_IS_TIME, chosen, &named, error));
    if (asked->state_count == 0) {
        asked->states = named.states;
        asked->state_count = named.state_count;
    }
    size_t count = 0;
    for (; count < asked->input_count; count++)
        inputs[count] = asked->inputs[count];
    for (size_t i = 0; i < named.input_count; i++)
        if (!is_among_inputs(asked, named.inputs[i]))
            inputs[count++] = named.inputs[i];
    asked->inputs = inputs;
    asked->input_count = count;
    return ODL_OK;
}

/* Settles which column is what, and whether a column or dt gives the times. */
static odl_status assign_roles(intake *in, odl_error *error) {
    odl_columns *asked = &in->options.columns;
    const odl_columns *model = in->options.model;
    if (in->options.equations && !model)
        ODL_TRY(ask_as_equations_do(in, error));
    ODL_TRY(odl_roles_assign(&in->sheet, asked, model, in->arena, &in->roles, error));
    const bool inherits_unit = asked->dt == 0 && model && model->time_unit;
    in->cadence.unit = inherits_unit ? model->time_unit : asked->time_unit;
    odl_roles rival;
    if (in->roles.names.dt == 0 ||
        !odl_roles_find_rival(&in->sheet, &in->roles, asked, model, in->arena, &rival))
        return ODL_OK;
    ODL_TRY(weigh_rival(in, &rival, error));
    if (in->cadence.by_column)
        in->roles = rival;
    /* The column may have shown the unit of a model that knew none. */
    if (in->cadence.by_column && !inherits_unit)
        asked->time_unit = in->cadence.unit;
    return ODL_OK;
}

/* The first sheet names the table's columns. */
static odl_status adopt_columns(odl_table *table, const intake *in, const odl_pieces *pieces,
                                odl_timing timing, odl_error *error) {
    const odl_roles *roles = &in->roles;
    odl_unused_column *unused = ODL_NEW(&table->arena, odl_unused_column, roles->unused_count);
    for (size_t u = 0; unused && u < roles->unused_count; u++)
        unused[u] =
            (odl_unused_column){odl_arena_copy_text(&table->arena, roles->unused[u].name),
                                odl_arena_copy_text(&table->arena, roles->unused[u].reason)};
    table->info.unused = unused;
    table->info.unused_count = roles->unused_count;
    table->info.calendar_time = pieces->rows.calendar;
    odl_columns columns = roles->names;
    columns.dt = odl_time_convert(columns.dt, timing.written, timing.counted);
    columns.time_kind = pieces->items->notation.kind;
    columns.time_unit = timing.counted;
    columns.ignored_interval = in->cadence.ignored_interval;
    return odl_data_create(&columns, &table->data, error);
}

/* Keeps what it takes to write the rows back, while they are still in their order. */
static void note_rows(odl_table *table, const intake *in, const odl_rows *rows) {
    const odl_roles *roles = &in->roles;
    odl_arena *arena = &table->arena;
    odl_table_file *file = &table->files[table->file_count++];
    *file = (odl_table_file){.rows = rows->count,
                             .first_series = table->data ? table->data->info.series_count : 0,
                             .has_date = roles->date != ODL_NO_COLUMN,
                             .dt = roles->names.dt};
    file->first_line = rows->count > 0 ? rows->lines[0] : 0;
    if (rows->count > 0 && rows->lines[rows->count - 1] != file->first_line + rows->count - 1)
        file->lines = odl_arena_copy(arena, rows->lines, rows->count, sizeof *rows->lines);
    if (rows->label_count > 1)
        file->series = odl_arena_copy(arena, rows->series, rows->count, sizeof *rows->series);
    if (file->has_date && !table->info.date)
        table->info.date = odl_arena_copy_text(arena, in->sheet.header.names[roles->date]);
    if (roles->time != ODL_NO_COLUMN && odl_sheet_typed(&in->sheet, roles->time))
        file->times = odl_arena_copy(arena, rows->times, rows->count, sizeof *rows->times);
    if (rows->calendar) {
        file->notation = odl_stamp_notation(rows->origin);
        file->notation.scale = 1.0 / ODL_NANOSECONDS_A_SECOND;
    }
}

static odl_status add_sheet(odl_table *table, intake *in, bool among_files, odl_error *error) {
    const odl_table_options *options = &in->options;
    ODL_TRY(assign_roles(in, error));
    odl_pieces pieces = {.sheet = &in->sheet, .roles = &in->roles};
    ODL_TRY(odl_rows_read(&in->sheet, &in->roles, options, in->arena, table, &pieces.rows, error));
    note_rows(table, in, &pieces.rows);
    ODL_TRY(odl_pieces_split(&pieces, options, false, in->arena, error));
    if (options->state_rows != SIZE_MAX)
        ODL_TRY(odl_pieces_drop_later_states(&pieces, options->state_rows, error));

    const odl_time_unit stated =
        in->roles.names.dt > 0 ? in->cadence.unit : odl_rows_time_unit(&in->sheet, &in->roles);
    odl_timing timing;
    ODL_TRY(odl_timing_settle(&pieces, stated, options, in->other, &timing, error));
    if (!table->data)
        ODL_TRY(adopt_columns(table, in, &pieces, timing, error));
    if (table->arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    /* This names the unit where only a later sheet gives it. */
    odl_data_convert_time(table->data, timing.counted);
    return odl_pieces_add(&pieces, timing.written, among_files, table->data, error);
}

static odl_status add_sources(odl_table *table, const odl_table_source *sources, size_t count,
                              odl_table_options options, odl_error *error) {
    odl_columns first;
    for (size_t f = 0; f < count; f++) {
        ODL_SCOPED_ARENA(arena);
        intake in = {
            .options = options, .other = f == 0 ? "the model" : "the first table", .arena = &arena};
        odl_status status = odl_sheet_open(&in.sheet, &sources[f], &options, &arena, error);
        if (status == ODL_OK)
            status = add_sheet(table, &in, count > 1, error);
        odl_sheet_close(&in.sheet);
        ODL_TRY(status);
        /* Later sheets are read as if for a model of the first. */
        const char *series = options.model ? options.model->series : NULL;
        first = odl_data_describe(table->data).columns;
        first.series = first.series ? first.series : series;
        options.model = &first;
        options.columns.state_count = options.columns.input_count = 0;
    }
    return ODL_OK;
}

odl_status odl_table_read_sources(const odl_table_source *sources, size_t count,
                                  const odl_table_options *options, odl_table **table,
                                  odl_error *error) {
    *table = NULL;
    ODL_TRY(check_options(sources, count, options, error));
    odl_arena arena = {0};
    odl_table *created = ODL_NEW(&arena, odl_table, 1);
    odl_table_file *files = ODL_NEW(&arena, odl_table_file, count);
    if (arena.failed) {
        odl_arena_release(&arena);
        return ODL_OUT_OF_MEMORY(error);
    }
    *created = (odl_table){.arena = arena, .files = files};
    const odl_status status = add_sources(created, sources, count, *options, error);
    if (status == ODL_OK)
        *table = created;
    else
        odl_table_free(created);
    return status;
}

odl_status odl_table_read(const char *const *paths, size_t count, const odl_table_options *options,
                          odl_table **table, odl_error *error) {
    *table = NULL;
    ODL_SCOPED_ARENA(arena);
    odl_table_source *sources = ODL_NEW(&arena, odl_table_source, count);
    if (!sources)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t f = 0; f < count; f++)
        sources[f].name = paths[f];
    return odl_table_read_sources(sources, count, options, table, error);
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
