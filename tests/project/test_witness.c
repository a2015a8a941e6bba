/* rankhop-bench's check of the rows that it times must be able to fail. */
#include "../../bench/program/witness.h"
#include "cli/common/outcome.h"
#include "support/harness.h"
#include "support/plain_graph.h"

static rh_status check_row(rh_graph *graph, rh_id id, const void *row, double *checked)
{
    const rh_attr *x = NULL;
    bench_witness witness;
    assert_ok(rh_graph_node_attr(graph, NULL, "x", &x));
    assert_ok(bench_witness_init(&witness, x));
    bench_witness_keep(&witness, &id, row, 1);
    const rh_status status =
        bench_witness_check(rh_graph_world(graph), test_path("graph"), &witness, 1, checked);
    bench_witness_free(&witness);
    return status;
}

static void check_right_and_wrong(rh_graph *graph, void *rows)
{
    double checked = 0;
    assert_ok(check_row(graph, 5, plain_row(rows, 5), &checked));
    ck_assert_double_eq(checked, 1);
    ck_assert_int_eq(check_row(graph, 5, plain_row(rows, 6), &checked), RH_ERR_FORMAT);
    ck_assert_str_eq(cli_message(), "a wrong row of node.x was delivered for id 5");
}

START_TEST(another_node_s_row_is_caught)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, 20, 40, 1);
    plain_graph_write(plain, test_path("graph"), 2, "random");
    test_on_graph(&(test_setup){0}, test_path("graph"), check_right_and_wrong,
                  (void *)plain_type_attr(&plain->types[0], "x"));
    plain_graph_destroy(plain);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_test(tests, another_node_s_row_is_caught);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "1", add);
}
