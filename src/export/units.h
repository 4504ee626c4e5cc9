/* The units that an FMU declares. */
#ifndef ODL_EXPORT_UNITS_H
#define ODL_EXPORT_UNITS_H

#include "base/buffer.h"

/* A value v in this unit is factor v + offset in kg^a m^b s^c A^d K^e mol^f rad^g. */
typedef struct odl_unit {
    const char *name;
    double factor, offset;
    int powers[7];
} odl_unit;

extern const odl_unit odl_second;

/* The unit in brackets at the end of a name, as in "T (degC)" or "p [bar]". NULL if there is none
 * that is beyond doubt: an importer converts by what is declared. */
const odl_unit *odl_unit_in_name(const char *name);

/* Writes the element that defines it, or its rate of change, under `name`. */
void odl_unit_define(const odl_unit *unit, const char *name, bool per_second, odl_buffer *out);

#endif
