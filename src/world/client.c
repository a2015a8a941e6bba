#include "world/client.h"

#include <stdlib.h>

#include "base/clock.h"
#include "world/queue.h"
#include "world/server.h"

/* A place for one request in flight. Its number is the ticket, so a late reply is never taken for
 * a newer one: the berth stays taken until the reply has come. */
typedef struct berth {
    bool taken;
    rh_i_letters *reply_to; /* NULL once the request is dropped. */
} berth;

/* The requests of one kind to one server. A stalled server holds up only its own. */
typedef struct rh_i_lane {
    berth *berths;
    int taken;
    rh_i_letters held; /* Waiting for a berth. */
} rh_i_lane;

static size_t lane_count(const rh_i_post *post)
{
    return (size_t)post->world->info.storage_ranks * RH_I_REQUEST_KINDS;
}

static int berths_per_lane(const rh_i_post *post)
{
    return post->world->options.max_in_flight;
}

static rh_i_lane *lane_of(rh_i_post *post, int global_rank, uint32_t kind)
{
    return &post->lanes[(size_t)post->world->roster.seats[global_rank].rank * RH_I_REQUEST_KINDS +
                        kind];
}

rh_status rh_i_client_init(rh_i_post *post)
{
    size_t width = (size_t)berths_per_lane(post);
    post->lanes = rh_i_alloc(lane_count(post), sizeof *post->lanes);
    berth *berths = post->lanes ? rh_i_alloc(lane_count(post) * width, sizeof *berths) : NULL;
    if (!berths)
        return RH_ERR_NOMEM;
    for (size_t lane = 0; lane < lane_count(post); lane++)
        post->lanes[lane].berths = berths + lane * width;
    for (int server = 0; server < post->world->info.storage_ranks; server++) {
        rh_i_letter *note =
            rh_i_post_letter(post, post->world->roster.storage[server], RH_I_TAG_PLAIN);
        if (!note)
            return RH_ERR_NOMEM;
        rh_i_letters_push(&post->farewells, note);
    }
    return RH_OK;
}

void rh_i_client_free(rh_i_post *post)
{
    if (post->lanes)
        free(post->lanes->berths);
    free(post->lanes);
    rh_i_post_recycle_all(post, &post->farewells);
}

static void send_held(rh_i_post *post, rh_i_lane *lane)
{
    for (int at = 0; lane->held.first && lane->taken < berths_per_lane(post); at++) {
        if (lane->berths[at].taken)
            continue;
        rh_i_letter *letter = rh_i_letters_pop(&lane->held);
        lane->berths[at] = (berth){true, letter->reply_to};
        lane->taken++;
        post->unanswered++;
        rh_i_letter_envelope(letter)->ticket = (uint32_t)at * RH_I_REQUEST_KINDS + letter->tag;
        rh_i_post_send(post, letter);
    }
}

void rh_i_client_deliver(rh_i_post *post, rh_i_letter *reply)
{
    uint32_t ticket = rh_i_letter_envelope(reply)->ticket;
    rh_i_lane *lane = lane_of(post, reply->peer, ticket % RH_I_REQUEST_KINDS);
    berth *place = &lane->berths[ticket / RH_I_REQUEST_KINDS];
    if (place->reply_to)
        rh_i_letters_push(place->reply_to, reply);
    else
        rh_i_post_recycle(post, reply);
    *place = (berth){0};
    lane->taken--;
    post->unanswered--;
    send_held(post, lane);
}

static void forget_in_lane(rh_i_post *post, rh_i_lane *lane, const rh_i_letters *reply_to)
{
    for (int at = 0; at < berths_per_lane(post); at++)
        if (lane->berths[at].reply_to == reply_to)
            lane->berths[at].reply_to = NULL;
    rh_i_letters held = lane->held;
    lane->held = (rh_i_letters){0};
    for (rh_i_letter *letter; (letter = rh_i_letters_pop(&held));) {
        if (letter->reply_to == reply_to)
            rh_i_post_recycle(post, letter);
        else
            rh_i_letters_push(&lane->held, letter);
    }
}

void rh_i_client_drop(rh_request *request, rh_status status)
{
    rh_i_post *post = request->world->post;
    rh_i_request_note(request, status);
    request->stage = RH_I_DONE;
    pthread_mutex_lock(&post->mutex);
    for (int server = 0; server < request->leg_count && request->replies_due > 0; server++)
        forget_in_lane(post, lane_of(post, post->world->roster.storage[server], request->terms.tag),
                       &request->replies);
    rh_i_post_recycle_all(post, &request->replies);
    pthread_mutex_unlock(&post->mutex);
}

void rh_i_client_give_up(rh_request *request, const rh_i_waiter *waiter, rh_status status)
{
    if (status == RH_OK)
        return;
    int server = 0;
    while (server < request->leg_count - 1 && !request->legs[server].asked)
        server++;
    const rh_world *world = request->world;
    status = rh_i_waiter_explain(waiter, status, "%s (rank %d) to answer %s",
                                 rh_world_worker(world, RH_ROLE_STORAGE, server),
                                 world->roster.storage[server],
                                 rh_i_name_call(&request->ask.signature).text);
    rh_i_client_drop(request, status);
}

/* Send a server its next request, if it has one. */
static void ask_server(rh_request *request, int server)
{
    rh_i_post *post = request->world->post;
    rh_i_leg *leg = &request->legs[server];
    if (!leg->more || !rh_i_request_ok(request))
        return;
    pthread_mutex_lock(&post->mutex);
    rh_i_letter *letter =
        rh_i_post_letter(post, post->world->roster.storage[server], request->terms.tag);
    pthread_mutex_unlock(&post->mutex);
    if (!letter) {
        rh_i_request_note(request, RH_ERR_NOMEM);
        return;
    }
    rh_i_letter_envelope(letter)->service = request->ask.service->id;
    letter->reply_to = &request->replies;
    while (leg->more && !leg->asked && rh_i_request_ok(request))
        rh_i_request_pack(request, server, &letter->buffer);
    rh_i_request_note(request, rh_i_letter_seal(letter));

    pthread_mutex_lock(&post->mutex);
    if (leg->asked && rh_i_request_ok(request)) {
        rh_i_lane *lane = lane_of(post, letter->peer, letter->tag);
        request->replies_due++;
        rh_i_letters_push(&lane->held, letter);
        send_held(post, lane);
    } else {
        rh_i_post_recycle(post, letter);
    }
    pthread_mutex_unlock(&post->mutex);
}

static void begin_passes(rh_request *request)
{
    while (request->replies_due == 0 && rh_i_request_ok(request) &&
           rh_i_request_next_pass(request)) {
        /* Clients start at different servers, so that they do not all queue at the first. */
        for (int turn = 0; turn < request->leg_count; turn++)
            ask_server(request, (turn + request->world->info.rank) % request->leg_count);
        rh_i_request_work(request);
    }
}

static void read_reply(rh_request *request, rh_i_letter *reply)
{
    rh_i_post *post = request->world->post;
    int server = post->world->roster.seats[reply->peer].rank;
    rh_status status = (rh_status)rh_i_letter_envelope(reply)->status;
    rh_i_bytes contents = rh_i_letter_contents(reply);
    if (status != RH_OK)
        rh_i_request_note(request, rh_i_fail(status, "%.*s", (int)contents.size, contents.data));
    rh_i_request_unpack(request, server, contents);
    request->replies_due--;
    pthread_mutex_lock(&post->mutex);
    rh_i_post_recycle(post, reply);
    pthread_mutex_unlock(&post->mutex);
    ask_server(request, server);
}

/* Poll once for a reply, and with a waiter pause if there is none. */
static rh_i_letter *poll_reply(rh_request *request, rh_i_waiter *waiter)
{
    rh_i_post *post = request->world->post;
    const rh_i_channel *channel = request->channel;
    double started = rh_i_now();
    pthread_mutex_lock(&post->mutex);
    if (!request->replies.first)
        rh_i_post_poll(post);
    rh_i_letter *reply = rh_i_letters_pop(&request->replies);
    bool moving = reply || post->receiving.first;
    pthread_mutex_unlock(&post->mutex);

    if (waiter && reply) {
        rh_i_waiter_progress(waiter);
    } else if (waiter) {
        waiter->in_transfer = moving;
        bool busy = channel->meanwhile && channel->meanwhile(channel->servant);
        rh_i_client_give_up(request, waiter,
                            busy ? rh_i_waiter_check(waiter) : rh_i_waiter_pause(waiter));
    }
    rh_i_count_seconds(post->world,
                       moving ? RH_COUNTER_TRANSFER_SECONDS : RH_COUNTER_PEER_WAIT_SECONDS,
                       rh_i_now() - started);
    return reply;
}

void rh_i_client_advance(rh_request *request, rh_i_waiter *waiter)
{
    if (waiter && waiter->background)
        waiter->cancelled = &request->channel->cancelled;
    while (request->stage != RH_I_DONE) {
        if (!rh_world_is_active(request->world))
            rh_i_request_note(request, rh_i_world_check(request->world));
        begin_passes(request);
        if (request->replies_due == 0 || !rh_i_request_ok(request)) {
            rh_i_client_drop(request, RH_OK);
            return;
        }
        rh_i_letter *reply = poll_reply(request, waiter);
        if (reply)
            read_reply(request, reply);
        else if (!waiter)
            return;
    }
}

static void send_note(rh_i_post *post, rh_i_letter *note, uint32_t service, uint32_t subject)
{
    *rh_i_letter_envelope(note) = (rh_i_envelope){.service = service, .ticket = subject};
    rh_i_post_send(post, note);
}

void rh_i_client_withdraw(rh_world *world, uint32_t id)
{
    rh_i_post *post = world->post;
    pthread_mutex_lock(&post->mutex);
    for (int server = 0; server < world->info.storage_ranks; server++) {
        rh_i_letter *note = rh_i_post_letter(post, world->roster.storage[server], RH_I_TAG_PLAIN);
        if (note)
            send_note(post, note, RH_I_SERVICE_WITHDRAW, id);
    }
    pthread_mutex_unlock(&post->mutex);
}

/* The global rank that this one still waits for, or -1. */
static int awaited_rank(const rh_i_post *post)
{
    for (size_t lane = 0; post->unanswered > 0 && lane < lane_count(post); lane++)
        if (post->lanes[lane].taken > 0)
            return post->world->roster.storage[lane / RH_I_REQUEST_KINDS];
    for (const rh_i_letter *letter = post->sending.first; letter; letter = letter->next)
        if (letter->tag != RH_I_TAG_REPLY)
            return letter->peer;
    return -1;
}

int rh_i_client_awaited_server(rh_world *world)
{
    if (!world->post)
        return -1;
    pthread_mutex_lock(&world->post->mutex);
    int rank = awaited_rank(world->post);
    pthread_mutex_unlock(&world->post->mutex);
    return rank;
}

rh_status rh_i_client_drain(rh_world *world)
{
    rh_i_post *post = world->post;
    rh_i_waiter waiter = {.world = world, .seconds = RH_DEFAULT_TIMEOUT};
    for (size_t unanswered = 0;;) {
        pthread_mutex_lock(&post->mutex);
        rh_i_post_poll(post);
        int rank = awaited_rank(post);
        if (post->unanswered != unanswered)
            rh_i_waiter_progress(&waiter);
        unanswered = post->unanswered;
        pthread_mutex_unlock(&post->mutex);
        if (rank < 0)
            return RH_OK;
        rh_status status = rh_i_waiter_pause(&waiter);
        if (status != RH_OK)
            return rh_i_world_break(
                world, rh_i_waiter_explain(&waiter, status, "the last replies of %s (rank %d)",
                                           world->roster.seats[rank].worker, rank));
    }
}

rh_status rh_i_client_leave(rh_world *world, rh_status status)
{
    rh_i_post *post = world->post;
    rh_i_failure failure;
    rh_i_failure_keep(&failure, status == RH_OK ? rh_i_client_drain(world) : status);
    pthread_mutex_lock(&post->mutex);
    for (rh_i_letter *note; (note = rh_i_letters_pop(&post->farewells));)
        send_note(post, note, RH_I_SERVICE_LEAVE, failure.status != RH_OK);
    pthread_mutex_unlock(&post->mutex);
    return failure.status == RH_OK ? rh_i_client_drain(world) : rh_i_failure_raise(&failure);
}
