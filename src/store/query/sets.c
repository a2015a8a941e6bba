/* Gathering a node set from the parts that hold its members. */
#include <rankhop/query.h>

#include "store/route/route.h"

typedef struct member {
    uint64_t position;
    rh_id id;
} member;

typedef struct set_query {
    const rh_schema *schema;
    rh_i_topic topic; /* Its detail is the set's index in its type. */
    const rh_set_info *set;
    rh_id *ids;
} set_query;

static rh_status serve_set(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    rh_i_bytes extra = request->extra;
    rh_i_topic topic;
    rh_status status = rh_i_topic_take(graph, RH_NODE, &extra, &topic);
    if (status != RH_OK)
        return status;
    if (!rh_schema_node_set(graph->schema, topic.type, topic.detail))
        return rh_i_malformed("no such set");
    const rh_i_part_set *set = &graph->parts[request->part]->types[topic.type].sets[topic.detail];
    for (size_t i = 0; i < request->count; i++) {
        rh_i_span span = rh_i_block_span(rh_i_ids_at(request->rows, i), set->count);
        member *members = rh_i_buffer_extend(reply, (size_t)span.count, sizeof *members);
        if (!members)
            return RH_ERR_NOMEM;
        for (size_t at = (size_t)span.first; at < (size_t)(span.first + span.count); at++)
            *members++ =
                (member){rh_i_ids_at(set->positions, at), (rh_id)rh_i_ids_at(set->ids, at)};
    }
    return RH_OK;
}

const rh_i_op rh_i_op_set = {serve_set, RH_I_REACH_HOLDERS};

static rh_status plan(void *user, rh_i_router *router)
{
    const set_query *query = user;
    rh_i_item_list list = {&rh_i_op_set, RH_I_NO_TYPE,
                           .item_bytes = RH_I_BLOCK_ENTRIES * sizeof(member),
                           .args = RH_I_BYTES_OF(query->topic)};
    rh_status status = RH_OK;
    for (int part = 0; status == RH_OK && part < query->schema->part_count; part++) {
        const int64_t *counts = rh_i_schema_set_counts(query->schema, part, query->topic.type);
        list.count = rh_i_divide_up((size_t)counts[query->topic.detail], RH_I_BLOCK_ENTRIES);
        status = rh_i_route_range(router, &list, part);
    }
    return status;
}

static rh_status take_members(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    (void)slice;
    set_query *query = user;
    const member *members = (const member *)reply.data;
    for (size_t i = 0; i < reply.size / sizeof *members; i++) {
        if (members[i].position >= (uint64_t)query->set->count)
            return rh_i_fail(RH_ERR_FORMAT, "malformed reply: a member past the set's end");
        query->ids[members[i].position] = members[i].id;
    }
    return RH_OK;
}

rh_status rh_graph_node_set(rh_graph *graph, const char *name, rh_id *ids)
{
    static const rh_i_phase phase = {plan, .unpack = take_members};
    if (!graph)
        return rh_i_missing(__func__, "a graph");
    const rh_set_info *set = NULL;
    rh_status status =
        name ? rh_schema_find_set(graph->schema, name, &set) : rh_i_missing(__func__, "a name");
    if (status == RH_OK && !ids && set->count > 0)
        status = rh_i_missing(__func__, "room for the ids");
    set_query query = {graph->schema, .set = set, .ids = ids};
    if (set) {
        int type = set->type->index;
        query.topic = (rh_i_topic){type, (int32_t)(set - graph->schema->types[type].sets)};
    }
    return rh_i_graph_query(graph, __func__, set ? set->type : NULL, &phase, 1, &query, status);
}
