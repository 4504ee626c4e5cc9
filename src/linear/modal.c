#include "linear/modal.h"

#include "base/numbers.h"

#include <stdlib.h>

/* Gives the model room for its sections, all zero. */
static odl_modal *with_sections(const odl_modal *like, size_t sections, odl_arena *arena) {
    const size_t m = like->outputs, k = like->inputs;
    odl_modal made = *like;
    made.section_count = sections;
    made.sections = ODL_NEW(arena, odl_section, sections);
    made.b = ODL_NEW(arena, odl_pair, sections * (k + 1));
    made.c = ODL_NEW(arena, odl_pair, m * sections);
    made.d = ODL_NEW(arena, double, (k + 1) * m);
    made.onsets = odl_arena_copy(arena, like->onsets, k, sizeof(odl_onset));
    made.noise = odl_arena_copy(arena, like->noise, m, sizeof(odl_noise));
    return odl_arena_copy(arena, &made, 1, sizeof made);
}

odl_modal *odl_modal_blank(size_t outputs, size_t inputs, const odl_onset *onsets,
                           odl_arena *arena) {
    const odl_modal like = {.outputs = outputs,
                            .inputs = inputs,
                            .onsets = odl_arena_copy(arena, onsets, inputs, sizeof *onsets),
                            .noise = ODL_NEW(arena, odl_noise, outputs)};
    if (arena->failed)
        return NULL;
    for (size_t o = 0; o < outputs; o++)
        like.noise[o] = odl_white_noise(1);
    return with_sections(&like, 0, arena);
}

odl_modal *odl_modal_copy(const odl_modal *modal, odl_arena *arena) {
    const size_t sections = modal->section_count, m = modal->outputs, k = modal->inputs;
    odl_modal *copy = with_sections(modal, sections, arena);
    if (!copy)
        return NULL;
    memcpy(copy->sections, modal->sections, sections * sizeof(odl_section));
    memcpy(copy->b, modal->b, sections * (k + 1) * sizeof(odl_pair));
    memcpy(copy->c, modal->c, m * sections * sizeof(odl_pair));
    odl_copy(copy->d, modal->d, m * (k + 1));
    return copy;
}

void odl_section_poles(const odl_section *section, double complex poles[2]) {
    const double middle = -section->damping / 2;
    const double discriminant = middle * middle - section->stiffness;
    if (section->states == 1) {
        poles[0] = poles[1] = -section->damping;
    } else if (discriminant <= 0) {
        poles[0] = middle + I * sqrt(-discriminant);
        poles[1] = conj(poles[0]);
    } else {
        const double far = middle + copysign(sqrt(discriminant), middle);
        poles[0] = fmax(far, section->stiffness / far);
        poles[1] = fmin(far, section->stiffness / far);
    }
}

/* Both roots lie in [-decay, growth] if their mean does and p is not negative at either end. */
void odl_section_constrain(odl_section *section, const odl_pole_limits *limits) {
    const double growth = limits->growth, decay = limits->decay, states = (double)section->states;
    section->damping = odl_clamp(section->damping, 0 - states * growth, states * decay);
    if (section->states == 1)
        return;
    section->stiffness =
        odl_clamp(section->stiffness, 0 - growth * (growth + section->damping),
                  odl_square(limits->frequency) + odl_square(section->damping / 2));
    section->damping = odl_smaller(section->damping, decay + section->stiffness / decay);
}

odl_pair odl_section_scales(const odl_section *section, double resolution) {
    const double width = fabs(section->damping) + resolution;
    const double frequency = sqrt(fabs(section->stiffness)) + resolution;
    return (odl_pair){width, fmin(width, frequency) * frequency};
}

odl_pair odl_modal_state_sizes(const odl_modal *modal, size_t section, double resolution) {
    const odl_section *s = &modal->sections[section];
    const double rate =
        s->states == 1 ? 1 : sqrt(fabs(s->stiffness)) + fabs(s->damping) / 2 + resolution;
    double squares = 0;
    for (size_t o = 0; o < modal->outputs; o++) {
        const odl_pair c = modal->c[o * modal->section_count + section];
        squares += odl_square(rate * c[0]) + odl_square(c[1]);
    }
    return (odl_pair){rate, 1} / (squares > 0 ? sqrt(squares) : 1);
}

/* The factor that gives a shape length 1 and makes its largest entry real and positive. */
static double complex normaliser(const double complex *shape, size_t outputs) {
    double squares = 0;
    double complex largest = 0;
    for (size_t o = 0; o < outputs; o++) {
        squares += odl_square(cabs(shape[o]));
        largest = cabs(shape[o]) > cabs(largest) ? shape[o] : largest;
    }
    return squares > 0 ? conj(largest) / cabs(largest) / sqrt(squares) : 0;
}

/* Sets a section from its modes: one real, two real, or a complex one given twice.
 *
 * The polynomial's values at the two poles are the modal coordinates. The outputs take the
 * difference of shape times value, which stays informative as the poles meet. */
static void set_section(odl_modal *modal, size_t index, const odl_mode *first,
                        const odl_mode *second) {
    const size_t m = modal->outputs;
    const bool oscillates = cimag(first->pole) > 0, lone = first == second && !oscillates;
    const double complex p = first->pole, q = oscillates ? conj(p) : second->pole;
    const double complex to_first = normaliser(first->shape, m),
                         to_second = normaliser(second->shape, m);
    modal->sections[index] =
        lone ? (odl_section){.states = 1, .damping = -creal(p), .pinned = first->pinned}
             : (odl_section){.states = 2, .damping = -creal(p + q), .stiffness = creal(p * q)};
    modal->states += modal->sections[index].states;
    bool seen = false;
    for (size_t o = 0; o < m; o++) {
        const double complex u = to_first * first->shape[o], v = to_second * second->shape[o];
        odl_pair *c = &modal->c[o * modal->section_count + index];
        if (lone)
            *c = (odl_pair){creal(u), 0};
        else if (oscillates)
            *c = (odl_pair){cimag(u), cimag(p * u)};
        else
            *c = (odl_pair){creal(u - v), creal(p * u - q * v)};
        seen |= odl_pair_dot(*c, *c) > 0;
    }
    /* B can make up any C of a single output, so that takes the one that loses no state. */
    for (size_t o = 0; (m == 1 || !seen) && o < m; o++)
        modal->c[o * modal->section_count + index] = (odl_pair){lone, !lone};
}

static int by_speed(const void *a, const void *b) {
    const double first = cabs(((const odl_mode *)a)->pole),
                 second = cabs(((const odl_mode *)b)->pole);
    return (first > second) - (first < second);
}

/* Sets partners[i] to the mode that shares a section with mode i: itself, a later one, or none
 * (SIZE_MAX) if an earlier one has taken it. Returns the number of sections. */
static size_t pair_modes(odl_modes sorted, double resolution, size_t *partners) {
    size_t sections = sorted.count, waiting = SIZE_MAX;
    for (size_t i = 0; i < sorted.count; i++) {
        partners[i] = i;
        if (cimag(sorted.modes[i].pole) > 0 || sorted.modes[i].pinned)
            continue;
        const double pole = creal(sorted.modes[i].pole);
        const double other = waiting == SIZE_MAX ? INFINITY : creal(sorted.modes[waiting].pole);
        if (fabs(pole - other) < CLOSE_POLES * (fabs(pole) + resolution)) {
            partners[waiting] = i;
            partners[i] = waiting = SIZE_MAX;
            sections--;
        } else {
            waiting = i;
        }
    }
    return sections;
}

odl_modal *odl_modal_with_modes(const odl_modal *like, odl_modes modes,
                                const odl_pole_limits *limits, odl_arena *arena) {
    modes.modes = odl_arena_copy(arena, modes.modes, modes.count, sizeof(odl_mode));
    size_t *partners = ODL_NEW(arena, size_t, modes.count);
    if (arena->failed)
        return NULL;
    for (size_t i = 0; i < modes.count; i++) {
        const double complex pole = modes.modes[i].pole;
        const double re = creal(pole) > limits->growth ? -creal(pole) : creal(pole);
        modes.modes[i].pole = fmax(re, -limits->decay) + I * fmin(cimag(pole), limits->frequency);
    }
    qsort(modes.modes, modes.count, sizeof(odl_mode), by_speed);
    odl_modal *modal = with_sections(like, pair_modes(modes, limits->resolution, partners), arena);
    if (!modal)
        return NULL;
    modal->states = 0;
    for (size_t i = 0, section = 0; i < modes.count; i++)
        if (partners[i] != SIZE_MAX)
            set_section(modal, section++, &modes.modes[i], &modes.modes[partners[i]]);
    return modal;
}

odl_modes odl_modes_create(size_t room, size_t outputs, odl_arena *arena) {
    const odl_modes made = {.modes = ODL_NEW(arena, odl_mode, room)};
    double complex *shapes = ODL_NEW(arena, double complex, room *outputs);
    for (size_t i = 0; !arena->failed && i < room; i++)
        made.modes[i].shape = shapes + i * outputs;
    return made;
}

odl_modes odl_modal_modes(const odl_modal *modal, size_t spare, odl_arena *arena) {
    const size_t m = modal->outputs;
    odl_modes found = odl_modes_create(modal->states + spare, m, arena);
    for (size_t s = 0; !arena->failed && s < modal->section_count; s++) {
        const size_t states = modal->sections[s].states;
        double complex poles[2];
        odl_section_poles(&modal->sections[s], poles);
        for (size_t i = 0; i < states && cimag(poles[i]) >= 0; i++) {
            odl_mode *mode = &found.modes[found.count++];
            mode->pole = poles[i];
            /* The eigenvector is the polynomial s - the other pole. */
            for (size_t o = 0; o < m; o++) {
                const odl_pair c = modal->c[o * modal->section_count + s];
                mode->shape[o] = states == 1 ? c[0] : c[1] - poles[1 - i] * c[0];
            }
        }
    }
    return found;
}

size_t odl_modal_parameters(const odl_modal *modal) {
    size_t count = modal->states * (modal->inputs + modal->outputs) + modal->outputs;
    for (size_t i = 0; i < modal->inputs; i++)
        count += (modal->onsets[i].direct ? modal->outputs : 0) + (modal->onsets[i].delay > 0);
    for (size_t s = 0; s < modal->section_count; s++)
        count -= modal->sections[s].pinned ? modal->sections[s].states : 0;
    return count + modal->may_grow;
}

double odl_longest_delay(const odl_onset *onsets, size_t inputs) {
    double longest = 0;
    for (size_t i = 0; i < inputs; i++)
        longest = fmax(longest, onsets[i].delay);
    return longest;
}

bool odl_any_direct(const odl_onset *onsets, size_t inputs) {
    for (size_t i = 0; i < inputs; i++)
        if (onsets[i].direct)
            return true;
    return false;
}

bool odl_any_fed_back(const odl_onset *onsets, size_t inputs) {
    for (size_t i = 0; i < inputs; i++)
        if (onsets[i].fed_back)
            return true;
    return false;
}

double odl_modal_growth(const odl_modal *modal) {
    double growth = -INFINITY;
    for (size_t s = 0; s < modal->section_count; s++) {
        double complex poles[2];
        odl_section_poles(&modal->sections[s], poles);
        growth = fmax(growth, creal(poles[0]));
    }
    return growth;
}

double odl_modes_growth(odl_modes modes) {
    double growth = -INFINITY;
    for (size_t i = 0; i < modes.count; i++)
        growth = fmax(growth, creal(modes.modes[i].pole));
    return growth;
}

double odl_modal_timescale(const odl_modal *modal) {
    double rate = INFINITY;
    for (size_t s = 0; s < modal->section_count; s++) {
        double complex poles[2];
        odl_section_poles(&modal->sections[s], poles);
        rate = fmin(rate, fmin(fabs(creal(poles[0])), fabs(creal(poles[1]))));
    }
    return 1 / rate;
}

double odl_modal_ringing(const odl_modal *modal, double span) {
    double rate = INFINITY;
    for (size_t s = 0; s < modal->section_count; s++) {
        double complex poles[2];
        odl_section_poles(&modal->sections[s], poles);
        const double decay = -creal(poles[0]);
        if (decay < LIGHT_DAMPING * fabs(cimag(poles[0])) && decay * span > LEAST_RING_DOWN)
            rate = fmin(rate, decay);
    }
    return 1 / rate;
}

double *odl_modal_delays(const odl_modal *modal, odl_arena *arena) {
    double *delays = ODL_NEW(arena, double, modal->inputs);
    for (size_t i = 0; delays && i < modal->inputs; i++)
        delays[i] = modal->onsets[i].delay;
    return delays;
}

void odl_modal_matrices(const odl_modal *modal, odl_arena *arena, odl_linear_model *model) {
    const size_t n = model->states = modal->states, m = model->outputs = modal->outputs;
    const size_t k = model->inputs = modal->inputs;
    model->a = ODL_NEW(arena, double, n *n);
    model->b = ODL_NEW(arena, double, n *k);
    model->state_offset = ODL_NEW(arena, double, n);
    model->c = ODL_NEW(arena, double, m *n);
    model->d = ODL_NEW(arena, double, m *k);
    model->output_offset = ODL_NEW(arena, double, m);
    if (arena->failed)
        return;
    for (size_t s = 0, first = 0; s < modal->section_count; first += modal->sections[s++].states) {
        const odl_section *section = &modal->sections[s];
        for (size_t r = 0; r < section->states; r++) {
            for (size_t c = 0; c < section->states; c++)
                model->a[(first + r) * n + first + c] =
                    odl_section_slope(section, (odl_pair){c == 0, c == 1})[r];
            for (size_t i = 0; i < k; i++)
                model->b[(first + r) * k + i] = modal->b[s * (k + 1) + i][r];
        }
    }
    odl_modal_flatten(modal, modal->b + k, k + 1, model->state_offset);
    for (size_t o = 0; o < m; o++) {
        odl_modal_flatten(modal, modal->c + o * modal->section_count, 1, model->c + o * n);
        odl_copy(model->d + o * k, modal->d + o * (k + 1), k);
        model->output_offset[o] = modal->d[o * (k + 1) + k];
    }
}

static odl_pair multiply(const odl_section *section, odl_pair a, odl_pair b) {
    return a * b[0] + odl_section_slope(section, a) * b[1];
}

/* Scaling and squaring. Over a step h, with z = A h and phi = (exp(z) - 1 - z) / z^2,
 * ramp = h^2 phi, held = h + A ramp and free = 1 + A held. */
static odl_transition discretise(const odl_section *section, double length) {
    static const double INVERSE_FACTORIALS[] = {1. / 2,       1. / 6,       1. / 24,    1. / 120,
                                                1. / 720,     1. / 5040,    1. / 40320, 1. / 362880,
                                                1. / 3628800, 1. / 39916800};
    const double reach = 0.25; /* of |z|, within which those terms leave only rounding */
    const odl_pair one = {1, 0};
    const double rate = fabs(section->damping) + sqrt(fabs(section->stiffness));
    size_t halvings = 0;
    for (; rate * length > reach && isfinite(rate); halvings++)
        length /= 2;
    odl_pair phi = {0, 0};
    for (size_t term = ODL_COUNT(INVERSE_FACTORIALS); term-- > 0;)
        phi = one * INVERSE_FACTORIALS[term] + odl_section_slope(section, phi) * length;
    odl_pair ramp = phi * (length * length);
    odl_pair held = one * length + odl_section_slope(section, ramp);
    odl_pair free = one + odl_section_slope(section, held);
    for (; halvings > 0; halvings--) {
        ramp = multiply(section, one + free, ramp) + held * length;
        held = multiply(section, one + free, held);
        free = multiply(section, free, free);
        length *= 2;
    }
    return (odl_transition){{free, odl_section_slope(section, free)},
                            {held, odl_section_slope(section, held)},
                            {ramp, odl_section_slope(section, ramp)}};
}

void odl_modal_discretise(const odl_modal *modal, double length, odl_transition *transitions) {
    for (size_t s = 0; s < modal->section_count; s++)
        transitions[s] = discretise(&modal->sections[s], length);
}

void odl_modal_advance(const odl_modal *modal, const odl_transition *transitions,
                       const double *inputs, const double *slopes, odl_pair *state) {
    const size_t k = modal->inputs;
    for (size_t s = 0; s < modal->section_count; s++) {
        const odl_pair *b = modal->b + s * (k + 1);
        odl_pair level = b[k] + (odl_pair){NOT_SUBNORMAL, 0}, rise = {0, 0};
        for (size_t i = 0; i < k; i++) {
            level += b[i] * inputs[i];
            rise += b[i] * slopes[i];
        }
        const odl_transition *step = &transitions[s];
        state[s] = odl_pair_map(step->free, state[s]) +
                   (odl_pair_map(step->held, level) + odl_pair_map(step->ramp, rise));
    }
}

double odl_modal_output(const odl_modal *modal, size_t output, const odl_pair *state,
                        const double *inputs) {
    const odl_pair *c = modal->c + output * modal->section_count;
    const double *d = modal->d + output * (modal->inputs + 1);
    odl_pair sum = {0, 0};
    for (size_t s = 0; s < modal->section_count; s++)
        sum += c[s] * state[s];
    double value = sum[0] + sum[1];
    for (size_t i = 0; i <= modal->inputs; i++)
        value += d[i] * inputs[i];
    return value;
}

void odl_modal_flatten(const odl_modal *modal, const odl_pair *pairs, size_t stride, double *flat) {
    for (size_t s = 0; s < modal->section_count; s++)
        for (size_t i = 0; i < modal->sections[s].states; i++)
            *flat++ = pairs[s * stride][i];
}

void odl_modal_unflatten(const odl_modal *modal, const double *flat, odl_pair *pairs,
                         size_t stride) {
    for (size_t s = 0; s < modal->section_count; s++) {
        pairs[s * stride] = (odl_pair){flat[0], modal->sections[s].states == 2 ? flat[1] : 0};
        flat += modal->sections[s].states;
    }
}
