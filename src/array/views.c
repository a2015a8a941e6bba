#include "array/views.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "array/task.h"
#include "base/dtype.h"
#include "base/time_unit.h"

typedef struct view view;

/* Makes count rows of a view from those of its base, which it may change. */
typedef rh_status (*convert_fn)(view *self, int64_t first, size_t count, void *in, void *out);

struct view {
    rh_i_array head;
    convert_fn convert;
    int64_t index; /* A row or column of the base, or a count of nodes. */
    bool fills;
    double fill;
    void *held; /* The name of a node type, or a list of numbers. */
    rh_i_array *second;
};

static void close_view(rh_i_array *array)
{
    free(((view *)array)->held);
    rh_i_array_release(&((view *)array)->second);
}

/* Put a copy of model over *array. */
static rh_status install(rh_i_array **array, view model)
{
    model.head.base = *array;
    model.head.close = close_view;
    view *made = rh_i_array_create(&model.head, sizeof *made);
    if (!made) {
        close_view(&model.head);
        return RH_ERR_NOMEM;
    }
    model.head = made->head;
    *made = model;
    return rh_i_array_replace(array, &made->head);
}

static rh_status read_converted(rh_i_array *array, int64_t first, size_t count, void *out)
{
    view *self = (view *)array;
    size_t in_bytes = array->base->row_bytes;
    size_t step = rh_i_min(count, rh_i_divide_up(RH_I_BLOCK_BYTES, in_bytes));
    void *in = rh_i_alloc_aligned(step, in_bytes);
    rh_status status = in ? RH_OK : RH_ERR_NOMEM;
    for (size_t done = 0; status == RH_OK && done < count; done += step) {
        size_t rows = rh_i_min(step, count - done);
        int64_t from = first + (int64_t)done;
        status = rh_i_array_read(array->base, from, rows, in);
        if (status == RH_OK)
            status = self->convert(self, from, rows, in, (char *)out + done * array->row_bytes);
    }
    free(in);
    return status;
}

static rh_status pick_column(view *self, int64_t first, size_t count, void *in, void *out)
{
    (void)first;
    size_t size = self->head.row_bytes;
    const char *from = (const char *)in + (size_t)self->index * size;
    for (size_t i = 0; i < count; i++, from += self->head.base->row_bytes)
        if (size == sizeof(int64_t))
            memcpy((int64_t *)out + i, from, sizeof(int64_t));
        else
            memcpy((char *)out + i * size, from, size);
    return RH_OK;
}

rh_status rh_i_view_column(rh_i_array **array, int column)
{
    rh_i_array head = {.dtype = (*array)->dtype,
                       .rows = (*array)->rows,
                       .time_unit = (*array)->time_unit,
                       .read = read_converted};
    return install(array, (view){.head = head, .convert = pick_column, .index = column});
}

static rh_status read_row(rh_i_array *array, int64_t first, size_t count, void *out)
{
    rh_i_array *base = array->base;
    int64_t index = ((view *)array)->index;
    if (base->read_within)
        return base->read_within(base, index, first, count, out);
    char *row = rh_i_alloc_aligned(base->row_bytes, 1);
    rh_status status = row ? rh_i_array_read(base, index, 1, row) : RH_ERR_NOMEM;
    if (status == RH_OK)
        memcpy(out, row + (size_t)first * array->row_bytes, count * array->row_bytes);
    free(row);
    return status;
}

static void locate_in_row(rh_i_array *array, int64_t row, rh_i_location *place)
{
    (void)row;
    if (array->base->locate)
        array->base->locate(array->base, ((view *)array)->index, place);
}

static rh_status view_row(rh_i_array **array, int row)
{
    rh_i_array head = {.dtype = (*array)->dtype,
                       .rows = (*array)->shape[0],
                       .time_unit = (*array)->time_unit,
                       .read = read_row,
                       .locate = locate_in_row};
    return install(array, (view){.head = head, .index = row});
}

static rh_status read_rows(rh_i_array *array, int64_t first, size_t count, void *out)
{
    return rh_i_array_read(array->base, ((view *)array)->index + first, count, out);
}

static void locate_in_rows(rh_i_array *array, int64_t row, rh_i_location *place)
{
    rh_i_array_locate(array->base, ((view *)array)->index + row, place);
}

rh_status rh_i_view_rows(rh_i_array **array, int64_t first, int64_t count)
{
    view model = {.head = rh_i_array_like(*array), .index = first};
    model.head.rows = count;
    model.head.read = read_rows;
    model.head.locate = locate_in_rows;
    return install(array, model);
}

static rh_status fail_shape(const rh_i_array *array, const char *wanted)
{
    if (array->ndim != 1)
        return rh_i_fail(RH_ERR_FORMAT, "%s must be %s, but is %d-dimensional",
                         rh_i_array_label(array), wanted, array->ndim + !array->is_scalar);
    return rh_i_fail(RH_ERR_FORMAT, "%s must be %s, but is %" PRId64 " x %" PRId64,
                     rh_i_array_label(array), wanted, array->rows, array->shape[0]);
}

rh_status rh_i_view_flat(rh_i_array **array)
{
    const rh_i_array *base = *array;
    if (base->ndim == 0)
        return RH_OK;
    if (rh_i_array_width(base) == 1)
        return rh_i_view_column(array, 0);
    return base->ndim == 1 && base->rows == 1 ? view_row(array, 0)
                                              : fail_shape(base, "a plain list of numbers");
}

rh_status rh_i_view_end(rh_i_array **array, int end)
{
    const rh_i_array *base = *array;
    if (base->ndim == 1 && base->rows == 2)
        return view_row(array, end);
    if (base->ndim == 1 && base->shape[0] == 2)
        return rh_i_view_column(array, end);
    return base->ndim == 0 && base->rows == 0 ? RH_OK : fail_shape(base, "2 x E or E x 2");
}

static long double base_value(const view *self, const void *in, size_t index)
{
    return rh_i_time_value(self->head.base->dtype, self->head.base->time_unit, in, index);
}

static rh_status cast_value(const view *self, const void *in, size_t index, void *out)
{
    rh_dtype from = self->head.base->dtype;
    rh_dtype to = self->head.dtype;
    long double value = base_value(self, in, index);
    if (isnan(value) && self->fills && !isnan(self->fill))
        return rh_dtype_convert(RH_FLOAT64, &self->fill, 1, to, out);
    if (isnan(value) && (self->fills || from == RH_INT64) && from != to)
        return rh_dtype_convert(RH_FLOAT64, &(double){NAN}, 1, to, out);
    rh_status status =
        rh_dtype_convert(from, (const char *)in + index * rh_dtype_size(from), 1, to, out);
    if (status == RH_OK && isfinite(value) && isinf(rh_i_dtype_value(to, out, 0)))
        return rh_i_fail(RH_ERR_RANGE, "%s cannot hold the value %Lg", rh_dtype_name(to), value);
    return status;
}

/* The common cases, at the speed of memory. False if each value must be looked at. */
static bool cast_quickly(const view *self, const void *in, size_t count, void *out)
{
    rh_dtype from = self->head.base->dtype;
    rh_dtype to = self->head.dtype;
    bool is_finite = true;
    if (from == RH_INT64 && self->head.time_unit != RH_UNIT_NONE)
        return false;
    if (from == RH_INT32 && to == RH_INT64) {
        for (size_t i = 0; i < count; i++)
            ((int64_t *)out)[i] = ((const int32_t *)in)[i];
        return true;
    }
    if (from == RH_UINT32 && to == RH_INT64) {
        for (size_t i = 0; i < count; i++)
            ((int64_t *)out)[i] = ((const uint32_t *)in)[i];
        return true;
    }
    if (from == RH_FLOAT64 && to == RH_FLOAT32) {
        for (size_t i = 0; i < count; i++) {
            ((float *)out)[i] = (float)((const double *)in)[i];
            is_finite &= isfinite(((float *)out)[i]) != 0;
        }
        return is_finite;
    }
    if (to == RH_FLOAT16 || to == RH_BFLOAT16) {
        uint16_t exponent = to == RH_FLOAT16 ? 0x7c00 : 0x7f80;
        rh_dtype_convert(from, in, count, to, out);
        for (size_t i = 0; i < count; i++)
            is_finite &= (((uint16_t *)out)[i] & exponent) != exponent;
        return is_finite;
    }
    if (to == RH_FLOAT8_E4M3FN) {
        if (from != RH_FLOAT32 || self->fills)
            return false;
        for (size_t i = 0; i < count; i++)
            is_finite &= rh_i_float8_bits(((const float *)in)[i], (uint8_t *)out + i);
        return is_finite;
    }
    return !rh_i_dtype_is_float(to) && rh_dtype_convert(from, in, count, to, out) == RH_OK;
}

static rh_status cast_rows(view *self, int64_t first, size_t count, void *in, void *out)
{
    size_t width = rh_i_array_width(&self->head);
    size_t size = rh_dtype_size(self->head.dtype);
    if (cast_quickly(self, in, count * width, out))
        return RH_OK;
    for (size_t i = 0; i < count * width; i++) {
        rh_status status = cast_value(self, in, i, (char *)out + i * size);
        if (status == RH_OK)
            continue;
        rh_i_failure failure;
        rh_i_location place;
        rh_i_failure_keep(&failure, status);
        bool is_missing = isnan(base_value(self, in, i));
        return rh_i_fail(status, "%s: %s%s",
                         rh_i_array_locate(&self->head, first + (int64_t)(i / width), &place),
                         failure.message, is_missing ? "; --fill replaces NaN in attributes" : "");
    }
    return RH_OK;
}

rh_status rh_i_view_cast(rh_i_array **array, rh_dtype dtype, const double *fill)
{
    if ((*array)->dtype == dtype && !fill)
        return RH_OK;
    view model = {.head = rh_i_array_like(*array), .convert = cast_rows, .fills = fill != NULL};
    model.head.dtype = dtype;
    model.head.read = read_converted;
    model.fill = fill ? *fill : 0;
    return install(array, model);
}

static rh_status read_base(rh_i_array *array, int64_t first, size_t count, void *out)
{
    return rh_i_array_read(array->base, first, count, out);
}

rh_status rh_i_view_time_unit(rh_i_array **array, rh_time_unit unit)
{
    view model = {.head = rh_i_array_like(*array)};
    model.head.time_unit = unit;
    model.head.read = read_base;
    return install(array, model);
}

rh_status rh_i_view_matrix(rh_i_array **array)
{
    if ((*array)->ndim > 0)
        return RH_OK;
    view model = {.head = rh_i_array_like(*array)};
    model.head.ndim = 1;
    model.head.shape[0] = 1;
    model.head.read = read_base;
    return install(array, model);
}

static rh_status read_from_first(rh_i_array *array, int64_t first, size_t count, void *out)
{
    int64_t first_id = ((view *)array)->index;
    int64_t *ids = out;
    rh_status status = rh_i_array_read(array->base, first, count, out);
    rh_i_location place;
    for (size_t i = 0; status == RH_OK && i < count; ids[i++] -= first_id)
        if (ids[i] < first_id)
            return rh_i_fail(RH_ERR_RANGE, "%s: the id %" PRId64 " is below --first-id %" PRId64,
                             rh_i_array_locate(array, first + (int64_t)i, &place), ids[i],
                             first_id);
    return status;
}

rh_status rh_i_view_from_first(rh_i_array **array, int64_t first_id)
{
    rh_status status = rh_i_view_cast(array, RH_INT64, NULL);
    if (status != RH_OK)
        return status;
    view model = {.head = rh_i_array_like(*array), .index = first_id};
    model.head.read = read_from_first;
    return install(array, model);
}

int64_t rh_i_view_first_id(const rh_i_array *array)
{
    while (array && array->read != read_from_first)
        array = array->base;
    return array ? ((const view *)array)->index : 0;
}

static rh_status read_ids(rh_i_array *array, int64_t first, size_t count, void *out)
{
    const view *self = (view *)array;
    const int64_t *ids = out;
    rh_status status = rh_i_array_read(array->base, first, count, out);
    for (size_t i = 0; status == RH_OK && i < count; i++)
        if ((uint64_t)ids[i] >= (uint64_t)self->index) {
            rh_i_location place;
            int64_t first_id = rh_i_view_first_id(array);
            return rh_i_fail(
                RH_ERR_RANGE,
                "%s: the id %" PRId64 " is not a row number of '%s', which has %" PRId64
                " nodes, counted from %" PRId64 "; %s",
                rh_i_array_locate(array, first + (int64_t)i, &place), ids[i] + first_id,
                (const char *)self->held, self->index, first_id,
                ids[i] == self->index && first_id == 0 ? "ids that start at 1 need --first-id 1"
                                                       : "--keys numbers other ids");
        }
    return status;
}

rh_status rh_i_view_ids(rh_i_array **array, const char *type, int64_t count)
{
    rh_status status = rh_i_view_cast(array, RH_INT64, NULL);
    if (status != RH_OK)
        return status;
    view model = {.head = rh_i_array_like(*array), .index = count, .held = rh_i_copy_text(type)};
    model.head.read = read_ids;
    return model.held ? install(array, model) : RH_ERR_NOMEM;
}

static rh_status read_renumbered(rh_i_array *array, int64_t first, size_t count, void *out)
{
    const int64_t *numbers = ((view *)array)->held;
    rh_status status = rh_i_array_read(array->base, first, count, out);
    for (int64_t *value = out; status == RH_OK && value < (int64_t *)out + count; value++)
        if (*value >= 0)
            *value = numbers[*value];
    return status;
}

rh_status rh_i_view_renumbered(rh_i_array **array, const int64_t *numbers, size_t count)
{
    view model = {.head = rh_i_array_like(*array),
                  .held = rh_i_copy(numbers, count, sizeof *numbers)};
    model.head.read = read_renumbered;
    return model.held ? install(array, model) : RH_ERR_NOMEM;
}

static rh_status read_both(rh_i_array *array, int64_t first, size_t count, void *out)
{
    int64_t border = array->base->rows;
    size_t early = first < border ? rh_i_min(count, (size_t)(border - first)) : 0;
    rh_status status = rh_i_array_read(array->base, first, early, out);
    return status == RH_OK
               ? rh_i_array_read(((view *)array)->second, first + (int64_t)early - border,
                                 count - early, (char *)out + early * array->row_bytes)
               : status;
}

static void locate_in_both(rh_i_array *array, int64_t row, rh_i_location *place)
{
    int64_t border = array->base->rows;
    if (row < border)
        rh_i_array_locate(array->base, row, place);
    else
        rh_i_array_locate(((view *)array)->second, row - border, place);
}

rh_status rh_i_view_append(rh_i_array **array, rh_i_array *more)
{
    const rh_i_array *base = *array;
    if (!base)
        return rh_i_array_replace(array, rh_i_array_share(more));
    if (base->dtype != more->dtype || base->ndim != more->ndim ||
        memcmp(base->shape, more->shape, (size_t)base->ndim * sizeof *base->shape) != 0)
        return rh_i_fail(RH_ERR_FORMAT, "the rows of %s differ in type or shape from those of %s",
                         rh_i_array_label(more), rh_i_array_label(base));
    if (base->time_unit && more->time_unit && base->time_unit != more->time_unit)
        return rh_i_fail(RH_ERR_FORMAT, "the times of %s count '%s', but those of %s count '%s'",
                         rh_i_array_label(more), rh_time_unit_name(more->time_unit),
                         rh_i_array_label(base), rh_time_unit_name(base->time_unit));
    view model = {.head = rh_i_array_like(base), .second = rh_i_array_share(more)};
    if (!base->time_unit)
        model.head.time_unit = more->time_unit;
    model.head.rows += more->rows;
    model.head.read = read_both;
    model.head.locate = locate_in_both;
    return install(array, model);
}

/* An array of RH_INT64 or RH_FLOAT64 whose elements are all the same. */
typedef struct constant {
    rh_i_array head;
    int64_t bits;
} constant;

static rh_status read_constant(rh_i_array *array, int64_t first, size_t count, void *out)
{
    (void)first;
    for (size_t i = 0; i < count * rh_i_array_width(array); i++)
        memcpy((int64_t *)out + i, &((constant *)array)->bits, sizeof(int64_t));
    return RH_OK;
}

static rh_status pad(rh_i_array **values, double value, int64_t rows, bool is_before)
{
    rh_i_array head = rh_i_array_like(*values);
    head.rows = rows;
    head.label = rh_i_array_label(*values);
    head.read = read_constant;
    constant *blanks = rh_i_array_create(&head, sizeof *blanks);
    rh_i_array *padded = (rh_i_array *)blanks;
    rh_status status =
        blanks ? rh_dtype_convert(RH_FLOAT64, &value, 1, head.dtype, &blanks->bits) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = is_before ? rh_i_view_append(&padded, *values) : rh_i_view_append(values, padded);
    if (status == RH_OK && is_before)
        status = rh_i_array_replace(values, rh_i_array_share(padded));
    rh_i_array_release(&padded);
    return status;
}

rh_status rh_i_view_padded(rh_i_array **array, double value, const int64_t rows[2])
{
    rh_status status = RH_OK;
    for (int end = 0; status == RH_OK && end < 2; end++)
        if (rows[end] > 0)
            status = pad(array, value, rows[end], end == 0);
    return status;
}

rh_status rh_i_view_first_rows(rh_i_array **array, int64_t count)
{
    rh_i_array *first = *array;
    while (first->read == read_both && first->base->rows >= count &&
           first->base->time_unit == first->time_unit)
        first = first->base;
    rh_status status = rh_i_array_replace(array, rh_i_array_share(first));
    return first->rows > count ? rh_i_view_rows(array, 0, count) : status;
}
