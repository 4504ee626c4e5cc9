/* Lets a loop be left between two iterations, and taken up there by another process. */
#ifndef ODL_OPTIM_HOOK_H
#define ODL_OPTIM_HOOK_H

#include <odelock/base.h>

typedef struct odl_bytes {
    void *bytes;
    size_t size;
} odl_bytes;

/* All that one iteration hands to the next. A loop that has ended may leave out spans at the end
 * of the list, where it keeps what only further iterations need. */
typedef struct odl_loop_state {
    odl_bytes spans[8]; /* unused ones are empty */
} odl_loop_state;

/* As {0}, it keeps nothing. */
typedef struct odl_hook {
    void *context;
    /* Before the first iteration. Returns whether it had a state to put in the spans. */
    bool (*recall)(void *context, const odl_loop_state *state);
    /* Between iterations, and once more on `leaving` the loop, whether that has ended or not. */
    void (*note)(void *context, const odl_loop_state *state, bool leaving);
} odl_hook;

static inline bool odl_recall(const odl_hook *hook, const odl_loop_state *state) {
    return hook->recall && hook->recall(hook->context, state);
}

static inline void odl_note(const odl_hook *hook, const odl_loop_state *state, bool leaving) {
    if (hook->note)
        hook->note(hook->context, state, leaving);
}

#endif
