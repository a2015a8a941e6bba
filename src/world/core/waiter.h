/* Waiting by polling. MPI advances only while it is called, and its own waits spin, so a waiter
 * polls briefly and then sleeps for longer and longer. */
#ifndef RH_WORLD_WAITER_H
#define RH_WORLD_WAITER_H

#include "world/core/state.h"

typedef struct rh_i_waiter {
    rh_world *world;
    /* The caller's own deadline for the whole wait, or RH_DEFAULT_TIMEOUT for the world's, which
     * starts again whenever another rank is heard from. */
    double seconds;
    rh_timeout which;
    bool background;              /* No caller waits: there is no deadline and no interrupt. */
    bool own_thread;              /* The library's thread waits: there is no interrupt. */
    const atomic_bool *cancelled; /* May be NULL. */
    /* Where a background wait says, at each poll, how long it has heard nothing. May be NULL. */
    _Atomic double *quiet_for;
    bool collective;  /* For all ranks of this role: a timeout names those that have stalled. */
    bool in_transfer; /* Bytes are on their way, so polling pays for longer. */

    double started; /* These start zeroed. */
    double quiet_since;
    double checked_at;
    double interrupt_at;
    unsigned polls;
} rh_i_waiter;

/* RH_ERR_ARGUMENT unless seconds is a deadline or RH_DEFAULT_TIMEOUT. */
rh_status rh_i_check_seconds(double seconds);

/* Whether nothing but success can end the wait, so that a blocking MPI call will do. */
bool rh_i_waiter_can_block(const rh_i_waiter *waiter);

/* Note that something has happened. */
static inline void rh_i_waiter_progress(rh_i_waiter *waiter)
{
    waiter->quiet_since = 0;
}

/* Whether to go on waiting. A failure has no message until rh_i_waiter_explain(). */
rh_status rh_i_waiter_check(rh_i_waiter *waiter);

/* The same, and then let some time phase. */
rh_status rh_i_waiter_pause(rh_i_waiter *waiter);

/* Give the message for such a failure, and return it. The text completes "waiting for ...". */
rh_status rh_i_waiter_explain(const rh_i_waiter *waiter, rh_status status, const char *format, ...)
    RH_I_PRINTF(3, 4);

/* Wait on a condition of the default clock, with its mutex held, until ready(user). quiet_for is
 * as for rh_i_world_await(). */
rh_status rh_i_waiter_sleep(rh_i_waiter *waiter, pthread_cond_t *condition, pthread_mutex_t *mutex,
                            bool (*ready)(void *user), double (*quiet_for)(void *user), void *user);

#endif
