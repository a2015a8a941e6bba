/* Leaving out the edges that have an end which is no node. */
#include <inttypes.h>

#include "array/cursor.h"
#include "array/spill.h"
#include "ingest/resolve/resolve.h"

/* Set *out to the rows of an array at which both ends have a number. */
static rh_status keep_rows(const rh_i_task *task, rh_i_array *const ends[2], rh_i_array *array,
                           rh_i_array **out)
{
    const rh_i_range share = rh_i_group_share(task->group, array->rows);
    rh_i_cursor cursors[] = {{ends[0], .loaded = share.first},
                             {ends[1], .loaded = share.first},
                             {array, task, "dropping edges", .loaded = share.first}};
    rh_i_spill spill = {.task = task, .is_shared = true};
    rh_status status = RH_OK;
    for (int64_t r = share.first; status == RH_OK && r < share.end; r++) {
        int64_t ids[2] = {0};
        const void *row = NULL;
        for (int end = 0; status == RH_OK && end < 2; end++)
            status = rh_i_cursor_integer(&cursors[end], &ids[end]);
        if (status == RH_OK)
            status = rh_i_cursor_next(&cursors[2], &row);
        if (status == RH_OK && ids[0] >= 0 && ids[1] >= 0)
            status = rh_i_spill_append(&spill, row, array->row_bytes);
    }
    for (size_t i = 0; i < RH_I_COUNT_OF(cursors); i++)
        rh_i_cursor_free(&cursors[i]);
    rh_i_array head = rh_i_array_like(array);
    head.label = rh_i_array_label(array);
    return rh_i_spill_finish(&spill, status, &head, out);
}

/* Attributes that are joined on their ends need no change. */
static rh_status drop_attrs(const rh_i_staging *staging, const rh_i_input_item *edges,
                            rh_i_array *const ends[2])
{
    rh_status status = RH_OK;
    rh_i_input_item *item = NULL;
    for (size_t i = 0; status == RH_OK && (item = rh_i_staging_at(staging, i)); i++) {
        if (item->owner != edges->owner || !item->values || item->ids[0])
            continue;
        if (item->values->rows != ends[0]->rows)
            return rh_i_fail(RH_ERR_FORMAT,
                             "%s has %" PRId64 " rows, but --dangling drop found %" PRId64 " in %s",
                             rh_i_array_label(item->values), item->values->rows, ends[0]->rows,
                             rh_i_array_label(ends[0]));
        status = keep_rows(staging->task, ends, item->values, &item->values);
    }
    return status;
}

static rh_status drop_edges(const rh_i_staging *staging, rh_i_input_item *edges)
{
    rh_i_array *ends[2] = {rh_i_array_share(edges->ids[0]), rh_i_array_share(edges->ids[1])};
    rh_status status = drop_attrs(staging, edges, ends);
    for (int end = 0; status == RH_OK && end < 2; end++)
        status = keep_rows(staging->task, ends, ends[end], &edges->ids[end]);
    if (status == RH_OK)
        status = rh_i_task_notice(
            staging->task,
            "%s: left out %" PRId64 " of %" PRId64 " edges for a null or unknown key",
            rh_i_array_label(ends[0]), ends[0]->rows - edges->ids[0]->rows, ends[0]->rows);
    rh_i_array_release(&ends[0]);
    rh_i_array_release(&ends[1]);
    return status;
}

rh_status rh_i_dangling_drop(const rh_i_staging *staging)
{
    rh_status status = RH_OK;
    rh_i_input_item *item = NULL;
    for (size_t i = 0; status == RH_OK && (item = rh_i_staging_at(staging, i)); i++)
        if (item->has_dangling)
            status = drop_edges(staging, item);
    return status;
}
