/* A draw is one hop of a scratch batch, in which each listed node is the root of a tree.
 *
 * On the collective transport, ranks meet in rounds. Each says which step it is at, if any, and all
 * then take part in every step that some rank named. The rounds end when all functions have. */
#include "sample/batch_builder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef enum step_kind { STEP_NONE = 0, STEP_DRAW = 1, STEP_LOOKUP = 2 } step_kind;

struct rh_batch_builder {
    rh_i_sample_state *state;
    rh_i_channel *channel; /* NULL unless the function is running. */
    rh_i_failure failure;  /* The first in this batch. */
    uint64_t draws;
    rh_i_buffer steps;  /* A step_kind in one byte for each rank. */
    rh_i_topic *topics; /* By type, for the directory. */

    /* The plan is the state's with one hop, and owns only its types and fanouts. */
    rh_i_plan hop_plan;
    rh_i_sample_state hop;
    rh_batch hop_batch; /* Its buffers are borrowed. */
    rh_i_buffer places; /* 0, 1, 2 and so on. */

    rh_drawn drawn;
    rh_i_buffer offsets, neighbors, edge_ids;
    rh_batch_nodes nodes;
    rh_i_buffer added_ids, added_trees;
};

static rh_status plan_hop(const rh_i_plan *plan, rh_i_plan *hop)
{
    size_t count = (size_t)plan->type_count;
    *hop = *plan;
    hop->hops = 1;
    hop->options.disjoint = true;
    hop->options.subgraph = RH_SUBGRAPH_DIRECTIONAL;
    hop->types = rh_i_copy(plan->types, count, sizeof *plan->types);
    hop->fanouts = rh_i_alloc(count, sizeof *hop->fanouts);
    if (!hop->types || !hop->fanouts)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < count; i++) {
        hop->types[i].fanout = hop->types[i].info->kind == RH_EDGE ? &hop->fanouts[i] : NULL;
        hop->types[i].fetches = false;
    }
    return RH_OK;
}

rh_status rh_i_batch_builder_create(rh_i_sample_state *state, rh_batch_builder **out)
{
    const rh_i_plan *plan = state->plan;
    rh_batch_builder *self = *out = rh_i_alloc(1, sizeof *self);
    if (!self)
        return RH_ERR_NOMEM;
    self->state = state;
    self->topics = rh_i_alloc((size_t)plan->type_count, sizeof *self->topics);
    self->hop_batch.types = rh_i_alloc((size_t)plan->type_count, sizeof *self->hop_batch.types);
    rh_status status =
        self->topics && self->hop_batch.types ? plan_hop(plan, &self->hop_plan) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_sample_state_init(&self->hop, &self->hop_plan, 1);
    rh_i_thread_pool_destroy(&self->hop.thread_pool);
    self->hop.thread_pool = state->thread_pool;
    self->hop.batch = &self->hop_batch;
    return status;
}

void rh_i_batch_builder_destroy(rh_batch_builder **builder)
{
    rh_batch_builder *self = *builder;
    if (!self)
        return;
    self->hop.thread_pool = NULL;
    rh_i_sample_state_free(&self->hop);
    free(self->hop_plan.types);
    free(self->hop_plan.fanouts);
    free(self->hop_batch.types);
    free(self->topics);
    rh_i_buffer *buffers[] = {&self->steps,      &self->places,   &self->offsets,
                              &self->neighbors,  &self->edge_ids, &self->added_ids,
                              &self->added_trees};
    for (size_t i = 0; i < RH_I_COUNT_OF(buffers); i++)
        rh_i_buffer_free(buffers[i]);
    free(self);
    *builder = NULL;
}

rh_status rh_i_batch_builder_prepare(rh_batch_builder *builder, rh_i_channel *channel)
{
    for (int i = 0; i < builder->hop_plan.type_count; i++)
        builder->hop_plan.fanouts[i] = 1; /* The function may draw any type. */
    return rh_i_hops_prepare(&builder->hop, channel);
}

static rh_i_signature signature_of(const rh_batch_builder *self)
{
    return (rh_i_signature){"rh_sample", "sample_fn", self->state->plan->digest};
}

static void clear_frontiers(rh_batch_builder *self)
{
    for (int i = 0; i < self->hop_plan.type_count; i++) {
        self->hop_plan.fanouts[i] = 0;
        self->hop.types[i].begin = self->hop.types[i].end = 0;
    }
    self->hop.edge_count = 0;
    self->hop_batch.failure.status = RH_OK;
}

/* Set *steps to those that any rank is at. */
static rh_status gather_steps(rh_batch_builder *self, rh_status status, unsigned *steps)
{
    size_t ranks = (size_t)rh_world_describe(self->state->plan->graph->world)->size;
    uint8_t own = (uint8_t)*steps;
    uint8_t *all = status == RH_OK ? rh_i_buffer_reset(&self->steps, ranks, sizeof own) : NULL;
    if (status == RH_OK && !all)
        status = RH_ERR_NOMEM;
    status = rh_i_all_gather(self->channel, signature_of(self), status, &own, sizeof own, all);
    for (size_t rank = 0; all && status == RH_OK && rank < ranks; rank++)
        *steps |= all[rank];
    return status;
}

/* Take part in some steps. This rank asks for its frontiers, if it has any, and for any fetch. */
static rh_status take_steps(rh_batch_builder *self, unsigned steps, const rh_fetch *fetch)
{
    rh_status status = steps & STEP_DRAW ? rh_i_hop_draw(&self->hop, self->channel, 0) : RH_OK;
    if (status != RH_OK || !(steps & STEP_LOOKUP))
        return status;
    rh_i_lookup lookup = {self->state->plan->graph,
                          "rh_batch_builder_lookup",
                          fetch,
                          fetch != NULL,
                          .thread_pool = self->state->thread_pool,
                          .attrs_differ = true};
    return rh_i_lookup_run(self->channel, &lookup, RH_OK);
}

/* The function's own code may not communicate, or it would mix with the trainer's calls. */
static void enter_function(const rh_batch_builder *self, bool inside)
{
    rh_i_world_forbid(inside ? self->state->plan->graph->world : NULL,
                      "sample_fn may communicate only through the steps of its batch builder");
}

static rh_status communicate(rh_batch_builder *self, step_kind kind, const rh_fetch *fetch)
{
    bool alone =
        !rh_i_channel_is_collective(self->channel) || (kind == STEP_DRAW && !self->hop.asks_others);
    unsigned steps = kind;
    enter_function(self, false);
    rh_status status = alone ? RH_OK : gather_steps(self, RH_OK, &steps);
    if (status == RH_OK)
        status = take_steps(self, steps, fetch);
    enter_function(self, true);
    return status;
}

static rh_status serve_others(rh_batch_builder *self, rh_status status)
{
    for (bool more = rh_i_channel_is_collective(self->channel); more;) {
        unsigned steps = STEP_NONE;
        clear_frontiers(self);
        status = gather_steps(self, status, &steps);
        if (status == RH_OK)
            status = take_steps(self, steps, NULL);
        more = status == RH_OK && steps != STEP_NONE;
    }
    return status;
}

/* How each step begins. */
static rh_status check_usable(const rh_batch_builder *self)
{
    if (!self)
        return rh_i_fail(RH_ERR_ARGUMENT, "the batch builder is NULL");
    if (!self->channel)
        return rh_i_fail(RH_ERR_STATE, "a batch builder cannot be used after its function returns");
    return rh_i_failure_raise(&self->failure);
}

/* How each step ends. */
static rh_status keep(rh_batch_builder *self, rh_status status)
{
    if (self && self->channel && self->failure.status == RH_OK)
        rh_i_failure_keep(&self->failure, status);
    return status;
}

static rh_status find_type(const rh_batch_builder *self, rh_kind kind, const char *name,
                           const rh_type_info **out)
{
    rh_status status = check_usable(self);
    if (status == RH_OK)
        status = rh_schema_find_type(self->state->plan->graph->schema, kind, name, out);
    return status;
}

static rh_status check_below(const char *what, const int64_t *values, size_t count, size_t bound,
                             const char *counted)
{
    for (size_t i = 0; i < count; i++)
        if ((uint64_t)values[i] >= bound)
            return rh_i_fail(RH_ERR_RANGE, "%s[%zu] is %" PRId64 ", but the batch has %zu %s", what,
                             i, values[i], bound, counted);
    return RH_OK;
}

static rh_status check_nodes(const rh_batch_builder *self, const char *step, const rh_id *ids,
                             const int64_t *trees, size_t count, bool needs_trees)
{
    if (count > RH_I_MAX_BATCH_NODES)
        return rh_i_fail(RH_ERR_LIMIT, "%s has %zu nodes; the limit is %zu", step, count,
                         RH_I_MAX_BATCH_NODES);
    if (count == 0)
        return RH_OK;
    if (!ids)
        return rh_i_missing(step, "ids");
    if (!trees && needs_trees)
        return rh_i_fail(RH_ERR_ARGUMENT, "%s needs each node's tree, since the sampler %s", step,
                         self->state->plan->timed ? "has time_attr" : "is disjoint");
    if (trees && !self->state->plan->options.disjoint)
        return rh_i_fail(RH_ERR_ARGUMENT, "%s has trees, but the sampler is not disjoint", step);
    size_t tree_count = self->state->seeds.size / sizeof(int64_t);
    return trees ? check_below("trees", trees, count, tree_count, "trees") : RH_OK;
}

/* Give each listed node the time range of its tree, and the hop the batch's excluded links. */
static rh_status copy_limits(rh_batch_builder *self, int type, const int64_t *trees, size_t count)
{
    const rh_i_type_state *from = &self->state->types[type];
    rh_i_type_state *to = &self->hop.types[type];
    size_t timed = self->state->plan->timed && from->time_ranges.size > 0 ? count : 0;
    rh_i_time_range *ranges = rh_i_buffer_reset(&to->time_ranges, timed, sizeof *ranges);
    if (!ranges)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < timed; i++)
        ranges[i] = ((const rh_i_time_range *)from->time_ranges.data)[trees[i]];
    to->excluded.size = 0;
    return rh_i_buffer_append(&to->excluded, from->excluded.data, from->excluded.size);
}

static rh_status set_frontier(rh_batch_builder *self, int node_type, const rh_id *ids, size_t count)
{
    size_t known = self->places.size / sizeof(int64_t);
    if (count > known && !rh_i_buffer_extend(&self->places, count - known, sizeof(int64_t)))
        return RH_ERR_NOMEM;
    for (size_t i = known; i < count; i++)
        rh_i_int64s(&self->places)[i] = (int64_t)i;
    rh_i_batch_type *nodes = &self->hop_batch.types[node_type];
    nodes->ids = (rh_i_buffer){.data = (char *)ids, .size = count * sizeof *ids};
    nodes->trees = self->places;
    self->hop.types[node_type].end = count;
    return RH_OK;
}

static rh_status read_drawn(rh_batch_builder *self, int type, size_t count)
{
    const rh_i_type_state *edges = &self->hop.types[type];
    size_t total = edges->drawn_count;
    int64_t *offsets = rh_i_buffer_reset(&self->offsets, count + 1, sizeof *offsets);
    rh_id *neighbors = rh_i_buffer_reset(&self->neighbors, total, sizeof *neighbors);
    rh_id *edge_ids = rh_i_buffer_reset(&self->edge_ids, total, sizeof *edge_ids);
    if (!offsets || !neighbors || !edge_ids)
        return RH_ERR_NOMEM;

    const rh_i_drawn *drawn = (const rh_i_drawn *)edges->drawn.data;
    size_t fields = rh_i_record_fields(&edges->header.rule);
    size_t at = 0;
    for (size_t node = 0; node < count; node++) {
        offsets[node] = (int64_t)at;
        for (size_t i = 0; total > 0 && i < drawn[node].count; i++, at++) {
            rh_i_ids records = {self->hop.replies.data + drawn[node].offset,
                                edges->header.rule.wide};
            neighbors[at] = (rh_id)rh_i_ids_at(records, i * fields + RH_I_SOURCE);
            edge_ids[at] = (rh_id)rh_i_ids_at(records, i * fields + RH_I_EDGE_ID);
        }
    }
    offsets[count] = (int64_t)at;
    self->drawn = (rh_drawn){(int64_t)total, offsets, neighbors, edge_ids};
    return RH_OK;
}

static rh_status draw(rh_batch_builder *self, const rh_type_info *type, const rh_id *ids,
                      const int64_t *trees, size_t count, int64_t fanout)
{
    const rh_i_plan *plan = self->state->plan;
    int frontier = plan->types[type->index].info->target;
    if (plan->types[type->index].withheld)
        return rh_i_fail(
            RH_ERR_ARGUMENT,
            "%s holds the anchors' labels or their reverses, so sample_fn cannot draw it",
            type->name);
    if (fanout < -1)
        return rh_i_fail(RH_ERR_ARGUMENT, "a draw's fan-out is %" PRId64 "; use -1 for every edge",
                         fanout);
    clear_frontiers(self);
    self->hop_plan.fanouts[type->index] = fanout;
    self->hop_batch.info.key = rh_i_builder_draw_key(self->state->batch->info.key, self->draws++);
    rh_status status = check_nodes(self, "a draw", ids, trees, count, plan->timed);
    if (status == RH_OK)
        status = rh_i_check_ids(plan->types[frontier].info, ids, count);
    if (status == RH_OK)
        status = copy_limits(self, type->index, trees, count);
    if (status == RH_OK)
        status = set_frontier(self, frontier, ids, count);
    if (status == RH_OK)
        status = communicate(self, STEP_DRAW, NULL);
    if (status == RH_OK)
        status = rh_i_failure_raise(&self->hop_batch.failure);
    return status == RH_OK ? read_drawn(self, type->index, count) : status;
}

rh_status rh_batch_builder_draw(rh_batch_builder *builder, const char *edge_type, const rh_id *ids,
                                const int64_t *trees, size_t count, int64_t fanout,
                                const rh_drawn **out)
{
    if (!out)
        return keep(builder, rh_i_missing(__func__, "a place for its result"));
    const rh_type_info *type = NULL;
    rh_status status = find_type(builder, RH_EDGE, edge_type, &type);
    if (status == RH_OK)
        status = draw(builder, type, ids, trees, count, fanout);
    *out = status == RH_OK ? &builder->drawn : NULL;
    return keep(builder, status);
}

rh_status rh_batch_builder_lookup(rh_batch_builder *builder, const rh_attr *attr, const rh_id *ids,
                                  size_t count, void *rows)
{
    rh_status status = check_usable(builder);
    if (status != RH_OK)
        return status;
    clear_frontiers(builder);
    return keep(builder, communicate(builder, STEP_LOOKUP, &(rh_fetch){attr, ids, count, rows}));
}

rh_status rh_batch_builder_get_nodes(rh_batch_builder *builder, const char *node_type,
                                     const rh_batch_nodes **out)
{
    if (!out)
        return keep(builder, rh_i_missing(__func__, "a place for its result"));
    *out = NULL;
    const rh_type_info *type = NULL;
    rh_status status = find_type(builder, RH_NODE, node_type, &type);
    if (status != RH_OK)
        return keep(builder, status);
    const rh_i_batch_type *nodes = &builder->state->batch->types[type->index];
    builder->nodes = (rh_batch_nodes){
        .count = (int64_t)rh_i_batch_count(nodes),
        .n_id = rh_i_int64s(&nodes->ids),
        .batch = builder->state->plan->options.disjoint ? rh_i_int64s(&nodes->trees) : NULL,
        .num_sampled = nodes->num_sampled};
    *out = &builder->nodes;
    return RH_OK;
}

/* Both lists are copied first, since either may be the batch's own, which is about to move. */
static rh_status add_nodes(rh_batch_builder *self, const rh_type_info *type, const rh_id *ids,
                           const int64_t *trees, size_t count)
{
    self->added_ids.size = self->added_trees.size = 0;
    rh_status status =
        check_nodes(self, "adding nodes", ids, trees, count, self->state->plan->options.disjoint);
    if (status == RH_OK)
        status = rh_i_check_ids(type, ids, count);
    if (status == RH_OK)
        status = rh_i_buffer_append(&self->added_ids, ids, count * sizeof *ids);
    if (status == RH_OK && trees)
        status = rh_i_buffer_append(&self->added_trees, trees, count * sizeof *trees);
    if (status != RH_OK)
        return status;
    return rh_i_id_map_add(&self->state->types[type->index].id_map, rh_i_int64s(&self->added_ids),
                           rh_i_int64s(&self->added_trees), count);
}

rh_status rh_batch_builder_add_nodes(rh_batch_builder *builder, const char *node_type,
                                     const rh_id *ids, const int64_t *trees, size_t count,
                                     int64_t *positions)
{
    const rh_type_info *type = NULL;
    rh_status status = find_type(builder, RH_NODE, node_type, &type);
    if (status == RH_OK)
        status = add_nodes(builder, type, ids, trees, count);
    if (status == RH_OK && positions && count > 0)
        memcpy(positions, builder->added_ids.data, count * sizeof *positions);
    return keep(builder, status);
}

static rh_status check_edges(const rh_i_sample_state *state, const rh_type_info *type,
                             const int64_t *sources, const int64_t *targets, const rh_id *edge_ids,
                             size_t count)
{
    if (state->plan->options.subgraph == RH_SUBGRAPH_INDUCED)
        return rh_i_fail(RH_ERR_ARGUMENT, "sample_fn cannot add edges to an induced subgraph, "
                                          "which has every stored edge among its nodes");
    if (count == 0)
        return RH_OK;
    if (!sources || !targets)
        return rh_i_missing("adding edges", "sources and targets");
    if (!edge_ids && state->plan->types[type->index].fetches)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "edges of %s need ids, since batches carry their attributes; give the "
                         "ids, or leave those out of attrs",
                         type->name);
    const rh_i_batch_type *types = state->batch->types;
    rh_status status = check_below("sources", sources, count,
                                   rh_i_batch_count(&types[type->source]), "such nodes");
    if (status == RH_OK)
        status = check_below("targets", targets, count, rh_i_batch_count(&types[type->target]),
                             "such nodes");
    return status == RH_OK && edge_ids ? rh_i_check_ids(type, edge_ids, count) : status;
}

static rh_status add_edges(rh_i_sample_state *state, int type, const int64_t *sources,
                           const int64_t *targets, const rh_id *edge_ids, size_t count)
{
    rh_i_batch_type *edges = &state->batch->types[type];
    int64_t *ends = rh_i_buffer_extend(&edges->ends, count, sizeof *ends);
    uint32_t *narrow = rh_i_buffer_extend(&state->types[type].targets, count, sizeof *narrow);
    rh_id *ids = rh_i_buffer_extend(&edges->ids, count, sizeof *ids);
    if (!ends || !narrow || !ids)
        return RH_ERR_NOMEM;
    bool out = state->plan->types[type].out; /* Edges are kept as if reversed, until the end. */
    for (size_t i = 0; i < count; i++) {
        ends[i] = (out ? targets : sources)[i];
        narrow[i] = (uint32_t)(out ? sources : targets)[i];
        ids[i] = edge_ids ? edge_ids[i] : -1;
    }
    return RH_OK;
}

rh_status rh_batch_builder_add_edges(rh_batch_builder *builder, const char *edge_type,
                                     const int64_t *sources, const int64_t *targets,
                                     const rh_id *edge_ids, size_t count)
{
    const rh_type_info *type = NULL;
    rh_status status = find_type(builder, RH_EDGE, edge_type, &type);
    if (status == RH_OK)
        status = check_edges(builder->state, type, sources, targets, edge_ids, count);
    if (status == RH_OK)
        status = add_edges(builder->state, type->index, sources, targets, edge_ids, count);
    return keep(builder, status);
}

rh_status rh_batch_builder_fail(rh_batch_builder *builder, rh_status status, const char *message)
{
    rh_status earlier = check_usable(builder);
    if (earlier != RH_OK)
        return earlier;
    return keep(builder, rh_i_fail(status == RH_OK ? RH_ERR_HANDLER : status, "%s",
                                   message ? message : "sample_fn failed"));
}

/* List i is for type i. */
static rh_status plan_addresses(void *user, rh_i_router *router)
{
    rh_batch_builder *self = user;
    const rh_i_plan *plan = self->state->plan;
    rh_status status = RH_OK;
    for (int i = 0; i < plan->type_count && status == RH_OK; i++) {
        rh_i_batch_type *edges = &self->state->batch->types[i];
        size_t count = rh_i_batch_count(edges);
        if (plan->types[i].info->kind == RH_NODE || !plan->types[i].fetches) {
            status = rh_i_route(router, &(rh_i_item_list){.count = 0});
            continue;
        }
        rh_i_address *addresses = rh_i_buffer_reset(&edges->addresses, count, sizeof *addresses);
        self->topics[i] = (rh_i_topic){i, 0};
        status = addresses ? rh_i_directory_route(router, &self->topics[i],
                                                  rh_i_int64s(&edges->ids), count, addresses)
                           : RH_ERR_NOMEM;
    }
    return status;
}

static rh_status unpack_addresses(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    const rh_batch *batch = ((rh_batch_builder *)user)->state->batch;
    return rh_i_reply_scatter(slice, reply, sizeof(rh_i_address),
                              batch->types[slice->list].addresses.data);
}

/* Find where the added edges are stored, if their rows are to be fetched. */
static rh_status locate_edges(rh_batch_builder *self)
{
    static const rh_i_phase phase = {plan_addresses, .unpack = unpack_addresses};
    const rh_i_plan *plan = self->state->plan;
    bool any = false;
    for (int i = plan->graph->schema->node_type_count; i < plan->type_count; i++)
        any |= plan->types[i].fetches;
    if (!any || plan->options.subgraph == RH_SUBGRAPH_INDUCED)
        return RH_OK;
    rh_i_exchange exchange = rh_i_graph_exchange(plan->graph, signature_of(self), &phase, 1, self);
    return rh_i_exchange_run(self->channel, &exchange, RH_OK);
}

static rh_status call_function(rh_batch_builder *self, const rh_seeds *seeds)
{
    const rh_sampler_options *options = &self->state->plan->options;
    self->failure.status = RH_OK;
    self->draws = 0;
    /* This stands if the function fails without a message of its own. */
    rh_i_set_error("sample_fn failed");
    enter_function(self, true);
    rh_status status =
        options->sample_fn(options->sample_user, self, seeds, self->state->batch->info.key);
    enter_function(self, false);
    return self->failure.status != RH_OK ? rh_i_failure_raise(&self->failure) : status;
}

rh_status rh_i_batch_builder_run(rh_batch_builder *builder, rh_i_channel *channel,
                                 const rh_seeds *seeds, rh_status status)
{
    rh_i_sample_state *state = builder->state;
    builder->channel = channel;
    if (status == RH_OK)
        status = call_function(builder, seeds);
    status = serve_others(builder, status);
    if (status == RH_OK)
        status = locate_edges(builder);
    builder->channel = NULL;
    for (int i = 0; status == RH_OK && i < state->plan->graph->schema->node_type_count; i++) {
        state->types[i].end = rh_i_batch_count(&state->batch->types[i]);
        state->batch->types[i].num_sampled[0] = (int64_t)state->types[i].end;
    }
    return status;
}
