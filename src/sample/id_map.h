/* Numbering a batch's nodes of one type in order of first appearance. The table is sized by the
 * batch: hashed, or indexed by id once that is no larger. */
#ifndef RH_SAMPLE_ID_MAP_H
#define RH_SAMPLE_ID_MAP_H

#include "base/buffer.h"

/* The most nodes of one type in a batch. */
#define RH_I_MAX_BATCH_NODES ((size_t)INT32_MAX)

/* Zeroed before its first start. */
typedef struct rh_i_id_map {
    rh_i_buffer *ids;   /* rh_id for each node so far. */
    rh_i_buffer *trees; /* int64_t for each, if trees are disjoint; else NULL. */
    size_t id_count;    /* Ids are below this. */
    size_t room;        /* The nodes that the table has room for. */
    size_t expected;    /* The room that the last batch needed. */
    size_t needed;      /* Likewise for this one, so far. */
    size_t slots;       /* Of the hashed table; 0 for one indexed by id. */
    rh_i_buffer table;
} rh_i_id_map;

/* Begin a batch, whose lists are borrowed. Until the first add, the caller may append nodes to
 * them; where one repeats, its first row is its number. */
void rh_i_id_map_start(rh_i_id_map *id_map, int64_t id_count, rh_i_buffer *ids, rh_i_buffer *trees);

/* Replace each id, which must be in range, by its node's number, appending new nodes to the lists.
 * trees has an entry for each id if trees are disjoint. */
rh_status rh_i_id_map_add(rh_i_id_map *id_map, int64_t *ids, const int64_t *trees, size_t count);

/* As above, but a node that the batch lacks becomes -1. */
rh_status rh_i_id_map_find(rh_i_id_map *id_map, int64_t *ids, const int64_t *trees, size_t count);

void rh_i_id_map_free(rh_i_id_map *id_map);

#endif
