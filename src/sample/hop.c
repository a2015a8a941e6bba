/* The exchange of one hop. Replies are appended in the order they come, and each node notes where
 * its own lie. */
#include "sample/hop.h"

#include "base/clock.h"
#include "sample/triples.h"
#include "util/random.h"

static rh_status read_lists(rh_i_bytes lists, rh_i_draw *draw)
{
    draw->excluded.at = rh_i_bytes_take(&lists, draw->excluded.count, sizeof(rh_i_source_pair));
    draw->members.at = rh_i_bytes_take(&lists, draw->members.count, sizeof(rh_i_source_pair));
    if (!draw->excluded.at || !draw->members.at)
        return RH_ERR_FORMAT;
    if (draw->edges.csc.time_keys) {
        draw->time_ranges = rh_i_bytes_take(&lists, draw->count, sizeof *draw->time_ranges);
        if (!draw->time_ranges)
            return RH_ERR_FORMAT;
    }
    if (draw->rule.disjoint) {
        draw->trees = rh_i_bytes_take(&lists, draw->count, sizeof *draw->trees);
        if (!draw->trees)
            return RH_ERR_FORMAT;
    }
    return RH_OK;
}

static rh_status serve_draw(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    rh_i_bytes extra = request->extra;
    const rh_i_draw_header *header = rh_i_bytes_take(&extra, 1, sizeof *header);
    if (!header)
        return RH_ERR_FORMAT;
    rh_i_draw draw = {.rule = header->rule,
                      .count = request->count,
                      .rows = request->rows,
                      .excluded.count = header->excluded_count,
                      .excluded.related = header->related != 0,
                      .members.count = header->member_count};
    rh_status status = rh_i_adjacency_find(graph, request, &header->index, &draw.edges);
    if (status == RH_OK && draw.excluded.related)
        status = rh_i_find_relations(graph, request->part, header->index.type, header->relation,
                                     &draw.edges);
    if (status == RH_OK)
        status = read_lists(extra, &draw);
    if (status != RH_OK)
        return status;

    uint64_t scanned = 0;
    double start = rh_i_now();
    status = rh_i_draw_edges(&draw, request->thread_pool, request->scratch, reply, &scanned);
    rh_i_count(graph->world, RH_COUNTER_SCANNED_EDGES, scanned);
    rh_i_count_seconds(graph->world, RH_COUNTER_SAMPLE_SECONDS, rh_i_now() - start);
    if (status == RH_ERR_FORMAT)
        return rh_i_graph_damaged(graph, request->part, header->index.type);
    return status;
}

const rh_i_op rh_i_op_draw = {serve_draw, RH_I_REACH_STRUCTURE};
const rh_i_op rh_i_op_draw_indexed = {serve_draw, RH_I_REACH_HOLDERS};

const rh_attr *rh_i_edge_time_attr(const rh_i_plan *plan, int type)
{
    return plan->types[plan->time_kind == RH_NODE ? plan->types[type].info->source : type].time;
}

/* The index that an edge type's draws use, or that checks a node type's times. Weights play no part
 * in inducing a subgraph. */
static rh_i_index_key index_key(const rh_i_plan *plan, int type, bool inducing)
{
    const rh_i_type_plan *planned = &plan->types[type];
    if (planned->info->kind == RH_NODE)
        return (rh_i_index_key){type, rh_i_attr_place(planned->time), -1, -1, false, false, false};
    const rh_attr *time_attr = rh_i_edge_time_attr(plan, type);
    const rh_attr *weight = inducing ? NULL : planned->weight;
    return (rh_i_index_key){.type = type,
                            .time = rh_i_attr_place(time_attr),
                            .weight = rh_i_attr_place(weight),
                            .mask = rh_i_attr_place(planned->mask),
                            .node_time = time_attr && plan->time_kind == RH_NODE,
                            .out = planned->out};
}

static const rh_i_op *op_of(const rh_i_plan *plan, const rh_i_index_key *key)
{
    bool reads_attrs = rh_i_needs_holder(key) || rh_i_excluded_relation(plan, key->type);
    return reads_attrs ? &rh_i_op_draw_indexed : &rh_i_op_draw;
}

static bool reaches_every_part(const rh_graph *graph, const rh_i_op *op)
{
    for (int part = 0; part < graph->schema->part_count; part++)
        if (!rh_i_graph_reaches(graph, op->reach, part))
            return false;
    return true;
}

/* Whether to spare an edge type its indexes. That of its in-edges also checks its attributes. */
static bool is_never_drawn(const rh_i_plan *plan, int type)
{
    const rh_i_type_plan *planned = &plan->types[type];
    return planned->withheld || (planned->out && !rh_i_plan_follows(plan, planned));
}

rh_status rh_i_hops_prepare(rh_i_sample_state *state, rh_i_channel *channel)
{
    const rh_i_plan *plan = state->plan;
    rh_status status = RH_OK;
    /* Node types come first, so their times are checked before an index is built from them. */
    for (int i = 0; i < plan->type_count && status == RH_OK; i++) {
        if (is_never_drawn(plan, i))
            continue;
        rh_i_index_key key = index_key(plan, i, false);
        rh_i_index_key inducing = index_key(plan, i, true);
        status = rh_i_index_require(plan->graph, channel, &key);
        if (status == RH_OK && plan->options.subgraph == RH_SUBGRAPH_INDUCED)
            status = rh_i_index_require(plan->graph, channel, &inducing);
        if (plan->types[i].info->kind == RH_EDGE && rh_i_hop_count(plan) > 0)
            state->asks_others |= !reaches_every_part(plan->graph, op_of(plan, &key));
    }
    return status == RH_OK
               ? rh_i_exchange_any(channel,
                                   (rh_i_signature){"rh_sampler_create", NULL, plan->digest},
                                   &state->asks_others)
               : status;
}

/* The mean number of nodes of a type in a tree, or in a batch that is not disjoint. */
static size_t tree_size(const rh_i_sample_state *state, int type)
{
    return rh_i_batch_count(&state->batch->types[type]) /
           rh_i_max(state->seeds.size / sizeof(int64_t), 1);
}

static rh_i_draw_header header_of(const rh_i_sample_state *state, int type, int hop)
{
    const rh_i_plan *plan = state->plan;
    const rh_i_type_plan *planned = &plan->types[type];
    bool inducing = hop == plan->hops;
    const rh_attr *relation = rh_i_excluded_relation(plan, type);
    rh_i_draw_header header = {.index = index_key(plan, type, inducing),
                               .related = relation != NULL,
                               .relation = rh_i_attr_place(relation)};
    uint64_t hop_key = rh_i_subkey(state->batch->info.key, (uint64_t)hop);
    header.rule = (rh_i_draw_rule){
        .key = rh_i_subkey(hop_key, (uint64_t)planned->place),
        .labor_key = rh_i_subkey(hop_key, (uint64_t)plan->types[planned->info->source].place),
        .labor = plan->options.draw == RH_DRAW_LABOR,
        .fanout = planned->withheld ? 0
                  : inducing        ? RH_I_EVERY_EDGE
                                    : (uint64_t)planned->fanout[hop],
        .max_edges = inducing ? UINT64_MAX : rh_i_working_limit(&plan->options) / RH_I_EDGE_BYTES,
        .replace = plan->options.replace,
        .last = plan->options.temporal == RH_TEMPORAL_LAST && header.index.time >= 0,
        .disjoint = plan->options.disjoint,
        .positions = planned->fetches,
        .wide = planned->wide};
    if (inducing)
        header.rule.max_candidates =
            (uint32_t)rh_i_max(RH_I_HUB_EDGES, 2 * tree_size(state, planned->info->source));
    /* The ends of seed links are seeds, which only other trees expand a second time. */
    if (hop == 0 || inducing || plan->options.disjoint)
        header.excluded_count =
            (uint32_t)(state->types[type].excluded.size / sizeof(rh_i_source_pair));
    return header;
}

/* The type of the nodes that an edge type's header expands. */
static int expanded_type(const rh_i_sample_state *state, int type)
{
    const rh_type_info *stored = rh_i_graph_type(state->plan->graph, type);
    return state->types[type].header.index.out ? stored->source : stored->target;
}

static size_t expected_bytes(const rh_i_sample_state *state, const rh_type_info *type,
                             const rh_i_draw_header *header)
{
    const rh_i_draw_rule *rule = &header->rule;
    size_t edges = rh_i_min(rule->fanout, UINT32_MAX);
    if (rule->fanout == RH_I_EVERY_EDGE || !rule->replace) {
        /* Sampled nodes tend to have more edges than the average. */
        size_t targets = (size_t)state->plan->types[expanded_type(state, type->index)].info->count;
        edges = rh_i_min(edges, 2 * rh_i_divide_up((size_t)type->count, targets));
    }
    return (2 + (size_t)rule->disjoint) * sizeof(uint32_t) + edges * rh_i_record_bytes(rule) +
           (header->index.time >= 0 ? sizeof(rh_i_time_range) : 0);
}

static rh_status plan_draws(void *user, rh_i_router *router)
{
    rh_i_sample_state *state = user;
    int *next_list = state->list_types;
    for (int i = state->plan->graph->schema->node_type_count; i < state->plan->type_count; i++) {
        const rh_type_info *type = state->plan->types[i].info;
        rh_i_type_state *edges = &state->types[i];
        int target = expanded_type(state, i);
        const rh_i_type_state *frontier = &state->types[target];
        size_t count = frontier->end - frontier->begin;
        if (count == 0 || type->count == 0 || edges->header.rule.fanout == 0)
            continue;
        if (!rh_i_buffer_reset(&edges->drawn, count, sizeof(rh_i_drawn)))
            return RH_ERR_NOMEM;
        rh_i_item_list list = {.op = op_of(state->plan, &edges->header.index),
                               .type = target,
                               .count = count,
                               .ids =
                                   rh_i_int64s(&state->batch->types[target].ids) + frontier->begin,
                               .item_bytes = expected_bytes(state, type, &edges->header)};
        *next_list++ = i;
        rh_status status = rh_i_route(router, &list);
        if (status != RH_OK)
            return status;
    }
    return RH_OK;
}

static rh_status list_members(rh_i_sample_state *state, int type)
{
    const rh_i_batch_type *nodes = &state->batch->types[type];
    size_t count = rh_i_batch_count(nodes);
    rh_i_source_pair *members =
        rh_i_buffer_reset(&state->types[type].members, count, sizeof *members);
    if (!members)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < count; i++)
        members[i] = (rh_i_source_pair){
            state->plan->options.disjoint ? (uint64_t)rh_i_int64s(&nodes->trees)[i] : 0,
            (uint64_t)rh_i_int64s(&nodes->ids)[i]};
    return rh_i_pairs_sort(&state->types[type].members);
}

static rh_status plan_hubs(void *user, rh_i_router *router)
{
    rh_i_sample_state *state = user;
    const rh_i_plan *plan = state->plan;
    int *next_list = state->list_types;
    rh_status status = RH_OK;
    state->edge_count = 0;
    for (int i = plan->graph->schema->node_type_count; i < plan->type_count && status == RH_OK;
         i++) {
        const rh_type_info *type = plan->types[i].info;
        rh_i_type_state *edges = &state->types[i];
        if (edges->hubs.size == 0 || state->batch->failure.status != RH_OK)
            continue;
        edges->header.rule.max_candidates = 0;
        edges->header.rule.max_edges = rh_i_working_limit(&plan->options) / RH_I_EDGE_BYTES;
        size_t members = plan->options.disjoint ? tree_size(state, type->source) : 0;
        rh_i_item_list list = {.op = op_of(state->plan, &edges->header.index),
                               .type = type->target,
                               .count = edges->hubs.size / sizeof(rh_i_address),
                               .addresses = rh_i_int64s(&edges->hubs),
                               .item_bytes = expected_bytes(state, type, &edges->header) +
                                             members * sizeof(rh_i_source_pair)};
        *next_list++ = i;
        if (state->types[type->source].members.size == 0)
            status = list_members(state, type->source);
        if (status == RH_OK)
            status = rh_i_route(router, &list);
    }
    return status;
}

rh_status rh_i_hop_pack_header(const rh_i_type_state *edges, const rh_i_book *book, int part,
                               rh_i_buffer *request)
{
    size_t excluded_count = edges->header.excluded_count;
    rh_i_draw_header *header =
        rh_i_buffer_extend(request, sizeof *header + excluded_count * sizeof(rh_i_source_pair), 1);
    if (!header)
        return RH_ERR_NOMEM;
    *header = edges->header;
    header->excluded_count = 0;
    const rh_i_source_pair *all = (const rh_i_source_pair *)edges->excluded.data;
    rh_i_source_pair *sent = (rh_i_source_pair *)(header + 1);
    for (size_t i = 0; i < excluded_count; i++) {
        sent[header->excluded_count] = all[i];
        header->excluded_count += rh_i_book_find(book, (rh_id)all[i].group).part == part;
    }
    request->size -= (excluded_count - header->excluded_count) * sizeof(rh_i_source_pair);
    return RH_OK;
}

/* Append the members of a slice's trees to the request whose header is at start. One pair in no
 * tree ends them, since a request with no members would take every edge. */
static rh_status pack_members(rh_i_sample_state *state, const rh_type_info *type,
                              const rh_i_slice *slice, size_t start, rh_i_buffer *request)
{
    size_t count = state->plan->options.disjoint ? slice->count : 1;
    rh_i_source_pair *trees = rh_i_buffer_reset(&state->spare, count, sizeof *trees);
    if (!trees)
        return RH_ERR_NOMEM;
    const int64_t *tree_of = rh_i_int64s(&state->batch->types[type->target].trees);
    for (size_t i = 0; i < count; i++)
        trees[i] = (rh_i_source_pair){
            .group = state->plan->options.disjoint ? (uint64_t)tree_of[slice->items[i]] : 0};
    rh_status status = rh_i_pairs_sort(&state->spare);
    trees = (rh_i_source_pair *)state->spare.data;

    const rh_i_buffer *listed = &state->types[type->source].members;
    rh_i_source_pairs all = {.at = (const rh_i_source_pair *)listed->data,
                             .count = listed->size / sizeof *trees};
    size_t first = request->size;
    for (size_t i = 0; i < count && status == RH_OK; i++) {
        if (i > 0 && trees[i].group == trees[i - 1].group)
            continue;
        rh_i_source_pairs members = rh_i_pairs_of(all, trees[i].group);
        status = rh_i_buffer_append(request, members.at, members.count * sizeof *members.at);
    }
    if (status == RH_OK)
        status = rh_i_buffer_append(request, &(rh_i_source_pair){UINT64_MAX, 0}, sizeof *trees);
    ((rh_i_draw_header *)(request->data + start))->member_count =
        (uint32_t)((request->size - first) / sizeof *trees);
    return status;
}

static rh_status pack_trees(const rh_i_type_state *edges, const int64_t *trees,
                            const rh_i_slice *slice, rh_i_buffer *request)
{
    size_t range_count = edges->header.index.time >= 0 ? slice->count : 0;
    rh_i_time_range *time_ranges = rh_i_buffer_extend(
        request, range_count * sizeof *time_ranges + slice->count * sizeof(uint32_t), 1);
    if (!time_ranges)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < range_count; i++)
        time_ranges[i] = ((const rh_i_time_range *)edges->time_ranges.data)[trees[slice->items[i]]];
    uint32_t *sent = (uint32_t *)(time_ranges + range_count);
    for (size_t i = 0; i < slice->count; i++)
        sent[i] = (uint32_t)trees[slice->items[i]];
    return RH_OK;
}

static rh_status pack(void *user, const rh_i_slice *slice, rh_i_buffer *request)
{
    rh_i_sample_state *state = user;
    size_t start = request->size;
    int type = state->list_types[slice->list];
    int target = expanded_type(state, type);
    const rh_i_type_state *edges = &state->types[type];
    rh_status status =
        rh_i_hop_pack_header(edges, &state->plan->graph->books[target], slice->part, request);
    if (status == RH_OK && edges->hubs.size > 0 && edges->header.rule.max_candidates == 0)
        status = pack_members(state, state->plan->types[type].info, slice, start, request);
    if (status != RH_OK || !edges->header.rule.disjoint)
        return status;
    const int64_t *trees = rh_i_int64s(&state->batch->types[target].trees);
    return pack_trees(edges, trees + state->types[target].begin, slice, request);
}

static rh_status put_off(rh_i_type_state *edges, const rh_i_slice *slice, size_t i)
{
    size_t count = edges->hubs.size == 0 ? edges->drawn.size / sizeof(rh_i_drawn) : 0;
    rh_i_address *added = rh_i_buffer_extend(&edges->hubs, count, sizeof *added);
    if (!added)
        return RH_ERR_NOMEM;
    for (size_t node = 0; node < count; node++)
        added[node] = RH_I_NOWHERE;
    rh_i_int64s(&edges->hubs)[slice->items[i]] =
        rh_i_address_of(slice->part, (int64_t)rh_i_ids_at(slice->rows, i));
    return RH_OK;
}

/* Tell each node of a slice where its records lie in the last reply, which begins at start. */
static rh_status note_reply(rh_i_sample_state *state, const rh_i_slice *slice, size_t start)
{
    rh_i_type_state *edges = &state->types[state->list_types[slice->list]];
    rh_i_bytes reply = {state->replies.data + start, state->replies.size - start};
    const uint32_t *degrees = rh_i_bytes_take(&reply, rh_i_degree_bytes(slice->count), 1);
    if (!degrees)
        return RH_ERR_FORMAT;

    rh_i_drawn *drawn = (rh_i_drawn *)edges->drawn.data;
    size_t record_bytes = rh_i_record_bytes(&edges->header.rule);
    size_t first = (size_t)(reply.data - state->replies.data);
    size_t total = 0;
    for (size_t i = 0; i < slice->count; i++) {
        bool is_hub = degrees[i] == RH_I_PUT_OFF && edges->header.rule.max_candidates > 0;
        if (is_hub && put_off(edges, slice, i) != RH_OK)
            return RH_ERR_NOMEM;
        uint32_t count = is_hub ? 0 : degrees[i];
        drawn[slice->items[i]] = (rh_i_drawn){first + total * record_bytes, count, slice->part};
        total += count;
    }
    if (!rh_i_bytes_take(&reply, total, record_bytes))
        return RH_ERR_FORMAT;
    edges->drawn_count += total;
    state->edge_count += total;
    if (state->edge_count > edges->header.rule.max_edges)
        return rh_i_too_large((double)state->edge_count * RH_I_EDGE_BYTES);
    return rh_i_buffer_pad(&state->replies, sizeof(uint64_t));
}

/* A failure waits in the batch for the next exchange, so that this one needs no closing handshake.
 */
static rh_status unpack(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    rh_i_sample_state *state = user;
    if (state->batch->failure.status != RH_OK)
        return RH_OK;
    size_t start = state->replies.size;
    rh_status status = rh_i_buffer_append(&state->replies, reply.data, reply.size);
    if (status == RH_OK)
        status = note_reply(state, slice, start);
    rh_i_failure_keep(&state->batch->failure, status);
    return RH_OK;
}

/* Serve this rank's own request straight into the replies. */
static rh_status work(void *user, const rh_i_slice *slice)
{
    rh_i_sample_state *state = user;
    rh_graph *graph = state->plan->graph;
    if (state->batch->failure.status != RH_OK)
        return RH_OK;
    state->request.size = 0;
    rh_status status = pack(state, slice, &state->request);
    if (status != RH_OK)
        return status;

    rh_i_op_request request = {.part = slice->part,
                               .type = expanded_type(state, state->list_types[slice->list]),
                               .count = slice->count,
                               .rows = slice->rows,
                               .extra = {state->request.data, state->request.size},
                               .scratch = &state->scratch,
                               .thread_pool = state->thread_pool};
    size_t start = state->replies.size;
    status = rh_i_op_draw.serve(graph, &request, &state->replies);
    return status == RH_OK ? note_reply(state, slice, start) : status;
}

rh_status rh_i_hop_run(rh_i_sample_state *state, rh_i_channel *channel, const rh_i_phase *phase,
                       void *user)
{
    rh_graph *graph = state->plan->graph;
    rh_i_exchange exchange = rh_i_graph_exchange(
        graph, (rh_i_signature){"rh_sample", NULL, state->plan->digest}, phase, 1, user);
    exchange.thread_pool = state->thread_pool;
    return state->asks_others ? rh_i_exchange_run(channel, &exchange, RH_OK)
                              : rh_i_exchange_run_local(graph->world, &exchange);
}

void rh_i_hop_begin(rh_i_sample_state *state, int hop)
{
    const rh_i_plan *plan = state->plan;
    for (int i = 0; i < plan->type_count; i++) {
        rh_i_type_state *type = &state->types[i];
        if (plan->types[i].info->kind == RH_EDGE) {
            type->header = header_of(state, i, hop);
            type->drawn.size = type->drawn_count = type->hubs.size = 0;
        } else if (hop == plan->hops) {
            type->begin = type->members.size = 0;
        }
    }
}

rh_status rh_i_hop_exchange(rh_i_sample_state *state, rh_i_channel *channel)
{
    static const rh_i_phase draws = {plan_draws, pack, unpack, .work = work};
    state->replies.size = 0;
    return rh_i_hop_run(state, channel, &draws, state);
}

rh_status rh_i_hop_draw(rh_i_sample_state *state, rh_i_channel *channel, int hop)
{
    static const rh_i_phase hubs = {plan_hubs, pack, unpack, .work = work};
    rh_i_hop_begin(state, hop);
    rh_status status = rh_i_hop_exchange(state, channel);
    return status == RH_OK && hop == state->plan->hops ? rh_i_hop_run(state, channel, &hubs, state)
                                                       : status;
}
