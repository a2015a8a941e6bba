#include <stdlib.h>
#include <string.h>

#include "array/sorter.h"
#include "partition/job.h"
#include "util/random.h"

#define NO_SEED_SET "none"

enum { PAIRS = 1024 };

/* One pass over a type's edges, or over a set. */
typedef struct edge_pass {
    rh_i_neighbours *graph;
    int64_t first_source, first_target;
    rh_i_sorter *sorter;
    /* The hashes of the edges less those of their reverses. At 0 every edge has its reverse, and so
     * need only be listed at its target. */
    uint64_t asymmetry;
} edge_pass;

/* A name without a type means that set of every type. */
rh_i_array *rh_i_job_seeds(const rh_i_partition_job *job, int type)
{
    const char *wanted = job->options->balance ? job->options->balance : RH_I_DEFAULT_SEED_SET;
    const rh_i_input_type *nodes = rh_i_job_type(job, type);
    for (int i = 0; i < nodes->sets.count; i++) {
        const rh_i_named *set = &nodes->sets.items[i];
        if (strcmp(wanted, set->name) == 0 ||
            rh_i_is_full_name(wanted, &(rh_type_info){.name = nodes->name}, set->name))
            return set->array;
    }
    return NULL;
}

rh_status rh_i_job_check_balance(const rh_i_partition_job *job)
{
    const char *wanted = job->options->balance;
    if (!wanted || strcmp(wanted, NO_SEED_SET) == 0)
        return RH_OK;
    for (int type = 0; type < job->input.type_count[RH_NODE]; type++)
        if (rh_i_job_seeds(job, type))
            return RH_OK;
    return rh_i_fail(RH_ERR_NOT_FOUND, "--balance names '%s', but there is no such node set",
                     wanted);
}

static rh_status mark_seeds(void *user, const rh_i_row_block *block)
{
    const edge_pass *pass = user;
    for (size_t i = 0; i < block->count; i++)
        pass->graph->is_seed[pass->first_target + ((const rh_id *)block->rows[0])[i]] = true;
    return RH_OK;
}

static uint64_t pair_hash(int64_t source, int64_t target)
{
    return rh_i_scramble((uint64_t)source * RH_I_GOLDEN + (uint64_t)target);
}

__attribute__((always_inline)) static inline void
fetch_ends_ahead(const edge_pass *pass, const rh_i_row_block *block, size_t i)
{
    const int64_t *ends = pass->graph->ends;
    rh_i_fetch_ahead(ends + pass->first_source, sizeof *ends, block->rows[0], i, block->count);
    rh_i_fetch_ahead(ends + pass->first_target, sizeof *ends, block->rows[1], i, block->count);
}

static rh_status count_ends(void *user, const rh_i_row_block *block)
{
    edge_pass *pass = user;
    uint64_t asymmetry = 0;
    int64_t *counts = pass->graph->ends;
    uint32_t *degrees = pass->graph->degrees;
    for (size_t i = 0; i < block->count; i++) {
        int64_t source = pass->first_source + ((const rh_id *)block->rows[0])[i];
        int64_t target = pass->first_target + ((const rh_id *)block->rows[1])[i];
        fetch_ends_ahead(pass, block, i);
        rh_i_fetch_ahead(degrees + pass->first_target, sizeof *degrees, block->rows[1], i,
                         block->count);
        degrees[target] += degrees[target] < UINT32_MAX;
        counts[source] += source != target;
        counts[target] += source != target;
        asymmetry += pair_hash(source, target) - pair_hash(target, source);
    }
    pass->asymmetry += asymmetry;
    return RH_OK;
}

/* Each node's entry in ends moves from the start of its neighbours to their end. */
static rh_status list_ends(void *user, const rh_i_row_block *block)
{
    const edge_pass *pass = user;
    int64_t *next = pass->graph->ends;
    int64_t positions[2 * PAIRS];
    int64_t nodes[2 * PAIRS];
    rh_status status = RH_OK;
    for (size_t first = 0; status == RH_OK && first < block->count; first += PAIRS) {
        size_t count = 0;
        for (size_t i = first; i < rh_i_min(first + PAIRS, block->count); i++) {
            int64_t source = pass->first_source + ((const rh_id *)block->rows[0])[i];
            int64_t target = pass->first_target + ((const rh_id *)block->rows[1])[i];
            fetch_ends_ahead(pass, block, i);
            if (source == target)
                continue;
            if (!rh_i_node_is_fixed(pass->graph, target)) {
                positions[count] = next[target]++;
                nodes[count++] = source;
            }
            if (pass->asymmetry == 0 || rh_i_node_is_fixed(pass->graph, source))
                continue;
            positions[count] = next[source]++;
            nodes[count++] = target;
        }
        status = rh_i_sorter_put(pass->sorter, positions, nodes, sizeof *nodes, count);
    }
    return status;
}

static rh_status walk_edges(rh_i_partition_job *job, rh_i_row_block_fn visit, edge_pass *pass)
{
    rh_status status = RH_OK;
    for (int i = 0; status == RH_OK && i < job->input.type_count[RH_EDGE]; i++) {
        const rh_i_input_type *edges = job->input.types[RH_EDGE][i];
        pass->first_source = job->first_nodes[edges->source];
        pass->first_target = job->first_nodes[edges->target];
        status = rh_i_walk_share(&job->progress, 1, edges->sources, edges->targets, visit, pass);
    }
    return status;
}

static rh_status weigh_nodes(rh_i_partition_job *job, edge_pass *pass)
{
    rh_i_group *group = job->task.group;
    const rh_i_neighbours *graph = pass->graph;
    const size_t count = (size_t)graph->node_count;
    rh_status status = walk_edges(job, count_ends, pass);
    status = rh_i_group_all_reduce(group, status, RH_I_SUM, graph->ends, count);
    /* Degrees are added two to a word. */
    status =
        rh_i_group_all_reduce(group, status, RH_I_SUM, (void *)graph->degrees, (count + 1) / 2);
    status = rh_i_group_all_reduce(group, status, RH_I_SUM, (void *)&pass->asymmetry, 1);
    for (int type = 0; status == RH_OK && type < job->input.type_count[RH_NODE]; type++) {
        rh_i_array *seeds = rh_i_job_seeds(job, type);
        pass->first_target = job->first_nodes[type];
        if (seeds)
            status = rh_i_walk(&job->progress, 0, seeds, NULL, mark_seeds, pass);
    }
    return status;
}

static rh_status list_neighbours(rh_i_partition_job *job, edge_pass *pass)
{
    rh_i_neighbours *graph = pass->graph;
    rh_i_array head = {.dtype = rh_i_id_dtype(rh_i_is_wide(graph->node_count))};
    for (int64_t node = 0; node < graph->node_count; node++) {
        const int64_t count = graph->ends[node];
        graph->ends[node] = head.rows;
        head.rows += rh_i_node_is_fixed(graph, node) ? 0 : count;
    }
    const rh_i_sorting how = {&job->progress, job->spare_to_choose,
                              job->method == RH_I_BY_MULTILEVEL /* It needs the memory. */};
    rh_status status = rh_i_sorter_begin(&head, how, &pass->sorter);
    if (status == RH_OK)
        status = walk_edges(job, list_ends, pass);
    return rh_i_sorter_end(pass->sorter, status, &graph->list);
}

rh_status rh_i_neighbours_count(rh_i_partition_job *job, rh_i_neighbours *out, bool *is_symmetric)
{
    size_t count = (size_t)rh_i_job_node_count(job);
    *out = (rh_i_neighbours){.node_count = (int64_t)count,
                             .ends = rh_i_alloc_aligned(count, sizeof *out->ends),
                             .degrees = rh_i_alloc(count + 1, sizeof *out->degrees),
                             .is_seed = rh_i_alloc(count, sizeof *out->is_seed),
                             .is_fixed = job->is_fixed};
    if (!out->ends || !out->degrees || !out->is_seed)
        return RH_ERR_NOMEM;
    memset(out->ends, 0, count * sizeof *out->ends);
    edge_pass pass = {.graph = out};
    rh_status status =
        rh_i_progress_start(&job->progress, "listing neighbours", 2 * job->edge_count);
    if (status == RH_OK)
        status = weigh_nodes(job, &pass);
    *is_symmetric = pass.asymmetry == 0;
    for (size_t node = 0; *is_symmetric && node < count; node++)
        out->ends[node] /= 2;
    return status;
}

rh_status rh_i_neighbours_gather(rh_i_partition_job *job, rh_i_neighbours *out)
{
    bool is_symmetric = false;
    rh_status status = rh_i_neighbours_count(job, out, &is_symmetric);
    return status == RH_OK ? list_neighbours(job, &(edge_pass){out, .asymmetry = !is_symmetric})
                           : status;
}

void rh_i_neighbours_free(rh_i_neighbours *graph)
{
    rh_i_array_release(&graph->list);
    rh_i_array_release(&graph->weights);
    free(graph->sums);
    free(graph->ends);
    free(graph->degrees);
    free(graph->is_seed);
}

rh_i_loads rh_i_neighbours_total(const rh_i_neighbours *graph)
{
    rh_i_loads total = {{0}};
    for (int64_t node = 0; node < graph->node_count; node++)
        for (int kind = 0; kind < RH_I_LOAD_KINDS; kind++)
            total.of[kind] += rh_i_node_loads(graph, node).of[kind];
    return total;
}

typedef struct sweep {
    const rh_i_neighbours *graph;
    rh_i_node_visitor visitor;
    int64_t node; /* The first that has not ended. */
} sweep;

static void end_node(sweep *state)
{
    if (state->visitor.end)
        state->visitor.end(state->visitor.user, state->node);
    state->node++;
}

static rh_status sweep_block(void *user, const rh_i_row_block *block)
{
    sweep *state = user;
    const rh_i_neighbours *graph = state->graph;
    const rh_i_ids list = {block->rows[0], graph->list->dtype == RH_UINT64};
    const uint32_t *weights = block->rows[1];
    for (size_t at = 0; at < block->count && state->node < graph->node_count;) {
        size_t end = (size_t)(graph->ends[state->node] - block->first);
        size_t count = rh_i_min(end, block->count) - at;
        if (state->visitor.skipped && state->visitor.skipped[state->node]) {
            at += count;
            state->node += at == end;
            continue;
        }
        state->visitor.piece(state->visitor.user, state->node,
                             (rh_i_ids){rh_i_ids_address(list, at), list.wide},
                             graph->weights ? weights + at : NULL, count);
        at += count;
        if (at == end)
            end_node(state);
    }
    return RH_OK;
}

rh_status rh_i_neighbours_sweep(const rh_i_neighbours *graph, rh_i_progress *progress,
                                rh_i_node_visitor visitor)
{
    sweep state = {graph, visitor, 0};
    rh_status status = rh_i_walk(progress, 1, graph->list, graph->weights, sweep_block, &state);
    while (status == RH_OK && state.node < graph->node_count)
        end_node(&state);
    return status;
}
