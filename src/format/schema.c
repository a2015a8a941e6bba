/* Building a schema. */
#include "format/schema.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "format/splits.h"

#define MAX_ARRAY_BYTES (UINT64_C(1) << 60)

static rh_status check_name(const char *what, const char *name)
{
    if (!name || !*name)
        return rh_i_fail(RH_ERR_ARGUMENT, "%s needs a name", what);
    if (strlen(name) > RH_I_MAX_NAME)
        return rh_i_fail(RH_ERR_LIMIT, "the name '%.60s...' passes the limit of %d bytes", name,
                         RH_I_MAX_NAME);
    return RH_OK;
}

static rh_status check_count(const char *name, int64_t count)
{
    if (count < 0 || count > RH_I_MAX_COUNT)
        return rh_i_fail(count < 0 ? RH_ERR_ARGUMENT : RH_ERR_LIMIT,
                         "'%s' has a count of %" PRId64 ", outside 0 to %" PRId64, name, count,
                         RH_I_MAX_COUNT);
    return RH_OK;
}

static rh_status check_room(const char *name, int count, int limit, const char *what)
{
    if (count >= limit)
        return rh_i_fail(RH_ERR_LIMIT, "'%s' passes the limit of %d %s", name, limit, what);
    return RH_OK;
}

rh_status rh_i_schema_create(rh_schema **out)
{
    *out = rh_i_alloc(1, sizeof **out);
    return *out ? RH_OK : RH_ERR_NOMEM;
}

static void free_attr(const rh_attr_info *attr)
{
    for (int64_t i = 0; attr->class_names && i < attr->class_count; i++)
        free((void *)attr->class_names[i]);
    free((void *)attr->class_names);
    free((void *)attr->scales);
    free((void *)attr->shape);
    free((void *)attr->name);
}

static void free_type(const rh_i_type *type)
{
    for (int i = 0; i < type->info.attr_count; i++)
        free_attr(&type->attrs[i]);
    for (int i = 0; i < type->info.set_count; i++)
        free((void *)type->sets[i].name);
    free(type->attrs);
    free(type->sets);
    free((void *)type->info.name);
}

void rh_i_schema_destroy(rh_schema **schema)
{
    rh_schema *gone = *schema;
    if (!gone)
        return;
    for (int i = 0; i < gone->type_count; i++)
        free_type(&gone->types[i]);
    free(gone->types);
    free(gone->counts);
    free(gone->set_counts);
    free(gone->key_sizes);
    free(gone);
    *schema = NULL;
}

rh_status rh_i_node_type_check(const char *name)
{
    if (strstr(name, "__") || name[0] == '_' || name[strlen(name) - 1] == '_')
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "the node type '%s' may not hold '__', or begin or end with '_'", name);
    return RH_OK;
}

rh_status rh_i_edge_type_ends(const char *name, char *ends[2])
{
    const char *first = strstr(name, "__");
    const char *last = first;
    for (const char *next = first; next; next = strstr(next + 2, "__"))
        last = next;
    if (!first || first == name || last - first < 3 || !last[2])
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "the edge type '%s' is not of the form source__relation__target", name);
    ends[0] = rh_i_format("%.*s", (int)(first - name), name);
    ends[1] = rh_i_copy_text(last + 2);
    return ends[0] && ends[1] ? RH_OK : RH_ERR_NOMEM;
}

static rh_status check_type(const rh_schema *schema, const rh_type_info *type)
{
    rh_status status = check_name("a type", type->name);
    if (status == RH_OK && type->kind == RH_NODE)
        status = rh_i_node_type_check(type->name);
    if (status == RH_OK)
        status = check_count(type->name, type->count);
    if (status == RH_OK)
        status = check_room(type->name, schema->type_count, RH_I_MAX_TYPES, "types");
    if (status != RH_OK)
        return status;
    for (int i = 0; i < schema->type_count; i++)
        if (strcmp(schema->types[i].info.name, type->name) == 0)
            return rh_i_fail(RH_ERR_EXISTS, "the type '%s' is given twice", type->name);
    int nodes = schema->node_type_count;
    if (type->kind == RH_NODE && nodes < schema->type_count)
        return rh_i_fail(RH_ERR_ARGUMENT, "the node type '%s' follows an edge type", type->name);
    if (type->kind != RH_NODE &&
        (type->source < 0 || type->source >= nodes || type->target < 0 || type->target >= nodes))
        return rh_i_fail(RH_ERR_ARGUMENT, "the edge type '%s' has an end that is no node type",
                         type->name);
    return RH_OK;
}

rh_status rh_i_schema_add_type(rh_schema *schema, const rh_type_info *type)
{
    rh_status status = check_type(schema, type);
    if (status != RH_OK)
        return status;
    rh_i_type *types = rh_i_list_grow(schema->types, schema->type_count, sizeof *types);
    if (!types)
        return RH_ERR_NOMEM;
    schema->types = types;
    bool is_node = type->kind == RH_NODE;
    rh_type_info info = {.name = rh_i_copy_text(type->name),
                         .kind = is_node ? RH_NODE : RH_EDGE,
                         .index = schema->type_count,
                         .count = type->count,
                         .source = is_node ? -1 : type->source,
                         .target = is_node ? -1 : type->target,
                         .has_keys = is_node && type->has_keys};
    if (!info.name)
        return RH_ERR_NOMEM;
    types[schema->type_count++].info = info;
    schema->node_type_count += is_node;
    return RH_OK;
}

rh_status rh_i_attr_check(const rh_attr_info *attr, size_t *row_bytes)
{
    rh_status status = check_name("an attribute", attr->name);
    if (status != RH_OK)
        return status;
    size_t bytes = rh_dtype_size(attr->dtype);
    if (bytes == 0)
        return rh_i_fail(RH_ERR_ARGUMENT, "'%s' has the unknown element type %d", attr->name,
                         (int)attr->dtype);
    if (attr->dtype == RH_QINT8 && !attr->scales)
        return rh_i_fail(RH_ERR_ARGUMENT, "'%s' cannot be qint8, which only --cast makes",
                         attr->name);
    if (attr->ndim < 0 || attr->ndim > RH_MAX_ROW_DIMS)
        return rh_i_fail(attr->ndim < 0 ? RH_ERR_ARGUMENT : RH_ERR_LIMIT,
                         "a row of '%s' has %d dimensions, outside 0 to %d", attr->name, attr->ndim,
                         RH_MAX_ROW_DIMS);
    if (attr->ndim > 0 && !attr->shape)
        return rh_i_fail(RH_ERR_ARGUMENT, "'%s' needs a shape", attr->name);
    for (int i = 0; i < attr->ndim; i++) {
        if (attr->shape[i] < 0)
            return rh_i_fail(RH_ERR_ARGUMENT, "'%s' has the negative extent %" PRId64, attr->name,
                             attr->shape[i]);
        if (attr->shape[i] > RH_I_MAX_ROW_BYTES ||
            (bytes *= (size_t)attr->shape[i]) > (size_t)RH_I_MAX_ROW_BYTES)
            return rh_i_fail(RH_ERR_LIMIT, "a row of '%s' passes the limit of %" PRId64 " bytes",
                             attr->name, RH_I_MAX_ROW_BYTES);
    }
    *row_bytes = bytes;
    return RH_OK;
}

/* A type's attributes have room for the next power of two. In the same block follows a hash table
 * of their names, with twice as many slots, each 0 or an index plus 1. Returns the slot that has a
 * name, or else the one for it. The type has at least one attribute. */
static int *name_slot(const rh_i_type *type, const char *name)
{
    size_t room = 1;
    while (room < (size_t)type->info.attr_count)
        room *= 2;
    int *slots = (int *)(type->attrs + room);
    size_t mask = 2 * room - 1, at = rh_i_hash_text(0, name) & mask;
    while (slots[at] && strcmp(type->attrs[slots[at] - 1].name, name) != 0)
        at = (at + 1) & mask;
    return &slots[at];
}

static bool append_attr(rh_i_type *type, const rh_attr_info *attr)
{
    size_t count = (size_t)type->info.attr_count;
    bool full = (count & (count - 1)) == 0;
    if (full) {
        rh_attr_info *longer = rh_i_alloc(rh_i_max(2 * count, 1), sizeof *longer + 2 * sizeof(int));
        if (!longer)
            return false;
        if (count > 0)
            memcpy(longer, type->attrs, count * sizeof *longer);
        free(type->attrs);
        type->attrs = longer;
    }
    type->attrs[type->info.attr_count++] = *attr;
    for (size_t i = full ? 0 : count; i <= count; i++)
        *name_slot(type, type->attrs[i].name) = (int)i + 1;
    return true;
}

static rh_status check_new_attr(const rh_i_type *type, const rh_attr_info *attr, size_t *row_bytes)
{
    rh_status status = rh_i_attr_check(attr, row_bytes);
    if (status == RH_OK)
        status = check_room(attr->name, type->info.attr_count, RH_I_MAX_MEMBERS, "attributes");
    if (status != RH_OK)
        return status;
    if (*row_bytes > 0 && (uint64_t)type->info.count > MAX_ARRAY_BYTES / *row_bytes)
        return rh_i_fail(RH_ERR_LIMIT, "'%s' passes the limit of 2^60 bytes", attr->name);
    if (type->info.attr_count > 0 && *name_slot(type, attr->name))
        return rh_i_fail(RH_ERR_EXISTS, "'%s' has the attribute '%s' twice", type->info.name,
                         attr->name);
    return RH_OK;
}

/* After a failure, copy is still fit for free_attr(). */
static bool copy_attr(const rh_attr_info *attr, rh_attr_info *copy)
{
    copy->name = rh_i_copy_text(attr->name);
    copy->shape = rh_i_copy(attr->shape, (size_t)attr->ndim, sizeof *attr->shape);
    if (!copy->name || !copy->shape)
        return false;
    if (attr->dtype == RH_QINT8 &&
        !(copy->scales = rh_i_copy(attr->scales, copy->row_bytes, sizeof *attr->scales)))
        return false;
    if (attr->class_count == 0)
        return true;
    const char **names = rh_i_alloc((size_t)attr->class_count, sizeof *names);
    copy->class_names = names;
    for (int64_t i = 0; names && i < attr->class_count; i++) {
        names[i] = rh_i_copy_text(attr->class_names[i]);
        if (!names[i])
            return false;
    }
    return names != NULL;
}

rh_status rh_i_schema_add_attr(rh_schema *schema, int type, const rh_attr_info *attr)
{
    rh_i_type *owner = &schema->types[type];
    rh_attr_info copy = {.dtype = attr->dtype,
                         .ndim = attr->ndim,
                         .class_count = attr->class_count,
                         .time_unit = attr->time_unit};
    rh_status status = check_new_attr(owner, attr, &copy.row_bytes);
    if (status != RH_OK)
        return status;
    if (copy_attr(attr, &copy) && append_attr(owner, &copy))
        return RH_OK;
    free_attr(&copy);
    return RH_ERR_NOMEM;
}

static rh_status check_new_set(const rh_i_type *type, const char *name, int64_t count)
{
    rh_status status = check_name("a set", name);
    if (status == RH_OK)
        status = check_count(name, count);
    if (status == RH_OK)
        status = check_room(name, type->info.set_count, RH_I_MAX_MEMBERS, "sets");
    if (status != RH_OK)
        return status;
    if (type->info.kind != RH_NODE)
        return rh_i_fail(RH_ERR_ARGUMENT, "the edge type '%s' cannot have the node set '%s'",
                         type->info.name, name);
    for (int i = 0; i < type->info.set_count; i++)
        if (strcmp(type->sets[i].name, name) == 0)
            return rh_i_fail(RH_ERR_EXISTS, "'%s' has the set '%s' twice", type->info.name, name);
    return RH_OK;
}

rh_status rh_i_schema_add_set(rh_schema *schema, int type, const char *name, int64_t count)
{
    rh_i_type *owner = &schema->types[type];
    rh_status status = check_new_set(owner, name, count);
    if (status != RH_OK)
        return status;
    rh_set_info *sets = rh_i_list_grow(owner->sets, owner->info.set_count, sizeof *sets);
    if (!sets)
        return RH_ERR_NOMEM;
    owner->sets = sets;
    rh_set_info set = {.name = rh_i_copy_text(name), .count = count};
    if (!set.name)
        return RH_ERR_NOMEM;
    sets[owner->info.set_count++] = set;
    schema->set_count++;
    return RH_OK;
}

rh_status rh_i_schema_finish(rh_schema *schema, int part_count)
{
    if (part_count < 1 || part_count > RH_I_MAX_PARTS)
        return rh_i_fail(RH_ERR_LIMIT, "a graph has 1 to %d parts, not %d", RH_I_MAX_PARTS,
                         part_count);
    int sets = 0;
    for (int t = 0; t < schema->type_count; t++) {
        rh_i_type *type = &schema->types[t];
        for (int i = 0; i < type->info.attr_count; i++)
            type->attrs[i].type = &type->info;
        for (int i = 0; i < type->info.set_count; i++)
            type->sets[i].type = &type->info;
        type->first_set = sets;
        sets += type->info.set_count;
    }
    size_t cells = (size_t)part_count * (size_t)schema->type_count;
    schema->part_count = part_count;
    schema->counts = rh_i_alloc(cells, sizeof *schema->counts);
    schema->set_counts = rh_i_alloc((size_t)part_count * (size_t)sets, sizeof *schema->set_counts);
    schema->key_sizes = rh_i_alloc(cells, sizeof *schema->key_sizes);
    return schema->counts && schema->set_counts && schema->key_sizes ? RH_OK : RH_ERR_NOMEM;
}

/* The public queries of a schema. */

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

bool rh_schema_has_splits(const rh_schema *schema)
{
    for (int type = 0; schema && schema->reserves_splits && type < schema->type_count; type++)
        for (int i = 0; i < schema->types[type].info.attr_count; i++)
            if (rh_i_is_split_mask(&schema->types[type].attrs[i]))
                return true;
    return false;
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
