/* Long jobs side by side, any of which may fail. */
#ifndef ODL_BASE_PARALLEL_JOBS_H
#define ODL_BASE_PARALLEL_JOBS_H

#include <odelock/base.h>

/* `threads` is what the job may use itself. */
typedef odl_status odl_fallible_job(void *context, size_t index, int threads, odl_error *error);

/* Runs `count` jobs, and reports the first that failed. */
odl_status odl_parallel_jobs(size_t count, int threads, odl_fallible_job *job, void *context,
                             odl_error *error);

#endif
