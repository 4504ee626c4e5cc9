#include "report/svg.h"

const char *odl_colour_code(odl_colour colour) {
    static const char *const codes[] = {"#222222", "#8c9196", "#0072b2", "#d55e00",
                                        "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};
    return codes[colour];
}

odl_colour odl_colour_at(size_t index) {
    return (odl_colour)(ODL_BLUE + index % (ODL_SKY - ODL_BLUE + 1));
}

void odl_svg_begin(odl_buffer *out, double width, double height, const char *description) {
    odl_markup_add(out,
                   "<svg width=\"%.0f\" height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\" fill=\"#222\" "
                   "font-family=\"Helvetica,Arial,sans-serif\" font-size=\"12\" role=\"img\" "
                   "aria-label=\"",
                   width, height, width, height);
    odl_markup_text(out, description);
    odl_markup_add(out, "\">\n<rect width=\"%.0f\" height=\"%.0f\" fill=\"#fff\"/>\n", width,
                   height);
}

void odl_svg_end(odl_buffer *out) {
    odl_markup_add(out, "</svg>\n");
}

void odl_svg_text(odl_buffer *out, double x, double y, odl_type type, const char *text) {
    static const char *const anchors[] = {"", " text-anchor=\"middle\"", " text-anchor=\"end\""};
    odl_markup_add(out, "<text x=\"%.1f\" y=\"%.1f\"%s%s", x, y + 4.2, anchors[type.anchor],
                   type.bold ? " font-weight=\"bold\"" : "");
    if (type.angle != 0)
        odl_markup_add(out, " transform=\"rotate(%d %.1f %.1f)\"", -type.angle, x, y);
    odl_markup_add(out, ">");
    odl_markup_text(out, text);
    odl_markup_add(out, "</text>\n");
}
