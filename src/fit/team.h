/* Training several candidates at once. */
#ifndef ODL_FIT_TEAM_H
#define ODL_FIT_TEAM_H

#include <odelock/base.h>

enum { ODL_LARGEST_TEAM = 4 };

/* `threads` is what the member may use itself. */
typedef odl_status odl_member(void *context, size_t index, int threads, odl_error *error);

/* Runs `count` members, and reports the first that failed. */
odl_status odl_team_run(size_t count, int threads, odl_member *member, void *context,
                        odl_error *error);

#endif
