/* How each kind of layer looks. */
#ifndef ODL_REPORT_PLOT_LAYERS_H
#define ODL_REPORT_PLOT_LAYERS_H

#include "report/path.h"
#include "report/plot.h"

/* Draws layers [count] into a frame whose top left corner is `corner`, and cuts them off there. */
void odl_plot_layers_draw(odl_buffer *out, const odl_plot_frame *frame, odl_pixel corner,
                          const odl_plot_layer *layers, size_t count);

enum { ODL_SAMPLE_WIDTH = 22 };

/* A layer's sample for the legend, from `left` on and centred on its height. */
void odl_plot_layers_sample(odl_buffer *out, const odl_plot_layer *layer, odl_pixel left);

#endif
