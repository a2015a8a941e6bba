/* Timing a step that every compute rank repeats, in the way that harness.py times the peers. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "cli/common/list.h"
#include "util/random.h"

enum { BENCH_COUNTERS = RH_COUNTER_SCANNED_EDGES + 1 };

#define BENCH_ROW_BATCHES "256,4096,65536"
#define BENCH_SEED_BATCHES "1024"

/* How to time, and what has been seen so far. */
typedef struct bench_timing {
    cli_list batches;
    double seconds;
    int64_t steps;   /* If above 0, time so many steps, whatever they take. */
    double launched; /* Unix time. */
    bool json;
    double startup_seconds; /* From the launch to the end of the first step. */
    double peak_pss_mib;
} bench_timing;

extern const cli_option bench_timing_options[];
void bench_timing_init(bench_timing *timing);

/* Work done; items are the rows, seeds or calls that the rate counts. */
typedef struct bench_size {
    int64_t items;
    int64_t nodes;
    int64_t edges;
} bench_size;

typedef struct bench_work {
    /* Take one step, and add its size to total. */
    rh_status (*step)(void *state, bench_size *total);
    void *state;
    int ahead;    /* Steps that may be ready before they are asked for. */
    double pause; /* Seconds to sleep, untimed, before each step. */
} bench_work;

/* Over all the compute ranks. Means and counters are for one step of one rank. */
typedef struct bench_figure {
    int ranks;
    int64_t timed_batches;
    double median_ms;
    double p99_ms;
    double cpu_ms; /* The processor time of a compute rank's process. */
    double rate;   /* Items a second, summed over the ranks. */
    double mean_nodes;
    double mean_edges;
    double peak_pss_mib; /* Summed, with that of any storage ranks of this program. */
    double rank_peak_rss_mib;
    double startup_seconds;
    double counters[BENCH_COUNTERS];
    double highest_counters[BENCH_COUNTERS]; /* Of any one rank. */
    const rh_summary *summary; /* For the slowest rank; valid until the next measurement. */
} bench_figure;

/* Collective. */
rh_status bench_measure(rh_world *world, bench_timing *timing, const bench_work *work,
                        bench_figure *out);

/* Measure with each size in timing->batches, or in the list usual if none was given. */
rh_status bench_each_size(bench_timing *timing, const char *usual,
                          rh_status (*measure)(void *user, size_t size), void *user);

void bench_sleep(double seconds);

/* The next of a stream of random numbers below bound. */
static inline uint64_t bench_random_below(uint64_t *state, uint64_t bound)
{
    const uint64_t bits = rh_i_random_at(0, (*state)++);
    return (uint64_t)(__extension__(unsigned __int128) bits * bound >> 64);
}

#endif
