#include "support.h"

void *keep(void *memory) {
    static GSList *kept; /* so that a leak checker sees that it is meant */
    kept = g_slist_prepend(kept, memory);
    return memory;
}

odl_status new_numbers(size_t rows, size_t width, double **numbers, odl_error *error) {
    *numbers = keep(g_try_malloc0_n(MAX(rows, 1), MAX(width, 1) * sizeof **numbers));
    return *numbers ? ODL_OK : FAIL(error, ODL_ERROR_MEMORY, "out of memory");
}
