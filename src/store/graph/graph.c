/* Where a graph's ids are, and who holds its parts. Nothing here communicates. */
#include "store/graph/graph.h"

#include <inttypes.h>

#include "format/dataset.h"

enum { IDS_AHEAD = 32 };

rh_world *rh_graph_world(const rh_graph *graph)
{
    return graph ? graph->world : NULL;
}

const rh_schema *rh_graph_schema(const rh_graph *graph)
{
    return graph ? graph->schema : NULL;
}

rh_status rh_i_check_ids(const rh_type_info *type, const rh_id *ids, size_t count)
{
    uint64_t bound = (uint64_t)type->count;
    const char *kind = rh_i_type_noun(type);
    for (size_t i = 0; i < count; i++)
        if ((uint64_t)ids[i] >= bound)
            return rh_i_fail(RH_ERR_RANGE,
                             "%s id %" PRId64 " is out of range: type '%s' has %" PRId64 " %ss",
                             kind, ids[i], type->name, type->count, kind);
    return RH_OK;
}

rh_status rh_i_graph_locate(const rh_graph *graph, int node_type, const rh_id *ids, size_t count,
                            rh_i_address *addresses)
{
    rh_status status = rh_i_check_ids(rh_i_graph_type(graph, node_type), ids, count);
    if (status != RH_OK)
        return status;
    const rh_i_book book = graph->books[node_type];
    for (size_t i = 0; i < count; i++) {
        if (i + IDS_AHEAD < count)
            __builtin_prefetch(rh_i_ids_address(book.entries, (size_t)ids[i + IDS_AHEAD]));
        rh_i_place place = rh_i_book_find(&book, ids[i]);
        addresses[i] = rh_i_address_of(place.part, place.row);
    }
    return RH_OK;
}

rh_status rh_i_graph_damaged(const rh_graph *graph, int part, int edge_type)
{
    return rh_i_fail(RH_ERR_FORMAT,
                     "%s/part-%05d.h5 is damaged: the edges of '%s' hold an id that is out of "
                     "range; see rankhop verify",
                     graph->dataset ? graph->dataset->path : "", part,
                     rh_i_graph_type(graph, edge_type)->name);
}

rh_status rh_graph_owners(const rh_graph *graph, const char *node_type, const rh_id *ids,
                          size_t count, int *parts)
{
    if (!graph || (count > 0 && (!ids || !parts)))
        return rh_i_missing(__func__, "a graph, ids and parts");
    const rh_type_info *type = NULL;
    rh_status status = rh_schema_find_type(graph->schema, RH_NODE, node_type, &type);
    if (status == RH_OK)
        status = rh_i_check_ids(type, ids, count);
    for (size_t i = 0; status == RH_OK && i < count; i++)
        parts[i] = rh_i_book_find(&graph->books[type->index], ids[i]).part;
    return status;
}

const int *rh_graph_held_parts(const rh_graph *graph, int *count)
{
    if (count)
        *count = graph ? graph->held_count : 0;
    return graph ? graph->held_parts : NULL;
}

static bool is_part(const rh_graph *graph, int part)
{
    return part >= 0 && part < graph->schema->part_count;
}

static rh_status no_such_part(const rh_graph *graph, int part)
{
    return rh_i_fail(RH_ERR_RANGE, "part %d is out of range: the graph has %d parts", part,
                     graph->schema->part_count);
}

static rh_status copy_held_ids(const rh_graph *graph, int part, const rh_type_info *type,
                               rh_id *ids, size_t room)
{
    const rh_i_part_type *held = &graph->parts[part]->types[type->index];
    if (room < (size_t)held->count)
        return rh_i_fail(RH_ERR_ARGUMENT, "part %d has %" PRId64 " ids, and there is room for %zu",
                         part, held->count, room);
    for (size_t row = 0; row < (size_t)held->count; row++) {
        ids[row] = (rh_id)rh_i_ids_at(held->ids, row);
        if ((uint64_t)ids[row] >= (uint64_t)type->count)
            return rh_i_graph_damaged(graph, part, type->index);
    }
    return RH_OK;
}

rh_status rh_graph_held_ids(const rh_graph *graph, int part, rh_kind kind, const char *type,
                            rh_id *ids, size_t *count)
{
    if (!graph || !count)
        return rh_i_missing(__func__, "a graph and a count");
    if (!is_part(graph, part))
        return no_such_part(graph, part);
    if (!graph->holds[part])
        return rh_i_fail(RH_ERR_RANGE, "this rank does not hold part %d", part);
    const rh_type_info *info = NULL;
    rh_status status = rh_schema_find_type(graph->schema, kind, type, &info);
    if (status != RH_OK)
        return status;
    size_t room = ids ? *count : 0;
    *count = (size_t)graph->parts[part]->types[info->index].count;
    return ids ? copy_held_ids(graph, part, info, ids, room) : RH_OK;
}

const int *rh_graph_holders(const rh_graph *graph, int part, int *count)
{
    const rh_i_buffer *servers =
        graph && is_part(graph, part) ? &graph->groups[part % graph->group_count].servers : NULL;
    if (count)
        *count = servers ? (int)(servers->size / sizeof(int)) : 0;
    return servers ? (const int *)servers->data : NULL;
}

int rh_i_graph_holder(const rh_graph *graph, int part, unsigned turn)
{
    const rh_i_buffer *servers = &graph->groups[part % graph->group_count].servers;
    turn += (unsigned)rh_world_describe(graph->world)->rank;
    return ((const int *)servers->data)[turn % (servers->size / sizeof(int))];
}

rh_status rh_graph_route(rh_graph *graph, int part, int *server)
{
    if (!graph || !server)
        return rh_i_missing(__func__, "a graph and a server");
    if (!is_part(graph, part))
        return no_such_part(graph, part);
    *server = rh_i_graph_holder(graph, part, graph->groups[part % graph->group_count].turn++);
    return RH_OK;
}
