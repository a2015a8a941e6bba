#include "ingest/update/attrs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "array/views.h"
#include "base/dtype.h"
#include "ingest/resolve/id_usage.h"
#include "ingest/resolve/resolve.h"
#include "ingest/update/conform.h"

const rh_i_input_item *rh_i_item_named(const rh_i_staging *staging, const rh_i_input_type *type,
                                       rh_i_role role, const char *name)
{
    const rh_i_input_item *item = NULL;
    for (size_t i = 0; (item = rh_i_staging_at(staging, i)); i++)
        if (item->owner == type && item->role == role && strcmp(item->name, name) == 0)
            break;
    return item;
}

/* The first node or edge, from first on, that has no row. */
static int64_t first_gap(const rh_i_coverage *coverage, int64_t first)
{
    while (coverage->ids && rh_i_bit(coverage->has_row, first))
        first++;
    return first;
}

/* A row of attr that is all the value of --fill, for gaps rows from first on. To be freed. */
static rh_status make_filler(const rh_i_staging *staging, const rh_i_input_type *type,
                             rh_i_named *attr, int64_t gaps, int64_t first, void **row)
{
    double fill = 0;
    rh_i_location name;
    if (!rh_i_staging_fill(staging, type->name, attr->name, &fill))
        return rh_i_fail(
            RH_ERR_FORMAT,
            "'%s' has no row for %" PRId64 " %s%s of '%s', such as %s; give them rows, "
            "or a value with --fill %s.%s=NUMBER%s",
            attr->name, gaps, first < type->stored_count ? "" : "new ", rh_i_row_noun(type),
            type->name, rh_i_row_name(type, first, &name), type->name, attr->name,
            first < type->stored_count ? "; --skip-columns leaves a new column out" : "");
    const size_t width = rh_i_array_width(attr->array);
    rh_i_array like = rh_i_array_like(attr->array);
    like.dtype = RH_FLOAT64;
    like.row_bytes = width * sizeof fill;
    double *values = *row = rh_i_alloc(width, sizeof fill);
    for (size_t i = 0; values && i < width; i++)
        values[i] = fill;
    rh_i_named filler = {.array = values ? rh_i_rows_repeated(&like, values, 1) : NULL};
    rh_status status =
        filler.array ? rh_i_conform(staging, type->name, attr, &filler) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_array_read(filler.array, 0, 1, *row);
    rh_i_array_release(&filler.array);
    return status;
}

/* Make *values the whole of attr, whose own array has the stored rows if keeps_stored. */
static rh_status complete(const rh_i_staging *staging, const rh_i_input_type *type,
                          const rh_i_coverage *coverage, bool keeps_stored, rh_i_named *attr,
                          rh_i_array **values)
{
    const int64_t first = keeps_stored ? type->stored_count : 0;
    const int64_t gaps =
        type->count - first - coverage->rows + (keeps_stored ? coverage->stored_rows : 0);
    void *filler = NULL;
    rh_status status =
        gaps > 0 ? make_filler(staging, type, attr, gaps, first_gap(coverage, first), &filler)
                 : RH_OK;
    if (status == RH_OK)
        status = rh_i_rows_complete(staging->task, type, coverage,
                                    keeps_stored ? attr->array : NULL, filler, values);
    free(filler);
    return status == RH_OK ? rh_i_array_replace(&attr->array, rh_i_array_share(*values)) : status;
}

/* The options of an import can be given again, and then change nothing that is stored. */
static rh_status cast_stored(const rh_i_staging *staging, const rh_i_input_type *type,
                             rh_i_named *attr)
{
    const char *name = rh_i_staging_attr_setting(staging, RH_I_CAST, type->name, attr->name);
    if (!name || rh_i_dtype_named(name) == attr->array->dtype)
        return RH_OK;
    if (!rh_i_input_has(staging->input, RH_I_REPLACE))
        return rh_i_fail(RH_ERR_EXISTS, "'%s' of '%s' is stored as %s; --replace lets it become %s",
                         attr->name, type->name, rh_dtype_name(attr->array->dtype), name);
    return rh_i_attr_cast(staging, type->name, attr);
}

rh_status rh_i_attr_carry(const rh_i_staging *staging, const rh_i_input_type *type,
                          rh_i_named *attr)
{
    const int64_t added = type->count - type->stored_count;
    rh_i_staging_fill(staging, type->name, attr->name, &(double){0});
    rh_status status = rh_i_conform_units(staging, type->name, attr, NULL);
    if (status == RH_OK)
        status = cast_stored(staging, type, attr);
    if (status != RH_OK || added == 0)
        return status;
    void *filler = NULL;
    status = make_filler(staging, type, attr, added, type->stored_count, &filler);
    rh_i_array *rows = status == RH_OK ? rh_i_rows_repeated(attr->array, filler, added) : NULL;
    if (status == RH_OK)
        status = rows ? rh_i_view_append(&attr->array, rows) : RH_ERR_NOMEM;
    rh_i_array_release(&rows);
    free(filler);
    return status;
}

static rh_status extend(const rh_i_staging *staging, const rh_i_input_type *type,
                        const rh_i_coverage *coverage, rh_i_named *attr, rh_i_named *given)
{
    if (coverage->rows == 0)
        return rh_i_attr_carry(staging, type, attr);
    rh_status status = rh_i_conform_units(staging, type->name, attr, given);
    if (status == RH_OK)
        status = cast_stored(staging, type, attr);
    if (status == RH_OK)
        status = rh_i_conform(staging, type->name, attr, given);
    return status == RH_OK ? complete(staging, type, coverage, true, attr, &given->array) : status;
}

/* Whole numbers become floats where what fills their gaps is not one. */
static rh_status widen_for_fill(const rh_i_staging *staging, const rh_i_input_type *type,
                                rh_i_named *given)
{
    double fill = 0;
    rh_i_staging_fill(staging, type->name, given->name, &fill);
    const rh_i_array *array = given->array;
    const bool fits = rh_dtype_convert(RH_FLOAT64, &fill, 1, array->dtype, &(int64_t){0}) == RH_OK;
    return fits || given->class_names || (array->time_unit && array->dtype == RH_INT64)
               ? RH_OK
               : rh_i_view_cast(&given->array, RH_FLOAT64, NULL);
}

/* attr is stored, or has just been added. */
static rh_status make_anew(const rh_i_staging *staging, const rh_i_input_type *type,
                           const rh_i_coverage *coverage, rh_i_named *attr, rh_i_named *given)
{
    rh_status status = coverage->rows < type->count ? widen_for_fill(staging, type, given) : RH_OK;
    if (status == RH_OK && attr->class_names && given->class_names) {
        status = rh_i_conform_classes(attr, given);
    } else if (status == RH_OK) {
        rh_i_texts_free(attr->class_names, attr->class_count);
        attr->class_names = NULL;
        attr->class_count = 0;
        status = rh_i_named_copy_classes(attr, (const char *const *)given->class_names,
                                         given->class_count);
    }
    rh_i_array_replace(&attr->array, rh_i_array_share(given->array));
    free(attr->scales);
    attr->scales = NULL;
    if (status == RH_OK)
        status = rh_i_named_copy_scales(attr, given->scales);
    if (status == RH_OK)
        status = complete(staging, type, coverage, false, attr, &given->array);
    return status == RH_OK ? rh_i_attr_cast(staging, type->name, attr) : status;
}

static rh_status replace(const rh_i_staging *staging, const rh_i_input_type *type,
                         const rh_i_coverage *coverage, rh_i_named *attr, rh_i_named *given)
{
    const rh_i_array old = *attr->array;
    const bool had_classes = attr->class_names != NULL;
    rh_status status = make_anew(staging, type, coverage, attr, given);
    if (status == RH_OK && attr->array->dtype != old.dtype &&
        !rh_i_staging_attr_setting(staging, RH_I_CAST, type->name, attr->name))
        status = rh_i_task_notice(
            staging->task, "'%s' of '%s' was %s, and is now %s; --cast chooses its type",
            attr->name, type->name, rh_dtype_name(old.dtype), rh_dtype_name(attr->array->dtype));
    if (status == RH_OK && old.time_unit && !attr->array->time_unit)
        status = rh_i_task_notice(staging->task,
                                  "'%s' of '%s' counted '%s', and now has no unit; --time-unit "
                                  "gives it one",
                                  attr->name, type->name, rh_time_unit_name(old.time_unit));
    if (status == RH_OK && had_classes && !attr->class_names)
        status = rh_i_task_notice(staging->task,
                                  "'%s' of '%s' is now plain numbers, with no names of classes",
                                  attr->name, type->name);
    return status;
}

static rh_status take_rows(const rh_i_staging *staging, rh_i_input_type *type,
                           const rh_i_coverage *coverage, rh_i_named *given)
{
    rh_i_named *attr = rh_i_named_find(&type->attrs, given->name);
    const char *label = rh_i_array_label(given->array);
    /* In a table with no rows, nothing marks a column as one that is always left out. */
    if (!attr && coverage->rows == 0 && type->stored_count > 0)
        return rh_i_task_notice(staging->task, "%s has no rows, so '%s' is not added", label,
                                given->name);
    if (!attr) {
        rh_status status = rh_i_named_add(&type->attrs, given->name, given->array);
        return status == RH_OK ? make_anew(staging, type, coverage,
                                           &type->attrs.items[type->attrs.count - 1], given)
                               : rh_i_error_prefix(status, label);
    }
    if (coverage->stored_rows > 0 && !rh_i_input_has(staging->input, RH_I_REPLACE))
        return rh_i_fail(RH_ERR_EXISTS,
                         "%s has rows for %" PRId64 " %s of '%s' that have '%s' already; --replace "
                         "replaces those",
                         label, coverage->stored_rows, rh_i_row_noun(type), type->name, attr->name);
    return coverage->rows == type->count && rh_i_input_has(staging->input, RH_I_REPLACE)
               ? replace(staging, type, coverage, attr, given)
               : extend(staging, type, coverage, attr, given);
}

rh_status rh_i_attr_update(const rh_i_staging *staging, rh_i_input_type *type,
                           const rh_i_named *given, const rh_i_coverage *coverage)
{
    rh_i_named own = *given;
    own.array = rh_i_array_share(given->array);
    rh_status status = take_rows(staging, type, coverage, &own);
    rh_i_array_release(&own.array);
    return status;
}

rh_status rh_i_attr_update_from(const rh_i_staging *staging, const rh_i_input_item *item,
                                const rh_i_coverage *coverage)
{
    if (rh_i_item_named(staging, item->owner, item->role, item->name) != item)
        return rh_i_fail(RH_ERR_EXISTS, "%s: '%s' is given twice", rh_i_array_label(item->values),
                         item->name);
    const rh_i_named given = {(char *)item->name, item->values, item->class_count,
                              item->class_names, NULL};
    return rh_i_attr_update(staging, item->owner, &given, coverage);
}
