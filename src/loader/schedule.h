/* The arithmetic of an epoch: how many steps it has, and which seeds each rank takes in each. */
#ifndef RH_LOADER_SCHEDULE_H
#define RH_LOADER_SCHEDULE_H

#include <stddef.h>

#include <rankhop/base.h>

/* In local dealing, of a part's count seeds, a rank takes those from first up to end. */
typedef struct rh_i_share {
    size_t count;
    size_t first;
    size_t end;
} rh_i_share;

/* Set each part's first and end from the counts, and return how many seeds that makes.
 * The ranks' totals differ by at most one. Each fills its quota from the parts that it would hold
 * by default, and then, in rank order, from what other ranks have left over. */
size_t rh_i_share_deal(rh_i_share *shares, int parts, int rank, int ranks);

enum { RH_I_SHUFFLE_ROUNDS = 8 };

/* A keyed permutation, evaluated one index at a time, so that shuffling takes no memory and an
 * epoch can begin at any step. Batches depend on it bit for bit, so it never changes. */
typedef struct rh_i_shuffle {
    uint64_t count;
    unsigned low_bits;
    unsigned high_bits;
    uint64_t round_keys[RH_I_SHUFFLE_ROUNDS];
} rh_i_shuffle;

rh_i_shuffle rh_i_shuffle_make(uint64_t key, uint64_t count);

/* The image of an index below count. */
uint64_t rh_i_shuffle_at(const rh_i_shuffle *shuffle, uint64_t index);

typedef struct rh_i_schedule {
    int rank;
    int ranks;
    size_t *counts; /* The seeds in each rank's list. */
    size_t batch_size;
    uint64_t random_seed;
    bool global; /* Whether all ranks have one list, whose batches they take in turn. */
    bool shuffle;
    bool drop_last;
} rh_i_schedule;

typedef struct rh_i_epoch {
    uint64_t number;
    /* The batches below this number were delivered before a resume, and are now empty. */
    uint64_t skipped;
    uint64_t key;
    bool shuffled;
    rh_i_shuffle shuffle;
} rh_i_epoch;

/* What a rank takes in a step: count places of its epoch's order, from first. */
typedef struct rh_i_seed_slice {
    size_t first;
    size_t count;
    size_t step_count; /* Over all ranks. */
    uint64_t number;
    uint64_t key;
} rh_i_seed_slice;

int64_t rh_i_schedule_steps(const rh_i_schedule *schedule);

/* Whether a loader with these batches can have delivered so many, over all its ranks. */
bool rh_i_schedule_can_stop(const rh_i_schedule *schedule, uint64_t batches);

rh_i_epoch rh_i_schedule_epoch(const rh_i_schedule *schedule, uint64_t number, uint64_t skipped);
rh_i_seed_slice rh_i_schedule_slice(const rh_i_schedule *schedule, const rh_i_epoch *epoch,
                                    int64_t step);

#endif
