#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void odl_error_set(odl_error *error, odl_status status, const char *format, ...) {
    if (!error)
        return;
    odl_error filled = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(filled.message, sizeof filled.message, format, arguments);
    va_end(arguments);
    *error = filled;
}

bool odl_is_numerical_failure(odl_status status) {
    return status == ODL_ERROR_BLOW_UP || status == ODL_ERROR_UNDERFLOW ||
           status == ODL_ERROR_BUDGET || status == ODL_ERROR_STIFF || status == ODL_ERROR_NEWTON;
}
