#include "workers.h"

#include "progress.h"

#include <dlfcn.h>

/* MPI's own waiting spins, and would take a core from the jobs. */
enum { POLL_MICROSECONDS = 2000 };

enum { LEADER = 0 };

/* The tags of the leader's messages. Each WORK gets one answer, whose tag is an odl_status and
 * whose text is the job's record or the error's message. */
enum { WORK, STOP, LEAVE };

/* Launchers tell each process its place in variables: Open MPI's, those of MPICH and its kin, or
 * those of PMIx, which has none for the number of processes. Slurm gives that. */
static bool may_be_one_of_several(void) {
    const char *size = g_getenv("OMPI_COMM_WORLD_SIZE");
    size = size ? size : g_getenv("PMI_SIZE");
    if (size)
        return !g_str_equal(size, "1");
    return g_getenv("PMIX_RANK") && g_strcmp0(g_getenv("SLURM_STEP_NUM_TASKS"), "1") != 0;
}

static bool was_launched_as_follower(void) {
    const char *rank = g_getenv("PMIX_RANK");
    rank = rank ? rank : g_getenv("PMI_RANK");
    return rank && !g_str_equal(rank, "0");
}

odl_status join_workers(workers *joined, odl_error *error) {
    if (!may_be_one_of_several())
        return ODL_OK;
    /* Open MPI's own plug-ins need to see its symbols. */
    void *module = dlopen("odelock-mpi.so", RTLD_NOW | RTLD_GLOBAL);
    joined->transport = module ? dlsym(module, "odelock_transport") : NULL;
    if (!joined->transport)
        return FAIL(error, ODL_ERROR_IO,
                    "cannot use MPI (%s); build odelock with libopenmpi-dev installed, or run it "
                    "without mpirun",
                    dlerror());
    if (!joined->transport->join(&joined->rank, &joined->size))
        return FAIL(error, ODL_ERROR_IO, "this MPI does not allow threads; run without mpirun");
    /* Under another MPI's launcher every process is alone, and would lead the same study. */
    if (joined->size == 1 && was_launched_as_follower())
        return FAIL(error, ODL_ERROR_IO,
                    "a launcher started several processes, but MPI finds no other; use the mpirun "
                    "of the MPI that odelock was built with");
    return ODL_OK;
}

static void send_to(workers *c, int rank, int tag, const char *text) {
    g_mutex_lock(&c->lock);
    c->transport->send(rank, tag, text);
    g_mutex_unlock(&c->lock);
}

static char *poll_from(workers *c, int rank, int *tag) {
    g_mutex_lock(&c->lock);
    char *text = c->transport->poll(rank, tag);
    g_mutex_unlock(&c->lock);
    return text;
}

static odl_status delegate(size_t index, size_t job, const odl_monitor *monitor, char **record,
                           void *user, odl_error *error) {
    const int rank = (int)index + 1;
    g_autofree char *request = g_strdup_printf("%zu", job);
    send_to(user, rank, WORK, request);
    int status = ODL_OK;
    for (bool stopping = false; !(*record = poll_from(user, rank, &status));) {
        if (!stopping && !monitor->report(&(odl_progress){.stage = "waiting"}, monitor->user)) {
            send_to(user, rank, STOP, "");
            stopping = true;
        }
        g_usleep(POLL_MICROSECONDS);
    }
    if (status == ODL_OK)
        return ODL_OK;
    g_autofree char *message = g_steal_pointer(record);
    return FAIL(error, (odl_status)status, "process %d: %s", rank, message);
}

odl_study_crew workers_for_study(workers *led) {
    return (odl_study_crew){(size_t)MAX(led->size - 1, 0), delegate, led};
}

/* While a job is in hand, the leader sends nothing but STOP. */
static bool is_still_wanted(G_GNUC_UNUSED const odl_progress *progress, void *user) {
    int tag = 0;
    g_autofree char *text = poll_from(user, LEADER, &tag);
    return !text && !was_interrupted();
}

static void answer(workers *joined, const odl_study *study, size_t job, odl_error error) {
    const odl_monitor monitor = {is_still_wanted, joined};
    char *record = NULL;
    const odl_status status =
        study ? odl_study_work(study, job, &monitor, &record, &error) : error.status;
    send_to(joined, LEADER, (int)status, status == ODL_OK ? record : error.message);
    odl_bytes_free(record);
}

void serve_workers(workers *joined, const odl_study *study, const odl_error *failure) {
    for (int tag = STOP; tag != LEAVE;) {
        g_autofree char *text = poll_from(joined, LEADER, &tag);
        if (!text)
            g_usleep(POLL_MICROSECONDS);
        else if (tag == WORK)
            answer(joined, study, g_ascii_strtoull(text, NULL, 10), *failure);
    }
}

void leave_workers(workers *joined) {
    if (!joined->transport)
        return;
    for (int rank = 1; joined->rank == LEADER && rank < joined->size; rank++)
        send_to(joined, rank, LEAVE, "");
    joined->transport->leave();
}
