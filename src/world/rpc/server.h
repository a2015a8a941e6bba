/* The independent transport, from the answering side. */
#ifndef RH_WORLD_SERVER_H
#define RH_WORLD_SERVER_H

#include "world/rpc/endpoint.h"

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
