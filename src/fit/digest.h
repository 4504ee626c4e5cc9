/* Checksums of what decides a fit, so that saved work is never taken for another fit's. */
#ifndef ODL_FIT_DIGEST_H
#define ODL_FIT_DIGEST_H

#include <odelock/fit.h>

#include <glib.h>

void odl_digest_bytes(GChecksum *digest, const void *bytes, size_t size);
void odl_digest_text(GChecksum *digest, const char *text);

#define ODL_DIGEST_ALL(digest, type, ...)                                                          \
    odl_digest_bytes(digest, (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}))

/* Without the series' names, which may be paths. */
void odl_digest_data(GChecksum *digest, const odl_data *data);

void odl_digest_solver(GChecksum *digest, const odl_solver *solver);

/* Every option that bears on the result. */
odl_status odl_digest_training(GChecksum *digest, const odl_fit_options *fit, odl_error *error);

#endif
