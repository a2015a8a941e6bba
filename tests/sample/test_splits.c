/* Link splits, in a data set whose masks are written out here. */
#include "sample/recipe.h"

/* A ring of 6 nodes, whose last two edges are held out, and one stored negative. */
enum { EDGES = 7 };
static const rh_id ends[2][EDGES] = {{0, 1, 2, 3, 4, 5, 0}, {1, 2, 3, 4, 5, 0, 3}};
static const float labels[EDGES] = {1, 1, 0, 0, 2, 3, 0};
static const int64_t times[EDGES] = {10, 11, 12, 13, 14, 15, 16};
static const bool blank[EDGES] = {0, 0, 0, 0, 0, 0, 1};

typedef struct split {
    const char *name;
    bool edges[EDGES];
    bool links[EDGES];
} split;

static const split splits[] = {{"train", {0, 0, 1, 1, 0, 0, 0}, {1, 1, 0, 0, 0, 0, 0}},
                               {"test", {1, 1, 1, 1, 0, 0, 0}, {0, 0, 0, 0, 1, 1, 1}}};

static recipe r;
static rh_loader_options options;
static rh_sample_on sample_on;

static void start(const char *name)
{
    recipe_init(&r, MAX_HOPS, -1);
    r.options.seed_kind = RH_EDGE;
    r.options.split = name;
    r.options.sample_on = sample_on;
    rh_loader_options_init(&options, sizeof options);
    options.sampler = &r.options;
    options.batch_size = 1;
}

/* Over all compute ranks. */
static void assert_counts(rh_graph *graph, int *counts, const bool *wanted, bool once)
{
    MPI_Allreduce(MPI_IN_PLACE, counts, EDGES, MPI_INT, MPI_SUM,
                  rh_world_comm(rh_graph_world(graph)));
    for (int edge = 0; edge < EDGES; edge++)
        ck_assert_int_eq(once ? counts[edge] : counts[edge] > 0, wanted[edge]);
}

static void check_epoch(rh_graph *graph, const split *taken, bool timed)
{
    start(taken->name);
    r.options.time_attr = timed ? "when" : NULL;
    rh_loader *loader = NULL;
    assert_ok(rh_loader_create(graph, &options, &loader));
    assert_ok(rh_loader_start(loader, 0, 0));
    int seeds[EDGES] = {0};
    int followed[EDGES] = {0};
    for (int64_t step = 0; step < rh_loader_steps(loader); step++) {
        rh_batch *batch = NULL;
        assert_ok(rh_loader_next(loader, &batch));
        const rh_batch_info *info = rh_batch_describe(batch);
        for (int64_t i = 0; i < edges_of(batch, NULL)->count; i++)
            followed[edges_of(batch, NULL)->e_id[i]]++;
        if (info->seed_count > 0) {
            rh_id edge = info->input_id[0];
            seeds[edge]++;
            for (int end = 0; end < 2; end++)
                ck_assert_int_eq(nodes_of(batch, NULL)->n_id[info->links->edge_label_index[end]],
                                 ends[end][edge]);
            ck_assert_float_eq(*(const float *)info->links->edge_label, labels[edge]);
            ck_assert(!timed || *(const int64_t *)info->seed_time == times[edge]);
        }
        rh_batch_release(&batch);
    }
    assert_ok(rh_loader_destroy(&loader));
    assert_counts(graph, seeds, taken->links, true);
    /* The training links end before the ring's training edges begin, so they reach none. */
    assert_counts(graph, followed, taken == splits ? (bool[EDGES]){0} : taken->edges, false);
}

static void check_node_seeds(rh_graph *graph, const split *taken)
{
    recipe_init(&r, 1, -1);
    r.options.split = taken->name;
    for (rh_id node = 0; node < 6; node++)
        recipe_add_node(&r, node);
    rh_batch *batch = recipe_sample(graph, &r);
    int followed[EDGES] = {0};
    for (int64_t i = 0; i < edges_of(batch, NULL)->count; i++)
        followed[edges_of(batch, NULL)->e_id[i]]++;
    rh_batch_release(&batch);
    assert_counts(graph, followed, taken->edges, false);
}

/* For each source, the targets that are drawn must be all that the split does not know of. */
static void check_strict_negatives(rh_graph *graph, const split *taken)
{
    enum { NODES = 6, DRAWS = 100 };
    start(taken->name);
    r.options.negatives = RH_NEGATIVES_TRIPLET;
    r.options.negative_ratio = DRAWS;
    r.options.strict_negatives = true;
    bool wanted[NODES][NODES];
    for (int source = 0; source < NODES; source++) {
        recipe_add_link(&r, source, 0);
        for (int target = 0; target < NODES; target++)
            wanted[source][target] = source != target;
    }
    for (int edge = 0; edge < EDGES; edge++)
        wanted[ends[0][edge]][ends[1][edge]] = !taken->edges[edge] && !taken->links[edge];

    rh_batch *batch = recipe_sample(graph, &r);
    const int64_t *drawn = rh_batch_describe(batch)->links->dst_neg_index;
    bool found[NODES][NODES] = {0};
    for (int i = 0; i < NODES * DRAWS; i++)
        found[i / DRAWS][nodes_of(batch, NULL)->n_id[drawn[i]]] = true;
    rh_batch_release(&batch);
    ck_assert_mem_eq(found, wanted, sizeof wanted);
}

#define assert_refused(name, change, status, text)                                                 \
    do {                                                                                           \
        rh_loader *loader = NULL;                                                                  \
        start(name);                                                                               \
        (void)(change);                                                                            \
        assert_fails(rh_loader_create(graph, &options, &loader), status, text);                    \
    } while (0)

static void check_all(rh_graph *graph, void *user)
{
    (void)user;
    for (int i = 0; i < 2; i++) {
        check_epoch(graph, &splits[i], false);
        check_node_seeds(graph, &splits[i]);
        check_strict_negatives(graph, &splits[i]);
    }
    check_epoch(graph, &splits[1], true);
    if (rh_world_describe(rh_graph_world(graph))->role == RH_ROLE_COMPUTE) {
        sample_on = RH_SAMPLE_ON_STORAGE;
        check_epoch(graph, &splits[0], false);
        check_epoch(graph, &splits[1], true);
        sample_on = RH_SAMPLE_ON_COMPUTE;
    }
    assert_refused(NULL, 0, RH_ERR_ARGUMENT, "set split to one of: ");
    assert_refused(NULL, r.options.hops = 0, RH_ERR_ARGUMENT, "cannot all be seeds");
    assert_refused("valid", 0, RH_ERR_NOT_FOUND, "no mask split-valid-edges");
    assert_refused("test", r.options.mask_attr = "split-blank", RH_ERR_ARGUMENT, "mask_attr");
    assert_refused("test", r.options.negatives = RH_NEGATIVES_TRIPLET, RH_ERR_ARGUMENT,
                   "link 6 of node__to__node is labelled 0");
    assert_refused("test", r.options.relation_attr = "when", RH_ERR_ARGUMENT,
                   "link 6 of node__to__node has no when");
    assert_refused("test", options.seed_label_attr = "when", RH_ERR_ARGUMENT, "has no when");
}

START_TEST(a_loader_takes_a_split_by_name)
{
    const named_array arrays[] = {
        {"edge_index", RH_INT64, EDGES, ends},
        {"node__to__node.when", RH_INT64, EDGES, times},
        {"node__to__node.split-train-edges", RH_BOOL, EDGES, splits[0].edges},
        {"node__to__node.split-train-links", RH_BOOL, EDGES, splits[0].links},
        {"node__to__node.split-test-edges", RH_BOOL, EDGES, splits[1].edges},
        {"node__to__node.split-test-links", RH_BOOL, EDGES, splits[1].links},
        {"node__to__node.split-label", RH_FLOAT32, EDGES, labels},
        {"node__to__node.split-time", RH_INT64, EDGES, times},
        {"node__to__node.split-blank", RH_BOOL, EDGES, blank},
        {0}};
    on_both_transports(write_arrays("ring", arrays, 3), check_all, NULL);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_loader_takes_a_split_by_name);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add_tests);
}
