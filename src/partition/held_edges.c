#include "partition/held_edges.h"

#include <stdlib.h>

#include "array/growing.h"
#include "array/repeat.h"
#include "array/views.h"
#include "partition/scatter.h"

/* A rank keeps four lists, and they may take half of its spare memory. */
enum { LISTS = 4, RUN_BITS = 8, CHUNK = 2048 };

static const rh_i_input_type *input_of(const rh_i_held_edges *edges)
{
    return rh_i_job_type(edges->job, edges->type);
}

static rh_dtype id_dtype(const rh_i_held_edges *edges, int type)
{
    return rh_i_id_dtype(rh_i_is_wide(rh_i_job_type(edges->job, type)->count));
}

static rh_status number_targets(rh_i_held_edges *edges)
{
    const rh_i_partition_job *job = edges->job;
    const int type = input_of(edges)->target;
    const rh_i_owner *owners = rh_i_job_owners(job, type);
    const size_t count = (size_t)rh_i_job_type(job, type)->count;
    edges->target_count = rh_i_job_held(job, type);
    edges->run_starts = rh_i_alloc((count >> RUN_BITS) + 1, sizeof *edges->run_starts);
    edges->places = rh_i_alloc_aligned(count, sizeof *edges->places);
    edges->owners = edges->own_owners =
        rh_i_alloc_aligned((size_t)edges->target_count + 1, sizeof *owners);
    if (!edges->run_starts || !edges->places || !edges->owners)
        return RH_ERR_NOMEM;
    int64_t number = 0;
    for (size_t id = 0; id < count; id++) {
        if (id % (1 << RUN_BITS) == 0)
            edges->run_starts[id >> RUN_BITS] = number;
        edges->places[id] = (uint8_t)(number - edges->run_starts[id >> RUN_BITS]);
        edges->own_owners[number] = owners[id];
        number += rh_i_job_writes(job, owners[id]);
    }
    return RH_OK;
}

/* One routing of the targets, and of another array beside them. */
typedef struct edge_routing {
    const rh_i_held_edges *edges;
    bool has_wide_targets;
    size_t row_bytes;
    rh_i_row_block_fn visit;
    void *user;
} edge_routing;

static void find_ranks(void *user, const rh_i_row_block *block, uint32_t *ranks)
{
    const rh_i_held_edges *edges = ((edge_routing *)user)->edges;
    rh_i_ranks_of_ids(edges->job, input_of(edges)->target, block, ranks);
}

static rh_status take_edges(void *user, const rh_i_row_block *block)
{
    const edge_routing *self = user;
    const rh_i_ids targets = {block->rows[0], self->has_wide_targets};
    const int64_t *run_starts = self->edges->run_starts;
    const uint8_t *places = self->edges->places;
    int64_t numbers[CHUNK];
    rh_status status = RH_OK;
    for (size_t done = 0; status == RH_OK && done < block->count; done += CHUNK) {
        const rh_i_row_block chunk = {block->first,
                                      rh_i_min(CHUNK, block->count - done),
                                      {numbers, (char *)block->rows[1] + done * self->row_bytes},
                                      block->indexes + done};
        for (size_t i = 0; i < chunk.count; i++) {
            const uint64_t id = rh_i_ids_at(targets, done + i);
            numbers[i] = run_starts[id >> RUN_BITS] + places[id];
        }
        status = self->visit(self->user, &chunk);
    }
    return status;
}

static rh_status route_edges(edge_routing self, rh_i_array *rows, size_t row_work)
{
    const rh_i_input_type *input = input_of(self.edges);
    const size_t target_bytes = rh_dtype_size(id_dtype(self.edges, input->target));
    self.has_wide_targets = target_bytes == sizeof(int64_t);
    return rh_i_route_rows(&self.edges->job->progress,
                           &(rh_i_routing){{input->targets, rows},
                                           {target_bytes, self.row_bytes},
                                           row_work,
                                           find_ranks,
                                           take_edges,
                                           &self});
}

rh_status rh_i_held_edges_walk(rh_i_held_edges *edges, rh_i_array *attr, size_t row_work,
                               rh_i_row_block_fn visit, void *user)
{
    if (rh_i_group_size(edges->job->task.group) == 1)
        return rh_i_walk(&edges->job->progress, row_work, edges->targets, attr, visit, user);
    return route_edges((edge_routing){edges, false, attr->row_bytes, visit, user}, attr, row_work);
}

rh_i_array *rh_i_held_edges_list(const rh_i_held_edges *edges, rh_dtype dtype)
{
    const size_t bytes = (size_t)rh_i_job_held(edges->job, edges->type) * rh_dtype_size(dtype);
    return rh_i_growing_create(&edges->job->task, dtype, rh_i_min(bytes, edges->array_memory));
}

rh_status rh_i_held_edges_append(rh_i_array *list, const int64_t *numbers, size_t count)
{
    uint32_t narrow[CHUNK];
    if (list->row_bytes == sizeof *numbers)
        return rh_i_growing_append(list, numbers, count);
    rh_status status = RH_OK;
    for (size_t done = 0; status == RH_OK && done < count; done += CHUNK) {
        const size_t step = rh_i_min(CHUNK, count - done);
        for (size_t i = 0; i < step; i++)
            narrow[i] = (uint32_t)numbers[done + i];
        status = rh_i_growing_append(list, narrow, step);
    }
    return status;
}

static rh_status keep_edges(void *user, const rh_i_row_block *block)
{
    const rh_i_held_edges *edges = user;
    int64_t *numbers = block->rows[0];
    rh_status status = rh_i_held_edges_append(edges->targets, numbers, block->count);
    for (size_t i = 0; i < block->count; i++)
        numbers[i] = block->first + block->indexes[i];
    if (status == RH_OK)
        status = rh_i_held_edges_append(edges->ids, numbers, block->count);
    return status == RH_OK ? rh_i_growing_append(edges->sources, block->rows[1], block->count)
                           : status;
}

static rh_status gather_from_ranks(rh_i_held_edges *edges)
{
    const rh_i_input_type *input = input_of(edges);
    const int64_t count = rh_i_job_held(edges->job, edges->type);
    edges->array_memory = rh_i_min(edges->memory / 2 / LISTS, (size_t)count * sizeof(int64_t));
    edges->memory -= LISTS * edges->array_memory;
    edges->targets = rh_i_held_edges_list(edges, id_dtype(edges, input->target));
    edges->sources = rh_i_held_edges_list(edges, id_dtype(edges, input->source));
    edges->ids = rh_i_held_edges_list(edges, id_dtype(edges, edges->type));
    rh_status status =
        edges->targets && edges->sources && edges->ids ? number_targets(edges) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status =
            route_edges((edge_routing){edges, false, edges->sources->row_bytes, keep_edges, edges},
                        input->sources, 0);
    if (status == RH_OK && edges->targets->rows != count)
        return rh_i_fail(RH_ERR_FORMAT, "the input changed while it was read");
    return status == RH_OK ? rh_i_view_cast(&edges->targets, RH_INT64, NULL) : status;
}

rh_status rh_i_held_edges_gather(rh_i_partition_job *job, int type, rh_i_held_edges *out)
{
    const rh_i_input_type *input = rh_i_job_type(job, type);
    *out = (rh_i_held_edges){job, type, .memory = job->spare_to_write};
    if (rh_i_group_size(job->task.group) > 1)
        return gather_from_ranks(out);
    out->target_count = rh_i_job_type(job, input->target)->count;
    out->owners = rh_i_job_owners(job, input->target);
    out->targets = rh_i_array_share(input->targets);
    out->sources = rh_i_array_share(input->sources);
    out->ids = rh_i_row_numbers(NULL, input->count);
    return out->ids ? RH_OK : RH_ERR_NOMEM;
}

void rh_i_held_edges_free(rh_i_held_edges *edges)
{
    rh_i_array_release(&edges->targets);
    rh_i_array_release(&edges->sources);
    rh_i_array_release(&edges->ids);
    free(edges->run_starts);
    free(edges->places);
    free(edges->own_owners);
}

/* The held edges for one rank lie side by side. A message is their count, their ids and their
 * values, and each starts on a word. */
typedef struct sending {
    const rh_i_held_edges *edges;
    rh_i_array *values;
    rh_i_sorter *sorter;
    rh_i_range *left; /* By rank. */
    size_t step;
} sending;

static int64_t first_entry(const rh_i_held_edges *edges, int rank)
{
    const rh_i_partition_job *job = edges->job;
    return rh_i_group_share_of(job->task.group, rank, job->part_count).first *
           rh_i_directory_slice(job->schema, edges->type);
}

/* Move a range's end down to the first edge whose id is at least limit. */
static rh_status end_before(rh_i_array *ids, int64_t limit, rh_i_range *range)
{
    rh_status status = RH_OK;
    for (int64_t low = range->first; status == RH_OK && low < range->end;) {
        const int64_t middle = low + (range->end - low) / 2;
        int64_t id = 0; /* Little-endian, so it takes 4 bytes too. */
        status = rh_i_array_read(ids, middle, 1, &id);
        if (id < limit)
            low = middle + 1;
        else
            range->end = middle;
    }
    return status;
}

static rh_status pack_rows(rh_i_array *array, int64_t first, size_t count, rh_i_buffer *out)
{
    void *rows = rh_i_buffer_extend(out, count, array->row_bytes);
    rh_status status = rows ? rh_i_array_read(array, first, count, rows) : RH_ERR_NOMEM;
    return status == RH_OK ? rh_i_buffer_pad(out, RH_I_WORD) : status;
}

static rh_status pack_values(void *user, int rank, size_t room, rh_i_buffer *out, bool *more)
{
    (void)room;
    const sending *self = user;
    const int64_t first = self->left[rank].first;
    const size_t count = rh_i_min(self->step, (size_t)(self->left[rank].end - first));
    self->left[rank].first += (int64_t)count;
    *more |= self->left[rank].first < self->left[rank].end;
    if (count == 0)
        return RH_OK;
    rh_status status = rh_i_buffer_append(out, &count, sizeof count);
    if (status == RH_OK)
        status = pack_rows(self->edges->ids, first, count, out);
    if (status == RH_OK)
        status = pack_rows(self->values, first, count, out);
    return status == RH_OK ? rh_i_progress_add(&self->edges->job->progress, 0) : status;
}

static rh_status take_values(void *user, int rank, rh_i_bytes message)
{
    (void)rank;
    const sending *self = user;
    const size_t count = *(const size_t *)message.data;
    const size_t id_bytes = self->edges->ids->row_bytes;
    const size_t bytes = self->values->row_bytes;
    const char *list = message.data + sizeof count;
    const rh_i_ids ids = {list, id_bytes == sizeof(int64_t)};
    const char *values = list + rh_i_round_up(count * id_bytes, RH_I_WORD);
    const int64_t first = first_entry(self->edges, self->edges->job->task.group->rank);
    int64_t places[CHUNK];
    rh_status status = RH_OK;
    for (size_t done = 0; status == RH_OK && done < count; done += CHUNK) {
        const size_t step = rh_i_min(CHUNK, count - done);
        for (size_t i = 0; i < step; i++)
            places[i] = (int64_t)rh_i_ids_at(ids, done + i) - first;
        status = rh_i_sorter_put(self->sorter, places, values + done * bytes, bytes, step);
    }
    return status;
}

rh_status rh_i_held_edges_send(const rh_i_held_edges *edges, rh_i_array *values,
                               rh_i_sorter *sorter)
{
    const rh_i_task *task = &edges->job->task;
    const int size = task->group->size;
    sending self = {edges, values, sorter, rh_i_alloc((size_t)size, sizeof *self.left),
                    rh_i_route_step(task, edges->ids->row_bytes + values->row_bytes)};
    rh_status status = self.left ? RH_OK : RH_ERR_NOMEM;
    for (int rank = 0; status == RH_OK && rank < size; rank++) {
        self.left[rank] = (rh_i_range){rank > 0 ? self.left[rank - 1].end : 0, edges->ids->rows};
        status = end_before(edges->ids, first_entry(edges, rank + 1), &self.left[rank]);
    }
    status = rh_i_group_all_to_all(task->group, status, pack_values, take_values, &self);
    free(self.left);
    return status;
}
