/* Finding where edges are stored, from their ids. */
#include "store/lookup/lookup.h"

#include <stdlib.h>

static rh_status serve_directory(rh_graph *graph, const rh_i_op_request *request,
                                 rh_i_buffer *reply)
{
    rh_i_bytes extra = request->extra;
    rh_i_topic topic;
    rh_status status = rh_i_topic_take(graph, RH_EDGE, &extra, &topic);
    if (status != RH_OK)
        return status;
    const rh_i_part *part = graph->parts[request->part];
    if (!rh_i_rows_below(request, rh_i_directory_count(graph->schema, topic.type, part->number)))
        return rh_i_malformed("an entry that the directory lacks");
    rh_i_address *addresses = rh_i_buffer_extend(reply, request->count, sizeof *addresses);
    if (!addresses)
        return RH_ERR_NOMEM;
    const rh_i_book *directory = &part->types[topic.type].directory;
    for (size_t i = 0; i < request->count; i++) {
        rh_i_place place = rh_i_book_find(directory, (rh_id)rh_i_ids_at(request->rows, i));
        if (!rh_i_place_exists(graph->schema, topic.type, place))
            return rh_i_graph_damaged(graph, part->number, topic.type);
        addresses[i] = rh_i_address_of(place.part, place.row);
    }
    return RH_OK;
}

const rh_i_op rh_i_op_directory = {serve_directory, RH_I_REACH_HOLDERS};

rh_status rh_i_directory_route(rh_i_router *router, const rh_i_topic *topic, const rh_id *ids,
                               size_t count, rh_i_address *addresses)
{
    const rh_graph *graph = rh_i_route_graph(router);
    rh_status status = rh_i_check_ids(rh_i_graph_type(graph, topic->type), ids, count);
    if (status != RH_OK)
        return status;
    int64_t entries = rh_i_directory_slice(graph->schema, topic->type);
    for (size_t i = 0; i < count; i++)
        addresses[i] = rh_i_address_of((int)(ids[i] / entries), ids[i] % entries);
    rh_i_item_list list = {&rh_i_op_directory,
                           RH_I_NO_TYPE,
                           count,
                           .addresses = addresses,
                           .item_bytes = sizeof *addresses,
                           .args = RH_I_BYTES_OF(*topic)};
    return rh_i_route(router, &list);
}

typedef struct edge_search {
    rh_i_topic topic;
    const rh_id *ids;
    size_t count;
    rh_i_address *addresses;
} edge_search;

static rh_status plan_search(void *user, rh_i_router *router)
{
    edge_search *search = user;
    return rh_i_directory_route(router, &search->topic, search->ids, search->count,
                                search->addresses);
}

static rh_status unpack_search(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    return rh_i_reply_scatter(slice, reply, sizeof(rh_i_address), ((edge_search *)user)->addresses);
}

rh_status rh_i_locate_edges(const rh_attr *attr, const char *call, const rh_id *ids, size_t count,
                            rh_i_address **addresses)
{
    static const rh_i_phase phase = {plan_search, .unpack = unpack_search};
    rh_status status = rh_i_check_item_count(count);
    *addresses = status == RH_OK ? rh_i_alloc_aligned(count, sizeof **addresses) : NULL;
    if (status == RH_OK && !*addresses)
        status = RH_ERR_NOMEM;
    edge_search search = {{attr->info.type->index, 0}, ids, count, *addresses};
    return rh_i_graph_query(attr->graph, call, attr->info.type, &phase, 1, &search, status);
}

typedef struct held_edge {
    rh_id id;
    rh_i_address address;
} held_edge;

/* One type's edges in the parts held here, by rising id. */
typedef struct held_edges {
    struct held_edges *next;
    int type;
    size_t count;
    held_edge edges[];
} held_edges;

static int compare_ids(const void *a, const void *b)
{
    rh_id left = ((const held_edge *)a)->id;
    rh_id right = ((const held_edge *)b)->id;
    return (left > right) - (left < right);
}

static held_edges *sort_held_edges(const rh_graph *graph, int type)
{
    size_t count = 0;
    for (int i = 0; i < graph->held_count; i++)
        count += (size_t)graph->parts[graph->held_parts[i]]->types[type].count;
    held_edges *held = rh_i_alloc(1, sizeof *held + count * sizeof *held->edges);
    if (!held)
        return NULL;
    for (int i = 0; i < graph->held_count; i++) {
        int part = graph->held_parts[i];
        const rh_i_part_type *edges = &graph->parts[part]->types[type];
        for (int64_t row = 0; row < edges->count; row++)
            held->edges[held->count++] = (held_edge){(rh_id)rh_i_ids_at(edges->ids, (size_t)row),
                                                     rh_i_address_of(part, row)};
    }
    held->type = type;
    qsort(held->edges, count, sizeof *held->edges, compare_ids);
    return held;
}

static void free_held_edges(void *first)
{
    for (held_edges *held = first, *next; held; held = next) {
        next = held->next;
        free(held);
    }
}

static const held_edges *held_edges_of(rh_graph *graph, int type)
{
    rh_i_lazy_index *lazy = &graph->edge_index;
    pthread_mutex_lock(&lazy->mutex);
    held_edges *held = lazy->state;
    while (held && held->type != type)
        held = held->next;
    if (!held && (held = sort_held_edges(graph, type))) {
        held->next = lazy->state;
        lazy->state = held;
        lazy->destroy = free_held_edges;
    }
    pthread_mutex_unlock(&lazy->mutex);
    return held;
}

rh_status rh_i_held_edges_locate(rh_graph *graph, int edge_type, const rh_id *ids, size_t count,
                                 rh_i_address *addresses)
{
    rh_status status = rh_i_check_ids(rh_i_graph_type(graph, edge_type), ids, count);
    if (status != RH_OK)
        return status;
    const held_edges *held = held_edges_of(graph, edge_type);
    if (!held)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < count; i++) {
        held_edge wanted = {.id = ids[i]};
        const held_edge *found =
            bsearch(&wanted, held->edges, held->count, sizeof wanted, compare_ids);
        addresses[i] = found ? found->address : RH_I_NOWHERE;
    }
    return RH_OK;
}
