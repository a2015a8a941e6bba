/* Comparing times exactly. A stored time becomes a key: an unsigned number that sorts as the
 * times of its element type do. A seed's time, of any type, becomes a range of such keys. */
#ifndef RH_SAMPLE_TIMES_H
#define RH_SAMPLE_TIMES_H

#include "base/dtype.h"
#include "base/time_unit.h"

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

#endif
