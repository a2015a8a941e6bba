#include "world/rpc/inbox.h"

#include <stdlib.h>

rh_status rh_i_inbox_init(rh_i_inbox *inbox, int clients)
{
    inbox->clients = clients;
    inbox->by_client = rh_i_alloc((size_t)clients, sizeof *inbox->by_client);
    inbox->turns = rh_i_alloc((size_t)clients, sizeof *inbox->turns);
    return inbox->by_client && inbox->turns ? RH_OK : RH_ERR_NOMEM;
}

void rh_i_inbox_free(rh_i_inbox *inbox, rh_i_endpoint *endpoint)
{
    for (rh_i_message *message; (message = rh_i_inbox_take(inbox));)
        rh_i_endpoint_recycle(endpoint, message);
    free(inbox->by_client);
    free(inbox->turns);
}

static void queue_turn(rh_i_inbox *inbox, int client)
{
    inbox->turns[(inbox->first + inbox->waiting++) % inbox->clients] = client;
}

void rh_i_inbox_put(rh_i_inbox *inbox, rh_i_message *message)
{
    if (!inbox->by_client[message->peer].first)
        queue_turn(inbox, message->peer);
    rh_i_message_queue_push(&inbox->by_client[message->peer], message);
}

rh_i_message *rh_i_inbox_take(rh_i_inbox *inbox)
{
    if (inbox->waiting == 0)
        return NULL;
    int client = inbox->turns[inbox->first];
    inbox->first = (inbox->first + 1) % inbox->clients;
    inbox->waiting--;
    rh_i_message *message = rh_i_message_queue_pop(&inbox->by_client[client]);
    if (inbox->by_client[client].first)
        queue_turn(inbox, client);
    return message;
}
