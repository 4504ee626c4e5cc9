/* What a fit leaves out of the data, and on which scale it takes each column. */
#ifndef ODL_FIT_SCREENING_H
#define ODL_FIT_SCREENING_H

#include "fit/candidate.h"

/* By the user's columns. */
typedef struct odl_screening {
    odl_skill skills[ODL_MAX_STATES]; /* ODL_SKILLED for all that are fitted */
    bool logarithmic[ODL_MAX_STATES];
    const bool *is_idle; /* [inputs], which the model is not to read; or NULL */
    size_t outlier_count;
    const odl_outlier *outliers;
} odl_screening;

static inline bool odl_screening_keeps(const odl_screening *screening, size_t column) {
    return screening->skills[column] == ODL_SKILLED;
}

/* Whether the fit may leave anything out, or choose scales. */
bool odl_screening_is_on(const odl_fit_options *options);

/* Constants, counters and gross outliers, which need no model to be seen, and the scales that the
 * user gave. The outliers live in `arena`. */
odl_status odl_screen(const odl_data *data, const odl_fit_options *options, odl_arena *arena,
                      odl_screening *screening, odl_error *error);

/* Marks the columns whose noise is likelier on a logarithmic scale, and returns whether there are
 * any. `training` is of the screened data. */
bool odl_screen_logarithms(const odl_training *training, size_t columns, odl_screening *screening);

/* Adds the outliers that a trained candidate's runs over `ranges` show, if they matter to it. */
odl_status odl_screen_residuals(const odl_candidate *candidate, odl_row_ranges ranges,
                                odl_arena *arena, odl_screening *screening, odl_error *error);

#endif
