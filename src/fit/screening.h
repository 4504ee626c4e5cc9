/* What a fit leaves out of the data, and on which scale it takes each column. */
#ifndef ODL_FIT_SCREENING_H
#define ODL_FIT_SCREENING_H

#include "fit/candidate.h"
#include "fit/outages.h"

/* By the user's columns. */
typedef struct odl_screening {
    odl_skill skills[ODL_MAX_STATES]; /* ODL_SKILLED for all that are fitted */
    bool logarithmic[ODL_MAX_STATES];
    size_t rows_per_reading[ODL_MAX_STATES]; /* over 1 where an output repeats its readings */
    const bool *is_idle;                     /* [inputs], which the model is not to read; or NULL */
    size_t outlier_count;
    const odl_outlier *outliers;
    odl_outages outages;
} odl_screening;

static inline bool odl_screening_keeps(const odl_screening *screening, size_t column) {
    return screening->skills[column] == ODL_SKILLED;
}

/* Whether the fit may leave columns out, or choose scales. */
bool odl_screening_is_on(const odl_fit_options *options);

/* Constants, counters, gross faults and outages, which need no model to be seen, and the scales
 * that the user gave. The lists live in `arena`. */
odl_status odl_screen(const odl_data *data, const odl_fit_options *options, odl_arena *arena,
                      odl_screening *screening, odl_error *error);

/* Finds the outages anew, with the outliers as empty cells. */
odl_status odl_screen_outages(const odl_data *data, const odl_fit_options *options,
                              odl_arena *arena, odl_screening *screening, odl_error *error);

/* A view of all the columns: without faulty and repeated values, with the inputs' empty cells
 * filled, and with a series for each piece between outages. */
const odl_data *odl_screened_rows(const odl_data *data, const odl_screening *screening,
                                  odl_hold hold, odl_arena *arena);

/* Marks the columns whose noise is likelier on a logarithmic scale, and returns whether there are
 * any. `training` is of the screened data. */
bool odl_screen_logarithms(const odl_training *training, size_t columns, odl_screening *screening);

#endif
