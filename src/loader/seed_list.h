/* A rank's seeds, from the loader's options to each step's batch. */
#ifndef RH_LOADER_SEED_LIST_H
#define RH_LOADER_SEED_LIST_H

#include <stddef.h>

#include <rankhop/base.h>
#include <rankhop/loader.h>

#include "sample/plan.h"
#include "store/lookup/lookup.h"

/* A loader's ranks succeed or fail together, on either transport. */

#define RH_I_CREATING ((rh_i_signature){.call = "rh_loader_create"})

/* Share the outcome of an exchange, unless the transport already has. */
static inline rh_status rh_i_agree_after_exchange(rh_i_channel *channel, rh_i_signature signature,
                                                  rh_status status)
{
    return rh_i_channel_is_collective(channel) ? status : rh_i_agree(channel, signature, status);
}

/* The arithmetic of an epoch: how many steps it has, and which seeds each rank takes in each. */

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

/* Batches that are listed, and may differ in size. Batch n goes to rank n modulo the ranks. */
typedef struct rh_i_batch_list {
    size_t count;   /* Over all ranks. */
    size_t *starts; /* Batch n has starts[n + 1] - starts[n] seeds. NULL if nothing is listed. */
    int64_t *rows;  /* Those of the seed list, batch after batch. */
    /* Where each rank has its own seeds, rows has its batches alone, which start here, by step. */
    size_t *own_starts;
    uint64_t digest; /* For saved positions; may be 0 if the loader's options decide the list. */
} rh_i_batch_list;

/* Check and copy a caller's batches into a zeroed list, which is to be freed in any case. Local. */
rh_status rh_i_batch_list_read(const int64_t *indices, const int64_t *offsets, size_t count,
                               size_t seed_count, rh_i_batch_list *out);

/* Compare the lists of the channel's ranks, or if each has its own, join them. Every rank gets the
 * same status. */
rh_status rh_i_batch_list_share(rh_i_batch_list *batches, rh_i_channel *channel, int ranks,
                                bool own);

void rh_i_batch_list_free(rh_i_batch_list *batches);

typedef struct rh_i_schedule {
    int rank;
    int ranks;
    size_t *counts; /* The seeds in each rank's list. */
    size_t batch_size;
    uint64_t random_seed;
    bool global; /* Whether all ranks have one list, whose batches they take in turn. */
    bool shuffle;
    bool drop_last;
    rh_i_batch_list listed; /* Changes only between epochs. */
} rh_i_schedule;

typedef struct rh_i_epoch {
    uint64_t number;
    /* The batches below this number were delivered before a resume, and are now empty. */
    uint64_t skipped;
    uint64_t key;
    bool shuffled;
    rh_i_shuffle shuffle;
    const int64_t *rows; /* The order, if batches are listed; else NULL. */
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

/* Where a loader's seeds come from: its options, checked and resolved against a graph. */
typedef struct rh_i_seed_spec {
    rh_graph *graph;
    const rh_type_info *type;
    bool given;
    /* The caller's list, borrowed, if given. The types of times and labels are set in any case. */
    rh_seeds seeds;
    /* If not given: the index of the node set or of the edge mask, or -1 for the whole type. */
    int subset;
    const rh_attr *times; /* NULL unless an attribute gives them. */
    const rh_attr *labels;
    const rh_attr *relations; /* The plan's, which gives those of seeds that are stored edges. */
    const rh_attr *blank;     /* Marks the edges that cannot give their values; may be NULL. */
    bool refuses_label_0;     /* Whether negatives are drawn for a split's links. */
    size_t time_bytes;        /* For each seed; 0 if it has none. */
    size_t label_bytes;
} rh_i_seed_spec;

/* The sampler's options, with the seed type filled in if only the seed set names it. Local. */
rh_status rh_i_seed_spec_sampling(const rh_graph *graph, const rh_loader_options *options,
                                  rh_sampler_options *sampling);

/* Local. */
rh_status rh_i_seed_spec_read(const rh_i_plan *plan, const rh_loader_options *given,
                              rh_i_seed_spec *spec);

/* A digest of the caller's list; 0 if there is none. */
uint64_t rh_i_seed_spec_digest(const rh_i_seed_spec *spec);

/* A seed is a row of numbers: its position in the seed list, its node, and for a link its target.
 * The position of a stored edge is its id. */
enum { RH_I_SEED_POSITION, RH_I_SEED_ID, RH_I_SEED_TARGET };

static inline size_t rh_i_seed_width(const rh_type_info *type)
{
    return type->kind == RH_EDGE ? 3 : 2;
}

enum { RH_I_SCAN_BLOCK = 8192 };

extern const rh_i_op rh_i_op_seeds;

/* The seeds that rank takes among ranks in local dealing, by part. With one rank, that is all.
 * Collective on the channel, and every rank gets the same status. Free *seeds in any case. */
rh_status rh_i_scan_seeds(const rh_i_seed_spec *spec, rh_i_channel *channel, int rank, int ranks,
                          int64_t **seeds, size_t *count);

/* A value of some bytes for each seed. With 0 bytes, there is no such column. */
typedef struct rh_i_seed_column {
    size_t bytes;
    char *values;
    char *picked;
} rh_i_seed_column;

typedef struct rh_i_seed_list {
    const rh_type_info *type;
    size_t count;
    size_t width;
    int64_t *seeds; /* count x width. */
    rh_i_seed_column times;
    rh_i_seed_column labels;
    rh_i_seed_column relations; /* int64_t. Those picked follow picked_targets. */

    /* The seeds of one batch. */
    size_t room;
    rh_seeds picked;
    int64_t *picked_positions;
    rh_id *picked_ids;
    rh_id *picked_targets;
} rh_i_seed_list;

/* Fill a zeroed list with what rank takes among ranks in local dealing; with one rank, that is
 * every seed. Collective on the channel, and every rank gets the same status. Free the list in
 * any case. */
rh_status rh_i_seed_list_fill(rh_i_seed_list *list, const rh_i_seed_spec *spec,
                              rh_i_channel *channel, int rank, int ranks, size_t batch_size);

void rh_i_seed_list_free(rh_i_seed_list *list);

/* Make room to pick so many seeds at once. A failure leaves the room as it was. */
rh_status rh_i_seed_list_reserve(rh_i_seed_list *list, size_t room);

uint64_t rh_i_seed_list_digest(const rh_i_seed_list *list);

/* Make the picked seeds those of a slice. */
void rh_i_seed_list_pick(rh_i_seed_list *list, const rh_i_epoch *epoch,
                         const rh_i_seed_slice *slice);

/* Choose among the nodes that are most likely to be in a batch from the list. The likeliest, as
 * many as fit in caller_cache_bytes, become the sampler's omitted. Of the rest, those held
 * elsewhere fill a cache of cache_bytes, which stays NULL if it would be of no use. Collective on
 * the channel and on the world's, and every rank gets the same status. */
rh_status rh_i_fill_cache(rh_sampler *sampler, const rh_i_seed_list *list,
                          const rh_loader_options *options, rh_i_channel *channel,
                          rh_i_cache **out);

#endif
