/* The inside of a world, for src/world alone. */
#ifndef RH_WORLD_STATE_H
#define RH_WORLD_STATE_H

#include <stdatomic.h>

#include <rankhop/world.h>

#include "base/buffer.h"
#include "base/pool.h"
#include "world/core/world.h"

enum {
    RH_I_TIMEOUT_COUNT = RH_TIMEOUT_CALL + 1,
    RH_I_COUNTER_COUNT = RH_COUNTER_SCANNED_EDGES + 1
};

enum { RH_I_GROUP_SIZE = 64, RH_I_HOST_SIZE = 256, RH_I_WORKER_SIZE = RH_I_GROUP_SIZE + 16 };

typedef struct rh_i_rank_info {
    /* What the rank tells the others when it joins. */
    uint64_t round_bytes;
    rh_role role;
    int serving_threads;
    int first_core; /* Ranks of a host with the same first core share their cores. */
    int cores;
    char group[RH_I_GROUP_SIZE];
    char host[RH_I_HOST_SIZE];

    int first_on_host; /* A global rank. */
    int rank;          /* Within the role. */
    char worker[RH_I_WORKER_SIZE];
    /* After a timeout: whether it has shown that it has not stalled, and been shown the same. */
    atomic_bool present, told;
} rh_i_rank_info;

/* The tags of a channel's communicator. */
enum { RH_I_TAG_HANDSHAKE, RH_I_TAG_SEGMENT, RH_I_TAG_PRESENT };

struct rh_world {
    rh_world_info info;
    rh_world_options options;
    struct {
        rh_i_rank_info *ranks;  /* By global rank. */
        int *storage, *compute; /* The global ranks of each role, in order. */
        int cores;
    } topology;
    _Atomic double timeouts[RH_I_TIMEOUT_COUNT];
    size_t round_bytes;
    bool has_threads;

    rh_i_channel *everyone; /* All ranks. */
    rh_i_channel *channel;  /* The ranks of this role. */
    MPI_Comm callers_comm, rpc_comm;
    MPI_Comm probe_comm;        /* That of everyone, borrowed once the topology is known. */
    pthread_mutex_t call_mutex; /* Recursive. Held during a collective call on channel. */
    int call_depth;

    /* NULL unless requests are independent; the server also unless this rank stores. */
    struct rh_i_endpoint *endpoint;
    struct rh_i_server *server;

    atomic_bool takes_calls; /* Handlers may be running. */
    atomic_bool shut_down;
    atomic_bool broken;
    rh_i_failure breakage; /* Written once, before broken is set. */

    rh_i_pool requests; /* Spare ones. */

    pthread_mutex_t mutex;                  /* Guards the fields down to the counters. */
    LIST_HEAD(, rh_i_finalizer) finalizers; /* The newest first. */

    struct rh_i_service_entry *registry;
    uint32_t services_published;
    struct rh_i_named_handler *handlers;

    atomic_uint_least64_t counters[RH_I_COUNTER_COUNT];
    atomic_uint_least64_t between_batches; /* The caller's nanoseconds, which may hide waits. */
    atomic_bool reports_waits;             /* The caller has passed one to rh_world_add_stage(). */
    bool has_warned_of_waits;
    struct rh_i_trace *trace; /* NULL unless the world is traced. */
    rh_summary summary;
    double sums[RH_I_COUNTER_COUNT], maxima[RH_I_COUNTER_COUNT];
};

/* The global ranks that share this rank's role. */
static inline const int *rh_i_topology_peers(const rh_world *world)
{
    return world->info.role == RH_ROLE_STORAGE ? world->topology.storage : world->topology.compute;
}

/* Make the world unusable because of this thread's failure, whose status is returned. */
rh_status rh_i_world_break(rh_world *world, rh_status status);

/* RH_OK for MPI_SUCCESS. Any other code breaks the world. */
rh_status rh_i_mpi(rh_world *world, int code, const char *function);

/* Free a communicator, if MPI still allows that, and make it null. */
void rh_i_world_free_comm(const rh_world *world, MPI_Comm *comm);

/* Whether this thread runs the caller's code, under rh_i_world_forbid(). */
bool rh_i_world_runs_handler(const rh_world *world);

/* Let the serving threads of a rank with both roles run handlers from now on. */
static inline void rh_i_world_admit_calls(rh_world *world)
{
    if (world->server && world->info.role == RH_ROLE_BOTH)
        world->takes_calls = true;
}

/* Start this thread's message with "rank N: ", unless it names a rank already. */
void rh_i_name_rank(const rh_world *world);

/* A signature as messages give it: the call, and any subject in brackets. */
typedef struct rh_i_call_name {
    char text[RH_I_MESSAGE_SIZE * 2 / 5]; /* A message has room for two. */
} rh_i_call_name;

rh_i_call_name rh_i_name_call(const rh_i_signature *signature);

/* Call the stop function of every finalizer, and later its destroy function. */
void rh_i_finalizers_stop(rh_world *world);
void rh_i_finalizers_destroy(rh_world *world);

/* A file of events in the JSON format that Perfetto opens, which all ranks add to.
 *
 * A rank buffers its events, and appends them under a lock on the file. So memory is bounded, ranks
 * need not meet at the end, and the file is valid JSON between any two appends. */

/* Set world->trace. One rank creates the file before the others open it. Local. */
rh_status rh_i_trace_open(rh_world *world, const char *path, bool create);

/* Make this moment time 0, and name the rank. */
void rh_i_trace_start(rh_world *world);

/* These do nothing if there is no trace. */
void rh_i_trace_flush(rh_world *world);
void rh_i_trace_close(rh_world *world);

/* Waiting by polling. MPI advances only while it is called, and its own waits spin, so a waiter
 * polls briefly and then sleeps for longer and longer. */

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
    bool slow;        /* The answer takes long to make, so polling does not pay until it moves. */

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
