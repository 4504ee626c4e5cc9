/* A job's key is a digest of all that its record depends on: the library's version, the data, the
 * tests, the training options, every solver, and the job's own solver and seed. So a record is
 * reused exactly when working again would give it, and more seeds keep the earlier ones. */
#ifndef ODL_STUDY_KEY_H
#define ODL_STUDY_KEY_H

#include "study/grid.h"

/* Fills `keys`, each with 64 hexadecimal digits. */
odl_status odl_study_make_keys(odl_study *study, odl_error *error);

#endif
