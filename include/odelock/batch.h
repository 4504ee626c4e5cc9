/* A network's ODE solved for a batch of start states, and the gradients of that solve: the forward
 * and backward passes of a layer in another framework's training loop.
 *
 * So that a framework can pass its tensors as they are, an array of void holds floats or doubles,
 * as the network's precision says. */
#ifndef ODELOCK_BATCH_H
#define ODELOCK_BATCH_H

#include <odelock/model.h>

/* y' = network(y), unscaled. */
typedef struct odl_batch_options {
    size_t states;
    odl_network network; /* without a linear term */
    odl_solver solver;   /* a fixed-step method needs its step */
    int threads;         /* the most to use; 0: one for each core. The count changes no result. */
} odl_batch_options;

ODL_API odl_batch_options odl_batch_defaults(void);

/* A workspace, for one thread at a time. It is rebuilt only when the size of the problem changes,
 * and no result depends on earlier calls. */
typedef struct odl_batch odl_batch;

ODL_API odl_status odl_batch_create(const odl_batch_options *options, odl_batch **batch,
                                    odl_error *error);
ODL_API void odl_batch_free(odl_batch *batch);

typedef struct odl_batch_problem {
    /* Of each layer in turn, its weight [out][in], and its bias [out] or NULL. */
    const void *const *parameters;
    size_t start_count;
    const void *starts; /* [start_count][states] */
    size_t time_count;
    const void *times; /* [time_count], forward or backward; each start is at the first */
    /* Of `times`. A float within its rounding of a fixed step's end is taken for that. */
    odl_precision time_precision;
} odl_batch_problem;

/* Fills outputs [time_count][start_count][states]. Each start has its own error control. */
ODL_API odl_status odl_batch_solve(odl_batch *batch, const odl_batch_problem *problem,
                                   void *outputs, odl_error *error);

/* From a loss's gradient by the outputs, gives its gradients by the parameters and by the starts,
 * each in the shape of what it is taken by, or not at all into NULL. They are exact for the steps
 * taken, with their sizes fixed. The problem is solved again, so nothing has to be kept
 * from odl_batch_solve(). */
ODL_API odl_status odl_batch_pull_back(odl_batch *batch, const odl_batch_problem *problem,
                                       const void *by_outputs, void *const *by_parameters,
                                       void *by_starts, odl_error *error);

#endif
