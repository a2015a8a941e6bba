/* Putting rows in order, when each row's final position is known, in bounded memory.
 *
 * Rows that fit in memory go straight to their places. Otherwise the positions are divided into
 * windows that do fit: each row is appended to its window's region of a temporary file, and then
 * each window is read, arranged and written back. */
#ifndef RH_ARRAY_SORTER_H
#define RH_ARRAY_SORTER_H

#include <string.h>

#include "array/cursor.h"

/* Takes the next bytes of a bucket. */
typedef rh_status (*rh_i_flush_fn)(void *user, size_t bucket, const void *data, size_t bytes);

/* Buffers that turn small writes to many places into large writes to each. */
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

typedef struct rh_i_sorter rh_i_sorter;

typedef struct rh_i_sorting {
    rh_i_progress *progress; /* Only for cancelling. Its task must outlive the result. */
    size_t memory;
    bool on_disk; /* Even if it would fit: the result is to hold no memory. */
} rh_i_sorting;

/* For an array with the element type and extents of head. out is NULL after a failure. */
rh_status rh_i_sorter_begin(const rh_i_array *head, rh_i_sorting how, rh_i_sorter **out);

/* Each position is to be given once. Rows lie stride bytes apart. Numbers may be wider than the
 * array's, which takes their low bytes. */
rh_status rh_i_sorter_put(rh_i_sorter *sorter, const int64_t *positions, const void *rows,
                          size_t stride, size_t count);

/* Turn a sorter, which may be NULL, into the sorted array if status is RH_OK; else free it. */
rh_status rh_i_sorter_end(rh_i_sorter *sorter, rh_status status, rh_i_array **out);

/* The disk that sorting takes. */
double rh_i_sorter_disk(int64_t rows, size_t row_bytes, rh_i_sorting how);

#endif
