/* The model file: a tensor for each block of parameters, with a version, a checksum and the rest of
 * the model as metadata.
 */
#include "formats/file.h"

#include "base/error.h"
#include "base/numbers.h"
#include "model/blocks.h"

/* The checksum is the SHA-256 of the whole file, with zeros in place of its own digits. */
enum { DIGITS = 64 };
static const char blank[DIGITS + 1] =
    "0000000000000000000000000000000000000000000000000000000000000000";

/* The offset of the checksum's digits, or 0 if there is no room for them. A quote inside a JSON
 * string is escaped, so no name can pass for the key. */
static size_t find_checksum(const char *bytes, size_t size) {
    static const char key[] = "\"sha256\":\"";
    const size_t header = sizeof(uint64_t);
    const char *found =
        size > header ? g_strstr_len(bytes + header, (gssize)(size - header), key) : NULL;
    const size_t offset = found ? (size_t)(found - bytes) + strlen(key) : 0;
    return offset + DIGITS <= size ? offset : 0;
}

static void compute_checksum(const char *bytes, size_t size, size_t offset, char *digits) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, (const guchar *)bytes, (gssize)offset);
    g_checksum_update(sum, (const guchar *)blank, DIGITS);
    g_checksum_update(sum, (const guchar *)bytes + offset + DIGITS,
                      (gssize)(size - offset - DIGITS));
    memcpy(digits, g_checksum_get_string(sum), DIGITS);
}

void odl_model_file_seal(char *bytes, size_t size) {
    const size_t offset = find_checksum(bytes, size);
    if (offset > 0)
        compute_checksum(bytes, size, offset, bytes + offset);
}

static odl_status check_seal(const char *bytes, size_t size, odl_error *error) {
    const size_t offset = find_checksum(bytes, size);
    char digits[DIGITS];
    if (offset > 0)
        compute_checksum(bytes, size, offset, digits);
    if (offset == 0 || memcmp(digits, bytes + offset, DIGITS) != 0)
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "the checksum does not match: the file was altered or damaged after it "
                        "was saved");
    return ODL_OK;
}

static odl_status read_version(const odl_safetensors *file, uint64_t *version, odl_error *error) {
    const char *text = odl_safetensors_text(file, ODL_FORMAT_KEY);
    if (!text)
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "this is not an odelock model; if it holds PyTorch weights, import them");
    if (!g_ascii_string_to_unsigned(text, 10, 1, G_MAXUINT64, version, NULL))
        return ODL_FAIL(error, ODL_ERROR_DATA, "the format version is malformed");
    if (*version > ODL_MODEL_FORMAT)
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "the file has format version %s, and needs a newer odelock; this one reads "
                        "up to version %d",
                        text, ODL_MODEL_FORMAT);
    return ODL_OK;
}

static const char *dtype_of(const odl_model *model) {
    return model->precision == ODL_F32 ? "F32" : "F64";
}

/* Returns the number of tensors [blocks + 1]. A large prior comes first, where its
 * doubles are aligned whatever the weights' precision. */
static size_t list_tensors(const odl_model *model, odl_arena *arena, odl_tensor *tensors) {
    const size_t states = model->graph.states;
    size_t count = 0;
    if (states > ODL_MAX_PRIOR_IN_HEADER)
        tensors[count++] =
            (odl_tensor){ODL_PRIOR_TENSOR, "F64", 2, {states, states}, model->prior_covariance};
    double *storage = ODL_NEW(arena, double, model->graph.parameters);
    for (size_t b = 0; storage && b < model->graph.block_count; b++) {
        const odl_parameter_block *block = &model->graph.blocks[b];
        odl_block_read(block, model->parameters, storage + block->first);
        tensors[count++] = (odl_tensor){.name = block->name,
                                        .dtype = dtype_of(model),
                                        .rank = block->rank,
                                        .shape = {block->rows, block->columns},
                                        .values = storage + block->first};
    }
    return count;
}

odl_status odl_model_to_bytes(const odl_model *model, char **bytes, size_t *size,
                              odl_error *error) {
    *bytes = NULL;
    ODL_TRY(odl_model_check(model, error));
    ODL_SCOPED_ARENA(arena);
    odl_tensor *tensors = ODL_NEW(&arena, odl_tensor, model->graph.block_count + 1);
    if (!tensors)
        return ODL_OUT_OF_MEMORY(error);
    const size_t tensor_count = list_tensors(model, &arena, tensors);

    char version[16];
    (void)g_snprintf(version, sizeof version, "%d", ODL_MODEL_FORMAT);
    const odl_metadatum preamble[] = {{ODL_FORMAT_KEY, version}, {"sha256", blank}};
    g_autoptr(GArray) metadata = g_array_new(false, false, sizeof(odl_metadatum));
    g_array_append_vals(metadata, preamble, ODL_COUNT(preamble));
    ODL_TRY(odl_metadata_write(model, &arena, metadata, error));

    const odl_safetensors file = {tensors, tensor_count, &g_array_index(metadata, odl_metadatum, 0),
                                  metadata->len};
    ODL_TRY(odl_safetensors_encode(&file, bytes, size, error));
    odl_model_file_seal(*bytes, *size);
    return ODL_OK;
}

/* `prior` may be NULL. */
static odl_status read_large_prior(const odl_tensor *prior, odl_model *model, odl_error *error) {
    const size_t states = model->graph.states;
    if (!prior && states <= ODL_MAX_PRIOR_IN_HEADER)
        return ODL_OK;
    if (!prior || !prior->values || odl_tensor_size(prior) != states * states)
        return ODL_FAIL(error, ODL_ERROR_DATA, "the tensor %s is missing or malformed",
                        ODL_PRIOR_TENSOR);
    odl_copy(model->prior_covariance, prior->values, states * states);
    return ODL_OK;
}

/* Every tensor must be a block, but for `others`. */
static odl_status read_blocks(const odl_safetensors *file, size_t others, odl_model *model,
                              odl_error *error) {
    const odl_graph *graph = &model->graph;
    for (const odl_parameter_block *block = graph->blocks;
         block < graph->blocks + graph->block_count; block++) {
        const odl_tensor *tensor = odl_safetensors_tensor(file, block->name);
        if (!tensor || strcmp(tensor->dtype, dtype_of(model)) != 0 || tensor->rank != block->rank ||
            odl_tensor_size(tensor) != odl_block_size(block) ||
            (block->rank > 0 && tensor->shape[0] != block->rows))
            return ODL_FAIL(error, ODL_ERROR_DATA, "the tensor %s is missing or malformed",
                            block->name);
        odl_block_write(block, tensor->values, model->parameters);
    }
    if (file->tensor_count != graph->block_count + others)
        return ODL_FAIL(error, ODL_ERROR_DATA, "the file has tensors that its graph does not use");
    return ODL_OK;
}

static odl_status read_model(const odl_safetensors *file, uint64_t version, odl_model **model,
                             odl_error *error) {
    const odl_tensor *prior = odl_safetensors_tensor(file, ODL_PRIOR_TENSOR);
    const size_t others = prior != NULL;
    ODL_SCOPED_MODEL(read);
    if (version == 1) {
        odl_weights weights;
        size_t modules_before = 0;
        ODL_TRY(odl_weights_from_tensors(file->tensors + others, file->tensor_count - others,
                                         &weights, &modules_before, error));
        if (modules_before > 0)
            return ODL_FAIL(error, ODL_ERROR_DATA, "the model's first layer is missing");
        ODL_TRY(odl_metadata_migrate(file, &weights, &read, error));
    } else {
        ODL_TRY(odl_metadata_read(file, &read, error));
        ODL_TRY(read_blocks(file, others, read, error));
    }
    ODL_TRY(read_large_prior(prior, read, error));
    ODL_TRY(odl_model_check(read, error));
    *model = odl_model_take(&read);
    return ODL_OK;
}

odl_status odl_model_from_bytes(const void *bytes, size_t size, odl_model **model,
                                odl_error *error) {
    ODL_SCOPED_ARENA(arena);
    odl_safetensors file;
    *model = NULL;
    ODL_TRY(odl_safetensors_decode(bytes, size, &arena, &file, error));
    uint64_t version = 0;
    ODL_TRY(read_version(&file, &version,
                         error)); /* first, as another version may be sealed another way */
    ODL_TRY(check_seal(bytes, size, error));
    odl_error fault;
    const odl_status status = read_model(&file, version, model, &fault);
    if (status == ODL_OK)
        return ODL_OK;
    /* A senseless setting is the file's fault, and not the caller's. */
    return ODL_FAIL(error, status == ODL_ERROR_MEMORY ? status : ODL_ERROR_DATA, "%s",
                    fault.message);
}

void odl_bytes_free(char *bytes) {
    g_free(bytes);
}

odl_status odl_model_load(const char *path, odl_model **model, odl_error *error) {
    g_autofree char *bytes = NULL;
    size_t size = 0;
    *model = NULL;
    ODL_TRY(odl_safetensors_read_bytes(path, &bytes, &size, error));
    return odl_blame_file(path, odl_model_from_bytes(bytes, size, model, error), error);
}
