#include "base/time_unit.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/memory.h"

#define SECOND INT64_C(1000000000)
#define DAY (86400 * SECOND)

/* The calendar repeats every 400 years. */
enum { CYCLE_DAYS = 146097, CYCLE_MONTHS = 4800 };

static const struct {
    const char *name;
    int64_t nanoseconds; /* For years and months, the mean. */
} units[] = {
    [RH_UNIT_YEARS] = {"Y", DAY / 400 * CYCLE_DAYS},
    [RH_UNIT_MONTHS] = {"M", DAY / CYCLE_MONTHS *CYCLE_DAYS},
    [RH_UNIT_WEEKS] = {"W", 7 * DAY},
    [RH_UNIT_DAYS] = {"D", DAY},
    [RH_UNIT_HOURS] = {"h", 3600 * SECOND},
    [RH_UNIT_MINUTES] = {"m", 60 * SECOND},
    [RH_UNIT_SECONDS] = {"s", SECOND},
    [RH_UNIT_MILLISECONDS] = {"ms", 1000000},
    [RH_UNIT_MICROSECONDS] = {"us", 1000},
    [RH_UNIT_NANOSECONDS] = {"ns", 1},
};

const char *rh_time_unit_name(rh_time_unit unit)
{
    return (size_t)unit < RH_I_COUNT_OF(units) ? units[unit].name : NULL;
}

rh_time_unit rh_i_time_unit_named(const char *name)
{
    for (rh_time_unit unit = RH_UNIT_YEARS; unit < RH_I_COUNT_OF(units); unit++)
        if (strcmp(units[unit].name, name) == 0)
            return unit;
    return RH_UNIT_NONE;
}

long double rh_i_time_value(rh_dtype dtype, rh_time_unit unit, const void *times, size_t index)
{
    long double value = rh_i_dtype_value(dtype, times, index);
    return unit != RH_UNIT_NONE && dtype == RH_INT64 && value == INT64_MIN ? NAN : value;
}

static rh_i_nanoseconds divide_down(rh_i_nanoseconds number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

/* When the unit of some number begins. Years are taken to start in March, which puts a leap day
 * last. */
static rh_i_nanoseconds start_of(rh_i_nanoseconds number, rh_time_unit unit)
{
    if (!rh_i_time_unit_varies(unit))
        return number * units[unit].nanoseconds;
    rh_i_nanoseconds months = number * (unit == RH_UNIT_YEARS ? 12 : 1) + (1970 * 12 - 2);
    rh_i_nanoseconds cycle = divide_down(months, CYCLE_MONTHS);
    int within = (int)(months - cycle * CYCLE_MONTHS);
    int year = within / 12;
    int days = year * 365 + year / 4 - year / 100 + (153 * (within % 12) + 2) / 5;
    return (cycle * CYCLE_DAYS + days - 719468) * DAY;
}

rh_i_nanoseconds rh_i_time_to_nanoseconds(long double count, rh_time_unit unit)
{
    count = fmaxl(fminl(count, 0x1p64L), -0x1p64L);
    rh_i_nanoseconds number = (rh_i_nanoseconds)floorl(count);
    rh_i_nanoseconds start = start_of(number, unit);
    long double fraction = count - floorl(count);
    if (fraction == 0)
        return start;
    long double length = (long double)(start_of(number + 1, unit) - start);
    long double step = 1;
    while (step < length * ldexpl(DBL_EPSILON, ilogbl(count)))
        step *= 10;
    return start + (rh_i_nanoseconds)(roundl(fraction * length / step) * step);
}

long double rh_i_time_from_nanoseconds(rh_i_nanoseconds time, rh_time_unit unit, bool whole)
{
    if (!whole && !rh_i_time_unit_varies(unit))
        return (double)((long double)time / (long double)units[unit].nanoseconds);
    rh_i_nanoseconds number = divide_down(time, units[unit].nanoseconds) + 1;
    while (start_of(number, unit) > time)
        number--;
    rh_i_nanoseconds start = start_of(number, unit);
    long double fraction =
        (long double)(time - start) / (long double)(start_of(number + 1, unit) - start);
    return whole ? (long double)number : (double)((long double)number + fraction);
}
