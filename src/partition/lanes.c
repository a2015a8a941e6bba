#include "partition/lanes.h"

#include <stdlib.h>

enum { LEAST_CAPACITY = 64, MOST_CAPACITY = 256 << 10, PAGE = 4096 };

rh_status rh_i_lanes_begin(size_t count, size_t memory, rh_i_drain_fn drain, void *user,
                           rh_i_lanes *out)
{
    size_t capacity = rh_i_max(rh_i_min(memory / count, MOST_CAPACITY), LEAST_CAPACITY);
    /* Lanes that lie a power of two apart would compete for the same lines of the cache. */
    if (capacity % PAGE == 0)
        capacity -= LEAST_CAPACITY;
    /* Plain pages: the lanes of a small array are barely touched. */
    *out = (rh_i_lanes){.count = count,
                        .capacity = capacity,
                        .data = rh_i_alloc(count, capacity),
                        .used = rh_i_alloc(count, sizeof *out->used),
                        .drain = drain,
                        .user = user};
    return out->data && out->used ? RH_OK : RH_ERR_NOMEM;
}

static rh_status drain_lane(rh_i_lanes *lanes, size_t lane)
{
    size_t used = lanes->used[lane];
    lanes->used[lane] = 0;
    return used > 0 ? lanes->drain(lanes->user, lane, lanes->data + lane * lanes->capacity, used)
                    : RH_OK;
}

rh_status rh_i_lanes_overflow(rh_i_lanes *lanes, size_t lane, const void *data, size_t bytes)
{
    rh_status status = drain_lane(lanes, lane);
    if (status != RH_OK)
        return status;
    return bytes > lanes->capacity ? lanes->drain(lanes->user, lane, data, bytes)
                                   : rh_i_lanes_put(lanes, lane, data, bytes);
}

rh_status rh_i_lanes_end(rh_i_lanes *lanes, rh_status status)
{
    for (size_t lane = 0; status == RH_OK && lane < lanes->count; lane++)
        status = drain_lane(lanes, lane);
    free(lanes->data);
    free(lanes->used);
    *lanes = (rh_i_lanes){0};
    return status;
}
