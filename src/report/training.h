/* What a fit's summary adds to its report. */
#ifndef ODL_REPORT_TRAINING_H
#define ODL_REPORT_TRAINING_H

#include "report/report.h"

/* The banner on its quality. */
void odl_report_grade(odl_page *page, const odl_fit_summary *summary);

/* Facts, and a table of each column's errors. */
void odl_report_errors_of_fit(odl_page *page, const odl_data *data, const odl_fit_summary *summary);

/* The loss curve and the search's trace. */
void odl_report_training(odl_page *page, const odl_fit_summary *summary);

#endif
