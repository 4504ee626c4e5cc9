/* The arithmetic that decides speed. The sources in simd/ are compiled once for each instruction
 * set and precision, and reached through these tables.
 *
 * A tile holds one trajectory in each of its lanes, as [rows][lanes]. Its number of lanes is a
 * multiple of the vector width, or 1: a lone trajectory runs its vectors along the rows. Both forms
 * round alike, so a trajectory gives the same bits in either. */
#ifndef ODL_KERNEL_KERNELS_H
#define ODL_KERNEL_KERNELS_H

#include "base/arena.h"
#include "base/numbers.h"
#include "kernel/layout.h"

enum { ODL_WIDEST_VECTOR = 16 };

/* The length to give an array of `count` numbers, since kernels read and write whole vectors. */
static inline size_t odl_padded(size_t count) {
    return odl_round_up(count, ODL_WIDEST_VECTOR);
}

/* A network's weights as the kernels read them, and one thread's memory for running it. */
typedef struct odl_packed odl_packed;
typedef struct odl_scratch odl_scratch;

/* What a backward pass over one vector of lanes leaves behind. For each of its seeds, the
 * derivative by any one parameter is the product of an adjoint and an argument. */
typedef struct odl_ledger {
    double *arguments; /* [rows][width] */
    double *adjoints;  /* [rows][seeds][width] */
} odl_ledger;

/* The rows of those two, for the parameter whose derivatives are in `column`. */
typedef struct odl_factors {
    size_t column, adjoint, argument;
} odl_factors;

/* Such a pass, over the vector that starts at `lane` of an evaluation. */
typedef struct odl_pull {
    const void *saved;
    size_t lanes, lane, seeds;
    const double *result_adjoints; /* [results][seeds][width] */
    double *varying_adjoints;      /* [varying][seeds][width], added to */
    odl_ledger ledger;
} odl_pull;

/* results = factor * network(arguments). The first `varying` arguments, such as states, have
 * derivatives, and the others, such as inputs, are fixed. `saved` keeps what the derivatives of one
 * evaluation need. */
typedef struct odl_network_kernels {
    size_t width; /* numbers in a vector */

    odl_packed *(*create)(const odl_layout *layout, size_t varying, odl_arena *arena);
    void (*pack)(odl_packed *packed, const double *parameters, double factor);
    odl_scratch *(*create_scratch)(const odl_packed *packed, size_t lanes, odl_arena *arena);
    size_t (*saved_bytes)(const odl_packed *packed, size_t lanes);

    /* Each array is [its count][lanes]. */
    void (*forward)(const odl_packed *packed, odl_scratch *scratch, size_t lanes,
                    const double *varying, const double *fixed, void *saved, double *results);

    /* Adds the vector-Jacobian product to varying_adjoints, and that of the weights, summed over
     * the lanes, to the scratch. Not for lone trajectories. */
    void (*backward)(const odl_packed *packed, odl_scratch *scratch, size_t lanes,
                     const void *saved, const double *result_adjoints, double *varying_adjoints);
    /* Adds the scratch's weight gradient to gradient [parameters], and clears it. */
    void (*drain_gradient)(const odl_packed *packed, odl_scratch *scratch, double *gradient);

    /* One lane's Jacobians: by_varying [out][varying] and, unless it is NULL, by_parameter
     * [out][stride]. Up to a vector's worth of elements after a row's last parameter are spoilt. */
    void (*linearise)(const odl_packed *packed, odl_scratch *scratch, size_t lanes,
                      const void *saved, size_t lane, double *by_varying, double *by_parameter,
                      size_t stride);

    /* NULL in single precision. The second lists factors [parameters], counted from `first`. */
    size_t (*ledger_rows)(const odl_packed *packed);
    void (*list_factors)(const odl_packed *packed, odl_factors first, odl_factors *factors);
    void (*pull)(const odl_packed *packed, const odl_pull *pull);
} odl_network_kernels;

enum { ODL_MAX_TERMS = 14 };

/* sum_j weights[j] * (array number arrays[j]) */
typedef struct odl_sum {
    size_t terms;
    double weights[ODL_MAX_TERMS];
    unsigned char arrays[ODL_MAX_TERMS];
} odl_sum;

/* Numbered arrays of [rows][lanes] doubles, `stride` apart. */
typedef struct odl_bank {
    double *values;
    size_t rows, lanes, stride;
} odl_bank;

static inline double *odl_bank_array(const odl_bank *bank, size_t number) {
    return bank->values + number * bank->stride;
}

/* c [rows][columns] += a [rows][depth] b [depth][columns], with `columns` padded. */
typedef struct odl_matrix_product {
    size_t rows, columns, depth;
    const double *a;
    size_t a_row_stride, a_depth_stride;
    const double *b;
    size_t b_stride;
    double *c;
    size_t c_stride;
} odl_matrix_product;

enum { ODL_MOST_CARRIED_STATES = 32 };

/* The chain rule in each lane of a vector, for each of the listed columns:
 *
 *     to[column][r] = sum_k by_state[k][r] from[column][k] + sum_ledgers adjoint[r] argument */
typedef struct odl_carry {
    size_t rows, states;
    const double *by_state; /* [states][rows][width] */
    size_t ledgers, ledger_stride;
    odl_ledger ledger; /* the first; each has a seed for each row */
    size_t columns;
    const odl_factors *factors; /* [columns] */
    const double *from;         /* [][states][width] */
    double *to;                 /* [][rows][width]; may be `from` */
} odl_carry;

typedef struct odl_array_kernels {
    /* result = base + step * sum, with step [lanes]. A NULL base is zero. */
    void (*combine)(const odl_bank *bank, const odl_sum *sum, const double *step,
                    const double *base, double *result);
    /* The transpose, on adjoints: passes the result's on to the base and to the arrays of the sum,
     * and so clears it, unless it is the base too. */
    void (*spread)(const odl_bank *bank, const odl_sum *sum, const double *step, double *base,
                   double *result);
    bool (*all_finite)(const double *values, size_t padded_count);
    void (*multiply_add)(const odl_matrix_product *product);
    /* to = base + factor * from. A NULL base is zero. */
    void (*add_scaled)(double *to, const double *base, double factor, const double *from,
                       size_t count);
    double (*dot)(const double *a, const double *b, size_t count);

    /* to += adjoints * partials, over whole vectors. Zero times anything is zero, even infinity. */
    void (*chain)(double *to, const double *adjoints, const double *partials, size_t count);
    /* The networks' tanh, several times as fast as the C library's. It works in whole vectors. */
    void (*tanh)(const double *values, double *results, size_t count);

    void (*carry)(const odl_carry *carry);
    /* by_lane [width][rows][stride] = the first rows of sensitivities [stride][height][width] */
    void (*split_lanes)(const double *sensitivities, size_t height, size_t rows, size_t stride,
                        double *by_lane);

    /* These take rows [count][stride], with `stride` a multiple of eight. The first adds factor
     * transpose(rows) rows to the upper triangle of gram [stride][stride]. */
    void (*add_gram)(double *gram, double factor, const double *rows, size_t count, size_t stride);
    /* sum [stride] += sum_r factors[r * factors_apart] rows[r] */
    void (*add_rows)(double *sum, const double *factors, size_t factors_apart, const double *rows,
                     size_t count, size_t stride);
} odl_array_kernels;

typedef struct odl_kernels {
    const char *name;
    const odl_array_kernels *arrays;
    const odl_network_kernels *networks[2]; /* by odl_precision */
} odl_kernels;

/* The sets that this processor runs, from the plainest up; NULL past the last. */
const odl_kernels *odl_kernels_at(size_t index);

/* The last of those, or the one that ODELOCK_ISA names. */
const odl_kernels *odl_kernels_in_use(void);

#endif
