#include "base/arena.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

/* Small allocations share a block, in their order, so that a million short series cost no more than
 * one long one. A large one has a block to itself, which calloc leaves untouched until it is used.
 * Tests give every one its own, so that AddressSanitizer sees its bounds, and each can be made to
 * fail. */
#ifdef ODL_SEPARATE_BLOCKS
enum { MOST_SHARED_BYTES = 0 };
#else
enum { MOST_SHARED_BYTES = 1 << 10 };
#endif
enum { SHARED_BLOCK_BYTES = 1 << 14 };

typedef struct odl_arena_block {
    struct odl_arena_block *older;
    size_t used; /* bytes, of a shared one */
} block;

static block *add_block(odl_arena *arena, size_t bytes, bool zeroed) {
    bytes += sizeof(block) + ODL_ALIGNMENT;
    block *added = zeroed ? calloc(1, bytes) : malloc(bytes);
    if (added) {
        *added = (block){.older = arena->newest};
        arena->newest = added;
    }
    return added;
}

static char *start_of(block *taken) {
    if (!taken)
        return NULL;
    char *start = (char *)(taken + 1);
    return start + (odl_round_up((uintptr_t)start, ODL_ALIGNMENT) - (uintptr_t)start);
}

static void *take_shared(odl_arena *arena, size_t bytes) {
    if (!arena->shared || arena->shared->used + bytes > SHARED_BLOCK_BYTES)
        arena->shared = add_block(arena, SHARED_BLOCK_BYTES, false);
    if (!arena->shared)
        return NULL;
    char *taken = start_of(arena->shared) + arena->shared->used;
    arena->shared->used += bytes;
    return memset(taken, 0, bytes);
}

static void *take(odl_arena *arena, size_t count, size_t size, bool zeroed) {
    size_t bytes = 0;
    const bool overflows = __builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2;
    void *taken = arena->failed || overflows ? NULL
                  : bytes + 1 <= MOST_SHARED_BYTES
                      ? take_shared(arena, odl_round_up(bytes, ODL_ALIGNMENT))
                      : start_of(add_block(arena, bytes, zeroed));
    arena->failed = !taken;
    return taken;
}

void *odl_arena_take(odl_arena *arena, size_t count, size_t size) {
    return take(arena, count, size, true);
}

void *odl_arena_reserve(odl_arena *arena, size_t bytes) {
    return take(arena, bytes, 1, false);
}

static void *copy_into_room(odl_arena *arena, const void *items, size_t count, size_t room,
                            size_t size) {
    void *copy = odl_arena_take(arena, room, size);
    if (copy && count > 0)
        memcpy(copy, items, count * size);
    return copy;
}

void *odl_arena_copy(odl_arena *arena, const void *items, size_t count, size_t size) {
    return copy_into_room(arena, items, count, count, size);
}

char *odl_arena_copy_text(odl_arena *arena, const char *text) {
    return text ? odl_arena_copy(arena, text, strlen(text) + 1, 1) : NULL;
}

/* A list has room for the power of two at or above its count. */
static size_t room_for(size_t count) {
    size_t room = 1;
    while (room < count)
        room *= 2;
    return room;
}

void *odl_arena_copy_list(odl_arena *arena, const void *items, size_t count, size_t size) {
    return copy_into_room(arena, items, count, room_for(count), size);
}

void *odl_arena_append(odl_arena *arena, void *items, size_t *count, const void *item,
                       size_t size) {
    const bool full = *count == 0 || *count == room_for(*count);
    char *list = full ? copy_into_room(arena, items, *count, room_for(*count + 1), size) : items;
    if (arena->failed)
        return items;
    memcpy(list + (*count)++ * size, item, size);
    return list;
}

void odl_arena_release(odl_arena *arena) {
    block *next = arena->newest;
    *arena = (odl_arena){0};
    while (next) {
        block *older = next->older;
        free(next);
        next = older;
    }
}
