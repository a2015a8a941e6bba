/* Comparing times exactly. A stored time becomes a key: an unsigned number that sorts as the
 * times of its element type do. A seed's time, of any type, becomes a range of such keys. */
#ifndef RH_SAMPLE_TIMES_H
#define RH_SAMPLE_TIMES_H

#include "base/dtype.h"
#include "base/time_unit.h"
#include "sample/plan.h"
#include "store/graph/graph.h"

/* The time keys from first to last, both included. Empty if first is the greater. */
typedef struct rh_i_time_range {
    uint64_t first;
    uint64_t last;
} rh_i_time_range;

/* Which times qualify, given a seed's. */
typedef struct rh_i_time_rule {
    long double window; /* Finite, and not negative. */
    bool windowed;
    bool strict;
    /* What the stored times count; and the seed's and the window, where not the same. */
    rh_time_unit unit, seed_unit, window_unit;
} rh_i_time_rule;

/* The time key of times[index], which is aligned and not NaN. */
uint64_t rh_i_time_key(rh_dtype dtype, const void *times, size_t index);

/* The time keys of dtype that qualify. seed_time is not NaN. */
rh_i_time_range rh_i_time_range_of(const rh_i_time_rule *rule, rh_dtype dtype,
                                   long double seed_time);

/* Check the plan's time attributes and window, and set its time_unit. Local. */
rh_status rh_i_plan_read_time_units(rh_i_plan *plan);

/* Check the unit of the seeds' times, if they have any. Local. */
rh_status rh_i_seeds_check_time_unit(const rh_i_plan *plan, const rh_seeds *seeds);

/* The rule for one time attribute, and seed times of some unit. */
static inline rh_i_time_rule rh_i_plan_time_rule(const rh_i_plan *plan, const rh_attr *attr,
                                                 rh_time_unit seed_unit)
{
    return (rh_i_time_rule){plan->window,         plan->windowed, plan->options.strict_time,
                            attr->info.time_unit, seed_unit,      plan->options.window_unit};
}

/* The seeds' times as counts of the plan's time_unit, in 8 bytes each of dtype. */
rh_status rh_i_seeds_convert_times(const rh_i_plan *plan, const rh_seeds *seeds, rh_dtype dtype,
                                   void *out);

/* The least and the greatest of a few stored times, zeros aside. Both are 0 if there are none, or
 * once a warning has been given. */
typedef struct rh_i_time_extent {
    long double least, most;
} rh_i_time_extent;

/* Collective as the channel is. Every rank gets the same extent, on any layout. */
rh_status rh_i_time_extent_measure(const rh_i_plan *plan, rh_i_channel *channel,
                                   rh_i_time_extent *out);

/* Warn of a seed time without a unit that is so far outside that it most likely counts another. */
void rh_i_time_extent_check(rh_i_time_extent *extent, const rh_i_plan *plan, const rh_seeds *seeds);

#endif
