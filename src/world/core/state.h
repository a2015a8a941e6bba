/* The inside of a world, for src/world alone. */
#ifndef RH_WORLD_STATE_H
#define RH_WORLD_STATE_H

#include <stdatomic.h>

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

/* Say which world's handler the calling thread runs from now on, or NULL. */
void rh_i_set_handler_world(const rh_world *world);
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

#endif
