#include "array/reorder.h"

#include <stdlib.h>

#include "array/spill.h"
#include "array/stored.h"

/* Reads and writes are of about RUN_BYTES or more, wherever the array's extents allow. */
enum { RUN_BYTES = 4096, TILE_BYTES = 4 << 20 };

static rh_status copy_tile(rh_i_array *array, int64_t first, size_t count, size_t column,
                           size_t columns, char *tile, rh_i_range share, rh_i_spill *spill)
{
    size_t size = rh_dtype_size(array->dtype);
    rh_status status = rh_i_fortran_read(array, first, count, column, columns, tile);
    for (size_t r = 0; status == RH_OK && r < count; r++) {
        size_t offset = ((size_t)(first - share.first) + r) * array->row_bytes + column * size;
        status =
            rh_i_spill_write_at(spill, (int64_t)offset, tile + r * columns * size, columns * size);
    }
    return status;
}

rh_status rh_i_reorder_if_wide(const rh_i_task *task, rh_i_array **array)
{
    rh_i_array *wide = *array;
    if (wide->rows <= 2 || wide->row_bytes <= RUN_BYTES ||
        wide->rows <= (int64_t)(RH_I_BLOCK_BYTES / wide->row_bytes))
        return RH_OK;
    const rh_i_range share = rh_i_group_share(task->group, wide->rows);
    size_t end = (size_t)share.end;
    size_t width = rh_i_array_width(wide);
    size_t tile_rows = rh_i_min((size_t)wide->rows, TILE_BYTES / RUN_BYTES);
    size_t tile_columns = TILE_BYTES / tile_rows / rh_dtype_size(wide->dtype);
    int64_t bytes = wide->rows * (int64_t)wide->row_bytes;
    rh_i_spill spill = {.task = task, .is_shared = true};
    char *tile = rh_i_alloc_aligned(TILE_BYTES, 1);
    rh_status status = tile ? rh_i_spill_expect(task, bytes, wide->label) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_spill_extend(&spill, (share.end - share.first) * (int64_t)wide->row_bytes);
    for (size_t row = (size_t)share.first; status == RH_OK && row < end; row += tile_rows)
        for (size_t column = 0; status == RH_OK && column < width; column += tile_columns) {
            status = copy_tile(wide, (int64_t)row, rh_i_min(tile_rows, end - row), column,
                               rh_i_min(tile_columns, width - column), tile, share, &spill);
            if (status == RH_OK)
                status = rh_i_task_progress(task, "transposing", (int64_t)row, wide->rows);
        }
    free(tile);
    return rh_i_spill_finish(&spill, status, wide, array);
}
