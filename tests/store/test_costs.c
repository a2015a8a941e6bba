/* What a lookup costs in rounds, bytes and allocations. There are 3 ranks, and rank r holds the
 * nodes from r * SHARE on. */
#include <stdatomic.h>

#include "store/compare.h"
#include "store/lookup/lookup.h"

enum { SHARE = 1000, NODES = 3 * SHARE, X_BYTES = 20, Y_BYTES = 8 };

/* A request has a header and names its attributes. */
enum { REQUEST_BYTES = 32 + 8 };

/* The linker sends the library's allocations through these. */
static atomic_long allocations;
void *__real_calloc(size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size);
int __real_posix_memalign(void **memory, size_t alignment, size_t size);
int __wrap_posix_memalign(void **memory, size_t alignment, size_t size);

void *__wrap_calloc(size_t count, size_t size)
{
    allocations++;
    return __real_calloc(count, size);
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size)
{
    allocations++;
    return __real_posix_memalign(memory, alignment, size);
}

static plain_graph *plain;
static rh_id ids[2 * NODES];
static _Alignas(int64_t) char rows[2][2 * NODES * X_BYTES];

static void on_graph(test_setup setup, void (*body)(rh_graph *graph, void *unused))
{
    if (!plain) {
        plain = plain_graph_create(PLAIN_RANDOM, NODES, NODES, 10);
        plain_graph_write(plain, test_path("graph"), 3, "range");
    }
    for (size_t i = 0; i < RH_I_COUNT_OF(ids); i++)
        ids[i] = (rh_id)(i * 7 % NODES); /* Every node, and then every node again. */
    test_on_graph(&setup, test_path("graph"), body, NULL);
}

static int64_t counted(const rh_graph *graph, rh_counter counter)
{
    return (int64_t)rh_world_counter(rh_graph_world(graph), counter);
}

/* Look up x and y of count ids, and count from zero. */
static void look_up(rh_graph *graph, size_t count, const rh_i_cache *cache)
{
    rh_fetch fetches[] = {{attr_named(graph, "x"), ids, count, rows[0]},
                          {attr_named(graph, "y"), ids, count, rows[1]}};
    rh_i_lookup lookup = {graph, "test", fetches, 2, .cache = cache};
    memset(rows, 0, sizeof rows);
    rh_world_reset_counters(rh_graph_world(graph));
    assert_ok(rh_i_lookup_run(rh_i_world_channel(graph->world), &lookup, RH_OK));
    for (int i = 0; i < 2; i++)
        ck_assert(rows_match(plain_twin(plain, fetches[i].attr), ids, count, rows[i]));
}

static void count_one_exchange(rh_graph *graph, void *unused)
{
    (void)unused;
    look_up(graph, NODES, NULL); /* Growing the buffers takes handshakes of its own. */
    for (size_t times = 1; times <= 2; times++) {
        look_up(graph, times * NODES, NULL);
        int64_t to_a_peer = REQUEST_BYTES + SHARE * 4 + SHARE * (X_BYTES + Y_BYTES);
        ck_assert_int_eq(counted(graph, RH_COUNTER_ROUNDS), 2);
        ck_assert_int_eq(counted(graph, RH_COUNTER_MESSAGES), 4);
        ck_assert_int_eq(counted(graph, RH_COUNTER_HANDSHAKES), 2);
        ck_assert_int_eq(counted(graph, RH_COUNTER_BYTES_SENT), 2 * to_a_peer);
        ck_assert_int_eq(counted(graph, RH_COUNTER_BYTES_RECEIVED), 2 * to_a_peer);
        ck_assert_int_eq(counted(graph, RH_COUNTER_LOCAL_ROWS), (int64_t)times * 2 * SHARE);
        ck_assert_int_eq(counted(graph, RH_COUNTER_REMOTE_ROWS), 2 * 2 * SHARE);
        ck_assert(rh_world_counter(rh_graph_world(graph), RH_COUNTER_GATHER_SECONDS) > 0);
    }
}

START_TEST(attributes_share_one_exchange_of_narrow_ids_without_repeats)
{
    on_graph((test_setup){.layout = _i ? LAYOUT_BLOCKING : LAYOUT_COLLECTIVE}, count_one_exchange);
}
END_TEST

enum { SMALL_ROUND = 10000, TINY_ROUND = 2000 };

/* The ids fit in one chunk. Its handshakes are that of the ids, and one before and one after the
 * rows. */
static void count_one_stream(rh_graph *graph, void *unused)
{
    (void)unused;
    for (int time = 0; time < 2; time++)
        look_up(graph, NODES, NULL);
    int rounds = (int)rh_i_divide_up(2 * SHARE * (X_BYTES + Y_BYTES), SMALL_ROUND);
    ck_assert_int_eq(counted(graph, RH_COUNTER_ROUNDS), 1 + rounds);
    ck_assert_int_eq(counted(graph, RH_COUNTER_HANDSHAKES), 3);
}

START_TEST(rows_stream_in_rounds_that_take_no_handshake)
{
    on_graph((test_setup){_i ? LAYOUT_BLOCKING : LAYOUT_COLLECTIVE, .round_bytes = SMALL_ROUND},
             count_one_stream);
}
END_TEST

static void count_streams(rh_graph *graph, void *unused)
{
    (void)unused;
    for (int time = 0; time < 2; time++)
        look_up(graph, 2 * NODES, NULL);
    int chunks = 2 * SHARE * 4 / TINY_ROUND;
    ck_assert_int_eq(counted(graph, RH_COUNTER_HANDSHAKES), 3 * chunks);
}

START_TEST(ids_past_round_bytes_go_in_chunks)
{
    on_graph((test_setup){.round_bytes = TINY_ROUND}, count_streams);
}
END_TEST

static void count_nothing_sent(rh_graph *graph, void *unused)
{
    (void)unused;
    look_up(graph, NODES, NULL);
    ck_assert_int_eq(counted(graph, RH_COUNTER_BYTES_SENT), 0);
    ck_assert_int_eq(counted(graph, RH_COUNTER_ROUNDS), 0);
    ck_assert_int_eq(counted(graph, RH_COUNTER_LOCAL_ROWS), 2 * NODES);
}

START_TEST(ranks_that_share_a_host_send_no_rows)
{
    on_graph((test_setup){.share = RH_SHARE_HOST}, count_nothing_sent);
}
END_TEST

static void count_replicated(rh_graph *graph, void *unused)
{
    (void)unused;
    rh_world_reset_counters(rh_graph_world(graph));
    assert_ok(rh_graph_in_degrees(graph, NULL, ids, SHARE, (int64_t *)(void *)rows));
    ck_assert_int_eq(counted(graph, RH_COUNTER_BYTES_SENT), 0);
    look_up(graph, NODES, NULL);
    ck_assert_int_eq(counted(graph, RH_COUNTER_REMOTE_ROWS), 2 * 2 * SHARE);
}

START_TEST(replicated_structure_stays_home_while_rows_travel)
{
    on_graph((test_setup){.replicate_structure = true}, count_replicated);
}
END_TEST

/* Rank 0 keeps nothing. The others keep x, but not y, of every fourth node. */
static void count_cached(rh_graph *graph, void *unused)
{
    (void)unused;
    rh_id kept[NODES / 4 + 1] = {NODES - 4};
    for (size_t i = 1; i < RH_I_COUNT_OF(kept); i++)
        kept[i] = NODES - 4 * (rh_id)i;
    size_t count = rank_of(graph) == 0 ? 0 : RH_I_COUNT_OF(kept);
    rh_fetch wanted[] = {{NULL, kept, count, NULL},
                         {attr_named(graph, "edge_attr"), kept, count, NULL}};
    assert_ok(rh_attr_as(attr_named(graph, "x"), RH_FLOAT16, &wanted->attr));
    rh_i_channel *channel = rh_i_world_channel(graph->world);
    rh_i_cache *cache = NULL;
    assert_ok(rh_i_cache_create(graph, channel, wanted, 2, RH_OK, &cache));
    look_up(graph, 2 * NODES, cache);
    int remote = graph->server < 0 ? NODES : 2 * SHARE;
    int cached = count > 0 ? remote / 4 : 0;
    ck_assert_int_eq(counted(graph, RH_COUNTER_CACHED_ROWS), 2 * cached);
    ck_assert_int_eq(counted(graph, RH_COUNTER_REMOTE_ROWS), 2 * remote - cached);
    rh_i_cache_destroy(&cache);

    wanted->count = 1;
    kept[0] = NODES;
    assert_fails(rh_i_cache_create(graph, channel, wanted, 1, RH_OK, &cache), RH_ERR_RANGE, "3000");
    ck_assert_ptr_null(cache);
}

START_TEST(cached_rows_do_not_travel)
{
    on_graph((test_setup){.layout = (test_layout)_i}, count_cached);
}
END_TEST

static void work_steadily(rh_graph *graph)
{
    rh_fetch fetches[] = {{attr_named(graph, "x"), ids, NODES, rows[0]},
                          {attr_named(graph, "edge_attr"), ids, NODES, rows[1]}};
    rh_request *request = NULL;
    assert_ok(rh_lookup_many(fetches, 2));
    assert_ok(rh_lookup_many_begin(fetches, 2, &request));
    assert_ok(rh_wait(&request));
    assert_ok(rh_graph_has_edges(graph, NULL, ids, ids + 1, NODES, (bool *)rows));
}

static void count_allocations(rh_graph *graph, void *unused)
{
    (void)unused;
    long at_first = allocations;
    for (int i = 0; i < 5; i++)
        work_steadily(graph);
    long warm = allocations;
    for (int i = 0; i < 20; i++)
        work_steadily(graph);
    long steady = allocations;
    ck_assert_int_gt(warm, at_first);
    ck_assert_int_eq(steady, warm);
}

START_TEST(steady_lookups_allocate_nothing)
{
    on_graph((test_setup){.layout = _i ? LAYOUT_STORAGE : LAYOUT_COLLECTIVE}, count_allocations);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_loop_test(tests, attributes_share_one_exchange_of_narrow_ids_without_repeats, 0, 2);
    tcase_add_loop_test(tests, rows_stream_in_rounds_that_take_no_handshake, 0, 2);
    tcase_add_test(tests, ids_past_round_bytes_go_in_chunks);
    tcase_add_test(tests, ranks_that_share_a_host_send_no_rows);
    tcase_add_test(tests, replicated_structure_stays_home_while_rows_travel);
    tcase_add_loop_test(tests, cached_rows_do_not_travel, 0, LAYOUT_COUNT);
    tcase_add_loop_test(tests, steady_lookups_allocate_nothing, 0, 2);
}

int main(int argc, char **argv)
{
    int status = test_main(argc, argv, "3", add);
    if (plain)
        plain_graph_destroy(plain);
    return status;
}
