/* SUNDIALS' solvers, with their default step control, and Jacobians by differences. */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H

#include "problems.h"

typedef enum peer {
    PEER_DORMAND_PRINCE, /* ARKODE, the pair of dopri5 */
    PEER_FEHLBERG,       /* ARKODE, 8(7) */
    PEER_ADAMS,          /* CVODE, with fixed-point iteration */
    PEER_BDF,            /* CVODE */
} peer;

/* As solve_with_odelock(). */
size_t solve_with_peer(const problem *p, peer which, double tolerance, double end, double *y);

/* The solution at `end`, as accurate as SUNDIALS gives it. Returns false on a failure. */
bool solve_for_reference(const problem *p, bool stiff, double end, double *y);

#endif
