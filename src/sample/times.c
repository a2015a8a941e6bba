#include "sample/times.h"

#include <float.h>
#include <math.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold every 64-bit integer");

#define TOP_BIT (UINT64_C(1) << 63)

static const rh_i_time_range EMPTY = {1, 0};

static uint64_t time_key_of(rh_dtype dtype, long double time)
{
    if (dtype == RH_UINT64)
        return (uint64_t)time;
    if (!rh_i_dtype_is_float(dtype))
        return (uint64_t)(int64_t)time ^ TOP_BIT;
    double value = (double)time;
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits & TOP_BIT ? 0 - bits : bits | TOP_BIT; /* The two zeros share a time key. */
}

uint64_t rh_i_time_key(rh_dtype dtype, const void *times, size_t index)
{
    if (dtype == RH_INT64) /* The usual type, for which a long double is a slow way round. */
        return (uint64_t)((const int64_t *)times)[index] ^ TOP_BIT;
    return time_key_of(dtype, rh_i_dtype_value(dtype, times, index));
}

/* A value that has a time key, with no other between it and time. */
static long double nearby(rh_dtype dtype, long double time)
{
    if (rh_i_dtype_is_float(dtype))
        return (double)time;
    long double least = dtype == RH_UINT64 ? 0 : (long double)INT64_MIN;
    long double most = dtype == RH_UINT64 ? (long double)UINT64_MAX : (long double)INT64_MAX;
    if (time <= least || time >= most)
        return time <= least ? least : most;
    return dtype == RH_UINT64 ? (long double)(uint64_t)time : (long double)(int64_t)time;
}

/* The rounding error of a + b, by Knuth's two-sum. */
static long double error_of_sum(long double a, long double b)
{
    long double sum = a + b;
    long double b_share = sum - a;
    return (a - (sum - b_share)) + (b - b_share);
}

rh_i_time_range rh_i_time_range_of(const rh_i_time_rule *rule, rh_dtype dtype,
                                   long double seed_time)
{
    long double newest = nearby(dtype, seed_time);
    rh_i_time_range time_range = {0, time_key_of(dtype, newest)};
    if (newest > seed_time || (newest == seed_time && rule->strict)) {
        if (time_range.last == 0)
            return EMPTY;
        time_range.last--;
    }
    if (!rule->windowed)
        return time_range;

    long double bound = seed_time - rule->window;
    bool rounded_down = isfinite(bound) && error_of_sum(seed_time, -rule->window) > 0;
    long double oldest = nearby(dtype, bound);
    time_range.first = time_key_of(dtype, oldest);
    if (oldest < bound || (oldest == bound && rounded_down)) {
        if (time_range.first == UINT64_MAX)
            return EMPTY;
        time_range.first++;
    }
    return time_range;
}
