#include "ingest/resolve/resolve.h"

#include <inttypes.h>
#include <math.h>

#include "array/views.h"
#include "ingest/resolve/id_usage.h"

static rh_status add_rows(const rh_i_staging *staging, rh_i_input_item *item, const int64_t kept[2])
{
    double value = -1;
    if (!item->class_names && !rh_i_staging_fill(staging, item->owner->name, item->name, &value))
        value = NAN;
    bool is_integer = item->values->dtype != RH_FLOAT64 && isfinite(value) && value == floor(value);
    rh_status status = rh_i_view_cast(&item->values, is_integer ? RH_INT64 : RH_FLOAT64, NULL);
    return status == RH_OK ? rh_i_view_padded(&item->values, value, kept) : status;
}

static rh_status raise_count(void *user, rh_i_array *array, int64_t first, size_t count,
                             const int64_t *ids)
{
    (void)array, (void)first;
    int64_t *largest = user;
    for (size_t i = 0; i < count; i++)
        *largest = ids[i] > *largest ? ids[i] : *largest;
    return RH_OK;
}

/* With only the ids to go by, one such row is taken for data, and several for a spreadsheet's. */
static rh_status guess(const rh_i_staging *staging, const rh_i_input_item *item, int64_t kept[2])
{
    const int64_t *blanks = item->blank_rows;
    int64_t largest = -1;
    rh_status status = rh_i_id_usage_each(staging, item->owner, raise_count, &largest);
    status = rh_i_group_all_reduce(staging->task->group, status, RH_I_MAX, &largest, 1);
    int64_t lacking = largest - (item->values->rows - 1);
    kept[0] = blanks[0] == 1 || lacking != 0 ? blanks[0] : 0;
    kept[1] = blanks[1] == 1 && !item->has_header;
    if (lacking - kept[0] > kept[1] && lacking - kept[0] <= blanks[1])
        kept[1] = lacking - kept[0];
    return status;
}

rh_status rh_i_blank_rows_add(const rh_i_staging *staging, rh_i_input_item *item, int64_t count)
{
    int64_t blanks = item->blank_rows[0] + item->blank_rows[1];
    int64_t lacking = count - item->values->rows;
    int64_t kept[2] = {0, 0};
    rh_status status =
        count < 0 && item->role == RH_I_ROLE_NODE_ATTR ? guess(staging, item, kept) : RH_OK;
    if (count >= 0 && lacking > 0 && lacking >= item->blank_rows[0] && lacking <= blanks) {
        kept[0] = item->blank_rows[0];
        kept[1] = lacking - kept[0];
    }
    bool is_guess = count < 0 && (!item->has_header || kept[1] > 0 || item->blank_rows[0] > 0);
    item->blank_rows[0] = item->blank_rows[1] = 0;
    if (status == RH_OK && kept[0] + kept[1] > 0)
        status = add_rows(staging, item, kept);
    if (status != RH_OK)
        return status;
    return rh_i_task_notice(staging->task,
                            "%s%s: of %" PRId64 " empty row%s at its start and end, %" PRId64
                            " count as missing values, so '%s' has %" PRId64 " rows%s",
                            is_guess ? "warning: " : "", rh_i_array_label(item->values), blanks,
                            blanks == 1 ? "" : "s", kept[0] + kept[1], item->name,
                            item->values->rows,
                            is_guess ? "; --node-count says how many it should have" : "");
}
