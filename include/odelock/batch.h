/* An ODE solved for a batch of start states, and the gradients of that solve: the forward
 * and backward passes of a layer in another framework's training loop.
 *
 * So that a framework can pass its tensors as they are, an array of void holds floats or doubles,
 * as the field's precision says. */
#ifndef ODELOCK_BATCH_H
#define ODELOCK_BATCH_H

#include <odelock/model.h>

/* ---- A field that the library runs ---- */

/* y' = network(y), or y' = slope(t, y) of a graph. Neither is scaled. */
typedef struct odl_batch_options {
    size_t states;
    odl_network network; /* without a linear term */
    odl_solver solver;   /* a fixed-step method needs its step */
    int threads;         /* the most to use; 0: one for each core. The count changes no result. */

    /* Optional, in place of `states` and `network`: the "graph" of docs/model-file.md, with a slope
     * and no other function. Its one input is time. */
    const char *graph;
    odl_step_rules rules;
} odl_batch_options;

ODL_API odl_batch_options odl_batch_defaults(void);

/* A workspace, for one thread at a time. It is rebuilt only when the size of the problem changes,
 * and no result depends on earlier calls. */
typedef struct odl_batch odl_batch;

ODL_API odl_status odl_batch_create(const odl_batch_options *options, odl_batch **batch,
                                    odl_error *error);
ODL_API void odl_batch_free(odl_batch *batch);

typedef struct odl_batch_problem {
    /* Of each layer in turn, its weight [out][in], and its bias [out] or NULL. A graph has those
     * of its networks and its scalar parameters, in the order of its nodes. */
    const void *const *parameters;
    size_t start_count;
    const void *starts; /* [start_count][states] */
    size_t time_count;
    const void *times; /* [time_count], forward or backward; each start is at the first */
    /* Of `times`. A float within its rounding of a fixed step's end is taken for that. */
    odl_precision time_precision;

    /* Optional, for a fixed-step method: where steps end in place of the solver's step, from the
     * first time to the last. Outputs between these points are joined by straight lines. */
    size_t grid_count;
    const void *grid; /* in the precision of `times` */

    /* Optional, for an adaptive method: times that no step crosses, and at which the slope may
     * jump. */
    size_t stop_count;
    const double *stops;

    /* Optional, where a gradient will be wanted: odl_batch_solve() writes a number here, by which
     * odl_batch_pull_back() of the same problem knows if the workspace still holds that solve. */
    uint64_t *ticket;
} odl_batch_problem;

/* Fills outputs [time_count][start_count][states]. Each start has its own error control. */
ODL_API odl_status odl_batch_solve(odl_batch *batch, const odl_batch_problem *problem,
                                   void *outputs, odl_error *error);

/* From a loss's gradient by the outputs, gives its gradients by the parameters and by the starts,
 * each in the shape of what it is taken by, or not at all into NULL. They are exact for the steps
 * taken, with their sizes fixed. The problem is solved again unless its ticket holds, so
 * nothing has to be kept from odl_batch_solve(). */
ODL_API odl_status odl_batch_pull_back(odl_batch *batch, const odl_batch_problem *problem,
                                       const void *by_outputs, void *const *by_parameters,
                                       void *by_starts, odl_error *error);

/* ---- A field that the framework runs and differentiates ---- */

/* y' = f(t, y), for one start that holds all of the framework's batch. Both functions are called
 * with the state in `point`, on the calling thread, and return false to stop the work with
 * ODL_ERROR_CALLBACK. */
typedef struct odl_batch_function {
    size_t states;
    odl_precision precision;
    void *point;        /* [states] */
    const void *slopes; /* [states], which `slope` fills */
    /* `place` names this evaluation, and is never 0. Earlier ones at this place or a higher one
     * have been thrown away, with the step or the iteration that they were part of. */
    bool (*slope)(double t, size_t place, void *user);
    /* For implicit methods: dfdy[i][j] = d f_i / d y_j. */
    bool (*jacobian)(double t, double *dfdy, void *user);
    void *user;
    odl_solver solver;
    odl_step_rules rules;
} odl_batch_function;

/* An implicit method factors a dense matrix of all the states, at each step. */
enum { ODL_MAX_IMPLICIT_FUNCTION_STATES = 2048 };

/* The linear part of such a solve, for its gradient. What the function points to must outlive it,
 * except for the rules. */
typedef struct odl_batch_tape odl_batch_tape;

/* Fills outputs [time_count][states]. The problem has one start and no parameters. `tape` is NULL
 * if no gradient is wanted. */
ODL_API odl_status odl_batch_solve_function(const odl_batch_function *function,
                                            const odl_batch_problem *problem, void *outputs,
                                            odl_batch_tape **tape, odl_error *error);
ODL_API void odl_batch_tape_free(odl_batch_tape *tape);

/* Begins a sweep back through the solve, from a loss's gradient by the outputs. NULL is zero. */
ODL_API void odl_batch_tape_rewind(odl_batch_tape *tape, const void *by_outputs);

/* Sweeps back to the evaluation at `place`, and gives the gradient by its slopes [states], or with
 * place 0 that by the start. The caller takes each standing evaluation in turn, from the last, and
 * passes its product by_result^T df/dy as the next call's by_point, where NULL is zero. If the
 * result is zero, `is_zero` says so and by_result is not written. */
ODL_API odl_status odl_batch_tape_pull(odl_batch_tape *tape, const void *by_point, size_t place,
                                       void *by_result, bool *is_zero, odl_error *error);

#endif
