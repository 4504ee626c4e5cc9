/* Coefficients of the implicit Runge-Kutta methods. Entries left out are 0. */
#include "solver/tableaux.h"

#define SQRT2 1.41421356237309504880
#define SQRT3 1.73205080756887729353
#define SQRT6 2.44948974278317809820
#define SQRT15 3.87298334620741688518

/* The diagonal that makes both second-order methods below L-stable. */
#define DIAGONAL (1 - SQRT2 / 2)

/* The real eigenvalue of the three-stage Radau IIA matrix: 1 / (3 + 9^(1/3) - 3^(1/3)). */
#define RADAU_EIGENVALUE 0.274888829595677367748

const odl_tableau odl_implicit_euler = {
    .stages = 1,
    .c = {1},
    .a = {{1}},
    .b = {1},
};

const odl_tableau odl_implicit_midpoint = {
    .stages = 1,
    .c = {0.5},
    .a = {{0.5}},
    .b = {1},
};

const odl_tableau odl_trapezoid = {
    .stages = 2,
    .c = {0, 1},
    .a = {{0}, {0.5, 0.5}},
    .b = {0.5, 0.5},
};

const odl_tableau odl_sdirk2 = {
    .stages = 2,
    .c = {DIAGONAL, 1},
    .a = {{DIAGONAL}, {1 - DIAGONAL, DIAGONAL}},
    .b = {1 - DIAGONAL, DIAGONAL},
};

/* The error estimate is the difference from the third-order weights of Hosea and Shampine. */
const odl_tableau odl_trbdf2 = {
    .stages = 3,
    .c = {0, 2 * DIAGONAL, 1},
    .a = {{0}, {DIAGONAL, DIAGONAL}, {SQRT2 / 4, SQRT2 / 4, DIAGONAL}},
    .b = {SQRT2 / 4, SQRT2 / 4, DIAGONAL},
    .error_order = 2,
    .error = {(SQRT2 - 1) / 3, -1.0 / 3, 2 * DIAGONAL / 3},
    .error_filter = DIAGONAL,
};

const odl_tableau odl_radau3 = {
    .stages = 2,
    .c = {1.0 / 3, 1},
    .a = {{5.0 / 12, -1.0 / 12}, {0.75, 0.25}},
    .b = {0.75, 0.25},
};

/* The method has three stages. The slope at the step's start is put before them for the error
 * estimate of Hairer and Wanner (1996, IV.8), which compares it with their extrapolation there. */
const odl_tableau odl_radau5 = {
    .stages = 4,
    .c = {0, (4 - SQRT6) / 10, (4 + SQRT6) / 10, 1},
    .a = {{0},
          {0, (88 - 7 * SQRT6) / 360, (296 - 169 * SQRT6) / 1800, (-2 + 3 * SQRT6) / 225},
          {0, (296 + 169 * SQRT6) / 1800, (88 + 7 * SQRT6) / 360, (-2 - 3 * SQRT6) / 225},
          {0, (16 - SQRT6) / 36, (16 + SQRT6) / 36, 1.0 / 9}},
    .b = {0, (16 - SQRT6) / 36, (16 + SQRT6) / 36, 1.0 / 9},
    .error_order = 3,
    .error = {RADAU_EIGENVALUE, (-2 - 3 * SQRT6) / 6 * RADAU_EIGENVALUE,
              (-2 + 3 * SQRT6) / 6 * RADAU_EIGENVALUE, -RADAU_EIGENVALUE / 3},
    .error_filter = RADAU_EIGENVALUE,
};

const odl_tableau odl_gauss4 = {
    .stages = 2,
    .c = {0.5 - SQRT3 / 6, 0.5 + SQRT3 / 6},
    .a = {{0.25, 0.25 - SQRT3 / 6}, {0.25 + SQRT3 / 6, 0.25}},
    .b = {0.5, 0.5},
};

const odl_tableau odl_gauss6 = {
    .stages = 3,
    .c = {0.5 - SQRT15 / 10, 0.5, 0.5 + SQRT15 / 10},
    .a = {{5.0 / 36, 2.0 / 9 - SQRT15 / 15, 5.0 / 36 - SQRT15 / 30},
          {5.0 / 36 + SQRT15 / 24, 2.0 / 9, 5.0 / 36 - SQRT15 / 24},
          {5.0 / 36 + SQRT15 / 30, 2.0 / 9 + SQRT15 / 15, 5.0 / 36}},
    .b = {5.0 / 18, 4.0 / 9, 5.0 / 18},
};
