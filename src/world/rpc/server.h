/* The independent transport, from the answering side. */
#ifndef RH_WORLD_SERVER_H
#define RH_WORLD_SERVER_H

#include "world/rpc/endpoint.h"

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
