/* The names under which link splits are stored. */
#ifndef RH_FORMAT_SPLITS_H
#define RH_FORMAT_SPLITS_H

#include <string.h>

#include "format/schema.h"

/* Splits are edge attributes. Each has two masks, split-NAME-edges and split-NAME-links, and all
 * share the three attributes below, where a type has them. */
#define RH_I_SPLIT_PREFIX "split-"
#define RH_I_SPLIT_LABEL RH_I_SPLIT_PREFIX "label"
#define RH_I_SPLIT_TIME RH_I_SPLIT_PREFIX "time"
#define RH_I_SPLIT_BLANK RH_I_SPLIT_PREFIX "blank" /* True for links with no other values. */
#define RH_I_SPLIT_EDGES "-edges"
#define RH_I_SPLIT_LINKS "-links"

/* The NAME of a mask that is called split-NAME and then suffix; else empty. It is a split's only if
 * the schema has reserves_splits. */
static inline rh_i_bytes rh_i_split_of(const rh_attr_info *info, const char *suffix)
{
    size_t length = strlen(info->name);
    size_t before = strlen(RH_I_SPLIT_PREFIX);
    size_t around = before + strlen(suffix);
    bool is_mask = info->type->kind == RH_EDGE && info->dtype == RH_BOOL && info->row_bytes == 1;
    if (!is_mask || length <= around || strncmp(info->name, RH_I_SPLIT_PREFIX, before) != 0 ||
        strcmp(info->name + length - strlen(suffix), suffix) != 0)
        return (rh_i_bytes){NULL, 0};
    return (rh_i_bytes){info->name + before, length - around};
}

static inline bool rh_i_is_split_mask(const rh_attr_info *info)
{
    return rh_i_split_of(info, RH_I_SPLIT_EDGES).size > 0 ||
           rh_i_split_of(info, RH_I_SPLIT_LINKS).size > 0;
}

#endif
