/* Edges are stored by part, then by target, then by id.
 *
 * Lay all the parts end to end. Once the in-degrees are known, so is where each target's edges
 * start, and a pass over the targets gives every edge its position by counting. Each array is
 * sorted by those positions, one array at a time, and then cut at the parts' ends. */
#include <stdlib.h>

#include "array/repeat.h"
#include "array/sorter.h"
#include "partition/scatter.h"

typedef struct edge_order {
    rh_i_partition_job *job;
    int type;
    const rh_i_input_type *edges;
    const rh_i_owner *owners; /* Of the targets. */
    int64_t target_count;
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
    int part; /* The one being filled. */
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
    memset(order->next, 0, (size_t)order->target_count * sizeof *order->next);
    rh_status status =
        rh_i_part_scatter_begin(job, (rh_i_slot){order->type, RH_I_OFFSETS, 0}, &scatter);
    if (status == RH_OK)
        status =
            rh_i_walk(&job->progress, 0, order->edges->targets, NULL, count_degrees, order->next);
    for (rh_id node = 0; status == RH_OK && node < order->target_count; node++) {
        rh_i_owner part = order->owners[node];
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
    for (rh_id node = 0; node < order->target_count; node++) {
        int64_t end = order->next[node];
        order->next[node] = order->part_next[order->owners[node]];
        order->part_next[order->owners[node]] = end;
    }
}

static rh_status list_places(void *user, const rh_i_row_block *block)
{
    edge_pass *pass = user;
    const edge_order *order = pass->order;
    const int64_t slice = rh_i_directory_slice(order->job->schema, order->type);
    const rh_id *targets = block->rows[0];
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < block->count; i++) {
        rh_i_fetch_ahead(order->owners, sizeof *order->owners, targets, i, block->count);
        rh_i_fetch_ahead(order->next, sizeof *order->next, targets, i, block->count);
        rh_i_owner part = order->owners[targets[i]];
        int64_t position = order->next[targets[i]]++ - order->part_starts[part];
        pass->part += block->first + (int64_t)i == (pass->part + 1) * slice;
        status = rh_i_part_scatter_number(&pass->scatter, (size_t)pass->part,
                                          rh_i_book_entry(&pass->directory, part, position));
    }
    return status;
}

static rh_status scatter_directory(const edge_order *order)
{
    rh_i_partition_job *job = order->job;
    edge_pass pass = {order, .directory = rh_i_book_form(job->schema, order->type)};
    rewind_order(order);
    rh_status status =
        rh_i_part_scatter_begin(job, (rh_i_slot){order->type, RH_I_DIRECTORY, 0}, &pass.scatter);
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

static rh_status write_sorted(void *user, const rh_i_row_block *block)
{
    edge_pass *pass = user;
    const edge_order *order = pass->order;
    rh_status status = RH_OK;
    for (size_t at = 0; status == RH_OK && at < block->count;) {
        size_t part_end = (size_t)(order->part_starts[pass->part + 1] - block->first);
        size_t count = rh_i_min(part_end, block->count) - at;
        status = rh_i_writer_append(order->job->writer, pass->part, pass->slot,
                                    (const char *)block->rows[0] + at * pass->row_bytes,
                                    count * pass->row_bytes);
        at += count;
        pass->part += at == part_end;
    }
    return status;
}

/* Ids may be stored in a narrower type than they come in. */
static rh_status scatter_sorted(const edge_order *order, rh_i_slot slot, rh_i_array *rows)
{
    rh_i_partition_job *job = order->job;
    rh_i_array head = rh_i_array_like(rows);
    head.dtype = rh_i_writer_array(job->writer, slot)->dtype;
    size_t stored_bytes = rh_i_array_width(rows) * rh_dtype_size(head.dtype);
    edge_pass pass = {order, slot, .row_bytes = rows->row_bytes};
    rh_i_array *sorted = NULL;
    rewind_order(order);
    rh_status status = rh_i_sorter_begin(
        &head, (rh_i_sorting){&job->progress, job->spare_to_write, false}, &pass.sorter);
    if (status == RH_OK)
        status =
            rh_i_walk(&job->progress, stored_bytes, order->edges->targets, rows, sort_rows, &pass);
    status = rh_i_sorter_end(pass.sorter, status, &sorted);
    pass.row_bytes = stored_bytes;
    if (status == RH_OK)
        status = rh_i_walk(&job->progress, stored_bytes, sorted, NULL, write_sorted, &pass);
    rh_i_array_release(&sorted);
    return status;
}

static rh_status scatter_arrays(const edge_order *order, rh_i_array *ids)
{
    const rh_i_input_type *edges = order->edges;
    rh_status status = scatter_offsets(order);
    if (status == RH_OK)
        status = scatter_directory(order);
    if (status == RH_OK)
        status = scatter_sorted(order, (rh_i_slot){order->type, RH_I_SOURCES, 0}, edges->sources);
    if (status == RH_OK)
        status = scatter_sorted(order, (rh_i_slot){order->type, RH_I_IDS, 0}, ids);
    for (int i = 0; status == RH_OK && i < edges->attrs.count; i++)
        status = scatter_sorted(order, (rh_i_slot){order->type, RH_I_ATTR, i},
                                edges->attrs.items[i].array);
    return status;
}

rh_status rh_i_job_scatter_edges(rh_i_partition_job *job, int type)
{
    const rh_i_input_type *edges = rh_i_job_type(job, type);
    edge_order order = {job, type, edges, rh_i_job_owners(job, edges->target),
                        .target_count = rh_i_job_type(job, edges->target)->count};
    order.next = rh_i_alloc_aligned((size_t)order.target_count, sizeof *order.next);
    order.part_starts = rh_i_alloc((size_t)job->part_count + 1, sizeof *order.part_starts);
    order.part_next = rh_i_alloc((size_t)job->part_count, sizeof *order.part_next);
    rh_i_array *ids = rh_i_row_numbers(NULL, edges->count);
    rh_status status = RH_ERR_NOMEM;
    if (order.next && order.part_starts && order.part_next && ids) {
        for (int part = 0; part < job->part_count; part++)
            order.part_starts[part + 1] =
                order.part_starts[part] + rh_i_schema_counts(job->schema, part)[type];
        status = scatter_arrays(&order, ids);
    }
    rh_i_array_release(&ids);
    free(order.next);
    free(order.part_starts);
    free(order.part_next);
    return status;
}
