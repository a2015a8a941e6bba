/* Whether a world can be used, what it tells of itself, and what ends with it. */
#include "world/core/state.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local const rh_world *handler_world;
static _Thread_local const char *handler_rule;

void rh_i_world_forbid(const rh_world *world, const char *rule)
{
    handler_world = world;
    handler_rule = rule;
}

bool rh_i_world_runs_handler(const rh_world *world)
{
    return handler_world == world;
}

void rh_i_world_free_comm(const rh_world *world, MPI_Comm *comm)
{
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (*comm != MPI_COMM_NULL && !finalized && !world->broken)
        MPI_Comm_free(comm);
    *comm = MPI_COMM_NULL;
}

rh_status rh_i_world_break(rh_world *world, rh_status status)
{
    pthread_mutex_lock(&world->mutex);
    if (!world->broken) {
        rh_i_failure_keep(&world->breakage, status);
        world->broken = true;
    }
    pthread_mutex_unlock(&world->mutex);
    rh_i_trace_flush(world); /* The job is likely to be aborted. */
    return status;
}

rh_status rh_i_mpi(rh_world *world, int code, const char *function)
{
    if (code == MPI_SUCCESS)
        return RH_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, text, &length);
    rh_i_set_error("%s failed: %s; abort the job", function, text);
    rh_i_name_rank(world);
    return rh_i_world_break(world, RH_ERR_MPI);
}

void rh_i_name_rank(const rh_world *world)
{
    static const char prefix[] = "rank ";
    const char *message = rh_last_error();
    if (strncmp(message, prefix, strlen(prefix)) != 0 ||
        !isdigit((unsigned char)message[strlen(prefix)]))
        rh_i_set_error("%s%d: %s", prefix, world->info.global_rank, message);
}

rh_i_call_name rh_i_name_call(const rh_i_signature *signature)
{
    rh_i_call_name name;
    if (signature->subject)
        snprintf(name.text, sizeof name.text, "%.80s (%.300s)", signature->call,
                 signature->subject);
    else
        snprintf(name.text, sizeof name.text, "%.80s", signature->call);
    return name;
}

rh_status rh_i_world_check(const rh_world *world)
{
    if (!world)
        return rh_i_fail(RH_ERR_ARGUMENT, "the world is NULL");
    if (world->broken)
        return rh_i_fail(RH_ERR_BROKEN, "the world is broken, so abort the job. The cause: %s",
                         world->breakage.message);
    if (world->shut_down)
        return rh_i_fail(RH_ERR_STATE, "the world has been shut down");
    if (rh_i_world_runs_handler(world))
        return rh_i_fail(RH_ERR_STATE, "%s", handler_rule);
    return RH_OK;
}

bool rh_world_is_active(const rh_world *world)
{
    return world && !world->broken && !world->shut_down;
}

const rh_world_info *rh_world_describe(const rh_world *world)
{
    return world ? &world->info : NULL;
}

MPI_Comm rh_world_comm(const rh_world *world)
{
    return world ? world->callers_comm : MPI_COMM_NULL;
}

double rh_world_timeout(const rh_world *world, rh_timeout which)
{
    return world && (unsigned)which < RH_I_TIMEOUT_COUNT ? world->timeouts[which] : 0;
}

rh_status rh_world_set_timeout(rh_world *world, rh_timeout which, double seconds)
{
    if (!world || (unsigned)which >= RH_I_TIMEOUT_COUNT)
        return rh_i_fail(RH_ERR_ARGUMENT, "the world is NULL, or has no deadline %d", (int)which);
    if (!(seconds >= 0))
        return rh_i_fail(RH_ERR_ARGUMENT, "a timeout is 0 or more seconds, not %g", seconds);
    world->timeouts[which] = seconds;
    return RH_OK;
}

bool rh_i_world_has_threads(const rh_world *world)
{
    return world->has_threads;
}

size_t rh_i_world_round_bytes(const rh_world *world)
{
    return world->round_bytes;
}

void rh_i_log(const rh_world *world, rh_log_level level, const char *format, ...)
{
    if (!world->options.log)
        return;
    char message[RH_I_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    world->options.log(world->options.user, level, message);
}

const char *rh_world_worker(const rh_world *world, rh_role role, int rank)
{
    if (!world)
        return NULL;
    role = role == RH_ROLE_STORAGE || role == RH_ROLE_COMPUTE ? role : world->info.role;
    bool storage = role == RH_ROLE_STORAGE;
    if (rank < 0 || rank >= (storage ? world->info.storage_ranks : world->info.compute_ranks))
        return NULL;
    const int *ranks = storage ? world->topology.storage : world->topology.compute;
    return world->topology.ranks[ranks[rank]].worker;
}

int rh_i_world_cores(const rh_world *world)
{
    return world->topology.cores;
}

int rh_i_world_server_host(const rh_world *world, int server)
{
    return world->topology.ranks[world->topology.storage[server]].first_on_host;
}

void rh_i_world_attach(rh_world *world, rh_i_finalizer *finalizer)
{
    pthread_mutex_lock(&world->mutex);
    finalizer->stopped = false;
    LIST_INSERT_HEAD(&world->finalizers, finalizer, link);
    pthread_mutex_unlock(&world->mutex);
}

void rh_i_world_detach(rh_world *world, rh_i_finalizer *finalizer)
{
    pthread_mutex_lock(&world->mutex);
    if (finalizer->link.le_prev)
        LIST_REMOVE(finalizer, link);
    finalizer->link.le_prev = NULL;
    pthread_mutex_unlock(&world->mutex);
}

size_t rh_i_world_finalizers(rh_world *world, void (*destroy)(void *object), void **objects,
                             size_t capacity)
{
    size_t count = 0;
    pthread_mutex_lock(&world->mutex);
    for (const rh_i_finalizer *finalizer = LIST_FIRST(&world->finalizers); finalizer;
         finalizer = LIST_NEXT(finalizer, link)) {
        if (finalizer->destroy != destroy)
            continue;
        if (count < capacity)
            objects[count] = finalizer->object;
        count++;
    }
    pthread_mutex_unlock(&world->mutex);
    return count;
}

bool rh_i_world_any_finalizer(rh_world *world, void (*destroy)(void *object),
                              bool (*test)(const void *object, const void *user), const void *user)
{
    pthread_mutex_lock(&world->mutex);
    const rh_i_finalizer *finalizer = LIST_FIRST(&world->finalizers);
    while (finalizer && !(finalizer->destroy == destroy && test(finalizer->object, user)))
        finalizer = LIST_NEXT(finalizer, link);
    pthread_mutex_unlock(&world->mutex);
    return finalizer != NULL;
}

/* Stopping one finalizer may detach others, so each search starts afresh. */
static rh_i_finalizer *next_to_stop(rh_world *world)
{
    pthread_mutex_lock(&world->mutex);
    rh_i_finalizer *finalizer = LIST_FIRST(&world->finalizers);
    while (finalizer && (finalizer->stopped || !finalizer->stop))
        finalizer = LIST_NEXT(finalizer, link);
    if (finalizer)
        finalizer->stopped = true;
    pthread_mutex_unlock(&world->mutex);
    return finalizer;
}

void rh_i_finalizers_stop(rh_world *world)
{
    for (rh_i_finalizer *finalizer; (finalizer = next_to_stop(world));)
        finalizer->stop(finalizer->object);
}

void rh_i_finalizers_destroy(rh_world *world)
{
    for (rh_i_finalizer *finalizer; (finalizer = LIST_FIRST(&world->finalizers));) {
        rh_i_world_detach(world, finalizer);
        finalizer->destroy(finalizer->object);
    }
}
