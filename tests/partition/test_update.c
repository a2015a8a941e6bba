/* An update that fails, is cancelled, is killed or meets another leaves one whole data set. Each
 * test runs for an update that adds an edge, and for one that only adds an attribute. */
#include <hdf5.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "partition/jobs.h"

enum { NODES = 300, EDGES = 1000, ADDS_EDGE = 1 };

static plain_graph *graph;
static char parent[4096];
static char out[4200];
static int64_t numbers[NODES];

static void write_old(void)
{
    static int folders;
    snprintf(parent, sizeof parent, "%s", test_path("%d", folders++));
    snprintf(out, sizeof out, "%s/out", parent);
    graph = plain_graph_create(PLAIN_RANDOM, NODES, EDGES, 1);
    assert_ok(run_job(plain_graph_job(graph), out, "parts=2 method=range"));
}

static void free_graph(void)
{
    plain_graph_destroy(graph);
}

static void assert_as_it_was(void)
{
    assert_holds(out, graph);
    ck_assert_int_eq(count_entries(out), 3);
    ck_assert_int_eq(count_entries(parent), 1);
    ck_assert_int_eq(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL), 0);
}

/* The last attribute of the nodes has this name, and no other is new. */
static void assert_updated(const char *name, int kind)
{
    rh_dataset *dataset = NULL;
    assert_ok(rh_dataset_open(out, &dataset));
    assert_ok(rh_dataset_verify(dataset));
    const rh_schema *schema = rh_dataset_schema(dataset);
    const int old = graph->types[0].attr_count;
    ck_assert_int_eq(rh_schema_type(schema, 0)->attr_count, old + 1);
    ck_assert_str_eq(rh_schema_attr(schema, 0, old)->name, name);
    ck_assert_int_eq(rh_schema_type_count(schema), kind == ADDS_EDGE ? 3 : 2);
    rh_dataset_close(&dataset);
    ck_assert_int_eq(count_entries(parent), 1);
}

/* What to do at one report of a job, counted from 0. */
typedef struct interruption {
    int countdown;
    bool (*action)(void);
} interruption;

static bool count_down(void *user, const rh_partition_event *event)
{
    interruption *planned = user;
    (void)event;
    return planned->countdown-- != 0 || planned->action();
}

static rh_status update(const char *name, int kind, int report, bool (*action)(void))
{
    static const int64_t edge[] = {1, 2};
    rh_partition *job = NULL;
    assert_ok(rh_partition_create(&job));
    assert_ok(rh_partition_add_array(job, name, RH_INT64, 1, (int64_t[]){NODES}, numbers));
    if (kind == ADDS_EDGE)
        assert_ok(rh_partition_add_array(job, "node__new__node.edge_index", RH_INT64, 2,
                                         (int64_t[]){2, 1}, edge));
    rh_status status = rh_partition_update(job, out, count_down, &(interruption){report, action});
    rh_partition_destroy(&job);
    return status;
}

static bool cancel(void)
{
    return false;
}

START_TEST(cancelling_at_any_report)
{
    int report = 0;
    for (rh_status status; (status = update("node.z", _i, report, cancel)) != RH_OK;
         report += 1 + 2 * _i) {
        assert_fails(status, RH_ERR_CANCELLED, "cancelled while");
        assert_as_it_was();
    }
    ck_assert_int_gt(report, 10);
    assert_updated("z", _i);
}
END_TEST

static bool die(void)
{
    return raise(SIGKILL) != 0;
}

START_TEST(a_killed_update_blocks_no_other)
{
    int kills = 0;
    for (int how = 0;; kills++) {
        pid_t child = fork();
        if (child == 0)
            _exit((int)update("node.z", _i, kills * (_i == ADDS_EDGE ? 23 : 3), die));
        ck_assert(waitpid(child, &how, 0) == child);
        if (!WIFSIGNALED(how))
            break;
        assert_holds(out, graph);
    }
    ck_assert_int_gt(kills, 3);
    assert_updated("z", _i);
}
END_TEST

START_TEST(the_disk_fills_at_any_moment)
{
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    int failures = 0;
    for (;; failures++) {
        rh_status status =
            update("node.z", _i, failures * (_i == ADDS_EDGE ? 7 : 1), limit_file_size);
        setrlimit(RLIMIT_FSIZE, &usual);
        if (status == RH_OK)
            break;
        assert_fails(status, RH_ERR_IO, "File too large");
        assert_as_it_was();
    }
    ck_assert_int_gt(failures, 10);
    assert_updated("z", _i);
}
END_TEST

static bool try_a_rival(void)
{
    assert_fails(update("node.rival", 0, -1, NULL), RH_ERR_STATE, "another job is updating");
    return true;
}

START_TEST(a_second_update_is_refused)
{
    assert_ok(update("node.z", _i, 5, try_a_rival));
    assert_updated("z", _i);
}
END_TEST

/* Partitioning takes no lock, and so stands for an update on a host that the lock does not reach.
 */
static bool replace_meanwhile(void)
{
    return run_job(plain_graph_job(graph), out, "force parts=2 method=random") == RH_OK;
}

START_TEST(an_update_that_was_overtaken_changes_nothing)
{
    assert_fails(update("node.z", _i, 8, replace_meanwhile), RH_ERR_STATE,
                 "another job has changed");
    assert_as_it_was();
}
END_TEST

START_TEST(each_job_refuses_the_options_of_the_other)
{
    rh_partition *job = NULL;
    assert_ok(rh_partition_create(&job));
    assert_ok(set_options(job, "parts=3"));
    assert_fails(rh_partition_update(job, out, NULL, NULL), RH_ERR_ARGUMENT, "--parts");
    assert_fails(rh_partition_update(job, NULL, NULL, NULL), RH_ERR_ARGUMENT, "NULL");
    assert_fails(run_job(job, out, "force drop-attr=x"), RH_ERR_ARGUMENT, "--drop-attr");
    ck_assert(!rh_partition_update_option_at(-1) && !rh_partition_update_option_at(1000));
    assert_as_it_was();
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_checked_fixture(tests, write_old, free_graph);
    tcase_add_loop_test(tests, cancelling_at_any_report, 0, 2);
    tcase_add_loop_test(tests, a_killed_update_blocks_no_other, 0, 2);
    tcase_add_loop_test(tests, the_disk_fills_at_any_moment, 0, 2);
    tcase_add_loop_test(tests, a_second_update_is_refused, 0, 2);
    tcase_add_loop_test(tests, an_update_that_was_overtaken_changes_nothing, 0, 2);
    tcase_add_test(tests, each_job_refuses_the_options_of_the_other);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add);
}
