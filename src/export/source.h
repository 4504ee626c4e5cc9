/* A model as C99. */
#ifndef ODL_EXPORT_SOURCE_H
#define ODL_EXPORT_SOURCE_H

#include "export/template.h"

/* How each exported file begins. */
#define ODL_SOURCE_MARK "/* A Neural ODE with its solver, written by odelock"

/* Refuses a model whose code would not fit on a stack. */
odl_status odl_source_check(const odl_export_plan *plan, odl_error *error);

/* What the model's own files are called and known by. */
typedef struct odl_source_names {
    const char *header; /* the file, as #include names it */
    const char *guid;   /* for fmu.c alone */
    bool for_devices;   /* whether CUDA is to compile them as device code */
    bool has_filter;
} odl_source_names;

/* Expands model.h, model.c or fmu.c. */
void odl_source_write(const odl_export_plan *plan, const char *file, odl_source_names names,
                      odl_buffer *out);

/* Where the code can differ from predict. The caller frees it with g_free(). */
char *odl_source_remark(const odl_export_plan *plan, odl_export_format format);

#endif
