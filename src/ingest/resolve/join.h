/* Putting the rows of a node table in the order of their ids. */
#ifndef RH_INGEST_RESOLVE_JOIN_H
#define RH_INGEST_RESOLVE_JOIN_H

#include "ingest/model/staging.h"

/* Reorder every item that follows a node table, whose type's count is known. A repeated node is
 * refused. So is a node that is in use and has no row, unless --fill covers all the attributes. */
rh_status rh_i_join(const rh_i_staging *staging, rh_i_input_item *table);

#endif
