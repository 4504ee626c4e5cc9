#include "sample/about.h"

#include "sample/header.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* ---- Rules that are odelock's own source ---- */

#include "portable/arithmetic.h"

#if HAS_CONTROL
#include "portable/step_size.h"
#else
#include "portable/grid.h"
#endif

#if HAS_NEWTON
#include "portable/lu.h"

#include "portable/newton.h"

#endif
enum { N = MODEL_STATES };

/* ---- The model's numbers ---- */

enum { TANH, SOFTPLUS, SILU, ELU, RELU };

#include "sample/weights.h"

#include "sample/method.h"

#include "arrays.h"

#include "network.h"

#include "slopes.h"

#if HAS_NEWTON
#include "implicit.h"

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
