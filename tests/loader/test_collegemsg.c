/* A whole epoch of a real temporal graph, checked against its text file. */
#include <stdio.h>
#include <stdlib.h>

#include "loader/rig.h"

enum { EDGES = 59835 };

static rh_id ends[2][EDGES];
static int64_t times[EDGES];

static void read_messages(void)
{
    FILE *file = fopen(test_data_path("collegemsg/CollegeMsg.txt"), "r");
    ck_assert_ptr_nonnull(file);
    size_t edge = 0;
    for (char line[80]; edge < EDGES && fgets(line, sizeof line, file); edge++) {
        char *next = line;
        ends[0][edge] = strtoll(next, &next, 10);
        ends[1][edge] = strtoll(next, &next, 10);
        times[edge] = strtoll(next, &next, 10);
    }
    ck_assert_uint_eq(edge, EDGES);
    fclose(file);
}

static void write_messages(const char *path)
{
    rh_partition *job = NULL;
    assert_ok(rh_partition_create(&job));
    assert_ok(rh_partition_set(job, "parts", "4"));
    assert_ok(rh_partition_set(job, "method", "random"));
    assert_ok(rh_partition_add_array(job, "edge_index", RH_INT64, 2, (int64_t[]){2, EDGES}, ends));
    assert_ok(rh_partition_add_array(job, "edge_time", RH_INT64, 1, (int64_t[]){EDGES}, times));
    assert_ok(rh_partition_run(job, path, NULL, NULL));
    rh_partition_destroy(&job);
}

/* Returns the batch's edges. */
static int64_t assert_none_late(const rh_batch *batch, bool strict)
{
    const rh_batch_nodes *nodes = NULL;
    const rh_batch_edges *edges = NULL;
    assert_ok(rh_batch_get_nodes(batch, NULL, &nodes));
    assert_ok(rh_batch_get_edges(batch, NULL, &edges));
    int64_t late = 0;
    int64_t misplaced = 0;
    for (int64_t at = 0; at < edges->count; at++) {
        rh_id edge = edges->e_id[at];
        int64_t source = edges->edge_index[at];
        int64_t target = edges->edge_index[edges->count + at];
        rh_id seed = rh_batch_describe(batch)->input_id[nodes->batch[target]];
        late += times[edge] + strict > times[seed];
        misplaced += nodes->n_id[source] != ends[0][edge] || nodes->n_id[target] != ends[1][edge];
    }
    ck_assert(late == 0 && misplaced == 0);
    return edges->count;
}

static void load_an_epoch(rh_graph *graph, void *user)
{
    rh_sampler_options sampler;
    rh_sampler_options_init(&sampler, sizeof sampler);
    sampler.fanout = (int64_t[]){3, 2};
    sampler.hops = 2;
    sampler.seed_kind = RH_EDGE;
    sampler.time_attr = "edge_time";
    sampler.strict_time = *(const bool *)user;
    sampler.temporal = sampler.strict_time ? RH_TEMPORAL_LAST : RH_TEMPORAL_UNIFORM;
    rh_loader_options options;
    rh_loader_options_init(&options, sizeof options);
    options.sampler = &sampler;
    options.seed_time_attr = "edge_time";
    options.shuffle = true;

    rh_loader *loader = NULL;
    assert_ok(rh_loader_create(graph, &options, &loader));
    assert_ok(rh_loader_start(loader, 0, 0));
    int64_t seeds = 0;
    int64_t edges = 0;
    for (int64_t step = 0; step < rh_loader_steps(loader); step++) {
        rh_batch *batch = NULL;
        assert_ok(rh_loader_next(loader, &batch));
        seeds += rh_batch_describe(batch)->seed_count;
        edges += assert_none_late(batch, sampler.strict_time);
        rh_batch_release(&batch);
    }
    ck_assert_int_eq(sum_over_ranks(graph, seeds), EDGES);
    ck_assert_int_gt(edges, 10 * seeds);
    assert_ok(rh_loader_destroy(&loader));
}

START_TEST(no_edge_is_later_than_its_seed)
{
    read_messages();
    if (test_rank() == 0)
        write_messages(test_path("messages"));
    test_barrier();
    test_on_graph(&(test_setup){0}, test_path("messages"), load_an_epoch, &(bool){false});
    test_on_graph(&(test_setup){.layout = LAYOUT_STORAGE}, test_path("messages"), load_an_epoch,
                  &(bool){true});
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, no_edge_is_later_than_its_seed);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add_tests);
}
