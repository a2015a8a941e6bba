/* Ranks that share a job write what one process does. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "partition/job.h"
#include "partition/together.h"
#include "util/random.h"

static rh_world *all_ranks(void)
{
    return test_world_create(&(test_setup){0});
}

static rh_partition *job_of_graph(const void *graph)
{
    return plain_graph_job(graph);
}

START_TEST(arrays_give_the_same_parts)
{
    const char *const options[] = {
        "parts=1",
        "parts=2 method=range cast=user.x=qint8 cast=edge_weight=float8_e4m3fn",
        "parts=7 method=random merge-edges",
        "parts=4 method=stream",
        rh_i_has_metis() ? "parts=2 method=multilevel" : "parts=2 method=stream",
    };
    plain_graph *graph = plain_graph_create(PLAIN_HETERO, 300, 2000, 1);
    rh_world *world = all_ranks();
    assert_ok(run_both_ways(world, job_of_graph, graph, options[_i]));
    assert_ok(rh_world_destroy(&world));
    plain_graph_destroy(graph);
}
END_TEST

/* With the least memory, edges are held and sorted on disk, and go in many rounds. */
START_TEST(a_hub_in_little_memory)
{
    plain_graph *graph = plain_graph_create(PLAIN_HUB, 30000, 500000, 2);
    rh_world *world = all_ranks();
    assert_ok(
        run_both_ways(world, job_of_graph, graph, "parts=5 method=random memory=55M undirected"));
    assert_ok(rh_world_destroy(&world));
    plain_graph_destroy(graph);
}
END_TEST

static rh_partition *job_with_map(const void *graph)
{
    static int64_t map[200];
    for (size_t i = 0; i < RH_I_COUNT_OF(map); i++)
        map[i] = i % 3 ? 4 : (int64_t)i % 2; /* Two parts stay empty. */
    rh_partition *job = plain_graph_job(graph);
    assert_ok(rh_partition_add_map(job, NULL, map, RH_I_COUNT_OF(map)));
    return job;
}

/* Storage ranks and compute ranks each write a data set of their own. */
START_TEST(each_role_is_a_group)
{
    plain_graph *graph = plain_graph_create(PLAIN_RANDOM, 200, 1500, 3);
    rh_world *world = test_world_create(&(test_setup){LAYOUT_STORAGE, .storage_ranks = 1});
    if (world && rh_world_describe(world)->role == RH_ROLE_STORAGE) {
        assert_ok(run_job_on(world, job_with_map(graph), test_path("stored"), ""));
        assert_holds(test_path("stored"), graph);
    } else if (world) {
        assert_ok(run_job_on(world, job_with_map(graph), test_path("computed"), ""));
        assert_holds(test_path("computed"), graph);
    }
    test_barrier();
    if (world && test_rank() == 0)
        assert_same_datasets(test_path("stored"), test_path("computed"));
    assert_ok(rh_world_destroy(&world));
    plain_graph_destroy(graph);
}
END_TEST

static rh_partition *job_of_dataset(const void *path)
{
    return job_of_path(path);
}

START_TEST(a_data_set_is_cut_again)
{
    plain_graph *graph = plain_graph_create(PLAIN_HETERO, 100, 500, 4);
    char *path = strdup(test_path("first"));
    plain_graph_write(graph, path, 2, "random");
    rh_world *world = all_ranks();
    assert_ok(run_both_ways(world, job_of_dataset, path, "parts=5 method=range"));
    assert_ok(rh_world_destroy(&world));
    plain_graph_destroy(graph);
    free(path);
}
END_TEST

/* The shards of a table are parted by |. */
typedef struct table_case {
    const char *edges, *nodes;
    const char *options;
    const char *error;
} table_case;

static const table_case cases[] = {
    /* One shard, and fewer rows than ranks. */
    {.edges = "0,1\n"},
    /* Empty shards, comments, and columns in another order. */
    {.edges = "# none here\n|\n|src,dst,w\n0,1,5\n# "
              "note\n1,2,6\n|dst,w,src\n3,7,2\n0,8,3\n|src,dst,w\n"},
    /* Integers before and after fractions, and missing values. */
    {.edges = "src,dst,w\n0,1,5\n1,2,\n|src,dst,w\n2,3,7\n3,4,.5\n|src,dst,w\n4,0,\n0,2,9\n"},
    /* The second shard decides a column's kind, the decimal mark or the order of a date. */
    {.edges = "src,dst,w\n0,1,\n1,2,\n|src,dst,w\n2,3,true\n3,4,\n|src,dst,w\n4,0,false\n"},
    {.edges = "src;dst;w\n0;1;5\n1;2;6\n|src;dst;w\n2;3;0,5\n3;4;1\n|src;dst;w\n4;0;1,250\n"},
    {.edges =
         "src,dst,t\n0,1,01/01/2020\n|src,dst,t\n2,3,13/01/2020\n|src,dst,t\n4,0,02/03/2020\n"},
    {.edges = "src,dst,w\n0,1,\n1,2,\n|src,dst,w\n2,3,true\n3,4,\n|src,dst,w\n4,0,12345\n",
     .error = "2.csv, line 2"},
    /* The last shard is read again, after one that has no fractions and one that has. */
    {.edges =
         "src,dst,w,b\n0,1,0.5,\n1,2,6,\n|src,dst,w,b\n2,3,7,true\n3,4,8,\n|src,dst,w,b\n4,0,9,"
         "false\n0,2,3,\n"},
    /* A code drops a column of integers, whatever follows; among fractions it is an error. */
    {.edges = "src,dst,k\n0,1,5\n1,2,6\n|src,dst,k\n2,3,CR2\n3,4,1\n|src,dst,k\n4,0,no way\n"},
    {.edges = "src,dst,k\n0,1,5\n1,2,6\n|src,dst,k\n2,3,0.5\n3,4,1\n|src,dst,k\n4,0,CR2\n0,3,1\n",
     .error = "2.csv, line 2"},
    /* Keys are numbered as they first appear, and classes by their names. */
    {.edges = "src,dst,c\nann,bob,x\ncy,ann,y\n|src,dst,c\ndi,cy,z\n7,ed,x\n|src,dst,c\ned,flo,"
              "w\nbob,7,\n",
     .options = "text-columns=c undirected"},
    {.edges = "src,dst\nann,bob\ncy,ann\n|src,dst\nzed,cy\nbob,\n|src,dst\ncy,di\ndi,ann\n",
     .nodes = "id,kind,age\ndi,b,3\n|id,kind,age\nann,a,\nbob,c,4\n|id,kind,age\ncy,a,5\n",
     .options = "dangling=drop"},
    {.edges = "src,dst\n900,20\n20,7\n|src,dst\n7,33\n5,900\n|src,dst\n5,6\n33,6\n",
     .options = "keys"},
    /* Rows of nodes in any order, with gaps, a mask, and lists. */
    {.edges = "src,dst\n0,1\n1,2\n|src,dst\n2,6\n",
     .nodes = "id,v,train_mask\n6,\"[1,2]\",1\n2,\"[3,4]\",0\n|id,v,train_mask\n0,\"[5,0.5]\",1\n|"
              "id,v,train_mask\n1,\"[7,8]\",1\n4,,0\n"},
    {.edges = "src,dst\n0,1\n1,2\n",
     .nodes = "id,a\n0,1\n1,2\n|id,a\n2,1\n3,2\n|id,a\n4,1\n1,2\n",
     .error = "2.csv, line 3: the node 1 is repeated"},
    /* What would pass for a header is a key of an earlier shard. */
    {.edges = "src,dst\nnode1,node2\nnode2,node3\n|src,dst\nnode3,node4\nnode4,node5\n|"
              "src,dst\nnode5,node6\nnode6,node7\n"},
    {.edges = "u,v\nann,bob\nbob,cy\n|u,v\ncy,di\ndi,ann\n|u,v\ned,flo\nflo,u\n",
     .error = "is also an id"},
    /* The first of two bad lines, and an id that is found bad only later. */
    {.edges = "0,1\n1,2\n2,3\n|3,4\n4\n5,6\n|6\n7,8\n8,9\n", .error = "1.csv, line 2"},
    {.edges = "0,1\n1,2\n2,3\n|3,4\n4,5\n5,6\n|6,7\n\n7,80\n",
     .options = "node-count=10",
     .error = "2.csv, line 3"},
    {.edges = "0,1\n1,2\n2,3\n|3,4\n4,5\n5,6\n|7,999999999999\n", .error = "2.csv, line 1: the id"},
    {.edges = "\n|\n|\n", .error = "is empty"},
};

static char folders[2][256];

static void write_shards(const char *folder, const char *text)
{
    ck_assert_int_eq(mkdir(folder, 0777), 0);
    for (int shard = 0; *text; shard++) {
        char path[sizeof *folders + 16];
        const size_t size = strcspn(text, "|");
        snprintf(path, sizeof path, "%s/%d.csv", folder, shard);
        write_file(path, text, size);
        text += size + (text[size] == '|');
    }
}

static rh_partition *job_of_tables(const void *has_nodes)
{
    rh_partition *job = NULL;
    assert_ok(rh_partition_create(&job));
    assert_ok(rh_partition_set(job, "edges", folders[0]));
    if (has_nodes)
        assert_ok(rh_partition_set(job, "nodes", folders[1]));
    assert_ok(set_options(job, "parts=4 method=random"));
    return job;
}

static void check_tables(const table_case *given, int number)
{
    const char *const texts[] = {given->edges, given->nodes};
    for (int i = 0; i < 2 && texts[i]; i++) {
        snprintf(folders[i], sizeof folders[i], "%s", test_path("table-%d-%d", number, i));
        if (test_rank() == 0)
            write_shards(folders[i], texts[i]);
    }
    test_barrier();
    rh_world *world = all_ranks();
    const rh_status status =
        run_both_ways(world, job_of_tables, given->nodes, given->options ? given->options : "");
    if (given->error)
        ck_assert_msg(status != RH_OK && strstr(rh_last_error(), given->error), "%s",
                      rh_last_error());
    else
        assert_ok(status);
    assert_ok(rh_world_destroy(&world));
}

START_TEST(shards_give_the_same_table)
{
    check_tables(&cases[_i], _i);
}
END_TEST

/* Several groups of cells on each rank, and too many names to be classes. */
START_TEST(long_shards_give_the_same_table)
{
    enum { SHARDS = 5, NODES = 70000, EDGES = 120000 };
    rh_i_buffer edges = {0};
    rh_i_buffer nodes = {0};
    rh_i_random random = {5};
    for (int i = 0; i < EDGES; i++) {
        if (i % (EDGES / SHARDS) == 0)
            rh_i_buffer_print(&edges, "%ssrc,dst,w,c\n", i ? "|" : "");
        const int source = (int)rh_i_random_below(&random, NODES + 5000);
        rh_i_buffer_print(&edges, "k%d,k%d,%d%s,c%d\n", source,
                          (int)rh_i_random_below(&random, NODES), i, i == EDGES / 4 ? ".5" : "",
                          source % (1 + i / 1000));
    }
    for (int i = 0; i < NODES; i++) {
        if (i % (NODES / SHARDS) == 0)
            rh_i_buffer_print(&nodes, "%sid,name,age\n", i ? "|" : "");
        rh_i_buffer_print(&nodes, "k%d,name %d,%d\n", NODES - 1 - i, i, i % 90);
    }
    check_tables(&(table_case){edges.data, nodes.data, "text-columns=c fill=age=0", NULL}, -1);
    rh_i_buffer_free(&edges);
    rh_i_buffer_free(&nodes);
}
END_TEST

static bool cancel_on_last_rank(void *stage, const rh_partition_event *event)
{
    return test_rank() < test_size() - 1 || strcmp(event->stage, stage) != 0;
}

START_TEST(one_rank_cancels)
{
    static char *const stages[] = {"counting edges", "writing parts", "syncing files"};
    plain_graph *graph = plain_graph_create(PLAIN_RANDOM, 200, 1500, 6);
    if (test_rank() == 0)
        ck_assert_int_eq(mkdir(test_path("cancel-%d", _i), 0777), 0);
    plain_graph_write(graph, test_path("cancel-%d/out", _i), 2, "range");
    rh_world *world = all_ranks();
    rh_partition *job = plain_graph_job(graph);
    assert_ok(set_options(job, "parts=5 method=random force undirected"));
    assert_fails(rh_partition_run_parallel(job, world, test_path("cancel-%d/out", _i),
                                           cancel_on_last_rank, stages[_i]),
                 RH_ERR_CANCELLED, "cancelled");
    assert_ok(rh_world_barrier(world, RH_DEFAULT_TIMEOUT));
    ck_assert_int_eq(count_entries(test_path("cancel-%d", _i)), 1);
    assert_holds(test_path("cancel-%d/out", _i), graph);
    rh_partition_destroy(&job);
    assert_ok(rh_world_destroy(&world));
    plain_graph_destroy(graph);
}
END_TEST

START_TEST(refusals_reach_every_rank)
{
    const bool is_last = test_rank() == test_size() - 1;
    plain_graph *graph = plain_graph_create(PLAIN_RANDOM, 50, 200, 7);
    rh_world *world = all_ranks();
    const char *out = test_path("refused");
    assert_fails(run_job_on(world, plain_graph_job(graph), out, is_last ? "parts=2" : "parts=3"),
                 RH_ERR_MISMATCH, "parts: 2");
    assert_fails(run_job_on(world, plain_graph_job(graph), is_last ? NULL : out, "parts=2"),
                 RH_ERR_ARGUMENT, "NULL");
    assert_fails(run_job_on(world, plain_graph_job(graph), out, "parts=2 memory=40M"),
                 RH_ERR_ARGUMENT, "on each rank");
    assert_fails(run_job_on(world, plain_graph_job(graph), out, "parts=2 node-attr=z=-"),
                 RH_ERR_ARGUMENT, "can be read only once");
    rh_partition *job = plain_graph_job(graph);
    const int64_t slice[50] = {test_rank()};
    assert_ok(rh_partition_add_array(job, "z", RH_INT64, 1, (int64_t[]){50}, slice));
    assert_fails(run_job_on(world, job, out, "parts=2"), RH_ERR_MISMATCH, "z: a whole array");
    assert_ok(run_job_on(world, plain_graph_job(graph), out, "parts=2 method=range"));
    assert_fails(run_job_on(world, plain_graph_job(graph), out, "parts=2"), RH_ERR_EXISTS,
                 "--force");
    assert_ok(rh_world_destroy(&world));
    plain_graph_destroy(graph);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, arrays_give_the_same_parts, 0, 5);
    tcase_add_test(tests, a_hub_in_little_memory);
    tcase_add_test(tests, each_role_is_a_group);
    tcase_add_test(tests, a_data_set_is_cut_again);
    tcase_add_loop_test(tests, shards_give_the_same_table, 0, (int)RH_I_COUNT_OF(cases));
    tcase_add_test(tests, long_shards_give_the_same_table);
    tcase_add_loop_test(tests, one_rank_cancels, 0, 3);
    if (test_size() > 1)
        tcase_add_test(tests, refusals_reach_every_rank);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, getenv("RANKHOP_TEST_ALL") ? "1 2 3 5 8" : "3", add_tests);
}
