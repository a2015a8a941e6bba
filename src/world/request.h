/* An ask in progress, and the steps that both transports take with it. */
#ifndef RH_WORLD_REQUEST_H
#define RH_WORLD_REQUEST_H

#include "world/exchange.h"
#include "world/post.h"
#include "world/waiter.h"

typedef enum rh_i_request_stage {
    RH_I_WAITING,
    RH_I_ASKING,
    RH_I_ANSWERING,
    RH_I_CLOSING,
    RH_I_DONE
} rh_i_request_stage;

/* How an ask stands with one server. */
typedef struct rh_i_leg {
    bool asked; /* A reply is due. */
    bool more;  /* There may be another request to pack. */
} rh_i_leg;

/* How an ask is sent and awaited, where that is not as usual. */
typedef struct rh_i_terms {
    rh_i_tag tag;
    rh_timeout which;
    double seconds; /* A deadline from the first wait or test, or RH_DEFAULT_TIMEOUT. */
} rh_i_terms;

struct rh_request {
    rh_world *world;
    rh_i_channel *channel;
    rh_i_ask ask;
    rh_i_terms terms;
    void (*finish)(void *user, rh_status outcome);
    rh_i_member member;
    rh_request *next; /* In its channel's queue, or among the spare ones. */

    bool collective;
    rh_i_request_stage stage;
    int passes_begun;
    bool worked; /* In this pass. */
    double first_awaited;
    int replies_due;      /* On the independent transport, as is: */
    rh_i_letters replies; /* Guarded by the post's mutex. */

    int leg_count;
    rh_i_failure outcome; /* The first failure so far. */
    rh_i_leg legs[];
};

/* As rh_i_ask_begin(), on other terms. */
rh_status rh_i_request_begin(rh_i_channel *channel, const rh_i_ask *ask, rh_i_terms terms,
                             rh_status status, void (*finish)(void *user, rh_status outcome),
                             rh_request **out);

void rh_i_requests_free_spares(rh_world *world);

static inline bool rh_i_request_ok(const rh_request *request)
{
    return request->outcome.status == RH_OK;
}

/* Keep status, if it is the first failure. After one, the steps below call nothing. */
void rh_i_request_note(rh_request *request, rh_status status);

/* Prepare the next pass; false if there is none. */
bool rh_i_request_next_pass(rh_request *request);

/* Append a server's next request, if it has one, and update its leg. */
void rh_i_request_pack(rh_request *request, int server, rh_i_buffer *buffer);

/* Do the pass's own work, unless it is done. */
void rh_i_request_work(rh_request *request);

/* Hand over a server's reply, if one is due. */
void rh_i_request_unpack(rh_request *request, int server, rh_i_bytes reply);

#endif
