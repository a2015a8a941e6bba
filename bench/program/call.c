#include "bench.h"
#include "cli/common/number.h"
#include "usage.h"

static const char HANDLER[] = "bench.empty";
static const double IDLE_SECONDS = 0.1;

static rh_status echo(void *user, const void *payload, size_t bytes, rh_answer *answer)
{
    (void)user;
    return rh_answer_append(answer, payload, bytes);
}

static rh_status offer_handlers(rh_world *world)
{
    const rh_status status = rh_world_register(world, HANDLER, echo, NULL);
    return status == RH_OK ? bench_offer_usage(world) : status;
}

/* With both roles, a rank calls its neighbour rather than itself. */
static rh_status step(void *state, bench_size *total)
{
    rh_world *world = state;
    const rh_world_info *info = rh_world_describe(world);
    total->items++;
    return rh_call(world, (info->rank + 1) % info->storage_ranks, HANDLER, NULL, 0,
                   RH_DEFAULT_TIMEOUT, NULL);
}

/* A server's mean use of a core, in per cent, while no rank asks it anything. */
static rh_status watch_idle_servers(rh_world *world, double seconds, double *percent)
{
    bench_usage before = {0};
    bench_usage after = {0};
    rh_status status = rh_world_barrier(world, RH_DEFAULT_TIMEOUT);
    const double start = cli_now();
    if (status == RH_OK)
        status = bench_server_usage(world, &before);
    if (status == RH_OK) {
        bench_sleep(seconds);
        status = bench_server_usage(world, &after);
    }
    const double offered = (cli_now() - start) * rh_world_describe(world)->storage_ranks;
    *percent = 100 * (after.cpu_seconds - before.cpu_seconds) / offered;
    return status;
}

static rh_status work(rh_graph *graph, void *user)
{
    bench_settings *settings = user;
    settings->graph = graph;
    rh_world *world = rh_graph_world(graph);
    if (!rh_world_describe(world)->independent)
        return cli_misuse("no rank serves: give --storage-ranks or --serving-threads");
    const bench_work busy = {.step = step, .state = world};
    const bench_work idle = {.step = step, .state = world, .pause = IDLE_SECONDS};
    bench_label label = {.job = "call-busy", .unit = "calls", .batch = 1};
    rh_status status = bench_run(settings, &busy, label, NULL, 0);
    label.job = "call-idle";
    label.extra_name = "idle_cpu_percent";
    if (status == RH_OK)
        status = watch_idle_servers(world, settings->timing.seconds, &label.extra);
    return status == RH_OK ? bench_run(settings, &idle, label, NULL, 0) : status;
}

int bench_call(int argc, char **argv)
{
    bench_settings settings;
    bench_settings_init(&settings);
    settings.job.prepare = offer_handlers;
    const cli_command command = {
        .name = "rankhop-bench call",
        .synopsis = "DIR --storage-ranks S [OPTION]...",
        .summary = "Time empty remote calls to busy and to idle servers.\n\n"
                   "Calls come back to back, and then each after 0.1 s of rest. In between, it\n"
                   "measures the share of a core that an idle server uses.",
        .groups = {{"Timing", bench_timing_options + 1 /* A call has no size. */, &settings.timing},
                   CLI_JOB_GROUPS(&settings.job)},
        .operands = &settings.job.path,
    };
    return bench_main(&settings, &command, argc, argv, work, &settings);
}
