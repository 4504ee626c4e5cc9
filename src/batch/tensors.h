/* Between the library's doubles and a framework's row-major tensors of floats or doubles. */
#ifndef ODL_BATCH_TENSORS_H
#define ODL_BATCH_TENSORS_H

#include "model/model.h"

/* to [count] = factor * tensor, from its cell `first` on. A tensor that is NULL reads as zeros. */
void odl_tensor_read(const void *tensor, odl_precision precision, size_t first, size_t count,
                     double factor, double *to);

/* Likewise, but adds to `to`. */
void odl_tensor_add(const void *tensor, odl_precision precision, size_t first, size_t count,
                    double factor, double *to);

/* The other way. Nothing is written to NULL. */
void odl_tensor_write(const double *from, double factor, size_t count, void *tensor,
                      odl_precision precision, size_t first);

/* Between a tensor for each of the graph's blocks and parameters [graph.parameters]. */
void odl_tensors_to_parameters(const odl_dynamics *dynamics, const void *const *tensors,
                               double *parameters);
void odl_parameters_to_tensors(const odl_dynamics *dynamics, const double *parameters,
                               void *const *tensors);

/* Reads the `graph` of odl_batch_options. Its one input is time, and it has none if no node reads
 * that. */
odl_status odl_dynamics_of_trace(const char *graph, odl_arena *arena, odl_dynamics *dynamics,
                                 odl_error *error);

#endif
