#include "fit/team.h"

#include "base/error.h"
#include "base/parallel.h"

typedef struct team {
    odl_member *member;
    void *context;
    odl_status statuses[ODL_LARGEST_TEAM];
    odl_error errors[ODL_LARGEST_TEAM];
} team;

static void run_member(void *context, size_t index, size_t worker) {
    (void)worker;
    team *t = context;
    t->statuses[index] = t->member(t->context, index, 1, &t->errors[index]);
}

odl_status odl_team_run(size_t count, int threads, odl_member *member, void *context,
                        odl_error *error) {
    if (count == 1)
        return member(context, 0, threads, error);
    team t = {.member = member, .context = context};
    odl_parallel_for(count, odl_worker_count(threads), run_member, &t);
    for (size_t k = 0; k < count; k++)
        if (t.statuses[k] != ODL_OK)
            return ODL_FAIL(error, t.statuses[k], "%s", t.errors[k].message);
    return ODL_OK;
}
