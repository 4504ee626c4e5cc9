/* The numbers of a model and of its method, as C. Each function fills a slot of the templates. */
#ifndef ODL_EXPORT_TABLES_H
#define ODL_EXPORT_TABLES_H

#include "export/template.h"

void odl_write_sizes(const odl_template *t, odl_buffer *out);
void odl_write_weights(const odl_template *t, odl_buffer *out);
void odl_write_method(const odl_template *t, odl_buffer *out);

/* Defines `name` as an array of doubles. */
void odl_write_vector(odl_buffer *out, const char *name, const double *values, size_t count);

/* Of the network's arguments that are states, and of its hidden units. */
size_t odl_count_units(const odl_export_plan *plan);

#endif
