/* What ranks can ask of each other, and how it travels. A message is a series of requests, each
 * for one operation on some rows of one part. Its answer is the series of their replies. */
#ifndef RH_WORLD_SERVICE_H
#define RH_WORLD_SERVICE_H

#include <rankhop/world.h>

#include "base/thread_pool.h"
#include "format/part.h"

/* A request on the wire: this, the rows and the extra bytes, each padded to a word. A reply is its
 * size in a word and then its bytes, padded likewise; one that is streamed has no size. */
typedef struct rh_i_op_header {
    uint16_t op;   /* The meaning of op, type and part is the service's. */
    uint16_t wide; /* Whether a row takes 8 bytes, and not 4. */
    int32_t type;
    int32_t part;
    uint32_t count;
    uint64_t item_bytes; /* Of the reply, for each row. Exact only if that is streamed. */
    uint64_t extra_bytes;
} rh_i_op_header;

typedef struct rh_i_op_request {
    int op;
    int type;
    int part;
    size_t count;
    size_t item_bytes;
    rh_i_ids rows;
    rh_i_bytes extra; /* The list's args, and then what the pack step added. Unchecked. */

    /* What the handler may use. */
    rh_i_buffer *scratch;          /* This thread's, kept between requests. */
    rh_i_thread_pool *thread_pool; /* That of this rank's own exchange, if it is in one. */
    struct rh_i_channel *channel;  /* For asking other servers, if the exchange is nested. */
} rh_i_op_request;

/* Append the reply, to a buffer whose size is a whole number of words. A request is not to be
 * trusted. On the independent transport this runs on several threads at once. */
typedef rh_status rh_i_serve_fn(void *context, const rh_i_op_request *request, rh_i_buffer *reply);

/* Something that ranks can ask: a graph. */
typedef struct rh_i_service {
    uint32_t id; /* The same on every rank; set by publishing or finding. */
    rh_i_serve_fn *serve;
    void (*release)(void *context); /* Called once withdrawn and no client can ask any more. */
    void *context;
} rh_i_service;

/* As rh_i_bytes_take(), for a piece that is padded to a word. */
static inline const void *rh_i_take_padded(rh_i_bytes *message, size_t bytes)
{
    return rh_i_bytes_take(message, rh_i_divide_up(bytes, RH_I_WORD), RH_I_WORD);
}

/* Take the next request off a message. Leaves alone what the handler may use. */
rh_status rh_i_op_request_take(rh_i_bytes *message, rh_i_op_request *request);

/* Append the reply to every request of a message. request says what the handler may use. */
rh_status rh_i_service_serve(const rh_i_service *service, rh_i_op_request request,
                             rh_i_bytes message, rh_i_buffer *reply);

/* The services that a rank has published and the handlers that it has registered. */

/* Publish a service under a name, which may be NULL. Collective over the ranks that store, on the
 * world's channel, and an agreement on status. A failure is kept under the name, for compute ranks
 * to find, and release is not called. The service is borrowed until its release. */
rh_status rh_i_service_publish(rh_world *world, const char *name, rh_i_service *service,
                               rh_status status);

/* Say that this rank has finished with a published service. Local, and never waits. The release
 * comes at once on the collective transport, and otherwise after the last client's. Until then
 * an answer may say it again, which counts for nothing. */
void rh_i_service_withdraw(rh_world *world, rh_i_service *service);

/* Answer rh_i_service_find(), for a world. */
rh_i_serve_fn rh_i_registry_find;

rh_status rh_i_registry_serve(rh_world *world, uint32_t id, rh_i_op_request request,
                              rh_i_bytes message, rh_i_buffer *reply);

void rh_i_registry_client_withdrew(rh_world *world, uint32_t id);

/* Release the services that only clients were keeping; if the world is ending, all entries. */
void rh_i_registry_clients_left(rh_world *world, bool ending);

/* RH_ERR_ARGUMENT or RH_ERR_LIMIT unless a handler could have this name. */
rh_status rh_i_check_handler_name(const char *name);

rh_i_serve_fn rh_i_handlers_run;
void rh_i_handlers_free(rh_world *world);

#endif
