#include "report/portrait.h"

#include "base/error.h"
#include "kernel/kernels.h"

#include <glib.h>

enum { MOST_ARROWS_ACROSS = 17, SLOPE_POINTS = 200, MOST_PANELS = 3 };

odl_status odl_slice_through(const odl_run *run, odl_arena *arena, odl_slice *slice,
                             odl_error *error) {
    const size_t n = run->model->graph.states, inputs = run->model->graph.inputs;
    const odl_field *field = odl_model_system(run->model, ODL_F64, false, arena).slope;
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    *slice = (odl_slice){.model = run->model,
                         .field = field,
                         .work = field->methods->create_work(field, 1, arena),
                         .saved = odl_arena_take(arena, field->methods->saved_bytes(field, 1), 1),
                         .centre = ODL_NEW(arena, double, odl_padded(n)),
                         .inputs = ODL_NEW(arena, double, odl_padded(inputs + 1)),
                         .point = ODL_NEW(arena, double, odl_padded(n)),
                         .slopes = ODL_NEW(arena, double, odl_padded(n))};
    if (arena->failed)
        return ODL_OUT_OF_MEMORY(error);
    double seen = 0;
    for (const odl_trajectory *segment = run->trajectories;
         segment < run->trajectories + run->count; segment++) {
        for (size_t o = 0; o < segment->count && odl_all_finite(segment->states + o * n, n); o++) {
            const size_t piece =
                inputs > 0 ? odl_signal_piece_at(segment->signal, segment->times[o]) : 0;
            seen++;
            for (size_t i = 0; i < n; i++)
                slice->centre[i] += (segment->states[o * n + i] - slice->centre[i]) / seen;
            for (size_t i = 0; i < inputs; i++)
                slice->inputs[i] +=
                    (odl_signal_value(segment->signal, piece, i, segment->times[o]) -
                     slice->inputs[i]) /
                    seen;
        }
    }
    return ODL_OK;
}

/* The slopes of states [count] where they have `values`, both in the data's units. */
static void find_slopes(const odl_slice *slice, const size_t *states, const double *values,
                        size_t count, double *slopes) {
    const double time = 0;
    odl_copy(slice->point, slice->centre, slice->field->states);
    for (size_t i = 0; i < count; i++) {
        const odl_column_record record = odl_state_record(slice->model, states[i]);
        slice->point[states[i]] = odl_to_scaled(&record, values[i]);
    }
    const odl_points at = {1, &time, slice->point, slice->inputs};
    slice->field->methods->evaluate(slice->field, slice->work, &at, slice->saved, slice->slopes);
    for (size_t i = 0; i < count; i++) {
        const odl_column_record record = odl_state_record(slice->model, states[i]);
        slopes[i] = (record.logarithmic ? values[i] : 1) * record.scale * slice->slopes[states[i]];
    }
}

/* The middle of the index-th of `count` equal parts of an axis. */
static double part_of(const odl_axis *axis, size_t index, size_t count) {
    return axis->low + (axis->high - axis->low) * ((double)index + 0.5) / (double)count;
}

/* One plane. The first layer is kept for the field. */
typedef struct panel {
    size_t states[2];
    const odl_slice *slice;
    odl_plot_layer layers[1 + ODL_STATE_PLOT_TRACKS];
} panel;

static void draw_panel(odl_page *page, panel *plane, const odl_plot *plot, bool has_legend) {
    enum { MOST = MOST_ARROWS_ACROSS * MOST_ARROWS_ACROSS };
    const size_t across = plot->width < ODL_HALF_WIDTH ? 11 : MOST_ARROWS_ACROSS;
    double x[MOST], y[MOST], u[MOST], v[MOST];
    const size_t count = plane->slice ? across * across : 0;
    for (size_t i = 0; i < count; i++) {
        x[i] = part_of(&plot->x, i % across, across);
        y[i] = part_of(&plot->y, i / across, across);
        double slopes[2];
        find_slopes(plane->slice, plane->states, (double[]){x[i], y[i]}, 2, slopes);
        u[i] = slopes[0];
        v[i] = slopes[1];
    }
    const char *label = has_legend ? "learnt field" : NULL;
    plane->layers[0] = (odl_plot_layer){ODL_ARROWS, ODL_GREY, label, count, x, y, u, v, false};
    odl_page_plot(page, plot, NULL);
    plane->layers[0] = (odl_plot_layer){0};
}

static void draw_planes(odl_page *page, const odl_state_plots *all_plots, const odl_slice *slices,
                        size_t count, const odl_shown *shown) {
    static const size_t pairs[MOST_PANELS][2] = {{0, 1}, {0, 2}, {1, 2}};
    const bool compared = count > 1;
    const size_t panels = compared ? count : shown->count > 2 ? MOST_PANELS : 1;
    panel planes[MOST_PANELS];
    odl_plot plots[MOST_PANELS];
    for (size_t p = 0; p < panels; p++) {
        const size_t s = compared ? p : 0, *pair = pairs[compared ? 0 : p];
        planes[p] = (panel){.states = {shown->states[pair[0]], shown->states[pair[1]]},
                            .slice = slices ? &slices[s] : NULL};
        plots[p] =
            (odl_plot){.title = all_plots[s].title,
                       .width = panels > 1 ? ODL_FULL_WIDTH / (double)panels : 620,
                       .height = panels > 1 ? 60 + 0.85 * ODL_FULL_WIDTH / (double)panels : 520,
                       .x = {.name = shown->names[pair[0]]},
                       .y = {.name = shown->names[pair[1]]},
                       .layers = planes[p].layers,
                       .layer_count = 1 + odl_state_plots_layers(&all_plots[s], pair[0], pair[1],
                                                                 planes[p].layers + 1)};
    }
    /* The arrows fill the frame, so its ranges are fixed first. */
    for (size_t p = 0; p < panels; p += count) {
        odl_share_axis(&plots[p], count, false);
        odl_share_axis(&plots[p], count, true);
    }
    for (size_t p = 0; p < panels; p++)
        draw_panel(page, &planes[p], &plots[p], panels < MOST_PANELS);
}

static void draw_slope(odl_page *page, const odl_state_plots *state_plots, const odl_slice *slice,
                       const odl_shown *shown) {
    g_autofree char *name = odl_words("d %s / d %s", odl_fitted_label(shown->names[0], 130).text,
                                      odl_fitted_label(shown->time, 80).text);
    odl_plot_layer layers[ODL_STATE_PLOT_TRACKS];
    odl_plot plot = {.title = state_plots->title,
                     .x = {.name = shown->names[0]},
                     .y = {.name = name},
                     .layers = layers,
                     .layer_count = odl_state_plots_layers(state_plots, 0, 0, layers)};
    odl_share_axis(&plot, 1, false);
    double x[SLOPE_POINTS], y[SLOPE_POINTS];
    for (size_t i = 0; i < SLOPE_POINTS; i++) {
        x[i] = part_of(&plot.x, i, SLOPE_POINTS);
        find_slopes(slice, shown->states, &x[i], 1, &y[i]);
    }
    const double zero = 0;
    layers[0] = (odl_plot_layer){.mark = ODL_Y_RULES, .colour = ODL_GREY, .count = 1, .y = &zero};
    layers[1] =
        (odl_plot_layer){ODL_LINE, ODL_BLUE, "learnt field", SLOPE_POINTS, x, y, NULL, NULL, false};
    plot.layer_count = 2;
    odl_page_plot(page, &plot, NULL);
}

void odl_draw_portraits(odl_page *page, const odl_state_plots *all_plots, const odl_slice *slices,
                        size_t count, const odl_shown *shown) {
    const bool lone = shown->count == 1;
    /* The field is one of states, and has no arrows to show among outputs that are none. */
    if (slices && slices->model->outputs.count > 0)
        slices = NULL;
    if (lone && !slices)
        return;
    odl_page_section(page, lone ? "The learnt field" : "Phase portrait");
    if (!lone)
        draw_planes(page, all_plots, slices, count, shown);
    for (size_t s = 0; lone && s < count; s++)
        draw_slope(page, &all_plots[s], &slices[s], shown);
    if (!slices)
        return;
    const bool states = slices->field->states > (lone ? 1U : 2U),
               inputs = slices->field->inputs > 0;
    g_autofree char *held = odl_words(" It is a slice, with %s held at the mean of the runs.",
                                      states && inputs ? "every other state and input"
                                      : states         ? "every other state"
                                                       : "each input");
    odl_page_caption(page, "%s%s",
                     lone ? "The state rests where its slope is zero."
                          : "Arrows show the learnt field, and are longer where it is faster.",
                     states || inputs ? held : "");
}
