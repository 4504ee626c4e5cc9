#include <odelock/base.h>

const char *odl_version(void) {
    return ODL_VERSION;
}
