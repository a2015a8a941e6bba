/* A channel: a private communicator over the ranks of one role, and a queue of operations that
 * run in the order begun. One thread at a time makes collective calls on it.
 *
 * Every collective here takes the caller's status so far, and returns on every rank the status and
 * message of the lowest rank that failed. So a rank that has failed may call rh_i_agree() in place
 * of whichever collective or exchange the others are in. The channel remembers a failure that it
 * shared until the call ends: passed on, with or without added context, it makes the call's later
 * collectives return at once. */
#ifndef RH_WORLD_CHANNEL_H
#define RH_WORLD_CHANNEL_H

#include "base/buffer.h"
#include "world/core/world.h"

/* The first line of every public function that is collective on the world's channel, which is then
 * this thread's until the function returns. Calls from two threads thus run whole, one after the
 * other: they meet calls of the same kind on the other ranks, or fail on all with RH_ERR_MISMATCH.
 * Calls may nest, and world may be NULL. The second is for calls that independent requests make
 * local. */
#define RH_I_LOCK_CALL(world) RH_I_LOCK_(world, true)
#define RH_I_LOCK_EXCHANGE(world) RH_I_LOCK_(world, false)
#define RH_I_LOCK_(world, on_any_transport)                                                        \
    rh_world *const locked_world __attribute__((cleanup(rh_i_unlock_call), unused)) =              \
        rh_i_lock_call(world, on_any_transport)

rh_world *rh_i_lock_call(rh_world *world, bool on_any_transport);
void rh_i_unlock_call(rh_world *const *world);

/* The channel of calls made directly on a world, graph or sampler. */
rh_i_channel *rh_i_world_channel(rh_world *world);

/* A new channel. Collective on the world's channel, unless solo: such a channel has this rank
 * alone in its collectives, is made locally, and needs independent requests. */
rh_status rh_i_channel_create(rh_world *world, bool solo, rh_status status, rh_i_channel **out);

/* Local. Nothing may be pending on it, unless the world is broken. */
void rh_i_channel_destroy(rh_i_channel **channel);

/* For another library that calls MPI: the communicator of a channel that nothing else uses, and how
 * to give up on that library's calls. That breaks the world, and returns status. */
MPI_Comm rh_i_channel_comm(const rh_i_channel *channel);
rh_status rh_i_channel_abandon(rh_i_channel *channel, rh_status status);

/* Whether exchanges on this channel involve every rank and share their failures. */
bool rh_i_channel_is_collective(const rh_i_channel *channel);

/* Whether it is a serving thread's, whose exchanges cannot be nested. */
bool rh_i_channel_is_serving(const rh_i_channel *channel);

/* Mark a channel as worked by a thread that no caller is waiting for. Its waits then have no
 * deadline, and end with RH_ERR_BROKEN when the world breaks or the channel is cancelled. */
void rh_i_channel_set_background(rh_i_channel *channel, bool background);

/* From any thread: how long a background wait had heard nothing at its last poll, or 0 if there has
 * been no poll since this was last asked. */
double rh_i_channel_quiet_for(rh_i_channel *channel);

/* From any thread: end a background channel's waits for independent exchanges, now and until called
 * with false. */
void rh_i_channel_cancel(rh_i_channel *channel, bool cancelled);

/* Which deadline the calling thread's waits use; RH_TIMEOUT_WAIT at first. Only for a collective
 * stretch, such as opening a graph: the setting belongs to the channel. */
void rh_i_channel_set_deadline(rh_i_channel *channel, rh_timeout which);

/* Share a status. One handshake. */
rh_status rh_i_agree(rh_i_channel *channel, rh_i_signature signature, rh_status status);

/* The same, and set *flag if any rank has it set. */
rh_status rh_i_agree_any(rh_i_channel *channel, rh_i_signature signature, rh_status status,
                         bool *flag);

/* Share a status with the ranks that take part in the channel's exchanges: with all of them on the
 * collective transport, and otherwise with none. A step between two exchanges may so simply return
 * when it fails, and leave this to tell the ranks that are in the next. */
rh_status rh_i_exchange_agree(rh_i_channel *channel, rh_i_signature signature, rh_status status);

/* Set *flag if any of those ranks has it set. */
rh_status rh_i_exchange_any(rh_i_channel *channel, rh_i_signature signature, bool *flag);

/* Share a status and compare settings, given as lines of "name: value". A mismatch quotes the
 * first line that differs. */
rh_status rh_i_agree_on(rh_i_channel *channel, const char *call, const char *settings,
                        rh_status status);

/* Gather bytes, the same number from every rank, in rank order. */
rh_status rh_i_all_gather(rh_i_channel *channel, rh_i_signature signature, rh_status status,
                          const void *value, size_t bytes, void *all);

/* Hand every rank's bytes, of any size, to take, in rank order, and share its outcome. take may
 * not use the channel. */
typedef rh_status rh_i_take_fn(void *user, int rank, rh_i_bytes bytes);
rh_status rh_i_all_gather_each(rh_i_channel *channel, rh_i_signature signature, rh_status status,
                               rh_i_bytes own, rh_i_take_fn *take, void *user);

/* Append to out what goes to a rank in this round: about room bytes, and something if anything is
 * left. Set *more if some is still left then; never clear it. */
typedef rh_status rh_i_pack_fn(void *user, int rank, size_t room, rh_i_buffer *out, bool *more);

/* Send every rank, this one included, bytes of its own, in rounds of about round_bytes. take gets
 * each piece that is not empty, starting on a word: those of one round in rank order, and those of
 * one rank in the order packed. Neither function may use the channel. Shares their outcome. */
rh_status rh_i_all_to_all(rh_i_channel *channel, rh_i_signature signature, rh_status status,
                          rh_i_pack_fn *pack, rh_i_take_fn *take, void *user);

/* Copy root's buffer, of any size, into the buffer of every other rank. */
rh_status rh_i_broadcast(rh_i_channel *channel, rh_i_signature signature, rh_status status,
                         int root, rh_i_buffer *buffer);

/* Repeat a "stop" handshake until every rank makes it. Any other collective that meets one fails
 * with RH_ERR_CANCELLED. The signatures and statuses of the last handshake are then compared. */
rh_status rh_i_channel_stop(rh_i_channel *channel, rh_i_signature signature, rh_status status);

#endif
