#include "ingest/update/sets.h"

#include <stdlib.h>

#include "array/views.h"
#include "base/dtype.h"
#include "ingest/resolve/resolve.h"
#include "ingest/update/attrs.h"

/* The nodes, from first_id on, for which a mask of the type's last nodes is not zero. */
static rh_status list_members(const rh_i_task *task, const rh_i_input_type *type, rh_i_array *mask,
                              int64_t first_id, rh_i_array **ids)
{
    rh_i_array *flags = rh_i_array_share(mask);
    rh_status status = rh_i_rows_from(&flags, mask->rows - (type->count - first_id));
    if (status == RH_OK)
        status = rh_i_mask_members(task, flags, first_id, ids);
    rh_i_array_release(&flags);
    return status;
}

static rh_status put_members(rh_i_input_type *type, const char *name, rh_i_array *ids,
                             bool is_extended)
{
    rh_i_named *set = rh_i_named_find(&type->sets, name);
    if (!set)
        return rh_i_error_prefix(rh_i_named_add(&type->sets, name, ids), rh_i_array_label(ids));
    if (!is_extended)
        return rh_i_array_replace(&set->array, rh_i_array_share(ids));
    return ids->rows > 0 ? rh_i_view_append(&set->array, ids) : RH_OK;
}

static rh_status find_least(void *user, int64_t first, size_t count, void *rows)
{
    (void)first;
    int64_t *least = user;
    for (const int64_t *id = rows; id < (const int64_t *)rows + count; id++)
        *least = *id < *least ? *id : *least;
    return RH_OK;
}

/* Make ids[0] the members, and find whether the item concerns only new nodes. */
static rh_status read_members(const rh_i_staging *staging, rh_i_input_item *item, bool *is_extended)
{
    const rh_i_input_type *type = item->owner;
    if (item->values) {
        rh_i_coverage coverage;
        rh_status status = rh_i_cover_in_order(staging, item, &coverage);
        *is_extended = coverage.stored_rows == 0;
        return status == RH_OK ? list_members(staging->task, type, item->values,
                                              type->count - coverage.rows, &item->ids[0])
                               : status;
    }
    int64_t least = type->count;
    rh_status status = rh_i_view_ids(&item->ids[0], type->name, type->count);
    if (status == RH_OK)
        status = rh_i_array_each(item->ids[0], find_least, &least);
    *is_extended = least >= type->stored_count && (type->count > type->stored_count ||
                                                   !rh_i_input_has(staging->input, RH_I_REPLACE));
    if (status != RH_OK || item->ids[0]->rows != type->count || type->count == 0)
        return status;
    return rh_i_task_notice(staging->task,
                            "%s has a row for each node, and is read as the ids of the set '%s'; "
                            "a mask of 0 and 1 needs --node-attr %s_mask=FILE",
                            rh_i_array_label(item->ids[0]), item->name, item->name);
}

rh_status rh_i_set_update(const rh_i_staging *staging, rh_i_input_item *item)
{
    rh_i_input_type *type = item->owner;
    bool is_extended = false;
    rh_status status = read_members(staging, item, &is_extended);
    if (status != RH_OK)
        return status;
    const char *label = rh_i_array_label(item->ids[0]);
    if (rh_i_item_named(staging, type, RH_I_ROLE_SET, item->name) != item)
        return rh_i_fail(RH_ERR_EXISTS, "%s: '%s' is given twice", label, item->name);
    if (!is_extended && !rh_i_input_has(staging->input, RH_I_REPLACE) &&
        rh_i_named_find(&type->sets, item->name))
        return rh_i_fail(RH_ERR_EXISTS,
                         "'%s' has the set '%s' already, and %s is not of new nodes alone; "
                         "--replace puts it in place of that set",
                         type->name, item->name, label);
    return put_members(type, item->name, item->ids[0], is_extended);
}

static rh_status follow_mask(const rh_i_staging *staging, rh_i_input_type *type,
                             const rh_i_named *attr, const char *name, bool is_extended)
{
    const bool has_set = rh_i_named_find(&type->sets, name) != NULL;
    const rh_dtype dtype = attr->array->dtype;
    if (is_extended && !has_set)
        return RH_OK;
    if (attr->class_names || rh_i_dtype_is_float(dtype) || rh_i_dtype_is_narrow(dtype) ||
        rh_i_array_width(attr->array) != 1)
        return rh_i_task_notice(staging->task,
                                "'%s' gives no node set, as it is not one boolean or integer for "
                                "each node (see --node-set)",
                                attr->name);
    if (rh_i_item_named(staging, type, RH_I_ROLE_SET, name))
        return rh_i_task_notice(staging->task, "'%s' gives no node set, as '%s' is given by itself",
                                attr->name, name);
    if (has_set && !is_extended && !rh_i_input_has(staging->input, RH_I_REPLACE))
        return rh_i_task_notice(staging->task,
                                "'%s' gives no node set, as '%s' is stored; --replace replaces it",
                                attr->name, name);
    rh_i_array *ids = NULL;
    rh_status status =
        list_members(staging->task, type, attr->array, is_extended ? type->stored_count : 0, &ids);
    if (status == RH_OK)
        status = put_members(type, name, ids, is_extended);
    rh_i_array_release(&ids);
    return status;
}

rh_status rh_i_set_follow_mask(const rh_i_staging *staging, rh_i_input_type *type,
                               const rh_i_named *attr, bool is_extended)
{
    const size_t stem = rh_i_stem_length(attr->name, "_mask");
    if (stem == 0 || (is_extended && type->count == type->stored_count))
        return RH_OK;
    char *name = rh_i_format("%.*s", (int)stem, attr->name);
    rh_status status = name ? follow_mask(staging, type, attr, name, is_extended) : RH_ERR_NOMEM;
    free(name);
    return status;
}
