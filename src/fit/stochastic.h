/* Training by Adam or RMSprop on random windows that start from the candidate's state estimates. */
#ifndef ODL_FIT_STOCHASTIC_H
#define ODL_FIT_STOCHASTIC_H

#include "base/random.h"
#include "fit/training.h"

/* The rows in the windows that it ends on. */
size_t odl_stochastic_window(const odl_training *training);

odl_status odl_train_stochastic(odl_training *training, size_t iterations, double weight_decay,
                                odl_random *random, odl_candidate *candidate, odl_error *error);

#endif
