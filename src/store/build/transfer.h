/* Sending each of a rank's items to a rank of its own, among the ranks that store. One plan moves
 * any number of arrays, there and back. Items arrive by the rank that sent them, and then in the
 * order that they had there.
 *
 * A function with a status is collective: it takes the status so far, reads no array if that is
 * a failure, and returns a status that all ranks share. */
#ifndef RH_STORE_TRANSFER_H
#define RH_STORE_TRANSFER_H

#include "store/graph/rows.h"
#include "world/coll/channel.h"

/* The ranks that work together, and the public call that they are in. */
typedef struct rh_i_peers {
    rh_i_channel *channel;
    rh_i_signature signature;
    int rank, size;
} rh_i_peers;

static inline rh_i_peers rh_i_peers_of(rh_world *world, rh_i_signature signature)
{
    const rh_world_info *info = rh_world_describe(world);
    return (rh_i_peers){rh_i_world_channel(world), signature, info->rank, info->size};
}

static inline rh_status rh_i_peers_agree(const rh_i_peers *peers, rh_status status)
{
    return rh_i_agree(peers->channel, peers->signature, status);
}

/* The sum of a number over the ranks before this one, and over all. Either may be NULL. */
rh_status rh_i_peers_sum(const rh_i_peers *peers, rh_status status, int64_t own, int64_t *before,
                         int64_t *total);

typedef struct rh_i_transfer {
    const rh_i_peers *peers;
    size_t arrived;
    int64_t *items;          /* Those that are sent, by rank. */
    size_t *sent, *received; /* Where each rank's items start, and then their count. */
    size_t *done;
} rh_i_transfer;

enum { RH_I_NOT_SENT = -1 };

/* The rank that an item goes to, or RH_I_NOT_SENT. */
typedef int rh_i_destination_fn(const void *user, size_t item);

/* The caller frees out, also after a failure. */
rh_status rh_i_transfer_plan(const rh_i_peers *peers, rh_status status, size_t count,
                             rh_i_destination_fn *destination, const void *user,
                             rh_i_transfer *out);

/* Send a row for each item. The one that arrives i-th becomes row to_rows[i] of to. */
rh_status rh_i_transfer_rows(const rh_i_transfer *transfer, rh_status status, size_t row_bytes,
                             const void *from, void *to, rh_i_ids to_rows);

/* The same for numbers, into a new array. The caller frees it, also after a failure. */
rh_status rh_i_transfer_numbers(const rh_i_transfer *transfer, rh_status status,
                                const int64_t *from, int64_t **out);

/* Answer each arrival with a number, which lands at its item's index. */
rh_status rh_i_transfer_reply(const rh_i_transfer *transfer, rh_status status,
                              const int64_t *answers, int64_t *to);

/* The rank that sent an arrival. Local. */
int rh_i_transfer_sender(const rh_i_transfer *transfer, size_t arrival);

void rh_i_transfer_free(rh_i_transfer *transfer);

#endif
