/* Texts between the processes of an MPI job: all that the module odelock-mpi.so offers.
 * Any thread may call these, but only one at a time. MPI ends the job if one of them fails. */
#ifndef CLI_MPI_TRANSPORT_H
#define CLI_MPI_TRANSPORT_H

#include <stdbool.h>

typedef struct transport {
    bool (*join)(int *rank, int *size); /* false if this MPI does not allow threads */
    void (*send)(int to, int tag, const char *text);
    char *(*poll)(int from, int *tag); /* NULL if nothing has come; else for g_free() */
    void (*leave)(void);
} transport;

__attribute__((visibility("default"))) extern const transport odelock_transport;

#endif
