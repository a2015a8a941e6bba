#include "base/clock.h"
#include "world/core/state.h"
#include "world/core/trace.h"

/* Times are kept in whole nanoseconds, so that adding is one atomic step. */
static const double NANOSECONDS = 1e9;
static const double LONGEST_STAGE_SECONDS = 1e9;

static const char *const span_names[] = {
    [RH_COUNTER_SAMPLE_SECONDS] = "sample",
    [RH_COUNTER_GATHER_SECONDS] = "gather",
    [RH_COUNTER_TRANSFER_SECONDS] = "transfer",
    [RH_COUNTER_PEER_WAIT_SECONDS] = "peer_wait",
};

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
        [RH_COUNTER_SCANNED_EDGES] = "scanned_edges",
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
    /* The trainer's wait contains other spans, so the loader records it as a stage. */
    if (world->trace && counter < RH_COUNTER_TRAINER_WAIT_SECONDS)
        rh_i_trace_span(world, span_names[counter], rh_i_now() - seconds, false);
}

void rh_i_count_between_batches(rh_world *world, double seconds)
{
    world->between_batches += (uint64_t)(seconds * NANOSECONDS);
}

double rh_i_unreported_seconds(const rh_world *world)
{
    return world->reports_waits ? 0 : (double)world->between_batches / NANOSECONDS;
}

void rh_world_add_stage(rh_world *world, const char *name, double seconds, bool waited)
{
    if (!world || !(seconds > 0 && seconds < LONGEST_STAGE_SECONDS))
        return;
    if (waited) {
        rh_i_count(world, RH_COUNTER_PEER_WAIT_SECONDS, (uint64_t)(seconds * NANOSECONDS));
        world->reports_waits = true;
    }
    if (world->trace && name)
        rh_i_trace_span(world, name, rh_i_now() - seconds, true);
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
    if (!world)
        return;
    for (int counter = 0; counter < RH_I_COUNTER_COUNT; counter++)
        world->counters[counter] = 0;
    world->between_batches = 0;
}
