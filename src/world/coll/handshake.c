#include "world/coll/alltoallv.h"

#include <stdlib.h>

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

rh_status rh_i_handshake_init(rh_i_handshake *self, int rank, int size)
{
    self->rank = rank;
    self->size = size;
    self->sizes = rh_i_alloc((size_t)size, sizeof *self->sizes);
    self->messages = rh_i_alloc(RH_I_RADIX - 1, 2 * message_bytes(self));
    return self->sizes && self->messages ? RH_OK : RH_ERR_NOMEM;
}

void rh_i_handshake_free(rh_i_handshake *self)
{
    free(self->sizes);
    free(self->messages);
}

void rh_i_handshake_add(rh_i_handshake *self, int rank, size_t bytes)
{
    uint64_t distance = (uint64_t)((rank - self->rank + self->size) % self->size);
    self->sizes[self->all.count++] = distance << SIZE_BITS | bytes;
}

size_t rh_i_handshake_size(const rh_i_handshake *self, uint32_t index, int *source)
{
    *source = ahead(self, (size_t)self->size - (self->sizes[index] >> SIZE_BITS));
    return self->sizes[index] & ((UINT64_C(1) << SIZE_BITS) - 1);
}

int rh_i_handshake_start(rh_i_handshake *self, MPI_Comm comm, MPI_Request *requests, int *count)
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

bool rh_i_handshake_merge(rh_i_handshake *self)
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
