/* What a report shows of a model of equations. These do nothing for any other. */
#ifndef ODL_REPORT_EQUATIONS_H
#define ODL_REPORT_EQUATIONS_H

#include "model/run.h"
#include "report/page.h"

#include <odelock/audit.h>

/* The equations with their fitted values, and a table of the estimates. */
odl_status odl_report_equations(odl_page *page, const odl_model *model, odl_error *error);

/* Each network's result against each of its arguments, over the values that a solved run takes. */
odl_status odl_draw_networks(odl_page *page, const odl_run *run, odl_error *error);

/* The estimates as fitted, and as a converged solver would have them. */
void odl_report_shifts(odl_page *page, const odl_audit *audit);

#endif
