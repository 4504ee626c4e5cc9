/* A table of positive numbers, coloured on a log scale. */
#ifndef ODL_REPORT_HEAT_MAP_H
#define ODL_REPORT_HEAT_MAP_H

#include "report/markup.h"

typedef struct odl_heat_cell {
    double value;     /* a cell that is not finite is grey */
    double spread;    /* shown under the value as "± spread", if it is positive */
    const char *text; /* shown in place of the value, such as "failed"; may be NULL */
    bool marked;      /* gets a frame */
} odl_heat_cell;

typedef struct odl_heat_map {
    const char *row_name, *column_name, *value_name; /* of the two axes and the colour bar */
    size_t rows, columns;
    const char *const *row_labels;    /* [rows] */
    const char *const *column_labels; /* [columns] */
    const odl_heat_cell *cells;       /* [rows][columns] */
    double low, high;                 /* of the colours; when they are equal, the cells set them */
} odl_heat_map;

void odl_heat_map_draw(const odl_heat_map *map, odl_buffer *out);

#endif
