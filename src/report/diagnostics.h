/* Figures by which an engineer judges an identified model. */
#ifndef ODL_REPORT_DIAGNOSTICS_H
#define ODL_REPORT_DIAGNOSTICS_H

#include "report/curves.h"
#include "report/page.h"

/* The residuals' autocorrelation, and their correlation with the inputs. */
odl_status odl_draw_correlations(odl_page *page, const odl_dense_run *dense, const odl_data *data,
                                 const odl_shown *shown, odl_error *error);

/* Of a model with inputs, from the state that it settles to under their means. */
odl_status odl_draw_step_responses(odl_page *page, const odl_model *model, const odl_data *data,
                                   const odl_shown *shown, odl_error *error);

#endif
