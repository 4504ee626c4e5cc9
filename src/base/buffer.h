/* Bytes that grow with a table. Unlike with a GString, running out of memory does not abort. */
#ifndef ODL_BASE_BUFFER_H
#define ODL_BASE_BUFFER_H

#include <odelock/base.h>

/* Starts as {0}. Failure is sticky. */
typedef struct odl_buffer {
    char *bytes;
    size_t size, capacity;
    bool failed;
} odl_buffer;

void odl_buffer_add(odl_buffer *buffer, const char *bytes, size_t size);
void odl_buffer_release(odl_buffer *buffer);

#endif
