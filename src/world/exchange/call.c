/* The exchanges with the world's own services: remote calls, and finding a service by name. */
#include <stdlib.h>
#include <string.h>

#include <rankhop/call.h>

#include "world/exchange/request.h"

static const rh_i_op_header ONE_ITEM = {.count = 1};

struct rh_reply {
    int count;
    rh_i_buffer answers[];
};

typedef struct remote_call {
    int server;
    rh_i_bytes payload; /* Needed only while the call begins, when every request is packed. */
    rh_reply *reply;
    rh_reply **out;
    char name[];
} remote_call;

static rh_status plan_call(void *user, rh_i_router *router)
{
    const remote_call *call = user;
    rh_i_bytes name = {call->name, rh_i_round_up(strlen(call->name) + 1, RH_I_WORD)};
    if (call->server != RH_EVERY_SERVER)
        return rh_i_router_add_range(router, call->server, ONE_ITEM, name);
    rh_status status = RH_OK;
    for (int server = 0; status == RH_OK && server < router->world->info.storage_ranks; server++)
        status = rh_i_router_add_range(router, server, ONE_ITEM, name);
    return status;
}

static rh_status pack_payload(void *user, const rh_i_slice *slice, rh_i_buffer *request)
{
    (void)slice;
    const remote_call *call = user;
    return rh_i_buffer_append(request, call->payload.data, call->payload.size);
}

static rh_status keep_answer(void *user, const rh_i_slice *slice, rh_i_bytes answer)
{
    const remote_call *call = user;
    if (!call->reply)
        return RH_OK;
    return rh_i_buffer_append(&call->reply->answers[slice->list], answer.data, answer.size);
}

static void finish_call(void *user, rh_status outcome)
{
    remote_call *call = user;
    if (outcome == RH_OK && call->out)
        *call->out = call->reply;
    else
        rh_reply_release(&call->reply);
    free(call);
}

static rh_status check_call(const rh_world *world, int server, const char *name, rh_i_bytes payload,
                            double seconds)
{
    rh_status status = rh_i_world_check(world);
    if (status != RH_OK)
        return status;
    if (!world->info.independent)
        return rh_i_fail(RH_ERR_UNSUPPORTED, "remote calls need storage ranks or serving threads");
    if (server < RH_EVERY_SERVER || server >= world->info.storage_ranks)
        return rh_i_fail(RH_ERR_RANGE, "there is no server %d: the servers are 0 to %d", server,
                         world->info.storage_ranks - 1);
    if (!payload.data && payload.size > 0)
        return rh_i_fail(RH_ERR_ARGUMENT, "the payload of %zu bytes is NULL", payload.size);
    status = rh_i_check_handler_name(name);
    return status == RH_OK ? rh_i_check_seconds(seconds) : status;
}

static remote_call *new_call(const rh_world *world, int server, const char *name, rh_reply **out)
{
    remote_call *call = rh_i_alloc(1, sizeof *call + strlen(name) + RH_I_WORD);
    if (!call)
        return NULL;
    call->server = server;
    call->out = out;
    memcpy(call->name, name, strlen(name));
    if (!out)
        return call;
    int count = server == RH_EVERY_SERVER ? world->info.storage_ranks : 1;
    call->reply = rh_i_alloc(1, sizeof *call->reply + (size_t)count * sizeof(rh_i_buffer));
    if (!call->reply) {
        free(call);
        return NULL;
    }
    call->reply->count = count;
    return call;
}

rh_status rh_call_begin(rh_world *world, int server, const char *name, const void *payload,
                        size_t bytes, double seconds, rh_reply **out, rh_request **request)
{
    static const rh_i_phase phase = {plan_call, pack_payload, .unpack = keep_answer};
    static const rh_i_service handlers = {.id = RH_I_SERVICE_CALL};
    if (!request)
        return rh_i_fail(RH_ERR_ARGUMENT, "there is no place for the request");
    *request = NULL;
    if (out)
        *out = NULL;
    rh_status status = check_call(world, server, name, (rh_i_bytes){payload, bytes}, seconds);
    if (status != RH_OK)
        return status;
    rh_i_world_admit_calls(world);
    remote_call *call = new_call(world, server, name, out);
    if (!call)
        return RH_ERR_NOMEM;
    call->payload = (rh_i_bytes){payload, bytes};

    rh_i_exchange exchange = {.signature = {.call = "rh_call", .subject = call->name},
                              .service = &handlers,
                              .phases = &phase,
                              .user = call};
    status = rh_i_exchange_begin(world->channel, &exchange, RH_OK, finish_call, request);
    if (status == RH_OK) {
        (*request)->which = RH_TIMEOUT_CALL;
        (*request)->seconds = seconds < 0 ? world->timeouts[RH_TIMEOUT_CALL] : seconds;
    }
    return status;
}

rh_status rh_call(rh_world *world, int server, const char *name, const void *payload, size_t bytes,
                  double seconds, rh_reply **out)
{
    rh_request *request = NULL;
    rh_status status = rh_call_begin(world, server, name, payload, bytes, seconds, out, &request);
    return status == RH_OK ? rh_wait(&request) : status;
}

int rh_reply_count(const rh_reply *reply)
{
    return reply ? reply->count : 0;
}

const void *rh_reply_data(const rh_reply *reply, int index, size_t *bytes)
{
    bool exists = index >= 0 && index < rh_reply_count(reply);
    if (bytes)
        *bytes = exists ? reply->answers[index].size : 0;
    return exists ? reply->answers[index].data : NULL;
}

void rh_reply_release(rh_reply **reply)
{
    if (!reply || !*reply)
        return;
    for (int index = 0; index < (*reply)->count; index++)
        rh_i_buffer_free(&(*reply)->answers[index]);
    free(*reply);
    *reply = NULL;
}

typedef struct search {
    const char *name;
    rh_i_service *service;
} search;

static rh_status plan_search(void *user, rh_i_router *router)
{
    const char *name = ((const search *)user)->name;
    const rh_world_info *info = &router->world->info;
    return rh_i_router_add_range(router, info->rank % info->storage_ranks, ONE_ITEM,
                                 (rh_i_bytes){name, strlen(name) + 1});
}

static rh_status unpack_id(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    (void)slice;
    const uint32_t *id = rh_i_bytes_take(&reply, 1, sizeof *id);
    if (id)
        ((search *)user)->service->id = *id;
    return id ? RH_OK : RH_ERR_FORMAT;
}

rh_status rh_i_service_find(rh_world *world, const char *name, rh_i_service *service)
{
    static const rh_i_phase phase = {plan_search, .unpack = unpack_id};
    static const rh_i_service registry = {.id = RH_I_SERVICE_FIND};
    search wanted = {name, service};
    rh_i_exchange exchange = {{"rh_graph_open", name, 0}, &registry, &phase, .user = &wanted};
    rh_request *request = NULL;
    rh_status status = rh_i_exchange_begin(world->channel, &exchange, RH_OK, NULL, &request);
    if (status != RH_OK)
        return status;
    request->which = RH_TIMEOUT_OPEN;
    return rh_wait(&request);
}
