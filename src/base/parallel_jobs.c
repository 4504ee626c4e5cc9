#include "base/parallel_jobs.h"

#include "base/error.h"
#include "base/parallel.h"

typedef struct jobs {
    odl_fallible_job *job;
    void *context;
    odl_status statuses[ODL_MOST_PARALLEL_JOBS];
    odl_error errors[ODL_MOST_PARALLEL_JOBS];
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
    jobs t = {.job = job, .context = context};
    odl_parallel_for(count, odl_worker_count(threads), run_job, &t);
    for (size_t k = 0; k < count; k++)
        if (t.statuses[k] != ODL_OK)
            return ODL_FAIL(error, t.statuses[k], "%s", t.errors[k].message);
    return ODL_OK;
}
