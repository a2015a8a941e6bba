/* Buffers that turn small writes to many places into large writes to each. */
#ifndef RH_ARRAY_BUCKET_WRITER_H
#define RH_ARRAY_BUCKET_WRITER_H

#include <string.h>

#include "base/memory.h"

/* Takes the next bytes of a bucket. */
typedef rh_status (*rh_i_flush_fn)(void *user, size_t bucket, const void *data, size_t bytes);

typedef struct rh_i_bucket_writer {
    size_t count;
    size_t capacity; /* Of each. */
    char *data;
    size_t *used;
    rh_i_flush_fn flush;
    void *user;
} rh_i_bucket_writer;

/* The buffers take at most about memory bytes. The caller ends out, also after a failure. */
rh_status rh_i_bucket_writer_begin(size_t count, size_t memory, rh_i_flush_fn flush, void *user,
                                   rh_i_bucket_writer *out);

/* Drain what is left, if status is RH_OK, and free the buffers. */
rh_status rh_i_bucket_writer_end(rh_i_bucket_writer *buckets, rh_status status);

rh_status rh_i_bucket_writer_overflow(rh_i_bucket_writer *buckets, size_t bucket, const void *data,
                                      size_t bytes);

/* memcpy(), without a call for a single number. */
static inline void rh_i_copy_row(void *to, const void *from, size_t bytes)
{
    if (bytes == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else if (bytes == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t));
    else
        memcpy(to, from, bytes);
}

static inline rh_status rh_i_bucket_writer_put(rh_i_bucket_writer *buckets, size_t bucket,
                                               const void *data, size_t bytes)
{
    size_t used = buckets->used[bucket];
    if (bytes > buckets->capacity - used)
        return rh_i_bucket_writer_overflow(buckets, bucket, data, bytes);
    buckets->used[bucket] = used + bytes;
    rh_i_copy_row(buckets->data + bucket * buckets->capacity + used, data, bytes);
    return RH_OK;
}

#endif
