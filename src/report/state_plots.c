#include "report/state_plots.h"

enum { MOST_STATE_PLOTS = 3 };

odl_track odl_data_track(odl_curves curves) {
    /* Dots that merge into a band are pale, so that a line still shows on them. */
    const odl_colour colour = curves.rows > 600 ? ODL_GREY : ODL_BLACK;
    return (odl_track){curves, {.mark = ODL_DOTS, .colour = colour, .label = "data"}};
}

size_t odl_state_plots_layers(const odl_state_plots *state_plots, size_t x, size_t y,
                              odl_plot_layer *layers) {
    size_t count = 0;
    for (const odl_track *track = state_plots->tracks;
         track < state_plots->tracks + ODL_STATE_PLOT_TRACKS; track++) {
        if (track->curves.rows == 0)
            continue;
        odl_plot_layer *layer = &layers[count++];
        *layer = track->style;
        layer->count = track->curves.rows;
        layer->x = x == ODL_TIME ? track->curves.times : track->curves.values[x];
        layer->y = track->curves.values[y];
    }
    return count;
}

static void fix_axis(odl_axis *axis, odl_scale scale) {
    axis->low = scale.log ? pow(10, scale.low) : scale.low;
    axis->high = scale.log ? pow(10, scale.high) : scale.high;
}

void odl_share_axis(odl_plot *plots, size_t count, bool vertical) {
    odl_scale all = odl_scale_empty(vertical ? plots->y.log : plots->x.log);
    for (odl_plot *plot = plots; plot < plots + count; plot++) {
        const odl_scale own = odl_plot_scale(plot, vertical ? &plot->y : &plot->x);
        all.low = fmin(all.low, own.low);
        all.high = fmax(all.high, own.high);
    }
    for (odl_plot *plot = plots; plot < plots + count; plot++)
        fix_axis(vertical ? &plot->y : &plot->x, all);
}

/* The whole span of all tracks, so that its panels line up. */
static odl_axis time_axis(const odl_state_plots *state_plots, const char *name) {
    odl_plot_layer layers[ODL_STATE_PLOT_TRACKS];
    odl_plot plot = {.x = {.name = name, .notation = state_plots->tracks[0].curves.notation},
                     .layers = layers,
                     .layer_count = odl_state_plots_layers(state_plots, ODL_TIME, 0, layers)};
    odl_share_axis(&plot, 1, false);
    return plot.x;
}

static void draw_line_of(odl_page *page, odl_plot *plots, size_t count, bool compared) {
    if (compared && count > 1)
        odl_share_axis(plots, count, true);
    for (size_t s = 0; s < count; s++)
        odl_page_plot(page, &plots[s], NULL);
}

static void draw_state(odl_page *page, const odl_state_plots *all_plots, size_t count,
                       bool compared, const odl_shown *shown, size_t c) {
    odl_plot_layer layers[MOST_STATE_PLOTS][1 + ODL_STATE_PLOT_TRACKS];
    odl_plot plots[MOST_STATE_PLOTS];
    for (size_t s = 0; s < count; s++) {
        const odl_state_plots band = {.tracks = {all_plots[s].band}};
        const size_t behind = odl_state_plots_layers(&band, ODL_TIME, c, layers[s]);
        plots[s] =
            (odl_plot){.title = c == 0 ? all_plots[s].title : NULL,
                       .width = ODL_FULL_WIDTH / (double)count,
                       .height = (shown->measured > 2 ? 170 : 210) + (c > 0      ? 0
                                                                      : compared ? 60
                                                                                 : 24),
                       .x = time_axis(&all_plots[s], shown->time),
                       .y = {.name = shown->names[c]},
                       .layers = layers[s],
                       .layer_count = behind + odl_state_plots_layers(&all_plots[s], ODL_TIME, c,
                                                                      layers[s] + behind)};
        for (size_t l = 0; c > 0 && l < plots[s].layer_count; l++)
            layers[s][l].label = NULL;
    }
    draw_line_of(page, plots, count, compared);
}

static void draw_input(odl_page *page, const odl_state_plots *all_plots, size_t count,
                       const odl_columns *columns, size_t c) {
    odl_plot_layer layers[MOST_STATE_PLOTS];
    odl_plot plots[MOST_STATE_PLOTS];
    for (size_t s = 0; s < count; s++) {
        const odl_curves *inputs = &all_plots[s].inputs;
        layers[s] =
            (odl_plot_layer){.mark = ODL_LINE,
                             .colour = ODL_GREEN,
                             .label = inputs->is_total[c] ? "sum of the doses so far" : "input",
                             .count = inputs->rows,
                             .x = inputs->times,
                             .y = inputs->values[c]};
        plots[s] = (odl_plot){.width = ODL_FULL_WIDTH / (double)count,
                              .height = 160,
                              .x = time_axis(&all_plots[s], columns->time),
                              .y = {.name = columns->inputs[c]},
                              .layers = &layers[s],
                              .layer_count = 1};
    }
    draw_line_of(page, plots, count, true);
}

void odl_draw_against_time(odl_page *page, const odl_state_plots *all_plots, size_t count,
                           bool compared, const odl_shown *shown, const odl_columns *columns) {
    for (size_t c = 0; c < shown->measured; c++)
        draw_state(page, all_plots, count, compared, shown, c);
    for (size_t c = 0; c < odl_min(columns->input_count, ODL_SHOWN_INPUTS); c++)
        if (c != odl_columns_time_input(columns))
            draw_input(page, all_plots, count, columns, c);
}
