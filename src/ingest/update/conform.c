#include "ingest/update/conform.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "array/quantize.h"
#include "array/views.h"
#include "base/dtype.h"
#include "base/time_unit.h"
#include "ingest/text/value.h"

typedef struct converted converted;

/* Writes the element of the view for one of its base, in which NaT is NaN. */
typedef rh_status (*element_fn)(const converted *view, long double value, size_t column, void *out);

struct converted {
    rh_i_array head;
    element_fn convert;
    int64_t class_count;
    double fill; /* What a table's reader has put for missing times, or NaN. */
    float scales[];
};

static rh_status convert_block(converted *view, int64_t first, size_t count, const void *in,
                               char *out)
{
    const rh_i_array *base = view->head.base;
    const size_t width = rh_i_array_width(base);
    const size_t size = rh_dtype_size(view->head.dtype);
    for (size_t i = 0; i < count * width; i++) {
        long double value = rh_i_time_value(base->dtype, base->time_unit, in, i);
        rh_status status = view->convert(view, value, i % width, out + i * size);
        rh_i_location place;
        if (status != RH_OK)
            return rh_i_error_prefix(
                status, rh_i_array_locate(&view->head, first + (int64_t)(i / width), &place));
    }
    return RH_OK;
}

static rh_status read_converted(rh_i_array *array, int64_t first, size_t count, void *out)
{
    const size_t step = rh_i_min(count, rh_i_divide_up(RH_I_BLOCK_BYTES, array->base->row_bytes));
    void *in = rh_i_alloc_aligned(step, array->base->row_bytes);
    rh_status status = in ? RH_OK : RH_ERR_NOMEM;
    for (size_t done = 0; status == RH_OK && done < count; done += step) {
        const size_t rows = rh_i_min(step, count - done);
        status = rh_i_array_read(array->base, first + (int64_t)done, rows, in);
        if (status == RH_OK)
            status = convert_block((converted *)array, first + (int64_t)done, rows, in,
                                   (char *)out + done * array->row_bytes);
    }
    free(in);
    return status;
}

static rh_status view_converted(rh_i_array **array, const rh_i_named *stored, rh_dtype dtype,
                                element_fn convert)
{
    const size_t scale_bytes = stored->scales ? stored->array->row_bytes * sizeof(float) : 0;
    rh_i_array head = rh_i_array_like(*array);
    head.dtype = dtype;
    head.time_unit = stored->array->time_unit;
    head.base = *array;
    head.read = read_converted;
    converted *view = rh_i_array_create(&head, sizeof *view + scale_bytes);
    if (!view)
        return RH_ERR_NOMEM;
    view->convert = convert;
    view->fill = NAN;
    view->class_count = stored->class_count;
    if (stored->scales)
        memcpy(view->scales, stored->scales, scale_bytes);
    return rh_i_array_replace(array, &view->head);
}

static rh_status to_class(const converted *view, long double value, size_t column, void *out)
{
    (void)column;
    value = isnan(value) ? -1 : value;
    if (value < -1 || value >= view->class_count || value != floorl(value))
        return rh_i_fail(RH_ERR_RANGE,
                         "%Lg is not -1 or the number of one of the %" PRId64 " stored classes",
                         value, view->class_count);
    *(int64_t *)out = (int64_t)value;
    return RH_OK;
}

static rh_status to_time(const converted *view, long double value, size_t column, void *out)
{
    (void)column;
    const rh_time_unit to = view->head.time_unit;
    const rh_time_unit from = view->head.base->time_unit ? view->head.base->time_unit : to;
    const bool whole = view->head.dtype == RH_INT64;
    const rh_i_nanoseconds time = isfinite(value) ? rh_i_time_to_nanoseconds(value, from) : 0;
    const long double count = isfinite(value) ? rh_i_time_from_nanoseconds(time, to, whole) : value;
    if (!whole)
        *(double *)out = (double)count;
    else if (isnan(count))
        *(int64_t *)out = INT64_MIN;
    else if (fabsl(count) <= INT64_MAX && rh_i_time_to_nanoseconds(count, to) == time)
        *(int64_t *)out = (int64_t)count;
    else
        return rh_i_fail(RH_ERR_RANGE,
                         "the time %.19Lg, which counts '%s', is no whole int64 count of '%s', as "
                         "the stored ones are",
                         value, rh_time_unit_name(from), rh_time_unit_name(to));
    return RH_OK;
}

/* For times with no unit, which could be milliseconds or a spreadsheet's days. */
static rh_status to_missing(const converted *view, long double value, size_t column, void *out)
{
    (void)column;
    *(double *)out = NAN;
    if (isnan(value) || value == view->fill)
        return RH_OK;
    return rh_i_fail(RH_ERR_FORMAT,
                     "%.19Lg is a plain number, but the stored times count '%s'; give dates, or "
                     "say what it counts with --time-unit NAME=UNIT",
                     value, rh_time_unit_name(view->head.time_unit));
}

static rh_status to_qint8(const converted *view, long double value, size_t column, void *out)
{
    const double scale = view->scales[column];
    if (fabsl(value) >= (RH_I_QINT8_MOST + 0.5) * scale)
        return rh_i_fail(RH_ERR_RANGE,
                         "%Lg is beyond %g, where column %zu of the stored qint8 ends; with "
                         "--replace, give all the rows again, or --cast to a wider type",
                         value, RH_I_QINT8_MOST * scale, column);
    *(int8_t *)out = rh_i_qint8_code((double)value, view->scales[column]);
    return RH_OK;
}

/* The number among the classes of stored of each of given's. stored has room for them all. */
static rh_status number_classes(rh_i_named *stored, const rh_i_named *given, int64_t *numbers)
{
    rh_i_dictionary names = {0};
    rh_status status = RH_OK;
    for (int64_t i = 0; status == RH_OK && i < stored->class_count; i++)
        status = rh_i_dictionary_add(&names, stored->class_names[i], strlen(stored->class_names[i]),
                                     &(int64_t){0});
    for (int64_t i = 0; status == RH_OK && i < given->class_count; i++) {
        const char *name = given->class_names[i];
        status = rh_i_dictionary_add(&names, name, strlen(name), &numbers[i]);
        if (status != RH_OK || numbers[i] < stored->class_count)
            continue;
        if ((stored->class_names[stored->class_count] = rh_i_copy_text(name)))
            stored->class_count++;
        else
            status = RH_ERR_NOMEM;
    }
    rh_i_dictionary_free(&names);
    return status;
}

rh_status rh_i_conform_classes(rh_i_named *stored, rh_i_named *given)
{
    char **names = rh_i_alloc((size_t)(stored->class_count + given->class_count), sizeof *names);
    if (!names)
        return RH_ERR_NOMEM;
    memcpy(names, stored->class_names, (size_t)stored->class_count * sizeof *names);
    free(stored->class_names);
    stored->class_names = names;
    int64_t *numbers = rh_i_alloc((size_t)given->class_count, sizeof *numbers);
    rh_status status = numbers ? number_classes(stored, given, numbers) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_view_cast(&given->array, RH_INT64, NULL);
    if (status == RH_OK)
        status = rh_i_view_renumbered(&given->array, numbers, (size_t)given->class_count);
    free(numbers);
    return status;
}

/* A column whose few rows all look like numbers is read as numbers, though they may be names. */
static rh_status take_class_numbers(const rh_i_named *stored, rh_i_named *given)
{
    for (int64_t i = 0; given->name && i < stored->class_count; i++) {
        const rh_i_bytes name = {stored->class_names[i], strlen(stored->class_names[i])};
        if (rh_i_value_read(name, &(rh_i_style){.mark = '.'}).kind == RH_I_NUMBER)
            return rh_i_fail(RH_ERR_FORMAT,
                             "%s: the values of '%s' could be numbers of classes, or names such as "
                             "the stored '%s'; give names, in a table with --text-columns",
                             rh_i_array_label(given->array), stored->name, name.data);
    }
    return view_converted(&given->array, stored, RH_INT64, to_class);
}

rh_status rh_i_conform_units(const rh_i_staging *staging, const char *type, rh_i_named *stored,
                             rh_i_named *given)
{
    const char *said = rh_i_staging_attr_setting(staging, RH_I_TIME_UNIT, type, stored->name);
    const rh_time_unit unit = said ? rh_i_time_unit_named(said) : RH_UNIT_NONE;
    rh_status status = RH_OK;
    if (said && stored->class_names)
        return rh_i_fail(RH_ERR_ARGUMENT, "--time-unit names '%s' of '%s', which holds text",
                         stored->name, type);
    if (said && !stored->array->time_unit)
        status = rh_i_view_time_unit(&stored->array, unit);
    if (status == RH_OK && said && given && !given->array->time_unit)
        status = rh_i_view_time_unit(&given->array, unit);
    const rh_time_unit own = stored->array->time_unit;
    const rh_time_unit other = given ? given->array->time_unit : own;
    if (status == RH_OK && said && own != unit && other != unit)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "--time-unit says that '%s' of '%s' counts '%s', but it counts '%s'",
                         stored->name, type, said, rh_time_unit_name(own));
    if (status != RH_OK || !given || !own == !other)
        return status;
    if (other)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "%s has times that count '%s', but the stored '%s' of '%s' has no unit; "
                         "say what that counts with --time-unit %s=UNIT",
                         rh_i_array_label(given->array), rh_time_unit_name(other), stored->name,
                         type, stored->name);
    status = view_converted(&given->array, stored, RH_FLOAT64, to_missing);
    double fill = 0;
    if (status == RH_OK && rh_i_staging_fill(staging, type, stored->name, &fill))
        ((converted *)given->array)->fill = fill;
    return status;
}

static rh_status read_base(rh_i_array *array, int64_t first, size_t count, void *out)
{
    return rh_i_array_read(array->base, first, count, out);
}

/* A single value is the same with any number of dimensions. */
static rh_status match_shape(const rh_i_named *stored, const char *type, rh_i_array **array)
{
    const rh_i_array *wanted = stored->array;
    const rh_i_array *own = *array;
    if (own->ndim == wanted->ndim &&
        memcmp(own->shape, wanted->shape, (size_t)own->ndim * sizeof *own->shape) == 0)
        return RH_OK;
    if (rh_i_array_width(own) != 1 || rh_i_array_width(wanted) != 1)
        return rh_i_fail(RH_ERR_FORMAT,
                         "the rows of %s, of %zu values, differ in shape from those of '%s' of "
                         "'%s', of %zu",
                         rh_i_array_label(own), rh_i_array_width(own), stored->name, type,
                         rh_i_array_width(wanted));
    rh_i_array head = rh_i_array_like(own);
    head.ndim = wanted->ndim;
    memcpy(head.shape, wanted->shape, sizeof head.shape);
    head.base = *array;
    head.read = read_base;
    return rh_i_array_replace(array, rh_i_array_create(&head, sizeof head));
}

/* Only the conversion of times turns NaN into NaT. */
static bool needs_time_conversion(const rh_i_array *stored, const rh_i_array *given)
{
    return stored->time_unit != RH_UNIT_NONE &&
           ((given->time_unit != RH_UNIT_NONE && given->time_unit != stored->time_unit) ||
            (stored->dtype == RH_INT64 && rh_i_dtype_is_float(given->dtype)));
}

typedef struct narrowed {
    rh_i_array head;
    char name[];
} narrowed;

static rh_status read_narrowed(rh_i_array *array, int64_t first, size_t count, void *out)
{
    const rh_status status = rh_i_array_read(array->base, first, count, out);
    const char *name = ((narrowed *)array)->name;
    if (status != RH_ERR_RANGE)
        return status;
    return rh_i_fail(status, "%s; '%s' is stored so, and --cast %s=DTYPE --replace widens it",
                     rh_last_error(), name, name);
}

/* The first rows chose the stored type, and later ones often need a wider. */
static rh_status cast_to_stored(const rh_i_named *stored, const double *fill, rh_i_array **array)
{
    const bool is_plain = (*array)->read != read_converted;
    rh_status status = rh_i_view_cast(array, stored->array->dtype, fill);
    if (status != RH_OK || !is_plain)
        return status;
    rh_i_array head = rh_i_array_like(*array);
    head.base = *array;
    head.read = read_narrowed;
    const size_t name_bytes = strlen(stored->name) + 1;
    narrowed *view = rh_i_array_create(&head, sizeof *view + name_bytes);
    if (view)
        memcpy(view->name, stored->name, name_bytes);
    return rh_i_array_replace(array, (rh_i_array *)view);
}

static rh_status match_elements(const rh_i_staging *staging, const rh_i_named *stored,
                                const double *fill, rh_i_array **array)
{
    const rh_dtype dtype = stored->array->dtype;
    rh_status status = RH_OK;
    if (needs_time_conversion(stored->array, *array))
        status = view_converted(array, stored, rh_i_dtype_is_float(dtype) ? RH_FLOAT64 : RH_INT64,
                                to_time);
    if (status == RH_OK && dtype == RH_FLOAT8_E4M3FN)
        return rh_i_quantize(staging->task, stored->name, dtype, fill, array, &(float *){NULL});
    if (status == RH_OK && dtype != RH_QINT8)
        return cast_to_stored(stored, fill, array);
    if (status == RH_OK)
        status = rh_i_view_cast(array, RH_FLOAT64, fill);
    return status == RH_OK ? view_converted(array, stored, dtype, to_qint8) : status;
}

rh_status rh_i_conform(const rh_i_staging *staging, const char *type, rh_i_named *stored,
                       rh_i_named *given)
{
    double fill = 0;
    const bool fills = rh_i_staging_fill(staging, type, stored->name, &fill);
    if (given->class_names && !stored->class_names)
        return rh_i_fail(RH_ERR_FORMAT,
                         "%s has text for '%s' of '%s', such as '%s', but the stored "
                         "values are numbers",
                         rh_i_array_label(given->array), stored->name, type,
                         given->class_count > 0 ? given->class_names[0] : "");
    rh_status status = match_shape(stored, type, &given->array);
    if (status == RH_OK && rh_i_dtype_is_narrow(given->array->dtype))
        status = rh_i_dequantize(&given->array, given->scales);
    if (status == RH_OK && stored->class_names)
        status = given->class_names ? rh_i_conform_classes(stored, given)
                                    : take_class_numbers(stored, given);
    return status == RH_OK ? match_elements(staging, stored, fills ? &fill : NULL, &given->array)
                           : status;
}
