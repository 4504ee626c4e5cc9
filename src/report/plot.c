#include "report/plot.h"

#include "base/numbers.h"
#include "report/calendar.h"
#include "report/plot_layers.h"

#include <glib.h>

/* In pixels. */
enum { LINE_HEIGHT = 18, LEAST_LEFT = 62, RIGHT = 18, BOTTOM = 46, WIDEST_CATEGORY = 150 };
enum { INDENT = ODL_SAMPLE_WIDTH + 5, ENTRY_GAP = 12 };

typedef struct layout {
    double width, height;
    odl_pixel corner; /* of the frame */
    odl_plot_frame frame;
    odl_ticks x, y;
} layout;

static odl_scale span_of_layers(const odl_plot *plot, const odl_axis *axis, bool cropped) {
    odl_scale span = odl_scale_empty(axis->log);
    for (size_t k = 0; k < plot->layer_count; k++) {
        const odl_plot_layer *layer = &plot->layers[k];
        const double *values = axis == &plot->x ? layer->x : layer->y;
        for (size_t i = 0; values && layer->cropped == cropped && i < layer->count; i++)
            odl_scale_include(&span, values[i]);
    }
    return span;
}

odl_scale odl_plot_scale(const odl_plot *plot, const odl_axis *axis) {
    odl_scale scale = odl_scale_empty(axis->log);
    if (axis->category_count > 0)
        return (odl_scale){false, (double)axis->category_count - 0.3, -0.7};
    if (axis->low < axis->high) {
        odl_scale_include(&scale, axis->low);
        odl_scale_include(&scale, axis->high);
        odl_scale_settle(&scale, 0);
        return scale;
    }
    const odl_scale firm = span_of_layers(plot, axis, false),
                    loose = span_of_layers(plot, axis, true);
    const double reach = firm.high > firm.low ? firm.high - firm.low : INFINITY;
    /* Without a firm layer the limits are NaN, which fmax and fmin pass over. */
    scale.low = fmin(firm.low, fmax(loose.low, firm.low - reach));
    scale.high = fmax(firm.high, fmin(loose.high, firm.high + reach));
    odl_scale_settle(&scale, axis == &plot->x ? 0.03 : 0.06);
    return scale;
}

/* Returns the width of the widest label. */
static double find_y_ticks(const odl_axis *axis, const odl_plot_frame *frame, odl_ticks *ticks) {
    *ticks = (odl_ticks){.count = odl_min(axis->category_count, ODL_MAX_TICKS)};
    for (size_t i = 0; i < ticks->count; i++)
        ticks->items[i] = (odl_tick){odl_scale_place(&frame->y, (double)i),
                                     odl_fitted_label(axis->categories[i], WIDEST_CATEGORY)};
    if (axis->category_count == 0)
        odl_scale_ticks(&frame->y, frame->height / 48, ticks);
    double widest = 0;
    for (size_t i = 0; i < ticks->count; i++)
        widest = fmax(widest, odl_text_width(ticks->items[i].label.text));
    return widest;
}

static bool is_empty(const odl_plot_layer *layer) {
    for (size_t i = 0; i < layer->count; i++)
        if (!(layer->x && isnan(layer->x[i])) && !(layer->y && isnan(layer->y[i])))
            return false;
    return true;
}

static bool is_in_legend(const odl_plot_layer *layer) {
    return layer->label && !is_empty(layer);
}

static double legend_width(const odl_plot *plot) {
    double width = -ENTRY_GAP;
    for (size_t k = 0; k < plot->layer_count; k++)
        if (is_in_legend(&plot->layers[k]))
            width += INDENT + odl_text_width(plot->layers[k].label) + ENTRY_GAP;
    return width;
}

/* Sets the title and the legend above the frame, in as many lines as they need, and returns their
 * height. Without `out` it only measures. */
static double set_heading(odl_buffer *out, const odl_plot *plot, double width) {
    const double room = width - LEAST_LEFT;
    double used = 0, y = 12;
    if (plot->title) {
        const odl_label title = odl_fitted_label(plot->title, room / 1.08);
        if (out)
            odl_svg_text(out, LEAST_LEFT, y, (odl_type){.bold = true}, title.text);
        used = 1.08 * odl_text_width(title.text) + 18;
        /* A legend stays together if it can. */
        used = used + legend_width(plot) > room ? room : used;
    }
    for (size_t k = 0; k < plot->layer_count; k++) {
        const odl_plot_layer *layer = &plot->layers[k];
        if (!is_in_legend(layer))
            continue;
        const odl_label label = odl_fitted_label(layer->label, room - INDENT);
        const double needed = INDENT + odl_text_width(label.text);
        if (used > 0 && used + needed > room) {
            used = 0;
            y += LINE_HEIGHT;
        }
        if (out) {
            odl_plot_layers_sample(out, layer, (odl_pixel){LEAST_LEFT + used, y});
            odl_svg_text(out, LEAST_LEFT + used + INDENT, y, (odl_type){0}, label.text);
        }
        used += needed + ENTRY_GAP;
    }
    return used > 0 ? y + 13 : 10;
}

static void lay_out(const odl_plot *plot, layout *page) {
    odl_plot_frame *frame = &page->frame;
    page->width = plot->width > 0 ? plot->width : ODL_HALF_WIDTH;
    page->corner.y = set_heading(NULL, plot, page->width);
    frame->height = fmax(60, (plot->height > 0 ? plot->height : 340) - page->corner.y - BOTTOM);
    page->height = page->corner.y + frame->height + BOTTOM;
    frame->x = odl_plot_scale(plot, &plot->x);
    frame->y = odl_plot_scale(plot, &plot->y);
    const double labels = find_y_ticks(&plot->y, frame, &page->y);
    page->corner.x = fmax(LEAST_LEFT, ceil(labels) + (plot->y.name ? 30 : 14));
    frame->width = fmax(60, page->width - page->corner.x - RIGHT);
    if (!odl_calendar_ticks(&frame->x, &plot->x.notation, frame->width, &page->x))
        odl_scale_ticks(&frame->x, frame->width / 70 + 0.5, &page->x);
}

/* Lines from each tick with or without a label, `length` pixels into the frame. */
static void draw_tick_lines(odl_buffer *out, const layout *page, bool labelled, odl_pixel length) {
    const odl_plot_frame *frame = &page->frame;
    for (size_t i = 0; i < page->x.count; i++)
        if ((page->x.items[i].label.text[0] != '\0') == labelled)
            odl_markup_add(out, "M%.1f %.0fv%.0f",
                           page->corner.x + frame->width * page->x.items[i].place,
                           page->corner.y + frame->height, -length.y);
    for (size_t i = 0; i < page->y.count; i++)
        if ((page->y.items[i].label.text[0] != '\0') == labelled)
            odl_markup_add(out, "M%.0f %.1fh%.0f", page->corner.x,
                           page->corner.y + frame->height * (1 - page->y.items[i].place), length.x);
}

static void draw_grid(odl_buffer *out, const layout *page) {
    odl_markup_add(out, "<path stroke=\"#eceef0\" d=\"");
    draw_tick_lines(out, page, true, (odl_pixel){page->frame.width, page->frame.height});
    odl_markup_add(out, "\"/>\n<path stroke=\"#444\" stroke-width=\".8\" fill=\"none\" d=\"");
    odl_markup_add(out, "M%.0f %.0fv%.0fh%.0f", page->corner.x, page->corner.y, page->frame.height,
                   page->frame.width);
    draw_tick_lines(out, page, true, (odl_pixel){-4, -4});
    draw_tick_lines(out, page, false, (odl_pixel){-2, -2});
    odl_markup_add(out, "\"/>\n");
}

static void draw_name(odl_buffer *out, odl_pixel middle, int angle, double room, const char *name,
                      const odl_ticks *ticks) {
    const odl_label fitted =
        odl_fitted_label(name ? name : "", room - odl_text_width(ticks->suffix.text));
    g_autofree char *text = g_strconcat(fitted.text, ticks->suffix.text, NULL);
    if (*text)
        odl_svg_text(out, middle.x, middle.y, (odl_type){ODL_ANCHOR_MIDDLE, angle, false}, text);
}

static void draw_labels(odl_buffer *out, const odl_plot *plot, const layout *page) {
    const odl_plot_frame *frame = &page->frame;
    const double left = page->corner.x, bottom = page->corner.y + frame->height;
    for (const odl_tick *tick = page->x.items; tick < page->x.items + page->x.count; tick++)
        if (tick->label.text[0])
            odl_svg_text(out, left + frame->width * tick->place, bottom + 13,
                         (odl_type){.anchor = ODL_ANCHOR_MIDDLE}, tick->label.text);
    for (const odl_tick *tick = page->y.items; tick < page->y.items + page->y.count; tick++)
        if (tick->label.text[0])
            odl_svg_text(out, left - 7, bottom - frame->height * tick->place,
                         (odl_type){.anchor = ODL_ANCHOR_END}, tick->label.text);
    draw_name(out, (odl_pixel){left + frame->width / 2, bottom + 32}, 0, frame->width, plot->x.name,
              &page->x);
    draw_name(out, (odl_pixel){12, bottom - frame->height / 2}, 90,
              frame->height + 2 * fmin(page->corner.y, 20), plot->y.name, &page->y);
}

void odl_plot_draw(const odl_plot *plot, odl_buffer *out) {
    layout page = {0};
    lay_out(plot, &page);
    const char *subject = plot->y.name ? plot->y.name : plot->title ? plot->title : "values";
    g_autofree char *description =
        odl_words("Plot of %s against %s", odl_fitted_label(subject, ODL_FULL_WIDTH).text,
                  odl_fitted_label(plot->x.name ? plot->x.name : "x", ODL_FULL_WIDTH).text);
    odl_svg_begin(out, page.width, page.height, description);
    set_heading(out, plot, page.width);
    draw_grid(out, &page);
    draw_labels(out, plot, &page);
    odl_plot_layers_draw(out, &page.frame, page.corner, plot->layers, plot->layer_count);
    odl_svg_end(out);
}
