/* Storing a created attribute in a data set, as a revision of it. The ranks take the parts in turn,
 * and look their rows up. So compute ranks can do it, and the data set may have other parts than
 * the graph. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <rankhop/results.h>

#include "format/dataset.h"
#include "format/writer.h"
#include "store/build/schema_copy.h"
#include "store/build/transfer.h"
#include "store/lookup/lookup.h"
#include "world/coll/shared_output.h"

enum { BLOCK_BYTES = 4 << 20 };

typedef struct storing {
    const rh_attr *attr;
    rh_attr_info info; /* The attribute's, with the name that it is to have. */
    rh_i_peers peers;
    rh_dataset *base;
    rh_schema *schema; /* The revision's. */
    rh_i_slot slot;
    rh_i_writer *writer;
    size_t block_rows;
    rh_id *ids;
    void *rows;
} storing;

static rh_status find_place(storing *store, bool replace)
{
    const rh_attr_info *info = &store->info;
    const rh_dataset *base = store->base;
    const rh_type_info *type = NULL;
    rh_status status = rh_schema_find_type(base->schema, info->type->kind, info->type->name, &type);
    if (status != RH_OK)
        return rh_i_fail(status, "in %s, %s", base->path, rh_last_error());
    if (type->count != info->type->count)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "%s has %" PRId64 " %s of type '%s', but the graph has %" PRId64,
                         base->path, type->count, type->kind == RH_NODE ? "nodes" : "edges",
                         type->name, info->type->count);
    int index = rh_i_schema_attr_index(base->schema, type->index, info->name);
    if (index >= 0 && !replace)
        return rh_i_fail(RH_ERR_EXISTS,
                         "%s already has an attribute '%s' of type '%s'; set replace to replace it",
                         base->path, info->name, type->name);
    store->slot = (rh_i_slot){type->index, RH_I_ATTR, index >= 0 ? index : type->attr_count};
    return RH_OK;
}

static rh_status begin_storing(storing *store, const char *path, bool replace)
{
    const rh_attr_info *info = &store->info;
    if (store->attr->index >= 0)
        return rh_i_fail(RH_ERR_STATE, "attribute '%s' is stored already", store->attr->info.name);
    rh_status status = rh_i_attr_check_alive(store->attr);
    if (status == RH_OK)
        status = rh_dataset_open(path, &store->base);
    if (status == RH_OK)
        status = find_place(store, replace);
    if (status == RH_OK)
        status = rh_i_schema_copy_with(store->base->schema, info, 1, &store->schema);
    if (status != RH_OK)
        return status;
    store->block_rows = rh_i_min(rh_i_divide_up(BLOCK_BYTES, info->row_bytes + sizeof(rh_id)),
                                 (size_t)info->type->count);
    store->ids = rh_i_alloc_aligned(store->block_rows, sizeof *store->ids);
    store->rows = rh_i_alloc_aligned(store->block_rows, info->row_bytes);
    return store->ids && store->rows ? RH_OK : RH_ERR_NOMEM;
}

static size_t rows_in(const storing *store, int part)
{
    return part < store->schema->part_count
               ? (size_t)rh_i_schema_counts(store->schema, part)[store->slot.type]
               : 0;
}

static rh_status write_block(const storing *store, int part, rh_i_ids ids, size_t first)
{
    const size_t left = rows_in(store, part) - rh_i_min(first, rows_in(store, part));
    const rh_fetch fetch = {store->attr, store->ids, rh_i_min(left, store->block_rows),
                            store->rows};
    for (size_t i = 0; i < fetch.count; i++)
        store->ids[i] = (rh_id)rh_i_ids_at(ids, first + i);
    const rh_i_lookup lookup = {store->attr->graph, store->peers.signature.call, &fetch, 1,
                                .distinct = true};
    rh_status status = rh_i_lookup_run(store->peers.channel, &lookup, RH_OK);
    return status == RH_OK ? rh_i_writer_append(store->writer, part, store->slot, store->rows,
                                                fetch.count * store->attr->info.row_bytes)
                           : status;
}

/* Write one part on each rank, from first_part on. All make as many lookups as the largest needs.
 */
static rh_status write_parts(const storing *store, int first_part)
{
    const int part = first_part + store->peers.rank;
    const bool exists = part < store->schema->part_count;
    size_t most = 0;
    for (int rank = 0; rank < store->peers.size; rank++)
        most = rh_i_max(most, rows_in(store, first_part + rank));
    rh_i_arena *arena = NULL;
    rh_i_ids ids = {NULL, rh_i_is_wide(store->attr->info.type->count)};
    rh_status status = exists ? rh_i_writer_start(store->writer, part) : RH_OK;
    if (status == RH_OK && exists)
        status = rh_i_dataset_map_array(
            store->base, part, (rh_i_slot){store->slot.type, RH_I_IDS, 0}, &arena, &ids.data);
    for (size_t first = 0; status == RH_OK && first < most; first += store->block_rows)
        status = write_block(store, part, ids, first);
    rh_i_arena_free(&arena);
    return status == RH_OK && exists ? rh_i_writer_finish(store->writer, part) : status;
}

static rh_status write_meta(const storing *store)
{
    rh_status status = rh_i_dataset_load_books(store->base, RH_I_LOAD_MAPPED);
    if (status == RH_OK)
        status = rh_i_writer_start(store->writer, RH_I_META);
    return status == RH_OK ? rh_i_writer_finish(store->writer, RH_I_META) : status;
}

static bool is_new(const void *user, rh_i_slot slot)
{
    const rh_i_slot *stored = user;
    return slot.type == stored->type && slot.content == RH_I_ATTR && slot.member == stored->member;
}

/* Collective, but for a failure that it leaves to be shared. */
static rh_status write_revision(storing *store, rh_i_output *output)
{
    const rh_dataset *base = store->base;
    rh_status status = rh_i_peers_agree(&store->peers, rh_i_output_set_base(output, base->id));
    if (status == RH_OK)
        status = rh_i_writer_create(output, store->schema, base->method, base->info.cut_edges,
                                    &store->writer);
    if (status == RH_OK)
        status = rh_i_writer_revise(store->writer, base, is_new, &store->slot);
    for (int part = 0; status == RH_OK && part < store->schema->part_count;
         part += store->peers.size)
        status = write_parts(store, part);
    if (status == RH_OK && store->peers.rank == store->peers.size - 1)
        status = write_meta(store);
    if (status == RH_OK && rh_i_writer_has_copied(store->writer))
        rh_i_log(store->attr->graph->world, RH_LOG_WARNING,
                 "the files of %s could not be linked, so they were copied", base->path);
    rh_i_writer_destroy(&store->writer);
    return status;
}

/* The ranks may have opened the data set while another job replaced it. */
static rh_status agree_on_base(const storing *store, rh_status status)
{
    char settings[RH_I_MAX_NAME + 128] = "";
    if (status == RH_OK && store->base)
        snprintf(settings, sizeof settings, "data set: %s\nattribute: %s\ndtype: %s\n",
                 store->base->id, store->info.name, rh_dtype_name(store->info.dtype));
    return rh_i_agree_on(store->peers.channel, store->peers.signature.call, settings, status);
}

rh_status rh_attr_store(const rh_attr *attr, const char *path, const char *name, bool replace)
{
    RH_I_LOCK_CALL(attr ? attr->graph->world : NULL);
    if (!attr)
        return rh_i_missing(__func__, "an attribute");
    rh_world *world = attr->graph->world;
    const rh_i_signature signature = {__func__, attr->info.name, attr->tag ^ attr->graph->digest};
    const rh_i_output_options options = rh_i_shared_dataset_options(world);
    storing store = {attr, attr->info, .peers = rh_i_peers_of(world, signature)};
    if (name)
        store.info.name = name;
    rh_i_output output;
    rh_status status = agree_on_base(&store, path ? begin_storing(&store, path, replace)
                                                  : rh_i_missing(__func__, "a path"));
    status =
        rh_i_shared_output_begin(store.peers.channel, signature, status, path, &options, &output);
    if (status == RH_OK && store.schema)
        status = write_revision(&store, &output);
    status = rh_i_shared_output_end(store.peers.channel, signature, status, &output);
    free(store.ids);
    free(store.rows);
    rh_i_schema_destroy(&store.schema);
    rh_dataset_close(&store.base);
    return status;
}
