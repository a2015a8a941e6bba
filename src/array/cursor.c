#include "array/cursor.h"

#include <stdlib.h>

enum { CURSOR_BYTES = 1 << 17 };

rh_status rh_i_cursor_load(rh_i_cursor *cursor)
{
    rh_i_array *array = cursor->array;
    size_t step = rh_i_divide_up(CURSOR_BYTES, rh_i_max(array->row_bytes, 1));
    size_t count = rh_i_min(step, (size_t)(array->rows - cursor->loaded));
    if (!cursor->block && !(cursor->block = rh_i_alloc_aligned(count, array->row_bytes)))
        return RH_ERR_NOMEM;
    if (array->row_bytes == 0) {
        cursor->at = cursor->end = cursor->block;
        return RH_OK;
    }
    if (count == 0)
        return rh_i_fail(RH_ERR_FORMAT, "%s has too few rows", rh_i_array_label(array));
    rh_status status = rh_i_array_read(array, cursor->loaded, count, cursor->block);
    cursor->loaded += (int64_t)count;
    cursor->at = cursor->block;
    cursor->end = cursor->block + count * array->row_bytes;
    return status == RH_OK && cursor->task
               ? rh_i_task_progress(cursor->task, cursor->stage, cursor->loaded, array->rows)
               : status;
}

void rh_i_cursor_free(rh_i_cursor *cursor)
{
    free(cursor->block);
    cursor->block = NULL;
}

rh_status rh_i_progress_start(rh_i_progress *progress, const char *stage, int64_t total)
{
    *progress = (rh_i_progress){progress->task, stage, 0, total};
    return rh_i_progress_add(progress, 0);
}

rh_status rh_i_progress_add(rh_i_progress *progress, int64_t work)
{
    progress->done +=
        work < progress->total - progress->done ? work : progress->total - progress->done;
    return rh_i_task_progress(progress->task, progress->stage, progress->done, progress->total);
}

static rh_status walk_range(rh_i_progress *progress, size_t row_work, rh_i_array *array,
                            rh_i_array *other, rh_i_range range, rh_i_row_block_fn visit,
                            void *user)
{
    size_t rows = (size_t)(range.end - range.first);
    size_t other_bytes = other ? other->row_bytes : 0;
    size_t widest = rh_i_max(rh_i_max(array->row_bytes, other_bytes), 1);
    size_t step = rh_i_min(rows, rh_i_divide_up(RH_I_BLOCK_BYTES, widest));
    rh_i_row_block block = {.rows = {rh_i_alloc_aligned(step, array->row_bytes),
                                     rh_i_alloc_aligned(step, other_bytes)}};
    rh_status status = block.rows[0] && block.rows[1] ? RH_OK : RH_ERR_NOMEM;
    for (size_t done = 0; status == RH_OK && done < rows; done += step) {
        block.first = range.first + (int64_t)done;
        block.count = rh_i_min(step, rows - done);
        status = rh_i_array_read(array, block.first, block.count, block.rows[0]);
        if (status == RH_OK && other)
            status = rh_i_array_read(other, block.first, block.count, block.rows[1]);
        if (status == RH_OK)
            status = visit(user, &block);
        if (status == RH_OK)
            status = rh_i_progress_add(progress, (int64_t)(block.count * row_work));
    }
    free(block.rows[0]);
    free(block.rows[1]);
    return status;
}

rh_status rh_i_walk(rh_i_progress *progress, size_t row_work, rh_i_array *array, rh_i_array *other,
                    rh_i_row_block_fn visit, void *user)
{
    return walk_range(progress, row_work, array, other, (rh_i_range){0, array->rows}, visit, user);
}

rh_status rh_i_walk_share(rh_i_progress *progress, size_t row_work, rh_i_array *array,
                          rh_i_array *other, rh_i_row_block_fn visit, void *user)
{
    rh_i_group *group = progress->task->group;
    const rh_i_range share = rh_i_group_share(group, array->rows);
    const size_t work = row_work * (size_t)rh_i_group_size(group);
    return rh_i_group_agree(group, walk_range(progress, work, array, other, share, visit, user));
}
