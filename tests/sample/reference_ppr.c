/* Personalised PageRank over whole arrays: by pushes, as the manual defines a batch's scores, and
 * by power iteration. */
#include <stdlib.h>

#include "sample/reference.h"

static const double WHOLE = 0x1p48;

void walk_graph_make(walk_graph *out, const reference *ref)
{
    const rh_sampler_options *options = &ref->recipe->options;
    *out = (walk_graph){.alpha = options->ppr_alpha > 0 ? options->ppr_alpha : 0.2,
                        .eps = options->ppr_eps > 0 ? options->ppr_eps : 1e-4};
    for (int type = 0; type < ref->type_count; type++) {
        const rh_type_info *info = ref->types[type].info;
        for (int other = 0; info->kind == RH_NODE && other < ref->type_count; other++)
            if (reference_place_of(ref, other) < reference_place_of(ref, type))
                out->first[type] += (size_t)ref->types[other].info->count;
        out->count += info->kind == RH_NODE ? (size_t)info->count : 0;
    }
    out->neighbours = calloc(out->count + 1, sizeof *out->neighbours);
    for (int type = 0; type < ref->type_count; type++) {
        const reference_type *edges = &ref->types[type];
        if (edges->info->kind == RH_NODE || reference_fanout(ref, type, 0) == 0)
            continue;
        for (rh_id edge = 0; edge < edges->plain->count; edge++)
            if (reference_may_follow(ref, type, edge, 0))
                list_add(&out->neighbours[out->first[edges->info->target] +
                                          (size_t)edges->plain->targets[edge]],
                         (int64_t)out->first[edges->info->source] + edges->plain->sources[edge]);
    }
}

void walk_graph_free(walk_graph *graph)
{
    for (size_t node = 0; node < graph->count; node++)
        free(graph->neighbours[node].at);
    free(graph->neighbours);
}

void walk_by_pushes(const walk_graph *graph, size_t root, uint64_t *received)
{
    size_t count = graph->count;
    uint64_t *held = calloc(2 * count + 1, sizeof *held), *taken = held + count;
    uint64_t eps = (uint64_t)(graph->eps * WHOLE);
    memset(received, 0, count * sizeof *received);
    received[root] = held[root] = (uint64_t)WHOLE;
    for (bool pushed = true; pushed;) {
        pushed = false;
        for (size_t node = 0; node < count; node++) {
            size_t degree = graph->neighbours[node].count;
            taken[node] = held[node] >= eps * (degree > 0 ? degree : 1) ? held[node] : 0;
            held[node] -= taken[node];
        }
        for (size_t node = 0; node < count; node++) {
            const list *to = &graph->neighbours[node];
            uint64_t passed = (uint64_t)((double)taken[node] * (1 - graph->alpha));
            for (size_t i = 0; taken[node] > 0 && i < to->count; i++) {
                held[to->at[i]] += passed / to->count;
                received[to->at[i]] += passed / to->count;
                pushed = true;
            }
        }
    }
    free(held);
}

float walk_score(const walk_graph *graph, uint64_t received)
{
    return (float)((double)received / WHOLE * graph->alpha);
}

void walk_by_powers(const walk_graph *graph, const double *start, double *scores)
{
    size_t count = graph->count;
    double *mass = calloc(2 * count + 1, sizeof *mass), *next = mass + count;
    memcpy(mass, start, count * sizeof *mass);
    memset(scores, 0, count * sizeof *scores);
    for (int step = 0; step * graph->alpha < 30; step++) { /* What is left is below e^-30. */
        memset(next, 0, count * sizeof *next);
        for (size_t node = 0; node < count; node++) {
            const list *to = &graph->neighbours[node];
            scores[node] += graph->alpha * mass[node];
            for (size_t i = 0; i < to->count; i++)
                next[to->at[i]] += (1 - graph->alpha) * mass[node] / (double)to->count;
        }
        memcpy(mass, next, count * sizeof *mass);
    }
    free(mass);
}
