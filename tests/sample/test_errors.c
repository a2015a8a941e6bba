/* Bad options, seeds and attributes. Each gives a message that names the cause, on every rank that
 * shares the call, and leaves the world usable. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/ops.h"
#include "sample/reference.h"
#include "sample/state.h"

static recipe r;
static plain_graph *plain;
static char hetero_path[4096];

static void start(void)
{
    recipe_init(&r, 2, 2);
    r.options.seed_type = "user";
}

static void start_links(void)
{
    start();
    r.options.seed_type = "user__buys__item";
    recipe_add_link(&r, 1, 2);
}

/* Creating a sampler fails once the change is made. */
#define assert_refused(change, status, text)                                                       \
    do {                                                                                           \
        recipe before = r;                                                                         \
        rh_sampler *refused = NULL;                                                                \
        (change);                                                                                  \
        assert_fails(rh_sampler_create(graph, &r.options, &refused), (status), (text));            \
        ck_assert_ptr_null(refused);                                                               \
        r = before;                                                                                \
    } while (0)

static void refuse_fanouts(rh_graph *graph)
{
    start();
    assert_refused(r.fanout[1] = -2, RH_ERR_ARGUMENT, "the fan-out is -2 in hop 2");
    assert_refused(r.options.fanout = NULL, RH_ERR_ARGUMENT, "fanout is NULL");
    assert_refused(r.options.hops = 5000, RH_ERR_LIMIT, "5000 hops");
    rh_fanout twice[] = {{"user__buys__item", r.fanout, 2}, {"user__buys__item", r.fanout, 2}};
    r.type_fanout = *twice;
    r.options.type_fanouts = &r.type_fanout;
    r.options.type_fanout_count = 1;
    assert_refused(r.type_fanout.hops = 3, RH_ERR_ARGUMENT, "user__buys__item has 3 hops");
    assert_refused(r.type_fanout.counts = NULL, RH_ERR_ARGUMENT, "user__buys__item is NULL");
    assert_refused(r.type_fanout.edge_type = "a__b__c", RH_ERR_NOT_FOUND, "a__b__c");
    assert_refused(r.options.fanout = NULL, RH_ERR_ARGUMENT, "has no fan-out");
    r.options.type_fanouts = twice;
    assert_refused(r.options.type_fanout_count = 2, RH_ERR_ARGUMENT, "given twice");
}

static void refuse_names(rh_graph *graph)
{
    start();
    assert_refused(r.options.seed_type = NULL, RH_ERR_NOT_FOUND, "seed_type");
    assert_refused(r.options.seed_type = "user__buys__item", RH_ERR_NOT_FOUND, "user__buys__item");
    assert_refused(r.options.time_attr = "when", RH_ERR_NOT_FOUND, "'when'");
    assert_refused(r.options.time_attr = "x", RH_ERR_ARGUMENT, "one value in each row, not 5");
    assert_refused(r.options.weight_attr = "score", RH_ERR_NOT_FOUND, "no edge type");
    assert_refused(r.options.mask_attr = "edge_label", RH_ERR_ARGUMENT, "int32, not bool");
    assert_refused(r.options.attr_count = 1, RH_ERR_ARGUMENT, "attrs[0] is NULL");
    start_links();
    r.options.exclude_targets = true;
    assert_refused(r.options.reverse_type = "none", RH_ERR_NOT_FOUND, "reverse_type");
    assert_refused(r.options.reverse_type = "user__follows__user", RH_ERR_ARGUMENT, "opposite");
    r.options.negatives = RH_NEGATIVES_TRIPLET;
    assert_refused(r.options.negative_weight_attr = "user.score", RH_ERR_NOT_FOUND, "user.score");
}

static void refuse_combinations(rh_graph *graph)
{
    start();
    assert_refused(r.options.struct_size = 0, RH_ERR_ARGUMENT, "rh_sampler_options_init");
    assert_refused(r.options.subgraph = (rh_subgraph)3, RH_ERR_ARGUMENT, "subgraph is 3");
    assert_refused(r.options.threads = -1, RH_ERR_ARGUMENT, "threads is -1");
    assert_refused(r.options.temporal = RH_TEMPORAL_LAST, RH_ERR_ARGUMENT, "last needs time_attr");
    assert_refused(r.options.strict_time = true, RH_ERR_ARGUMENT, "strict_time needs");
    assert_refused(r.options.time_window = &r.window, RH_ERR_ARGUMENT, "time_window needs");
    assert_refused(r.options.negatives = RH_NEGATIVES_BINARY, RH_ERR_ARGUMENT, "are links");
    assert_refused(r.options.exclude_targets = true, RH_ERR_ARGUMENT, "are links");
    assert_refused(r.options.degree_weight_attr = "edge_weight", RH_ERR_ARGUMENT, "needs degrees");
    assert_refused(r.options.draw = (rh_draw)3, RH_ERR_ARGUMENT, "draw is 3");
    r.options.draw = RH_DRAW_LABOR;
    assert_refused(r.options.replace = true, RH_ERR_ARGUMENT, "labor takes a subset");
    assert_refused(r.options.weight_attr = "edge_weight", RH_ERR_ARGUMENT, "labor is uniform");
    r.options.degrees = true;
    assert_refused(r.options.degree_weight_attr = "score", RH_ERR_NOT_FOUND, "degree_weight_attr");
    assert_refused(r.options.time_attr = "time", RH_ERR_ARGUMENT, "later than the seed");
    start();
    r.options.time_attr = "time";
    r.options.temporal = RH_TEMPORAL_LAST;
    r.options.time_window = &r.window;
    r.options.window_dtype = RH_FLOAT64;
    assert_refused(r.options.replace = true, RH_ERR_ARGUMENT, "combined with replace");
    assert_refused(r.options.weight_attr = "edge_weight", RH_ERR_ARGUMENT, "with weight_attr");
    assert_refused(r.options.draw = RH_DRAW_LABOR, RH_ERR_ARGUMENT, "last draws nothing");
    assert_refused(r.window = -1, RH_ERR_ARGUMENT, "time_window is -1");
    assert_refused(r.window = NAN, RH_ERR_ARGUMENT, "time_window is nan");
    assert_refused(r.options.window_dtype = RH_DTYPE_NONE, RH_ERR_ARGUMENT, "window_dtype");
    start_links();
    assert_refused(r.options.strict_negatives = true, RH_ERR_ARGUMENT, "needs negatives");
    assert_refused(r.options.reverse_type = "a", RH_ERR_ARGUMENT, "needs exclude_targets");
    r.options.negatives = RH_NEGATIVES_TRIPLET;
    assert_refused(r.options.negative_ratio = 1.5, RH_ERR_ARGUMENT, "whole number");
    assert_refused(r.options.negative_ratio = 0, RH_ERR_ARGUMENT, "negative_ratio is 0");
    assert_refused(r.options.negative_ratio = NAN, RH_ERR_ARGUMENT, "negative_ratio is nan");
}

static void refuse_options(rh_graph *graph, void *user)
{
    (void)user;
    refuse_fanouts(graph);
    refuse_names(graph);
    refuse_combinations(graph);
    start_links();
    assert_recipe_matches(graph, plain, &r);
}

START_TEST(bad_options_are_refused_at_creation)
{
    on_both_transports(hetero_path, refuse_options, NULL);
}
END_TEST

static bool is_last_rank(void)
{
    return test_rank() == test_size() - 1;
}

static void refuse_disagreement(rh_graph *graph, void *user)
{
    (void)user;
    start();
    assert_refused(r.fanout[1] = 2 + is_last_rank(), RH_ERR_MISMATCH, "2,3");
    assert_refused(r.options.draw = (rh_draw)is_last_rank(), RH_ERR_MISMATCH, "labor");
    assert_refused(r.options.degrees = is_last_rank(), RH_ERR_MISMATCH, "degrees");
    assert_refused(r.options.replace = is_last_rank(), RH_ERR_MISMATCH, "replace");
    assert_refused(r.options.mask_attr = is_last_rank() ? "edge_mask" : NULL, RH_ERR_MISMATCH,
                   "edge_mask");
    assert_refused(r.options.threads = -is_last_rank(), RH_ERR_ARGUMENT, "threads is -1");

    rh_sampler *samplers[2];
    rh_batch *batch = NULL;
    assert_ok(rh_sampler_create(graph, &r.options, &samplers[0]));
    r.fanout[0] = 3;
    assert_ok(rh_sampler_create(graph, &r.options, &samplers[1]));
    assert_fails(rh_sample(samplers[is_last_rank()], &r.seeds, 0, &batch), RH_ERR_MISMATCH,
                 "rh_sample");
    assert_recipe_matches(graph, plain, &r);
}

START_TEST(ranks_must_agree_on_options)
{
    test_on_graph(&(test_setup){0}, hetero_path, refuse_disagreement, NULL);
}
END_TEST

/* The last rank samples with changed seeds. The same sampler then gives the right batch. */
static void check_spoilt(rh_graph *graph, const rh_seeds *bad, rh_status status, const char *text)
{
    rh_sampler *sampler = NULL;
    rh_batch *batch = NULL;
    assert_ok(rh_sampler_create(graph, &r.options, &sampler));
    rh_status got = rh_sample(sampler, is_last_rank() ? bad : &r.seeds, 0, &batch);
    if (is_last_rank() || !rh_world_describe(rh_graph_world(graph))->independent)
        assert_fails(got, status, text);
    ck_assert((batch != NULL) == (got == RH_OK));
    rh_batch_release(&batch);

    reference ref;
    reference_sample(&ref, plain, rh_graph_schema(graph), &r);
    assert_ok(rh_sample(sampler, &r.seeds, r.key, &batch));
    assert_batch_is(batch, &ref);
    reference_free(&ref);
    rh_batch_release(&batch);
    rh_sampler_destroy(&sampler);
}

#define assert_spoilt(change, status, text)                                                        \
    do {                                                                                           \
        rh_seeds bad = r.seeds;                                                                    \
        (change);                                                                                  \
        check_spoilt(graph, &bad, (status), (text));                                               \
    } while (0)

static void refuse_seeds(rh_graph *graph, void *user)
{
    (void)user;
    static const rh_id ids[] = {-1, 60, 30};
    static const double times[] = {NAN};
    for (size_t hops = 0; hops < 3; hops += 2) {
        start();
        r.options.hops = hops;
        recipe_add_node(&r, 3);
        assert_spoilt(bad.ids = &ids[0], RH_ERR_RANGE, "-1");
        assert_spoilt(bad.ids = &ids[1], RH_ERR_RANGE, "60");
        check_spoilt(graph, NULL, RH_ERR_ARGUMENT, "seeds is NULL");
    }
    assert_spoilt(bad.ids = NULL, RH_ERR_ARGUMENT, "no ids");
    assert_spoilt(bad.targets = ids, RH_ERR_ARGUMENT, "seed_kind");
    assert_spoilt(bad.times = ids, RH_ERR_ARGUMENT, "need time_attr");
    r.options.time_attr = "time";
    assert_spoilt(bad.ids = &ids[1], RH_ERR_RANGE, "60");
    assert_spoilt((bad.times = times, bad.time_dtype = RH_FLOAT64), RH_ERR_ARGUMENT, "is NaN");
    recipe_set_time(&r, 10);
    r.options.time_attr = "item.time";
    r.options.hops = 0;
    assert_spoilt(bad.times = NULL, RH_ERR_ARGUMENT, "lacks time_attr");
    r.options.time_attr = "edge_time";
    assert_spoilt(bad.times = NULL, RH_ERR_ARGUMENT, "edge time needs seed times");

    start_links();
    r.options.negatives = RH_NEGATIVES_BINARY;
    r.options.strict_negatives = true;
    r.options.negative_weight_attr = "score";
    assert_spoilt(bad.targets = NULL, RH_ERR_ARGUMENT, "no targets");
    assert_spoilt(bad.targets = &ids[2], RH_ERR_RANGE, "30");
    assert_spoilt((bad.labels = ids, bad.label_width = 0), RH_ERR_ARGUMENT, "label_width");
}

START_TEST(bad_seeds_on_one_rank_spoil_one_batch)
{
    on_both_transports(hetero_path, refuse_seeds, NULL);
    test_on_graph(&(test_setup){.replicate_structure = true}, hetero_path, refuse_seeds, NULL);
}
END_TEST

static void limit_size(rh_graph *graph, void *user)
{
    (void)user;
    recipe_init(&r, 1, 3);
    r.options.seed_type = "item";
    r.options.replace = true;
    recipe_add_attr(&r, graph, "item.x");
    recipe_add_node(&r, 0);
    rh_batch *batch = recipe_sample(graph, &r);
    int64_t nodes = 1 + nodes_of(batch, "user")->count + nodes_of(batch, "tag")->count;
    int64_t edges =
        edges_of(batch, "user__buys__item")->count + edges_of(batch, "tag__marks__item")->count;
    rh_batch_release(&batch);

    size_t size = (size_t)(8 * nodes + 24 * edges + 20);
    char text[64];
    snprintf(text, sizeof text, "needs %zu bytes", size);
    r.options.max_batch_bytes = size;
    assert_recipe_matches(graph, plain, &r);
    bool independent = rh_world_describe(rh_graph_world(graph))->independent;
    r.options.max_batch_bytes -= independent || is_last_rank();
    assert_fails(recipe_try(graph, &r, &batch), RH_ERR_LIMIT, text);

    /* These are refused before their memory is asked for. */
    r.fanout[0] = 4000000000;
    assert_fails(recipe_try(graph, &r, &batch), RH_ERR_LIMIT, "at least 96000000000 bytes");
    r.options.max_batch_bytes = 0;
    r.fanout[0] = INT64_MAX;
    assert_fails(recipe_try(graph, &r, &batch), RH_ERR_LIMIT, "would draw");
    start_links();
    r.options.negatives = RH_NEGATIVES_BINARY;
    r.options.negative_ratio = 2e9;
    assert_fails(recipe_try(graph, &r, &batch), RH_ERR_LIMIT, "2000000001 links");
    r.options.negative_ratio = 1e9;
    r.options.max_batch_bytes = 1000;
    assert_fails(recipe_try(graph, &r, &batch), RH_ERR_LIMIT, "at least");
}

START_TEST(a_batch_over_the_limit_says_what_it_needs)
{
    on_both_transports(hetero_path, limit_size, NULL);
}
END_TEST

static void refuse_values(rh_graph *graph, void *user)
{
    (void)user;
    recipe_init(&r, 1, 1);
    r.options.seed_type = "b";
    assert_refused(r.options.weight_attr = "edge_nan", RH_ERR_ARGUMENT, "a__to__b 2 is NaN");
    assert_refused(r.options.weight_attr = "edge_minus", RH_ERR_ARGUMENT, "2 is negative: -0.5");
    assert_refused(r.options.weight_attr = "edge_inf", RH_ERR_ARGUMENT, "2 is infinite");
    assert_refused(r.options.time_attr = "a__to__b.edge_nan", RH_ERR_ARGUMENT, "b 2 is NaN");
    assert_refused(r.options.time_attr = "nan", RH_ERR_ARGUMENT, "nan of b 2 is NaN");
    assert_refused(r.options.time_attr = "both", RH_ERR_ARGUMENT, "both nodes and edges");
    recipe_add_attr(&r, graph, "edge_inf");
    assert_refused(r.options.subgraph = RH_SUBGRAPH_BIDIRECTIONAL, RH_ERR_ARGUMENT, "b__back__a");

    recipe_add_link(&r, 0, 0);
    r.options.seed_type = "a__to__b";
    r.options.negatives = RH_NEGATIVES_BINARY;
    assert_refused(r.options.negative_weight_attr = "nan", RH_ERR_ARGUMENT, "b 2 is NaN");
    assert_refused(r.options.negative_weight_attr = "both", RH_ERR_ARGUMENT, "add up to 0");
    r.options.time_attr = "edge_inf";
    recipe_set_time(&r, 1);
    rh_batch *batch = recipe_sample(graph, &r);
    ck_assert_int_eq(edges_of(batch, "a__to__b")->e_id[0], 0);
    rh_batch_release(&batch);
}

START_TEST(bad_weights_and_times_are_refused_at_creation)
{
    static const int64_t ends[] = {0, 1, 2, 0, 1, 2};
    named_array arrays[] = {{"a__to__b.edge_index", RH_INT64, 3, ends},
                            {"b__back__a.edge_index", RH_INT64, 3, ends},
                            {"a__to__b.edge_nan", RH_FLOAT32, 3, (float[]){1, 1, NAN}},
                            {"a__to__b.edge_minus", RH_FLOAT32, 3, (float[]){1, 1, -0.5F}},
                            {"a__to__b.edge_inf", RH_FLOAT32, 3, (float[]){1, 1, INFINITY}},
                            {"a__to__b.both", RH_INT8, 3, (int8_t[3]){0}},
                            {"a.both", RH_INT8, 3, (int8_t[3]){0}},
                            {"b.nan", RH_FLOAT64, 3, (double[]){1, 1, NAN}},
                            {0}};
    on_both_transports(write_arrays("values", arrays, 3), refuse_values, NULL);
}
END_TEST

static rh_status serve(rh_graph *graph, const rh_i_op *op, const void *extra, size_t bytes)
{
    const rh_type_info *users = NULL;
    assert_ok(rh_schema_find_type(graph->schema, RH_NODE, "user", &users));
    rh_i_buffer scratch = {0};
    rh_i_buffer reply = {0};
    rh_i_op_request request = {.part = test_rank(),
                               .type = users->index,
                               .count = 1,
                               .rows = {&(uint32_t){0}, false},
                               .extra = {extra, bytes},
                               .channel = rh_i_world_channel(graph->world),
                               .scratch = &scratch};
    rh_status status = op->serve(graph, &request, &reply);
    rh_i_buffer_free(&scratch);
    rh_i_buffer_free(&reply);
    return status;
}

#define assert_malformed(change, handler, member, status)                                          \
    do {                                                                                           \
        rh_i_draw_header bad = valid;                                                              \
        (change);                                                                                  \
        ck_assert_int_eq(serve(graph, (handler), &(member), sizeof(member)), (status));            \
    } while (0)

static void refuse_requests(rh_graph *graph, void *user)
{
    (void)user;
    const rh_type_info *follows = NULL;
    assert_ok(rh_schema_find_type(graph->schema, RH_EDGE, "user__follows__user", &follows));
    rh_i_draw_header valid = {.rule = {.fanout = 1, .max_edges = 1},
                              .index = {follows->index, -1, -1, -1, false, false}};
    assert_ok(serve(graph, &rh_i_op_draw, &valid, sizeof valid));
    ck_assert_int_eq(serve(graph, &rh_i_op_draw, &valid, sizeof valid - 1), RH_ERR_FORMAT);
    assert_malformed(bad.index.type = 0, &rh_i_op_draw, bad, RH_ERR_FORMAT);
    assert_malformed(bad.index.type = -1, &rh_i_op_draw, bad, RH_ERR_FORMAT);
    assert_malformed(bad.excluded_count = UINT32_MAX, &rh_i_op_draw, bad, RH_ERR_FORMAT);
    assert_malformed(bad.rule.disjoint = true, &rh_i_op_draw, bad, RH_ERR_FORMAT);
    assert_malformed(bad.index.time = 0, &rh_i_op_draw, bad, RH_ERR_STATE);
    assert_malformed(bad.index.type = 99, &rh_i_op_index, bad.index, RH_ERR_FORMAT);
    assert_malformed(bad.index.mask = 99, &rh_i_op_index, bad.index, RH_ERR_FORMAT);
}

START_TEST(malformed_requests_are_refused)
{
    test_on_graph(&(test_setup){0}, hetero_path, refuse_requests, NULL);
}
END_TEST

START_TEST(null_handles_are_refused)
{
    rh_sampler *sampler = NULL;
    rh_batch *batch = NULL;
    const rh_batch_nodes *nodes = NULL;
    assert_fails(rh_sampler_create(NULL, NULL, &sampler), RH_ERR_ARGUMENT, "graph is NULL");
    assert_fails(rh_sample(NULL, &r.seeds, 0, &batch), RH_ERR_ARGUMENT, "sampler is NULL");
    assert_fails(rh_batch_get_nodes(NULL, NULL, &nodes), RH_ERR_ARGUMENT, "batch is NULL");
    ck_assert_ptr_null(rh_batch_describe(NULL));
    ck_assert_ptr_null(rh_batch_rows(NULL, 0));
}
END_TEST

static void write_graph(void)
{
    plain = plain_graph_create(PLAIN_HETERO, 60, 300, 1);
    snprintf(hetero_path, sizeof hetero_path, "%s", test_path("hetero"));
    plain_graph_write(plain, hetero_path, 3, "random");
}

static void free_graph(void)
{
    plain_graph_destroy(plain);
}

static void add_tests(TCase *tests)
{
    tcase_add_unchecked_fixture(tests, write_graph, free_graph);
    tcase_add_test(tests, bad_options_are_refused_at_creation);
    tcase_add_test(tests, ranks_must_agree_on_options);
    tcase_add_test(tests, bad_seeds_on_one_rank_spoil_one_batch);
    tcase_add_test(tests, a_batch_over_the_limit_says_what_it_needs);
    tcase_add_test(tests, bad_weights_and_times_are_refused_at_creation);
    tcase_add_test(tests, malformed_requests_are_refused);
    tcase_add_test(tests, null_handles_are_refused);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add_tests);
}
