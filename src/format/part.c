#include "format/part.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/hash.h"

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

static void *alloc_zeroed(rh_i_part *part, int count, size_t size)
{
    void *items = rh_i_arena_alloc(&part->arena, (size_t)count, size);
    return items ? memset(items, 0, (size_t)count * size) : NULL;
}

static bool shape_type(rh_i_part *part, const rh_i_type *type)
{
    const rh_schema *schema = part->schema;
    int index = type->info.index;
    rh_i_part_type *held = &part->types[index];
    held->count = rh_i_schema_counts(schema, part->number)[index];
    held->ids.wide = held->key_index_ids.wide = rh_i_is_wide(type->info.count);
    held->attrs = alloc_zeroed(part, type->info.attr_count, sizeof *held->attrs);
    held->sets = alloc_zeroed(part, type->info.set_count, sizeof *held->sets);
    if (!held->attrs || !held->sets)
        return false;
    for (int i = 0; i < type->info.set_count; i++) {
        held->sets[i].count = rh_i_schema_set_counts(schema, part->number, index)[i];
        held->sets[i].ids.wide = held->ids.wide;
        held->sets[i].positions.wide = rh_i_is_wide(type->sets[i].count);
    }
    if (type->info.has_keys) {
        held->keys.count = held->count;
        held->key_index.count = rh_i_schema_key_sizes(schema, part->number, index)->index_count;
    }
    if (type->info.kind == RH_EDGE) {
        held->sources.wide = rh_i_is_wide(schema->types[type->info.source].info.count);
        held->directory = rh_i_book_form(schema, index);
    }
    return true;
}

rh_status rh_i_part_create(const rh_schema *schema, int number, rh_i_part **out)
{
    rh_i_part *part = rh_i_alloc(1, sizeof *part);
    *out = NULL;
    if (!part)
        return RH_ERR_NOMEM;
    part->schema = schema;
    part->number = number;
    part->types = alloc_zeroed(part, schema->type_count, sizeof *part->types);
    bool whole = part->types != NULL;
    for (int i = 0; whole && i < schema->type_count; i++)
        whole = shape_type(part, &schema->types[i]);
    if (!whole) {
        rh_i_part_destroy(&part);
        return RH_ERR_NOMEM;
    }
    *out = part;
    return RH_OK;
}

void rh_i_part_destroy(rh_i_part **part)
{
    if (!*part)
        return;
    rh_i_arena_free(&(*part)->arena);
    free(*part);
    *part = NULL;
}

int rh_i_key_part(const char *key, int part_count)
{
    return (int)(rh_i_hash(0, key, strlen(key)) % (uint64_t)part_count);
}

rh_id rh_i_key_find(const rh_i_part_type *nodes, const char *key)
{
    int64_t low = 0;
    int64_t high = nodes->key_index.count;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        int order = strcmp(key, rh_i_texts_at(&nodes->key_index, middle));
        if (order == 0)
            return (rh_id)rh_i_ids_at(nodes->key_index_ids, (size_t)middle);
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return -1;
}
