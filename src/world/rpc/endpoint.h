/* The endpoint carries a rank's point-to-point messages, for all of its threads. Whichever thread
 * polls receives for the others, into the library's own memory. Calls need the mutex held. */
#ifndef RH_WORLD_ENDPOINT_H
#define RH_WORLD_ENDPOINT_H

#include "world/core/state.h"

/* The kinds of request wait apart, so that slow ones cannot hold up the rest. */
typedef enum rh_i_tag {
    RH_I_TAG_PLAIN,
    RH_I_TAG_NESTED, /* Answering it takes plain requests to other servers. */
    RH_I_TAG_CALL,
    RH_I_TAG_REPLY
} rh_i_tag;

enum { RH_I_REQUEST_KINDS = RH_I_TAG_REPLY };

/* The start of every message. */
typedef struct rh_i_message_header {
    uint64_t bytes;
    uint32_t service;
    uint32_t request_id; /* A reply repeats its request's. */
    int64_t status;      /* If a failure, the contents are its text. */
} rh_i_message_header;

typedef struct rh_i_message {
    rh_i_buffer buffer; /* Always has room for a header and an error's text. */
    int peer;           /* A global rank. */
    rh_i_tag tag;
    MPI_Request transfer;
    MPI_Message matched; /* While it waits for room to be received, with its size. */
    int words;
    struct rh_i_message_queue *reply_to;
    struct rh_i_message *next;
} rh_i_message;

/* First in, first out. Zeroed means empty. */
typedef struct rh_i_message_queue {
    rh_i_message *first, *last;
} rh_i_message_queue;

typedef struct rh_i_endpoint {
    rh_world *world;
    pthread_mutex_t mutex;
    rh_i_message_queue sending, receiving, lacking_room;
    rh_i_message *spares;
    size_t spare_bytes;
    /* Set by the client and the server, and called with the mutex held. */
    void (*on_reply)(struct rh_i_endpoint *endpoint, rh_i_message *message);
    void (*on_request)(struct rh_i_endpoint *endpoint, rh_i_message *message);
    /* The client's: */
    struct rh_i_window *windows;
    size_t unanswered;
    rh_i_message_queue disconnects; /* Made beforehand, so that leaving cannot fail. */
} rh_i_endpoint;

void rh_i_message_queue_push(rh_i_message_queue *queue, rh_i_message *message);
rh_i_message *rh_i_message_queue_pop(rh_i_message_queue *queue);

static inline rh_i_message_header *rh_i_header_of(const rh_i_message *message)
{
    return (rh_i_message_header *)(void *)message->buffer.data;
}

static inline rh_i_bytes rh_i_message_contents(const rh_i_message *message)
{
    return (rh_i_bytes){message->buffer.data + sizeof(rh_i_message_header),
                        rh_i_header_of(message)->bytes};
}

/* Finish a message after its contents were appended. This one needs no mutex. */
rh_status rh_i_message_seal(rh_i_message *message);

/* These two need no mutex either. Destroying leaks the messages that MPI may still touch. */
rh_status rh_i_endpoint_create(rh_world *world, rh_i_endpoint **out);
void rh_i_endpoint_destroy(rh_i_endpoint **endpoint);

/* A message with a blank header, or NULL for RH_ERR_NOMEM. */
rh_i_message *rh_i_endpoint_message(rh_i_endpoint *endpoint, int peer, rh_i_tag tag);
void rh_i_endpoint_recycle(rh_i_endpoint *endpoint, rh_i_message *message);
void rh_i_endpoint_recycle_all(rh_i_endpoint *endpoint, rh_i_message_queue *queue);

/* Hand over a sealed message. A failure of MPI breaks the world, here and below. */
void rh_i_endpoint_send(rh_i_endpoint *endpoint, rh_i_message *message);

/* Advance the transfers, and deliver what has arrived to the client or the server. */
void rh_i_endpoint_poll(rh_i_endpoint *endpoint);

/* The independent transport, from the asking side. */

rh_status rh_i_client_init(rh_i_endpoint *endpoint);
void rh_i_client_free(rh_i_endpoint *endpoint);

/* Send a request once its window has room; the reply goes to its reply_to. The mutex is held. */
void rh_i_client_send(rh_i_endpoint *endpoint, rh_i_message *message);

/* Drop the requests whose replies would go to a queue, and those replies as they come. Likewise. */
void rh_i_client_forget(rh_i_endpoint *endpoint, rh_i_tag tag, rh_i_message_queue *replies);

/* Tell every server that this rank has finished with a service. One that cannot be told, for lack
 * of memory, keeps the service until the world is shut down. */
void rh_i_client_withdraw(rh_world *world, uint32_t id);

/* The global rank of a server that has yet to answer this rank, or -1. */
int rh_i_client_awaited_server(rh_world *world);

/* Wait until every reply has come, and every message has gone. Giving up breaks the world. */
rh_status rh_i_client_drain(rh_world *world);

/* Drain, and tell every server that this rank is gone. Servers wait with no deadline, so they are
 * told even if status, the world's so far, is a failure. */
rh_status rh_i_client_leave(rh_world *world, rh_status status);

/* The independent transport, from the answering side. */

/* Requests of one kind, waiting for a serving thread. Clients take turns, so one that sends many
 * delays another by one request at most. */
typedef struct rh_i_inbox {
    rh_i_message_queue *by_client;
    int *turns; /* A ring of the clients that have requests waiting. */
    int clients;
    int first;
    int waiting;
} rh_i_inbox;

/* The inbox starts zeroed, and is to be freed even after a failure. */
rh_status rh_i_inbox_init(rh_i_inbox *inbox, int clients);
void rh_i_inbox_free(rh_i_inbox *inbox, rh_i_endpoint *endpoint);

void rh_i_inbox_put(rh_i_inbox *inbox, rh_i_message *message);

/* NULL if there is none. */
rh_i_message *rh_i_inbox_take(rh_i_inbox *inbox);

typedef struct rh_i_server rh_i_server;

/* The services of the world itself. Published ones are numbered after them. */
enum {
    RH_I_SERVICE_LEAVE,    /* A note: this client is gone. Its subject is 1 if its world broke. */
    RH_I_SERVICE_WITHDRAW, /* A note: this client has finished with a service. */
    RH_I_SERVICE_FIND,
    RH_I_SERVICE_CALL,
    RH_I_FIRST_SERVICE
};

/* Set world->server, even after a failure. */
rh_status rh_i_server_create(rh_world *world);
void rh_i_server_destroy(rh_i_server **server);

/* Start the serving threads, unless they run. */
rh_status rh_i_server_start(rh_i_server *server);

/* Serve until the last client has left or the world breaks, and join the threads. */
rh_status rh_i_server_finish(rh_i_server *server);

#endif
