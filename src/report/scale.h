/* The range of an axis, and its ticks. */
#ifndef ODL_REPORT_SCALE_H
#define ODL_REPORT_SCALE_H

#include "report/markup.h"

/* The ends are coordinates: values or, on a log scale, their logarithms to base 10. */
typedef struct odl_scale {
    bool log;
    double low, high;
} odl_scale;

odl_scale odl_scale_empty(bool log);

/* Stretches the scale over `value`, unless that has no place on it. */
void odl_scale_include(odl_scale *scale, double value);

/* Adds a fraction of the range at each end, and gives an empty or constant scale a range. */
void odl_scale_settle(odl_scale *scale, double margin);

/* 0 at the low end and 1 at the high one. On a log scale, zero and less lie at -infinity. */
double odl_scale_place(const odl_scale *scale, double value);

enum { ODL_MAX_TICKS = 64 };

typedef struct odl_tick {
    double place;
    odl_label label; /* empty for a minor tick */
} odl_tick;

typedef struct odl_ticks {
    size_t count;
    odl_tick items[ODL_MAX_TICKS];
    odl_label suffix; /* for the axis' name, when the labels leave out a factor or an offset */
} odl_ticks;

/* Round values on a settled scale, of which about `wanted` have labels. */
void odl_scale_ticks(const odl_scale *scale, double wanted, odl_ticks *ticks);

#endif
