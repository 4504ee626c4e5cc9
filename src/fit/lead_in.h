/* The rest before a step test. A linear model with a free start can make a test's first response
 * out of modes that were ringing already, or hide it within a long delay. Rows of rest before the
 * first one rule that out. They act as a prior on the start state. */
#ifndef ODL_FIT_LEAD_IN_H
#define ODL_FIT_LEAD_IN_H

#include "fit/training.h"
#include "linear/linear.h"

/* In a step test, lengthens the records that begin with their series and are at rest until their
 * inputs first move. Returns whether there are any. The caller checks the arena. */
bool odl_add_lead_ins(const odl_training *training, odl_linear_problem *problem, odl_arena *arena);

#endif
