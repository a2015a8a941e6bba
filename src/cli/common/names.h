/* Types as command lines name them: without their kind. */
#ifndef CLI_COMMON_NAMES_H
#define CLI_COMMON_NAMES_H

#include <string.h>

#include <rankhop.h>

/* The kind of the type that has this name, or of the one that was meant if none has. */
static inline rh_kind cli_kind_of(const rh_schema *schema, const char *name)
{
    const rh_type_info *type = NULL;
    const bool looks_like_edges = name && strstr(name, "__");
    return looks_like_edges && rh_schema_find_type(schema, RH_NODE, name, &type) != RH_OK ? RH_EDGE
                                                                                          : RH_NODE;
}

#endif
