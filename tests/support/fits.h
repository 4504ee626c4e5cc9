/* Quick fits of the examples, without the search. */
#ifndef TESTS_SUPPORT_FITS_H
#define TESTS_SUPPORT_FITS_H

#include <odelock/odelock.h>

/* A count of 0 means the example's own. */
odl_data *example_data(const char *name, size_t series, size_t points, uint64_t seed);

/* One hidden layer. `method` may be NULL, for the guard. */
odl_fit_options quick_options(const char *method, size_t width);

odl_model *fitted(const odl_data *data, odl_fit_options options);

/* A monitor is also called while there is none, which depends on the clock. */
static inline bool is_news(const odl_progress *progress, odl_progress *latest) {
    const bool differs =
        progress->done != latest->done || (progress->done > 0 && progress->loss != latest->loss);
    *latest = *progress;
    return differs;
}

#endif
