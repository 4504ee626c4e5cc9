/* What the formats have in common: a model, and the decisions on how it is to run elsewhere. */
#ifndef ODL_EXPORT_PLAN_H
#define ODL_EXPORT_PLAN_H

#include "model/uncertainty.h"
#include "solver/scheme.h"

#include <odelock/export.h>
#include <odelock/model_file.h>

typedef struct odl_export_plan {
    const odl_model *model;
    odl_verdict verdict;
    const char *name;
    odl_scheme scheme;

    odl_graph graph;            /* the model's, with nodes for `measure` if it has no output map */
    odl_function measure;       /* the outputs */
    odl_function noise_factors; /* of each output: its sensor's formula, or 1 */
    odl_weights *networks;      /* [graph.call_count] */

    /* The variables in the order of exported code. The graph's arguments come first: the states,
     * the sampled inputs, and time if it is an input. Then come the outputs. */
    size_t states, inputs, arguments, outputs, variables;
    bool reads_time, maps_outputs, has_logarithms;
    size_t *places;             /* [graph.inputs]: which variable each is */
    const char **names;         /* [variables] */
    odl_column_record *records; /* [variables]; a state that is no column is left unscaled */
    double *defaults;           /* [variables], in the data's units */
    const double *prior_root;   /* NULL unless odl_start_needs_search() */

    /* Of the filter. Both are NULL if there are too many states for one. */
    const odl_uncertainty *noise;
    const double *start_root;

    /* Of equations. The parameters are the first of the model's. */
    size_t parameters, switch_count;
    const char **parameter_names;
    const double *switches; /* see odl_model_switches() */
    bool has_start_time;    /* their runs begin at `start_time`, whatever the first row's */

    double start_time, stop_time;
    double interval; /* between rows; 0 if it is not known */
    odl_time_unit time_unit;
    size_t history; /* changes of a delayed input that can be on their way; 0 without delays */

    bool samples_inputs; /* at the solver's own steps alone */
    bool guards_step;    /* a run at another step than that of training cannot be trusted */
    double step;         /* of a caller that gives inputs as they come; 0 if adaptive */
} odl_export_plan;

/* Fills all but the name. The plan points into `arena` and `model`. */
odl_status odl_export_plan_init(odl_export_plan *plan, const odl_model *model,
                                const odl_export_options *options, odl_arena *arena,
                                odl_error *error);

/* FMI counts seconds. A unit that is not known is left as it is. */
static inline double odl_seconds_per_unit(const odl_export_plan *plan) {
    return plan->time_unit == ODL_UNIT_UNKNOWN ? 1 : odl_time_unit_seconds(plan->time_unit);
}

/* The size of a variable in the data's units, to which tolerances are relative. */
double odl_nominal(const odl_column_record *record);

/* The double nearest to `value` in that many significant digits. */
double odl_round_to_digits(double value, int digits);

#endif
