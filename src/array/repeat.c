#include "array/repeat.h"

#include <inttypes.h>

#include "array/cursor.h"
#include "array/spill.h"

static rh_status next_count(rh_i_cursor *counts, int64_t *count)
{
    if (counts->array->dtype != RH_BOOL)
        return rh_i_cursor_integer(counts, count);
    const void *flag = NULL;
    rh_status status = rh_i_cursor_next(counts, &flag);
    *count = status == RH_OK && *(const uint8_t *)flag;
    return status;
}

static rh_status copy_rows(rh_i_cursor *rows, rh_i_cursor *counts, int64_t total, rh_i_spill *spill)
{
    const rh_i_range share = rh_i_group_share(spill->task->group, counts->array->rows);
    size_t size = rows->array->row_bytes;
    int64_t left = total;
    rh_status status = RH_OK;
    rows->loaded = counts->loaded = share.first;
    for (int64_t r = share.first; status == RH_OK && left >= 0 && r < share.end; r++) {
        const void *row = NULL;
        int64_t count = 0;
        status = next_count(counts, &count);
        if (status == RH_OK)
            status = rh_i_cursor_next(rows, &row);
        left = count < 0 ? -1 : left - count;
        for (; status == RH_OK && left >= 0 && count > 0 && size > 0; count--)
            status = rh_i_spill_append(spill, row, size);
    }
    int64_t copied = left < 0 ? 0 : total - left;
    status = rh_i_group_all_reduce(spill->task->group, status, RH_I_SUM, &copied, 1);
    if (status == RH_OK && (left < 0 || copied != total))
        return rh_i_fail(RH_ERR_FORMAT, "the counts in %s do not add up to %" PRId64,
                         rh_i_array_label(counts->array), total);
    return status;
}

rh_status rh_i_repeat(const rh_i_task *task, rh_i_array *counts, int64_t total, rh_i_array **array)
{
    rh_i_array head = rh_i_array_like(*array);
    head.rows = total;
    head.label = rh_i_array_label(*array);
    if ((*array)->rows != counts->rows)
        return rh_i_fail(RH_ERR_FORMAT, "%s has %" PRId64 " rows, and %s has %" PRId64, head.label,
                         (*array)->rows, rh_i_array_label(counts), counts->rows);
    int64_t bytes = 0;
    if (__builtin_mul_overflow(total, (*array)->row_bytes, &bytes))
        bytes = INT64_MAX;
    rh_i_cursor rows = {.array = *array, .task = task, .stage = "arranging rows"};
    rh_i_cursor count_cursor = {.array = counts};
    rh_i_spill spill = {.task = task, .is_shared = true};
    rh_status status = rh_i_group_agree(task->group, rh_i_spill_expect(task, bytes, head.label));
    if (status == RH_OK)
        status = copy_rows(&rows, &count_cursor, total, &spill);
    rh_i_cursor_free(&rows);
    rh_i_cursor_free(&count_cursor);
    return rh_i_spill_finish(&spill, status, &head, array);
}

static rh_status read_numbers(rh_i_array *array, int64_t first, size_t count, void *out)
{
    (void)array;
    for (size_t i = 0; i < count; i++)
        ((int64_t *)out)[i] = first + (int64_t)i;
    return RH_OK;
}

rh_i_array *rh_i_row_numbers(const char *label, int64_t count)
{
    rh_i_array head = {.dtype = RH_INT64, .rows = count, .read = read_numbers, .label = label};
    return rh_i_array_create(&head, sizeof head);
}
