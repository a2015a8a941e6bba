/* Creating, writing, dropping and saving attributes. */
#include <rankhop/results.h>

#include <stdlib.h>

#include "base/hash.h"
#include "format/export.h"
#include "store/graph/attrs.h"
#include "store/graph/rows.h"
#include "store/lookup/lookup.h"
#include "store/mutable/mutable_attr.h"
#include "store/route/inquiry.h"

typedef struct table_inquiry {
    rh_i_inquiry base;
    const rh_attr *attr;
    rh_i_item_list list;
    const void *rows; /* To be put. */
} table_inquiry;

static rh_i_signature signature_of(const char *call, const rh_attr *attr)
{
    if (!attr)
        return (rh_i_signature){.call = call};
    return (rh_i_signature){call, attr->info.name, attr->tag ^ attr->graph->digest};
}

static rh_status plan(void *user, int phase)
{
    (void)phase;
    table_inquiry *inquiry = user;
    return rh_i_router_add(inquiry->base.router, &inquiry->list);
}

static rh_status pack(void *user, const rh_i_slice *slice, rh_i_buffer *request)
{
    const table_inquiry *inquiry = user;
    const rh_attr *attr = inquiry->attr;
    rh_i_mutable_key key = rh_i_mutable_key_of(attr);
    rh_status status = rh_i_buffer_append(request, &key, sizeof key);
    if (status != RH_OK || inquiry->list.op != RH_I_OP_MUTABLE_PUT)
        return status;
    void *out = rh_i_buffer_extend(request, slice->count, key.row_bytes);
    if (!out)
        return RH_ERR_NOMEM;
    rh_i_rows_move(&(rh_i_move){&attr->info, attr->stored, slice->count, inquiry->rows,
                                rh_i_slice_items(slice), .to = out});
    return RH_OK;
}

static rh_status ask_tables(const char *call, const rh_attr *attr, rh_i_item_list list,
                            const void *rows, rh_status status)
{
    static const rh_i_router_steps steps = {.plan = plan, .pack = pack};
    table_inquiry inquiry = {
        {.graph = attr->graph, .signature = signature_of(call, attr)}, attr, list, rows};
    return rh_i_inquire(&inquiry.base, &steps, status);
}

/* Have every server create or drop its table. The ranks of this role split the servers among them,
 * so one that serves tells only itself. Collective on either transport. */
static rh_status tell_servers(const char *call, const rh_attr *attr, rh_i_op op)
{
    const rh_graph *graph = attr->graph;
    const rh_world_info *world = rh_world_describe(graph->world);
    rh_i_address *servers = rh_i_alloc((size_t)graph->server_count, sizeof *servers);
    rh_i_item_list list = {op, RH_I_NO_TYPE, .addresses = servers};
    for (int server = world->rank; servers && server < graph->server_count; server += world->size)
        servers[list.count++] = rh_i_address_of(server, 0);
    rh_status status = ask_tables(call, attr, list, NULL, servers ? RH_OK : RH_ERR_NOMEM);
    free(servers);
    return rh_i_agree(rh_i_world_channel(graph->world), signature_of(call, attr), status);
}

rh_status rh_graph_create_attr(rh_graph *graph, const char *node_type, const char *name,
                               rh_dtype dtype, int ndim, const int64_t *shape, const rh_attr **out)
{
    if (out)
        *out = NULL;
    if (!graph)
        return rh_i_missing(__func__, "a graph");
    rh_attr_info info = {.name = name, .dtype = dtype, .ndim = ndim, .shape = shape};
    const rh_attr *attr = NULL;
    rh_status status = name && out && (shape || ndim <= 0)
                           ? rh_schema_find_type(graph->schema, RH_NODE, node_type, &info.type)
                           : rh_i_missing(__func__, "a name, a shape and out");
    if (status == RH_OK)
        status = rh_i_attrs_add(graph, &info, &attr);
    status = rh_i_agree(rh_i_world_channel(graph->world), signature_of(__func__, attr), status);
    if (status != RH_OK)
        return status;

    status = tell_servers(__func__, attr, RH_I_OP_MUTABLE_CREATE);
    if (status != RH_OK) {
        rh_i_failure failure;
        rh_i_failure_keep(&failure, status);
        tell_servers(__func__, attr, RH_I_OP_MUTABLE_DROP);
        return rh_i_failure_raise(&failure);
    }
    rh_i_attr_set_alive(attr, true);
    *out = attr;
    return RH_OK;
}

static rh_status check_created(const rh_attr *attr)
{
    if (attr->index >= 0)
        return rh_i_fail(RH_ERR_STATE,
                         "attribute '%s' is stored, and never changes; see rh_graph_create_attr",
                         attr->info.name);
    return rh_i_attr_check_alive(attr);
}

rh_status rh_attr_drop(const rh_attr *attr)
{
    if (!attr)
        return rh_i_missing(__func__, "an attribute");
    /* After this no rank is still reading. */
    rh_status status = rh_i_agree(rh_i_world_channel(attr->graph->world),
                                  signature_of(__func__, attr), check_created(attr));
    if (status != RH_OK)
        return status;
    rh_i_attr_set_alive(attr, false);
    return tell_servers(__func__, attr, RH_I_OP_MUTABLE_DROP);
}

rh_status rh_attr_put(const rh_attr *attr, const rh_id *ids, size_t count, const void *rows)
{
    if (!attr)
        return rh_i_missing(__func__, "an attribute");
    bool whole = count == 0 || (ids && (rows || attr->info.row_bytes == 0));
    rh_status status = whole ? check_created(attr) : rh_i_missing(__func__, "ids and rows");
    rh_i_item_list list = {RH_I_OP_MUTABLE_PUT, attr->info.type->index, count, ids,
                           .item_bytes = attr->stored->row_bytes};
    return ask_tables(__func__, attr, list, rows, status);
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
    if (!attr)
        return rh_i_missing(__func__, "an attribute");
    rh_world *world = attr->graph->world;
    size_t row_bytes = attr->info.row_bytes + sizeof(rh_id);
    saving save = {attr, rh_i_world_channel(world), signature_of(__func__, attr),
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
