/* The safetensors format: a little-endian 64-bit length, a JSON header of that length, and then the
 * tensors' bytes, row-major and little-endian, with nothing between them. */
#ifndef ODL_FORMATS_SAFETENSORS_H
#define ODL_FORMATS_SAFETENSORS_H

#include "base/arena.h"

enum { ODL_MAX_RANK = 8 };

typedef struct odl_tensor {
    const char *name;
    const char *dtype; /* "F64", "F32" and "U8" can be read and written */
    size_t rank;
    size_t shape[ODL_MAX_RANK];
    const double *values; /* [odl_tensor_size()]; NULL for any other dtype */
} odl_tensor;

typedef struct odl_metadatum {
    const char *key, *text;
} odl_metadatum;

typedef struct odl_safetensors {
    const odl_tensor *tensors;
    size_t tensor_count;
    const odl_metadatum *metadata;
    size_t metadata_count;
} odl_safetensors;

/* The product of the shape. */
size_t odl_tensor_size(const odl_tensor *tensor);

/* Both give NULL for what is not there. */
const odl_tensor *odl_safetensors_tensor(const odl_safetensors *file, const char *name);
const char *odl_safetensors_text(const odl_safetensors *file, const char *key);

/* `file` points into `arena`, and not into `bytes`. */
odl_status odl_safetensors_decode(const void *bytes, size_t size, odl_arena *arena,
                                  odl_safetensors *file, odl_error *error);

/* Keeps the order of tensors and metadata. The caller frees *bytes with g_free(). */
odl_status odl_safetensors_encode(const odl_safetensors *file, char **bytes, size_t *size,
                                  odl_error *error);

/* Reads a file that is not too large for a model. The caller frees *bytes with g_free(). */
odl_status odl_safetensors_read_bytes(const char *path, char **bytes, size_t *size,
                                      odl_error *error);

odl_status odl_safetensors_load(const char *path, odl_arena *arena, odl_safetensors *file,
                                odl_error *error);
odl_status odl_safetensors_save(const odl_safetensors *file, const char *path, odl_error *error);

/* Yields `status`, and if that is a failure, puts `path` in front of its message. */
odl_status odl_blame_file(const char *path, odl_status status, odl_error *error);

#endif
