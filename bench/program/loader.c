#include <stdlib.h>

#include "bench.h"
#include "cli/common/graphs.h"
#include "cli/common/sampling.h"

typedef struct loader_bench {
    bench_settings settings;
    cli_sampling sampling;
    rh_loader_options options;
    rh_loader *loader;
    uint64_t epoch;
    bench_witness *witnesses; /* One for each of the sampler's attributes. */
} loader_bench;

static const cli_option seed_options[] = {
    {"seed-set", "NAME", cli_parse_text, offsetof(rh_loader_options, seed_set),
     "a node set, or for links a boolean edge attribute (default: train if there is such a set "
     "and no --seed-type; else every node or link of the seed type)"},
    {"seed-time-attr", "NAME", cli_parse_text, offsetof(rh_loader_options, seed_time_attr),
     "the attribute of the seed type that gives seed times"},
    {"dealing", "local|global", cli_parse_choice, offsetof(rh_loader_options, dealing),
     "how seeds reach ranks (default: local, and for whole graphs global)"},
    {"random-seed", "S", cli_parse_unsigned, offsetof(rh_loader_options, random_seed),
     "fixes every shuffle and draw (default: 0)"},
    {0},
};

static const cli_option graph_options[] = {
    {"max-nodes", "N", cli_parse_size, offsetof(rh_loader_options, max_nodes),
     "the most nodes in a batch (default: no limit)"},
    {"max-edges", "N", cli_parse_size, offsetof(rh_loader_options, max_edges),
     "the most edges in a batch (default: no limit)"},
    {"balance", NULL, cli_parse_switch, offsetof(rh_loader_options, balance),
     "share out each step's graphs so that ranks have nearly the same nodes"},
    {0},
};

/* --dealing does not offer it, so it can stand for no choice. */
static const rh_dealing UNSET = RH_DEALING_OWN;

static rh_status next_batch(loader_bench *self, rh_batch **out)
{
    rh_status status = rh_loader_next(self->loader, out);
    if (status != RH_OK || *out)
        return status;
    status = rh_loader_start(self->loader, ++self->epoch, 0);
    return status == RH_OK ? rh_loader_next(self->loader, out) : status;
}

static const rh_id *ids_of(const rh_batch *batch, const rh_type_info *type, int64_t *count)
{
    const rh_batch_nodes *nodes = NULL;
    const rh_batch_edges *edges = NULL;
    *count = 0;
    if (type->kind == RH_NODE && rh_batch_get_nodes(batch, type->name, &nodes) == RH_OK) {
        *count = nodes->count;
        return nodes->n_id;
    }
    if (type->kind == RH_EDGE && rh_batch_get_edges(batch, type->name, &edges) == RH_OK) {
        *count = edges->count;
        return edges->e_id;
    }
    return NULL;
}

static rh_status step(void *state, bench_size *total)
{
    loader_bench *self = state;
    rh_batch *batch = NULL;
    const rh_status status = next_batch(self, &batch);
    if (status != RH_OK)
        return status;
    const rh_schema *schema = rh_graph_schema(self->settings.graph);
    int64_t count = 0;
    total->items += rh_batch_describe(batch)->seed_count;
    for (int i = 0; i < rh_schema_type_count(schema); i++) {
        const rh_type_info *type = rh_schema_type(schema, i);
        ids_of(batch, type, &count);
        *(type->kind == RH_NODE ? &total->nodes : &total->edges) += count;
    }
    if (self->options.sampler->whole_graphs) /* The graphs are nodes too, of their own type. */
        total->nodes -= rh_batch_describe(batch)->seed_count;
    for (size_t i = 0; i < self->options.sampler->attr_count; i++) {
        const rh_id *ids = ids_of(batch, self->witnesses[i].attr->type, &count);
        bench_witness_keep(&self->witnesses[i], ids, rh_batch_rows(batch, i), (size_t)count);
    }
    rh_batch_release(&batch);
    return RH_OK;
}

/* Only whole batches are timed, as with the peers, unless the seeds do not fill one step. */
static rh_status start_loader(loader_bench *self, size_t batch)
{
    self->options.batch_size = batch;
    self->epoch = 0;
    for (int whole = 1; whole >= 0; whole--) {
        self->options.drop_last = whole;
        rh_status status = rh_loader_create(self->settings.graph, &self->options, &self->loader);
        if (status == RH_OK && rh_loader_steps(self->loader) > 0)
            return rh_loader_start(self->loader, 0, 0);
        if (status == RH_OK)
            status = rh_loader_destroy(&self->loader);
        if (status != RH_OK)
            return status;
    }
    return cli_fail(RH_ERR_RANGE, "there are no seeds");
}

static rh_status measure(void *user, size_t batch)
{
    loader_bench *self = user;
    const rh_sampler_options *sampler = self->options.sampler;
    self->witnesses = calloc(sampler->attr_count + 1, sizeof *self->witnesses);
    if (!self->witnesses)
        return cli_no_memory();
    rh_status status = start_loader(self, batch);
    for (size_t i = 0; status == RH_OK && i < sampler->attr_count; i++)
        status = bench_witness_init(&self->witnesses[i], sampler->attrs[i]);
    const int prefetch = self->options.prefetch;
    const bench_work work = {.step = step, .state = self, .ahead = prefetch ? prefetch + 1 : 0};
    const bench_label label = {
        .job = "loader", .unit = sampler->whole_graphs ? "graphs" : "seeds", .batch = batch};
    if (status == RH_OK)
        status = bench_run(&self->settings, &work, label, self->witnesses, sampler->attr_count);
    for (size_t i = 0; i < sampler->attr_count; i++)
        bench_witness_free(&self->witnesses[i]);
    free(self->witnesses);
    return status == RH_OK ? rh_loader_destroy(&self->loader) : status;
}

/* The peers' batches carry features and labels. */
static rh_status choose_usual_attrs(rh_graph *graph, cli_sampling *sampling)
{
    static const char *const names[] = {"x", "y"};
    const rh_schema *schema = rh_graph_schema(graph);
    const size_t candidates = 2 * (size_t)rh_schema_type_count(schema);
    rh_sampler_options *options = &sampling->options;
    free(sampling->attrs);
    options->attrs = sampling->attrs = calloc(candidates, sizeof *sampling->attrs);
    if (!sampling->attrs)
        return cli_no_memory();
    for (size_t i = 0; i < candidates; i++) {
        const char *type = rh_schema_type(schema, (int)(i / 2))->name;
        const rh_attr **next = &sampling->attrs[options->attr_count];
        options->attr_count += rh_graph_node_attr(graph, type, names[i % 2], next) == RH_OK;
    }
    return RH_OK;
}

static rh_status choose_all_attrs(rh_graph *graph, cli_sampling *sampling)
{
    free(sampling->attrs);
    const rh_status status =
        cli_graph_attrs(graph, &sampling->attrs, &sampling->options.attr_count);
    sampling->options.attrs = sampling->attrs;
    return status;
}

static void choose_seeds(const rh_schema *schema, loader_bench *self)
{
    const rh_set_info *set = NULL;
    const char *name = self->options.seed_set ? self->options.seed_set : "train";
    if (self->sampling.options.seed_type || rh_schema_find_set(schema, name, &set) != RH_OK)
        return;
    self->options.seed_set = name;
    self->sampling.options.seed_type = set->type->name;
}

static rh_status work(rh_graph *graph, void *user)
{
    loader_bench *self = user;
    cli_sampling *sampling = &self->sampling;
    self->settings.graph = graph;
    self->options.sampler = &sampling->options;
    self->options.shuffle = true;
    self->options.cache_bytes = self->settings.job.cache_bytes;
    self->options.prefetch = self->settings.job.prefetch;
    sampling->options.threads = self->settings.job.threads;
    choose_seeds(rh_graph_schema(graph), self);
    rh_status status = RH_OK;
    const bool whole =
        rh_schema_graph_ranges(rh_graph_schema(graph)) && !cli_sampling_has_fanout(sampling);
    sampling->options.whole_graphs = whole;
    if (self->options.dealing == UNSET)
        self->options.dealing = whole ? RH_DEALING_GLOBAL : RH_DEALING_LOCAL;
    if (!whole && !cli_sampling_has_fanout(sampling))
        status = cli_parse_integers(cli_sampling_options, "15,10,5", &sampling->fanout);
    if (status == RH_OK)
        status = cli_sampling_resolve(graph, sampling);
    if (status == RH_OK && !sampling->attr_names.items)
        status = (whole ? choose_all_attrs : choose_usual_attrs)(graph, sampling);
    if (status != RH_OK)
        return status;
    return bench_each_size(&self->settings.timing, BENCH_SEED_BATCHES, measure, self);
}

int bench_loader(int argc, char **argv)
{
    loader_bench self = {0};
    bench_settings *settings = &self.settings;
    bench_settings_init(settings);
    cli_sampling_init(&self.sampling);
    rh_loader_options_init(&self.options, sizeof self.options);
    self.options.dealing = UNSET;
    const cli_command command = {
        .name = "rankhop-bench loader",
        .synopsis = "DIR [OPTION]...",
        .summary =
            "Time every rank drawing shuffled batches from a loader.\n\n"
            "Unless told otherwise, the fan-out is 15,10,5 and batches carry the attributes\n"
            "x and y of every node type that has them. From a data set of whole graphs,\n"
            "batches are whole graphs with every attribute, unless there is a --fanout.",
        .groups = {{"Seeds", seed_options, &self.options},
                   {"Sampling", cli_sampling_options, &self.sampling},
                   {"Time", cli_time_options, &self.sampling},
                   {"Links", cli_link_options, &self.sampling},
                   {"Whole graphs", graph_options, &self.options},
                   {"Loader", cli_loader_options, &settings->job},
                   {"Timing", bench_timing_options, &settings->timing},
                   {"Checking", bench_check_options, settings},
                   CLI_JOB_GROUPS(&settings->job)},
        .operands = &settings->job.path,
    };
    const int exit_status = bench_main(settings, &command, argc, argv, work, &self);
    cli_sampling_free(&self.sampling);
    return exit_status;
}
