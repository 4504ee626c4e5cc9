/* Ticks for an axis of dates or clock times. */
#ifndef ODL_REPORT_CALENDAR_H
#define ODL_REPORT_CALENDAR_H

#include "report/scale.h"

#include <odelock/data.h>

/* Whole minutes, hours, days, months or years, on an axis that is `width` pixels long. Returns
 * false if the times are plain numbers, or span too little or too much for a calendar. */
bool odl_calendar_ticks(const odl_scale *scale, const odl_time_notation *notation, double width,
                        odl_ticks *ticks);

#endif
