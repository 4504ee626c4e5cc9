/* The model file: a state dict, with a version, a checksum and the rest of the model as metadata.
 */
#include "formats/file.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/output.h"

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

static odl_status check_version(const odl_safetensors *file, odl_error *error) {
    const char *text = odl_safetensors_text(file, ODL_FORMAT_KEY);
    guint64 version = 0;
    if (!text)
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "this is not an odelock model; if it holds PyTorch weights, import them");
    if (!g_ascii_string_to_unsigned(text, 10, 1, G_MAXUINT64, &version, NULL))
        return ODL_FAIL(error, ODL_ERROR_DATA, "the format version is malformed");
    if (version > ODL_MODEL_FORMAT)
        return ODL_FAIL(error, ODL_ERROR_DATA,
                        "the file has format version %s, and needs a newer odelock; this one reads "
                        "version %d",
                        text, ODL_MODEL_FORMAT);
    return ODL_OK;
}

/* Returns the number of tensors [ODL_MAX_WEIGHT_TENSORS + 1]. A large prior comes first, where its
 * doubles are aligned whatever the weights' precision. */
static size_t list_tensors(const odl_model *model, odl_arena *arena, odl_tensor *tensors) {
    const size_t states = model->layout.states;
    size_t count = 0;
    if (states > ODL_MAX_PRIOR_IN_HEADER)
        tensors[count++] =
            (odl_tensor){ODL_PRIOR_TENSOR, "F64", 2, {states, states}, model->prior_covariance};
    double *storage = ODL_NEW(arena, double, model->layout.parameters);
    if (!storage)
        return 0;
    const odl_weights weights = odl_model_weights(model, storage);
    return count + odl_weights_to_tensors(&weights, arena, tensors + count);
}

odl_status odl_model_to_bytes(const odl_model *model, char **bytes, size_t *size,
                              odl_error *error) {
    *bytes = NULL;
    ODL_TRY(odl_model_check(model, error));
    ODL_SCOPED_ARENA(arena);
    odl_tensor tensors[ODL_MAX_WEIGHT_TENSORS + 1];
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
    const size_t states = model->layout.states;
    if (!prior && states <= ODL_MAX_PRIOR_IN_HEADER)
        return ODL_OK;
    if (!prior || !prior->values || odl_tensor_size(prior) != states * states)
        return ODL_FAIL(error, ODL_ERROR_DATA, "the tensor %s is missing or malformed",
                        ODL_PRIOR_TENSOR);
    odl_copy(model->prior_covariance, prior->values, states * states);
    return ODL_OK;
}

static odl_status read_model(const odl_safetensors *file, odl_model **model, odl_error *error) {
    const odl_tensor *prior = odl_safetensors_tensor(file, ODL_PRIOR_TENSOR);
    const size_t skipped = prior != NULL;
    odl_weights weights;
    ODL_SCOPED_MODEL(read);
    ODL_TRY(odl_weights_from_tensors(file->tensors + skipped, file->tensor_count - skipped, false,
                                     &weights, error));
    ODL_TRY(odl_metadata_read(file, &weights, &read, error));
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
    ODL_TRY(check_version(&file, error)); /* first, as another version may be sealed another way */
    ODL_TRY(check_seal(bytes, size, error));
    odl_error fault;
    const odl_status status = read_model(&file, model, &fault);
    if (status == ODL_OK)
        return ODL_OK;
    /* A senseless setting is the file's fault, and not the caller's. */
    return ODL_FAIL(error, status == ODL_ERROR_MEMORY ? status : ODL_ERROR_DATA, "%s",
                    fault.message);
}

void odl_bytes_free(char *bytes) {
    g_free(bytes);
}

odl_status odl_model_save(const odl_model *model, const char *path, odl_error *error) {
    g_autofree char *bytes = NULL;
    size_t size = 0;
    ODL_TRY(odl_blame_file(path, odl_model_to_bytes(model, &bytes, &size, error), error));
    return odl_output_write(path, bytes, size, error);
}

odl_status odl_model_load(const char *path, odl_model **model, odl_error *error) {
    g_autofree char *bytes = NULL;
    size_t size = 0;
    *model = NULL;
    ODL_TRY(odl_safetensors_read_bytes(path, &bytes, &size, error));
    return odl_blame_file(path, odl_model_from_bytes(bytes, size, model, error), error);
}
