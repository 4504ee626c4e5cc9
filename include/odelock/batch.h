/* A network's ODE solved for a batch of start states, and the gradients of that solve: the forward
 * and backward passes of a layer in another framework's training loop. */
#ifndef ODELOCK_BATCH_H
#define ODELOCK_BATCH_H

#include <odelock/model.h>

/* y' = network(y), unscaled. */
typedef struct odl_batch_options {
    size_t states;
    odl_network network;
    odl_solver solver; /* a fixed-step method needs its step */
    int threads;       /* the most to use; 0: one for each core. The count changes no result. */
} odl_batch_options;

ODL_API odl_batch_options odl_batch_defaults(void);

/* A workspace, for one thread at a time. It is rebuilt only when the number of starts changes, and
 * no result depends on earlier calls. */
typedef struct odl_batch odl_batch;

ODL_API odl_status odl_batch_create(const odl_batch_options *options, odl_batch **batch,
                                    odl_error *error);
ODL_API void odl_batch_free(odl_batch *batch);

/* The length of a parameter vector. It holds each layer's weight [out][in] and then its bias [out],
 * and last the linear term [states][states] if there is one. */
ODL_API size_t odl_batch_parameters(const odl_batch *batch);

typedef struct odl_batch_problem {
    const double *parameters;
    size_t start_count;
    const double *starts; /* [start_count][states] */
    size_t time_count;
    const double *times; /* [time_count], forward or backward; each start is at the first */
} odl_batch_problem;

/* Fills outputs [start_count][time_count][states]. Each start has its own error control. */
ODL_API odl_status odl_batch_solve(odl_batch *batch, const odl_batch_problem *problem,
                                   double *outputs, odl_error *error);

/* From a loss's gradient by the outputs, gives its gradients by the parameters and by the starts,
 * each in the shape of what it is taken by. They are exact for the steps taken, with their sizes
 * held constant. The problem is solved again, so nothing has to be kept from odl_batch_solve(). */
ODL_API odl_status odl_batch_pull_back(odl_batch *batch, const odl_batch_problem *problem,
                                       const double *by_outputs, double *by_parameters,
                                       double *by_starts, odl_error *error);

#endif
