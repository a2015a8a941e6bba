#include "loader/inclusion.h"

#include <math.h>
#include <stdlib.h>

#include <rankhop/query.h>

#include "loader/agree.h"
#include "store/graph/graph.h"

/* The ids whose in-edges are asked for together. */
enum { CHUNK_NODES = 16384 };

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
    if (options->negatives != RH_NEGATIVES_NONE)
        draw_negatives(self, type->target, options->negative_ratio * (double)batch_size);
    if (options->negatives == RH_NEGATIVES_BINARY)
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

static rh_status expand_chunk(const estimator *self, const rh_type_info *edges, int64_t fanout,
                              size_t first, size_t end)
{
    const float *frontier = self->frontier + self->first[edges->target];
    float *drawn = self->drawn + self->first[edges->source];
    size_t count = 0;
    for (size_t node = first; node < end; node++)
        if (frontier[node] > 0)
            self->targets[count++] = (rh_id)node;

    rh_id *sources = NULL;
    rh_status status = rh_graph_in_neighbors(self->plan->graph, edges->name, self->targets, count,
                                             self->offsets, &sources, NULL);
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
static rh_status expand(const estimator *self, int hop)
{
    rh_status status = RH_OK;
    for (int type = 0; type < self->plan->type_count; type++) {
        const rh_i_type_plan *edges = &self->plan->types[type];
        if (!edges->fanout || edges->fanout[hop] == 0)
            continue;
        size_t count = (size_t)self->plan->types[edges->info->target].info->count;
        for (size_t first = 0; first < count && status == RH_OK; first += CHUNK_NODES)
            status = expand_chunk(self, edges->info, edges->fanout[hop], first,
                                  rh_i_min(first + CHUNK_NODES, count));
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

rh_status rh_i_inclusion_estimate(const rh_i_plan *plan, const rh_i_seed_list *list,
                                  size_t batch_size, rh_i_channel *channel, rh_i_inclusion *out)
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

void rh_i_inclusion_free(rh_i_inclusion *inclusion)
{
    free(inclusion->first);
    free(inclusion->chances);
    *inclusion = (rh_i_inclusion){0};
}
