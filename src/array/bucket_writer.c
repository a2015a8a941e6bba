#include "array/bucket_writer.h"

#include <stdlib.h>

enum { LEAST_CAPACITY = 64, MOST_CAPACITY = 256 << 10, PAGE = 4096 };

rh_status rh_i_bucket_writer_begin(size_t count, size_t memory, rh_i_flush_fn flush, void *user,
                                   rh_i_bucket_writer *out)
{
    size_t capacity = rh_i_max(rh_i_min(memory / count, MOST_CAPACITY), LEAST_CAPACITY);
    /* Buckets that lie a power of two apart would compete for the same lines of the cache. */
    if (capacity % PAGE == 0)
        capacity -= LEAST_CAPACITY;
    /* Plain pages: the buckets of a small array are barely touched. */
    *out = (rh_i_bucket_writer){.count = count,
                                .capacity = capacity,
                                .data = rh_i_alloc(count, capacity),
                                .used = rh_i_alloc(count, sizeof *out->used),
                                .flush = flush,
                                .user = user};
    return out->data && out->used ? RH_OK : RH_ERR_NOMEM;
}

static rh_status flush_bucket(rh_i_bucket_writer *buckets, size_t bucket)
{
    size_t used = buckets->used[bucket];
    buckets->used[bucket] = 0;
    return used > 0 ? buckets->flush(buckets->user, bucket,
                                     buckets->data + bucket * buckets->capacity, used)
                    : RH_OK;
}

rh_status rh_i_bucket_writer_overflow(rh_i_bucket_writer *buckets, size_t bucket, const void *data,
                                      size_t bytes)
{
    rh_status status = flush_bucket(buckets, bucket);
    if (status != RH_OK)
        return status;
    return bytes > buckets->capacity ? buckets->flush(buckets->user, bucket, data, bytes)
                                     : rh_i_bucket_writer_put(buckets, bucket, data, bytes);
}

rh_status rh_i_bucket_writer_end(rh_i_bucket_writer *buckets, rh_status status)
{
    for (size_t bucket = 0; status == RH_OK && bucket < buckets->count; bucket++)
        status = flush_bucket(buckets, bucket);
    free(buckets->data);
    free(buckets->used);
    *buckets = (rh_i_bucket_writer){0};
    return status;
}
