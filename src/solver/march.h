/* Taking a tile from its trajectories' starts to their ends, within a bounded tape.
 *
 * When the tape fills up, the tile's state is saved as a checkpoint and the tape starts over. Each
 * stretch between checkpoints is a segment, which a sweep has recorded again when it needs it. */
#ifndef ODL_SOLVER_MARCH_H
#define ODL_SOLVER_MARCH_H

#include "solver/tile.h"

typedef struct odl_checkpoint odl_checkpoint;

typedef struct odl_march {
    odl_tile tile;
    size_t action_bytes; /* the most tape that one action takes */
    odl_arena checkpoint_memory;
    odl_checkpoint *first, *last; /* segments; `first` is NULL if the tape never filled up */
    const odl_checkpoint *on_tape;
} odl_march;

/* With tape_bytes = 0 nothing is recorded. */
void odl_march_init(odl_march *march, const odl_field *field, const odl_scheme *scheme,
                    size_t lanes, size_t tape_bytes, odl_arena *arena);

/* Solves up to a tile's worth of trajectories, and returns whether all succeeded. */
bool odl_march_run(odl_march *march, odl_trajectory *trajectories, size_t count);

/* Calls `sweep` with the tape of each segment of the latest run, the first or the last one first.
 */
void odl_march_replay(odl_march *march, bool backward, void (*sweep)(odl_tile *, void *context),
                      void *context);

/* Drops the latest run's checkpoints. */
void odl_march_forget(odl_march *march);

#endif
