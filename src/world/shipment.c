#include "world/shipment.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

/* One rank's side of the handshake. Only bytes differs from peer to peer. */
typedef struct rh_i_greeting {
    uint64_t digest;
    uint64_t bytes;
    uint32_t call;
    uint32_t largest_words; /* Of its parcels. */
    uint32_t room_words;    /* What it can receive without allocating. */
    uint32_t rounds;
    int32_t status;
    uint8_t stops, more, can_block, unused;
} rh_i_greeting;

/* In rounds: the room that a rank keeps beyond its own need, and the most that it keeps at all. */
enum { SPARE_ROUNDS = 4, KEPT_ROUNDS = 16, ALWAYS_KEPT_BYTES = 64 << 20 };

rh_status rh_i_shipment_init(rh_i_shipment *shipment, rh_world *world, int rank, int size)
{
    shipment->world = world;
    shipment->comm = MPI_COMM_NULL;
    shipment->rank = rank;
    shipment->size = size;
    shipment->requests[0] = shipment->requests[1] = MPI_REQUEST_NULL;
    shipment->sent = rh_i_alloc(2 * (size_t)size, sizeof *shipment->sent);
    shipment->said = rh_i_alloc(2 * (size_t)size, sizeof *shipment->said);
    shipment->layout = rh_i_alloc(4 * (size_t)size, sizeof *shipment->layout);
    if (!shipment->sent || !shipment->said || !shipment->layout)
        return RH_ERR_NOMEM;
    shipment->received = shipment->sent + size;
    shipment->heard = shipment->said + size;
    return RH_OK;
}

void rh_i_shipment_free(rh_i_shipment *shipment)
{
    rh_i_buffer_free(&shipment->outgoing);
    rh_i_buffer_free(&shipment->incoming);
    free(shipment->sent);
    free(shipment->said);
    free(shipment->layout);
}

void rh_i_shipment_trim(rh_i_shipment *shipment)
{
    size_t rounds = rh_i_min(shipment->world->round_bytes, SIZE_MAX / KEPT_ROUNDS) * KEPT_ROUNDS;
    size_t kept = rh_i_max(rounds, ALWAYS_KEPT_BYTES);
    if (shipment->outgoing.capacity > kept)
        rh_i_buffer_free(&shipment->outgoing);
    if (shipment->incoming.capacity > kept)
        rh_i_buffer_free(&shipment->incoming);
}

void rh_i_shipment_clear(rh_i_shipment *shipment)
{
    shipment->outgoing.size = 0;
    memset(shipment->sent, 0, (size_t)shipment->size * sizeof *shipment->sent);
}

rh_status rh_i_shipment_seal(rh_i_shipment *shipment, int rank, size_t offset)
{
    shipment->sent[rank] = (rh_i_parcel){offset, shipment->outgoing.size - offset};
    return shipment->sent[rank].bytes ? rh_i_buffer_pad(&shipment->outgoing, RH_I_WORD) : RH_OK;
}

rh_i_bytes rh_i_shipment_parcel(const rh_i_shipment *shipment, int rank)
{
    rh_i_parcel parcel = shipment->received[rank];
    static const uint64_t nothing = 0;
    return (rh_i_bytes){parcel.bytes ? shipment->incoming.data + parcel.offset
                                     : (const char *)&nothing,
                        parcel.bytes};
}

static size_t words(size_t bytes)
{
    return rh_i_divide_up(bytes, RH_I_WORD);
}

static rh_status check_size(size_t bytes)
{
    if (words(bytes) <= INT_MAX)
        return RH_OK;
    return rh_i_fail(RH_ERR_LIMIT, "one exchange of %zu bytes is past the limit of 16 GiB", bytes);
}

static int global_rank(const rh_i_shipment *shipment, int rank)
{
    return shipment->global_ranks ? shipment->global_ranks[rank] : rank;
}

static void arrive(rh_i_shipment *shipment, rh_status status)
{
    shipment->stage = RH_I_ARRIVED;
    shipment->status = status;
    if (status != RH_OK)
        rh_i_mark_shared(status, shipment);
}

static void check_mpi(rh_i_shipment *shipment, int code, const char *function)
{
    if (code != MPI_SUCCESS)
        arrive(shipment, rh_i_mpi(shipment->world, code, function));
}

static void greet(rh_i_shipment *shipment, rh_i_shipment_stage stage, rh_status status)
{
    const rh_i_waybill *waybill = &shipment->waybill;
    size_t total = 0, largest = 0;
    for (int rank = 0; rank < shipment->size; rank++) {
        total += words(shipment->sent[rank].bytes);
        largest = rh_i_max(largest, words(shipment->sent[rank].bytes));
    }
    size_t round_words = words(shipment->world->round_bytes);
    rh_i_greeting greeting = {
        .digest = waybill->signature.digest,
        .call = (uint32_t)rh_i_hash_text(waybill->purpose, waybill->signature.call),
        .largest_words = (uint32_t)largest,
        .room_words = (uint32_t)rh_i_min(shipment->incoming.capacity / RH_I_WORD, INT_MAX),
        .rounds = (uint32_t)rh_i_min(rh_i_divide_up(total, round_words), largest),
        .status = (int32_t)status,
        .stops = waybill->purpose == RH_I_STOP,
        .more = waybill->more,
        .can_block = waybill->can_block,
    };
    for (int rank = 0; rank < shipment->size; rank++) {
        greeting.bytes = shipment->sent[rank].bytes;
        shipment->said[rank] = greeting;
    }
    if (status != RH_OK) {
        rh_i_name_rank(shipment->world);
        snprintf(shipment->texts[0], sizeof shipment->texts[0], "%s", rh_last_error());
    }

    shipment->stage = stage;
    if (shipment->size == 1) {
        *shipment->heard = *shipment->said;
        return;
    }
    rh_i_count(shipment->world, RH_COUNTER_HANDSHAKES, 1);
    check_mpi(shipment,
              MPI_Ialltoall(shipment->said, sizeof greeting, MPI_BYTE, shipment->heard,
                            sizeof greeting, MPI_BYTE, shipment->comm, &shipment->requests[0]),
              "MPI_Ialltoall");
}

void rh_i_shipment_begin(rh_i_shipment *shipment, rh_i_waybill waybill, rh_status status)
{
    shipment->waybill = waybill;
    shipment->stopped = shipment->digests_only = false;
    if (waybill.purpose != RH_I_STOP && rh_i_is_shared(status, shipment))
        arrive(shipment, status);
    else
        greet(shipment, RH_I_GREETING,
              status == RH_OK ? check_size(shipment->outgoing.size) : status);
}

/* Have one rank tell its failure, or two tell their calls. */
static void explain(rh_i_shipment *shipment, rh_status status, int first, int second)
{
    shipment->stage = RH_I_EXPLAINING;
    shipment->status = status;
    shipment->speakers[0] = first;
    shipment->speakers[1] = second;
    for (int at = 0; at < 2 && second >= 0; at++)
        snprintf(shipment->texts[at], sizeof shipment->texts[at], "%s",
                 rh_i_name_call(&shipment->waybill.signature).text);
    for (int at = 0; at < 2 && shipment->speakers[at] >= 0 && shipment->size > 1; at++)
        check_mpi(shipment,
                  MPI_Ibcast(shipment->texts[at], sizeof shipment->texts[at], MPI_CHAR,
                             shipment->speakers[at], shipment->comm, &shipment->requests[at]),
                  "MPI_Ibcast");
}

static void conclude_explaining(rh_i_shipment *shipment)
{
    const char *first = shipment->texts[0], *second = shipment->texts[1];
    if (shipment->speakers[1] < 0) {
        rh_i_set_error("%s", first);
    } else {
        int one = global_rank(shipment, shipment->speakers[0]);
        int other = global_rank(shipment, shipment->speakers[1]);
        if (strcmp(first, second) == 0)
            rh_i_set_error("rank %d and rank %d called %s with different arguments", one, other,
                           first);
        else
            rh_i_set_error("rank %d called %s, but rank %d called %s", one, first, other, second);
    }
    arrive(shipment, shipment->status);
}

/* Whether the greetings end the shipment. Stopping outranks a failure, and that a mismatch. */
static bool refuse(rh_i_shipment *shipment)
{
    const rh_i_greeting *heard = shipment->heard;
    int stopper = -1, failed = -1, different = -1;
    bool all_stop = true, same_call = true;
    for (int rank = shipment->size - 1; rank >= 0; rank--) {
        stopper = heard[rank].stops ? rank : stopper;
        all_stop &= heard[rank].stops;
        failed = heard[rank].status != RH_OK ? rank : failed;
        same_call &= heard[rank].call == heard[0].call;
        if (heard[rank].call != heard[0].call || heard[rank].digest != heard[0].digest)
            different = rank;
    }
    if (stopper >= 0 && !all_stop) {
        shipment->stopped = true;
        arrive(shipment, rh_i_fail(RH_ERR_CANCELLED,
                                   "rank %d has left, to shut down or to stop a loader, and will "
                                   "not join this call",
                                   global_rank(shipment, stopper)));
    } else if (failed >= 0) {
        explain(shipment, (rh_status)heard[failed].status, failed, -1);
    } else if (different >= 0) {
        shipment->digests_only = same_call;
        explain(shipment, RH_ERR_MISMATCH, 0, different);
    } else {
        return false;
    }
    return true;
}

/* Each round moves an equal slice of every parcel. */
static void slice(const rh_i_shipment *shipment, const rh_i_parcel *parcels, int *counts,
                  int *displacements)
{
    for (int rank = 0; rank < shipment->size; rank++) {
        uint64_t whole = words(parcels[rank].bytes);
        uint64_t from = whole * shipment->round / shipment->rounds;
        uint64_t to = whole * (shipment->round + 1) / shipment->rounds;
        counts[rank] = (int)(to - from);
        displacements[rank] = (int)(parcels[rank].offset / RH_I_WORD + from);
    }
}

static void move_next_round(rh_i_shipment *shipment)
{
    if (shipment->round == shipment->rounds) {
        arrive(shipment, RH_OK);
        return;
    }
    size_t size = (size_t)shipment->size;
    int *counts = shipment->layout, *from = counts + size, *wanted = from + size,
        *to = wanted + size;
    slice(shipment, shipment->sent, counts, from);
    slice(shipment, shipment->received, wanted, to);
    shipment->round++;
    shipment->stage = RH_I_MOVING;

    /* MPI wants two distinct buffers even from a rank with nothing to send. */
    const char *out = shipment->outgoing.data ? shipment->outgoing.data : shipment->texts[0];
    char *in = shipment->incoming.data;
    if (size == 1) {
        memcpy(in + (size_t)*to * RH_I_WORD, out + (size_t)*from * RH_I_WORD,
               (size_t)*counts * RH_I_WORD);
        return;
    }
    rh_i_count(shipment->world, RH_COUNTER_ROUNDS, 1);
    int code = shipment->blocking
                   ? MPI_Alltoallv(out, counts, from, MPI_UINT64_T, in, wanted, to, MPI_UINT64_T,
                                   shipment->comm)
                   : MPI_Ialltoallv(out, counts, from, MPI_UINT64_T, in, wanted, to, MPI_UINT64_T,
                                    shipment->comm, &shipment->requests[0]);
    check_mpi(shipment, code, "MPI_Alltoallv");
}

static void count_traffic(const rh_i_shipment *shipment)
{
    uint64_t sent = 0, received = 0, messages = 0;
    for (int rank = 0; rank < shipment->size; rank++) {
        if (rank == shipment->rank)
            continue;
        sent += shipment->sent[rank].bytes;
        received += shipment->received[rank].bytes;
        messages += shipment->sent[rank].bytes > 0;
    }
    rh_i_count(shipment->world, RH_COUNTER_BYTES_SENT, sent);
    rh_i_count(shipment->world, RH_COUNTER_BYTES_RECEIVED, received);
    rh_i_count(shipment->world, RH_COUNTER_MESSAGES, messages);
}

/* Room for the bound, within reason, spares the next such shipment its second handshake. */
static rh_status make_room(rh_i_shipment *shipment, size_t needed, size_t bound)
{
    size_t spare = rh_i_min(shipment->world->round_bytes, INT_MAX) * SPARE_ROUNDS;
    rh_status status = check_size(needed);
    if (status != RH_OK)
        return status;
    return rh_i_buffer_reserve(&shipment->incoming, rh_i_max(needed, rh_i_min(bound, spare)), 1);
}

static void conclude_greeting(rh_i_shipment *shipment)
{
    if (refuse(shipment))
        return;
    /* No rank receives more than the sum of everyone's largest parcel, which all can work out. */
    size_t needed = 0, bound_words = 0, least_room_words = SIZE_MAX;
    shipment->round = shipment->rounds = 0;
    shipment->more = false;
    shipment->blocking = true;
    for (int rank = 0; rank < shipment->size; rank++) {
        const rh_i_greeting *heard = &shipment->heard[rank];
        shipment->received[rank] = (rh_i_parcel){needed, heard->bytes};
        needed += words(heard->bytes) * RH_I_WORD;
        bound_words += heard->largest_words;
        least_room_words = rh_i_min(least_room_words, heard->room_words);
        shipment->rounds = (uint32_t)rh_i_max(shipment->rounds, heard->rounds);
        shipment->more |= heard->more;
        shipment->blocking &= heard->can_block;
    }
    shipment->empty = bound_words == 0;
    if (shipment->stage == RH_I_GREETING && bound_words > least_room_words) {
        greet(shipment, RH_I_CONFIRMING, make_room(shipment, needed, bound_words * RH_I_WORD));
        return;
    }
    count_traffic(shipment);
    move_next_round(shipment);
}

bool rh_i_shipment_advance(rh_i_shipment *shipment)
{
    while (shipment->stage != RH_I_ARRIVED) {
        int done = 1;
        MPI_Status ignored[2];
        if (shipment->size > 1)
            check_mpi(shipment, MPI_Testall(2, shipment->requests, &done, ignored), "MPI_Testall");
        if (shipment->stage == RH_I_ARRIVED)
            break;
        if (!done)
            return false;
        if (shipment->stage == RH_I_EXPLAINING)
            conclude_explaining(shipment);
        else if (shipment->stage == RH_I_MOVING)
            move_next_round(shipment);
        else
            conclude_greeting(shipment);
    }
    return true;
}
