/* Prefetching changes no result: not of a slow batch, and not of a write to an attribute. */
#include <unistd.h>

#include "loader/prefetch.h"
#include "loader/rig.h"

enum { NODES = 240, PAUSES = 14, PAUSE_MICROSECONDS = 100000 };

static const char *write_graph(void)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, NODES, 8 * NODES, 1);
    const char *path = write_plain(plain, 3);
    plain_graph_destroy(plain);
    return path;
}

/* Sampling takes each rank long on its own, and fetching takes many waits for rank 1. */
static rh_status run_slowly(void *channel, int stage, int64_t step, rh_status status,
                            rh_batch **batch)
{
    (void)step;
    (void)batch;
    for (int pause = 0; pause < PAUSES && status == RH_OK; pause++) {
        usleep(stage == 0 || test_rank() == 1 ? PAUSE_MICROSECONDS : 0);
        if (stage == 1)
            status = rh_i_agree(channel, (rh_i_signature){.call = "fetch"}, RH_OK);
    }
    return status;
}

START_TEST(a_batch_may_take_longer_than_the_timeout_while_it_makes_progress)
{
    rh_world *world = NULL;
    rh_i_channel *channel = NULL;
    rh_i_prefetch *queue = NULL;
    assert_ok(rh_world_create(MPI_COMM_WORLD, NULL, &world));
    assert_ok(rh_i_channel_create(world, false, RH_OK, &channel));
    rh_i_channel_set_background(channel, true);
    rh_i_prefetch_work work = {run_slowly, channel, {channel, channel}, 2, .collective = true};
    assert_ok(rh_i_prefetch_create(world, &work, &queue));
    assert_ok(rh_world_set_timeout(world, RH_TIMEOUT_WAIT, 1));

    rh_batch *batch = NULL;
    rh_i_prefetch_run(queue, 0, 1);
    assert_ok(rh_i_prefetch_take(queue, &batch));
    assert_ok(rh_i_prefetch_pause(queue));
    rh_i_prefetch_destroy(&queue);
    rh_i_channel_destroy(&channel);
    assert_ok(rh_world_set_timeout(world, RH_TIMEOUT_WAIT, 60));
    assert_ok(rh_world_destroy(&world));
}
END_TEST

/* A rig whose second attribute is a created one, stored as float32 and delivered as float64. */
static const rh_attr *carry_created(rig *self, rh_graph *graph, const char *name)
{
    const rh_attr *attr = NULL;
    rig_init(self, graph);
    assert_ok(rh_graph_create_attr(graph, NULL, name, RH_FLOAT32, 0, NULL, &attr));
    assert_ok(rh_attr_as(attr, RH_FLOAT64, &self->attrs[1]));
    self->sampler.attr_count = 2;
    self->options.batch_size = 4;
    return attr;
}

/* One rank writes every node's row, between barriers that the library does not see. */
static void write_all(rh_graph *graph, const rh_attr *attr, int version)
{
    rh_id ids[NODES];
    float rows[NODES];
    for (int node = 0; node < NODES; node++) {
        ids[node] = node;
        rows[node] = (float)(version * (node + 1));
    }
    bool writes = place_in(graph)->rank == version % place_in(graph)->size;
    MPI_Barrier(rh_world_comm(rh_graph_world(graph)));
    if (writes || !place_in(graph)->independent)
        assert_ok(rh_attr_put(attr, ids, writes ? NODES : 0, rows));
    MPI_Barrier(rh_world_comm(rh_graph_world(graph)));
}

static void assert_version(rh_batch *batch, int version)
{
    const rh_batch_nodes *nodes = NULL;
    assert_ok(rh_batch_get_nodes(batch, NULL, &nodes));
    const double *rows = rh_batch_rows(batch, 1);
    ck_assert_int_gt(nodes->count, 0);
    for (int64_t at = 0; at < nodes->count; at++)
        ck_assert_double_eq(rows[at], (double)(version * (nodes->n_id[at] + 1)));
    rh_batch_release(&batch);
}

static void write_while_loading(rh_graph *graph, int prefetch, bool solo)
{
    rig self;
    const rh_attr *attr = carry_created(&self, graph, "h");
    self.options.prefetch = prefetch;
    self.options.solo = solo;
    rh_loader *loader = rig_start(&self, 0);
    for (int step = 0, version = 0; step < 18; step++) {
        if (step == 14)
            assert_ok(rh_loader_start(loader, 1, 0));
        if (step <= 1 || step == 4 || step == 13 || step == 14) {
            usleep(step % 2 ? 0 : 20000); /* The threads have filled the queue, or are at work. */
            write_all(graph, attr, ++version);
        }
        rh_batch *batch = NULL;
        assert_ok(rh_loader_next(loader, &batch));
        assert_version(batch, version);
    }
    assert_ok(rh_loader_destroy(&loader));
    assert_ok(rh_attr_drop(attr));
}

static double rows_fetched(rh_graph *graph, const rig *self, const rh_attr *written)
{
    rh_world *world = rh_graph_world(graph);
    rh_world_reset_counters(world);
    rh_loader *loader = rig_start(self, 0);
    rig_take(self, loader, 2, NULL);
    if (written)
        write_all(graph, written, 1);
    rig_take(self, loader, -1, NULL);
    assert_ok(rh_loader_destroy(&loader));
    return rh_world_counter(world, RH_COUNTER_LOCAL_ROWS) +
           rh_world_counter(world, RH_COUNTER_REMOTE_ROWS);
}

static void check_freshness(rh_graph *graph, void *user)
{
    (void)user;
    write_while_loading(graph, 2, false);
    write_while_loading(graph, 3 * place_in(graph)->rank, false);
    if (place_in(graph)->independent)
        write_while_loading(graph, 5, true);

    rig self;
    const rh_attr *other = carry_created(&self, graph, "other");
    const rh_attr *carried = carry_created(&self, graph, "carried");
    self.options.prefetch = 0;
    double once = rows_fetched(graph, &self, carried);
    self.options.prefetch = 3;
    ck_assert_double_eq(rows_fetched(graph, &self, other), once);
    double with_a_write = rows_fetched(graph, &self, carried);
    ck_assert(with_a_write > once && with_a_write < 1.25 * once);
}

START_TEST(created_attributes_are_as_fresh_as_when_the_batch_is_taken)
{
    test_on_graph(&(test_setup){.layout = (test_layout)_i}, write_graph(), check_freshness, NULL);
}
END_TEST

static void write_out_of_order(rh_graph *graph, void *user)
{
    (void)user;
    rig self;
    const rh_attr *attr = carry_created(&self, graph, "h");
    rh_loader *loader = rig_start(&self, 0);
    rig_take(&self, loader, test_rank() == 1, NULL);
    write_all(graph, attr, 1);
    rh_batch *batch = NULL;
    assert_fails(rh_loader_next(loader, &batch), RH_ERR_MISMATCH, "in one order");
    assert_ok(rh_loader_start(loader, 0, 0));
    assert_ok(rh_loader_next(loader, &batch));
    assert_version(batch, 1);
}

START_TEST(ranks_that_write_at_different_steps_are_told)
{
    on_some_ranks(0, test_size(), write_graph(), write_out_of_order, NULL);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, created_attributes_are_as_fresh_as_when_the_batch_is_taken, 0,
                        LAYOUT_COUNT);
    tcase_add_test(tests, ranks_that_write_at_different_steps_are_told);
    tcase_add_test(tests, a_batch_may_take_longer_than_the_timeout_while_it_makes_progress);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add_tests);
}
