#include "ingest/input.h"

#include <stdlib.h>
#include <string.h>

#include "format/splits.h"
#include "ingest/arrow/abi.h"
#include "ingest/formats/files.h"
#include "ingest/resolve/graphs.h"
#include "ingest/resolve/id_usage.h"
#include "ingest/resolve/resolve.h"
#include "ingest/update/update.h"

/* Each --edges for one type adds shards to the first. */
static rh_status list_shards(rh_i_staging *staging, size_t index, rh_i_paths *paths)
{
    const rh_i_setting *first = rh_i_setting_at(staging->input, index);
    const rh_i_setting *setting = NULL;
    rh_status status = RH_OK;
    for (size_t i = index; status == RH_OK && (setting = rh_i_setting_at(staging->input, i)); i++)
        if (setting == first || (first->option == RH_I_EDGES && setting->option == RH_I_EDGES &&
                                 rh_i_same_text(setting->scope, first->scope))) {
            staging->used[i] = true;
            status = rh_i_input_table(staging->input, setting->value)
                         ? rh_i_paths_add(paths, rh_i_copy_text(setting->value))
                         : rh_i_paths_add_shards(paths, setting->value);
        }
    return status;
}

static rh_status read_files(rh_i_staging *staging, size_t index, rh_i_role role, bool has_name)
{
    rh_i_file_spec spec = {.role = role, .type = rh_i_setting_at(staging->input, index)->scope};
    rh_i_paths paths = {0};
    char *type = NULL;
    rh_status status = list_shards(staging, index, &paths);
    if (status == RH_OK && has_name) {
        status = rh_i_split_name(spec.type, &type, &spec.name);
        spec.type = type;
    }
    if (status == RH_OK)
        status = rh_i_files_read(staging, &spec, paths.items, paths.count);
    rh_i_paths_free(&paths);
    free(type);
    return status;
}

static rh_status add_source(rh_i_staging *staging, size_t index)
{
    const rh_i_setting *setting = rh_i_setting_at(staging->input, index);
    switch (setting->option) {
    case RH_I_EDGES: return read_files(staging, index, RH_I_ROLE_EDGES, false);
    case RH_I_NODES: return read_files(staging, index, RH_I_ROLE_NODE_TABLE, false);
    case RH_I_NODE_ATTR: return read_files(staging, index, RH_I_ROLE_NODE_ATTR, true);
    case RH_I_EDGE_ATTR: return read_files(staging, index, RH_I_ROLE_EDGE_ATTR, true);
    case RH_I_NODE_SET: return read_files(staging, index, RH_I_ROLE_SET, true);
    case RH_I_MAP:
        return setting->array ? rh_i_staging_add_array(staging, RH_I_ROLE_MAP, setting->scope, NULL,
                                                       setting->array)
                              : read_files(staging, index, RH_I_ROLE_MAP, false);
    case RH_I_NODE_COUNT:
        return rh_i_staging_add(staging,
                                (rh_i_input_item){.role = RH_I_ROLE_COUNT,
                                                  .type = setting->scope,
                                                  .count = strtoll(setting->value, NULL, 10)});
    case RH_I_ARRAY: return rh_i_staging_add_named(staging, setting->scope, setting->array);
    case RH_I_PATH: return rh_i_files_read_inputs(staging, index);
    default: return RH_OK;
    }
}

static rh_status cast_attrs(const rh_i_staging *staging)
{
    rh_status status = RH_OK;
    for (int kind = RH_NODE; kind <= RH_EDGE; kind++)
        for (int t = 0; t < staging->graph->type_count[kind]; t++) {
            const rh_i_input_type *type = staging->graph->types[kind][t];
            for (int i = 0; status == RH_OK && i < type->attrs.count; i++)
                status = rh_i_attr_cast(staging, type->name, &type->attrs.items[i]);
        }
    return status;
}

/* An option that nothing has used most likely holds a typing error. */
static rh_status check_used(const rh_i_staging *staging, rh_i_option first, rh_i_option last)
{
    const rh_i_setting *setting = NULL;
    for (size_t i = 0; (setting = rh_i_setting_at(staging->input, i)); i++)
        if (!staging->used[i] && setting->option >= first && setting->option <= last)
            return rh_i_fail(RH_ERR_NOT_FOUND, "--%s %s%s%s matches no %s of the input",
                             rh_i_option_name(setting->option),
                             setting->scope ? setting->scope : "", setting->scope ? "=" : "",
                             setting->value,
                             last == RH_I_FILL       ? "attribute"
                             : last == RH_I_FIRST_ID ? "ids that are row numbers, and not keys,"
                             : setting->option == RH_I_RAW       ? "file"
                             : setting->option == RH_I_OGB_SPLIT ? "OGB folder"
                                                                 : "table or column");
    return RH_OK;
}

static rh_status check_tables_read(const rh_i_input *input)
{
    const rh_i_setting *setting = NULL;
    for (size_t i = 0; (setting = rh_i_setting_at(input, i)); i++)
        if (setting->stream && setting->stream->release)
            return rh_i_fail(RH_ERR_ARGUMENT, "no option, such as --edges, names the table '%s'",
                             setting->scope);
    return RH_OK;
}

/* The name of some attribute that could be a split's mask, or NULL. */
static const char *find_split_mask(const rh_i_input_graph *graph)
{
    for (int t = 0; t < graph->type_count[RH_EDGE]; t++) {
        const rh_i_named_list *attrs = &graph->types[RH_EDGE][t]->attrs;
        for (int i = 0; i < attrs->count; i++) {
            const rh_i_named *attr = &attrs->items[i];
            if (rh_i_is_split_mask(&(rh_attr_info){.type = &(rh_type_info){.kind = RH_EDGE},
                                                   .name = attr->name,
                                                   .dtype = attr->array->dtype,
                                                   .row_bytes = attr->array->row_bytes}))
                return attr->name;
        }
    }
    return NULL;
}

static rh_status settle_splits(const rh_i_staging *staging)
{
    const char *mask = find_split_mask(staging->graph);
    if (rh_i_input_has(staging->input, RH_I_LINK_SPLITS)) {
        if (!mask)
            return rh_i_fail(RH_ERR_NOT_FOUND,
                             "--link-splits needs a boolean edge attribute named split-NAME-edges");
        staging->graph->reserves_splits = true;
    }
    if (!mask || staging->graph->reserves_splits)
        return RH_OK;
    return rh_i_task_notice(staging->task,
                            "'%s' is an ordinary attribute, so every edge carries messages; "
                            "--link-splits makes it the mask of a split",
                            mask);
}

static rh_status change_edges(const rh_i_staging *staging)
{
    if (staging->graph_sizes)
        return rh_i_graphs_finish(staging);
    rh_i_input_graph *graph = staging->graph;
    rh_status status = RH_OK;
    if (rh_i_staging_setting(staging, RH_I_UNDIRECTED, NULL))
        status = rh_i_edges_reverse(staging->task, graph);
    if (rh_i_staging_setting(staging, RH_I_MERGE_EDGES, NULL))
        for (int t = 0; status == RH_OK && t < graph->type_count[RH_EDGE]; t++)
            status = rh_i_edges_merge(staging->task, graph->types[RH_EDGE][t]);
    return status;
}

/* Read every file, give each item its type, and make its ids row numbers. */
static rh_status stage(rh_i_staging *staging)
{
    const size_t count = staging->input->settings.size / sizeof(rh_i_setting);
    staging->used = rh_i_alloc(count, sizeof(bool));
    rh_status status = staging->used ? RH_OK : RH_ERR_NOMEM;
    for (size_t i = 0; status == RH_OK && i < count; i++)
        if (!staging->used[i])
            status = add_source(staging, i);
    if (status == RH_OK)
        status = check_used(staging, RH_I_SOURCE, RH_I_OGB_SPLIT);
    if (status == RH_OK)
        status = check_tables_read(staging->input);
    if (status == RH_OK)
        status = rh_i_graphs_stage(staging);
    if (status == RH_OK)
        status = rh_i_staging_place(staging);
    if (status == RH_OK)
        status = rh_i_edge_join_check(staging);
    if (status == RH_OK)
        status = rh_i_keys_number(staging);
    if (status == RH_OK)
        status = rh_i_dangling_drop(staging);
    if (status == RH_OK)
        status = rh_i_id_usage_shift(staging);
    return status == RH_OK ? check_used(staging, RH_I_FIRST_ID, RH_I_FIRST_ID) : status;
}

rh_status rh_i_input_resolve(const rh_i_input *input, const rh_i_task *task,
                             rh_i_input_graph *graph)
{
    rh_i_staging staging = {.input = input, .task = task, .graph = graph};
    rh_status status = stage(&staging);
    if (status == RH_OK)
        status = rh_i_staging_assemble(&staging);
    if (status == RH_OK)
        status = cast_attrs(&staging);
    if (status == RH_OK)
        status = check_used(&staging, RH_I_CAST, RH_I_FILL);
    if (status == RH_OK)
        status = change_edges(&staging);
    if (status == RH_OK)
        status = settle_splits(&staging);
    rh_i_staging_free(&staging);
    return status;
}

rh_status rh_i_input_update(const rh_i_input *input, const rh_i_task *task, rh_i_input_graph *graph)
{
    rh_i_staging staging = {.input = input, .task = task, .graph = graph};
    rh_i_update_begin(&staging);
    rh_status status = rh_i_update_drop(&staging);
    if (status == RH_OK)
        status = stage(&staging);
    if (status == RH_OK)
        status = rh_i_update_nodes(&staging);
    if (status == RH_OK)
        status = rh_i_update_edges(&staging);
    if (status == RH_OK)
        status = check_used(&staging, RH_I_CAST, RH_I_FILL);
    if (status == RH_OK)
        status = settle_splits(&staging);
    rh_i_staging_free(&staging);
    return status;
}
