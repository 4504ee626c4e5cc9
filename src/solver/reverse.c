/* Each array has an adjoint: the derivative of the loss by the value that the array held at that
 * point of the tape. An operation that overwrites an array passes its adjoint on, and clears it. */
#include "solver/reverse.h"

#include "solver/dense.h"
#include "solver/newton.h"

/* A float32 field sums its gradient in float32, so a long sweep moves it to doubles now and then.
 */
enum { PULLS_BETWEEN_DRAINS = 256 };

typedef struct sweep {
    odl_bank adjoints;
    double *gradient;
    size_t pulls;
} sweep;

static void clear(const sweep *s, odl_array array) {
    memset(odl_bank_array(&s->adjoints, array), 0, s->adjoints.stride * sizeof(double));
}

void odl_undo_combine(const odl_array_kernels *kernels, const odl_bank *adjoints,
                      const odl_operation *operation, size_t lane) {
    kernels->spread(adjoints, operation->sum, operation->step + lane,
                    operation->source == ODL_NO_ARRAY ? NULL
                                                      : odl_bank_array(adjoints, operation->source),
                    odl_bank_array(adjoints, operation->result));
}

static void undo_copy(const sweep *s, const odl_operation *operation) {
    const size_t lanes = s->adjoints.lanes;
    double *result = odl_bank_array(&s->adjoints, operation->result);
    double *source = odl_bank_array(&s->adjoints, operation->source);
    if (!operation->mask) {
        odl_add_scaled(source, 1, result, s->adjoints.stride);
        clear(s, operation->result);
        return;
    }
    for (size_t l = 0; l < lanes; l++) {
        for (size_t i = l; operation->mask[l] && i < s->adjoints.rows * lanes; i += lanes) {
            source[i] += result[i];
            result[i] = 0;
        }
    }
}

static void undo_evaluate(const odl_tile *tile, sweep *s, const odl_operation *operation) {
    const odl_tile_field function = odl_tile_field_of(tile, operation);
    const odl_field *field = function.field;
    odl_tape_prefetch(&tile->tape, operation->saved, tile->saved_bytes, -1, ODL_ALIGNMENT);
    field->methods->vjp(field, function.work, tile->lane_count, operation->saved,
                        odl_bank_array(&s->adjoints, operation->result),
                        odl_bank_array(&s->adjoints, operation->source));
    clear(s, operation->result);
    if (++s->pulls % PULLS_BETWEEN_DRAINS == 0 || operation->kind == ODL_JUMP)
        field->methods->drain_gradient(field, function.work, s->gradient);
}

static void undo_couple(odl_tile *tile, const sweep *s, const odl_operation *operation) {
    const odl_block *block = operation->block;
    const size_t n = s->adjoints.rows, lanes = s->adjoints.lanes;
    for (size_t l = 0; l < tile->count; l++) {
        if (operation->step[l] == 0)
            continue;
        double *vector = NULL;
        const odl_lu *lu = odl_newton_coupling(tile, operation, l, &vector);
        for (size_t k = 0; k < lu->size; k++)
            vector[k] = odl_bank_array(&s->adjoints, block->slopes[k / n])[k % n * lanes + l];
        odl_lu_solve_transposed(lu, vector);
        for (size_t k = 0; k < lu->size; k++)
            odl_bank_array(&s->adjoints, block->slopes[k / n])[k % n * lanes + l] = vector[k];
    }
}

/* Adds the adjoints [the span's times][states] of lane l's outputs to what those were made from. */
static inline void undo_span(const odl_tile *tile, const sweep *s, const odl_operation *operation,
                             size_t l, odl_output_span span, const double *rows) {
    if (operation->degree > 0) {
        odl_dense_undo(tile, l, span, rows, &s->adjoints);
        return;
    }
    const size_t n = s->adjoints.rows, lanes = s->adjoints.lanes;
    double *source = odl_bank_array(&s->adjoints, operation->source);
    for (size_t o = span.first; o < span.end; o++, rows += n)
        for (size_t i = 0; i < n; i++)
            source[i * lanes + l] += rows[i];
}

static void undo_emit(const odl_tile *tile, const sweep *s, const odl_operation *operation) {
    for (size_t l = 0; l < tile->count; l++) {
        const odl_trajectory *trajectory = tile->lanes[l].trajectory;
        odl_output_span span = operation->spans[l];
        if (span.first == span.end)
            continue;
        undo_span(tile, s, operation, l, span,
                  trajectory->state_adjoints + span.first * s->adjoints.rows);
        span.first = span.end - 1;
        if (trajectory->end_adjoint && span.end == trajectory->count)
            undo_span(tile, s, operation, l, span, trajectory->end_adjoint);
    }
}

static bool calls_a_field(const odl_operation *operation) {
    return operation->kind == ODL_EVALUATE || operation->kind == ODL_JUMP;
}

/* Any operation that calls no field. */
static inline void undo_linear(odl_tile *tile, const sweep *s, const odl_operation *operation) {
    if (operation->kind == ODL_COMBINE)
        odl_undo_combine(tile->kernels, &s->adjoints, operation, 0);
    else if (operation->kind == ODL_COPY)
        undo_copy(s, operation);
    else if (operation->kind == ODL_COUPLE)
        undo_couple(tile, s, operation);
    else
        undo_emit(tile, s, operation);
}

static void sweep_section(odl_tile *tile, void *context) {
    sweep *s = context;
    for (const odl_operation *operation = tile->tape.last; operation;
         operation = operation->previous) {
        if (!calls_a_field(operation))
            undo_linear(tile, s, operation);
        else if (odl_tile_must_stop(tile))
            return;
        else
            undo_evaluate(tile, s, operation);
    }
}

static odl_bank bank_of_adjoints(const odl_tile *tile, double *adjoints) {
    odl_bank bank = tile->bank;
    bank.values = adjoints;
    return bank;
}

static void clear_all(const odl_tile *tile, double *adjoints) {
    memset(adjoints, 0, tile->scheme->array_count * tile->bank.stride * sizeof(double));
}

void odl_reverse_sweep(odl_integrator *integrator, double *adjoints, double *gradient) {
    const odl_tile *tile = &integrator->tile;
    sweep s = {.adjoints = bank_of_adjoints(tile, adjoints), .gradient = gradient};
    clear_all(tile, adjoints);
    odl_integrator_replay(integrator, true, sweep_section, &s);
    tile->field->methods->drain_gradient(tile->field, tile->field_work, gradient);

    const double *at_start = odl_bank_array(&s.adjoints, ODL_STATE);
    for (size_t l = 0; l < tile->count; l++) {
        double *start_adjoint = tile->lanes[l].trajectory->start_adjoint;
        for (size_t i = 0; start_adjoint && i < tile->bank.rows; i++)
            start_adjoint[i] = at_start[i * tile->lane_count + l];
    }
}

void odl_stepwise_begin(odl_stepwise_sweep *stepwise) {
    clear_all(stepwise->tile, stepwise->adjoints);
    stepwise->next = stepwise->tile->tape.last;
    stepwise->paused = NULL;
}

double *odl_stepwise_point_adjoint(const odl_stepwise_sweep *stepwise) {
    const odl_bank adjoints = bank_of_adjoints(stepwise->tile, stepwise->adjoints);
    return stepwise->paused ? odl_bank_array(&adjoints, stepwise->paused->source) : NULL;
}

/* Saved blocks lie on the tape in the order of their evaluations. */
const double *odl_stepwise_advance(odl_stepwise_sweep *stepwise, uintptr_t saved) {
    const sweep s = {.adjoints = bank_of_adjoints(stepwise->tile, stepwise->adjoints)};
    if (stepwise->paused)
        clear(&s, stepwise->paused->result);
    stepwise->paused = NULL;
    while (stepwise->next) {
        const odl_operation *operation = stepwise->next;
        if (calls_a_field(operation) && (uintptr_t)operation->saved < saved)
            return NULL;
        stepwise->next = operation->previous;
        if (!calls_a_field(operation)) {
            undo_linear(stepwise->tile, &s, operation);
        } else if ((uintptr_t)operation->saved == saved) {
            stepwise->paused = operation;
            return odl_bank_array(&s.adjoints, operation->result);
        } else {
            clear(&s, operation->result);
        }
    }
    return saved ? NULL : odl_bank_array(&s.adjoints, ODL_STATE);
}
