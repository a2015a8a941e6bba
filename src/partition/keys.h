/* Keys are stored twice: beside their nodes, and in an index that is split among the parts by their
 * hashes. */
#ifndef RH_PARTITION_KEYS_H
#define RH_PARTITION_KEYS_H

#include "partition/cut.h"

/* The memory that sorting the index takes for each key, beside its text. */
enum { RH_I_KEY_INDEX_BYTES = 32 };

/* The bytes of all the keys as C strings. */
rh_status rh_i_keys_measure(rh_i_gauge *gauge, rh_i_array *keys, int64_t *text_bytes);

/* Fill in the schema's key sizes. */
rh_status rh_i_keys_tally(rh_i_cut *cut, int type);

rh_status rh_i_keys_deal(rh_i_cut *cut, int type);

#endif
