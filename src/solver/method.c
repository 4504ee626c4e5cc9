#include "solver/method.h"

#include "base/numbers.h"
#include "solver/tableaux.h"

#include <strings.h>

/* The first ten are those that Coelho, Costa and Ferrás compare, in the order of their tables. */
static const odl_method methods[] = {
    {"euler", ODL_RUNGE_KUTTA, 1, false, &odl_euler, "Euler 1768"},
    {"midpoint", ODL_RUNGE_KUTTA, 2, false, &odl_midpoint, "Runge 1895"},
    {"rk4", ODL_RUNGE_KUTTA, 4, false, &odl_three_eighths, "Kutta 1901, the 3/8 rule"},
    {"explicit_adams", ODL_ADAMS_BASHFORTH, 4, false, &odl_three_eighths,
     "Bashforth and Adams 1883"},
    {"implicit_adams", ODL_ADAMS_MOULTON, 4, false, &odl_three_eighths, "Moulton 1926"},
    {"dopri8", ODL_RUNGE_KUTTA, 8, true, &odl_dopri8, "Prince and Dormand 1981"},
    {"dopri5", ODL_RUNGE_KUTTA, 5, true, &odl_dopri5, "Dormand and Prince 1980"},
    {"bosh3", ODL_RUNGE_KUTTA, 3, true, &odl_bosh3, "Bogacki and Shampine 1989"},
    {"fehlberg2", ODL_RUNGE_KUTTA, 2, true, &odl_fehlberg2, "Fehlberg 1969"},
    {"adaptive_heun", ODL_RUNGE_KUTTA, 2, true, &odl_heun_euler, "Heun 1900"},
    {"heun2", ODL_RUNGE_KUTTA, 2, false, &odl_heun2, "Heun 1900"},
    {"heun3", ODL_RUNGE_KUTTA, 3, false, &odl_heun3, "Heun 1900"},
    {"rk4_classic", ODL_RUNGE_KUTTA, 4, false, &odl_rk4_classic, "Kutta 1901"},
    {"tsit5", ODL_RUNGE_KUTTA, 5, true, &odl_tsit5, "Tsitouras 2011"},
    {"implicit_euler", ODL_RUNGE_KUTTA, 1, false, &odl_implicit_euler,
     "Curtiss and Hirschfelder 1952"},
    {"implicit_midpoint", ODL_RUNGE_KUTTA, 2, false, &odl_implicit_midpoint, "Butcher 1964"},
    {"trapezoid", ODL_RUNGE_KUTTA, 2, false, &odl_trapezoid, "Crank and Nicolson 1947"},
    {"sdirk2", ODL_RUNGE_KUTTA, 2, false, &odl_sdirk2, "Alexander 1977"},
    {"trbdf2", ODL_RUNGE_KUTTA, 2, false, &odl_trbdf2, "Bank et al. 1985; Hosea and Shampine 1996"},
    {"radauIIA3", ODL_RUNGE_KUTTA, 3, false, &odl_radau3, "Ehle 1969"},
    {"radauIIA5", ODL_RUNGE_KUTTA, 5, false, &odl_radau5, "Ehle 1969; Hairer and Wanner 1996"},
    {"gl4", ODL_RUNGE_KUTTA, 4, false, &odl_gauss4, "Hammer and Hollingsworth 1955"},
    {"gl6", ODL_RUNGE_KUTTA, 6, false, &odl_gauss6, "Butcher 1964"},
};

const odl_method *odl_method_find(const char *name) {
    for (size_t i = 0; name && i < ODL_COUNT(methods); i++)
        if (strcasecmp(methods[i].name, name) == 0)
            return &methods[i];
    return NULL;
}

static bool stage_is_implicit(const odl_tableau *tableau, size_t stage) {
    for (size_t j = stage; j < tableau->stages; j++)
        if (tableau->a[stage][j] != 0)
            return true;
    return false;
}

static size_t count_implicit_stages(const odl_tableau *tableau) {
    size_t count = 0;
    for (size_t i = 0; i < tableau->stages; i++)
        count += stage_is_implicit(tableau, i);
    return count;
}

bool odl_tableau_is_implicit(const odl_tableau *tableau) {
    return count_implicit_stages(tableau) > 0;
}

bool odl_tableau_starts_explicitly(const odl_tableau *tableau) {
    return !stage_is_implicit(tableau, 0);
}

bool odl_tableau_is_fsal(const odl_tableau *tableau) {
    const double *last_row = tableau->a[tableau->stages - 1];
    for (size_t j = 0; j < tableau->stages; j++)
        if (last_row[j] != tableau->b[j])
            return false;
    return odl_tableau_starts_explicitly(tableau);
}

/* The integral over [0, 1] of the polynomial that is 1 at newest - node and 0 at the others of
 * newest, newest - 1, ... [nodes]. All is in whole numbers below 2^53 until the one division, so
 * the result is correctly rounded. */
static double integrate_lagrange_basis(int newest, size_t nodes, size_t node) {
    enum { MULTIPLE_OF_1_TO_12 = 27720 };
    _Static_assert(ODL_MAX_ADAMS_STEPS + 1 <= 12, "integration divides by up to `nodes`");
    int64_t coefficients[ODL_MAX_ADAMS_STEPS + 1] = {1}; /* of s^0, s^1, ... */
    int64_t denominator = MULTIPLE_OF_1_TO_12;
    for (size_t other = 0; other < nodes; other++) {
        if (other == node)
            continue;
        const int64_t root = newest - (int64_t)other;
        for (size_t power = nodes - 1; power > 0; power--)
            coefficients[power] = coefficients[power - 1] - root * coefficients[power];
        coefficients[0] *= -root;
        denominator *= (int64_t)other - (int64_t)node;
    }
    int64_t numerator = 0;
    for (size_t power = 0; power < nodes; power++)
        numerator += coefficients[power] * (MULTIPLE_OF_1_TO_12 / (int64_t)(power + 1));
    return (double)numerator / (double)denominator;
}

void odl_adams_bashforth_weights(size_t past, double *weights) {
    for (size_t j = 0; j < past; j++)
        weights[j] = integrate_lagrange_basis(0, past, j);
}

void odl_adams_moulton_weights(size_t past, double *weights) {
    for (size_t j = 0; j <= past; j++)
        weights[j] = integrate_lagrange_basis(1, past + 1, j);
}

static const char *kind_of(const odl_method *method) {
    if (method->family != ODL_RUNGE_KUTTA)
        return method->family == ODL_ADAMS_MOULTON ? "implicit multistep" : "explicit multistep";
    return odl_tableau_is_implicit(method->tableau) ? "implicit Runge-Kutta"
                                                    : "explicit Runge-Kutta";
}

static size_t evaluations_of(const odl_method *method) {
    const odl_tableau *tableau = method->tableau;
    if (method->family != ODL_RUNGE_KUTTA)
        return 1;
    if (odl_tableau_is_implicit(tableau))
        return count_implicit_stages(tableau);
    return tableau->stages - odl_tableau_is_fsal(tableau);
}

size_t odl_method_count(void) {
    return ODL_COUNT(methods);
}

odl_method_info odl_method_at(size_t index) {
    if (index >= ODL_COUNT(methods))
        return (odl_method_info){0};
    const odl_method *method = &methods[index];
    return (odl_method_info){
        .name = method->name,
        .kind = kind_of(method),
        .citation = method->citation,
        .order = method->order,
        .evaluations = (int)evaluations_of(method),
        .implicit = method->family == ODL_ADAMS_MOULTON || odl_tableau_is_implicit(method->tableau),
        .can_adapt = method->tableau->error_order > 0,
        .adapts_unasked = method->adapts_unasked,
    };
}
