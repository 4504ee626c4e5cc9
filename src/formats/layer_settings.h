/* What odelock.torch.NeuralODE keeps in its state dict beside the weights: a U8 tensor that holds
 * JSON, such as {"method": "rk4", "step": 0.1, "activation": "silu", "cubed_states": false}. */
#ifndef ODL_FORMATS_LAYER_SETTINGS_H
#define ODL_FORMATS_LAYER_SETTINGS_H

#include "formats/safetensors.h"

#include <odelock/model_file.h>

bool odl_is_layer_settings(const odl_tensor *tensor);

/* Puts the stored settings into `options`. Fails if those were given, and differ. */
odl_status odl_layer_settings_apply(const odl_tensor *tensor, odl_import_options *options,
                                    odl_error *error);

#endif
