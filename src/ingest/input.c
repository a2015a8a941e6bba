#include "ingest/input.h"

#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "ingest/assemble.h"
#include "ingest/edges.h"
#include "ingest/files.h"
#include "ingest/keys.h"
#include "ingest/views.h"

/* Each --edges for one type adds shards to the first. */
static rh_status list_shards(rh_i_draft *draft, size_t index, rh_i_paths *paths)
{
    const rh_i_setting *first = rh_i_setting_at(draft->input, index);
    const rh_i_setting *setting = NULL;
    rh_status status = RH_OK;
    for (size_t i = index; status == RH_OK && (setting = rh_i_setting_at(draft->input, i)); i++)
        if (setting == first || (first->option == RH_I_EDGES && setting->option == RH_I_EDGES &&
                                 rh_i_same_text(setting->scope, first->scope))) {
            draft->used[i] = true;
            status = rh_i_paths_add_shards(paths, setting->value);
        }
    return status;
}

static rh_status read_files(rh_i_draft *draft, size_t index, rh_i_role role, bool has_name)
{
    rh_i_request request = {.role = role, .type = rh_i_setting_at(draft->input, index)->scope};
    rh_i_paths paths = {0};
    char *type = NULL;
    rh_status status = list_shards(draft, index, &paths);
    if (status == RH_OK && has_name) {
        status = rh_i_split_name(request.type, &type, &request.name);
        request.type = type;
    }
    if (status == RH_OK)
        status = rh_i_files_read(draft, &request, paths.items, paths.count);
    rh_i_paths_free(&paths);
    free(type);
    return status;
}

static rh_status add_source(rh_i_draft *draft, size_t index)
{
    const rh_i_setting *setting = rh_i_setting_at(draft->input, index);
    switch (setting->option) {
    case RH_I_EDGES: return read_files(draft, index, RH_I_ROLE_EDGES, false);
    case RH_I_NODES: return read_files(draft, index, RH_I_ROLE_NODE_TABLE, false);
    case RH_I_NODE_ATTR: return read_files(draft, index, RH_I_ROLE_NODE_ATTR, true);
    case RH_I_EDGE_ATTR: return read_files(draft, index, RH_I_ROLE_EDGE_ATTR, true);
    case RH_I_NODE_SET: return read_files(draft, index, RH_I_ROLE_SET, true);
    case RH_I_MAP:
        return setting->array ? rh_i_draft_add_array(draft, RH_I_ROLE_MAP, setting->scope, NULL,
                                                     setting->array)
                              : read_files(draft, index, RH_I_ROLE_MAP, false);
    case RH_I_NODE_COUNT:
        return rh_i_draft_add(draft, (rh_i_piece){.role = RH_I_ROLE_COUNT,
                                                  .type = setting->scope,
                                                  .count = strtoll(setting->value, NULL, 10)});
    case RH_I_ARRAY: return rh_i_draft_add_named(draft, setting->scope, setting->array);
    case RH_I_PATH: return rh_i_files_read_inputs(draft, index);
    default: return RH_OK;
    }
}

static rh_status cast_attr(const rh_i_draft *draft, const char *type, rh_i_named *attr)
{
    const char *name = rh_i_draft_attr_setting(draft, RH_I_CAST, type, attr->name);
    double fill = 0;
    bool fills =
        rh_i_draft_fill(draft, type, attr->name, &fill) && rh_i_dtype_is_float(attr->array->dtype);
    return rh_i_view_cast(&attr->array, name ? rh_i_dtype_named(name) : attr->array->dtype,
                          fills ? &fill : NULL);
}

static rh_status cast_attrs(const rh_i_draft *draft)
{
    rh_status status = RH_OK;
    for (int kind = RH_NODE; kind <= RH_EDGE; kind++)
        for (int t = 0; t < draft->whole->type_count[kind]; t++) {
            const rh_i_whole_type *type = draft->whole->types[kind][t];
            for (int i = 0; status == RH_OK && i < type->attrs.count; i++)
                status = cast_attr(draft, type->name, &type->attrs.items[i]);
        }
    return status;
}

/* An option that nothing has heeded most likely holds a slip of the pen. */
static rh_status check_used(const rh_i_draft *draft, rh_i_option first, rh_i_option last)
{
    const rh_i_setting *setting = NULL;
    for (size_t i = 0; (setting = rh_i_setting_at(draft->input, i)); i++)
        if (!draft->used[i] && setting->option >= first && setting->option <= last)
            return rh_i_fail(RH_ERR_NOT_FOUND, "--%s %s%s%s matches no %s of the input",
                             rh_i_option_name(setting->option),
                             setting->scope ? setting->scope : "", setting->scope ? "=" : "",
                             setting->value,
                             last == RH_I_FILL                   ? "attribute"
                             : setting->option == RH_I_OGB_SPLIT ? "OGB folder"
                                                                 : "table or column");
    return RH_OK;
}

static rh_status change_edges(const rh_i_draft *draft)
{
    rh_i_whole *whole = draft->whole;
    rh_status status = RH_OK;
    if (rh_i_draft_setting(draft, RH_I_UNDIRECTED, NULL))
        status = rh_i_edges_reverse(draft->task, whole);
    if (rh_i_draft_setting(draft, RH_I_MERGE_EDGES, NULL))
        for (int t = 0; status == RH_OK && t < whole->type_count[RH_EDGE]; t++)
            status = rh_i_edges_merge(draft->task, whole->types[RH_EDGE][t]);
    return status;
}

static rh_status complete(rh_i_draft *draft)
{
    rh_status status = check_used(draft, RH_I_SOURCE, RH_I_OGB_SPLIT);
    if (status == RH_OK)
        status = rh_i_draft_place(draft);
    if (status == RH_OK)
        status = rh_i_keys_number(draft);
    if (status == RH_OK)
        status = rh_i_draft_assemble(draft);
    if (status == RH_OK)
        status = cast_attrs(draft);
    if (status == RH_OK)
        status = check_used(draft, RH_I_CAST, RH_I_FILL);
    return status == RH_OK ? change_edges(draft) : status;
}

rh_status rh_i_input_resolve(const rh_i_input *input, const rh_i_task *task, rh_i_whole *whole)
{
    size_t count = input->settings.size / sizeof(rh_i_setting);
    rh_i_draft draft = {
        .input = input, .task = task, .whole = whole, .used = rh_i_alloc(count, sizeof(bool))};
    rh_status status = draft.used ? RH_OK : RH_ERR_NOMEM;
    for (size_t i = 0; status == RH_OK && i < count; i++)
        if (!draft.used[i])
            status = add_source(&draft, i);
    if (status == RH_OK)
        status = complete(&draft);
    rh_i_draft_free(&draft);
    return status;
}
