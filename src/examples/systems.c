#include "examples/systems.h"

#include "base/numbers.h"

#define SLOPE(name)                                                                                \
    static bool name(__attribute__((unused)) double t, const double *y,                            \
                     __attribute__((unused)) const double *u, double *dydt,                        \
                     __attribute__((unused)) void *user)

SLOPE(spiral) {
    const double x3 = y[0] * y[0] * y[0], y3 = y[1] * y[1] * y[1];
    dydt[0] = -0.1 * x3 - 2 * y3;
    dydt[1] = 2 * x3 - 0.1 * y3;
    return true;
}

SLOPE(pendulum) {
    dydt[0] = y[1];
    dydt[1] = -sin(y[0]) - 0.1 * y[1];
    return true;
}

SLOPE(lotka_volterra) {
    dydt[0] = y[0] * (1.5 - y[1]);
    dydt[1] = y[1] * (y[0] - 3);
    return true;
}

SLOPE(van_der_pol) {
    dydt[0] = y[1];
    dydt[1] = (1 - y[0] * y[0]) * y[1] - y[0];
    return true;
}

SLOPE(lorenz) {
    dydt[0] = 10 * (y[1] - y[0]);
    dydt[1] = y[0] * (28 - y[2]) - y[1];
    dydt[2] = y[0] * y[1] - 8.0 / 3 * y[2];
    return true;
}

SLOPE(driven_spring) {
    dydt[0] = y[1];
    dydt[1] = u[0] - 0.4 * y[1] - y[0] - 0.5 * y[0] * y[0] * y[0];
    return true;
}

static const double spiral_start[] = {2, 0};

static const odl_system systems[] = {
    {.info = {"spiral", "x' = -0.1 x^3 - 2 y^3, y' = 2 x^3 - 0.1 y^3", 1, 1000, 25.0 / 999},
     .slope = spiral,
     .state_count = 2,
     .states = {"x", "y"},
     .low = {-2, -2},
     .high = {2, 2},
     .first_start = spiral_start},
    {.info = {"pendulum", "q' = p, p' = -sin q - 0.1 p", 24, 21, 0.5},
     .slope = pendulum,
     .state_count = 2,
     .states = {"q", "p"},
     .low = {-2, -1}, /* too little energy to go over the top */
     .high = {2, 1}},
    {.info = {"lotka-volterra", "prey' = prey (1.5 - predators), predators' = predators (prey - 3)",
              8, 101, 0.1},
     .slope = lotka_volterra,
     .state_count = 2,
     .states = {"prey", "predators"},
     .low = {1, 0.5},
     .high = {5, 3}},
    {.info = {"van-der-pol", "x' = v, v' = (1 - x^2) v - x", 8, 101, 0.1},
     .slope = van_der_pol,
     .state_count = 2,
     .states = {"x", "v"},
     .low = {-2.5, -2.5},
     .high = {2.5, 2.5}},
    {.info = {"lorenz", "x' = 10 (y - x), y' = x (28 - z) - y, z' = x y - 8/3 z", 1, 2501, 0.01},
     .slope = lorenz,
     .state_count = 3,
     .states = {"x", "y", "z"},
     .low = {-2, -2, 20}, /* away from the two equilibria, which hold a run for long */
     .high = {2, 2, 30},
     .settling_time = 5},
    {.info = {"driven-spring", "x' = v, v' = u - 0.4 v - x - 0.5 x^3, with the input u", 4, 301,
              0.1},
     .slope = driven_spring,
     .state_count = 2,
     .states = {"x", "v"},
     .input = "u",
     .low = {-1, -1},
     .high = {1, 1}},
};

size_t odl_example_count(void) {
    return ODL_COUNT(systems);
}

odl_example_info odl_example_at(size_t index) {
    return systems[index].info;
}

const odl_system *odl_system_find(const char *name) {
    for (size_t s = 0; s < ODL_COUNT(systems); s++)
        if (odl_same_name(systems[s].info.name, name))
            return &systems[s];
    return NULL;
}
