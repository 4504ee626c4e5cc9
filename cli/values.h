/* Lists such as T=20,u=1, which give values to a model's columns. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include "command.h"

typedef struct named_values {
    const char *option; /* such as "--from" */
    const char *const *items;
    size_t count;
    bool takes_time; /* under the name of the model's time, if that is an input */
} named_values;

/* Into values [state_count + input_count]. Every input is needed but for doses and time, which are
 * otherwise 0. A state that is not given is NaN. */
odl_status parse_values(named_values given, const odl_model *model, double **values,
                        odl_error *error);

/* Refuses values that lack a state. */
odl_status require_states(named_values given, const odl_model *model, const double *values,
                          odl_error *error);

#endif
