/* Figures of states: against time, and against each other. */
#ifndef ODL_REPORT_STATE_PLOTS_H
#define ODL_REPORT_STATE_PLOTS_H

#include "report/curves.h"
#include "report/page.h"

enum { ODL_STATE_PLOT_TRACKS = 3 };

typedef struct odl_track {
    odl_curves curves;
    odl_plot_layer style; /* without its points */
} odl_track;

/* What belongs in one picture: the data of a series and some runs over it, say. */
typedef struct odl_state_plots {
    const char *title; /* may be NULL */
    odl_track
        tracks[ODL_STATE_PLOT_TRACKS]; /* from back to front; those without rows are left out */
    odl_curves inputs;
    odl_track band; /* behind the tracks against time, if it has rows */
} odl_state_plots;

/* Measurements, as dots. */
odl_track odl_data_track(odl_curves curves);

/* Fills layers [ODL_STATE_PLOT_TRACKS] with shown state y against x, where ODL_TIME is time.
 * Returns their number. */
enum { ODL_TIME = ODL_SHOWN_STATES };
size_t odl_state_plots_layers(const odl_state_plots *state_plots, size_t x, size_t y,
                              odl_plot_layer *layers);

/* A column of panels for each of all_plots [count <= 3]: one for each measured state, and below
 * them one for each input. A state's panels share their vertical axis if `compared`. */
void odl_draw_against_time(odl_page *page, const odl_state_plots *all_plots, size_t count,
                           bool compared, const odl_shown *shown, const odl_columns *columns);

/* Gives plots [count] one range of x, or of y, that holds what each of them would show. */
void odl_share_axis(odl_plot *plots, size_t count, bool vertical);

#endif
