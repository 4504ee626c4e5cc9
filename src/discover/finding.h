/* What a search has found, in a word and in sentences. */
#ifndef ODL_DISCOVER_FINDING_H
#define ODL_DISCOVER_FINDING_H

#include "discover/trial.h"

/* Sets the finding and the assessment of a discovery that has all else but its last fit. */
void odl_assess_discovery(const odl_task *task, const odl_formula_trial *chosen,
                          odl_discovery *discovery, odl_arena *arena);

#endif
