/* What every report on a model says first, and how it ends. */
#ifndef ODL_REPORT_REPORT_H
#define ODL_REPORT_REPORT_H

#include "report/page.h"

#include <odelock/report.h>

enum { ODL_MOST_TABLE_ROWS = 100 };

odl_label odl_solver_label(const odl_solver *solver);

/* As in "Subject 7", or a file's name. */
odl_label odl_series_label(const odl_data *data, size_t series);

/* A banner with the verdict's headline over `sentence`. */
void odl_report_verdict(odl_page *page, odl_verdict verdict, const char *sentence);

/* The same for the verdict that a model has stored. */
void odl_report_stored_verdict(odl_page *page, const odl_model_info *model);

/* The size of the data, the network and the solver. */
void odl_report_facts(odl_page *page, const odl_model *model, const odl_data *data);

odl_status odl_report_finish(odl_page *page, odl_report **report, odl_error *error);

#endif
