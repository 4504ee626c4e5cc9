/* A fit's verdict on its quality, in words, with the likely cause where that is poor. */
#ifndef ODL_FIT_GRADE_H
#define ODL_FIT_GRADE_H

#include "fit/training.h"

#include <odelock/fit.h>

/* Sets the grade and the assessment from the rest of the summary. */
void odl_grade_fit(const odl_model *model, const odl_data *data, const odl_training *training,
                   odl_fit_summary *summary);

#endif
