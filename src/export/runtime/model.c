#include "sample/about.h"

#include "sample/header.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { N = MODEL_STATES };

/* ---- The model's numbers ---- */

enum { TANH, SOFTPLUS, SILU, ELU, RELU };

#include "sample/weights.h"

#include "sample/method.h"

#include "arrays.h"

#include "network.h"

#include "slopes.h"

#if HAS_NEWTON
#include "lu.h"

#include "newton.h"

#endif
#include "stages.h"

#if HAS_CONTROL
#include "adaptive.h"
#else
#include "fixed.h"
#endif

#include "integrate.h"

#if HAS_INPUTS
#include "inputs.h"

#endif
#include "runs.h"
