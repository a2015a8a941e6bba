#include "array/growing.h"

#include <stdlib.h>
#include <string.h>

#include "array/spill.h"

typedef struct growing {
    rh_i_array head;
    char *front;
    size_t front_bytes;
    rh_i_spill rest;
} growing;

/* How many of the bytes from offset on belong to the front. */
static size_t bytes_in_front(const growing *self, size_t offset, size_t bytes)
{
    return offset < self->front_bytes ? rh_i_min(bytes, self->front_bytes - offset) : 0;
}

static rh_status read_growing(rh_i_array *array, int64_t first, size_t count, void *out)
{
    growing *self = (growing *)array;
    const size_t offset = (size_t)first * array->row_bytes;
    const size_t bytes = count * array->row_bytes;
    const size_t early = bytes_in_front(self, offset, bytes);
    if (early > 0)
        memcpy(out, self->front + offset, early);
    if (early == bytes)
        return RH_OK;
    return rh_i_spill_read_at(&self->rest, (int64_t)(offset + early - self->front_bytes),
                              bytes - early, (char *)out + early);
}

static void close_growing(rh_i_array *array)
{
    free(((growing *)array)->front);
    rh_i_spill_free(&((growing *)array)->rest);
}

rh_i_array *rh_i_growing_create(const rh_i_task *task, rh_dtype dtype, size_t memory)
{
    const rh_i_array head = {.dtype = dtype, .read = read_growing, .close = close_growing};
    growing *self = rh_i_array_create(&head, sizeof *self);
    rh_i_array *array = (rh_i_array *)self;
    if (!self)
        return NULL;
    self->rest.task = task;
    self->front_bytes = memory;
    if (!(self->front = rh_i_alloc_aligned(memory, 1)))
        rh_i_array_release(&array);
    return array;
}

rh_status rh_i_growing_append(rh_i_array *array, const void *rows, size_t count)
{
    growing *self = (growing *)array;
    const size_t offset = (size_t)array->rows * array->row_bytes;
    const size_t bytes = count * array->row_bytes;
    const size_t early = bytes_in_front(self, offset, bytes);
    if (early > 0)
        memcpy(self->front + offset, rows, early);
    array->rows += (int64_t)count;
    return early < bytes ? rh_i_spill_append(&self->rest, (const char *)rows + early, bytes - early)
                         : RH_OK;
}
