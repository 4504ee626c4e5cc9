/* What the formats have in common: a model, and the decisions on how it is to run elsewhere. */
#ifndef ODL_EXPORT_PLAN_H
#define ODL_EXPORT_PLAN_H

#include "model/model.h"
#include "solver/scheme.h"

#include <odelock/export.h>
#include <odelock/model_file.h>

typedef struct odl_export_plan {
    const odl_model *model;
    odl_verdict verdict;
    const char *name;
    odl_scheme scheme;
    odl_weights weights;

    /* The network's arguments in the order of exported code: the states, the hidden states, the
     * sampled inputs, and time if it is an input. */
    size_t states, inputs, arguments;
    bool reads_time;
    size_t *columns;          /* [arguments]: each one's column in the network's first layer */
    const char **names;       /* [arguments] */
    double *offsets, *scales; /* [arguments] */
    double *defaults;         /* [states + inputs], in the data's units */
    double start_time, stop_time;

    bool samples_inputs; /* at the solver's own steps alone */
    bool guards_step;    /* a run at another step than that of training cannot be trusted */
    double step;         /* of a caller that gives inputs as they come; 0 if adaptive */
} odl_export_plan;

/* Fills all but the name. The plan points into `arena` and `model`. */
odl_status odl_export_plan_init(odl_export_plan *plan, const odl_model *model,
                                const odl_export_options *options, odl_arena *arena,
                                odl_error *error);

/* The double nearest to `value` in that many significant digits. */
double odl_round_to_digits(double value, int digits);

#endif
