#include "measure.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "cli/common/number.h"
#include "usage.h"

enum { MAX_STEPS = 1 << 20 };
static const double WARM_UP_SECONDS = 1;

const cli_option bench_timing_options[] = {
    {"batches", "LIST", cli_parse_integers, offsetof(bench_timing, batches),
     "batch sizes, each timed in turn (default: 256,4096,65536 rows, or 1024 seeds)"},
    {"seconds", "S", cli_parse_real, offsetof(bench_timing, seconds),
     "about how long to time each, after a warm-up of up to 1 s (default: 5)"},
    {"steps", "N", cli_parse_count, offsetof(bench_timing, steps),
     "time exactly N batches on each rank, so that the counts repeat"},
    {"launched", "TIME", cli_parse_real, offsetof(bench_timing, launched),
     "the Unix time from which start-up counts (default: the start of the process)"},
    {"json", NULL, cli_parse_switch, offsetof(bench_timing, json),
     "print each figure as one line of JSON"},
    {0},
};

/* What a rank tells the others once it has been timed. */
typedef struct rank_result {
    bench_size size;
    double seconds;
    double cpu_seconds; /* Of all this process's threads. */
    double startup_seconds;
    bench_usage usage;
    double counters[BENCH_COUNTERS]; /* For one step. Sharing them is not counted. */
} rank_result;

typedef struct run {
    rh_world *world;
    int ranks;
    bench_timing *timing;
    const bench_work *work;
    rank_result *results; /* One for each rank. */
    size_t steps;
    float *durations; /* Of each rank's steps, and then of this rank's again. */
} run;

void bench_timing_init(bench_timing *timing)
{
    *timing = (bench_timing){.seconds = 5, .launched = bench_start_time()};
}

void bench_sleep(double seconds)
{
    const struct timespec span = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    nanosleep(&span, NULL);
}

static rh_status take_steps(const bench_work *work, size_t steps, bench_size *size,
                            float *durations)
{
    rh_status status = RH_OK;
    double before = cli_now();
    for (size_t i = 0; i < steps && status == RH_OK; i++) {
        if (work->pause > 0) {
            bench_sleep(work->pause);
            before = cli_now();
        }
        status = work->step(work->state, size);
        const double after = cli_now();
        if (durations)
            durations[i] = (float)(after - before);
        before = after;
    }
    return status;
}

static rh_status share(const run *self, const rank_result *mine)
{
    return rh_world_all_gather(self->world, mine, sizeof *mine, RH_DEFAULT_TIMEOUT, self->results);
}

/* Ranks must take the same number of steps, so the warm-up's pace fixes it beforehand. */
static rh_status warm_up(run *self)
{
    const double wanted = fmin(WARM_UP_SECONDS, self->timing->seconds / 3);
    double spent = 0;
    for (size_t steps = 1;; steps *= 2) {
        rank_result mine = {.seconds = -cli_now()};
        rh_status status = take_steps(self->work, steps, &mine.size, NULL);
        mine.seconds += cli_now();
        if (status == RH_OK)
            status = share(self, &mine);
        if (status != RH_OK)
            return status;
        double slowest = 0;
        for (int rank = 0; rank < self->ranks; rank++)
            slowest = fmax(slowest, self->results[rank].seconds);
        spent += slowest;
        if (2 * spent >= wanted && steps > 2 * (size_t)self->work->ahead) {
            const double fitting = self->timing->seconds * (double)steps / slowest;
            self->steps = (size_t)fmin(fmax(ceil(fitting), 1), MAX_STEPS);
            return RH_OK;
        }
    }
}

static rh_status prepare(run *self)
{
    bench_timing *timing = self->timing;
    const rh_status status = take_steps(self->work, 1, &(bench_size){0}, NULL);
    if (timing->startup_seconds == 0)
        timing->startup_seconds = bench_unix_time() - timing->launched;
    self->steps = (size_t)timing->steps;
    return status == RH_OK && self->steps == 0 ? warm_up(self) : status;
}

static rh_status time_steps(const run *self)
{
    float *own = self->durations + (size_t)self->ranks * self->steps;
    rank_result mine = {.startup_seconds = self->timing->startup_seconds};
    rh_status status = rh_world_barrier(self->world, RH_DEFAULT_TIMEOUT);
    /* Batches made during the barrier would be had for nothing. */
    if (status == RH_OK)
        status = take_steps(self->work, (size_t)self->work->ahead, &(bench_size){0}, NULL);
    mine.cpu_seconds = -bench_cpu_seconds();
    rh_world_reset_counters(self->world);
    if (status == RH_OK)
        status = take_steps(self->work, self->steps, &mine.size, own);
    if (status != RH_OK)
        return status;
    mine.cpu_seconds += bench_cpu_seconds();
    for (int i = 0; i < BENCH_COUNTERS; i++)
        mine.counters[i] = rh_world_counter(self->world, (rh_counter)i) / (double)self->steps;
    for (size_t i = 0; i < self->steps; i++)
        mine.seconds += own[i];
    mine.usage = bench_own_usage();
    return share(self, &mine);
}

static int by_value(const void *left, const void *right)
{
    const float a = *(const float *)left;
    const float b = *(const float *)right;
    return (a > b) - (a < b);
}

static double percentile(const float *sorted, size_t count, double share_below)
{
    const double at = share_below * (double)(count - 1);
    const double low = sorted[(size_t)at];
    return low + (sorted[(size_t)ceil(at)] - low) * (at - floor(at));
}

static rh_status storage_pss(rh_world *world, double *mib)
{
    bench_usage usage = {0};
    const bool apart = rh_world_describe(world)->role == RH_ROLE_COMPUTE;
    const rh_status status = apart ? bench_server_usage(world, &usage) : RH_OK;
    *mib = usage.pss_mib;
    /* Servers that run another program do not say. */
    return status == RH_ERR_NOT_FOUND ? RH_OK : status;
}

static void sum_results(const run *self, bench_figure *figure)
{
    const size_t count = (size_t)self->ranks * self->steps;
    qsort(self->durations, count, sizeof *self->durations, by_value);
    figure->ranks = self->ranks;
    figure->timed_batches = (int64_t)count;
    figure->median_ms = 1e3 * percentile(self->durations, count, 0.5);
    figure->p99_ms = 1e3 * percentile(self->durations, count, 0.99);
    for (int rank = 0; rank < self->ranks; rank++) {
        const rank_result *result = &self->results[rank];
        figure->rate += (double)result->size.items / result->seconds;
        figure->cpu_ms += 1e3 * result->cpu_seconds / (double)count;
        figure->mean_nodes += (double)result->size.nodes / (double)count;
        figure->mean_edges += (double)result->size.edges / (double)count;
        figure->peak_pss_mib += result->usage.pss_mib;
        figure->rank_peak_rss_mib = fmax(figure->rank_peak_rss_mib, result->usage.peak_rss_mib);
        figure->startup_seconds = fmax(figure->startup_seconds, result->startup_seconds);
        for (int i = 0; i < BENCH_COUNTERS; i++) {
            figure->counters[i] += result->counters[i] / self->ranks;
            figure->highest_counters[i] = fmax(figure->highest_counters[i], result->counters[i]);
        }
    }
    figure->peak_pss_mib = fmax(figure->peak_pss_mib, self->timing->peak_pss_mib);
    self->timing->peak_pss_mib = figure->peak_pss_mib;
}

static rh_status make_figure(const run *self, bench_figure *figure)
{
    *figure = (bench_figure){0};
    const float *own = self->durations + (size_t)self->ranks * self->steps;
    rh_status status = rh_world_summarize(self->world, &figure->summary);
    if (status == RH_OK)
        status = storage_pss(self->world, &figure->peak_pss_mib);
    if (status == RH_OK)
        status = rh_world_all_gather(self->world, own, self->steps * sizeof *own,
                                     RH_DEFAULT_TIMEOUT, self->durations);
    if (status == RH_OK)
        sum_results(self, figure);
    return status;
}

rh_status bench_measure(rh_world *world, bench_timing *timing, const bench_work *work,
                        bench_figure *out)
{
    run self = {world, rh_world_describe(world)->size, timing, work, NULL, 0, NULL};
    self.results = calloc((size_t)self.ranks, sizeof *self.results);
    rh_status status = self.results ? prepare(&self) : cli_no_memory();
    if (status == RH_OK) {
        self.durations = calloc(self.steps, ((size_t)self.ranks + 1) * sizeof *self.durations);
        status = self.durations ? time_steps(&self) : cli_no_memory();
    }
    if (status == RH_OK)
        status = make_figure(&self, out);
    free(self.durations);
    free(self.results);
    return status;
}

rh_status bench_each_size(bench_timing *timing, const char *usual,
                          rh_status (*measure)(void *user, size_t size), void *user)
{
    cli_list *sizes = &timing->batches;
    rh_status status = RH_OK;
    if (sizes->count == 0)
        status = cli_parse_integers(bench_timing_options, usual, sizes);
    for (size_t i = 0; status == RH_OK && i < sizes->count; i++) {
        if (sizes->values[i] < 1)
            status = cli_misuse("--batches: a size is 1 or more, not %s", sizes->items[i]);
    }
    for (size_t i = 0; status == RH_OK && i < sizes->count; i++)
        status = measure(user, (size_t)sizes->values[i]);
    return status;
}
