#include <stdlib.h>

#include "bench.h"
#include "ids.h"

enum { ROW_ALIGNMENT = 64, TRIES_FOR_A_REMOTE_ID = 1 << 16 };

typedef struct lookup_bench {
    bench_settings settings;
    const char *attr_name;
    bool remote;
    const rh_attr *attr;
    bench_ids ids;
    void *rows;
    bench_witness witness;
} lookup_bench;

static const cli_option lookup_options[] = {
    {"attr", "[TYPE.]NAME", cli_parse_text, offsetof(lookup_bench, attr_name),
     "the attribute to fetch (default: the widest of any node type)"},
    {"remote", NULL, cli_parse_switch, offsetof(lookup_bench, remote),
     "ask only for nodes that other ranks hold"},
    {0},
};

static rh_status step(void *state, bench_size *total)
{
    lookup_bench *self = state;
    const size_t count = self->ids.batch;
    const rh_id *ids = bench_ids_next(&self->ids);
    const rh_status status = rh_lookup(self->attr, ids, count, self->rows);
    bench_witness_keep(&self->witness, ids, self->rows, count);
    total->items += (int64_t)count;
    total->nodes += (int64_t)count;
    return status;
}

static bool is_held(const rh_graph *graph, const char *type, rh_id id)
{
    int part = 0;
    int count = 0;
    const int *held = rh_graph_held_parts(graph, &count);
    rh_graph_owners(graph, type, &id, 1, &part);
    while (count > 0 && held[count - 1] != part)
        count--;
    return count > 0;
}

static rh_status replace_held_ids(const rh_graph *graph, const rh_type_info *type, bench_ids *ids)
{
    if (type->kind != RH_NODE)
        return cli_misuse("--remote needs a node attribute");
    uint64_t random = 0;
    for (size_t i = 0; i < ids->count; i++) {
        for (int tries = 0; is_held(graph, type->name, ids->pool[i]); tries++) {
            if (tries == TRIES_FOR_A_REMOTE_ID)
                return cli_misuse("--remote: this rank holds all of %s", type->name);
            ids->pool[i] = (rh_id)bench_random_below(&random, (uint64_t)type->count);
        }
    }
    return RH_OK;
}

static rh_status prepare(lookup_bench *self, size_t batch)
{
    const rh_graph *graph = self->settings.graph;
    const rh_attr_info *info = rh_attr_describe(self->attr);
    size_t bytes = 0;
    if (__builtin_mul_overflow(batch, info->row_bytes + 1, &bytes) ||
        posix_memalign(&self->rows, ROW_ALIGNMENT, bytes) != 0)
        return cli_no_memory();
    const int rank = rh_world_describe(rh_graph_world(graph))->rank;
    rh_status status = bench_ids_draw(&self->ids, batch, info->type->count, rank);
    if (status == RH_OK && self->remote)
        status = replace_held_ids(graph, info->type, &self->ids);
    return status == RH_OK ? bench_witness_init(&self->witness, self->attr) : status;
}

static rh_status measure(void *user, size_t batch)
{
    lookup_bench *self = user;
    self->rows = NULL;
    self->ids = (bench_ids){0};
    self->witness = (bench_witness){0};
    const bench_work work = {.step = step, .state = self};
    const bench_label label = {
        .job = self->remote ? "lookup-remote" : "lookup", .unit = "rows", .batch = batch};
    rh_status status = prepare(self, batch);
    if (status == RH_OK)
        status = bench_run(&self->settings, &work, label, &self->witness, 1);
    bench_witness_free(&self->witness);
    free(self->ids.pool);
    free(self->rows);
    return status;
}

static rh_status find_widest(rh_graph *graph, const rh_attr **out)
{
    const rh_schema *schema = rh_graph_schema(graph);
    const rh_attr_info *widest = NULL;
    for (int type = 0; type < rh_schema_type_count(schema); type++) {
        const rh_attr_info *attr = NULL;
        for (int i = 0; (attr = rh_schema_attr(schema, type, i)); i++) {
            if (attr->type->kind == RH_NODE && (!widest || attr->row_bytes > widest->row_bytes))
                widest = attr;
        }
    }
    if (!widest)
        return cli_fail(RH_ERR_NOT_FOUND, "the graph has no node attribute to fetch");
    return rh_graph_node_attr(graph, widest->type->name, widest->name, out);
}

static rh_status work(rh_graph *graph, void *user)
{
    lookup_bench *self = user;
    self->settings.graph = graph;
    const rh_status status = self->attr_name
                                 ? rh_graph_find_attr(graph, self->attr_name, &self->attr)
                                 : find_widest(graph, &self->attr);
    if (status != RH_OK)
        return status;
    const rh_attr_info *info = rh_attr_describe(self->attr);
    if (info->type->count == 0)
        return cli_fail(RH_ERR_RANGE, "%s.%s has no rows", info->type->name, info->name);
    return bench_each_size(&self->settings.timing, BENCH_ROW_BATCHES, measure, self);
}

int bench_lookup(int argc, char **argv)
{
    lookup_bench self = {0};
    bench_settings *settings = &self.settings;
    bench_settings_init(settings);
    const cli_command command = {
        .name = "rankhop-bench lookup",
        .synopsis = "DIR [OPTION]...",
        .summary = "Time every rank fetching the rows of uniformly random ids at once.",
        .groups = {{"Rows", lookup_options, &self},
                   {"Timing", bench_timing_options, &settings->timing},
                   {"Checking", bench_check_options, settings},
                   CLI_JOB_GROUPS(&settings->job)},
        .operands = &settings->job.path,
    };
    return bench_main(settings, &command, argc, argv, work, &self);
}
