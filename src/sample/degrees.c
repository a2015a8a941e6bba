/* The whole graph's degrees of a batch's nodes. Holders add them up once, as a side index.
 * A request is an index key. Its reply is an rh_degree for each row. */
#include "sample/state.h"

#include "store/graph/rows.h"
#include "store/query/transpose.h"

typedef struct degree_fetch {
    const rh_i_plan *plan;
    rh_batch *batch;
    int first_type; /* The edge type of list 0. */
} degree_fetch;

static rh_i_index_key key_of(const rh_i_plan *plan, int type)
{
    return (rh_i_index_key){.type = type,
                            .time = -1,
                            .weight = rh_i_attr_place(plan->types[type].degree_weight),
                            .mask = rh_i_attr_place(plan->types[type].mask),
                            .degrees = true,
                            .out = plan->types[type].out};
}

rh_status rh_i_degrees_prepare(const rh_i_plan *plan, rh_i_channel *channel)
{
    rh_status status = RH_OK;
    for (int i = plan->graph->schema->node_type_count;
         plan->options.degrees && i < plan->type_count && status == RH_OK; i++) {
        rh_i_index_key key = key_of(plan, i);
        status = rh_i_index_require(plan->graph, channel, &key);
    }
    return status;
}

static rh_status serve_degree_sums(rh_graph *graph, const rh_i_op_request *request,
                                   rh_i_buffer *reply)
{
    rh_i_bytes extra = request->extra;
    const rh_i_index_key *key = rh_i_bytes_take(&extra, 1, sizeof *key);
    const rh_type_info *type = key ? rh_schema_type(graph->schema, key->type) : NULL;
    if (!type || type->kind != RH_EDGE || !key->degrees ||
        rh_i_type_towards(type, key->out).target != request->type)
        return rh_i_malformed("these nodes have no such degrees");
    rh_i_csc_index index;
    rh_status status = rh_i_index_find(graph, key, request->part, &index);
    if (status != RH_OK)
        return status;
    rh_degree *degrees = rh_i_buffer_extend(reply, request->count, sizeof *degrees);
    if (!degrees)
        return RH_ERR_NOMEM;
    rh_i_rows_copy(sizeof *degrees, request->count, index.degrees, request->rows, degrees,
                   RH_I_IN_ORDER);
    return RH_OK;
}

const rh_i_op rh_i_op_degree_sums = {serve_degree_sums, RH_I_REACH_HOLDERS};

static rh_status plan_lists(void *user, rh_i_router *router)
{
    const degree_fetch *fetch = user;
    rh_status status = RH_OK;
    for (int i = fetch->first_type; i < fetch->plan->type_count && status == RH_OK; i++) {
        int target = fetch->plan->types[i].info->target;
        const rh_i_batch_type *nodes = &fetch->batch->types[target];
        rh_i_batch_type *edges = &fetch->batch->types[i];
        rh_i_item_list list = {.op = &rh_i_op_degree_sums,
                               .type = target,
                               .count = rh_i_batch_count(nodes),
                               .ids = rh_i_int64s(&nodes->ids),
                               .item_bytes = sizeof(rh_degree)};
        edges->edges.degrees = rh_i_buffer_reset(&edges->degrees, list.count, sizeof(rh_degree));
        status = edges->edges.degrees ? rh_i_route(router, &list) : RH_ERR_NOMEM;
    }
    return status;
}

static rh_status pack(void *user, const rh_i_slice *slice, rh_i_buffer *request)
{
    const degree_fetch *fetch = user;
    rh_i_index_key key = key_of(fetch->plan, fetch->first_type + (int)slice->list);
    return rh_i_buffer_append(request, &key, sizeof key);
}

static rh_status unpack(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    const degree_fetch *fetch = user;
    const rh_i_batch_type *edges = &fetch->batch->types[fetch->first_type + (int)slice->list];
    return rh_i_reply_scatter(slice, reply, sizeof(rh_degree), edges->degrees.data);
}

rh_status rh_i_degrees_fetch(const rh_i_plan *plan, rh_i_channel *channel, rh_status status,
                             rh_batch *batch)
{
    static const rh_i_phase phase = {plan_lists, pack, unpack, .streamed = true};
    degree_fetch fetch = {plan, batch, plan->graph->schema->node_type_count};
    rh_i_signature signature = {.call = "rh_sample", .digest = plan->digest};
    rh_i_exchange exchange = rh_i_graph_exchange(plan->graph, signature, &phase, 1, &fetch);
    return rh_i_exchange_run(channel, &exchange, status);
}
