/* Lookups that no other rank joins, with storage ranks and with serving threads. */
#include <pthread.h>

#include "api/ops.h"
#include "store/compare.h"
#include "store/mutable/mutable_attr.h"
#include "store/route/route.h"
#include "world/exchange/exchange.h"

enum { NODES = 200, EDGES = 400 };

static void on_both_layouts(void (*body)(rh_graph *graph, void *plain))
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, NODES, EDGES, 8);
    plain_graph_write(plain, test_path("graph"), 3, "random");
    test_on_graph(&(test_setup){.layout = LAYOUT_THREADS}, test_path("graph"), body, plain);
    test_on_graph(&(test_setup){.layout = LAYOUT_STORAGE}, test_path("graph"), body, plain);
    plain_graph_destroy(plain);
}

static void ask_seven_times(rh_graph *graph, void *plain)
{
    rh_i_random random = {1};
    for (int i = 0; i < 7 && rank_of(graph) == 1; i++) {
        rh_id *ids = draw_ids(&random, NODES, 30);
        compare_rows(plain, attr_named(graph, i % 2 ? "x" : "edge_attr"), ids, 30);
        free(ids);
    }
}

START_TEST(one_client_makes_seven_requests_and_the_others_none)
{
    on_both_layouts(ask_seven_times);
}
END_TEST

static void ask_from_rank_zero(rh_graph *graph, void *plain)
{
    if (rank_of(graph) == 0)
        compare_everything(graph, plain);
    assert_ok(rh_world_barrier(rh_graph_world(graph), RH_DEFAULT_TIMEOUT));
}

START_TEST(rank_zero_asks_alone_while_the_others_wait)
{
    on_both_layouts(ask_from_rank_zero);
}
END_TEST

static void keep_many_outstanding(rh_graph *graph, void *plain)
{
    enum { REQUESTS = 1000, COUNT = 6, STRIDE = 387 /* Coprime with REQUESTS. */ };
    static rh_request *requests[REQUESTS];
    static int64_t rows[REQUESTS][COUNT];
    const rh_attr *attrs[] = {attr_named(graph, "big"), attr_named(graph, "edge_time")};
    rh_i_random random = {(uint64_t)rank_of(graph)};
    rh_id *ids = draw_ids(&random, NODES, (size_t)REQUESTS * COUNT);
    for (int i = 0; i < REQUESTS; i++)
        assert_ok(rh_lookup_begin(attrs[i % 2], ids + i * COUNT, COUNT, rows[i], &requests[i]));
    int right = 0;
    for (int turn = 1; turn <= REQUESTS; turn++) {
        int i = turn * STRIDE % REQUESTS;
        assert_ok(rh_wait(&requests[i]));
        right += rows_match(plain_twin(plain, attrs[i % 2]), ids + i * COUNT, COUNT, rows[i]);
    }
    ck_assert_int_eq(right, REQUESTS);
    free(ids);
}

START_TEST(a_thousand_requests_finish_in_any_order)
{
    on_both_layouts(keep_many_outstanding);
}
END_TEST

enum { CALLS = 100 };

typedef struct caller {
    const rh_attr *attr;
    const plain_attr *twin;
    int right;
} caller;

static void *call_often(void *user)
{
    caller *self = user;
    rh_i_random random = {self->twin->row_bytes};
    for (size_t count = 1; count <= CALLS; count++) {
        rh_id *ids = draw_ids(&random, NODES, count);
        void *rows = must_alloc(count, self->twin->row_bytes);
        self->right += rh_lookup(self->attr, ids, count, rows) == RH_OK &&
                       rows_match(self->twin, ids, count, rows);
        free(rows);
        free(ids);
    }
    return NULL;
}

static void call_from_two_threads(rh_graph *graph, void *plain)
{
    caller callers[] = {{.attr = attr_named(graph, "x")}, {.attr = attr_named(graph, "edge_attr")}};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        callers[i].twin = plain_twin(plain, callers[i].attr);
        ck_assert_int_eq(pthread_create(&threads[i], NULL, call_often, &callers[i]), 0);
    }
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
        ck_assert_int_eq(callers[i].right, CALLS);
    }
}

START_TEST(two_threads_call_at_once)
{
    on_both_layouts(call_from_two_threads);
}
END_TEST

/* A request about one row, as the router would write it, or with something wrong. */
typedef struct flawed_request {
    const rh_i_op *op;
    uint16_t wide;
    int32_t type, part;
    uint64_t extra_bytes;
    uint32_t row[2];
    int32_t extra[6];
} flawed_request;

static rh_status plan_flawed(void *user, rh_i_router *router)
{
    const flawed_request *flawed = user;
    rh_i_op_header header = {rh_i_op_number(rh_i_route_graph(router), flawed->op), flawed->wide,
                             flawed->type, flawed->part, .count = 1};
    rh_status status = rh_i_router_add_range(
        router, 0, header, (rh_i_bytes){(const char *)flawed->extra, flawed->extra_bytes});
    memcpy(router->rows.data, flawed->row, sizeof flawed->row);
    return status;
}

static rh_status ask_flawed(rh_graph *graph, flawed_request request)
{
    static const rh_i_phase phase = {.plan = plan_flawed};
    return rh_i_graph_query(graph, "test", NULL, &phase, 1, &request, RH_OK);
}

/* The header promises more rows or extra bytes than follow it. */
static void serve_short_messages(rh_graph *graph)
{
    rh_i_op_header headers[] = {{.count = 99}, {.extra_bytes = UINT64_MAX}};
    rh_i_buffer reply = {0};
    for (size_t i = 0; i < RH_I_COUNT_OF(headers); i++)
        assert_fails(rh_i_service_serve(&graph->service, (rh_i_op_request){0},
                                        RH_I_BYTES_OF(headers[i]), &reply),
                     RH_ERR_FORMAT, "malformed");
    rh_i_buffer_free(&reply);
}

static void send_malformed_requests(rh_graph *graph, void *plain)
{
    enum { NONE = RH_I_NO_TYPE, NODE, EDGE };
    static const flawed_request flawed[] = {
        {NULL, 0, NODE, 0, 4, {0}, {0}},
        {&rh_i_op_rows, 0, 2, 0, 4, {0}, {0}},
        {&rh_i_op_rows, 0, NONE, 0, 4, {0}, {0}},
        {&rh_i_op_rows, 0, NODE, 1, 4, {0}, {0}},
        {&rh_i_op_rows, 0, NODE, 3, 4, {0}, {0}},
        {&rh_i_op_rows, 0, NODE, 0, 4, {NODES}, {0}},
        {&rh_i_op_rows, 1, NODE, 0, 4, {0, 1}, {0}},
        {&rh_i_op_rows, 0, NODE, 0, 4, {0}, {99}},
        {&rh_i_op_book, 0, NODE, 0, 8, {0}, {NODE}},
        {&rh_i_op_book, 0, NONE, 0, 8, {0}, {EDGE}},
        {&rh_i_op_book, 0, NONE, 0, 8, {1}, {NODE}},
        {&rh_i_op_directory, 0, NONE, 0, 8, {EDGES}, {EDGE}},
        {&rh_i_op_degrees, 0, EDGE, 0, 8, {0}, {EDGE}},
        {&rh_i_op_neighbors, 0, NODE, 0, 0, {0}, {0}},
        {&rh_i_op_ends, 0, NODE, 0, 8, {0}, {EDGE}},
        {&rh_i_op_has_edges, 0, NODE, 0, 8, {0}, {EDGE}},
        {&rh_i_op_set, 0, NONE, 0, 8, {0}, {NODE, 2}},
        {&rh_i_op_keys, 0, NODE, 0, 0, {0}, {0}},
        {&rh_i_op_key_ids, 0, NONE, 0, 12, {0}, {NODE}},
        {&rh_i_op_mutable_create, 0, NONE, 0, 24, {0}, {0, 0, 4, 0, EDGE + 1}},
        {&rh_i_op_mutable_get, 0, NONE, 0, 24, {0}, {0, 0, 4, 0, NODE}},
        {&rh_i_op_mutable_put, 0, NODE, 0, 24, {0}, {0, 0, 4, 0, NODE}},
    };
    assert_ok(ask_flawed(graph, (flawed_request){&rh_i_op_rows, 0, NODE, 0, 4, {0}, {0}}));
    for (size_t i = 0; i < RH_I_COUNT_OF(flawed); i++) {
        rh_status status = ask_flawed(graph, flawed[i]);
        ck_assert_msg(status == RH_ERR_FORMAT && strstr(rh_last_error(), "malformed"),
                      "request %zu gave: %s", i, rh_status_string(status));
    }
    serve_short_messages(graph);
    compare_lookups(graph, plain);
}

START_TEST(a_malformed_request_fails_alone)
{
    on_both_layouts(send_malformed_requests);
}
END_TEST

/* To index node times, a server looks them up itself, on a graph that its caller may have closed.
 */
START_TEST(a_graph_is_served_until_its_last_client_closes_it)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, NODES, EDGES, 8);
    plain_graph_write(plain, test_path("graph"), test_size(), "random");
    rh_world_options options;
    rh_world_options_init(&options, sizeof options);
    options.serving_threads = 1;
    rh_world *world = NULL;
    rh_graph *graph = NULL;
    assert_ok(rh_world_create(MPI_COMM_WORLD, &options, &world));
    assert_ok(rh_graph_open(world, test_path("graph"), NULL, &graph));
    if (test_rank() > 0)
        assert_ok(rh_graph_close(&graph));
    assert_ok(rh_world_barrier(world, RH_DEFAULT_TIMEOUT));

    if (test_rank() == 0) {
        rh_sampler_options sampling;
        rh_sampler_options_init(&sampling, sizeof sampling);
        sampling.fanout = &(int64_t){2};
        sampling.hops = 1;
        sampling.time_attr = "time";
        rh_sampler *sampler = NULL;
        assert_ok(rh_sampler_create(graph, &sampling, &sampler));
        compare_lookups(graph, plain);
    }
    assert_ok(rh_world_destroy(&world));
    plain_graph_destroy(plain);
}
END_TEST

/* Indexing by the sources' times looks up the source of every edge held, and counts those that are
 * held too. Every rank asks every server for the index at once. */
static void count_index_builds(rh_graph *graph, void *plain)
{
    const plain_type *edges = &((const plain_graph *)plain)->types[1];
    int64_t both_held = 0;
    for (rh_id edge = 0; edge < edges->count; edge++) {
        int parts[2];
        rh_id ends[] = {edges->sources[edge], edges->targets[edge]};
        rh_graph_owners(graph, NULL, ends, 2, parts);
        both_held += parts[0] == graph->server && parts[1] == graph->server;
    }
    rh_sampler_options options;
    rh_sampler_options_init(&options, sizeof options);
    options.time_attr = "time";
    options.disjoint = true;
    options.hops = 1;
    options.fanout = &(int64_t){1};
    /* The second sampler finds the index, and so counts what any sampler looks up besides. */
    int64_t rows[2];
    for (int time = 0; time < 2; time++) {
        rh_sampler *sampler = NULL;
        rh_world_reset_counters(graph->world);
        assert_ok(rh_world_barrier(graph->world, RH_DEFAULT_TIMEOUT));
        assert_ok(rh_sampler_create(graph, &options, &sampler));
        assert_ok(rh_world_barrier(graph->world, RH_DEFAULT_TIMEOUT));
        rows[time] = (int64_t)rh_world_counter(graph->world, RH_COUNTER_LOCAL_ROWS);
        rh_sampler_destroy(&sampler);
    }
    ck_assert_int_gt(both_held, 0);
    ck_assert_int_eq(rows[0] - rows[1], both_held);
}

START_TEST(serving_threads_build_an_index_once)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, NODES, 20000, 8);
    plain_graph_write(plain, test_path("timed"), test_size(), "random");
    test_on_graph(&(test_setup){.layout = LAYOUT_THREADS}, test_path("timed"), count_index_builds,
                  plain);
    plain_graph_destroy(plain);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_test(tests, a_graph_is_served_until_its_last_client_closes_it);
    tcase_add_test(tests, one_client_makes_seven_requests_and_the_others_none);
    tcase_add_test(tests, rank_zero_asks_alone_while_the_others_wait);
    tcase_add_test(tests, a_thousand_requests_finish_in_any_order);
    tcase_add_test(tests, two_threads_call_at_once);
    tcase_add_test(tests, serving_threads_build_an_index_once);
    tcase_add_test(tests, a_malformed_request_fails_alone);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "4", add);
}
