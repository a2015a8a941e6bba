#include "store/route/op.h"

uint16_t rh_i_op_number(const rh_graph *graph, const rh_i_op *op)
{
    uint16_t number = 0;
    while (number < graph->op_count && graph->ops[number] != op)
        number++;
    return number;
}

bool rh_i_rows_below(const rh_i_op_request *request, int64_t bound)
{
    uint64_t largest = 0;
    for (size_t i = 0; i < request->count; i++)
        largest = rh_i_max(largest, rh_i_ids_at(request->rows, i));
    return request->count == 0 || largest < (uint64_t)bound;
}

static rh_status check_subject(const rh_graph *graph, rh_i_reach reach,
                               const rh_i_op_request *request)
{
    int type = request->type, part = request->part;
    if (reach == RH_I_REACH_SERVER)
        return type == RH_I_NO_TYPE ? RH_OK : rh_i_malformed("a type without a part");
    if (type < RH_I_NO_TYPE || type >= graph->schema->type_count)
        return rh_i_malformed("no such type");
    if (part < 0 || part >= graph->schema->part_count || !rh_i_graph_reaches(graph, reach, part))
        return rh_i_malformed("the part is not held here");
    if (type != RH_I_NO_TYPE && !rh_i_rows_below(request, graph->parts[part]->types[type].count))
        return rh_i_malformed("a row that the part lacks");
    return RH_OK;
}

rh_status rh_i_graph_serve(void *context, const rh_i_op_request *request, rh_i_buffer *reply)
{
    rh_graph *graph = context;
    if (request->op >= graph->op_count)
        return rh_i_malformed("no such operation");
    const rh_i_op *op = graph->ops[request->op];
    rh_status status = check_subject(graph, op->reach, request);
    return status == RH_OK ? op->serve(graph, request, reply) : status;
}

rh_status rh_i_topic_take(const rh_graph *graph, rh_kind kind, rh_i_bytes *extra, rh_i_topic *topic)
{
    const rh_i_topic *given = rh_i_bytes_take(extra, 1, sizeof *given);
    const rh_type_info *type = given ? rh_schema_type(graph->schema, given->type) : NULL;
    if (!type || type->kind != kind)
        return rh_i_malformed(kind == RH_NODE ? "no such node type" : "no such edge type");
    *topic = *given;
    return RH_OK;
}
