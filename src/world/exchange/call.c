/* Making remote calls. A call is an exchange of one chunk, to one server or to all. */
#include <stdlib.h>
#include <string.h>

#include <rankhop/call.h>

#include "world/exchange/request.h"
#include "world/rpc/handlers.h"
#include "world/rpc/server.h"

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

static rh_status pack_call(void *user, int server, rh_i_buffer *request, bool *more)
{
    const remote_call *call = user;
    *more = false;
    if (call->server != RH_EVERY_SERVER && call->server != server)
        return RH_OK;
    rh_status status = rh_i_buffer_append(request, call->name, strlen(call->name) + 1);
    if (status == RH_OK)
        status = rh_i_buffer_pad(request, RH_I_WORD);
    if (status == RH_OK)
        status = rh_i_buffer_append(request, call->payload.data, call->payload.size);
    return status;
}

static rh_status keep_answer(void *user, int server, rh_i_bytes answer)
{
    const remote_call *call = user;
    if (!call->reply)
        return RH_OK;
    int index = call->server == RH_EVERY_SERVER ? server : 0;
    return rh_i_buffer_append(&call->reply->answers[index], answer.data, answer.size);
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
    remote_call *call = rh_i_alloc(1, sizeof *call + strlen(name) + 1);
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
    static const rh_i_exchange_steps steps = {.pack = pack_call, .unpack = keep_answer};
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
                              .steps = &steps,
                              .user = call};
    rh_i_request_options options = {RH_I_TAG_CALL, RH_TIMEOUT_CALL,
                                    seconds < 0 ? world->timeouts[RH_TIMEOUT_CALL] : seconds};
    return rh_i_request_begin(world->channel, &exchange, options, RH_OK, finish_call, request);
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
