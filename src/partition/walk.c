#include "partition/walk.h"

#include <stdlib.h>

rh_status rh_i_gauge_start(rh_i_gauge *gauge, const char *stage, int64_t total)
{
    *gauge = (rh_i_gauge){gauge->task, stage, 0, total};
    return rh_i_gauge_add(gauge, 0);
}

rh_status rh_i_gauge_add(rh_i_gauge *gauge, int64_t work)
{
    gauge->done += work < gauge->total - gauge->done ? work : gauge->total - gauge->done;
    return rh_i_task_progress(gauge->task, gauge->stage, gauge->done, gauge->total);
}

rh_status rh_i_gauge_finish(rh_i_gauge *gauge)
{
    return rh_i_gauge_add(gauge, gauge->total);
}

rh_status rh_i_walk(rh_i_gauge *gauge, size_t row_work, rh_i_array *array, rh_i_array *other,
                    rh_i_span_fn visit, void *user)
{
    size_t rows = (size_t)array->rows;
    size_t other_bytes = other ? other->row_bytes : 0;
    size_t widest = rh_i_max(rh_i_max(array->row_bytes, other_bytes), 1);
    size_t step = rh_i_min(rows, rh_i_divide_up(RH_I_BLOCK_BYTES, widest));
    rh_i_span span = {.rows = {rh_i_alloc_aligned(step, array->row_bytes),
                               rh_i_alloc_aligned(step, other_bytes)}};
    rh_status status = span.rows[0] && span.rows[1] ? RH_OK : RH_ERR_NOMEM;
    for (size_t first = 0; status == RH_OK && first < rows; first += step) {
        span.first = (int64_t)first;
        span.count = rh_i_min(step, rows - first);
        status = rh_i_array_read(array, span.first, span.count, span.rows[0]);
        if (status == RH_OK && other)
            status = rh_i_array_read(other, span.first, span.count, span.rows[1]);
        if (status == RH_OK)
            status = visit(user, &span);
        if (status == RH_OK)
            status = rh_i_gauge_add(gauge, (int64_t)(span.count * row_work));
    }
    free(span.rows[0]);
    free(span.rows[1]);
    return status;
}
