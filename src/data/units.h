/* Units of time. */
#ifndef ODL_DATA_UNITS_H
#define ODL_DATA_UNITS_H

#include <odelock/data.h>

/* The unit that the word spells, in any letter case, or ODL_UNIT_UNKNOWN. */
odl_time_unit odl_time_unit_named(const char *word);

/* `value` of the unit `from` as a number of `to`; unchanged if either is unknown. Where one unit is
 * a whole number of the other, it is rounded only once. */
double odl_time_convert(double value, odl_time_unit from, odl_time_unit to);

/* The unit in which `number` comes nearest in ratio to `length` of `unit`; unknown if that is. */
odl_time_unit odl_time_unit_nearest(double number, double length, odl_time_unit unit);

/* For a message: "300 s", or "300" if the unit is unknown. */
odl_time_text odl_duration_text(double value, odl_time_unit unit);

#endif
