/* Matching the rows of an edge attribute with the edges, by their ends. */
#ifndef RH_INGEST_RESOLVE_EDGE_JOIN_H
#define RH_INGEST_RESOLVE_EDGE_JOIN_H

#include "ingest/model/staging.h"

/* Refuse a table of an edge attribute whose first two values are the ends of the edges, which
 * nothing had named as such. Ids are still as they were written. */
rh_status rh_i_edge_join_check(const rh_i_staging *staging);

/* Put an attribute that has ends in the order of its type's edges. Each edge needs one row and each
 * row an edge; rows with the same ends must come in the order of the edges. */
rh_status rh_i_edge_join(const rh_i_staging *staging, rh_i_input_item *item);

#endif
