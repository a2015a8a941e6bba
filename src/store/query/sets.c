/* Gathering a node set from the parts that hold its members. */
#include <rankhop/query.h>

#include "store/route/inquiry.h"

typedef struct member {
    uint64_t position;
    rh_id id;
} member;

/* The topic's detail is the set's index in its type. */
typedef struct set_query {
    rh_i_inquiry base;
    const rh_set_info *set;
    rh_id *ids;
} set_query;

rh_status rh_i_serve_set(rh_graph *graph, const rh_i_op_request *question, rh_i_buffer *reply)
{
    rh_i_bytes extra = question->extra;
    rh_i_topic topic;
    rh_status status = rh_i_topic_take(graph, RH_NODE, &extra, &topic);
    if (status != RH_OK)
        return status;
    if (!rh_schema_node_set(graph->schema, topic.type, topic.detail))
        return rh_i_malformed("no such set");
    const rh_i_part_set *set = &question->part->types[topic.type].sets[topic.detail];
    for (size_t i = 0; i < question->count; i++) {
        rh_i_span span = rh_i_block_span(rh_i_ids_at(question->rows, i), set->count);
        member *members = rh_i_buffer_extend(reply, (size_t)span.count, sizeof *members);
        if (!members)
            return RH_ERR_NOMEM;
        for (size_t at = (size_t)span.first; at < (size_t)(span.first + span.count); at++)
            *members++ =
                (member){rh_i_ids_at(set->positions, at), (rh_id)rh_i_ids_at(set->ids, at)};
    }
    return RH_OK;
}

static rh_status plan(void *user, int phase)
{
    (void)phase;
    rh_i_inquiry *inquiry = user;
    const rh_schema *schema = inquiry->graph->schema;
    rh_i_topic topic = inquiry->topic;
    rh_i_buffer blocks = {0};
    rh_status status = RH_OK;
    for (int part = 0; status == RH_OK && part < schema->part_count; part++)
        status = rh_i_blocks_list(&blocks, part,
                                  rh_i_schema_set_counts(schema, part, topic.type)[topic.detail]);
    if (status == RH_OK)
        status = rh_i_blocks_add(inquiry->router, RH_I_OP_SET, &blocks, sizeof(member));
    rh_i_buffer_free(&blocks);
    return status;
}

static rh_status take_members(void *user, const rh_i_slice *slice, rh_i_bytes answer)
{
    (void)slice;
    set_query *query = user;
    const member *members = (const member *)answer.data;
    for (size_t i = 0; i < answer.size / sizeof *members; i++) {
        if (members[i].position >= (uint64_t)query->set->count)
            return rh_i_fail(RH_ERR_FORMAT, "malformed reply: a member past the set's end");
        query->ids[members[i].position] = members[i].id;
    }
    return RH_OK;
}

rh_status rh_graph_node_set(rh_graph *graph, const char *name, rh_id *ids)
{
    static const rh_i_router_steps steps = {plan, rh_i_inquiry_pack, .unpack = take_members};
    if (!graph)
        return rh_i_missing(__func__, "a graph");
    const rh_set_info *set = NULL;
    rh_status status =
        name ? rh_schema_find_set(graph->schema, name, &set) : rh_i_missing(__func__, "a name");
    if (status == RH_OK && !ids && set->count > 0)
        status = rh_i_missing(__func__, "room for the ids");
    set_query query = {rh_i_inquiry_about(graph, __func__, set ? set->type : NULL), set, ids};
    if (set)
        query.base.topic.detail = (int32_t)(set - graph->schema->types[set->type->index].sets);
    return rh_i_inquire(&query.base, &steps, status);
}
