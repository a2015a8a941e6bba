#include "partition/node_share.h"

#include <stdlib.h>

#include "array/route.h"
#include "array/spill.h"

/* One routing of a type's edges, to the ranks of the ends that come first in a block. */
typedef struct listing {
    rh_i_node_share *share;
    bool is_wide;
    int ranks;
    int64_t *firsts;    /* The first node of each rank, and then the number of nodes. */
    int64_t offsets[2]; /* The numbers of the first nodes of the two ends' types. */
} listing;

/* Also turns each node's count of neighbours into where they end. */
static void cut_into_runs(rh_i_neighbours *graph, listing *self)
{
    int64_t entries = 0;
    for (int64_t node = 0; node < graph->node_count; node++)
        graph->ends[node] = entries += graph->ends[node];
    const double each = (double)(entries + graph->node_count) / self->ranks;
    int64_t node = 0;
    for (int rank = 1; rank < self->ranks; rank++) {
        while (node < graph->node_count && (double)(graph->ends[node] + node) < rank * each)
            node++;
        self->firsts[rank] = node;
    }
    self->firsts[self->ranks] = graph->node_count;
}

static void find_ranks(void *user, const rh_i_row_block *block, uint32_t *ranks)
{
    const listing *self = user;
    const rh_id *ids = block->rows[0];
    for (size_t i = 0; i < block->count; i++) {
        int rank = 0;
        for (int left = self->ranks; left > 1; left -= left / 2)
            rank += self->firsts[rank + left / 2] <= self->offsets[0] + ids[i] ? left / 2 : 0;
        ranks[i] = (uint32_t)rank;
    }
}

/* Each node's entry in starts moves down, from the end of its neighbours. */
static rh_status list_neighbours(void *user, const rh_i_row_block *block)
{
    const listing *self = user;
    const rh_i_node_share *share = self->share;
    for (size_t i = 0; i < block->count; i++) {
        const int64_t node = self->offsets[0] + ((const rh_id *)block->rows[0])[i];
        const int64_t other = self->offsets[1] + ((const rh_id *)block->rows[1])[i];
        if (node == other)
            continue;
        const int64_t at = --share->starts[node - share->nodes.first];
        if (at < 0)
            return rh_i_fail(RH_ERR_FORMAT, "the input changed while it was read");
        if (self->is_wide)
            ((int64_t *)share->list)[at] = other;
        else
            ((uint32_t *)share->list)[at] = (uint32_t)other;
    }
    return RH_OK;
}

static rh_status route_edges(rh_i_partition_job *job, listing *self, bool to_sources)
{
    rh_status status = RH_OK;
    for (int i = 0; status == RH_OK && i < job->input.type_count[RH_EDGE]; i++) {
        const rh_i_input_type *edges = job->input.types[RH_EDGE][i];
        rh_i_routing routing = {
            {NULL}, {sizeof(rh_id), sizeof(rh_id)}, !to_sources, find_ranks, list_neighbours, self};
        routing.arrays[to_sources] = edges->targets;
        routing.arrays[!to_sources] = edges->sources;
        self->offsets[to_sources] = job->first_nodes[edges->target];
        self->offsets[!to_sources] = job->first_nodes[edges->source];
        status = rh_i_route_rows(&job->progress, &routing);
    }
    return status;
}

static rh_status make_room(const rh_i_neighbours *graph, bool is_wide, rh_i_node_share *share)
{
    const int64_t count = share->nodes.end - share->nodes.first;
    const int64_t before = share->nodes.first > 0 ? graph->ends[share->nodes.first - 1] : 0;
    if (!(share->starts = rh_i_alloc((size_t)count + 1, sizeof *share->starts)))
        return RH_ERR_NOMEM;
    for (int64_t i = 0; i < count; i++)
        share->starts[count] = share->starts[i] = graph->ends[share->nodes.first + i] - before;
    share->list = rh_i_alloc((size_t)share->starts[count], rh_i_id_size(is_wide));
    return share->list ? RH_OK : RH_ERR_NOMEM;
}

static rh_status share_lists(const rh_i_partition_job *job, const listing *self, rh_i_array **out)
{
    const rh_i_node_share *share = self->share;
    const size_t entries = (size_t)share->starts[share->nodes.end - share->nodes.first];
    rh_i_spill spill = {.task = &job->task, .is_shared = true};
    rh_status status =
        rh_i_spill_append(&spill, share->list, entries * rh_i_id_size(self->is_wide));
    return rh_i_spill_finish(&spill, status, &(rh_i_array){.dtype = rh_i_id_dtype(self->is_wide)},
                             out);
}

rh_status rh_i_node_share_gather(rh_i_partition_job *job, bool is_wide, rh_i_neighbours *graph,
                                 rh_i_node_share *out)
{
    *out = (rh_i_node_share){0};
    listing self = {out, is_wide, .ranks = rh_i_group_size(job->task.group)};
    bool is_symmetric = false;
    rh_status status = rh_i_neighbours_count(job, graph, &is_symmetric);
    if (status != RH_OK)
        return status;
    if (!(self.firsts = rh_i_alloc((size_t)self.ranks + 1, sizeof *self.firsts)))
        return RH_ERR_NOMEM;
    cut_into_runs(graph, &self);
    const int rank = rh_i_group_rank(job->task.group);
    out->nodes = (rh_i_range){self.firsts[rank], self.firsts[rank + 1]};
    status = make_room(graph, is_wide, out);
    if (status == RH_OK)
        status = route_edges(job, &self, false);
    if (status == RH_OK && !is_symmetric)
        status = route_edges(job, &self, true);
    free(self.firsts);
    return status == RH_OK ? share_lists(job, &self, &graph->list) : status;
}

void rh_i_node_share_free(rh_i_node_share *share)
{
    free(share->starts);
    free(share->list);
}
