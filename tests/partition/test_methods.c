/* How well each method chooses, on graphs whose best cut is known. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "partition/job.h"
#include "partition/jobs.h"
#include "partition/library.h"
#include "util/random.h"

enum { NODES = 4800, EDGES = 48000, GROUPS = 24, SEEDS = 600 };

static rh_id edge_index[2][EDGES];
static rh_id seeds[SEEDS];

/* Node n is in group n % GROUPS, and nine edges in ten stay within a group. */
static rh_partition *planted_job(bool skewed)
{
    rh_i_random random = {7};
    for (int i = 0; i < EDGES; i++) {
        double place = rh_i_random_unit(&random);
        rh_id target = (rh_id)(NODES * (skewed ? place * place * place : place));
        rh_id source = (rh_id)rh_i_random_below(&random, NODES);
        edge_index[0][i] = i % 10 ? source - source % GROUPS + target % GROUPS : source;
        edge_index[1][i] = target;
    }
    for (rh_id i = 0; i < SEEDS; i++) /* If skewed, they fill three groups. */
        seeds[i] = skewed ? i / 3 * GROUPS + i % 3 : i;
    rh_partition *job = NULL;
    assert_ok(rh_partition_create(&job));
    assert_ok(
        rh_partition_add_array(job, "edge_index", RH_INT64, 2, (int64_t[]){2, EDGES}, edge_index));
    assert_ok(rh_partition_add_array(job, "train_idx", RH_INT64, 1, (int64_t[]){SEEDS}, seeds));
    assert_ok(set_options(job, "force node-count=4800"));
    return job;
}

static cut_summary cut_with(rh_partition *job, const char *options)
{
    assert_ok(run_job(job, test_path("out"), options));
    return summarize_cut(test_path("out"), NODES, SEEDS);
}

static const char *clever_method(int index)
{
    static const char *const methods[] = {"stream", "metis", "multilevel"};
    return methods[rh_i_has_metis() ? index % 3 : 0];
}

START_TEST(communities_are_found)
{
    char options[64];
    snprintf(options, sizeof options, "parts=4 method=%s%s", clever_method(_i),
             _i < 3 ? "" : " undirected");
    cut_summary result = cut_with(planted_job(false), options);
    ck_assert_str_eq(result.method, clever_method(_i));
    ck_assert_double_lt(result.cut, 0.15); /* The planted cut is 0.075, and a random one 0.75. */
}
END_TEST

START_TEST(nodes_edges_and_seeds_are_balanced)
{
    static const int parts[] = {2, 3, 7, 12};
    char options[64];
    snprintf(options, sizeof options, "parts=%d method=%s", parts[_i / 3], clever_method(_i));
    cut_summary result = cut_with(planted_job(true), options);
    for (int kind = 0; kind < 3; kind++)
        ck_assert_double_le(result.spread[kind], 0.05);
    const int count = parts[_i / 3];
    /* Well under a random cut; builds of METIS differ, and reach up to 0.62 of it here. */
    ck_assert_double_lt(result.cut, 0.7 * (1 - 1.0 / count));
    ck_assert_msg(!strstr(job_notices, "balanced"), "%s", job_notices);
}
END_TEST

START_TEST(the_seed_set_can_be_named_or_left_out)
{
    ck_assert_double_gt(cut_with(planted_job(true), "parts=4 balance=none").spread[2], 0.3);
    ck_assert_double_le(cut_with(planted_job(true), "parts=4 balance=node.train").spread[2], 0.05);
    assert_fails(run_job(planted_job(true), test_path("out"), "parts=4 balance=tran"),
                 RH_ERR_NOT_FOUND, "'tran'");
}
END_TEST

START_TEST(a_hub_that_outweighs_a_part_is_reported)
{
    rh_partition *job = planted_job(false);
    for (int i = 0; i < EDGES / 2; i++)
        edge_index[1][i] = 5;
    cut_summary result = cut_with(job, "parts=8 method=stream");
    ck_assert_msg(strstr(job_notices, "could not be balanced"), "%s", job_notices);
    ck_assert_double_le(result.spread[0], 0.25);
}
END_TEST

START_TEST(a_seed_repeats_its_result)
{
    const char *method = _i == 3 ? "random" : clever_method(_i);
    char options[64];
    snprintf(options, sizeof options, "parts=5 method=%s random-seed=1", method);
    cut_summary first = cut_with(planted_job(false), options);
    cut_summary again = cut_with(planted_job(false), options);
    options[strlen(options) - 1] = '2';
    cut_summary other = cut_with(planted_job(false), options);
    ck_assert_mem_eq(first.owners, again.owners, sizeof first.owners);
    ck_assert(memcmp(first.owners, other.owners, sizeof first.owners) != 0);
}
END_TEST

START_TEST(range_and_random_are_even)
{
    cut_summary range = cut_with(planted_job(false), "parts=4 method=range");
    for (int node = 0; node < NODES; node++)
        ck_assert_int_eq(range.owners[node], node / (NODES / 4));
    cut_summary random = cut_with(planted_job(false), "parts=4 method=random");
    ck_assert_double_eq(random.spread[0], 0);
    ck_assert_double_eq_tol(random.cut, 0.75, 0.02);
}
END_TEST

static rh_partition *mapped_job(const int64_t *map, size_t count)
{
    rh_partition *job = planted_job(false);
    assert_ok(rh_partition_add_map(job, NULL, map, count));
    return job;
}

START_TEST(a_map_is_followed_and_checked)
{
    static int64_t map[NODES];
    for (int node = 0; node < NODES; node++)
        map[node] = node % 7 % 3;
    cut_summary result = cut_with(mapped_job(map, NODES), "");
    ck_assert_str_eq(result.method, "map");
    ck_assert_int_eq(count_entries(test_path("out")), 4);
    for (int node = 0; node < NODES; node++)
        ck_assert_int_eq(result.owners[node], map[node]);
    const char *out = test_path("out");
    assert_ok(run_job(mapped_job(map, NODES), out, "parts=5"));
    ck_assert_int_eq(count_entries(out), 6);
    assert_fails(run_job(mapped_job(map, NODES), out, "parts=2"), RH_ERR_RANGE, "node 2 in part 2");
    assert_fails(run_job(mapped_job(map, NODES), out, "method=range"), RH_ERR_ARGUMENT, "not both");
    ck_assert_int_ne(run_job(mapped_job(map, NODES - 1), out, ""), RH_OK);
    map[9] = -1;
    assert_fails(run_job(mapped_job(map, NODES), out, ""), RH_ERR_RANGE, "node 9 in part -1");
}
END_TEST

START_TEST(auto_takes_metis_where_it_can)
{
    ck_assert_str_eq(cut_with(planted_job(false), "parts=2").method, clever_method(1));
    ck_assert_str_eq(cut_with(planted_job(false), "parts=1").method, "range");
    ck_assert_str_eq(cut_with(planted_job(false), "parts=2 memory=31M").method, clever_method(2));
    ck_assert_str_eq(cut_with(planted_job(false), "parts=20 memory=30M").method, "stream");
    ck_assert_msg(strstr(job_notices, "so the method is stream"), "%s", job_notices);
    assert_fails(
        run_job(planted_job(false), test_path("out"), "parts=20 method=multilevel memory=30M"),
        rh_i_has_metis() ? RH_ERR_LIMIT : RH_ERR_UNSUPPORTED,
        rh_i_has_metis() ? "by multilevel needs --memory 31M" : "no METIS");
    if (!rh_i_has_metis())
        assert_fails(run_job(planted_job(false), test_path("out"), "parts=2 method=metis"),
                     RH_ERR_UNSUPPORTED, "no METIS");
}
END_TEST

/* A sanitizer has an allocator of its own. */
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define HAS_GLIBC_HEAP true
#else
#define HAS_GLIBC_HEAP false
#endif

enum { WORK_BYTES = 24 << 20 };

static long resident_bytes(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    ck_assert(file && fgets(line, sizeof line, file));
    fclose(file);
    return strtol(line + strcspn(line, " "), NULL, 10) * sysconf(_SC_PAGESIZE);
}

/* Once glibc has seen a mapped block freed, it takes the next of that size from the heap. */
static void work_twice(rh_i_library_call *call)
{
    (void)call;
    for (int i = 0; i < 2; i++) {
        volatile char *block = malloc(WORK_BYTES);
        for (size_t at = 0; block && at < WORK_BYTES; at += 1024)
            block[at] = 1;
        free((void *)block);
    }
}

START_TEST(a_library_leaves_no_memory_behind)
{
    rh_i_library_call *call = &(rh_i_library_call){.name = "the test", .run = work_twice};
    rh_i_return_freed_memory();
    const long before = resident_bytes();
    assert_ok(rh_i_library_run(&(rh_i_progress){.task = &(rh_i_task){0}}, &call));
    rh_i_return_freed_memory();
    ck_assert_int_lt(resident_bytes() - before, WORK_BYTES / 4);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_loop_test(tests, communities_are_found, 0, 6);
    tcase_add_loop_test(tests, nodes_edges_and_seeds_are_balanced, 0, 12);
    tcase_add_test(tests, the_seed_set_can_be_named_or_left_out);
    tcase_add_test(tests, a_hub_that_outweighs_a_part_is_reported);
    tcase_add_loop_test(tests, a_seed_repeats_its_result, 0, 4);
    tcase_add_test(tests, range_and_random_are_even);
    tcase_add_test(tests, a_map_is_followed_and_checked);
    tcase_add_test(tests, auto_takes_metis_where_it_can);
    if (HAS_GLIBC_HEAP)
        tcase_add_test(tests, a_library_leaves_no_memory_behind);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add);
}
