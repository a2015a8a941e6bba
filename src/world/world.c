/* Forming a world, and ending it. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <rankhop/world.h>

#include "base/options.h"
#include "util/launcher.h"
#include "world/coll/channel_state.h"
#include "world/rpc/endpoint.h"
#include "world/rpc/service.h"

/* What takes all ranks to report: the summary of the counters, and the start of a trace. */

typedef struct tally {
    double values[RH_I_COUNTER_COUNT];
    double unreported_seconds;
} tally;

/* Time between batches is too little to matter below this share of the time spent getting them. */
static const double NEGLIGIBLE_SHARE = 0.05;

/* A rank that waited least in the library may have spent all its time between batches in an
 * all-reduce. Processor time cannot tell, since MPI and CUDA spin while they wait. */
static void warn_of_hidden_waits(rh_world *world, const tally *tallies, int slowest)
{
    const double *values = tallies[slowest].values;
    double hidden = tallies[slowest].unreported_seconds;
    bool is_doubtful = false;
    for (int rank = 0; rank < world->info.size; rank++)
        is_doubtful |= rank != slowest && values[RH_COUNTER_PEER_WAIT_SECONDS] + hidden >
                                              tallies[rank].values[RH_COUNTER_PEER_WAIT_SECONDS];
    if (!is_doubtful || hidden <= NEGLIGIBLE_SHARE * values[RH_COUNTER_TRAINER_WAIT_SECONDS] ||
        world->has_warned_of_waits)
        return;
    world->has_warned_of_waits = true;
    rh_i_log(world, RH_LOG_WARNING,
             "the summary cannot tell which rank is slowest, so do not rely on slowest_rank: rank "
             "%d waited least, but spent %.3g s between batches, where a gradient all-reduce may "
             "have kept it waiting. Put that in `with world.stage(name, waits=True)`; in C, pass "
             "its seconds to rh_world_add_stage",
             slowest, hidden);
}

static void summarize(rh_world *world, const tally *tallies)
{
    int slowest = 0;
    for (int counter = 0; counter < RH_I_COUNTER_COUNT; counter++)
        world->sums[counter] = world->maxima[counter] = 0;
    for (int rank = 0; rank < world->info.size; rank++) {
        const double *values = tallies[rank].values;
        for (int counter = 0; counter < RH_I_COUNTER_COUNT; counter++) {
            world->sums[counter] += values[counter];
            world->maxima[counter] = fmax(world->maxima[counter], values[counter]);
        }
        if (values[RH_COUNTER_PEER_WAIT_SECONDS] <
            tallies[slowest].values[RH_COUNTER_PEER_WAIT_SECONDS])
            slowest = rank;
    }
    if (world->info.rank == 0)
        warn_of_hidden_waits(world, tallies, slowest);
    world->summary = (rh_summary){
        .counter_count = RH_I_COUNTER_COUNT,
        .slowest_rank = slowest,
        .slowest_host = world->topology.ranks[rh_i_topology_peers(world)[slowest]].host,
        .sum = world->sums,
        .max = world->maxima,
    };
}

rh_status rh_world_summarize(rh_world *world, const rh_summary **out)
{
    RH_I_LOCK_CALL(world);
    rh_status status = rh_i_world_check(world);
    if (status != RH_OK)
        return status;
    tally own = {.unreported_seconds = rh_i_unreported_seconds(world)};
    for (int counter = 0; counter < RH_I_COUNTER_COUNT; counter++)
        own.values[counter] = rh_world_counter(world, (rh_counter)counter);
    tally *tallies = rh_i_alloc((size_t)world->info.size, sizeof *tallies);
    if (!tallies)
        status = RH_ERR_NOMEM;
    else if (!out)
        status = rh_i_fail(RH_ERR_ARGUMENT, "there is no place for the summary");
    status = rh_i_all_gather(world->channel, (rh_i_signature){.call = "rh_world_summarize"}, status,
                             &own, sizeof own, tallies);
    if (status == RH_OK)
        summarize(world, tallies);
    if (out)
        *out = status == RH_OK ? &world->summary : NULL;
    free(tallies);
    return status;
}

static const rh_i_signature CREATING = {.call = "rh_world_create"};

/* The lowest rank that names a trace, or the number of ranks if none does. */
static rh_status find_first_tracer(rh_world *world, int *first)
{
    int size = world->info.global_size;
    bool traces = world->options.trace != NULL;
    bool *all = rh_i_alloc((size_t)size, sizeof *all);
    rh_status status = rh_i_all_gather(world->everyone, CREATING, all ? RH_OK : RH_ERR_NOMEM,
                                       &traces, sizeof traces, all);
    for (*first = 0; status == RH_OK && *first < size && !all[*first];)
        ++*first;
    free(all);
    return status;
}

/* Open the trace on every rank, if the options of any name one. Collective over all ranks, and
 * before the world has threads. */
static rh_status report_begin_trace(rh_world *world)
{
    int first = 0;
    rh_status status = find_first_tracer(world, &first);
    if (status != RH_OK || first == world->info.global_size)
        return status;

    const char *own = world->options.trace;
    rh_i_buffer path = {0};
    if (world->info.global_rank == first) {
        status = rh_i_buffer_append(&path, own, strlen(own) + 1);
        if (status == RH_OK)
            status = rh_i_trace_open(world, own, true);
    }
    status = rh_i_broadcast(world->everyone, CREATING, status, first, &path);
    if (status == RH_OK) {
        if (own && strcmp(own, path.data) != 0)
            status = rh_i_fail(RH_ERR_MISMATCH, "the trace is '%s' here, but '%s' on rank %d", own,
                               path.data, first);
        else if (!world->trace)
            status = rh_i_trace_open(world, path.data, false);
        status = rh_i_agree(world->everyone, CREATING, status);
    }
    if (status == RH_OK)
        rh_i_trace_start(world);
    rh_i_buffer_free(&path);
    return status;
}

enum { MOST_SERVING_THREADS = 1024, MOST_IN_FLIGHT = 4096, FIRST_ROUND_BYTES = 1 << 20 };

static const rh_world_options default_options = {
    .struct_size = sizeof default_options,
    .timeout = 180,
    .open_timeout = 3600,
    .call_timeout = 300,
    .max_in_flight = 64,
};

void rh_world_options_init(rh_world_options *options, size_t size)
{
    rh_i_options_init(options, size, &default_options, sizeof default_options);
}

static rh_status check_range(const char *name, int value, int least, int most)
{
    if (value >= least && value <= most)
        return RH_OK;
    return rh_i_fail(RH_ERR_ARGUMENT, "%s must be from %d to %d, not %d", name, least, most, value);
}

static rh_status read_options(rh_world *world, const rh_world_options *given)
{
    rh_world_options *options = &world->options;
    rh_status status = rh_i_options_read(given, "rh_world_options", options, sizeof *options);
    const double timeouts[RH_I_TIMEOUT_COUNT] = {options->timeout, options->open_timeout,
                                                 options->call_timeout};
    for (int which = 0; status == RH_OK && which < RH_I_TIMEOUT_COUNT; which++)
        status = rh_world_set_timeout(world, (rh_timeout)which, timeouts[which]);
    if (status == RH_OK)
        status = check_range("role", (int)options->role, RH_ROLE_AUTO, RH_ROLE_BOTH);
    if (status == RH_OK)
        status = check_range("storage_ranks", options->storage_ranks, 0, INT_MAX);
    if (status == RH_OK)
        status = check_range("serving_threads", options->serving_threads, 0, MOST_SERVING_THREADS);
    if (status == RH_OK)
        status = check_range("max_in_flight", options->max_in_flight, 1, MOST_IN_FLIGHT);
    return status;
}

static rh_status check_mpi_is_ready(MPI_Comm comm)
{
    int initialized = 0, finalized = 0, joins_two_groups = 0;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    if (!initialized || finalized)
        return rh_i_fail(RH_ERR_STATE, "MPI is not running: call MPI_Init_thread first");
    if (comm != MPI_COMM_NULL)
        MPI_Comm_test_inter(comm, &joins_two_groups);
    if (comm == MPI_COMM_NULL || joins_two_groups)
        return rh_i_fail(RH_ERR_ARGUMENT, "the communicator is null, or an intercommunicator");
    return RH_OK;
}

static void init_world(rh_world *world, MPI_Comm comm)
{
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    MPI_Comm_rank(comm, &world->info.global_rank);
    MPI_Comm_size(comm, &world->info.global_size);
    world->has_threads = level == MPI_THREAD_MULTIPLE;
    world->options = default_options;
    world->timeouts[RH_TIMEOUT_WAIT] = default_options.timeout;
    world->round_bytes = FIRST_ROUND_BYTES;
    world->callers_comm = world->rpc_comm = world->probe_comm = MPI_COMM_NULL;
    pthread_mutex_init(&world->mutex, NULL);
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&world->call_mutex, &recursive);
    pthread_mutexattr_destroy(&recursive);
    rh_i_pool_init(&world->requests);
}

/* A barrier has no buffers, so it can be given up on by a rank that has no memory. */
static rh_status meet(rh_world *world, MPI_Comm comm)
{
    rh_i_waiter waiter = {.world = world, .seconds = RH_DEFAULT_TIMEOUT};
    MPI_Request barrier = MPI_REQUEST_NULL;
    rh_status status = rh_i_mpi(world, MPI_Ibarrier(comm, &barrier), "MPI_Ibarrier");
    for (int met = 0; status == RH_OK;) {
        status = rh_i_mpi(world, MPI_Test(&barrier, &met, MPI_STATUS_IGNORE), "MPI_Test");
        if (status != RH_OK || met)
            break;
        status = rh_i_waiter_pause(&waiter);
        if (status != RH_OK)
            rh_i_waiter_explain(&waiter, status, "the other ranks in rh_world_create");
    }
    return status;
}

/* The first agreement, which cannot use a channel: making one may be what failed. */
static rh_status agree_without_channel(rh_world *world, MPI_Comm comm, rh_i_failure *failure)
{
    int own = failure->status == RH_OK ? INT_MAX : world->info.global_rank, first = INT_MAX;
    int code = MPI_Allreduce(&own, &first, 1, MPI_INT, MPI_MIN, comm);
    if (code == MPI_SUCCESS && first < INT_MAX)
        code = MPI_Bcast(failure, sizeof *failure, MPI_BYTE, first, comm);
    return code == MPI_SUCCESS ? rh_i_failure_raise(failure)
                               : rh_i_mpi(world, code, "MPI_Allreduce");
}

static rh_status join(rh_world *world, MPI_Comm comm, rh_status status)
{
    const rh_world_info *info = &world->info;
    if (status == RH_OK)
        status = rh_i_channel_new(world, info->global_rank, info->global_size, &world->everyone);
    if (status != RH_OK)
        rh_i_name_rank(world);
    rh_i_failure failure = {0};
    rh_i_failure_keep(&failure, status);

    MPI_Comm own = MPI_COMM_NULL;
    status = meet(world, comm);
    if (status == RH_OK)
        status = rh_i_mpi(world, MPI_Comm_dup(comm, &own), "MPI_Comm_dup");
    if (status != RH_OK)
        return status;
    MPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN);
    status = agree_without_channel(world, own, &failure);
    if (status == RH_OK)
        world->everyone->alltoallv.comm = own;
    else
        MPI_Comm_free(&own);
    return status;
}

static rh_status prepare_role(rh_world *world)
{
    const rh_world_info *info = &world->info;
    bool serves = info->independent && info->role != RH_ROLE_COMPUTE;
    bool needs_threads =
        serves && (info->role == RH_ROLE_BOTH || world->options.serving_threads > 1);
    if (needs_threads && !world->has_threads)
        return rh_i_fail(RH_ERR_UNSUPPORTED, "serving threads need MPI to be started with "
                                             "MPI_THREAD_MULTIPLE");
    rh_status status = rh_i_channel_new(world, info->rank, info->size, &world->channel);
    if (status == RH_OK && info->independent)
        status = rh_i_endpoint_create(world, &world->endpoint);
    if (status == RH_OK && info->independent)
        status = rh_i_client_init(world->endpoint);
    if (status == RH_OK && serves)
        status = rh_i_server_create(world);
    if (status == RH_OK && serves && info->role == RH_ROLE_BOTH)
        status = rh_i_server_start(world->server);
    return status;
}

/* The caller's communicator handles errors as the one that it passed does. */
static rh_status split_by_role(rh_world *world, MPI_Comm callers)
{
    rh_i_alltoallv *alltoallv = &world->channel->alltoallv;
    alltoallv->global_ranks = rh_i_topology_peers(world);
    int code = MPI_Comm_split(world->everyone->alltoallv.comm, (int)world->info.role,
                              world->info.rank, &alltoallv->comm);
    if (code == MPI_SUCCESS)
        code = MPI_Comm_dup(alltoallv->comm, &world->callers_comm);
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    if (code == MPI_SUCCESS && MPI_Comm_get_errhandler(callers, &handler) == MPI_SUCCESS) {
        MPI_Comm_set_errhandler(world->callers_comm, handler);
        MPI_Errhandler_free(&handler);
    }
    return rh_i_mpi(world, code, "MPI_Comm_split");
}

/* For debuggers and MPI's own tools and messages. */
static void name_comms(rh_world *world)
{
    MPI_Comm_set_name(world->everyone->alltoallv.comm, "rankhop world");
    MPI_Comm_set_name(world->channel->alltoallv.comm, "rankhop collectives");
    MPI_Comm_set_name(world->callers_comm, "rankhop role");
    if (world->info.independent)
        MPI_Comm_set_name(world->rpc_comm, "rankhop requests");
}

/* A launcher that does not speak this MPI's protocol starts many jobs of one rank each. */
static void check_launcher(const rh_world *world)
{
    int size = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rh_i_launcher_variable() && rh_i_launched_ranks() != size)
        rh_i_log(world, RH_LOG_WARNING,
                 "the launcher started %ld tasks (%s), but MPI sees %d: use the mpirun of the "
                 "MPI that rankhop was built with, or srun with the right --mpi",
                 rh_i_launched_ranks(), rh_i_launcher_variable(), size);
}

static void free_contents(rh_world *world)
{
    rh_i_finalizers_destroy(world);
    rh_i_registry_clients_left(world, true);
    rh_i_server_destroy(&world->server);
    rh_i_handlers_free(world);
    rh_i_pool_free(&world->requests);
    if (world->endpoint)
        rh_i_client_free(world->endpoint);
    rh_i_endpoint_destroy(&world->endpoint);
    rh_i_world_free_comm(world, &world->rpc_comm);
    rh_i_world_free_comm(world, &world->callers_comm);
    rh_i_channel_destroy(&world->channel);
    rh_i_channel_destroy(&world->everyone);
    rh_i_trace_close(world);
    free(world->topology.ranks);
    free(world->topology.storage);
    pthread_mutex_destroy(&world->mutex);
    pthread_mutex_destroy(&world->call_mutex);
}

rh_status rh_world_create(MPI_Comm comm, const rh_world_options *options, rh_world **out)
{
    if (out)
        *out = NULL;
    rh_status status = check_mpi_is_ready(comm);
    if (status != RH_OK)
        return status;

    /* A rank with no memory for a world still has to tell the others. */
    rh_world stand_in = {0};
    rh_world *allocated = rh_i_alloc(1, sizeof *allocated);
    rh_world *world = allocated ? allocated : &stand_in;
    init_world(world, comm);
    status = allocated ? read_options(world, options) : RH_ERR_NOMEM;
    if (!out)
        status = rh_i_fail(RH_ERR_ARGUMENT, "there is no place for the world");

    status = join(world, comm, status);
    if (status == RH_OK)
        status = rh_i_topology_gather(world);
    if (status == RH_OK)
        status = report_begin_trace(world);
    if (status == RH_OK && world->info.independent)
        status = rh_i_mpi(world, MPI_Comm_dup(world->everyone->alltoallv.comm, &world->rpc_comm),
                          "MPI_Comm_dup");
    if (status == RH_OK)
        status = rh_i_agree(world->everyone, (rh_i_signature){.call = "rh_world_create"},
                            prepare_role(world));
    if (status == RH_OK)
        status = split_by_role(world, comm);
    if (status != RH_OK || !out) {
        free_contents(world);
        free(allocated);
        return status;
    }
    world->options.group = world->options.trace = NULL;
    world->probe_comm = world->everyone->alltoallv.comm;
    name_comms(world);
    rh_world_reset_counters(world);
    world->info.cores = rh_i_world_cores(world);
    check_launcher(world);
    *out = world;
    return RH_OK;
}

rh_status rh_world_shutdown(rh_world *world)
{
    RH_I_LOCK_CALL(world);
    if (world && world->shut_down)
        return RH_OK;
    if (!world || rh_i_world_runs_handler(world))
        return rh_i_world_check(world);
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized)
        rh_i_world_break(world,
                         rh_i_fail(RH_ERR_STATE, "MPI was finalized before the world ended"));

    rh_i_world_admit_calls(world);
    rh_i_finalizers_stop(world);
    rh_status status = rh_i_world_check(world);
    if (status == RH_OK && !world->info.independent)
        status =
            rh_i_channel_stop(world->channel, (rh_i_signature){.call = "rh_world_shutdown"}, RH_OK);
    else if (world->info.independent && world->info.role != RH_ROLE_STORAGE && !finalized)
        status = rh_i_client_leave(world, status);

    rh_i_failure outcome;
    rh_i_failure_keep(&outcome, status);
    status = world->server ? rh_i_server_finish(world->server) : RH_OK;
    if (outcome.status == RH_OK)
        rh_i_failure_keep(&outcome, status);
    rh_i_world_free_comm(world, &world->callers_comm);
    rh_i_trace_flush(world);
    world->shut_down = true;
    return rh_i_failure_raise(&outcome);
}

rh_status rh_world_destroy(rh_world **world)
{
    if (!world || !*world)
        return RH_OK;
    rh_i_failure outcome;
    rh_i_failure_keep(&outcome, rh_world_shutdown(*world));
    if ((*world)->shut_down) {
        free_contents(*world);
        free(*world);
        *world = NULL;
    }
    return rh_i_failure_raise(&outcome);
}

rh_status rh_i_world_await(rh_world *world, pthread_cond_t *condition, pthread_mutex_t *mutex,
                           bool (*ready)(void *user), double (*quiet_for)(void *user), void *user,
                           const char *what, bool collective)
{
    rh_i_waiter waiter = {.world = world, .seconds = RH_DEFAULT_TIMEOUT, .collective = collective};
    rh_status status = rh_i_waiter_sleep(&waiter, condition, mutex, ready, quiet_for, user);
    if (status == RH_OK)
        return RH_OK;
    /* The thread that was to make it ready may itself be waiting for a server. */
    int server = rh_i_client_awaited_server(world);
    status = server < 0
                 ? rh_i_waiter_explain(&waiter, status, "%s", what)
                 : rh_i_waiter_explain(&waiter, status, "%s, with no answer from %s (rank %d)",
                                       what, world->topology.ranks[server].worker, server);
    return collective ? rh_i_world_break(world, status) : status;
}
