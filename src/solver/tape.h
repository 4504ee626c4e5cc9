/* A record of what was done to a tile's arrays.
 *
 * Every method is made of the same six operations, so the reverse sweep and the forward
 * sensitivities know these and no method. Only evaluations and jumps are nonlinear, so they alone
 * keep values, in their saved blocks. */
#ifndef ODL_SOLVER_TAPE_H
#define ODL_SOLVER_TAPE_H

#include "solver/scheme.h"

typedef enum odl_operation_kind {
    ODL_COMBINE,  /* result = source + step * sum; without a source, result = step * sum */
    ODL_COPY,     /* result = source, in the lanes of a mask */
    ODL_EVALUATE, /* result = f(source) */
    ODL_COUPLE,   /* a block's slopes, just evaluated, solve its implicit equations */
    ODL_EMIT,     /* outputs = source + sum_m s^(m + 1) coefficient_m */
    ODL_JUMP,     /* result = g(source), for the system's start or its jump */
} odl_operation_kind;

/* The outputs of one lane that an ODL_EMIT writes, with s = (their time - time) * per_step. */
typedef struct odl_output_span {
    size_t first, end;
    double time, per_step;
} odl_output_span;

typedef struct odl_operation {
    struct odl_operation *previous, *next;
    odl_operation_kind kind;
    odl_array result, source;
    union {
        const double *step;   /* [lanes], for ODL_COMBINE and ODL_COUPLE */
        const double *inputs; /* [inputs][lanes] of an evaluation or a jump, if they are kept */
    };
    union {
        const odl_sum *sum;
        const bool *mask; /* [lanes]; NULL for all */
        const void *saved;
        const odl_block *block;       /* its evaluations are the operations just before */
        const odl_output_span *spans; /* [lanes] */
    };
    union {
        size_t degree; /* of an ODL_EMIT */
        bool is_start; /* of an ODL_JUMP */
    };
} odl_operation;

/* A tape that is off takes no operations, and its memory is reused after each action: one
 * attempt at a step, or one output inside it.
 *
 * Saved blocks fill the memory from its front. Notes, which are the operations and their small
 * arrays, fill it from the back, so that a sweep reads each kind as an unbroken stream. */
typedef struct odl_tape {
    bool on, keeps_inputs;
    char *memory;
    size_t capacity, saved, noted; /* bytes */
    size_t cached;                 /* the length up to which it stays in a core's own cache */
    odl_operation *first, *last;
} odl_tape;

/* For both of these, the caller has made sure that there is room. */
static inline void *odl_tape_save(odl_tape *tape, size_t bytes) {
    void *taken = tape->memory + tape->saved;
    tape->saved += odl_round_up(bytes, ODL_ALIGNMENT);
    return taken;
}

static inline void *odl_tape_note(odl_tape *tape, size_t bytes) {
    tape->noted += odl_round_up(bytes, ODL_ALIGNMENT);
    return tape->memory + tape->capacity - tape->noted;
}

/* `step` and `operand` are the members of the unions that the kind has. Returns NULL if the tape is
 * off. */
static inline odl_operation *odl_tape_record(odl_tape *tape, odl_operation_kind kind,
                                             odl_array result, odl_array source, const double *step,
                                             const void *operand) {
    if (!tape->on)
        return NULL;
    odl_operation *operation = odl_tape_note(tape, sizeof *operation);
    *operation =
        (odl_operation){tape->last, NULL, kind, result, source, {step}, {.saved = operand}, {0}};
    *(tape->last ? &tape->last->next : &tape->first) = operation;
    return tape->last = operation;
}

/* A long tape has left the cache, and a small saved block is over before the processor has begun to
 * foresee it. So this fetches the block of `bytes` that lies `ahead` blocks after `saved`: a line
 * in every `apart` bytes. Unless it is inlined, GCC takes it for a function without effect. */
__attribute__((always_inline)) static inline void odl_tape_prefetch(const odl_tape *tape,
                                                                    const char *saved, size_t bytes,
                                                                    ptrdiff_t ahead, size_t apart) {
    enum { MOST_LINES = 256 };
    const size_t first = (size_t)(saved - tape->memory + ahead * (ptrdiff_t)bytes);
    if (tape->saved < tape->cached || bytes > MOST_LINES * apart || first > tape->capacity - bytes)
        return;
    for (size_t place = first; place < first + bytes; place += apart)
        __builtin_prefetch(tape->memory + place);
}

/* Forgets all that came after `mark`, an earlier copy of the tape. */
static inline void odl_tape_rewind(odl_tape *tape, const odl_tape *mark) {
    *tape = *mark;
    if (tape->last)
        tape->last->next = NULL;
}

static inline void odl_tape_clear(odl_tape *tape) {
    tape->saved = tape->noted = 0;
    tape->first = tape->last = NULL;
}

#endif
