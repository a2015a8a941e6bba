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

/* A bound on times, which itself is left out if it is open. */
typedef struct bound {
    long double time;
    bool open;
} bound;

static rh_i_time_range range_between(rh_dtype dtype, const bound *oldest, bound newest)
{
    long double last = nearby(dtype, newest.time);
    rh_i_time_range range = {0, time_key_of(dtype, last)};
    if (last > newest.time || (last == newest.time && newest.open)) {
        if (range.last == 0)
            return EMPTY;
        range.last--;
    }
    if (!oldest)
        return range;

    long double first = nearby(dtype, oldest->time);
    range.first = time_key_of(dtype, first);
    if (first < oldest->time || (first == oldest->time && oldest->open)) {
        if (range.first == UINT64_MAX)
            return EMPTY;
        range.first++;
    }
    return range;
}

/* Whole times are exact. Floating ones were rounded when they were read, and so is a bound. */
static bound bound_at(rh_dtype dtype, rh_time_unit unit, rh_i_nanoseconds time, bool open)
{
    return (bound){rh_i_time_from_nanoseconds(time, unit, !rh_i_dtype_is_float(dtype)), open};
}

static rh_i_time_range converted_range(const rh_i_time_rule *rule, rh_dtype dtype,
                                       long double seed_time)
{
    bool whole = !rh_i_dtype_is_float(dtype);
    rh_i_nanoseconds seed =
        rh_i_time_to_nanoseconds(seed_time, rule->seed_unit ? rule->seed_unit : rule->unit);
    rh_i_nanoseconds window = rh_i_time_to_nanoseconds(
        rule->windowed ? rule->window : 0, rule->window_unit ? rule->window_unit : rule->unit);
    bound newest =
        bound_at(dtype, rule->unit, seed - (whole && rule->strict), !whole && rule->strict);
    bound oldest = bound_at(dtype, rule->unit, seed - window - whole, whole);
    return range_between(dtype, rule->windowed ? &oldest : NULL, newest);
}

rh_i_time_range rh_i_time_range_of(const rh_i_time_rule *rule, rh_dtype dtype,
                                   long double seed_time)
{
    bool differs = (rule->seed_unit && rule->seed_unit != rule->unit) ||
                   (rule->windowed && rule->window_unit && rule->window_unit != rule->unit);
    if (rule->unit && differs && isfinite(seed_time))
        return converted_range(rule, dtype, seed_time);
    bound oldest = {seed_time - rule->window, false};
    oldest.open =
        rule->windowed && isfinite(oldest.time) && error_of_sum(seed_time, -rule->window) > 0;
    return range_between(dtype, rule->windowed ? &oldest : NULL, (bound){seed_time, rule->strict});
}
