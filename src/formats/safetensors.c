#include "formats/safetensors.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/output.h"

#include <glib.h>
#include <jansson.h>
#include <stdlib.h>
#include <sys/stat.h>

_Static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "lengths and tensors are copied as they lie");

enum {
    LENGTH_BYTES = sizeof(uint64_t),
    MAX_HEADER_BYTES = 100000000, /* as in the reference implementation */
    MAX_FILE_BYTES = 500000000,   /* room for the largest header, network and prior */
};

static const char metadata_key[] = "__metadata__";

size_t odl_tensor_size(const odl_tensor *tensor) {
    size_t size = 1;
    for (size_t d = 0; d < tensor->rank; d++)
        size *= tensor->shape[d];
    return size;
}

const odl_tensor *odl_safetensors_tensor(const odl_safetensors *file, const char *name) {
    for (size_t t = 0; t < file->tensor_count; t++)
        if (strcmp(file->tensors[t].name, name) == 0)
            return &file->tensors[t];
    return NULL;
}

const char *odl_safetensors_text(const odl_safetensors *file, const char *key) {
    for (size_t m = 0; m < file->metadata_count; m++)
        if (strcmp(file->metadata[m].key, key) == 0)
            return file->metadata[m].text;
    return NULL;
}

/* Bytes of one value, or 0 for a dtype that is not read. */
static size_t width_of(const char *dtype) {
    if (strcmp(dtype, "F64") == 0)
        return sizeof(double);
    if (strcmp(dtype, "U8") == 0)
        return sizeof(uint8_t);
    return strcmp(dtype, "F32") == 0 ? sizeof(float) : 0;
}

/* Reading */

/* Where a tensor lies in the bytes after the header. */
typedef struct extent {
    size_t begin, end;
    odl_tensor *tensor;
} extent;

static odl_status truncated(size_t size, size_t needed, odl_error *error) {
    return ODL_FAIL(error, ODL_ERROR_DATA,
                    "the file is truncated: it has %zu bytes, and needs at least %zu", size,
                    needed);
}

static odl_status find_header(const char *bytes, size_t size, size_t *length, odl_error *error) {
    if (size == 0)
        return ODL_FAIL(error, ODL_ERROR_DATA, "the file is empty");
    if (size <= LENGTH_BYTES)
        return truncated(size, LENGTH_BYTES + 2, error);
    uint64_t stated = 0;
    memcpy(&stated, bytes, LENGTH_BYTES);
    if (stated > MAX_HEADER_BYTES || bytes[LENGTH_BYTES] != '{')
        return ODL_FAIL(error, ODL_ERROR_DATA, "this is not a safetensors file%s",
                        memcmp(bytes, "PK\3\4", 4) == 0
                            ? " but a zip archive, as from torch.save; write the state dict with "
                              "safetensors.torch.save_file"
                            : "");
    *length = (size_t)stated;
    return *length > size - LENGTH_BYTES ? truncated(size, LENGTH_BYTES + *length, error) : ODL_OK;
}

static bool read_sizes(const json_t *list, size_t *sizes) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (!json_is_integer(item) || json_integer_value(item) < 0)
            return false;
        sizes[i] = (size_t)json_integer_value(item);
    }
    return json_is_array(list);
}

static bool shape_fills(const extent *place) {
    const odl_tensor *tensor = place->tensor;
    size_t bytes = width_of(tensor->dtype);
    for (size_t d = 0; d < tensor->rank; d++)
        if (!g_size_checked_mul(&bytes, bytes, tensor->shape[d]))
            return false;
    return width_of(tensor->dtype) == 0 || bytes == place->end - place->begin;
}

static odl_status read_entry(const char *name, const json_t *entry, odl_arena *arena, extent *place,
                             odl_error *error) {
    const char *dtype = json_string_value(json_object_get(entry, "dtype"));
    const json_t *shape = json_object_get(entry, "shape");
    const json_t *offsets = json_object_get(entry, "data_offsets");
    odl_tensor *tensor = place->tensor;
    size_t ends[2] = {0};
    *tensor = (odl_tensor){.name = odl_arena_copy_text(arena, name),
                           .dtype = odl_arena_copy_text(arena, dtype),
                           .rank = json_array_size(shape)};
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    if (!dtype || tensor->rank > ODL_MAX_RANK || !read_sizes(shape, tensor->shape) ||
        json_array_size(offsets) != 2 || !read_sizes(offsets, ends) || ends[0] > ends[1])
        return ODL_FAIL(error, ODL_ERROR_DATA, "the header's entry for %s is malformed", name);
    place->begin = ends[0];
    place->end = ends[1];
    if (!shape_fills(place))
        return ODL_FAIL(error, ODL_ERROR_DATA, "the shape of %s does not match its bytes", name);
    return ODL_OK;
}

static odl_status read_metadata(json_t *map, odl_arena *arena, odl_safetensors *file,
                                odl_error *error) {
    if (map && !json_is_null(map) && !json_is_object(map))
        return ODL_FAIL(error, ODL_ERROR_DATA, "the header's metadata is malformed");
    odl_metadatum *metadata = ODL_NEW(arena, odl_metadatum, json_object_size(map));
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(map, key, value) {
        if (!json_is_string(value))
            return ODL_FAIL(error, ODL_ERROR_DATA, "the metadata's %s is not a string", key);
        metadata[file->metadata_count++] = (odl_metadatum){
            odl_arena_copy_text(arena, key), odl_arena_copy_text(arena, json_string_value(value))};
    }
    file->metadata = metadata;
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

static int compare_extents(const void *left, const void *right) {
    const extent *a = left, *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

/* The tensors must tile the file from `start` to `size`. */
static odl_status check_tiling(extent *places, size_t count, size_t start, size_t size,
                               odl_error *error) {
    qsort(places, count, sizeof *places, compare_extents);
    size_t end = 0;
    for (size_t t = 0; t < count; t++) {
        if (places[t].begin != end)
            return ODL_FAIL(error, ODL_ERROR_DATA, "%s does not begin where another tensor ends",
                            places[t].tensor->name);
        end = places[t].end;
    }
    if (start + end < size)
        return ODL_FAIL(error, ODL_ERROR_DATA, "the file has %zu stray bytes after its tensors",
                        size - start - end);
    return start + end > size ? truncated(size, start + end, error) : ODL_OK;
}

static void read_values(odl_tensor *tensor, const char *bytes, odl_arena *arena) {
    const size_t width = width_of(tensor->dtype), count = odl_tensor_size(tensor);
    double *values = width ? ODL_NEW(arena, double, count) : NULL;
    for (size_t i = 0; values && i < count; i++) {
        union {
            uint8_t u8;
            float f32;
            double f64;
        } value;
        memcpy(&value, bytes + i * width, width);
        if (width == sizeof(uint8_t))
            values[i] = value.u8;
        else
            values[i] = width == sizeof(float) ? (double)value.f32 : value.f64;
    }
    tensor->values = values;
}

odl_status odl_safetensors_decode(const void *bytes, size_t size, odl_arena *arena,
                                  odl_safetensors *file, odl_error *error) {
    const char *text = bytes;
    size_t length = 0;
    *file = (odl_safetensors){0};
    ODL_TRY(find_header(text, size, &length, error));
    json_error_t fault;
    json_auto_t *header = json_loadb(text + LENGTH_BYTES, length, JSON_REJECT_DUPLICATES, &fault);
    if (!header)
        return ODL_FAIL(error, ODL_ERROR_DATA, "the header is damaged: %s", fault.text);
    ODL_TRY(read_metadata(json_object_get(header, metadata_key), arena, file, error));
    (void)json_object_del(header, metadata_key);

    odl_tensor *tensors = ODL_NEW(arena, odl_tensor, json_object_size(header));
    extent *places = ODL_NEW(arena, extent, json_object_size(header));
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    size_t count = 0;
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach(header, name, entry) {
        places[count].tensor = &tensors[count];
        ODL_TRY(read_entry(name, entry, arena, &places[count++], error));
    }
    const size_t start = LENGTH_BYTES + length;
    ODL_TRY(check_tiling(places, count, start, size, error));
    for (size_t t = 0; t < count; t++)
        read_values(places[t].tensor, text + start + places[t].begin, arena);
    file->tensors = tensors;
    file->tensor_count = count;
    return arena->failed ? ODL_OUT_OF_MEMORY(error) : ODL_OK;
}

/* Writing */

static json_t *describe_tensor(const odl_tensor *tensor, size_t begin, size_t end) {
    json_auto_t *shape = json_array();
    for (size_t d = 0; d < tensor->rank; d++)
        if (json_array_append_new(shape, json_integer((json_int_t)tensor->shape[d])) != 0)
            return NULL;
    return json_pack("{ss sO s[II]}", "dtype", tensor->dtype, "shape", shape, "data_offsets",
                     (json_int_t)begin, (json_int_t)end);
}

/* Fills `header`, and counts the bytes that the tensors take. */
static odl_status describe(const odl_safetensors *file, json_t *header, size_t *tensor_bytes,
                           odl_error *error) {
    json_auto_t *map = json_object();
    if (file->metadata_count > 0 && json_object_set(header, metadata_key, map) != 0)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t m = 0; m < file->metadata_count; m++) {
        const odl_metadatum *item = &file->metadata[m];
        if (json_object_set_new(map, item->key, json_string(item->text)) != 0)
            return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "the text of %s is not UTF-8", item->key);
    }
    for (size_t t = 0; t < file->tensor_count; t++) {
        const odl_tensor *tensor = &file->tensors[t];
        const size_t begin = *tensor_bytes, width = width_of(tensor->dtype);
        *tensor_bytes += odl_tensor_size(tensor) * width;
        if (width == 0 || json_object_get(header, tensor->name) ||
            json_object_set_new(header, tensor->name,
                                describe_tensor(tensor, begin, *tensor_bytes)))
            return ODL_FAIL(error, ODL_ERROR_ARGUMENT, "cannot write a tensor %s of type %s",
                            tensor->name, tensor->dtype);
    }
    return ODL_OK;
}

/* Returns the end of what it wrote. */
static char *write_values(const odl_tensor *tensor, char *to) {
    const size_t width = width_of(tensor->dtype), count = odl_tensor_size(tensor);
    for (size_t i = 0; i < count; i++, to += width) {
        if (width == sizeof(uint8_t))
            memcpy(to, &(uint8_t){(uint8_t)tensor->values[i]}, width);
        else if (width == sizeof(float))
            memcpy(to, &(float){(float)tensor->values[i]}, width);
        else
            memcpy(to, &tensor->values[i], width);
    }
    return to;
}

odl_status odl_safetensors_encode(const odl_safetensors *file, char **bytes, size_t *size,
                                  odl_error *error) {
    json_auto_t *header = json_object();
    size_t tensor_bytes = 0;
    *bytes = NULL;
    ODL_TRY(describe(file, header, &tensor_bytes, error));
    /* Spaces pad the header, so that the tensors are aligned. */
    const uint64_t length = odl_round_up(json_dumpb(header, NULL, 0, JSON_COMPACT), sizeof(double));
    if (length > MAX_HEADER_BYTES)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "a safetensors header may have at most %d bytes",
                        MAX_HEADER_BYTES);
    *size = LENGTH_BYTES + length + tensor_bytes;
    g_autofree char *buffer = g_try_malloc(*size);
    if (!buffer)
        return ODL_OUT_OF_MEMORY(error);
    memcpy(buffer, &length, LENGTH_BYTES);
    memset(buffer + LENGTH_BYTES, ' ', length);
    const size_t written = json_dumpb(header, buffer + LENGTH_BYTES, length, JSON_COMPACT);
    if (written == 0 || written > length)
        return ODL_OUT_OF_MEMORY(error);
    char *next = buffer + LENGTH_BYTES + length;
    for (size_t t = 0; t < file->tensor_count; t++)
        next = write_values(&file->tensors[t], next);
    *bytes = g_steal_pointer(&buffer);
    return ODL_OK;
}

/* Files */

odl_status odl_blame_file(const char *path, odl_status status, odl_error *error) {
    if (status == ODL_OK || !error)
        return status;
    return ODL_FAIL(error, status, "%s: %s", path, error->message);
}

odl_status odl_safetensors_read_bytes(const char *path, char **bytes, size_t *size,
                                      odl_error *error) {
    struct stat file;
    if (stat(path, &file) != 0)
        return ODL_FAIL(error, ODL_ERROR_IO, "cannot read %s: %s", path, g_strerror(errno));
    if (!S_ISREG(file.st_mode) && !S_ISFIFO(file.st_mode))
        return ODL_FAIL(error, ODL_ERROR_IO, "cannot read %s: it is not a file", path);
    if (file.st_size > MAX_FILE_BYTES)
        return ODL_FAIL(error, ODL_ERROR_LIMIT, "%s: a model file may have at most %d bytes", path,
                        MAX_FILE_BYTES);
    g_autoptr(GError) failure = NULL;
    if (!g_file_get_contents(path, bytes, size, &failure))
        return ODL_FAIL(error, ODL_ERROR_IO, "%s", failure->message);
    return ODL_OK;
}

odl_status odl_safetensors_load(const char *path, odl_arena *arena, odl_safetensors *file,
                                odl_error *error) {
    g_autofree char *bytes = NULL;
    size_t size = 0;
    ODL_TRY(odl_safetensors_read_bytes(path, &bytes, &size, error));
    return odl_blame_file(path, odl_safetensors_decode(bytes, size, arena, file, error), error);
}

odl_status odl_safetensors_save(const odl_safetensors *file, const char *path, odl_error *error) {
    g_autofree char *bytes = NULL;
    size_t size = 0;
    ODL_TRY(odl_safetensors_encode(file, &bytes, &size, error));
    return odl_output_write(path, bytes, size, error);
}
