/* Taking a tile from its trajectories' starts to their ends, within a bounded tape.
 *
 * When the tape fills up, the tile's state is saved as a snapshot and the tape starts over. Each
 * stretch between snapshots is a section, which a sweep has recorded again when it needs it. */
#ifndef ODL_SOLVER_INTEGRATE_H
#define ODL_SOLVER_INTEGRATE_H

#include "solver/tile.h"

typedef struct odl_snapshot odl_snapshot;

typedef struct odl_integrator {
    odl_tile tile;
    size_t action_bytes; /* the most tape that one action takes */
    odl_arena snapshot_memory;
    odl_snapshot *first, *last; /* sections; `first` is NULL if the tape never filled up */
    const odl_snapshot *on_tape;
    bool has_one_section; /* so a solve fails when the tape is full */
    bool splits_a_step;   /* some section starts among the outputs inside one */
} odl_integrator;

/* A tape has room for so many bytes or so many steps, whichever is less. */
typedef struct odl_tape_room {
    size_t bytes; /* with 0, nothing is recorded */
    size_t steps; /* 0 for any number */
} odl_tape_room;

void odl_integrator_init(odl_integrator *integrator, const odl_system *system,
                         const odl_scheme *scheme, size_t lanes, odl_tape_room room,
                         odl_arena *arena);

/* Solves up to a tile's worth of trajectories, and returns whether all succeeded. */
bool odl_integrate(odl_integrator *integrator, odl_trajectory *trajectories, size_t count);

/* Likewise for the latest run's trajectories, from their present starts. That run must have
 * succeeded, and lie whole on the tape. */
bool odl_integrate_again(odl_integrator *integrator);

/* Calls `sweep` with the tape of each section of the latest run, the first or the last one first.
 */
void odl_integrator_replay(odl_integrator *integrator, bool backward,
                           void (*sweep)(odl_tile *, void *context), void *context);

/* Drops the latest run's snapshots. */
void odl_integrator_forget(odl_integrator *integrator);

#endif
