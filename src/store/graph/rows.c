#include "store/graph/rows.h"

#include <string.h>
#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#include "base/dtype.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum {
    ROWS_AHEAD = 16,                     /* With AVX2 copies, a fifth faster than memcpy. */
    FETCHED_AHEAD = 4 * RH_I_CACHE_LINE, /* Of a row. The processor finds the rest by itself. */
    FETCHED_FOR_STREAMING = 8 * RH_I_CACHE_LINE,
    LEAST_STREAMED = 8 << 20, /* Past the cache, streaming stores save a quarter. */
    TASK_BYTES = 128 << 10,
    CHUNK = 32,
    LONGEST_IN_CHUNKS = 2048 /* Past this, calling memcpy costs nothing in comparison. */
};

typedef char chunk __attribute__((vector_size(CHUNK), aligned(1), may_alias));

typedef struct copying {
    size_t count;
    const char *from;
    rh_i_ids from_rows;
    char *to;
    rh_i_ids to_rows;
} copying;

static ALWAYS_INLINE size_t row_at(rh_i_ids rows, size_t index)
{
    return rows.data ? (size_t)rh_i_ids_at(rows, index) : index;
}

static ALWAYS_INLINE void prefetch_row(const copying *job, size_t index, size_t row_bytes,
                                       size_t most)
{
    if (!job->from_rows.data || index >= job->count)
        return;
    const char *row = job->from + row_at(job->from_rows, index) * row_bytes;
    for (size_t at = 0; at < rh_i_min(row_bytes, most); at += RH_I_CACHE_LINE)
        __builtin_prefetch(row + at);
    if (row_bytes > sizeof(uint64_t) && row_bytes < most)
        __builtin_prefetch(row + row_bytes - 1);
}

/* The last chunk may overlap the one before. */
static ALWAYS_INLINE void copy_chunks(char *to, const char *from, size_t bytes)
{
    size_t last = bytes - CHUNK;
#pragma GCC unroll 2
    for (size_t at = 0; at < last; at += CHUNK)
        *(chunk *)(to + at) = *(const chunk *)(from + at);
    *(chunk *)(to + last) = *(const chunk *)(from + last);
}

/* Inlined, so that a constant row_bytes turns memcpy into a move. */
static ALWAYS_INLINE void copy_rows(copying job, size_t row_bytes, bool in_chunks)
{
    for (size_t i = 0; i < ROWS_AHEAD; i++)
        prefetch_row(&job, i, row_bytes, FETCHED_AHEAD);
    for (size_t i = 0; i < job.count; i++) {
        prefetch_row(&job, i + ROWS_AHEAD, row_bytes, FETCHED_AHEAD);
        char *to = job.to + row_at(job.to_rows, i) * row_bytes;
        const char *from = job.from + row_at(job.from_rows, i) * row_bytes;
        if (in_chunks)
            copy_chunks(to, from, row_bytes);
        else
            memcpy(to, from, row_bytes);
    }
}

#if defined(__x86_64__)
__attribute__((target("avx2"))) static void copy_with_avx2(copying job, size_t row_bytes)
{
    copy_rows(job, row_bytes, true);
}
#endif

static void copy_any_width(copying job, size_t row_bytes)
{
#if defined(__x86_64__)
    if (row_bytes >= CHUNK && row_bytes <= LONGEST_IN_CHUNKS && __builtin_cpu_supports("avx2")) {
        copy_with_avx2(job, row_bytes);
        return;
    }
#endif
    copy_rows(job, row_bytes, false);
}

void rh_i_rows_copy(size_t row_bytes, size_t count, const void *from, rh_i_ids from_rows, void *to,
                    rh_i_ids to_rows)
{
    copying job = {count, from, from_rows, to, to_rows};
    switch (row_bytes) {
    case 0: break;
    case 1: copy_rows(job, 1, false); break;
    case 2: copy_rows(job, 2, false); break;
    case 4: copy_rows(job, 4, false); break;
    case 8: copy_rows(job, 8, false); break;
    case 16: copy_rows(job, 16, false); break;
    default: copy_any_width(job, row_bytes);
    }
}

static void convert_rows(copying job, const rh_attr_info *from_form, const rh_attr_info *to_form)
{
    size_t width = from_form->row_bytes / rh_dtype_size(from_form->dtype);
    for (size_t i = 0; i < job.count; i++) {
        prefetch_row(&job, i + ROWS_AHEAD, from_form->row_bytes, FETCHED_AHEAD);
        const char *from = job.from + row_at(job.from_rows, i) * from_form->row_bytes;
        char *to = job.to + row_at(job.to_rows, i) * to_form->row_bytes;
        if (rh_i_dtype_is_narrow(from_form->dtype))
            rh_i_narrow_widen(from_form->dtype, from_form->scales, from, width, to_form->dtype, to);
        else /* Between floating types this cannot fail. */
            rh_dtype_convert(from_form->dtype, from, width, to_form->dtype, to);
    }
}

/* Plain stores read each line before they overwrite it. That is wasted on an array which is too
 * large to stay in cache. Returns false if streaming does not suit these rows. */
static bool stream_rows(copying job, size_t row_bytes, size_t to_count)
{
#if defined(__x86_64__)
    if (to_count * row_bytes < LEAST_STREAMED || row_bytes < FETCHED_AHEAD ||
        (row_bytes | (uintptr_t)job.to) % sizeof(__m128i) != 0)
        return false;
    for (size_t i = 0; i < job.count; i++) {
        prefetch_row(&job, i + ROWS_AHEAD, row_bytes, FETCHED_FOR_STREAMING);
        __m128i *to = (__m128i *)(job.to + row_at(job.to_rows, i) * row_bytes);
        const __m128i *from = (const void *)(job.from + row_at(job.from_rows, i) * row_bytes);
#pragma GCC unroll 4
        for (size_t at = 0; at < row_bytes / sizeof *to; at++)
            _mm_stream_si128(to + at, _mm_loadu_si128(from + at));
    }
    _mm_sfence();
    return true;
#else
    (void)job;
    (void)row_bytes;
    (void)to_count;
    return false;
#endif
}

static size_t task_rows(const rh_i_move *move)
{
    if (rh_i_thread_pool_size(move->thread_pool) == 1)
        return move->count;
    return rh_i_divide_up(TASK_BYTES, rh_i_max(move->to_form->row_bytes, RH_I_CACHE_LINE));
}

/* Leave out the first rows of one side. Returns how many bytes that skips in its array. */
static size_t skip_rows(rh_i_ids *rows, size_t count, size_t row_bytes)
{
    if (!rows->data)
        return count * row_bytes;
    rows->data = rh_i_ids_address(*rows, count);
    return 0;
}

static rh_status move_task(void *user, int lane, size_t task)
{
    (void)lane;
    const rh_i_move *move = user;
    size_t row_bytes = move->from_form->row_bytes;
    size_t first = task * task_rows(move);
    copying job = {rh_i_min(task_rows(move), move->count - first), move->from, move->from_rows,
                   move->to, move->to_rows};
    job.from += skip_rows(&job.from_rows, first, row_bytes);
    job.to += skip_rows(&job.to_rows, first, move->to_form->row_bytes);
    if (move->from_form->dtype != move->to_form->dtype)
        convert_rows(job, move->from_form, move->to_form);
    else if (!stream_rows(job, row_bytes, move->to_count))
        rh_i_rows_copy(row_bytes, job.count, job.from, job.from_rows, job.to, job.to_rows);
    return RH_OK;
}

void rh_i_rows_move(const rh_i_move *move)
{
    if (move->count > 0 && move->from_form->row_bytes > 0)
        rh_i_thread_pool_run(move->thread_pool, move_task, (void *)move,
                             rh_i_divide_up(move->count, task_rows(move)));
}
