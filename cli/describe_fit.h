/* A fit's summary, as rows of text and as keys of the result. */
#ifndef CLI_DESCRIBE_FIT_H
#define CLI_DESCRIBE_FIT_H

#include "command.h"

/* The verdict on quality, which comes first. */
void describe_grade(invocation *call, const odl_fit_summary *summary);

/* The training, each column's errors, the outliers and the search. `table` is what was fitted. */
odl_status describe_summary(invocation *call, const odl_table *table,
                            const odl_fit_summary *summary, odl_error *error);

#endif
