#include <stdlib.h>

#include "store/lookup/lookup.h"

/* The fetches that fill a cache. */
typedef struct filling {
    rh_i_cache *cache;
    rh_fetch *fetches;
    size_t count;
    rh_i_buffer *ids; /* By node type: those cached, rising. */
} filling;

static rh_status mark_nodes(rh_i_cache_type *cached, const rh_fetch *wanted, rh_i_buffer *sorted)
{
    const rh_type_info *type = wanted->attr->info.type;
    size_t words = rh_i_divide_up((size_t)type->count, RH_I_CACHE_WORD_IDS);
    rh_status status = rh_i_check_item_count(wanted->count);
    if (status == RH_OK)
        status = rh_i_check_ids(type, wanted->ids, wanted->count);
    if (status != RH_OK)
        return status;
    cached->words = rh_i_alloc(words, sizeof *cached->words);
    cached->rows = rh_i_alloc((size_t)type->attr_count, sizeof *cached->rows);
    rh_id *ids = rh_i_buffer_reset(sorted, wanted->count, sizeof *ids);
    if (!cached->words || !cached->rows || !ids)
        return RH_ERR_NOMEM;
    cached->attr_count = type->attr_count;

    for (size_t i = 0; i < wanted->count; i++)
        cached->words[wanted->ids[i] / RH_I_CACHE_WORD_IDS].present |=
            UINT32_C(1) << wanted->ids[i] % RH_I_CACHE_WORD_IDS;
    uint32_t count = 0;
    for (size_t word = 0; word < words; word++) {
        cached->words[word].before = count;
        for (uint32_t bits = cached->words[word].present; bits; bits &= bits - 1)
            ids[count++] = (rh_id)word * RH_I_CACHE_WORD_IDS + __builtin_ctz(bits);
    }
    sorted->size = count * sizeof *ids;
    return RH_OK;
}

/* Every rank lists the same attributes, even those of which it wants no row. */
static rh_status add_fetch(filling *fill, const rh_fetch *wanted)
{
    const rh_attr *attr = wanted->attr;
    rh_attr_as(attr, attr->stored->dtype, &attr); /* As held, which cannot fail. */
    const rh_type_info *type = attr->info.type;
    if (type->kind != RH_NODE || attr->index < 0)
        return RH_OK;
    rh_fetch *fetch = &fill->fetches[fill->count++];
    fetch->attr = attr;
    if (wanted->count == 0 || rh_i_cache_rows(fill->cache, attr))
        return RH_OK;

    rh_i_cache_type *cached = &fill->cache->types[type->index];
    rh_i_buffer *ids = &fill->ids[type->index];
    rh_status status = cached->words ? RH_OK : mark_nodes(cached, wanted, ids);
    if (status != RH_OK)
        return status;
    fetch->ids = (const rh_id *)ids->data;
    fetch->count = ids->size / sizeof(rh_id);
    fetch->rows = cached->rows[attr->index] =
        rh_i_alloc_aligned(fetch->count, attr->info.row_bytes);
    return fetch->rows ? RH_OK : RH_ERR_NOMEM;
}

static rh_status plan_filling(filling *fill, int types, const rh_fetch *wanted, size_t count)
{
    fill->cache = rh_i_alloc(1, sizeof *fill->cache + (size_t)types * sizeof(rh_i_cache_type));
    fill->fetches = rh_i_alloc(count, sizeof *fill->fetches);
    fill->ids = rh_i_alloc((size_t)types, sizeof *fill->ids);
    if (!fill->cache || !fill->fetches || !fill->ids)
        return RH_ERR_NOMEM;
    fill->cache->type_count = types;
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < count; i++)
        status = add_fetch(fill, &wanted[i]);
    return status;
}

rh_status rh_i_cache_create(rh_graph *graph, rh_i_channel *channel, const rh_fetch *wanted,
                            size_t count, rh_status status, rh_i_cache **out)
{
    int types = graph->schema->node_type_count;
    filling fill = {0};
    if (status == RH_OK)
        status = plan_filling(&fill, types, wanted, count);
    rh_i_lookup lookup = {graph, "filling a cache", fill.fetches, fill.count, .distinct = true};
    status = rh_i_lookup_run(channel, &lookup, status);
    if (status != RH_OK)
        rh_i_cache_destroy(&fill.cache);
    for (int type = 0; fill.ids && type < types; type++)
        rh_i_buffer_free(&fill.ids[type]);
    free(fill.ids);
    free(fill.fetches);
    *out = fill.cache;
    return status;
}

void rh_i_cache_destroy(rh_i_cache **cache)
{
    for (int type = 0; *cache && type < (*cache)->type_count; type++) {
        rh_i_cache_type *cached = &(*cache)->types[type];
        for (int index = 0; index < cached->attr_count; index++)
            free(cached->rows[index]);
        free(cached->rows);
        free(cached->words);
    }
    free(*cache);
    *cache = NULL;
}
