/* A run's band, as figures draw it. */
#ifndef ODL_REPORT_BANDS_H
#define ODL_REPORT_BANDS_H

#include "report/curves.h"

/* Its outline over one series: along the low edge, and back along the high one. It has no rows if
 * the model has no bands, or the series is too long for one to show. */
odl_status odl_outline_of_band(const odl_dense_run *dense, size_t series, double level,
                               const odl_shown *shown, odl_arena *arena, odl_curves *outline,
                               odl_error *error);

#endif
