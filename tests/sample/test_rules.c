/* The rules of sampling on graphs small enough to work out by eye, and on extreme ones. */
#include "sample/reference.h"

static recipe r;

#define assert_values(got, count, ...)                                                             \
    check_values(__LINE__, (got), (count), (const int64_t[]){__VA_ARGS__},                         \
                 sizeof((const int64_t[]){__VA_ARGS__}))

static void check_values(int line, const int64_t *got, int64_t count, const int64_t *wanted,
                         size_t bytes)
{
    ck_assert_msg((size_t)count * sizeof *got == bytes && memcmp(got, wanted, bytes) == 0,
                  "other values than on line %d", line);
}

/* The edges that the recipe draws, as a bit for each id. */
static uint64_t drawn_edges(rh_graph *graph, const char *type)
{
    rh_batch *batch = recipe_sample(graph, &r);
    const rh_batch_edges *edges = edges_of(batch, type);
    uint64_t bits = 0;
    for (int64_t i = 0; i < edges->count; i++)
        bits |= UINT64_C(1) << edges->e_id[i];
    rh_batch_release(&batch);
    return bits;
}

static void check_layout(rh_graph *graph, void *user)
{
    (void)user;
    recipe_init(&r, 3, -1);
    for (size_t i = 0; i < 3; i++)
        recipe_add_node(&r, (rh_id[]){0, 4, 0}[i]);
    rh_batch *batch = recipe_sample(graph, &r);
    const rh_batch_nodes *nodes = nodes_of(batch, NULL);
    const rh_batch_edges *edges = edges_of(batch, NULL);
    assert_values(nodes->n_id, nodes->count, 0, 4, 0, 3, 1);
    assert_values(nodes->num_sampled, 4, 3, 1, 1, 0);
    assert_values(edges->e_id, edges->count, 0, 2, 4, 0, 2, 4, 1, 3);
    assert_values(edges->edge_index, 2 * edges->count, 3, 0, 3, 3, 0, 3, 4, 0, /* Targets: */ 0, 0,
                  0, 2, 2, 2, 3, 4);
    assert_values(edges->num_sampled, 3, 6, 1, 1);
    rh_batch_release(&batch);
}

START_TEST(repeated_and_isolated_seeds_meet_loops_and_parallel_edges)
{
    static const int64_t ends[] = {3, 1, 0, 0, 3, /* Targets: */ 0, 3, 0, 1, 0};
    named_array arrays[] = {{"edge_index", RH_INT64, 5, ends}, {"y", RH_INT64, 5, ends}, {0}};
    on_both_transports(write_arrays("layout", arrays, 3), check_layout, NULL);
}
END_TEST

#define T ((INT64_C(1) << 53) + 2)

static void check_bounds(rh_graph *graph, void *name)
{
    recipe_init(&r, 1, -1);
    r.options.time_attr = name;
    recipe_add_node(&r, 0);
    recipe_set_time(&r, T);
    ck_assert_uint_eq(drawn_edges(graph, NULL), 0x1e);
    r.options.strict_time = true;
    ck_assert_uint_eq(drawn_edges(graph, NULL), 0x0c);
    r.options.time_window = &(int64_t){1};
    ck_assert_uint_eq(drawn_edges(graph, NULL), 0x04);
    r.options.strict_time = false;
    ck_assert_uint_eq(drawn_edges(graph, NULL), 0x16);
    r.options.temporal = RH_TEMPORAL_LAST;
    r.fanout[0] = 1;
    ck_assert_uint_eq(drawn_edges(graph, NULL), 0x10);

    /* As doubles, T + 1 would equal T or T + 2. */
    r.times[0] = (double)T;
    r.seeds.time_dtype = RH_FLOAT64;
    ck_assert_uint_eq(drawn_edges(graph, NULL), 0x10);
}

START_TEST(times_are_compared_exactly_under_both_bounds)
{
    static const int64_t ends[] = {1, 2, 3, 4, 5, /* Targets: */ 0, 0, 0, 0, 0};
    static const int64_t times[] = {0, T + 1, T, T - 1, T - 2, T};
    named_array arrays[] = {{"edge_index", RH_INT64, 5, ends},
                            {"edge_time", RH_INT64, 5, times + 1},
                            {"time", RH_INT64, 6, times},
                            {0}};
    const char *path = write_arrays("times", arrays, 3);
    on_both_transports(path, check_bounds, "edge_time");
    on_both_transports(path, check_bounds, "time");
}
END_TEST

static void check_star(rh_graph *graph, void *user)
{
    (void)user;
    for (int form = 0; form < 6; form++) {
        recipe_init(&r, 3, -1);
        r.options.disjoint = form % 2;
        r.options.subgraph = (rh_subgraph)(form / 2);
        recipe_add_link(&r, 0, 5);
        ck_assert_uint_eq(drawn_edges(graph, NULL), 0x3ff);
        r.options.exclude_targets = true;
        ck_assert_uint_eq(drawn_edges(graph, NULL), 0x3ff & ~0x210);
        r.options.mask_attr = "edge_open";
        ck_assert_uint_eq(drawn_edges(graph, NULL), 0x3ff & ~0x210 & ~0x42);
    }

    /* The fan-out is filled from the edges that remain. */
    recipe_init(&r, 1, 4);
    recipe_add_link(&r, 5, 0);
    r.options.exclude_targets = true;
    ck_assert_uint_eq(drawn_edges(graph, NULL), 0x0f);
}

START_TEST(excluded_and_masked_edges_appear_in_no_hop)
{
    static const int64_t ends[] = {1, 2, 3, 4, 5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5};
    static const bool open[] = {1, 0, 1, 1, 1, 1, 0, 1, 1, 1};
    named_array arrays[] = {
        {"edge_index", RH_INT64, 10, ends}, {"edge_open", RH_BOOL, 10, open}, {0}};
    on_both_transports(write_arrays("star", arrays, 3), check_star, NULL);
}
END_TEST

static void check_only_negative(rh_graph *graph, void *user)
{
    (void)user;
    recipe_init(&r, 1, 2);
    r.options.seed_type = "a__to__b";
    r.options.negatives = RH_NEGATIVES_BINARY;
    r.options.negative_ratio = 40;
    r.options.strict_negatives = true;
    recipe_add_link(&r, 2, 0);
    rh_batch *batch = recipe_sample(graph, &r);
    const rh_batch_links *links = rh_batch_describe(batch)->links;
    ck_assert_int_eq(links->count, 41);
    for (int i = 1; i < 41; i++) {
        ck_assert_int_eq(nodes_of(batch, "a")->n_id[links->edge_label_index[i]], 2);
        ck_assert_int_eq(nodes_of(batch, "b")->n_id[links->edge_label_index[41 + i]], 4);
    }
    rh_batch_release(&batch);

    r.options.negatives = RH_NEGATIVES_TRIPLET;
    batch = recipe_sample(graph, &r);
    for (int i = 0; i < 40; i++)
        ck_assert_int_eq(
            nodes_of(batch, "b")->n_id[rh_batch_describe(batch)->links->dst_neg_index[i]], 4);
    rh_batch_release(&batch);
    r.ids[0] = 1;
    assert_fails(recipe_try(graph, &r, &batch), RH_ERR_LIMIT, "no pair that is not an edge");
}

static void check_own_types(rh_graph *graph, void *user)
{
    (void)user;
    rh_batch *batch = NULL;
    recipe_init(&r, 1, -1);
    r.options.seed_type = "a__to__b";
    recipe_add_link(&r, 4, 2);
    assert_fails(recipe_try(graph, &r, &batch), RH_ERR_RANGE, "'a'");
    r.ids[0] = 2;
    r.targets[0] = 5;
    assert_fails(recipe_try(graph, &r, &batch), RH_ERR_RANGE, "'b'");
    r.targets[0] = 4;
    ck_assert_uint_eq(drawn_edges(graph, "a__to__b"), 1 << 4 | 1 << 9);

    /* The reverse type is known by its name. */
    r.targets[0] = 3;
    ck_assert_uint_eq(drawn_edges(graph, "b__rev_to__a"), 0xf << 10);
    r.options.exclude_targets = true;
    ck_assert_uint_eq(drawn_edges(graph, "b__rev_to__a"), 0x7 << 10);
    ck_assert_uint_eq(drawn_edges(graph, "a__to__b"), 1 << 3 | 1 << 8);
}

START_TEST(a_bipartite_graph_lacks_one_edge)
{
    int64_t ends[3][14];
    for (int i = 0; i < 14; i++) {
        ends[0][i] = ends[2][i] = i / 5;
        ends[1][i] = i % 5;
    }
    named_array arrays[] = {{"a__to__b.edge_index", RH_INT64, 14, ends[0]},
                            {"b__rev_to__a.edge_index", RH_INT64, 14, (int64_t *)ends + 14},
                            {0}};
    const char *path = write_arrays("bipartite", arrays, 3);
    on_both_transports(path, check_only_negative, NULL);
    on_both_transports(path, check_own_types, NULL);
}
END_TEST

/* Nothing but its direction says that b__back__a holds the reverses. */
static void check_unnamed_reverse(rh_graph *graph, void *user)
{
    (void)user;
    recipe_init(&r, 2, -1);
    r.options.seed_type = "a__to__b";
    r.options.exclude_targets = true;
    recipe_add_link(&r, 0, 1);
    ck_assert_uint_eq(drawn_edges(graph, "a__to__b"), 0x0d);
    ck_assert_uint_eq(drawn_edges(graph, "b__back__a"), 0x0f);
    r.options.subgraph = RH_SUBGRAPH_BIDIRECTIONAL;
    ck_assert_uint_eq(drawn_edges(graph, "a__to__b"), 0x0d);
    ck_assert_uint_eq(drawn_edges(graph, "b__back__a"), 0x0d);
}

START_TEST(adding_reverses_brings_back_no_excluded_link)
{
    static const int64_t ends[] = {0, 0, 1, 1, /* b: */ 0, 1, 0, 1, /* a again: */ 0, 0, 1, 1};
    named_array arrays[] = {{"a__to__b.edge_index", RH_INT64, 4, ends},
                            {"b__back__a.edge_index", RH_INT64, 4, ends + 4},
                            {0}};
    on_both_transports(write_arrays("unnamed", arrays, 2), check_unnamed_reverse, NULL);
}
END_TEST

static void keep_batch(rh_graph *graph, void *batch)
{
    recipe_init(&r, 2, 2);
    r.options.seed_type = "a";
    recipe_add_node(&r, 0);
    *(rh_batch **)batch = recipe_sample(graph, &r);
}

START_TEST(the_order_of_types_in_the_input_changes_nothing)
{
    static const char *const names[] = {"b__p__a.edge_index", "b__q__a.edge_index",
                                        "a__r__b.edge_index"};
    int64_t ends[2][100];
    for (int i = 0; i < 100; i++) {
        ends[0][i] = i % 10;
        ends[1][i] = i / 10;
    }
    rh_batch *batches[2];
    for (int turn = 0; turn < 2; turn++) {
        named_array arrays[4] = {{0}};
        for (int i = 0; i < 3; i++)
            arrays[i] = (named_array){names[turn ? 2 - i : i], RH_INT64, 100, ends};
        test_on_graph(&(test_setup){0}, write_arrays(turn ? "backward" : "forward", arrays, 2),
                      keep_batch, &batches[turn]);
    }
    for (const char *const *type = (const char *const[]){"a", "b", NULL}; *type; type++) {
        const rh_batch_nodes *first = nodes_of(batches[0], *type);
        const rh_batch_nodes *second = nodes_of(batches[1], *type);
        ck_assert_int_gt(first->count, 2);
        check_values(__LINE__, first->n_id, first->count, second->n_id,
                     (size_t)second->count * sizeof(rh_id));
    }
    rh_batch_release(&batches[0]);
    rh_batch_release(&batches[1]);
}
END_TEST

static void check_two_nodes(rh_graph *graph, void *user)
{
    (void)user;
    recipe_init(&r, 3, 2);
    recipe_add_node(&r, test_rank() % 2);
    ck_assert_uint_eq(drawn_edges(graph, NULL), 3);

    recipe_init(&r, 1, 2);
    for (int i = 0; i < 1000; i++)
        recipe_add_link(&r, 0, 1);
    r.options.negatives = RH_NEGATIVES_BINARY;
    r.options.strict_negatives = true;
    rh_batch *batch = NULL;
    assert_fails(recipe_try(graph, &r, &batch), RH_ERR_LIMIT, "strict_negatives");
}

START_TEST(a_complete_graph_of_two_nodes_lies_in_four_parts)
{
    named_array arrays[] = {{"edge_index", RH_INT64, 2, (int64_t[]){0, 1, 1, 0}}, {0}};
    on_both_transports(write_arrays("two", arrays, 4), check_two_nodes, NULL);
}
END_TEST

static void check_extreme_weights(rh_graph *graph, void *user)
{
    (void)user;
    for (int form = 0; form < 8; form++) {
        recipe_init(&r, 1, form < 4 ? 2 : -1);
        r.options.weight_attr = "edge_weight";
        r.options.replace = form % 2;
        r.options.disjoint = true;
        bool heavy = form / 2 % 2;
        for (int i = 0; i < 50; i++)
            recipe_add_node(&r, heavy);
        ck_assert_uint_eq(drawn_edges(graph, NULL), !heavy ? 0x0d : form < 4 ? 0x70 : 0xf0);
    }
}

START_TEST(weights_may_be_zero_tiny_or_huge)
{
    static const int64_t ends[] = {2, 3, 4, 5, 2, 3, 4, 5, /* Targets: */ 0, 0, 0, 0, 1, 1, 1, 1};
    static const double weights[] = {5e-324, 0, 5e-324, 5e-324, 1e308, 1e308, 1e308, 1e-308};
    named_array arrays[] = {
        {"edge_index", RH_INT64, 8, ends}, {"edge_weight", RH_FLOAT64, 8, weights}, {0}};
    on_both_transports(write_arrays("weights", arrays, 2), check_extreme_weights, NULL);
}
END_TEST

static void check_hub(rh_graph *graph, void *user)
{
    const int64_t *sources = user;
    recipe_init(&r, 2, -1);
    recipe_add_node(&r, 0);
    recipe_add_attr(&r, graph, "edge_source");
    rh_batch *batch = recipe_sample(graph, &r);
    const rh_batch_edges *edges = edges_of(batch, NULL);
    const rh_batch_nodes *nodes = nodes_of(batch, NULL);
    const int64_t *rows = rh_batch_rows(batch, 0);
    assert_values(nodes->num_sampled, 3, 1, 100000, 0);
    int64_t right = 0;
    for (int64_t i = 0; i < edges->count; i++)
        right += edges->e_id[i] == i && edges->edge_index[i] == i + 1 &&
                 edges->edge_index[edges->count + i] == 0 && nodes->n_id[i + 1] == sources[i] &&
                 rows[i] == sources[i];
    ck_assert_int_eq(right, 100000);
    rh_batch_release(&batch);
}

START_TEST(a_hub_gives_all_its_neighbours)
{
    static int64_t ends[200000];
    for (int64_t i = 0; i < 100000; i++)
        ends[i] = 1 + i * 7 % 100000;
    named_array arrays[] = {
        {"edge_index", RH_INT64, 100000, ends}, {"edge_source", RH_INT64, 100000, ends}, {0}};
    const char *path = write_arrays("hub", arrays, 3);
    on_both_transports(path, check_hub, ends);
    test_on_graph(&(test_setup){.round_bytes = 1 << 16}, path, check_hub, ends);
}
END_TEST

/* Enough nodes in a frontier for several threads to share, or so few that one rank has them all. */
static void check_sizes(rh_graph *graph, void *plain)
{
    for (int form = 0; form < 4; form++) {
        recipe_init(&r, 1, 2);
        r.options.threads = 1 + form;
        r.options.weight_attr = form % 2 ? "edge_weight" : NULL;
        r.options.time_attr = form / 2 ? "time" : NULL;
        r.options.replace = form == 3;
        for (rh_id i = 0; i < MAX_SEEDS; i++)
            recipe_add_node(&r, i % 1200);
        assert_recipe_matches(graph, plain, &r);
    }
    recipe_init(&r, 3, 3);
    recipe_add_node(&r, 1500);
    assert_recipe_matches(graph, plain, &r);
}

static void check_tiny_rounds(rh_graph *graph, void *plain)
{
    recipe_init(&r, 2, 2);
    recipe_add_attr(&r, graph, "x");
    recipe_add_attr(&r, graph, "edge_attr");
    for (rh_id i = 0; i < (rh_id[]){5, 1, 0}[test_rank() % 3]; i++)
        recipe_add_node(&r, 1300 + i);
    assert_recipe_matches(graph, plain, &r);
}

START_TEST(threads_and_round_caps_change_nothing)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, 2400, 12000, 5);
    const char *path = test_path("sizes");
    plain_graph_write(plain, path, 2, "range");
    on_both_transports(path, check_sizes, plain);
    for (int layout = 0; layout < LAYOUT_COUNT; layout++)
        test_on_graph(&(test_setup){.layout = (test_layout)layout, .round_bytes = 16}, path,
                      check_tiny_rounds, plain);
    plain_graph_destroy(plain);
}
END_TEST

START_TEST(a_batch_outlives_its_world)
{
    named_array arrays[] = {{"edge_index", RH_INT64, 2, (int64_t[]){0, 1, 1, 2}}, {0}};
    const char *path = write_arrays("path", arrays, 2);
    rh_world *world = test_world_create(&(test_setup){0});
    rh_graph *graph = NULL;
    rh_sampler *sampler = NULL;
    rh_batch *batches[20];
    recipe_init(&r, 2, 1);
    recipe_add_node(&r, 2);
    assert_ok(rh_graph_open(world, path, NULL, &graph));
    assert_ok(rh_sampler_create(graph, &r.options, &sampler));
    assert_ok(rh_graph_close(&graph));
    for (int i = 0; i < 20; i++)
        assert_ok(rh_sample(sampler, &r.seeds, 0, &batches[i]));
    for (int i = 1; i < 20; i++)
        rh_batch_release(&batches[i]);
    assert_ok(rh_world_destroy(&world));

    assert_values(nodes_of(*batches, "node")->n_id, 3, 2, 1, 0);
    ck_assert_str_eq(rh_batch_describe(*batches)->seed_type, "node");
    const rh_batch_edges *edges = NULL;
    assert_fails(rh_batch_get_edges(*batches, "node", &edges), RH_ERR_NOT_FOUND, "node__to__node");
    rh_batch_release(batches);
    rh_batch_release(batches);
    ck_assert_ptr_null(*batches);
}
END_TEST

static double total(rh_graph *graph, rh_counter counter)
{
    double value = rh_world_counter(rh_graph_world(graph), counter);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

static void count_traffic(rh_graph *graph, void *user)
{
    const test_setup *setup = user;
    recipe_init(&r, 3, 3);
    r.options.seed_type = "user";
    for (rh_id i = 0; i < 100; i++)
        recipe_add_node(&r, 7 * i);
    rh_sampler *sampler = NULL;
    rh_batch *batch = NULL;
    assert_ok(rh_sampler_create(graph, &r.options, &sampler));
    assert_ok(rh_sample(sampler, &r.seeds, 0, &batch)); /* Buffers grow. */
    rh_batch_release(&batch);
    rh_world_reset_counters(rh_graph_world(graph));
    assert_ok(rh_sample(sampler, &r.seeds, 0, &batch));

    /* Whatever the number of edge types, a hop is a round out and a round back. */
    bool alone = setup->replicate_structure || test_size() == 1;
    ck_assert_double_eq(total(graph, RH_COUNTER_ROUNDS), alone ? 0 : 6 * test_size());
    ck_assert_double_le(total(graph, RH_COUNTER_HANDSHAKES), (alone ? 1 : 7) * test_size());

    /* A node asked about costs 8 bytes and so does an edge; each request adds a header. */
    double most = 0;
    const rh_type_info *type = NULL;
    for (int i = 0; (type = rh_schema_type(rh_graph_schema(graph), i)); i++) {
        if (type->kind == RH_NODE)
            continue;
        const rh_batch_nodes *targets =
            nodes_of(batch, rh_schema_type(rh_graph_schema(graph), type->target)->name);
        int64_t asked = targets->count - targets->num_sampled[3];
        most += 8.0 * (double)(edges_of(batch, type->name)->count + asked) + 3 * 2 * 128;
    }
    ck_assert_double_le(total(graph, RH_COUNTER_BYTES_SENT), alone ? 0 : 0.75 * most * test_size());
    rh_batch_release(&batch);
    rh_sampler_destroy(&sampler);
}

START_TEST(one_exchange_a_hop_serves_every_edge_type)
{
    plain_graph *plain = plain_graph_create(PLAIN_HETERO, 1000, 6000, 2);
    const char *path = test_path("traffic");
    plain_graph_write(plain, path, 3, "random");
    plain_graph_destroy(plain);
    for (int replicate = 0; replicate < 2; replicate++) {
        test_setup setup = {.replicate_structure = replicate};
        test_on_graph(&setup, path, count_traffic, &setup);
    }
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, repeated_and_isolated_seeds_meet_loops_and_parallel_edges);
    tcase_add_test(tests, times_are_compared_exactly_under_both_bounds);
    tcase_add_test(tests, excluded_and_masked_edges_appear_in_no_hop);
    tcase_add_test(tests, a_bipartite_graph_lacks_one_edge);
    tcase_add_test(tests, adding_reverses_brings_back_no_excluded_link);
    tcase_add_test(tests, the_order_of_types_in_the_input_changes_nothing);
    tcase_add_test(tests, a_complete_graph_of_two_nodes_lies_in_four_parts);
    tcase_add_test(tests, weights_may_be_zero_tiny_or_huge);
    tcase_add_test(tests, a_hub_gives_all_its_neighbours);
    tcase_add_test(tests, threads_and_round_caps_change_nothing);
    tcase_add_test(tests, a_batch_outlives_its_world);
    tcase_add_test(tests, one_exchange_a_hop_serves_every_edge_type);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "1 3", add_tests);
}
