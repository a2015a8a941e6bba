#include "cli/planted.h"

#include <stdlib.h>

#include "cli/common/number.h"
#include "cli/common/outcome.h"
#include "util/random.h"

enum stream { SHUFFLE, EDGES, CENTRES, NOISE };

static const double SHARE_ACROSS_CLASSES = 0.25;
/* Weak enough that a node's neighbours tell more than its own features. */
static const double CENTRE_SCALE = 0.25;
/* The largest degree is some 1 / (3 x this squared) times the mean. */
static const double HUB_FLOOR = 0.08;

static uint64_t key_of(const planted_graph *graph, enum stream stream, int64_t item)
{
    return rh_i_random_at(rh_i_random_at(graph->random_seed, stream), (uint64_t)item);
}

rh_status planted_prepare(planted_graph *graph)
{
    graph->id_of_rank = calloc((size_t)graph->nodes, sizeof *graph->id_of_rank);
    graph->class_of = calloc((size_t)graph->nodes, sizeof *graph->class_of);
    if (!graph->id_of_rank || !graph->class_of)
        return cli_fail(RH_ERR_NOMEM, "out of memory for %s nodes",
                        cli_format_count(graph->nodes).text);
    for (rh_id id = 0; id < graph->nodes; id++) {
        const uint64_t rank = key_of(graph, SHUFFLE, id) % (uint64_t)(id + 1);
        graph->id_of_rank[id] = graph->id_of_rank[rank];
        graph->id_of_rank[rank] = id;
    }
    for (int64_t rank = 0; rank < graph->nodes; rank++)
        graph->class_of[graph->id_of_rank[rank]] = (int32_t)(rank % graph->classes);
    return RH_OK;
}

void planted_free(planted_graph *graph)
{
    free(graph->id_of_rank);
    free(graph->class_of);
}

/* Cubing a uniform number gives degrees a power law of exponent 2.5. */
static int64_t skewed_below(int64_t count, double unit)
{
    const double least = HUB_FLOOR * HUB_FLOOR * HUB_FLOOR;
    const double root = HUB_FLOOR + (1 - HUB_FLOOR) * unit;
    return (int64_t)((root * root * root - least) / (1 - least) * (double)count) % count;
}

/* A rank other than the given one, unless that is the only one. */
static int64_t partner_of(const planted_graph *graph, int64_t rank, uint64_t key)
{
    const bool has_classmate = rank >= graph->classes || rank + graph->classes < graph->nodes;
    const bool stays = has_classmate && rh_i_random_unit_at(key, 1) >= SHARE_ACROSS_CLASSES;
    const int64_t stride = stays ? graph->classes : 1;
    const int64_t first = rank % stride;
    const int64_t others = (graph->nodes - 1 - first) / stride;
    if (others == 0)
        return rank;
    const int64_t partner = first + stride * skewed_below(others, rh_i_random_unit_at(key, 2));
    return partner < rank ? partner : partner + stride;
}

rh_id planted_edge_end(const planted_graph *graph, int64_t edge, int end)
{
    const uint64_t key = key_of(graph, EDGES, edge / 2);
    const int64_t rank = skewed_below(graph->nodes, rh_i_random_unit_at(key, 0));
    return graph->id_of_rank[edge % 2 == end ? rank : partner_of(graph, rank, key)];
}

/* The sum of four uniform numbers, scaled to a mean of 0 and a variance of 1. */
static double nearly_normal(uint64_t bits)
{
    int sum = 0;
    for (int shift = 0; shift < 64; shift += 16)
        sum += (int)(bits >> shift & 0xffff);
    return (sum - 2 * 0xffff) * (1.7320508075688772 / 0x10000);
}

float planted_feature(const planted_graph *graph, rh_id node, int column)
{
    const uint64_t centre = key_of(graph, CENTRES, graph->class_of[node]);
    const uint64_t noise = key_of(graph, NOISE, node);
    return (float)(CENTRE_SCALE * nearly_normal(rh_i_random_at(centre, (uint64_t)column)) +
                   nearly_normal(rh_i_random_at(noise, (uint64_t)column)));
}
