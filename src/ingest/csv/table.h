/* Tables, of text or of Arrow columns: edge lists, node tables, and the rows of an attribute, set
 * or map. */
#ifndef RH_INGEST_CSV_TABLE_H
#define RH_INGEST_CSV_TABLE_H

#include "ingest/model/staging.h"
#include "ingest/text/stream.h"

typedef struct rh_i_csv rh_i_csv;

/* spec is borrowed. The caller destroys the table, also after a failure. */
rh_status rh_i_csv_create(rh_i_staging *staging, const rh_i_file_spec *spec, rh_i_csv **out);
void rh_i_csv_destroy(rh_i_csv **table);

/* Read one more shard. Each has a layout of its own; headers may differ in order. */
rh_status rh_i_csv_read(rh_i_csv *table, rh_i_stream *stream);

/* The same for a shard of typed columns. The caller releases the stream. */
rh_status rh_i_csv_read_arrow(rh_i_csv *table, const char *label, struct ArrowArrayStream *stream);

/* Add the items to the staging area, and say what was assumed. */
rh_status rh_i_csv_finish(rh_i_csv *table);

typedef struct rh_i_shards {
    const char *const *paths;
    size_t count;
    rh_status (*read)(void *user, rh_i_csv *table, const char *path); /* May be called again. */
    void *user;
} rh_i_shards;

/* All of the above. The ranks of a group each read some of the shards. Collective. */
rh_status rh_i_csv_read_shards(rh_i_staging *staging, const rh_i_file_spec *spec,
                               const rh_i_shards *shards);

/* The same for a table that is one file of text. */
rh_status rh_i_csv_read_file(rh_i_staging *staging, const rh_i_file_spec *spec, const char *path);

#endif
