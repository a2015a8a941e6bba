/* Keys are stored twice: beside their nodes, and in an index that is split among the parts by their
 * hashes. */
#ifndef RH_PARTITION_KEYS_H
#define RH_PARTITION_KEYS_H

#include "partition/job.h"

/* The memory that sorting the index takes for each key, beside its text. */
enum { RH_I_KEY_INDEX_BYTES = 32 };

/* The bytes of all the keys as C strings. */
rh_status rh_i_keys_measure(rh_i_progress *progress, rh_i_array *keys, int64_t *text_bytes);

/* Fill in the schema's key sizes. */
rh_status rh_i_keys_count(rh_i_partition_job *job, int type);

rh_status rh_i_keys_scatter(rh_i_partition_job *job, int type);

#endif
