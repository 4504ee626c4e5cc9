/* The Runge-Kutta tableaux that the rows of method.c refer to. */
#ifndef ODL_SOLVER_TABLEAUX_H
#define ODL_SOLVER_TABLEAUX_H

#include "solver/method.h"

extern const odl_tableau odl_euler, odl_midpoint, odl_heun2, odl_heun3, odl_three_eighths,
    odl_rk4_classic, odl_heun_euler, odl_fehlberg2, odl_bosh3, odl_dopri5, odl_tsit5, odl_dopri8;

extern const odl_tableau odl_implicit_euler, odl_implicit_midpoint, odl_trapezoid, odl_sdirk2,
    odl_trbdf2, odl_radau3, odl_radau5, odl_gauss4, odl_gauss6;

#endif
