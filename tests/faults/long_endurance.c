/* Many batches, and many openings and closings, leave a rank holding no more than a few did. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "faults/hooks.h"
#include "loader/rig.h"

enum { BATCHES = 100000, CYCLES = 1000, RESIDENT_SLACK = 4 << 20 };

typedef struct state {
    resources held;
    int64_t resident; /* With what MPI and HDF5 hold. */
} state;

static const char *path;

static state measure(void)
{
    char line[256];
    FILE *file = fopen("/proc/self/statm", "r");
    ck_assert(file && fgets(line, sizeof line, file));
    fclose(file);
    return (state){hooks_resources(), strtoll(strchr(line, ' '), NULL, 10) * sysconf(_SC_PAGESIZE)};
}

static void assert_flat(const char *what, state early, int64_t slack)
{
    state late = measure();
    printf("%s, rank %d: the library went from %.0f to %.0f bytes, the process from %.0f to %.0f\n",
           what, test_rank(), (double)early.held.bytes, (double)late.held.bytes,
           (double)early.resident, (double)late.resident);
    ck_assert_int_le(late.held.bytes, early.held.bytes + slack);
    ck_assert_int_le(late.resident, early.resident + RESIDENT_SLACK);
    ck_assert_int_eq(late.held.communicators, early.held.communicators);
    ck_assert_int_eq(late.held.descriptors, early.held.descriptors);
    ck_assert_int_eq(late.held.hdf5_ids, 0);
}

static void load_for_long(rh_graph *graph, void *user)
{
    (void)user;
    rig self;
    rig_init(&self, graph);
    rh_loader *loader = rig_start(&self, 0);
    state early = {.resident = 0};
    uint64_t epoch = 0;
    for (int64_t batches = 0; batches < BATCHES;) {
        batches += rig_take(&self, loader, -1, NULL);
        if (batches >= BATCHES / 20 && early.resident == 0)
            early = measure();
        assert_ok(rh_loader_start(loader, ++epoch, 0));
    }
    /* A record batch may still grow a buffer. */
    assert_flat("batches", early, early.held.bytes / 10);
    assert_ok(rh_loader_destroy(&loader));
}

static void load_briefly(rh_graph *graph, void *user)
{
    (void)user;
    rig self;
    rig_init(&self, graph);
    self.sampler.weight_attr = "edge_weight";
    rh_loader *loader = rig_start(&self, 0);
    rig_take(&self, loader, 1, NULL);
    rh_loader_abandon(&loader);
}

START_TEST(many_batches)
{
    test_on_graph(&(test_setup){.layout = _i ? LAYOUT_STORAGE : LAYOUT_COLLECTIVE}, path,
                  load_for_long, NULL);
}
END_TEST

START_TEST(many_worlds)
{
    state early = {.resident = 0};
    for (int cycle = 0; cycle < CYCLES; cycle++) {
        test_setup setup = {.layout = (test_layout)(cycle % LAYOUT_COUNT),
                            .load = cycle % 3 ? RH_LOAD_MEMORY : RH_LOAD_MAP};
        test_on_graph(&setup, path, load_briefly, NULL);
        if (cycle == CYCLES / 10)
            early = measure();
    }
    assert_flat("worlds", early, 0);
}
END_TEST

/* Each cycle's loader reclaims the one that the cycle before abandoned, and its graph with it. */
START_TEST(many_graphs_in_one_world)
{
    rh_world *world = test_world_create(&(test_setup){0});
    state early = {.resident = 0};
    for (int cycle = 0; cycle < CYCLES; cycle++) {
        rh_graph *graph = NULL;
        assert_ok(rh_graph_open(world, path, NULL, &graph));
        load_briefly(graph, NULL);
        assert_ok(rh_graph_close(&graph));
        if (cycle == CYCLES / 10)
            early = measure();
    }
    assert_flat("graphs", early, early.held.bytes / 4);
    assert_ok(rh_world_destroy(&world));
}
END_TEST

static void write_graph(void)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, 2000, 10000, 1);
    path = write_plain(plain, 2);
    plain_graph_destroy(plain);
}

static void add_tests(TCase *tests)
{
    tcase_add_unchecked_fixture(tests, write_graph, NULL);
    tcase_add_loop_test(tests, many_batches, 0, 2);
    tcase_add_test(tests, many_worlds);
    tcase_add_test(tests, many_graphs_in_one_world);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "2", add_tests);
}
