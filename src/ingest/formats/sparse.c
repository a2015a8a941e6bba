#include "ingest/formats/sparse.h"

#include <inttypes.h>
#include <stdlib.h>

#include "array/cursor.h"
#include "array/scatter.h"
#include "array/views.h"
#include "base/dtype.h"

enum { FORMAT_SIZE = 3 };

void rh_i_sparse_free(rh_i_sparse *matrix)
{
    rh_i_array_release(&matrix->indexes[0]);
    rh_i_array_release(&matrix->indexes[1]);
    rh_i_array_release(&matrix->values);
}

bool rh_i_is_scipy(const rh_i_named_list *arrays)
{
    const rh_i_named *format = rh_i_named_find(arrays, "format");
    return format && format->array->is_text && rh_i_named_find(arrays, "shape");
}

/* A list from among the arrays, cast unless dtype is RH_DTYPE_NONE. */
static rh_status take_list(const rh_i_named_list *arrays, const char *name, rh_dtype dtype,
                           rh_i_array **out)
{
    const rh_i_named *found = rh_i_named_find(arrays, name);
    if (!found)
        return rh_i_fail(RH_ERR_FORMAT, "%s is of a sparse matrix that lacks '%s'",
                         rh_i_array_label(arrays->items[0].array), name);
    *out = rh_i_array_share(found->array);
    rh_status status = rh_i_view_flat(out);
    return status == RH_OK && dtype ? rh_i_view_cast(out, dtype, NULL) : status;
}

/* Read a list of exactly count values, or leave out alone if it has another length. */
static rh_status read_list(const rh_i_named_list *arrays, const char *name, rh_dtype dtype,
                           int64_t count, void *out)
{
    rh_i_array *list = NULL;
    rh_status status = take_list(arrays, name, dtype, &list);
    if (status == RH_OK && list->rows == count)
        status = rh_i_array_read(list, 0, (size_t)count, out);
    rh_i_array_release(&list);
    return status;
}

/* Replace the offsets at which rows start with the row of each entry. */
static rh_status expand_offsets(const rh_i_task *task, int64_t entries, rh_i_array **array)
{
    rh_i_array head = {.dtype = RH_INT64, .label = rh_i_array_label(*array)};
    rh_i_cursor offsets = {.array = *array};
    rh_i_spill spill = {.task = task};
    int64_t entry = 0;
    rh_status status = RH_OK;
    for (int64_t row = -1; status == RH_OK && row < (*array)->rows - 1; row++) {
        int64_t end = 0;
        status = rh_i_cursor_integer(&offsets, &end);
        if (status == RH_OK && (end < entry || end > (row < 0 ? 0 : entries)))
            status = rh_i_fail(RH_ERR_FORMAT, "%s does not rise from 0 to %" PRId64, head.label,
                               entries);
        for (; status == RH_OK && entry < end; entry++)
            status = rh_i_spill_append(&spill, &row, sizeof row);
    }
    rh_i_cursor_free(&offsets);
    return rh_i_spill_finish(&spill, status, &head, array);
}

static rh_status take_indexes(const rh_i_task *task, const char *path,
                              const rh_i_named_list *arrays, rh_i_sparse *matrix)
{
    char format[FORMAT_SIZE + 1] = "";
    rh_status status = read_list(arrays, "format", RH_UINT8, FORMAT_SIZE, format);
    bool is_listed = strcmp(format, "coo") == 0;
    int major = strcmp(format, "csc") == 0;
    if (status == RH_OK && !is_listed && !major && strcmp(format, "csr") != 0)
        return rh_i_fail(RH_ERR_FORMAT,
                         "%s is a sparse matrix, but not CSR, CSC or COO; save its tocsr()", path);
    if (status == RH_OK)
        status = take_list(arrays, is_listed ? "row" : "indptr", RH_INT64, &matrix->indexes[major]);
    if (status == RH_OK)
        status =
            take_list(arrays, is_listed ? "col" : "indices", RH_INT64, &matrix->indexes[!major]);
    if (status == RH_OK && !is_listed)
        status = expand_offsets(task, matrix->values->rows, &matrix->indexes[major]);
    return status;
}

rh_status rh_i_scipy_read(const rh_i_task *task, const char *path, const rh_i_named_list *arrays,
                          rh_i_sparse *matrix)
{
    matrix->extents[0] = -1;
    rh_status status = read_list(arrays, "shape", RH_INT64, 2, matrix->extents);
    if (status == RH_OK && (matrix->extents[0] < 0 || matrix->extents[1] < 0))
        return rh_i_fail(RH_ERR_FORMAT, "%s is a sparse array that is not a matrix", path);
    if (status == RH_OK && rh_i_named_find(arrays, "offsets"))
        return rh_i_fail(RH_ERR_FORMAT, "%s is a matrix of diagonals; save its tocsr()", path);
    const rh_i_named *data = rh_i_named_find(arrays, "data");
    if (status == RH_OK && data && data->array->ndim > 0)
        return rh_i_fail(RH_ERR_FORMAT, "%s is a matrix of blocks; save its tocsr()", path);
    if (status == RH_OK)
        status = take_list(arrays, "data", RH_DTYPE_NONE, &matrix->values);
    if (status == RH_OK)
        status = take_indexes(task, path, arrays, matrix);
    for (int axis = 0; status == RH_OK && axis < 2; axis++)
        status =
            matrix->indexes[axis]->rows == matrix->values->rows
                ? rh_i_view_ids(&matrix->indexes[axis], path, matrix->extents[axis])
                : rh_i_fail(RH_ERR_FORMAT, "the indexes and data of %s differ in length", path);
    return status;
}

rh_status rh_i_sparse_add_edges(rh_i_staging *staging, const char *type, const rh_i_sparse *matrix)
{
    if (!matrix->indexes[0])
        return rh_i_fail(RH_ERR_FORMAT, "%s is a dense matrix; edges need the coordinate format",
                         rh_i_array_label(matrix->values));
    rh_i_input_item edges = {.role = RH_I_ROLE_EDGES,
                             .type = type,
                             .ids = {matrix->indexes[0], matrix->indexes[1]},
                             .extents = {matrix->extents[0], matrix->extents[1]}};
    rh_status status = rh_i_staging_add(staging, edges);
    if (status == RH_OK && matrix->values)
        status = rh_i_staging_add_array(staging, RH_I_ROLE_EDGE_ATTR, type, "edge_weight",
                                        matrix->values);
    if (status != RH_OK)
        return status;
    return rh_i_task_notice(staging->task,
                            "%s: a matrix of %" PRId64 " x %" PRId64 ", whose %" PRId64
                            " entries are edges from row to column%s",
                            rh_i_array_label(edges.ids[0]), edges.extents[0], edges.extents[1],
                            edges.ids[0]->rows, matrix->values ? ", with 'edge_weight'" : "");
}

static rh_status add_to(rh_dtype dtype, void *element, const void *value)
{
    if (rh_i_dtype_value(dtype, element, 0) == 0) {
        memcpy(element, value, rh_dtype_size(dtype));
        return RH_OK;
    }
    double sum = (double)(rh_i_dtype_value(dtype, element, 0) + rh_i_dtype_value(dtype, value, 0));
    return dtype == RH_BOOL ? RH_OK : rh_dtype_convert(RH_FLOAT64, &sum, 1, dtype, element);
}

static rh_status scatter_entry(rh_i_scatter *dense, rh_i_cursor cursors[3])
{
    static const float one = 1;
    const void *value = &one;
    int64_t row = 0;
    int64_t column = 0;
    void *element = NULL;
    rh_status status = rh_i_cursor_integer(&cursors[0], &row);
    if (status == RH_OK)
        status = rh_i_cursor_integer(&cursors[1], &column);
    if (status == RH_OK && cursors[2].array)
        status = rh_i_cursor_next(&cursors[2], &value);
    if (status == RH_OK)
        status = rh_i_scatter_element(dense, row * dense->head.shape[0] + column, &element);
    return status == RH_OK
               ? rh_i_error_prefix(add_to(dense->head.dtype, element, value), dense->head.label)
               : status;
}

rh_status rh_i_sparse_to_dense(const rh_i_task *task, const rh_i_sparse *matrix, rh_i_array **out)
{
    if (!matrix->indexes[0])
        return rh_i_array_replace(out, rh_i_array_share(matrix->values));
    rh_i_array head = {.dtype = matrix->values ? matrix->values->dtype : RH_FLOAT32,
                       .rows = matrix->extents[0],
                       .ndim = 1,
                       .shape = {matrix->extents[1]},
                       .label = rh_i_array_label(matrix->indexes[0])};
    rh_i_cursor cursors[3] = {
        {.array = matrix->indexes[0], .task = task, .stage = "filling a matrix"},
        {.array = matrix->indexes[1]},
        {.array = matrix->values}};
    rh_i_scatter dense;
    rh_status status = rh_i_scatter_begin(task, &head, &dense);
    for (int64_t entry = 0; status == RH_OK && entry < matrix->indexes[0]->rows; entry++)
        status = scatter_entry(&dense, cursors);
    for (size_t i = 0; i < RH_I_COUNT_OF(cursors); i++)
        rh_i_cursor_free(&cursors[i]);
    return rh_i_scatter_finish(&dense, status, out);
}
