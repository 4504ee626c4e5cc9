/* A linear model as a sum of sections of one or two states.
 *
 * A section of one state has the pole -damping. One of two has the roots of
 * p(s) = s^2 + damping s + stiffness, so its poles can meet and turn complex with no singularity.
 * Its state (x0, x1) stands for the polynomial x0 + x1 s modulo p, and its A multiplies by s:
 *
 *     x0' = -stiffness x1 + b0 u,        x1' = x0 - damping x1 + b1 u.
 *
 * Every function of A is then such a polynomial too, so a step of any length is cheap and exact. */
#ifndef ODL_LINEAR_MODAL_H
#define ODL_LINEAR_MODAL_H

#include "linear/linear.h"
#include "linear/noise.h"

#include <complex.h>

/* Two numbers that belong to a section. In one of a single state, the second is zero. */
typedef double odl_pair __attribute__((vector_size(2 * sizeof(double))));

typedef struct odl_section {
    size_t states;
    double damping, stiffness;
    bool pinned; /* its poles are not refined */
} odl_section;

/* Where poles may lie, as rates. */
typedef struct odl_pole_limits {
    double growth;     /* the greatest real part */
    double decay;      /* the greatest negative of the real part */
    double frequency;  /* the greatest imaginary part */
    double resolution; /* 1 / the longest record's span: poles that are closer look alike */
} odl_pole_limits;

/* How an input first reaches the outputs. */
typedef struct odl_onset {
    double delay;
    double alias;  /* a delay that looks like none, since the input is a cycle; 0 if it is not */
    bool direct;   /* whether it has a column of D */
    bool fed_back; /* whether the outputs drive it in turn */
} odl_onset;

/* The constant 1 is input number k, so the last columns of B and D are the offsets b and c. */
typedef struct odl_modal {
    size_t states, outputs, inputs, section_count;
    odl_section *sections; /* slowest first, when made */
    odl_pair *b;           /* [sections][k + 1] */
    odl_pair *c;           /* [m][sections] */
    double *d;             /* [m][k + 1] */
    odl_onset *onsets;     /* [k] */
    odl_noise *noise;      /* [m] */
    bool whitened;         /* whether a fit filters the residuals; if not, the noise is white */
    bool may_grow;         /* whether a fit lets poles be unstable */
    bool filtered; /* whether they grow so fast that only a Kalman filter can follow the data */
} odl_modal;

/* A real pole, or the upper one of a complex pair, and how the outputs see it. */
typedef struct odl_mode {
    double complex pole;
    double complex *shape; /* [m], at any scale */
    bool pinned;
} odl_mode;

typedef struct odl_modes {
    size_t count;
    odl_mode *modes;
} odl_modes;

/* No modes, but room for `room` with their shapes. Check the arena afterwards. */
odl_modes odl_modes_create(size_t room, size_t outputs, odl_arena *arena);

/* A model of no states, with white noise. These return NULL if the arena fails. */
odl_modal *odl_modal_blank(size_t outputs, size_t inputs, const odl_onset *onsets,
                           odl_arena *arena);
odl_modal *odl_modal_copy(const odl_modal *modal, odl_arena *arena);

/* `like` with other modes, moved into the limits, and with B zero. Close real poles share a
 * section.
 */
odl_modal *odl_modal_with_modes(const odl_modal *like, odl_modes modes,
                                const odl_pole_limits *limits, odl_arena *arena);

/* None is pinned, and there is room for `spare` more. Its count is 0 if the arena fails. */
odl_modes odl_modal_modes(const odl_modal *modal, size_t spare, odl_arena *arena);

/* The numbers that a fit sets, apart from the start states and the noise. */
size_t odl_modal_parameters(const odl_modal *modal);

double odl_longest_delay(const odl_onset *onsets, size_t inputs);
bool odl_any_direct(const odl_onset *onsets, size_t inputs);
bool odl_any_fed_back(const odl_onset *onsets, size_t inputs);

/* The greatest real part of a pole. */
double odl_modal_growth(const odl_modal *modal);
double odl_modes_growth(odl_modes modes);

/* 1 / |Re| of the slowest pole. */
double odl_modal_timescale(const odl_modal *modal);

/* The same among the lightly damped resonances that die away within `span`; 0 if there are none. */
double odl_modal_ringing(const odl_modal *modal, double span);

/* A new array [k]. */
double *odl_modal_delays(const odl_modal *modal, odl_arena *arena);

/* Sets a model's sizes, and its matrices and offsets to new arrays. Check the arena afterwards. */
void odl_modal_matrices(const odl_modal *modal, odl_arena *arena, odl_linear_model *model);

/* The sizes of a section's states at which the outputs are about 1. */
odl_pair odl_modal_state_sizes(const odl_modal *modal, size_t section, double resolution);

/* The one with the greater real part, or the upper one, comes first. A lone pole comes twice. */
void odl_section_poles(const odl_section *section, double complex poles[2]);

void odl_section_constrain(odl_section *section, const odl_pole_limits *limits);

/* The changes of damping and of stiffness that alter a section's response by about its own size. */
odl_pair odl_section_scales(const odl_section *section, double resolution);

/* A x. */
static inline odl_pair odl_section_slope(const odl_section *section, odl_pair x) {
    if (section->states == 1)
        return (odl_pair){-section->damping * x[0], 0};
    return (odl_pair){-section->stiffness * x[1], x[0] - section->damping * x[1]};
}

static inline double odl_pair_dot(odl_pair a, odl_pair b) {
    return a[0] * b[0] + a[1] * b[1];
}

/* The exact step of x' = A x + f + g t, which is x = free x + held f + ramp g. Each matrix is its
 * two columns. */
typedef struct odl_transition {
    odl_pair free[2], held[2], ramp[2];
} odl_transition;

static inline odl_pair odl_pair_map(const odl_pair columns[2], odl_pair x) {
    return columns[0] * x[0] + columns[1] * x[1];
}

/* Fills transitions [sections] for a step of `length`. */
void odl_modal_discretise(const odl_modal *modal, double length, odl_transition *transitions);

/* Moves state [sections] over a step in which the inputs [k + 1] have the given slopes. */
void odl_modal_advance(const odl_modal *modal, const odl_transition *transitions,
                       const double *inputs, const double *slopes, odl_pair *state);

double odl_modal_output(const odl_modal *modal, size_t output, const odl_pair *state,
                        const double *inputs);

/* Between pairs [sections], `stride` apart, and plain numbers [n]. */
void odl_modal_flatten(const odl_modal *modal, const odl_pair *pairs, size_t stride, double *flat);
void odl_modal_unflatten(const odl_modal *modal, const double *flat, odl_pair *pairs,
                         size_t stride);

#endif
