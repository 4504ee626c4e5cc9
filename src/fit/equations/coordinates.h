/* The parameters as Levenberg-Marquardt moves them: some by their logarithms, all within bounds,
 * and each damped in its own scale. */
#ifndef ODL_FIT_EQUATIONS_COORDINATES_H
#define ODL_FIT_EQUATIONS_COORDINATES_H

#include "fit/equations/problem.h"
#include "optim/box.h"

typedef struct odl_coordinates {
    const odl_problem *problem;
    const odl_graph *graph;
    bool by_logarithms;
    double *curvatures; /* [parameters]: the largest of late, as shares of the sum of squares */
    odl_box box;
} odl_coordinates;

/* The caller checks the arena. */
odl_coordinates odl_coordinates_create(const odl_problem *problem, const odl_graph *graph,
                                       bool by_logarithms, odl_arena *arena);

void odl_coordinates_of(const odl_coordinates *coordinates, const double *parameters, double *x);
void odl_coordinates_to(const odl_coordinates *coordinates, const double *x, double *parameters);

/* Normal equations in the parameters themselves; see odl_schur_reduced(). */
typedef struct odl_normal_equations {
    const double *rows; /* [parameters][stride] */
    size_t stride, gradient_column;
    double squares; /* the sum that they are of */
} odl_normal_equations;

/* Sets the box up for a step from x, where the parameters are as given. */
void odl_coordinates_pose(odl_coordinates *coordinates, odl_normal_equations equations,
                          const double *x, const double *parameters);

/* Turns step [parameters] into the change of the parameters that it makes, to first order. */
void odl_coordinates_differentiate(const odl_coordinates *coordinates, const double *parameters,
                                   double *step);

#endif
