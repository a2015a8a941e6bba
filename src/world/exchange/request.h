/* An exchange in progress, and the two transports that can carry it. */
#ifndef RH_WORLD_REQUEST_H
#define RH_WORLD_REQUEST_H

#include "world/coll/channel_state.h"
#include "world/exchange/exchange.h"
#include "world/rpc/endpoint.h"

typedef struct rh_i_transport {
    rh_status (*submit)(rh_request *request);
    /* Go on as far as possible without waiting; with a waiter, until the request is done. */
    void (*advance)(rh_request *request, rh_i_waiter *waiter);
    /* End a request with a failure, which is the waiter's unless that is NULL. Collective requests
     * cannot be cancelled, and have none. */
    void (*cancel)(rh_request *request, const rh_i_waiter *waiter, rh_status status);
} rh_i_transport;

extern const rh_i_transport rh_i_collective_transport, rh_i_independent_transport;

/* The stages between the first and the last name what a collective request has on the wire. */
typedef enum rh_i_request_stage {
    RH_I_WAITING,
    RH_I_ASKING,
    RH_I_ANSWERING,
    RH_I_STREAMING,
    RH_I_ENDING_STREAM,
    RH_I_CLOSING,
    RH_I_DONE
} rh_i_request_stage;

struct rh_request {
    rh_i_channel *channel;
    const rh_i_transport *transport;
    rh_i_request_stage stage;
    void (*finish)(void *user, rh_status outcome);
    rh_i_finalizer finalizer;
    rh_request *next; /* In its channel's queue. */

    rh_timeout which;
    double seconds; /* A deadline from the first wait or test, or RH_DEFAULT_TIMEOUT. */
    double first_awaited;

    /* The collective transport's. */
    bool more;              /* This rank, or later any, has another chunk in this phase. */
    uint32_t round, rounds; /* Of streamed replies: those begun, and all. */

    /* The independent transport's. */
    int replies_due;
    rh_i_message_queue replies; /* Guarded by the endpoint's mutex. */

    /* Only these are not zeroed when a request is used again. */
    rh_i_failure outcome; /* The first failure so far. */
    rh_i_router router;
};

static inline bool rh_i_request_ok(const rh_request *request)
{
    return request->outcome.status == RH_OK;
}

/* Keep status, if it is the first failure. No step may run after one. */
static inline void rh_i_request_note(rh_request *request, rh_status status)
{
    if (status != RH_OK && rh_i_request_ok(request))
        rh_i_failure_keep(&request->outcome, status);
}

#endif
