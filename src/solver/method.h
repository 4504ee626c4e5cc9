/* Methods as data. */
#ifndef ODL_SOLVER_METHOD_H
#define ODL_SOLVER_METHOD_H

#include <odelock/solver.h>

enum { ODL_MAX_STAGES = 13, ODL_MAX_DENSE_DEGREE = 4, ODL_MAX_ADAMS_STEPS = 11 };

/* k_i = f(t + c_i h, y + h sum_j a_ij k_j), and the step ends at y + h sum_j b_j k_j. */
typedef struct odl_tableau {
    size_t stages;
    double c[ODL_MAX_STAGES];
    double a[ODL_MAX_STAGES][ODL_MAX_STAGES];
    double b[ODL_MAX_STAGES];

    /* The error estimate h sum_j error_j k_j is O(h^(error_order + 1)); order 0 means none. */
    int error_order;
    double error[ODL_MAX_STAGES];
    /* If not 0, the estimate is multiplied by (I - error_filter h J)^-1, which keeps it bounded
     * on stiff components. */
    double error_filter;

    /* y(t + s h) = y + h sum_m s^(m + 1) sum_j dense[m][j] k_j. Degree 0 means that no interpolant
     * keeps the method's order, and outputs come from side steps. */
    size_t dense_degree;
    double dense[ODL_MAX_DENSE_DEGREE][ODL_MAX_STAGES];
} odl_tableau;

typedef enum odl_family { ODL_RUNGE_KUTTA, ODL_ADAMS_BASHFORTH, ODL_ADAMS_MOULTON } odl_family;

typedef struct odl_method {
    const char *name;
    odl_family family;
    int order;
    bool adapts_unasked;
    const odl_tableau *tableau; /* for Adams methods, that of the starting, uneven and side steps */
    const char *citation;
} odl_method;

/* Whatever the letter case. NULL if there is none. */
const odl_method *odl_method_find(const char *name);

/* Whether any stage depends on itself or on a later one. */
bool odl_tableau_is_implicit(const odl_tableau *tableau);
/* Whether the first stage is the slope at the step's start, which needs no step size. */
bool odl_tableau_starts_explicitly(const odl_tableau *tableau);
/* Whether, besides that, the last stage is the slope at the step's end: "first same as last". */
bool odl_tableau_is_fsal(const odl_tableau *tableau);

/* Weights of an Adams formula over `past` earlier slopes f_n, f_n-1, ..., at most
 * ODL_MAX_ADAMS_STEPS. Bashforth's are [past]; Moulton's are [1 + past], that of f_n+1 first. */
void odl_adams_bashforth_weights(size_t past, double *weights);
void odl_adams_moulton_weights(size_t past, double *weights);

#endif
