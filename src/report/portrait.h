/* Phase portraits: runs in the space of states, over the model's field. */
#ifndef ODL_REPORT_PORTRAIT_H
#define ODL_REPORT_PORTRAIT_H

#include "report/state_plots.h"

/* A model's field in the planes through one point. */
typedef struct odl_slice {
    const odl_model *model;
    const odl_field *field;
    void *work, *saved;
    double *centre, *inputs; /* scaled: [graph.states] and [graph.inputs] */
    double *point, *slopes;  /* room for one evaluation */
} odl_slice;

/* Through the mean state and inputs of a run. */
odl_status odl_slice_through(const odl_run *run, odl_arena *arena, odl_slice *slice,
                             odl_error *error);

/* A section with the planes of the first few shown states or, for a lone state, its slope. Of two
 * all_plots, each with its slice, it draws the first plane side by side. `slices` may be NULL, and
 * then there is no field. */
void odl_draw_portraits(odl_page *page, const odl_state_plots *all_plots, const odl_slice *slices,
                        size_t count, const odl_shown *shown);

#endif
