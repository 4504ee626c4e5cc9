/* The parts of the model file. */
#ifndef ODL_FORMATS_FILE_H
#define ODL_FORMATS_FILE_H

#include "formats/weights.h"

#include <glib.h>

/* The metadata key that holds the format's version, and marks a file as a model. */
#define ODL_FORMAT_KEY "odelock_format"

/* A prior covariance of more states would crowd the header, and is a tensor of this name. */
enum { ODL_MAX_PRIOR_IN_HEADER = 256 };
#define ODL_PRIOR_TENSOR "prior_covariance"

/* Appends an odl_metadatum for everything in `model` but its weights. Texts go into `arena`. */
odl_status odl_metadata_write(const odl_model *model, odl_arena *arena, GArray *metadata,
                              odl_error *error);

/* Makes the model that the metadata of `file` describes, with zero parameters. */
odl_status odl_metadata_read(const odl_safetensors *file, odl_model **model, odl_error *error);

/* Makes the model of a format 1 file, which is one network with these weights. */
odl_status odl_metadata_migrate(const odl_safetensors *file, const odl_weights *weights,
                                odl_model **model, odl_error *error);

/* Refuses a model with values that make no sense. */
odl_status odl_model_check(const odl_model *model, odl_error *error);

/* Writes the checksum of an encoded model file into its header, if that has a place for one. */
void odl_model_file_seal(char *bytes, size_t size);

#endif
