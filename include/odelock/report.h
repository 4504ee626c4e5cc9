/* Reports: one HTML page with SVG figures, which has no script and uses no network.
 *
 * The verdict comes first. Large data is thinned for drawing, and of many states or series a report
 * draws a few and says which. Data must have the model's states and inputs, in its order. */
#ifndef ODELOCK_REPORT_H
#define ODELOCK_REPORT_H

#include <odelock/audit.h>
#include <odelock/discover.h>
#include <odelock/predict.h>

typedef struct odl_report odl_report;

typedef struct odl_report_options {
    const char *subject; /* a line under the title, such as the files' names; may be NULL */
    int threads;         /* 0: one for each core. The count changes no result. */
} odl_report_options;

ODL_API odl_report_options odl_report_defaults(void);

/* A model against the data that it was fitted to, with its field and its loss curve. `summary` may
 * be NULL. */
ODL_API odl_status odl_report_fit(const odl_model *model, const odl_data *data,
                                  const odl_fit_summary *summary, const odl_report_options *options,
                                  odl_report **report, odl_error *error);

/* What odl_discover() found, and then likewise its model, which may be NULL. */
ODL_API odl_status odl_report_discovery(const odl_model *model, const odl_data *data,
                                        const odl_discovery *discovery,
                                        const odl_report_options *options, odl_report **report,
                                        odl_error *error);

/* The run and the errors of odl_score(). Fails where that does. */
ODL_API odl_status odl_report_score(const odl_model *model, const odl_data *data,
                                    const odl_predict_options *run,
                                    const odl_report_options *options, odl_report **report,
                                    odl_error *error);

/* The run of odl_predict(), for data that need have no states after the warm-up. */
ODL_API odl_status odl_report_predict(const odl_model *model, const odl_data *data,
                                      const odl_predict_options *run,
                                      const odl_report_options *options, odl_report **report,
                                      odl_error *error);

/* `model` and `data` are what was audited with `audited_with`. All three are NULL for the audit of
 * a callback, whose states are then called y[0], y[1] and so on. */
ODL_API odl_status odl_report_audit(const odl_audit *audit, const odl_model *model,
                                    const odl_data *data, const odl_audit_options *audited_with,
                                    const odl_report_options *options, odl_report **report,
                                    odl_error *error);

/* What went into odl_repair(), and what came out. */
typedef struct odl_repair_record {
    const odl_model *model;
    const odl_data *data;
    const odl_repair_options *options;
    const odl_model *repaired;
    const odl_repair_summary *summary;
} odl_repair_record;

/* Audits both models, and draws them side by side. */
ODL_API odl_status odl_report_repair(const odl_repair_record *repair,
                                     const odl_report_options *options, odl_report **report,
                                     odl_error *error);

/* A whole document in UTF-8, which lives as long as the report. It has a style sheet of its own, so
 * another page should show it in an iframe. */
ODL_API const char *odl_report_html(const odl_report *report);

ODL_API odl_status odl_report_write(const odl_report *report, const char *path, odl_error *error);
/* Call this before long work. As odl_report_write() does, it refuses a file that is no web page. */
ODL_API odl_status odl_report_check_output(const char *path, odl_error *error);
ODL_API void odl_report_free(odl_report *report);

#endif
