/* Numbering ids that are not row numbers. */
#ifndef RH_INGEST_RESOLVE_KEYS_H
#define RH_INGEST_RESOLVE_KEYS_H

#include "ingest/model/staging.h"

/* For each node type that needs keys: number its ids, those of node tables first; set its keys
 * and count; and put the numbers in the items. */
rh_status rh_i_keys_number(rh_i_staging *staging);

#endif
