/* Whether the units of seed times, a window and the time attributes go together. */
#ifndef RH_SAMPLE_TIME_UNITS_H
#define RH_SAMPLE_TIME_UNITS_H

#include "sample/plan.h"
#include "sample/times.h"
#include "store/lookup/lookup.h"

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
