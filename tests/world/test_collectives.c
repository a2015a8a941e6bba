/* The handshake and the alltoallv on awkward numbers of ranks, and what they cost in messages. */
#include <errno.h>
#include <sched.h>
#include <stdio.h>

#include "support/harness.h"
#include "util/random.h"
#include "world/coll/channel_state.h"

enum { MOST_RANKS = 32, MOST_BYTES = 200 };

static int handshake_sends, segment_sends, alltoallvs, pretended_cores;

/* These stand in front of MPI's own, as its profiling interface allows. */
int MPI_Isend(const void *data, int count, MPI_Datatype type, int target, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    handshake_sends += tag == RH_I_TAG_HANDSHAKE;
    segment_sends += tag == RH_I_TAG_SEGMENT;
    return PMPI_Isend(data, count, type, target, tag, comm, request);
}

int MPI_Ialltoallv(const void *send, const int *counts, const int *from, MPI_Datatype send_type,
                   void *recv, const int *wanted, const int *to, MPI_Datatype recv_type,
                   MPI_Comm comm, MPI_Request *request)
{
    alltoallvs++;
    return PMPI_Ialltoallv(send, counts, from, send_type, recv, wanted, to, recv_type, comm,
                           request);
}

int __real_sched_getaffinity(pid_t process, size_t bytes, cpu_set_t *mask);
int __wrap_sched_getaffinity(pid_t process, size_t bytes, cpu_set_t *mask);

/* As Linux answers on a host of 4,096 processors, of which the last are allowed. */
int __wrap_sched_getaffinity(pid_t process, size_t bytes, cpu_set_t *mask)
{
    if (pretended_cores == 0)
        return __real_sched_getaffinity(process, bytes, mask);
    errno = EINVAL;
    if (bytes < CPU_ALLOC_SIZE(4096))
        return -1;
    CPU_ZERO_S(bytes, mask);
    for (size_t core = 4096 - (size_t)pretended_cores; core < 4096; core++)
        CPU_SET_S(core, bytes, mask);
    return 0;
}

static rh_world *create(size_t round_bytes)
{
    rh_world_options options;
    rh_world_options_init(&options, sizeof options);
    options.round_bytes = round_bytes;
    rh_world *world = NULL;
    assert_ok(rh_world_create(MPI_COMM_WORLD, &options, &world));
    return world;
}

static void reset_counts(rh_world *world)
{
    handshake_sends = segment_sends = alltoallvs = 0;
    rh_world_reset_counters(world);
}

static char byte_of(int source, int target, size_t at)
{
    return (char)(source * 31 + target * 7 + (int)at);
}

/* Send sizes[source][target] bytes between every two ranks, and check what arrives. */
static void exchange(rh_world *world, size_t sizes[][MOST_RANKS], int senders)
{
    rh_i_alltoallv *all = &rh_i_world_channel(world)->alltoallv;
    int own = test_rank();
    rh_i_alltoallv_clear(all);
    for (int target = 0; target < test_size(); target++) {
        size_t offset = all->outgoing.size;
        for (size_t at = 0; at < sizes[own][target]; at++)
            rh_i_buffer_append(&all->outgoing, &(char){byte_of(own, target, at)}, 1);
        assert_ok(rh_i_alltoallv_seal(all, target, offset));
    }
    rh_i_coll_args args = {RH_I_REQUESTS, {.call = "test"}, (uint32_t)own, senders, false};
    rh_i_waiter waiter = {.world = world, .seconds = 60};
    for (rh_i_alltoallv_begin(all, args, RH_OK); all->stage != RH_I_COMPLETE;)
        assert_ok(rh_i_alltoallv_poll(all, &waiter));
    assert_ok(all->status);
    ck_assert_int_eq(all->more, test_size() - 1);
    for (int source = 0; source < test_size(); source++) {
        rh_i_bytes got = rh_i_alltoallv_segment(all, source);
        bool right = got.size == sizes[source][own];
        for (size_t at = 0; right && at < got.size; at++)
            right = got.data[at] == byte_of(source, own, at);
        if (!right)
            ck_abort_msg("rank %d has a wrong segment from rank %d", own, source);
    }
}

START_TEST(a_handshake_sends_three_messages_for_each_factor_of_four)
{
    static const int messages[] = {[2] = 1, 2, 3, 4, 4, 4, 4, 5, 5, 5, 5, 6, 6, 6, 6, 7, 7, 7};
    rh_world *world = create(0);
    reset_counts(world);
    assert_ok(rh_world_barrier(world, RH_DEFAULT_TIMEOUT));
    ck_assert_int_eq(handshake_sends, messages[test_size()]);
    ck_assert_int_eq(segment_sends + alltoallvs, 0);
    assert_ok(rh_world_destroy(&world));
}
END_TEST

START_TEST(segments_arrive_at_any_density)
{
    rh_world *world = create(_i ? 256 : 0);
    rh_i_random random = {1};
    for (uint64_t density = 0; density <= 8; density++) {
        size_t sizes[MOST_RANKS][MOST_RANKS] = {0};
        for (int pair = 0; pair < test_size() * test_size(); pair++)
            if (rh_i_random_below(&random, 8) < density)
                sizes[pair / test_size()][pair % test_size()] =
                    1 + rh_i_random_below(&random, MOST_BYTES);
        exchange(world, sizes, 0);
    }
    assert_ok(rh_world_destroy(&world));
}
END_TEST

START_TEST(only_dense_traffic_goes_through_alltoallv)
{
    rh_world *world = create(0);
    size_t sizes[MOST_RANKS][MOST_RANKS] = {0};
    for (int peers = 1; peers < test_size(); peers++) {
        for (int rank = 0; rank < test_size(); rank++)
            sizes[rank][(rank + peers) % test_size()] = 8;
        reset_counts(world);
        exchange(world, sizes, 0);
        bool dense = 2 * peers > test_size() - 1;
        ck_assert_int_eq(alltoallvs, dense);
        ck_assert_int_eq(segment_sends, dense ? 0 : peers);
    }
    assert_ok(rh_world_destroy(&world));
}
END_TEST

/* A rank keeps four rounds of room, which is too little for a round from every rank. */
START_TEST(few_senders_need_no_second_handshake)
{
    enum { ROUND = 1 << 14 };
    rh_world *world = create(ROUND);
    size_t sizes[MOST_RANKS][MOST_RANKS] = {0};
    for (int rank = 0; rank < test_size(); rank++)
        sizes[rank][(rank + 1) % test_size()] = 2 * ROUND;
    exchange(world, sizes, 1);
    reset_counts(world);
    exchange(world, sizes, 1);
    ck_assert(rh_world_counter(world, RH_COUNTER_HANDSHAKES) == 1);
    assert_ok(rh_world_destroy(&world));
}
END_TEST

static rh_status check_bytes(void *next, int rank, rh_i_bytes bytes)
{
    bool right = rank == (*(int *)next)++ && bytes.size == (size_t)(rank % 3 * 13);
    for (size_t at = 0; right && at < bytes.size; at++)
        right = bytes.data[at] == byte_of(rank, 0, at);
    return right ? RH_OK : rh_i_fail(RH_ERR_FORMAT, "wrong bytes from rank %d", rank);
}

START_TEST(gathers_and_broadcasts_take_log_steps)
{
    rh_world *world = create(0);
    rh_i_channel *channel = rh_i_world_channel(world);
    const rh_i_signature signature = {.call = "test"};
    int own = test_rank(), all[MOST_RANKS], steps = 0, taken = 0;
    while (1 << steps < test_size())
        steps++;
    reset_counts(world);
    assert_ok(rh_i_all_gather(channel, signature, RH_OK, &own, sizeof own, all));
    for (int rank = 0; rank < test_size(); rank++)
        ck_assert_int_eq(all[rank], rank);
    ck_assert_int_eq(segment_sends, steps);

    char bytes[MOST_BYTES];
    for (size_t at = 0; at < sizeof bytes; at++)
        bytes[at] = byte_of(own, 0, at);
    reset_counts(world);
    assert_ok(rh_i_all_gather_each(channel, signature, RH_OK,
                                   (rh_i_bytes){bytes, (size_t)(own % 3 * 13)}, check_bytes,
                                   &taken));
    ck_assert(taken == test_size() && segment_sends <= steps && alltoallvs == 0);

    rh_i_buffer buffer = {0};
    assert_ok(rh_i_buffer_append(&buffer, bytes, own == 2 ? 26 : 1));
    reset_counts(world);
    assert_ok(rh_i_broadcast(channel, signature, RH_OK, taken = 2, &buffer));
    assert_ok(check_bytes(&taken, 2, (rh_i_bytes){buffer.data, buffer.size}));
    ck_assert_int_le(segment_sends, steps);
    MPI_Allreduce(MPI_IN_PLACE, &segment_sends, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    ck_assert_int_eq(segment_sends, test_size() - 1);
    rh_i_buffer_free(&buffer);
    assert_ok(rh_world_destroy(&world));
}
END_TEST

START_TEST(every_rank_names_the_lowest_that_fails_or_differs)
{
    rh_world *world = create(0);
    rh_i_channel *channel = rh_i_world_channel(world);
    char wanted[64];
    for (int low = 0; low < test_size(); low++) {
        RH_I_LOCK_CALL(world);
        bool odd = test_rank() == low || (test_rank() > low && test_rank() % 2);
        rh_status own = odd ? rh_i_fail(RH_ERR_IO, "number %d", test_rank()) : RH_OK;
        snprintf(wanted, sizeof wanted, "rank %d: number %d", low, low);
        assert_fails(rh_i_agree(channel, (rh_i_signature){.call = "a"}, own), RH_ERR_IO, wanted);

        rh_i_signature signature = {"a", .digest = odd ? (uint64_t)test_rank() + 1 : 0};
        snprintf(wanted, sizeof wanted, "rank 0 and rank %d called a", low ? low : 1);
        assert_fails(rh_i_agree(channel, signature, RH_OK), RH_ERR_MISMATCH, wanted);
    }
    assert_ok(rh_world_destroy(&world));
}
END_TEST

START_TEST(a_shared_failure_lasts_through_context_and_ends_with_its_call)
{
    rh_world *world = create(0);
    reset_counts(world);
    {
        RH_I_LOCK_CALL(world);
        rh_status status = rh_world_refuse(world, RH_ERR_IO, "no such file");
        if (test_rank() == 1)
            status = rh_i_agree(rh_i_world_channel(world), (rh_i_signature){.call = "open"},
                                rh_i_fail(status, "while opening: %s", rh_last_error()));
        assert_fails(status, RH_ERR_IO, "rank 0: no such file");
        ck_assert(rh_world_counter(world, RH_COUNTER_HANDSHAKES) == 1);
    }
    assert_fails(test_rank() == 1 ? rh_world_refuse(world, RH_ERR_IO, "rank 0: no such file")
                                  : rh_world_barrier(world, 60),
                 RH_ERR_IO, "no such file");
    assert_ok(rh_world_destroy(&world));
}
END_TEST

START_TEST(processors_past_the_first_1024_count)
{
    pretended_cores = 100 * test_size();
    rh_world *world = create(0);
    pretended_cores = 0;
    ck_assert_int_eq(rh_i_world_cores(world), 100);
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Comm_get_name(rh_world_comm(world), name, &(int){0});
    ck_assert_str_eq(name, "rankhop role");
    assert_ok(rh_world_destroy(&world));
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_test(tests, a_handshake_sends_three_messages_for_each_factor_of_four);
    tcase_add_loop_test(tests, segments_arrive_at_any_density, 0, 2);
    tcase_add_test(tests, only_dense_traffic_goes_through_alltoallv);
    tcase_add_test(tests, few_senders_need_no_second_handshake);
    tcase_add_test(tests, gathers_and_broadcasts_take_log_steps);
    tcase_add_test(tests, every_rank_names_the_lowest_that_fails_or_differs);
    tcase_add_test(tests, a_shared_failure_lasts_through_context_and_ends_with_its_call);
    tcase_add_test(tests, processors_past_the_first_1024_count);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3 5 7", add);
}
