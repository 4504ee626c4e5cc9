/* --equations, and what is told of a model that is made of them. */
#ifndef CLI_EQUATIONS_H
#define CLI_EQUATIONS_H

#include "command.h"

/* For a file that defines SETTINGS, with the path in its member `equations`. */
#define EQUATIONS_OPTION                                                                           \
    {                                                                                              \
        "equations", "FILE", ODL_VALUE_PATH, AT(equations),                                        \
            "fit the equations in this file, in place of a network; they say which columns are "   \
            "states and inputs"                                                                    \
    }

G_DEFINE_AUTOPTR_CLEANUP_FUNC(odl_equations, odl_equations_free)

/* Reads the file, unless `path` is NULL, and gives its equations to both sets of options. */
odl_status load_equations(const char *path, odl_equations **equations, odl_table_options *table,
                          odl_fit_options *fit, odl_error *error);

/* Both do nothing for a model without equations. The first prints the fitted values, and puts them
 * and the equations in the result. */
odl_status describe_estimates(invocation *call, const odl_model *model, odl_error *error);
void print_equations(const invocation *call, const odl_model *model);

/* The empty cells of inputs, less those of doses. */
size_t filled_input_cells(const odl_model *model, const odl_data *data);

#endif
