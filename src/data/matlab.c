#include "data/matlab.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/watch.h"
#include "data/decimal.h"
#include "data/matio_library.h"
#include "data/matlab_framing.h"
#include "data/text.h"

#include <glib.h>

/* Simulink's out.logs.signals.values has four. */
enum { DEEPEST_STRUCT = 8 };

/* A variable, or a field of one, that is not itself a struct. */
typedef struct leaf {
    const char *path; /* such as "run.y" */
    const char *name; /* "y", if no other leaf is called so */
    matvar_t *array;
} leaf;

typedef struct reading {
    odl_matio matio;
    odl_stream *stream;
    odl_arena *arena;
    mat_t *file;
    GPtrArray *variables; /* at the top of the file; they own the leaves */
    GArray *leaves;
} reading;

static leaf *leaf_at(const reading *read, size_t index) {
    return &g_array_index(read->leaves, leaf, index);
}

static double cell_count(const matvar_t *array) {
    double cells = array->dims ? 1 : 0;
    for (int d = 0; array->dims && d < array->rank; d++)
        cells *= (double)array->dims[d];
    return cells;
}

/* Why the leaf holds no plain numbers, or NULL. */
static const char *obstacle(const matvar_t *array) {
    if (array->class_type == MAT_C_CHAR)
        return "text";
    if (array->class_type == MAT_C_CELL || array->class_type == MAT_C_STRUCT)
        return "an array of cells or structs";
    if (array->class_type < MAT_C_DOUBLE || array->class_type > MAT_C_UINT64)
        return array->class_type == MAT_C_EMPTY ? "empty" : "a MATLAB object";
    if (array->isComplex)
        return "complex numbers";
    if (cell_count(array) == 0)
        return "empty";
    /* Simulink saves a signal as 1 × 1 × rows. */
    size_t long_axes = 0;
    for (int d = 0; d < array->rank; d++)
        long_axes += array->dims[d] > 1;
    return long_axes > 2 ? "more than two dimensions" : NULL;
}

/* The longest axis counts the rows. 0 if the leaf holds no plain numbers. */
static size_t length_of(const matvar_t *array) {
    size_t longest = 0;
    for (int d = 0; !obstacle(array) && d < array->rank; d++)
        longest = odl_max(longest, array->dims[d]);
    return longest;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST_STRUCT */
static void collect(reading *read, matvar_t *array, const char *parent, int depth) {
    /* MATLAB keeps the insides of its objects in a variable without a name. */
    if (!array || !array->name || !*array->name)
        return;
    g_autofree char *path =
        parent ? g_strjoin(".", parent, array->name, NULL) : g_strdup(array->name);
    if (array->class_type != MAT_C_STRUCT || cell_count(array) != 1 || depth == DEEPEST_STRUCT) {
        const leaf found = {odl_arena_copy_text(read->arena, path), array->name, array};
        g_array_append_val(read->leaves, found);
        return;
    }
    for (size_t f = 0; f < read->matio.Mat_VarGetNumberOfFields(array); f++)
        collect(read, read->matio.Mat_VarGetStructFieldByIndex(array, f, 0), path, depth + 1);
}

static odl_status too_wide(const reading *read, odl_error *error) {
    return ODL_FAIL(error, ODL_ERROR_LIMIT, "%s: a table may have at most %d columns",
                    read->stream->name, ODL_TABLE_MAX_COLUMNS);
}

/* Reads the variables' names and sizes, and none of their numbers. */
static odl_status list_leaves(reading *read, odl_error *error) {
    for (matvar_t *next = NULL; (next = read->matio.Mat_VarReadNextInfo(read->file));) {
        g_ptr_array_add(read->variables, next);
        collect(read, next, NULL, 0);
        if (read->leaves->len > ODL_TABLE_MAX_COLUMNS)
            return too_wide(read, error);
        ODL_TRY(odl_check_stop(error));
    }
    if (read->arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t a = 0; a < read->leaves->len; a++) {
        leaf *one = leaf_at(read, a);
        for (size_t b = 0; b < read->leaves->len; b++)
            if (b != a && strcmp(one->array->name, leaf_at(read, b)->array->name) == 0)
                one->name = one->path;
    }
    return ODL_OK;
}

/* Whether `wanted` is the leaf's name, or that of one of its columns. */
static bool is_called(const leaf *one, const char *wanted) {
    const size_t length = strlen(one->name);
    const bool is_matrix = cell_count(one->array) > (double)length_of(one->array);
    return g_ascii_strncasecmp(wanted, one->name, length) == 0 &&
           (is_matrix ? wanted[length] == '_' : wanted[length] == '\0');
}

static size_t choose_length(const reading *read, const char *wanted) {
    size_t best = 0;
    double most_cells = 0;
    for (size_t a = 0; a < read->leaves->len; a++) {
        const size_t length = length_of(leaf_at(read, a)->array);
        if (length < 2)
            continue;
        if (wanted && is_called(leaf_at(read, a), wanted))
            return length;
        double cells = 0;
        for (size_t b = 0; b < read->leaves->len; b++)
            if (length_of(leaf_at(read, b)->array) == length)
                cells += cell_count(leaf_at(read, b)->array);
        if (cells > most_cells) {
            most_cells = cells;
            best = length;
        }
    }
    return best;
}

static double cell_at(const matvar_t *array, size_t index) {
    switch (array->data_type) {
#define CELL_OF(type, c_type)                                                                      \
    case type:                                                                                     \
        return (double)((const c_type *)array->data)[index]
        CELL_OF(MAT_T_DOUBLE, double);
        CELL_OF(MAT_T_SINGLE, float);
        CELL_OF(MAT_T_INT8, int8_t);
        CELL_OF(MAT_T_UINT8, uint8_t);
        CELL_OF(MAT_T_INT16, int16_t);
        CELL_OF(MAT_T_UINT16, uint16_t);
        CELL_OF(MAT_T_INT32, int32_t);
        CELL_OF(MAT_T_UINT32, uint32_t);
        CELL_OF(MAT_T_INT64, int64_t);
        CELL_OF(MAT_T_UINT64, uint64_t);
#undef CELL_OF
    default:
        return NAN;
    }
}

static odl_status load(const reading *read, matvar_t *array, odl_error *error) {
    ODL_TRY(odl_check_stop(error));
    const bool loaded = read->matio.Mat_VarReadDataAll(read->file, array) == 0 && array->data &&
                        (double)array->nbytes >= cell_count(array) * array->data_size;
    return loaded ? ODL_OK : odl_matlab_damaged(read->stream, error);
}

/* Fills columns [the leaf's cells / rows]. MATLAB's first axis runs fastest. */
static odl_status copy_columns(const reading *read, const leaf *one, size_t rows,
                               odl_frame_column *columns, odl_error *error) {
    const matvar_t *array = one->array;
    ODL_TRY(load(read, one->array, error));
    const size_t width = (size_t)cell_count(array) / rows;
    size_t row_stride = 1;
    for (int d = 0; array->dims[d] != rows; d++)
        row_stride *= array->dims[d];
    for (size_t c = 0; c < width; c++) {
        g_autofree char *name = g_strdup_printf("%s_%zu", one->name, c + 1);
        double *cells = ODL_NEW(read->arena, double, rows);
        for (size_t r = 0; cells && r < rows; r++)
            cells[r] = cell_at(array, row_stride == 1 ? c * rows + r : r * row_stride + c);
        columns[c] = (odl_frame_column){
            .name = odl_arena_copy_text(read->arena, width > 1 ? name : one->name),
            .type = ODL_CELLS_REALS,
            .cells = cells};
    }
    return ODL_OK;
}

/* A lone number is shown, since it is often the sample interval. */
static odl_status leave_out(const reading *read, const leaf *one, odl_frame_column *column,
                            odl_error *error) {
    const size_t length = length_of(one->array);
    if (length == 1)
        ODL_TRY(load(read, one->array, error));
    g_autofree char *reason =
        length == 0 ? g_strdup(obstacle(one->array))
        : length == 1
            ? g_strconcat("one value, ", odl_number_spell(cell_at(one->array, 0)).text, NULL)
            : g_strdup_printf("another length, %zu", length);
    *column = (odl_frame_column){.name = odl_arena_copy_text(read->arena, one->name),
                                 .type = ODL_CELLS_OTHER,
                                 .words = odl_arena_copy_text(read->arena, reason)};
    return ODL_OK;
}

static double width_of(const leaf *one, size_t rows) {
    return length_of(one->array) == rows ? cell_count(one->array) / (double)rows : 1;
}

static odl_status make_frame(const reading *read, size_t rows, odl_frame *frame, odl_error *error) {
    double width = 0, cells = 0;
    for (size_t l = 0; l < read->leaves->len; l++) {
        const leaf *one = leaf_at(read, l);
        width += width_of(one, rows);
        cells += length_of(one->array) == rows ? cell_count(one->array) : 0;
    }
    if (width > ODL_TABLE_MAX_COLUMNS)
        return too_wide(read, error);
    ODL_TRY(odl_stream_check_growth(read->stream, read->stream->packed_bytes,
                                    cells * sizeof(double), error));
    odl_frame_column *column = ODL_NEW(read->arena, odl_frame_column, (size_t)width);
    *frame = (odl_frame){column, (size_t)width, rows};
    for (size_t l = 0; !read->arena->failed && l < read->leaves->len; l++) {
        const leaf *one = leaf_at(read, l);
        ODL_TRY(length_of(one->array) == rows ? copy_columns(read, one, rows, column, error)
                                              : leave_out(read, one, column, error));
        column += (size_t)width_of(one, rows);
    }
    return read->arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

static odl_status read_file(reading *read, const char *wanted, odl_frame *frame, odl_error *error) {
    ODL_TRY(list_leaves(read, error));
    const size_t rows = choose_length(read, wanted);
    if (rows > 0)
        return make_frame(read, rows, frame, error);
    return ODL_FAIL(error, ODL_ERROR_DATA,
                    "%s holds no vector or matrix of numbers. Only MATLAB reads its tables, "
                    "timetables and iddata: save their columns as variables, or use writetable()",
                    read->stream->name);
}

odl_status odl_matlab_read(odl_stream *stream, const char *wanted, odl_arena *arena,
                           odl_frame *frame, odl_error *error) {
    int descriptor = -1;
    ODL_TRY(odl_stream_whole(stream, &descriptor, error));
    ODL_TRY(odl_matlab_check_framing(stream, descriptor, error));
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);
    g_autoptr(GArray) leaves = g_array_new(false, false, sizeof(leaf));
    g_autoptr(GPtrArray) variables = g_ptr_array_new();
    reading read = {.stream = stream, .arena = arena, .variables = variables, .leaves = leaves};
    ODL_TRY(odl_matio_enter(stream->name, &read.matio, error));
    read.file = read.matio.Mat_Open(path, MAT_ACC_RDONLY);
    const odl_status status =
        read.file ? read_file(&read, wanted, frame, error) : odl_matlab_damaged(stream, error);
    for (size_t v = 0; v < variables->len; v++)
        read.matio.Mat_VarFree(variables->pdata[v]);
    if (read.file)
        (void)read.matio.Mat_Close(read.file);
    return odl_matio_leave() && status == ODL_OK ? odl_matlab_damaged(stream, error) : status;
}
