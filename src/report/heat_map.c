#include "report/heat_map.h"

#include "base/numbers.h"
#include "report/scale.h"
#include "report/svg.h"

#include <glib.h>

/* In pixels. */
enum { CELL_WIDTH = 72, CELL_HEIGHT = 36, WIDEST_LABEL = 200, BAR_WIDTH = 12, BAR_ROOM = 104 };

/* Viridis (van der Walt and Smith), from light to dark so that large errors look heavy. Its
 * lightness falls evenly, so it reads in grey too. `place` runs from 0 to 1. */
static unsigned shade(double place) {
    static const unsigned stops[] = {0xfde725, 0xaddc30, 0x5ec962, 0x28ae80, 0x21918c,
                                     0x2c728e, 0x3b528b, 0x472d7b, 0x440154};
    const size_t spans = ODL_COUNT(stops) - 1;
    const double at = odl_clamp(place, 0, 1) * (double)spans;
    const size_t span = odl_min((size_t)at, spans - 1);
    unsigned colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        const double from = stops[span] >> shift & 0xff, to = stops[span + 1] >> shift & 0xff;
        colour |= (unsigned)lround(from + (at - (double)span) * (to - from)) << shift;
    }
    return colour;
}

static odl_scale find_scale(const odl_heat_map *map) {
    odl_scale scale = odl_scale_empty(true);
    if (map->low < map->high) {
        odl_scale_include(&scale, map->low);
        odl_scale_include(&scale, map->high);
    } else {
        for (size_t i = 0; i < map->rows * map->columns; i++)
            odl_scale_include(&scale, map->cells[i].value);
    }
    /* At least a decade, so that small differences do not look large. */
    const double range = scale.high - scale.low;
    odl_scale_settle(&scale, range > 0 && range < 1 ? (1 / range - 1) / 2 : 0);
    return scale;
}

static double widest(const char *const *labels, size_t count) {
    double width = 0;
    for (size_t i = 0; i < count; i++)
        width = fmax(width, odl_text_width(labels[i]));
    return fmin(width, WIDEST_LABEL);
}

static void draw_cell(odl_buffer *out, const odl_heat_cell *cell, const odl_scale *scale, double x,
                      double y) {
    const bool finite = isfinite(cell->value), has_spread = finite && cell->spread > 0;
    const double place = odl_scale_place(scale, cell->value);
    const char *ink = finite && place > 0.48 ? "#fff" : "#111";
    odl_markup_add(out,
                   "<g transform=\"translate(%.0f %.0f)\" fill=\"%s\">"
                   "<rect width=\"%d\" height=\"%d\" fill=\"#%06x\"/>",
                   x, y, ink, CELL_WIDTH - 1, CELL_HEIGHT - 1, finite ? shade(place) : 0xe3e5e8);
    if (cell->marked)
        odl_markup_add(out,
                       "<rect x=\"2\" y=\"2\" width=\"%d\" height=\"%d\" fill=\"none\" "
                       "stroke=\"%s\" stroke-width=\"1.6\"/>",
                       CELL_WIDTH - 5, CELL_HEIGHT - 5, ink);
    const odl_label value =
        cell->text ? odl_fitted_label(cell->text, CELL_WIDTH - 4) : odl_number_label(cell->value);
    odl_svg_text(out, (CELL_WIDTH - 1) / 2.0, has_spread ? 12 : (CELL_HEIGHT - 1) / 2.0,
                 (odl_type){.anchor = ODL_ANCHOR_MIDDLE}, value.text);
    if (has_spread)
        odl_markup_add(out,
                       "<text x=\"%d\" y=\"29\" font-size=\"10\" text-anchor=\"middle\">"
                       "± %s</text>",
                       CELL_WIDTH / 2, odl_number_label(cell->spread).text);
    odl_markup_add(out, "</g>\n");
}

static void draw_bar(odl_buffer *out, const odl_scale *scale, odl_box bar, const char *name) {
    enum { BANDS = 48 };
    /* Each band is drawn over the rest of the bar, so that no seam shows between two. */
    for (int band = 0; band < BANDS; band++)
        odl_markup_add(out, "<path d=\"M%.0f %.0fh%.0fv%.1fH%.0f\" fill=\"#%06x\"/>", bar.left,
                       bar.top, bar.width, bar.height * (BANDS - band) / BANDS, bar.left,
                       shade((band + 0.5) / BANDS));
    odl_ticks ticks;
    odl_scale_ticks(scale, bar.height / 40, &ticks);
    const double right = bar.left + bar.width;
    double labels = 0;
    for (const odl_tick *tick = ticks.items; tick < ticks.items + ticks.count; tick++) {
        const double y = bar.top + bar.height * (1 - tick->place);
        odl_markup_add(out, "<path d=\"M%.0f %.1fh%d\" stroke=\"#444\" stroke-width=\".8\"/>",
                       right, y, tick->label.text[0] ? 4 : 2);
        if (tick->label.text[0])
            odl_svg_text(out, right + 7, y, (odl_type){0}, tick->label.text);
        labels = fmax(labels, odl_text_width(tick->label.text));
    }
    g_autofree char *text =
        g_strconcat(odl_fitted_label(name, bar.height + 40).text, ticks.suffix.text, NULL);
    odl_svg_text(out, right + labels + 20, bar.top + bar.height / 2,
                 (odl_type){ODL_ANCHOR_MIDDLE, 90, false}, text);
}

static void draw_labels(odl_buffer *out, const odl_heat_map *map, odl_box grid, bool slanted) {
    const odl_type head =
        slanted ? (odl_type){.angle = 30} : (odl_type){.anchor = ODL_ANCHOR_MIDDLE};
    for (size_t c = 0; c < map->columns; c++)
        odl_svg_text(out, grid.left + CELL_WIDTH * ((double)c + (slanted ? 0.3 : 0.5)),
                     grid.top - 10, head,
                     odl_fitted_label(map->column_labels[c], WIDEST_LABEL).text);
    for (size_t r = 0; r < map->rows; r++)
        odl_svg_text(out, grid.left - 8, grid.top + CELL_HEIGHT * ((double)r + 0.5),
                     (odl_type){.anchor = ODL_ANCHOR_END},
                     odl_fitted_label(map->row_labels[r], WIDEST_LABEL).text);
    odl_svg_text(out, grid.left + grid.width / 2, 12, (odl_type){ODL_ANCHOR_MIDDLE, 0, true},
                 map->column_name);
    odl_svg_text(out, 12, grid.top + grid.height / 2, (odl_type){ODL_ANCHOR_MIDDLE, 90, true},
                 map->row_name);
}

void odl_heat_map_draw(const odl_heat_map *map, odl_buffer *out) {
    const double heads = widest(map->column_labels, map->columns);
    const bool slanted = heads > CELL_WIDTH - 4;
    const odl_box grid = {ceil(widest(map->row_labels, map->rows)) + 36,
                          slanted ? 40 + ceil(heads / 2) : 44, CELL_WIDTH * (double)map->columns,
                          CELL_HEIGHT * (double)map->rows};
    const odl_box bar = {grid.left + grid.width + 16, grid.top, BAR_WIDTH,
                         odl_clamp(grid.height - 1, 107, 360)};
    const double right = fmax(BAR_ROOM, slanted ? 0.87 * heads - 0.6 * CELL_WIDTH : 0);
    const odl_scale scale = find_scale(map);
    g_autofree char *description =
        odl_words("Heat map of %s, by %s and %s", map->value_name, map->row_name, map->column_name);
    /* A wide map shrinks to fit the page while its numbers stay legible, and then scrolls. */
    const double width = grid.left + grid.width + right, least_scale = 0.65;
    odl_markup_add(out, "<div style=\"min-width:%.0fpx\">", least_scale * width);
    odl_svg_begin(out, width, grid.top + fmax(grid.height, bar.height) + 22, description);
    draw_labels(out, map, grid, slanted);
    for (size_t r = 0; r < map->rows; r++)
        for (size_t c = 0; c < map->columns; c++)
            draw_cell(out, &map->cells[r * map->columns + c], &scale,
                      grid.left + CELL_WIDTH * (double)c, grid.top + CELL_HEIGHT * (double)r);
    draw_bar(out, &scale, bar, map->value_name);
    odl_svg_end(out);
    odl_markup_add(out, "</div>\n");
}
