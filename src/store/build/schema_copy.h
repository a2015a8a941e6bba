/* The schema of a graph once some created attributes are stored in it. */
#ifndef RH_STORE_SCHEMA_COPY_H
#define RH_STORE_SCHEMA_COPY_H

#include "format/schema.h"

/* Copy a schema, and add attributes to the types that have the names of theirs. One whose name is
 * taken replaces the old one, in its place. The caller frees *out, also after a failure. */
rh_status rh_i_schema_copy_with(const rh_schema *schema, const rh_attr_info *added, size_t count,
                                rh_schema **out);

/* The index of a type's attribute, or -1. */
int rh_i_schema_attr_index(const rh_schema *schema, int type, const char *name);

#endif
