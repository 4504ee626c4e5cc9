/* Everything in a model but its weights, as the strings of a safetensors header.
 *
 * One list of fields serves both directions: each `transfer` writes its field when saving, and
 * reads it when loading. The first failure sticks, so a run of transfers needs one check. */
#include "formats/file.h"

#include "base/error.h"
#include "base/numbers.h"
#include "formats/graph_text.h"
#include "formats/uncertainty.h"
#include "model/of_equations.h"

#include <inttypes.h>
#include <jansson.h>

typedef struct archive {
    const odl_safetensors *file; /* to read from, or NULL to write to: */
    GArray *metadata;
    odl_arena *arena;       /* holds the texts and names */
    const char *failed_key; /* the first that could not be transferred */
} archive;

static void require(archive *a, const char *key, bool condition) {
    if (!condition && !a->failed_key)
        a->failed_key = key;
}

static void put(archive *a, const char *key, const char *text) {
    const odl_metadatum item = {key, odl_arena_copy_text(a->arena, text)};
    require(a, key, item.text != NULL);
    g_array_append_val(a->metadata, item);
}

static const char *get(archive *a, const char *key) {
    const char *text = odl_safetensors_text(a->file, key);
    require(a, key, text != NULL);
    return text ? text : "";
}

static void transfer_text(archive *a, const char *key, const char **text) {
    if (a->file)
        *text = get(a, key);
    else
        put(a, key, *text);
}

static size_t transfer_count(archive *a, const char *key, size_t count, size_t most) {
    if (a->file) {
        guint64 parsed = 0;
        require(a, key, g_ascii_string_to_unsigned(get(a, key), 10, 0, most, &parsed, NULL));
        return parsed;
    }
    g_autofree char *text = g_strdup_printf("%zu", count);
    put(a, key, text);
    return count;
}

static unsigned transfer_choice(archive *a, const char *key, unsigned choice,
                                const char *const *names) {
    const char *name = names[choice];
    transfer_text(a, key, &name);
    for (unsigned i = 0; names[i]; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    require(a, key, false);
    return 0;
}

typedef union number_bits {
    double number;
    uint64_t bits;
} number_bits;

/* Decimal text keeps every bit of a double, but for a NaN's sign and payload. */
static void append_number(GString *text, double number) {
    const number_bits given = {number}, usual = {NAN};
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (isnan(number) && given.bits != usual.bits)
        g_string_append_printf(text, "nan:%016" PRIx64, given.bits);
    else
        g_string_append(text, g_ascii_dtostr(digits, sizeof digits, number));
}

static double parse_number(const char *text, char **end) {
    if (g_str_has_prefix(text, "nan:"))
        return (number_bits){.bits = g_ascii_strtoull(text + strlen("nan:"), end, 16)}.number;
    return g_ascii_strtod(text, end);
}

/* `count` doubles that lie `stride` bytes apart, as one text with spaces between them. */
static void transfer_strided(archive *a, const char *key, void *first, size_t count,
                             size_t stride) {
    g_autoptr(GString) written = g_string_new(NULL);
    const char *next = a->file ? get(a, key) : "";
    for (size_t i = 0; i < count && !a->failed_key; i++) {
        double *number = (double *)((char *)first + i * stride);
        if (a->file) {
            char *end = NULL;
            *number = parse_number(next, &end);
            require(a, key, end > next && (*end == ' ' || *end == '\0'));
            next = end + (*end == ' ');
        } else {
            append_number(g_string_append(written, i > 0 ? " " : ""), *number);
        }
    }
    if (a->file)
        require(a, key, *next == '\0');
    else
        put(a, key, written->str);
}

static void transfer_numbers(archive *a, const char *key, double *numbers, size_t count) {
    transfer_strided(a, key, numbers, count, sizeof *numbers);
}

static void read_names(archive *a, const char *key, const char *const **names, size_t *count) {
    json_auto_t *list = json_loads(get(a, key), 0, NULL);
    *count = json_array_size(list);
    const char **copies = ODL_NEW(a->arena, const char *, *count);
    require(a, key, json_is_array(list) && copies && *count <= ODL_MAX_STATES);
    for (size_t i = 0; i < *count && !a->failed_key; i++) {
        copies[i] = odl_arena_copy_text(a->arena, json_string_value(json_array_get(list, i)));
        require(a, key, copies[i] != NULL);
    }
    *names = copies;
}

static void write_names(archive *a, const char *key, const char *const *names, size_t count) {
    json_auto_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        require(a, key, json_array_append_new(list, json_string(names[i])) == 0);
    char *text = json_dumps(list, JSON_COMPACT);
    put(a, key, text);
    free(text);
}

/* As a JSON array. */
static void transfer_names(archive *a, const char *key, const char *const **names, size_t *count) {
    if (a->file)
        read_names(a, key, names, count);
    else
        write_names(a, key, *names, *count);
}

static bool transfer_flag(archive *a, const char *key, bool flag) {
    static const char *const booleans[] = {"false", "true", NULL};
    return transfer_choice(a, key, flag, booleans);
}

/* One flag of each column's record, as a list of 0 and 1. */
static void transfer_column_flags(archive *a, const char *key, bool *first, size_t count) {
    double *numbers = ODL_NEW(a->arena, double, count);
    for (size_t c = 0; numbers && c < count; c++)
        numbers[c] = first[c * sizeof(odl_column_record)];
    if (numbers)
        transfer_numbers(a, key, numbers, count);
    for (size_t c = 0; numbers && a->file && c < count; c++) {
        require(a, key, numbers[c] == 0 || numbers[c] == 1);
        first[c * sizeof(odl_column_record)] = numbers[c] == 1;
    }
}

static void transfer_columns(archive *a, odl_columns *columns) {
    transfer_text(a, "time", &columns->time);
    if (a->file ? odl_safetensors_text(a->file, "series") : columns->series)
        transfer_text(a, "series", &columns->series);
    transfer_names(a, "states", &columns->states, &columns->state_count);
    transfer_names(a, "inputs", &columns->inputs, &columns->input_count);
    transfer_numbers(a, "dt", &columns->dt, 1);
}

static void transfer_time(archive *a, odl_columns *columns) {
    columns->time_kind = transfer_choice(a, "time_kind", columns->time_kind, odl_time_kind_names());
    columns->time_unit = transfer_choice(a, "time_unit", columns->time_unit, odl_time_unit_names());
    transfer_numbers(a, "interval", &columns->interval, 1);
    transfer_numbers(a, "ignored_interval", &columns->ignored_interval, 1);
}

static void transfer_solver(archive *a, odl_model *model) {
    odl_solver *solver = &model->solver;
    transfer_text(a, "method", &solver->method);
    transfer_numbers(a, "step", &solver->step, 1);
    transfer_numbers(a, "rtol", &solver->rtol, 1);
    transfer_numbers(a, "atol", &solver->atol, 1);
    solver->adams_order =
        (int)transfer_count(a, "adams_order", (size_t)solver->adams_order, INT_MAX);
    solver->max_steps = transfer_count(a, "max_steps", solver->max_steps, SIZE_MAX);
    model->hold = transfer_choice(a, "hold", model->hold, odl_hold_names());
    transfer_numbers(a, "effective_step", &model->effective_step, 1);
}

static void transfer_scaling(archive *a, odl_model *model) {
    const size_t columns = model->columns.state_count + model->columns.input_count;
    odl_column_record *record = model->records;
    transfer_numbers(a, "time_scale", &model->time_scale, 1);
    transfer_strided(a, "offset", &record->offset, columns, sizeof *record);
    transfer_strided(a, "scale", &record->scale, columns, sizeof *record);
    transfer_strided(a, "spread", &record->spread, columns, sizeof *record);
    transfer_strided(a, "low", &record->low, columns, sizeof *record);
    transfer_strided(a, "high", &record->high, columns, sizeof *record);
    transfer_strided(a, "noise", &record->noise, columns, sizeof *record);
}

static void transfer_findings(archive *a, odl_model *model) {
    const size_t states = model->graph.states;
    transfer_numbers(a, "prior_mean", model->prior_mean, states);
    if (states <= ODL_MAX_PRIOR_IN_HEADER)
        transfer_numbers(a, "prior_covariance", model->prior_covariance, states * states);
    model->warmup = transfer_count(a, "warmup", model->warmup, SIZE_MAX);
    transfer_numbers(a, "error", &model->error, 1);
    transfer_numbers(a, "horizon", &model->horizon, 1);
    model->verdict = transfer_choice(a, "verdict", model->verdict, odl_verdict_names());
    transfer_numbers(a, "gap", &model->gap, 1);
}

static odl_status outcome(const archive *a, odl_error *error) {
    if (a->arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    if (!a->failed_key)
        return ODL_OK;
    return ODL_FAIL(error, ODL_ERROR_DATA, "the model's \"%s\" is %s", a->failed_key,
                    a->file ? "missing or malformed" : "not UTF-8");
}

/* What format 1 has too. */
static odl_status transfer_values(archive *a, odl_model *model, odl_error *error) {
    transfer_solver(a, model);
    transfer_scaling(a, model);
    transfer_findings(a, model);
    ODL_TRY(outcome(a, error));
    /* The method's name must be the library's own string, which outlives the file. */
    odl_solver resolved = model->solver;
    ODL_TRY(odl_solver_resolve(&resolved, 0, error));
    model->solver.method = resolved.method;
    return ODL_OK;
}

static odl_status read_equations(archive *a, const char *text, odl_model *model, odl_error *error) {
    g_autoptr(odl_equations) equations = NULL;
    odl_binding binding;
    ODL_TRY(odl_equations_parse(text, "the model's equations", &equations, error));
    ODL_TRY(odl_equations_bind(equations, &model->columns, a->arena, &binding, error));
    double *nominal = ODL_NEW(a->arena, double, odl_nominal_count(equations));
    if (nominal)
        transfer_numbers(a, "nominal", nominal, odl_nominal_count(equations));
    ODL_TRY(outcome(a, error));
    return odl_model_adopt_equations(model, equations, nominal, error);
}

/* Only a model of equations has these. Their text is as it was written, guesses and all. */
static odl_status transfer_equations(archive *a, odl_model *model, odl_error *error) {
    const char *text = a->file            ? odl_safetensors_text(a->file, "equations")
                       : model->equations ? model->equations->text
                                          : NULL;
    if (!text)
        return ODL_OK;
    transfer_strided(a, "level", &model->records->level, model->columns.state_count,
                     sizeof *model->records);
    if (a->file)
        return read_equations(a, text, model, error);
    put(a, "equations", text);
    transfer_numbers(a, "nominal", model->nominal, odl_nominal_count(model->equations));
    return ODL_OK;
}

/* What format 2 adds. */
static odl_status transfer_additions(archive *a, odl_model *model, odl_error *error) {
    static const char *const start_rules[] = {"as given", "likeliest", NULL};
    const size_t columns = model->columns.state_count + model->columns.input_count;
    odl_column_record *record = model->records;
    transfer_time(a, &model->columns);
    transfer_column_flags(a, "logarithmic", &record->logarithmic, columns);
    transfer_column_flags(a, "has_skill", &record->has_skill, columns);
    transfer_column_flags(a, "is_dose", &record->timing.is_dose, columns);
    transfer_strided(a, "delay", &record->timing.delay, columns, sizeof *record);
    transfer_strided(a, "column_error", &record->error, columns, sizeof *record);
    transfer_numbers(a, "tolerance", &model->tolerance, 1);
    model->saw_data = transfer_flag(a, "saw_data", model->saw_data);
    model->start_rule = transfer_choice(a, "start_rule", model->start_rule, start_rules);
    model->unfinished = transfer_flag(a, "unfinished", model->unfinished);
    ODL_TRY(transfer_equations(a, model, error));
    if (!a->file && model->uncertainty)
        put(a, ODL_UNCERTAINTY_KEY, odl_uncertainty_to_text(model, a->arena));
    ODL_TRY(outcome(a, error));
    const char *uncertainty = a->file ? odl_safetensors_text(a->file, ODL_UNCERTAINTY_KEY) : NULL;
    return uncertainty ? odl_uncertainty_from_text(uncertainty, model, error) : ODL_OK;
}

odl_status odl_metadata_write(const odl_model *model, odl_arena *arena, GArray *metadata,
                              odl_error *error) {
    archive a = {.metadata = metadata, .arena = arena};
    odl_model shallow_copy = *model; /* transfers assign to scalar fields in either direction */
    transfer_columns(&a, &shallow_copy.columns);
    put(&a, "graph", odl_graph_to_text(model, arena));
    ODL_TRY(transfer_values(&a, &shallow_copy, error));
    return transfer_additions(&a, &shallow_copy, error);
}

odl_status odl_metadata_read(const odl_safetensors *file, odl_model **model, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    ODL_SCOPED_MODEL(read);
    archive a = {.file = file, .arena = &arena};
    odl_columns columns = {0};
    odl_dynamics dynamics;
    transfer_columns(&a, &columns);
    const char *graph = get(&a, "graph");
    ODL_TRY(outcome(&a, error));
    ODL_TRY(odl_graph_from_text(graph, &columns, &arena, &dynamics, error));
    ODL_TRY(odl_model_create(&columns, &dynamics, &read, error));
    ODL_TRY(transfer_values(&a, read, error));
    ODL_TRY(transfer_additions(&a, read, error));
    *model = odl_model_take(&read);
    return ODL_OK;
}

odl_status odl_metadata_migrate(const odl_safetensors *file, const odl_weights *weights,
                                odl_model **model, odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    ODL_SCOPED_MODEL(read);
    archive a = {.file = file, .arena = &arena};
    odl_columns columns = {0};
    odl_network network = {0};
    transfer_columns(&a, &columns);
    const size_t hidden_states = transfer_count(&a, "hidden_states", 0, ODL_MAX_STATES);
    network.activation = transfer_choice(&a, "activation", 0, odl_activation_names());
    network.cubed_states = transfer_flag(&a, "cubed_states", false);
    ODL_TRY(outcome(&a, error));
    ODL_TRY(odl_model_create_with(weights, network, &columns, hidden_states, &read, error));
    ODL_TRY(transfer_values(&a, read, error));
    /* Format 1 marks an import by a spread of NaN, and has one error for all outputs, a tenth of
     * which was the tolerance of its verdict. */
    read->saw_data = !isnan(read->records[0].spread);
    read->tolerance = fmax(ODL_TIGHTEST_TOLERANCE, 0.1 * read->error);
    for (odl_column_record *record = read->records;
         record < read->records + read->columns.state_count; record++)
        record->error = read->error * record->spread / record->scale;
    *model = odl_model_take(&read);
    return ODL_OK;
}
