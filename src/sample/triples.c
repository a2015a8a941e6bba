/* A request is a header, and then for each target a source, which with relations is an
 * rh_i_related_source(). Its reply is a bool for each. */
#include "sample/triples.h"

#include "sample/index.h"

/* Attributes are given by their places, or as -1. */
typedef struct header {
    rh_i_topic topic; /* Its detail is the attribute with the relations. */
    int32_t masks[2]; /* With any, only an edge that is in one of them counts. */
} header;

rh_status rh_i_find_relations(const rh_graph *graph, int part, int type, int attr,
                              rh_i_adjacency *edges)
{
    const rh_attr_info *info = rh_schema_attr(graph->schema, type, attr);
    if (!info || info->row_bytes != rh_dtype_size(info->dtype) || !graph->holds[part])
        return rh_i_malformed("no such relations");
    edges->relations = graph->parts[part]->types[type].attrs[attr];
    edges->relation_dtype = info->dtype;
    return RH_OK;
}

static rh_status find_mask(const rh_graph *graph, int part, int type, int attr, const char **mask)
{
    *mask = NULL;
    if (attr < 0)
        return RH_OK;
    const rh_attr_info *info = rh_schema_attr(graph->schema, type, attr);
    if (!info || info->row_bytes != 1 || !graph->holds[part])
        return rh_i_malformed("no such mask");
    *mask = graph->parts[part]->types[type].attrs[attr];
    return RH_OK;
}

static bool any_counts(const rh_i_buffer *entries, const char *const masks[2])
{
    const uint64_t *places = (const uint64_t *)entries->data;
    for (size_t i = 0; i < entries->size / sizeof *places; i++)
        if (!masks[0] || masks[0][places[i]] || (masks[1] && masks[1][places[i]]))
            return true;
    return false;
}

static rh_status serve_triples(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    rh_i_bytes extra = request->extra;
    rh_i_topic topic;
    rh_status status = rh_i_topic_take(graph, RH_EDGE, &extra, &topic);
    if (status != RH_OK)
        return status;
    const int32_t *places = rh_i_bytes_take(&extra, 2, sizeof *places);
    const uint64_t *sought = rh_i_bytes_take(&extra, request->count, sizeof *sought);
    if (!places || !sought || rh_i_graph_type(graph, topic.type)->target != request->type)
        return rh_i_malformed("no such edges end at these nodes");
    bool *found = rh_i_buffer_extend(reply, request->count, sizeof *found);
    if (!found)
        return RH_ERR_NOMEM;

    const rh_i_part_type *stored = &graph->parts[request->part]->types[topic.type];
    rh_i_adjacency edges = {
        .graph = graph, .csc.offsets = stored->offsets, .sources = stored->sources};
    bool related = topic.detail >= 0;
    if (related)
        status = rh_i_find_relations(graph, request->part, topic.type, topic.detail, &edges);
    const char *masks[2] = {0};
    for (int i = 0; i < 2 && status == RH_OK; i++)
        status = find_mask(graph, request->part, topic.type, places[i], &masks[i]);
    uint64_t scanned = 0;
    for (size_t i = 0; i < request->count && status == RH_OK; i++) {
        size_t row = rh_i_ids_at(request->rows, i);
        rh_i_source_pair pair = {.source = sought[i]};
        rh_i_filter filter = {row, rh_i_entries_of(&edges, row), .sought = {&pair, 1, related}};
        request->scratch->size = 0;
        status = rh_i_filter_entries(&edges, &filter, request->scratch, &scanned);
        found[i] = status == RH_OK && any_counts(request->scratch, masks);
    }
    rh_i_count(graph->world, RH_COUNTER_SCANNED_EDGES, scanned);
    return status;
}

const rh_i_op rh_i_op_has_triples = {serve_triples, RH_I_REACH_HOLDERS};

typedef struct triple_query {
    const rh_type_info *type;
    header header;
    rh_i_triples triples;
    bool *found;
} triple_query;

static rh_status plan_targets(void *user, rh_i_router *router)
{
    const triple_query *query = user;
    rh_i_item_list list = {.op = &rh_i_op_has_triples,
                           .type = query->type->target,
                           .count = query->triples.count,
                           .ids = query->triples.targets,
                           .item_bytes = sizeof(uint64_t) + sizeof(bool),
                           .args = RH_I_BYTES_OF(query->header)};
    return rh_i_route(router, &list);
}

static rh_status pack(void *user, const rh_i_slice *slice, rh_i_buffer *request)
{
    const rh_i_triples *triples = &((const triple_query *)user)->triples;
    uint64_t *sought = rh_i_buffer_extend(request, slice->count, sizeof *sought);
    if (!sought)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < slice->count; i++) {
        rh_id source = triples->sources[slice->items[i]];
        sought[i] = triples->relations
                        ? rh_i_related_source(source, triples->relations[slice->items[i]])
                        : (uint64_t)source;
    }
    return RH_OK;
}

static rh_status unpack(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    return rh_i_reply_scatter(slice, reply, sizeof(bool), ((const triple_query *)user)->found);
}

rh_status rh_i_has_triples(const rh_i_plan *plan, rh_i_channel *channel, rh_i_triples triples,
                           bool *found)
{
    static const rh_i_phase phase = {plan_targets, pack, .unpack = unpack};
    const rh_type_info *type = plan->seed_type;
    header asked = {{type->index, rh_i_attr_place(rh_i_seed_relation(plan))},
                    {rh_i_attr_place(plan->split_edges), rh_i_attr_place(plan->split_links)}};
    triple_query query = {type, asked, triples, found};
    rh_i_signature signature = {"rh_sample", type->name, plan->digest};
    rh_i_exchange exchange = rh_i_graph_exchange(plan->graph, signature, &phase, 1, &query);
    return rh_i_exchange_run(channel, &exchange, RH_OK);
}
