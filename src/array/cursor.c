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
