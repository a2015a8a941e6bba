/* Sampling on storage ranks. sample/test_properties compares it with the reference for all options.
 */
#include "loader/rig.h"
#include "sample/wire.h"

enum { NODES = 400, EDGES = 4000 };

static const char *graph_path(void)
{
    static const char *path;
    if (!path) {
        plain_graph *plain = plain_graph_create(PLAIN_RANDOM, NODES, EDGES, 5);
        path = write_plain(plain, 6);
        plain_graph_destroy(plain);
    }
    return path;
}

/* Every server samples for every client at once, and needs the others for each of its steps: the
 * seeds' negatives, their times, and the hops. */
static void load_both_ways(rh_graph *graph, void *user)
{
    (void)user;
    rig r;
    rig_init(&r, graph);
    r.sampler.seed_kind = RH_EDGE;
    r.sampler.time_attr = "time";
    r.sampler.negatives = RH_NEGATIVES_BINARY;
    r.sampler.strict_negatives = true;
    r.sampler.negative_weight_attr = "score";
    r.options.seed_time_attr = "edge_time";
    r.options.seed_label_attr = "edge_label";
    r.options.batch_size = 250;
    r.options.prefetch = 4;
    r.sampler.sample_on = RH_SAMPLE_ON_STORAGE;
    record remote = {{0}};
    rh_loader *loader = rig_start(&r, 1);
    rig_take(&r, loader, 2, &remote);
    rh_position position = rh_loader_position(loader);
    rig_take(&r, loader, -1, &remote);
    assert_ok(rh_loader_destroy(&loader));

    r.sampler.sample_on = RH_SAMPLE_ON_COMPUTE;
    record local = {{0}};
    loader = rig_start(&r, 1);
    rig_take(&r, loader, 2, &local);
    assert_ok(rh_loader_resume(loader, &position));
    rig_take(&r, loader, -1, &local);
    assert_ok(rh_loader_destroy(&loader));
    assert_records_equal(&remote, &local);
}

START_TEST(servers_that_serve_each_other_give_the_same_epoch)
{
    on_some_ranks(2, 2, graph_path(), load_both_ways, NULL);
    on_some_ranks(3, 1, graph_path(), load_both_ways, NULL);
}
END_TEST

static double messages_for(rig *r, rh_sample_on where, uint64_t *digest)
{
    rh_world *world = rh_graph_world(r->graph);
    rh_sampler *sampler = NULL;
    rh_batch *batch = NULL;
    r->sampler.sample_on = where;
    assert_ok(rh_sampler_create(r->graph, &r->sampler, &sampler));
    rh_world_reset_counters(world);
    assert_ok(rh_sample(sampler, &r->seeds, 3, &batch));
    *digest = rig_digest(r, batch);
    rh_batch_release(&batch);
    rh_sampler_destroy(&sampler);
    return rh_world_counter(world, RH_COUNTER_MESSAGES);
}

/* There are more fan-outs than a server keeps samplers, and each comes twice. */
static void count_requests(rh_graph *graph, void *user)
{
    (void)user;
    static const rh_id ids[] = {1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233};
    int64_t fanout[] = {4, 4, 0};
    rig r;
    rig_init(&r, graph);
    rig_give(&r, ids, NULL, RH_I_COUNT_OF(ids));
    r.sampler.fanout = fanout;
    r.sampler.hops = 3;
    r.sampler.attr_count = 0;
    for (int trial = 0; trial < 36; trial++) {
        fanout[2] = 1 + trial % 18;
        uint64_t local = 0, remote = 1;
        ck_assert_double_ge(messages_for(&r, RH_SAMPLE_ON_COMPUTE, &local), 3);
        ck_assert_double_eq(messages_for(&r, RH_SAMPLE_ON_STORAGE, &remote), 1);
        ck_assert_uint_eq(local, remote);
    }
}

START_TEST(a_structure_takes_one_request)
{
    on_some_ranks(2, 1, graph_path(), count_requests, NULL);
}
END_TEST

static void fail_in_one_batch(rh_graph *graph, void *user)
{
    (void)user;
    rh_id ids[] = {1, 2, 3, 4, 5, NODES, 7, 8};
    rig r;
    rig_init(&r, graph);
    rig_give(&r, ids, NULL, RH_I_COUNT_OF(ids));
    r.sampler.sample_on = RH_SAMPLE_ON_STORAGE;
    r.options.dealing = RH_DEALING_GLOBAL;
    r.options.batch_size = 1;
    r.options.shuffle = false;
    rh_loader *loader = rig_start(&r, 0);
    rh_batch *batch = NULL;
    ck_assert_int_eq(rig_take(&r, loader, 2, NULL), 2);
    assert_fails(rh_loader_next(loader, &batch), RH_ERR_RANGE, "400");
    assert_ok(rh_loader_start(loader, 0, 3));
    ck_assert_int_eq(rig_take(&r, loader, -1, NULL), 1);
    assert_ok(rh_loader_destroy(&loader));

    r.sampler.sample_on = (rh_sample_on)2;
    assert_fails(rh_loader_create(graph, &r.options, &loader), RH_ERR_ARGUMENT, "sample_on is 2");
}

static void lack_storage(rh_graph *graph, void *user)
{
    (void)user;
    rig r;
    rig_init(&r, graph);
    r.sampler.sample_on = test_rank() == 1 ? RH_SAMPLE_ON_STORAGE : RH_SAMPLE_ON_COMPUTE;
    rh_loader *loader = NULL;
    assert_fails(rh_loader_create(graph, &r.options, &loader), RH_ERR_ARGUMENT, "storage ranks");
}

START_TEST(a_failure_reaches_every_compute_rank)
{
    on_some_ranks(2, 2, graph_path(), fail_in_one_batch, NULL);
    on_some_ranks(0, 3, graph_path(), lack_storage, NULL);
}
END_TEST

/* Read the first bytes of a message into a new batch, and compare that with the one sent. */
static rh_status read_back(rig *r, const rh_batch *sent, const rh_i_buffer *message, size_t size)
{
    rh_batch *read = NULL;
    rh_i_wire in = {.in = {message->data, size}};
    assert_ok(rh_i_batch_pool_take(sent->pool, &read));
    rh_i_wire_batch(&in, read);
    ck_assert(in.status != RH_OK || rig_digest(r, read) == rig_digest(r, sent));
    rh_batch_release(&read);
    return in.status;
}

static void write_batch(rh_batch *batch, rh_i_buffer *message)
{
    rh_i_wire out = {.out = message};
    message->size = 0;
    rh_i_wire_batch(&out, batch);
    assert_ok(out.status);
}

/* No test graph has large ids, so edges get ids of every width: all alike, and then distinct. */
static void send_whole_and_cut(rh_graph *graph, void *user)
{
    (void)user;
    static const rh_id ids[] = {0, 1, 2};
    rig r;
    rig_init(&r, graph);
    rig_give(&r, ids, NULL, RH_I_COUNT_OF(ids));
    r.sampler.attr_count = 0;
    rh_sampler *sampler = NULL;
    rh_batch *sent = NULL;
    assert_ok(rh_sampler_create(graph, &r.sampler, &sampler));
    assert_ok(rh_sample(sampler, &r.seeds, 0, &sent));
    rh_i_batch_type *edges = &sent->types[1];
    ck_assert_uint_gt(rh_i_batch_count(edges), 16);
    rh_i_buffer message = {0};
    for (int bit = 0; bit < 64; bit++) {
        size_t sizes[2];
        for (uint64_t step = 0; step < 2; step++) {
            for (size_t i = 0; i < rh_i_batch_count(edges); i++)
                rh_i_int64s(&edges->ids)[i] = (int64_t)((UINT64_C(1) << bit) ^ (step * i));
            write_batch(sent, &message);
            assert_ok(read_back(&r, sent, &message, sizes[step] = message.size));
        }
        ck_assert((sizes[0] < sizes[1]) == (bit < 32)); /* Runs hold 32 bits. */
    }
    for (size_t size = 0; size < message.size; size += RH_I_WORD)
        ck_assert_int_eq(read_back(&r, sent, &message, size), RH_ERR_FORMAT);
    rh_i_buffer_free(&message);
    rh_batch_release(&sent);
    rh_sampler_destroy(&sampler);
}

START_TEST(a_batch_travels_whole_or_is_refused)
{
    on_some_ranks(0, 1, graph_path(), send_whole_and_cut, NULL);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, servers_that_serve_each_other_give_the_same_epoch);
    tcase_add_test(tests, a_structure_takes_one_request);
    tcase_add_test(tests, a_failure_reaches_every_compute_rank);
    tcase_add_test(tests, a_batch_travels_whole_or_is_refused);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "4", add_tests);
}
