#include "sample/batch.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "store/graph/graph.h"

const rh_batch_info *rh_batch_describe(const rh_batch *batch)
{
    return batch ? &batch->info : NULL;
}

static rh_status find_type(const rh_batch *batch, rh_kind kind, const char *name,
                           const rh_i_batch_type **out)
{
    if (!batch)
        return rh_i_fail(RH_ERR_ARGUMENT, "the batch is NULL");
    const rh_type_info *type = NULL;
    rh_status status = rh_schema_find_type(batch->layout->schema, kind, name, &type);
    if (status == RH_OK)
        *out = &batch->types[type->index];
    return status;
}

rh_status rh_batch_get_nodes(const rh_batch *batch, const char *type, const rh_batch_nodes **out)
{
    if (!out)
        return rh_i_fail(RH_ERR_ARGUMENT, "rh_batch_get_nodes: out is NULL");
    const rh_i_batch_type *found = NULL;
    rh_status status = find_type(batch, RH_NODE, type, &found);
    *out = found ? &found->nodes : NULL;
    return status;
}

rh_status rh_batch_get_edges(const rh_batch *batch, const char *type, const rh_batch_edges **out)
{
    if (!out)
        return rh_i_fail(RH_ERR_ARGUMENT, "rh_batch_get_edges: out is NULL");
    const rh_i_batch_type *found = NULL;
    rh_status status = find_type(batch, RH_EDGE, type, &found);
    *out = found ? &found->edges : NULL;
    return status;
}

static int64_t sum_of_first(const int64_t *counts, int count)
{
    int64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += counts[i];
    return sum;
}

static const char *why_no_blocks(const rh_sampler_options *options)
{
    if (options->draw == RH_DRAW_PPR)
        return "a batch of the draw ppr has no blocks, since it takes nodes and not edges";
    if (options->subgraph == RH_SUBGRAPH_INDUCED)
        return "an induced batch has no blocks, since its edges do not belong to hops; sample a "
               "directional subgraph";
    if (options->subgraph == RH_SUBGRAPH_BIDIRECTIONAL)
        return "a bidirectional batch has no blocks, since its edges do not belong to hops; sample "
               "a directional subgraph";
    if (options->direction == RH_DIRECTION_OUT)
        return "a batch of the direction out has no blocks, since its edges lead away from the "
               "seeds; sample in-edges";
    return NULL;
}

rh_status rh_batch_get_block(const rh_batch *batch, const char *edge_type, int layer, rh_block *out)
{
    if (!out)
        return rh_i_fail(RH_ERR_ARGUMENT, "rh_batch_get_block: out is NULL");
    *out = (rh_block){0};
    const rh_i_batch_type *type = NULL;
    rh_status status = find_type(batch, RH_EDGE, edge_type, &type);
    if (status != RH_OK)
        return status;
    const rh_i_batch_layout *layout = batch->layout;
    if (layout->no_blocks)
        return rh_i_fail(RH_ERR_ARGUMENT, "%s", layout->no_blocks);
    if (layer < 0 || layer >= layout->hops)
        return rh_i_fail(RH_ERR_RANGE, "a batch of %d hops has no block for layer %d", layout->hops,
                         layer);

    const rh_type_info *info = &layout->schema->types[type - batch->types].info;
    int hops = layout->hops - layer;
    *out = (rh_block){.num_sources = sum_of_first(batch->types[info->source].num_sampled, hops + 1),
                      .num_targets = sum_of_first(batch->types[info->target].num_sampled, hops),
                      .num_edges = sum_of_first(type->num_sampled, hops),
                      .row_ptr = rh_i_int64s(&type->row_ptr),
                      .sources = type->edges.edge_index,
                      .targets = type->edges.edge_index + type->edges.count};
    return RH_OK;
}

void rh_i_batch_show_pairs(const rh_i_plan *plan, rh_batch *batch)
{
    for (int i = 0; plan->ppr_count != 0 && i < plan->graph->schema->node_type_count; i++) {
        rh_i_batch_type *type = &batch->types[i];
        type->nodes.ppr_index = rh_i_int64s(&type->pairs);
        type->nodes.ppr_score = (const float *)type->scores.data;
        type->nodes.ppr_count = (int64_t)(type->scores.size / sizeof(float));
    }
    for (int i = 0; i < plan->label_type_count; i++) {
        rh_i_batch_type *type = &batch->types[plan->label_types[i]];
        type->edges.label_count = (int64_t)(type->pairs.size / sizeof(int64_t) / RH_I_LABEL_ROWS);
        type->edges.edge_label_index = rh_i_int64s(&type->pairs);
        type->edges.label_id = rh_i_int64s(&type->pairs) + 2 * type->edges.label_count;
    }
}

void *rh_batch_rows(const rh_batch *batch, size_t index)
{
    return batch && index < batch->layout->attr_count ? batch->rows[index].data : NULL;
}

/* The most batches, and buffers of each slot, that wait to be used again: as many as the default
 * prefetch and its caller give back at the end of an epoch. */
enum { MAX_SPARE = 3 };

/* A slot is the place of an array that may be detached: these of each type, and then the rows. */
enum { IDS, TREES, ENDS, ROW_PTR, DEGREES, FETCHED, TYPE_SLOTS };

typedef struct spare_list {
    rh_i_buffer buffers[MAX_SPARE];
    int count;
} spare_list;

struct rh_i_batch_pool {
    rh_i_batch_layout layout;
    size_t slot_count;
    rh_allocator allocator; /* For the slots; zeroed if there is none. */
    /* Guards the rest. Nothing is allocated or freed under it. */
    pthread_mutex_t mutex;
    rh_batch *batches[MAX_SPARE];
    int batch_count;
    spare_list *spares; /* By slot. */
    size_t users;       /* The sampler, and the batches and arrays that are out. */
    bool closed;
};

struct rh_batch_array {
    rh_i_batch_pool *pool;
    size_t slot;
    rh_i_buffer buffer;
};

static rh_i_buffer *buffer_in(rh_batch *batch, size_t slot)
{
    size_t first_rows = TYPE_SLOTS * (size_t)batch->layout->schema->type_count;
    if (slot >= first_rows)
        return &batch->rows[slot - first_rows];
    rh_i_batch_type *type = &batch->types[slot / TYPE_SLOTS];
    rh_i_buffer *const buffers[TYPE_SLOTS] = {
        [IDS] = &type->ids,         [TREES] = &type->trees,     [ENDS] = &type->ends,
        [ROW_PTR] = &type->row_ptr, [DEGREES] = &type->degrees, [FETCHED] = &type->fetched};
    return buffers[slot % TYPE_SLOTS];
}

static void free_batch(rh_batch *batch)
{
    for (size_t slot = 0; batch->rows && slot < batch->pool->slot_count; slot++)
        rh_i_buffer_free(buffer_in(batch, slot));
    for (int i = 0; batch->types && i < batch->layout->schema->type_count; i++) {
        rh_i_buffer_free(&batch->types[i].addresses);
        rh_i_buffer_free(&batch->types[i].mirrored);
        rh_i_buffer_free(&batch->types[i].fetched_ids);
        rh_i_buffer_free(&batch->types[i].pairs);
        rh_i_buffer_free(&batch->types[i].scores);
        free(batch->types[i].num_sampled);
    }
    rh_i_buffer_free(&batch->input_id);
    rh_i_buffer_free(&batch->seed_times);
    rh_i_buffer_free(&batch->link_ends);
    rh_i_buffer_free(&batch->labels);
    rh_i_buffer_free(&batch->relations);
    rh_i_buffer_free(&batch->fetches);
    free(batch->types);
    free(batch->rows);
    free(batch);
}

static rh_batch *new_batch(rh_i_batch_pool *pool)
{
    const rh_i_batch_layout *layout = &pool->layout;
    rh_batch *batch = rh_i_alloc(1, sizeof *batch);
    if (!batch)
        return NULL;
    batch->pool = pool;
    batch->layout = layout;
    batch->types = rh_i_alloc((size_t)layout->schema->type_count, sizeof *batch->types);
    batch->rows = batch->types ? rh_i_alloc(layout->attr_count, sizeof *batch->rows) : NULL;
    bool whole = batch->rows != NULL;
    for (int i = 0; whole && i < layout->schema->type_count; i++) {
        batch->types[i].num_sampled = rh_i_alloc((size_t)layout->hops + 1, sizeof(int64_t));
        whole = batch->types[i].num_sampled != NULL;
    }
    if (whole)
        return batch;
    free_batch(batch);
    return NULL;
}

/* Even an empty array gets an address. */
static rh_status clear(rh_batch *batch)
{
    const rh_i_batch_layout *layout = batch->layout;
    batch->info = (rh_batch_info){.hops = layout->hops,
                                  .seed_type = layout->schema->types[layout->seed_type].info.name};
    batch->links = (rh_batch_links){0};
    batch->failure.status = RH_OK;
    batch->last_detached = 0;
    for (int i = 0; i < layout->schema->type_count; i++) {
        rh_i_batch_type *type = &batch->types[i];
        type->trees.size = type->ends.size = type->pairs.size = type->scores.size = 0;
        type->row_ptr.size = type->addresses.size = type->mirrored.size = 0;
        memset(type->num_sampled, 0, ((size_t)layout->hops + 1) * sizeof *type->num_sampled);
        bool is_node = layout->schema->types[i].info.kind == RH_NODE;
        if (!rh_i_buffer_reset(&type->ids, 0, 1) ||
            !rh_i_buffer_reset(is_node ? &type->trees : &type->ends, 0, 1))
            return RH_ERR_NOMEM;
    }
    return RH_OK;
}

/* Put spare buffers where arrays were detached, and count the batch as out. */
static void refill(rh_i_batch_pool *pool, rh_batch *batch)
{
    pthread_mutex_lock(&pool->mutex);
    for (size_t slot = 0; slot < pool->slot_count; slot++) {
        spare_list *spare = &pool->spares[slot];
        rh_i_buffer *buffer = buffer_in(batch, slot);
        if (!buffer->data && spare->count > 0)
            *buffer = spare->buffers[--spare->count];
        else if (!buffer->data && pool->allocator.allocate)
            buffer->allocator = &pool->allocator;
    }
    pool->users++;
    pthread_mutex_unlock(&pool->mutex);
}

rh_status rh_i_batch_pool_take(rh_i_batch_pool *pool, rh_batch **out)
{
    pthread_mutex_lock(&pool->mutex);
    rh_batch *batch = pool->batch_count > 0 ? pool->batches[--pool->batch_count] : NULL;
    pthread_mutex_unlock(&pool->mutex);
    if (!batch)
        batch = new_batch(pool);
    if (!batch)
        return RH_ERR_NOMEM;
    refill(pool, batch);
    rh_status status = clear(batch);
    if (status != RH_OK)
        rh_batch_release(&batch);
    *out = batch;
    return status;
}

static void free_pool(rh_i_batch_pool *pool)
{
    pthread_mutex_destroy(&pool->mutex);
    rh_i_schema_destroy(&pool->layout.schema);
    free(pool->spares);
    free(pool);
}

static void drop_user(rh_i_batch_pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    bool was_last = --pool->users == 0;
    pthread_mutex_unlock(&pool->mutex);
    if (was_last)
        free_pool(pool);
}

void rh_batch_release(rh_batch **batch)
{
    if (!batch || !*batch)
        return;
    rh_i_batch_pool *pool = (*batch)->pool;
    pthread_mutex_lock(&pool->mutex);
    bool kept = !pool->closed && pool->batch_count < MAX_SPARE;
    if (kept)
        pool->batches[pool->batch_count++] = *batch;
    pthread_mutex_unlock(&pool->mutex);
    if (!kept)
        free_batch(*batch);
    drop_user(pool);
    *batch = NULL;
}

/* Starting near the last one found makes taking all the arrays in order cost one pass. */
static bool find_slot(rh_batch *batch, const void *data, size_t *slot)
{
    size_t first = batch->last_detached - rh_i_min(batch->last_detached, TYPE_SLOTS);
    for (size_t i = 0; i < batch->pool->slot_count; i++) {
        *slot = (first + i) % batch->pool->slot_count;
        if (buffer_in(batch, *slot)->data == data)
            return true;
    }
    return false;
}

rh_status rh_batch_detach(rh_batch *batch, const void *data, rh_batch_array **out)
{
    if (out)
        *out = NULL;
    if (!batch || !data || !out)
        return rh_i_fail(RH_ERR_ARGUMENT, "rh_batch_detach: %s is NULL",
                         !batch  ? "batch"
                         : !data ? "data"
                                 : "out");
    size_t slot = 0;
    if (!find_slot(batch, data, &slot))
        return rh_i_fail(RH_ERR_ARGUMENT, "rh_batch_detach: data is not the start of an array "
                                          "that can be detached, or has been already");
    rh_batch_array *array = rh_i_alloc(1, sizeof *array);
    if (!array)
        return RH_ERR_NOMEM;
    *array = (rh_batch_array){batch->pool, slot, *buffer_in(batch, slot)};
    *buffer_in(batch, slot) = (rh_i_buffer){0};
    batch->last_detached = slot;
    pthread_mutex_lock(&batch->pool->mutex);
    batch->pool->users++;
    pthread_mutex_unlock(&batch->pool->mutex);
    *out = array;
    return RH_OK;
}

void rh_batch_array_release(rh_batch_array **array)
{
    if (!array || !*array)
        return;
    rh_i_batch_pool *pool = (*array)->pool;
    spare_list *spare = &pool->spares[(*array)->slot];
    pthread_mutex_lock(&pool->mutex);
    bool kept = !pool->closed && spare->count < MAX_SPARE;
    if (kept)
        spare->buffers[spare->count++] = (*array)->buffer;
    pthread_mutex_unlock(&pool->mutex);
    if (!kept)
        rh_i_buffer_free(&(*array)->buffer);
    drop_user(pool);
    free(*array);
    *array = NULL;
}

void rh_i_batch_pool_close(rh_i_batch_pool **handle)
{
    rh_i_batch_pool *pool = *handle;
    if (!pool)
        return;
    pthread_mutex_lock(&pool->mutex);
    pool->closed = true; /* Nothing joins the spares after this. */
    pthread_mutex_unlock(&pool->mutex);
    for (int i = 0; i < pool->batch_count; i++)
        free_batch(pool->batches[i]);
    for (size_t slot = 0; slot < pool->slot_count; slot++)
        for (int i = 0; i < pool->spares[slot].count; i++)
            rh_i_buffer_free(&pool->spares[slot].buffers[i]);
    drop_user(pool);
    *handle = NULL;
}

static rh_status copy_schema(const rh_schema *schema, rh_schema **out)
{
    rh_i_buffer packed = {0};
    rh_status status = rh_i_schema_pack(schema, &packed);
    if (status == RH_OK)
        status = rh_i_schema_unpack(&(rh_i_bytes){packed.data, packed.size}, out);
    rh_i_buffer_free(&packed);
    return status;
}

rh_status rh_i_batch_pool_create(const rh_i_plan *plan, const rh_allocator *allocator,
                                 rh_i_batch_pool **out)
{
    rh_i_batch_pool *pool = rh_i_alloc(1, sizeof *pool);
    if (!pool)
        return RH_ERR_NOMEM;
    *pool =
        (rh_i_batch_pool){.layout = {.seed_type = plan->seed_type->index,
                                     .hops = plan->hops,
                                     .no_blocks = why_no_blocks(&plan->options),
                                     .attr_count = plan->attr_count},
                          .slot_count = TYPE_SLOTS * (size_t)plan->type_count + plan->attr_count,
                          .allocator = allocator ? *allocator : (rh_allocator){0},
                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                          .users = 1};
    pool->spares = rh_i_alloc(pool->slot_count, sizeof *pool->spares);
    rh_status status =
        pool->spares ? copy_schema(plan->graph->schema, &pool->layout.schema) : RH_ERR_NOMEM;
    if (status == RH_OK)
        *out = pool;
    else
        free_pool(pool);
    return status;
}

enum { WORD_BITS = 64 };

rh_status rh_i_omitted_index(rh_i_omitted *omitted, int64_t node_count)
{
    if (omitted->ids.size == 0)
        return RH_OK;
    omitted->bits = rh_i_alloc(rh_i_divide_up((size_t)node_count, WORD_BITS), sizeof(uint64_t));
    if (!omitted->bits)
        return RH_ERR_NOMEM;
    const rh_id *ids = rh_i_int64s(&omitted->ids);
    for (size_t i = 0; i < omitted->ids.size / sizeof *ids; i++)
        omitted->bits[ids[i] / WORD_BITS] |= UINT64_C(1) << (ids[i] % WORD_BITS);
    return RH_OK;
}

rh_status rh_i_omitted_filter(const rh_i_omitted *omitted, rh_i_batch_type *type)
{
    if (!omitted->bits)
        return RH_OK;
    size_t count = rh_i_batch_count(type);
    int64_t *positions = rh_i_buffer_reset(&type->fetched, count, sizeof *positions);
    rh_id *ids = rh_i_buffer_reset(&type->fetched_ids, count, sizeof *ids);
    if (!positions || !ids)
        return RH_ERR_NOMEM;
    int64_t kept = 0;
    for (size_t i = 0; i < count; i++) { /* With no branch, since none could be predicted. */
        rh_id id = rh_i_int64s(&type->ids)[i];
        positions[kept] = (int64_t)i;
        ids[kept] = id;
        kept += !(omitted->bits[id / WORD_BITS] >> (id % WORD_BITS) & 1);
    }
    type->nodes.fetched = positions;
    type->nodes.fetched_count = kept;
    return RH_OK;
}
