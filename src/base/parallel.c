#include "base/parallel.h"

#include "base/numbers.h"

#include <omp.h>
#include <pthread.h>

/* A child of fork() inherits libgomp's record of its threads but not the threads, and would wait
 * for them for ever. Releasing them first makes both processes start new ones. */
static void release_threads(void) {
    omp_pause_resource_all(omp_pause_soft);
}

__attribute__((constructor)) static void release_threads_before_forks(void) {
    pthread_atfork(release_threads, NULL, NULL);
}

size_t odl_worker_count(int threads) {
    return odl_min((size_t)(threads > 0 ? threads : omp_get_max_threads()), ODL_MAX_THREADS);
}

double odl_seconds(void) {
    return omp_get_wtime();
}

/* OpenMP's threads spin until the whole team has met. When other programs keep the cores busy, a
 * meeting can take a scheduler's time slice, many times the work of a short loop. A thread that has
 * lost time that way works alone for a while. */
static _Thread_local double alone_until;

static void run_as_team(size_t first, size_t count, size_t team, odl_job *job, void *context) {
    const double start = odl_seconds();
    double longest = 0;
#pragma omp parallel num_threads(team) reduction(max : longest)
    {
        const double arrival = odl_seconds();
#pragma omp for schedule(dynamic) nowait
        for (size_t index = first; index < count; index++)
            job(context, index, (size_t)omp_get_thread_num());
        longest = odl_seconds() - arrival;
    }
    const double end = odl_seconds(), lost = end - start - longest;
    if (lost > 1e-3 && lost > longest)
        alone_until = end + fmin(20 * lost, 0.25);
}

void odl_parallel_for(size_t count, size_t workers, odl_job *job, void *context) {
    size_t done = 0;
    while (done < count && (workers <= 1 || done + 1 == count || odl_seconds() < alone_until))
        job(context, done++, 0);
    if (done < count)
        run_as_team(done, count, odl_min(workers, count), job, context);
}
