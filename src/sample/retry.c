#include "sample/retry.h"

#include <string.h>

/* A slot that keeps failing makes ever more attempts at once. When a round cannot hold them all it
 * favours the first slots, so that a hopeless task soon has a slot at its limit. */
enum { STRIDE_FACTOR = 8, ROUND_ATTEMPTS = 1 << 15 };

static size_t next_stride(const rh_i_retry *retry, rh_i_attempt next)
{
    return rh_i_min((size_t)next.number * (STRIDE_FACTOR - 1) + 1, retry->limit - next.number);
}

static rh_status begin_round(rh_i_retry *retry, size_t room)
{
    const rh_i_attempt *waiting = (const rh_i_attempt *)retry->waiting.data;
    size_t open = retry->waiting.size / sizeof *waiting;
    size_t slots = 0;
    size_t count = 0;
    while (slots < open && count < room)
        count += next_stride(retry, waiting[slots++]);

    size_t *settled = rh_i_buffer_reset(
        &retry->round, slots * sizeof *settled + count * (sizeof(rh_i_attempt) + sizeof(bool)), 1);
    if (!settled)
        return RH_ERR_NOMEM;
    rh_i_attempt *attempts = (rh_i_attempt *)(settled + slots);
    retry->count = count;
    retry->settled = settled;
    retry->attempts = attempts;
    retry->passed = (bool *)(attempts + count);
    memset(retry->passed, true, count);
    for (size_t i = 0; i < slots; i++)
        for (uint32_t step = 0; step < next_stride(retry, waiting[i]); step++)
            *attempts++ = (rh_i_attempt){waiting[i].slot, waiting[i].number + step};
    return RH_OK;
}

rh_status rh_i_retry_start(rh_i_retry *retry, size_t slots, uint32_t limit)
{
    rh_i_attempt *waiting = rh_i_buffer_reset(&retry->waiting, slots, sizeof *waiting);
    if (!waiting)
        return RH_ERR_NOMEM;
    for (size_t slot = 0; slot < slots; slot++)
        waiting[slot] = (rh_i_attempt){(uint32_t)slot, 0};
    retry->limit = limit;
    return begin_round(retry, slots);
}

void rh_i_retry_judge(rh_i_retry *retry)
{
    rh_i_attempt *waiting = (rh_i_attempt *)retry->waiting.data;
    size_t *settled = (size_t *)retry->round.data;
    size_t still_open = 0;
    size_t first = 0;
    retry->settled_count = 0;
    for (size_t i = 0; i < retry->waiting.size / sizeof *waiting; i++) {
        rh_i_attempt next = waiting[i];
        size_t stride = first < retry->count ? next_stride(retry, next) : 0;
        size_t failed = 0;
        while (failed < stride && !retry->passed[first + failed])
            failed++;
        next.number += (uint32_t)failed;
        if (failed < stride || next.number == retry->limit)
            settled[retry->settled_count++] = first + rh_i_min(failed, stride - 1);
        else
            waiting[still_open++] = next;
        first += stride;
    }
    retry->waiting.size = still_open * sizeof *waiting;
}

rh_status rh_i_retry_next(rh_i_retry *retry, rh_i_channel *channel, bool *more)
{
    *more = retry->waiting.size > 0;
    rh_status status = retry->limit > 1
                           ? rh_i_exchange_any(channel, (rh_i_signature){.call = "rh_sample"}, more)
                           : RH_OK;
    return status == RH_OK && *more ? begin_round(retry, ROUND_ATTEMPTS) : status;
}

void rh_i_retry_free(rh_i_retry *retry)
{
    rh_i_buffer_free(&retry->waiting);
    rh_i_buffer_free(&retry->round);
}
