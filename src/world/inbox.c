#include "world/inbox.h"

#include <stdlib.h>

rh_status rh_i_inbox_init(rh_i_inbox *inbox, int clients)
{
    inbox->clients = clients;
    inbox->by_client = rh_i_alloc((size_t)clients, sizeof *inbox->by_client);
    inbox->turns = rh_i_alloc((size_t)clients, sizeof *inbox->turns);
    return inbox->by_client && inbox->turns ? RH_OK : RH_ERR_NOMEM;
}

void rh_i_inbox_free(rh_i_inbox *inbox, rh_i_post *post)
{
    for (rh_i_letter *letter; (letter = rh_i_inbox_take(inbox));)
        rh_i_post_recycle(post, letter);
    free(inbox->by_client);
    free(inbox->turns);
}

static void queue_turn(rh_i_inbox *inbox, int client)
{
    inbox->turns[(inbox->first + inbox->waiting++) % inbox->clients] = client;
}

void rh_i_inbox_put(rh_i_inbox *inbox, rh_i_letter *letter)
{
    if (!inbox->by_client[letter->peer].first)
        queue_turn(inbox, letter->peer);
    rh_i_letters_push(&inbox->by_client[letter->peer], letter);
}

rh_i_letter *rh_i_inbox_take(rh_i_inbox *inbox)
{
    if (inbox->waiting == 0)
        return NULL;
    int client = inbox->turns[inbox->first];
    inbox->first = (inbox->first + 1) % inbox->clients;
    inbox->waiting--;
    rh_i_letter *letter = rh_i_letters_pop(&inbox->by_client[client]);
    if (inbox->by_client[client].first)
        queue_turn(inbox, client);
    return letter;
}
