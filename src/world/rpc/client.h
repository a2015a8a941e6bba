/* The independent transport, from the asking side. */
#ifndef RH_WORLD_CLIENT_H
#define RH_WORLD_CLIENT_H

#include "world/rpc/endpoint.h"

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

#endif
