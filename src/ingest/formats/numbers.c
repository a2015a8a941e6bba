#include "ingest/formats/numbers.h"

#include <math.h>
#include <string.h>

#include "ingest/csv/table.h"

typedef struct last_column {
    size_t width;
    bool has_value;
} last_column;

static rh_status look_for_value(void *user, int64_t first, size_t count, void *rows)
{
    (void)first;
    last_column *column = user;
    const double *values = rows;
    for (size_t row = 1; row <= count && !column->has_value; row++)
        column->has_value = !isnan(values[row * column->width - 1]);
    return RH_OK;
}

static rh_status check_last_column(rh_i_array *array)
{
    last_column column = {.width = rh_i_array_width(array)};
    if (array->dtype != RH_FLOAT64 || column.width < 2)
        return RH_OK;
    rh_status status = rh_i_array_each(array, look_for_value, &column);
    if (status == RH_OK && !column.has_value)
        return rh_i_fail(
            RH_ERR_FORMAT,
            "%s: column %zu has no values; remove it, or the comma that ends each line",
            rh_i_array_label(array), column.width);
    return status;
}

rh_status rh_i_numbers_read(rh_i_staging *staging, const char *path, const char *name,
                            int64_t blank_rows[2], rh_i_array **out)
{
    rh_i_file_spec spec = {.role = RH_I_ROLE_EDGE_ATTR, .name = name, .is_bare = true};
    rh_status status = rh_i_csv_read_file(staging, &spec, path);
    if (status != RH_OK)
        return status;
    const rh_i_input_item *last = rh_i_staging_at(staging, staging->items.size / sizeof *last - 1);
    if (last->class_count > 0)
        return rh_i_fail(RH_ERR_FORMAT, "%s holds '%.60s', where numbers between commas belong",
                         path, last->class_names[0]);
    if (blank_rows)
        memcpy(blank_rows, last->blank_rows, sizeof last->blank_rows);
    *out = rh_i_staging_take_values(staging);
    return check_last_column(*out);
}
