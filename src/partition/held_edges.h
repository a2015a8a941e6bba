/* The edges of one type that end in this rank's parts, in the order of their ids. One process reads
 * them where they are. The ranks of a group send them to each other, once, and keep them. */
#ifndef RH_PARTITION_HELD_EDGES_H
#define RH_PARTITION_HELD_EDGES_H

#include "array/sorter.h"
#include "partition/job.h"

/* The targets in this rank's parts are numbered from 0, by rising id. */
typedef struct rh_i_held_edges {
    rh_i_partition_job *job;
    int type;
    int64_t target_count;
    const rh_i_owner *owners; /* By target. */
    rh_i_array *targets;      /* Their numbers, as RH_INT64. */
    rh_i_array *sources, *ids;
    size_t memory; /* What is left for sorting. */

    /* The rest is private. A target's number is the sum of these two. */
    int64_t *run_starts; /* For each run of 256 ids. */
    uint8_t *places;     /* By id. */
    rh_i_owner *own_owners;
    size_t array_memory;
} rh_i_held_edges;

/* Collective. The caller frees out, also after a failure. */
rh_status rh_i_held_edges_gather(rh_i_partition_job *job, int type, rh_i_held_edges *out);
void rh_i_held_edges_free(rh_i_held_edges *edges);

/* Visit the targets of the held edges, as RH_INT64 numbers, beside their rows of an attribute.
 * Collective. */
rh_status rh_i_held_edges_walk(rh_i_held_edges *edges, rh_i_array *attr, size_t row_work,
                               rh_i_row_block_fn visit, void *user);

/* An empty array, with room for a number for each held edge; and how to fill it. */
rh_i_array *rh_i_held_edges_list(const rh_i_held_edges *edges, rh_dtype dtype);
rh_status rh_i_held_edges_append(rh_i_array *list, const int64_t *numbers, size_t count);

/* Send each held edge's value to the rank whose parts have its entry in the directory. There it
 * goes to the sorter, by its place among that rank's entries. Collective. */
rh_status rh_i_held_edges_send(const rh_i_held_edges *edges, rh_i_array *values,
                               rh_i_sorter *sorter);

#endif
