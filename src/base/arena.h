/* Memory that is released all at once. */
#ifndef ODL_BASE_ARENA_H
#define ODL_BASE_ARENA_H

#include <odelock/base.h>

/* Of every allocation, in bytes: a cache line, and the widest vector. */
enum { ODL_ALIGNMENT = 64 };

/* Starts as {0}. Failure is sticky, so a run of allocations needs one check of `failed`. */
typedef struct odl_arena {
    struct odl_arena_block *newest, *shared;
    bool failed;
} odl_arena;

/* Declares an arena that is released when it goes out of scope. */
#define ODL_SCOPED_ARENA(name) __attribute__((cleanup(odl_arena_release))) odl_arena name = {0}

#define ODL_NEW(arena, type, count) ((type *)odl_arena_take(arena, count, sizeof(type)))

/* Zeroed memory for `count` items, or NULL. */
void *odl_arena_take(odl_arena *arena, size_t count, size_t size);
/* Likewise, but not zeroed: for a large buffer of which little may ever be touched. */
void *odl_arena_reserve(odl_arena *arena, size_t bytes);
void *odl_arena_copy(odl_arena *arena, const void *items, size_t count, size_t size);
/* Gives NULL for NULL. */
char *odl_arena_copy_text(odl_arena *arena, const char *text);
/* For lists that grow. The first returns the list, which has moved if it was full, and adds nothing
 * if the arena fails. The second makes a copy that may grow too. */
void *odl_arena_append(odl_arena *arena, void *items, size_t *count, const void *item, size_t size);
void *odl_arena_copy_list(odl_arena *arena, const void *items, size_t count, size_t size);

/* Such a list, which starts as {0}. */
#define ODL_LIST(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
    }
#define ODL_APPEND(list, item, arena)                                                              \
    ((list).items = odl_arena_append(arena, (list).items, &(list).count, &(item), sizeof(item)))

void odl_arena_release(odl_arena *arena);

#endif
