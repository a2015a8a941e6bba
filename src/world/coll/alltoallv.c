#include "world/coll/channel_state.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"

enum { SIZE_BITS = 40 };

/* At most half of all distances have any one digit other than 0. */
static size_t message_bytes(const rh_i_handshake *self)
{
    return sizeof(rh_i_reduction) + (size_t)self->size / 2 * sizeof *self->sizes;
}

static rh_i_reduction *message(const rh_i_handshake *self, size_t digit, bool received)
{
    return (void *)(self->messages + (2 * (digit - 1) + received) * message_bytes(self));
}

static uint64_t *sizes_of(rh_i_reduction *message)
{
    return (void *)(message + 1);
}

static size_t digit_count(const rh_i_handshake *self)
{
    return rh_i_min(rh_i_divide_up((size_t)self->size, self->distance), RH_I_RADIX);
}

static int ahead(const rh_i_handshake *self, size_t distance)
{
    return (int)(((size_t)self->rank + distance) % (size_t)self->size);
}

/* The handshake starts zeroed, and is to be freed even after a failure. */
static rh_status handshake_init(rh_i_handshake *self, int rank, int size)
{
    self->rank = rank;
    self->size = size;
    self->sizes = rh_i_alloc((size_t)size, sizeof *self->sizes);
    self->messages = rh_i_alloc(RH_I_RADIX - 1, 2 * message_bytes(self));
    return self->sizes && self->messages ? RH_OK : RH_ERR_NOMEM;
}

/* After all is set to this rank's own values: add a size, below 1 TiB, for a rank. */
static void handshake_add(rh_i_handshake *self, int rank, size_t bytes)
{
    uint64_t distance = (uint64_t)((rank - self->rank + self->size) % self->size);
    self->sizes[self->all.count++] = distance << SIZE_BITS | bytes;
}

/* At the end: one of the all.count sizes for this rank, and who sends it. */
static size_t handshake_size(const rh_i_handshake *self, uint32_t index, int *source)
{
    *source = ahead(self, (size_t)self->size - (self->sizes[index] >> SIZE_BITS));
    return self->sizes[index] & ((UINT64_C(1) << SIZE_BITS) - 1);
}

/* Start the step at distance, which is 1 at first, appending its requests. Returns MPI's code. */
static int handshake_start(rh_i_handshake *self, MPI_Comm comm, MPI_Request *requests, int *count)
{
    uint32_t held = self->all.count;
    self->all.count = 0;
    for (size_t digit = 1; digit < digit_count(self); digit++)
        *message(self, digit, false) = self->all;
    for (uint32_t at = 0; at < held; at++) {
        size_t digit = (self->sizes[at] >> SIZE_BITS) / self->distance % RH_I_RADIX;
        rh_i_reduction *to = digit ? message(self, digit, false) : &self->all;
        (digit ? sizes_of(to) : self->sizes)[to->count++] = self->sizes[at];
    }

    int code = MPI_SUCCESS;
    for (size_t digit = 1; digit < digit_count(self) && code == MPI_SUCCESS; digit++) {
        const rh_i_reduction *sent = message(self, digit, false);
        size_t distance = digit * self->distance;
        code = MPI_Isend(sent, (int)(sizeof *sent + sent->count * sizeof *self->sizes), MPI_BYTE,
                         ahead(self, distance), RH_I_TAG_HANDSHAKE, comm, &requests[(*count)++]);
        if (code == MPI_SUCCESS)
            code = MPI_Irecv(message(self, digit, true), (int)message_bytes(self), MPI_BYTE,
                             ahead(self, (size_t)self->size - distance), RH_I_TAG_HANDSHAKE, comm,
                             &requests[(*count)++]);
    }
    return code;
}

/* low is the one of the two with the lower first rank. */
static void merge_signatures(rh_i_reduction *all, rh_i_reduction low, rh_i_reduction high)
{
    if (low.first.call != high.first.call || low.first.digest != high.first.digest)
        high.other = high.first;
    all->first = low.first;
    all->other = low.other.rank < high.other.rank ? low.other : high.other;
    all->same_call = low.same_call && high.same_call && low.first.call == high.first.call;
}

static void reduce(rh_i_reduction *all, const rh_i_reduction *in)
{
    bool lower = in->first.rank < all->first.rank;
    merge_signatures(all, lower ? *in : *all, lower ? *all : *in);
    if (in->failed < all->failed) {
        all->failed = in->failed;
        all->status = in->status;
    }
    all->stopping = in->stopping < all->stopping ? in->stopping : all->stopping;
    all->room = (uint32_t)rh_i_min(all->room, in->room);
    all->largest = (uint32_t)rh_i_max(all->largest, in->largest);
    all->peers = (uint32_t)rh_i_max(all->peers, in->peers);
    all->rounds = (uint32_t)rh_i_max(all->rounds, in->rounds);
    all->more = (uint32_t)rh_i_max(all->more, in->more);
    all->all_stop &= in->all_stop;
    all->all_block &= in->all_block;
}

/* Merge what the step received. False if it was the last. */
static bool handshake_merge(rh_i_handshake *self)
{
    for (size_t digit = 1; digit < digit_count(self); digit++) {
        rh_i_reduction *in = message(self, digit, true);
        reduce(&self->all, in);
        for (uint32_t at = 0; at < in->count; at++)
            self->sizes[self->all.count++] = sizes_of(in)[at];
    }
    self->distance *= RH_I_RADIX;
    return self->distance < (size_t)self->size;
}

/* In rounds: the room that a rank keeps beyond its own need, and the most that it keeps at all. */
enum { SPARE_ROUNDS = 4, KEPT_ROUNDS = 16, ALWAYS_KEPT_BYTES = 64 << 20 };

rh_status rh_i_alltoallv_init(rh_i_alltoallv *self, rh_world *world, int rank, int size)
{
    *self = (rh_i_alltoallv){.world = world, .comm = MPI_COMM_NULL, .rank = rank, .size = size};
    self->sent = rh_i_alloc(2 * (size_t)size, sizeof *self->sent);
    self->layout = rh_i_alloc(4 * (size_t)size, sizeof *self->layout);
    self->requests = rh_i_alloc(2 * (size_t)size, sizeof(MPI_Request));
    self->statuses = rh_i_alloc(2 * (size_t)size, sizeof *self->statuses);
    if (!self->sent || !self->layout || !self->requests || !self->statuses)
        return RH_ERR_NOMEM;
    self->received = self->sent + size;
    return handshake_init(&self->handshake, rank, size);
}

void rh_i_alltoallv_free(rh_i_alltoallv *self)
{
    rh_i_buffer_free(&self->outgoing);
    rh_i_buffer_free(&self->incoming);
    free(self->handshake.sizes);
    free(self->handshake.messages);
    free(self->sent);
    free(self->layout);
    free(self->requests);
    free(self->statuses);
}

void rh_i_alltoallv_trim(rh_i_alltoallv *self)
{
    size_t rounds = rh_i_min(self->world->round_bytes, SIZE_MAX / KEPT_ROUNDS) * KEPT_ROUNDS;
    size_t kept = rh_i_max(rounds, ALWAYS_KEPT_BYTES);
    if (self->outgoing.capacity > kept)
        rh_i_buffer_free(&self->outgoing);
    if (self->incoming.capacity > kept)
        rh_i_buffer_free(&self->incoming);
}

void rh_i_alltoallv_clear(rh_i_alltoallv *self)
{
    self->outgoing.size = 0;
    memset(self->sent, 0, (size_t)self->size * sizeof *self->sent);
}

rh_status rh_i_alltoallv_seal(rh_i_alltoallv *self, int rank, size_t offset)
{
    self->sent[rank] = (rh_i_segment){offset, self->outgoing.size - offset};
    return self->sent[rank].bytes ? rh_i_buffer_pad(&self->outgoing, RH_I_WORD) : RH_OK;
}

rh_i_bytes rh_i_alltoallv_segment(const rh_i_alltoallv *self, int rank)
{
    rh_i_segment segment = self->received[rank];
    static const uint64_t nothing = 0;
    return (rh_i_bytes){segment.bytes ? self->incoming.data + segment.offset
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

static int global_rank(const rh_i_alltoallv *self, int rank)
{
    return self->global_ranks ? self->global_ranks[rank] : rank;
}

static size_t sender_count(const rh_i_alltoallv *self)
{
    return (size_t)(self->args.senders > 0 ? self->args.senders : self->size);
}

static void complete(rh_i_alltoallv *self, rh_status status)
{
    self->stage = RH_I_COMPLETE;
    self->status = status;
    self->shared = status != RH_OK;
    if (self->shared)
        snprintf(self->texts[0], sizeof self->texts[0], "%s", rh_last_error());
}

static void check_mpi(rh_i_alltoallv *self, int code, const char *function)
{
    if (code != MPI_SUCCESS)
        complete(self, rh_i_mpi(self->world, code, function));
}

static void start_step(rh_i_alltoallv *self)
{
    int code = handshake_start(&self->handshake, self->comm, self->requests, &self->pending);
    check_mpi(self, code, "MPI_Isend");
}

static void start_handshake(rh_i_alltoallv *self, rh_status status)
{
    const rh_i_coll_args *args = &self->args;
    rh_i_reduction *own = &self->handshake.all;
    *own = (rh_i_reduction){
        .first = {args->signature.digest,
                  (uint32_t)rh_i_hash_text(args->purpose, args->signature.call), self->rank},
        .other.rank = RH_I_NO_RANK,
        .failed = status == RH_OK ? RH_I_NO_RANK : self->rank,
        .status = (int32_t)status,
        .stopping = args->purpose == RH_I_STOP ? self->rank : RH_I_NO_RANK,
        .room =
            (uint32_t)(rh_i_min(self->incoming.capacity / RH_I_WORD, INT_MAX) / sender_count(self)),
        .more = args->more,
        .all_stop = args->purpose == RH_I_STOP,
        .all_block = args->can_block,
        .same_call = true,
    };
    size_t total = 0;
    for (int rank = 0; status == RH_OK && args->purpose != RH_I_AGREE && rank < self->size;
         rank++) {
        size_t bytes = self->sent[rank].bytes;
        if (bytes == 0)
            continue;
        handshake_add(&self->handshake, rank, bytes);
        total += words(bytes);
        own->largest = (uint32_t)rh_i_max(own->largest, words(bytes));
        own->peers += rank != self->rank;
    }
    own->rounds =
        (uint32_t)rh_i_min(rh_i_divide_up(total, words(self->world->round_bytes)), own->largest);
    if (status != RH_OK) {
        rh_i_name_rank(self->world);
        snprintf(self->texts[0], sizeof self->texts[0], "%s", rh_last_error());
    }
    rh_i_count(self->world, RH_COUNTER_HANDSHAKES, self->size > 1);
    self->handshake.distance = 1;
    start_step(self);
}

/* Callers may have added context, and so cut the end off a long message. */
static bool is_shared(const rh_i_alltoallv *self, rh_status status)
{
    return self->shared && status == self->status &&
           memmem(rh_last_error(), strlen(rh_last_error()), self->texts[0],
                  strnlen(self->texts[0], RH_I_MESSAGE_SIZE / 4));
}

void rh_i_alltoallv_begin(rh_i_alltoallv *self, rh_i_coll_args args, rh_status status)
{
    self->args = args;
    self->stopped = self->digests_only = false;
    if (args.purpose != RH_I_STOP && is_shared(self, status))
        return;
    self->shared = false;
    self->stage = RH_I_HANDSHAKE;
    start_handshake(self, status == RH_OK ? check_size(self->outgoing.size) : status);
}

/* Have the rank that failed tell its message, or two that differ tell their calls. */
static void start_explaining(rh_i_alltoallv *self)
{
    const rh_i_reduction *all = &self->handshake.all;
    bool failed = all->failed != RH_I_NO_RANK;
    const int roots[2] = {failed ? all->failed : 0, all->other.rank};
    self->stage = RH_I_EXPLAINING;
    for (int at = 0; at < 2 - failed && self->size > 1; at++) {
        if (!failed)
            snprintf(self->texts[at], sizeof self->texts[at], "%s",
                     rh_i_name_call(&self->args.signature).text);
        check_mpi(self,
                  MPI_Ibcast(self->texts[at], sizeof self->texts[at], MPI_CHAR, roots[at],
                             self->comm, &self->requests[self->pending++]),
                  "MPI_Ibcast");
    }
}

static rh_status explained(rh_i_alltoallv *self)
{
    const rh_i_reduction *all = &self->handshake.all;
    const char *first = self->texts[0], *second = self->texts[1];
    if (all->failed != RH_I_NO_RANK)
        return rh_i_fail(all->status, "%s", first);
    self->digests_only = all->same_call;
    int one = global_rank(self, 0), other = global_rank(self, all->other.rank);
    if (strcmp(first, second) == 0)
        return rh_i_fail(RH_ERR_MISMATCH, "rank %d and rank %d called %s with different arguments",
                         one, other, first);
    return rh_i_fail(RH_ERR_MISMATCH, "rank %d called %s, but rank %d called %s", one, first, other,
                     second);
}

/* Start to receive from one rank and to send to another. Nothing is sent for a count of 0. */
static void start_pair(rh_i_alltoallv *self, char *recv, int wanted, int source, const char *send,
                       int count, int target)
{
    if (wanted > 0)
        check_mpi(self,
                  MPI_Irecv(recv, wanted, MPI_UINT64_T, source, RH_I_TAG_SEGMENT, self->comm,
                            &self->requests[self->pending++]),
                  "MPI_Irecv");
    if (count > 0)
        check_mpi(self,
                  MPI_Isend(send, count, MPI_UINT64_T, target, RH_I_TAG_SEGMENT, self->comm,
                            &self->requests[self->pending++]),
                  "MPI_Isend");
}

/* The words that the segments of the next count ranks take, from this one on. */
static int words_ahead(const rh_i_alltoallv *self, int count)
{
    rh_i_segment last = self->received[(self->rank + count - 1) % self->size];
    return (int)words(last.offset + last.bytes);
}

/* Bruck's all-gather: each round doubles the segments held. With one root it is a binomial tree. */
static void start_gather_round(rh_i_alltoallv *self)
{
    int size = self->size, held = 1 << self->round, count = held < size - held ? held : size - held;
    if (self->round == 0 && self->sent->bytes > 0)
        memcpy(self->recv, self->send, words(self->sent->bytes) * RH_I_WORD);
    if (count > 0)
        start_pair(self, self->recv + (size_t)words_ahead(self, held) * RH_I_WORD,
                   words_ahead(self, held + count) - words_ahead(self, held),
                   (self->rank + held) % size, self->recv, words_ahead(self, count),
                   (self->rank + size - held) % size);
}

/* Each round moves an equal slice of every segment. */
static void slice(const rh_i_alltoallv *self, const rh_i_segment *segments, int *counts,
                  int *displacements)
{
    for (int rank = 0; rank < self->size; rank++) {
        uint64_t whole = words(segments[rank].bytes);
        uint64_t from = whole ? whole * self->round / self->rounds : 0;
        counts[rank] = whole ? (int)(whole * (self->round + 1) / self->rounds - from) : 0;
        displacements[rank] = whole ? (int)(segments[rank].offset / RH_I_WORD + from) : 0;
    }
}

static void start_round(rh_i_alltoallv *self)
{
    int size = self->size, own = self->rank;
    int *counts = self->layout, *from = counts + size, *wanted = from + size, *to = wanted + size;
    slice(self, self->send_segments, counts, from);
    slice(self, self->recv_segments, wanted, to);
    if (!self->sparse) {
        int code =
            self->handshake.all.all_block
                ? MPI_Alltoallv(self->send, counts, from, MPI_UINT64_T, self->recv, wanted, to,
                                MPI_UINT64_T, self->comm)
                : MPI_Ialltoallv(self->send, counts, from, MPI_UINT64_T, self->recv, wanted, to,
                                 MPI_UINT64_T, self->comm, &self->requests[self->pending++]);
        check_mpi(self, code, "MPI_Alltoallv");
        return;
    }
    for (int peer = 0; peer < size; peer++)
        if (peer != own)
            start_pair(self, self->recv + (size_t)to[peer] * RH_I_WORD, wanted[peer], peer,
                       self->send + (size_t)from[peer] * RH_I_WORD, counts[peer], peer);
    memcpy(self->recv + (size_t)to[own] * RH_I_WORD, self->send + (size_t)from[own] * RH_I_WORD,
           (size_t)counts[own] * RH_I_WORD);
}

static void move(rh_i_alltoallv *self)
{
    if (self->round == self->rounds) {
        complete(self, RH_OK);
        return;
    }
    rh_i_count(self->world, RH_COUNTER_ROUNDS, self->size > 1);
    if (self->args.purpose == RH_I_GATHER)
        start_gather_round(self);
    else
        start_round(self);
    self->round++;
}

static void start_moving(rh_i_alltoallv *self, const char *send, const rh_i_segment *send_segments,
                         char *recv, const rh_i_segment *recv_segments, uint32_t rounds)
{
    uint64_t sent = 0, received = 0, messages = 0;
    for (int rank = 0; rank < self->size; rank++) {
        if (rank == self->rank)
            continue;
        sent += send_segments[rank].bytes;
        received += recv_segments[rank].bytes;
        messages += send_segments[rank].bytes > 0;
    }
    rh_i_count(self->world, RH_COUNTER_BYTES_SENT, sent);
    rh_i_count(self->world, RH_COUNTER_BYTES_RECEIVED, received);
    rh_i_count(self->world, RH_COUNTER_MESSAGES, messages);

    /* MPI wants two distinct buffers even from a rank with nothing to move. */
    self->send = send ? send : self->texts[0];
    self->recv = recv ? recv : self->texts[1];
    self->send_segments = send_segments;
    self->recv_segments = recv_segments;
    self->stage = RH_I_MOVING;
    self->round = 0;
    self->rounds = rounds;
    move(self);
}

void rh_i_alltoallv_begin_known(rh_i_alltoallv *self, const char *send,
                                const rh_i_segment *send_segments, char *recv,
                                const rh_i_segment *recv_segments)
{
    self->empty = false;
    start_moving(self, send, send_segments, recv, recv_segments, 1);
}

/* Place the incoming segments, starting with this rank's own. Returns the room that they need. */
static size_t place_segments(rh_i_alltoallv *self)
{
    memset(self->received, 0, (size_t)self->size * sizeof *self->received);
    for (uint32_t at = 0; at < self->handshake.all.count; at++) {
        int source = 0;
        size_t bytes = handshake_size(&self->handshake, at, &source);
        self->received[source].bytes = bytes;
    }
    size_t needed = 0;
    for (int at = 0, rank = self->rank; at < self->size; at++) {
        self->received[rank].offset = needed;
        needed += words(self->received[rank].bytes) * RH_I_WORD;
        rank = rank + 1 < self->size ? rank + 1 : 0;
    }
    return needed;
}

/* Room for the largest segment from every sender, within reason, spares the next such alltoallv its
 * second handshake. */
static rh_status make_room(rh_i_alltoallv *self, size_t needed)
{
    size_t bound = sender_count(self) * self->handshake.all.largest * RH_I_WORD;
    size_t spare = rh_i_min(self->world->round_bytes, INT_MAX) * SPARE_ROUNDS;
    rh_status status = check_size(needed);
    if (status != RH_OK)
        return status;
    return rh_i_buffer_reserve(&self->incoming, rh_i_max(needed, rh_i_min(bound, spare)), 1);
}

/* Stopping outranks a failure, and that a mismatch. */
static void end_handshake(rh_i_alltoallv *self)
{
    const rh_i_reduction *all = &self->handshake.all;
    self->more = all->more;
    self->empty = all->largest == 0;
    self->stopped = all->stopping != RH_I_NO_RANK && !all->all_stop;
    if (self->stopped) {
        complete(self, rh_i_fail(RH_ERR_CANCELLED,
                                 "rank %d has left, to shut down or to stop a loader, and will "
                                 "not join this call",
                                 global_rank(self, all->stopping)));
        return;
    }
    if (all->failed != RH_I_NO_RANK || all->other.rank != RH_I_NO_RANK) {
        start_explaining(self);
        return;
    }
    size_t needed = self->args.purpose == RH_I_AGREE ? 0 : place_segments(self);
    if (self->empty) {
        complete(self, RH_OK);
    } else if (self->stage == RH_I_HANDSHAKE && all->largest > all->room) {
        self->stage = RH_I_CONFIRMING;
        start_handshake(self, make_room(self, needed));
    } else {
        uint32_t doublings = 1;
        while (1 << doublings < self->size)
            doublings++;
        self->sparse = 2 * all->peers < (uint32_t)self->size;
        start_moving(self, self->outgoing.data, self->sent, self->incoming.data, self->received,
                     self->args.purpose == RH_I_GATHER ? doublings : all->rounds);
    }
}

/* Take the next step if this one's messages have moved, and say whether they had. */
static bool advance(rh_i_alltoallv *self)
{
    int done = 1;
    if (self->pending > 0)
        check_mpi(self, MPI_Testall(self->pending, self->requests, &done, self->statuses),
                  "MPI_Testall");
    if (!done || self->stage == RH_I_COMPLETE)
        return false;
    self->pending = 0;
    if (self->stage == RH_I_EXPLAINING)
        complete(self, explained(self));
    else if (self->stage == RH_I_MOVING)
        move(self);
    else if (handshake_merge(&self->handshake))
        start_step(self);
    else
        end_handshake(self);
    return true;
}

rh_status rh_i_alltoallv_poll(rh_i_alltoallv *self, rh_i_waiter *waiter)
{
    double started = rh_i_now();
    bool advanced = false;
    while (self->stage != RH_I_COMPLETE && advance(self))
        advanced = true;
    bool moving = self->stage == RH_I_MOVING || (self->stage == RH_I_COMPLETE && !self->empty);
    rh_status status = RH_OK;
    if (waiter && (advanced || self->stage == RH_I_COMPLETE)) {
        rh_i_waiter_progress(waiter);
    } else if (waiter) {
        waiter->collective = true;
        waiter->in_transfer = moving;
        status = rh_i_waiter_pause(waiter);
    }
    rh_i_count_seconds(self->world,
                       moving ? RH_COUNTER_TRANSFER_SECONDS : RH_COUNTER_PEER_WAIT_SECONDS,
                       rh_i_now() - started);
    if (status == RH_OK)
        return RH_OK;
    status = rh_i_waiter_explain(waiter, status, "the other ranks in %s",
                                 rh_i_name_call(&self->args.signature).text);
    return rh_i_world_break(self->world, status);
}
