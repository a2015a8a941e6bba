#include "array/stored.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "array/task.h"
#include "format/disk.h"

#define MAX_BYTES (INT64_C(1) << 60)

typedef struct raw_bytes {
    rh_i_array head;
    const char *data;
    int descriptor;
} raw_bytes;

typedef struct stored {
    rh_i_array head;
    rh_i_array *bytes;
    int64_t offset;
    bool fortran, swapped;
} stored;

rh_status rh_i_storage_bytes(const rh_i_storage *storage, int64_t *bytes)
{
    int64_t bound = (int64_t)rh_dtype_size(storage->dtype);
    *bytes = bound;
    for (int i = 0; i < storage->ndim; i++) {
        int64_t extent = storage->shape[i];
        if (extent < 0 || extent > MAX_BYTES / bound)
            return rh_i_fail(RH_ERR_LIMIT, "no array can have an extent of %" PRId64, extent);
        bound *= extent > 0 ? extent : 1;
        *bytes *= extent;
    }
    return RH_OK;
}

rh_i_array rh_i_storage_head(const rh_i_storage *storage)
{
    rh_i_array head = {.dtype = storage->dtype, .rows = 1, .is_scalar = storage->ndim == 0};
    if (!head.is_scalar) {
        head.rows = storage->shape[0];
        head.ndim = storage->ndim - 1;
        memcpy(head.shape, storage->shape + 1, sizeof head.shape);
    }
    return head;
}

static rh_status read_memory(rh_i_array *array, int64_t first, size_t count, void *out)
{
    memcpy(out, ((raw_bytes *)array)->data + first, count);
    return RH_OK;
}

static rh_status read_file(rh_i_array *array, int64_t first, size_t count, void *out)
{
    return rh_i_disk_read(((raw_bytes *)array)->descriptor, array->label, first, count, out);
}

static void close_file(rh_i_array *array)
{
    close(((raw_bytes *)array)->descriptor);
}

rh_i_array *rh_i_memory_bytes(const char *label, const void *data, int64_t size)
{
    rh_i_array head = {.dtype = RH_UINT8, .rows = size, .label = label, .read = read_memory};
    raw_bytes *bytes = rh_i_array_create(&head, sizeof *bytes);
    if (bytes)
        bytes->data = data;
    return (rh_i_array *)bytes;
}

rh_i_array *rh_i_file_bytes(const char *label, int descriptor, int64_t size)
{
    rh_i_array head = {
        .dtype = RH_UINT8, .rows = size, .label = label, .read = read_file, .close = close_file};
    raw_bytes *bytes = rh_i_array_create(&head, sizeof *bytes);
    if (bytes)
        bytes->descriptor = descriptor;
    else
        close(descriptor);
    return (rh_i_array *)bytes;
}

rh_i_array *rh_i_array_unreadable(const char *cause)
{
    return rh_i_array_create(&(rh_i_array){.dtype = RH_UINT8, .label = cause}, sizeof(rh_i_array));
}

static void swap_bytes(char *elements, size_t count, size_t size)
{
    for (char *at = elements; at < elements + count * size; at += size)
        for (size_t i = 0; i < size / 2; i++) {
            char kept = at[i];
            at[i] = at[size - 1 - i];
            at[size - 1 - i] = kept;
        }
}

/* Read elements in the order in which they are stored. */
static rh_status read_run(stored *array, int64_t first, size_t count, void *out)
{
    size_t size = rh_dtype_size(array->head.dtype);
    rh_status status =
        rh_i_array_read(array->bytes, array->offset + first * (int64_t)size, count * size, out);
    if (status == RH_OK && array->swapped)
        swap_bytes(out, count, size);
    if (status == RH_OK && array->head.dtype == RH_BOOL)
        for (uint8_t *flag = out; flag < (uint8_t *)out + count; flag++)
            *flag = *flag != 0;
    return status;
}

/* Where Fortran order puts the element that C order puts at index, within a row. */
static int64_t fortran_index(const rh_i_array *array, int64_t index)
{
    int64_t reversed = 0;
    for (int i = array->ndim - 1; i >= 0; i--) {
        reversed = reversed * array->shape[i] + index % array->shape[i];
        index /= array->shape[i];
    }
    return reversed;
}

rh_status rh_i_fortran_read(rh_i_array *head, int64_t first, size_t count, size_t column,
                            size_t columns, char *out)
{
    size_t size = rh_dtype_size(head->dtype);
    char *values = rh_i_alloc_aligned(count, size);
    rh_status status = values ? RH_OK : RH_ERR_NOMEM;
    for (size_t c = 0; status == RH_OK && c < columns; c++) {
        int64_t start = fortran_index(head, (int64_t)(column + c)) * head->rows + first;
        status = read_run((stored *)head, start, count, values);
        for (size_t r = 0; status == RH_OK && r < count; r++)
            memcpy(out + (r * columns + c) * size, values + r * size, size);
    }
    free(values);
    return status;
}

static rh_status read_rows(rh_i_array *head, int64_t first, size_t count, void *out)
{
    stored *array = (stored *)head;
    size_t width = rh_i_array_width(head);
    return array->fortran ? rh_i_fortran_read(head, first, count, 0, width, out)
                          : read_run(array, first * (int64_t)width, count * width, out);
}

static rh_status read_within(rh_i_array *head, int64_t row, int64_t first, size_t count, void *out)
{
    stored *array = (stored *)head;
    if (!array->fortran)
        return read_run(array, row * head->shape[0] + first, count, out);
    size_t size = rh_dtype_size(head->dtype);
    size_t stride = (size_t)head->rows * size;
    char *columns = rh_i_alloc_aligned(count, stride);
    rh_status status = RH_ERR_NOMEM;
    if (columns)
        status = read_run(array, first * head->rows, count * (size_t)head->rows, columns);
    for (size_t i = 0; status == RH_OK && i < count; i++)
        memcpy((char *)out + i * size, columns + i * stride + (size_t)row * size, size);
    free(columns);
    return status;
}

static void close_stored(rh_i_array *head)
{
    rh_i_array_release(&((stored *)head)->bytes);
}

rh_status rh_i_stored_open(rh_i_array *bytes, int64_t offset, const rh_i_storage *storage,
                           const char *label, rh_i_array **out)
{
    int64_t size = 0;
    label = label ? label : rh_i_array_label(bytes);
    rh_status status = rh_i_error_prefix(rh_i_storage_bytes(storage, &size), label);
    if (status != RH_OK)
        return status;
    if (size > bytes->rows - offset)
        return rh_i_fail(RH_ERR_FORMAT,
                         "%s is truncated: its shape needs %" PRId64 " bytes, and it has %" PRId64,
                         label, size, bytes->rows - offset);
    rh_i_array head = rh_i_storage_head(storage);
    head.label = label;
    head.read = read_rows;
    head.read_within = read_within;
    head.close = close_stored;
    stored *array = rh_i_array_create(&head, sizeof *array);
    if (!array)
        return RH_ERR_NOMEM;
    array->bytes = rh_i_array_share(bytes);
    array->offset = offset;
    array->fortran = storage->fortran;
    array->swapped = storage->swapped;
    *out = &array->head;
    return RH_OK;
}
