#include "ingest/model/staging.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "array/views.h"
#include "ingest/text/value.h"

static void free_item(rh_i_input_item *item)
{
    free((char *)item->type);
    free((char *)item->name);
    rh_i_array_release(&item->values);
    rh_i_array_release(&item->ids[0]);
    rh_i_array_release(&item->ids[1]);
    rh_i_array_release(&item->order);
    rh_i_texts_free(item->class_names, item->class_count);
}

static rh_i_array *share_any(rh_i_array *array)
{
    return array ? rh_i_array_share(array) : NULL;
}

rh_status rh_i_staging_add(rh_i_staging *staging, rh_i_input_item item)
{
    rh_i_input_item kept = item;
    kept.type = item.type ? rh_i_copy_text(item.type) : NULL;
    kept.name = item.name ? rh_i_copy_text(item.name) : NULL;
    share_any(item.values);
    share_any(item.order);
    share_any(item.ids[0]);
    share_any(item.ids[1]);
    rh_status status = !kept.type == !item.type && !kept.name == !item.name
                           ? rh_i_buffer_append(&staging->items, &kept, sizeof kept)
                           : RH_ERR_NOMEM;
    if (status != RH_OK)
        free_item(&kept);
    return status;
}

rh_i_input_item *rh_i_staging_at(const rh_i_staging *staging, size_t index)
{
    rh_i_input_item *items = (rh_i_input_item *)staging->items.data;
    return index < staging->items.size / sizeof *items ? &items[index] : NULL;
}

void rh_i_staging_remove(rh_i_staging *staging, size_t index)
{
    rh_i_input_item *item = rh_i_staging_at(staging, index);
    free_item(item);
    staging->items.size -= sizeof *item;
    memmove(item, item + 1, staging->items.size - index * sizeof *item);
}

rh_status rh_i_staging_check_no_graphs(const rh_i_staging *staging, const char *path)
{
    if (staging->graph_sizes)
        return rh_i_fail(RH_ERR_ARGUMENT, "--graphs takes one folder of graphs, and %s is a second",
                         path);
    return RH_OK;
}

rh_i_array *rh_i_staging_take_values(rh_i_staging *staging)
{
    staging->items.size -= sizeof(rh_i_input_item);
    rh_i_input_item *last = (rh_i_input_item *)(staging->items.data + staging->items.size);
    rh_i_array *values = rh_i_array_share(last->values);
    free_item(last);
    return values;
}

const rh_i_setting *rh_i_staging_setting(const rh_i_staging *staging, rh_i_option option,
                                         const char *scope)
{
    const rh_i_setting *found = NULL;
    const rh_i_setting *setting = NULL;
    for (size_t i = 0; (setting = rh_i_setting_at(staging->input, i)); i++)
        if (setting->option == option && rh_i_same_text(setting->scope, scope)) {
            found = setting;
            staging->used[i] = true;
        }
    return found;
}

bool rh_i_staging_has_keys(const rh_i_staging *staging)
{
    return rh_i_input_has(staging->input, RH_I_KEYS) ||
           rh_i_input_has(staging->input, RH_I_DANGLING);
}

bool rh_i_staging_drops_dangling(const rh_i_staging *staging)
{
    const rh_i_setting *setting = rh_i_staging_setting(staging, RH_I_DANGLING, NULL);
    return setting && strcmp(setting->value, "drop") == 0;
}

const char *rh_i_staging_attr_setting(const rh_i_staging *staging, rh_i_option option,
                                      const char *type, const char *name)
{
    char scope[RH_I_MESSAGE_SIZE];
    snprintf(scope, sizeof scope, "%s.%s", type ? type : "", name);
    const rh_i_setting *general = rh_i_staging_setting(staging, option, name);
    const rh_i_setting *specific = rh_i_staging_setting(staging, option, scope);
    return specific ? specific->value : general ? general->value : NULL;
}

bool rh_i_staging_fill(const rh_i_staging *staging, const char *type, const char *name,
                       double *fill)
{
    const char *text = rh_i_staging_attr_setting(staging, RH_I_FILL, type, name);
    if (!text)
        return false;
    rh_i_value value =
        rh_i_value_read((rh_i_bytes){text, strlen(text)}, &(rh_i_style){.mark = '.'});
    *fill = value.kind != RH_I_NUMBER ? NAN : value.is_real ? value.real : (double)value.integer;
    return true;
}

rh_i_input_type *rh_i_staging_end(const rh_i_staging *staging, const rh_i_input_item *item, int end)
{
    if (item->role > RH_I_ROLE_EDGE_ATTR)
        return item->owner;
    return staging->graph->types[RH_NODE][end ? item->owner->target : item->owner->source];
}

const rh_i_input_item *rh_i_staging_without_ids(const rh_i_staging *staging,
                                                const rh_i_input_type *type)
{
    const rh_i_input_item *item = NULL;
    for (size_t i = 0; (item = rh_i_staging_at(staging, i)); i++)
        if (item->owner == type && item->values && !item->order && item->role != RH_I_ROLE_MAP)
            break;
    return item;
}

void rh_i_staging_free(rh_i_staging *staging)
{
    for (size_t i = 0; rh_i_staging_at(staging, i); i++)
        free_item(rh_i_staging_at(staging, i));
    rh_i_buffer_free(&staging->items);
    rh_i_dictionary_free(&staging->words);
    rh_i_array_release(&staging->graph_sizes);
    free(staging->used);
}

static rh_status read_count(rh_i_array **array, int64_t *count)
{
    rh_status status = rh_i_view_flat(array);
    if (status == RH_OK)
        status = rh_i_view_cast(array, RH_INT64, NULL);
    *count = -1;
    if (status == RH_OK && (*array)->rows == 1)
        status = rh_i_array_read(*array, 0, 1, count);
    if (status == RH_OK && *count < 0)
        return rh_i_fail(RH_ERR_FORMAT, "%s must be one count", rh_i_array_label(*array));
    return status;
}

static rh_status shape_for_role(rh_i_input_item *item, rh_i_array *views[2])
{
    rh_status status = RH_OK;
    switch (item->role) {
    case RH_I_ROLE_EDGES:
        if (views[0]->dtype == RH_BOOL)
            return rh_i_fail(RH_ERR_FORMAT, "%s holds booleans, not ids",
                             rh_i_array_label(views[0]));
        for (int end = 0; status == RH_OK && end < 2; end++) {
            status = rh_i_view_end(&views[end], end);
            item->ids[end] = views[end];
        }
        return status;
    case RH_I_ROLE_COUNT: return read_count(&views[0], &item->count);
    case RH_I_ROLE_EDGE_ATTR:
    case RH_I_ROLE_NODE_ATTR: item->values = views[0]; return RH_OK;
    case RH_I_ROLE_NODE_TABLE:
        status = rh_i_view_flat(&views[0]);
        item->order = item->ids[0] = views[0];
        return status;
    default:
        status = rh_i_view_flat(&views[0]);
        if (item->role == RH_I_ROLE_MAP || views[0]->dtype == RH_BOOL)
            item->values = views[0];
        else
            item->ids[0] = views[0];
        return status;
    }
}

rh_status rh_i_staging_add_array(rh_i_staging *staging, rh_i_role role, const char *type,
                                 const char *name, rh_i_array *array)
{
    if (array->is_text)
        return rh_i_fail(RH_ERR_FORMAT, "%s holds text; write it as a table instead",
                         rh_i_array_label(array));
    rh_i_input_item item = {.role = role, .given_as = role, .type = type, .name = name};
    rh_i_array *views[2] = {rh_i_array_share(array), rh_i_array_share(array)};
    rh_status status = shape_for_role(&item, views);
    if (status == RH_OK && role == RH_I_ROLE_EDGES && array->rows == 2 && array->shape[0] == 2)
        status =
            rh_i_task_notice(staging->task, "%s is 2 x 2, and its first row is taken for sources",
                             rh_i_array_label(array));
    if (status == RH_OK && array->is_time)
        status = rh_i_task_notice(
            staging->task,
            "%s holds times, stored as int64 counts of their own unit, with "
            "NaT as the least int64%s",
            rh_i_array_label(array),
            array->time_unit ? ""
                             : "; that unit cannot be recorded, so they count as plain numbers");
    if (status == RH_OK)
        status = rh_i_staging_add(staging, item);
    rh_i_array_release(&views[0]);
    rh_i_array_release(&views[1]);
    return status;
}

size_t rh_i_stem_length(const char *text, const char *ending)
{
    size_t length = strlen(text);
    size_t tail = strlen(ending);
    return length > tail && strcasecmp(text + length - tail, ending) == 0 ? length - tail : 0;
}

rh_status rh_i_split_name(const char *full, char **type, const char **name)
{
    const char *dot = strrchr(full, '.');
    *name = dot ? dot + 1 : full;
    *type = dot ? rh_i_format("%.*s", (int)(dot - full), full) : NULL;
    return dot && !*type ? RH_ERR_NOMEM : RH_OK;
}

rh_status rh_i_error_idx_hint(rh_status status, const char *type, const char *name)
{
    if (status != RH_ERR_FORMAT && status != RH_ERR_RANGE)
        return status;
    return rh_i_fail(status,
                     "%s. Its name makes it the node set '%s'; for an attribute, rename it or "
                     "add " RH_I_IDX_OPTION,
                     rh_last_error(), name, RH_I_IDX_NAME(type, name));
}

/* Whether --node-attr gives an attribute of that name, to that type or with none said. */
static bool is_given_as_attr(const rh_i_staging *staging, const char *type, const char *name)
{
    const rh_i_setting *setting = NULL;
    for (size_t i = 0; (setting = rh_i_setting_at(staging->input, i)); i++) {
        if (setting->option != RH_I_NODE_ATTR)
            continue;
        const char *dot = strrchr(setting->scope, '.');
        size_t size = dot ? (size_t)(dot - setting->scope) : 0;
        if (strcmp(dot ? dot + 1 : setting->scope, name) == 0 &&
            (!dot || !type || (strlen(type) == size && memcmp(type, setting->scope, size) == 0)))
            return true;
    }
    return false;
}

static rh_status add_set(rh_i_staging *staging, const char *type, const char *name, size_t length,
                         rh_i_array *array)
{
    if (is_given_as_attr(staging, type, name))
        return rh_i_task_notice(staging->task,
                                "%s gives no node set, as --node-attr takes its name",
                                rh_i_array_label(array));
    size_t index = staging->items.size / sizeof(rh_i_input_item);
    char *stem = rh_i_format("%.*s", (int)length, name);
    rh_status status =
        stem ? rh_i_staging_add_array(staging, RH_I_ROLE_SET, type, stem, array) : RH_ERR_NOMEM;
    if (status == RH_OK)
        rh_i_staging_at(staging, index)->is_named_idx = true;
    status = rh_i_error_idx_hint(status, type, stem);
    free(stem);
    return status;
}

static rh_status add_by_name(rh_i_staging *staging, const char *type, const char *name,
                             rh_i_array *array)
{
    if (strcmp(name, "edge_index") == 0)
        return rh_i_staging_add_array(staging, RH_I_ROLE_EDGES, type, NULL, array);
    if (strcmp(name, "num_nodes") == 0)
        return rh_i_staging_add_array(staging, RH_I_ROLE_COUNT, type, NULL, array);
    if (array->is_scalar || array->is_text)
        return rh_i_task_notice(staging->task, "skipped %s, which is %s", rh_i_array_label(array),
                                array->is_text ? "text" : "a single value");
    if (type ? strstr(type, "__") != NULL : strncmp(name, "edge_", 5) == 0)
        return rh_i_staging_add_array(staging, RH_I_ROLE_EDGE_ATTR, type, name, array);
    size_t stem = rh_i_stem_length(name, "_idx");
    if (stem > 0)
        return add_set(staging, type, name, stem, array);
    return rh_i_staging_add_array(staging, RH_I_ROLE_NODE_ATTR, type, name, array);
}

rh_status rh_i_staging_add_named(rh_i_staging *staging, const char *name, rh_i_array *array)
{
    char *type = NULL;
    rh_status status = rh_i_split_name(name, &type, &name);
    if (status == RH_OK)
        status = add_by_name(staging, type, name, array);
    free(type);
    return status;
}
