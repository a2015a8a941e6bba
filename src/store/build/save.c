/* Writing a graph as a data set. Each part is written by its first holder, which also keeps its
 * rows of created attributes. */
#include <stdlib.h>
#include <string.h>

#include <rankhop/results.h>

#include "format/dataset.h"
#include "format/writer.h"
#include "store/build/books.h"
#include "store/build/schema_copy.h"
#include "store/mutable/mutable_attr.h"
#include "world/coll/shared_output.h"

#define BUILT_METHOD "built"

enum { BLOCK_BYTES = 4 << 20 };

/* A built part has its nodes as they were put, and a file has them by rising id. This is what that
 * changes in one type. All are NULL for a part that came from a file. */
typedef struct file_order {
    int64_t *rows;    /* For each row or stored position in the file, the one in memory. */
    int64_t *offsets; /* Of the in-edges, or of the keys. */
    char *key_text;
    void *directory;
} file_order;

typedef struct saving {
    rh_graph *graph;
    rh_i_peers peers;
    rh_schema *schema;  /* The graph's, with its created attributes after the stored ones. */
    file_order *orders; /* By type. */
    rh_i_arena *arena;  /* Owns the orders and the block. */
    void *block;
    size_t block_bytes;
    rh_i_writer *writer;
} saving;

static rh_status make_schema(saving *save)
{
    rh_i_buffer created = {0};
    rh_status status = rh_i_buffer_reserve(&created, 1, sizeof(rh_attr_info));
    for (const rh_attr *attr = NULL;
         status == RH_OK && (attr = rh_i_attrs_next_created(save->graph, attr));)
        status = rh_i_buffer_append(&created, attr->stored, sizeof *attr->stored);
    if (status == RH_OK)
        status = rh_i_schema_copy_with(save->graph->schema, (const rh_attr_info *)created.data,
                                       created.size / sizeof(rh_attr_info), &save->schema);
    rh_i_buffer_free(&created);
    return status;
}

static rh_status begin_saving(saving *save)
{
    rh_status status = make_schema(save);
    if (status != RH_OK)
        return status;
    const size_t types = (size_t)save->schema->type_count;
    save->block_bytes = BLOCK_BYTES;
    for (const rh_i_type *type = save->schema->types; type < save->schema->types + types; type++)
        for (int i = 0; i < type->info.attr_count; i++)
            save->block_bytes = rh_i_max(save->block_bytes, type->attrs[i].row_bytes);
    save->block = rh_i_arena_alloc(&save->arena, save->block_bytes, 1);
    save->orders = rh_i_arena_alloc(&save->arena, types, sizeof *save->orders);
    if (!save->block || !save->orders)
        return RH_ERR_NOMEM;
    memset(save->orders, 0, types * sizeof *save->orders);
    return RH_OK;
}

static const rh_i_part_type *built_type(const saving *save, int type)
{
    return &save->graph->parts[save->graph->server]->types[type];
}

/* The offsets of some spans once they are in another order. */
static int64_t *reorder_offsets(saving *save, const int64_t *offsets, const int64_t *rows,
                                size_t count)
{
    int64_t *moved = rh_i_arena_alloc(&save->arena, count + 1, sizeof *moved);
    if (!moved)
        return NULL;
    moved[0] = 0;
    for (size_t i = 0; i < count; i++)
        moved[i + 1] = moved[i] + offsets[rows[i] + 1] - offsets[rows[i]];
    return moved;
}

static rh_status order_nodes(saving *save, const rh_type_info *type)
{
    const rh_i_part_type *nodes = built_type(save, type->index);
    const size_t count = (size_t)nodes->count;
    file_order *order = &save->orders[type->index];
    if (!(order->rows = rh_i_arena_alloc(&save->arena, count, sizeof *order->rows)))
        return RH_ERR_NOMEM;
    for (rh_id id = 0, found = 0; found < nodes->count; id++) {
        rh_i_place place = rh_i_book_find(&save->graph->books[type->index], id);
        if (place.part == save->graph->server)
            order->rows[found++] = place.row;
    }
    if (!type->has_keys)
        return RH_OK;
    order->offsets = reorder_offsets(save, nodes->keys.offsets, order->rows, count);
    order->key_text = rh_i_arena_alloc(&save->arena, (size_t)nodes->keys.offsets[count], 1);
    if (!order->offsets || !order->key_text)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < count; i++)
        memcpy(order->key_text + order->offsets[i], rh_i_texts_at(&nodes->keys, order->rows[i]),
               (size_t)(order->offsets[i + 1] - order->offsets[i]));
    return RH_OK;
}

/* Edges move with their targets, and so their directory is made again. Collective. */
static rh_status order_edges(saving *save, const rh_type_info *type)
{
    const rh_i_part_type *edges = built_type(save, type->index);
    const int64_t *targets = save->orders[type->target].rows;
    const size_t target_count = (size_t)built_type(save, type->target)->count;
    const size_t entries =
        (size_t)rh_i_directory_count(save->schema, type->index, save->peers.rank);
    file_order *order = &save->orders[type->index];
    order->offsets = reorder_offsets(save, edges->offsets, targets, target_count);
    order->rows = rh_i_arena_alloc(&save->arena, (size_t)edges->count, sizeof *order->rows);
    order->directory =
        rh_i_arena_alloc(&save->arena, entries, rh_i_id_size(edges->directory.entries.wide));
    rh_id *ids = rh_i_alloc_aligned((size_t)edges->count, sizeof *ids);
    const bool has_room = order->offsets && order->rows && order->directory && ids;
    for (size_t row = 0, at = 0; has_room && row < target_count; row++) {
        const rh_i_span span = rh_i_in_edges(edges, (size_t)targets[row]);
        for (int64_t position = span.first; position < span.first + span.count; position++, at++) {
            order->rows[at] = position;
            ids[at] = (rh_id)rh_i_ids_at(edges->ids, (size_t)position);
        }
    }
    rh_status status = rh_i_slice_make(&save->peers, has_room ? RH_OK : RH_ERR_NOMEM, save->schema,
                                       type->index, ids, order->directory);
    free(ids);
    return status;
}

static int64_t count_cut_edges(const saving *save, const rh_type_info *type)
{
    const rh_i_part_type *edges = built_type(save, type->index);
    const rh_i_book *book = &save->graph->books[type->source];
    int64_t cut = 0;
    for (size_t at = 0; at < (size_t)edges->count; at++)
        cut +=
            rh_i_book_find(book, (rh_id)rh_i_ids_at(edges->sources, at)).part != save->peers.rank;
    return cut;
}

/* Collective. */
static rh_status order_built_part(saving *save, int64_t *cut_edges)
{
    int64_t own_cut = 0;
    rh_status status = RH_OK;
    for (int index = 0; status == RH_OK && index < save->schema->type_count; index++) {
        const rh_type_info *type = rh_i_graph_type(save->graph, index);
        status = type->kind == RH_NODE ? order_nodes(save, type) : order_edges(save, type);
        own_cut += type->kind == RH_NODE ? 0 : count_cut_edges(save, type);
    }
    return rh_i_peers_sum(&save->peers, status, own_cut, NULL, cut_edges);
}

/* rows may be NULL for the order that data has. */
static rh_status write_rows(const saving *save, int part, const rh_i_stored *array,
                            const char *data, const int64_t *rows)
{
    const size_t row_bytes = array->row_bytes, step = save->block_bytes / rh_i_max(row_bytes, 1);
    rh_status status = RH_OK;
    for (size_t first = 0; status == RH_OK && first < (size_t)array->rows; first += step) {
        size_t count = rh_i_min(step, (size_t)array->rows - first);
        if (rows)
            rh_i_rows_copy(row_bytes, count, data, (rh_i_ids){rows + first, true}, save->block,
                           RH_I_IN_ORDER);
        status =
            rh_i_writer_append(save->writer, part, array->slot,
                               rows ? save->block : data + first * row_bytes, count * row_bytes);
    }
    return status;
}

static rh_status write_created(const saving *save, int part, const rh_i_stored *array)
{
    const rh_i_slot slot = array->slot;
    const rh_i_type *type = &save->schema->types[slot.type];
    const rh_attr *attr = NULL;
    rh_status status = (type->info.kind == RH_NODE ? rh_graph_node_attr : rh_graph_edge_attr)(
        save->graph, type->info.name, type->attrs[slot.member].name, &attr);
    if (status != RH_OK)
        return status;
    const rh_i_mutable_key key = rh_i_mutable_key_of(attr);
    void *data = NULL;
    status = rh_i_mutable_lock(save->graph, &key, part, false, &data);
    if (status != RH_OK)
        return status;
    status = write_rows(save, part, array, data, save->orders[slot.type].rows);
    rh_i_mutable_unlock(save->graph);
    return status;
}

/* An array as the file has it, but for the order of its rows. */
static const void *array_of(const rh_i_part_type *held, const file_order *order, rh_i_slot slot)
{
    switch (slot.content) {
    case RH_I_IDS: return held->ids.data;
    case RH_I_OFFSETS: return order->rows ? order->offsets : held->offsets;
    case RH_I_SOURCES: return held->sources.data;
    case RH_I_DIRECTORY: return order->rows ? order->directory : held->directory.entries.data;
    case RH_I_ATTR: return held->attrs[slot.member];
    case RH_I_SET_IDS: return held->sets[slot.member].ids.data;
    case RH_I_SET_POSITIONS: return held->sets[slot.member].positions.data;
    case RH_I_KEY_OFFSETS: return order->rows ? order->offsets : held->keys.offsets;
    case RH_I_KEY_TEXT: return order->rows ? order->key_text : held->keys.text;
    case RH_I_INDEX_OFFSETS: return held->key_index.offsets;
    case RH_I_INDEX_TEXT: return held->key_index.text;
    default: return held->key_index_ids.data;
    }
}

static rh_status write_array(const saving *save, int part, const rh_i_stored *array)
{
    const rh_i_slot slot = array->slot;
    const file_order *order = &save->orders[slot.type];
    if (slot.content == RH_I_ATTR &&
        slot.member >= rh_i_graph_type(save->graph, slot.type)->attr_count)
        return write_created(save, part, array);
    const bool is_by_row =
        slot.content == RH_I_IDS || slot.content == RH_I_SOURCES || slot.content == RH_I_ATTR;
    return write_rows(save, part, array,
                      array_of(&save->graph->parts[part]->types[slot.type], order, slot),
                      is_by_row ? order->rows : NULL);
}

/* Mapping leaves the bulk of a part unchecked, and new checksums would vouch for any damage there.
 * The old ones are gone if the data set has been replaced. */
static rh_status check_mapped_part(const rh_dataset *dataset, int number)
{
    rh_dataset *present = NULL;
    rh_status status = rh_dataset_open(dataset->path, &present);
    const bool is_same = status == RH_OK && strcmp(present->id, dataset->id) == 0;
    rh_dataset_close(&present);
    if (!is_same)
        return status == RH_ERR_NOMEM ? status : RH_OK;
    rh_i_part *part = NULL;
    status = rh_i_dataset_load_part(dataset, number, RH_I_LOAD_MAPPED | RH_I_LOAD_CHECKED, &part);
    rh_i_part_destroy(&part);
    return status;
}

static rh_status write_part(const saving *save, const rh_i_manifest *manifest, int part)
{
    const rh_graph *graph = save->graph;
    rh_status status = graph->parts[part]->mapped ? check_mapped_part(graph->dataset, part) : RH_OK;
    if (status == RH_OK)
        status = rh_i_writer_start(save->writer, part);
    for (size_t i = 0; status == RH_OK && i < manifest->count; i++) {
        const rh_i_stored array = rh_i_manifest_at(manifest, i, part);
        status = write_array(save, part, &array);
    }
    return status == RH_OK ? rh_i_writer_finish(save->writer, part) : status;
}

/* With nodes by rising id, a node's row is the number of lower ids in its part. */
static rh_status write_book(const saving *save, int type)
{
    const rh_i_book *book = &save->graph->books[type];
    const size_t nodes = (size_t)rh_i_graph_type(save->graph, type)->count;
    const size_t entry_bytes = rh_i_id_size(book->entries.wide), step = BLOCK_BYTES / entry_bytes;
    int64_t *rows = rh_i_alloc((size_t)save->schema->part_count, sizeof *rows);
    rh_status status = rows ? RH_OK : RH_ERR_NOMEM;
    for (size_t first = 0; status == RH_OK && first < nodes; first += step) {
        const size_t count = rh_i_min(step, nodes - first);
        for (size_t i = 0; i < count; i++) {
            int part = rh_i_book_find(book, (rh_id)(first + i)).part;
            rh_i_ids_put(save->block, book->entries.wide, i,
                         rh_i_book_entry(book, part, rows[part]++));
        }
        status = rh_i_writer_append(save->writer, RH_I_META, (rh_i_slot){type, RH_I_BOOK, 0},
                                    save->block, count * entry_bytes);
    }
    free(rows);
    return status;
}

static rh_status write_meta(const saving *save)
{
    rh_status status = rh_i_writer_start(save->writer, RH_I_META);
    for (int type = 0; status == RH_OK && type < save->schema->node_type_count; type++)
        status = write_book(save, type);
    return status == RH_OK ? rh_i_writer_finish(save->writer, RH_I_META) : status;
}

/* Collective, but for a failure that it leaves to be shared. */
static rh_status write_files(saving *save, const rh_i_output *output)
{
    const rh_dataset *dataset = save->graph->dataset;
    const rh_i_peers *peers = &save->peers;
    int64_t cut_edges = dataset ? dataset->info.cut_edges : 0;
    rh_i_manifest manifest = {0};
    rh_status status = dataset ? RH_OK : order_built_part(save, &cut_edges);
    if (status == RH_OK)
        status = rh_i_writer_create(output, save->schema, dataset ? dataset->method : BUILT_METHOD,
                                    cut_edges, &save->writer);
    if (status == RH_OK)
        status = rh_i_manifest_of_parts(save->schema, &manifest);
    for (int part = peers->rank; status == RH_OK && part < save->schema->part_count;
         part += peers->size)
        status = write_part(save, &manifest, part);
    if (status == RH_OK && peers->rank == peers->size - 1) /* No rank has fewer parts. */
        status = write_meta(save);
    rh_i_manifest_free(&manifest);
    rh_i_writer_destroy(&save->writer);
    return status;
}

rh_status rh_graph_save(rh_graph *graph, const char *path)
{
    RH_I_LOCK_CALL(rh_graph_world(graph));
    if (!graph)
        return rh_i_missing(__func__, "a graph");
    if (graph->server < 0)
        return rh_i_fail(RH_ERR_STATE, "a compute rank holds no part, so it cannot save the graph; "
                                       "the storage ranks can, before they serve");
    const rh_i_output_options options = rh_i_shared_dataset_options(graph->world);
    saving save = {graph, .peers = rh_i_peers_of(graph->world,
                                                 (rh_i_signature){__func__, NULL, graph->digest})};
    rh_i_output output;
    rh_status status = path ? begin_saving(&save) : rh_i_missing(__func__, "a path");
    status = rh_i_shared_output_begin(save.peers.channel, save.peers.signature, status, path,
                                      &options, &output);
    if (status == RH_OK && save.orders)
        status = write_files(&save, &output);
    status = rh_i_shared_output_end(save.peers.channel, save.peers.signature, status, &output);
    rh_i_arena_free(&save.arena);
    rh_i_schema_destroy(&save.schema);
    return status;
}
