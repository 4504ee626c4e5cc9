/* Reports of a model's runs. */
#ifndef ODL_REPORT_PREDICTIONS_H
#define ODL_REPORT_PREDICTIONS_H

#include "report/page.h"

#include <odelock/report.h>

/* What odl_report_fit() shows after its title and its grade. */
odl_status odl_report_fitted_model(odl_page *page, const odl_model *model, const odl_data *data,
                                   const odl_fit_summary *summary,
                                   const odl_report_options *options, odl_error *error);

#endif
