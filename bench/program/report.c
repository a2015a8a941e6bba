#include "report.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/json.h"
#include "cli/common/number.h"

static double rounded(double value, int decimals)
{
    const double scale = pow(10, decimals);
    return round(value * scale) / scale;
}

static void print_graph_name(cli_json *json, const char *path)
{
    char *whole = realpath(path, NULL);
    const char *slash = strrchr(whole ? whole : path, '/');
    cli_json_string(json, "graph", slash ? slash + 1 : path);
    free(whole);
}

static void print_settings(cli_json *json, const cli_job *job)
{
    const bool shared = job->graph.share == RH_SHARE_HOST;
    cli_json_open(json, "settings", '{');
    cli_json_integer(json, "threads", job->threads);
    cli_json_integer(json, "prefetch", job->prefetch);
    cli_json_integer(json, "cache", (int64_t)job->cache_bytes);
    cli_json_integer(json, "storage_ranks", job->world.storage_ranks);
    cli_json_integer(json, "serving_threads", job->world.serving_threads);
    cli_json_string(json, "load", shared || job->graph.load == RH_LOAD_MAP ? "map" : "memory");
    cli_json_string(json, "share", shared ? "host" : "rank");
    cli_json_array(json, "replicate_structure", RH_BOOL, 0, NULL, &job->graph.replicate_structure);
    cli_json_close(json, '}');
}

static void print_json(const bench_label *label, const bench_figure *figure)
{
    char rate_name[32];
    snprintf(rate_name, sizeof rate_name, "%s_per_s", label->unit);
    cli_json json = {0};
    cli_json_open(&json, NULL, '{');
    cli_json_string(&json, "peer", label->peer);
    cli_json_string(&json, "version", rh_version());
    print_settings(&json, label->settings);
    cli_json_string(&json, "job", label->job);
    print_graph_name(&json, label->settings->path);
    cli_json_integer(&json, "batch", (int64_t)label->batch);
    cli_json_integer(&json, "ranks", figure->ranks);
    cli_json_integer(&json, "timed_batches", figure->timed_batches);
    cli_json_real(&json, "median_ms", rounded(figure->median_ms, 5));
    cli_json_real(&json, "p99_ms", rounded(figure->p99_ms, 5));
    cli_json_real(&json, "cpu_ms", rounded(figure->cpu_ms, 5));
    cli_json_integer(&json, rate_name, llround(figure->rate));
    cli_json_integer(&json, "mean_nodes", llround(figure->mean_nodes));
    cli_json_integer(&json, "mean_edges", llround(figure->mean_edges));
    cli_json_integer(&json, "peak_pss_mib", llround(figure->peak_pss_mib));
    cli_json_real(&json, "startup_s", rounded(figure->startup_seconds, 2));
    cli_json_integer(&json, "rank_peak_rss_mib", llround(figure->rank_peak_rss_mib));
    if (label->extra_name)
        cli_json_real(&json, label->extra_name, rounded(label->extra, 3));
    cli_json_integer(&json, "slowest_rank", figure->summary->slowest_rank);
    cli_json_string(&json, "slowest_host", figure->summary->slowest_host);
    cli_json_open(&json, "per_batch", '{');
    for (int i = 0; i < BENCH_COUNTERS; i++)
        cli_json_real(&json, rh_counter_name((rh_counter)i), rounded(figure->counters[i], 8));
    cli_json_close(&json, '}');
    cli_json_close(&json, '}');
}

static void print_counters(const bench_figure *figure)
{
    const rh_summary *summary = figure->summary;
    printf("  %-24s %14s %14s\n", "for each batch", "mean of ranks", "highest rank");
    for (int i = 0; i < BENCH_COUNTERS; i++) {
        const char *name = rh_counter_name((rh_counter)i);
        const int decimals = strstr(name, "seconds") ? 6 : 1;
        const double most = figure->highest_counters[i];
        if (most > 0)
            printf("  %-24s %14.*f %14.*f\n", name, decimals, figure->counters[i], decimals, most);
    }
    if (figure->ranks > 1)
        printf("  the others wait for rank %d on %s\n", summary->slowest_rank,
               summary->slowest_host);
}

static void print_text(const bench_label *label, const bench_figure *figure)
{
    printf("%s, batches of %zu on %d rank%s: %s %s/s\n", label->job, label->batch, figure->ranks,
           figure->ranks == 1 ? "" : "s", cli_format_count(llround(figure->rate)).text,
           label->unit);
    printf("  median %.4f ms and p99 %.4f ms over %s batches", figure->median_ms, figure->p99_ms,
           cli_format_count(figure->timed_batches).text);
    if (figure->mean_edges > 0)
        printf(" of %s nodes and %s edges", cli_format_count(llround(figure->mean_nodes)).text,
               cli_format_count(llround(figure->mean_edges)).text);
    printf("\n  start-up %.2f s; %.0f MiB over all ranks\n", figure->startup_seconds,
           figure->peak_pss_mib);
    if (label->extra_name)
        printf("  %s %g\n", label->extra_name, rounded(label->extra, 3));
    print_counters(figure);
}

void bench_report(const rh_world *world, const bench_timing *timing, const bench_label *label,
                  const bench_figure *figure)
{
    if (rh_world_describe(world)->rank != 0)
        return;
    (timing->json ? print_json : print_text)(label, figure);
    fflush(stdout);
}
