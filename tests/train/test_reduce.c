/* The trainer's all-reduce, and its deadline. */
#include "cli/common/outcome.h"
#include "support/harness.h"
#include "train/reduce.h"

static rh_status sum_in_time(const rh_world *world, double *value)
{
    return reduce_in_time(world, value, 1, MPI_DOUBLE, MPI_SUM, "gradients");
}

START_TEST(a_late_rank_is_a_timeout_and_not_a_hang)
{
    rh_world *world = NULL;
    assert_ok(rh_world_create(MPI_COMM_WORLD, NULL, &world));
    static double value;
    value = 1 + test_rank();
    assert_ok(sum_in_time(world, &value));
    ck_assert_double_eq(value, 3);

    if (test_rank() == 0) {
        assert_ok(rh_world_set_timeout(world, RH_TIMEOUT_WAIT, 0.05));
        ck_assert_int_eq(sum_in_time(world, &value), RH_ERR_TIMEOUT);
        ck_assert_ptr_nonnull(
            strstr(cli_message(), "0.05 s waiting for the other ranks' gradients"));
        assert_ok(rh_world_set_timeout(world, RH_TIMEOUT_WAIT, 60));
    }
    test_barrier();
    /* Coming at last lets the pending sum finish, so that the job need not be aborted. */
    if (test_rank() == 1)
        assert_ok(sum_in_time(world, &value));
    test_barrier();
    assert_ok(rh_world_destroy(&world));
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_late_rank_is_a_timeout_and_not_a_hang);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "2", add_tests);
}
