/* Trajectories of one system, ready for the driver. */
#ifndef TESTS_SUPPORT_BATCH_H
#define TESTS_SUPPORT_BATCH_H

#include "model/architecture.h"
#include "solver/driver.h"

typedef struct batch_shape {
    odl_network network;
    size_t states, inputs;
    odl_hold hold;
    size_t count;                    /* trajectories */
    size_t times;                    /* the most outputs of one */
    const odl_dynamics *dynamics;    /* optional, in place of the network */
    const odl_input_timing *timings; /* optional, [inputs] */
} batch_shape;

typedef struct batch {
    batch_shape shape;
    odl_graph graph;
    odl_system system;
    double rate;
    double *parameters; /* [graph.parameters]; each solve reads them afresh */
    odl_trajectory *trajectories;
    odl_step_log *logs;     /* [count] */
    double *times;          /* [count][times] */
    double *starts;         /* [count][states] */
    double *states;         /* [count][times][states] */
    double *state_adjoints; /* likewise */
    size_t width;           /* the outputs at one time */
    double *outputs,
        *output_adjoints;   /* [count][times][width]; the states' own without an output map */
    double *start_adjoints; /* [count][states] */
    double *gradient;       /* [graph.parameters] */
    double loss;            /* the outputs' dot product with their adjoints */
} batch;

/* A random network with trajectories that are awkward for a step of 0.1: of different lengths and
 * start times, with outputs at the start, on the grid, off it and repeated, and with breaks of
 * their own. The first trajectories are the same whatever the count. */
batch *batch_create(batch_shape shape, odl_arena *arena);

size_t batch_output_count(const batch *b);

/* A driver for the batch, from options whose solver need not be resolved. */
odl_driver *batch_driver(const batch *b, odl_driver_options options, odl_arena *arena);

/* Each asserts success. The second fills loss, gradient and start_adjoints. */
void batch_solve(batch *b, odl_driver_options options);
void batch_gradient(batch *b, odl_driver_options options);

/* Solves, and fills gradient and start_adjoints by the continuous adjoint. */
void batch_adjoint(batch *b, odl_driver_options options);

/* Fills derivatives [count][times][width][columns] by forward sensitivities. The columns are the
 * parameters, with ODL_ALL_TANGENTS, and then the start state. */
void batch_tangents(batch *b, odl_driver_options options, double *derivatives);

/* Walks through every way to run every method: at a step of 0.1, adaptively if it can, and at
 * several Adams orders. Start with *cursor = 0. Returns false after the last. */
bool next_solver(size_t *cursor, odl_solver *solver);

/* For messages. Lasts until the next call. */
const char *solver_text(odl_solver solver);

#endif
