/* The inside of a world, for this folder alone. */
#ifndef RH_WORLD_STATE_H
#define RH_WORLD_STATE_H

#include <stdatomic.h>

#include "world/coll/channel.h"
#include "world/core/topology.h"
#include "world/core/world.h"

enum { RH_I_TIMEOUT_COUNT = RH_TIMEOUT_CALL + 1, RH_I_COUNTER_COUNT = RH_COUNTER_BATCHES + 1 };

struct rh_world {
    rh_world_info info;
    rh_world_options options;
    rh_i_topology topology;
    _Atomic double timeouts[RH_I_TIMEOUT_COUNT];
    size_t round_bytes;
    bool has_threads;

    rh_i_channel *everyone; /* All ranks; its communicator also carries independent requests. */
    rh_i_channel *channel;  /* The ranks of this role. */
    MPI_Comm callers_comm;

    /* NULL unless requests are independent; the server also unless this rank stores. */
    struct rh_i_endpoint *endpoint;
    struct rh_i_server *server;

    atomic_bool shut_down;
    atomic_bool broken;
    rh_i_failure breakage; /* Written once, before broken is set. */

    pthread_mutex_t mutex; /* Guards the fields down to the counters. */
    rh_i_finalizer *newest_finalizer;
    struct rh_request *spare_requests;
    struct rh_i_service_entry *registry;
    uint32_t services_published;
    struct rh_i_named_handler *handlers;

    atomic_uint_least64_t counters[RH_I_COUNTER_COUNT];
    struct rh_i_trace *trace; /* NULL unless the world is traced. */
    rh_summary summary;
    double sums[RH_I_COUNTER_COUNT], maxima[RH_I_COUNTER_COUNT];
};

/* Make the world unusable because of this thread's failure, whose status is returned. */
rh_status rh_i_world_break(rh_world *world, rh_status status);

/* RH_OK for MPI_SUCCESS. Any other code breaks the world. */
rh_status rh_i_mpi(rh_world *world, int code, const char *function);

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
