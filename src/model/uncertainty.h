/* What a fit knows of its model's errors. All is in scaled units, but for the estimates.
 *
 *     dz = slope(z, v, p) dt + process noise        w = outputs(z, v, p) + sensor noise
 *
 * and the parameters p are normal about their fitted values. */
#ifndef ODL_MODEL_UNCERTAINTY_H
#define ODL_MODEL_UNCERTAINTY_H

#include "model/model.h"

enum {
    ODL_MOST_VARIED = 1536, /* parameters with a covariance: all that a default fit climbs to */
    ODL_MOST_UNCERTAIN_STATES = 64, /* a filter's work grows with their cube */
    ODL_DOUBT_DRAWS = 8,            /* give a deviation to about a quarter */
};

/* Of a measured column. Its deviation is a level, times odl_noise_size(), times the magnitude of
 * the node `formula` if it has one. */
typedef struct odl_sensor {
    int power;
    size_t formula; /* or SIZE_MAX */
    double level;   /* beside the process noise */
    double stretch; /* what held-out runs made of the variances of the process and the weights */
    double whole_level; /* that stands for both, as in a free run of equations */
} odl_sensor;

typedef struct odl_interval {
    double se, low, high;
    odl_estimate_status status;
    const char *combination;
} odl_interval;

static inline odl_interval odl_unknown_interval(void) {
    return (odl_interval){NAN, NAN, NAN, ODL_ESTIMATE_UNKNOWN, ""};
}

struct odl_uncertainty {
    odl_sensor *sensors; /* [outputs] */
    double *process;     /* [states]: variances in a unit of time */
    double *axes;        /* [states][states] or NULL; see odl_process_root() */
    double interval;     /* the mean between the rows of training */
    double freedom;      /* of Student's t; infinite where the noise is known */

    /* The covariance of `varied` parameters from `first_varied` on is root transpose(root). */
    size_t first_varied, varied;
    double *root; /* [varied][odl_varied_stride()], upper triangular */

    /* For estimate/doubt.h. */
    double *draws;     /* [varied][ODL_DOUBT_DRAWS]: changes of the parameters */
    double *speeds;    /* [states]: the RMS slopes of training, in the graph's own time */
    double most_doubt; /* in training */

    odl_interval *intervals; /* [odl_estimate_count()] */
};

/* Of a row of derivatives by the varied parameters, with room for a residual. */
static inline size_t odl_varied_stride(size_t varied) {
    return odl_round_up(varied + 1, ODL_ALIGNMENT / sizeof(double));
}

/* With no process noise, a root of zero, unknown intervals, and sensors of a level of 1. NULL if
 * the arena fails. */
odl_uncertainty *odl_uncertainty_create(const odl_model *model, size_t first_varied, size_t varied,
                                        odl_arena *arena);

/* Gives the model a copy of its own. */
odl_status odl_model_set_uncertainty(odl_model *model, const odl_uncertainty *from,
                                     odl_error *error);

/* The model's own, or for one that has none, noise that its errors on record suggest. NULL if the
 * arena fails. */
const odl_uncertainty *odl_model_noise(const odl_model *model, odl_arena *arena);

/* The outputs, and after them the sensors' formulas in their order. */
odl_function odl_outputs_and_formulas(const odl_model *model, const odl_uncertainty *uncertainty,
                                      odl_graph *graph, odl_arena *arena);

#endif
