/* Where an FMU keeps the binary that a compiler makes, and how that binary is linked. */
#ifndef ODL_EXPORT_PLATFORM_H
#define ODL_EXPORT_PLATFORM_H

#include <odelock/base.h>

typedef struct odl_platform {
    char folders[2][24]; /* under binaries/; the second may be empty */
    const char *ending;  /* of a shared library */
    const char *flags[2];
} odl_platform;

/* From a target as `cc -dumpmachine` prints it, such as "x86_64-w64-mingw32". False if FMI has no
 * name for that platform. */
bool odl_platform_find(const char *target, odl_platform *platform);

#endif
