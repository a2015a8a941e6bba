#include "store/build/schema_copy.h"

#include <stdlib.h>
#include <string.h>

int rh_i_schema_attr_index(const rh_schema *schema, int type, const char *name)
{
    for (int index = 0; index < schema->types[type].info.attr_count; index++)
        if (strcmp(schema->types[type].attrs[index].name, name) == 0)
            return index;
    return -1;
}

static rh_status copy_type(const rh_schema *schema, int index, const rh_attr_info *added,
                           size_t count, rh_schema *copy)
{
    const rh_i_type *type = &schema->types[index];
    int total = type->info.attr_count;
    rh_attr_info *attrs = rh_i_alloc((size_t)total + count, sizeof *attrs);
    if (!attrs)
        return RH_ERR_NOMEM;
    for (int i = 0; i < total; i++)
        attrs[i] = type->attrs[i];
    for (const rh_attr_info *attr = added; attr < added + count; attr++) {
        if (strcmp(attr->type->name, type->info.name) != 0)
            continue;
        int place = rh_i_schema_attr_index(schema, index, attr->name);
        attrs[place >= 0 ? place : total++] = *attr;
    }
    rh_status status = rh_i_schema_add_type(copy, &type->info);
    if (status == RH_OK)
        copy->types[index].first_id = type->first_id;
    for (int i = 0; status == RH_OK && i < total; i++)
        status = rh_i_schema_add_attr(copy, index, &attrs[i]);
    for (int i = 0; status == RH_OK && i < type->info.set_count; i++)
        status = rh_i_schema_add_set(copy, index, type->sets[i].name, type->sets[i].count);
    free(attrs);
    return status;
}

rh_status rh_i_schema_copy_with(const rh_schema *schema, const rh_attr_info *added, size_t count,
                                rh_schema **out)
{
    rh_status status = rh_i_schema_create(out);
    for (int type = 0; status == RH_OK && type < schema->type_count; type++)
        status = copy_type(schema, type, added, count, *out);
    if (status == RH_OK)
        status = rh_i_schema_finish(*out, schema->part_count);
    if (status != RH_OK)
        return status;
    (*out)->reserves_splits = schema->reserves_splits;
    (*out)->reserves_graphs = schema->reserves_graphs;
    const size_t parts = (size_t)schema->part_count, cells = parts * (size_t)schema->type_count;
    memcpy((*out)->counts, schema->counts, cells * sizeof *schema->counts);
    memcpy((*out)->key_sizes, schema->key_sizes, cells * sizeof *schema->key_sizes);
    memcpy((*out)->set_counts, schema->set_counts,
           parts * (size_t)schema->set_count * sizeof *schema->set_counts);
    return RH_OK;
}
