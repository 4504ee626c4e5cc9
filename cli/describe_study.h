/* A finished study, as tables and findings, and as keys of the JSON result. */
#ifndef CLI_DESCRIBE_STUDY_H
#define CLI_DESCRIBE_STUDY_H

#include "command.h"

/* Also warns of each fit that failed or has no skill. Returns the number of models. */
size_t describe_study(invocation *call, const odl_study *study);

#endif
