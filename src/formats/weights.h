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
 * the tensors. With `cubed_states`, one module may come before the first layer. */
odl_status odl_weights_from_tensors(const odl_tensor *tensors, size_t count, bool cubed_states,
                                    odl_weights *weights, odl_error *error);

/* odl_model_create() with these weights, which must be finite and suit the columns. It reads
 * neither the solver nor the hold of `options`. */
odl_status odl_model_create_with(const odl_weights *weights, const odl_import_options *options,
                                 odl_model **model, odl_error *error);

#endif
