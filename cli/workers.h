/* A study's processes under mpirun. The first leads: it hands out the jobs, works on some itself,
 * and alone prints and writes. The others serve it. */
#ifndef CLI_WORKERS_H
#define CLI_WORKERS_H

#include "mpi/transport.h"
#include "support.h"

/* Starts as {0}, which is a process on its own. */
typedef struct workers {
    const transport *transport;
    GMutex lock; /* around each use of `transport` */
    int rank, size;
} workers;

/* Does nothing unless a launcher such as mpirun or srun may have started several processes. */
odl_status join_workers(workers *joined, odl_error *error);

/* The leader's view of the others. */
odl_study_crew workers_for_study(workers *led);

/* Works on the jobs that the leader sends, until it leaves. If `study` is NULL, each gets
 * `failure` for an answer, so that the leader can report it once. */
void serve_workers(workers *joined, const odl_study *study, const odl_error *failure);

void leave_workers(workers *joined);

#endif
