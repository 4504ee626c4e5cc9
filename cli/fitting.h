/* What the commands that fit a model have in common. */
#ifndef CLI_FITTING_H
#define CLI_FITTING_H

#include "command.h"

/* Rows [first, end) of the file at `path`, or of the operands if that is NULL. An `end` of 0 means
 * all of the file, or no table. Call it before the fit, so that a mistake costs no training. */
odl_status read_test_table(const invocation *call, odl_table_options reading, const char *path,
                           size_t first, size_t end, const odl_table *fitted, odl_table **test,
                           odl_error *error);

/* Sets *saved_to, which differs from `output` if an interrupted fit finds a model there. */
odl_status save_fitted_model(const odl_model *model, const char *output, const char **saved_to,
                             odl_error *error);

#endif
