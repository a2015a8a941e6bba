/* A job that is refused, fails, is cancelled or is killed leaves the old data set whole. */
#include <hdf5.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "partition/job.h"
#include "partition/jobs.h"

static plain_graph *old_graph;
static plain_graph *new_graph;
static char parent[4096];
static char out[4200];

static void write_old(void)
{
    static int folders;
    snprintf(parent, sizeof parent, "%s", test_path("%d", folders++));
    snprintf(out, sizeof out, "%s/out", parent);
    old_graph = plain_graph_create(PLAIN_RANDOM, 20, 40, 1);
    new_graph = plain_graph_create(PLAIN_RANDOM, 900, 3000, 2);
    assert_ok(run_job(plain_graph_job(old_graph), out, "parts=3"));
}

static void free_graphs(void)
{
    plain_graph_destroy(old_graph);
    plain_graph_destroy(new_graph);
}

static void assert_only(const plain_graph *graph)
{
    assert_holds(out, graph);
    ck_assert_int_eq(count_entries(parent), 1);
    ck_assert_int_eq(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL), 0);
}

static rh_status write_new(const char *path, const char *options)
{
    return run_job(plain_graph_job(new_graph), path, options);
}

static const char *beside(const char *name)
{
    return test_path("%s/%s", strrchr(parent, '/') + 1, name);
}

START_TEST(bad_options_are_named)
{
    static const char *const bad[] = {"parts=0",
                                      "parts=65537",
                                      "parts=-1",
                                      "parts=2x",
                                      "parts=",
                                      "parts",
                                      "method=best",
                                      "method=map",
                                      "memory=0",
                                      "memory=1Q",
                                      "memory=M",
                                      "memory=-1G",
                                      "memory=99999999999T",
                                      "force=yes",
                                      "random-seed=-1",
                                      "random-seed=18446744073709551616"};
    for (size_t i = 0; i < RH_I_COUNT_OF(bad); i++) {
        char name[32];
        snprintf(name, sizeof name, "--%.*s", (int)strcspn(bad[i], "="), bad[i]);
        assert_fails(write_new(out, bad[i]), RH_ERR_ARGUMENT, name);
    }
    assert_fails(write_new(out, "prats=2"), RH_ERR_NOT_FOUND, "prats");
    assert_fails(write_new(out, "force"), RH_ERR_ARGUMENT, "--parts");
    assert_fails(write_new(out, "force edges=nowhere"), RH_ERR_ARGUMENT, "--parts");
    assert_fails(write_new(out, "force map=nowhere method=range"), RH_ERR_ARGUMENT, "not both");
    assert_fails(write_new(out, "force map=a map=b"), RH_ERR_ARGUMENT, "--map is given twice");
    assert_fails(write_new("", "parts=2"), RH_ERR_ARGUMENT, "empty");
    assert_fails(write_new(NULL, "parts=2"), RH_ERR_ARGUMENT, "NULL");
    assert_fails(write_new(out, "memory=1.5k"), RH_ERR_ARGUMENT, "not 1536 bytes");
    assert_fails(write_new(out, "memory=2MiB"), RH_ERR_ARGUMENT, "not 2097152 bytes");
    assert_fails(write_new(out, "memory=3MB"), RH_ERR_ARGUMENT, "not 3145728 bytes");
    assert_only(old_graph);
    ck_assert_str_eq(rh_partition_option_at(0)->name, "parts");
    ck_assert(!rh_partition_option_at(-1) && !rh_partition_option_at(1000));
}
END_TEST

START_TEST(bad_arrays_are_named)
{
    plain_type *nodes = &new_graph->types[0];
    plain_type *edges = &new_graph->types[1];
    edges->targets[2999] = 900;
    assert_fails(write_new(out, "force parts=2"), RH_ERR_RANGE, "900");
    edges->targets[2999] = 0;
    edges->sources[17] = -4;
    assert_fails(write_new(out, "force parts=2 method=range"), RH_ERR_RANGE, "-4");
    edges->sources[17] = 0;
    nodes->sets[1].ids[0] = 12345;
    assert_fails(write_new(out, "force parts=2"), RH_ERR_RANGE, "12345");
    nodes->sets[1].ids[0] = 0;
    nodes->attrs[1].shape[0] = 899;
    ck_assert_int_ne(write_new(out, "force parts=2"), RH_OK);
    ck_assert_msg(strstr(rh_last_error(), "899"), "%s", rh_last_error());
    assert_only(old_graph);
}
END_TEST

/* Rows of no bytes give a graph any number of nodes; wide rows are refused before they are read. */
static rh_status write_huge(int64_t rows, int64_t width, const char *options)
{
    rh_partition *job = NULL;
    assert_ok(rh_partition_create(&job));
    assert_ok(rh_partition_add_array(job, "x", RH_UINT8, 2, (int64_t[]){rows, width}, ""));
    return run_job(job, out, options);
}

START_TEST(memory_and_disk_are_checked_first)
{
    assert_fails(write_huge(100000000, 0, "force parts=2 method=stream memory=256M"), RH_ERR_LIMIT,
                 "needs --memory 1460M");
    assert_fails(write_huge(100000000, 1 << 30, "force parts=2 memory=1T"), RH_ERR_IO, "no space");
    assert_only(old_graph);
}
END_TEST

START_TEST(only_force_replaces_and_only_a_data_set)
{
    assert_fails(write_new(out, "parts=2"), RH_ERR_EXISTS, "--force");
    write_file(beside("out/notes.txt"), "mine", 4);
    assert_fails(write_new(out, "parts=2 force"), RH_ERR_EXISTS, "notes.txt");
    assert_fails(write_new(beside("out/notes.txt"), "parts=2 force"), RH_ERR_EXISTS,
                 "not a rankhop");
    assert_fails(write_new(beside("out/notes.txt/x"), "parts=2"), RH_ERR_IO, "Not a directory");
    assert_fails(write_new(parent, "parts=2 force"), RH_ERR_EXISTS, "not a rankhop");
    ck_assert_int_eq(unlink(beside("out/notes.txt")), 0);
    assert_only(old_graph);

    write_file(beside("out/meta.h5"), "", 0);
    assert_ok(write_new(beside("out/."), "parts=2 force"));
    assert_only(new_graph);
    ck_assert_int_eq(count_entries(out), 3);
}
END_TEST

START_TEST(links_are_followed_and_empty_folders_filled)
{
    struct stat about;
    ck_assert_int_eq(symlink("out", beside("link")), 0);
    assert_ok(write_new(beside("link"), "parts=2 force"));
    ck_assert(lstat(beside("link"), &about) == 0 && S_ISLNK(about.st_mode));
    assert_holds(out, new_graph);
    ck_assert_int_eq(mkdir(beside("empty"), 0777), 0);
    assert_ok(write_new(beside("empty"), "parts=2"));
    assert_holds(beside("empty"), new_graph);
}
END_TEST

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

static rh_status write_interrupted(int report, bool (*action)(void))
{
    rh_partition *job = plain_graph_job(new_graph);
    assert_ok(set_options(job, rh_i_has_metis() ? "force parts=2 method=multilevel"
                                                : "force parts=2 method=stream"));
    rh_status status = rh_partition_run(job, out, count_down, &(interruption){report, action});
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
    for (rh_status status; (status = write_interrupted(report, cancel)) != RH_OK; report++) {
        assert_fails(status, RH_ERR_CANCELLED, "cancelled while");
        assert_only(old_graph);
    }
    ck_assert_int_gt(report, 50);
    assert_only(new_graph);
}
END_TEST

static bool die(void)
{
    return raise(SIGKILL) != 0;
}

START_TEST(a_killed_job_is_cleared_away_by_the_next)
{
    for (int report = 0; report < 80; report += 13) {
        int how = 0;
        pid_t child = fork();
        if (child == 0)
            _exit((int)write_interrupted(report, die));
        ck_assert(waitpid(child, &how, 0) == child && WIFSIGNALED(how));
        assert_holds(out, old_graph);
        ck_assert_int_eq(count_entries(parent), 2);
    }
    assert_ok(write_new(out, "force parts=2"));
    assert_only(new_graph);
}
END_TEST

static bool run_a_rival(void)
{
    return run_job(plain_graph_job(old_graph), out, "force parts=4") == RH_OK;
}

START_TEST(a_running_job_is_left_alone_by_another)
{
    assert_ok(write_interrupted(50, run_a_rival));
    assert_only(new_graph);
}
END_TEST

START_TEST(the_disk_fills_at_any_moment)
{
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    for (int report = 0; report < 80; report += 3) {
        rh_status status = write_interrupted(report, limit_file_size);
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_fails(status, RH_ERR_IO, "File too large");
        assert_only(old_graph);
    }
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_checked_fixture(tests, write_old, free_graphs);
    tcase_add_test(tests, bad_options_are_named);
    tcase_add_test(tests, bad_arrays_are_named);
    tcase_add_test(tests, memory_and_disk_are_checked_first);
    tcase_add_test(tests, only_force_replaces_and_only_a_data_set);
    tcase_add_test(tests, links_are_followed_and_empty_folders_filled);
    tcase_add_test(tests, cancelling_at_any_report);
    tcase_add_test(tests, a_killed_job_is_cleared_away_by_the_next);
    tcase_add_test(tests, a_running_job_is_left_alone_by_another);
    tcase_add_test(tests, the_disk_fills_at_any_moment);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add);
}
