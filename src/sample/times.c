#include "sample/times.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "store/lookup/lookup.h"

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

/* The nearest two units that people mix up, seconds and minutes, differ by a factor of 60. */
enum { PROBES = 256, FAR = 50 };

/* Some of the plan's time attributes; each is NULL if there is none such. */
typedef struct unit_usage {
    const rh_attr_info *plain;  /* Without a unit. */
    const rh_attr_info *finest; /* With one. */
    const rh_attr_info *coarsest;
} unit_usage;

static unit_usage find_units(const rh_i_plan *plan)
{
    unit_usage found = {NULL, NULL, NULL};
    for (int i = 0; i < plan->type_count; i++) {
        const rh_attr *time = plan->types[i].time;
        if (time && time->info.time_unit == RH_UNIT_NONE)
            found.plain = &time->info;
        if (!time || time->info.time_unit == RH_UNIT_NONE)
            continue;
        if (!found.finest || time->info.time_unit > found.finest->time_unit)
            found.finest = &time->info;
        if (!found.coarsest || time->info.time_unit < found.coarsest->time_unit)
            found.coarsest = &time->info;
    }
    return found;
}

/* Whether seed times or a window, in some unit or none, have one meaning for every attribute. */
static rh_status check_unit(const unit_usage *found, const char *what, rh_time_unit unit)
{
    if (unit != RH_UNIT_NONE && !rh_time_unit_name(unit))
        return rh_i_fail(RH_ERR_ARGUMENT, "the unit of %s, %d, is unknown", what, (int)unit);
    if (unit != RH_UNIT_NONE && found->plain)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "the unit of %s is '%s', but %s.%s holds plain numbers; pass numbers, or "
                         "say what it counts with --time-unit when partitioning",
                         what, rh_time_unit_name(unit), found->plain->type->name,
                         found->plain->name);
    if (unit == RH_UNIT_NONE && found->finest &&
        found->finest->time_unit != found->coarsest->time_unit)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "%s must have a unit, since %s.%s counts '%s' and %s.%s counts '%s'", what,
                         found->coarsest->type->name, found->coarsest->name,
                         rh_time_unit_name(found->coarsest->time_unit), found->finest->type->name,
                         found->finest->name, rh_time_unit_name(found->finest->time_unit));
    return RH_OK;
}

/* A window of months can be taken only from times that count months, and likewise for years. */
static rh_status check_window_length(const rh_i_plan *plan, rh_time_unit other)
{
    rh_time_unit unit = plan->options.window_unit ? plan->options.window_unit : plan->time_unit;
    if (plan->windowed && rh_i_time_unit_varies(unit) && other != RH_UNIT_NONE && other != unit)
        return rh_i_fail(
            RH_ERR_ARGUMENT,
            "time_window counts '%s', which has no fixed length in '%s'; give it in days",
            rh_time_unit_name(unit), rh_time_unit_name(other));
    return RH_OK;
}

rh_status rh_i_plan_read_time_units(rh_i_plan *plan)
{
    for (const rh_i_type_plan *type = plan->types; type < plan->types + plan->type_count; type++)
        if (type->time && rh_i_dtype_is_narrow(type->time->info.dtype))
            return rh_i_fail(
                RH_ERR_ARGUMENT, "time_attr: %s.%s is %s, which is too coarse for times",
                type->info->name, type->time->info.name, rh_dtype_name(type->time->info.dtype));
    const unit_usage found = find_units(plan);
    if (found.finest && !found.plain)
        plan->time_unit = found.finest->time_unit;
    if (found.finest && found.plain)
        rh_i_log(plan->graph->world, RH_LOG_WARNING,
                 "%s.%s counts '%s', but %s.%s has no unit, so they are compared as they are; "
                 "--time-unit gives it one",
                 found.finest->type->name, found.finest->name,
                 rh_time_unit_name(found.finest->time_unit), found.plain->type->name,
                 found.plain->name);
    if (!plan->windowed)
        return RH_OK;
    rh_status status = check_unit(&found, "time_window", plan->options.window_unit);
    if (status == RH_OK && found.finest)
        status = check_window_length(plan, found.finest->time_unit);
    if (status == RH_OK && found.coarsest)
        status = check_window_length(plan, found.coarsest->time_unit);
    return status;
}

rh_status rh_i_seeds_check_time_unit(const rh_i_plan *plan, const rh_seeds *seeds)
{
    if (!seeds->times || seeds->count == 0)
        return RH_OK;
    const unit_usage found = find_units(plan);
    rh_status status = check_unit(&found, "seed times", seeds->time_unit);
    return status == RH_OK ? check_window_length(plan, seeds->time_unit) : status;
}

rh_status rh_i_seeds_convert_times(const rh_i_plan *plan, const rh_seeds *seeds, rh_dtype dtype,
                                   void *out)
{
    for (size_t i = 0; i < seeds->count; i++) {
        long double time = rh_i_dtype_value(seeds->time_dtype, seeds->times, i);
        if (isfinite(time))
            time = rh_i_time_from_nanoseconds(rh_i_time_to_nanoseconds(time, seeds->time_unit),
                                              plan->time_unit, dtype == RH_INT64);
        if (dtype == RH_FLOAT64)
            ((double *)out)[i] = (double)time;
        else if (fabsl(time) <= INT64_MAX)
            ((int64_t *)out)[i] = (int64_t)time;
        else
            return rh_i_fail(RH_ERR_RANGE,
                             "the time of seed %zu is too far from 1970 to count in '%s'", i,
                             rh_time_unit_name(plan->time_unit));
    }
    return RH_OK;
}

static rh_status probe(rh_i_channel *channel, const rh_attr *attr, rh_i_time_extent *extent)
{
    rh_id ids[PROBES];
    int64_t times[PROBES];
    int64_t total = attr->info.type->count;
    int64_t count = total < PROBES ? total : PROBES;
    for (int64_t i = 0; i < count; i++)
        ids[i] = count > 1 ? i * (total - 1) / (count - 1) : 0;
    rh_status status =
        rh_i_lookup_rows(channel, "rh_sampler_create", attr, ids, (size_t)count, times);
    for (size_t i = 0; status == RH_OK && i < (size_t)count; i++) {
        long double time = rh_i_dtype_value(attr->info.dtype, times, i);
        if (time == 0 || !isfinite(time))
            continue;
        extent->least = extent->least == 0 ? time : fminl(extent->least, time);
        extent->most = extent->most == 0 ? time : fmaxl(extent->most, time);
    }
    return status;
}

rh_status rh_i_time_extent_measure(const rh_i_plan *plan, rh_i_channel *channel,
                                   rh_i_time_extent *out)
{
    rh_status status = RH_OK;
    for (int i = 0; status == RH_OK && i < plan->type_count; i++)
        if (plan->types[i].time)
            status = probe(channel, plan->types[i].time, out);
    return status;
}

/* Times that start near 0 may well do so, and then no seed time is too small. */
static bool is_far(const rh_i_time_extent *extent, long double time)
{
    bool starts_late = extent->least > extent->most / FAR;
    return isfinite(time) &&
           (fabsl(time) > FAR * fmaxl(fabsl(extent->least), fabsl(extent->most)) ||
            (starts_late && time < extent->least / FAR));
}

void rh_i_time_extent_check(rh_i_time_extent *extent, const rh_i_plan *plan, const rh_seeds *seeds)
{
    bool is_plain = seeds->times && seeds->time_unit == RH_UNIT_NONE;
    for (size_t i = 0; is_plain && extent->most != 0 && i < seeds->count; i++) {
        long double time = rh_i_dtype_value(seeds->time_dtype, seeds->times, i);
        if (!is_far(extent, time))
            continue;
        const char *unit = rh_time_unit_name(plan->time_unit);
        rh_i_log(plan->graph->world, RH_LOG_WARNING,
                 "the seed time %.19Lg is far outside those of time_attr, which run from about "
                 "%.19Lg to %.19Lg%s%s%s; is it in another unit?",
                 time, extent->least, extent->most, unit ? " and count '" : "", unit ? unit : "",
                 unit ? "'" : "");
        *extent = (rh_i_time_extent){0, 0};
    }
}
