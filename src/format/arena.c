#include "format/arena.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct rh_i_arena {
    rh_i_arena *next;
    void *data;
    size_t mapped_bytes; /* 0 if data was allocated. */
};

/* A new first item, holding nothing yet. */
static rh_i_arena *push(rh_i_arena **arena)
{
    rh_i_arena *item = rh_i_alloc(1, sizeof *item);
    if (item) {
        item->next = *arena;
        *arena = item;
    }
    return item;
}

void *rh_i_arena_alloc(rh_i_arena **arena, size_t count, size_t size)
{
    rh_i_arena *item = push(arena);
    if (!item)
        return NULL;
    item->data = rh_i_alloc_aligned(count, size);
    return item->data;
}

rh_status rh_i_arena_map(rh_i_arena **arena, int fd, size_t size, const char *path,
                         const char **out)
{
    rh_i_arena *item = push(arena);
    if (!item)
        return RH_ERR_NOMEM;
    void *data = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED)
        return rh_i_fail(RH_ERR_IO, "cannot map %s: %s%s", path, strerror(errno),
                         errno != ENOMEM
                             ? ""
                             : ". Each mapped part counts against vm.max_map_count and ulimit -v: "
                               "raise those, use fewer parts, or load them into memory");
    item->data = data;
    item->mapped_bytes = size;
    *out = data;
    return RH_OK;
}

void rh_i_arena_use_huge_pages(const rh_i_arena *arena, bool at_once)
{
#ifdef MADV_HUGEPAGE
    enum { COLLAPSE = 25 }; /* MADV_COLLAPSE, which kernels had before C libraries named it. */
    for (; arena; arena = arena->next)
        if (arena->mapped_bytes > 0 &&
            madvise(arena->data, arena->mapped_bytes, MADV_HUGEPAGE) == 0 && at_once)
            madvise(arena->data, arena->mapped_bytes, COLLAPSE);
#else
    (void)arena;
    (void)at_once;
#endif
}

void rh_i_arena_drop_pages(const rh_i_arena *arena)
{
    for (; arena; arena = arena->next)
        if (arena->mapped_bytes > 0)
            madvise(arena->data, arena->mapped_bytes, MADV_DONTNEED);
}

void rh_i_arena_free(rh_i_arena **arena)
{
    while (*arena) {
        rh_i_arena *item = *arena;
        *arena = item->next;
        if (item->mapped_bytes > 0)
            munmap(item->data, item->mapped_bytes);
        else
            free(item->data);
        free(item);
    }
}
