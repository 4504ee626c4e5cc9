/* The data of SVG paths through many points, kept small without a visible change. */
#ifndef ODL_REPORT_PATH_H
#define ODL_REPORT_PATH_H

#include "report/scale.h"

/* Paths are written in whole units, of which a pixel has this many. */
enum { ODL_PATH_UNITS = 10 };

/* In pixels, from the top left of the frame. */
typedef struct odl_pixel {
    double x, y;
} odl_pixel;

/* The inside of a plot's axes. */
typedef struct odl_plot_frame {
    odl_scale x, y;
    double width, height;
} odl_plot_frame;

odl_pixel odl_frame_pixel(const odl_plot_frame *frame, double x, double y);
bool odl_frame_holds(const odl_plot_frame *frame, odl_pixel pixel);

/* Writes path data in relative steps. Starts as {out}. */
typedef struct odl_pen {
    odl_buffer *out;
    long x, y;
    size_t moves;
} odl_pen;

void odl_pen_move(odl_pen *pen, odl_pixel to);
void odl_pen_line(odl_pen *pen, odl_pixel to);

typedef struct odl_trace {
    size_t count;
    const double *x, *y; /* [count], in the axes' units */
} odl_trace;

/* Both are to be stroked with round caps. A line keeps the ends and extremes of each visit to a
 * column of pixels, less those that lie straight between their neighbours, and dots that coincide
 * are drawn once. Where that still leaves too much, each column's inked stretches are drawn in
 * their place. */
void odl_path_line(odl_buffer *out, const odl_plot_frame *frame, odl_trace trace);
void odl_path_dots(odl_buffer *out, const odl_plot_frame *frame, odl_trace trace);

/* To be filled. */
void odl_path_polygons(odl_buffer *out, const odl_plot_frame *frame, odl_trace trace);

#endif
