#include "data/matio_library.h"

#include "base/error.h"

#include <dlfcn.h>
#include <glib.h>

static GMutex lock;
static bool logged_error;

static void note_error(int level, char *message) { /* NOLINT(readability-non-const-parameter) */
    (void)message;
    logged_error |= (level & (MATIO_LOG_LEVEL_ERROR | MATIO_LOG_LEVEL_CRITICAL)) != 0;
}

odl_status odl_matio_enter(const char *file, odl_matio *matio, odl_error *error) {
    void *library = dlopen(ODL_MATIO_SONAME, RTLD_LAZY | RTLD_NODELETE);
    bool complete = library != NULL;
#define LOOK_UP(name) complete = complete && (*(void **)&matio->name = dlsym(library, #name));
    ODL_MATIO_FUNCTIONS(LOOK_UP)
#undef LOOK_UP
    if (!complete)
        return ODL_FAIL(error, ODL_ERROR_IO,
                        "%s is a MATLAB file, which needs " ODL_MATIO_SONAME
                        "; install libmatio, or save the table as CSV",
                        file);
    g_mutex_lock(&lock);
    logged_error = false;
    (void)matio->Mat_LogInitFunc("odelock", note_error);
    return ODL_OK;
}

bool odl_matio_leave(void) {
    const bool failed = logged_error;
    g_mutex_unlock(&lock);
    return failed;
}
