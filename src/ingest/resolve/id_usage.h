/* Which row numbers the ids of a node type use. */
#ifndef RH_INGEST_RESOLVE_ID_USAGE_H
#define RH_INGEST_RESOLVE_ID_USAGE_H

#include "ingest/model/staging.h"

/* A bit for each node. */
static inline uint8_t *rh_i_bits_alloc(int64_t count)
{
    return rh_i_alloc((size_t)count / 64 + 1, sizeof(int64_t));
}

/* Set each bit that any rank has set, and count them. Collective. */
rh_status rh_i_bits_unite(rh_i_group *group, rh_status status, uint8_t *bits, int64_t count,
                          int64_t *set);

static inline bool rh_i_bit(const uint8_t *bits, int64_t index)
{
    return bits[index / 8] >> (index % 8) & 1;
}

static inline void rh_i_bit_set(uint8_t *bits, int64_t index)
{
    bits[index / 8] |= (uint8_t)(1 << (index % 8));
}

/* Receives the ids of array from row first on. */
typedef rh_status (*rh_i_ids_fn)(void *user, rh_i_array *array, int64_t first, size_t count,
                                 const int64_t *ids);

/* Read this rank's share of the ids in the staging area that refer to a node type. Collective. */
rh_status rh_i_id_usage_each(const rh_i_staging *staging, const rh_i_input_type *type,
                             rh_i_ids_fn visit, void *user);

/* Turn the ids of each type that has --first-id, and no keys, into row numbers. */
rh_status rh_i_id_usage_shift(const rh_i_staging *staging);

/* Set a type's count to its largest id plus one. If most row numbers go unused, say so, or refuse
 * where so many nodes would not fit in memory. */
rh_status rh_i_id_usage_count(const rh_i_staging *staging, rh_i_input_type *type);

#endif
