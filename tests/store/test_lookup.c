/* Lookups and queries on three ranks: their corner cases, and what they refuse. */
#include <stdio.h>

#include "base/dtype.h"
#include "store/compare.h"

enum { NODES = 90, EDGES = 300, PARTS = 3 };

static void on_plain_graph(plain_shape shape, void (*body)(rh_graph *graph, void *plain))
{
    plain_graph *plain = plain_graph_create(shape, NODES, EDGES, 3);
    on_every_layout(plain, PARTS, "range", 0, body);
    plain_graph_destroy(plain);
}

static bool is_independent(const rh_graph *graph)
{
    return rh_world_describe(rh_graph_world(graph))->independent;
}

static void ask_unevenly(rh_graph *graph, void *plain)
{
    static const rh_id ids[] = {NODES - 1, NODES - 2, NODES - 1, NODES - 3, NODES - 1};
    static const size_t counts[] = {5, 1, 0};
    for (int turn = 0; turn < 3; turn++) {
        size_t count = counts[(rank_of(graph) + turn) % 3];
        compare_rows(plain, attr_named(graph, "cube"), count ? ids : NULL, count);
    }
    int64_t big = 0;
    assert_ok(rh_lookup(attr_named(graph, "big"), ids, 1, &big));
    ck_assert(big > INT64_C(1) << 53 && big % 2 == 1);
    assert_ok(rh_lookup(attr_named(graph, "x"), NULL, 0, NULL));
}

START_TEST(ranks_ask_one_owner_for_five_rows_one_and_none)
{
    on_plain_graph(PLAIN_RANDOM, ask_unevenly);
}
END_TEST

static void await_in_opposite_orders(rh_graph *graph, void *plain)
{
    enum { COUNT = 40 };
    rh_i_random random = {(uint64_t)rank_of(graph)};
    rh_id *ids = draw_ids(&random, NODES, COUNT);
    const rh_attr *attrs[] = {attr_named(graph, "y"), attr_named(graph, "time"),
                              attr_named(graph, "edge_time")};
    int64_t rows[3][COUNT];
    rh_request *requests[3];
    for (int i = 0; i < 3; i++)
        assert_ok(rh_lookup_begin(attrs[i], ids, COUNT, rows[i], &requests[i]));
    for (int turn = 0; turn < 3; turn++) {
        int i = rank_of(graph) % 2 ? turn : 2 - turn;
        assert_ok(rh_wait(&requests[i]));
        ck_assert(rows_match(plain_twin(plain, attrs[i]), ids, COUNT, rows[i]));
    }
    free(ids);
}

START_TEST(requests_may_be_awaited_in_opposite_orders)
{
    on_plain_graph(PLAIN_RANDOM, await_in_opposite_orders);
}
END_TEST

static void deliver_other_widths(rh_graph *graph, void *plain)
{
    enum { COUNT = 50 };
    rh_i_random random = {(uint64_t)rank_of(graph)};
    rh_id *ids = draw_ids(&random, NODES, COUNT);
    const rh_attr *half = attr_named(graph, "half");
    const rh_attr *x = attr_named(graph, "x");
    float widened[COUNT][3];
    double doubled[COUNT][5];
    uint16_t narrowed[COUNT][5];
    rh_fetch fetches[] = {
        {NULL, ids, COUNT, widened}, {NULL, ids, COUNT, doubled}, {NULL, ids, COUNT, narrowed}};
    assert_ok(rh_attr_as(half, RH_FLOAT32, &fetches[0].attr));
    assert_ok(rh_attr_as(x, RH_FLOAT64, &fetches[1].attr));
    assert_ok(rh_attr_as(fetches[1].attr, RH_BFLOAT16, &fetches[2].attr));
    ck_assert_uint_eq(rh_attr_describe(fetches[2].attr)->row_bytes, sizeof *narrowed);
    assert_ok(rh_lookup_many(fetches, 3));
    bool same = true;
    for (size_t i = 0; i < COUNT; i++) {
        const uint16_t *halves = plain_row(plain_twin(plain, half), ids[i]);
        const float *floats = plain_row(plain_twin(plain, x), ids[i]);
        for (int k = 0; k < 3; k++)
            same &= widened[i][k] == rh_i_half_value(RH_FLOAT16, halves[k]);
        for (int k = 0; k < 5; k++)
            same &= doubled[i][k] == floats[k] &&
                    narrowed[i][k] == rh_i_half_bits(RH_BFLOAT16, floats[k]);
    }
    ck_assert(same);

    const rh_attr *again = NULL;
    assert_ok(rh_attr_as(fetches[2].attr, RH_FLOAT32, &again));
    ck_assert_ptr_eq(again, x);
    assert_fails(rh_attr_as(x, RH_INT32, &again), RH_ERR_ARGUMENT, "int32");
    assert_fails(rh_attr_as(attr_named(graph, "y"), RH_FLOAT32, &again), RH_ERR_ARGUMENT, "'y'");
    free(ids);
}

START_TEST(floating_rows_arrive_in_any_width)
{
    on_plain_graph(PLAIN_RANDOM, deliver_other_widths);
}
END_TEST

/* A call in which only the last rank passes something bad. */
#define assert_last_fails(graph, call, status, text)                                               \
    test_expect(__FILE__, __LINE__, (call), fails_here(graph) ? (status) : RH_OK,                  \
                fails_here(graph) ? (text) : NULL)

static bool is_last(const rh_graph *graph)
{
    return rank_of(graph) == size_of(graph) - 1;
}

static bool fails_here(const rh_graph *graph)
{
    return is_last(graph) || !is_independent(graph);
}

static void pass_bad_ids(rh_graph *graph, void *plain)
{
    const rh_attr *y = attr_named(graph, "user.y");
    const rh_attr *when = attr_named(graph, "user__buys__item.edge_when");
    const rh_id bad[] = {-1, NODES, INT64_MIN, INT64_C(1) << 32};
    int64_t rows[2];
    for (size_t i = 0; i < RH_I_COUNT_OF(bad); i++) {
        char text[64];
        snprintf(text, sizeof text, "node id %lld is out of range", (long long)bad[i]);
        rh_id ids[] = {0, is_last(graph) ? bad[i] : 1};
        assert_last_fails(graph, rh_lookup(y, ids, 2, rows), RH_ERR_RANGE, text);
        rh_request *request = NULL;
        assert_ok(rh_lookup_begin(y, ids, 2, rows, &request));
        assert_last_fails(graph, rh_wait(&request), RH_ERR_RANGE, text);
    }
    rh_id edge = is_last(graph) ? EDGES : 0;
    assert_last_fails(graph, rh_lookup(when, &edge, 1, rows), RH_ERR_RANGE, "edge id 300");
    assert_last_fails(graph,
                      rh_graph_edge_ends(graph, "user__buys__item", &edge, 1, rows, rows + 1),
                      RH_ERR_RANGE, "edge id 300");
    const rh_id zero = 0;
    assert_last_fails(graph, rh_lookup(y, is_last(graph) ? NULL : &zero, 1, rows), RH_ERR_ARGUMENT,
                      "NULL");
    assert_last_fails(graph, rh_lookup(y, &zero, is_last(graph) ? (size_t)1 << 33 : 1, rows),
                      RH_ERR_LIMIT, "8589934592 ids");

    /* There are three tags, and more items: each id is checked against its own type. */
    rh_id tag = is_last(graph) ? 3 : 2;
    rh_id item = 4;
    bool found = false;
    rh_id *sources = NULL;
    assert_last_fails(graph, rh_graph_has_edges(graph, "tag__marks__item", &tag, &item, 1, &found),
                      RH_ERR_RANGE, "type 'tag' has 3 nodes");
    item = is_last(graph) ? NODES / 2 : 0;
    assert_last_fails(
        graph, rh_graph_in_neighbors(graph, "user__buys__item", &item, 1, rows, &sources, NULL),
        RH_ERR_RANGE, "type 'item'");
    ck_assert((sources == NULL) == fails_here(graph));
    rh_free(sources);
    compare_lookups(graph, plain);
}

START_TEST(a_bad_id_fails_where_it_should_and_the_world_goes_on)
{
    on_plain_graph(PLAIN_HETERO, pass_bad_ids);
}
END_TEST

static void pass_bad_names(rh_graph *graph, void *plain)
{
    const rh_attr *attr = NULL;
    int64_t value = 0;
    char **keys = NULL;
    assert_fails(rh_graph_node_attr(graph, "tag", "z", &attr), RH_ERR_NOT_FOUND, "'z'; it has x");
    assert_fails(rh_graph_edge_attr(graph, "tag__marks__item", "x", &attr), RH_ERR_NOT_FOUND,
                 "it has none");
    assert_fails(rh_graph_node_attr(graph, "shop", "x", &attr), RH_ERR_NOT_FOUND, "shop");
    assert_fails(rh_graph_node_attr(graph, NULL, "x", &attr), RH_ERR_NOT_FOUND, "user");
    assert_fails(rh_graph_find_attr(graph, "y", &attr), RH_ERR_NOT_FOUND, "item.y");
    assert_fails(rh_graph_find_attr(graph, "user.z", &attr), RH_ERR_NOT_FOUND, "'user.z'");
    ck_assert_ptr_null(attr);
    assert_fails(rh_graph_in_degrees(graph, "sells", &value, 1, &value), RH_ERR_NOT_FOUND, "sells");
    assert_fails(rh_graph_node_set(graph, "test", &value), RH_ERR_NOT_FOUND, "test");
    assert_fails(rh_graph_ids_to_keys(graph, "user", &value, 1, &keys), RH_ERR_NOT_FOUND,
                 "no keys");
    assert_fails(rh_lookup(NULL, &value, 1, &value), RH_ERR_ARGUMENT, "attribute");
    assert_fails(rh_lookup_many(NULL, 0), RH_ERR_ARGUMENT, "attribute");
    assert_fails(rh_lookup_begin(attr_named(graph, "user.y"), &value, 1, &value, NULL),
                 RH_ERR_ARGUMENT, "request");
    compare_lookups(graph, plain);
}

START_TEST(unknown_names_are_refused_with_what_there_is)
{
    on_plain_graph(PLAIN_HETERO, pass_bad_names);
}
END_TEST

static void make_different_calls(rh_graph *graph, void *plain)
{
    if (is_independent(graph))
        return;
    rh_id id = 0;
    int64_t row = 0;
    const rh_attr *y = attr_named(graph, "y");
    assert_fails(rh_lookup(is_last(graph) ? attr_named(graph, "time") : y, &id, 1, &row),
                 RH_ERR_MISMATCH, "time");
    assert_fails(is_last(graph) ? rh_graph_in_degrees(graph, NULL, &id, 1, &row)
                                : rh_lookup(y, &id, 1, &row),
                 RH_ERR_MISMATCH, "rh_graph_in_degrees");
    assert_fails(is_last(graph) ? rh_graph_close(&graph) : rh_lookup(y, &id, 1, &row),
                 RH_ERR_MISMATCH, "rh_graph_close");

    rh_graph *other = NULL;
    assert_ok(rh_graph_open(rh_graph_world(graph), test_path("graph"), NULL, &other));
    assert_fails(rh_lookup(is_last(graph) ? attr_named(other, "y") : y, &id, 1, &row),
                 RH_ERR_MISMATCH, "rh_lookup");
    rh_fetch both[] = {{y, &id, 1, &row}, {attr_named(other, "y"), &id, 1, &row}};
    assert_fails(rh_lookup_many(both, 2), RH_ERR_ARGUMENT, "one graph");
    both[0].attr = is_last(graph) ? NULL : both[1].attr;
    assert_fails(rh_lookup_many(both, 2), RH_ERR_ARGUMENT, "an attribute, not NULL");
    compare_lookups(other, plain);
    assert_ok(rh_graph_close(&other));
    compare_lookups(graph, plain);
}

START_TEST(ranks_that_make_different_calls_all_hear_of_it)
{
    on_plain_graph(PLAIN_RANDOM, make_different_calls);
}
END_TEST

static void ask_locally_for_remote_rows(rh_graph *graph, void *user)
{
    const plain_type *edges = plain_graph_type(user, "node__to__node");
    int held = 0;
    const int *parts = rh_graph_held_parts(graph, &held);
    for (rh_id edge = 0; edge < 20; edge++) {
        rh_id node = edges->targets[edge];
        int owner = 0;
        int64_t row = 0;
        assert_ok(rh_graph_owners(graph, NULL, &node, 1, &owner));
        bool here = held > 0 && *parts == owner;
        rh_status wanted = here ? RH_OK : RH_ERR_RANGE;
        const char *text = here ? NULL : "held by another rank";
        assert_fails(rh_lookup_local(attr_named(graph, "y"), &node, 1, &row), wanted, text);
        assert_fails(rh_lookup_local(attr_named(graph, "edge_time"), &edge, 1, &row), wanted, text);
    }
}

START_TEST(a_local_lookup_refuses_rows_held_elsewhere)
{
    on_plain_graph(PLAIN_RANDOM, ask_locally_for_remote_rows);
}
END_TEST

static void compare_hub(rh_graph *graph, void *plain)
{
    compare_structure(graph, plain);
    compare_sets(graph, plain);
    rh_i_random random = {(uint64_t)rank_of(graph)};
    rh_id *ids = draw_ids(&random, 100001, 70000);
    compare_rows(plain, attr_named(graph, "x"), ids, 70000);
    free(ids);
}

/* Its book and its sets also take many blocks. */
START_TEST(a_hub_has_a_hundred_thousand_neighbours)
{
    plain_graph *plain = plain_graph_create(PLAIN_HUB, 100001, 100, 4);
    on_every_layout(plain, 4, "random", 100000, compare_hub);
    plain_graph_destroy(plain);
}
END_TEST

enum { KEYS = 40 };

/* The nodes are numbered by first appearance. */
static void spell_key(char *key, size_t size, rh_id id)
{
    snprintf(key, size, id % 3 ? "n%lld" : "caf\xc3\xa9 number %lld", (long long)(id * 7 % KEYS));
}

static void translate_keys(rh_graph *graph, void *unused)
{
    (void)unused;
    rh_i_random random = {(uint64_t)rank_of(graph)};
    size_t count = is_last(graph) ? 0 : 2 * KEYS;
    rh_id *ids = draw_ids(&random, KEYS, count);
    char **keys = NULL;
    assert_ok(rh_graph_ids_to_keys(graph, NULL, ids, count, &keys));
    for (size_t i = 0; i < count; i++) {
        char wanted[64];
        spell_key(wanted, sizeof wanted, ids[i]);
        ck_assert_str_eq(keys[i], wanted);
    }
    rh_id back[2 * KEYS];
    assert_ok(rh_graph_keys_to_ids(graph, NULL, (const char *const *)keys, count, back));
    ck_assert(memcmp(back, ids, count * sizeof *ids) == 0);
    rh_free(keys);

    const char *key = is_last(graph) ? "nobody" : "n7";
    assert_last_fails(graph, rh_graph_keys_to_ids(graph, NULL, &key, 1, back), RH_ERR_NOT_FOUND,
                      "'nobody'");
    back[0] = KEYS;
    assert_fails(rh_graph_ids_to_keys(graph, NULL, back, 1, &keys), RH_ERR_RANGE, "id 40");
    ck_assert_ptr_null(keys);
    free(ids);
}

static void write_keyed_graph(void)
{
    FILE *file = fopen(test_path("edges.csv"), "w");
    fputs("source,target\n", file);
    for (rh_id id = 0; id < KEYS; id++) {
        char key[64];
        spell_key(key, sizeof key, id);
        fprintf(file, "%s%c", key, id % 2 ? '\n' : ',');
    }
    fclose(file);
    rh_partition *job = NULL;
    assert_ok(rh_partition_create(&job));
    assert_ok(rh_partition_set(job, "edges", test_path("edges.csv")));
    assert_ok(rh_partition_set(job, "parts", "4"));
    assert_ok(rh_partition_set(job, "method", "random"));
    assert_ok(rh_partition_run(job, test_path("keyed"), NULL, NULL));
    rh_partition_destroy(&job);
}

START_TEST(keys_translate_both_ways)
{
    if (test_rank() == 0)
        write_keyed_graph();
    test_barrier();
    for (test_layout layout = 0; layout < LAYOUT_COUNT; layout++)
        test_on_graph(&(test_setup){layout, .round_bytes = 500, .load = (rh_load)(layout % 2)},
                      test_path("keyed"), translate_keys, NULL);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_test(tests, ranks_ask_one_owner_for_five_rows_one_and_none);
    tcase_add_test(tests, requests_may_be_awaited_in_opposite_orders);
    tcase_add_test(tests, floating_rows_arrive_in_any_width);
    tcase_add_test(tests, a_bad_id_fails_where_it_should_and_the_world_goes_on);
    tcase_add_test(tests, unknown_names_are_refused_with_what_there_is);
    tcase_add_test(tests, ranks_that_make_different_calls_all_hear_of_it);
    tcase_add_test(tests, a_local_lookup_refuses_rows_held_elsewhere);
    tcase_add_test(tests, a_hub_has_a_hundred_thousand_neighbours);
    tcase_add_test(tests, keys_translate_both_ways);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add);
}
