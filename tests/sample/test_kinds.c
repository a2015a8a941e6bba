/* Out-edges, anchors and personalised PageRank: what test_properties.c cannot draw at random. */
#include <math.h>
#include <stdlib.h>

#include "sample/reference.h"

static const char BUYS[] = "user__buys__item", SKIPS[] = "user__skips__item";
static const char REV_BUYS[] = "item__rev_buys__user", FOLLOWS[] = "user__follows__user";

static recipe r;
static plain_graph *plain;

static double scanned_edges(rh_graph *graph)
{
    const rh_summary *summary = NULL;
    assert_ok(rh_world_summarize(rh_graph_world(graph), &summary));
    return summary->sum[RH_COUNTER_SCANNED_EDGES];
}

/* A failure is shared where calls are collective, and is otherwise that of the rank at fault. */
static void assert_last_rank_fails(rh_graph *graph, rh_status got, rh_status wanted)
{
    const rh_world_info *info = rh_world_describe(rh_graph_world(graph));
    ck_assert_int_eq(got, !info->independent || info->rank == info->size - 1 ? wanted : RH_OK);
}

static bool is_last_rank(rh_graph *graph)
{
    const rh_world_info *info = rh_world_describe(rh_graph_world(graph));
    return info->rank == info->size - 1;
}

static void check_out_queries(rh_graph *graph, void *user)
{
    (void)user;
    for (int i = plain->node_type_count; i < plain->type_count; i++) {
        const plain_type *type = &plain->types[i];
        size_t count = (size_t)plain->types[type->source].count;
        plain_type out;
        plain_type_reverse(type, (int64_t)count, &out);
        int64_t *ids = calloc(3 * count + 1, sizeof *ids);
        int64_t *degrees = ids + count, *offsets = degrees + count;
        for (size_t node = 0; node < count; node++)
            ids[node] = (rh_id)node;

        rh_id stranger = is_last_rank(graph) ? (rh_id)count : 0;
        assert_last_rank_fails(
            graph, rh_graph_out_degrees(graph, type->name, &stranger, 1, degrees), RH_ERR_RANGE);
        rh_id *targets = NULL, *edges = NULL;
        assert_ok(rh_graph_out_degrees(graph, type->name, ids, count, degrees));
        assert_ok(rh_graph_out_neighbors(graph, type->name, ids, count, offsets, &targets, &edges));
        bool same = memcmp(offsets, out.offsets, (count + 1) * sizeof *offsets) == 0;
        for (size_t node = 0; node < count; node++)
            same &= degrees[node] == offsets[node + 1] - offsets[node];
        for (int64_t at = 0; same && at < type->count; at++)
            same = edges[at] == out.in_edges[at] && targets[at] == type->targets[edges[at]];
        ck_assert_msg(same, "the out-edges of %s", type->name);
        rh_free(targets);
        rh_free(edges);
        free(ids);
        free(out.offsets);
        free(out.in_edges);
    }
    int64_t degree = 0;
    const char *name = is_last_rank(graph) ? "none" : BUYS;
    assert_last_rank_fails(graph, rh_graph_out_degrees(graph, name, (rh_id[]){0}, 1, &degree),
                           RH_ERR_NOT_FOUND);
}

/* Between two parts, there are more edges than fit in a block or in a round. */
START_TEST(out_edges_are_the_stored_edges_by_source)
{
    plain = plain_graph_create(PLAIN_HETERO, 500, 20000, 3);
    const char *path = test_path("transposed-%d", _i);
    plain_graph_write(plain, path, _i == 0 ? 2 : 5, "random");
    for (int layout = 0; layout < LAYOUT_COUNT; layout++) {
        test_setup setup = {(test_layout)layout, .storage_ranks = test_size() - 1,
                            .round_bytes = _i == 0 ? 4096 : 0, .replicate_structure = _i == 1};
        if (layout != LAYOUT_BLOCKING)
            test_on_graph(&setup, path, check_out_queries, NULL);
    }
    plain_graph_destroy(plain);
}
END_TEST

static void seed_anchors(size_t hops)
{
    recipe_init(&r, hops, 2);
    for (rh_id i = 0; i < 6; i++)
        recipe_add_node(&r, (i % 5 * 7 + test_rank()) % 60);
    r.options.positive_type = BUYS;
    r.options.negative_type = SKIPS;
    r.key = (uint64_t)test_rank();
}

static void check_anchors(rh_graph *graph)
{
    for (int form = 0; form < 8; form++) {
        seed_anchors(form == 7 ? 0 : form == 6 ? 1 : 2);
        r.options.max_positives = (size_t)form % 3;
        r.options.max_negatives = (size_t)form % 4;
        r.options.subgraph = form % 3 == 1 ? RH_SUBGRAPH_INDUCED : RH_SUBGRAPH_DIRECTIONAL;
        r.options.direction = form == 3 ? RH_DIRECTION_OUT : RH_DIRECTION_IN;
        r.options.time_attr = form == 4 ? "time" : NULL;
        r.options.mask_attr = form == 5 ? "edge_mask" : NULL;
        r.options.draw = form == 6 ? RH_DRAW_PPR : RH_DRAW_INDEPENDENT;
        recipe_add_attr(&r, graph, "item.x");
        assert_recipe_matches(graph, plain, &r);
    }

    seed_anchors(2);
    r.options.subgraph = RH_SUBGRAPH_BIDIRECTIONAL;
    rh_batch *batch = recipe_sample(graph, &r);
    ck_assert(edges_of(batch, BUYS)->label_count > 0 && edges_of(batch, SKIPS)->label_count > 0);
    ck_assert(edges_of(batch, FOLLOWS)->count > 0 && !edges_of(batch, FOLLOWS)->edge_label_index);
    ck_assert_int_eq(edges_of(batch, BUYS)->count + edges_of(batch, SKIPS)->count +
                         edges_of(batch, REV_BUYS)->count,
                     0);
    rh_batch_release(&batch);
}

#define assert_refused(change, status, text)                                                       \
    do {                                                                                           \
        rh_sampler_options options = r.options;                                                    \
        rh_sampler *sampler = NULL;                                                                \
        change;                                                                                    \
        assert_fails(rh_sampler_create(graph, &options, &sampler), status, text);                  \
    } while (0)

static void check_refusals(rh_graph *graph)
{
    const rh_status bad = RH_ERR_ARGUMENT;
    seed_anchors(1);
    r.type_fanout = (rh_fanout){REV_BUYS, (const int64_t[]){3}, 1};
    r.options.type_fanouts = &r.type_fanout;
    assert_refused(options.type_fanout_count = 1, bad, "rev_buys__user holds the anchors' labels");
    assert_refused(options.positive_type = "no", RH_ERR_NOT_FOUND, "positive_type: ");
    assert_refused(options.positive_type = NULL, bad, "negative_type needs positive_type");
    assert_refused(options.negative_type = BUYS, bad, "are both user__buys__item");
    assert_refused(options.negative_type = FOLLOWS, bad, "must join the same node types");
    assert_refused(options.seed_type = "item", bad, "but seed_type is item");
    assert_refused(options.seed_kind = RH_EDGE, bad, "positive_type needs seeds that are nodes");
    assert_refused(options.direction = (rh_direction)2, bad, "direction is 2");
    assert_refused(options.ppr_eps = 0.1, bad, "need the draw ppr");

    r.options.positive_type = r.options.negative_type = NULL;
    r.options.seed_type = "user";
    assert_refused(options.max_positives = 1, bad, "max_positives needs positive_type");
    assert_refused(options.max_negatives = 1, bad, "max_negatives needs negative_type");
    r.options.draw = RH_DRAW_PPR;
    assert_refused(options.type_fanout_count = 1, bad, "ranks all types together");
    assert_refused(options.hops = 2, bad, "a fan-out of one number");
    assert_refused(options.fanout = (const int64_t[]){0}, bad, "whose fan-out is not 0");
    assert_refused(options.replace = true, bad, "replace");
    assert_refused(options.weight_attr = "edge_weight", bad, "weight_attr");
    assert_refused(options.time_attr = "time", bad, "time_attr");
    assert_refused(options.subgraph = RH_SUBGRAPH_BIDIRECTIONAL, bad, "bidirectional");
    assert_refused(options.ppr_alpha = 1, bad, "ppr_alpha is 1");
    assert_refused(options.ppr_eps = NAN, bad, "ppr_eps is nan");
    if (test_size() > 1 && !rh_world_describe(rh_graph_world(graph))->independent) {
        assert_refused(options.ppr_alpha = 0.1 * test_rank(), RH_ERR_MISMATCH, "ppr_alpha");
        assert_refused(options.direction = test_rank() == 0, RH_ERR_MISMATCH, "direction");
    }
}

/* One rank has a bad seed, or too large a batch, while the others go on to their exchanges. */
static void check_failures(rh_graph *graph)
{
    for (int form = 0; form < 6; form++) {
        seed_anchors(form % 3 == 0 ? 0 : 1);
        r.options.draw = form % 3 == 2 ? RH_DRAW_PPR : RH_DRAW_INDEPENDENT;
        r.options.max_batch_bytes = form < 3 ? 0 : 64;
        r.ids[0] = form < 3 && is_last_rank(graph) ? -1 : 0;
        r.seeds.count = form < 3 || is_last_rank(graph) ? r.seeds.count : 0;
        rh_sampler *sampler = NULL;
        rh_batch *batch = NULL;
        assert_ok(rh_sampler_create(graph, &r.options, &sampler));
        assert_last_rank_fails(graph, rh_sample(sampler, &r.seeds, 0, &batch),
                               form < 3 ? RH_ERR_RANGE : RH_ERR_LIMIT);
        rh_batch_release(&batch);
        r.seeds.count = 0;
        assert_ok(rh_sample(sampler, &r.seeds, 0, &batch));
        rh_batch_release(&batch);
        rh_sampler_destroy(&sampler);
    }
}

/* Take batches up to a step, or to the end, and hold each to the reference. */
static int64_t check_batches(rh_graph *graph, rh_loader *loader, int64_t step, int64_t end)
{
    for (rh_batch *batch = NULL; step != end; step++, rh_batch_release(&batch)) {
        assert_ok(rh_loader_next(loader, &batch));
        if (!batch)
            break;
        rh_batch_info *info = (rh_batch_info *)rh_batch_describe(batch);
        ck_assert_int_eq(info->step, step);
        r.key = info->key;
        r.seeds.count = 0;
        for (int64_t i = 0; i < info->seed_count; i++) {
            recipe_add_node(&r, info->input_id[i]);
            ((int64_t *)info->input_id)[i] = i;
        }
        reference ref;
        reference_sample(&ref, plain, rh_graph_schema(graph), &r);
        assert_batch_is(batch, &ref);
        reference_free(&ref);
    }
    return step;
}

/* With prefetching and a cache. A loader of other options refuses the position. */
static void check_loaders(rh_graph *graph)
{
    rh_position position = {0};
    for (int form = 0; form < 3; form++) {
        seed_anchors(1);
        r.options.direction = form == 1 ? RH_DIRECTION_OUT : RH_DIRECTION_IN;
        r.options.draw = form == 2 ? RH_DRAW_PPR : RH_DRAW_INDEPENDENT;
        r.options.ppr_eps = form == 2 ? 0.01 : 0;
        recipe_add_attr(&r, graph, "item.x");
        rh_loader_options options;
        rh_loader_options_init(&options, sizeof options);
        options.sampler = &r.options;
        options.batch_size = 7;
        options.shuffle = true;
        options.cache_bytes = 200;
        rh_loader *loader = NULL;
        assert_ok(rh_loader_create(graph, &options, &loader));
        if (form > 0)
            ck_assert_int_eq(rh_loader_resume(loader, &position), RH_ERR_MISMATCH);
        assert_ok(rh_loader_start(loader, 1, 0));
        check_batches(graph, loader, 0, 1);
        position = rh_loader_position(loader);
        assert_ok(rh_loader_destroy(&loader));
        assert_ok(rh_loader_create(graph, &options, &loader));
        assert_ok(rh_loader_resume(loader, &position));
        ck_assert_int_eq(check_batches(graph, loader, 1, -1), rh_loader_steps(loader));
        assert_ok(rh_loader_destroy(&loader));
    }
}

static void check_labelled(rh_graph *graph, void *user)
{
    (void)user;
    check_anchors(graph);
    check_refusals(graph);
    check_failures(graph);
    check_loaders(graph);
}

/* Another graph lends two edge types. */
START_TEST(anchors_bring_their_labels)
{
    plain = plain_graph_create(PLAIN_HETERO, 60, 240, 5);
    plain_graph *other = plain_graph_create(PLAIN_HETERO, 60, 240, 6);
    plain->types[plain->type_count] = *plain_graph_type(other, BUYS);
    plain->types[plain->type_count++].name = SKIPS;
    plain->types[plain->type_count] = *plain_graph_type(other, "item__bought_by__user");
    plain->types[plain->type_count++].name = REV_BUYS;
    const char *path = test_path("labelled");
    plain_graph_write(plain, path, 4, "random");
    on_both_transports(path, check_labelled, NULL);
    plain->type_count -= 2;
    plain_graph_destroy(plain);
    plain_graph_destroy(other);
}
END_TEST

enum { NODES = 1500, HUB = 0 };

/* No score is above the true one, nor further below it than the manual's bound. */
static void check_tolerance(rh_graph *graph, double alpha, double eps)
{
    static double start[NODES], exact[NODES], bound[NODES], got[NODES];
    recipe_init(&r, 1, -1);
    r.options.draw = RH_DRAW_PPR;
    r.options.direction = RH_DIRECTION_OUT;
    r.options.ppr_alpha = alpha;
    r.options.ppr_eps = eps;
    recipe_add_node(&r, 1 + test_rank());
    rh_batch *batch = recipe_sample(graph, &r);
    const rh_batch_nodes *nodes = nodes_of(batch, NULL);
    memset(got, 0, sizeof got);
    for (int64_t i = 0; i < nodes->ppr_count; i++)
        got[nodes->n_id[nodes->ppr_index[i]]] = nodes->ppr_score[i];

    r.seeds.count = 0;
    reference ref;
    walk_graph whole;
    reference_sample(&ref, plain, rh_graph_schema(graph), &r);
    walk_graph_make(&whole, &ref);
    for (size_t node = 0; node < NODES; node++)
        start[node] = eps * fmax(1, (double)whole.neighbours[node].count);
    walk_by_powers(&whole, start, bound);
    memset(start, 0, sizeof start);
    start[r.ids[0]] = 1;
    walk_by_powers(&whole, start, exact);
    size_t outside = 0, informative = 0;
    for (size_t node = 0; node < NODES; node++) {
        double rounding = 1e-7 * exact[node] + 1e-12, error = exact[node] - got[node];
        outside += error < -rounding || error > bound[node] + rounding;
        informative += exact[node] > 2 * bound[node];
    }
    ck_assert(outside == 0 && informative > 1);
    walk_graph_free(&whole);
    reference_free(&ref);
    rh_batch_release(&batch);
}

/* More roots than one group has, some of them the hub, whose edges are never read. */
static void check_hub(rh_graph *graph)
{
    enum { ROOTS = 1100 };
    recipe_init(&r, 1, 2);
    r.options.draw = RH_DRAW_PPR;
    r.options.ppr_alpha = 0.5;
    r.options.ppr_eps = 0.05;
    r.options.threads = 2;
    for (rh_id i = 0; i < ROOTS; i++)
        recipe_add_node(&r, i % 2 ? HUB : i + test_rank());
    r.seeds.count = test_rank() == test_size() - 1 ? ROOTS : 3;
    double before = scanned_edges(graph);
    assert_recipe_matches(graph, plain, &r);
    /* Each edge that a walk follows is also read once by its holder. */
    double scanned = scanned_edges(graph) - before;
    ck_assert(scanned > 0 && scanned <= 2 * (ROOTS + 3 * test_size()) / (0.5 * 0.05));
}

static void check_pagerank(rh_graph *graph, void *user)
{
    (void)user;
    check_tolerance(graph, 0.2, 1e-7);
    check_tolerance(graph, 0.5, 1e-4);
    check_hub(graph);
    recipe_init(&r, 1, 2);
    assert_refused(options.positive_type = "node__to__node", RH_ERR_ARGUMENT,
                   "the graph has no edge type that does");
}

START_TEST(pagerank_is_near_power_iteration_and_passes_hubs_by)
{
    plain = plain_graph_create(PLAIN_HUB, NODES, 4 * NODES, 7);
    const char *path = test_path("hub");
    plain_graph_write(plain, path, 3, "random");
    on_both_transports(path, check_pagerank, NULL);
    plain_graph_destroy(plain);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, out_edges_are_the_stored_edges_by_source, 0, 2);
    tcase_add_test(tests, anchors_bring_their_labels);
    tcase_add_test(tests, pagerank_is_near_power_iteration_and_passes_hubs_by);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add_tests);
}
