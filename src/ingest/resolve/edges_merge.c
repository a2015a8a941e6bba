/* Finding repeated edges in bounded memory. Edges are hashed into buckets on disk, each
 * small enough to search in memory. That gives a flag for each edge of a bucket, and hashing once
 * more collects the flags in the order of the edges. */
#include <inttypes.h>
#include <stdlib.h>

#include "array/cursor.h"
#include "array/repeat.h"
#include "array/spill.h"
#include "array/views.h"
#include "ingest/model/dictionary.h"
#include "ingest/resolve/resolve.h"
#include "util/random.h"

enum {
    BYTES_PER_EDGE = 160,
    MEMORY_SHARE = 4,
    BUCKET_EDGES = 1 << 14,
    FEWEST_QUEUED = 256,
    MOST_QUEUED = 1024
};

typedef struct pair {
    int64_t source, target;
} pair;

typedef struct bucket {
    int64_t start, count; /* Its places among all pairs, and among all flags. */
    int64_t done;         /* Edges sent to it in this pass. */
} bucket;

typedef struct merger {
    const rh_i_task *task;
    const rh_i_input_type *type;
    size_t bucket_count;
    bucket *buckets;
    size_t queue_size;
    pair *queues; /* For each bucket: pairs on their way to disk, or flags on their way back. */
    rh_i_spill pairs, flags, ordered_flags;
    int64_t kept;
} merger;

typedef rh_status (*bucket_fn)(merger *self, bucket *to, pair *queue, pair edge);

static rh_status distribute(merger *self, bucket_fn take)
{
    rh_i_cursor sources = {
        .array = self->type->sources, .task = self->task, .stage = "merging edges"};
    rh_i_cursor targets = {.array = self->type->targets};
    rh_status status = RH_OK;
    for (size_t b = 0; b < self->bucket_count; b++)
        self->buckets[b].done = 0;
    for (int64_t i = 0; status == RH_OK && i < self->type->count; i++) {
        pair edge = {0, 0};
        status = rh_i_cursor_integer(&sources, &edge.source);
        if (status == RH_OK)
            status = rh_i_cursor_integer(&targets, &edge.target);
        rh_i_random hash = {rh_i_subkey((uint64_t)edge.source, (uint64_t)edge.target)};
        size_t b = rh_i_random_below(&hash, self->bucket_count);
        if (status == RH_OK && take)
            status = take(self, &self->buckets[b], self->queues + b * self->queue_size, edge);
        self->buckets[b].done++;
    }
    rh_i_cursor_free(&sources);
    rh_i_cursor_free(&targets);
    return status;
}

static rh_status write_pair(merger *self, bucket *to, pair *queue, pair edge)
{
    size_t queued = (size_t)to->done % self->queue_size;
    queue[queued] = edge;
    if (queued + 1 < self->queue_size && to->done + 1 < to->count)
        return RH_OK;
    int64_t first = to->start + to->done - (int64_t)queued;
    return rh_i_spill_write_at(&self->pairs, first * (int64_t)sizeof edge, queue,
                               (queued + 1) * sizeof edge);
}

static rh_status collect_flag(merger *self, bucket *from, pair *queue, pair edge)
{
    size_t room = self->queue_size * sizeof edge;
    size_t at = (size_t)from->done % room;
    rh_status status = RH_OK;
    if (at == 0)
        status = rh_i_spill_read_at(&self->flags, from->start + from->done,
                                    rh_i_min(room, (size_t)(from->count - from->done)), queue);
    if (status != RH_OK)
        return status;
    const uint8_t flag =
        ((uint8_t *)queue)[at] || self->ordered_flags.size < self->type->stored_count;
    self->kept += flag;
    return rh_i_spill_append(&self->ordered_flags, &flag, sizeof flag);
}

static rh_status flag_bucket(merger *self, const bucket *own, rh_i_cursor *pairs)
{
    rh_i_dictionary seen = {0};
    rh_status status = RH_OK;
    for (int64_t i = 0; status == RH_OK && i < own->count; i++) {
        const void *edge = NULL;
        int64_t known = seen.count;
        int64_t number = 0;
        status = rh_i_cursor_next(pairs, &edge);
        if (status == RH_OK)
            status = rh_i_dictionary_add(&seen, edge, sizeof(pair), &number);
        uint8_t is_first = number == known;
        if (status == RH_OK)
            status = rh_i_spill_append(&self->flags, &is_first, sizeof is_first);
    }
    rh_i_dictionary_free(&seen);
    return status;
}

static rh_status fill_buckets(merger *self)
{
    int64_t bytes = self->type->count * (int64_t)sizeof(pair);
    rh_status status = rh_i_spill_expect(self->task, bytes, "merging edges");
    if (status == RH_OK)
        status = distribute(self, NULL);
    int64_t start = 0;
    for (bucket *b = self->buckets; b < self->buckets + self->bucket_count; b++) {
        *b = (bucket){.start = start, .count = b->done};
        start += b->count;
    }
    if (status == RH_OK)
        status = rh_i_spill_extend(&self->pairs, bytes);
    return status == RH_OK ? distribute(self, write_pair) : status;
}

static rh_status flag_firsts(merger *self, rh_i_array **flags)
{
    rh_i_array head = {.dtype = RH_INT64, .ndim = 1, .shape = {2}};
    rh_i_cursor pairs = {.task = self->task, .stage = "finding repeated edges"};
    rh_status status = self->buckets && self->queues ? fill_buckets(self) : RH_ERR_NOMEM;
    status = rh_i_spill_finish(&self->pairs, status, &head, &pairs.array);
    for (size_t b = 0; status == RH_OK && b < self->bucket_count; b++)
        status = flag_bucket(self, &self->buckets[b], &pairs);
    rh_i_cursor_free(&pairs);
    rh_i_array_release(&pairs.array);
    if (status == RH_OK)
        status = distribute(self, collect_flag);
    rh_i_spill_free(&self->flags);
    return rh_i_spill_finish(&self->ordered_flags, status, &(rh_i_array){.dtype = RH_BOOL}, flags);
}

/* An update whose edges are all repeats must leave the stored arrays as they are. */
static rh_status keep_rows(const rh_i_task *task, rh_i_array *flags, const rh_i_input_type *type,
                           rh_i_array **array)
{
    return type->count == type->stored_count ? rh_i_view_first_rows(array, type->count)
                                             : rh_i_repeat(task, flags, type->count, array);
}

static rh_status keep_flagged(const rh_i_task *task, rh_i_array *flags, int64_t kept,
                              rh_i_input_type *type)
{
    type->count = kept;
    rh_status status = keep_rows(task, flags, type, &type->sources);
    if (status == RH_OK)
        status = keep_rows(task, flags, type, &type->targets);
    for (int i = 0; status == RH_OK && i < type->attrs.count; i++)
        status = keep_rows(task, flags, type, &type->attrs.items[i].array);
    return status;
}

static rh_status find_firsts(const rh_i_task *task, const rh_i_input_type *type, rh_i_array **flags,
                             int64_t *kept)
{
    merger self = {.task = task, .type = type};
    self.pairs.task = self.flags.task = self.ordered_flags.task = task;
    /* Buckets that fit the processor's cache are fastest, until their queues grow too short. */
    size_t edges = (size_t)type->count;
    size_t queued = task->memory / MEMORY_SHARE / sizeof(pair);
    size_t fewest = edges / (1 + task->memory / BYTES_PER_EDGE);
    self.bucket_count =
        1 + rh_i_max(fewest, rh_i_min(edges / BUCKET_EDGES, queued / FEWEST_QUEUED));
    self.queue_size = 1 + rh_i_min(queued / self.bucket_count, MOST_QUEUED);
    self.buckets = rh_i_alloc(self.bucket_count, sizeof *self.buckets);
    self.queues = rh_i_alloc_aligned(self.bucket_count * self.queue_size, sizeof *self.queues);
    rh_status status = flag_firsts(&self, flags);
    free(self.buckets);
    free(self.queues);
    *kept = self.kept;
    return status;
}

rh_status rh_i_edges_merge(const rh_i_task *task, rh_i_input_type *type)
{
    rh_i_array *flags = NULL;
    int64_t kept = 0;
    rh_status status =
        rh_i_group_is_root(task->group) ? find_firsts(task, type, &flags, &kept) : RH_OK;
    status = rh_i_group_broadcast(task->group, status, 0, &kept, sizeof kept);
    int64_t dropped = type->count - kept;
    if (status == RH_OK && dropped > 0)
        status = rh_i_array_broadcast(task, status, &flags);
    if (status == RH_OK && dropped > 0)
        status = keep_flagged(task, flags, kept, type);
    rh_i_array_release(&flags);
    return status == RH_OK ? rh_i_task_notice(task,
                                              "dropped %" PRId64 " repeated edges of '%s', keeping "
                                              "the first of each with its attributes",
                                              dropped, type->name)
                           : status;
}
