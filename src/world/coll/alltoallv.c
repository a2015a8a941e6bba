#include "world/coll/alltoallv.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

/* One rank's side of the handshake. Only bytes differs from peer to peer. */
typedef struct rh_i_handshake_header {
    uint64_t digest;
    uint64_t bytes;
    uint32_t call;
    uint32_t largest_words; /* Of its segments. */
    uint32_t room_words;    /* What it can receive without allocating. */
    uint32_t rounds;
    int32_t status;
    uint8_t stops, more, can_block, unused;
} rh_i_handshake_header;

/* In rounds: the room that a rank keeps beyond its own need, and the most that it keeps at all. */
enum { SPARE_ROUNDS = 4, KEPT_ROUNDS = 16, ALWAYS_KEPT_BYTES = 64 << 20 };

rh_status rh_i_alltoallv_init(rh_i_alltoallv *alltoallv, rh_world *world, int rank, int size)
{
    alltoallv->world = world;
    alltoallv->comm = MPI_COMM_NULL;
    alltoallv->rank = rank;
    alltoallv->size = size;
    alltoallv->requests[0] = alltoallv->requests[1] = MPI_REQUEST_NULL;
    alltoallv->sent = rh_i_alloc(2 * (size_t)size, sizeof *alltoallv->sent);
    alltoallv->send_header = rh_i_alloc(2 * (size_t)size, sizeof *alltoallv->send_header);
    alltoallv->layout = rh_i_alloc(4 * (size_t)size, sizeof *alltoallv->layout);
    if (!alltoallv->sent || !alltoallv->send_header || !alltoallv->layout)
        return RH_ERR_NOMEM;
    alltoallv->received = alltoallv->sent + size;
    alltoallv->recv_header = alltoallv->send_header + size;
    return RH_OK;
}

void rh_i_alltoallv_free(rh_i_alltoallv *alltoallv)
{
    rh_i_buffer_free(&alltoallv->outgoing);
    rh_i_buffer_free(&alltoallv->incoming);
    free(alltoallv->sent);
    free(alltoallv->send_header);
    free(alltoallv->layout);
}

void rh_i_alltoallv_trim(rh_i_alltoallv *alltoallv)
{
    size_t rounds = rh_i_min(alltoallv->world->round_bytes, SIZE_MAX / KEPT_ROUNDS) * KEPT_ROUNDS;
    size_t kept = rh_i_max(rounds, ALWAYS_KEPT_BYTES);
    if (alltoallv->outgoing.capacity > kept)
        rh_i_buffer_free(&alltoallv->outgoing);
    if (alltoallv->incoming.capacity > kept)
        rh_i_buffer_free(&alltoallv->incoming);
}

void rh_i_alltoallv_clear(rh_i_alltoallv *alltoallv)
{
    alltoallv->outgoing.size = 0;
    memset(alltoallv->sent, 0, (size_t)alltoallv->size * sizeof *alltoallv->sent);
}

rh_status rh_i_alltoallv_seal(rh_i_alltoallv *alltoallv, int rank, size_t offset)
{
    alltoallv->sent[rank] = (rh_i_segment){offset, alltoallv->outgoing.size - offset};
    return alltoallv->sent[rank].bytes ? rh_i_buffer_pad(&alltoallv->outgoing, RH_I_WORD) : RH_OK;
}

rh_i_bytes rh_i_alltoallv_segment(const rh_i_alltoallv *alltoallv, int rank)
{
    rh_i_segment segment = alltoallv->received[rank];
    static const uint64_t nothing = 0;
    return (rh_i_bytes){segment.bytes ? alltoallv->incoming.data + segment.offset
                                      : (const char *)&nothing,
                        segment.bytes};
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

static int global_rank(const rh_i_alltoallv *alltoallv, int rank)
{
    return alltoallv->global_ranks ? alltoallv->global_ranks[rank] : rank;
}

static void arrive(rh_i_alltoallv *alltoallv, rh_status status)
{
    alltoallv->stage = RH_I_COMPLETE;
    alltoallv->status = status;
    if (status != RH_OK)
        rh_i_mark_shared(status, alltoallv);
}

static void check_mpi(rh_i_alltoallv *alltoallv, int code, const char *function)
{
    if (code != MPI_SUCCESS)
        arrive(alltoallv, rh_i_mpi(alltoallv->world, code, function));
}

static void start_handshake(rh_i_alltoallv *alltoallv, rh_i_alltoallv_stage stage, rh_status status)
{
    const rh_i_coll_args *coll_args = &alltoallv->coll_args;
    size_t total = 0, largest = 0;
    for (int rank = 0; rank < alltoallv->size; rank++) {
        total += words(alltoallv->sent[rank].bytes);
        largest = rh_i_max(largest, words(alltoallv->sent[rank].bytes));
    }
    size_t round_words = words(alltoallv->world->round_bytes);
    rh_i_handshake_header handshake = {
        .digest = coll_args->signature.digest,
        .call = (uint32_t)rh_i_hash_text(coll_args->purpose, coll_args->signature.call),
        .largest_words = (uint32_t)largest,
        .room_words = (uint32_t)rh_i_min(alltoallv->incoming.capacity / RH_I_WORD, INT_MAX),
        .rounds = (uint32_t)rh_i_min(rh_i_divide_up(total, round_words), largest),
        .status = (int32_t)status,
        .stops = coll_args->purpose == RH_I_STOP,
        .more = coll_args->more,
        .can_block = coll_args->can_block,
    };
    for (int rank = 0; rank < alltoallv->size; rank++) {
        handshake.bytes = alltoallv->sent[rank].bytes;
        alltoallv->send_header[rank] = handshake;
    }
    if (status != RH_OK) {
        rh_i_name_rank(alltoallv->world);
        snprintf(alltoallv->texts[0], sizeof alltoallv->texts[0], "%s", rh_last_error());
    }

    alltoallv->stage = stage;
    if (alltoallv->size == 1) {
        *alltoallv->recv_header = *alltoallv->send_header;
        return;
    }
    rh_i_count(alltoallv->world, RH_COUNTER_HANDSHAKES, 1);
    check_mpi(alltoallv,
              MPI_Ialltoall(alltoallv->send_header, sizeof handshake, MPI_BYTE,
                            alltoallv->recv_header, sizeof handshake, MPI_BYTE, alltoallv->comm,
                            &alltoallv->requests[0]),
              "MPI_Ialltoall");
}

void rh_i_alltoallv_begin(rh_i_alltoallv *alltoallv, rh_i_coll_args coll_args, rh_status status)
{
    alltoallv->coll_args = coll_args;
    alltoallv->stopped = alltoallv->digests_only = false;
    if (coll_args.purpose != RH_I_STOP && rh_i_is_shared(status, alltoallv))
        arrive(alltoallv, status);
    else
        start_handshake(alltoallv, RH_I_HANDSHAKE,
                        status == RH_OK ? check_size(alltoallv->outgoing.size) : status);
}

/* Have one rank tell its failure, or two tell their calls. */
static void explain(rh_i_alltoallv *alltoallv, rh_status status, int first, int second)
{
    alltoallv->stage = RH_I_EXPLAINING;
    alltoallv->status = status;
    alltoallv->reporters[0] = first;
    alltoallv->reporters[1] = second;
    for (int at = 0; at < 2 && second >= 0; at++)
        snprintf(alltoallv->texts[at], sizeof alltoallv->texts[at], "%s",
                 rh_i_name_call(&alltoallv->coll_args.signature).text);
    for (int at = 0; at < 2 && alltoallv->reporters[at] >= 0 && alltoallv->size > 1; at++)
        check_mpi(alltoallv,
                  MPI_Ibcast(alltoallv->texts[at], sizeof alltoallv->texts[at], MPI_CHAR,
                             alltoallv->reporters[at], alltoallv->comm, &alltoallv->requests[at]),
                  "MPI_Ibcast");
}

static void conclude_explaining(rh_i_alltoallv *alltoallv)
{
    const char *first = alltoallv->texts[0], *second = alltoallv->texts[1];
    if (alltoallv->reporters[1] < 0) {
        rh_i_set_error("%s", first);
    } else {
        int one = global_rank(alltoallv, alltoallv->reporters[0]);
        int other = global_rank(alltoallv, alltoallv->reporters[1]);
        if (strcmp(first, second) == 0)
            rh_i_set_error("rank %d and rank %d called %s with different arguments", one, other,
                           first);
        else
            rh_i_set_error("rank %d called %s, but rank %d called %s", one, first, other, second);
    }
    arrive(alltoallv, alltoallv->status);
}

/* Whether the handshakes end the alltoallv. Stopping outranks a failure, and that a mismatch. */
static bool refuse(rh_i_alltoallv *alltoallv)
{
    const rh_i_handshake_header *recv_header = alltoallv->recv_header;
    int stopper = -1, failed = -1, different = -1;
    bool all_stop = true, same_call = true;
    for (int rank = alltoallv->size - 1; rank >= 0; rank--) {
        stopper = recv_header[rank].stops ? rank : stopper;
        all_stop &= recv_header[rank].stops;
        failed = recv_header[rank].status != RH_OK ? rank : failed;
        same_call &= recv_header[rank].call == recv_header[0].call;
        if (recv_header[rank].call != recv_header[0].call ||
            recv_header[rank].digest != recv_header[0].digest)
            different = rank;
    }
    if (stopper >= 0 && !all_stop) {
        alltoallv->stopped = true;
        arrive(alltoallv, rh_i_fail(RH_ERR_CANCELLED,
                                    "rank %d has left, to shut down or to stop a loader, and will "
                                    "not join this call",
                                    global_rank(alltoallv, stopper)));
    } else if (failed >= 0) {
        explain(alltoallv, (rh_status)recv_header[failed].status, failed, -1);
    } else if (different >= 0) {
        alltoallv->digests_only = same_call;
        explain(alltoallv, RH_ERR_MISMATCH, 0, different);
    } else {
        return false;
    }
    return true;
}

/* Each round moves an equal slice of every segment. */
static void slice(const rh_i_alltoallv *alltoallv, const rh_i_segment *segments, int *counts,
                  int *displacements)
{
    for (int rank = 0; rank < alltoallv->size; rank++) {
        uint64_t whole = words(segments[rank].bytes);
        uint64_t from = whole * alltoallv->round / alltoallv->rounds;
        uint64_t to = whole * (alltoallv->round + 1) / alltoallv->rounds;
        counts[rank] = (int)(to - from);
        displacements[rank] = (int)(segments[rank].offset / RH_I_WORD + from);
    }
}

static void move_next_round(rh_i_alltoallv *alltoallv)
{
    if (alltoallv->round == alltoallv->rounds) {
        arrive(alltoallv, RH_OK);
        return;
    }
    size_t size = (size_t)alltoallv->size;
    int *counts = alltoallv->layout, *from = counts + size, *wanted = from + size,
        *to = wanted + size;
    slice(alltoallv, alltoallv->sent, counts, from);
    slice(alltoallv, alltoallv->received, wanted, to);
    alltoallv->round++;
    alltoallv->stage = RH_I_MOVING;

    /* MPI wants two distinct buffers even from a rank with nothing to send. */
    const char *out = alltoallv->outgoing.data ? alltoallv->outgoing.data : alltoallv->texts[0];
    char *in = alltoallv->incoming.data;
    if (size == 1) {
        memcpy(in + (size_t)*to * RH_I_WORD, out + (size_t)*from * RH_I_WORD,
               (size_t)*counts * RH_I_WORD);
        return;
    }
    rh_i_count(alltoallv->world, RH_COUNTER_ROUNDS, 1);
    int code = alltoallv->blocking
                   ? MPI_Alltoallv(out, counts, from, MPI_UINT64_T, in, wanted, to, MPI_UINT64_T,
                                   alltoallv->comm)
                   : MPI_Ialltoallv(out, counts, from, MPI_UINT64_T, in, wanted, to, MPI_UINT64_T,
                                    alltoallv->comm, &alltoallv->requests[0]);
    check_mpi(alltoallv, code, "MPI_Alltoallv");
}

static void count_traffic(const rh_i_alltoallv *alltoallv)
{
    uint64_t sent = 0, received = 0, messages = 0;
    for (int rank = 0; rank < alltoallv->size; rank++) {
        if (rank == alltoallv->rank)
            continue;
        sent += alltoallv->sent[rank].bytes;
        received += alltoallv->received[rank].bytes;
        messages += alltoallv->sent[rank].bytes > 0;
    }
    rh_i_count(alltoallv->world, RH_COUNTER_BYTES_SENT, sent);
    rh_i_count(alltoallv->world, RH_COUNTER_BYTES_RECEIVED, received);
    rh_i_count(alltoallv->world, RH_COUNTER_MESSAGES, messages);
}

/* Room for the bound, within reason, spares the next such alltoallv its second handshake. */
static rh_status make_room(rh_i_alltoallv *alltoallv, size_t needed, size_t bound)
{
    size_t spare = rh_i_min(alltoallv->world->round_bytes, INT_MAX) * SPARE_ROUNDS;
    rh_status status = check_size(needed);
    if (status != RH_OK)
        return status;
    return rh_i_buffer_reserve(&alltoallv->incoming, rh_i_max(needed, rh_i_min(bound, spare)), 1);
}

static void conclude_handshake(rh_i_alltoallv *alltoallv)
{
    if (refuse(alltoallv))
        return;
    /* No rank receives more than the sum of everyone's largest segment, which all can work out. */
    size_t needed = 0, bound_words = 0, least_room_words = SIZE_MAX;
    alltoallv->round = alltoallv->rounds = 0;
    alltoallv->more = false;
    alltoallv->blocking = true;
    for (int rank = 0; rank < alltoallv->size; rank++) {
        const rh_i_handshake_header *recv_header = &alltoallv->recv_header[rank];
        alltoallv->received[rank] = (rh_i_segment){needed, recv_header->bytes};
        needed += words(recv_header->bytes) * RH_I_WORD;
        bound_words += recv_header->largest_words;
        least_room_words = rh_i_min(least_room_words, recv_header->room_words);
        alltoallv->rounds = (uint32_t)rh_i_max(alltoallv->rounds, recv_header->rounds);
        alltoallv->more |= recv_header->more;
        alltoallv->blocking &= recv_header->can_block;
    }
    alltoallv->empty = bound_words == 0;
    if (alltoallv->stage == RH_I_HANDSHAKE && bound_words > least_room_words) {
        start_handshake(alltoallv, RH_I_CONFIRMING,
                        make_room(alltoallv, needed, bound_words * RH_I_WORD));
        return;
    }
    count_traffic(alltoallv);
    move_next_round(alltoallv);
}

bool rh_i_alltoallv_advance(rh_i_alltoallv *alltoallv)
{
    while (alltoallv->stage != RH_I_COMPLETE) {
        int done = 1;
        MPI_Status ignored[2];
        if (alltoallv->size > 1)
            check_mpi(alltoallv, MPI_Testall(2, alltoallv->requests, &done, ignored),
                      "MPI_Testall");
        if (alltoallv->stage == RH_I_COMPLETE)
            break;
        if (!done)
            return false;
        if (alltoallv->stage == RH_I_EXPLAINING)
            conclude_explaining(alltoallv);
        else if (alltoallv->stage == RH_I_MOVING)
            move_next_round(alltoallv);
        else
            conclude_handshake(alltoallv);
    }
    return true;
}
