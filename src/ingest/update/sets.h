/* Adding, extending and replacing the sets of a node type whose new count is known. */
#ifndef RH_INGEST_UPDATE_SETS_H
#define RH_INGEST_UPDATE_SETS_H

#include "ingest/model/staging.h"

/* Members that are all new nodes follow the stored ones. Any others replace them. */
rh_status rh_i_set_update(const rh_i_staging *staging, rh_i_input_item *item);

/* If an attribute that has been updated is NAME_mask, let the set NAME follow it. is_extended says
 * that only new nodes have got rows. */
rh_status rh_i_set_follow_mask(const rh_i_staging *staging, rh_i_input_type *type,
                               const rh_i_named *attr, bool is_extended);

#endif
