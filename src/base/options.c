#include "base/options.h"

#include <string.h>

#include "base/memory.h"

enum { LARGEST_STRUCT = 4096 };

void rh_i_options_init(void *options, size_t size, const void *defaults, size_t full_size)
{
    if (!options || size < sizeof size)
        return;
    memset(options, 0, size);
    memcpy(options, defaults, rh_i_min(size, full_size));
    memcpy(options, &size, sizeof size);
}

rh_status rh_i_options_read(const void *options, const char *struct_name, void *full,
                            size_t full_size)
{
    if (!options)
        return RH_OK;
    size_t size = 0;
    memcpy(&size, options, sizeof size);
    if (size < sizeof size || size > LARGEST_STRUCT)
        return rh_i_fail(RH_ERR_ARGUMENT, "%s has a struct_size of %zu; fill it with %s_init first",
                         struct_name, size, struct_name);
    /* Even on a refusal, since a field may say whether other ranks must hear of it. */
    memcpy(full, options, rh_i_min(size, full_size));
    memcpy(full, &full_size, sizeof full_size);
    for (size_t at = full_size; at < size; at++)
        if (((const char *)options)[at] != 0)
            return rh_i_fail(RH_ERR_UNSUPPORTED, "%s sets a field that rankhop %s does not have",
                             struct_name, rh_version());
    return RH_OK;
}
