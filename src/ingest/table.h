/* Tables of text: edge lists, node tables, and the rows of an attribute, set or map. */
#ifndef RH_INGEST_TABLE_H
#define RH_INGEST_TABLE_H

#include "ingest/draft.h"
#include "ingest/stream.h"

typedef struct rh_i_table rh_i_table;

/* request is borrowed. The caller destroys the table, also after a failure. */
rh_status rh_i_table_create(rh_i_draft *draft, const rh_i_request *request, rh_i_table **out);
void rh_i_table_destroy(rh_i_table **table);

/* Read one more shard. Each has a layout of its own; headers may differ in order. */
rh_status rh_i_table_read(rh_i_table *table, rh_i_stream *stream);

/* Add the pieces to the draft, and say what was assumed. */
rh_status rh_i_table_finish(rh_i_table *table);

#endif
