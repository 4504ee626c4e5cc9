/* The lock: a model runs under another solver only if that changes nothing that matters. */
#ifndef ODL_PREDICT_LOCK_H
#define ODL_PREDICT_LOCK_H

#include "predict/gauge.h"

#include <odelock/predict.h>

/* The solver that the options ask for. A fixed-step method other than the model's takes
 * `sample_interval` unless it is given a step. */
odl_status odl_asked_solver(const odl_model *model, const odl_predict_options *options,
                            double sample_interval, odl_solver *solver, odl_error *error);

/* Solves `run` with that solver, and fills the notes on it. With pools, the names of the model's
 * states are those of the pools. */
odl_status odl_lock_solve(const odl_run *run, odl_pools pools, const odl_predict_options *options,
                          double sample_interval, odl_run_notes *notes, odl_error *error);

#endif
