/* What takes all ranks to report: the summary of the counters, and the start of a trace. */
#include "world/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "world/coll/channel.h"
#include "world/core/state.h"
#include "world/core/trace.h"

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

rh_status rh_i_report_begin_trace(rh_world *world)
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
