/* Learning who is in a world. */
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "world/coll/channel_state.h"

_Static_assert(MPI_MAX_PROCESSOR_NAME <= RH_I_HOST_SIZE, "a record holds any host's name");

/* By default a round is small enough to stay in cache, and grows with the servers so that the
 * messages to each stay large. */
enum { LEAST_ROUND = 1 << 20, ROUND_PER_SERVER = 256 << 10, MOST_ROUND = 64 << 20 };

static void describe_cores(rh_i_rank_info *record)
{
    /* Linux refuses a mask that is too small for its processors, and one set holds 1,024. */
    cpu_set_t mask[16];
    record->cores = 1;
    if (sched_getaffinity(0, sizeof mask, mask) != 0)
        return;
    record->cores = CPU_COUNT_S(sizeof mask, mask);
    while (!CPU_ISSET_S((size_t)record->first_core, sizeof mask, mask))
        record->first_core++;
}

static rh_status write_record(rh_world *world, rh_i_rank_info *record)
{
    const rh_world_options *options = &world->options;
    bool among_first = world->info.global_rank < options->storage_ranks;
    record->role = options->role == RH_ROLE_AUTO && among_first ? RH_ROLE_STORAGE : options->role;
    record->round_bytes = options->round_bytes;
    record->serving_threads = options->serving_threads;
    describe_cores(record);
    if (options->group && snprintf(record->group, sizeof record->group, "%s", options->group) >=
                              (int)sizeof record->group)
        return rh_i_fail(RH_ERR_LIMIT, "the group name '%s' is longer than %d bytes",
                         options->group, RH_I_GROUP_SIZE - 1);
    int length = 0;
    return rh_i_mpi(world, MPI_Get_processor_name(record->host, &length), "MPI_Get_processor_name");
}

static int first_with_role(const rh_world *world, rh_role role)
{
    for (int rank = 0; rank < world->info.global_size; rank++)
        if (world->topology.ranks[rank].role == role)
            return rank;
    return -1;
}

static rh_status settle_roles(rh_world *world)
{
    rh_world_info *info = &world->info;
    int both = first_with_role(world, RH_ROLE_BOTH);
    bool split = first_with_role(world, RH_ROLE_STORAGE) >= 0 ||
                 first_with_role(world, RH_ROLE_COMPUTE) >= 0;
    if (split && both >= 0)
        return rh_i_fail(RH_ERR_ARGUMENT, "rank %d joins with both roles, but others join with one",
                         both);

    for (int rank = 0; rank < info->global_size; rank++) {
        rh_i_rank_info *record = &world->topology.ranks[rank];
        if (record->role == RH_ROLE_AUTO)
            record->role = split ? RH_ROLE_COMPUTE : RH_ROLE_BOTH;
        if (record->role & RH_ROLE_STORAGE)
            world->topology.storage[record->rank = info->storage_ranks++] = rank;
        if (record->role & RH_ROLE_COMPUTE)
            world->topology.compute[record->rank = info->compute_ranks++] = rank;
    }
    if (info->storage_ranks == 0 || info->compute_ranks == 0)
        return rh_i_fail(RH_ERR_ARGUMENT, "no rank %s: all %d join as %s",
                         info->storage_ranks ? "computes" : "stores", info->global_size,
                         info->storage_ranks ? "storage" : "compute");
    info->role = world->topology.ranks[info->global_rank].role;
    info->rank = world->topology.ranks[info->global_rank].rank;
    info->size = info->role == RH_ROLE_STORAGE ? info->storage_ranks : info->compute_ranks;
    return RH_OK;
}

static rh_status settle_transport(rh_world *world)
{
    const rh_i_rank_info *records = world->topology.ranks;
    rh_world_info *info = &world->info;
    info->independent = info->role != RH_ROLE_BOTH || records[0].serving_threads > 0;
    size_t least = SIZE_MAX;
    for (int rank = 0; rank < info->global_size; rank++) {
        if (info->role == RH_ROLE_BOTH && (records[rank].serving_threads > 0) != info->independent)
            return rh_i_fail(RH_ERR_MISMATCH,
                             "rank 0 has %d serving threads and rank %d has %d: all ranks or none "
                             "must have one",
                             records[0].serving_threads, rank, records[rank].serving_threads);
        if (records[rank].round_bytes > 0)
            least = rh_i_min(least, records[rank].round_bytes);
    }
    size_t fitting = rh_i_max((size_t)info->storage_ranks * ROUND_PER_SERVER, LEAST_ROUND);
    world->round_bytes = least < SIZE_MAX ? least : rh_i_min(fitting, MOST_ROUND);
    return RH_OK;
}

/* One rank may name the group for its whole role. */
static rh_status name_group(rh_world *world, const int *ranks, int count, const char *usual,
                            const char **group)
{
    int namer = -1;
    for (int at = 0; at < count; at++) {
        const char *name = world->topology.ranks[ranks[at]].group;
        if (!*name)
            continue;
        if (namer >= 0 && strcmp(name, world->topology.ranks[namer].group) != 0)
            return rh_i_fail(RH_ERR_MISMATCH, "rank %d names its group '%s', but rank %d '%s'",
                             namer, world->topology.ranks[namer].group, ranks[at], name);
        namer = ranks[at];
    }
    *group = namer >= 0 ? world->topology.ranks[namer].group : usual;
    for (int at = 0; at < count; at++)
        snprintf(world->topology.ranks[ranks[at]].worker, RH_I_WORKER_SIZE, "%s-%d", *group, at);
    return RH_OK;
}

static rh_status settle_names(rh_world *world)
{
    rh_world_info *info = &world->info;
    bool both = info->role == RH_ROLE_BOTH;
    rh_status status = name_group(world, world->topology.storage, info->storage_ranks,
                                  both ? "worker" : "storage", &info->storage_group);
    if (status == RH_OK)
        status = name_group(world, world->topology.compute, info->compute_ranks,
                            both ? "worker" : "compute", &info->compute_group);
    info->group = info->role == RH_ROLE_STORAGE ? info->storage_group : info->compute_group;
    info->worker = world->topology.ranks[info->global_rank].worker;
    return status;
}

static void settle_hosts(rh_world *world)
{
    rh_world_info *info = &world->info;
    rh_i_rank_info *ranks = world->topology.ranks, *own = &ranks[info->global_rank];
    int sharers = 0;
    for (int rank = 0; rank < info->global_size; rank++) {
        rh_i_rank_info *next = &ranks[rank];
        /* Look back to the nearest rank of the same host and role. */
        int earlier = rank - 1;
        for (next->first_on_host = rank; earlier >= 0; earlier--) {
            if (strcmp(ranks[earlier].host, next->host) != 0)
                continue;
            next->first_on_host = ranks[earlier].first_on_host;
            if (ranks[earlier].role == next->role)
                break;
        }
        info->storage_hosts += earlier < 0 && next->role & RH_ROLE_STORAGE;
        info->compute_hosts += earlier < 0 && next->role & RH_ROLE_COMPUTE;
        if (strcmp(next->host, own->host) != 0)
            continue;
        sharers += next->first_core == own->first_core;
        info->local_size += next->role == own->role;
        info->local_rank += next->role == own->role && rank < info->global_rank;
    }
    world->topology.cores = own->cores > sharers && sharers > 0 ? own->cores / sharers : 1;
    info->host = own->host;
}

rh_status rh_i_topology_gather(rh_world *world)
{
    size_t size = (size_t)world->info.global_size;
    world->topology.ranks = rh_i_alloc(size, sizeof *world->topology.ranks);
    int *lists = world->topology.storage = rh_i_alloc(2 * size, sizeof *lists);
    world->topology.compute = lists ? lists + size : NULL;
    rh_i_rank_info record = {0};
    rh_status status = world->topology.ranks && lists ? write_record(world, &record) : RH_ERR_NOMEM;

    /* Programs launched together may have loaded different libraries. */
    rh_i_signature signature = {"rh_world_create", rh_version(), rh_i_hash_text(0, rh_version())};
    status = rh_i_all_gather(world->everyone, signature, status, &record, sizeof record,
                             world->topology.ranks);

    /* Every rank holds the same records, and so comes to the same end. */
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
