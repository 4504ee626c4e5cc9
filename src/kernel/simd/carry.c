#include "kernel/simd/carry.h"

#include "kernel/simd/transpose.h"

#if ODL_BITS == 64

/* A block of results that stays in registers. Its shape is constant wherever it is inlined. Its
 * columns share an adjoint, as do the weights of one unit, since loads set the pace. */
enum { MOST_ROWS = 8, LATER_ROWS = 6, MOST_COLUMNS = 4, MOST_SUMS = REGISTERS * 3 / 4 };

typedef struct block {
    size_t rows, columns;
} block;

typedef vector block_sums[MOST_COLUMNS][MOST_ROWS];

/* sums[j][r] += sum_k a[k][r] b[j][k], where the k lie so many numbers apart. */
INLINE void add_products(block shape, size_t depth, const real *a, size_t a_apart,
                         const real *const *b, size_t b_apart, block_sums sums) {
    for (size_t at = 0; depth > 0; depth--, a += a_apart, at += b_apart) {
        vector across[MOST_COLUMNS];
        UNROLLED for (size_t j = 0; j < shape.columns; j++) {
            across[j] = load(b[j] + at);
        }
        UNROLLED for (size_t r = 0; r < shape.rows; r++) {
            const vector factor = load(a + r * WIDTH);
            UNROLLED for (size_t j = 0; j < shape.columns; j++) {
                sums[j][r] = madd(factor, across[j], sums[j][r]);
            }
        }
    }
}

/* The columns of `factors`, from row `first` on. Each was from[j] [states][WIDTH] before. */
INLINE void carry_block(const odl_carry *c, block shape, const odl_factors *factors,
                        const real *const *from, size_t first) {
    const size_t height = c->rows * WIDTH, top = first * WIDTH;
    const real *arguments[MOST_COLUMNS];
    block_sums sums = {0};
    UNROLLED for (size_t j = 0; j < shape.columns; j++) {
        arguments[j] = c->ledger.arguments + factors[j].argument * WIDTH;
    }
    add_products(shape, c->ledgers, c->ledger.adjoints + factors->adjoint * height + top,
                 c->ledger_stride, arguments, c->ledger_stride, sums);
    add_products(shape, c->states, c->by_state + top, height, from, WIDTH, sums);
    UNROLLED for (size_t j = 0; j < shape.columns; j++) {
        real *to = c->to + factors[j].column * height + top;
        UNROLLED for (size_t r = 0; r < shape.rows; r++) {
            store(to + r * WIDTH, sums[j][r]);
        }
    }
}

/* All rows of a few columns: `shape` takes the first. If there are more, the columns are copied
 * beforehand, since they may be carried in place. */
INLINE void carry_columns(const odl_carry *c, block shape, const odl_factors *factors,
                          bool is_tall) {
    _Alignas(vector) real copies[MOST_COLUMNS][ODL_MOST_CARRIED_STATES * WIDTH];
    const size_t size = c->states * WIDTH;
    const real *from[MOST_COLUMNS];
    UNROLLED for (size_t j = 0; j < shape.columns; j++) {
        from[j] = is_tall ? copies[j] : c->from + factors[j].column * size;
    }
    for (size_t i = 0; is_tall && i < size; i += WIDTH) {
        UNROLLED for (size_t j = 0; j < shape.columns; j++) {
            store(copies[j] + i, load(c->from + factors[j].column * size + i));
        }
    }
    carry_block(c, shape, factors, from, 0);
    for (size_t row = shape.rows; is_tall && row < c->rows; row += LATER_ROWS)
        carry_block(c, (block){LATER_ROWS, shape.columns}, factors, from, row);
}

/* How many columns in a row share the first one's adjoint. */
INLINE size_t count_sharers(const odl_factors *factors, size_t most) {
    size_t count = 1;
    while (count < most && factors[count].adjoint == factors->adjoint)
        count++;
    return count;
}

INLINE void carry_all(const odl_carry c, size_t first_rows, bool is_tall) {
    const size_t height = is_tall ? odl_max(first_rows, LATER_ROWS) : first_rows;
    const size_t most = odl_min(MOST_COLUMNS, MOST_SUMS / height);
    for (size_t first = 0, run = 0; first < c.columns; first += run) {
        const odl_factors *factors = c.factors + first;
        run = count_sharers(factors, odl_min(most, c.columns - first));
        UNROLLED for (size_t count = 1; count <= MOST_COLUMNS; count++) {
            if (count <= most && count == run)
                carry_columns(&c, (block){first_rows, count}, factors, is_tall);
        }
    }
}

void carry(const odl_carry *c) {
    UNROLLED for (size_t rows = 1; rows <= MOST_ROWS; rows++) {
        if (c->rows == rows)
            carry_all(*c, rows, false);
        else if (rows + LATER_ROWS > MOST_ROWS && c->rows > MOST_ROWS &&
                 (c->rows - rows) % LATER_ROWS == 0)
            carry_all(*c, rows, true);
    }
}

void split_lanes(const double *sensitivities, size_t height, size_t rows, size_t stride,
                 double *by_lane) {
    for (size_t column = 0; column < stride; column += WIDTH) {
        for (size_t r = 0; r < rows; r++) {
            vector square[WIDTH];
            UNROLLED for (size_t k = 0; k < WIDTH; k++) {
                square[k] = load(sensitivities + ((column + k) * height + r) * WIDTH);
            }
            transpose_square(square);
            UNROLLED for (size_t lane = 0; lane < WIDTH; lane++) {
                store(by_lane + (lane * rows + r) * stride + column, square[lane]);
            }
        }
    }
}

#endif
