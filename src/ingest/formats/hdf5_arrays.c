#include "ingest/formats/hdf5_arrays.h"

#include <stdlib.h>
#include <string.h>

#include "array/stored.h"
#include "format/h5_input.h"

/* An array of no rows, which keeps the file open for as long as a dataset refers to it. */
typedef struct open_file {
    rh_i_array head;
    rh_i_h5_input *file;
} open_file;

typedef struct dataset {
    rh_i_array head;
    size_t index;
} dataset;

static void close_file(rh_i_array *array)
{
    rh_i_h5_input_close(&((open_file *)array)->file);
}

static rh_status read_along(rh_i_array *array, int axis, int64_t first, size_t count, void *out)
{
    return rh_i_h5_input_read(((open_file *)array->base)->file, ((dataset *)array)->index, axis,
                              first, (int64_t)count, out);
}

static rh_status read_rows(rh_i_array *array, int64_t first, size_t count, void *out)
{
    return read_along(array, 0, first, count, out);
}

static rh_status read_within(rh_i_array *array, int64_t row, int64_t first, size_t count, void *out)
{
    size_t bytes = count * rh_dtype_size(array->dtype);
    char *rows = rh_i_alloc_aligned((size_t)array->rows, bytes);
    rh_status status = rows ? read_along(array, 1, first, count, rows) : RH_ERR_NOMEM;
    if (status == RH_OK)
        memcpy(out, rows + (size_t)row * bytes, bytes);
    free(rows);
    return status;
}

static rh_status open_dataset(open_file *file, size_t index, const char *label, rh_i_array **out)
{
    const rh_i_h5_input_array *found = rh_i_h5_input_at(file->file, index);
    if (found->defect) {
        char *cause = rh_i_format("%s: %s", label, found->defect);
        rh_status status = rh_i_array_replace(out, cause ? rh_i_array_unreadable(cause) : NULL);
        free(cause);
        return status;
    }
    if (found->ndim > RH_MAX_ROW_DIMS + 1)
        return rh_i_fail(RH_ERR_LIMIT, "it passes the limit of %d dimensions", RH_MAX_ROW_DIMS + 1);
    rh_i_storage storage = {.dtype = found->dtype, .ndim = found->ndim};
    memcpy(storage.shape, found->shape, sizeof storage.shape);
    int64_t bytes = 0;
    rh_status status = rh_i_storage_bytes(&storage, &bytes);
    if (status != RH_OK)
        return status;
    rh_i_array head = rh_i_storage_head(&storage);
    head.base = &file->head;
    head.label = label;
    head.read = read_rows;
    head.read_within = read_within;
    dataset *array = rh_i_array_create(&head, sizeof *array);
    if (array)
        array->index = index;
    return rh_i_array_replace(out, (rh_i_array *)array);
}

static rh_status add_dataset(const rh_i_task *task, open_file *file, size_t index,
                             rh_i_named_list *arrays)
{
    const rh_i_h5_input_array *found = rh_i_h5_input_at(file->file, index);
    if (!found->dtype && !found->defect)
        return rh_i_task_notice(task, "%s: skipped '%s', which does not hold plain numbers",
                                file->head.label, found->name);
    rh_i_array *array = NULL;
    char *label = rh_i_format("%s (%s)", file->head.label, found->name);
    char *name = label ? rh_i_copy_text(found->name) : NULL;
    rh_status status = RH_ERR_NOMEM;
    if (name) {
        for (char *slash = name; (slash = strchr(slash, '/'));)
            *slash = '.';
        status = rh_i_error_prefix(open_dataset(file, index, label, &array), label);
    }
    if (status == RH_OK)
        status = rh_i_error_prefix(rh_i_named_add(arrays, name, array), label);
    rh_i_array_release(&array);
    free(name);
    free(label);
    return status;
}

rh_status rh_i_hdf5_arrays_open(const rh_i_task *task, const char *path, rh_i_named_list *arrays)
{
    rh_i_array head = {.dtype = RH_UINT8, .label = path, .close = close_file};
    rh_i_array *keeper = rh_i_array_create(&head, sizeof(open_file));
    open_file *file = (open_file *)keeper;
    rh_status status = file ? rh_i_h5_input_open(path, &file->file) : RH_ERR_NOMEM;
    for (size_t i = 0; status == RH_OK && rh_i_h5_input_at(file->file, i); i++)
        status = add_dataset(task, file, i, arrays);
    rh_i_array_release(&keeper);
    return status;
}
