/* Generated data to try things on. */
#ifndef ODELOCK_EXAMPLES_H
#define ODELOCK_EXAMPLES_H

#include <odelock/data.h>

typedef struct odl_example_info {
    const char *name;
    const char *equations;
    size_t series; /* these three are the defaults of the options below */
    size_t points;
    double interval;
} odl_example_info;

ODL_API size_t odl_example_count(void);
ODL_API odl_example_info odl_example_at(size_t index);

/* A count or interval of 0 means the example's own. The seed sets the start states, inputs, times,
 * noise and empty cells each on its own, so clean and noisy data with one seed show the same runs.
 */
typedef struct odl_example_options {
    uint64_t seed;
    size_t series;
    size_t points;     /* of each series */
    double interval;   /* between points */
    bool random_times; /* each interval is uniform from 0.1 to 1.9 times `interval` */
    double noise;      /* of the states: Gaussian, as a fraction of each one's standard deviation */
    double missing;    /* the chance that a state's cell is empty */
} odl_example_options;

ODL_API odl_example_options odl_example_defaults(void);

/* Solves the named system to a tolerance of 1e-12. Several series get a column called "series". */
ODL_API odl_status odl_example_generate(const char *name, const odl_example_options *options,
                                        odl_data **data, odl_error *error);

#endif
