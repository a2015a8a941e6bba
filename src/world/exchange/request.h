/* An exchange in progress, and the steps that both transports take with it. */
#ifndef RH_WORLD_REQUEST_H
#define RH_WORLD_REQUEST_H

#include "world/core/waiter.h"
#include "world/exchange/exchange.h"
#include "world/rpc/endpoint.h"

typedef enum rh_i_request_stage {
    RH_I_WAITING,
    RH_I_ASKING,
    RH_I_ANSWERING,
    RH_I_CLOSING,
    RH_I_DONE
} rh_i_request_stage;

/* How an exchange stands with one server. */
typedef struct rh_i_peer_state {
    bool asked; /* A reply is due. */
    bool more;  /* There may be another request to pack. */
} rh_i_peer_state;

/* How an exchange is sent and awaited, where that is not as usual. */
typedef struct rh_i_request_options {
    rh_i_tag tag;
    rh_timeout which;
    double seconds; /* A deadline from the first wait or test, or RH_DEFAULT_TIMEOUT. */
} rh_i_request_options;

struct rh_request {
    rh_world *world;
    rh_i_channel *channel;
    rh_i_exchange exchange;
    rh_i_request_options options;
    void (*finish)(void *user, rh_status outcome);
    rh_i_finalizer finalizer;
    rh_request *next; /* In its channel's queue, or among the spare ones. */

    bool collective;
    rh_i_request_stage stage;
    int phases_begun;
    bool worked; /* In this phase. */
    double first_awaited;
    int replies_due;            /* On the independent transport, as is: */
    rh_i_message_queue replies; /* Guarded by the endpoint's mutex. */

    int peer_count;
    rh_i_failure outcome; /* The first failure so far. */
    rh_i_peer_state peers[];
};

/* As rh_i_exchange_begin(), on other options. */
rh_status rh_i_request_begin(rh_i_channel *channel, const rh_i_exchange *exchange,
                             rh_i_request_options options, rh_status status,
                             void (*finish)(void *user, rh_status outcome), rh_request **out);

void rh_i_requests_free_spares(rh_world *world);

static inline bool rh_i_request_ok(const rh_request *request)
{
    return request->outcome.status == RH_OK;
}

/* Keep status, if it is the first failure. After one, the steps below call nothing. */
void rh_i_request_note(rh_request *request, rh_status status);

/* Prepare the next phase; false if there is none. */
bool rh_i_request_next_phase(rh_request *request);

/* Append a server's next request, if it has one, and update its peer. */
void rh_i_request_pack(rh_request *request, int server, rh_i_buffer *buffer);

/* Do the phase's own work, unless it is done. */
void rh_i_request_work(rh_request *request);

/* Hand over a server's reply, if one is due. */
void rh_i_request_unpack(rh_request *request, int server, rh_i_bytes reply);

#endif
