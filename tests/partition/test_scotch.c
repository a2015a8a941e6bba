/* PT-Scotch, on graphs whose best cut is known. A build without it must refuse the method. */
#include <stdlib.h>

#include "partition/job.h"
#include "partition/together.h"
#include "util/random.h"

enum { SIDE = 60, NODES = SIDE * SIDE, EDGES = 2 * NODES, SEEDS = 300 };

static rh_id edge_index[2][EDGES];
static rh_id seeds[SEEDS];

/* A torus whose nodes are shuffled. The seeds lie in half of it. */
static rh_partition *torus_job(void)
{
    static rh_id names[NODES];
    rh_i_random random = {3};
    for (rh_id node = 0; node < NODES; node++) {
        const uint64_t other = rh_i_random_below(&random, (uint64_t)node + 1);
        names[node] = names[other];
        names[other] = node;
    }
    for (int i = 0; i < EDGES; i++) {
        const int node = i / 2;
        edge_index[0][i] = names[node];
        edge_index[1][i] =
            names[i % 2 ? (node + SIDE) % NODES : node - node % SIDE + (node + 1) % SIDE];
    }
    for (size_t i = 0; i < SEEDS; i++)
        seeds[i] = names[i * (NODES / 2 / SEEDS)];
    rh_partition *job = NULL;
    assert_ok(rh_partition_create(&job));
    assert_ok(
        rh_partition_add_array(job, "edge_index", RH_INT64, 2, (int64_t[]){2, EDGES}, edge_index));
    assert_ok(rh_partition_add_array(job, "train_idx", RH_INT64, 1, (int64_t[]){SEEDS}, seeds));
    assert_ok(set_options(job, "force node-count=3600 method=ptscotch"));
    return job;
}

static cut_summary cut_with(rh_partition *job, const char *options)
{
    rh_world *world = test_world_create(&(test_setup){0});
    assert_ok(run_job_on(world, job, test_path("out"), options));
    assert_ok(rh_world_destroy(&world));
    return summarize_cut(test_path("out"), NODES, SEEDS);
}

START_TEST(a_torus_is_cut_well_and_evenly)
{
    const cut_summary result = cut_with(torus_job(), _i ? "parts=7 undirected" : "parts=2");
    ck_assert_str_eq(result.method, "ptscotch");
    for (int kind = 0; kind < 3; kind++)
        ck_assert_double_le(result.spread[kind], 0.05);
    ck_assert_double_lt(result.cut, _i ? 0.2 : 0.1); /* At random, 0.86 and 0.5. */
    /* Two rings of edges halve it. */
    if (_i == 0)
        ck_assert_double_lt(cut_with(torus_job(), "parts=2 balance=none").cut, 3.0 * SIDE / EDGES);
}
END_TEST

START_TEST(a_seed_repeats_its_result)
{
    const cut_summary first = cut_with(torus_job(), "parts=4 random-seed=1");
    const cut_summary other = cut_with(torus_job(), "parts=4 random-seed=2");
    const cut_summary again = cut_with(torus_job(), "parts=4 random-seed=1");
    ck_assert_mem_eq(first.owners, again.owners, sizeof first.owners);
    ck_assert(memcmp(first.owners, other.owners, sizeof first.owners) != 0);
}
END_TEST

/* A hub leaves a rank no nodes, and loops leave no rank an edge. */
START_TEST(graphs_without_a_good_cut)
{
    rh_partition *job = torus_job();
    for (int i = 0; i < EDGES; i++) {
        edge_index[0][i] = _i ? edge_index[1][i] : 1;
        edge_index[1][i] = _i ? edge_index[1][i] : 0;
    }
    ck_assert_str_eq(cut_with(job, "parts=3").method, "ptscotch");
}
END_TEST

START_TEST(several_types_are_one_graph)
{
    plain_graph *graph = plain_graph_create(PLAIN_HETERO, 300, 2000, 1);
    rh_world *world = test_world_create(&(test_setup){0});
    assert_ok(
        run_job_on(world, plain_graph_job(graph), test_path("typed"), "parts=4 method=ptscotch"));
    ck_assert_msg(!strstr(job_notices, "PT-Scotch"), "%s", job_notices);
    assert_holds(test_path("typed"), graph);
    assert_ok(rh_world_destroy(&world));
    plain_graph_destroy(graph);
}
END_TEST

START_TEST(rank_0_takes_over_where_it_cannot_be_used)
{
    const cut_summary result =
        cut_with(torus_job(), _i ? "parts=2 memory=54M undirected" : "parts=300");
    ck_assert_str_ne(result.method, "ptscotch");
    ck_assert(test_rank() > 0 || strstr(job_notices, _i ? "or more ranks" : "too small"));
}
END_TEST

START_TEST(one_process_refuses_it)
{
    const bool has_it = rh_i_has_scotch();
    assert_fails(run_job(torus_job(), test_path("alone"), "parts=2"),
                 has_it ? RH_ERR_ARGUMENT : RH_ERR_UNSUPPORTED,
                 has_it ? "needs --parallel" : "no PT-Scotch");
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, one_process_refuses_it);
    if (!rh_i_has_scotch())
        return;
    tcase_add_loop_test(tests, a_torus_is_cut_well_and_evenly, 0, 2);
    tcase_add_test(tests, a_seed_repeats_its_result);
    tcase_add_loop_test(tests, graphs_without_a_good_cut, 0, 2);
    tcase_add_test(tests, several_types_are_one_graph);
    tcase_add_loop_test(tests, rank_0_takes_over_where_it_cannot_be_used, 0, 2);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, getenv("RANKHOP_TEST_ALL") ? "1 2 3 5" : "3", add_tests);
}
