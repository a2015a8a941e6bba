#include "store/rows.h"

#include <string.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum {
    CACHE_LINE = 64,
    ROWS_AHEAD = 16,
    FETCHED_AHEAD = 4 * CACHE_LINE, /* Of a row. The processor finds the rest by itself. */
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

static ALWAYS_INLINE void prefetch_row(const copying *job, size_t index, size_t row_bytes)
{
    if (!job->from_rows.data || index >= job->count)
        return;
    const char *row = job->from + row_at(job->from_rows, index) * row_bytes;
    for (size_t at = 0; at < rh_i_min(row_bytes, FETCHED_AHEAD); at += CACHE_LINE)
        __builtin_prefetch(row + at);
    if (row_bytes > sizeof(uint64_t) && row_bytes < FETCHED_AHEAD)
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
        prefetch_row(&job, i, row_bytes);
    for (size_t i = 0; i < job.count; i++) {
        prefetch_row(&job, i + ROWS_AHEAD, row_bytes);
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

void rh_i_rows_convert(const rh_attr_info *from_form, const rh_attr_info *to_form, size_t count,
                       const void *from, rh_i_ids from_rows, void *to, rh_i_ids to_rows)
{
    size_t row_bytes = from_form->row_bytes;
    if (from_form->dtype == to_form->dtype || row_bytes == 0) {
        rh_i_rows_copy(row_bytes, count, from, from_rows, to, to_rows);
        return;
    }
    copying job = {count, from, from_rows, to, to_rows};
    size_t width = row_bytes / rh_dtype_size(from_form->dtype);
    for (size_t i = 0; i < count; i++) {
        prefetch_row(&job, i + ROWS_AHEAD, row_bytes);
        /* Between floating types this cannot fail. */
        rh_dtype_convert(from_form->dtype, job.from + row_at(from_rows, i) * row_bytes, width,
                         to_form->dtype, job.to + row_at(to_rows, i) * to_form->row_bytes);
    }
}
