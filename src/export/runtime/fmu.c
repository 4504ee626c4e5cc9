/* The functions of FMI 2.0 for a model that odelock exported. Link with the model's own source. */
#include "sample/header.h"

#include <float.h>
#include <math.h>
#include <string.h>

#ifndef DISABLE_PREFIX
#define FMI2_FUNCTION_PREFIX model_
#endif
#include "fmi2Functions.h"

#include "sample/fmu.h"

#include "fmu_instance.h"

#include "fmu_values.h"

#include "fmu_cosimulation.h"

#if HAS_MODEL_EXCHANGE
#include "fmu_exchange.h"

#endif
#include "fmu_unused.h"
