/* The handlers that a rank has registered for remote calls. A call's request is the handler's
 * name with its terminator, padded to a word, and then the payload. */
#include <stdlib.h>
#include <string.h>

#include <rankhop/call.h>

#include "world/core/state.h"
#include "world/rpc/registry.h"

enum { LONGEST_NAME = 255 };

typedef struct rh_i_named_handler {
    char name[LONGEST_NAME + 1];
    rh_handler_fn run;
    void *user;
    struct rh_i_named_handler *older;
} rh_i_named_handler;

struct rh_answer {
    rh_i_buffer *reply;
};

rh_status rh_i_check_handler_name(const char *name)
{
    if (!name || !*name)
        return rh_i_fail(RH_ERR_ARGUMENT, "a handler needs a name");
    if (strlen(name) > LONGEST_NAME)
        return rh_i_fail(RH_ERR_LIMIT, "the handler name '%.40s...' is longer than %d bytes", name,
                         LONGEST_NAME);
    return RH_OK;
}

static const rh_i_named_handler *handler_named(const rh_world *world, const char *name)
{
    const rh_i_named_handler *handler = world->handlers;
    while (handler && strcmp(handler->name, name) != 0)
        handler = handler->older;
    return handler;
}

static rh_status add_handler(rh_world *world, const char *name, rh_handler_fn run, void *user)
{
    if (world->takes_calls)
        return rh_i_fail(RH_ERR_STATE, "'%s' comes too late: this rank has started serving", name);
    if (handler_named(world, name))
        return rh_i_fail(RH_ERR_EXISTS, "a handler named '%s' is already registered", name);
    rh_i_named_handler *handler = rh_i_alloc(1, sizeof *handler);
    if (!handler)
        return RH_ERR_NOMEM;
    *handler = (rh_i_named_handler){.run = run, .user = user, .older = world->handlers};
    memcpy(handler->name, name, strlen(name));
    world->handlers = handler;
    return RH_OK;
}

rh_status rh_world_register(rh_world *world, const char *name, rh_handler_fn handler, void *user)
{
    rh_status status = rh_i_world_check(world);
    if (status == RH_OK)
        status = rh_i_check_handler_name(name);
    if (status == RH_OK && !handler)
        status = rh_i_fail(RH_ERR_ARGUMENT, "the handler for '%s' is NULL", name);
    if (status != RH_OK)
        return status;
    pthread_mutex_lock(&world->mutex);
    status = add_handler(world, name, handler, user);
    pthread_mutex_unlock(&world->mutex);
    return status;
}

void rh_i_handlers_free(rh_world *world)
{
    for (rh_i_named_handler *handler; (handler = world->handlers); free(handler))
        world->handlers = handler->older;
}

rh_status rh_i_handlers_run(void *context, const rh_i_op_request *call, rh_i_buffer *reply)
{
    rh_world *world = context;
    rh_i_bytes request = call->extra;
    size_t name_bytes = rh_i_round_up(strnlen(request.data, request.size) + 1, RH_I_WORD);
    const char *name = rh_i_bytes_take(&request, name_bytes, 1);
    if (!name)
        return RH_ERR_FORMAT;
    pthread_mutex_lock(&world->mutex);
    const rh_i_named_handler *handler = handler_named(world, name);
    pthread_mutex_unlock(&world->mutex);
    if (!handler)
        return rh_i_fail(RH_ERR_NOT_FOUND, "no handler named '%s' is registered", name);

    /* This stands if the handler fails without a message of its own. */
    rh_i_set_error("the handler '%s' failed", name);
    return handler->run(handler->user, request.data, request.size, &(rh_answer){reply});
}

rh_status rh_answer_append(rh_answer *answer, const void *data, size_t bytes)
{
    if (!answer || (!data && bytes > 0))
        return rh_i_fail(RH_ERR_ARGUMENT, "the answer or its data is NULL");
    return rh_i_buffer_append(answer->reply, data, bytes);
}

rh_status rh_answer_fail(rh_answer *answer, rh_status status, const char *message)
{
    if (answer && message)
        rh_i_set_error("%s", message);
    return status;
}
