/* Training by Adam or RMSprop on random windows that start from the candidate's state estimates. */
#ifndef ODL_FIT_STOCHASTIC_H
#define ODL_FIT_STOCHASTIC_H

#include "base/random.h"
#include "fit/candidate.h"

/* Leaves the model its best weights and a prior, even if it is cancelled. */
odl_status odl_train_stochastic(size_t iterations, int threads, odl_random *random,
                                odl_candidate *candidate, odl_error *error);

/* A model whose states are its columns is trained from single rows, and so is started from one. */
void odl_stochastic_set_warmup(odl_candidate *candidate);

#endif
