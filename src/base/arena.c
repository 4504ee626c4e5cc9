#include "base/arena.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

typedef struct odl_arena_block {
    struct odl_arena_block *older;
} block;

/* Each allocation is a block of its own: that lets the sanitizers see its bounds, and lets calloc
 * leave large ones untouched until they are used. */
static void *take(odl_arena *arena, size_t count, size_t size, bool zeroed) {
    size_t bytes = 0;
    const bool overflows = __builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2;
    bytes += sizeof(block) + ODL_ALIGNMENT;
    block *taken = arena->failed || overflows ? NULL : zeroed ? calloc(1, bytes) : malloc(bytes);
    if (!taken) {
        arena->failed = true;
        return NULL;
    }
    taken->older = arena->newest;
    arena->newest = taken;
    char *start = (char *)(taken + 1);
    return start + (odl_round_up((uintptr_t)start, ODL_ALIGNMENT) - (uintptr_t)start);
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
