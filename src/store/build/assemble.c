/* Turning a builder's arrays into a part, and all ranks' ids into books and directories.
 * The make_ functions are collective, and return a status that all ranks share. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "store/build/staged.h"
#include "store/graph/graph.h"
#include "store/graph/rows.h"

/* One type of this rank's part, being made. */
typedef struct assembly {
    const rh_builder *builder;
    rh_i_put *catalog;
    rh_graph *graph;
    rh_i_part *part;
    const rh_type_info *type;
    rh_i_part_type *held;
} assembly;

static const void *put_data(const assembly *making, rh_i_put_kind what, const char *name)
{
    const rh_i_put *put = rh_i_puts_find(making->builder->puts, what, making->type, name);
    return put ? put->data : NULL;
}

static rh_i_bytes bytes_of(const int64_t *values, size_t count)
{
    return (rh_i_bytes){(const char *)values, count * sizeof *values};
}

/* Store count ids, taken in some order, as wide as out says. */
static rh_status store_ids(const assembly *making, const rh_id *ids, rh_i_ids order, size_t count,
                           rh_i_ids *out)
{
    void *stored = rh_i_arena_alloc(&making->part->arena, count, rh_i_id_size(out->wide));
    for (size_t i = 0; stored && i < count; i++)
        rh_i_ids_put(stored, out->wide, i, (uint64_t)ids[order.data ? rh_i_ids_at(order, i) : i]);
    out->data = stored;
    return stored ? RH_OK : RH_ERR_NOMEM;
}

static rh_status store_attrs(const assembly *making, rh_i_ids order)
{
    size_t count = (size_t)making->held->count;
    for (int index = 0; index < making->type->attr_count; index++) {
        const rh_attr_info *attr =
            rh_schema_attr(making->graph->schema, making->type->index, index);
        void *rows = rh_i_arena_alloc(&making->part->arena, count, attr->row_bytes);
        if (!rows)
            return RH_ERR_NOMEM;
        rh_i_rows_copy(attr->row_bytes, count, put_data(making, RH_I_PUT_ATTR, attr->name), order,
                       rows, RH_I_IN_ORDER);
        making->held->attrs[index] = rows;
    }
    return RH_OK;
}

/* The entries for ids first to first + count of a book or directory, being filled in. */
typedef struct claims {
    const rh_type_info *type;
    const rh_i_book *book;
    void *entries;
    rh_id first;
    int64_t count;
    bool *claimed;
} claims;

/* An id past the type's count is passed over here, since it leaves a lower one without an owner. */
static rh_status take_claims(void *user, int rank, rh_i_bytes bytes)
{
    const claims *all = user;
    const rh_id *ids = (const rh_id *)bytes.data;
    for (size_t row = 0; row < bytes.size / sizeof *ids; row++) {
        if (ids[row] < 0)
            return rh_i_check_ids(all->type, &ids[row], 1);
        int64_t at = ids[row] - all->first;
        if (at < 0 || at >= all->count)
            continue;
        if (all->claimed[at])
            return rh_i_fail(RH_ERR_ARGUMENT,
                             "%s %" PRId64 " of type '%s' is put twice: by ranks %d and %d",
                             rh_i_type_noun(all->type), ids[row], all->type->name,
                             rh_i_book_find(all->book, at).part, rank);
        all->claimed[at] = true;
        rh_i_ids_put(all->entries, all->book->entries.wide, (size_t)at,
                     rh_i_book_entry(all->book, rank, (int64_t)row));
    }
    return RH_OK;
}

static rh_status check_claims(const claims *all)
{
    for (int64_t at = 0; at < all->count; at++)
        if (!all->claimed[at])
            return rh_i_fail(RH_ERR_ARGUMENT,
                             "%s %" PRId64 " of type '%s' has no owner: the ranks put %" PRId64
                             " ids, which must be the numbers from 0 on",
                             rh_i_type_noun(all->type), all->first + at, all->type->name,
                             all->type->count);
    return RH_OK;
}

static rh_status share_status(const assembly *making, rh_status status)
{
    return rh_i_agree(rh_i_world_channel(making->graph->world),
                      (rh_i_signature){.call = "rh_builder_finish"}, status);
}

/* ids are this rank's, in stored order. */
static rh_status fill_book(const assembly *making, claims all, const rh_id *ids, rh_status status)
{
    all.claimed = status == RH_OK ? rh_i_alloc((size_t)all.count, sizeof *all.claimed) : NULL;
    if (status == RH_OK && (!all.entries || !all.claimed))
        status = RH_ERR_NOMEM;
    status = rh_i_take_turns(making->graph->world, bytes_of(ids, (size_t)making->held->count),
                             take_claims, &all, status);
    if (status == RH_OK)
        status = share_status(making, check_claims(&all));
    free(all.claimed);
    return status;
}

typedef struct membership {
    const assembly *making;
    int set;
    int64_t position;
    rh_i_buffer ids, positions; /* Of the members that this rank owns. */
} membership;

static rh_status take_members(void *user, int rank, rh_i_bytes bytes)
{
    (void)rank;
    membership *members = user;
    const rh_graph *graph = members->making->graph;
    int type = members->making->type->index;
    const rh_id *ids = (const rh_id *)bytes.data;
    size_t count = bytes.size / sizeof *ids;
    rh_status status = rh_i_check_ids(members->making->type, ids, count);
    for (size_t i = 0; status == RH_OK && i < count; i++, members->position++) {
        int part = rh_i_book_find(&graph->books[type], ids[i]).part;
        rh_i_schema_set_counts(graph->schema, part, type)[members->set]++;
        if (part != graph->server)
            continue;
        status = rh_i_buffer_append(&members->ids, &ids[i], sizeof *ids);
        if (status == RH_OK)
            status = rh_i_buffer_append(&members->positions, &members->position, sizeof(int64_t));
    }
    return status;
}

static rh_status store_members(const membership *members)
{
    const assembly *making = members->making;
    rh_i_part_set *set = &making->held->sets[members->set];
    size_t count = members->ids.size / sizeof(rh_id);
    set->count = (int64_t)count;
    rh_status status =
        store_ids(making, (const rh_id *)members->ids.data, RH_I_IN_ORDER, count, &set->ids);
    if (status != RH_OK)
        return status;
    return store_ids(making, (const rh_id *)members->positions.data, RH_I_IN_ORDER, count,
                     &set->positions);
}

static rh_status make_set(const assembly *making, int index)
{
    const rh_set_info *set = rh_schema_node_set(making->graph->schema, making->type->index, index);
    const rh_i_put *put = rh_i_puts_find(making->builder->puts, RH_I_PUT_SET, set->type, set->name);
    membership members = {making, .set = index};
    rh_i_bytes own = put ? bytes_of(put->data, put->count) : (rh_i_bytes){NULL, 0};
    rh_status status = rh_i_take_turns(making->graph->world, own, take_members, &members, RH_OK);
    if (status == RH_OK)
        status = share_status(making, store_members(&members));
    rh_i_buffer_free(&members.ids);
    rh_i_buffer_free(&members.positions);
    return status;
}

static rh_status make_nodes(const assembly *making)
{
    const rh_type_info *type = making->type;
    const rh_id *ids = put_data(making, RH_I_PUT_IDS, "");
    void *entries = rh_i_graph_add_book(making->graph, type->index);
    claims all = {type, entries ? &making->graph->books[type->index] : NULL, entries,
                  .count = type->count};
    rh_status status =
        store_ids(making, ids, RH_I_IN_ORDER, (size_t)making->held->count, &making->held->ids);
    if (status == RH_OK)
        status = store_attrs(making, RH_I_IN_ORDER);
    status = fill_book(making, all, ids, status);
    for (int index = 0; status == RH_OK && index < type->set_count; index++)
        status = make_set(making, index);
    return status;
}

/* An edge as it was put. Without given ids, id is its index until the edges are numbered. */
typedef struct put_edge {
    rh_id id;
    int64_t index;
} put_edge;

/* This rank's edges in stored order: by target, and then by id. */
typedef struct edge_order {
    size_t count;
    int64_t *offsets; /* The part's. */
    int64_t *indexes; /* In the builder's arrays. */
    rh_id *ids;
} edge_order;

static int compare_edges(const void *a, const void *b)
{
    rh_id left = ((const put_edge *)a)->id;
    rh_id right = ((const put_edge *)b)->id;
    return (left > right) - (left < right);
}

static size_t target_count(const assembly *making)
{
    return (size_t)making->part->types[making->type->target].count;
}

/* Set offsets[row + 1] to where the in-edges of each row start. */
static rh_status count_edges(const assembly *making, const rh_id *targets, edge_order *order)
{
    const rh_i_book *book = &making->graph->books[making->type->target];
    memset(order->offsets, 0, (target_count(making) + 2) * sizeof *order->offsets);
    for (size_t i = 0; i < order->count; i++) {
        rh_i_place place = rh_i_book_find(book, targets[i]);
        if (place.part != making->part->number)
            return rh_i_fail(RH_ERR_ARGUMENT,
                             "an edge of type '%s' ends at node %" PRId64
                             ", so it must be put by that node's owner, rank %d",
                             making->type->name, targets[i], place.part);
        order->offsets[place.row + 2]++;
    }
    for (size_t row = 0; row < target_count(making); row++)
        order->offsets[row + 2] += order->offsets[row + 1];
    return RH_OK;
}

static rh_status sort_edges(const assembly *making, const rh_id *targets, edge_order *order)
{
    const rh_i_book *book = &making->graph->books[making->type->target];
    const rh_id *ids = put_data(making, RH_I_PUT_IDS, "");
    int64_t *offsets = order->offsets;
    put_edge *edges = rh_i_alloc_aligned(order->count, sizeof *edges);
    if (!edges)
        return RH_ERR_NOMEM;
    for (int64_t i = 0; i < (int64_t)order->count; i++)
        edges[offsets[rh_i_book_find(book, targets[i]).row + 1]++] =
            (put_edge){ids ? ids[i] : i, i};
    for (size_t row = 0; ids && row < target_count(making); row++)
        qsort(edges + offsets[row], (size_t)(offsets[row + 1] - offsets[row]), sizeof *edges,
              compare_edges);
    for (size_t i = 0; i < order->count; i++) {
        order->indexes[i] = edges[i].index;
        order->ids[i] = edges[i].id;
    }
    free(edges);
    return RH_OK;
}

static rh_status store_edges(const assembly *making, edge_order *order)
{
    const rh_graph *graph = making->graph;
    size_t count = order->count;
    const rh_id *sources = put_data(making, RH_I_PUT_EDGES, "");
    const rh_id *targets = sources ? sources + count : NULL;
    making->held->offsets = order->offsets =
        rh_i_arena_alloc(&making->part->arena, target_count(making) + 2, sizeof *order->offsets);
    order->indexes = rh_i_alloc_aligned(count, sizeof *order->indexes);
    order->ids = rh_i_alloc_aligned(count, sizeof *order->ids);
    if (!order->offsets || !order->indexes || !order->ids)
        return RH_ERR_NOMEM;
    rh_i_ids indexes = {order->indexes, true};
    rh_status status = rh_i_check_ids(rh_i_graph_type(graph, making->type->source), sources, count);
    if (status == RH_OK)
        status = rh_i_check_ids(rh_i_graph_type(graph, making->type->target), targets, count);
    if (status == RH_OK)
        status = count_edges(making, targets, order);
    if (status == RH_OK)
        status = sort_edges(making, targets, order);
    if (status == RH_OK)
        status = store_ids(making, sources, indexes, count, &making->held->sources);
    return status == RH_OK ? store_attrs(making, indexes) : status;
}

typedef struct node_degree {
    rh_id node;
    int64_t degree;
} node_degree;

static rh_status take_degrees(void *degrees, int rank, rh_i_bytes bytes)
{
    (void)rank;
    const node_degree *given = (const node_degree *)bytes.data;
    for (size_t i = 0; i < bytes.size / sizeof *given; i++)
        ((int64_t *)degrees)[given[i].node] = given[i].degree;
    return RH_OK;
}

/* Number the edges of all ranks by target, and then as they were put. */
static rh_status number_edges(const assembly *making, edge_order *order)
{
    const rh_graph *graph = making->graph;
    int type = making->type->target;
    int64_t nodes = rh_i_graph_type(graph, type)->count;
    int64_t *degrees = rh_i_alloc((size_t)nodes, sizeof *degrees);
    node_degree *own = rh_i_alloc(target_count(making), sizeof *own);
    for (size_t row = 0; own && row < target_count(making); row++)
        own[row] = (node_degree){(rh_id)rh_i_ids_at(making->part->types[type].ids, row),
                                 rh_i_in_edges(making->held, row).count};
    rh_i_bytes bytes = {(const char *)own, target_count(making) * sizeof *own};
    rh_status status = rh_i_take_turns(graph->world, bytes, take_degrees, degrees,
                                       degrees && own ? RH_OK : RH_ERR_NOMEM);
    for (rh_id node = 0, first = 0; status == RH_OK && node < nodes; first += degrees[node++]) {
        rh_i_place place = rh_i_book_find(&graph->books[type], node);
        for (int64_t i = 0; place.part == graph->server && i < degrees[node]; i++)
            order->ids[order->offsets[place.row] + i] = first + i;
    }
    free(own);
    free(degrees);
    return status;
}

static rh_status make_directory(const assembly *making, const edge_order *order)
{
    const rh_schema *schema = making->graph->schema;
    int type = making->type->index;
    rh_i_book *directory = &making->held->directory;
    int64_t count = rh_i_directory_count(schema, type, making->part->number);
    void *entries = rh_i_arena_alloc(&making->part->arena, (size_t)count,
                                     rh_i_id_size(directory->entries.wide));
    directory->entries.data = entries;
    claims all = {making->type, directory, entries,
                  rh_i_directory_slice(schema, type) * making->part->number, .count = count};
    return fill_book(
        making, all, order->ids,
        store_ids(making, order->ids, RH_I_IN_ORDER, order->count, &making->held->ids));
}

static rh_status make_edges(const assembly *making)
{
    edge_order order = {.count = (size_t)making->held->count};
    rh_status status = share_status(making, store_edges(making, &order));
    if (status == RH_OK && !rh_i_puts_find(making->catalog, RH_I_PUT_IDS, making->type, ""))
        status = number_edges(making, &order);
    if (status == RH_OK)
        status = make_directory(making, &order);
    free(order.indexes);
    free(order.ids);
    return status;
}

static rh_status make_part(const rh_builder *builder, rh_i_put *catalog, rh_graph *graph)
{
    assembly making = {builder, catalog, .graph = graph};
    rh_status status = rh_i_catalog_schema(catalog, graph->server_count, &graph->own_schema);
    if (status == RH_OK)
        status = rh_i_graph_lay_out(graph, graph->own_schema, RH_SHARE_RANK);
    if (status == RH_OK)
        status = rh_i_part_create(graph->schema, graph->server, &graph->parts[graph->server]);
    status = share_status(&making, status);
    for (int type = 0; status == RH_OK && type < graph->schema->type_count; type++) {
        making.part = graph->parts[graph->server];
        making.type = rh_i_graph_type(graph, type);
        making.held = &making.part->types[type];
        status = making.type->kind == RH_NODE ? make_nodes(&making) : make_edges(&making);
    }
    return status;
}

rh_status rh_i_builder_assemble(const rh_builder *builder, rh_graph *graph, rh_status status)
{
    rh_i_put *catalog = NULL;
    status = rh_i_catalog_gather(builder, status, &catalog);
    if (status == RH_OK)
        status = make_part(builder, catalog, graph);
    rh_i_puts_free(catalog);
    return status;
}
