#include "solver/tangent.h"

#include "solver/newton.h"

typedef struct sweep {
    const odl_tangents *tangents;
    size_t lane;
    odl_tangent place;
    odl_tangent_visitor *visit;
    void *context;
} sweep;

/* Rows that lie whole kilobytes apart crowd into a few sets of the cache, which slows their Gram
 * product by up to two fifths. */
size_t odl_tangents_stride(size_t states, size_t parameters) {
    const size_t line = ODL_ALIGNMENT / sizeof(double), kilobyte = 1024 / sizeof(double);
    const size_t stride = odl_round_up(parameters + states + 1, line);
    return stride % kilobyte == 0 ? stride + line : stride;
}

odl_tangents odl_tangents_create(const odl_tile *tile, size_t parameters, odl_arena *arena) {
    const size_t n = tile->field->states, stride = odl_tangents_stride(n, parameters);
    const size_t array_size = n * stride + ODL_WIDEST_VECTOR; /* with room for a row's overrun */
    return (odl_tangents){
        .parameters = parameters,
        .stride = stride,
        .bank = {ODL_NEW(arena, double, (tile->scheme->array_count + 1) * array_size), n * stride,
                 1, array_size},
        .by_state = ODL_NEW(arena, double, (n * n))};
}

static double *array_of(const sweep *s, odl_array array) {
    return odl_bank_array(&s->tangents->bank, array);
}

/* Large systems of equations mostly are. A term by itself costs as much as several in a product. */
static bool is_sparse(const double *by_state, size_t cells) {
    enum { FEWEST_CELLS = 100, CELLS_PER_TERM = 6 };
    size_t terms = 0;
    for (size_t k = 0; cells >= FEWEST_CELLS && k < cells && terms * CELLS_PER_TERM < cells; k++)
        terms += by_state[k] != 0;
    return cells >= FEWEST_CELLS && terms * CELLS_PER_TERM < cells;
}

static void add_sparse_product(const odl_tangents *t, const odl_array_kernels *kernels,
                               const odl_field *field, const double *state_rows, double *rows) {
    const double *factor = t->by_state;
    for (size_t i = 0; i < field->results; i++, rows += t->stride)
        for (size_t j = 0; j < field->states; j++, factor++)
            if (*factor != 0)
                kernels->add_scaled(rows, rows, *factor, state_rows + j * t->stride, t->stride);
}

void odl_tangents_chain(const odl_tangents *t, const odl_array_kernels *kernels,
                        const odl_evaluation *at, const double *state_rows, double *result_rows) {
    const odl_field *field = at->field;
    field->methods->linearise(
        field, at->work, at->lanes, at->saved, at->lane,
        &(odl_jacobians){t->by_state, t->parameters > 0 ? result_rows : NULL, t->stride});
    for (size_t i = 0; i < field->results; i++)
        odl_fill(result_rows + i * t->stride + t->parameters, 0, t->stride - t->parameters);
    if (is_sparse(t->by_state, field->results * field->states)) {
        add_sparse_product(t, kernels, field, state_rows, result_rows);
        return;
    }
    kernels->multiply_add(&(odl_matrix_product){.rows = field->results,
                                                .columns = t->stride,
                                                .depth = field->states,
                                                .a = t->by_state,
                                                .a_row_stride = field->states,
                                                .a_depth_stride = 1,
                                                .b = state_rows,
                                                .b_stride = t->stride,
                                                .c = result_rows,
                                                .c_stride = t->stride});
}

static void redo_evaluate(const odl_tile *tile, const sweep *s, const odl_operation *operation) {
    const odl_tile_field function = odl_tile_field_of(tile, operation);
    const odl_evaluation at = {function.field, function.work, operation->saved, tile->lane_count,
                               s->lane};
    odl_tangents_chain(s->tangents, tile->kernels, &at, array_of(s, operation->source),
                       array_of(s, operation->result));
}

/* Row k of a block's slopes, counted over all its stages. */
static double *slope_row(const sweep *s, const odl_block *block, size_t states, size_t k) {
    return array_of(s, block->slopes[k / states]) + k % states * s->tangents->stride;
}

/* row -= sum_k factors[k] (row k of the block's slopes), over first <= k < end. A few columns at a
 * time stay in registers. */
static void subtract_rows(const sweep *s, const odl_block *block, size_t states,
                          const double *factors, size_t first, size_t end, double *row) {
    enum { COLUMNS = ODL_ALIGNMENT / sizeof(double) };
    const size_t stride = s->tangents->stride;
    for (size_t column = 0; column < stride; column += COLUMNS) {
        double sums[COLUMNS];
        odl_copy(sums, row + column, COLUMNS);
        for (size_t stage = 0, top = 0; top < end; stage++, top += states) {
            const double *rows = array_of(s, block->slopes[stage]) + column;
            for (size_t k = odl_max(first, top); k < odl_min(end, top + states); k++)
                if (factors[k] != 0)
                    odl_add_scaled(sums, -factors[k], rows + (k - top) * stride, COLUMNS);
        }
        odl_copy(row + column, sums, COLUMNS);
    }
}

/* odl_lu_solve(), with whole rows in place of numbers. */
static void redo_couple(odl_tile *tile, const sweep *s, const odl_operation *operation) {
    if (operation->step[s->lane] == 0)
        return;
    const odl_block *block = operation->block;
    const size_t n = tile->field->states, stride = s->tangents->stride;
    double *unused = NULL, *spare = array_of(s, (odl_array)tile->scheme->array_count);
    const odl_lu *lu = odl_newton_coupling(tile, operation, s->lane, &unused);
    const size_t size = lu->size;
    for (size_t i = 0; i < size; i++) {
        double *row = slope_row(s, block, n, i), *pivot = slope_row(s, block, n, lu->pivots[i]);
        if (pivot != row) {
            odl_copy(spare, row, stride);
            odl_copy(row, pivot, stride);
            odl_copy(pivot, spare, stride);
        }
        subtract_rows(s, block, n, lu->matrix + i * size, 0, i, row);
    }
    for (size_t i = size; i-- > 0;) {
        double *row = slope_row(s, block, n, i);
        subtract_rows(s, block, n, lu->matrix + i * size, i + 1, size, row);
        const double inverse = 1 / lu->matrix[i * size + i];
        for (size_t column = 0; column < stride; column++)
            row[column] *= inverse;
    }
}

static void redo_emit(const odl_tile *tile, sweep *s, const odl_operation *operation) {
    const odl_output_span span = operation->spans[s->lane];
    const double *times = tile->lanes[s->lane].trajectory->times, one = 1;
    const double *source = array_of(s, operation->source);
    double *interpolated = array_of(s, (odl_array)tile->scheme->array_count);
    s->place.state_rows = s->place.output_rows = operation->degree > 0 ? interpolated : source;
    for (s->place.output = span.first; s->place.output < span.end; s->place.output++) {
        if (operation->degree > 0) {
            odl_sum powers = {.terms = operation->degree};
            for (size_t m = 0; m < powers.terms; m++) {
                powers.weights[m] = (m > 0 ? powers.weights[m - 1] : 1) *
                                    (times[s->place.output] - span.time) * span.per_step;
                powers.arrays[m] = (odl_array)(tile->scheme->first_coefficient + m);
            }
            tile->kernels->combine(&s->tangents->bank, &powers, &one, source, interpolated);
        }
        s->visit(s->context, &s->place);
    }
}

static void sweep_section(odl_tile *tile, void *context) {
    sweep *s = context;
    const odl_bank *bank = &s->tangents->bank;
    const size_t outputs = tile->lanes[s->lane].trajectory->count;
    for (const odl_operation *operation = tile->tape.first; operation && s->place.output < outputs;
         operation = operation->next) {
        switch (operation->kind) {
        case ODL_COMBINE:
            tile->kernels->combine(
                bank, operation->sum, operation->step + s->lane,
                operation->source == ODL_NO_ARRAY ? NULL : array_of(s, operation->source),
                array_of(s, operation->result));
            break;
        case ODL_COPY:
            if (!operation->mask || operation->mask[s->lane])
                odl_copy(array_of(s, operation->result), array_of(s, operation->source),
                         bank->rows);
            break;
        case ODL_EVALUATE:
        case ODL_JUMP:
            if (odl_tile_must_stop(tile))
                return;
            redo_evaluate(tile, s, operation);
            break;
        case ODL_COUPLE:
            redo_couple(tile, s, operation);
            break;
        case ODL_EMIT:
            redo_emit(tile, s, operation);
            break;
        }
    }
}

void odl_tangent_sweep(odl_integrator *integrator, const odl_tangents *tangents, odl_tangent place,
                       odl_tangent_visitor *visit, void *context) {
    const odl_tile *tile = &integrator->tile;
    for (size_t l = 0; l < tile->count; l++, place.index++) {
        if (tile->lanes[l].trajectory->status != ODL_OK)
            continue;
        sweep s = {tangents, l, place, visit, context};
        odl_fill(tangents->bank.values, 0, tile->scheme->array_count * tangents->bank.stride);
        for (size_t i = 0; i < tile->field->states; i++)
            array_of(&s, ODL_STATE)[i * tangents->stride + tangents->parameters + i] = 1;
        odl_integrator_replay(integrator, false, sweep_section, &s);
    }
}
