#include "linear/jacobian.h"

#include "base/numbers.h"

/* The model itself, and two copies with every damping or every stiffness nudged. */
enum { VARIANTS = 3 };

struct odl_jacobian {
    const odl_modal *modal;
    odl_row_layout columns;
    bool nonlinear;
    double length; /* that the transitions are for */
    odl_modal variants[VARIANTS];
    odl_transition *transitions[VARIANTS]; /* [sections] */
    odl_pair *states[VARIANTS];            /* [sections] */
    odl_pair *inverse_nudges;              /* [sections] */
    odl_pair *filters;  /* [k + 2][sections]: exp(A t), then each input filtered, then 1 */
    odl_pair *readouts; /* [m][sections][2]: maps a filter z to (C z, C A z) */
    size_t *firsts;     /* [sections + 1]: the number of each one's first state */
};

odl_jacobian *odl_jacobian_create(const odl_modal *modal, odl_arena *arena) {
    const size_t sections = modal->section_count;
    odl_jacobian made = {.modal = modal,
                         .inverse_nudges = ODL_NEW(arena, odl_pair, sections),
                         .filters = ODL_NEW(arena, odl_pair, (modal->inputs + 2) * sections),
                         .readouts = ODL_NEW(arena, odl_pair, modal->outputs * sections * 2),
                         .firsts = ODL_NEW(arena, size_t, sections + 1)};
    for (size_t v = 0; v < VARIANTS; v++) {
        made.variants[v] = *modal;
        made.variants[v].sections = ODL_NEW(arena, odl_section, sections);
        made.transitions[v] = ODL_NEW(arena, odl_transition, sections);
        made.states[v] = ODL_NEW(arena, odl_pair, sections);
    }
    for (size_t s = 0; !arena->failed && s < sections; s++)
        made.firsts[s + 1] = made.firsts[s] + modal->sections[s].states;
    return odl_arena_copy(arena, &made, 1, sizeof made);
}

static odl_row_layout lay_out(const odl_jacobian *j, double resolution) {
    const odl_modal *modal = j->modal;
    const size_t n = modal->states;
    odl_row_layout columns = {.inputs = n, .drifts = n + n * modal->inputs};
    for (size_t s = 0; s < modal->section_count; s++) {
        double complex poles[2];
        odl_section_poles(&modal->sections[s], poles);
        if (fmin(cabs(poles[0]), cabs(poles[1])) < SLOW_POLE * resolution)
            columns.drifting_sections = s + 1;
    }
    columns.direct = columns.drifts + j->firsts[columns.drifting_sections];
    columns.poles = columns.direct + 1;
    for (size_t i = 0; i < modal->inputs; i++)
        columns.poles += modal->onsets[i].direct;
    columns.shape = columns.poles + (j->nonlinear ? n : 0);
    columns.target = columns.shape + (j->nonlinear && modal->outputs > 1 ? n : 0);
    return columns;
}

odl_row_layout odl_jacobian_prepare(odl_jacobian *j, bool nonlinear, double resolution) {
    const odl_modal *modal = j->modal;
    const size_t sections = modal->section_count;
    j->nonlinear = nonlinear;
    j->length = NAN;
    j->columns = lay_out(j, resolution);
    for (size_t s = 0; s < sections; s++) {
        const odl_section *section = &modal->sections[s];
        const odl_pair nudges = odl_section_scales(section, resolution) * NUDGE;
        for (size_t v = 0; v < VARIANTS; v++)
            j->variants[v].sections[s] = *section;
        j->variants[1].sections[s].damping += nudges[0];
        j->variants[2].sections[s].stiffness += nudges[1];
        j->inverse_nudges[s] = 1 / nudges;
        for (size_t o = 0; o < modal->outputs; o++) {
            const odl_pair c = modal->c[o * sections + s];
            odl_pair *readout = j->readouts + (o * sections + s) * 2;
            for (size_t i = 0; i < 2; i++) {
                const odl_pair slope = odl_section_slope(section, (odl_pair){i == 0, i == 1});
                readout[i] = (odl_pair){c[i], odl_pair_dot(c, slope)};
            }
        }
    }
    return j->columns;
}

void odl_jacobian_start(odl_jacobian *j, const odl_pair *state) {
    const size_t sections = j->modal->section_count;
    memset(j->filters, 0, (j->modal->inputs + 2) * sections * sizeof(odl_pair));
    for (size_t s = 0; s < sections; s++)
        j->filters[s] = (odl_pair){1, 0};
    for (size_t v = 0; v < VARIANTS; v++)
        memcpy(j->states[v], state, sections * sizeof *state);
}

void odl_jacobian_advance(odl_jacobian *j, double length, const double *inputs,
                          const double *slopes) {
    const size_t sections = j->modal->section_count, k = j->modal->inputs;
    for (size_t v = 0; length != j->length && v < (j->nonlinear ? VARIANTS : 1); v++)
        odl_modal_discretise(&j->variants[v], length, j->transitions[v]);
    j->length = length;
    for (size_t v = 0; j->nonlinear && v < VARIANTS; v++)
        odl_modal_advance(&j->variants[v], j->transitions[v], inputs, slopes, j->states[v]);

    const odl_transition *steps = j->transitions[0];
    odl_pair *z = j->filters;
    for (size_t s = 0; s < sections; s++)
        z[s] = odl_pair_map(steps[s].free, z[s]) + (odl_pair){NOT_SUBNORMAL, 0};
    for (size_t i = 0; i <= k; i++) {
        const size_t count = i < k ? sections : j->columns.drifting_sections;
        const double input = inputs[i] + NOT_SUBNORMAL, slope = slopes[i];
        z += sections;
        for (size_t s = 0; s < count; s++)
            z[s] = odl_pair_map(steps[s].free, z[s]) +
                   (steps[s].held[0] * input + steps[s].ramp[0] * slope);
    }
}

/* Columns are written from left to right, so what a lone state spills is overwritten. */
static void put(double *to, odl_pair pair) {
    memcpy(to, &pair, sizeof pair);
}

void odl_jacobian_row(const odl_jacobian *j, size_t output, const double *inputs, double *row) {
    const odl_modal *modal = j->modal;
    const size_t sections = modal->section_count, k = modal->inputs, *firsts = j->firsts;
    const odl_pair *readouts = j->readouts + output * sections * 2;
    for (size_t f = 0; f < k + 2; f++) {
        const size_t count = f <= k ? sections : j->columns.drifting_sections;
        const odl_pair *z = j->filters + f * sections;
        double *to = row + f * modal->states;
        for (size_t s = 0; s < count; s++)
            put(to + firsts[s], odl_pair_map(readouts + 2 * s, z[s]));
    }
    for (size_t i = 0, column = j->columns.direct; i <= k; i++)
        if (i == k || modal->onsets[i].direct)
            row[column++] = inputs[i];
    if (!j->nonlinear)
        return;
    const odl_pair *c = modal->c + output * sections, *state = j->states[0];
    for (size_t s = 0; s < sections; s++) {
        const odl_pair changes = {odl_pair_dot(c[s], j->states[1][s] - state[s]),
                                  odl_pair_dot(c[s], j->states[2][s] - state[s])};
        put(row + j->columns.poles + firsts[s], changes * j->inverse_nudges[s]);
    }
    for (size_t s = 0; modal->outputs > 1 && s < sections; s++)
        put(row + j->columns.shape + firsts[s], state[s]);
}
