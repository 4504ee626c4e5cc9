/* Sharing out a study's jobs among threads and other processes. */
#include "base/error.h"
#include "base/numbers.h"
#include "base/output.h"
#include "base/parallel.h"
#include "base/watch.h"
#include "data/data.h"
#include "solver/method.h"
#include "study/record.h"

#include <errno.h>
#include <glib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct waiting_job {
    size_t job;
    double cost;
} waiting_job;

typedef struct queue {
    odl_study *study;
    const char *folder;
    const odl_study_run_options *options;
    pthread_t caller;
    waiting_job *jobs;
    size_t count;
    atomic_size_t taken, finished;
    atomic_bool stopped;
    odl_error reason; /* of the first stop */
} queue;

odl_study_run_options odl_study_run_defaults(void) {
    return (odl_study_run_options){0};
}

static void stop(queue *q, const odl_error *reason) {
    if (!atomic_exchange(&q->stopped, true))
        q->reason = *reason;
}

/* The monitor of every job. Only the calling thread may consult the caller's. */
static bool go_on(G_GNUC_UNUSED const odl_progress *within_job, void *user) {
    queue *q = user;
    const odl_study_info *info = &q->study->info;
    const odl_progress progress = {"jobs", info->reused + q->finished, info->cells, NAN};
    const odl_monitor *monitor = &q->options->monitor;
    const bool may_ask = monitor->report && pthread_equal(pthread_self(), q->caller);
    if ((may_ask && !q->stopped && !monitor->report(&progress, monitor->user)) ||
        odl_stop_requested())
        stop(q, &(odl_error){ODL_CANCELLED, "the study was stopped"});
    return !q->stopped;
}

/* The first seats at the queue are the crew's, and the others are this process's. */
static odl_status finish_job(queue *q, size_t seat, size_t job, odl_error *error) {
    const odl_study_crew *crew = &q->options->crew;
    const odl_monitor monitor = {go_on, q};
    g_autofree char *record = NULL;
    ODL_TRY(seat < crew->size ? crew->work(seat, job, &monitor, &record, crew->user, error)
                              : odl_study_work(q->study, job, &monitor, &record, error));
    ODL_TRY(odl_record_save(q->study, q->folder, job, record, error));
    q->finished++;
    return ODL_OK;
}

static void take_jobs(void *context, size_t seat, G_GNUC_UNUSED size_t worker) {
    queue *q = context;
    for (size_t k = q->taken++; k < q->count && go_on(NULL, q); k = q->taken++) {
        odl_error error = {0};
        if (finish_job(q, seat, q->jobs[k].job, &error) != ODL_OK)
            stop(q, &error);
    }
}

/* Roughly, the evaluations of the field for each sample. */
static double cost_of(const odl_solver *solver, double interval) {
    const odl_tableau *tableau = odl_method_find(solver->method)->tableau;
    const double steps = solver->step > 0
                             ? interval / solver->step
                             : 0.1 * pow(solver->rtol, -1.0 / (tableau->error_order + 1));
    return steps * (double)tableau->stages;
}

static int dearest_first(const void *left, const void *right) {
    const waiting_job *a = left, *b = right;
    return a->cost != b->cost ? (a->cost < b->cost) - (a->cost > b->cost)
                              : (a->job > b->job) - (a->job < b->job);
}

/* Long jobs go first, so that no core is left alone with one at the end. */
static odl_status fill_queue(queue *q, odl_arena *arena, odl_error *error) {
    odl_study *study = q->study;
    double interval = 0;
    ODL_TRY(odl_data_median_interval(study->data, &interval, error));
    q->jobs = ODL_NEW(arena, waiting_job, study->info.cells);
    if (!q->jobs)
        return ODL_OUT_OF_MEMORY(error);
    for (size_t job = 0; job < study->info.cells; job++) {
        const odl_solver *solver = &study->info.solvers[odl_study_solver_of(study, job)];
        if (!odl_record_load(study, q->folder, job))
            q->jobs[q->count++] = (waiting_job){job, cost_of(solver, interval)};
    }
    study->info.reused = study->info.cells - q->count;
    qsort(q->jobs, q->count, sizeof *q->jobs, dearest_first);
    return ODL_OK;
}

static odl_status make_folder(const char *folder, const char *name, odl_error *error) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (g_mkdir_with_parents(path, 0777) != 0)
        return ODL_FAIL(error, ODL_ERROR_IO, "cannot create the folder %.300s: %s", path,
                        g_strerror(errno));
    return ODL_OK;
}

odl_status odl_study_run(odl_study *study, const char *folder, const odl_study_run_options *options,
                         odl_error *error) {
    g_autofree char *results = g_build_filename(folder, "results.csv", NULL);
    g_autofree char *report = g_build_filename(folder, "report.html", NULL);
    ODL_TRY(make_folder(folder, ODL_RECORD_FOLDER, error));
    ODL_TRY(make_folder(folder, ODL_MODEL_FOLDER, error));
    ODL_TRY(odl_output_check(results, NULL, 0, error));
    ODL_TRY(odl_output_check(report, NULL, 0, error));

    ODL_SCOPED_ARENA(arena);
    queue q = {.study = study, .folder = folder, .options = options, .caller = pthread_self()};
    ODL_SCOPED_WATCH(watch, (&(odl_monitor){go_on, &q}), INFINITY);
    ODL_TRY(fill_queue(&q, &arena, error));
    const size_t seats = odl_min(options->crew.size + odl_worker_count(options->threads), q.count);
    odl_parallel_for(seats, seats, take_jobs, &q);
    if (q.stopped)
        return ODL_FAIL(error, q.reason.status, "%s", q.reason.message);

    g_strfreev(study->findings);
    study->findings = odl_study_find(study);
    ODL_TRY(odl_study_write_results(study, results, error));
    return odl_study_write_report(study, report, error);
}
