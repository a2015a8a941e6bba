/* Creating, writing, dropping and saving attributes. */
#include <stdlib.h>

#include <rankhop/results.h>

#include "base/hash.h"
#include "format/export.h"
#include "store/graph/rows.h"
#include "store/lookup/lookup.h"
#include "store/mutable/mutable_attr.h"

/* An exchange about a created attribute. */
typedef struct attr_query {
    const rh_attr *attr;
    rh_i_item_list list;
    const void *rows; /* To be put. */
    rh_i_mutable_key key;
    rh_i_channel *channel; /* NULL for the world's. */
    uint64_t writes;
} attr_query;

rh_i_signature rh_i_attr_signature(const char *call, const rh_attr *attr)
{
    if (!attr)
        return (rh_i_signature){.call = call};
    return (rh_i_signature){call, attr->info.name, attr->tag ^ attr->graph->digest};
}

static rh_status run_query(const char *call, attr_query *query, const rh_i_phase *phase,
                           rh_status status)
{
    rh_graph *graph = query->attr->graph;
    query->key = rh_i_mutable_key_of(query->attr);
    query->list.args = RH_I_BYTES_OF(query->key);
    rh_i_exchange exchange =
        rh_i_graph_exchange(graph, rh_i_attr_signature(call, query->attr), phase, 1, query);
    return rh_i_exchange_run(query->channel ? query->channel : rh_i_world_channel(graph->world),
                             &exchange, status);
}

/* The ranks of this role split the servers among them, so one that serves tells only itself. */
static rh_status plan_servers(void *user, rh_i_router *router)
{
    const attr_query *query = user;
    const rh_world_info *world = rh_world_describe(query->attr->graph->world);
    return rh_i_route_servers(router, &query->list, world->rank, world->size);
}

/* Have every server create or drop its rows. Collective on either transport. */
static rh_status tell_servers(const char *call, const rh_attr *attr, const rh_i_op *op)
{
    static const rh_i_phase phase = {.plan = plan_servers};
    attr_query query = {attr, .list = {op, RH_I_NO_TYPE, .count = 1}};
    return rh_i_agree(rh_i_world_channel(attr->graph->world), rh_i_attr_signature(call, attr),
                      run_query(call, &query, &phase, RH_OK));
}

static rh_status create_attr(const char *call, rh_graph *graph, rh_kind kind, const char *type,
                             const char *name, rh_dtype dtype, int ndim, const int64_t *shape,
                             const rh_attr **out)
{
    RH_I_LOCK_CALL(rh_graph_world(graph));
    if (out)
        *out = NULL;
    if (!graph)
        return rh_i_missing(call, "a graph");
    rh_attr_info info = {.name = name, .dtype = dtype, .ndim = ndim, .shape = shape};
    const rh_attr *attr = NULL;
    rh_status status = name && out && (shape || ndim <= 0)
                           ? rh_schema_find_type(graph->schema, kind, type, &info.type)
                           : rh_i_missing(call, "a name, a shape and out");
    if (status == RH_OK)
        status = rh_i_attrs_add(graph, &info, &attr);
    status = rh_i_agree(rh_i_world_channel(graph->world), rh_i_attr_signature(call, attr), status);
    if (status != RH_OK)
        return status;

    status = tell_servers(call, attr, &rh_i_op_mutable_create);
    if (status != RH_OK) {
        rh_i_failure failure;
        rh_i_failure_keep(&failure, status);
        tell_servers(call, attr, &rh_i_op_mutable_drop);
        return rh_i_failure_raise(&failure);
    }
    rh_i_attr_set_alive(attr, true);
    *out = attr;
    return RH_OK;
}

rh_status rh_graph_create_attr(rh_graph *graph, const char *node_type, const char *name,
                               rh_dtype dtype, int ndim, const int64_t *shape, const rh_attr **out)
{
    return create_attr(__func__, graph, RH_NODE, node_type, name, dtype, ndim, shape, out);
}

rh_status rh_graph_create_edge_attr(rh_graph *graph, const char *edge_type, const char *name,
                                    rh_dtype dtype, int ndim, const int64_t *shape,
                                    const rh_attr **out)
{
    return create_attr(__func__, graph, RH_EDGE, edge_type, name, dtype, ndim, shape, out);
}

rh_status rh_i_attr_check_created(const rh_attr *attr)
{
    if (attr->index >= 0)
        return rh_i_fail(RH_ERR_STATE,
                         "attribute '%s' is stored, and never changes; see rh_graph_create_attr",
                         attr->info.name);
    return rh_i_attr_check_alive(attr);
}

rh_status rh_attr_drop(const rh_attr *attr)
{
    RH_I_LOCK_CALL(attr ? attr->graph->world : NULL);
    if (!attr)
        return rh_i_missing(__func__, "an attribute");
    /* After this no rank is still reading. */
    rh_status status =
        rh_i_agree(rh_i_world_channel(attr->graph->world), rh_i_attr_signature(__func__, attr),
                   rh_i_attr_check_created(attr));
    if (status != RH_OK)
        return status;
    rh_i_attr_set_alive(attr, false);
    return tell_servers(__func__, attr, &rh_i_op_mutable_drop);
}

static rh_status plan_put(void *user, rh_i_router *router)
{
    return rh_i_route(router, &((attr_query *)user)->list);
}

static rh_status pack_rows(void *user, const rh_i_slice *slice, rh_i_buffer *request)
{
    const attr_query *query = user;
    void *out = rh_i_buffer_extend(request, slice->count, query->key.row_bytes);
    if (!out)
        return RH_ERR_NOMEM;
    rh_i_rows_move(&(rh_i_move){&query->attr->info, query->attr->stored, slice->count, query->rows,
                                rh_i_slice_items(slice), .to = out});
    return RH_OK;
}

rh_status rh_attr_put(const rh_attr *attr, const rh_id *ids, size_t count, const void *rows)
{
    static const rh_i_phase phase = {plan_put, .pack = pack_rows};
    RH_I_LOCK_EXCHANGE(attr ? attr->graph->world : NULL);
    if (!attr)
        return rh_i_missing(__func__, "an attribute");
    bool whole = count == 0 || (ids && (rows || attr->info.row_bytes == 0));
    rh_status status =
        whole ? rh_i_attr_check_created(attr) : rh_i_missing(__func__, "ids and rows");
    rh_i_item_list list = {&rh_i_op_mutable_put, attr->info.type->index, count, ids,
                           .item_bytes = attr->stored->row_bytes};
    rh_i_address *addresses = NULL;
    if (status == RH_OK && attr->info.type->kind == RH_EDGE) {
        status = rh_i_locate_edges(attr, __func__, ids, count, &addresses);
        list.ids = NULL;
        list.addresses = addresses;
    }
    status = run_query(__func__, &(attr_query){attr, list, .rows = rows}, &phase, status);
    free(addresses);
    if (status == RH_OK)
        ++*rh_i_attr_puts(attr);
    return status;
}

static rh_status plan_every_server(void *user, rh_i_router *router)
{
    return rh_i_route_servers(router, &((attr_query *)user)->list, 0, 1);
}

static rh_status add_writes(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    (void)slice;
    const uint64_t *writes = rh_i_bytes_take(&reply, 1, sizeof *writes);
    ((attr_query *)user)->writes += writes ? *writes : 0;
    return writes ? RH_OK : RH_ERR_FORMAT;
}

rh_status rh_i_attr_count_writes(const rh_attr *attr, rh_i_channel *channel, uint64_t *writes)
{
    static const rh_i_phase phase = {plan_every_server, .unpack = add_writes};
    if (rh_i_channel_is_collective(channel)) {
        *writes += *rh_i_attr_puts(attr);
        return RH_OK;
    }
    attr_query query = {
        attr, {&rh_i_op_mutable_writes, RH_I_NO_TYPE, .count = 1}, .channel = channel};
    rh_status status = run_query("rh_loader_next", &query, &phase, RH_OK);
    *writes += query.writes;
    return status;
}

/* Rank 0 looks up one block of rows after another, and writes them. */
typedef struct saving {
    const rh_attr *attr;
    rh_i_channel *channel;
    rh_i_signature signature;
    size_t block_rows;
    rh_i_export *file; /* NULL on the other ranks, as are the two below. */
    rh_id *ids;
    void *rows;
} saving;

static rh_status begin_file(saving *save, const char *path)
{
    save->ids = rh_i_alloc_aligned(save->block_rows, sizeof *save->ids);
    save->rows = rh_i_alloc_aligned(save->block_rows, save->attr->info.row_bytes);
    if (!save->ids || !save->rows)
        return RH_ERR_NOMEM;
    return rh_i_export_begin(path, &save->attr->info, &save->file);
}

/* The agreement after each block keeps any one wait short, however long the file. */
static rh_status save_block(saving *save, rh_id first, size_t count)
{
    rh_fetch fetch = {save->attr, save->ids, save->file ? count : 0, save->rows};
    for (size_t i = 0; i < fetch.count; i++)
        save->ids[i] = first + (rh_id)i;
    rh_i_lookup lookup = {save->attr->graph, save->signature.call, &fetch, 1, .distinct = true};
    rh_status status = rh_i_lookup_run(save->channel, &lookup, RH_OK);
    if (status == RH_OK && save->file)
        status = rh_i_export_append(save->file, save->rows, count);
    return rh_i_agree(save->channel, save->signature, status);
}

static rh_status save_rows(saving *save)
{
    size_t count = (size_t)save->attr->info.type->count;
    for (size_t first = 0; first < count; first += save->block_rows) {
        rh_status status =
            save_block(save, (rh_id)first, rh_i_min(save->block_rows, count - first));
        if (status != RH_OK)
            return status;
    }
    /* Syncing a large file takes about as long as loading one. */
    rh_i_channel_set_deadline(save->channel, RH_TIMEOUT_OPEN);
    rh_status status = rh_i_agree(save->channel, save->signature,
                                  save->file ? rh_i_export_publish(save->file) : RH_OK);
    rh_i_channel_set_deadline(save->channel, RH_TIMEOUT_WAIT);
    return status;
}

rh_status rh_attr_save(const rh_attr *attr, const char *path)
{
    RH_I_LOCK_CALL(attr ? attr->graph->world : NULL);
    if (!attr)
        return rh_i_missing(__func__, "an attribute");
    rh_world *world = attr->graph->world;
    size_t row_bytes = attr->info.row_bytes + sizeof(rh_id);
    saving save = {attr, rh_i_world_channel(world), rh_i_attr_signature(__func__, attr),
                   .block_rows = rh_i_max(rh_i_world_round_bytes(world) / row_bytes, 1)};
    save.signature.digest = rh_i_hash_text(save.signature.digest + attr->info.dtype, path);

    rh_status status = path ? rh_i_attr_check_alive(attr) : rh_i_missing(__func__, "a path");
    if (status == RH_OK && rh_world_describe(world)->rank == 0)
        status = begin_file(&save, path);
    status = rh_i_agree(save.channel, save.signature, status);
    if (status == RH_OK)
        status = save_rows(&save);
    rh_i_export_destroy(&save.file);
    free(save.ids);
    free(save.rows);
    return status;
}
