#include "kernel/simd/rows.h"

#if ODL_BITS == 64

/* A block of a Gram matrix that stays in registers. Its height divides every stride. */
enum { HEIGHT = REGISTERS / 4, MOST_VECTORS = 3, STRIP = MOST_VECTORS * WIDTH };

typedef struct gram_terms {
    const real *rows;
    size_t count, stride;
    real factor;
} gram_terms;

INLINE void add_gram_block(real *gram, gram_terms t, size_t top, size_t column, size_t vectors) {
    vector sums[HEIGHT][MOST_VECTORS] = {0}, along[MOST_VECTORS];
    real *corner = gram + top * t.stride + column;
    UNROLLED for (size_t r = 0; r < HEIGHT; r++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            __builtin_prefetch(corner + r * t.stride + v * WIDTH);
        }
    }
    for (const real *row = t.rows, *end = row + t.count * t.stride; row < end; row += t.stride) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            along[v] = load(row + column + v * WIDTH);
        }
        UNROLLED for (size_t r = 0; r < HEIGHT; r++) {
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[r][v] = madd(splat(row[top + r]), along[v], sums[r][v]);
            }
        }
    }
    UNROLLED for (size_t r = 0; r < HEIGHT; r++, corner += t.stride) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            store(corner + v * WIDTH, madd(splat(t.factor), sums[r][v], load(corner + v * WIDTH)));
        }
    }
}

/* Strip by strip, with blocks that narrow where they meet the diagonal. The odd strip is the first,
 * where the triangle is lowest. */
void add_gram(double *gram, double factor, const double *rows, size_t count, size_t stride) {
    const gram_terms t = {rows, count, stride, factor};
    for (size_t left = 0, end = (stride - 1) % STRIP + 1; left < stride; left = end, end += STRIP) {
        for (size_t top = 0; top < end; top += HEIGHT) {
            const size_t column = odl_max(left, top / WIDTH * WIDTH);
            UNROLLED for (size_t vectors = 1; vectors <= MOST_VECTORS; vectors++) {
                if (column + vectors * WIDTH == end)
                    add_gram_block(gram, t, top, column, vectors);
            }
        }
    }
}

/* Numbers. The processor does not foresee reads from several rows of one page in turn. */
enum { PREFETCHED = 512 };

INLINE void add_few_rows(real *sum, const real *factors, size_t factors_apart, const double *rows,
                         size_t count, size_t stride) {
    vector weights[HEIGHT];
    UNROLLED for (size_t r = 0; r < count; r++) {
        weights[r] = splat(factors[r * factors_apart]);
    }
    for (size_t i = 0; i < stride; i += WIDTH) {
        for (size_t ahead = 0; ahead < count * WIDTH; ahead += ODL_ALIGNMENT / sizeof(double))
            __builtin_prefetch(rows + PREFETCHED + i * count + ahead);
        vector total = load(sum + i);
        UNROLLED for (size_t r = 0; r < count; r++) {
            total = madd(weights[r], load(rows + r * stride + i), total);
        }
        store(sum + i, total);
    }
}

void add_rows(double *sum, const double *factors, size_t factors_apart, const double *rows,
              size_t count, size_t stride) {
    enum { AT_ONCE = 4 };
    size_t r = 0;
    for (; r + AT_ONCE <= count; r += AT_ONCE)
        add_few_rows(sum, factors + r * factors_apart, factors_apart, rows + r * stride, AT_ONCE,
                     stride);
    for (; r < count; r++)
        add_few_rows(sum, factors + r * factors_apart, 0, rows + r * stride, 1, stride);
}

#endif
