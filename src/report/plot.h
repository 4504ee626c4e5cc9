/* Plots with two axes, described as data and drawn as SVG. */
#ifndef ODL_REPORT_PLOT_H
#define ODL_REPORT_PLOT_H

#include "report/scale.h"
#include "report/svg.h"

#include <odelock/data.h>

typedef enum odl_mark {
    ODL_LINE, /* a point that is not finite breaks the line, so one layer can hold many curves */
    ODL_DASHES,
    ODL_BROAD_LINE, /* pale, so that another line shows on top of it */
    ODL_DOTS,       /* an infinite value, or zero on a log axis, is a triangle on the frame */
    ODL_LINE_AND_DOTS,
    ODL_RINGS,
    ODL_ARROWS,  /* centred on (x, y), along (u, v); longer for faster, on a common scale */
    ODL_REGION,  /* filled polygons, with NaN between them; one inside another is a hole */
    ODL_X_RULES, /* a vertical line at each x */
    ODL_Y_RULES, /* a horizontal line at each y */
} odl_mark;

/* However many points it has, a layer takes some tens of kilobytes at most. */
typedef struct odl_plot_layer {
    odl_mark mark;
    odl_colour colour;
    const char *label; /* in the legend, if the layer has a point; may be NULL */
    size_t count;
    const double *x, *y; /* [count] */
    const double *u, *v; /* [count], of arrows */
    bool cropped;        /* stretches an axis by no more than the other layers' range on it */
} odl_plot_layer;

typedef struct odl_axis {
    const char *name;
    bool log;
    odl_time_notation notation; /* of the x axis: dates and clock times are labelled as such */
    double low, high;           /* when they are equal, the layers set the range */

    /* Of the y axis: names for the values 0, 1, ..., which then run from the top down. */
    const char *const *categories;
    size_t category_count;
} odl_axis;

/* Widths in pixels of figures that fill a page's line in ones, twos and threes. */
enum { ODL_FULL_WIDTH = 960, ODL_HALF_WIDTH = 480, ODL_THIRD_WIDTH = 320 };

typedef struct odl_plot {
    const char *title;    /* may be NULL */
    double width, height; /* in pixels; 0 for ODL_HALF_WIDTH and 340 */
    odl_axis x, y;
    const odl_plot_layer *layers; /* [layer_count], from back to front */
    size_t layer_count;
} odl_plot;

/* The range of plot->x or plot->y. */
odl_scale odl_plot_scale(const odl_plot *plot, const odl_axis *axis);

void odl_plot_draw(const odl_plot *plot, odl_buffer *out);

#endif
