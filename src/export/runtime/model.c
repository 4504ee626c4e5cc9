#include "sample/about.h"

#if HAS_DEVICES
/* Under CUDA all of this is device code: include it in a .cu file, and call it from a kernel. */
#ifdef __CUDACC__
#define MODEL_DEVICE __device__
#endif

#endif
#include "sample/header.h"

#include <float.h>
#include <math.h>
#include <string.h>

#if HAS_DEVICES
#ifdef __CUDACC__
#define restrict __restrict__
extern "C" {
namespace model_private {
#endif

#endif
/* ---- Rules that are odelock's own source ---- */

#include "portable/arithmetic.h"

#if HAS_CONTROL
#include "portable/step_size.h"
#else
#include "portable/grid.h"
#endif

#if HAS_INPUTS
#include "portable/line.h"

#endif
#if HAS_LU
#include "portable/lu.h"

#endif
#if HAS_NEWTON
#include "portable/newton.h"

#endif
#if HAS_FILTER
#include "portable/kalman.h"

#include "portable/adaptation.h"

#include "portable/noise.h"

#endif
#if HAS_START_SEARCH
#include "portable/likeliest.h"

#endif
/* ---- The model's numbers ---- */

enum { N = MODEL_STATES };

#include "scaling.h"

#include "sample/numbers.h"
#if HAS_DELAYS
static const double delays[] = MODEL_INPUT_DELAYS;
#endif
#if HAS_DOSES
static const bool is_dose[] = MODEL_INPUT_IS_DOSE;
#endif
#if HAS_SWITCHES
static const double switches[] = MODEL_SWITCHES;
#endif

#if HAS_FILTER
#include "sample/noise.h"

#endif
#include "sample/method.h"

#include "arrays.h"

#include "network.h"

#include "sample/graph.h"

#include "field.h"

#include "slopes.h"

#include "breaks.h"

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

#if HAS_DOSES
#include "doses.h"

#endif
#include "samples.h"

#endif
#if HAS_DELAYS
#include "delays.h"

#endif
#include "runs.h"

#include "interface.h"
#if HAS_FILTER

#include "transitions.h"

#include "filter.h"
#endif
#if HAS_DEVICES

#ifdef __CUDACC__
}
}
#undef restrict
#endif
#endif
