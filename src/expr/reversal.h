/* The chain rule at one value of a program: its adjoints, gathered from those of its users. */
#ifndef ODL_EXPR_REVERSAL_H
#define ODL_EXPR_REVERSAL_H

#include "expr/chain.h"
#include "expr/frame.h"

#include <float.h>

/* A backward pass over `width` lanes from `lane` on, with adjoints [their rows][seeds][width]. */
typedef struct reversal {
    frame frame;
    size_t lane, width, seeds;
    double *adjoints;
} reversal;

ODL_INLINED double *row_of(const reversal *r, size_t row) {
    return r->adjoints + row * r->seeds * r->width;
}

/* odl_add_scaled(), as whole vectors however short the loop. */
ODL_INLINED void add_scaled(double *restrict to, double factor, const double *from, size_t count) {
    ODL_AS_VECTORS for (size_t i = 0; i < count; i++) {
        to[i] += factor * from[i];
    }
}

/* odl_chain_product(), where b is known not to be zero. */
ODL_INLINED double times_nonzero(double a, double b) {
    const double product = a * b;
    return a != 0 ? product : 0;
}

/* to [seeds][width] += adjoints [seeds][width] * partials [width]. On a vector or two, a call of
 * the kernel would cost more than its work. */
ODL_INLINED void chain(const reversal *r, double *restrict to, const double *adjoints,
                       const double *partials) {
    const size_t width = r->width, size = r->seeds * width;
    const bool is_short = width == NARROW || width == WIDE || width == 2 * WIDE;
    if (width == 1 && *partials != 0) {
        ODL_AS_VECTORS for (size_t s = 0; s < size; s++) {
            to[s] += times_nonzero(adjoints[s], *partials);
        }
    }
    for (size_t s = 0; is_short && s < size; s += width) {
        ODL_AS_VECTORS for (size_t l = 0; l < width; l++) {
            to[s + l] += odl_chain_product(adjoints[s + l], partials[l]);
        }
    }
    for (size_t s = 0; width != 1 && !is_short && s < size; s += width)
        r->frame.program->arrays->chain(to + s, adjoints + s, partials, width);
}

ODL_INLINED void find_partials(const reversal *r, const odl_chain_term *term, double *partials) {
    const frame *f = &r->frame;
    if (term->factor == ODL_NO_FACTOR) {
        odl_fill(partials, term->weight, r->width);
        return;
    }
    double found[ODL_MOST_LANES];
    const double *factors = (double *)f->saved + term->saved_row * f->lanes + r->lane;
    if (term->factor == ODL_FORMULA_FACTOR) {
        odl_differentiate(term->partial, values_at(f, &term->user->a) + r->lane,
                          values_at(f, &term->user->b) + r->lane,
                          values_at(f, &term->user->result) + r->lane, found, r->width);
        factors = found;
    }
    ODL_AS_VECTORS for (size_t l = 0; l < r->width; l++) {
        partials[l] = times_nonzero(factors[l], term->weight);
    }
}

ODL_INLINED void gather(const reversal *r, const odl_chain_sum *sum, double *sums) {
    odl_fill(sums, 0, r->seeds * r->width);
    for (const odl_chain_term *term = sum->terms, *end = sum->end; term < end; term++) {
        double partials[ODL_MOST_LANES];
        if (term->weight == 0)
            continue;
        if (term->factor == ODL_NO_FACTOR && fabs(term->weight) <= DBL_MAX) {
            add_scaled(sums, term->weight, row_of(r, term->row), r->seeds * r->width);
            continue;
        }
        find_partials(r, term, partials);
        chain(r, sums, row_of(r, term->row), partials);
    }
}

#endif
