/* Other guesses than the user's. */
#ifndef ODL_FIT_EQUATIONS_DRAWS_H
#define ODL_FIT_EQUATIONS_DRAWS_H

#include "base/random.h"
#include "fit/equations/problem.h"

typedef enum odl_reach {
    ODL_NEAR,     /* each parameter within some factor of its guess */
    ODL_TOGETHER, /* likewise, and all positive ones by a large common factor */
    ODL_FAR,      /* each anywhere within its bounds, or decades from its guess */
    ODL_REACHES
} odl_reach;

/* Fills values [count][declared parameters]. */
void odl_draw_guesses(const odl_problem *problem, odl_reach reach, size_t count, odl_random *random,
                      double *values);

#endif
