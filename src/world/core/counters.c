#include <math.h>
#include <stdlib.h>

#include "world/core/state.h"

/* Times are kept in whole nanoseconds, so that adding is one atomic step. */
static const double NANOSECONDS = 1e9;

const char *rh_counter_name(rh_counter counter)
{
    static const char *const names[RH_I_COUNTER_COUNT] = {
        [RH_COUNTER_SAMPLE_SECONDS] = "sample_seconds",
        [RH_COUNTER_GATHER_SECONDS] = "gather_seconds",
        [RH_COUNTER_TRANSFER_SECONDS] = "transfer_seconds",
        [RH_COUNTER_PEER_WAIT_SECONDS] = "peer_wait_seconds",
        [RH_COUNTER_TRAINER_WAIT_SECONDS] = "trainer_wait_seconds",
        [RH_COUNTER_LOCAL_ROWS] = "local_rows",
        [RH_COUNTER_CACHED_ROWS] = "cached_rows",
        [RH_COUNTER_REMOTE_ROWS] = "remote_rows",
        [RH_COUNTER_BYTES_SENT] = "bytes_sent",
        [RH_COUNTER_BYTES_RECEIVED] = "bytes_received",
        [RH_COUNTER_MESSAGES] = "messages",
        [RH_COUNTER_ROUNDS] = "rounds",
        [RH_COUNTER_HANDSHAKES] = "handshakes",
        [RH_COUNTER_BATCHES] = "batches",
    };
    return (unsigned)counter < RH_I_COUNTER_COUNT ? names[counter] : NULL;
}

void rh_i_count(rh_world *world, rh_counter counter, uint64_t amount)
{
    atomic_fetch_add_explicit(&world->counters[counter], amount, memory_order_relaxed);
}

void rh_i_count_seconds(rh_world *world, rh_counter counter, double seconds)
{
    rh_i_count(world, counter, seconds > 0 ? (uint64_t)(seconds * NANOSECONDS) : 0);
}

double rh_world_counter(const rh_world *world, rh_counter counter)
{
    if (!world || !rh_counter_name(counter))
        return 0;
    double total = (double)world->counters[counter];
    return counter <= RH_COUNTER_TRAINER_WAIT_SECONDS ? total / NANOSECONDS : total;
}

void rh_world_reset_counters(rh_world *world)
{
    for (int counter = 0; world && counter < RH_I_COUNTER_COUNT; counter++)
        world->counters[counter] = 0;
}

typedef struct tally {
    double values[RH_I_COUNTER_COUNT];
} tally;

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
    world->summary = (rh_summary){
        .counter_count = RH_I_COUNTER_COUNT,
        .slowest_rank = slowest,
        .slowest_host = world->topology.records[rh_i_topology_peers(world)[slowest]].host,
        .sum = world->sums,
        .max = world->maxima,
    };
}

rh_status rh_world_summarize(rh_world *world, const rh_summary **out)
{
    rh_status status = rh_i_world_check(world);
    if (status != RH_OK)
        return status;
    tally own;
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
