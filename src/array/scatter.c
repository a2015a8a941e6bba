#include "array/scatter.h"

#include <stdlib.h>
#include <string.h>

#include "array/stored.h"

enum { PAGE = 4096, MEMORY_SHARE = 8, MOST_SLOTS = 1 << 16 };

static rh_status begin(rh_i_scatter *scatter, int64_t rows)
{
    const rh_i_task *task = scatter->spill.task;
    const rh_i_array *head = &scatter->head;
    rh_i_storage storage = {.dtype = head->dtype, .ndim = head->ndim + 1, .shape = {head->rows}};
    memcpy(storage.shape + 1, head->shape, sizeof head->shape);
    int64_t size = 0;
    rh_status status = rh_i_error_prefix(rh_i_storage_bytes(&storage, &size), head->label);
    if (status == RH_OK)
        status = rh_i_spill_expect(task, size, head->label);
    if (status != RH_OK)
        return status;
    scatter->head.row_bytes = head->rows > 0 ? (size_t)(size / head->rows) : 0;
    size = rows * (int64_t)head->row_bytes;
    size_t affordable = rh_i_min(task->memory / MEMORY_SHARE / PAGE, MOST_SLOTS);
    scatter->slot_count = 1 + rh_i_min((size_t)size / PAGE, affordable);
    scatter->pages = rh_i_alloc_aligned(scatter->slot_count, PAGE);
    scatter->numbers = rh_i_alloc(scatter->slot_count, sizeof *scatter->numbers);
    return scatter->pages && scatter->numbers ? rh_i_spill_extend(&scatter->spill, size)
                                              : RH_ERR_NOMEM;
}

rh_status rh_i_scatter_begin(const rh_i_task *task, const rh_i_array *head, rh_i_scatter *scatter)
{
    *scatter = (rh_i_scatter){.spill = {.task = task}, .head = *head};
    return begin(scatter, head->rows);
}

rh_status rh_i_scatter_begin_share(const rh_i_task *task, const rh_i_array *head,
                                   rh_i_scatter *scatter)
{
    const rh_i_range share = rh_i_group_share(task->group, head->rows);
    *scatter = (rh_i_scatter){.spill = {.task = task, .is_shared = true}, .head = *head};
    return begin(scatter, share.end - share.first);
}

/* Move a slot's page to the file, or from it. */
static rh_status transfer(rh_i_scatter *scatter, size_t slot, bool is_write)
{
    int64_t offset = (scatter->numbers[slot] - 1) * PAGE;
    if (offset < 0)
        return RH_OK;
    size_t size = rh_i_min(PAGE, (size_t)(scatter->spill.size - offset));
    char *page = scatter->pages + slot * PAGE;
    return is_write ? rh_i_spill_write_at(&scatter->spill, offset, page, size)
                    : rh_i_spill_read_at(&scatter->spill, offset, size, page);
}

static rh_status reach(rh_i_scatter *scatter, int64_t offset, void **byte)
{
    size_t slot = (size_t)offset / PAGE % scatter->slot_count;
    *byte = scatter->pages + slot * PAGE + offset % PAGE;
    if (scatter->numbers[slot] == offset / PAGE + 1)
        return RH_OK;
    rh_status status = transfer(scatter, slot, true);
    scatter->numbers[slot] = offset / PAGE + 1;
    return status == RH_OK ? transfer(scatter, slot, false) : status;
}

rh_status rh_i_scatter_element(rh_i_scatter *scatter, int64_t index, void **element)
{
    return reach(scatter, index * (int64_t)rh_dtype_size(scatter->head.dtype), element);
}

rh_status rh_i_scatter_put(rh_i_scatter *scatter, int64_t row, const void *values)
{
    size_t size = scatter->head.row_bytes;
    rh_status status = RH_OK;
    for (size_t done = 0, step = 0; status == RH_OK && done < size; done += step) {
        size_t offset = (size_t)row * size + done;
        void *to = NULL;
        step = rh_i_min(size - done, PAGE - offset % PAGE);
        status = reach(scatter, (int64_t)offset, &to);
        memcpy(to, (const char *)values + done, step);
    }
    return status;
}

rh_status rh_i_scatter_finish(rh_i_scatter *scatter, rh_status status, rh_i_array **out)
{
    for (size_t slot = 0; status == RH_OK && slot < scatter->slot_count; slot++)
        status = transfer(scatter, slot, true);
    free(scatter->pages);
    free(scatter->numbers);
    return rh_i_spill_finish(&scatter->spill, status, &scatter->head, out);
}
