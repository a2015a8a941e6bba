/* A channel: a private communicator over the ranks of one role, and a queue of operations that
 * run in the order begun. One thread at a time makes collective calls on it.
 *
 * Every collective here takes the caller's status so far, and returns on every rank the status and
 * message of the lowest rank that failed. So a rank that has failed may call rh_i_agree() in place
 * of whichever collective or exchange the others are in. A failure that a channel returned, passed
 * on with its message untouched, makes its later collectives return at once. */
#ifndef RH_WORLD_CHANNEL_H
#define RH_WORLD_CHANNEL_H

#include <rankhop/world.h>

#include "base/buffer.h"

typedef struct rh_i_channel rh_i_channel;

/* What a rank is doing. Ranks whose call or digest differ get RH_ERR_MISMATCH. The texts are
 * borrowed while the operation lasts, and appear in mismatches and timeouts. */
typedef struct rh_i_signature {
    const char *call;    /* Such as "rh_lookup". */
    const char *subject; /* Such as the attribute's name; may be NULL. */
    uint64_t digest;     /* Of the arguments that must match. */
} rh_i_signature;

/* The channel of calls made directly on a world, graph or sampler. */
rh_i_channel *rh_i_world_channel(rh_world *world);

/* A new channel. Collective on the world's channel, unless solo: such a channel has this rank
 * alone in its collectives, is made locally, and needs independent requests. */
rh_status rh_i_channel_create(rh_world *world, bool solo, rh_status status, rh_i_channel **out);

/* Local. Nothing may be pending on it, unless the world is broken. */
void rh_i_channel_destroy(rh_i_channel **channel);

rh_world *rh_i_channel_world(const rh_i_channel *channel);

/* Whether exchanges on this channel involve every rank and share their failures. */
bool rh_i_channel_is_collective(const rh_i_channel *channel);

/* Mark a channel as worked by a thread that no caller is waiting for. Its waits then have no
 * deadline, and end with RH_ERR_BROKEN when the world breaks or the channel is cancelled. */
void rh_i_channel_set_background(rh_i_channel *channel, bool background);

/* From any thread: end a background channel's waits for independent exchanges, now and until called
 * with false. */
void rh_i_channel_cancel(rh_i_channel *channel, bool cancelled);

/* Which deadline the calling thread's waits use; RH_TIMEOUT_WAIT at first. Only for a collective
 * stretch, such as opening a graph: the setting belongs to the channel. */
void rh_i_channel_set_deadline(rh_i_channel *channel, rh_timeout which);

/* Share a status. One handshake. */
rh_status rh_i_agree(rh_i_channel *channel, rh_i_signature signature, rh_status status);

/* Share a status and compare settings, given as lines of "name: value". A mismatch quotes the
 * first line that differs. */
rh_status rh_i_agree_on(rh_i_channel *channel, const char *call, const char *settings,
                        rh_status status);

/* Gather bytes, the same number from every rank, in rank order. */
rh_status rh_i_all_gather(rh_i_channel *channel, rh_i_signature signature, rh_status status,
                          const void *value, size_t bytes, void *all);

/* Copy root's buffer, of any size, into the buffer of every other rank. */
rh_status rh_i_broadcast(rh_i_channel *channel, rh_i_signature signature, rh_status status,
                         int root, rh_i_buffer *buffer);

/* Repeat a "stop" handshake until every rank makes it. Any other collective that meets one fails
 * with RH_ERR_CANCELLED. The signatures and statuses of the last handshake are then compared. */
rh_status rh_i_channel_stop(rh_i_channel *channel, rh_i_signature signature, rh_status status);

#endif
