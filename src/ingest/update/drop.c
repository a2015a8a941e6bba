/* The attributes and sets that an update drops. */
#include <string.h>

#include "format/graphs.h"
#include "ingest/resolve/graphs.h"
#include "ingest/update/update.h"

static rh_i_named_list *list_of(rh_i_input_type *type, rh_i_option option)
{
    return option == RH_I_DROP_SET ? &type->sets : &type->attrs;
}

/* The one type that has what a setting names. */
static rh_status find(const rh_i_input_graph *graph, const rh_i_setting *setting,
                      rh_i_input_type **owner, int *index)
{
    const char *option = rh_i_option_name(setting->option);
    *owner = NULL;
    for (int kind = RH_NODE; kind <= RH_EDGE; kind++) {
        for (int t = 0; t < graph->type_count[kind]; t++) {
            rh_i_input_type *type = graph->types[kind][t];
            const rh_i_named_list *list = list_of(type, setting->option);
            for (int i = 0; i < list->count; i++) {
                const char *name = list->items[i].name;
                if (strcmp(setting->value, name) != 0 &&
                    !rh_i_is_full_name(setting->value, &(rh_type_info){.name = type->name}, name))
                    continue;
                if (*owner)
                    return rh_i_fail(RH_ERR_ARGUMENT,
                                     "--%s %s fits both '%s' and '%s'; write it as TYPE.NAME",
                                     option, setting->value, (*owner)->name, type->name);
                *owner = type;
                *index = i;
            }
        }
    }
    if (*owner)
        return RH_OK;
    return rh_i_fail(RH_ERR_NOT_FOUND, "--%s %s matches no %s of the data set", option,
                     setting->value, setting->option == RH_I_DROP_SET ? "set" : "attribute");
}

/* Whole graphs mark an attribute with a set, which must not pass to the next one of its name. */
static void drop_marker(rh_i_input_type *type, const char *attr)
{
    static const char prefix[] = "__concatenated_";
    for (int i = 0; i < type->sets.count; i++) {
        const char *name = type->sets.items[i].name;
        if (strncmp(name, prefix, strlen(prefix)) == 0 && strcmp(name + strlen(prefix), attr) == 0)
            rh_i_named_remove(&type->sets, i);
    }
}

rh_status rh_i_update_drop(const rh_i_staging *staging)
{
    const rh_i_setting *setting = NULL;
    for (size_t i = 0; (setting = rh_i_setting_at(staging->input, i)); i++) {
        if (setting->option != RH_I_DROP_ATTR && setting->option != RH_I_DROP_SET)
            continue;
        rh_i_input_type *type = NULL;
        int index = 0;
        rh_status status = find(staging->graph, setting, &type, &index);
        if (status != RH_OK)
            return status;
        rh_i_named_list *list = list_of(type, setting->option);
        if (&list->items[index] == rh_i_input_graph_ranges(staging->graph))
            return rh_i_fail(RH_ERR_ARGUMENT,
                             "'%s' says where each graph is, and cannot be dropped",
                             RH_I_GRAPH_RANGES);
        if (list == &type->attrs)
            drop_marker(type, list->items[index].name);
        rh_i_named_remove(list, index);
    }
    return RH_OK;
}
