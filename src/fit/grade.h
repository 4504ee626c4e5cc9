/* A fit's verdict on its quality, in words, with the likely cause where that is poor. */
#ifndef ODL_FIT_GRADE_H
#define ODL_FIT_GRADE_H

#include "model/model.h"

#include <odelock/fit.h>

/* Sets the grade and the assessment from the rest of the summary. `originals` counts the ranges
 * of odl_without_copies(). */
void odl_grade_fit(const odl_model *model, const odl_data *data, size_t originals,
                   odl_fit_summary *summary);

#endif
