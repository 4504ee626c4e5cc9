/* What all figures share: the canvas, type and colours. Lengths are in pixels. */
#ifndef ODL_REPORT_SVG_H
#define ODL_REPORT_SVG_H

#include "report/markup.h"

/* After the two neutral ones, the palette of Okabe and Ito, which suits colour-blind readers. */
typedef enum odl_colour {
    ODL_BLACK,
    ODL_GREY,
    ODL_BLUE,
    ODL_VERMILION,
    ODL_GREEN,
    ODL_PURPLE,
    ODL_ORANGE,
    ODL_SKY,
} odl_colour;

const char *odl_colour_code(odl_colour colour);

/* The colour of the index-th of several like things. After six they repeat. */
odl_colour odl_colour_at(size_t index);

typedef struct odl_box {
    double left, top, width, height;
} odl_box;

/* A figure has its own white ground and uses no ids and no style sheet, so it looks the same when
 * it is cut out of its page. `description` is for readers who cannot see it. */
void odl_svg_begin(odl_buffer *out, double width, double height, const char *description);
void odl_svg_end(odl_buffer *out);

typedef enum odl_anchor { ODL_ANCHOR_START, ODL_ANCHOR_MIDDLE, ODL_ANCHOR_END } odl_anchor;

typedef struct odl_type {
    odl_anchor anchor;
    int angle; /* in degrees, anticlockwise */
    bool bold;
} odl_type;

/* One line of text, whose letters are centred on the height y. */
void odl_svg_text(odl_buffer *out, double x, double y, odl_type type, const char *text);

#endif
