#include "world/rpc/endpoint.h"

#include <limits.h>
#include <stdlib.h>

enum {
    LEAST_ROOM = sizeof(rh_i_message_header) + RH_I_MESSAGE_SIZE + RH_I_WORD,
    MOST_SPARE_BYTES = 128 << 20
};

void rh_i_message_queue_push(rh_i_message_queue *queue, rh_i_message *message)
{
    message->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = message;
    queue->last = message;
}

rh_i_message *rh_i_message_queue_pop(rh_i_message_queue *queue)
{
    rh_i_message *message = queue->first;
    if (message)
        queue->first = message->next;
    return message;
}

rh_status rh_i_message_seal(rh_i_message *message)
{
    size_t bytes = message->buffer.size - sizeof(rh_i_message_header);
    if (message->buffer.size / RH_I_WORD >= INT_MAX)
        return rh_i_fail(RH_ERR_LIMIT, "a message of %zu bytes is past the limit of 16 GiB", bytes);
    rh_i_header_of(message)->bytes = bytes;
    return rh_i_buffer_pad(&message->buffer, RH_I_WORD);
}

static void free_message(rh_i_message *message)
{
    rh_i_buffer_free(&message->buffer);
    free(message);
}

rh_i_message *rh_i_endpoint_message(rh_i_endpoint *endpoint, int peer, rh_i_tag tag)
{
    rh_i_message *message = endpoint->spares;
    if (message) {
        endpoint->spares = message->next;
        endpoint->spare_bytes -= message->buffer.capacity;
    } else if (!(message = rh_i_alloc(1, sizeof *message))) {
        return NULL;
    } else if (rh_i_buffer_reserve(&message->buffer, LEAST_ROOM, 1) != RH_OK) {
        free_message(message);
        return NULL;
    }
    message->peer = peer;
    message->tag = tag;
    message->buffer.size = sizeof(rh_i_message_header);
    *rh_i_header_of(message) = (rh_i_message_header){0};
    return message;
}

void rh_i_endpoint_recycle(rh_i_endpoint *endpoint, rh_i_message *message)
{
    if (endpoint->spare_bytes + message->buffer.capacity > MOST_SPARE_BYTES) {
        free_message(message);
        return;
    }
    endpoint->spare_bytes += message->buffer.capacity;
    message->next = endpoint->spares;
    endpoint->spares = message;
}

void rh_i_endpoint_recycle_all(rh_i_endpoint *endpoint, rh_i_message_queue *queue)
{
    for (rh_i_message *message; (message = rh_i_message_queue_pop(queue));)
        rh_i_endpoint_recycle(endpoint, message);
}

rh_status rh_i_endpoint_create(rh_world *world, rh_i_endpoint **out)
{
    rh_i_endpoint *endpoint = *out = rh_i_alloc(1, sizeof *endpoint);
    if (!endpoint)
        return RH_ERR_NOMEM;
    endpoint->world = world;
    pthread_mutex_init(&endpoint->mutex, NULL);
    return RH_OK;
}

void rh_i_endpoint_destroy(rh_i_endpoint **endpoint)
{
    rh_i_endpoint *doomed = *endpoint;
    *endpoint = NULL;
    if (!doomed)
        return;
    rh_i_endpoint_recycle_all(doomed, &doomed->lacking_room);
    for (rh_i_message *message; (message = doomed->spares); free_message(message))
        doomed->spares = message->next;
    pthread_mutex_destroy(&doomed->mutex);
    free(doomed);
}

static bool has_moved(rh_i_endpoint *endpoint, rh_i_message *message)
{
    int done = 0;
    int code = MPI_Test(&message->transfer, &done, MPI_STATUS_IGNORE);
    return rh_i_mpi(endpoint->world, code, "MPI_Test") == RH_OK && done;
}

void rh_i_endpoint_send(rh_i_endpoint *endpoint, rh_i_message *message)
{
    rh_i_count(endpoint->world, RH_COUNTER_MESSAGES, 1);
    rh_i_count(endpoint->world, RH_COUNTER_BYTES_SENT, rh_i_header_of(message)->bytes);
    message->transfer = MPI_REQUEST_NULL;
    int code =
        MPI_Isend(message->buffer.data, (int)(message->buffer.size / RH_I_WORD), MPI_UINT64_T,
                  message->peer, (int)message->tag, endpoint->world->rpc_comm, &message->transfer);
    if (rh_i_mpi(endpoint->world, code, "MPI_Isend") == RH_OK && has_moved(endpoint, message))
        rh_i_endpoint_recycle(endpoint, message);
    else
        rh_i_message_queue_push(&endpoint->sending, message);
}

/* Take a message out of MPI's queue, unread, or every probe would find it and none behind it. */
static bool set_aside(rh_i_endpoint *endpoint, rh_i_message *message, int words)
{
    int found = 0;
    int code = MPI_Improbe(message->peer, (int)message->tag, endpoint->world->rpc_comm, &found,
                           &message->matched, MPI_STATUS_IGNORE);
    if (rh_i_mpi(endpoint->world, code, "MPI_Improbe") != RH_OK || !found) {
        rh_i_endpoint_recycle(endpoint, message);
        return false;
    }
    message->words = words;
    rh_i_message_queue_push(&endpoint->lacking_room, message);
    return true;
}

static void retry_set_aside(rh_i_endpoint *endpoint)
{
    rh_i_message *message = rh_i_message_queue_pop(&endpoint->lacking_room);
    if (rh_i_buffer_reserve(&message->buffer, (size_t)message->words, RH_I_WORD) != RH_OK) {
        rh_i_message_queue_push(&endpoint->lacking_room, message);
        return;
    }
    rh_i_message_queue_push(&endpoint->receiving, message);
    int code = MPI_Imrecv(message->buffer.data, message->words, MPI_UINT64_T, &message->matched,
                          &message->transfer);
    rh_i_mpi(endpoint->world, code, "MPI_Imrecv");
}

/* Begin to receive one message. With no memory at all, it is left for a later poll. */
static bool accept_one(rh_i_endpoint *endpoint)
{
    int found = 0, words = 0;
    MPI_Status probed;
    int code = MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, endpoint->world->rpc_comm, &found, &probed);
    if (rh_i_mpi(endpoint->world, code, "MPI_Iprobe") != RH_OK || !found)
        return false;
    MPI_Get_count(&probed, MPI_UINT64_T, &words);
    rh_i_message *message =
        rh_i_endpoint_message(endpoint, probed.MPI_SOURCE, (rh_i_tag)probed.MPI_TAG);
    if (!message)
        return false;
    if (rh_i_buffer_reserve(&message->buffer, (size_t)words, RH_I_WORD) != RH_OK)
        return set_aside(endpoint, message, words);
    rh_i_message_queue_push(&endpoint->receiving, message);
    code = MPI_Irecv(message->buffer.data, words, MPI_UINT64_T, probed.MPI_SOURCE, probed.MPI_TAG,
                     endpoint->world->rpc_comm, &message->transfer);
    return rh_i_mpi(endpoint->world, code, "MPI_Irecv") == RH_OK;
}

static void deliver(rh_i_endpoint *endpoint, rh_i_message *message)
{
    rh_i_count(endpoint->world, RH_COUNTER_BYTES_RECEIVED, rh_i_header_of(message)->bytes);
    if (message->tag == RH_I_TAG_REPLY)
        endpoint->on_reply(endpoint, message);
    else
        endpoint->on_request(endpoint, message);
}

static void sweep(rh_i_endpoint *endpoint, rh_i_message_queue *queue,
                  void (*moved)(rh_i_endpoint *endpoint, rh_i_message *message))
{
    rh_i_message_queue unswept = *queue;
    *queue = (rh_i_message_queue){0};
    for (rh_i_message *message; (message = rh_i_message_queue_pop(&unswept));) {
        if (!endpoint->world->broken && has_moved(endpoint, message))
            moved(endpoint, message);
        else
            rh_i_message_queue_push(queue, message);
    }
}

void rh_i_endpoint_poll(rh_i_endpoint *endpoint)
{
    /* This ends, since every client has only so many requests in flight. */
    while (!endpoint->world->broken && accept_one(endpoint))
        ;
    if (endpoint->lacking_room.first && !endpoint->world->broken)
        retry_set_aside(endpoint);
    sweep(endpoint, &endpoint->receiving, deliver);
    sweep(endpoint, &endpoint->sending, rh_i_endpoint_recycle);
}

/* A place for one request in flight. Its number is the request's id, so a late reply is never taken
 * for a newer one: the slot stays taken until the reply has come. */
typedef struct slot {
    bool taken;
    rh_i_message_queue *reply_to; /* NULL once the request is dropped. */
} slot;

/* The requests of one kind to one server. A stalled server holds up only its own. */
typedef struct rh_i_window {
    slot *slots;
    int taken;
    rh_i_message_queue held; /* Waiting for a slot. */
} rh_i_window;

static size_t window_count(const rh_i_endpoint *endpoint)
{
    return (size_t)endpoint->world->info.storage_ranks * RH_I_REQUEST_KINDS;
}

static rh_i_window *window_of(rh_i_endpoint *endpoint, int global_rank, uint32_t kind)
{
    return &endpoint->windows[(size_t)endpoint->world->topology.ranks[global_rank].rank *
                                  RH_I_REQUEST_KINDS +
                              kind];
}

static void send_held(rh_i_endpoint *endpoint, rh_i_window *window)
{
    for (int at = 0; window->held.first && window->taken < endpoint->world->options.max_in_flight;
         at++) {
        if (window->slots[at].taken)
            continue;
        rh_i_message *message = rh_i_message_queue_pop(&window->held);
        window->slots[at] = (slot){true, message->reply_to};
        window->taken++;
        endpoint->unanswered++;
        rh_i_header_of(message)->request_id = (uint32_t)at * RH_I_REQUEST_KINDS + message->tag;
        rh_i_endpoint_send(endpoint, message);
    }
}

static void deliver_reply(rh_i_endpoint *endpoint, rh_i_message *reply)
{
    uint32_t request_id = rh_i_header_of(reply)->request_id;
    rh_i_window *window = window_of(endpoint, reply->peer, request_id % RH_I_REQUEST_KINDS);
    slot *place = &window->slots[request_id / RH_I_REQUEST_KINDS];
    if (place->reply_to)
        rh_i_message_queue_push(place->reply_to, reply);
    else
        rh_i_endpoint_recycle(endpoint, reply);
    *place = (slot){0};
    window->taken--;
    endpoint->unanswered--;
    send_held(endpoint, window);
}

rh_status rh_i_client_init(rh_i_endpoint *endpoint)
{
    size_t width = (size_t)endpoint->world->options.max_in_flight;
    endpoint->on_reply = deliver_reply;
    endpoint->windows = rh_i_alloc(window_count(endpoint), sizeof *endpoint->windows);
    slot *slots =
        endpoint->windows ? rh_i_alloc(window_count(endpoint) * width, sizeof *slots) : NULL;
    if (!slots)
        return RH_ERR_NOMEM;
    for (size_t window = 0; window < window_count(endpoint); window++)
        endpoint->windows[window].slots = slots + window * width;
    for (int server = 0; server < endpoint->world->info.storage_ranks; server++) {
        rh_i_message *note = rh_i_endpoint_message(
            endpoint, endpoint->world->topology.storage[server], RH_I_TAG_PLAIN);
        if (!note)
            return RH_ERR_NOMEM;
        rh_i_message_queue_push(&endpoint->disconnects, note);
    }
    return RH_OK;
}

void rh_i_client_free(rh_i_endpoint *endpoint)
{
    if (endpoint->windows)
        free(endpoint->windows->slots);
    free(endpoint->windows);
    rh_i_endpoint_recycle_all(endpoint, &endpoint->disconnects);
}

void rh_i_client_send(rh_i_endpoint *endpoint, rh_i_message *message)
{
    rh_i_window *window = window_of(endpoint, message->peer, message->tag);
    rh_i_message_queue_push(&window->held, message);
    send_held(endpoint, window);
}

void rh_i_client_forget(rh_i_endpoint *endpoint, rh_i_tag tag, rh_i_message_queue *replies)
{
    const rh_world *world = endpoint->world;
    for (int server = 0; server < world->info.storage_ranks; server++) {
        rh_i_window *window = window_of(endpoint, world->topology.storage[server], tag);
        for (int at = 0; at < world->options.max_in_flight; at++)
            if (window->slots[at].reply_to == replies)
                window->slots[at].reply_to = NULL;
        rh_i_message_queue held = window->held;
        window->held = (rh_i_message_queue){0};
        for (rh_i_message *message; (message = rh_i_message_queue_pop(&held));)
            rh_i_message_queue_push(message->reply_to == replies ? replies : &window->held,
                                    message);
    }
    rh_i_endpoint_recycle_all(endpoint, replies);
}

static void send_note(rh_i_endpoint *endpoint, rh_i_message *note, uint32_t service,
                      uint32_t subject)
{
    *rh_i_header_of(note) = (rh_i_message_header){.service = service, .request_id = subject};
    rh_i_endpoint_send(endpoint, note);
}

void rh_i_client_withdraw(rh_world *world, uint32_t id)
{
    rh_i_endpoint *endpoint = world->endpoint;
    pthread_mutex_lock(&endpoint->mutex);
    for (int server = 0; server < world->info.storage_ranks; server++) {
        rh_i_message *note =
            rh_i_endpoint_message(endpoint, world->topology.storage[server], RH_I_TAG_PLAIN);
        if (note)
            send_note(endpoint, note, RH_I_SERVICE_WITHDRAW, id);
    }
    pthread_mutex_unlock(&endpoint->mutex);
}

/* The global rank that this one still waits for, or -1. */
static int awaited_rank(const rh_i_endpoint *endpoint)
{
    for (size_t window = 0; endpoint->unanswered > 0 && window < window_count(endpoint); window++)
        if (endpoint->windows[window].taken > 0)
            return endpoint->world->topology.storage[window / RH_I_REQUEST_KINDS];
    for (const rh_i_message *message = endpoint->sending.first; message; message = message->next)
        if (message->tag != RH_I_TAG_REPLY)
            return message->peer;
    return -1;
}

int rh_i_client_awaited_server(rh_world *world)
{
    if (!world->endpoint)
        return -1;
    pthread_mutex_lock(&world->endpoint->mutex);
    int rank = awaited_rank(world->endpoint);
    pthread_mutex_unlock(&world->endpoint->mutex);
    return rank;
}

rh_status rh_i_client_drain(rh_world *world)
{
    rh_i_endpoint *endpoint = world->endpoint;
    rh_i_waiter waiter = {.world = world, .seconds = RH_DEFAULT_TIMEOUT};
    for (size_t unanswered = 0;;) {
        pthread_mutex_lock(&endpoint->mutex);
        rh_i_endpoint_poll(endpoint);
        int rank = awaited_rank(endpoint);
        if (endpoint->unanswered != unanswered)
            rh_i_waiter_progress(&waiter);
        unanswered = endpoint->unanswered;
        pthread_mutex_unlock(&endpoint->mutex);
        if (rank < 0)
            return RH_OK;
        rh_status status = rh_i_waiter_pause(&waiter);
        if (status != RH_OK)
            return rh_i_world_break(
                world, rh_i_waiter_explain(&waiter, status, "the last replies of %s (rank %d)",
                                           world->topology.ranks[rank].worker, rank));
    }
}

rh_status rh_i_client_leave(rh_world *world, rh_status status)
{
    rh_i_endpoint *endpoint = world->endpoint;
    rh_i_failure failure;
    rh_i_failure_keep(&failure, status == RH_OK ? rh_i_client_drain(world) : status);
    pthread_mutex_lock(&endpoint->mutex);
    for (rh_i_message *note; (note = rh_i_message_queue_pop(&endpoint->disconnects));)
        send_note(endpoint, note, RH_I_SERVICE_LEAVE, failure.status != RH_OK);
    pthread_mutex_unlock(&endpoint->mutex);
    return failure.status == RH_OK ? rh_i_client_drain(world) : rh_i_failure_raise(&failure);
}
