/* Make each allocation and each HDF5 call fail in turn, on one rank of three.
 * Every point is tried in one layout, the collective one where it fits, and a sample in another.
 * RANKHOP_SWEEP, set to 3 x a test_layout + a rank, tries every point there instead. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "faults/inputs.h"
#include "faults/trial.h"
#include "loader/rig.h"

enum { SAMPLE_STRIDE = 11 };

static const rh_id ids[] = {3, 0, 17, 3, 8, 11};
static const rh_id targets[] = {1, 2, 5, 4, 0, 9};
enum { COUNT = RH_I_COUNT_OF(ids) };

static void look_up(trial *self)
{
    rig setup;
    rig_init(&setup, self->graph);
    float rows[2][COUNT][5] = {{{0}}};
    rh_fetch fetches[] = {{setup.attrs[0], ids, COUNT, rows[0]},
                          {setup.attrs[1], ids, COUNT, rows[1]}};
    if (asks(self, rh_lookup_many(fetches, 2)))
        note(self, rows, sizeof rows);

    rh_request *requests[2] = {NULL, NULL};
    rh_status status = RH_OK;
    for (int i = 0; i < 2 && !self->failed && status == RH_OK; i++)
        status = rh_lookup_begin(setup.attrs[i], targets, COUNT, rows[i], &requests[i]);
    rh_i_failure first;
    rh_i_failure_keep(&first, status);
    for (int i = 0; i < 2; i++) {
        status = requests[i] ? rh_wait(&requests[i]) : RH_OK;
        if (first.status == RH_OK)
            rh_i_failure_keep(&first, status);
    }
    if (asks(self, rh_i_failure_raise(&first)))
        note(self, rows, sizeof rows);
}

static void query(trial *self)
{
    rh_id results[4][2 * COUNT] = {{0}};
    bool found[COUNT];
    rh_id *sources = NULL;
    rh_id *edges = NULL;
    if (asks(self,
             rh_graph_in_neighbors(self->graph, NULL, ids, COUNT, results[0], &sources, &edges)))
        note(self, sources, (size_t)results[0][COUNT] * sizeof *sources);
    rh_free(sources);
    rh_free(edges);
    if (asks(self, rh_graph_edge_ends(self->graph, NULL, ids, COUNT, results[1], results[2])) &&
        asks(self, rh_graph_node_set(self->graph, "train", results[3])) &&
        asks(self, rh_graph_has_edges(self->graph, NULL, ids, targets, COUNT, found))) {
        note(self, results, sizeof results);
        note(self, found, sizeof found);
    }
}

static void translate_keys(trial *self)
{
    const rh_id users[] = {3, 0, 10, 3};
    rh_id found[RH_I_COUNT_OF(users)];
    char **keys = NULL;
    if (asks(self, rh_graph_ids_to_keys(self->graph, "user", users, RH_I_COUNT_OF(users), &keys)) &&
        asks(self, rh_graph_keys_to_ids(self->graph, "user", (const char *const *)keys,
                                        RH_I_COUNT_OF(users), found)))
        expect(self, memcmp(found, users, sizeof users) == 0);
    rh_free(keys);
}

static void sample_once(trial *self, const rig *setup)
{
    rh_sampler *sampler = NULL;
    rh_batch *batch = NULL;
    if (asks(self, rh_sampler_create(self->graph, &setup->sampler, &sampler)) &&
        asks(self, rh_sample(sampler, &setup->seeds, 1, &batch)))
        self->digest += rig_digest(setup, batch);
    rh_batch_release(&batch);
    rh_sampler_destroy(&sampler);
}

static void sample_nodes(trial *self)
{
    rig setup;
    rig_init(&setup, self->graph);
    rig_give(&setup, ids, NULL, COUNT);
    setup.sampler.time_attr = "time";
    setup.sampler.weight_attr = "edge_weight";
    setup.sampler.subgraph = RH_SUBGRAPH_BIDIRECTIONAL;
    setup.sampler.threads = 2;
    sample_once(self, &setup);
}

static void sample_links(trial *self)
{
    rig setup;
    rig_init(&setup, self->graph);
    rig_give(&setup, ids, targets, COUNT);
    setup.sampler.negatives = RH_NEGATIVES_BINARY;
    setup.sampler.negative_weight_attr = "score";
    setup.sampler.strict_negatives = true;
    setup.sampler.exclude_targets = true;
    setup.sampler.mask_attr = "edge_mask";
    setup.sampler.subgraph = RH_SUBGRAPH_INDUCED;
    sample_once(self, &setup);
}

static void sample_out_edges(trial *self)
{
    int64_t degrees[COUNT];
    if (asks(self, rh_graph_out_degrees(self->graph, NULL, ids, COUNT, degrees)))
        note(self, degrees, sizeof degrees);
    rig setup;
    rig_init(&setup, self->graph);
    rig_give(&setup, ids, NULL, COUNT);
    setup.sampler.direction = RH_DIRECTION_OUT;
    setup.sampler.hops = 1;
    setup.sampler.weight_attr = "edge_weight";
    sample_once(self, &setup);
}

/* The graph's only edge type is the labels, so there can be no hop. */
static void sample_anchors(trial *self)
{
    rig setup;
    rig_init(&setup, self->graph);
    rig_give(&setup, ids, NULL, COUNT);
    setup.sampler.positive_type = "node__to__node";
    setup.sampler.hops = setup.sampler.attr_count = 0;
    setup.sampler.disjoint = true;
    sample_once(self, &setup);
}

static void sample_by_pagerank(trial *self)
{
    rig setup;
    rig_init(&setup, self->graph);
    rig_give(&setup, ids, NULL, 2);
    setup.sampler.draw = RH_DRAW_PPR;
    setup.sampler.ppr_eps = 0.02;
    setup.sampler.hops = setup.sampler.attr_count = 1;
    sample_once(self, &setup);
}

static void sample_on_storage(trial *self)
{
    rig setup;
    rig_init(&setup, self->graph);
    rig_give(&setup, ids, NULL, COUNT);
    setup.sampler.sample_on = RH_SAMPLE_ON_STORAGE;
    sample_once(self, &setup);
}

/* Its failures are the builder's to report. */
static rh_status take_each_step(void *attr, rh_batch_builder *builder, const rh_seeds *seeds,
                                uint64_t key)
{
    (void)key;
    const rh_drawn *drawn = NULL;
    int64_t sources[COUNT], first[COUNT] = {0}, rows[COUNT];
    if (rh_batch_builder_draw(builder, NULL, seeds->ids, NULL, COUNT, 1, &drawn) != RH_OK)
        return RH_OK;
    size_t count = (size_t)drawn->count;
    rh_batch_builder_lookup(builder, attr, drawn->edge_ids, count, rows);
    rh_batch_builder_add_nodes(builder, NULL, drawn->neighbors, NULL, count, sources);
    return rh_batch_builder_add_edges(builder, NULL, sources, first, drawn->edge_ids, count);
}

static void sample_by_function(trial *self)
{
    rig setup;
    rig_init(&setup, self->graph);
    rig_give(&setup, ids, NULL, COUNT);
    const rh_attr **attr = &setup.attrs[1];
    if (!agrees(self,
                rh_graph_create_edge_attr(self->graph, NULL, "out", RH_INT64, 0, NULL, attr)) ||
        !asks(self, rh_attr_put(*attr, ids, COUNT, ids)))
        return;
    setup.sampler.hops = 0;
    setup.sampler.sample_fn = take_each_step;
    setup.sampler.sample_user = (void *)*attr;
    sample_once(self, &setup);
}

static void load_some(trial *self, const rig *setup)
{
    rh_loader *loader = NULL;
    if (agrees(self, rh_loader_create(self->graph, &setup->options, &loader)))
        (void)agrees(self, rh_loader_start(loader, 0, 0));
    for (int step = 0; step < 2; step++) {
        rh_batch *batch = NULL;
        if (agrees(self, rh_loader_next(loader, &batch)))
            self->digest += rig_digest(setup, batch);
        rh_batch_release(&batch);
    }
    expect(self, rh_loader_destroy(&loader) == RH_OK);
}

static void load_nodes(trial *self)
{
    rig setup;
    rig_init(&setup, self->graph);
    rig_give(&setup, ids, NULL, COUNT);
    setup.options.batch_size = 1;
    setup.options.cache_bytes = 100;
    load_some(self, &setup);
}

static void load_links(trial *self)
{
    rig setup;
    rig_init(&setup, self->graph);
    setup.sampler.seed_kind = RH_EDGE;
    setup.sampler.hops = 1;
    setup.sampler.attr_count = 1;
    setup.options.seed_set = "edge_mask";
    setup.options.seed_label_attr = "edge_attr";
    setup.options.batch_size = 2;
    setup.options.prefetch = 0;
    load_some(self, &setup);
}

static void load_graphs(trial *self)
{
    rig setup;
    rig_init(&setup, self->graph);
    setup.sampler.whole_graphs = true;
    setup.sampler.hops = 0;
    setup.options.dealing = RH_DEALING_GLOBAL;
    setup.options.max_nodes = 4;
    setup.options.balance = true;
    load_some(self, &setup);
}

/* The graph stays open, for the world's end to free. */
/* Only in the long form, as each trial syncs its files. */
static bool save_built(trial *self, rh_graph *graph)
{
    const rh_attr *out = NULL;
    return !getenv("RANKHOP_SWEEP") ||
           (agrees(self, rh_graph_save(graph, test_path("built"))) &&
            agrees(self, rh_graph_create_attr(graph, NULL, "out", RH_INT64, 0, NULL, &out)) &&
            agrees(self, rh_attr_store(out, test_path("built"), NULL, false)));
}

static void build(trial *self)
{
    rh_id own[] = {test_rank() + RANKS, test_rank()};
    rh_id sources[] = {0, (test_rank() + 1) % RANKS};
    rh_builder *builder = NULL;
    rh_status status = rh_builder_create(self->world, &builder);
    if (status == RH_OK)
        status = rh_builder_put_keys(builder, NULL, RH_INT64, own, 2);
    if (status == RH_OK)
        status = rh_builder_put_edges(builder, NULL, own, sources, 2);
    if (status == RH_OK)
        status = rh_builder_put_attr(builder, RH_EDGE, NULL, "mark", RH_INT64, 0, NULL, own, 2);
    if (status == RH_OK)
        status = rh_builder_put_set(builder, NULL, "train", sources, 2);
    rh_graph *graph = NULL;
    const rh_attr *mark = NULL;
    rh_id results[2][2 * RANKS] = {{0}};
    if (settle(self, status, false) && agrees(self, rh_builder_finish(builder, NULL, &graph)) &&
        asks(self, rh_graph_edge_attr(graph, NULL, "mark", &mark)) &&
        asks(self, rh_lookup(mark, targets, 4, results[0])) &&
        asks(self, rh_graph_node_set(graph, "train", results[1])) && save_built(self, graph))
        note(self, results, sizeof results);
    rh_builder_destroy(&builder);
}

static void partition(trial *self)
{
    const char *const options[][2] = {{"parts", "3"},       {"method", "stream"},
                                      {"undirected", NULL}, {"text-columns", "kind"},
                                      {"force", NULL},      {"edges", test_path("shards")}};
    rh_partition *job = NULL;
    rh_status status = rh_partition_create(&job);
    for (size_t i = 0; status == RH_OK && i < RH_I_COUNT_OF(options); i++)
        status = rh_partition_set(job, options[i][0], options[i][1]);
    if (settle(self, status, false))
        (void)agrees(self,
                     rh_partition_run_parallel(job, self->world, test_path("cut"), NULL, NULL));
    rh_partition_destroy(&job);
}

/* The folder must hold the whole file or nothing, and is left empty. */
static void save(trial *self, const rh_attr *attr, const char *name)
{
    const char *file = test_path("saved/%s", name);
    bool saved = agrees(self, rh_attr_save(attr, file));
    if (rh_world_describe(self->world)->rank != 0)
        return;
    struct stat found;
    expect(self, (stat(file, &found) == 0) == saved);
    if (saved) {
        note(self, &found.st_size, sizeof found.st_size);
        unlink(file);
    }
    expect(self, rmdir(test_path("saved")) == 0 && mkdir(test_path("saved"), 0777) == 0);
}

static void keep_results(trial *self)
{
    const rh_attr *attr = NULL;
    rh_id rows[COUNT];
    if (agrees(self, rh_graph_create_attr(self->graph, NULL, "out", RH_INT64, 0, NULL, &attr)) &&
        asks(self, rh_attr_put(attr, ids, COUNT, ids)) &&
        asks(self, rh_lookup(attr, ids, COUNT, rows)))
        expect(self, memcmp(rows, ids, sizeof ids) == 0);
    save(self, attr, "out.npy");
    save(self, attr, "out.h5");
    (void)agrees(self, rh_attr_drop(attr));
}

/* The optimiser stays, for the world's end to free. */
static void train(trial *self)
{
    const rh_attr *table = NULL;
    rh_optimizer *optimizer = NULL;
    rh_optimizer_options options;
    rh_optimizer_options_init(&options, sizeof options);
    options.method = RH_METHOD_ADAGRAD;
    float rows[COUNT][2] = {{1, 2}, {3, 4}}, scores[COUNT];
    rh_id found[3][COUNT];
    rh_queries queries = {rows[0], COUNT, targets, ids, 2};
    if (agrees(self, rh_embedding_create(self->graph, NULL, "table", 2, NULL, &table)) &&
        agrees(self, rh_attr_add(table, ids, COUNT, rows)) &&
        agrees(self, rh_optimizer_create(&table, 1, &options, &optimizer)) &&
        agrees(self,
               rh_optimizer_step(optimizer, &(rh_gradient){table, ids, COUNT, rows[0]}, 1, NULL)) &&
        asks(self, rh_attr_topk(table, &queries, 1, scores, found[0])) &&
        asks(self, rh_attr_rank(table, &queries, targets, found[1], found[2]))) {
        note(self, scores, sizeof scores);
        note(self, found, sizeof found);
    }
}

static void keep_checkpoint(trial *self)
{
    const rh_attr *table = NULL;
    rh_optimizer *optimizer = NULL;
    float rows[COUNT];
    if (agrees(self, rh_embedding_create(self->graph, NULL, "table", 1, NULL, &table)) &&
        agrees(self, rh_optimizer_create(&table, 1, NULL, &optimizer)) &&
        agrees(self, rh_optimizer_save(optimizer, test_path("checkpoint"), ids, sizeof ids)) &&
        agrees(self, rh_optimizer_load(optimizer, test_path("checkpoint"), NULL, NULL)) &&
        asks(self, rh_lookup(table, ids, COUNT, rows)))
        note(self, rows, sizeof rows);
}

static rh_status repeat_payload(void *user, const void *payload, size_t bytes, rh_answer *answer)
{
    (void)user;
    return rh_answer_append(answer, payload, bytes);
}

static void call_servers(trial *self)
{
    rh_reply *reply = NULL;
    if (asks(self, rh_world_serve(self->world)) &&
        asks(self, rh_call(self->world, RH_EVERY_SERVER, "repeat", ids, sizeof ids,
                           RH_DEFAULT_TIMEOUT, &reply))) {
        expect(self, rh_reply_count(reply) == rh_world_describe(self->world)->storage_ranks);
        for (int server = 0; server < rh_reply_count(reply); server++) {
            size_t bytes = 0;
            const void *answer = rh_reply_data(reply, server, &bytes);
            expect(self, bytes == sizeof ids && memcmp(answer, ids, bytes) == 0);
        }
    }
    rh_reply_release(&reply);
}

static void arm(const trial *self)
{
    if (test_rank() == self->victim)
        hooks_arm(self->kind, self->spared, NULL);
}

static void open_and_play(trial *self)
{
    const rh_world_info *info = rh_world_describe(self->world);
    self->together = rh_world_comm(self->world);
    self->shares = !info->independent;
    const char *folder = playing->frozen ? test_frozen_path(1) : graph_path;
    rh_status status = rh_graph_open(self->world, playing->whole_graphs ? graphs_path : folder,
                                     &self->loading, &self->graph);
    settle(self, status, info->role != RH_ROLE_COMPUTE);
    if (playing->play) {
        assert_ok(rh_world_register(self->world, "repeat", repeat_payload, NULL));
        arm(self);
    }
    if (info->role == RH_ROLE_STORAGE)
        settle(self, rh_world_serve(self->world), false);
    else if (!self->failed && playing->play)
        playing->play(self);
    else if (!self->failed && self->kind == HOOK_HDF5)
        look_up(self);
}

/* Returns whether the fault was reached. */
static bool run_trial(trial *self)
{
    resources before = hooks_resources();
    rh_world_options options;
    rh_world_options_init(&options, sizeof options);
    options.timeout = options.open_timeout = self->layout == LAYOUT_BLOCKING ? 0 : 60;
    options.storage_ranks = self->layout == LAYOUT_STORAGE;
    options.serving_threads = self->layout == LAYOUT_THREADS;
    rh_graph_options_init(&self->loading, sizeof self->loading);
    self->loading.load = playing->mapped ? RH_LOAD_MAP : RH_LOAD_MEMORY;
    self->loading.replicate_structure = playing->mapped;
    self->together = MPI_COMM_WORLD;

    if (!playing->play)
        arm(self);
    if (agrees(self, rh_world_create(MPI_COMM_WORLD, &options, &self->world)))
        open_and_play(self);
    expect(self, !self->world || rh_world_is_active(self->world) ||
                     rh_world_describe(self->world)->role == RH_ROLE_STORAGE);
    expect(self, rh_world_destroy(&self->world) == RH_OK);

    int outcome[] = {test_rank() == self->victim && hooks_disarm(), self->failed};
    resources after = hooks_resources();
    expect(self, after.blocks == before.blocks);
    expect(self, after.hdf5_ids == before.hdf5_ids);
    expect(self, after.communicators == before.communicators);
    expect(self, after.descriptors == before.descriptors || self->victim < 0);
    MPI_Allreduce(MPI_IN_PLACE, outcome, 2, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    self->failed = outcome[1];
    return outcome[0];
}

static bool fits(test_layout layout)
{
    return !(playing->unfit & 1U << layout);
}

/* Returns how many of the faults gave an error. */
static int sweep(test_layout layout, int victim, int64_t stride)
{
    if (!fits(layout))
        return 0;
    trial clean = {.layout = layout, .kind = playing->kind, .victim = -1};
    run_trial(&clean);
    expect(&clean, !clean.failed);

    int points = 0;
    int failures = 0;
    for (bool reached = true; reached; points += reached) {
        trial self = {layout, playing->kind, victim, points * stride, .failed = false};
        reached = run_trial(&self);
        /* A fault may be worked around, or fall in a batch that nobody takes. */
        expect(&self, self.failed ? reached : self.digest == clean.digest);
        failures += self.failed;
    }
    if (test_rank() == 0)
        printf("%s, layout %d, rank %d: %d faults, %d errors\n", playing->name, layout, victim,
               points, failures);
    expect(&clean, failures > 0 || points == 0 || layout != LAYOUT_COLLECTIVE);
    return failures;
}

static const scene scenes[] = {
    {"open", .kind = HOOK_ALLOCATION},
    {"open mapped", .kind = HOOK_ALLOCATION, .mapped = true},
    {"open by HDF5", .kind = HOOK_HDF5},
    {"lookup", look_up, .kind = HOOK_ALLOCATION},
    {"query", query, .kind = HOOK_ALLOCATION},
    {"sample nodes", sample_nodes, .kind = HOOK_ALLOCATION},
    {"sample links", sample_links, .kind = HOOK_ALLOCATION},
    {"load nodes", load_nodes, .kind = HOOK_ALLOCATION},
    {"load links", load_links, .kind = HOOK_ALLOCATION},
    {"build", build, HOOK_ALLOCATION, .unfit = 1U << LAYOUT_STORAGE},
    {"results", keep_results, HOOK_ALLOCATION, .writes = true},
    {"results by HDF5", keep_results, HOOK_HDF5, .writes = true},
    {"load graphs", load_graphs, HOOK_ALLOCATION, .whole_graphs = true},
    {"partition", partition, HOOK_ALLOCATION, .is_slow = true},
    {"open keyed", .kind = HOOK_ALLOCATION, .frozen = true},
    {"keys", translate_keys, HOOK_ALLOCATION, .frozen = true},
    {"call", call_servers, HOOK_ALLOCATION,
     .unfit = 1U << LAYOUT_COLLECTIVE | 1U << LAYOUT_BLOCKING},
    {"out-edges", sample_out_edges, .kind = HOOK_ALLOCATION},
    {"anchors", sample_anchors, .kind = HOOK_ALLOCATION},
    {"pagerank", sample_by_pagerank, .kind = HOOK_ALLOCATION},
    {"sample by function", sample_by_function, .kind = HOOK_ALLOCATION},
    {"sample on storage", sample_on_storage, HOOK_ALLOCATION, .unfit = ~(1U << LAYOUT_STORAGE)},
    {"train", train, .kind = HOOK_ALLOCATION},
    {"checkpoint", keep_checkpoint, HOOK_ALLOCATION, .writes = true},
};

START_TEST(every_rank_gets_the_error_and_nothing_leaks)
{
    playing = &scenes[_i];
    const char *chosen = getenv("RANKHOP_SWEEP");
    if (chosen) {
        int number = (int)strtol(chosen, NULL, 10);
        sweep((test_layout)(number / RANKS), number % RANKS, 1);
        return;
    }
    test_layout first = fits(LAYOUT_COLLECTIVE) ? LAYOUT_COLLECTIVE
                        : fits(LAYOUT_THREADS)  ? LAYOUT_THREADS
                                                : LAYOUT_STORAGE;
    if (first == LAYOUT_STORAGE)
        ck_assert_int_gt(sweep(first, 0, 1), 0); /* The rank that stores. */
    const int64_t stride = playing->is_slow ? SAMPLE_STRIDE : 1;
    ck_assert_int_gt(sweep(first, playing->writes ? 0 : 1, stride), 0);
    sweep(_i % 2 ? LAYOUT_THREADS : LAYOUT_STORAGE, _i % 4 == 2 ? 0 : 1, stride * SAMPLE_STRIDE);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_unchecked_fixture(tests, write_inputs, NULL);
    tcase_add_loop_test(tests, every_rank_gets_the_error_and_nothing_leaks, 0,
                        RH_I_COUNT_OF(scenes));
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add_tests);
}
