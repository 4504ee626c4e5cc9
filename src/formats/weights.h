/* A model's weights under PyTorch's names and in its order. */
#ifndef ODL_FORMATS_WEIGHTS_H
#define ODL_FORMATS_WEIGHTS_H

#include "formats/safetensors.h"
#include "model/model.h"

#include <odelock/model_file.h>

/* A weight and a bias for each layer, and the linear term. */
enum { ODL_MAX_WEIGHT_TENSORS = 2 * (ODL_MAX_LAYERS + 1) + 1 };

/* One of the graph's networks. The result points into storage [graph.parameters], where each block
 * takes the same places as among the parameters. */
odl_weights odl_call_weights(const odl_model *model, size_t call, double *storage);

/* Lists `weights` as the state dict of an nn.Sequential, and returns the number of tensors. */
size_t odl_weights_to_tensors(const odl_weights *weights, odl_arena *arena, odl_tensor *tensors);

/* Finds the layers in a state dict, every tensor of which must have a place. `weights` points into
 * the tensors. The numbers of the layers show how many modules without weights come before the
 * first, which the caller must account for. */
odl_status odl_weights_from_tensors(const odl_tensor *tensors, size_t count, odl_weights *weights,
                                    size_t *modules_before, odl_error *error);

/* The plain Neural ODE with these weights, which must be finite and suit the columns. `network` has
 * what they do not show, such as the activation. */
odl_status odl_model_create_with(const odl_weights *weights, odl_network network,
                                 const odl_columns *columns, size_t hidden_states,
                                 odl_model **model, odl_error *error);

#endif
