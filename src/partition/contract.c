/* Writing a coarser graph's edges to temporary files. */
#include <stdlib.h>
#include <string.h>

#include "array/sorter.h"
#include "array/spill.h"
#include "partition/levels.h"
#include "util/random.h"

enum { BATCH = 1024 };

/* A graph's new list and weights, written node after node while the old ones are swept. */
typedef struct list_writer {
    rh_i_neighbours *graph;
    rh_i_spill spills[2];
    uint32_t pending[2][BATCH];
    size_t pending_count;
    int64_t count;
    rh_status status;
} list_writer;

static void begin_list(list_writer *writer, rh_i_neighbours *graph, const rh_i_task *task)
{
    *writer = (list_writer){.graph = graph, .spills = {{.task = task}, {.task = task}}};
}

static void flush_list(list_writer *writer)
{
    for (int i = 0; writer->status == RH_OK && i < 2; i++)
        writer->status = rh_i_spill_append(&writer->spills[i], writer->pending[i],
                                           writer->pending_count * sizeof(uint32_t));
    writer->pending_count = 0;
}

static void put_entry(list_writer *writer, uint32_t neighbour, uint32_t weight)
{
    writer->pending[0][writer->pending_count] = neighbour;
    writer->pending[1][writer->pending_count++] = weight;
    writer->count++;
    if (writer->pending_count == BATCH)
        flush_list(writer);
}

/* The sweep has no more use for the old end of a node that has ended. */
static void end_entries(list_writer *writer, int64_t node)
{
    writer->graph->ends[node] = writer->count;
}

static rh_status end_list(list_writer *writer, rh_status status)
{
    const rh_i_array head = {.dtype = RH_UINT32};
    if (status == RH_OK) {
        flush_list(writer);
        status = writer->status;
    }
    status = rh_i_spill_finish(&writer->spills[0], status, &head, &writer->graph->list);
    return rh_i_spill_finish(&writer->spills[1], status, &head, &writer->graph->weights);
}

/* First the entries that lead out of each cluster are sorted by cluster, as numbers that hold a
 * weight above a neighbour. */
typedef struct grouping {
    const uint32_t *of_node;
    int64_t *next; /* By cluster: its count of entries, and later the place of its next. */
    rh_i_sorter *sorter;
    int64_t positions[BATCH];
    uint64_t entries[BATCH];
    size_t count;
    rh_status status;
} grouping;

static void count_leaving(void *user, int64_t node, rh_i_ids neighbours, const uint32_t *weights,
                          size_t count)
{
    (void)weights;
    const grouping *state = user;
    const uint32_t own = state->of_node[node];
    int64_t leaving = 0;
    for (size_t i = 0; i < count; i++)
        leaving += state->of_node[rh_i_ids_at(neighbours, i)] != own;
    state->next[own] += leaving;
}

static void flush_leaving(grouping *state)
{
    if (state->status == RH_OK)
        state->status = rh_i_sorter_put(state->sorter, state->positions, state->entries,
                                        sizeof *state->entries, state->count);
    state->count = 0;
}

static void put_leaving(void *user, int64_t node, rh_i_ids neighbours, const uint32_t *weights,
                        size_t count)
{
    grouping *state = user;
    const uint32_t own = state->of_node[node];
    int64_t next = state->next[own];
    for (size_t i = 0; i < count; i++) {
        const uint32_t other = state->of_node[rh_i_ids_at(neighbours, i)];
        state->positions[state->count] = next;
        state->entries[state->count] = (uint64_t)(weights ? weights[i] : 1) << 32 | other;
        next += other != own;
        state->count += other != own;
        if (state->count == BATCH)
            flush_leaving(state);
    }
    state->next[own] = next;
}

static rh_status group_entries(const rh_i_neighbours *graph, const uint32_t *of_node,
                               rh_i_sorting how, rh_i_neighbours *out)
{
    grouping state = {.of_node = of_node, .next = out->ends};
    rh_status status = rh_i_neighbours_sweep(
        graph, how.progress, (rh_i_node_visitor){count_leaving, NULL, .user = &state});
    rh_i_array head = {.dtype = RH_UINT64};
    for (int64_t cluster = 0; cluster < out->node_count; cluster++) {
        const int64_t count = out->ends[cluster];
        out->ends[cluster] = head.rows;
        head.rows += count;
    }
    if (status == RH_OK)
        status = rh_i_sorter_begin(&head, how, &state.sorter);
    if (status == RH_OK)
        status = rh_i_neighbours_sweep(graph, how.progress,
                                       (rh_i_node_visitor){put_leaving, NULL, .user = &state});
    if (status == RH_OK) {
        flush_leaving(&state);
        status = state.status;
    }
    return rh_i_sorter_end(state.sorter, status, &out->list);
}

/* Then those with one neighbour become one. */
typedef struct merging {
    list_writer writer;
    uint32_t *sums;  /* By neighbour, saturating. */
    uint32_t *found; /* The neighbours with any. */
    size_t found_count;
} merging;

static void sum_weights(void *user, int64_t node, rh_i_ids entries, const uint32_t *weights,
                        size_t count)
{
    (void)node;
    (void)weights;
    merging *state = user;
    for (size_t i = 0; i < count; i++) {
        const uint64_t entry = rh_i_ids_at(entries, i);
        const uint32_t neighbour = (uint32_t)entry;
        const uint64_t sum = state->sums[neighbour] + (entry >> 32);
        state->found[state->found_count] = neighbour;
        state->found_count += state->sums[neighbour] == 0;
        state->sums[neighbour] = sum < UINT32_MAX ? (uint32_t)sum : UINT32_MAX;
    }
}

static void write_sums(void *user, int64_t node)
{
    merging *state = user;
    for (size_t i = 0; i < state->found_count; i++) {
        put_entry(&state->writer, state->found[i], state->sums[state->found[i]]);
        state->sums[state->found[i]] = 0;
    }
    state->found_count = 0;
    end_entries(&state->writer, node);
}

static rh_status merge_entries(rh_i_neighbours *graph, rh_i_progress *progress)
{
    merging state = {.sums = rh_i_alloc((size_t)graph->node_count, sizeof *state.sums),
                     .found = rh_i_alloc((size_t)graph->node_count + 1, sizeof *state.found)};
    begin_list(&state.writer, graph, progress->task);
    rh_status status = state.sums && state.found ? RH_OK : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_neighbours_sweep(
            graph, progress, (rh_i_node_visitor){sum_weights, write_sums, .user = &state});
    free(state.sums);
    free(state.found);
    return end_list(&state.writer, status);
}

rh_status rh_i_contract(const rh_i_neighbours *graph, rh_i_clusters clusters,
                        rh_i_progress *progress, size_t memory, rh_i_neighbours *out)
{
    *out = (rh_i_neighbours){.node_count = clusters.count,
                             .ends = rh_i_alloc((size_t)clusters.count, sizeof *out->ends),
                             .sums = rh_i_alloc((size_t)clusters.count, sizeof *out->sums)};
    if (!out->ends || !out->sums)
        return RH_ERR_NOMEM;
    for (int64_t node = 0; node < graph->node_count; node++) {
        const rh_i_loads loads = rh_i_node_loads(graph, node);
        rh_i_load_sums *sums = &out->sums[clusters.of_node[node]];
        sums->nodes += (uint32_t)loads.of[RH_I_NODE_LOAD];
        sums->edges += loads.of[RH_I_EDGE_LOAD];
        sums->seeds += (uint32_t)loads.of[RH_I_SEED_LOAD];
    }
    const rh_status status =
        group_entries(graph, clusters.of_node, (rh_i_sorting){progress, memory, false}, out);
    return status == RH_OK ? merge_entries(out, progress) : status;
}

/* An edge's grade rises with its weight, in 2^GRADE_BITS steps for each doubling. */
enum { GRADE_BITS = 10, GRADES = 32 << GRADE_BITS };

typedef struct sparsifying {
    list_writer writer;
    int64_t *counts; /* By grade. */
    size_t least_grade;
} sparsifying;

/* Equal weights are told apart at random, and alike from both ends. */
static size_t grade_of(uint64_t node, uint64_t neighbour, uint32_t weight)
{
    const uint64_t noise = rh_i_scramble(rh_i_scramble(node) + rh_i_scramble(neighbour));
    const uint64_t value = (uint64_t)weight << 32 | noise >> 32;
    const int top = 63 - __builtin_clzll(value);
    return (size_t)(top - 32) << GRADE_BITS | (value >> (top - GRADE_BITS)) % (1 << GRADE_BITS);
}

static void count_grades(void *user, int64_t node, rh_i_ids neighbours, const uint32_t *weights,
                         size_t count)
{
    const sparsifying *state = user;
    for (size_t i = 0; i < count; i++)
        state->counts[grade_of((uint64_t)node, rh_i_ids_at(neighbours, i), weights[i])]++;
}

static void keep_heavy(void *user, int64_t node, rh_i_ids neighbours, const uint32_t *weights,
                       size_t count)
{
    sparsifying *state = user;
    for (size_t i = 0; i < count; i++) {
        const uint64_t neighbour = rh_i_ids_at(neighbours, i);
        if (grade_of((uint64_t)node, neighbour, weights[i]) >= state->least_grade)
            put_entry(&state->writer, (uint32_t)neighbour, weights[i]);
    }
}

static void end_heavy(void *user, int64_t node)
{
    end_entries(&((sparsifying *)user)->writer, node);
}

rh_status rh_i_sparsify(rh_i_neighbours *graph, int64_t most_entries, rh_i_progress *progress)
{
    sparsifying state = {.counts = rh_i_alloc(GRADES, sizeof *state.counts), .least_grade = GRADES};
    if (!state.counts)
        return RH_ERR_NOMEM;
    begin_list(&state.writer, graph, progress->task);
    rh_status status = rh_i_neighbours_sweep(
        graph, progress, (rh_i_node_visitor){count_grades, NULL, .user = &state});
    for (int64_t left = most_entries;
         state.least_grade > 0 && state.counts[state.least_grade - 1] <= left;)
        left -= state.counts[--state.least_grade];
    free(state.counts);
    if (status == RH_OK)
        status = rh_i_neighbours_sweep(graph, progress,
                                       (rh_i_node_visitor){keep_heavy, end_heavy, .user = &state});
    return end_list(&state.writer, status);
}
