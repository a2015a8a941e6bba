/* Which of a node's entries come from given sources: those that a batch excludes, or those that an
 * induced subgraph keeps. At a hub the cost follows the sources sought, and not the degree. */
#ifndef RH_SAMPLE_FILTER_H
#define RH_SAMPLE_FILTER_H

#include "sample/adjacency.h"

/* A source that goes with a group, which is a target or a tree. */
typedef struct rh_i_source_pair {
    uint64_t group;
    uint64_t source;
} rh_i_source_pair;

/* Sorted by group and then by source. */
typedef struct rh_i_source_pairs {
    const rh_i_source_pair *at;
    size_t count;
} rh_i_source_pairs;

/* Sort a buffer of pairs. */
rh_status rh_i_pairs_sort(rh_i_buffer *pairs);

/* The pairs of one group. */
rh_i_source_pairs rh_i_pairs_of(rh_i_source_pairs all, uint64_t group);

typedef struct rh_i_filter {
    size_t row;
    rh_i_entry_range range;   /* Within the row. */
    rh_i_source_pairs sought; /* Of one group. */
    rh_i_source_pairs unless; /* Likewise. */
} rh_i_filter;

/* Append to out, as rising uint64_t, the entries in range whose sources are sought and not among
 * unless. Adds the edges read to *scanned. */
rh_status rh_i_filter_entries(const rh_i_adjacency *edges, const rh_i_filter *filter,
                              rh_i_buffer *out, uint64_t *scanned);

#endif
