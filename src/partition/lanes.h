/* Buffers that turn small writes to many places into large writes to each. */
#ifndef RH_PARTITION_LANES_H
#define RH_PARTITION_LANES_H

#include <string.h>

#include "base/memory.h"

/* Takes the next bytes of a lane. */
typedef rh_status (*rh_i_drain_fn)(void *user, size_t lane, const void *data, size_t bytes);

typedef struct rh_i_lanes {
    size_t count;
    size_t capacity; /* Of each. */
    char *data;
    size_t *used;
    rh_i_drain_fn drain;
    void *user;
} rh_i_lanes;

/* The buffers take at most about memory bytes. The caller ends out, also after a failure. */
rh_status rh_i_lanes_begin(size_t count, size_t memory, rh_i_drain_fn drain, void *user,
                           rh_i_lanes *out);

/* Drain what is left, if status is RH_OK, and free the buffers. */
rh_status rh_i_lanes_end(rh_i_lanes *lanes, rh_status status);

rh_status rh_i_lanes_overflow(rh_i_lanes *lanes, size_t lane, const void *data, size_t bytes);

/* memcpy(), without a call for a single number. */
static inline void rh_i_copy_row(void *to, const void *from, size_t bytes)
{
    if (bytes == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else if (bytes == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t));
    else
        memcpy(to, from, bytes);
}

static inline rh_status rh_i_lanes_put(rh_i_lanes *lanes, size_t lane, const void *data,
                                       size_t bytes)
{
    size_t used = lanes->used[lane];
    if (bytes > lanes->capacity - used)
        return rh_i_lanes_overflow(lanes, lane, data, bytes);
    lanes->used[lane] = used + bytes;
    rh_i_copy_row(lanes->data + lane * lanes->capacity + used, data, bytes);
    return RH_OK;
}

#endif
