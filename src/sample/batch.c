#include "sample/batch.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "store/graph/graph.h"

enum { MAX_IDLE = 16 };

struct rh_i_batch_pool {
    rh_schema *schema; /* A copy, since batches outlive the graph. */
    int seed_type;
    int hops;
    rh_subgraph subgraph;
    size_t attr_count;
    pthread_mutex_t mutex; /* Guards the rest. */
    rh_batch *idle;
    int idle_count;
    size_t lent;
    bool closed;
};

static void free_batch(rh_batch *batch)
{
    const rh_i_batch_pool *pool = batch->pool;
    for (int i = 0; batch->types && i < pool->schema->type_count; i++) {
        rh_i_batch_type *type = &batch->types[i];
        rh_i_buffer_free(&type->ids);
        rh_i_buffer_free(&type->trees);
        rh_i_buffer_free(&type->ends);
        rh_i_buffer_free(&type->row_ptr);
        rh_i_buffer_free(&type->addresses);
        rh_i_buffer_free(&type->mirrored);
        free(type->num_sampled);
    }
    for (size_t i = 0; batch->rows && i < pool->attr_count; i++)
        rh_i_buffer_free(&batch->rows[i]);
    rh_i_buffer_free(&batch->input_id);
    rh_i_buffer_free(&batch->seed_times);
    rh_i_buffer_free(&batch->link_ends);
    rh_i_buffer_free(&batch->labels);
    rh_i_buffer_free(&batch->fetches);
    free(batch->types);
    free(batch->rows);
    free(batch);
}

/* Even an empty array has an address. */
static bool init_type(rh_i_batch_type *type, rh_kind kind, int hops)
{
    type->num_sampled = rh_i_alloc((size_t)hops + 1, sizeof *type->num_sampled);
    return type->num_sampled && rh_i_buffer_reset(&type->ids, 0, 1) &&
           rh_i_buffer_reset(kind == RH_NODE ? &type->trees : &type->ends, 0, 1);
}

static rh_batch *new_batch(rh_i_batch_pool *pool)
{
    rh_batch *batch = rh_i_alloc(1, sizeof *batch);
    if (!batch)
        return NULL;
    batch->pool = pool;
    batch->types = rh_i_alloc((size_t)pool->schema->type_count, sizeof *batch->types);
    batch->rows = batch->types ? rh_i_alloc(pool->attr_count, sizeof *batch->rows) : NULL;
    bool whole = batch->rows != NULL;
    for (int i = 0; whole && i < pool->schema->type_count; i++)
        whole = init_type(&batch->types[i], pool->schema->types[i].info.kind, pool->hops);
    if (whole)
        return batch;
    free_batch(batch);
    return NULL;
}

static void clear(rh_batch *batch)
{
    const rh_i_batch_pool *pool = batch->pool;
    batch->info = (rh_batch_info){.hops = pool->hops,
                                  .seed_type = pool->schema->types[pool->seed_type].info.name};
    batch->links = (rh_batch_links){0};
    batch->failure.status = RH_OK;
    for (int i = 0; i < pool->schema->type_count; i++) {
        rh_i_batch_type *type = &batch->types[i];
        type->ids.size = type->trees.size = type->ends.size = 0;
        type->row_ptr.size = type->addresses.size = type->mirrored.size = 0;
        memset(type->num_sampled, 0, ((size_t)pool->hops + 1) * sizeof *type->num_sampled);
    }
}

rh_status rh_i_batch_pool_take(rh_i_batch_pool *pool, rh_batch **out)
{
    pthread_mutex_lock(&pool->mutex);
    rh_batch *batch = pool->idle;
    if (batch) {
        pool->idle = batch->next_idle;
        pool->idle_count--;
    } else {
        batch = new_batch(pool);
    }
    pool->lent += batch != NULL;
    pthread_mutex_unlock(&pool->mutex);
    if (!batch)
        return RH_ERR_NOMEM;
    clear(batch);
    *out = batch;
    return RH_OK;
}

/* Unlock a pool, after freeing whatever it no longer needs, which may be itself. */
static void trim_and_unlock(rh_i_batch_pool *pool)
{
    for (; pool->idle_count > (pool->closed ? 0 : MAX_IDLE); pool->idle_count--) {
        rh_batch *batch = pool->idle;
        pool->idle = batch->next_idle;
        free_batch(batch);
    }
    bool finished = pool->closed && pool->lent == 0;
    pthread_mutex_unlock(&pool->mutex);
    if (!finished)
        return;
    pthread_mutex_destroy(&pool->mutex);
    rh_i_schema_destroy(&pool->schema);
    free(pool);
}

void rh_batch_release(rh_batch **batch)
{
    if (!batch || !*batch)
        return;
    rh_i_batch_pool *pool = (*batch)->pool;
    pthread_mutex_lock(&pool->mutex);
    (*batch)->next_idle = pool->idle;
    pool->idle = *batch;
    pool->idle_count++;
    pool->lent--;
    trim_and_unlock(pool);
    *batch = NULL;
}

void rh_i_batch_pool_close(rh_i_batch_pool **pool)
{
    if (!*pool)
        return;
    pthread_mutex_lock(&(*pool)->mutex);
    (*pool)->closed = true;
    trim_and_unlock(*pool);
    *pool = NULL;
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

rh_status rh_i_batch_pool_create(const rh_i_plan *plan, rh_i_batch_pool **out)
{
    rh_i_batch_pool *pool = rh_i_alloc(1, sizeof *pool);
    rh_status status = pool ? copy_schema(plan->graph->schema, &pool->schema) : RH_ERR_NOMEM;
    if (status != RH_OK) {
        free(pool);
        return status;
    }
    pool->seed_type = plan->seed_type->index;
    pool->hops = plan->hops;
    pool->subgraph = plan->options.subgraph;
    pool->attr_count = plan->attr_count;
    pthread_mutex_init(&pool->mutex, NULL);
    *out = pool;
    return RH_OK;
}

rh_batch_info *rh_i_batch_info(rh_batch *batch)
{
    return &batch->info;
}

int64_t *rh_i_batch_input_id(rh_batch *batch)
{
    return rh_i_int64s(&batch->input_id);
}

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
    rh_status status = rh_schema_find_type(batch->pool->schema, kind, name, &type);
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

rh_status rh_batch_get_block(const rh_batch *batch, const char *edge_type, int layer, rh_block *out)
{
    if (!out)
        return rh_i_fail(RH_ERR_ARGUMENT, "rh_batch_get_block: out is NULL");
    *out = (rh_block){0};
    const rh_i_batch_type *type = NULL;
    rh_status status = find_type(batch, RH_EDGE, edge_type, &type);
    if (status != RH_OK)
        return status;
    const rh_i_batch_pool *pool = batch->pool;
    if (pool->subgraph != RH_SUBGRAPH_DIRECTIONAL)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "%s batch has no blocks, since its edges do not belong to hops; sample a "
                         "directional subgraph",
                         pool->subgraph == RH_SUBGRAPH_INDUCED ? "an induced" : "a bidirectional");
    if (layer < 0 || layer >= pool->hops)
        return rh_i_fail(RH_ERR_RANGE, "a batch of %d hops has no block for layer %d", pool->hops,
                         layer);

    const rh_type_info *info = &pool->schema->types[type - batch->types].info;
    int hops = pool->hops - layer;
    *out = (rh_block){.num_sources = sum_of_first(batch->types[info->source].num_sampled, hops + 1),
                      .num_targets = sum_of_first(batch->types[info->target].num_sampled, hops),
                      .num_edges = sum_of_first(type->num_sampled, hops),
                      .row_ptr = rh_i_int64s(&type->row_ptr),
                      .sources = type->edges.edge_index,
                      .targets = type->edges.edge_index + type->edges.count};
    return RH_OK;
}

void *rh_batch_rows(const rh_batch *batch, size_t index)
{
    return batch && index < batch->pool->attr_count ? batch->rows[index].data : NULL;
}
