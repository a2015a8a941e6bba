/* Turning what all ranks put into this rank's part. The functions with a status are collective, as
 * those of a transfer are, but for a failure that they may leave to the next to share. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/build/books.h"
#include "store/build/numbering.h"
#include "store/build/staged.h"
#include "store/graph/graph.h"

typedef struct assembly {
    const rh_builder *builder;
    rh_i_puts *catalog;
    rh_graph *graph;
    rh_i_peers peers;
    rh_i_part *part;
    rh_i_numbering *numberings; /* By node type, for those with keys. */

    /* The type being made. */
    const rh_type_info *type;
    rh_i_part_type *held;
} assembly;

/* A rank need not have put an array that has no rows there. */
static const rh_i_put *own_put(const assembly *making, rh_i_put_kind what, const rh_type_info *type,
                               const char *name)
{
    static const int64_t nothing[1];
    static const rh_i_put none = {.data = (void *)nothing};
    const rh_i_put *put = rh_i_puts_find(&making->builder->puts, what, type, name);
    return put ? put : &none;
}

/* The ids of this rank's nodes, by row. */
static const rh_id *node_ids(const assembly *making, int index)
{
    const rh_type_info *type = rh_i_graph_type(making->graph, index);
    return type->has_keys ? making->numberings[index].ids
                          : own_put(making, RH_I_PUT_IDS, type, "")->data;
}

/* Store count ids, taken in some order, as wide as out says. */
static rh_status store_ids(const assembly *making, const rh_id *ids, const rh_i_indexed *order,
                           size_t count, rh_i_ids *out)
{
    void *stored = rh_i_arena_alloc(&making->part->arena, count, rh_i_id_size(out->wide));
    for (size_t i = 0; stored && i < count; i++)
        rh_i_ids_put(stored, out->wide, i, (uint64_t)ids[order ? (size_t)order[i].index : i]);
    out->data = stored;
    return stored ? RH_OK : RH_ERR_NOMEM;
}

/* Nodes that an edge type or a set names, as ids that exist. */
typedef struct named_nodes {
    const rh_i_book *book;
    const rh_id *ids;
    rh_id *found; /* To be freed. */
} named_nodes;

static rh_status find_nodes(const assembly *making, rh_status status, int index, const char *what,
                            const char *name, const int64_t *given, size_t count, named_nodes *out)
{
    const rh_type_info *type = rh_i_graph_type(making->graph, index);
    *out = (named_nodes){&making->graph->books[index], given, NULL};
    if (!type->has_keys)
        return status == RH_OK ? rh_i_check_ids(type, given, count) : status;
    if (status == RH_OK && !(out->ids = out->found = rh_i_alloc_aligned(count, sizeof *out->found)))
        status = RH_ERR_NOMEM;
    return rh_i_numbering_find(&making->peers, status, &making->numberings[index], what, name,
                               given, count, out->found);
}

static int owner_of(const void *user, size_t item)
{
    const named_nodes *nodes = user;
    return rh_i_book_find(nodes->book, nodes->ids[item]).part;
}

/* Send ids to where a transfer takes them, and store them there in the order of their arrival. */
static rh_status send_ids(const assembly *making, rh_status status, const rh_i_transfer *transfer,
                          const rh_id *ids, rh_i_ids *out)
{
    rh_id *arrived = NULL;
    status = rh_i_transfer_numbers(transfer, status, ids, &arrived);
    if (status == RH_OK)
        status = store_ids(making, arrived, NULL, transfer->arrived, out);
    free(arrived);
    return status;
}

/* Where this rank's members stand in the whole set. */
static int64_t *set_positions(const assembly *making, const char *name, size_t count)
{
    const int64_t *counts =
        rh_i_puts_find(making->catalog, RH_I_PUT_SET, making->type, name)->counts;
    int64_t first = 0;
    for (int rank = 0; rank < making->peers.rank; rank++)
        first += counts[rank];
    int64_t *positions = rh_i_alloc_aligned(count, sizeof *positions);
    for (size_t i = 0; positions && i < count; i++)
        positions[i] = first + (int64_t)i;
    return positions;
}

static rh_status make_set(const assembly *making, int index)
{
    const rh_schema *schema = making->graph->schema;
    const int type = making->type->index;
    const char *name = rh_schema_node_set(schema, type, index)->name;
    const rh_i_put *put = own_put(making, RH_I_PUT_SET, making->type, name);
    rh_i_part_set *set = &making->held->sets[index];
    named_nodes members;
    rh_i_transfer transfer;
    int64_t *positions = set_positions(making, name, put->count);
    rh_status status = find_nodes(making, positions ? RH_OK : RH_ERR_NOMEM, type, "set", name,
                                  put->data, put->count, &members);
    status = rh_i_transfer_plan(&making->peers, status, put->count, owner_of, &members, &transfer);
    status = send_ids(making, status, &transfer, members.ids, &set->ids);
    status = send_ids(making, status, &transfer, positions, &set->positions);
    set->count = (int64_t)transfer.arrived;
    rh_i_schema_set_counts(schema, making->peers.rank, type)[index] = set->count;
    rh_i_transfer_free(&transfer);
    free(members.found);
    free(positions);
    return rh_i_peers_agree(&making->peers, status);
}

static rh_status copy_node_attrs(const assembly *making)
{
    const size_t count = (size_t)making->held->count;
    for (int index = 0; index < making->type->attr_count; index++) {
        const rh_attr_info *attr =
            rh_schema_attr(making->graph->schema, making->type->index, index);
        void *rows = rh_i_arena_alloc(&making->part->arena, count, attr->row_bytes);
        if (!rows)
            return RH_ERR_NOMEM;
        memcpy(rows, own_put(making, RH_I_PUT_ATTR, making->type, attr->name)->data,
               count * attr->row_bytes);
        making->held->attrs[index] = rows;
    }
    return RH_OK;
}

static rh_status number_keys(const assembly *making)
{
    const rh_type_info *type = making->type;
    const rh_i_put *keys = own_put(making, RH_I_PUT_IDS, type, "");
    const rh_dtype dtype = rh_i_puts_find(making->catalog, RH_I_PUT_IDS, type, "")->key_dtype;
    rh_i_numbering *numbering = &making->numberings[type->index];
    *numbering = (rh_i_numbering){type, dtype == RH_UINT64, keys->data, .count = keys->count};
    rh_status status = rh_i_numbering_make(&making->peers, RH_OK, numbering);
    return rh_i_numbering_store(&making->peers, status, numbering, making->part);
}

static rh_status make_nodes(const assembly *making)
{
    const rh_type_info *type = making->type;
    rh_status status = type->has_keys ? number_keys(making) : RH_OK;
    if (status != RH_OK)
        return status;
    const rh_id *ids = node_ids(making, type->index);
    void *entries = rh_i_graph_add_book(making->graph, type->index);
    status = entries ? store_ids(making, ids, NULL, (size_t)making->held->count, &making->held->ids)
                     : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = copy_node_attrs(making);
    status =
        rh_i_book_make(&making->peers, status, making->graph->schema, type->index, ids, entries);
    for (int index = 0; status == RH_OK && index < type->set_count; index++)
        status = make_set(making, index);
    return status;
}

/* The edges of a type that have reached the owner of their targets. */
typedef struct arrivals {
    rh_i_transfer transfer;
    rh_id *sources, *targets;
    rh_id *ids;          /* NULL if none were put. */
    rh_i_indexed *order; /* By stored position: the edge's id, and its index among the arrivals. */
} arrivals;

static size_t target_count(const assembly *making)
{
    return (size_t)making->part->types[making->type->target].count;
}

static rh_status send_edges(const assembly *making, arrivals *out)
{
    const rh_type_info *type = making->type;
    const rh_i_put *put = own_put(making, RH_I_PUT_EDGES, type, "");
    const int64_t *ends = put->data;
    named_nodes sources, targets;
    rh_status status = find_nodes(making, RH_OK, type->source, "edge type", type->name, ends,
                                  put->count, &sources);
    status = find_nodes(making, status, type->target, "edge type", type->name, ends + put->count,
                        put->count, &targets);
    status =
        rh_i_transfer_plan(&making->peers, status, put->count, owner_of, &targets, &out->transfer);
    status = rh_i_transfer_numbers(&out->transfer, status, sources.ids, &out->sources);
    free(sources.found);
    status = rh_i_transfer_numbers(&out->transfer, status, targets.ids, &out->targets);
    free(targets.found);
    if (!rh_i_puts_find(making->catalog, RH_I_PUT_IDS, type, ""))
        return status;
    return rh_i_transfer_numbers(&out->transfer, status,
                                 own_put(making, RH_I_PUT_IDS, type, "")->data, &out->ids);
}

static rh_status take_edge_count(void *user, int rank, rh_i_bytes bytes)
{
    const assembly *making = user;
    rh_i_schema_counts(making->graph->schema, rank)[making->type->index] =
        *(const int64_t *)bytes.data;
    return RH_OK;
}

/* Until now the schema has counted the edges that each rank put. */
static rh_status count_edges(const assembly *making, rh_status status, size_t count)
{
    rh_i_part_type *held = making->held;
    held->count = (int64_t)count;
    status = rh_i_all_gather_each(making->peers.channel, making->peers.signature, status,
                                  (rh_i_bytes){(const char *)&held->count, sizeof held->count},
                                  take_edge_count, (void *)making);
    held->directory = rh_i_book_form(making->graph->schema, making->type->index);
    return status;
}

/* Order the edges by target, and then by id or else by arrival. Targets become rows. */
static rh_status sort_edges(const assembly *making, arrivals *edges)
{
    const rh_i_book *book = &making->graph->books[making->type->target];
    const size_t count = edges->transfer.arrived, rows = target_count(making);
    int64_t *offsets = rh_i_arena_alloc(&making->part->arena, rows + 2, sizeof *offsets);
    making->held->offsets = offsets;
    if (!offsets || !(edges->order = rh_i_alloc_aligned(count, sizeof *edges->order)))
        return RH_ERR_NOMEM;
    memset(offsets, 0, (rows + 2) * sizeof *offsets);
    for (size_t i = 0; i < count; i++) {
        edges->targets[i] = rh_i_book_find(book, edges->targets[i]).row;
        offsets[edges->targets[i] + 2]++;
    }
    for (size_t row = 0; row < rows; row++)
        offsets[row + 2] += offsets[row + 1];
    for (size_t i = 0; i < count; i++)
        edges->order[offsets[edges->targets[i] + 1]++] =
            (rh_i_indexed){edges->ids ? edges->ids[i] : 0, (int64_t)i};
    for (size_t row = 0; edges->ids && row < rows; row++)
        rh_i_indexed_sort(edges->order + offsets[row], (size_t)(offsets[row + 1] - offsets[row]));
    return store_ids(making, edges->sources, edges->order, count, &making->held->sources);
}

typedef struct node_name {
    char text[48];
} node_name;

/* As the user knows it, if this rank can tell. */
static node_name name_node(const assembly *making, int type, rh_id id)
{
    const rh_i_place place = rh_i_book_find(&making->graph->books[type], id);
    node_name name;
    if (!rh_i_graph_type(making->graph, type)->has_keys)
        snprintf(name.text, sizeof name.text, "node %" PRId64, id);
    else if (place.part == making->peers.rank)
        snprintf(name.text, sizeof name.text, "the key %s",
                 rh_i_texts_at(&making->part->types[type].keys, place.row));
    else
        snprintf(name.text, sizeof name.text, "a node of rank %d", place.part);
    return name;
}

static int sender_of(const arrivals *edges, const rh_i_indexed *edge)
{
    return rh_i_transfer_sender(&edges->transfer, (size_t)edge->index);
}

/* A solver knows a face between two ranks on both. Without ids, that cannot be told from two edges.
 * This overwrites the order, and only the targets with edges from several ranks are looked at. */
static rh_status refuse_shared_edges(const assembly *making, const arrivals *edges)
{
    const rh_type_info *type = making->type;
    for (size_t row = 0; row < target_count(making); row++) {
        const rh_i_span span = rh_i_in_edges(making->held, row);
        rh_i_indexed *list = edges->order + span.first;
        if (span.count < 2 || sender_of(edges, list) == sender_of(edges, &list[span.count - 1]))
            continue;
        for (int64_t i = 0; i < span.count; i++)
            list[i].value = edges->sources[list[i].index];
        rh_i_indexed_sort(list, (size_t)span.count);
        for (const rh_i_indexed *edge = list + 1; edge < list + span.count; edge++)
            if (edge->value == edge[-1].value &&
                sender_of(edges, edge) != sender_of(edges, edge - 1))
                return rh_i_fail(
                    RH_ERR_ARGUMENT,
                    "ranks %d and %d both put an edge of type '%s' from %s to %s; put each edge "
                    "once, or put the edges' ids if these are two",
                    sender_of(edges, edge - 1), sender_of(edges, edge), type->name,
                    name_node(making, type->source, edge->value).text,
                    name_node(making, type->target, node_ids(making, type->target)[row]).text);
    }
    return RH_OK;
}

/* Targets become stored positions, and each row goes straight to its own. */
static rh_status send_edge_attrs(const assembly *making, rh_status status, const arrivals *edges)
{
    const size_t count = edges->transfer.arrived;
    for (size_t position = 0; status == RH_OK && position < count; position++)
        edges->targets[edges->order[position].index] = (int64_t)position;
    for (int index = 0; status == RH_OK && index < making->type->attr_count; index++) {
        const rh_attr_info *attr =
            rh_schema_attr(making->graph->schema, making->type->index, index);
        void *rows = rh_i_arena_alloc(&making->part->arena, count, attr->row_bytes);
        making->held->attrs[index] = rows;
        status = rh_i_transfer_rows(&edges->transfer, rows ? RH_OK : RH_ERR_NOMEM, attr->row_bytes,
                                    own_put(making, RH_I_PUT_ATTR, making->type, attr->name)->data,
                                    rows, (rh_i_ids){edges->targets, true});
    }
    return status;
}

/* Number the edges of all ranks by target, and then as they are stored. */
static rh_status number_edges(const assembly *making, rh_status status, rh_id *ids)
{
    const int type = making->type->target;
    const size_t rows = target_count(making);
    int64_t *firsts = NULL;
    if (status == RH_OK && !(firsts = rh_i_alloc_aligned(rows, sizeof *firsts)))
        status = RH_ERR_NOMEM;
    for (size_t row = 0; firsts && row < rows; row++)
        firsts[row] = rh_i_in_edges(making->held, row).count;
    status = rh_i_sum_by_id(&making->peers, status, making->graph->schema, type,
                            node_ids(making, type), firsts);
    for (size_t row = 0; status == RH_OK && firsts && row < rows; row++) {
        const rh_i_span span = rh_i_in_edges(making->held, row);
        for (int64_t i = 0; i < span.count; i++)
            ids[span.first + i] = firsts[row] + i;
    }
    free(firsts);
    return status;
}

/* ids are by stored position. */
static rh_status make_directory(const assembly *making, rh_status status, const rh_id *ids)
{
    const rh_schema *schema = making->graph->schema;
    const int type = making->type->index;
    rh_i_ids *entries = &making->held->directory.entries;
    const size_t count = (size_t)rh_i_directory_count(schema, type, making->peers.rank);
    void *data = NULL;
    if (status == RH_OK)
        status = store_ids(making, ids, NULL, (size_t)making->held->count, &making->held->ids);
    if (status == RH_OK &&
        !(data = rh_i_arena_alloc(&making->part->arena, count, rh_i_id_size(entries->wide))))
        status = RH_ERR_NOMEM;
    entries->data = data;
    return rh_i_slice_make(&making->peers, status, schema, type, ids, data);
}

static rh_status make_edges(const assembly *making)
{
    arrivals edges = {0};
    rh_status status = send_edges(making, &edges);
    status = count_edges(making, status, edges.transfer.arrived);
    if (status == RH_OK)
        status = sort_edges(making, &edges);
    status = send_edge_attrs(making, status, &edges);
    if (status == RH_OK && !edges.ids)
        status = refuse_shared_edges(making, &edges);

    rh_id *ids = edges.targets; /* Which have served. */
    for (size_t i = 0; status == RH_OK && edges.ids && i < edges.transfer.arrived; i++)
        ids[i] = edges.order[i].value;
    const bool has_ids = edges.ids != NULL;
    rh_i_transfer_free(&edges.transfer);
    free(edges.order);
    free(edges.sources);
    free(edges.ids);
    status = make_directory(making, has_ids ? status : number_edges(making, status, ids), ids);
    free(ids);
    return status;
}

/* Give every rank each part's row of a table in the schema. */
static rh_status share_table(const assembly *making, rh_status status, void *table,
                             size_t row_bytes)
{
    return rh_i_all_gather(making->peers.channel, making->peers.signature, status,
                           (char *)table + (size_t)making->peers.rank * row_bytes, row_bytes,
                           table);
}

static rh_status make_types(assembly *making)
{
    const rh_schema *schema = making->graph->schema;
    rh_status status = RH_OK;
    for (int type = 0; status == RH_OK && type < schema->type_count; type++) {
        making->type = rh_i_graph_type(making->graph, type);
        making->held = &making->part->types[type];
        status = making->type->kind == RH_NODE ? make_nodes(making) : make_edges(making);
    }
    for (int type = 0; type < schema->node_type_count; type++)
        rh_i_numbering_free(&making->numberings[type]);
    status = share_table(making, status, schema->set_counts,
                         (size_t)schema->set_count * sizeof *schema->set_counts);
    return share_table(making, status, schema->key_sizes,
                       (size_t)schema->type_count * sizeof *schema->key_sizes);
}

static rh_status lay_out(assembly *making)
{
    rh_graph *graph = making->graph;
    rh_status status =
        rh_i_catalog_schema(making->catalog, graph->server_count, &graph->own_schema);
    if (status == RH_OK)
        status = rh_i_graph_lay_out(graph, graph->own_schema, RH_SHARE_RANK);
    if (status == RH_OK)
        status = rh_i_part_create(graph->schema, graph->server, &graph->parts[graph->server]);
    if (status != RH_OK)
        return status;
    making->part = graph->parts[graph->server];
    making->numberings =
        rh_i_alloc((size_t)graph->schema->node_type_count, sizeof *making->numberings);
    return making->numberings ? RH_OK : RH_ERR_NOMEM;
}

rh_status rh_i_builder_assemble(const rh_builder *builder, rh_graph *graph, rh_status status)
{
    rh_i_puts catalog = {0};
    assembly making = {
        builder, &catalog, graph,
        .peers = rh_i_peers_of(builder->world, (rh_i_signature){.call = "rh_builder_finish"})};
    status = rh_i_catalog_gather(&making.peers, status, &builder->puts, &catalog);
    if (status == RH_OK)
        status = rh_i_peers_agree(&making.peers, lay_out(&making));
    if (status == RH_OK && making.numberings)
        status = make_types(&making);
    free(making.numberings);
    rh_i_puts_free(&catalog);
    return status;
}
