#include "format/version.h"

#include <string.h>

#include "base/dtype.h"
#include "format/graphs.h"

/* Whether an earlier type has a time of the same name in another unit. */
static bool differs_in_unit(const rh_schema *schema, const rh_attr_info *attr)
{
    for (int type = 0; attr->time_unit != RH_UNIT_NONE && type < attr->type->index; type++) {
        for (int i = 0; i < schema->types[type].info.attr_count; i++) {
            const rh_attr_info *other = &schema->types[type].attrs[i];
            if (other->time_unit != RH_UNIT_NONE && other->time_unit != attr->time_unit &&
                strcmp(other->name, attr->name) == 0)
                return true;
        }
    }
    return false;
}

/* A reader of version 1 would compare such times as plain numbers, send messages along held-out
 * links, and cut whole graphs apart. */
int rh_i_format_version(const rh_schema *schema)
{
    for (int type = 0; type < schema->type_count; type++) {
        for (int i = 0; i < schema->types[type].info.attr_count; i++) {
            const rh_attr_info *attr = &schema->types[type].attrs[i];
            if (rh_i_dtype_is_narrow(attr->dtype) || differs_in_unit(schema, attr))
                return 2;
        }
    }
    return rh_schema_has_splits(schema) || rh_i_schema_has_graphs(schema) ? 2 : 1;
}
