/* A question about draws, as it travels: this header, then the bans, each node's period if there
 * are times, and each node's tree if disjoint. The answer is that of rh_i_draw_edges(). */
#ifndef RH_SAMPLE_DRAW_REQUEST_H
#define RH_SAMPLE_DRAW_REQUEST_H

#include "sample/index.h"

typedef struct rh_i_draw_header {
    rh_i_draw_rule rule;
    rh_i_index_key index;
    uint32_t excluded_count;
} rh_i_draw_header;

/* The first member of the user of every router that asks such questions. On the collective
 * transport a rank answers with the threads of its own sampler. */
typedef struct rh_i_asker {
    rh_i_thread_pool *thread_pool;
} rh_i_asker;

#endif
