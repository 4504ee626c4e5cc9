#include "export/units.h"

#include "export/template.h"

#include <glib.h>

enum { KG, M, S, A, K, MOL, RAD };

const odl_unit odl_second = {"s", 1, 0, {[S] = 1}};

/* A, C, F, g and the like are left out, since headers use each for several things. */
static const odl_unit units[] = {
    {"K", 1, 0, {[K] = 1}},
    {"degC", 1, 273.15, {[K] = 1}},
    {"°C", 1, 273.15, {[K] = 1}},
    {"degF", 5.0 / 9, 459.67 * 5 / 9, {[K] = 1}},
    {"°F", 5.0 / 9, 459.67 * 5 / 9, {[K] = 1}},
    {"m", 1, 0, {[M] = 1}},
    {"cm", 1e-2, 0, {[M] = 1}},
    {"mm", 1e-3, 0, {[M] = 1}},
    {"m/s", 1, 0, {[M] = 1, [S] = -1}},
    {"km/h", 1 / 3.6, 0, {[M] = 1, [S] = -1}},
    {"m/s2", 1, 0, {[M] = 1, [S] = -2}},
    {"m3", 1, 0, {[M] = 3}},
    {"m3/s", 1, 0, {[M] = 3, [S] = -1}},
    {"m3/h", 1.0 / 3600, 0, {[M] = 3, [S] = -1}},
    {"L/min", 1e-3 / 60, 0, {[M] = 3, [S] = -1}},
    {"kg", 1, 0, {[KG] = 1}},
    {"kg/s", 1, 0, {[KG] = 1, [S] = -1}},
    {"mg/L", 1e-3, 0, {[KG] = 1, [M] = -3}},
    {"mol/L", 1e3, 0, {[M] = -3, [MOL] = 1}},
    {"Pa", 1, 0, {[KG] = 1, [M] = -1, [S] = -2}},
    {"kPa", 1e3, 0, {[KG] = 1, [M] = -1, [S] = -2}},
    {"bar", 1e5, 0, {[KG] = 1, [M] = -1, [S] = -2}},
    {"Nm", 1, 0, {[KG] = 1, [M] = 2, [S] = -2}},
    {"W", 1, 0, {[KG] = 1, [M] = 2, [S] = -3}},
    {"kW", 1e3, 0, {[KG] = 1, [M] = 2, [S] = -3}},
    {"V", 1, 0, {[KG] = 1, [M] = 2, [S] = -3, [A] = -1}},
    {"mV", 1e-3, 0, {[KG] = 1, [M] = 2, [S] = -3, [A] = -1}},
    {"mA", 1e-3, 0, {[A] = 1}},
    {"rad", 1, 0, {[RAD] = 1}},
    {"rad/s", 1, 0, {[S] = -1, [RAD] = 1}},
    {"rpm", G_PI / 30, 0, {[S] = -1, [RAD] = 1}},
    {"%", 1e-2, 0, {0}},
};

const odl_unit *odl_unit_in_name(const char *name) {
    for (const odl_unit *unit = units; unit < units + G_N_ELEMENTS(units); unit++) {
        g_autofree char *round = g_strconcat("(", unit->name, ")", NULL);
        g_autofree char *square = g_strconcat("[", unit->name, "]", NULL);
        if (g_str_has_suffix(name, round) || g_str_has_suffix(name, square))
            return unit;
    }
    return NULL;
}

void odl_unit_define(const odl_unit *unit, const char *name, bool per_second, odl_buffer *out) {
    static const char *const bases[] = {"kg", "m", "s", "A", "K", "mol", "rad"};
    odl_markup_add(out, "    <Unit name=\"%s\"><BaseUnit", name);
    for (size_t b = 0; b < G_N_ELEMENTS(bases); b++) {
        const int power = unit->powers[b] - (per_second && b == S);
        if (power != 0)
            odl_markup_add(out, " %s=\"%d\"", bases[b], power);
    }
    odl_markup_add(out, " factor=\"%s\" offset=\"%s\"/></Unit>\n", odl_literal(unit->factor).text,
                   odl_literal(per_second ? 0 : unit->offset).text);
}
