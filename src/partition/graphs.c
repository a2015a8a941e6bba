#include "partition/graphs.h"

#include "format/graphs.h"

rh_status rh_i_graphs_choose_method(rh_i_partition_job *job)
{
    if (job->method != RH_I_BY_AUTO && job->method != RH_I_BY_RANGE)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "whole graphs are dealt to parts by range; leave out --method");
    job->method = RH_I_BY_RANGE;
    return RH_OK;
}

typedef struct dealing {
    double graph_bytes, node_bytes, edge_bytes; /* What each takes in its part. */
    double total, dealt;
    int parts;
    rh_i_owner *graph_owners, *node_owners;
} dealing;

/* Its id and its rows. */
static double member_bytes(const rh_i_input_type *type)
{
    size_t bytes = rh_i_id_size(rh_i_is_wide(type->count));
    for (int i = 0; i < type->attrs.count; i++)
        bytes += type->attrs.items[i].array->row_bytes;
    return (double)bytes;
}

/* A graph goes to the part in whose share of the bytes its middle lies. */
static rh_status deal(void *user, const rh_i_row_block *block)
{
    dealing *self = user;
    const rh_i_graph_range *ranges = block->rows[0];
    for (size_t i = 0; i < block->count; i++) {
        double bytes = self->graph_bytes + (double)ranges[i].nodes * self->node_bytes +
                       (double)ranges[i].edges * self->edge_bytes;
        size_t share = (size_t)((self->dealt + bytes / 2) / self->total * self->parts);
        rh_i_owner part = (rh_i_owner)rh_i_min(share, (size_t)self->parts - 1);
        self->dealt += bytes;
        self->graph_owners[block->first + (int64_t)i] = part;
        for (int64_t node = 0; node < ranges[i].nodes; node++)
            self->node_owners[ranges[i].first_node + node] = part;
    }
    return RH_OK;
}

rh_status rh_i_graphs_choose_owners(rh_i_partition_job *job)
{
    int graph_type = rh_i_input_graph_find(&job->input, RH_NODE, RH_I_GRAPH_TYPE);
    int node_type = rh_i_input_graph_find(&job->input, RH_NODE, RH_I_DEFAULT_NODE_TYPE);
    const rh_i_input_type *graphs = rh_i_job_type(job, graph_type);
    const rh_i_input_type *nodes = rh_i_job_type(job, node_type);
    dealing self = {.graph_bytes = member_bytes(graphs),
                    .node_bytes = member_bytes(nodes),
                    .parts = job->part_count,
                    .graph_owners = rh_i_job_owners(job, graph_type),
                    .node_owners = rh_i_job_owners(job, node_type)};
    if (job->input.type_count[RH_EDGE] > 0) { /* An offset for each node, a source for each edge. */
        self.node_bytes += sizeof(int64_t);
        self.edge_bytes = member_bytes(job->input.types[RH_EDGE][0]) +
                          (double)rh_i_id_size(rh_i_is_wide(nodes->count));
    }
    self.total = (double)graphs->count * self.graph_bytes + (double)nodes->count * self.node_bytes +
                 (double)job->edge_count * self.edge_bytes;
    rh_status status = rh_i_progress_start(&job->progress, "dealing graphs", graphs->count);
    return status == RH_OK
               ? rh_i_walk(&job->progress, 1, rh_i_input_graph_ranges(&job->input)->array, NULL,
                           deal, &self)
               : status;
}
