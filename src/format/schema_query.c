/* The public queries of a schema. */
#include <stdio.h>
#include <string.h>

#include "format/schema.h"

/* Names for a message, cut short if they are many. */
typedef struct name_list {
    char text[RH_I_MESSAGE_SIZE / 2];
    int count;
} name_list;

static void list_name(name_list *list, const char *type, const char *name)
{
    size_t used = strlen(list->text);
    snprintf(list->text + used, sizeof list->text - used, "%s%s%s%s", list->count++ ? ", " : "",
             type ? type : "", type ? "." : "", name);
}

static const char *list_text(const name_list *list)
{
    return list->count > 0 ? list->text : "none";
}

int rh_schema_part_count(const rh_schema *schema)
{
    return schema ? schema->part_count : 0;
}

int rh_schema_type_count(const rh_schema *schema)
{
    return schema ? schema->type_count : 0;
}

const rh_type_info *rh_schema_type(const rh_schema *schema, int index)
{
    return index >= 0 && index < rh_schema_type_count(schema) ? &schema->types[index].info : NULL;
}

const rh_attr_info *rh_schema_attr(const rh_schema *schema, int type, int index)
{
    const rh_type_info *info = rh_schema_type(schema, type);
    return info && index >= 0 && index < info->attr_count ? &schema->types[type].attrs[index]
                                                          : NULL;
}

const rh_set_info *rh_schema_node_set(const rh_schema *schema, int type, int index)
{
    const rh_type_info *info = rh_schema_type(schema, type);
    return info && index >= 0 && index < info->set_count ? &schema->types[type].sets[index] : NULL;
}

static rh_status no_such_type(const rh_schema *schema, rh_kind kind, const char *name)
{
    name_list known = {.count = 0};
    for (int i = 0; i < schema->type_count; i++)
        if (schema->types[i].info.kind == kind)
            list_name(&known, NULL, schema->types[i].info.name);
    const char *what = kind == RH_NODE ? "node" : "edge";
    if (name)
        return rh_i_fail(RH_ERR_NOT_FOUND, "there is no %s type '%.300s'; the graph has: %s", what,
                         name, list_text(&known));
    return rh_i_fail(RH_ERR_NOT_FOUND, "name the %s type; the graph has: %s", what,
                     list_text(&known));
}

rh_status rh_schema_find_type(const rh_schema *schema, rh_kind kind, const char *name,
                              const rh_type_info **out)
{
    if (!schema || !out || (kind != RH_NODE && kind != RH_EDGE))
        return rh_i_fail(RH_ERR_ARGUMENT, "finding a type needs a schema, a kind and a result");
    int first = kind == RH_NODE ? 0 : schema->node_type_count;
    int end = kind == RH_NODE ? schema->node_type_count : schema->type_count;
    for (int i = first; i < end; i++) {
        *out = &schema->types[i].info;
        if (name ? strcmp((*out)->name, name) == 0 : end - first == 1)
            return RH_OK;
    }
    *out = NULL;
    return no_such_type(schema, kind, name);
}

bool rh_i_is_full_name(const char *wanted, const rh_type_info *type, const char *name)
{
    size_t length = strlen(type->name);
    return strncmp(wanted, type->name, length) == 0 && wanted[length] == '.' &&
           strcmp(wanted + length + 1, name) == 0;
}

rh_status rh_schema_find_set(const rh_schema *schema, const char *name, const rh_set_info **out)
{
    if (!schema || !name || !out)
        return rh_i_fail(RH_ERR_ARGUMENT, "finding a set needs a schema, a name and a result");
    name_list known = {.count = 0};
    name_list matches = {.count = 0};
    for (int type = 0; type < schema->node_type_count; type++) {
        for (int i = 0; i < schema->types[type].info.set_count; i++) {
            const rh_set_info *set = &schema->types[type].sets[i];
            if (rh_i_is_full_name(name, set->type, set->name)) {
                *out = set;
                return RH_OK;
            }
            if (strcmp(name, set->name) == 0) {
                *out = set;
                list_name(&matches, set->type->name, set->name);
            }
            list_name(&known, schema->node_type_count > 1 ? set->type->name : NULL, set->name);
        }
    }
    if (matches.count == 1)
        return RH_OK;
    *out = NULL;
    if (matches.count > 1)
        return rh_i_fail(RH_ERR_NOT_FOUND, "several types have the set '%.300s'; write one of: %s",
                         name, matches.text);
    return rh_i_fail(RH_ERR_NOT_FOUND, "there is no node set '%.300s'; the graph has: %s", name,
                     list_text(&known));
}
