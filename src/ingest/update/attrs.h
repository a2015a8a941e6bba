/* Adding, extending and replacing the attributes of a type whose new count is known. */
#ifndef RH_INGEST_UPDATE_ATTRS_H
#define RH_INGEST_UPDATE_ATTRS_H

#include "ingest/update/rows.h"

/* Take the rows of given, which is borrowed. Rows for all of the type make the attribute anew, but
 * for its class numbers. Fewer are made like the stored ones. */
rh_status rh_i_attr_update(const rh_i_staging *staging, rh_i_input_type *type,
                           const rh_i_named *given, const rh_i_coverage *coverage);

/* The same for the values of an item. */
rh_status rh_i_attr_update_from(const rh_i_staging *staging, const rh_i_input_item *item,
                                const rh_i_coverage *coverage);

/* Apply the options to a stored attribute for which no rows are given, and fill those it lacks. */
rh_status rh_i_attr_carry(const rh_i_staging *staging, const rh_i_input_type *type,
                          rh_i_named *attr);

/* The item that gives an attribute or a set of a type, or NULL. */
const rh_i_input_item *rh_i_item_named(const rh_i_staging *staging, const rh_i_input_type *type,
                                       rh_i_role role, const char *name);

#endif
