/* What a batch costs in allocations, rounds and bytes, and what a rank holds. */
#include <stdio.h>

#include "base/memory.h"
#include "faults/hooks.h"
#include "loader/rig.h"

static const char *path;

static double counter(const rig *self, rh_counter which)
{
    return rh_world_counter(rh_graph_world(self->graph), which);
}

static int64_t allocations_in_epoch(const rig *self, rh_loader *loader)
{
    int64_t before = hooks_calls(HOOK_ALLOCATION);
    assert_ok(rh_loader_start(loader, 0, 0));
    rig_take(self, loader, -1, NULL);
    return hooks_calls(HOOK_ALLOCATION) - before;
}

static void assert_steady(rig *self, int prefetch)
{
    self->options.batch_size = 50;
    self->options.prefetch = prefetch;
    rh_loader *loader = NULL;
    assert_ok(rh_loader_create(self->graph, &self->options, &loader));
    ck_assert_int_gt(allocations_in_epoch(self, loader), 0);
    /* Buffers take turns, so it can be a few epochs until each has met the largest batch. */
    int64_t allocations = 1;
    for (int epochs = 0; epochs < 10 && allocations > 0; epochs++)
        allocations = sum_over_ranks(self->graph, allocations_in_epoch(self, loader));
    ck_assert_int_eq(allocations, 0);
    assert_ok(rh_loader_destroy(&loader));
}

static void load_steadily(rh_graph *graph, void *user)
{
    rig self;
    rig_init(&self, graph);
    self.options.seed_set = "train";
    assert_steady(&self, 0);
    self.options.cache_bytes = 10000;
    assert_steady(&self, 2);

    self.options.cache_bytes = 0;
    rh_sampler_options usual = self.sampler;
    self.sampler.draw = RH_DRAW_PPR;
    self.sampler.ppr_eps = 0.01;
    self.sampler.direction = RH_DIRECTION_OUT;
    self.sampler.hops = 1;
    assert_steady(&self, 0);
    self.sampler = usual;
    self.options.cache_bytes = 10000;

    self.options.seed_set = NULL;
    const plain_type *edges = user;
    rig_give(&self, edges->sources, edges->targets, 1000);
    self.seeds.times = plain_type_attr(edges, "edge_time")->rows;
    self.sampler.time_attr = "edge_time";
    self.sampler.weight_attr = "edge_weight";
    self.sampler.negatives = RH_NEGATIVES_BINARY;
    self.sampler.strict_negatives = true;
    self.sampler.exclude_targets = true;
    assert_steady(&self, 0);
}

static plain_graph *plain;

START_TEST(a_batch_allocates_nothing_once_buffers_have_grown)
{
    test_on_graph(&(test_setup){.layout = LAYOUT_COLLECTIVE}, path, load_steadily,
                  &plain->types[1]);
    test_on_graph(&(test_setup){.layout = LAYOUT_STORAGE}, path, load_steadily, &plain->types[1]);
}
END_TEST

static void count_traffic(rh_graph *graph, void *replicated)
{
    rig self;
    rig_init(&self, graph);
    self.sampler.attr_count = 1;
    self.options.seed_set = "train";
    self.options.batch_size = 250;
    rh_loader *loader = NULL;
    assert_ok(rh_loader_create(graph, &self.options, &loader));
    rh_world_reset_counters(rh_graph_world(graph));
    assert_ok(rh_loader_start(loader, 0, 0));
    double batches = (double)rig_take(&self, loader, -1, NULL);

    /* An exchange is a round out and a round back. */
    double exchanges = batches * (replicated ? 1 : 1 + (double)self.sampler.hops);
    ck_assert_double_eq(counter(&self, RH_COUNTER_BATCHES), batches);
    ck_assert_double_eq(counter(&self, RH_COUNTER_ROUNDS), 2 * exchanges);
    ck_assert_double_le(counter(&self, RH_COUNTER_HANDSHAKES), 3 * exchanges + batches + 1);
    if (replicated) {
        /* A remote row costs its own bytes and a 4-byte id; a message adds a header. */
        int64_t rows = sum_over_ranks(graph, (int64_t)counter(&self, RH_COUNTER_REMOTE_ROWS));
        int64_t bytes = sum_over_ranks(graph, (int64_t)counter(&self, RH_COUNTER_BYTES_SENT));
        int64_t messages = sum_over_ranks(graph, (int64_t)counter(&self, RH_COUNTER_MESSAGES));
        int64_t least = rows * (4 + (int64_t)rh_attr_describe(self.attrs[0])->row_bytes);
        ck_assert_int_gt(rows, 0);
        ck_assert_int_ge(bytes, least);
        ck_assert_int_le(bytes, least + 64 * messages);
    }
    assert_ok(rh_loader_destroy(&loader));
}

START_TEST(a_batch_takes_one_exchange_a_hop_and_one_for_rows)
{
    test_on_graph(&(test_setup){0}, path, count_traffic, NULL);
    test_on_graph(&(test_setup){.replicate_structure = true}, path, count_traffic, &path);
}
END_TEST

static void load_every_edge(rh_graph *graph, void *user)
{
    rig self;
    rig_init(&self, graph);
    self.sampler.seed_kind = RH_EDGE;
    self.options.seed_set = "edge_mask";
    self.options.seed_label_attr = "edge_label";
    rh_loader *loader = rig_start(&self, 0);
    rig_take(&self, loader, 5, NULL);
    *(int64_t *)user = hooks_resources().bytes;
    assert_ok(rh_loader_destroy(&loader));
}

enum { NODES = 20000, EDGES = 200000, ROUND_BYTES = 1 << 16 };

/* Out-edges keep 12 bytes an edge and 8 a node. Building them takes 4 more an edge, and rounds. */
static void transpose(rh_graph *graph, void *user)
{
    (void)user;
    int64_t before = hooks_resources().bytes, degree = 0;
    hooks_peak_bytes();
    assert_ok(rh_graph_out_degrees(graph, NULL, (rh_id[]){0}, 1, &degree));
    int64_t kept = sum_over_ranks(graph, hooks_resources().bytes - before);
    int64_t peak = sum_over_ranks(graph, hooks_peak_bytes() - before);
    int64_t index = 12L * EDGES + 8L * NODES, buffers = place_in(graph)->size * 12L * ROUND_BYTES;
    if (test_rank() == 0)
        printf("out-edges keep %.0f bytes, and take %.0f at the peak\n", (double)kept,
               (double)peak);
    ck_assert(kept >= index && kept <= index + buffers && peak <= index + 4L * EDGES + buffers);
}

START_TEST(memory_falls_as_ranks_are_added)
{
    plain_graph *large = plain_graph_create(PLAIN_RANDOM, NODES, EDGES, 1);
    const char *large_path = write_plain(large, 4);
    plain_graph_destroy(large);
    int64_t before = hooks_resources().bytes;
    int64_t most[3];
    for (int doubling = 0; doubling < 3; doubling++) {
        int64_t held = before;
        hooks_peak_bytes();
        on_some_ranks(0, 1 << doubling, large_path, load_every_edge, &held);
        int64_t mine[] = {held - before, hooks_peak_bytes() - before};
        MPI_Allreduce(MPI_IN_PLACE, mine, 2, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
        most[doubling] = mine[0];
        if (test_rank() == 0)
            printf("on %d ranks, one holds %.0f bytes, and %.0f at its peak\n", 1 << doubling,
                   (double)mine[0], (double)mine[1]);
    }
    ck_assert_int_lt(most[1], most[0] * 7 / 10);
    ck_assert_int_lt(most[2], most[1] * 7 / 10);
    test_on_graph(&(test_setup){.round_bytes = ROUND_BYTES}, large_path, transpose, NULL);
}
END_TEST

static void write_graph(void)
{
    plain = plain_graph_create(PLAIN_RANDOM, 4000, 20000, 1);
    path = write_plain(plain, 4);
}

static void free_graph(void)
{
    plain_graph_destroy(plain);
}

static void add_tests(TCase *tests)
{
    tcase_add_unchecked_fixture(tests, write_graph, free_graph);
    tcase_add_test(tests, a_batch_allocates_nothing_once_buffers_have_grown);
    tcase_add_test(tests, a_batch_takes_one_exchange_a_hop_and_one_for_rows);
    tcase_add_test(tests, memory_falls_as_ranks_are_added);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "4", add_tests);
}
