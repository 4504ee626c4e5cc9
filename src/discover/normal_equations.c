#include "discover/normal_equations.h"

/* Works out the missing rows together, since each is a pass over the design. */
static void need_rows(odl_normal_equations *n, const size_t *columns, size_t count) {
    const odl_regression *r = n->regression;
    size_t missing[ODL_MOST_GROUPS_AT_ONCE * ODL_WIDEST_GROUP], found = 0;
    for (size_t k = 0; k < count; k++) {
        if (!n->gram[columns[k]])
            n->gram[missing[found++] = columns[k]] = n->overlap;
    }
    if (found == 0)
        return;
    double *rows = ODL_NEW(n->arena, double, (found * r->stride));
    double *picked = ODL_NEW(n->arena, double, (found * r->rows));
    for (size_t k = 0; !n->arena->failed && k < found; k++) {
        n->gram[missing[k]] = rows + k * r->stride;
        for (size_t row = 0; row < r->rows; row++)
            picked[k * r->rows + row] = r->design[row * r->stride + missing[k]];
    }
    if (!n->arena->failed)
        n->kernels->multiply_add(&(odl_matrix_product){found, r->stride, r->rows, picked, r->rows,
                                                       1, r->design, r->stride, rows, r->stride});
}

static size_t list_columns(const odl_normal_equations *n, const uint32_t *groups, size_t count,
                           size_t *columns) {
    size_t size = 0;
    for (size_t k = 0; k < count; k++)
        for (size_t j = 0; j < n->groups[groups[k]].width; j++)
            columns[size++] = n->groups[groups[k]].column + j;
    return size;
}

/* The product of two columns. */
static double product_of(const odl_normal_equations *n, size_t a, size_t b) {
    const odl_regression *r = n->regression;
    if (n->gram)
        return n->gram[a][b];
    double sum = 0;
    for (const double *row = r->design; row < r->design + r->rows * r->stride; row += r->stride)
        sum += row[a] * row[b];
    return sum;
}

/* Factors the subset's normal equations, and solves the target by that, or else all columns. Gives
 * the width of the rows, or 0 if its columns depend on each other. */
static size_t factorise(odl_normal_equations *n, const odl_subset *subset, bool with_all) {
    const size_t size = n->size = list_columns(n, subset->groups, subset->count, n->columns);
    const size_t own = odl_padded(size),
                 width = own + (with_all ? n->regression->stride : odl_padded(1));
    if (n->gram)
        need_rows(n, n->columns, size);
    for (size_t r = 0; r < size; r++) {
        double *row = n->factor + r * width;
        odl_fill(row, 0, own + odl_padded(1));
        for (size_t c = r; c < size; c++)
            row[c] = product_of(n, n->columns[r], n->columns[c]);
        if (with_all)
            odl_copy(row + own, n->gram[n->columns[r]], n->regression->stride);
        else
            row[own] = product_of(n, n->columns[r], n->regression->target);
    }
    bool is_regular = size == 0 || odl_gram_factor(n->kernels, n->factor, size, width, n->scratch);
    for (size_t r = 0; r < size; r++)
        is_regular &= odl_square(n->factor[r * (width + 1)]) > ODL_LEAST_PIVOT;
    return is_regular ? width : 0;
}

double odl_subset_penalty(const odl_normal_equations *n, const odl_subset *subset) {
    double sum = 0;
    for (size_t k = 0; k < subset->count; k++)
        sum += n->groups[subset->groups[k]].penalty;
    return sum;
}

void odl_subset_set_cost(const odl_normal_equations *n, odl_subset *subset, double squares) {
    subset->size = 0;
    for (size_t k = 0; k < subset->count; k++)
        subset->size += n->groups[subset->groups[k]].width;
    subset->misfit = n->weight * log(squares);
    subset->cost = subset->misfit + odl_subset_penalty(n, subset);
}

odl_solved_subset odl_subset_solve(odl_normal_equations *n, odl_subset subset) {
    const odl_regression *r = n->regression;
    const size_t width = factorise(n, &subset, false);
    odl_solved_subset solved = {subset, {{0}}};
    double x[ODL_WIDEST_SUBSET] = {0}, squares = 1;
    for (size_t k = n->size; width > 0 && k-- > 0;) {
        const double *row = n->factor + k * width, projected = row[odl_padded(n->size)];
        x[k] = (projected - odl_dot(row + k + 1, x + k + 1, n->size - k - 1)) / row[k];
        squares -= projected * projected;
    }
    odl_subset_set_cost(n, &solved.subset,
                        width > 0 ? odl_with_floor(n, squares, odl_dot(x, x, n->size)) : INFINITY);
    for (size_t k = 0, at = 0; width > 0 && k < subset.count; k++) {
        double *values = solved.values[k];
        for (size_t j = 0; j < n->groups[subset.groups[k]].width; j++, at++)
            values[j] =
                x[at] * r->scales[n->columns[at]] / r->scales[r->target] / (j > 0 ? values[0] : 1);
    }
    return solved;
}

void odl_normal_equations_expect(odl_normal_equations *n, const uint32_t *groups, size_t count) {
    size_t columns[ODL_MOST_GROUPS_AT_ONCE * ODL_WIDEST_GROUP];
    need_rows(n, columns, list_columns(n, groups, count, columns));
}

/* Takes from the bands and the overlaps what lies along one row of the factor. */
static void take_row(const odl_normal_equations *n, const double *restrict row) {
    const size_t stride = n->regression->stride, target = n->regression->target;
    double *restrict left = n->left, *restrict overlap = n->overlap;
    const double along = row[target];
    for (size_t c = 0; c <= target; c++) {
        left[c] -= row[c] * row[c];
        left[stride + c] -= row[c] * row[c + 1];
        left[2 * stride + c] -= row[c] * row[c + 2];
        overlap[c] -= row[c] * along;
    }
}

bool odl_subset_project(odl_normal_equations *n, const odl_subset *subset) {
    const odl_regression *r = n->regression;
    const size_t width = factorise(n, subset, true);
    if (width == 0)
        return false;
    odl_copy(n->left, n->bands, ODL_WIDEST_GROUP * r->stride);
    odl_copy(n->overlap, n->gram[r->target], r->stride);
    for (size_t k = 0; k < n->size; k++)
        take_row(n, n->factor + k * width + odl_padded(n->size));
    return true;
}

odl_normal_equations odl_normal_equations_create(const odl_regression *r, const odl_group *groups,
                                                 double weight, odl_arena *arena) {
    const size_t stride = r->stride;
    odl_normal_equations n = {
        r,
        groups,
        weight,
        odl_kernels_in_use()->arrays,
        arena,
        ODL_NEW(arena, double *, stride),
        ODL_NEW(arena, double, (ODL_WIDEST_GROUP * stride)),
        .factor =
            ODL_NEW(arena, double, (ODL_WIDEST_SUBSET * (stride + odl_padded(ODL_WIDEST_SUBSET)))),
        .left = ODL_NEW(arena, double, (ODL_WIDEST_GROUP * stride)),
        .overlap = ODL_NEW(arena, double, stride)};
    if (arena->failed)
        return n;
    for (const double *row = r->design; row < r->design + r->rows * stride; row += stride)
        for (size_t band = 0; band < ODL_WIDEST_GROUP; band++)
            for (size_t c = 0; c <= r->target; c++)
                n.bands[band * stride + c] += row[c] * row[c + band];
    need_rows(&n, &r->target, 1);
    return n;
}

odl_solved_subset odl_groups_solve(const odl_regression *regression, const odl_group *groups,
                                   size_t count, double weight) {
    double factor[ODL_WIDEST_SUBSET * (ODL_WIDEST_SUBSET + ODL_WIDEST_VECTOR)];
    odl_normal_equations n = {regression, groups, weight, odl_kernels_in_use()->arrays,
                              .factor = factor};
    odl_subset subset = {.count = count};
    for (uint32_t k = 0; k < count; k++)
        subset.groups[k] = k;
    return odl_subset_solve(&n, subset);
}
