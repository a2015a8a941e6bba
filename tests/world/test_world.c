/* Forming a world, its collectives and its end. */
#include <stdio.h>
#include <stdlib.h>

#include "world/core/world.h"
#include "world/echo.h"

static rh_world *create(const rh_world_options *options)
{
    rh_world *world = NULL;
    assert_ok(rh_world_create(MPI_COMM_WORLD, options, &world));
    return world;
}

static void refuse_to_create(const rh_world_options *options, rh_status status, const char *text)
{
    rh_world *world = NULL;
    assert_fails(rh_world_create(MPI_COMM_WORLD, options, &world), status, text);
    ck_assert_ptr_null(world);
}

static bool is_last(void)
{
    return test_rank() == test_size() - 1;
}

START_TEST(by_default_every_rank_has_both_roles)
{
    rh_world *world = create(NULL);
    const rh_world_info *info = rh_world_describe(world);
    char name[32];
    snprintf(name, sizeof name, "worker-%d", test_rank());
    ck_assert(info->role == RH_ROLE_BOTH && !info->independent);
    ck_assert(info->rank == test_rank() && info->global_rank == test_rank());
    ck_assert(info->size == test_size() && info->storage_ranks == test_size());
    ck_assert(info->local_rank == test_rank() && info->compute_hosts == 1);
    ck_assert_str_eq(info->worker, name);
    ck_assert_str_eq(rh_world_worker(world, RH_ROLE_STORAGE, test_rank()), name);
    ck_assert_ptr_null(rh_world_worker(world, RH_ROLE_COMPUTE, test_size()));
    ck_assert(rh_world_timeout(world, RH_TIMEOUT_WAIT) == 180);
    ck_assert(rh_world_timeout(world, RH_TIMEOUT_OPEN) == 3600);
    assert_fails(rh_world_set_timeout(world, RH_TIMEOUT_WAIT, -2), RH_ERR_ARGUMENT, "-2");
    assert_fails(rh_call(world, 0, "any", NULL, 0, 1, NULL), RH_ERR_UNSUPPORTED, "serving threads");

    ck_assert(rh_world_is_active(world));
    assert_ok(rh_world_shutdown(world));
    ck_assert(!rh_world_is_active(world));
    assert_fails(rh_world_barrier(world, 1), RH_ERR_STATE, "shut down");
    assert_ok(rh_world_destroy(&world));
    ck_assert_ptr_null(world);
}
END_TEST

START_TEST(roles_have_their_own_ranks_names_and_communicator)
{
    if (test_size() < 3)
        return;
    rh_world_options options = test_world_options();
    options.role = test_rank() == 1 ? RH_ROLE_STORAGE : RH_ROLE_AUTO;
    options.group = test_rank() == 1 ? "shelf" : NULL;
    rh_world *world = create(&options);
    const rh_world_info *info = rh_world_describe(world);
    ck_assert(info->independent && info->storage_ranks == 1);
    ck_assert_int_eq(info->role, test_rank() == 1 ? RH_ROLE_STORAGE : RH_ROLE_COMPUTE);
    ck_assert_int_eq(info->rank, test_rank() < 2 ? 0 : test_rank() - 1);
    ck_assert(info->local_rank == info->rank && info->local_size == info->size);
    ck_assert_str_eq(rh_world_worker(world, RH_ROLE_STORAGE, 0), "shelf-0");
    ck_assert_str_eq(rh_world_worker(world, RH_ROLE_COMPUTE, 1), "compute-1");

    int one = 1, peers = 0;
    MPI_Allreduce(&one, &peers, 1, MPI_INT, MPI_SUM, rh_world_comm(world));
    ck_assert_int_eq(peers, test_rank() == 1 ? 1 : test_size() - 1);
    if (info->role == RH_ROLE_COMPUTE)
        assert_ok(rh_world_barrier(world, RH_DEFAULT_TIMEOUT));
    assert_ok(rh_world_destroy(&world));
}
END_TEST

START_TEST(a_world_that_cannot_work_is_refused_everywhere)
{
    rh_world_options options = test_world_options();
    options.storage_ranks = test_size();
    refuse_to_create(&options, RH_ERR_ARGUMENT, "no rank computes");
    options = test_world_options();
    options.role = RH_ROLE_COMPUTE;
    refuse_to_create(&options, RH_ERR_ARGUMENT, "no rank stores");
    options = test_world_options();
    options.max_in_flight = is_last() ? 0 : 1;
    refuse_to_create(&options, RH_ERR_ARGUMENT, "max_in_flight must be from 1 to 4096, not 0");
    options = test_world_options();
    options.group =
        is_last() ? "a-name-that-goes-on-and-on-for-more-than-the-sixty-three-bytes-allowed" : NULL;
    refuse_to_create(&options, RH_ERR_LIMIT, "63 bytes");
    rh_world *world = NULL;
    assert_fails(rh_world_create(MPI_COMM_NULL, NULL, &world), RH_ERR_ARGUMENT, "null");
    if (test_size() == 1)
        return;

    options.group = is_last() ? "left" : "right";
    refuse_to_create(&options, RH_ERR_MISMATCH, "'left'");
    options = test_world_options();
    options.serving_threads = is_last();
    refuse_to_create(&options, RH_ERR_MISMATCH, "serving threads");
    options = test_world_options();
    options.role = is_last() ? RH_ROLE_BOTH : RH_ROLE_STORAGE;
    refuse_to_create(&options, RH_ERR_ARGUMENT, "both roles");
}
END_TEST

START_TEST(all_gather_takes_any_size_with_or_without_a_deadline)
{
    enum { MOST = 1001 };
    rh_world_options options = test_world_options();
    options.round_bytes = is_last() ? 700 : 0;
    rh_world *world = create(&options);
    ck_assert_uint_eq(rh_i_world_round_bytes(world), 700);
    char own[MOST], all[ECHO_MOST_RANKS * MOST];
    for (size_t bytes = 1; bytes <= MOST; bytes += 250) {
        for (size_t at = 0; at < bytes; at++)
            own[at] = (char)(at * 7 + (size_t)test_rank());
        assert_ok(rh_world_all_gather(world, own, bytes, bytes % 4 == 1 ? 0 : 60, all));
        for (size_t at = 0; at < bytes * (size_t)test_size(); at++)
            if (all[at] != (char)(at % bytes * 7 + at / bytes))
                ck_abort_msg("byte %zu of %zu each is wrong", at, bytes);
    }
    assert_ok(rh_world_destroy(&world));
}
END_TEST

START_TEST(different_calls_fail_everywhere_and_leave_the_world_usable)
{
    if (test_size() == 1)
        return;
    rh_world *world = create(NULL);
    rh_i_channel *channel = rh_i_world_channel(world);
    int values[ECHO_MOST_RANKS] = {0}, own = 0;
    assert_fails(is_last() ? rh_world_barrier(world, 0)
                           : rh_world_all_gather(world, &own, sizeof own, 0, values),
                 RH_ERR_MISMATCH, "rank 0 called rh_world_all_gather, but rank");
    assert_fails(rh_world_all_gather(world, &own, is_last() ? 2 : 4, 0, values), RH_ERR_MISMATCH,
                 "different arguments");
    assert_fails(rh_i_agree_on(channel, "open", is_last() ? "a: 1\nb: 3\n" : "a: 1\nb: 2\n", RH_OK),
                 RH_ERR_MISMATCH, "rank 0 passed \"b: 2\" to open, but rank");
    assert_fails(rh_i_agree_on(channel, "open", is_last() ? "a: 1\nb: 2\n" : "b: 2\n", RH_OK),
                 RH_ERR_MISMATCH, "passed \"a: 1\" to open, but rank 0 did not");
    assert_fails(rh_i_agree_on(channel, "open", is_last() ? "" : "a: 1\n", RH_OK), RH_ERR_MISMATCH,
                 "rank 0 passed \"a: 1\" to open, but rank");

    /* The others pass the failure through two more collectives, which the last rank never makes. */
    rh_status status = is_last() ? rh_world_refuse(world, RH_ERR_IO, "no such file")
                                 : rh_i_agree_on(channel, "open", "", RH_OK);
    for (int more = 0; more < 2 && !is_last(); more++)
        status = rh_i_agree(channel, (rh_i_signature){.call = "open"}, status);
    char wanted[32];
    snprintf(wanted, sizeof wanted, "rank %d: no such file", test_size() - 1);
    assert_fails(status, RH_ERR_IO, wanted);

    assert_ok(rh_world_barrier(world, RH_DEFAULT_TIMEOUT));
    if (!is_last())
        assert_fails(rh_world_barrier(world, RH_DEFAULT_TIMEOUT), RH_ERR_CANCELLED, "has left");
    assert_ok(rh_world_destroy(&world));
}
END_TEST

START_TEST(the_summary_names_the_rank_that_kept_the_others_waiting)
{
    rh_world *world = create(NULL);
    rh_i_count_seconds(world, RH_COUNTER_PEER_WAIT_SECONDS, is_last() ? 0.5 : 2);
    rh_i_count(world, RH_COUNTER_BATCHES, (uint64_t)test_rank() + 1);
    const rh_summary *summary = NULL;
    assert_ok(rh_world_summarize(world, &summary));
    ck_assert_int_eq(summary->slowest_rank, test_size() - 1);
    ck_assert_str_eq(summary->slowest_host, rh_world_describe(world)->host);
    ck_assert(2 * summary->sum[RH_COUNTER_BATCHES] == test_size() * (test_size() + 1));
    ck_assert(summary->max[RH_COUNTER_BATCHES] == test_size());
    ck_assert_str_eq(rh_counter_name(RH_COUNTER_BATCHES), "batches");
    ck_assert_ptr_null(rh_counter_name((rh_counter)summary->counter_count));
    rh_world_reset_counters(world);
    ck_assert(rh_world_counter(world, RH_COUNTER_BATCHES) == 0);
    assert_ok(rh_world_destroy(&world));
}
END_TEST

static void keep_notice(void *user, rh_log_level level, const char *message)
{
    snprintf(user, RH_I_MESSAGE_SIZE, "%d %s", (int)level, message);
}

START_TEST(a_launcher_that_disagrees_is_reported)
{
    char notice[RH_I_MESSAGE_SIZE] = "", size[16];
    rh_world_options options = test_world_options();
    options.log = keep_notice;
    options.user = notice;
    for (int extra = 1; extra >= 0; extra--) {
        *notice = '\0';
        snprintf(size, sizeof size, "%d", test_size() + extra);
        setenv("OMPI_COMM_WORLD_SIZE", size, 1);
        rh_world *world = create(&options);
        ck_assert((strstr(notice, "1 the launcher started") != NULL) == extra);
        assert_ok(rh_world_destroy(&world));
    }
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_test(tests, by_default_every_rank_has_both_roles);
    tcase_add_test(tests, roles_have_their_own_ranks_names_and_communicator);
    tcase_add_test(tests, a_world_that_cannot_work_is_refused_everywhere);
    tcase_add_test(tests, all_gather_takes_any_size_with_or_without_a_deadline);
    tcase_add_test(tests, different_calls_fail_everywhere_and_leave_the_world_usable);
    tcase_add_test(tests, the_summary_names_the_rank_that_kept_the_others_waiting);
    tcase_add_test(tests, a_launcher_that_disagrees_is_reported);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "1 3", add);
}
