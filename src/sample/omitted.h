/* The nodes whose stored rows a loader's caller keeps, and that batches therefore leave out. */
#ifndef RH_SAMPLE_OMITTED_H
#define RH_SAMPLE_OMITTED_H

#include "sample/batch.h"

/* Those of one node type. Zeroed means none. */
typedef struct rh_i_omitted {
    rh_i_buffer ids; /* Ascending. */
    uint64_t *bits;  /* One for each node of the type. */
} rh_i_omitted;

/* Set the bits from the ids. */
rh_status rh_i_omitted_index(rh_i_omitted *omitted, int64_t node_count);

/* List the other nodes of a batch's type, in its fetched and fetched_ids. */
rh_status rh_i_omitted_filter(const rh_i_omitted *omitted, rh_i_batch_type *type);

void rh_i_omitted_free(rh_i_omitted *omitted);

#endif
