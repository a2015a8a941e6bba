/* Requests of one kind, waiting for a serving thread. Clients take turns, so one that sends many
 * delays another by one request at most. */
#ifndef RH_WORLD_INBOX_H
#define RH_WORLD_INBOX_H

#include "world/rpc/endpoint.h"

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

#endif
