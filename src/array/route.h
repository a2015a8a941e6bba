/* Reading arrays on all the ranks of a group, and sending each row to the rank that needs it.
 *
 * In each round every rank reads one block, and the blocks of a round lie side by side. So a rank
 * gets its rows in the order of the array, however many ranks read them. */
#ifndef RH_ARRAY_ROUTE_H
#define RH_ARRAY_ROUTE_H

#include "array/cursor.h"

typedef struct rh_i_routing {
    rh_i_array *arrays[2]; /* Of one length; the second may be NULL. */
    /* What visit gets of each row: all its bytes, the low 4 of an id, or none. */
    size_t row_bytes[2];
    size_t row_work;
    /* Set the rank of each row in a block that this rank has read. */
    void (*find_ranks)(void *user, const rh_i_row_block *block, uint32_t *ranks);
    /* Takes this rank's rows, with their indexes, and may not change them. */
    rh_i_row_block_fn visit;
    void *user;
} rh_i_routing;

/* Collective. One process visits whole rows, with no indexes, and needs no find_ranks. */
rh_status rh_i_route_rows(rh_i_progress *progress, const rh_i_routing *routing);

/* How many rows of a size to send at once, so that a rank can take as many from every other. */
size_t rh_i_route_step(const rh_i_task *task, size_t row_bytes);

/* About the most memory that routing takes. Rows that are wider than a block come
 * on top of that, one for each rank. */
size_t rh_i_route_memory(const rh_i_group *group);

#endif
