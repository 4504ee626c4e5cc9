/* Models as C source, FMUs, PyTorch weights and CasADi functions, each with its solver. See
 * docs/export.md. */
#ifndef ODELOCK_EXPORT_H
#define ODELOCK_EXPORT_H

#include <odelock/model.h>

typedef enum odl_export_format {
    ODL_EXPORT_C,
    ODL_EXPORT_FMU,
    ODL_EXPORT_TORCH,
    ODL_EXPORT_CASADI
} odl_export_format;

/* "c", "fmu", "torch" and "casadi", ended by NULL. */
ODL_API const char *const *odl_export_format_names(void);

typedef struct odl_export_options {
    odl_export_format format;
    const char *name;     /* of the C functions and the FMU; NULL makes one from the file's name */
    const char *compiler; /* the program that builds an FMU's binary; NULL: "cc" */

    /* Optional. A model without a verdict is audited on these data, and the default start state is
     * the one that odl_predict() finds for their first series, hidden states included. */
    const odl_data *data;
    size_t warmup; /* as for odl_predict() */
    int threads;   /* of the audit */

    const char *const *keep; /* [keep_count] files that must not be overwritten */
    size_t keep_count;
} odl_export_options;

ODL_API odl_export_options odl_export_defaults(void);

/* Keyword arguments of torchdiffeq's odeint(). Zero in a field means "leave it out". */
typedef struct odl_odeint {
    const char *method; /* NULL if none can be trusted to give the model's results */
    double rtol, atol;
    double step_size; /* this and the next belong in `options` */
    int max_order;
    bool exact; /* they take the locked solver's own steps */
} odl_odeint;

/* What was written. The strings live as long as the summary. */
typedef struct odl_export_summary {
    size_t file_count;
    const char *files[2];
    odl_verdict verdict; /* that the export went by */
    const char *remark;  /* in plain words, where the export can differ from predict; may be "" */

    /* C and FMU */
    const char *name;
    double input_step;   /* inputs are sampled this often; 0 if they act as they come */
    bool model_exchange; /* the FMU offers it beside Co-Simulation */

    /* PyTorch. These are in the file's metadata too, as "odeint" (JSON) and "python". */
    odl_odeint odeint;
    const char *python; /* defines Field, and solve() if there is a method; else NULL */
} odl_export_summary;

/* Writes `path` as odl_output_write() does. C is two files, `path` with the endings .c and .h in
 * place of either. `summary` may be NULL; else the caller frees it. */
ODL_API odl_status odl_export(const odl_model *model, const char *path,
                              const odl_export_options *options, odl_export_summary **summary,
                              odl_error *error);

ODL_API void odl_export_summary_free(odl_export_summary *summary);

#endif
