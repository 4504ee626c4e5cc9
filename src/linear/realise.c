/* The new state is z = T x + t. With W the matrix that whitens x over the rows, and the singular
 * value decomposition C inverse(W) = U [S 0] transpose(V), the rows of T are those of C and then
 * the last n - m of transpose(V) W. */
#include "base/error.h"
#include "base/matrix.h"
#include "base/numbers.h"
#include "base/watch.h"
#include "linear/innovations.h"

typedef struct coordinates {
    double *forward, *backward; /* [n][n]: T and its inverse */
    double *offset;             /* [n]: t */
    bool outputs_are_states;
} coordinates;

/* The model's states at the rows, [rows][n]. */
typedef struct cloud {
    size_t rows, states;
    double *values;
} cloud;

static odl_status estimate_states(const odl_linear_problem *problem, const odl_linear_model *model,
                                  odl_arena *arena, cloud *estimates) {
    const odl_modal *modal = model->modal;
    const size_t n = model->states;
    ODL_SCOPED_ARENA(scratch);
    /* Neither is thinned, since noise levels are those of one step. */
    const odl_sample *part = odl_sample_pieces(problem, 1, LEVEL_ROWS, &scratch);
    const odl_sample *whole = odl_sample_pieces(problem, 1, SIZE_MAX, &scratch);
    const odl_timeline *brief = odl_timeline_create(part, modal->onsets, 0, &scratch);
    const odl_timeline *timeline = odl_timeline_create(whole, modal->onsets, 0, &scratch);
    if (scratch.failed)
        return ODL_ERROR_MEMORY;
    odl_levels levels;
    ODL_TRY(odl_fit_levels(modal, brief, model->innovation_rms, &scratch, &levels));
    odl_filter *filter = odl_filter_create(modal, &levels, timeline, &scratch);
    const double *states = filter ? odl_filter_smooth(filter, &scratch) : NULL;
    *estimates =
        (cloud){.states = n, .values = ODL_NEW(arena, double, odl_linear_rows(problem) * n)};
    if (!states || !estimates->values)
        return ODL_ERROR_MEMORY;
    for (size_t p = 0; p < timeline->point_count; p++)
        if (timeline->points[p].outputs)
            odl_copy(estimates->values + n * estimates->rows++, states + p * n, n);
    return odl_check_stop(NULL);
}

/* Returns the correlation matrix, and fills mean [n] and spread [n]. */
static double *correlate(const cloud *x, double *mean, double *spread, odl_arena *arena) {
    const size_t n = x->states;
    const double weight = 1 / (double)odl_max(x->rows, 1);
    double *matrix = ODL_NEW(arena, double, n *n), *centred = ODL_NEW(arena, double, n);
    if (arena->failed)
        return NULL;
    for (size_t row = 0; row < x->rows; row++)
        odl_add_scaled(mean, weight, x->values + row * n, n);
    for (size_t row = 0; row < x->rows; row++) {
        for (size_t i = 0; i < n; i++)
            centred[i] = x->values[row * n + i] - mean[i];
        for (size_t i = 0; i < n; i++)
            odl_add_scaled(matrix + i * n, weight * centred[i], centred, n);
    }
    for (size_t i = 0; i < n; i++)
        spread[i] = matrix[i * (n + 1)] > odl_square(NOT_SUBNORMAL) / LEAST_VARIANCE
                        ? sqrt(matrix[i * (n + 1)])
                        : 1;
    for (size_t i = 0; i < n * n; i++)
        matrix[i] /= spread[i / n] * spread[i % n];
    return matrix;
}

/* Sets W and its inverse, and fills mean [n]. States that cannot be factored stay as they are. */
static coordinates whiten(const cloud *x, double *mean, odl_arena *arena) {
    const size_t n = x->states;
    const coordinates w = {.forward = ODL_NEW(arena, double, n *n),
                           .backward = ODL_NEW(arena, double, n *n)};
    double *spread = ODL_NEW(arena, double, n);
    const odl_svd svd =
        odl_matrix_svd(spread ? correlate(x, mean, spread, arena) : NULL, n, n, arena);
    for (size_t r = 0; !arena->failed && r < n; r++) {
        const double root = svd.values ? sqrt(fmax(svd.values[r], LEAST_STATE_VARIANCE)) : 1;
        for (size_t c = 0; c < n; c++) {
            w.forward[r * n + c] = svd.values ? svd.right[r * n + c] / (root * spread[c]) : r == c;
            w.backward[c * n + r] = svd.values ? svd.right[r * n + c] * root * spread[c] : r == c;
        }
    }
    return w;
}

/* Makes the outputs the first states, if they are independent. */
static void align_with_outputs(const odl_linear_model *model, coordinates *t, odl_arena *arena) {
    const size_t n = model->states, m = model->outputs;
    const odl_svd svd =
        odl_matrix_svd(odl_matrix_multiply(model->c, t->backward, m, n, n, arena), m, n, arena);
    if (m > n || !svd.values || !(svd.values[m - 1] > INDEPENDENT_OUTPUTS * svd.values[0]))
        return;
    /* In whitened coordinates, the inverse is V times [inverse(S) transpose(U), 0; 0, I]. */
    double *scaling = ODL_NEW(arena, double, n *n);
    for (size_t r = 0; scaling && r < n; r++)
        for (size_t c = 0; c < n; c++)
            scaling[r * n + c] = r < m && c < m ? svd.left[c * m + r] / svd.values[r] : r == c;
    const double *inverse =
        odl_matrix_multiply(odl_matrix_transpose(svd.right, n, n, arena), scaling, n, n, n, arena);
    t->backward = odl_matrix_multiply(t->backward, inverse, n, n, n, arena);
    t->forward = odl_matrix_multiply(svd.right, t->forward, n, n, n, arena);
    if (t->forward)
        odl_copy(t->forward, model->c, m * n);
    t->outputs_are_states = true;
}

static coordinates choose_coordinates(const odl_linear_model *model, const cloud *x,
                                      odl_arena *arena) {
    const size_t n = model->states;
    double *mean = ODL_NEW(arena, double, n);
    coordinates t = whiten(x, mean, arena);
    align_with_outputs(model, &t, arena);
    t.offset = ODL_NEW(arena, double, n);
    for (size_t r = 0; !arena->failed && r < n; r++)
        t.offset[r] = t.outputs_are_states && r < model->outputs
                          ? model->output_offset[r]
                          : -odl_dot(t.forward + r * n, mean, n);
    return t;
}

static odl_linear_model transform(const odl_linear_model *model, const coordinates *t,
                                  odl_arena *arena) {
    const size_t n = model->states, m = model->outputs, k = model->inputs;
    odl_linear_model z = *model;
    z.a = odl_matrix_multiply(odl_matrix_multiply(t->forward, model->a, n, n, n, arena),
                              t->backward, n, n, n, arena);
    z.b = odl_matrix_multiply(t->forward, model->b, n, n, k, arena);
    z.state_offset = odl_matrix_multiply(t->forward, model->state_offset, n, n, 1, arena);
    z.c = odl_matrix_multiply(model->c, t->backward, m, n, n, arena);
    z.output_offset = odl_arena_copy(arena, model->output_offset, m, sizeof(double));
    for (size_t r = 0; !arena->failed && r < n; r++)
        z.state_offset[r] -= odl_dot(z.a + r * n, t->offset, n);
    for (size_t o = 0; !arena->failed && o < m; o++) {
        for (size_t c = 0; t->outputs_are_states && c < n; c++)
            z.c[o * n + c] = c == o;
        z.output_offset[o] -= odl_dot(z.c + o * n, t->offset, n);
    }
    return z;
}

static odl_status realise(const odl_linear_problem *problem, const odl_linear_model *given,
                          odl_arena *arena, odl_linear_realisation *realisation) {
    const size_t n = given->states;
    ODL_SCOPED_ARENA(scratch);
    /* The states are those of the modal form, and the matrices given may be another's. */
    odl_linear_model model = *given;
    odl_modal_matrices(given->modal, arena, &model);
    cloud x;
    ODL_TRY(arena->failed ? ODL_ERROR_MEMORY : estimate_states(problem, &model, arena, &x));
    const coordinates t = choose_coordinates(&model, &x, &scratch);
    double *old = ODL_NEW(&scratch, double, n);
    if (scratch.failed)
        return ODL_ERROR_MEMORY;
    for (double *state = x.values; state < x.values + x.rows * n; state += n) {
        odl_copy(old, state, n);
        for (size_t r = 0; r < n; r++)
            state[r] = odl_dot(t.forward + r * n, old, n) + t.offset[r];
    }
    *realisation =
        (odl_linear_realisation){.model = transform(&model, &t, arena),
                                 .outputs_are_states = t.outputs_are_states,
                                 .states = ODL_NEW(arena, double *, problem->record_count)};
    for (size_t r = 0, row = 0; !arena->failed && r < problem->record_count; r++) {
        realisation->states[r] = x.values + row * n;
        row += odl_record_length(&problem->records[r]);
    }
    return arena->failed ? ODL_ERROR_MEMORY : ODL_OK;
}

odl_status odl_linear_realise(const odl_linear_problem *problem, const odl_linear_model *model,
                              odl_arena *arena, odl_linear_realisation *realisation,
                              odl_error *error) {
    return odl_linear_explain(realise(problem, model, arena, realisation), error);
}
