/* What the layers above may know and do about their world. Every call is local. */
#ifndef RH_WORLD_WORLD_H
#define RH_WORLD_WORLD_H

#include <pthread.h>
#include <sys/queue.h>

#include <rankhop/counters.h>

#include "base/status.h"

typedef struct rh_i_channel rh_i_channel;

/* What a rank is doing. Ranks whose call or digest differ get RH_ERR_MISMATCH. The texts are
 * borrowed while the operation lasts, and appear in mismatches and timeouts. */
typedef struct rh_i_signature {
    const char *call;    /* Such as "rh_lookup". */
    const char *subject; /* Such as the attribute's name; may be NULL. */
    uint64_t digest;     /* Of the arguments that must match. */
} rh_i_signature;

/* RH_OK if this thread may communicate: the world is active, and that is not forbidden.
 * Collectives and exchanges check this themselves. */
rh_status rh_i_world_check(const rh_world *world);

/* While this thread runs the caller's code, have that check fail with a rule, which is static.
 * A NULL world ends that. */
void rh_i_world_forbid(const rh_world *world, const char *rule);

/* Whether MPI allows the library threads of its own that communicate. */
bool rh_i_world_has_threads(const rh_world *world);

/* This rank's share of the cores it may run on, among the ranks of its host; at least 1. */
int rh_i_world_cores(const rh_world *world);

size_t rh_i_world_round_bytes(const rh_world *world);

/* The host of a server, as a number that is equal for servers that share one. */
int rh_i_world_server_host(const rh_world *world, int server);

void rh_i_log(const rh_world *world, rh_log_level level, const char *format, ...) RH_I_PRINTF(3, 4);

/* Add to a counter, from any thread. */
void rh_i_count(rh_world *world, rh_counter counter, uint64_t amount);
void rh_i_count_seconds(rh_world *world, rh_counter counter, double seconds);

/* The time from one batch to the caller's request for the next, and its total in seconds. The total
 * is 0 for a caller that reports its own waits. */
void rh_i_count_between_batches(rh_world *world, double seconds);
double rh_i_unreported_seconds(const rh_world *world);

/* Wait on a condition, with its mutex held, until ready(user), under RH_TIMEOUT_WAIT and the
 * world's interrupt. The condition uses the default clock. what completes "waiting for ...".
 * If collective, giving up breaks the world, which ends the waits of background channels.
 * If not NULL, quiet_for(user) is how long the thread that is to make it ready has been waiting for
 * other ranks, and the deadline then holds for that time alone. */
rh_status rh_i_world_await(rh_world *world, pthread_cond_t *condition, pthread_mutex_t *mutex,
                           bool (*ready)(void *user), double (*quiet_for)(void *user), void *user,
                           const char *what, bool collective);

/* Something that ends with its world, unless detached first. The world takes the newest first. */
typedef struct rh_i_finalizer {
    /* At shutdown, while channels still work unless the world is broken: join any thread. It may be
     * collective, since every rank has the same collective finalizers. May be NULL. */
    void (*stop)(void *object);
    /* At destruction, after shutdown: free the object. Local. It is already detached. */
    void (*destroy)(void *object);
    void *object;
    /* The rest is the world's, and starts zeroed. */
    LIST_ENTRY(rh_i_finalizer) link;
    bool stopped;
} rh_i_finalizer;

/* Safe on any thread. Detaching a finalizer that is not attached does nothing. */
void rh_i_world_attach(rh_world *world, rh_i_finalizer *finalizer);
void rh_i_world_detach(rh_world *world, rh_i_finalizer *finalizer);

/* The objects of up to capacity finalizers with that destroy function, newest first. Returns how
 * many such finalizers there are. */
size_t rh_i_world_finalizers(rh_world *world, void (*destroy)(void *object), void **objects,
                             size_t capacity);

/* Whether any such object passes a test. None is detached meanwhile, so test must not call the
 * world. */
bool rh_i_world_any_finalizer(rh_world *world, void (*destroy)(void *object),
                              bool (*test)(const void *object, const void *user), const void *user);

#endif
