/* Models in files, in bytes, and as PyTorch's weights. docs/model-file.md describes the format. */
#ifndef ODELOCK_MODEL_FILE_H
#define ODELOCK_MODEL_FILE_H

#include <odelock/model.h>

/* The format that this library writes, and the newest that it reads. */
enum { ODL_MODEL_FORMAT = 2 };

/* Writes as odl_output_write() does. Equal models give equal bytes. A model that could not be
 * loaded again, such as one with a weight that is not finite, is refused. So, with ODL_ERROR_IO, is
 * a `path` that holds something other than a model, unless it is empty, a pipe or a device. */
ODL_API odl_status odl_model_save(const odl_model *model, const char *path, odl_error *error);

/* Call this before long work. It fails if odl_model_save() would refuse `path`. */
ODL_API odl_status odl_model_check_output(const char *path, odl_error *error);

/* Where to save the model of an interrupted fit in place of `path`, so that it replaces nothing:
 * `path` itself if that is free, else the first free name of oven.unfinished.safetensors,
 * oven.unfinished-2.safetensors and so on. The caller frees it with odl_bytes_free(). */
ODL_API char *odl_unfinished_model_path(const char *path);

/* A truncated, altered, senseless or newer file is ODL_ERROR_DATA, with the reason. */
ODL_API odl_status odl_model_load(const char *path, odl_model **model, odl_error *error);

/* The same, in memory. The caller frees *bytes with odl_bytes_free(). */
ODL_API odl_status odl_model_to_bytes(const odl_model *model, char **bytes, size_t *size,
                                      odl_error *error);
ODL_API odl_status odl_model_from_bytes(const void *bytes, size_t size, odl_model **model,
                                        odl_error *error);
ODL_API void odl_bytes_free(char *bytes);

/* What weights alone do not say. The network takes the states, the hidden states and the inputs,
 * in that order and unscaled, and gives the slopes of the states and the hidden states. */
typedef struct odl_import_options {
    odl_columns columns; /* without a name for time, an input called t or time is time */
    size_t hidden_states;
    odl_activation activation;
    bool cubed_states;
    odl_solver solver; /* the one that trained the weights: a method, and its step if it is fixed */
    odl_hold hold;
} odl_import_options;

ODL_API odl_import_options odl_import_defaults(void);

/* Reads the state dict of an nn.Sequential MLP from a safetensors file. */
ODL_API odl_status odl_model_import(const char *path, const odl_import_options *options,
                                    odl_model **model, odl_error *error);

/* One nn.Linear. */
typedef struct odl_dense {
    size_t out, in;
    const double *weight; /* [out][in] */
    const double *bias;   /* [out], or NULL for none */
} odl_dense;

typedef struct odl_weights {
    odl_precision precision; /* that the model will have; the values are rounded to it */
    size_t depth;            /* the hidden layers and the output layer */
    odl_dense layers[ODL_MAX_LAYERS + 1];
    const double *linear; /* [last layer's out][first layer's in], or NULL for no linear term */
} odl_weights;

/* As odl_model_import(), from arrays, which are copied. */
ODL_API odl_status odl_model_from_weights(const odl_weights *weights,
                                          const odl_import_options *options, odl_model **model,
                                          odl_error *error);

/* As odl_model_import(), from the "graph" of docs/model-file.md, with the states and inputs of the
 * options. parameters [count] holds its tensors in the order of its nodes, each as PyTorch has it.
 * The graph says what the options' activation, cube and hidden states would. */
ODL_API odl_status odl_model_from_graph(const char *graph, const double *parameters, size_t count,
                                        const odl_import_options *options, odl_model **model,
                                        odl_error *error);

/* Copies the weights of the slope's network into storage [odl_model_info.parameters], which the
 * result points into. */
ODL_API odl_weights odl_model_weights(const odl_model *model, double *storage);

/* A fitted network sees a column as (x - offset) / scale, and its output is the slope of that times
 * the time scale, which this returns. Fills offsets and scales [state_count + input_count]. */
ODL_API double odl_model_scaling(const odl_model *model, double *offsets, double *scales);

#endif
