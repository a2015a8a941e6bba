/* Splitting each part of a data set into several. Every part becomes a graph of one type, and a
 * job of its own chooses the owners in that. */
#include <stdlib.h>

#include "array/sorter.h"
#include "array/views.h"
#include "partition/job.h"

enum { BATCH = 1024 };

/* Edges or seeds, grouped by part, as the numbers that their nodes have in that part. */
typedef struct grouping {
    const rh_i_partition_job *job;
    const int64_t *local_ids;           /* By node. */
    int64_t first_source, first_target; /* Those of the types that are being read. */
    int64_t *ends;                      /* By part: where its rows end, once all are put. */
    rh_i_sorter *sorter;                /* NULL while counting. */
    rh_i_array *rows;
} grouping;

/* An edge from another part becomes a self-loop, which weighs on its target and ties it to none. */
static rh_status group_block(void *user, const rh_i_row_block *block)
{
    const grouping *self = user;
    const rh_i_owner *owners = self->job->owners;
    const rh_id *targets = block->rows[0];
    const rh_id *sources = block->rows[1];
    int64_t positions[BATCH];
    int64_t pairs[BATCH][2];
    rh_status status = RH_OK;
    for (size_t first = 0; status == RH_OK && first < block->count; first += BATCH) {
        const size_t count = rh_i_min(BATCH, block->count - first);
        for (size_t i = 0; i < count; i++) {
            const int64_t target = self->first_target + targets[first + i];
            const int64_t source = self->first_source + sources[first + i];
            positions[i] = self->ends[owners[target]]++;
            pairs[i][0] = self->local_ids[owners[source] == owners[target] ? source : target];
            pairs[i][1] = self->local_ids[target];
        }
        if (self->sorter)
            status = rh_i_sorter_put(self->sorter, positions, pairs, sizeof *pairs, count);
    }
    return status;
}

static rh_status walk_edges(rh_i_partition_job *job, grouping *self)
{
    rh_status status = RH_OK;
    for (int i = 0; status == RH_OK && i < job->input.type_count[RH_EDGE]; i++) {
        const rh_i_input_type *edges = job->input.types[RH_EDGE][i];
        self->first_source = job->first_nodes[edges->source];
        self->first_target = job->first_nodes[edges->target];
        status = rh_i_walk(&job->progress, 1, edges->targets, edges->sources, group_block, self);
    }
    return status;
}

static rh_status walk_seeds(rh_i_partition_job *job, grouping *self)
{
    rh_status status = RH_OK;
    for (int type = 0; status == RH_OK && type < job->input.type_count[RH_NODE]; type++) {
        rh_i_array *seeds = rh_i_job_seeds(job, type);
        self->first_source = self->first_target = job->first_nodes[type];
        if (seeds)
            status = rh_i_walk(&job->progress, 0, seeds, seeds, group_block, self);
    }
    return status;
}

static rh_status group_rows(rh_i_partition_job *job, size_t memory,
                            rh_status (*walk)(rh_i_partition_job *, grouping *), grouping *self)
{
    const int parts = job->base.dataset->schema->part_count;
    rh_i_array head = {.dtype = RH_INT64, .ndim = 1, .shape = {2}};
    self->ends = rh_i_alloc((size_t)parts, sizeof *self->ends);
    rh_status status = self->ends ? walk(job, self) : RH_ERR_NOMEM;
    for (int part = 0; status == RH_OK && part < parts; part++) {
        const int64_t count = self->ends[part];
        self->ends[part] = head.rows;
        head.rows += count;
    }
    if (status == RH_OK)
        status =
            rh_i_sorter_begin(&head, (rh_i_sorting){&job->progress, memory, true}, &self->sorter);
    if (status == RH_OK)
        status = walk(job, self);
    return rh_i_sorter_end(self->sorter, status, &self->rows);
}

/* One column of a part's rows. */
static rh_status view_part(const grouping *self, int part, int column, rh_i_array **out)
{
    const int64_t first = part > 0 ? self->ends[part - 1] : 0;
    *out = rh_i_array_share(self->rows);
    rh_status status = rh_i_view_rows(out, first, self->ends[part] - first);
    return status == RH_OK ? rh_i_view_column(out, column) : status;
}

typedef struct splitting {
    rh_i_partition_job *job;
    int64_t *node_ends; /* By part: where its nodes end, if all are in order of part. */
    int64_t *local_ids; /* By node. */
    rh_i_owner *pieces; /* In that order: each node's owner in its own part's job. */
    grouping edges, seeds;
    size_t memory;

    int part;          /* The one being split. */
    int noticed_part;  /* The first that gave a notice, or -1. */
    rh_i_failure stop; /* Why the job's callback, or its group, ended the work. */
} splitting;

/* What one part's job has to say, the others mostly repeat. */
static bool pass_event(void *user, const rh_partition_event *event)
{
    splitting *self = user;
    rh_i_partition_job *job = self->job;
    if (event->notice && self->noticed_part < 0)
        self->noticed_part = self->part;
    const rh_status status =
        event->notice && self->noticed_part == self->part
            ? rh_i_task_notice(&job->task, "splitting part %d: %s", self->part, event->notice)
            : rh_i_progress_add(&job->progress, 0);
    rh_i_failure_keep(&self->stop, status);
    return status == RH_OK;
}

static rh_status describe_part(const splitting *self, int64_t node_count, rh_i_input_graph *graph)
{
    rh_i_input_type *edges = NULL;
    rh_i_array *seeds = NULL;
    rh_status status = rh_i_input_graph_type(graph, RH_EDGE, RH_I_DEFAULT_EDGE_TYPE, &edges);
    if (status == RH_OK)
        status = view_part(&self->edges, self->part, 0, &edges->sources);
    if (status == RH_OK)
        status = view_part(&self->edges, self->part, 1, &edges->targets);
    if (status == RH_OK)
        status = view_part(&self->seeds, self->part, 1, &seeds);
    if (status == RH_OK) {
        edges->count = edges->targets->rows;
        graph->types[RH_NODE][0]->count = node_count;
        status = rh_i_named_add(&graph->types[RH_NODE][0]->sets, RH_I_DEFAULT_SEED_SET, seeds);
    }
    rh_i_array_release(&seeds);
    return status;
}

static rh_status split_part(splitting *self, int piece_count)
{
    const rh_i_partition_job *job = self->job;
    const int64_t first = self->part > 0 ? self->node_ends[self->part - 1] : 0;
    const int64_t count = self->node_ends[self->part] - first;
    const rh_i_partition_options options = {.part_count = piece_count,
                                            .method = job->options->method,
                                            .random_seed = job->options->random_seed};
    rh_i_partition_job own = {.options = &options,
                              .task = {job->task.spill_folder, self->memory, pass_event, self,
                                       job->memory - self->memory},
                              .memory = job->memory};
    own.progress.task = &own.task;
    rh_status status = describe_part(self, count, &own.input);
    if (status == RH_OK)
        status = rh_i_job_count_nodes(&own);
    if (status == RH_OK)
        status = rh_i_job_budget(&own);
    if (status == RH_OK)
        status = rh_i_job_choose_owners(&own);
    if (status == RH_OK)
        memcpy(self->pieces + first, own.owners, (size_t)count * sizeof *own.owners);
    rh_i_job_free(&own);
    return self->stop.status != RH_OK ? rh_i_failure_raise(&self->stop) : status;
}

static void number_nodes(splitting *self, int parts)
{
    const rh_i_partition_job *job = self->job;
    for (int64_t node = 0; node < rh_i_job_node_count(job); node++)
        self->local_ids[node] = self->node_ends[job->owners[node]]++;
    for (int part = 1; part < parts; part++)
        self->node_ends[part] += self->node_ends[part - 1];
}

static rh_status split_all(splitting *self, int parts)
{
    rh_i_partition_job *job = self->job;
    const int piece_count = job->part_count / parts;
    number_nodes(self, parts);
    rh_status status = rh_i_progress_start(&job->progress, "grouping edges", 2 * job->edge_count);
    if (status == RH_OK)
        status = group_rows(job, self->memory, walk_edges, &self->edges);
    if (status == RH_OK)
        status = group_rows(job, self->memory, walk_seeds, &self->seeds);
    if (status == RH_OK)
        status = rh_i_progress_start(&job->progress, "splitting parts", parts);
    for (; status == RH_OK && self->part < parts; self->part++) {
        status = split_part(self, piece_count);
        if (status == RH_OK)
            status = rh_i_progress_add(&job->progress, 1);
    }
    for (int64_t node = 0; status == RH_OK && node < rh_i_job_node_count(job); node++) {
        const int part = job->owners[node];
        const int64_t first = part > 0 ? self->node_ends[part - 1] : 0;
        job->owners[node] =
            (rh_i_owner)(part * piece_count + self->pieces[first + self->local_ids[node]]);
    }
    return status;
}

static rh_status split(rh_i_partition_job *job, int parts)
{
    const size_t nodes = (size_t)rh_i_job_node_count(job);
    splitting self = {job,
                      rh_i_alloc((size_t)parts, sizeof *self.node_ends),
                      rh_i_alloc(nodes, sizeof *self.local_ids),
                      rh_i_alloc(nodes, sizeof *self.pieces),
                      .memory = job->spare_to_choose,
                      .noticed_part = -1};
    self.edges = self.seeds = (grouping){job, .local_ids = self.local_ids};
    rh_status status =
        self.node_ends && self.local_ids && self.pieces ? split_all(&self, parts) : RH_ERR_NOMEM;
    rh_i_array_release(&self.edges.rows);
    rh_i_array_release(&self.seeds.rows);
    free(self.edges.ends);
    free(self.seeds.ends);
    free(self.node_ends);
    free(self.local_ids);
    free(self.pieces);
    return status;
}

rh_status rh_i_job_split_parts(rh_i_partition_job *job)
{
    if (!rh_i_job_splits_parts(job))
        return RH_OK;
    rh_i_group *group = job->task.group;
    rh_status status = RH_OK;
    if (rh_i_group_is_root(group)) {
        rh_i_group_begin_solo(group);
        status = split(job, job->base.dataset->schema->part_count);
        rh_i_group_end_solo(group);
    }
    return rh_i_group_broadcast(group, status, 0, job->owners,
                                (size_t)rh_i_job_node_count(job) * sizeof *job->owners);
}
