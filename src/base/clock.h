#ifndef RH_BASE_CLOCK_H
#define RH_BASE_CLOCK_H

#include <time.h>

/* Seconds on a clock that never steps. */
static inline double rh_i_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
