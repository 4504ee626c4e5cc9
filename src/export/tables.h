/* The numbers of a model and of its method, as C. Each function fills a slot of the templates. */
#ifndef ODL_EXPORT_TABLES_H
#define ODL_EXPORT_TABLES_H

#include "export/template.h"

void odl_write_sizes(const odl_template *t, odl_buffer *out);
void odl_write_numbers(const odl_template *t, odl_buffer *out);
void odl_write_noise(const odl_template *t, odl_buffer *out);
void odl_write_method(const odl_template *t, odl_buffer *out);

#endif
