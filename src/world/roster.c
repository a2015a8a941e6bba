#include "world/roster.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "world/state.h"

_Static_assert(MPI_MAX_PROCESSOR_NAME <= RH_I_HOST_SIZE, "a card holds any host's name");

/* By default a round is small enough to stay in cache, and grows with the servers so that the
 * messages to each stay large. */
enum { LEAST_ROUND = 1 << 20, ROUND_PER_SERVER = 256 << 10, MOST_ROUND = 64 << 20 };

static void describe_cores(rh_i_card *card)
{
    cpu_set_t mask;
    card->cores = 1;
    if (sched_getaffinity(0, sizeof mask, &mask) != 0)
        return;
    card->cores = CPU_COUNT(&mask);
    while (!CPU_ISSET((size_t)card->first_core, &mask))
        card->first_core++;
}

static rh_status write_card(rh_world *world, rh_i_card *card)
{
    const rh_world_options *options = &world->options;
    bool among_first = world->info.global_rank < options->storage_ranks;
    card->role =
        (int32_t)(options->role == RH_ROLE_AUTO && among_first ? RH_ROLE_STORAGE : options->role);
    card->round_bytes = options->round_bytes;
    card->serving_threads = options->serving_threads;
    describe_cores(card);
    if (options->group &&
        snprintf(card->group, sizeof card->group, "%s", options->group) >= (int)sizeof card->group)
        return rh_i_fail(RH_ERR_LIMIT, "the group name '%s' is longer than %d bytes",
                         options->group, RH_I_GROUP_SIZE - 1);
    int length = 0;
    return rh_i_mpi(world, MPI_Get_processor_name(card->host, &length), "MPI_Get_processor_name");
}

static int first_with_role(const rh_world *world, rh_role role)
{
    for (int rank = 0; rank < world->info.global_size; rank++)
        if (world->roster.cards[rank].role == (int32_t)role)
            return rank;
    return -1;
}

static rh_status settle_roles(rh_world *world)
{
    rh_i_roster *roster = &world->roster;
    rh_world_info *info = &world->info;
    int both = first_with_role(world, RH_ROLE_BOTH);
    bool split = first_with_role(world, RH_ROLE_STORAGE) >= 0 ||
                 first_with_role(world, RH_ROLE_COMPUTE) >= 0;
    if (split && both >= 0)
        return rh_i_fail(RH_ERR_ARGUMENT, "rank %d joins with both roles, but others join with one",
                         both);

    for (int rank = 0; rank < info->global_size; rank++) {
        rh_i_card *card = &roster->cards[rank];
        if (card->role == RH_ROLE_AUTO)
            card->role = split ? RH_ROLE_COMPUTE : RH_ROLE_BOTH;
        if (card->role & RH_ROLE_STORAGE)
            roster->storage[roster->seats[rank].rank = info->storage_ranks++] = rank;
        if (card->role & RH_ROLE_COMPUTE)
            roster->compute[roster->seats[rank].rank = info->compute_ranks++] = rank;
    }
    if (info->storage_ranks == 0 || info->compute_ranks == 0)
        return rh_i_fail(RH_ERR_ARGUMENT, "no rank %s: all %d join as %s",
                         info->storage_ranks ? "computes" : "stores", info->global_size,
                         info->storage_ranks ? "storage" : "compute");
    info->role = (rh_role)roster->cards[info->global_rank].role;
    info->rank = roster->seats[info->global_rank].rank;
    info->size = info->role == RH_ROLE_STORAGE ? info->storage_ranks : info->compute_ranks;
    return RH_OK;
}

static rh_status settle_transport(rh_world *world)
{
    const rh_i_card *cards = world->roster.cards;
    rh_world_info *info = &world->info;
    info->independent = info->role != RH_ROLE_BOTH || cards[0].serving_threads > 0;
    size_t least = SIZE_MAX;
    for (int rank = 0; rank < info->global_size; rank++) {
        if (info->role == RH_ROLE_BOTH && (cards[rank].serving_threads > 0) != info->independent)
            return rh_i_fail(RH_ERR_MISMATCH,
                             "rank 0 has %d serving threads and rank %d has %d: all ranks or none "
                             "must have one",
                             cards[0].serving_threads, rank, cards[rank].serving_threads);
        if (cards[rank].round_bytes > 0)
            least = rh_i_min(least, cards[rank].round_bytes);
    }
    size_t fitting = rh_i_max((size_t)info->storage_ranks * ROUND_PER_SERVER, LEAST_ROUND);
    world->round_bytes = least < SIZE_MAX ? least : rh_i_min(fitting, MOST_ROUND);
    return RH_OK;
}

/* One rank may name the group for its whole role. */
static rh_status name_group(rh_i_roster *roster, const int *ranks, int count, const char *usual,
                            const char **group)
{
    int namer = -1;
    for (int at = 0; at < count; at++) {
        const char *name = roster->cards[ranks[at]].group;
        if (!*name)
            continue;
        if (namer >= 0 && strcmp(name, roster->cards[namer].group) != 0)
            return rh_i_fail(RH_ERR_MISMATCH, "rank %d names its group '%s', but rank %d '%s'",
                             namer, roster->cards[namer].group, ranks[at], name);
        namer = ranks[at];
    }
    *group = namer >= 0 ? roster->cards[namer].group : usual;
    for (int at = 0; at < count; at++)
        snprintf(roster->seats[ranks[at]].worker, RH_I_WORKER_SIZE, "%s-%d", *group, at);
    return RH_OK;
}

static rh_status settle_names(rh_world *world)
{
    rh_i_roster *roster = &world->roster;
    rh_world_info *info = &world->info;
    bool both = info->role == RH_ROLE_BOTH;
    rh_status status = name_group(roster, roster->storage, info->storage_ranks,
                                  both ? "worker" : "storage", &info->storage_group);
    if (status == RH_OK)
        status = name_group(roster, roster->compute, info->compute_ranks,
                            both ? "worker" : "compute", &info->compute_group);
    info->group = info->role == RH_ROLE_STORAGE ? info->storage_group : info->compute_group;
    info->worker = roster->seats[info->global_rank].worker;
    return status;
}

static int count_hosts(const rh_i_seat *seats, const int *ranks, int count)
{
    int hosts = 0;
    for (int at = 0; at < count; at++) {
        int earlier = at - 1;
        while (earlier >= 0 && seats[ranks[earlier]].host != seats[ranks[at]].host)
            earlier--;
        hosts += earlier < 0;
    }
    return hosts;
}

static void settle_hosts(rh_world *world)
{
    rh_i_roster *roster = &world->roster;
    rh_world_info *info = &world->info;
    const rh_i_card *cards = roster->cards, *own = &cards[info->global_rank];
    int sharers = 0;
    for (int rank = 0; rank < info->global_size; rank++) {
        int earlier = rank - 1;
        while (earlier >= 0 && strcmp(cards[earlier].host, cards[rank].host) != 0)
            earlier--;
        roster->seats[rank].host = earlier < 0 ? rank : roster->seats[earlier].host;
        if (strcmp(cards[rank].host, own->host) != 0)
            continue;
        sharers += cards[rank].first_core == own->first_core;
        info->local_size += cards[rank].role == own->role;
        info->local_rank += cards[rank].role == own->role && rank < info->global_rank;
    }
    roster->cores = own->cores > sharers && sharers > 0 ? own->cores / sharers : 1;
    info->host = own->host;
    info->storage_hosts = count_hosts(roster->seats, roster->storage, info->storage_ranks);
    info->compute_hosts = count_hosts(roster->seats, roster->compute, info->compute_ranks);
}

rh_status rh_i_roster_gather(rh_world *world)
{
    rh_i_roster *roster = &world->roster;
    size_t size = (size_t)world->info.global_size;
    roster->cards = rh_i_alloc(size, sizeof *roster->cards);
    roster->seats = rh_i_alloc(size, sizeof *roster->seats);
    roster->storage = rh_i_alloc(size, sizeof *roster->storage);
    roster->compute = rh_i_alloc(size, sizeof *roster->compute);
    rh_i_card card = {0};
    rh_status status = roster->cards && roster->seats && roster->storage && roster->compute
                           ? write_card(world, &card)
                           : RH_ERR_NOMEM;

    /* Programs launched together may have loaded different libraries. */
    rh_i_signature signature = {"rh_world_create", rh_version(), rh_i_hash_text(0, rh_version())};
    status = rh_i_all_gather(world->everyone, signature, status, &card, sizeof card, roster->cards);

    /* Every rank holds the same cards, and so comes to the same end. */
    if (status == RH_OK)
        status = settle_roles(world);
    if (status == RH_OK)
        status = settle_transport(world);
    if (status == RH_OK)
        status = settle_names(world);
    if (status == RH_OK)
        settle_hosts(world);
    return status;
}

void rh_i_roster_free(rh_i_roster *roster)
{
    free(roster->cards);
    free(roster->seats);
    free(roster->storage);
    free(roster->compute);
}

const int *rh_i_roster_peers(const rh_world *world)
{
    return world->info.role == RH_ROLE_STORAGE ? world->roster.storage : world->roster.compute;
}

const char *rh_world_worker(const rh_world *world, rh_role role, int rank)
{
    if (!world)
        return NULL;
    role = role == RH_ROLE_STORAGE || role == RH_ROLE_COMPUTE ? role : world->info.role;
    const rh_i_roster *roster = &world->roster;
    bool storage = role == RH_ROLE_STORAGE;
    if (rank < 0 || rank >= (storage ? world->info.storage_ranks : world->info.compute_ranks))
        return NULL;
    return roster->seats[storage ? roster->storage[rank] : roster->compute[rank]].worker;
}

int rh_i_world_cores(const rh_world *world)
{
    return world->roster.cores;
}

int rh_i_world_server_host(const rh_world *world, int server)
{
    return world->roster.seats[world->roster.storage[server]].host;
}
