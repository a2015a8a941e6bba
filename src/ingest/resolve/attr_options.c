/* Applying --time-unit, --cast and --fill to an attribute. */
#include <stdlib.h>
#include <string.h>

#include "array/quantize.h"
#include "array/views.h"
#include "base/dtype.h"
#include "base/time_unit.h"
#include "ingest/resolve/resolve.h"

static rh_status set_time_unit(const rh_i_staging *staging, const char *type, rh_i_named *attr)
{
    const char *name = rh_i_staging_attr_setting(staging, RH_I_TIME_UNIT, type, attr->name);
    const char *own = rh_time_unit_name(attr->array->time_unit);
    if (name && own && strcmp(name, own) != 0)
        return rh_i_fail(
            RH_ERR_ARGUMENT,
            "--time-unit says that '%s' of '%s' counts '%s', but it came as times that count '%s'",
            attr->name, type, name, own);
    if (name && attr->class_names)
        return rh_i_fail(RH_ERR_ARGUMENT, "--time-unit names '%s' of '%s', which holds text",
                         attr->name, type);
    return name && !own ? rh_i_view_time_unit(&attr->array, rh_i_time_unit_named(name)) : RH_OK;
}

/* An attribute of a data set that stays narrow keeps its bytes and its scales. */
rh_status rh_i_attr_cast(const rh_i_staging *staging, const char *type, rh_i_named *attr)
{
    rh_status status = set_time_unit(staging, type, attr);
    const char *name = rh_i_staging_attr_setting(staging, RH_I_CAST, type, attr->name);
    rh_dtype from = attr->array->dtype;
    rh_dtype to = name ? rh_i_dtype_named(name) : from;
    double fill = 0;
    bool has_gaps = rh_i_dtype_is_float(from) || rh_i_dtype_is_narrow(from) ||
                    (from == RH_INT64 && attr->array->time_unit != RH_UNIT_NONE);
    bool fills = rh_i_staging_fill(staging, type, attr->name, &fill) && has_gaps;
    if (status != RH_OK || (to == from && !fills))
        return status;
    if (from == RH_QINT8 && !attr->scales)
        return rh_i_fail(RH_ERR_FORMAT, "%s is qint8, but has no scales",
                         rh_i_array_label(attr->array));
    if (rh_i_dtype_is_narrow(from))
        status = rh_i_dequantize(&attr->array, attr->scales);
    free(attr->scales);
    attr->scales = NULL;
    if (status != RH_OK)
        return status;
    return rh_i_dtype_is_narrow(to)
               ? rh_i_quantize(staging->task, attr->name, to, fills ? &fill : NULL, &attr->array,
                               &attr->scales)
               : rh_i_view_cast(&attr->array, to, fills ? &fill : NULL);
}
