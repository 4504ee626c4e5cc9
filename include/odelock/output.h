/* Writing results without losing anything.
 *
 * Every file that the library writes is written as by odl_output_write(). Here and wherever a call
 * takes a destination, the path "-" is standard output. */
#ifndef ODELOCK_OUTPUT_H
#define ODELOCK_OUTPUT_H

#include <odelock/base.h>

/* Call this before long work. It fails with ODL_ERROR_IO if `path` cannot be written, and with
 * ODL_ERROR_ARGUMENT if it is, under any name, one of the files inputs [input_count], where "-" is
 * standard input and NULL is skipped. It leaves `path` as it is. */
ODL_API odl_status odl_output_check(const char *path, const char *const *inputs, size_t input_count,
                                    odl_error *error);

/* A file is replaced atomically and durably: after a crash or a full disk it has all of its old
 * contents or all of the new. It keeps its permissions, and symbolic links to it stay links. A
 * device or a pipe is written in place; a closed pipe is an error if the caller ignores SIGPIPE. */
ODL_API odl_status odl_output_write(const char *path, const void *bytes, size_t size,
                                    odl_error *error);

#endif
