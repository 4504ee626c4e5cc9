#include "data/roles.h"

#include "base/numbers.h"
#include "data/frame.h"
#include "data/text.h"

typedef struct casting {
    const odl_sheet *sheet;
    const odl_columns *asked, *model;
    bool by_dt; /* rows count the time, at the interval that was asked for or the model's */
    odl_roles *roles;
    const char **role_of; /* [width] such as "a state"; NULL while the column is free */
    char **keys;          /* [width] the names, for matching */
} casting;

static odl_content content_of(const casting *cast, size_t column) {
    return odl_tally_content(&cast->sheet->scan.columns[column]);
}

static bool has_type(const casting *cast, size_t column, odl_cell_type type) {
    return cast->sheet->is_frame && cast->sheet->frame.columns[column].type == type;
}

/* Counts the columns called `name`. One in the same letter case hides the others. */
static size_t match(const casting *cast, const char *name, size_t *column) {
    const odl_header *header = &cast->sheet->header;
    g_autofree char *clean = odl_text_clean(name);
    g_autofree char *key = odl_name_key(name);
    size_t count = 0;
    *column = ODL_NO_COLUMN;
    for (int exact = 1; exact >= 0 && count == 0; exact--)
        for (size_t c = 0; c < header->width; c++)
            if (strcmp(exact ? clean : key, exact ? header->names[c] : cast->keys[c]) == 0 &&
                count++ == 0)
                *column = c;
    return count;
}

static odl_status no_such_column(const casting *cast, const char *name, odl_error *error) {
    const odl_header *header = &cast->sheet->header;
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t c = 0; c < header->width; c++)
        if (!odl_sheet_is_index(cast->sheet, c))
            odl_text_list_add(list, header->names[c]);
    return ODL_FAIL(error, ODL_ERROR_DATA, "%s has no column \"%s\"; its columns are %s",
                    cast->sheet->name, odl_text_excerpt(name).text, list->str);
}

static odl_status repeated_name(const casting *cast, const char *name, odl_error *error) {
    return ODL_FAIL(error, ODL_ERROR_DATA, "%s has more than one column called \"%s\"; rename one",
                    cast->sheet->name, odl_text_excerpt(name).text);
}

/* Gives the column called `name`, or numbered so from 1, its role. */
static odl_status claim(casting *cast, const char *name, const char *role, size_t *column,
                        odl_error *error) {
    const size_t count = match(cast, name, column);
    guint64 number = 0;
    if (count > 1)
        return repeated_name(cast, name, error);
    if (count == 0) {
        if (!g_ascii_string_to_unsigned(name, 10, 1, cast->sheet->header.width, &number, NULL))
            return no_such_column(cast, name, error);
        *column = (size_t)number - 1;
    }
    if (cast->role_of[*column])
        return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "column \"%s\" is named as %s and again as %s",
                        odl_text_excerpt(name).text, cast->role_of[*column], role);
    if (has_type(cast, *column, ODL_CELLS_OTHER))
        return ODL_SHEET_FAIL(cast->sheet, *column, 0, error, "this cannot be %s (%s)", role,
                              cast->sheet->frame.columns[*column].words);
    cast->role_of[*column] = role;
    return ODL_OK;
}

/* Takes a column for a role if the file has it and it is free. */
static size_t prefer(casting *cast, const char *name, const char *role) {
    size_t column = ODL_NO_COLUMN;
    if (!name || match(cast, name, &column) != 1 || cast->role_of[column] ||
        has_type(cast, column, ODL_CELLS_OTHER))
        return ODL_NO_COLUMN;
    cast->role_of[column] = role;
    return column;
}

/* The labels that pandas, R and spreadsheets put before each row. */
static bool labels_rows(const casting *cast, size_t column) {
    static const char *const names[] = {"rownames", "row.names", "row names", "row",
                                        "index",    "idx",       "#",         "Unnamed: 0",
                                        "No.",      "...1",      NULL};
    const odl_header *header = &cast->sheet->header;
    if (odl_sheet_is_index(cast->sheet, column))
        return content_of(cast, column) != ODL_STAMPS;
    return ((column == 0 && header->unnamed[0]) ||
            (column <= 1 && odl_text_is_one_of(header->names[column], names))) &&
           content_of(cast, column) != ODL_STAMPS &&
           cast->sheet->scan.columns[column].fractions == 0;
}

static size_t first_free(const casting *cast, odl_content content) {
    for (size_t c = 0; c < cast->sheet->header.width; c++)
        if (!cast->role_of[c] && content_of(cast, c) == content && !labels_rows(cast, c))
            return c;
    return ODL_NO_COLUMN;
}

/* The free column whose name most surely means time, if that is at least as sure as `least`. */
static size_t named_time(const casting *cast, odl_time_name least) {
    size_t best = ODL_NO_COLUMN;
    for (size_t c = cast->sheet->header.width; c-- > 0;) {
        const odl_time_name sureness = odl_text_time_name(cast->sheet->header.names[c]);
        if (!cast->role_of[c] && sureness >= least && !odl_sheet_is_index(cast->sheet, c) &&
            !has_type(cast, c, ODL_CELLS_OTHER)) {
            best = c;
            least = sureness;
        }
    }
    return best;
}

/* The first free column of the type that is an index, or that is none. */
static size_t first_typed(const casting *cast, odl_cell_type type, bool index) {
    for (size_t c = 0; c < cast->sheet->header.width; c++)
        if (!cast->role_of[c] && has_type(cast, c, type) &&
            odl_sheet_is_index(cast->sheet, c) == index)
            return c;
    return ODL_NO_COLUMN;
}

/* A free column that is time by its name or by what it holds. */
static size_t sure_time(const casting *cast) {
    const size_t likeliest_first[] = {
        named_time(cast, ODL_NAMED_T), first_typed(cast, ODL_CELLS_REALS, true),
        first_typed(cast, ODL_CELLS_DURATIONS, true), first_free(cast, ODL_STAMPS),
        first_typed(cast, ODL_CELLS_DURATIONS, false)};
    for (size_t k = 0; k < ODL_COUNT(likeliest_first); k++)
        if (likeliest_first[k] != ODL_NO_COLUMN)
            return likeliest_first[k];
    return ODL_NO_COLUMN;
}

/* Whether a column of a frame starts in even steps, as time does and a state seldom does. */
static bool starts_evenly(const casting *cast, size_t column) {
    enum { ROWS = 4 };
    const odl_frame_column *typed = odl_sheet_typed(cast->sheet, column);
    if (!typed || cast->sheet->frame.rows < ROWS)
        return false;
    const double step = odl_frame_number(typed, 1) - odl_frame_number(typed, 0);
    bool even = step != 0;
    for (size_t r = 2; r < ROWS; r++)
        even &= fabs(odl_frame_number(typed, r) - odl_frame_number(typed, r - 1) - step) <=
                1e-6 * fabs(step);
    return even;
}

/* A frame's, or what a file keeps of one: a first column without a name. */
static size_t index_of_years(const casting *cast) {
    const odl_tally *first = cast->sheet->scan.columns;
    const bool is_saved = cast->sheet->header.unnamed[0] && !cast->role_of[0] && first->years > 0 &&
                          first->years == first->numbers;
    return is_saved ? 0 : first_typed(cast, ODL_CELLS_INTEGERS, true);
}

/* Where nothing is surely time: an index of whole numbers, a column called T, or the first one. */
static odl_status guess_time(casting *cast, size_t *time, odl_error *error) {
    const size_t first = first_free(cast, ODL_NUMBERS), t = named_time(cast, ODL_PERHAPS_T);
    const size_t index = cast->model ? ODL_NO_COLUMN : index_of_years(cast);
    /* After a column of "seconds" or "Year", T is a temperature. */
    const bool first_is_time = first != ODL_NO_COLUMN && odl_sheet_time_unit(cast->sheet, first);
    if (index == ODL_NO_COLUMN || first_is_time) {
        *time = t == ODL_NO_COLUMN || first_is_time ? first : t;
        cast->roles->time_is_a_guess = t != first;
        return ODL_OK;
    }
    *time = index;
    if (first == ODL_NO_COLUMN || !starts_evenly(cast, first))
        return ODL_OK;
    return ODL_SHEET_FAIL(
        cast->sheet, first, 0, error,
        "this could be time, and so could the index; name the column or \"%s\" with --time COLUMN",
        cast->sheet->header.names[index]);
}

/* The model's column of times, unless that is t and only a T is at hand beside a surer one. */
static size_t models_time(casting *cast) {
    const char *name = cast->model && cast->model->dt == 0 ? cast->model->time : NULL;
    size_t column = ODL_NO_COLUMN;
    if (name && strcmp(name, "t") == 0 && match(cast, name, &column) == 1 &&
        strcmp(cast->sheet->header.names[column], "T") == 0 && sure_time(cast) != ODL_NO_COLUMN)
        return ODL_NO_COLUMN;
    return prefer(cast, name, "time");
}

static odl_status find_time(casting *cast, odl_error *error) {
    size_t time = models_time(cast);
    if (time == ODL_NO_COLUMN)
        time = sure_time(cast);
    if (time == ODL_NO_COLUMN)
        ODL_TRY(guess_time(cast, &time, error));
    if (time == ODL_NO_COLUMN)
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "%s has no time column; name one with --time, or give the sample interval "
                        "with --dt",
                        cast->sheet->name);
    cast->role_of[time] = "time";
    cast->roles->time = time;
    return ODL_OK;
}

static bool starts_with_stamp(const casting *cast, size_t column, odl_time_kind kind) {
    if (column == ODL_NO_COLUMN || content_of(cast, column) != ODL_STAMPS)
        return false;
    const char *cell = cast->sheet->scan.columns[column].first_stamp.cell;
    const unsigned orders = odl_stamp_orders(cell);
    odl_stamp stamp;
    return odl_stamp_parse(cell, orders & -orders, &stamp) && stamp.kind == kind &&
           (kind == ODL_TIME_CLOCK || !strchr(cell, ':'));
}

/* Loggers often write the day and the time of day in two columns. */
static void find_date(casting *cast) {
    odl_roles *roles = cast->roles;
    const size_t other = first_free(cast, ODL_STAMPS);
    if (starts_with_stamp(cast, roles->time, ODL_TIME_CLOCK) &&
        starts_with_stamp(cast, other, ODL_TIME_DATES)) {
        roles->date = other;
        cast->role_of[other] = "time";
    } else if (!cast->asked->time && starts_with_stamp(cast, roles->time, ODL_TIME_DATES) &&
               starts_with_stamp(cast, other, ODL_TIME_CLOCK)) {
        roles->date = roles->time;
        roles->time = other;
        cast->role_of[other] = "time";
    }
}

/* Whether an input stands for time, as far as is known before time is found. */
static bool is_time_input(const casting *cast, const odl_columns *source, size_t input) {
    const char *name = source->inputs[input];
    if (source == cast->model)
        return strcmp(name, source->time ? source->time : "t") == 0;
    if (strcmp(name, ODL_WHICHEVER_IS_TIME) == 0)
        return true;
    size_t column = ODL_NO_COLUMN;
    if (match(cast, name, &column) == 0)
        return cast->by_dt && odl_text_time_name(name) >= ODL_NAMED_T;
    if (cast->asked->time || cast->asked->dt > 0)
        return column == cast->roles->time;
    /* A column that would be time if it were not an input. */
    if (cast->by_dt)
        return column == named_time(cast, ODL_NAMED_T);
    const size_t sure = sure_time(cast);
    return column == (sure != ODL_NO_COLUMN ? sure
                                            : odl_min(first_typed(cast, ODL_CELLS_INTEGERS, true),
                                                      first_free(cast, ODL_NUMBERS)));
}

/* Why a free column is not taken for a state; NULL if it is. */
static const char *reason_to_leave(const casting *cast, size_t column) {
    const odl_scan *scan = &cast->sheet->scan;
    const odl_content content = content_of(cast, column);
    if (has_type(cast, column, ODL_CELLS_OTHER))
        return cast->sheet->frame.columns[column].words;
    if (labels_rows(cast, column))
        return "row labels";
    if (content != ODL_NUMBERS)
        return content == ODL_EMPTY ? "empty" : content == ODL_WORDS ? "text" : "dates or times";
    if (cast->asked->state_count > 0 || cast->model)
        return "not asked for";
    if (odl_text_time_name(cast->sheet->header.names[column]) >= ODL_NAMED_T)
        return "another time";
    /* A setting, such as the sample interval, that is noted in the first row alone. */
    const bool noted_once = scan->columns[column].last_line == cast->sheet->header.lines + 1;
    return noted_once && scan->filled_rows > 2 ? "one value" : NULL;
}

static odl_status sort_out_the_rest(casting *cast, odl_error *error) {
    odl_roles *roles = cast->roles;
    for (size_t c = 0; c < cast->sheet->header.width; c++) {
        if (cast->role_of[c] || odl_sheet_is_index(cast->sheet, c))
            continue;
        const char *name = cast->sheet->header.names[c], *reason = reason_to_leave(cast, c);
        if (reason)
            roles->unused[roles->unused_count++] = (odl_unused_column){name, reason};
        else
            ODL_TRY(
                claim(cast, name, "a state", &roles->states[roles->names.state_count++], error));
    }
    if (roles->names.state_count == 0)
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "%s has no column of numbers left for a state; if it has no time column, "
                        "give the sample interval with --dt",
                        cast->sheet->name);
    return ODL_OK;
}

/* Columns that were named come first, so that no default takes one of them. */
static odl_status assign(casting *cast, const odl_columns *states, const odl_columns *inputs,
                         odl_error *error) {
    odl_roles *roles = cast->roles;
    const odl_columns *asked = cast->asked;
    if (asked->time)
        ODL_TRY(claim(cast, asked->time, "time", &roles->time, error));
    if (asked->series)
        ODL_TRY(claim(cast, asked->series, "the series", &roles->series, error));
    for (size_t s = 0; s < states->state_count; s++)
        ODL_TRY(claim(cast, states->states[s], "a state", &roles->states[s], error));
    bool time_is_input = false;
    for (size_t i = 0; i < inputs->input_count; i++) {
        roles->inputs[i] = ODL_NO_COLUMN;
        if (!time_is_input && is_time_input(cast, inputs, i))
            time_is_input = true;
        else
            ODL_TRY(claim(cast, inputs->inputs[i], "an input", &roles->inputs[i], error));
    }
    if (!asked->series && cast->model)
        roles->series = prefer(cast, cast->model->series, "the series");
    if (roles->series == ODL_NO_COLUMN)
        roles->series = prefer(cast, "series", "the series");
    if (!asked->time && !cast->by_dt)
        ODL_TRY(find_time(cast, error));
    find_date(cast);
    for (size_t i = 0; i < inputs->input_count; i++)
        if (roles->inputs[i] == ODL_NO_COLUMN)
            roles->inputs[i] = roles->time;
    return sort_out_the_rest(cast, error);
}

static const char *const *names_of(const casting *cast, const size_t *columns, size_t count,
                                   odl_arena *arena) {
    const char **names = ODL_NEW(arena, const char *, count);
    for (size_t i = 0; names && i < count; i++)
        names[i] = columns[i] == ODL_NO_COLUMN ? cast->roles->names.time
                                               : cast->sheet->header.names[columns[i]];
    return names;
}

static void spell_names(const casting *cast, odl_arena *arena) {
    odl_roles *roles = cast->roles;
    const char *const *names = cast->sheet->header.names;
    size_t t = ODL_NO_COLUMN;
    const bool t_is_taken = match(cast, "t", &t) > 0 && cast->role_of[t];
    roles->names.time = roles->time != ODL_NO_COLUMN ? names[roles->time]
                        : t_is_taken                 ? "time"
                                                     : "t";
    roles->names.series = roles->series != ODL_NO_COLUMN ? names[roles->series] : NULL;
    roles->names.states = names_of(cast, roles->states, roles->names.state_count, arena);
    roles->names.inputs = names_of(cast, roles->inputs, roles->names.input_count, arena);
}

/* `dt` is 0 to go by a column. */
static odl_status cast_roles(const odl_sheet *sheet, const odl_columns *asked,
                             const odl_columns *model, double dt, odl_arena *arena,
                             odl_roles *roles, odl_error *error) {
    const size_t width = sheet->header.width;
    const odl_columns *states = model && asked->state_count == 0 ? model : asked;
    const odl_columns *inputs = model && asked->input_count == 0 ? model : asked;
    *roles = (odl_roles){
        .time = ODL_NO_COLUMN,
        .date = ODL_NO_COLUMN,
        .series = ODL_NO_COLUMN,
        .states = ODL_NEW(arena, size_t, width + states->state_count),
        .inputs = ODL_NEW(arena, size_t, inputs->input_count),
        .names = {.state_count = states->state_count, .input_count = inputs->input_count, .dt = dt},
        .unused = ODL_NEW(arena, odl_unused_column, width)};
    char **keys = ODL_NEW(arena, char *, width);
    for (size_t c = 0; keys && c < width; c++) {
        g_autofree char *key = odl_name_key(sheet->header.names[c]);
        keys[c] = odl_arena_copy_text(arena, key);
    }
    casting cast = {sheet, asked, model, dt > 0, roles, ODL_NEW(arena, const char *, width), keys};
    if (!keys || arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    ODL_TRY(assign(&cast, states, inputs, error));
    spell_names(&cast, arena);
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

odl_status odl_roles_assign(const odl_sheet *sheet, const odl_columns *asked,
                            const odl_columns *model, odl_arena *arena, odl_roles *roles,
                            odl_error *error) {
    const bool inherits = model && asked->dt == 0 && !asked->time;
    return cast_roles(sheet, asked, model, inherits ? model->dt : asked->dt, arena, roles, error);
}

bool odl_roles_find_rival(const odl_sheet *sheet, const odl_roles *roles, const odl_columns *asked,
                          const odl_columns *model, odl_arena *arena, odl_roles *timed) {
    /* Named states and inputs are not free to be time. The input that is time has no column. */
    odl_columns taken = *asked;
    taken.dt = 0;
    if (!model) {
        taken.states = roles->names.states;
        taken.state_count = roles->names.state_count;
        const char **inputs = ODL_NEW(arena, const char *, roles->names.input_count);
        taken.inputs = inputs;
        taken.input_count = 0;
        for (size_t i = 0; inputs && i < roles->names.input_count; i++)
            if (roles->inputs[i] != ODL_NO_COLUMN)
                inputs[taken.input_count++] = roles->names.inputs[i];
    }
    if (cast_roles(sheet, &taken, model, 0, arena, timed, NULL) != ODL_OK)
        return false;
    const size_t time = timed->time;
    const bool is_years_index =
        odl_sheet_is_index(sheet, time) && sheet->frame.columns[time].type == ODL_CELLS_INTEGERS;
    return !is_years_index && (odl_tally_content(&sheet->scan.columns[time]) == ODL_STAMPS ||
                               odl_text_time_name(timed->names.time) >= ODL_NAMED_T ||
                               odl_sheet_time_unit(sheet, time));
}
