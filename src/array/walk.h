/* Going through arrays in blocks, reporting progress. */
#ifndef RH_ARRAY_WALK_H
#define RH_ARRAY_WALK_H

#include "array/array.h"
#include "array/task.h"

/* The progress of one stage, in any unit. */
typedef struct rh_i_progress {
    const rh_i_task *task;
    const char *stage;
    int64_t done, total;
} rh_i_progress;

/* These report, and so may return RH_ERR_CANCELLED. */
rh_status rh_i_progress_start(rh_i_progress *progress, const char *stage, int64_t total);
rh_status rh_i_progress_add(rh_i_progress *progress, int64_t work);
rh_status rh_i_progress_finish(rh_i_progress *progress);

/* The same rows of one array or two. The visitor may change them. */
typedef struct rh_i_row_block {
    int64_t first;
    size_t count;
    void *rows[2];
} rh_i_row_block;

typedef rh_status (*rh_i_row_block_fn)(void *user, const rh_i_row_block *block);

/* Read two arrays of one length in step; other may be NULL. Each row counts as row_work. */
rh_status rh_i_walk(rh_i_progress *progress, size_t row_work, rh_i_array *array, rh_i_array *other,
                    rh_i_row_block_fn visit, void *user);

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
