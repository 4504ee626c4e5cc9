#include "base/buffer.h"

#include <stdlib.h>
#include <string.h>

void odl_buffer_add(odl_buffer *buffer, const char *bytes, size_t size) {
    if (buffer->failed || size == 0)
        return;
    if (size > buffer->capacity - buffer->size) {
        const size_t capacity = 2 * (buffer->size + size);
        char *grown = realloc(buffer->bytes, capacity);
        buffer->failed = !grown;
        if (!grown)
            return;
        buffer->bytes = grown;
        buffer->capacity = capacity;
    }
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
}

void odl_buffer_release(odl_buffer *buffer) {
    free(buffer->bytes);
    *buffer = (odl_buffer){0};
}
