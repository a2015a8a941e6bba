/* Units of time, and exact conversion between them by way of nanoseconds. */
#ifndef RH_BASE_TIME_UNIT_H
#define RH_BASE_TIME_UNIT_H

#include <rankhop/base.h>

/* Wide enough for 2^64 years. */
__extension__ typedef __int128 rh_i_nanoseconds;

/* The unit of that name, or RH_UNIT_NONE. */
rh_time_unit rh_i_time_unit_named(const char *name);

/* Years and months, which differ in length. They can count dates, but no exact durations. */
static inline bool rh_i_time_unit_varies(rh_time_unit unit)
{
    return unit == RH_UNIT_YEARS || unit == RH_UNIT_MONTHS;
}

/* As rh_i_dtype_value(), but NaN for NaT. */
long double rh_i_time_value(rh_dtype dtype, rh_time_unit unit, const void *times, size_t index);

/* The nanoseconds in count units, which is not NaN, and is limited to 2^64 either way. A fraction
 * is rounded to the finest power of ten that a float64 of its size tells apart, so that a date's
 * decimal fraction comes back as it was written. */
rh_i_nanoseconds rh_i_time_to_nanoseconds(long double count, rh_time_unit unit);

/* A date as a count of units: rounded down if whole, and otherwise to the nearest float64. */
long double rh_i_time_from_nanoseconds(rh_i_nanoseconds time, rh_time_unit unit, bool whole);

#endif
