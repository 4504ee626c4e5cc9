#include "report/plot_layers.h"

#include "base/numbers.h"

/* Marks that are drawn one by one are thinned evenly to this many. */
enum { MOST_SINGLES = 1000 };

/* Pixels by which a mark on the frame may stick out. */
static const double overhang = 1;

static void begin_stroke(odl_buffer *out, odl_colour colour, double width, const char *more) {
    odl_markup_add(out, "<path stroke=\"%s\" stroke-width=\"%.0f\"%s d=\"", odl_colour_code(colour),
                   ODL_PATH_UNITS * width, more);
}

static void end_path(odl_buffer *out) {
    odl_markup_add(out, "\"/>\n");
}

static odl_trace trace_of(const odl_plot_layer *layer) {
    return (odl_trace){layer->count, layer->x, layer->y};
}

static size_t stride_of(const odl_plot_layer *layer) {
    return odl_max(1, odl_divide_up(layer->count, MOST_SINGLES));
}

static void draw_line(odl_buffer *out, const odl_plot_frame *frame, const odl_plot_layer *layer) {
    const double width = layer->count > 2000 ? 1 : 1.6, lone_point = 5;
    begin_stroke(out, layer->colour, layer->count == 1 ? lone_point : width,
                 layer->mark == ODL_DASHES ? " stroke-dasharray=\"50 45\"" : "");
    odl_path_line(out, frame, trace_of(layer));
    end_path(out);
}

static void draw_broad_line(odl_buffer *out, const odl_plot_frame *frame,
                            const odl_plot_layer *layer) {
    begin_stroke(out, layer->colour, 4, " stroke-opacity=\".55\"");
    odl_path_line(out, frame, trace_of(layer));
    end_path(out);
}

/* Two strokes that meet at `tip` and point along the unit vector `way`. */
static void draw_head(odl_pen *pen, odl_pixel tip, odl_pixel way, double length, double spread) {
    const odl_pixel base = {tip.x - length * way.x, tip.y - length * way.y};
    odl_pen_move(pen, (odl_pixel){base.x - spread * way.y, base.y + spread * way.x});
    odl_pen_line(pen, tip);
    odl_pen_line(pen, (odl_pixel){base.x + spread * way.y, base.y - spread * way.x});
}

static void draw_infinities(odl_buffer *out, const odl_plot_frame *frame,
                            const odl_plot_layer *layer) {
    odl_pen pen = {.out = out};
    for (size_t i = 0; i < layer->count && pen.moves < MOST_SINGLES; i++) {
        const odl_pixel at = odl_frame_pixel(frame, layer->x[i], layer->y[i]);
        if (!(isinf(at.x) && isfinite(at.y)) && !(isinf(at.y) && isfinite(at.x)))
            continue;
        const odl_pixel way =
            isinf(at.x) ? (odl_pixel){copysign(1, at.x), 0} : (odl_pixel){0, copysign(1, at.y)};
        const odl_pixel tip = {odl_clamp(at.x, 0, frame->width), odl_clamp(at.y, 0, frame->height)};
        if (pen.moves == 0)
            odl_markup_add(out, "<path fill=\"%s\" d=\"", odl_colour_code(layer->colour));
        draw_head(&pen, tip, way, 8, 4.5);
    }
    if (pen.moves > 0)
        end_path(out);
}

static void draw_dots(odl_buffer *out, const odl_plot_frame *frame, const odl_plot_layer *layer) {
    /* The more dots, the smaller. */
    const double size = odl_clamp(14 / pow((double)layer->count, 0.22), 1.8, 6.5);
    begin_stroke(out, layer->colour, size, "");
    odl_path_dots(out, frame, trace_of(layer));
    end_path(out);
    draw_infinities(out, frame, layer);
}

static void draw_rings(odl_buffer *out, const odl_plot_frame *frame, const odl_plot_layer *layer) {
    begin_stroke(out, layer->colour, 1.5, "");
    for (size_t i = 0; i < layer->count; i += stride_of(layer)) {
        const odl_pixel at = odl_frame_pixel(frame, layer->x[i], layer->y[i]);
        if (odl_frame_holds(frame, at))
            odl_markup_add(out, "M%.0f %.0fa60 60 0 0 0 120 0a60 60 0 0 0-120 0",
                           ODL_PATH_UNITS * at.x - 60, ODL_PATH_UNITS * at.y);
    }
    end_path(out);
}

/* In pixels for each unit of time. */
static odl_pixel velocity(const odl_plot_frame *frame, const odl_plot_layer *layer, size_t i) {
    return (odl_pixel){layer->u[i] / (frame->x.high - frame->x.low) * frame->width,
                       -layer->v[i] / (frame->y.high - frame->y.low) * frame->height};
}

static bool is_usable(odl_pixel v) {
    return isnormal(hypot(v.x, v.y));
}

/* Length goes with the root of speed, so that the slow parts of a field still show their way. */
static void draw_arrows(odl_buffer *out, const odl_plot_frame *frame, const odl_plot_layer *layer) {
    double fastest = 0;
    for (size_t i = 0; i < layer->count; i++) {
        const odl_pixel v = velocity(frame, layer, i);
        fastest = is_usable(v) ? fmax(fastest, hypot(v.x, v.y)) : fastest;
    }
    const double shown = (double)odl_min(layer->count, MOST_SINGLES);
    const double longest = odl_clamp(0.85 * sqrt(frame->width * frame->height / shown), 18, 26);
    odl_pen pen = {.out = out};
    begin_stroke(out, layer->colour, 0.9, "");
    for (size_t i = 0; i < layer->count; i += stride_of(layer)) {
        const odl_pixel at = odl_frame_pixel(frame, layer->x[i], layer->y[i]);
        const odl_pixel v = velocity(frame, layer, i);
        if (!is_usable(v) || !odl_frame_holds(frame, at))
            continue;
        const double speed = hypot(v.x, v.y), half = 0.5 * longest * sqrt(speed / fastest);
        const odl_pixel way = {v.x / speed, v.y / speed};
        const odl_pixel tip = {at.x + half * way.x, at.y + half * way.y};
        odl_pen_move(&pen, (odl_pixel){at.x - half * way.x, at.y - half * way.y});
        odl_pen_line(&pen, tip);
        draw_head(&pen, tip, way, fmin(4, half), fmin(2, half / 2));
    }
    end_path(out);
}

static void draw_region(odl_buffer *out, const odl_plot_frame *frame, const odl_plot_layer *layer) {
    odl_markup_add(out, "<path fill=\"%s\" fill-opacity=\".2\" fill-rule=\"evenodd\" d=\"",
                   odl_colour_code(layer->colour));
    odl_path_polygons(out, frame, trace_of(layer));
    end_path(out);
}

static void draw_rules(odl_buffer *out, const odl_plot_frame *frame, const odl_plot_layer *layer) {
    const bool upright = layer->mark == ODL_X_RULES;
    odl_pen pen = {.out = out};
    begin_stroke(out, layer->colour, 1.1,
                 upright ? " stroke-dasharray=\"10 30\"" : " stroke-dasharray=\"50 40\"");
    for (size_t i = 0; i < layer->count; i += stride_of(layer)) {
        const double value = upright ? layer->x[i] : layer->y[i];
        const odl_pixel at = odl_frame_pixel(frame, value, value);
        const odl_pixel from = {upright ? at.x : 0, upright ? 0 : at.y};
        if (!odl_frame_holds(frame, from))
            continue;
        odl_pen_move(&pen, from);
        odl_pen_line(&pen,
                     (odl_pixel){upright ? at.x : frame->width, upright ? frame->height : at.y});
    }
    end_path(out);
}

static void draw_line_and_dots(odl_buffer *out, const odl_plot_frame *frame,
                               const odl_plot_layer *layer) {
    draw_line(out, frame, layer);
    draw_dots(out, frame, layer);
}

typedef void painter(odl_buffer *out, const odl_plot_frame *frame, const odl_plot_layer *layer);

static painter *const painters[] = {
    [ODL_LINE] = draw_line,
    [ODL_DASHES] = draw_line,
    [ODL_BROAD_LINE] = draw_broad_line,
    [ODL_DOTS] = draw_dots,
    [ODL_LINE_AND_DOTS] = draw_line_and_dots,
    [ODL_RINGS] = draw_rings,
    [ODL_ARROWS] = draw_arrows,
    [ODL_REGION] = draw_region,
    [ODL_X_RULES] = draw_rules,
    [ODL_Y_RULES] = draw_rules,
};

/* A nested svg element cuts off what leaves it, and unlike a clip path it needs no id. */
static void begin_frame(odl_buffer *out, const odl_plot_frame *frame, odl_pixel corner) {
    const double width = frame->width + 2 * overhang, height = frame->height + 2 * overhang;
    odl_markup_add(out,
                   "<svg x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" "
                   "viewBox=\"%.0f %.0f %.0f %.0f\" fill=\"none\" stroke-linecap=\"round\" "
                   "stroke-linejoin=\"round\">\n",
                   corner.x - overhang, corner.y - overhang, width, height,
                   -ODL_PATH_UNITS * overhang, -ODL_PATH_UNITS * overhang, ODL_PATH_UNITS * width,
                   ODL_PATH_UNITS * height);
}

void odl_plot_layers_draw(odl_buffer *out, const odl_plot_frame *frame, odl_pixel corner,
                          const odl_plot_layer *layers, size_t count) {
    begin_frame(out, frame, corner);
    for (size_t i = 0; i < count; i++)
        if (layers[i].count > 0)
            painters[layers[i].mark](out, frame, &layers[i]);
    odl_svg_end(out);
}

/* A sample is a tiny plot on the unit square. */
void odl_plot_layers_sample(odl_buffer *out, const odl_plot_layer *layer, odl_pixel left) {
    static const double across[] = {0, 1, 1, 0}, up[] = {0, 0, 1, 1}, middle[] = {0.5, 0.5};
    const odl_plot_frame frame = {{false, 0, 1}, {false, 0, 1}, ODL_SAMPLE_WIDTH, 12};
    const odl_plot_layer point = {layer->mark, layer->colour, NULL, 1,    middle,
                                  middle,      &up[2],        up,   false};
    odl_plot_layer parts[2] = {point, point};
    parts[0].mark = layer->mark == ODL_LINE_AND_DOTS ? ODL_LINE : layer->mark;
    if (parts[0].mark == ODL_LINE || parts[0].mark == ODL_DASHES ||
        parts[0].mark == ODL_BROAD_LINE) {
        parts[0].count = 2;
        parts[0].x = across;
    } else if (layer->mark == ODL_REGION) {
        parts[0].count = 4;
        parts[0].x = across;
        parts[0].y = up;
    }
    odl_plot_layers_draw(out, &frame, (odl_pixel){left.x, left.y - frame.height / 2}, parts,
                         layer->mark == ODL_LINE_AND_DOTS ? 2 : 1);
}
