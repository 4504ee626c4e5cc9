#include "transport.h"

#include <glib.h>
#include <mpi.h>

static bool join(int *rank, int *size) {
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, rank);
    MPI_Comm_size(MPI_COMM_WORLD, size);
    return provided >= MPI_THREAD_SERIALIZED;
}

static void send_text(int to, int tag, const char *text) {
    MPI_Send(text, (int)strlen(text), MPI_CHAR, to, tag, MPI_COMM_WORLD);
}

static char *poll_text(int from, int *tag) {
    int has_come = 0, length = 0;
    MPI_Status status;
    MPI_Iprobe(from, MPI_ANY_TAG, MPI_COMM_WORLD, &has_come, &status);
    if (!has_come)
        return NULL;
    MPI_Get_count(&status, MPI_CHAR, &length);
    char *text = g_malloc0((size_t)length + 1);
    *tag = status.MPI_TAG;
    MPI_Recv(text, length, MPI_CHAR, from, *tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return text;
}

static void leave(void) {
    MPI_Finalize();
}

const transport odelock_transport = {join, send_text, poll_text, leave};
