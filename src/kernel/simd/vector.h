/* `real` and `vector` for the variant that is being compiled, and all that differs between
 * instruction sets. The build defines ODL_BITS (32 or 64) and ODL_SUFFIX (such as avx2_f32). */
#ifndef ODL_KERNEL_SIMD_VECTOR_H
#define ODL_KERNEL_SIMD_VECTOR_H

#include "kernel/kernels.h"

#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)
/* The linker's name for this variant of a function. */
#define VARIANT(name) PASTE(name##_, ODL_SUFFIX)
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

#if ODL_BITS == 32
typedef float real;
typedef int32_t real_bits;
#define BY_PRECISION(single, twice) single
#else
typedef double real;
typedef int64_t real_bits;
#define BY_PRECISION(single, twice) twice
#endif

#if defined(__AVX512F__)
#define VECTOR_BITS 512
#define REGISTERS 32
#define X86(operation) PASTE(_mm512_##operation, BY_PRECISION(_ps, _pd))
#elif defined(__AVX2__)
#define VECTOR_BITS 256
#define REGISTERS 16
#define X86(operation) PASTE(_mm256_##operation, BY_PRECISION(_ps, _pd))
#elif defined(__x86_64__)
#define VECTOR_BITS 128
#define REGISTERS 16
#define X86(operation) PASTE(_mm_##operation, BY_PRECISION(_ps, _pd))
#elif defined(__aarch64__)
#define VECTOR_BITS 128
#define REGISTERS 32
#define NEON(operation) PASTE(v##operation##q, BY_PRECISION(_f32, _f64))
#else
#define VECTOR_BITS 128
#define REGISTERS 16
#endif

#if defined(X86)
#include <immintrin.h>
#elif defined(NEON)
#include <arm_neon.h>
#endif

#define WIDTH (VECTOR_BITS / ODL_BITS)

typedef real vector __attribute__((vector_size(VECTOR_BITS / 8)));
typedef real_bits vector_bits __attribute__((vector_size(VECTOR_BITS / 8)));
/* Views of plain arrays, at any alignment. */
typedef real stored_vector __attribute__((vector_size(VECTOR_BITS / 8), aligned(sizeof(real))));
typedef double stored_doubles __attribute__((vector_size(VECTOR_BITS / 8), aligned(8)));

INLINE size_t whole_vectors(size_t count) {
    return odl_round_up(count, WIDTH);
}

INLINE vector splat(real x) {
    return x - (vector){0};
}

INLINE vector load(const real *from) {
    return *(const stored_vector *)from;
}

INLINE void store(real *to, vector x) {
    *(stored_vector *)to = x;
}

#if ODL_BITS == 64
INLINE vector load_doubles(const double *from) {
    return load(from);
}

INLINE void store_doubles(double *to, vector x) {
    store(to, x);
}

INLINE void add_to_doubles(double *to, vector x) {
    store(to, load(to) + x);
}
#else
/* A vector of floats is two of doubles. Compilers spill a wider type to the stack. */
typedef float half_vector __attribute__((vector_size(VECTOR_BITS / 16)));

#if WIDTH == 4
#define HALF(i) (i), (i) + 1
#elif WIDTH == 8
#define HALF(i) (i), (i) + 1, (i) + 2, (i) + 3
#else
#define HALF(i) (i), (i) + 1, (i) + 2, (i) + 3, (i) + 4, (i) + 5, (i) + 6, (i) + 7
#endif

INLINE stored_doubles widened_half(vector x, bool upper) {
#if VECTOR_BITS == 512
    return _mm512_cvtps_pd(upper ? _mm512_extractf32x8_ps(x, 1) : _mm512_castps512_ps256(x));
#elif VECTOR_BITS == 256
    return _mm256_cvtps_pd(upper ? _mm256_extractf128_ps(x, 1) : _mm256_castps256_ps128(x));
#else
    return (stored_doubles){x[upper ? 2 : 0], x[upper ? 3 : 1]};
#endif
}

INLINE vector load_doubles(const double *from) {
    const stored_doubles *halves = (const stored_doubles *)from;
    return __builtin_shufflevector(__builtin_convertvector(halves[0], half_vector),
                                   __builtin_convertvector(halves[1], half_vector), HALF(0),
                                   HALF(WIDTH / 2));
}

INLINE void store_doubles(double *to, vector x) {
    ((stored_doubles *)to)[0] = widened_half(x, false);
    ((stored_doubles *)to)[1] = widened_half(x, true);
}

INLINE void add_to_doubles(double *to, vector x) {
    ((stored_doubles *)to)[0] += widened_half(x, false);
    ((stored_doubles *)to)[1] += widened_half(x, true);
}
#endif

/* `mask` is the result of a comparison. */
INLINE vector choose(vector_bits mask, vector if_true, vector if_false) {
    return (vector)((mask & (vector_bits)if_true) | (~mask & (vector_bits)if_false));
}

/* a * b + c, fused where the instruction set can. */
INLINE vector madd(vector a, vector b, vector c) {
#if defined(X86) && VECTOR_BITS > 128
    return X86(fmadd)(a, b, c);
#elif defined(NEON)
    return NEON(fma)(c, a, b);
#else
    return a * b + c;
#endif
}

/* These two pass a NaN in `x` on. */
INLINE vector at_least(real bound, vector x) {
#if defined(X86)
    return X86(max)(splat(bound), x);
#elif defined(NEON)
    return NEON(max)(splat(bound), x);
#else
    return choose(x < bound, splat(bound), x);
#endif
}

INLINE vector at_most(real bound, vector x) {
#if defined(X86)
    return X86(min)(splat(bound), x);
#elif defined(NEON)
    return NEON(min)(splat(bound), x);
#else
    return choose(x > bound, splat(bound), x);
#endif
}

#if WIDTH == 2
#define ZIP(i) (i), (i) + WIDTH
#elif WIDTH == 4
#define ZIP(i) (i), (i) + WIDTH, (i) + 1, (i) + 1 + WIDTH
#elif WIDTH == 8
#define ZIP_TWO(i) (i), (i) + WIDTH, (i) + 1, (i) + 1 + WIDTH
#define ZIP(i) ZIP_TWO(i), ZIP_TWO((i) + 2)
#else
#define ZIP_TWO(i) (i), (i) + WIDTH, (i) + 1, (i) + 1 + WIDTH
#define ZIP(i) ZIP_TWO(i), ZIP_TWO((i) + 2), ZIP_TWO((i) + 4), ZIP_TWO((i) + 6)
#endif

/* A perfect shuffle rotates the bits of each element's index by one place, so log2(WIDTH) of them
 * swap its row with its column. */
INLINE void transpose_square(vector rows[WIDTH]) {
    UNROLLED for (int round = 1; round < WIDTH; round *= 2) {
        vector zipped[WIDTH];
        UNROLLED for (size_t r = 0; r < WIDTH / 2; r++) {
            const vector a = rows[r], b = rows[r + WIDTH / 2];
            zipped[2 * r] = __builtin_shufflevector(a, b, ZIP(0));
            zipped[2 * r + 1] = __builtin_shufflevector(a, b, ZIP(WIDTH / 2));
        }
        UNROLLED for (size_t r = 0; r < WIDTH; r++) {
            rows[r] = zipped[r];
        }
    }
}

#endif
