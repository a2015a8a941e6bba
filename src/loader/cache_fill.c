/* Choosing the rows that a loader keeps, and those that its caller does. */
#include "loader/seed_list.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <rankhop/query.h>

#include "sample/plan_links.h"
#include "sample/sampler.h"

/* Chances are graded by the leading bits of their floats, which tells apart those that differ by
 * a part in 500, with no sorting. Grade 0 is never worth keeping. */
enum { GRADE_SHIFT = 14, GRADES = 1 << 16 };

typedef struct choice {
    const rh_i_plan *plan;
    size_t *first; /* Where each node type starts in chances, and then their length. */
    float *chances;
    bool for_caller;  /* Who keeps rows as they are delivered, and gains from local ones too. */
    size_t cutoff;    /* Every node above this grade is kept. */
    size_t spare;     /* The bytes left for nodes of that grade. */
    rh_i_buffer *ids; /* By node type. */
} choice;

/* The ids whose edges are asked for together. */
enum { CHUNK_NODES = 16384 };

/* The probability that a node is in one of this rank's batches, propagated hop by hop from its
 * seeds: the vertex inclusion probability of SALIENT++ (Kaler et al., MLSys 2023). Draws count as
 * independent and uniform, so times, weights and masks are ignored, and PageRank counts as one hop.
 */
typedef struct estimator {
    const rh_i_plan *plan;
    const size_t *first;
    float *seen;     /* The chance that a node has appeared. */
    float *frontier; /* That it first appeared in the last hop, and so is expanded in this one. */
    float *drawn;    /* That this hop draws it. */
    rh_id *targets;
    int64_t *offsets;
} estimator;

/* The chance of either of two independent events, in a form that keeps small chances. */
static float either(float a, float b)
{
    return a + b * (1 - a);
}

static void draw_negatives(const estimator *self, int type, double per_batch)
{
    size_t count = self->first[type + 1] - self->first[type];
    float chance = count > 0 ? (float)-expm1(-per_batch / (double)count) : 0;
    for (size_t node = self->first[type]; node < self->first[type + 1]; node++)
        self->drawn[node] = either(self->drawn[node], chance);
}

static void draw_seeds(const estimator *self, const rh_i_seed_list *list, size_t batch_size,
                       int type, int field)
{
    float *drawn = self->drawn + self->first[type];
    uint64_t count = self->first[type + 1] - self->first[type];
    for (size_t row = 0; row < list->count; row++) {
        uint64_t node = (uint64_t)list->seeds[row * list->width + (size_t)field];
        if (node < count) /* A bad seed fails its own batch. */
            drawn[node] = either(drawn[node], (float)batch_size / (float)list->count);
    }
}

static void draw_roots(const estimator *self, const rh_i_seed_list *list, size_t batch_size)
{
    const rh_sampler_options *options = &self->plan->options;
    const rh_type_info *type = list->type;
    if (type->kind == RH_NODE) {
        draw_seeds(self, list, batch_size, type->index, RH_I_SEED_ID);
        return;
    }
    draw_seeds(self, list, batch_size, type->source, RH_I_SEED_ID);
    draw_seeds(self, list, batch_size, type->target, RH_I_SEED_TARGET);
    if (rh_i_draws_targets(options))
        draw_negatives(self, type->target, options->negative_ratio * (double)batch_size);
    if (rh_i_draws_sources(options))
        draw_negatives(self, type->source, options->negative_ratio * (double)batch_size);
}

/* The chance that expanding a node draws a given one of its edges. */
static float edge_chance(int64_t fanout, int64_t degree, bool replace)
{
    if (fanout < 0 || degree == 0)
        return 1;
    if (replace)
        return (float)(1 - pow(1 - 1 / (double)degree, (double)fanout));
    return fanout < degree ? (float)fanout / (float)degree : 1;
}

/* edges has its ends exchanged if out is set. */
static rh_status expand_chunk(const estimator *self, const rh_type_info *edges, bool out,
                              int64_t fanout, size_t first, size_t end)
{
    const float *frontier = self->frontier + self->first[edges->target];
    float *drawn = self->drawn + self->first[edges->source];
    size_t count = 0;
    for (size_t node = first; node < end; node++)
        if (frontier[node] > 0)
            self->targets[count++] = (rh_id)node;

    rh_id *sources = NULL;
    rh_status status = (out ? rh_graph_out_neighbors : rh_graph_in_neighbors)(
        self->plan->graph, edges->name, self->targets, count, self->offsets, &sources, NULL);
    for (size_t at = 0; at < count && status == RH_OK; at++) {
        int64_t degree = self->offsets[at + 1] - self->offsets[at];
        float chance =
            frontier[self->targets[at]] * edge_chance(fanout, degree, self->plan->options.replace);
        for (int64_t edge = self->offsets[at]; edge < self->offsets[at + 1]; edge++)
            drawn[sources[edge]] = either(drawn[sources[edge]], chance);
    }
    rh_free(sources);
    return status;
}

/* The chunks follow from the schema, so that every rank makes the same calls. */
static rh_status expand_type(const estimator *self, const rh_type_info *edges, bool out,
                             int64_t fanout)
{
    rh_status status = RH_OK;
    size_t count = (size_t)self->plan->types[edges->target].info->count;
    for (size_t first = 0; first < count && status == RH_OK; first += CHUNK_NODES)
        status =
            expand_chunk(self, edges, out, fanout, first, rh_i_min(first + CHUNK_NODES, count));
    return status;
}

static rh_status expand(const estimator *self, int hop)
{
    rh_status status = RH_OK;
    for (int type = 0; type < self->plan->type_count && status == RH_OK; type++) {
        const rh_i_type_plan *edges = &self->plan->types[type];
        if (edges->fanout && edges->fanout[hop] != 0)
            status = expand_type(self, edges->info, edges->out, edges->fanout[hop]);
    }
    return status;
}

/* The targets of anchors' labels are roots too. */
static rh_status draw_labels(const estimator *self, size_t nodes)
{
    const rh_i_plan *plan = self->plan;
    rh_status status = RH_OK;
    memcpy(self->frontier, self->drawn, nodes * sizeof *self->drawn);
    for (int i = 0; i < plan->label_type_count && status == RH_OK; i++) {
        size_t most = i == 0 ? plan->options.max_positives : plan->options.max_negatives;
        status = expand_type(self, &plan->types[plan->label_types[i]].reversed, true,
                             most > 0 ? (int64_t)most : -1);
    }
    return status;
}

static void end_hop(const estimator *self, size_t nodes)
{
    for (size_t node = 0; node < nodes; node++) {
        self->frontier[node] = self->drawn[node] * (1 - self->seen[node]);
        self->seen[node] += self->frontier[node];
        self->drawn[node] = 0;
    }
}

/* Collective on the channel and on the world's, and every rank gets the same status. It reads the
 * edges of every node that a hop can reach, and takes 12 bytes for each node of the graph.
 * Free the result in any case. */
static rh_status estimate_chances(const rh_i_plan *plan, const rh_i_seed_list *list,
                                  size_t batch_size, rh_i_channel *channel, choice *out)
{
    int types = plan->graph->schema->node_type_count;
    size_t nodes = 0;
    out->first = rh_i_alloc((size_t)types + 1, sizeof *out->first);
    for (int type = 0; out->first && type < types; type++)
        out->first[type + 1] = nodes += (size_t)plan->types[type].info->count;
    out->chances = rh_i_alloc(nodes, sizeof(float));
    estimator self = {.plan = plan,
                      .first = out->first,
                      .seen = out->chances,
                      .frontier = rh_i_alloc(nodes, sizeof(float)),
                      .drawn = rh_i_alloc(nodes, sizeof(float)),
                      .targets = rh_i_alloc(CHUNK_NODES, sizeof(rh_id)),
                      .offsets = rh_i_alloc(CHUNK_NODES + 1, sizeof(int64_t))};
    bool allocated =
        self.first && self.seen && self.frontier && self.drawn && self.targets && self.offsets;

    rh_status status = rh_i_agree(channel, RH_I_CREATING, allocated ? RH_OK : RH_ERR_NOMEM);
    if (status == RH_OK) {
        draw_roots(&self, list, rh_i_min(batch_size, list->count));
        if (plan->label_type_count > 0)
            status = draw_labels(&self, nodes);
        end_hop(&self, nodes);
        for (int hop = 0; hop < plan->hops && status == RH_OK; hop++) {
            status = expand(&self, hop);
            end_hop(&self, nodes);
        }
        status = rh_i_agree_after_exchange(channel, RH_I_CREATING, status);
    }
    free(self.frontier);
    free(self.drawn);
    free(self.targets);
    free(self.offsets);
    return status;
}

static bool is_cacheable(const rh_attr *attr)
{
    return attr->info.type->kind == RH_NODE && attr->index >= 0 && attr->stored->row_bytes > 0;
}

/* What keeping one node of a type takes. It saves as much each time the node is sampled, so the
 * best nodes are the likeliest, whatever their types. */
static size_t node_bytes(const choice *self, int type)
{
    size_t bytes = 0;
    for (size_t index = 0; index < self->plan->attr_count; index++) {
        const rh_attr *attr = self->plan->attrs[index];
        if (is_cacheable(attr) && attr->info.type->index == type)
            bytes += self->for_caller ? attr->info.row_bytes : attr->stored->row_bytes;
    }
    return bytes;
}

static size_t grade_of(const choice *self, int type, rh_id node)
{
    const rh_graph *graph = self->plan->graph;
    if (!self->for_caller && graph->holds[rh_i_book_find(&graph->books[type], node).part])
        return 0;
    uint32_t bits = 0;
    memcpy(&bits, &self->chances[self->first[type] + (size_t)node], sizeof bits);
    return rh_i_min(bits >> GRADE_SHIFT, GRADES - 1);
}

static rh_status find_cutoff(choice *self, size_t room)
{
    size_t *bytes_by_grade = rh_i_alloc(GRADES, sizeof *bytes_by_grade);
    if (!bytes_by_grade)
        return RH_ERR_NOMEM;
    for (int type = 0; type < self->plan->graph->schema->node_type_count; type++) {
        size_t bytes = node_bytes(self, type);
        for (rh_id node = 0; bytes > 0 && node < self->plan->types[type].info->count; node++)
            bytes_by_grade[grade_of(self, type, node)] += bytes;
    }
    for (self->cutoff = GRADES - 1; self->cutoff > 0 && bytes_by_grade[self->cutoff] <= room;)
        room -= bytes_by_grade[self->cutoff--];
    self->spare = self->cutoff > 0 ? room : 0;
    free(bytes_by_grade);
    return RH_OK;
}

static rh_status choose_nodes(choice *self, int type, rh_i_buffer *ids)
{
    size_t bytes = node_bytes(self, type);
    rh_status status = RH_OK;
    for (rh_id node = 0; bytes > 0 && node < self->plan->types[type].info->count; node++) {
        size_t grade = grade_of(self, type, node);
        if (grade < self->cutoff || (grade == self->cutoff && self->spare < bytes))
            continue;
        self->spare -= grade == self->cutoff ? bytes : 0;
        status = rh_i_buffer_append(ids, &node, sizeof node);
        if (status != RH_OK)
            break;
    }
    return status;
}

static rh_status choose_for_caller(choice *self, size_t room, rh_i_omitted *omitted)
{
    self->for_caller = true;
    rh_status status = find_cutoff(self, room);
    for (int type = 0; type < self->plan->graph->schema->node_type_count; type++) {
        rh_i_buffer *ids = &omitted[type].ids;
        if (status == RH_OK)
            status = choose_nodes(self, type, ids);
        if (status == RH_OK)
            status = rh_i_omitted_index(&omitted[type], self->plan->types[type].info->count);
        for (size_t i = 0; i < ids->size / sizeof(rh_id); i++)
            self->chances[self->first[type] + (size_t)rh_i_int64s(ids)[i]] = 0;
    }
    self->for_caller = false;
    return status;
}

static rh_status fetch_choice(choice *self, size_t room, rh_i_channel *channel, rh_i_cache **out)
{
    const rh_i_plan *plan = self->plan;
    int types = plan->graph->schema->node_type_count;
    rh_fetch *wanted = rh_i_alloc(plan->attr_count, sizeof *wanted);
    self->ids = rh_i_alloc((size_t)types, sizeof *self->ids);
    rh_status status = wanted && self->ids ? find_cutoff(self, room) : RH_ERR_NOMEM;
    for (int type = 0; type < types && status == RH_OK; type++)
        status = choose_nodes(self, type, &self->ids[type]);
    free(self->chances);
    self->chances = NULL;

    size_t count = 0;
    for (size_t index = 0; index < plan->attr_count && status == RH_OK; index++) {
        const rh_attr *attr = plan->attrs[index];
        if (!is_cacheable(attr))
            continue;
        const rh_i_buffer *ids = &self->ids[attr->info.type->index];
        wanted[count++] = (rh_fetch){attr, (void *)ids->data, ids->size / sizeof(rh_id), NULL};
    }
    status = rh_i_cache_create(plan->graph, channel, wanted, count, status, out);

    for (int type = 0; self->ids && type < types; type++)
        rh_i_buffer_free(&self->ids[type]);
    free(self->ids);
    free(wanted);
    return rh_i_agree_after_exchange(channel, RH_I_CREATING, status);
}

rh_status rh_i_fill_cache(rh_sampler *sampler, const rh_i_seed_list *list,
                          const rh_loader_options *options, rh_i_channel *channel, rh_i_cache **out)
{
    const rh_i_plan *plan = rh_i_sampler_plan(sampler);
    bool useful = false;
    for (size_t index = 0; index < plan->attr_count; index++)
        useful |= is_cacheable(plan->attrs[index]);
    if (!useful)
        return RH_OK;

    choice self = {.plan = plan};
    rh_status status = estimate_chances(plan, list, options->batch_size, channel, &self);
    if (status == RH_OK && options->caller_cache_bytes > 0) {
        status =
            choose_for_caller(&self, options->caller_cache_bytes, rh_i_sampler_omitted(sampler));
        status = rh_i_agree(channel, RH_I_CREATING, status);
    }
    if (status == RH_OK && options->cache_bytes > 0)
        status = fetch_choice(&self, options->cache_bytes, channel, out);
    free(self.first);
    free(self.chances);
    return status;
}
