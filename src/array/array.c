#include "array/array.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *rh_i_array_create(const rh_i_array *head, size_t size)
{
    size_t label_size = head->label ? strlen(head->label) + 1 : 0;
    rh_i_array *array = rh_i_alloc(1, size + label_size);
    if (!array)
        return NULL;
    *array = *head;
    if (head->label)
        array->label = memcpy((char *)array + size, head->label, label_size);
    if (head->base)
        rh_i_array_share(head->base);
    array->references = 1;
    array->row_bytes = rh_dtype_size(head->dtype);
    for (int i = 0; i < head->ndim; i++)
        array->row_bytes *= (size_t)head->shape[i];
    return array;
}

rh_i_array *rh_i_array_share(rh_i_array *array)
{
    array->references++;
    return array;
}

void rh_i_array_release(rh_i_array **array)
{
    rh_i_array *released = *array;
    *array = NULL;
    if (!released || --released->references > 0)
        return;
    if (released->close)
        released->close(released);
    rh_i_array_release(&released->base);
    free(released);
}

rh_status rh_i_array_replace(rh_i_array **array, rh_i_array *view)
{
    if (!view)
        return RH_ERR_NOMEM;
    rh_i_array_release(array);
    *array = view;
    return RH_OK;
}

rh_i_array rh_i_array_like(const rh_i_array *array)
{
    rh_i_array head = {.dtype = array->dtype,
                       .rows = array->rows,
                       .ndim = array->ndim,
                       .time_unit = array->time_unit};
    memcpy(head.shape, array->shape, sizeof head.shape);
    return head;
}

const char *rh_i_array_label(const rh_i_array *array)
{
    while (!array->label && array->base)
        array = array->base;
    return array->label ? array->label : "the input";
}

const char *rh_i_array_locate(rh_i_array *array, int64_t row, rh_i_location *place)
{
    snprintf(place->text, sizeof place->text, "%s, index %" PRId64, rh_i_array_label(array), row);
    while (!array->locate && array->base)
        array = array->base;
    if (array->locate)
        array->locate(array, row, place);
    return place->text;
}

rh_status rh_i_array_each(rh_i_array *array, rh_i_block_fn visit, void *user)
{
    return rh_i_array_each_in(array, 0, array->rows, visit, user);
}

rh_status rh_i_array_each_in(rh_i_array *array, int64_t first, int64_t end, rh_i_block_fn visit,
                             void *user)
{
    size_t rows = (size_t)(end - first);
    size_t step = rh_i_min(rows, rh_i_divide_up(RH_I_BLOCK_BYTES, rh_i_max(array->row_bytes, 1)));
    void *block = rh_i_alloc_aligned(step, array->row_bytes);
    rh_status status = block ? RH_OK : RH_ERR_NOMEM;
    for (; status == RH_OK && first < end; first += (int64_t)step) {
        size_t count = rh_i_min(step, (size_t)(end - first));
        status = rh_i_array_read(array, first, count, block);
        if (status == RH_OK)
            status = visit(user, first, count, block);
    }
    free(block);
    return status;
}
