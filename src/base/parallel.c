#define _GNU_SOURCE /* for dladdr() */

#include "base/parallel.h"

#include "base/numbers.h"
#include "base/watch.h"

#include <dlfcn.h>
#include <glib.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

/* In a Python process the OpenMP runtime is whichever was loaded first, and PyTorch 2.3 brings a
 * libgomp from before OpenMP 5.0. So this file links to nothing newer than OpenMP 4.0. */

/* The address space that a thread may take: its stack, an arena of glibc's malloc (128 MiB while
 * that is being aligned), a tape, and room for its work. */
static const rlim_t ADDRESS_SPACE_PER_THREAD = 256 << 20;

/* A child of fork() inherits libgomp's record of its threads but not the threads, and would wait
 * for them for ever. Releasing them first makes both processes start new ones. Where the runtime
 * cannot do that, the child works alone. */
static int (*pause_runtime)(omp_pause_resource_t);
static bool has_lost_threads;

static void before_fork(void) {
    if (pause_runtime)
        pause_runtime(omp_pause_soft);
}

static void after_fork_in_child(void) {
    has_lost_threads = !pause_runtime;
}

/* A process may hold several runtimes. NULL if the one that runs our loops lacks the function. */
static void *runtime_function(const char *name) {
    void *function = dlsym(RTLD_DEFAULT, name);
    Dl_info its, ours;
    return dladdr(function, &its) && dladdr(dlsym(RTLD_DEFAULT, "omp_get_thread_num"), &ours) &&
                   its.dli_fbase == ours.dli_fbase
               ? function
               : NULL;
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    pause_runtime = runtime_function("omp_pause_resource_all");
    pthread_atfork(before_fork, NULL, after_fork_in_child);
}

/* libgomp ends the process if it cannot start a thread, as under `ulimit -v`. */
static size_t most_threads(void) {
    struct rlimit space = {.rlim_cur = RLIM_INFINITY};
    (void)getrlimit(RLIMIT_AS, &space);
    return odl_max(odl_min(space.rlim_cur / ADDRESS_SPACE_PER_THREAD, ODL_MAX_THREADS), 1);
}

size_t odl_worker_count(int threads) {
    const size_t wanted = (size_t)(threads > 0 ? threads : omp_get_max_threads());
    return wanted > 1 ? odl_min(wanted, most_threads()) : 1;
}

double odl_seconds(void) {
    return omp_get_wtime();
}

/* OpenMP's threads spin until the whole team has met. When other programs keep the cores busy, a
 * meeting can take a scheduler's time slice, many times the work of a short loop. A thread that has
 * lost time that way works alone for a while. */
static _Thread_local double alone_until;

/* At OpenMP's barrier the calling thread could not call its monitors, so it waits for the last jobs
 * here. It spins at first, as it would there, and then sleeps for a share of its wait so far. */
static void await_jobs(const atomic_size_t *unfinished) {
    const double spin = 1e-3, share = 0.02, longest_sleep = 0.01; /* seconds, but for the share */
    const double start = odl_seconds();
    while (*unfinished > 0) {
        const double waited = odl_seconds() - start;
        if (waited > spin) {
            g_usleep((gulong)(G_USEC_PER_SEC * fmin(share * waited, longest_sleep)));
            (void)odl_stop_requested();
        }
    }
}

static void run_as_team(size_t first, size_t count, size_t team, odl_job *job, void *context) {
    const double start = odl_seconds();
    double longest = 0;
    atomic_size_t next = first, unfinished = count - first;
    odl_watch *watch = odl_watch_innermost();
#pragma omp parallel num_threads(team) reduction(max : longest)
    {
        const double arrival = odl_seconds();
        odl_watch *own = odl_watch_swap(watch);
        for (size_t index = next++; index < count; index = next++, unfinished--)
            job(context, index, (size_t)omp_get_thread_num());
        longest = odl_seconds() - arrival;
        if (odl_thread_has_monitor())
            await_jobs(&unfinished);
        odl_watch_swap(own);
    }
    const double end = odl_seconds(), lost = end - start - longest;
    if (lost > 1e-3 && lost > longest)
        alone_until = end + fmin(20 * lost, 0.25);
}

void odl_parallel_for(size_t count, size_t workers, odl_job *job, void *context) {
    const bool alone = workers <= 1 || has_lost_threads;
    size_t done = 0;
    while (done < count && (alone || done + 1 == count || odl_seconds() < alone_until))
        job(context, done++, 0);
    if (done < count)
        run_as_team(done, count, odl_min(workers, count), job, context);
}
