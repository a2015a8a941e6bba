/* Batches that visit a hub many times. Each equals the reference's, and the edges read for it stay
 * far below visits times degree. */
#include "sample/reference.h"

/* Node 0 has an edge from every other, and some parallel ones. */
enum { NODES = 3000, EDGES = 1500, VISITS = 24, HUB = 0 };

static recipe r;
static plain_graph *plain;

static double scanned_edges(rh_graph *graph)
{
    const rh_summary *summary = NULL;
    assert_ok(rh_world_summarize(rh_graph_world(graph), &summary));
    return summary->sum[RH_COUNTER_SCANNED_EDGES];
}

/* The edges read for each rank's batch, once indexes are built. */
static double checked_scan(rh_graph *graph)
{
    r.key = (uint64_t)test_rank();
    assert_recipe_matches(graph, plain, &r);
    double before = scanned_edges(graph);
    rh_batch *batch = recipe_sample(graph, &r);
    rh_batch_release(&batch);
    return (scanned_edges(graph) - before) / rh_world_describe(rh_graph_world(graph))->size;
}

/* With storage ranks, the counts are theirs, and only the batch is checked. */
#define assert_scans(graph, least, most)                                                           \
    do {                                                                                           \
        double scanned = checked_scan(graph);                                                      \
        if (rh_world_describe(rh_graph_world(graph))->role != RH_ROLE_COMPUTE)                     \
            ck_assert_msg(scanned >= (least) && scanned <= (most), "%g edges scanned", scanned);   \
    } while (0)

/* Links into the hub, some of them stored twice. */
static void seed_links(int64_t fanout)
{
    recipe_init(&r, 1, fanout);
    const plain_type *edges = plain_graph_type(plain, "node__to__node");
    for (int64_t i = 0; i < VISITS; i++)
        recipe_add_link(&r, edges->sources[edges->in_edges[i * i * i % NODES]], HUB);
    r.options.exclude_targets = r.options.disjoint = true;
}

static void seed_hub(size_t hops, int64_t fanout)
{
    recipe_init(&r, hops, fanout);
    for (int i = 0; i < VISITS; i++)
        recipe_add_node(&r, HUB);
    r.options.disjoint = true;
}

static void add_times(bool windowed)
{
    r.options.time_attr = "edge_time";
    recipe_set_time(&r, 14);
    r.window = 4;
    r.options.time_window = windowed ? &r.window : NULL;
    r.options.window_dtype = RH_FLOAT64;
}

static void check_exclusion(rh_graph *graph)
{
    for (int form = 0; form < 6; form++) {
        seed_links(4);
        if (form % 2)
            add_times(true);
        r.options.weight_attr = form / 2 == 1 ? "edge_weight" : NULL;
        r.options.mask_attr = form / 2 == 2 ? "edge_mask" : NULL;
        assert_scans(graph, 4 * VISITS, NODES / 3.0);
    }
    seed_links(4);
    add_times(true);
    r.options.temporal = RH_TEMPORAL_LAST;
    assert_scans(graph, 4 * VISITS, NODES / 3.0);
}

static void check_labor(rh_graph *graph)
{
    seed_hub(1, 4);
    r.options.draw = RH_DRAW_LABOR;
    assert_scans(graph, 4 * VISITS, 4 * VISITS);
    /* The window leaves a quarter of the edges, which are few enough to read. */
    seed_links(4);
    add_times(true);
    r.options.draw = RH_DRAW_LABOR;
    assert_scans(graph, NODES / 5.0 * VISITS, 1024 * VISITS);
}

/* Above a fan-out of 32 the draw is defined by a key for every edge, so each visit reads them once.
 */
static void check_weights(rh_graph *graph)
{
    seed_hub(1, 8);
    add_times(true);
    r.options.weight_attr = "edge_weight";
    r.options.replace = true;
    assert_scans(graph, 8 * VISITS, 8 * VISITS);
    seed_links(33);
    r.seeds.count = 4;
    r.options.weight_attr = "edge_weight";
    assert_scans(graph, 2 * NODES, 5 * NODES);
}

static void check_induced(rh_graph *graph)
{
    for (int form = 0; form < 4; form++) {
        if (form < 2)
            seed_hub(1, 2);
        else
            seed_links(2);
        r.seeds.count = VISITS / 2;
        r.options.disjoint = form != 1;
        if (form == 3)
            add_times(false);
        r.options.subgraph = RH_SUBGRAPH_INDUCED;
        recipe_add_attr(&r, graph, "edge_label");
        assert_scans(graph, VISITS, NODES / 2.0);
    }
}

static void check_edge_tests(rh_graph *graph)
{
    static rh_id sources[NODES], targets[NODES];
    static bool found[NODES], wanted[NODES];
    const plain_type *edges = plain_graph_type(plain, "node__to__node");
    for (rh_id node = 0; node < NODES; node++)
        sources[node] = node;
    for (int64_t i = 0; i < edges->offsets[HUB + 1]; i++)
        wanted[edges->sources[edges->in_edges[i]]] = true;
    assert_ok(rh_graph_has_edges(graph, NULL, sources, targets, 1, found));
    double before = scanned_edges(graph);
    assert_ok(rh_graph_has_edges(graph, NULL, sources, targets, NODES, found));
    ck_assert_double_le(scanned_edges(graph) - before, NODES * test_size());
    ck_assert_mem_eq(found, wanted, sizeof found);
}

static void check_all(rh_graph *graph, void *user)
{
    (void)user;
    check_exclusion(graph);
    check_labor(graph);
    check_weights(graph);
    check_induced(graph);
    check_edge_tests(graph);
}

START_TEST(a_visit_does_not_read_a_hub)
{
    plain = plain_graph_create(PLAIN_HUB, NODES, EDGES, 5);
    const char *path = test_path("hub");
    plain_graph_write(plain, path, 3, "random");
    on_both_transports(path, check_all, NULL);
    plain_graph_destroy(plain);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_visit_does_not_read_a_hub);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add_tests);
}
