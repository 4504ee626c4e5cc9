/* libFuzzer target: any bytes are refused, or are a model that saves and loads again. */
#include "formats/file.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size);

static void load(const void *bytes, size_t size) {
    ODL_SCOPED_MODEL(model);
    ODL_SCOPED_MODEL(again);
    odl_error error;
    if (odl_model_from_bytes(bytes, size, &model, &error) != ODL_OK)
        return;
    g_autofree char *saved = NULL;
    if (odl_model_to_bytes(model, &saved, &size, &error) != ODL_OK ||
        odl_model_from_bytes(saved, size, &again, &error) != ODL_OK)
        abort();
}

/* The part of an import that reads the file. */
static void find_layers(const void *bytes, size_t size) {
    ODL_SCOPED_ARENA(arena);
    odl_safetensors file;
    odl_weights weights;
    size_t modules_before = 0;
    odl_error error;
    if (odl_safetensors_decode(bytes, size, &arena, &file, &error) == ODL_OK)
        (void)odl_weights_from_tensors(file.tensors, file.tensor_count, &weights, &modules_before,
                                       &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
    find_layers(input, size);
    /* With a fresh checksum, so that mutations reach the code behind it. */
    g_autofree char *sealed = g_memdup2(input, size);
    odl_model_file_seal(sealed, size);
    load(sealed, size);
    return 0;
}
