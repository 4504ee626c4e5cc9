#include "system/augmented.h"

#include "kernel/kernels.h"

typedef struct augmented_work {
    /* The inner field's. Each vector-Jacobian product gathers a weight gradient, and only the
     * second's counts. */
    void *for_slopes, *for_gradient;
    double *weighted, *unused; /* [inner states][lanes] */
    double *jacobian;          /* [inner states][inner states] */
} augmented_work;

static const odl_field *inner_of(const odl_field *field) {
    return ((const odl_augmented_field *)field)->inner;
}

static void *create_work(const odl_field *field, size_t lanes, odl_arena *arena) {
    const odl_field *inner = inner_of(field);
    const size_t n = inner->states;
    const augmented_work work = {inner->methods->create_work(inner, lanes, arena),
                                 inner->methods->create_work(inner, lanes, arena),
                                 ODL_NEW(arena, double, odl_padded(n * lanes)),
                                 ODL_NEW(arena, double, odl_padded(n * lanes)),
                                 ODL_NEW(arena, double, odl_padded(n * n))};
    return odl_arena_copy(arena, &work, 1, sizeof work);
}

/* A saved block is a [inner states][lanes], and then the inner field's saved block. */
static size_t adjoint_bytes(const odl_field *field, size_t lanes) {
    return odl_round_up(inner_of(field)->states * lanes * sizeof(double), ODL_ALIGNMENT);
}

static size_t saved_bytes(const odl_field *field, size_t lanes) {
    const odl_field *inner = inner_of(field);
    return adjoint_bytes(field, lanes) + inner->methods->saved_bytes(inner, lanes);
}

static bool evaluate(const odl_field *field, void *work, const odl_points *at, void *saved,
                     double *slopes) {
    const odl_field *inner = inner_of(field);
    const augmented_work *w = work;
    const size_t cells = inner->states * at->lanes;
    void *inner_saved = (char *)saved + adjoint_bytes(field, at->lanes);
    odl_copy(saved, at->states + cells, cells);
    if (!inner->methods->evaluate(inner, w->for_slopes, at, inner_saved, slopes))
        return false;
    for (size_t i = 0; i < cells; i++)
        slopes[i] = -slopes[i];
    odl_fill(slopes + cells, 0, cells + at->lanes);
    inner->methods->vjp(inner, w->for_slopes, at->lanes, inner_saved, saved, slopes + cells);
    return true;
}

/* For Newton's method. How a's slope depends on y is left out, since that takes second derivatives.
 * As y does not depend on a, this only makes a converge an iteration after y. */
static bool linearise(const odl_field *field, void *work, size_t lanes, const void *saved,
                      size_t lane, const odl_jacobians *jacobians) {
    const odl_field *inner = inner_of(field);
    const augmented_work *w = work;
    const size_t n = inner->states, size = field->states;
    if (!inner->methods->linearise(inner, w->for_slopes, lanes,
                                   (const char *)saved + adjoint_bytes(field, lanes), lane,
                                   &(odl_jacobians){.by_state = w->jacobian}))
        return false;
    odl_fill(jacobians->by_state, 0, size * size);
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++) {
            jacobians->by_state[i * size + j] = -w->jacobian[i * n + j];
            jacobians->by_state[(n + j) * size + n + i] = w->jacobian[i * n + j];
        }
    }
    return true;
}

static void vjp(const odl_field *field, void *work, size_t lanes, const void *saved,
                const double *slope_adjoints,
                double *state_adjoints) { // NOLINT(readability-non-const-parameter)
    (void)state_adjoints;
    const odl_field *inner = inner_of(field);
    const augmented_work *w = work;
    const size_t cells = inner->states * lanes;
    const double *a = saved, *stage_weights = slope_adjoints + 2 * cells;
    for (size_t i = 0; i < cells; i += lanes)
        for (size_t l = 0; l < lanes; l++)
            w->weighted[i + l] = stage_weights[l] * a[i + l];
    inner->methods->vjp(inner, w->for_gradient, lanes,
                        (const char *)saved + adjoint_bytes(field, lanes), w->weighted, w->unused);
}

static void drain_gradient(const odl_field *field, void *work, double *gradient) {
    const odl_field *inner = inner_of(field);
    inner->methods->drain_gradient(inner, ((augmented_work *)work)->for_gradient, gradient);
}

odl_augmented_field odl_augment(const odl_field *inner) {
    static const odl_field_methods methods = {.create_work = create_work,
                                              .saved_bytes = saved_bytes,
                                              .evaluate = evaluate,
                                              .linearise = linearise,
                                              .vjp = vjp,
                                              .drain_gradient = drain_gradient};
    odl_augmented_field augmented = {*inner, inner};
    augmented.field.methods = &methods;
    augmented.field.states = augmented.field.results = 2 * inner->states + 1;
    return augmented;
}
