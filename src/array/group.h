/* The ranks that share one task. Each runs the same steps on the same input, and they meet in the
 * collectives here. A NULL group is one process, for which those send nothing.
 *
 * A collective takes the status so far, and returns that of the lowest rank that failed. So a rank
 * that fails may skip to any later one. From then on, all of them return that failure at once. */
#ifndef RH_ARRAY_GROUP_H
#define RH_ARRAY_GROUP_H

#include "base/buffer.h"

/* As in world/coll/channel.h. */
typedef rh_status rh_i_pack_fn(void *user, int rank, size_t room, rh_i_buffer *out, bool *more);
typedef rh_status rh_i_take_fn(void *user, int rank, rh_i_bytes bytes);

/* The collectives of a channel. They are handed down, so that reading files needs no MPI. */
typedef struct rh_i_collectives {
    rh_status (*agree_any)(void *channel, rh_status status, bool *flag);
    rh_status (*all_gather_each)(void *channel, rh_i_bytes own, rh_i_take_fn *take, void *user);
    rh_status (*broadcast)(void *channel, int root, rh_i_buffer *buffer);
    rh_status (*all_to_all)(void *channel, rh_i_pack_fn *pack, rh_i_take_fn *take, void *user);
} rh_i_collectives;

/* Starts with its first five fields, and the rest zeroed. */
typedef struct rh_i_group {
    const rh_i_collectives *collectives;
    void *channel;
    int rank, size;
    double heartbeat_seconds;

    /* While above 0, this rank works by itself, as rank 0 of 1, and only its heartbeat goes on. */
    int solo_depth;
    /* Rank 0 gives the notices, which the others only repeat. While this is set, every rank keeps
     * them here instead, each with its terminator. */
    rh_i_buffer *notices;

    /* The rest is private. */
    double met_at;
    bool is_exchanging;
    rh_i_failure failure;
} rh_i_group;

static inline void rh_i_group_begin_solo(rh_i_group *group)
{
    if (group)
        group->solo_depth++;
}

static inline void rh_i_group_end_solo(rh_i_group *group)
{
    if (group)
        group->solo_depth--;
}

static inline int rh_i_group_size(const rh_i_group *group)
{
    return group && group->solo_depth == 0 ? group->size : 1;
}

static inline int rh_i_group_rank(const rh_i_group *group)
{
    return group && group->solo_depth == 0 ? group->rank : 0;
}

/* Whether this rank does the steps that cannot be shared. */
static inline bool rh_i_group_is_root(const rh_i_group *group)
{
    return rh_i_group_rank(group) == 0;
}

typedef struct rh_i_range {
    int64_t first, end;
} rh_i_range;

/* A rank's share of count items. Shares follow one another, and differ in length by at most 1. */
rh_i_range rh_i_group_share_of(const rh_i_group *group, int rank, int64_t count);

static inline rh_i_range rh_i_group_share(const rh_i_group *group, int64_t count)
{
    return rh_i_group_share_of(group, rh_i_group_rank(group), count);
}

/* The rank whose share holds an item. */
int rh_i_group_rank_of(const rh_i_group *group, int64_t item, int64_t count);

/* Call this often during long work. Now and then it meets the other ranks, whether they work or
 * wait. So their deadlines start again, and any rank's failure ends the work. */
rh_status rh_i_group_heartbeat(rh_i_group *group);

rh_status rh_i_group_agree(rh_i_group *group, rh_status status);

/* The same, and fail unless all ranks have the same digest of their input. */
rh_status rh_i_group_compare(rh_i_group *group, rh_status status, uint64_t digest);

/* Hand every rank's bytes to take, in rank order. */
rh_status rh_i_group_all_gather_each(rh_i_group *group, rh_status status, rh_i_bytes own,
                                     rh_i_take_fn *take, void *user);

/* all takes size times bytes. */
rh_status rh_i_group_all_gather(rh_i_group *group, rh_status status, const void *value,
                                size_t bytes, void *all);

/* Copy root's data over that of the others. bytes must match. */
rh_status rh_i_group_broadcast(rh_i_group *group, rh_status status, int root, void *data,
                               size_t bytes);

typedef enum rh_i_reduce_op { RH_I_SUM, RH_I_MAX, RH_I_BIT_OR } rh_i_reduce_op;

/* Replace each value with its reduction over the ranks. count must match. */
rh_status rh_i_group_all_reduce(rh_i_group *group, rh_status status, rh_i_reduce_op op,
                                int64_t *values, size_t count);

/* rh_i_all_to_all(), for a group that is neither NULL nor solo. pack and take may report
 * progress. */
rh_status rh_i_group_all_to_all(rh_i_group *group, rh_status status, rh_i_pack_fn *pack,
                                rh_i_take_fn *take, void *user);

#endif
