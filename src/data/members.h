/* Which member of a zip archive is the table. */
#ifndef ODL_DATA_MEMBERS_H
#define ODL_DATA_MEMBERS_H

#include <odelock/base.h>
#include <zip.h>

/* Finds the member called `wanted`, or if that is NULL the archive's only table. `name` is the
 * archive's, for messages. */
odl_status odl_member_choose(zip_t *archive, const char *name, const char *wanted,
                             zip_uint64_t *index, odl_error *error);

#endif
