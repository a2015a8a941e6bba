/* Edges are stored by part, then by target, then by id.
 *
 * Lay this rank's parts end to end. Once the in-degrees are known, so is where each target's edges
 * start, and a pass over the targets gives every edge its position by counting. Each array is
 * sorted by those positions, one array at a time, and then cut at the parts' ends. */
#include <stdlib.h>

#include "partition/held_edges.h"
#include "partition/scatter.h"

typedef struct edge_order {
    rh_i_partition_job *job;
    int type;
    rh_i_held_edges *edges;
    int64_t *next;        /* By target: the position of its next edge. */
    int64_t *part_starts; /* By part, and then the number of edges. */
    int64_t *part_next;   /* Room for a position in each part. */
} edge_order;

/* One pass over the edges. */
typedef struct edge_pass {
    const edge_order *order;
    rh_i_slot slot;
    rh_i_part_scatter scatter;
    rh_i_book directory;
    rh_i_sorter *sorter;
    size_t row_bytes;
    rh_i_array *entries;        /* Of the directory, where they must first go to other ranks. */
    const int64_t *part_starts; /* In the array being cut. */
    int part;                   /* The one being filled. */
} edge_pass;

static rh_status count_degrees(void *user, const rh_i_row_block *block)
{
    int64_t *degrees = user;
    const rh_id *targets = block->rows[0];
    for (size_t i = 0; i < block->count; i++) {
        rh_i_fetch_ahead(degrees, sizeof *degrees, targets, i, block->count);
        degrees[targets[i]]++;
    }
    return RH_OK;
}

/* Leaves next as every pass does: at the end of each target's edges. */
static rh_status scatter_offsets(const edge_order *order)
{
    rh_i_partition_job *job = order->job;
    rh_i_part_scatter scatter;
    memset(order->next, 0, (size_t)order->edges->target_count * sizeof *order->next);
    rh_status status =
        rh_i_part_scatter_begin(job, (rh_i_slot){order->type, RH_I_OFFSETS, 0}, &scatter);
    if (status == RH_OK)
        status =
            rh_i_walk(&job->progress, 0, order->edges->targets, NULL, count_degrees, order->next);
    for (rh_id node = 0; status == RH_OK && node < order->edges->target_count; node++) {
        rh_i_owner part = order->edges->owners[node];
        status = rh_i_part_scatter_length(&scatter, part, order->next[node]);
        order->next[node] = order->part_starts[part] + scatter.sums[part];
    }
    return rh_i_part_scatter_end(&scatter, status);
}

/* A target's edges start where those of the one before it in its part ended. */
static void rewind_order(const edge_order *order)
{
    memcpy(order->part_next, order->part_starts,
           (size_t)order->job->part_count * sizeof *order->part_next);
    for (rh_id node = 0; node < order->edges->target_count; node++) {
        int64_t end = order->next[node];
        order->next[node] = order->part_next[order->edges->owners[node]];
        order->part_next[order->edges->owners[node]] = end;
    }
}

static rh_status write_sorted(void *user, const rh_i_row_block *block)
{
    edge_pass *pass = user;
    rh_status status = RH_OK;
    for (size_t at = 0; status == RH_OK && at < block->count;) {
        size_t part_end = (size_t)(pass->part_starts[pass->part + 1] - block->first);
        size_t count = rh_i_min(part_end, block->count) - at;
        status = rh_i_writer_append(pass->order->job->writer, pass->part, pass->slot,
                                    (const char *)block->rows[0] + at * pass->row_bytes,
                                    count * pass->row_bytes);
        at += count;
        pass->part += at == part_end;
    }
    return status;
}

/* For as many rows as the pass's parts hold, in the type that they are stored in. */
static rh_status begin_sorting(edge_pass *pass, rh_i_array head)
{
    rh_i_partition_job *job = pass->order->job;
    head.dtype = rh_i_writer_array(job->writer, pass->slot)->dtype;
    head.rows = pass->part_starts[job->part_count];
    return rh_i_sorter_begin(
        &head, (rh_i_sorting){&job->progress, pass->order->edges->memory, false}, &pass->sorter);
}

static rh_status end_sorting(edge_pass *pass, rh_status status)
{
    rh_i_partition_job *job = pass->order->job;
    rh_i_array *sorted = NULL;
    status = rh_i_sorter_end(pass->sorter, status, &sorted);
    if (status != RH_OK)
        return status;
    pass->row_bytes = sorted->row_bytes;
    status = rh_i_walk(&job->progress, rh_i_job_work(job, sorted->row_bytes), sorted, NULL,
                       write_sorted, pass);
    rh_i_array_release(&sorted);
    return status;
}

static rh_status list_places(void *user, const rh_i_row_block *block)
{
    edge_pass *pass = user;
    const rh_i_owner *owners = pass->order->edges->owners;
    const int64_t *part_starts = pass->order->part_starts;
    const rh_i_book directory = pass->directory;
    int64_t *next = pass->order->next;
    int64_t *targets_then_entries = block->rows[0];
    for (size_t i = 0; i < block->count; i++) {
        rh_i_fetch_ahead(owners, sizeof *owners, targets_then_entries, i, block->count);
        rh_i_fetch_ahead(next, sizeof *next, targets_then_entries, i, block->count);
        const rh_i_owner part = owners[targets_then_entries[i]];
        const int64_t position = next[targets_then_entries[i]]++ - part_starts[part];
        targets_then_entries[i] = (int64_t)rh_i_book_entry(&directory, part, position);
    }
    if (pass->entries)
        return rh_i_held_edges_append(pass->entries, targets_then_entries, block->count);
    const int64_t slice = rh_i_directory_slice(pass->order->job->schema, pass->order->type);
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < block->count; i++) {
        pass->part += block->first + (int64_t)i == (pass->part + 1) * slice;
        status = rh_i_part_scatter_number(&pass->scatter, (size_t)pass->part,
                                          (uint64_t)targets_then_entries[i]);
    }
    return status;
}

/* The directory is cut by edge id, so an entry seldom belongs to the rank that holds its edge. */
static rh_status exchange_directory(edge_pass *pass)
{
    const edge_order *order = pass->order;
    rh_i_partition_job *job = order->job;
    int64_t *starts = rh_i_alloc((size_t)job->part_count + 1, sizeof *starts);
    pass->part_starts = starts;
    pass->entries =
        rh_i_held_edges_list(order->edges, rh_i_writer_array(job->writer, pass->slot)->dtype);
    rh_status status = starts && pass->entries ? RH_OK : RH_ERR_NOMEM;
    for (int part = 0; status == RH_OK && part < job->part_count; part++)
        starts[part + 1] = starts[part] + rh_i_job_writes(job, part) *
                                              rh_i_directory_count(job->schema, order->type, part);
    if (status == RH_OK)
        status = rh_i_walk(&job->progress, 0, order->edges->targets, NULL, list_places, pass);
    if (status == RH_OK)
        status = begin_sorting(pass, (rh_i_array){0});
    if (status == RH_OK)
        status = rh_i_held_edges_send(order->edges, pass->entries, pass->sorter);
    rh_i_array_release(&pass->entries);
    status = end_sorting(pass, status);
    free(starts);
    return status;
}

static rh_status scatter_directory(const edge_order *order)
{
    rh_i_partition_job *job = order->job;
    edge_pass pass = {order,
                      {order->type, RH_I_DIRECTORY, 0},
                      .directory = rh_i_book_form(job->schema, order->type)};
    rewind_order(order);
    if (rh_i_group_size(job->task.group) > 1)
        return exchange_directory(&pass);
    rh_status status = rh_i_part_scatter_begin(job, pass.slot, &pass.scatter);
    if (status == RH_OK)
        status = rh_i_walk(&job->progress, 0, order->edges->targets, NULL, list_places, &pass);
    return rh_i_part_scatter_end(&pass.scatter, status);
}

static rh_status sort_rows(void *user, const rh_i_row_block *block)
{
    const edge_pass *pass = user;
    int64_t *next = pass->order->next;
    int64_t *targets_then_positions = block->rows[0];
    for (size_t i = 0; i < block->count; i++) {
        rh_i_fetch_ahead(next, sizeof *next, targets_then_positions, i, block->count);
        targets_then_positions[i] = next[targets_then_positions[i]]++;
    }
    return rh_i_sorter_put(pass->sorter, targets_then_positions, block->rows[1], pass->row_bytes,
                           block->count);
}

/* rows are those of the held edges, or for an attribute those of all. Ids may be stored in a
 * narrower type than they come in. */
static rh_status scatter_sorted(const edge_order *order, rh_i_slot slot, rh_i_array *rows)
{
    rh_i_partition_job *job = order->job;
    const size_t stored_bytes = rh_i_writer_array(job->writer, slot)->row_bytes;
    edge_pass pass = {order, slot, .row_bytes = rows->row_bytes, .part_starts = order->part_starts};
    rewind_order(order);
    rh_status status = begin_sorting(&pass, rh_i_array_like(rows));
    if (status == RH_OK)
        status = slot.content == RH_I_ATTR
                     ? rh_i_held_edges_walk(order->edges, rows, stored_bytes, sort_rows, &pass)
                     : rh_i_walk(&job->progress, rh_i_job_work(job, stored_bytes),
                                 order->edges->targets, rows, sort_rows, &pass);
    return end_sorting(&pass, status);
}

static rh_status scatter_arrays(const edge_order *order)
{
    const rh_i_named_list *attrs = &rh_i_job_type(order->job, order->type)->attrs;
    const rh_i_held_edges *edges = order->edges;
    rh_status status = scatter_offsets(order);
    if (status == RH_OK)
        status = scatter_directory(order);
    if (status == RH_OK)
        status = scatter_sorted(order, (rh_i_slot){order->type, RH_I_SOURCES, 0}, edges->sources);
    if (status == RH_OK)
        status = scatter_sorted(order, (rh_i_slot){order->type, RH_I_IDS, 0}, edges->ids);
    for (int i = 0; status == RH_OK && i < attrs->count; i++)
        status =
            scatter_sorted(order, (rh_i_slot){order->type, RH_I_ATTR, i}, attrs->items[i].array);
    return status;
}

rh_status rh_i_job_scatter_edges(rh_i_partition_job *job, int type)
{
    rh_i_held_edges edges;
    edge_order order = {job, type, .edges = &edges};
    rh_status status = rh_i_held_edges_gather(job, type, &edges);
    if (status == RH_OK) {
        order.next = rh_i_alloc_aligned((size_t)edges.target_count, sizeof *order.next);
        order.part_starts = rh_i_alloc((size_t)job->part_count + 1, sizeof *order.part_starts);
        order.part_next = rh_i_alloc((size_t)job->part_count, sizeof *order.part_next);
        status = order.next && order.part_starts && order.part_next ? RH_OK : RH_ERR_NOMEM;
    }
    for (int part = 0; status == RH_OK && part < job->part_count; part++)
        order.part_starts[part + 1] =
            order.part_starts[part] +
            rh_i_job_writes(job, part) * rh_i_schema_counts(job->schema, part)[type];
    if (status == RH_OK)
        status = scatter_arrays(&order);
    rh_i_held_edges_free(&edges);
    free(order.next);
    free(order.part_starts);
    free(order.part_next);
    return status;
}
