#include "array/sorter.h"

#include <stdlib.h>

#include "array/spill.h"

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

/* In the file, a row follows its place within the window. */
typedef uint32_t window_place;

/* A window is quick to arrange while it fits the processor's cache. It is larger only where that
 * would leave too many buckets for each to write in good pieces. */
enum { CACHED_BYTES = 2 << 20, BUCKET_BYTES = 64 << 10 };

struct rh_i_sorter {
    rh_i_array array;
    rh_i_progress *progress;
    char *rows; /* All of them, or NULL if they go to disk. */

    rh_i_spill spill;
    unsigned window_bits;       /* A window has 2^window_bits rows. */
    rh_i_bucket_writer buckets; /* One for each window. */
    size_t *staged_bytes;       /* By window. */
};

static bool stays_in_memory(int64_t rows, size_t row_bytes, rh_i_sorting how)
{
    size_t bytes = (size_t)rows * row_bytes;
    return bytes == 0 || (!how.on_disk && bytes <= how.memory);
}

double rh_i_sorter_disk(int64_t rows, size_t row_bytes, rh_i_sorting how)
{
    if (stays_in_memory(rows, row_bytes, how))
        return 0;
    return (double)rows * (double)(sizeof(window_place) + row_bytes);
}

static size_t record_bytes(const rh_i_sorter *sorter)
{
    return sizeof(window_place) + sorter->array.row_bytes;
}

static size_t window_start(const rh_i_sorter *sorter, size_t window)
{
    return rh_i_min(window << sorter->window_bits, (size_t)sorter->array.rows);
}

static size_t window_rows(const rh_i_sorter *sorter, size_t window)
{
    return window_start(sorter, window + 1) - window_start(sorter, window);
}

static rh_status input_changed(void)
{
    return rh_i_fail(RH_ERR_FORMAT, "the input changed while it was read");
}

static rh_status read_sorted(rh_i_array *array, int64_t first, size_t count, void *out)
{
    rh_i_sorter *sorter = (rh_i_sorter *)array;
    size_t offset = (size_t)first * array->row_bytes;
    if (!sorter->rows)
        return rh_i_spill_read_at(&sorter->spill, (int64_t)offset, count * array->row_bytes, out);
    memcpy(out, sorter->rows + offset, count * array->row_bytes);
    return RH_OK;
}

static void close_sorted(rh_i_array *array)
{
    rh_i_sorter *sorter = (rh_i_sorter *)array;
    rh_i_spill_free(&sorter->spill);
    free(sorter->staged_bytes);
    free(sorter->rows);
}

static rh_status stage(void *user, size_t window, const void *data, size_t bytes)
{
    rh_i_sorter *sorter = user;
    size_t offset =
        window_start(sorter, window) * record_bytes(sorter) + sorter->staged_bytes[window];
    sorter->staged_bytes[window] += bytes;
    if (sorter->staged_bytes[window] > window_rows(sorter, window) * record_bytes(sorter))
        return input_changed();
    return rh_i_spill_write_at(&sorter->spill, (int64_t)offset, data, bytes);
}

static rh_status begin_on_disk(rh_i_sorter *sorter, size_t memory)
{
    const rh_i_array *array = &sorter->array;
    size_t most_windows = rh_i_divide_up(memory, BUCKET_BYTES);
    size_t wanted =
        rh_i_max(2 * (size_t)array->rows * array->row_bytes / most_windows, CACHED_BYTES);
    while (array->row_bytes << (sorter->window_bits + 1) <= rh_i_min(memory, wanted) &&
           sorter->window_bits < 8 * sizeof(window_place))
        sorter->window_bits++;
    size_t windows = rh_i_divide_up((size_t)array->rows, (size_t)1 << sorter->window_bits);
    sorter->staged_bytes = rh_i_alloc(windows, sizeof *sorter->staged_bytes);
    if (!sorter->staged_bytes)
        return RH_ERR_NOMEM;
    rh_status status = rh_i_bucket_writer_begin(windows, memory, stage, sorter, &sorter->buckets);
    if (status != RH_OK)
        return status;
    return rh_i_spill_extend(&sorter->spill, array->rows * (int64_t)record_bytes(sorter));
}

rh_status rh_i_sorter_begin(const rh_i_array *head, rh_i_sorting how, rh_i_sorter **out)
{
    rh_i_array like = rh_i_array_like(head);
    like.read = read_sorted;
    like.close = close_sorted;
    rh_i_sorter *sorter = rh_i_array_create(&like, sizeof *sorter);
    *out = NULL;
    if (!sorter)
        return RH_ERR_NOMEM;
    sorter->progress = how.progress;
    sorter->spill.task = how.progress->task;
    rh_status status = RH_OK;
    if (stays_in_memory(head->rows, sorter->array.row_bytes, how)) {
        sorter->rows = rh_i_alloc_aligned((size_t)head->rows, sorter->array.row_bytes);
        status = sorter->rows ? RH_OK : RH_ERR_NOMEM;
    } else {
        status = begin_on_disk(sorter, how.memory);
    }
    if (status != RH_OK)
        return rh_i_sorter_end(sorter, status, NULL);
    *out = sorter;
    return RH_OK;
}

rh_status rh_i_sorter_put(rh_i_sorter *sorter, const int64_t *positions, const void *rows,
                          size_t stride, size_t count)
{
    const size_t bytes = sorter->array.row_bytes;
    const size_t end = (size_t)sorter->array.rows;
    const unsigned bits = sorter->window_bits;
    char *const places = sorter->rows;
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < count; i++) {
        const char *row = (const char *)rows + i * stride;
        size_t position = (size_t)positions[i];
        if (position >= end)
            return input_changed();
        if (places) {
            rh_i_fetch_ahead(places, bytes, positions, i, count);
            rh_i_copy_row(places + position * bytes, row, bytes);
            continue;
        }
        size_t window = position >> bits;
        window_place place = (window_place)(position - (window << bits));
        status = rh_i_bucket_writer_put(&sorter->buckets, window, &place, sizeof place);
        if (status == RH_OK)
            status = rh_i_bucket_writer_put(&sorter->buckets, window, row, bytes);
    }
    return status;
}

/* The arranged rows are shorter than the staged ones, so they overwrite only what has been read. */
static rh_status arrange_window(rh_i_sorter *sorter, size_t window, char *arranged, char *block,
                                size_t block_rows)
{
    const size_t bytes = sorter->array.row_bytes;
    const size_t record = record_bytes(sorter);
    const size_t start = window_start(sorter, window);
    const size_t rows = window_rows(sorter, window);
    if (sorter->staged_bytes[window] != rows * record)
        return input_changed();
    for (size_t done = 0; done < rows; done += block_rows) {
        size_t count = rh_i_min(block_rows, rows - done);
        rh_status status = rh_i_spill_read_at(&sorter->spill, (int64_t)((start + done) * record),
                                              count * record, block);
        if (status != RH_OK)
            return status;
        for (const char *at = block; at < block + count * record; at += record) {
            window_place place = 0;
            memcpy(&place, at, sizeof place);
            rh_i_copy_row(arranged + place * bytes, at + sizeof place, bytes);
        }
    }
    return rh_i_spill_write_at(&sorter->spill, (int64_t)(start * bytes), arranged, rows * bytes);
}

static rh_status arrange(rh_i_sorter *sorter)
{
    size_t largest = window_rows(sorter, 0);
    size_t block_rows = rh_i_min(largest, rh_i_divide_up(RH_I_BLOCK_BYTES, record_bytes(sorter)));
    char *arranged = rh_i_alloc_aligned(largest, sorter->array.row_bytes);
    char *block = rh_i_alloc_aligned(block_rows, record_bytes(sorter));
    rh_status status = arranged && block ? RH_OK : RH_ERR_NOMEM;
    for (size_t window = 0; status == RH_OK && window_rows(sorter, window) > 0; window++) {
        status = arrange_window(sorter, window, arranged, block, block_rows);
        if (status == RH_OK)
            status = rh_i_progress_add(sorter->progress, 0);
    }
    free(arranged);
    free(block);
    return status;
}

rh_status rh_i_sorter_end(rh_i_sorter *sorter, rh_status status, rh_i_array **out)
{
    if (!sorter)
        return status;
    status = rh_i_bucket_writer_end(&sorter->buckets, status);
    if (status == RH_OK && !sorter->rows)
        status = arrange(sorter);
    rh_i_array *array = &sorter->array;
    if (status == RH_OK)
        *out = array;
    else
        rh_i_array_release(&array);
    return status;
}
