#include "problems.h"

#include <math.h>

/* A: single equations. */

static void decay(const problem *p, double t, const double *y, double *dydt) {
    (void)p, (void)t;
    dydt[0] = -y[0];
}

static void riccati(const problem *p, double t, const double *y, double *dydt) {
    (void)p, (void)t;
    dydt[0] = -y[0] * y[0] * y[0] / 2;
}

static void oscillating_growth(const problem *p, double t, const double *y, double *dydt) {
    (void)p;
    dydt[0] = y[0] * cos(t);
}

static void logistic(const problem *p, double t, const double *y, double *dydt) {
    (void)p, (void)t;
    dydt[0] = y[0] / 4 * (1 - y[0] / 20);
}

static void spiral(const problem *p, double t, const double *y, double *dydt) {
    (void)p;
    dydt[0] = (y[0] - t) / (y[0] + t);
}

/* B: small systems. */

static void predator_and_prey(const problem *p, double t, const double *y, double *dydt) {
    (void)p, (void)t;
    dydt[0] = 2 * y[0] * (1 - y[1]);
    dydt[1] = y[1] * (y[0] - 1);
}

static void linear_reactions(const problem *p, double t, const double *y, double *dydt) {
    (void)p, (void)t;
    dydt[0] = y[1] - y[0];
    dydt[1] = y[0] - 2 * y[1] + y[2];
    dydt[2] = y[1] - y[2];
}

static void nonlinear_reactions(const problem *p, double t, const double *y, double *dydt) {
    (void)p, (void)t;
    dydt[0] = -y[0];
    dydt[1] = y[0] - y[1] * y[1];
    dydt[2] = y[1] * y[1];
}

static void torus(const problem *p, double t, const double *y, double *dydt) {
    (void)p, (void)t;
    const double radius = hypot(y[0], y[1]);
    dydt[0] = -y[1] - y[0] * y[2] / radius;
    dydt[1] = y[0] - y[1] * y[2] / radius;
    dydt[2] = y[0] / radius;
}

static void rigid_body(const problem *p, double t, const double *y, double *dydt) {
    (void)p, (void)t;
    dydt[0] = y[1] * y[2];
    dydt[1] = -y[0] * y[2];
    dydt[2] = -0.51 * y[0] * y[1];
}

/* C: moderate systems. */

/* Each species but the last decays into the next, at a rate of 1 + parameter * its index. */
static void decay_chain(const problem *p, double t, const double *y, double *dydt) {
    (void)t;
    double inflow = 0;
    for (size_t i = 0; i < p->states; i++) {
        const double outflow = i + 1 < p->states ? (1 + p->parameter * (double)i) * y[i] : 0;
        dydt[i] = inflow - outflow;
        inflow = outflow;
    }
}

static void diffusion(const problem *p, double t, const double *y, double *dydt) {
    (void)t;
    for (size_t i = 0; i < p->states; i++)
        dydt[i] = (i > 0 ? y[i - 1] : 0) - 2 * y[i] + (i + 1 < p->states ? y[i + 1] : 0);
}

/* acceleration [3] += strength (to - from) / |to - from|^3 */
static void attract(double *acceleration, double strength, const double *from, const double *to) {
    const double distance = hypot(hypot(to[0] - from[0], to[1] - from[1]), to[2] - from[2]);
    for (size_t i = 0; i < 3; i++)
        acceleration[i] += strength * (to[i] - from[i]) / (distance * distance * distance);
}

/* Jupiter to Pluto as seen from the sun, which they pull too: positions [5][3] and then velocities,
 * in astronomical units and hundreds of days. */
static void outer_planets(const problem *p, double t, const double *y, double *dydt) {
    (void)t;
    static const double gravity = 2.95912208286, sun_mass = 1.00000597682, sun[3] = {0};
    static const double masses[] = {0.000954786104043, 0.000285583733151, 0.0000437273164546,
                                    0.0000517759138449, 0.00000277777777778};
    const size_t half = p->states / 2;
    for (size_t i = 0; i < half; i++) {
        dydt[i] = y[half + i];
        dydt[half + i] = 0;
    }
    for (size_t j = 0; j < half; j += 3) {
        attract(dydt + half + j, gravity * sun_mass, y + j, sun);
        for (size_t k = 0; k < half; k += 3) {
            attract(dydt + half + j, -gravity * masses[k / 3], sun, y + k);
            if (k != j)
                attract(dydt + half + j, gravity * masses[k / 3], y + j, y + k);
        }
    }
}

/* D: orbits. */

static void kepler(const problem *p, double t, const double *y, double *dydt) {
    (void)p, (void)t;
    const double cube = pow(y[0] * y[0] + y[1] * y[1], 1.5);
    dydt[0] = y[2];
    dydt[1] = y[3];
    dydt[2] = -y[0] / cube;
    dydt[3] = -y[1] / cube;
}

static problem orbit(const char *name, double eccentricity) {
    const double nearest = 1 - eccentricity;
    return (problem){name, 4, kepler, .start = {nearest, 0, 0, sqrt((1 + eccentricity) / nearest)}};
}

/* E: equations of second order. */

static void bessel(const problem *p, double t, const double *y, double *dydt) {
    (void)p;
    dydt[0] = y[1];
    dydt[1] = -y[1] / (t + 1) - (1 - 0.25 / ((t + 1) * (t + 1))) * y[0];
}

static void van_der_pol(const problem *p, double t, const double *y, double *dydt) {
    (void)t;
    dydt[0] = y[1];
    dydt[1] = p->parameter * (1 - y[0] * y[0]) * y[1] - y[0];
}

static void duffing(const problem *p, double t, const double *y, double *dydt) {
    (void)p;
    dydt[0] = y[1];
    dydt[1] = y[0] * y[0] * y[0] / 6 - y[0] + 2 * sin(2.78535 * t);
}

static void falling_body(const problem *p, double t, const double *y, double *dydt) {
    (void)p, (void)t;
    dydt[0] = y[1];
    dydt[1] = 0.032 - 0.4 * y[1] * y[1];
}

static void pursuit(const problem *p, double t, const double *y, double *dydt) {
    (void)p;
    dydt[0] = y[1];
    dydt[1] = hypot(1, y[1]) / (25 - t);
}

problem detest_problem(size_t index) {
    const problem all[DETEST_PROBLEMS] = {
        {"A1", 1, decay, .start = {1}},
        {"A2", 1, riccati, .start = {1}},
        {"A3", 1, oscillating_growth, .start = {1}},
        {"A4", 1, logistic, .start = {1}},
        {"A5", 1, spiral, .start = {4}},
        {"B1", 2, predator_and_prey, .start = {1, 3}},
        {"B2", 3, linear_reactions, .start = {2, 0, 1}},
        {"B3", 3, nonlinear_reactions, .start = {1, 0, 0}},
        {"B4", 3, torus, .start = {3, 0, 0}},
        {"B5", 3, rigid_body, .start = {0, 1, 1}},
        {"C1", 10, decay_chain, .start = {1}},
        {"C2", 10, decay_chain, .start = {1}, .parameter = 1},
        {"C3", 10, diffusion, .start = {1}},
        {"C4", 51, diffusion, .start = {1}},
        {"C5", 30, outer_planets,
         .start = {3.42947415189,    3.35386959711,   1.35494901715,   6.64145542550,
                   5.97156957878,    2.18231499728,   11.2630437207,   14.6952576794,
                   6.27960525067,    -30.1552268759,  1.65699966404,   1.43785752721,
                   -21.1238353380,   28.4465098142,   15.3882659679,   -0.557160570446,
                   0.505696783289,   0.230578543901,  -0.415570776342, 0.365682722812,
                   0.169143213293,   -0.325325669158, 0.189706021964,  0.0877265322780,
                   -0.0240476254170, -0.287659532608, -0.117219543175, -0.176860753121,
                   -0.216393453025,  -0.0148647893090}},
        orbit("D1", 0.1),
        orbit("D2", 0.3),
        orbit("D3", 0.5),
        orbit("D4", 0.7),
        orbit("D5", 0.9),
        {"E1", 2, bessel, .start = {0.6713967071418030, 0.09540051444747446}},
        {"E2", 2, van_der_pol, .start = {2, 0}, .parameter = 1},
        {"E3", 2, duffing, .start = {0, 0}},
        {"E4", 2, falling_body, .start = {30, 0}},
        {"E5", 2, pursuit, .start = {0, 0}},
    };
    problem p = all[index];
    p.end = 20;
    p.small = 1;
    return p;
}

static void robertson(const problem *p, double t, const double *y, double *dydt) {
    (void)p, (void)t;
    dydt[0] = -0.04 * y[0] + 1e4 * y[1] * y[2];
    dydt[2] = 3e7 * y[1] * y[1];
    dydt[1] = -dydt[0] - dydt[2];
}

problem stiff_problem(size_t index) {
    static const problem all[STIFF_PROBLEMS] = {
        {"Robertson", 3, robertson, {1, 0, 0}, .end = 4e5, .small = 1e-6},
        {"Van der Pol", 2, van_der_pol, {2, 0}, .end = 3000, .small = 1, .parameter = 1000},
    };
    return all[index];
}

double problem_error(const problem *p, const double *y, const double *reference) {
    double largest = 0;
    for (size_t i = 0; i < p->states; i++) {
        const double error = fabs(y[i] - reference[i]) / (p->small + fabs(reference[i]));
        largest = isnan(error) ? INFINITY : fmax(largest, error);
    }
    return largest;
}

static bool call_slope(double t, const double *y, const double *u, double *dydt, void *user) {
    (void)u;
    const problem *p = user;
    p->slope(p, t, y, dydt);
    return true;
}

size_t solve_with_odelock(const problem *p, const char *method, double tolerance, double end,
                          double *y) {
    const odl_ode ode = {p->states, call_slope, .user = (void *)p, .name = p->name};
    const odl_solver solver = {method, .rtol = tolerance, .atol = p->small * tolerance,
                               .max_steps = MOST_STEPS};
    double both[2 * MOST_STATES];
    odl_solve_counts counts;
    if (odl_solve(&ode, &solver, p->start, (const double[]){0, end}, 2, both, &counts, NULL) !=
        ODL_OK)
        return 0;
    for (size_t i = 0; i < p->states; i++)
        y[i] = both[p->states + i];
    return counts.evaluations;
}
