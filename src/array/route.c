#include "array/route.h"

#include <stdlib.h>

#include "array/sorter.h"

/* A block is copied several times on its way, and that is fastest within the processor's cache.
 * Many ranks take smaller ones, since all the blocks of a round may be for one of them. */
enum { MOST_BLOCK_BYTES = 512 << 10, LEAST_BLOCK_BYTES = 64 << 10, ROUND_BYTES = 1 << 20 };

/* A message is this header, the rows' indexes in their block, and the rows of each array. Each
 * starts on a word. */
typedef struct header {
    int64_t first;
    size_t count;
} header;

typedef struct router {
    const rh_i_routing *routing;
    rh_i_progress *progress;
    int rank, size;
    size_t step;         /* Rows in a block. */
    int64_t round_first; /* The first row of the next round. */

    rh_i_row_block block;
    uint32_t *ranks; /* By row of the block. */
    uint32_t *order; /* Its rows, by rank. */
    size_t *ends;    /* By rank: where its rows end in order. */
    rh_i_buffer own; /* This rank's message to itself, which MPI need not copy. */
} router;

static size_t block_bytes(const rh_i_group *group)
{
    const size_t share = ROUND_BYTES / (size_t)rh_i_group_size(group);
    return rh_i_max(rh_i_min(share, MOST_BLOCK_BYTES), LEAST_BLOCK_BYTES);
}

/* What is sent and what is received, in buffers that grow by doubling. */
size_t rh_i_route_memory(const rh_i_group *group)
{
    return 4 * rh_i_max((size_t)rh_i_group_size(group) * block_bytes(group), ROUND_BYTES);
}

size_t rh_i_route_step(const rh_i_task *task, size_t row_bytes)
{
    return rh_i_divide_up(block_bytes(task->group), row_bytes);
}

/* A counting sort. Rows often come in runs for one rank, whose counter then stays in a register. */
static void order_by_rank(router *self)
{
    const uint32_t *ranks = self->ranks;
    const size_t count = self->block.count;
    memset(self->ends, 0, (size_t)self->size * sizeof *self->ends);
    for (size_t start = 0, i = 0; i < count; start = i) {
        while (++i < count && ranks[i] == ranks[start])
            continue;
        self->ends[ranks[start]] += i - start;
    }
    for (size_t rank = 0, start = 0; rank < (size_t)self->size; rank++) {
        const size_t rows = self->ends[rank];
        self->ends[rank] = start;
        start += rows;
    }
    for (size_t i = 0; i < count;) {
        const uint32_t rank = ranks[i];
        size_t at = self->ends[rank];
        for (; i < count && ranks[i] == rank; i++)
            self->order[at++] = (uint32_t)i;
        self->ends[rank] = at;
    }
}

static rh_status read_block(router *self)
{
    const rh_i_routing *routing = self->routing;
    const size_t rows = (size_t)routing->arrays[0]->rows;
    const size_t round_rows =
        rh_i_min(self->step * (size_t)self->size, rows - (size_t)self->round_first);
    const size_t first =
        rh_i_min((size_t)self->round_first + (size_t)self->rank * self->step, rows);
    rh_i_row_block *block = &self->block;
    block->first = (int64_t)first;
    block->count = rh_i_min(self->step, rows - first);
    self->round_first += (int64_t)round_rows;
    rh_status status = rh_i_progress_add(self->progress, (int64_t)(round_rows * routing->row_work));
    for (int a = 0; status == RH_OK && a < 2 && routing->arrays[a]; a++)
        status = rh_i_array_read(routing->arrays[a], block->first, block->count, block->rows[a]);
    if (status != RH_OK)
        return status;
    routing->find_ranks(routing->user, block, self->ranks);
    order_by_rank(self);
    return RH_OK;
}

static void gather_rows(char *to, size_t bytes, const char *from, size_t stride,
                        const uint32_t *order, size_t count)
{
    if (bytes == sizeof(uint32_t))
        for (size_t i = 0; i < count; i++)
            memcpy(to + i * sizeof(uint32_t), from + order[i] * stride, sizeof(uint32_t));
    else if (bytes > 0)
        for (size_t i = 0; i < count; i++)
            rh_i_copy_row(to + i * bytes, from + order[i] * stride, bytes);
}

static rh_status write_message(const router *self, int rank, rh_i_buffer *out)
{
    const rh_i_routing *routing = self->routing;
    const size_t start = rank > 0 ? self->ends[rank - 1] : 0;
    const header head = {self->block.first, self->ends[rank] - start};
    if (head.count == 0)
        return RH_OK;
    rh_status status = rh_i_buffer_append(out, &head, sizeof head);
    if (status == RH_OK)
        status = rh_i_buffer_append(out, self->order + start, head.count * sizeof *self->order);
    for (int a = 0; status == RH_OK && a < 2 && routing->arrays[a]; a++) {
        char *rows = rh_i_buffer_pad(out, RH_I_WORD) == RH_OK
                         ? rh_i_buffer_extend(out, head.count, routing->row_bytes[a])
                         : NULL;
        if (!rows)
            return RH_ERR_NOMEM;
        gather_rows(rows, routing->row_bytes[a], self->block.rows[a], routing->arrays[a]->row_bytes,
                    self->order + start, head.count);
    }
    return status;
}

static rh_status pack(void *user, int rank, size_t room, rh_i_buffer *out, bool *more)
{
    (void)room;
    router *self = user;
    rh_status status = rank == 0 ? read_block(self) : RH_OK;
    *more |= self->round_first < self->routing->arrays[0]->rows;
    if (status != RH_OK || rank != self->rank)
        return status == RH_OK ? write_message(self, rank, out) : status;
    /* One word keeps this rank's place in the order of the messages. */
    self->own.size = 0;
    status = write_message(self, rank, &self->own);
    return status == RH_OK && self->own.size > 0
               ? rh_i_buffer_append(out, &(uint64_t){0}, RH_I_WORD)
               : status;
}

static rh_status take(void *user, int rank, rh_i_bytes message)
{
    const router *self = user;
    const rh_i_routing *routing = self->routing;
    const header *head = (const header *)(rank == self->rank ? self->own.data : message.data);
    rh_i_row_block block = {head->first, head->count, .indexes = (const uint32_t *)(head + 1)};
    char *at = (char *)block.indexes + rh_i_round_up(block.count * sizeof(uint32_t), RH_I_WORD);
    block.rows[0] = at;
    block.rows[1] = at + rh_i_round_up(block.count * routing->row_bytes[0], RH_I_WORD);
    return routing->visit(routing->user, &block);
}

rh_status rh_i_route_rows(rh_i_progress *progress, const rh_i_routing *routing)
{
    rh_i_group *group = progress->task->group;
    if (rh_i_group_size(group) == 1)
        return rh_i_walk(progress, routing->row_work, routing->arrays[0], routing->arrays[1],
                         routing->visit, routing->user);
    const size_t bytes[2] = {routing->arrays[0]->row_bytes,
                             routing->arrays[1] ? routing->arrays[1]->row_bytes : 0};
    const size_t even_share = rh_i_divide_up((size_t)routing->arrays[0]->rows, (size_t)group->size);
    const size_t step = rh_i_min(
        even_share, rh_i_route_step(progress->task, bytes[0] + bytes[1] + sizeof(uint32_t)));
    router self = {
        routing,
        progress,
        group->rank,
        group->size,
        step,
        .block.rows = {rh_i_alloc_aligned(step, bytes[0]), rh_i_alloc_aligned(step, bytes[1])},
        .ranks = rh_i_alloc_aligned(step, sizeof *self.ranks),
        .order = rh_i_alloc_aligned(step, sizeof *self.order),
        .ends = rh_i_alloc((size_t)group->size, sizeof *self.ends)};
    bool has_room =
        self.block.rows[0] && self.block.rows[1] && self.ranks && self.order && self.ends;
    rh_status status =
        rh_i_group_all_to_all(group, has_room ? RH_OK : RH_ERR_NOMEM, pack, take, &self);
    free(self.block.rows[0]);
    free(self.block.rows[1]);
    free(self.ranks);
    free(self.order);
    free(self.ends);
    rh_i_buffer_free(&self.own);
    return status;
}
