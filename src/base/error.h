/* Reporting failures to the caller. */
#ifndef ODL_BASE_ERROR_H
#define ODL_BASE_ERROR_H

#include <odelock/base.h>

/* Returns from the calling function if `call` fails. */
#define ODL_TRY(call)                                                                              \
    do {                                                                                           \
        const odl_status tried_ = (call);                                                          \
        if (tried_ != ODL_OK)                                                                      \
            return tried_;                                                                         \
    } while (0)

/* Fills `error`, which may be NULL, and yields `status`. A macro, so that analysers see as much. */
#define ODL_FAIL(error, status, ...) (odl_error_set(error, status, __VA_ARGS__), (status))
#define ODL_OUT_OF_MEMORY(error) ODL_FAIL(error, ODL_ERROR_MEMORY, "out of memory")

/* The arguments may include error->message, to put context around an earlier failure. */
__attribute__((format(printf, 3, 4))) void odl_error_set(odl_error *error, odl_status status,
                                                         const char *format, ...);

/* Whether a solve failed because of the field's behaviour, so that other weights might succeed. */
bool odl_is_numerical_failure(odl_status status);

#endif
