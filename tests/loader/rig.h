/* What the tests of loaders share: options, digests of batches, and jobs on some of the ranks. */
#ifndef TESTS_LOADER_RIG_H
#define TESTS_LOADER_RIG_H

#include "support/plain_graph.h"

/* Options that point into the rig itself, so it is not to be copied. */
typedef struct rig {
    rh_graph *graph;
    const rh_attr *attrs[2];
    rh_sampler_options sampler;
    rh_loader_options options;
    rh_seeds seeds;
} rig;

/* Two hops, shuffled batches of 8, x, and any edge_attr; in PLAIN_HETERO, those of one type. */
void rig_init(rig *self, rh_graph *graph);

/* Make the seeds a list, which is borrowed. targets is NULL for nodes. */
void rig_give(rig *self, const rh_id *ids, const rh_id *targets, size_t count);

/* A loader at the start of an epoch. */
rh_loader *rig_start(const rig *self, uint64_t epoch);

/* Of all that sampling puts in a batch, but not of its place in an epoch. */
uint64_t rig_digest(const rig *self, const rh_batch *batch);

enum { RECORD_SIZE = 256 };

/* The digests of an epoch's batches, with their input ids, by number; 0 for an empty batch. */
typedef struct record {
    uint64_t digests[RECORD_SIZE];
} record;

/* Take up to so many batches, or with -1 all that are left, and return how many came. */
int64_t rig_take(const rig *self, rh_loader *loader, int64_t most, record *taken);

/* Create a loader, take a whole epoch and destroy it. */
record rig_epoch(const rig *self, uint64_t epoch);

/* Join the records of all ranks, which must not overlap. */
void record_merge(record *taken, MPI_Comm comm);

/* The records must be equal, and not empty. */
#define assert_records_equal(a, b)                                                                 \
    do {                                                                                           \
        ck_assert(memcmp((a), &(record){{0}}, sizeof(record)) != 0);                               \
        ck_assert_mem_eq((a), (b), sizeof(record));                                                \
    } while (0)

/* As test_on_graph(), on the first storage + compute ranks while the others wait. With no storage
 * ranks, the transport is collective. */
void on_some_ranks(int storage, int compute, const char *path,
                   void (*body)(rh_graph *graph, void *user), void *user);

/* Write a plain graph to a new folder, whose path lasts until the next call. */
const char *write_plain(const plain_graph *plain, int parts);

/* The sum of a value over the compute ranks. */
int64_t sum_over_ranks(const rh_graph *graph, int64_t value);

static inline const rh_world_info *place_in(const rh_graph *graph)
{
    return rh_world_describe(rh_graph_world(graph));
}

#endif
