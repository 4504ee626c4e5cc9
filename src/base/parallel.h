/* The one place where the library runs threads. */
#ifndef ODL_BASE_PARALLEL_H
#define ODL_BASE_PARALLEL_H

#include <odelock/base.h>

/* `worker` is below the loop's number of workers, and no two running jobs share one. Worker 0 is
 * the calling thread. */
typedef void odl_job(void *context, size_t index, size_t worker);

/* On a monotonic clock. */
double odl_seconds(void);

/* The workers for a `threads` option, where 0 means one for each core. Fewer if the address
 * space is limited. */
size_t odl_worker_count(int threads);

/* Runs job(context, index, worker) for every index below `count`, in no set order, and under the
 * calling thread's watch. */
void odl_parallel_for(size_t count, size_t workers, odl_job *job, void *context);

#endif
