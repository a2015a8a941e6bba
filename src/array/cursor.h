/* Going through arrays in order, a row or a block at a time, and reporting progress. */
#ifndef RH_ARRAY_CURSOR_H
#define RH_ARRAY_CURSOR_H

#include <string.h>

#include "array/array.h"
#include "array/task.h"

/* Starts as {.array = array}, which is borrowed. With a task, it reports progress in stage. */
typedef struct rh_i_cursor {
    rh_i_array *array;
    const rh_i_task *task;
    const char *stage;

    char *block;
    const char *at, *end; /* The rows of the block that are still to come. */
    int64_t loaded;       /* The next row to read from the array. It may start above 0. */
} rh_i_cursor;

/* For the functions below. Fails past the last row. */
rh_status rh_i_cursor_load(rh_i_cursor *cursor);

/* The row is valid until the next call. */
static inline rh_status rh_i_cursor_next(rh_i_cursor *cursor, const void **row)
{
    rh_status status = cursor->at == cursor->end ? rh_i_cursor_load(cursor) : RH_OK;
    *row = cursor->at;
    if (status == RH_OK)
        cursor->at += cursor->array->row_bytes;
    return status;
}

/* The same for an array of single RH_INT64 values. */
static inline rh_status rh_i_cursor_integer(rh_i_cursor *cursor, int64_t *value)
{
    const void *row = NULL;
    rh_status status = rh_i_cursor_next(cursor, &row);
    if (status == RH_OK)
        memcpy(value, row, sizeof *value);
    return status;
}

void rh_i_cursor_free(rh_i_cursor *cursor);

/* The progress of one stage, in any unit. */
typedef struct rh_i_progress {
    const rh_i_task *task;
    const char *stage;
    int64_t done, total;
} rh_i_progress;

/* These report, and so may return RH_ERR_CANCELLED. */
rh_status rh_i_progress_start(rh_i_progress *progress, const char *stage, int64_t total);
rh_status rh_i_progress_add(rh_i_progress *progress, int64_t work);

/* The same rows of one array or two. The visitor may change them. */
typedef struct rh_i_row_block {
    int64_t first;
    size_t count;
    void *rows[2];
    const uint32_t *indexes; /* How far past first each row lies; NULL if they are consecutive. */
} rh_i_row_block;

/* The number, in its array, of a block's row. */
static inline int64_t rh_i_block_row(const rh_i_row_block *block, size_t index)
{
    return block->first + (int64_t)(block->indexes ? block->indexes[index] : index);
}

typedef rh_status (*rh_i_row_block_fn)(void *user, const rh_i_row_block *block);

/* Read two arrays of one length in step; other may be NULL. Each row counts as row_work. */
rh_status rh_i_walk(rh_i_progress *progress, size_t row_work, rh_i_array *array, rh_i_array *other,
                    rh_i_row_block_fn visit, void *user);

/* The same for this rank's share of the rows. Collective. */
rh_status rh_i_walk_share(rh_i_progress *progress, size_t row_work, rh_i_array *array,
                          rh_i_array *other, rh_i_row_block_fn visit, void *user);

/* At step i of a loop over table[ids[i]], start to fetch an entry that will be changed soon.
 * Unless it is inlined at once, GCC takes such a function to have no effect, and drops it. */
__attribute__((always_inline)) static inline void
rh_i_fetch_ahead(const void *table, size_t size, const int64_t *ids, size_t i, size_t count)
{
    enum { AHEAD = 24 };
    if (i + AHEAD < count)
        __builtin_prefetch((const char *)table + (size_t)ids[i + AHEAD] * size, 1);
}

#endif
