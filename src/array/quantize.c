#include "array/quantize.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "array/cursor.h"
#include "array/views.h"
#include "base/dtype.h"

/* Either direction: one of head and its base is narrow, and the other floating. */
typedef struct scaled_view {
    rh_i_array head;
    float scales[]; /* By column. */
} scaled_view;

/* What reading the array beforehand finds. */
typedef struct survey {
    rh_i_array *array; /* Of RH_FLOAT32 or RH_FLOAT64. */
    rh_dtype dtype;
    float *greatest; /* By column. NULL once the scales are known. */
    const float *scales;
    int64_t nonzero, lost;
} survey;

static double value_at(rh_dtype dtype, const void *values, size_t index)
{
    return dtype == RH_FLOAT32 ? ((const float *)values)[index] : ((const double *)values)[index];
}

static rh_status too_large(const survey *found, int64_t row, size_t column, double value)
{
    rh_i_location place;
    return rh_i_fail(RH_ERR_RANGE, "%s, column %zu: %s cannot hold the value %g%s",
                     rh_i_array_locate(found->array, row, &place), column,
                     rh_dtype_name(found->dtype), value,
                     fabs(value) > FLT_MAX ? "" : "; it ends at 448, and qint8 takes any range");
}

static rh_status survey_block(void *user, const rh_i_row_block *block)
{
    survey *found = user;
    const size_t width = rh_i_array_width(found->array);
    const double limit = found->dtype == RH_QINT8 ? FLT_MAX : RH_I_FLOAT8_LIMIT;
    for (size_t row = 0; row < block->count; row++) {
        for (size_t column = 0; column < width; column++) {
            double value = value_at(found->array->dtype, block->rows[0], row * width + column);
            double size = fabs(value);
            if (size > limit)
                return too_large(found, block->first + (int64_t)row, column, value);
            if (found->greatest) {
                if (size > found->greatest[column])
                    found->greatest[column] = (float)size;
                continue;
            }
            double step = found->scales ? found->scales[column] : RH_I_FLOAT8_LEAST;
            found->nonzero += size > 0;
            found->lost += size > 0 && size <= step / 2;
        }
    }
    return RH_OK;
}

static rh_status run_survey(const rh_i_task *task, const char *stage, survey *found)
{
    rh_i_progress progress = {.task = task};
    rh_status status = rh_i_progress_start(&progress, stage, found->array->rows);
    return status == RH_OK ? rh_i_walk_share(&progress, 1, found->array, NULL, survey_block, found)
                           : status;
}

/* Floats that are not negative are in the order of their bits. */
static rh_status reduce_greatest(rh_i_group *group, rh_status status, float *greatest, size_t width)
{
    int64_t *bits = status == RH_OK ? rh_i_alloc(width, sizeof *bits) : NULL;
    if (!bits)
        return status == RH_OK ? RH_ERR_NOMEM : status;
    for (size_t column = 0; column < width; column++)
        memcpy(&bits[column], &greatest[column], sizeof *greatest); /* Little-endian. */
    status = rh_i_group_all_reduce(group, status, RH_I_MAX, bits, width);
    for (size_t column = 0; column < width; column++)
        memcpy(&greatest[column], &bits[column], sizeof *greatest);
    free(bits);
    return status;
}

static rh_status choose_scales(const rh_i_task *task, survey *found, float **scales)
{
    size_t width = rh_i_array_width(found->array);
    found->greatest = *scales = rh_i_alloc(width, sizeof **scales);
    rh_status status = *scales ? run_survey(task, "choosing scales", found) : RH_ERR_NOMEM;
    status = reduce_greatest(task->group, status, *scales, width);
    for (size_t column = 0; status == RH_OK && column < width; column++)
        (*scales)[column] = rh_i_qint8_scale((*scales)[column]);
    found->greatest = NULL;
    found->scales = *scales;
    return status;
}

static rh_status narrow_row(const scaled_view *view, const void *in, int8_t *codes)
{
    for (size_t column = 0; column < view->head.row_bytes; column++) {
        double value = value_at(view->head.base->dtype, in, column);
        if (fabs(value) >= (RH_I_QINT8_MOST + 0.5) * view->scales[column])
            return rh_i_fail(RH_ERR_FORMAT, "the input changed while it was read");
        codes[column] = rh_i_qint8_code(value, view->scales[column]);
    }
    return RH_OK;
}

static rh_status read_scaled(rh_i_array *array, int64_t first, size_t count, void *out)
{
    const scaled_view *view = (scaled_view *)array;
    rh_i_array *base = array->base;
    size_t step = rh_i_min(count, rh_i_divide_up(RH_I_BLOCK_BYTES, base->row_bytes));
    char *in = rh_i_alloc_aligned(step, base->row_bytes);
    rh_status status = in ? RH_OK : RH_ERR_NOMEM;
    for (size_t row = 0; status == RH_OK && row < count; row++) {
        if (row % step == 0)
            status = rh_i_array_read(base, first + (int64_t)row, rh_i_min(step, count - row), in);
        const char *from = in + row % step * base->row_bytes;
        void *to = (char *)out + row * array->row_bytes;
        if (status == RH_OK && array->dtype == RH_QINT8)
            status = narrow_row(view, from, to);
        else if (status == RH_OK)
            rh_i_narrow_widen(RH_QINT8, view->scales, from, base->row_bytes, RH_FLOAT32, to);
    }
    free(in);
    return status;
}

static rh_status view_scaled(rh_i_array **array, rh_dtype dtype, const float *scales)
{
    size_t bytes = rh_i_array_width(*array) * sizeof *scales;
    rh_i_array head = rh_i_array_like(*array);
    head.dtype = dtype;
    head.base = *array;
    head.read = read_scaled;
    scaled_view *view = rh_i_array_create(&head, sizeof *view + bytes);
    if (!view)
        return RH_ERR_NOMEM;
    memcpy(view->scales, scales, bytes);
    return rh_i_array_replace(array, &view->head);
}

rh_status rh_i_quantize(const rh_i_task *task, const char *name, rh_dtype dtype, const double *fill,
                        rh_i_array **array, float **scales)
{
    bool is_float32 = (*array)->dtype == RH_FLOAT32 || rh_dtype_size((*array)->dtype) < 4;
    rh_status status = rh_i_view_cast(array, is_float32 ? RH_FLOAT32 : RH_FLOAT64, fill);
    survey found = {*array, .dtype = dtype};
    if (status == RH_OK && dtype == RH_QINT8)
        status = choose_scales(task, &found, scales);
    if (status == RH_OK)
        status = run_survey(task, "checking values", &found);
    status = rh_i_group_all_reduce(task->group, status, RH_I_SUM, &found.lost, 1);
    status = rh_i_group_all_reduce(task->group, status, RH_I_SUM, &found.nonzero, 1);
    if (status == RH_OK && found.lost > 0)
        status = rh_i_task_notice(task,
                                  "as %s, %" PRId64 " of the %" PRId64
                                  " nonzero values of '%s' are so small that they become 0",
                                  rh_dtype_name(dtype), found.lost, found.nonzero, name);
    if (status != RH_OK)
        return status;
    return dtype == RH_QINT8 ? view_scaled(array, dtype, *scales)
                             : rh_i_view_cast(array, dtype, NULL);
}

rh_status rh_i_dequantize(rh_i_array **array, const float *scales)
{
    return scales ? view_scaled(array, RH_FLOAT32, scales)
                  : rh_i_view_cast(array, RH_FLOAT32, NULL);
}
