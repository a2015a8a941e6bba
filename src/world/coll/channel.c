/* Channels, and the collectives that take one alltoallv or a few. */
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "world/coll/channel_state.h"

/* What rh_i_all_gather_each() holds at once, unless one rank has more. */
enum { GATHERED_KIB = 64 << 10 };

rh_status rh_i_channel_new(rh_world *world, int rank, int size, rh_i_channel **out)
{
    *out = rh_i_alloc(1, sizeof **out);
    if (!*out)
        return RH_ERR_NOMEM;
    rh_status status = rh_i_alltoallv_init(&(*out)->alltoallv, world, rank, size);
    if (status != RH_OK)
        rh_i_channel_destroy(out);
    return status;
}

rh_status rh_i_channel_create(rh_world *world, bool solo, rh_status status, rh_i_channel **out)
{
    const rh_world_info *info = &world->info;
    rh_i_channel *channel = NULL;
    if (status == RH_OK && solo && !info->independent)
        status = rh_i_fail(RH_ERR_UNSUPPORTED, "working solo needs independent requests: give the "
                                               "world storage ranks or a serving thread");
    if (status == RH_OK)
        status = rh_i_channel_new(world, solo ? 0 : info->rank, solo ? 1 : info->size, &channel);
    if (!solo)
        status = rh_i_agree(world->channel, (rh_i_signature){.call = "rh_loader_create"}, status);
    if (status == RH_OK && !solo) {
        channel->alltoallv.global_ranks = rh_i_topology_peers(world);
        int code = MPI_Comm_dup(world->channel->alltoallv.comm, &channel->alltoallv.comm);
        status = rh_i_mpi(world, code, "MPI_Comm_dup");
        if (status == RH_OK)
            MPI_Comm_set_name(channel->alltoallv.comm, "rankhop loader");
    }
    if (status != RH_OK)
        rh_i_channel_destroy(&channel);
    *out = channel;
    return status;
}

void rh_i_channel_destroy(rh_i_channel **channel)
{
    rh_i_channel *doomed = *channel;
    *channel = NULL;
    /* MPI may still write to an alltoallv that was given up on. */
    if (!doomed || doomed->alltoallv.pending > 0)
        return;
    rh_i_world_free_comm(doomed->alltoallv.world, &doomed->alltoallv.comm);
    rh_i_alltoallv_free(&doomed->alltoallv);
    rh_i_buffer_free(&doomed->scratch);
    rh_i_buffer_free(&doomed->stream.rows);
    rh_i_buffer_free(&doomed->stream.segments);
    rh_i_buffer_free(&doomed->stream.requests);
    rh_i_buffer_free(&doomed->stream.ends);
    free(doomed);
}

rh_i_channel *rh_i_world_channel(rh_world *world)
{
    return world->channel;
}

MPI_Comm rh_i_channel_comm(const rh_i_channel *channel)
{
    return channel->alltoallv.comm;
}

rh_status rh_i_channel_abandon(rh_i_channel *channel, rh_status status)
{
    return rh_i_world_break(channel->alltoallv.world, status);
}

bool rh_i_channel_is_serving(const rh_i_channel *channel)
{
    return channel->server_thread != NULL;
}

bool rh_i_channel_is_collective(const rh_i_channel *channel)
{
    return !channel->alltoallv.world->info.independent;
}

void rh_i_channel_set_background(rh_i_channel *channel, bool background)
{
    channel->background = background;
}

double rh_i_channel_quiet_for(rh_i_channel *channel)
{
    return atomic_exchange(&channel->quiet_for, 0);
}

void rh_i_channel_cancel(rh_i_channel *channel, bool cancelled)
{
    channel->cancelled = cancelled;
}

void rh_i_channel_set_deadline(rh_i_channel *channel, rh_timeout which)
{
    channel->deadline = which;
}

rh_i_waiter rh_i_channel_waiter(rh_i_channel *channel, double seconds)
{
    return (rh_i_waiter){.world = channel->alltoallv.world,
                         .seconds = seconds,
                         .which = channel->deadline,
                         .background = channel->background,
                         .quiet_for = &channel->quiet_for,
                         .own_thread = channel->own_thread};
}

rh_world *rh_i_lock_call(rh_world *world, bool on_any_transport)
{
    /* A handler is refused in any case, and the lock's holder may be waiting for its answer. */
    if (!world || (!on_any_transport && world->info.independent) || rh_i_world_runs_handler(world))
        return NULL;
    pthread_mutex_lock(&world->call_mutex);
    if (world->call_depth++ == 0)
        world->channel->alltoallv.shared = false;
    return world;
}

void rh_i_unlock_call(rh_world *const *world)
{
    if (!*world)
        return;
    if (--(*world)->call_depth == 0)
        (*world)->channel->alltoallv.shared = false;
    pthread_mutex_unlock(&(*world)->call_mutex);
}

/* Finish any exchanges that were begun earlier, and empty the outgoing segments. status and its
 * message are kept, unless this fails: the call must then return at once. */
static rh_status make_ready(rh_i_channel *channel, rh_status status, rh_i_waiter *waiter)
{
    rh_i_alltoallv *alltoallv = &channel->alltoallv;
    rh_status usable = rh_i_world_check(alltoallv->world);
    if (usable != RH_OK)
        return status != RH_OK && alltoallv->world->broken ? status : usable;
    if (channel->oldest) {
        rh_i_failure own;
        rh_i_failure_keep(&own, status);
        channel->flush(channel, waiter);
        if (alltoallv->world->broken)
            return rh_i_failure_raise(&alltoallv->world->breakage);
        alltoallv->shared = false; /* What they shared belongs to other calls. */
        rh_i_failure_raise(&own);
    }
    rh_i_alltoallv_clear(alltoallv);
    return RH_OK;
}

static rh_status run_alltoallv(rh_i_alltoallv *alltoallv, rh_i_coll_args args, rh_status status,
                               rh_i_waiter *waiter)
{
    rh_i_alltoallv_begin(alltoallv, args, status);
    for (status = RH_OK; status == RH_OK && alltoallv->stage != RH_I_COMPLETE;)
        status = rh_i_alltoallv_poll(alltoallv, waiter);
    return status == RH_OK ? alltoallv->status : status;
}

/* Send the same bytes to every rank. */
static rh_status send_to_all(rh_i_channel *channel, rh_i_coll_args args, rh_status status,
                             rh_i_bytes bytes, double seconds)
{
    rh_i_alltoallv *alltoallv = &channel->alltoallv;
    rh_i_waiter waiter = rh_i_channel_waiter(channel, seconds);
    rh_status ready = make_ready(channel, status, &waiter);
    if (ready != RH_OK)
        return ready;
    if (status == RH_OK && bytes.size > 0) {
        status = rh_i_buffer_append(&alltoallv->outgoing, bytes.data, bytes.size);
        if (status == RH_OK)
            status = rh_i_alltoallv_seal(alltoallv, 0, 0);
        for (int rank = 1; rank < alltoallv->size; rank++)
            alltoallv->sent[rank] = alltoallv->sent[0];
    }
    return run_alltoallv(alltoallv, args, status, &waiter);
}

static rh_status shake_hands(rh_i_channel *channel, rh_i_coll_args args, rh_status status)
{
    return send_to_all(channel, args, status, (rh_i_bytes){0}, RH_DEFAULT_TIMEOUT);
}

rh_status rh_i_agree(rh_i_channel *channel, rh_i_signature signature, rh_status status)
{
    return shake_hands(channel, (rh_i_coll_args){RH_I_AGREE, .signature = signature}, status);
}

rh_status rh_i_exchange_agree(rh_i_channel *channel, rh_i_signature signature, rh_status status)
{
    return rh_i_channel_is_collective(channel) ? rh_i_agree(channel, signature, status) : status;
}

rh_status rh_i_agree_any(rh_i_channel *channel, rh_i_signature signature, rh_status status,
                         bool *flag)
{
    status = shake_hands(channel, (rh_i_coll_args){RH_I_AGREE, signature, .more = *flag}, status);
    *flag |= status == RH_OK && channel->alltoallv.more;
    return status;
}

rh_status rh_i_exchange_any(rh_i_channel *channel, rh_i_signature signature, bool *flag)
{
    return rh_i_channel_is_collective(channel) ? rh_i_agree_any(channel, signature, RH_OK, flag)
                                               : RH_OK;
}

rh_status rh_i_channel_stop(rh_i_channel *channel, rh_i_signature signature, rh_status status)
{
    rh_i_failure own;
    rh_i_failure_keep(&own, status);
    do
        status = shake_hands(channel, (rh_i_coll_args){RH_I_STOP, .signature = signature},
                             rh_i_failure_raise(&own));
    while (status == RH_ERR_CANCELLED && channel->alltoallv.stopped);
    return status;
}

static rh_status gather(rh_i_channel *channel, rh_i_signature signature, rh_status status,
                        rh_i_bytes value, double seconds, char *all)
{
    signature.digest = rh_i_hash(signature.digest, &value.size, sizeof value.size);
    status = send_to_all(channel, (rh_i_coll_args){RH_I_GATHER, .signature = signature}, status,
                         value, seconds);
    if (status != RH_OK)
        return status;
    for (int rank = 0; value.size > 0 && rank < channel->alltoallv.size; rank++)
        memcpy(all + (size_t)rank * value.size,
               rh_i_alltoallv_segment(&channel->alltoallv, rank).data, value.size);
    rh_i_alltoallv_trim(&channel->alltoallv);
    return RH_OK;
}

rh_status rh_i_all_gather(rh_i_channel *channel, rh_i_signature signature, rh_status status,
                          const void *value, size_t bytes, void *all)
{
    return gather(channel, signature, status, (rh_i_bytes){value, bytes}, RH_DEFAULT_TIMEOUT, all);
}

/* Gather from count ranks, and share what came of taking it only with the next collective. */
static rh_status gather_from(rh_i_channel *channel, rh_i_signature signature, rh_status *status,
                             int first, int count, rh_i_bytes own, rh_i_take_fn *take, void *user)
{
    rh_i_alltoallv *alltoallv = &channel->alltoallv;
    bool sends = alltoallv->rank >= first && alltoallv->rank - first < count;
    rh_status shared =
        send_to_all(channel, (rh_i_coll_args){RH_I_GATHER, signature, .senders = count}, *status,
                    sends ? own : (rh_i_bytes){0}, RH_DEFAULT_TIMEOUT);
    if (shared != RH_OK)
        return shared;
    for (int rank = first; *status == RH_OK && rank < first + count; rank++)
        *status = take(user, rank, rh_i_alltoallv_segment(alltoallv, rank));
    rh_i_alltoallv_trim(alltoallv);
    return RH_OK;
}

rh_status rh_i_all_gather_each(rh_i_channel *channel, rh_i_signature signature, rh_status status,
                               rh_i_bytes own, rh_i_take_fn *take, void *user)
{
    uint32_t kib = (uint32_t)rh_i_min(own.size / 1024 + 1, GATHERED_KIB);
    rh_status shared =
        shake_hands(channel, (rh_i_coll_args){RH_I_AGREE, signature, .more = kib}, status);
    int size = channel->alltoallv.size;
    int turn = shared == RH_OK ? (int)(GATHERED_KIB / channel->alltoallv.more) : size;
    for (int first = 0; shared == RH_OK && first < size; first += turn)
        shared = gather_from(channel, signature, &status, first,
                             turn < size - first ? turn : size - first, own, take, user);
    return shared == RH_OK ? rh_i_agree(channel, signature, status) : shared;
}

static rh_status pack_round(rh_i_alltoallv *alltoallv, rh_i_pack_fn *pack, void *user, bool *more)
{
    const size_t room = rh_i_max(alltoallv->world->round_bytes / (size_t)alltoallv->size, 1);
    rh_status status = RH_OK;
    for (int rank = 0; status == RH_OK && rank < alltoallv->size; rank++) {
        size_t offset = alltoallv->outgoing.size;
        status = pack(user, rank, room, &alltoallv->outgoing, more);
        if (status == RH_OK)
            status = rh_i_alltoallv_seal(alltoallv, rank, offset);
    }
    return status;
}

rh_status rh_i_all_to_all(rh_i_channel *channel, rh_i_signature signature, rh_status status,
                          rh_i_pack_fn *pack, rh_i_take_fn *take, void *user)
{
    rh_i_alltoallv *alltoallv = &channel->alltoallv;
    do {
        rh_i_waiter waiter = rh_i_channel_waiter(channel, RH_DEFAULT_TIMEOUT);
        bool more = false;
        rh_status shared = make_ready(channel, status, &waiter);
        if (shared == RH_OK && status == RH_OK)
            status = pack_round(alltoallv, pack, user, &more);
        if (shared == RH_OK)
            shared =
                run_alltoallv(alltoallv, (rh_i_coll_args){RH_I_REQUESTS, signature, .more = more},
                              status, &waiter);
        if (shared != RH_OK)
            return shared;
        for (int rank = 0; status == RH_OK && rank < alltoallv->size; rank++)
            if (alltoallv->received[rank].bytes > 0)
                status = take(user, rank, rh_i_alltoallv_segment(alltoallv, rank));
    } while (alltoallv->more);
    rh_i_alltoallv_trim(alltoallv);
    return rh_i_agree(channel, signature, status);
}

static rh_status take_copy(void *buffer, int rank, rh_i_bytes bytes)
{
    (void)rank;
    ((rh_i_buffer *)buffer)->size = 0;
    return rh_i_buffer_append(buffer, bytes.data, bytes.size);
}

rh_status rh_i_broadcast(rh_i_channel *channel, rh_i_signature signature, rh_status status,
                         int root, rh_i_buffer *buffer)
{
    rh_status shared = gather_from(channel, signature, &status, root, 1,
                                   (rh_i_bytes){buffer->data, buffer->size}, take_copy, buffer);
    return shared == RH_OK ? rh_i_agree(channel, signature, status) : shared;
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line != '\0');
}

/* Whether no line of others is about the same setting. */
static bool is_unmatched(const char *line, const char *others)
{
    size_t name = strcspn(line, ":\n");
    if (line[name] != ':')
        return false;
    while (*others && strncmp(line, others, name + 1) != 0)
        others = next_line(others);
    return !*others;
}

static int quoted_length(const char *line)
{
    return (int)rh_i_min(strcspn(line, "\n"), 400);
}

static rh_status compare_lines(const rh_i_channel *channel, const char *call, const char *own,
                               const char *first_ranks)
{
    const rh_world *world = channel->alltoallv.world;
    size_t line = 0;
    for (size_t at = 0; own[at] == first_ranks[at]; at++) {
        if (own[at] == '\0')
            return RH_OK;
        if (own[at] == '\n')
            line = at + 1;
    }
    const char *lines[] = {first_ranks + line, own + line};
    const int ranks[] = {rh_i_topology_peers(world)[0], world->info.global_rank};
    /* Some options have a line only when they are set, and the other rank's is then unrelated. */
    bool lone[] = {is_unmatched(lines[0], lines[1]), is_unmatched(lines[1], lines[0])};
    if (lone[0] != lone[1])
        return rh_i_fail(RH_ERR_MISMATCH, "rank %d passed \"%.*s\" to %s, but rank %d did not",
                         ranks[lone[1]], quoted_length(lines[lone[1]]), lines[lone[1]], call,
                         ranks[lone[0]]);
    return rh_i_fail(RH_ERR_MISMATCH, "rank %d passed \"%.*s\" to %s, but rank %d passed \"%.*s\"",
                     ranks[0], quoted_length(lines[0]), lines[0], call, ranks[1],
                     quoted_length(lines[1]), lines[1]);
}

rh_status rh_i_agree_on(rh_i_channel *channel, const char *call, const char *settings,
                        rh_status status)
{
    settings = status == RH_OK && settings ? settings : "";
    rh_i_signature signature = {.call = call, .digest = rh_i_hash_text(0, settings)};
    status = shake_hands(channel, (rh_i_coll_args){RH_I_COMPARE, .signature = signature}, status);
    if (status != RH_ERR_MISMATCH || !channel->alltoallv.digests_only)
        return status;

    signature.digest = 0;
    rh_i_buffer first_ranks = {0};
    status = rh_i_buffer_append(&first_ranks, settings, strlen(settings) + 1);
    status = rh_i_broadcast(channel, signature, status, 0, &first_ranks);
    if (status == RH_OK)
        status = rh_i_agree(channel, signature,
                            compare_lines(channel, call, settings, first_ranks.data));
    rh_i_buffer_free(&first_ranks);
    return status;
}

static rh_status gather_for_caller(rh_world *world, const char *call, rh_i_bytes value,
                                   double seconds, void *all)
{
    RH_I_LOCK_CALL(world);
    rh_status status = rh_i_world_check(world);
    if (status != RH_OK)
        return status;
    status = rh_i_check_seconds(seconds);
    seconds = status == RH_OK ? seconds : RH_DEFAULT_TIMEOUT;
    if (value.size > 0 && (!value.data || !all))
        status = rh_i_fail(RH_ERR_ARGUMENT, "%s needs a value, and room for everyone's", call);
    return gather(world->channel, (rh_i_signature){.call = call}, status, value, seconds, all);
}

rh_status rh_world_barrier(rh_world *world, double seconds)
{
    if (world)
        rh_i_world_admit_calls(world);
    return gather_for_caller(world, "rh_world_barrier", (rh_i_bytes){0}, seconds, NULL);
}

rh_status rh_world_all_gather(rh_world *world, const void *value, size_t bytes, double seconds,
                              void *all)
{
    return gather_for_caller(world, "rh_world_all_gather", (rh_i_bytes){value, bytes}, seconds,
                             all);
}

rh_status rh_world_refuse(rh_world *world, rh_status status, const char *message)
{
    RH_I_LOCK_CALL(world);
    if (!world)
        return rh_i_world_check(world);
    if (status == RH_OK)
        status = rh_i_fail(RH_ERR_ARGUMENT, "rh_world_refuse needs a status other than RH_OK");
    else
        rh_i_set_error("%s", message ? message : rh_status_string(status));
    return rh_i_agree(world->channel, (rh_i_signature){.call = "rh_world_refuse"}, status);
}
