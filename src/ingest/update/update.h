/* Fitting the staged items into a graph that is complete already, that of a data set. Its ids, keys
 * and class numbers stay, and new ones follow them. An array that is not changed stays the same
 * object, and is read only where the change needs it. */
#ifndef RH_INGEST_UPDATE_UPDATE_H
#define RH_INGEST_UPDATE_UPDATE_H

#include "ingest/model/staging.h"

/* Before any file is read: mark what the graph has as stored. */
void rh_i_update_begin(rh_i_staging *staging);

/* Remove what --drop-attr and --drop-set name. The input may then give the same names anew. */
rh_status rh_i_update_drop(const rh_i_staging *staging);

/* These take the place of assembling, casting, reversing and merging. Ids are row numbers by now.
 * A node type may come to have a map, in which -1 leaves a node's part open. */
rh_status rh_i_update_nodes(const rh_i_staging *staging);
rh_status rh_i_update_edges(const rh_i_staging *staging);

#endif
