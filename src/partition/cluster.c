/* Clustering by label propagation with a cap on size (Meyerhenke, Sanders and Schulz, 2014): each
 * node in turn joins the cluster that has most of its neighbours, of those with room for it. */
#include <stdlib.h>

#include "partition/levels.h"
#include "util/random.h"

enum { ROUNDS = 3, GATHERED = 256 };

/* Clusters end about half full. */
#define CAP_OVER_MEAN 2.0

#define NO_CLUSTER UINT32_MAX

/* A cluster bears the number of the node that it began as. */
typedef struct cluster {
    float size;  /* The sum of its shares of the loads. */
    float links; /* To the node being placed. */
    uint32_t members;
    uint32_t overflow; /* Where nodes go that this one has no room for. */
} cluster;

typedef struct clustering {
    const rh_i_neighbours *graph;
    rh_i_clusters *result;
    cluster *clusters;
    uint32_t *linked; /* The clusters with links. */
    size_t linked_count;
    uint32_t isolated; /* The overflow for nodes without neighbours. */

    double per_total[RH_I_LOAD_KINDS];
    float cap;
    int64_t least;
    bool is_forced; /* Only nodes that are alone move, and they may join an overflow. */
    rh_i_random random;
} clustering;

static float size_of(const clustering *state, int64_t node)
{
    const rh_i_loads loads = rh_i_node_loads(state->graph, node);
    double size = 0;
    for (int kind = 0; kind < RH_I_LOAD_KINDS; kind++)
        size += (double)loads.of[kind] * state->per_total[kind];
    return (float)size;
}

static void start_alone(clustering *state, int64_t wanted)
{
    const rh_i_loads total = rh_i_neighbours_total(state->graph);
    int kinds = 0;
    for (int kind = 0; kind < RH_I_LOAD_KINDS; kind++) {
        state->per_total[kind] = total.of[kind] > 0 ? 1 / (double)total.of[kind] : 0;
        kinds += total.of[kind] > 0;
    }
    state->cap = (float)(CAP_OVER_MEAN * kinds / (double)wanted);
    for (int64_t node = 0; node < state->graph->node_count; node++) {
        state->result->of_node[node] = (uint32_t)node;
        state->clusters[node] =
            (cluster){.size = size_of(state, node), .members = 1, .overflow = NO_CLUSTER};
    }
}

static void count_links(void *user, int64_t node, rh_i_ids neighbours, const uint32_t *weights,
                        size_t count)
{
    clustering *state = user;
    const uint32_t *of_node = state->result->of_node;
    cluster *clusters = state->clusters;
    if (state->is_forced && clusters[of_node[node]].members > 1)
        return;
    size_t found = state->linked_count;
    for (size_t first = 0; first < count; first += GATHERED) {
        /* Fetching first lets the cache misses overlap. */
        uint32_t theirs[GATHERED];
        const size_t taken = rh_i_min(GATHERED, count - first);
        for (size_t i = 0; i < taken; i++) {
            theirs[i] = of_node[rh_i_ids_at(neighbours, first + i)];
            __builtin_prefetch(&clusters[theirs[i]], 1);
        }
        for (size_t i = 0; i < taken; i++) {
            state->linked[found] = theirs[i];
            found += clusters[theirs[i]].links == 0;
            clusters[theirs[i]].links += weights ? (float)weights[first + i] : 1;
        }
    }
    state->linked_count = found;
}

static bool has_room(const clustering *state, uint32_t index, float size)
{
    return state->clusters[index].size + size <= state->cap;
}

/* The leaves of a hub share no edge, and nor do isolated nodes, yet they must be merged too. */
static uint32_t choose_overflow(const clustering *state, uint32_t *overflow, uint32_t own,
                                float size)
{
    if (*overflow == NO_CLUSTER || state->clusters[*overflow].members == 0 ||
        !has_room(state, *overflow, size))
        *overflow = own;
    return *overflow;
}

static uint32_t choose_cluster(clustering *state, uint32_t own, float size)
{
    cluster *clusters = state->clusters;
    uint32_t best = own, favourite = NO_CLUSTER;
    double best_score = 0, favourite_score = 0;
    for (size_t i = 0; i < state->linked_count; i++) {
        const uint32_t index = state->linked[i];
        /* In a tie a node stays, or else chooses at random. */
        const double score =
            clusters[index].links + (index == own ? 0.75 : 0.5 * rh_i_random_unit(&state->random));
        clusters[index].links = 0;
        if (score > favourite_score) {
            favourite = index;
            favourite_score = score;
        }
        if (score > best_score && (index == own || has_room(state, index, size))) {
            best = index;
            best_score = score;
        }
    }
    state->linked_count = 0;
    if (best != own || clusters[own].members > 1)
        return best;
    if (favourite == NO_CLUSTER)
        return choose_overflow(state, &state->isolated, own, size);
    return state->is_forced ? choose_overflow(state, &clusters[favourite].overflow, own, size)
                            : own;
}

static void place_node(void *user, int64_t node)
{
    clustering *state = user;
    rh_i_clusters *result = state->result;
    const float size = size_of(state, node);
    const uint32_t own = result->of_node[node];
    const uint32_t best = choose_cluster(state, own, size);
    cluster *from = &state->clusters[own], *to = &state->clusters[best];
    if (best == own || (from->members == 1 && result->count <= state->least))
        return;
    result->of_node[node] = best;
    result->count -= --from->members == 0;
    from->size -= size;
    to->members++;
    to->size += size;
}

/* With no cap left, a forced round leaves one node alone at most, so this ends. */
static rh_status propagate(clustering *state, int64_t most, rh_i_progress *progress)
{
    rh_status status = RH_OK;
    for (int round = 0; status == RH_OK && (round < ROUNDS || state->result->count > most);
         round++) {
        state->is_forced = round >= ROUNDS;
        if (round > ROUNDS)
            state->cap *= 2;
        status = rh_i_neighbours_sweep(state->graph, progress,
                                       (rh_i_node_visitor){count_links, place_node, .user = state});
    }
    return status;
}

static void number_densely(const clustering *state)
{
    uint32_t *numbers = state->linked;
    uint32_t next = 0;
    for (int64_t index = 0; index < state->graph->node_count; index++) {
        numbers[index] = next;
        next += state->clusters[index].members > 0;
    }
    for (int64_t node = 0; node < state->graph->node_count; node++)
        state->result->of_node[node] = numbers[state->result->of_node[node]];
}

rh_status rh_i_cluster(const rh_i_neighbours *graph, rh_i_cluster_counts counts, uint64_t key,
                       rh_i_progress *progress, rh_i_clusters *out)
{
    const size_t nodes = (size_t)graph->node_count;
    *out = (rh_i_clusters){graph->node_count, rh_i_alloc_aligned(nodes, sizeof *out->of_node)};
    clustering state = {.graph = graph,
                        .result = out,
                        .clusters = rh_i_alloc_aligned(nodes, sizeof *state.clusters),
                        .linked = rh_i_alloc(nodes + 1, sizeof *state.linked),
                        .isolated = NO_CLUSTER,
                        .least = counts.least,
                        .random = {key}};
    rh_status status = out->of_node && state.clusters && state.linked ? RH_OK : RH_ERR_NOMEM;
    if (status == RH_OK) {
        start_alone(&state, counts.wanted);
        status = propagate(&state, counts.most, progress);
    }
    if (status == RH_OK)
        number_densely(&state);
    free(state.clusters);
    free(state.linked);
    return status;
}
