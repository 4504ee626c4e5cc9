#include "base/parallel_jobs.h"

#include "base/arena.h"
#include "base/error.h"
#include "base/parallel.h"

typedef struct jobs {
    odl_fallible_job *job;
    void *context;
    odl_status *statuses;
    odl_error *errors;
} jobs;

static void run_job(void *context, size_t index, size_t worker) {
    (void)worker;
    jobs *t = context;
    t->statuses[index] = t->job(t->context, index, 1, &t->errors[index]);
}

odl_status odl_parallel_jobs(size_t count, int threads, odl_fallible_job *job, void *context,
                             odl_error *error) {
    if (count == 1)
        return job(context, 0, threads, error);
    ODL_SCOPED_ARENA(arena);
    jobs t = {job, context, ODL_NEW(&arena, odl_status, count), ODL_NEW(&arena, odl_error, count)};
    if (arena.failed)
        return ODL_OUT_OF_MEMORY(error);
    odl_parallel_for(count, odl_worker_count(threads), run_job, &t);
    for (size_t k = 0; k < count; k++)
        if (t.statuses[k] != ODL_OK)
            return ODL_FAIL(error, t.statuses[k], "%s", t.errors[k].message);
    return ODL_OK;
}
