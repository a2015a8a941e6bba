/* Roots are walked a group at a time. Each walk goes on until it needs a node that has not been
 * fetched, and one exchange then fetches for them all.
 *
 * A request is a draw's header and excluded pairs, and then a bound for each node, as uint32_t. The
 * reply has each node's degree, likewise, and then the neighbours of those within their bounds. A
 * node with more is never pushed, so a hub's edges are neither read nor sent. */
#include "sample/ppr.h"

#include <stdlib.h>

#include "base/clock.h"
#include "sample/hop.h"
#include "sample/push.h"
#include "sample/triples.h"

enum {
    GROUP_NODES = 1 << 21, /* That a group's walks reach, at 1 / eps each. */
    MOST_WALKS = 1024,
    KEPT_NEIGHBOURS = 1 << 22 /* With more, the next group starts from nothing. */
};

/* Append the neighbours in a row, but for some rising entries. RH_ERR_FORMAT for a bad id. */
static rh_status append_list(const rh_i_adjacency *edges, size_t row, const rh_i_buffer *skipped,
                             bool wide, rh_i_buffer *reply)
{
    rh_i_entry_range all = rh_i_entries_of(edges, row);
    const uint64_t *next = (const uint64_t *)skipped->data;
    size_t left = skipped->size / sizeof *next;
    void *list = rh_i_buffer_extend(reply, all.count - left, rh_i_id_size(wide));
    if (!list)
        return RH_ERR_NOMEM;
    for (size_t entry = all.first, at = 0; entry < all.first + all.count; entry++) {
        uint64_t node = rh_i_entry_field(edges, entry, RH_I_SOURCE);
        if (node >= edges->source_count)
            return RH_ERR_FORMAT;
        if (left > 0 && *next == entry) {
            next++;
            left--;
        } else {
            rh_i_ids_put(list, wide, at++, node);
        }
    }
    return RH_OK;
}

static rh_status serve_lists(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    rh_i_bytes extra = request->extra;
    const rh_i_draw_header *header = rh_i_bytes_take(&extra, 1, sizeof *header);
    if (!header)
        return RH_ERR_FORMAT;
    rh_i_source_pairs excluded = {
        rh_i_bytes_take(&extra, header->excluded_count, sizeof *excluded.at),
        header->excluded_count, header->related != 0};
    const uint32_t *bounds = rh_i_bytes_take(&extra, request->count, sizeof *bounds);
    if (!excluded.at || !bounds)
        return RH_ERR_FORMAT;
    rh_i_adjacency edges;
    rh_status status = rh_i_adjacency_find(graph, request, &header->index, &edges);
    if (status == RH_OK && excluded.related)
        status =
            rh_i_find_relations(graph, request->part, header->index.type, header->relation, &edges);
    if (status != RH_OK)
        return status;

    size_t start = reply->size;
    uint64_t scanned = 0;
    status = rh_i_buffer_extend(reply, request->count, sizeof(uint32_t)) ? RH_OK : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_buffer_pad(reply, sizeof(uint64_t));
    for (size_t i = 0; i < request->count && status == RH_OK; i++) {
        if (i + RH_I_PUSH_AHEAD < request->count)
            __builtin_prefetch(&edges.csc.offsets[rh_i_ids_at(request->rows, i + RH_I_PUSH_AHEAD)]);
        size_t row = rh_i_ids_at(request->rows, i);
        rh_i_filter filter = {row, rh_i_entries_of(&edges, row), {0}, {0}};
        if (excluded.count > 0)
            filter.sought = rh_i_pairs_of(excluded, rh_i_ids_at(edges.targets, row));
        request->scratch->size = 0;
        if (filter.sought.count > 0)
            status = rh_i_filter_entries(&edges, &filter, request->scratch, &scanned);
        size_t degree = filter.range.count - request->scratch->size / sizeof(uint64_t);
        ((uint32_t *)(reply->data + start))[i] = (uint32_t)rh_i_min(degree, UINT32_MAX);
        if (status == RH_OK && degree <= bounds[i]) {
            status = append_list(&edges, row, request->scratch, header->rule.wide, reply);
            scanned += degree;
        }
    }
    rh_i_count(graph->world, RH_COUNTER_SCANNED_EDGES, scanned);
    return status == RH_ERR_FORMAT ? rh_i_graph_damaged(graph, request->part, header->index.type)
                                   : status;
}

const rh_i_op rh_i_op_lists = {serve_lists, RH_I_REACH_STRUCTURE};
const rh_i_op rh_i_op_lists_indexed = {serve_lists, RH_I_REACH_HOLDERS};

/* Walks number the nodes of all types together, in the order of the types' names. */
typedef struct node_type {
    uint64_t first;     /* The number of its node 0. */
    rh_i_buffer ids;    /* The nodes that the next exchange asks about. */
    rh_i_buffer bounds; /* uint32_t for each. */
    rh_i_buffer roots;  /* int64_t for each of the batch's scores. */
} node_type;

struct rh_i_ppr {
    rh_i_sample_state *state;
    rh_i_push_graph graph;
    node_type *types;
    int root_types[2]; /* The second is the first if all roots have one type. */
    size_t first_roots, root_count;
    size_t group_begin, group_end; /* The roots being walked. */
    size_t walk_count;
    rh_i_walk *walks;
};

rh_status rh_i_ppr_create(rh_i_sample_state *state, rh_i_ppr **out)
{
    const rh_i_plan *plan = state->plan;
    rh_i_ppr *self = *out = rh_i_alloc(1, sizeof *self);
    if (!self)
        return RH_ERR_NOMEM;
    self->state = state;
    self->graph.alpha = plan->options.ppr_alpha;
    self->graph.eps = (uint64_t)(plan->options.ppr_eps * RH_I_WHOLE_MASS);
    self->walk_count =
        rh_i_min(rh_i_max((size_t)(plan->options.ppr_eps * GROUP_NODES), 1), MOST_WALKS);
    self->walks = rh_i_alloc(self->walk_count, sizeof *self->walks);
    self->types = rh_i_alloc((size_t)plan->graph->schema->node_type_count, sizeof *self->types);
    if (!self->walks || !self->types)
        return RH_ERR_NOMEM;
    for (int place = 0; place < plan->graph->schema->node_type_count; place++) {
        self->types[plan->by_name[place]->index].first = self->graph.node_count;
        self->graph.node_count += (uint64_t)plan->by_name[place]->count;
    }
    const rh_type_info *link = plan->label_type_count > 0
                                   ? rh_i_graph_type(plan->graph, plan->label_types[0])
                                   : plan->seed_type;
    self->root_types[0] = link->kind == RH_EDGE ? link->source : link->index;
    self->root_types[1] = link->kind == RH_EDGE ? link->target : link->index;
    return RH_OK;
}

void rh_i_ppr_destroy(rh_i_ppr **ppr)
{
    rh_i_ppr *self = *ppr;
    if (!self)
        return;
    for (size_t i = 0; self->walks && i < self->walk_count; i++)
        rh_i_walk_free(&self->walks[i]);
    for (int i = 0; self->types && i < self->state->plan->graph->schema->node_type_count; i++) {
        rh_i_buffer_free(&self->types[i].ids);
        rh_i_buffer_free(&self->types[i].bounds);
        rh_i_buffer_free(&self->types[i].roots);
    }
    rh_i_buffer_free(&self->graph.nodes.slots);
    rh_i_buffer_free(&self->graph.neighbours);
    free(self->walks);
    free(self->types);
    free(self);
    *ppr = NULL;
}

static int node_type_count(const rh_i_ppr *self)
{
    return self->state->plan->graph->schema->node_type_count;
}

static int type_of(const rh_i_ppr *self, uint64_t node)
{
    const rh_type_info *const *type = self->state->plan->by_name;
    while (node - self->types[(*type)->index].first >= (uint64_t)(*type)->count)
        type++;
    return (*type)->index;
}

/* Fetching. */

/* Ask about each node that a walk waits for, once, with the highest of their bounds. */
static rh_status ask_for(rh_i_ppr *self, const rh_i_walk *walk)
{
    const uint64_t *waiting = (const uint64_t *)walk->waiting.data;
    size_t count = walk->waiting.size / sizeof *waiting;
    rh_status status = rh_i_push_table_reserve(&self->graph.nodes, self->graph.nodes.used + count);
    for (size_t i = 0; i < count && status == RH_OK; i++) {
        if (i + RH_I_PUSH_AHEAD < count) {
            rh_i_push_table_prefetch(&self->graph.nodes, waiting[i + RH_I_PUSH_AHEAD]);
            rh_i_push_table_prefetch(&walk->nodes, waiting[i + RH_I_PUSH_AHEAD]);
        }
        node_type *type = &self->types[type_of(self, waiting[i])];
        rh_i_push_slot *known = rh_i_push_table_add(&self->graph.nodes, waiting[i],
                                                    (rh_i_push_slot){.first = RH_I_UNLISTED});
        uint32_t bound = rh_i_walk_degree_bound(walk, &self->graph, waiting[i]);
        if (known->asked > 0) {
            uint32_t *highest = (uint32_t *)type->bounds.data + known->asked - 1;
            *highest = bound > *highest ? bound : *highest;
            continue;
        }
        status =
            rh_i_buffer_append(&type->ids, &(uint64_t){waiting[i] - type->first}, sizeof(uint64_t));
        if (status == RH_OK)
            status = rh_i_buffer_append(&type->bounds, &bound, sizeof bound);
        known->asked = (uint32_t)(type->ids.size / sizeof(rh_id));
    }
    return status;
}

static bool is_followed(const rh_i_ppr *self, int type)
{
    return self->state->types[type].header.rule.fanout != 0 &&
           self->state->plan->types[type].info->count > 0;
}

/* List i is of the i-th edge type, and is empty unless that is followed. */
static rh_status plan_lists(void *user, rh_i_router *router)
{
    rh_i_ppr *self = user;
    const rh_i_plan *plan = self->state->plan;
    rh_status status = RH_OK;
    for (int i = node_type_count(self); i < plan->type_count && status == RH_OK; i++) {
        const rh_type_info *type = plan->types[i].info;
        rh_i_type_state *edges = &self->state->types[i];
        const rh_i_buffer *ids = &self->types[type->target].ids;
        size_t nodes = rh_i_max((size_t)plan->types[type->target].info->count, 1);
        bool reads_attrs = rh_i_needs_holder(&edges->header.index) || edges->header.related;
        rh_i_item_list list = {.op = reads_attrs ? &rh_i_op_lists_indexed : &rh_i_op_lists,
                               .type = type->target,
                               .count = is_followed(self, i) ? ids->size / sizeof(rh_id) : 0,
                               .ids = rh_i_int64s(ids),
                               .item_bytes = 2 * sizeof(uint32_t) +
                                             rh_i_divide_up((size_t)type->count, nodes) *
                                                 rh_i_id_size(edges->header.rule.wide)};
        status = rh_i_buffer_reset(&edges->drawn, list.count, sizeof(rh_i_drawn))
                     ? rh_i_route(router, &list)
                     : RH_ERR_NOMEM;
    }
    return status;
}

static rh_status pack(void *user, const rh_i_slice *slice, rh_i_buffer *request)
{
    const rh_i_ppr *self = user;
    const rh_i_plan *plan = self->state->plan;
    int type = node_type_count(self) + (int)slice->list, asked = plan->types[type].info->target;
    rh_status status = rh_i_hop_pack_header(&self->state->types[type], &plan->graph->books[asked],
                                            slice->part, request);
    uint32_t *bounds =
        status == RH_OK ? rh_i_buffer_extend(request, slice->count, sizeof *bounds) : NULL;
    for (size_t i = 0; bounds && i < slice->count; i++)
        bounds[i] = ((const uint32_t *)self->types[asked].bounds.data)[slice->items[i]];
    return bounds ? RH_OK : RH_ERR_NOMEM;
}

static rh_status note_reply(rh_i_ppr *self, const rh_i_slice *slice, rh_i_bytes reply)
{
    rh_i_sample_state *state = self->state;
    int type = node_type_count(self) + (int)slice->list;
    const uint32_t *bounds =
        (const uint32_t *)self->types[state->plan->types[type].info->target].bounds.data;
    const uint32_t *degrees = rh_i_bytes_take(&reply, rh_i_degree_bytes(slice->count), 1);
    if (!degrees)
        return RH_ERR_FORMAT;
    rh_i_drawn *drawn = (rh_i_drawn *)state->types[type].drawn.data;
    size_t bytes = 0, each = rh_i_id_size(state->types[type].header.rule.wide);
    for (size_t i = 0; i < slice->count; i++) {
        drawn[slice->items[i]] = (rh_i_drawn){state->replies.size + bytes, degrees[i], slice->part};
        bytes += degrees[i] <= bounds[slice->items[i]] ? degrees[i] * each : 0;
    }
    const void *lists = rh_i_bytes_take(&reply, bytes, 1);
    rh_status status = lists ? rh_i_buffer_append(&state->replies, lists, bytes) : RH_ERR_FORMAT;
    return status == RH_OK ? rh_i_buffer_pad(&state->replies, sizeof(uint64_t)) : status;
}

/* A failure waits in the batch, so that the exchange needs no closing handshake. */
static rh_status unpack(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    rh_i_ppr *self = user;
    if (self->state->batch->failure.status == RH_OK)
        rh_i_failure_keep(&self->state->batch->failure, note_reply(self, slice, reply));
    return RH_OK;
}

/* What an edge type replied for an item of a node type, or NULL if it was not asked. */
static const rh_i_drawn *reply_of(const rh_i_ppr *self, int edge_type, int type, size_t item)
{
    bool asked =
        self->state->plan->types[edge_type].info->target == type && is_followed(self, edge_type);
    return asked ? (const rh_i_drawn *)self->state->types[edge_type].drawn.data + item : NULL;
}

/* Enter a node's degree over all types, and its neighbours if it is within its bound. */
static rh_status enter_node(rh_i_ppr *self, int type, size_t item)
{
    const rh_i_sample_state *state = self->state;
    const node_type *asked = &self->types[type];
    size_t degree = 0;
    for (int i = node_type_count(self); i < state->plan->type_count; i++)
        degree += reply_of(self, i, type, item) ? reply_of(self, i, type, item)->count : 0;
    rh_i_push_slot *known = rh_i_push_table_find(
        &self->graph.nodes, asked->first + (uint64_t)rh_i_int64s(&asked->ids)[item]);
    known->degree = (uint32_t)rh_i_min(degree, UINT32_MAX);
    known->asked = 0;
    if (degree > ((const uint32_t *)asked->bounds.data)[item])
        return RH_OK;

    known->first = self->graph.neighbours.size / sizeof(uint64_t);
    uint64_t *next = rh_i_buffer_extend(&self->graph.neighbours, degree, sizeof *next);
    for (int i = node_type_count(self); next && i < state->plan->type_count; i++) {
        const rh_i_drawn *drawn = reply_of(self, i, type, item);
        if (!drawn || drawn->count == 0)
            continue;
        rh_i_ids list = {state->replies.data + drawn->offset, state->types[i].header.rule.wide};
        uint64_t first = self->types[state->plan->types[i].info->source].first;
        for (size_t j = 0; j < drawn->count; j++)
            *next++ = first + rh_i_ids_at(list, j);
    }
    return next ? RH_OK : RH_ERR_NOMEM;
}

static rh_status enter_replies(rh_i_ppr *self)
{
    rh_status status = rh_i_failure_raise(&self->state->batch->failure);
    for (int type = 0; type < node_type_count(self); type++) {
        node_type *asked = &self->types[type];
        const uint64_t *ids = (const uint64_t *)asked->ids.data;
        size_t count = asked->ids.size / sizeof *ids;
        for (size_t item = 0; item < count && status == RH_OK; item++) {
            if (item + RH_I_PUSH_AHEAD < count)
                rh_i_push_table_prefetch(&self->graph.nodes,
                                         asked->first + ids[item + RH_I_PUSH_AHEAD]);
            status = enter_node(self, type, item);
        }
        asked->ids.size = asked->bounds.size = 0;
    }
    self->state->replies.size = 0;
    return status;
}

/* Walking. */

/* A root's entry in the batch's ids or trees. */
static int64_t root_entry(const rh_i_ppr *self, size_t root, bool tree)
{
    bool second = root >= self->first_roots;
    const rh_i_batch_type *nodes = &self->state->batch->types[self->root_types[second]];
    return rh_i_int64s(tree ? &nodes->trees : &nodes->ids)[root - second * self->first_roots];
}

static void forget_graph(rh_i_ppr *self)
{
    rh_i_push_table_clear(&self->graph.nodes);
    self->graph.neighbours.size = 0;
}

static rh_status start_group(rh_i_ppr *self)
{
    if (self->graph.neighbours.size / sizeof(uint64_t) + self->graph.nodes.used > KEPT_NEIGHBOURS)
        forget_graph(self);
    self->group_begin = self->group_end;
    self->group_end = rh_i_min(self->group_begin + self->walk_count, self->root_count);
    rh_status status = RH_OK;
    for (size_t root = self->group_begin; root < self->group_end && status == RH_OK; root++) {
        uint64_t first = self->types[self->root_types[root >= self->first_roots]].first;
        status = rh_i_walk_start(&self->walks[root - self->group_begin], &self->graph,
                                 first + (uint64_t)root_entry(self, root, false));
    }
    return status;
}

static rh_status advance_walk(void *user, int thread, size_t index)
{
    (void)thread;
    const rh_i_ppr *self = user;
    rh_i_walk *walk = &self->walks[index];
    if (walk->waiting.size == 0)
        return RH_OK;
    rh_status status = rh_i_walk_advance(walk, &self->graph);
    if (status != RH_OK || walk->waiting.size > 0)
        return status;
    return rh_i_walk_finish(walk, (size_t)self->state->plan->ppr_count);
}

/* Append a finished walk's nodes to the batch's pairs, by id for now. */
static rh_status add_scores(rh_i_ppr *self, size_t root)
{
    rh_i_sample_state *state = self->state;
    const rh_i_walk *walk = &self->walks[root - self->group_begin];
    const rh_i_source_pair *best = (const rh_i_source_pair *)walk->best.data;
    size_t count = walk->best.size / sizeof *best;
    for (size_t i = 0; i < count; i++) {
        int type = type_of(self, best[i].source);
        int64_t *id = rh_i_buffer_extend(&state->batch->types[type].pairs, 1, sizeof *id);
        float *score = rh_i_buffer_extend(&state->batch->types[type].scores, 1, sizeof *score);
        int64_t *owner = rh_i_buffer_extend(&self->types[type].roots, 1, sizeof *owner);
        if (!id || !score || !owner)
            return RH_ERR_NOMEM;
        *id = (int64_t)(best[i].source - self->types[type].first);
        *score = rh_i_walk_score(&self->graph, best[i]);
        *owner = (int64_t)root;
    }
    rh_i_count(state->plan->graph->world, RH_COUNTER_SCANNED_EDGES, walk->scanned);
    state->edge_count += count;
    double bytes = (double)state->edge_count * (2 * sizeof(int64_t) + sizeof(float));
    return bytes > (double)rh_i_working_limit(&state->plan->options) ? rh_i_too_large(bytes)
                                                                     : RH_OK;
}

/* Walk until something must be fetched, and set *more; or until every root is done. */
static rh_status advance(rh_i_ppr *self, bool *more)
{
    rh_status status = RH_OK;
    *more = false;
    while (status == RH_OK && !*more && self->group_begin < self->root_count) {
        size_t count = self->group_end - self->group_begin;
        status = rh_i_thread_pool_run(self->state->thread_pool, advance_walk, self, count);
        for (size_t i = 0; i < count && status == RH_OK; i++) {
            *more |= self->walks[i].waiting.size > 0;
            status = ask_for(self, &self->walks[i]);
        }
        for (size_t i = 0; i < count && status == RH_OK && !*more; i++)
            status = add_scores(self, self->group_begin + i);
        if (status == RH_OK && !*more)
            status = start_group(self);
    }
    return status;
}

/* Turn a type's ids into positions, and put their roots after them. */
static rh_status number_nodes(rh_i_ppr *self, int type)
{
    rh_i_sample_state *state = self->state;
    rh_i_batch_type *nodes = &state->batch->types[type];
    const rh_i_buffer *roots = &self->types[type].roots;
    size_t count = roots->size / sizeof(int64_t);
    size_t tree_count = state->plan->options.disjoint ? count : 0;
    int64_t *trees = rh_i_buffer_reset(&state->spare, tree_count, sizeof *trees);
    if (!trees)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < tree_count; i++)
        trees[i] = root_entry(self, (size_t)rh_i_int64s(roots)[i], true);
    rh_status status =
        rh_i_id_map_add(&state->types[type].id_map, rh_i_int64s(&nodes->pairs), trees, count);
    return status == RH_OK ? rh_i_buffer_append(&nodes->pairs, roots->data, roots->size) : status;
}

static rh_status start(rh_i_ppr *self)
{
    rh_i_sample_state *state = self->state;
    rh_i_hop_begin(state, 0);
    state->replies.size = 0;
    forget_graph(self);
    for (int type = 0; type < node_type_count(self); type++) {
        self->types[type].ids.size = self->types[type].bounds.size = 0;
        if (!rh_i_buffer_reset(&self->types[type].roots, 0, 1) ||
            !rh_i_buffer_reset(&state->batch->types[type].pairs, 0, 1) ||
            !rh_i_buffer_reset(&state->batch->types[type].scores, 0, 1))
            return RH_ERR_NOMEM;
    }
    self->root_count = self->first_roots = state->types[self->root_types[0]].end;
    if (self->root_types[1] != self->root_types[0])
        self->root_count += state->types[self->root_types[1]].end;
    self->group_end = 0;
    return start_group(self);
}

rh_status rh_i_ppr_draw(rh_i_ppr *self, rh_i_channel *channel)
{
    static const rh_i_phase phase = {plan_lists, pack, .unpack = unpack};
    rh_i_sample_state *state = self->state;
    rh_i_signature signature = {"rh_sample", NULL, state->plan->digest};
    rh_status status = start(self);
    for (bool more = true; more && status == RH_OK;) {
        double began = rh_i_now();
        status = enter_replies(self);
        if (status == RH_OK)
            status = advance(self, &more);
        rh_i_count_seconds(state->plan->graph->world, RH_COUNTER_SAMPLE_SECONDS,
                           rh_i_now() - began);
        if (status == RH_OK && state->asks_others)
            status = rh_i_exchange_any(channel, signature, &more);
        if (status == RH_OK && more)
            status = rh_i_hop_run(state, channel, &phase, self);
    }
    /* The ranks have agreed, so from here a failure waits in the batch, as after any hop. */
    for (int type = 0; status == RH_OK && type < node_type_count(self); type++)
        if (state->batch->failure.status == RH_OK)
            rh_i_failure_keep(&state->batch->failure, number_nodes(self, type));
    return status;
}
