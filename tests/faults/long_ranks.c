/* 64 ranks give the batches of one. */
#include "loader/rig.h"

static void load(rh_graph *graph, void *taken)
{
    rig self;
    rig_init(&self, graph);
    self.options.dealing = RH_DEALING_GLOBAL;
    *(record *)taken = rig_epoch(&self, 0);

    self.options.dealing = RH_DEALING_LOCAL;
    self.options.cache_bytes = 1000;
    rh_loader *loader = rig_start(&self, 0);
    int64_t seeds = 0;
    for (int64_t step = 0; step < rh_loader_steps(loader); step++) {
        rh_batch *batch = NULL;
        assert_ok(rh_loader_next(loader, &batch));
        seeds += rh_batch_describe(batch)->seed_count;
        rh_batch_release(&batch);
    }
    ck_assert_int_eq(sum_over_ranks(graph, seeds),
                     rh_schema_type(rh_graph_schema(graph), 0)->count);
    assert_ok(rh_loader_destroy(&loader));
}

static record load_on(int storage, int compute, const char *path)
{
    record taken = {{0}};
    on_some_ranks(storage, compute, path, load, &taken);
    record_merge(&taken, MPI_COMM_WORLD);
    return taken;
}

START_TEST(many_ranks_change_no_batch)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, 1500, 9000, 1);
    record one = load_on(0, 1, write_plain(plain, 1));
    const char *path = write_plain(plain, 48);
    record all = load_on(0, test_size(), path);
    record served = load_on(test_size() / 4, test_size() - test_size() / 4, path);
    assert_records_equal(&one, &all);
    assert_records_equal(&one, &served);
    plain_graph_destroy(plain);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, many_ranks_change_no_batch);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "64", add_tests);
}
