/* A study's processes under mpirun. The first leads: it hands out the cells, works on some itself,
 * and alone prints and writes. The others serve it. */
#ifndef CLI_CREW_H
#define CLI_CREW_H

#include "mpi/post.h"
#include "support.h"

/* Starts as {0}, which is a process on its own. */
typedef struct crew {
    const post *post;
    GMutex lock; /* around each use of `post` */
    int rank, size;
} crew;

/* Does nothing unless mpirun started several processes. */
odl_status join_crew(crew *joined, odl_error *error);

/* The leader's view of the others. */
odl_study_crew crew_for_study(crew *led);

/* Works on the cells that the leader sends, until it leaves. If `study` is NULL, each gets
 * `failure` for an answer, so that the leader can report it once. */
void serve_crew(crew *joined, const odl_study *study, const odl_error *failure);

void leave_crew(crew *joined);

#endif
