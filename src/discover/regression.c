#include "discover/regression.h"

#include "discover/tuning.h"

enum { COLUMNS_AT_ONCE = 256 }; /* whose values stay in the nearest cache */

/* The design's columns are the library's, the target, and then the parameters'. */
typedef struct builder {
    const odl_slot_model *model;
    const odl_library *library;
    bool *is_reached; /* [outputs]: by the slot */
    odl_regression made;
} builder;

static size_t first_of_slot(const builder *b) {
    return b->model->response->constant + 1 + b->model->slot * b->model->response->most_points;
}

static bool has_row(const builder *b, const odl_bin *bin, size_t output) {
    return b->is_reached[output] && bin->cells[output] > 0;
}

/* Follows which states the slot has moved, from bin to bin. */
static void find_reach(const builder *b, bool *is_moved) {
    const size_t n = b->model->task->states;
    for (const odl_bin *bin = b->model->response->bins;
         bin < b->model->response->bins + b->model->response->count; bin++) {
        for (size_t r = 0; r < n + b->model->task->outputs; r++) {
            const double *row = bin->map + r * b->model->response->width;
            for (size_t k = 0; k < n; k++)
                is_moved[r] |= is_moved[k] && row[k] != 0;
            for (size_t p = 0; p < bin->points; p++)
                is_moved[r] |= row[first_of_slot(b) + p] != 0;
        }
    }
}

/* The white noise that summing over a bin leaves out is still part of any formula's residuals. */
static void count_rows(builder *b, const odl_reference *reference) {
    for (const odl_bin *bin = b->model->response->bins;
         bin < b->model->response->bins + b->model->response->count; bin++) {
        for (size_t i = 0; i < b->model->task->outputs; i++) {
            if (!has_row(b, bin, i))
                continue;
            b->made.rows++;
            b->made.cells += bin->cells[i];
            b->made.floor +=
                (bin->cells[i] - 1) * reference->white[i] * b->model->response->precisions[i];
        }
    }
}

/* The slot's values at a bin's points, into [points][COLUMNS_AT_ONCE]. The target has the
 * reference's own, since a new formula takes their place. */
static void fill_values(const builder *b, const odl_bin *bin, size_t first, double *values) {
    const size_t count = b->library->columns.count;
    const double *own =
        b->model->linearised->slots + b->model->slot * b->model->linearised->variables.count;
    for (size_t c = 0; c < COLUMNS_AT_ONCE; c++) {
        if (first + c >= count) {
            for (size_t p = 0; p < bin->points; p++)
                values[p * COLUMNS_AT_ONCE + c] =
                    first + c == count ? own[bin->first_point + p] : 0;
            continue;
        }
        const odl_library_column column = b->library->columns.items[first + c];
        for (size_t p = 0; p < bin->points; p++)
            values[p * COLUMNS_AT_ONCE + c] =
                column.powers[bin->first_point + p] * column.factors[bin->first_point + p];
    }
}

/* What a bin's map adds of itself to the target's and the parameters' columns. */
static void add_constants(const builder *b, const odl_bin *bin, size_t first, double *results) {
    const size_t n = b->model->task->states, target = b->made.target;
    const size_t end =
        odl_min(first + COLUMNS_AT_ONCE, target + 1 + b->model->linearised->parameters);
    for (size_t c = odl_max(first, target); c < end; c++)
        for (size_t r = 0; r < n + b->model->task->outputs; r++)
            results[r * COLUMNS_AT_ONCE + c - first] +=
                bin->map[r * b->model->response->width +
                         (c == target ? b->model->response->constant : n + c - target - 1)];
}

/* `values` is [most points][COLUMNS_AT_ONCE], and the others [states + outputs][the same]. */
static void fill_columns(const builder *b, size_t first, double *values, double *states,
                         double *results) {
    const odl_array_kernels *kernels = odl_kernels_in_use()->arrays;
    const size_t n = b->model->task->states, height = n + b->model->task->outputs;
    double *row = b->made.design + first;
    odl_fill(states, 0, n * COLUMNS_AT_ONCE);
    for (const odl_bin *bin = b->model->response->bins;
         bin < b->model->response->bins + b->model->response->count; bin++) {
        odl_matrix_product product = {
            height, COLUMNS_AT_ONCE, n,       bin->map,       b->model->response->width, 1,
            states, COLUMNS_AT_ONCE, results, COLUMNS_AT_ONCE};
        odl_fill(results, 0, height * COLUMNS_AT_ONCE);
        kernels->multiply_add(&product);
        fill_values(b, bin, first, values);
        product.depth = bin->points;
        product.a += first_of_slot(b);
        product.b = values;
        kernels->multiply_add(&product);
        add_constants(b, bin, first, results);
        odl_copy(states, results, n * COLUMNS_AT_ONCE);
        for (size_t i = 0; i < b->model->task->outputs; i++) {
            if (!has_row(b, bin, i))
                continue;
            odl_copy(row, results + (n + i) * COLUMNS_AT_ONCE,
                     odl_min(COLUMNS_AT_ONCE, b->made.stride - first));
            row += b->made.stride;
        }
    }
}

/* The slot's own parameters have their columns in the library. */
static void mark_own(const builder *b, odl_formulas formulas, bool *is_own) {
    for (size_t k = 0; k < formulas.count; k++) {
        const odl_factor *factor = &formulas.items[k].factor;
        const size_t count =
            1 + (odl_factor_uses(formulas, factor) == 1 ? odl_inner_count(factor) : 0);
        if (formulas.items[k].slot == b->model->slot)
            memset(is_own + odl_first_parameter(formulas, k), true, count);
    }
}

/* An orthonormal basis [count][rows] of the free parameters' columns, by Gram-Schmidt done twice.
 */
static size_t find_basis(const builder *b, const bool *is_own, double *basis) {
    const odl_regression *r = &b->made;
    size_t count = 0;
    for (size_t k = 0; k < b->model->linearised->parameters; k++) {
        double *next = basis + count * r->rows;
        for (size_t row = 0; row < r->rows; row++)
            next[row] = r->design[row * r->stride + r->target + 1 + k];
        const double before = odl_dot(next, next, r->rows);
        for (size_t j = 0; j < 2 * count; j++) {
            const double *earlier = basis + j % count * r->rows;
            odl_add_scaled(next, -odl_dot(next, earlier, r->rows), earlier, r->rows);
        }
        const double after = odl_dot(next, next, r->rows);
        if (is_own[k] || !(after > ODL_LEAST_PIVOT * before))
            continue;
        for (size_t row = 0; row < r->rows; row++)
            next[row] /= sqrt(after);
        count++;
    }
    return count;
}

static void sum_squares(const odl_regression *r, double *squares) {
    for (const double *row = r->design; row < r->design + r->rows * r->stride; row += r->stride)
        for (size_t c = 0; c < r->stride; c++)
            squares[c] += row[c] * row[c];
}

/* Leaves each column of unit length, or 0 if the free parameters span it. */
static void project_and_scale(builder *b, odl_formulas formulas, odl_arena *arena) {
    const odl_array_kernels *kernels = odl_kernels_in_use()->arrays;
    odl_regression *r = &b->made;
    const size_t parameters = b->model->linearised->parameters;
    bool *is_own = ODL_NEW(arena, bool, parameters);
    double *basis = ODL_NEW(arena, double, (parameters * r->rows));
    double *shares = ODL_NEW(arena, double, (parameters * r->stride));
    double *before = ODL_NEW(arena, double, r->stride);
    if (arena->failed)
        return;
    mark_own(b, formulas, is_own + b->model->task->skeleton.equations->parameters.count);
    const size_t count = find_basis(b, is_own, basis);
    sum_squares(r, before);
    if (count > 0) {
        kernels->multiply_add(&(odl_matrix_product){count, r->stride, r->rows, basis, r->rows, 1,
                                                    r->design, r->stride, shares, r->stride});
        kernels->add_scaled(shares, NULL, -1, shares, count * r->stride);
        kernels->multiply_add(&(odl_matrix_product){r->rows, r->stride, count, basis, 1, r->rows,
                                                    shares, r->stride, r->design, r->stride});
    }
    sum_squares(r, r->scales);
    for (size_t c = 0; c < r->stride; c++)
        r->scales[c] =
            isnormal(r->scales[c]) && (c == r->target || r->scales[c] > ODL_LEAST_PIVOT * before[c])
                ? 1 / sqrt(r->scales[c])
                : 0;
    for (double *row = r->design; row < r->design + r->rows * r->stride; row += r->stride)
        for (size_t c = 0; c < r->stride; c++)
            row[c] = r->scales[c] > 0 ? row[c] * r->scales[c] : 0;
    r->floor = r->floor * odl_square(r->scales[r->target]) + ODL_LEAST_SQUARES;
}

odl_regression odl_regression_create(const odl_slot_model *model, const odl_library *library,
                                     odl_arena *arena) {
    const odl_task *task = model->task;
    const odl_linearised *linearised = model->linearised;
    const size_t height = task->states + task->outputs;
    bool *is_moved = ODL_NEW(arena, bool, height);
    double *values = ODL_NEW(arena, double, (model->response->most_points * COLUMNS_AT_ONCE));
    double *states = ODL_NEW(arena, double, (height * COLUMNS_AT_ONCE));
    double *results = ODL_NEW(arena, double, (height * COLUMNS_AT_ONCE));
    if (arena->failed)
        return (odl_regression){0};
    builder b = {model,
                 library,
                 is_moved + task->states,
                 {.target = library->columns.count,
                  .stride = odl_padded(library->columns.count + 1 + linearised->parameters +
                                       ODL_MOST_INNER)}};
    find_reach(&b, is_moved);
    count_rows(&b, model->reference);
    b.made.design = odl_arena_reserve(arena, b.made.rows * b.made.stride * sizeof(double));
    b.made.scales = ODL_NEW(arena, double, b.made.stride);
    for (size_t first = 0; !arena->failed && first < b.made.stride; first += COLUMNS_AT_ONCE)
        fill_columns(&b, first, values, states, results);
    project_and_scale(&b, model->reference->trial.formulas, arena);
    return b.made;
}

odl_regression odl_regression_narrowed(const odl_regression *regression, size_t columns,
                                       odl_arena *arena) {
    odl_regression made = *regression;
    if (columns == made.target)
        return made;
    made.target = columns;
    made.stride = odl_padded(columns + ODL_WIDEST_GROUP);
    made.design = ODL_NEW(arena, double, (made.rows * made.stride));
    made.scales = ODL_NEW(arena, double, made.stride);
    for (size_t row = 0; !arena->failed && row <= made.rows; row++) {
        const double *from =
            row < made.rows ? regression->design + row * regression->stride : regression->scales;
        double *to = row < made.rows ? made.design + row * made.stride : made.scales;
        odl_copy(to, from, columns);
        to[columns] = from[regression->target];
    }
    return made;
}
