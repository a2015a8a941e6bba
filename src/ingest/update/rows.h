/* Putting the rows that an update gives among those that are stored. */
#ifndef RH_INGEST_UPDATE_ROWS_H
#define RH_INGEST_UPDATE_ROWS_H

#include "ingest/model/staging.h"

/* Which nodes or edges of a type some rows are for. */
typedef struct rh_i_coverage {
    int64_t stored_rows; /* How many are for stored ones. */
    int64_t rows;
    rh_i_array *ids;  /* Borrowed. NULL if the rows are the type's last, in order. */
    uint8_t *has_row; /* With ids, a bit for each of the type; released with free(). */
} rh_i_coverage;

/* Rows without ids are for all of a type, or for its new ones. This settles an item's blank rows.
 */
rh_status rh_i_cover_in_order(const rh_i_staging *staging, rh_i_input_item *item,
                              rh_i_coverage *out);

/* For the ids of a node table, of which none may be repeated. */
rh_status rh_i_cover_ids(rh_i_input_item *table, rh_i_coverage *out);

/* Replace *values with a row for each of a type. Where it has none, that is the row of stored, or
 * failing that filler. Either may be NULL if it is not needed. */
rh_status rh_i_rows_complete(const rh_i_task *task, const rh_i_input_type *type,
                             const rh_i_coverage *coverage, rh_i_array *stored, const void *filler,
                             rh_i_array **values);

/* count copies of a row of like, or NULL for RH_ERR_NOMEM. */
rh_i_array *rh_i_rows_repeated(const rh_i_array *like, const void *row, int64_t count);

/* Replace *array with a view of its rows from first on. */
rh_status rh_i_rows_from(rh_i_array **array, int64_t first);

/* A node as the user writes it, or an edge's id. */
const char *rh_i_row_name(const rh_i_input_type *type, int64_t id, rh_i_location *name);

static inline const char *rh_i_row_noun(const rh_i_input_type *type)
{
    return type->source < 0 ? "nodes" : "edges";
}

#endif
