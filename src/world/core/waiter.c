#include "world/core/state.h"

#include <math.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

static const double SPIN_SECONDS = 20e-6;
static const double YIELD_SECONDS = 1e-3;
static const double TRANSFER_YIELD_SECONDS = 10e-3;
/* A nap is a share of the wait so far, which bounds what oversleeping can cost. The longest keeps
 * an idle server to about 2% of a core, and its answer under 2 ms. */
static const double NAP_SHARE = 1.0 / 16;
static const double LONGEST_NAP_SECONDS = 1.5e-3;
static const double SLOW_NAP_SHARE = 1.0 / 8;
static const double LEAST_SLOW_NAP_SECONDS = 200e-6;
static const double INTERRUPT_SECONDS = 0.05;
/* A waiter looks at the clock more often than this unless its process was suspended. */
static const double LONGEST_GAP_SECONDS = 0.1;
static const double LONGEST_PROBE_SECONDS = 1;

/* MPI can take one poll to see a message and another to hand it over. */
enum { POLLS_PER_NAP = 2, NANOSECONDS = 1000000000, MOST_NAMED = 4 };

rh_status rh_i_check_seconds(double seconds)
{
    if (seconds >= 0 || seconds == RH_DEFAULT_TIMEOUT)
        return RH_OK;
    return rh_i_fail(RH_ERR_ARGUMENT, "a deadline is 0 or more seconds, not %g", seconds);
}

static double deadline(const rh_i_waiter *waiter)
{
    if (waiter->background)
        return 0;
    return waiter->seconds >= 0 ? waiter->seconds : waiter->world->timeouts[waiter->which];
}

bool rh_i_waiter_can_block(const rh_i_waiter *waiter)
{
    return !waiter->background && deadline(waiter) == 0 && !waiter->world->options.interrupted;
}

static bool is_interrupted(rh_i_waiter *waiter, double now)
{
    const rh_world_options *options = &waiter->world->options;
    if (waiter->interrupt_at == 0)
        waiter->interrupt_at = now + INTERRUPT_SECONDS;
    if (waiter->background || waiter->own_thread || !options->interrupted ||
        now < waiter->interrupt_at)
        return false;
    waiter->interrupt_at = now + INTERRUPT_SECONDS;
    return options->interrupted(options->user);
}

static rh_status check_at(rh_i_waiter *waiter, double now)
{
    double absent = now - waiter->checked_at - LONGEST_GAP_SECONDS;
    if (waiter->checked_at > 0 && absent > 0) {
        waiter->started += absent;
        waiter->quiet_since += waiter->quiet_since > 0 ? absent : 0;
    }
    waiter->checked_at = now;
    if (waiter->started == 0)
        waiter->started = now;
    if (waiter->quiet_since == 0)
        waiter->quiet_since = now;
    if (waiter->background && waiter->quiet_for)
        *waiter->quiet_for = now - waiter->quiet_since;
    if (waiter->world->broken || (waiter->cancelled && *waiter->cancelled))
        return RH_ERR_BROKEN;
    double seconds = deadline(waiter);
    if (seconds > 0 &&
        now - (waiter->seconds > 0 ? waiter->started : waiter->quiet_since) > seconds)
        return RH_ERR_TIMEOUT;
    return is_interrupted(waiter, now) ? RH_ERR_CANCELLED : RH_OK;
}

rh_status rh_i_waiter_check(rh_i_waiter *waiter)
{
    return check_at(waiter, rh_i_now());
}

/* A rank that times out sends the others an empty message, and those that are waiting in a
 * collective send one back. Either shows that its sender has not stalled. */
static void say_present(rh_world *world, int rank)
{
    MPI_Request request;
    if (!world->topology.ranks[rank].told && MPI_Isend(NULL, 0, MPI_BYTE, rank, RH_I_TAG_PRESENT,
                                                       world->probe_comm, &request) == MPI_SUCCESS)
        MPI_Request_free(&request);
    world->topology.ranks[rank].told = true;
}

static void answer_probes(rh_world *world)
{
    pthread_mutex_lock(&world->mutex);
    MPI_Status probed;
    for (int found = 0; MPI_Iprobe(MPI_ANY_SOURCE, RH_I_TAG_PRESENT, world->probe_comm, &found,
                                   &probed) == MPI_SUCCESS &&
                        found;) {
        MPI_Recv(NULL, 0, MPI_BYTE, probed.MPI_SOURCE, RH_I_TAG_PRESENT, world->probe_comm,
                 MPI_STATUS_IGNORE);
        world->topology.ranks[probed.MPI_SOURCE].present = true;
        say_present(world, probed.MPI_SOURCE);
    }
    pthread_mutex_unlock(&world->mutex);
}

static void nap(double seconds)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)(seconds * NANOSECONDS)}, NULL);
}

static bool probes(const rh_i_waiter *waiter)
{
    return waiter->collective && waiter->world->probe_comm != MPI_COMM_NULL;
}

/* Add to text the ranks of this role that do not answer in time. */
static void name_stalled_ranks(rh_world *world, double seconds, char *text, size_t size)
{
    const int *peers = rh_i_topology_peers(world);
    pthread_mutex_lock(&world->mutex);
    for (int at = 0; at < world->info.size; at++)
        say_present(world, peers[at]);
    pthread_mutex_unlock(&world->mutex);
    for (double end = rh_i_now() + seconds; rh_i_now() < end; answer_probes(world))
        nap(LONGEST_NAP_SECONDS);

    int stalled = 0;
    for (int at = 0; at < world->info.size; at++)
        if (!world->topology.ranks[peers[at]].present && stalled++ < MOST_NAMED)
            snprintf(text + strlen(text), size - strlen(text), "%srank %d on %.80s",
                     stalled == 1 ? ": " : ", ", peers[at], world->topology.ranks[peers[at]].host);
    if (stalled > MOST_NAMED)
        snprintf(text + strlen(text), size - strlen(text), " and %d more", stalled - MOST_NAMED);
    if (stalled > 0)
        snprintf(text + strlen(text), size - strlen(text), " %s not arrived",
                 stalled == 1 ? "has" : "have");
}

rh_status rh_i_waiter_pause(rh_i_waiter *waiter)
{
    double now = rh_i_now();
    rh_status status = check_at(waiter, now);
    double quiet = now - waiter->quiet_since;
    if (status != RH_OK || quiet < SPIN_SECONDS)
        return status;

    bool slow = waiter->slow && !waiter->in_transfer;
    if (!slow && quiet < (waiter->in_transfer ? TRANSFER_YIELD_SECONDS : YIELD_SECONDS)) {
        sched_yield();
    } else if (++waiter->polls % POLLS_PER_NAP == 0) {
        if (probes(waiter))
            answer_probes(waiter->world);
        double seconds =
            slow ? fmax(quiet * SLOW_NAP_SHARE, LEAST_SLOW_NAP_SECONDS) : quiet * NAP_SHARE;
        nap(fmin(seconds, LONGEST_NAP_SECONDS));
    }
    return RH_OK;
}

rh_status rh_i_waiter_explain(const rh_i_waiter *waiter, rh_status status, const char *format, ...)
{
    static const char *const settings[RH_I_TIMEOUT_COUNT] = {
        [RH_TIMEOUT_WAIT] = "the world's timeout, or --timeout,",
        [RH_TIMEOUT_OPEN] = "the world's open_timeout, or --open-timeout,",
        [RH_TIMEOUT_CALL] = "the call's timeout, or else the world's call_timeout,",
    };
    char what[RH_I_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);

    if (status == RH_ERR_BROKEN && waiter->world->broken)
        return rh_i_world_check(waiter->world);
    if (status == RH_ERR_TIMEOUT && probes(waiter))
        name_stalled_ranks(waiter->world, fmin(deadline(waiter), LONGEST_PROBE_SECONDS), what,
                           sizeof what);
    /* A remote call takes the world's deadline as its own when it begins. */
    bool own = waiter->seconds > 0 && waiter->which != RH_TIMEOUT_CALL;
    if (status == RH_ERR_TIMEOUT)
        rh_i_set_error("timed out after %g s waiting for %s; %s sets the deadline",
                       deadline(waiter), what,
                       own ? "the call's timeout" : settings[waiter->which]);
    else
        rh_i_set_error("interrupted while waiting for %s", what);
    rh_i_name_rank(waiter->world);
    return status;
}

rh_status rh_i_waiter_sleep(rh_i_waiter *waiter, pthread_cond_t *condition, pthread_mutex_t *mutex,
                            bool (*ready)(void *user), double (*quiet_for)(void *user), void *user)
{
    waiter->started = waiter->quiet_since = waiter->checked_at = rh_i_now();
    waiter->interrupt_at = waiter->started + INTERRUPT_SECONDS;
    rh_status status = RH_OK;
    while (status == RH_OK && !ready(user)) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += (long)(INTERRUPT_SECONDS * NANOSECONDS);
        until.tv_sec += until.tv_nsec / NANOSECONDS;
        until.tv_nsec %= NANOSECONDS;
        pthread_cond_timedwait(condition, mutex, &until);
        if (ready(user))
            break;
        if (quiet_for)
            waiter->quiet_since = fmax(waiter->started, rh_i_now() - quiet_for(user));
        /* The interrupt callback is the caller's code, which may want the mutex. */
        pthread_mutex_unlock(mutex);
        status = rh_i_waiter_check(waiter);
        pthread_mutex_lock(mutex);
    }
    return status;
}
