/* An FMU's modelDescription.xml. */
#ifndef ODL_EXPORT_DESCRIPTION_H
#define ODL_EXPORT_DESCRIPTION_H

#include "export/template.h"

void odl_description_write(const odl_export_plan *plan, const char *guid, odl_buffer *out);

#endif
