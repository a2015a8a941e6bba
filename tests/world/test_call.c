/* Remote calls, with storage ranks and with serving threads. */
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "world/echo.h"

typedef struct desk {
    rh_world *world;
    atomic_bool gate_open;
} desk;

/* Answers with the server's rank, and then the payload. */
static rh_status sign(void *user, const void *payload, size_t bytes, rh_answer *answer)
{
    int64_t rank = rh_world_describe(((desk *)user)->world)->rank;
    rh_status status = rh_answer_append(answer, &rank, sizeof rank);
    return status == RH_OK ? rh_answer_append(answer, payload, bytes) : status;
}

static rh_status complain(void *user, const void *payload, size_t bytes, rh_answer *answer)
{
    (void)user;
    return bytes ? rh_answer_fail(answer, RH_ERR_EXISTS, payload) : RH_ERR_HANDLER;
}

static rh_status communicate(void *user, const void *payload, size_t bytes, rh_answer *answer)
{
    (void)answer;
    rh_world *world = ((desk *)user)->world;
    return bytes ? rh_call(world, 0, "sign", payload, bytes, 5, NULL) : rh_world_barrier(world, 5);
}

static rh_status wait_at_gate(void *user, const void *payload, size_t bytes, rh_answer *answer)
{
    while (!((desk *)user)->gate_open)
        usleep(1000);
    return rh_answer_append(answer, payload, bytes);
}

static rh_status open_gate(void *user, const void *payload, size_t bytes, rh_answer *answer)
{
    ((desk *)user)->gate_open = true;
    return rh_answer_append(answer, payload, bytes);
}

/* Layout 0 has serving threads and layout 1 storage ranks. False on a rank that only stores, once
 * its clients have left. */
static bool open_desk(desk *place, int layout, int threads)
{
    rh_world_options options = test_world_options();
    options.storage_ranks = layout ? test_size() - 1 : 0;
    options.serving_threads = threads;
    assert_ok(rh_world_create(MPI_COMM_WORLD, &options, &place->world));
    if (test_rank() == 0)
        usleep(20000); /* The first calls arrive before their handlers, and wait. */
    assert_ok(rh_world_register(place->world, "sign", sign, place));
    assert_ok(rh_world_register(place->world, "complain", complain, place));
    assert_ok(rh_world_register(place->world, "communicate", communicate, place));
    assert_ok(rh_world_register(place->world, "wait", wait_at_gate, place));
    assert_ok(rh_world_register(place->world, "open", open_gate, place));
    assert_fails(rh_world_register(place->world, "sign", sign, place), RH_ERR_EXISTS, "'sign'");
    assert_ok(rh_world_serve(place->world));
    rh_role role = rh_world_describe(place->world)->role;
    if (role != RH_ROLE_COMPUTE)
        assert_fails(rh_world_register(place->world, "late", sign, place), RH_ERR_STATE, "'late'");
    return role != RH_ROLE_STORAGE;
}

static void check_signed(const rh_reply *reply, int index, int64_t server, const void *payload,
                         size_t bytes)
{
    size_t got = 0;
    const int64_t *answer = rh_reply_data(reply, index, &got);
    if (got != sizeof server + bytes || *answer != server ||
        memcmp(answer + 1, payload, bytes) != 0)
        ck_abort_msg("a wrong answer of %zu bytes from server %d", got, (int)server);
}

START_TEST(payloads_of_any_size_reach_one_server_or_all)
{
    enum { MOST = 3000001 };
    desk place = {0};
    char *payload = malloc(MOST);
    for (size_t at = 0; at < MOST; at++)
        payload[at] = (char)(at % 251 + (size_t)test_rank());
    if (open_desk(&place, _i, 1)) {
        int servers = rh_world_describe(place.world)->storage_ranks;
        for (size_t bytes = MOST * 10; (bytes /= 10) > 0;) {
            rh_reply *reply = NULL;
            assert_ok(rh_call(place.world, servers - 1, "sign", payload, bytes, 0, &reply));
            ck_assert_int_eq(rh_reply_count(reply), 1);
            check_signed(reply, 0, servers - 1, payload, bytes);
            rh_reply_release(&reply);
        }
        rh_reply *reply = NULL;
        assert_ok(
            rh_call(place.world, RH_EVERY_SERVER, "sign", NULL, 0, RH_DEFAULT_TIMEOUT, &reply));
        ck_assert_int_eq(rh_reply_count(reply), servers);
        for (int server = 0; server < servers; server++)
            check_signed(reply, server, server, "", 0);
        ck_assert_ptr_null(rh_reply_data(reply, servers, NULL));
        rh_reply_release(&reply);
    }
    free(payload);
    assert_ok(rh_world_destroy(&place.world));
}
END_TEST

START_TEST(a_bad_call_fails_alone)
{
    desk place = {0};
    if (open_desk(&place, _i, 1)) {
        rh_world *world = place.world;
        char name[300] = {0};
        memset(name, 'n', sizeof name - 1);
        assert_fails(rh_call(world, 0, "absent", NULL, 0, 0, NULL), RH_ERR_NOT_FOUND, "'absent'");
        assert_fails(rh_call(world, 9, "sign", NULL, 0, 0, NULL), RH_ERR_RANGE, "no server 9");
        assert_fails(rh_call(world, 0, name, NULL, 0, 0, NULL), RH_ERR_LIMIT, "255 bytes");
        assert_fails(rh_call(world, 0, "sign", NULL, 4, 0, NULL), RH_ERR_ARGUMENT, "NULL");
        assert_fails(rh_call(world, 0, "sign", NULL, 0, -3, NULL), RH_ERR_ARGUMENT, "-3");
        assert_fails(rh_call(world, 0, "complain", "100%s", 6, 0, NULL), RH_ERR_EXISTS,
                     "rank 0: 100%s");
        assert_fails(rh_call(world, RH_EVERY_SERVER, "complain", NULL, 0, 0, NULL), RH_ERR_HANDLER,
                     "'complain' failed");
        for (size_t bytes = 0; bytes < 2; bytes++)
            assert_fails(rh_call(world, 0, "communicate", "", bytes, 0, NULL), RH_ERR_STATE,
                         "may not communicate");
        assert_ok(rh_call(world, 0, "sign", NULL, 0, 0, NULL));
    }
    assert_ok(rh_world_destroy(&place.world));
}
END_TEST

START_TEST(a_thousand_calls_finish_in_any_order)
{
    enum { COUNT = 1000, STRIDE = 373 };
    static rh_reply *replies[COUNT];
    static rh_request *requests[COUNT];
    desk place = {0};
    bool asks = open_desk(&place, _i, 2);
    int servers = rh_world_describe(place.world)->storage_ranks;
    for (int at = 0; asks && at < COUNT; at++)
        assert_ok(rh_call_begin(place.world, at % servers, "sign", &at, sizeof at, 0, &replies[at],
                                &requests[at]));
    for (int turn = 1; asks && turn <= COUNT; turn++) {
        int at = turn * STRIDE % COUNT;
        assert_ok(rh_wait(&requests[at]));
        check_signed(replies[at], 0, at % servers, &at, sizeof at);
        rh_reply_release(&replies[at]);
    }
    /* The client leaves with these in flight. */
    for (int at = 0; asks && at < COUNT / 4; at++)
        assert_ok(rh_call_begin(place.world, 0, "sign", NULL, 0, 0, &replies[at], &requests[at]));
    assert_ok(rh_world_destroy(&place.world));
    ck_assert_ptr_null(replies[0]);
}
END_TEST

START_TEST(a_late_answer_is_dropped)
{
    desk place = {0};
    if (open_desk(&place, _i, 4) && test_rank() == test_size() - 1) {
        rh_reply *late = NULL, *reply = NULL;
        assert_fails(rh_call(place.world, 0, "wait", "old", 3, 0.05, &late), RH_ERR_TIMEOUT,
                     "-0 (rank 0) to answer rh_call (wait)");
        rh_request *request = NULL;
        assert_ok(rh_world_set_timeout(place.world, RH_TIMEOUT_CALL, 0.05));
        assert_ok(
            rh_call_begin(place.world, 0, "wait", "old", 3, RH_DEFAULT_TIMEOUT, &late, &request));
        rh_status status = RH_OK;
        for (bool done = false; !done; usleep(1000))
            status = rh_test(&request, &done);
        assert_fails(status, RH_ERR_TIMEOUT, "0.05 s");
        assert_fails(status, RH_ERR_TIMEOUT, "call_timeout");

        assert_ok(rh_call(place.world, 0, "open", NULL, 0, 0, NULL));
        assert_ok(rh_call(place.world, 0, "sign", "new", 3, 0, &reply));
        check_signed(reply, 0, 0, "new", 3);
        rh_reply_release(&reply);
        assert_ok(rh_world_shutdown(place.world));
        ck_assert_ptr_null(late);
    }
    assert_ok(rh_world_destroy(&place.world));
}
END_TEST

START_TEST(slow_handlers_leave_a_thread_for_lookups)
{
    rh_world_options options = test_world_options();
    options.serving_threads = 2;
    echo_world served;
    echo_open(&served, &options);
    desk place = {.world = served.world};
    assert_ok(rh_world_register(place.world, "wait", wait_at_gate, &place));
    rh_request *requests[3];
    for (size_t at = 0; at < RH_I_COUNT_OF(requests); at++)
        assert_ok(
            rh_call_begin(place.world, RH_EVERY_SERVER, "wait", NULL, 0, 0, NULL, &requests[at]));

    echo state = {served.world, &served.service, .key = 1, .most_words = 10};
    rh_i_exchange exchange = echo_exchange(&state);
    assert_ok(rh_i_exchange_run(rh_i_world_channel(served.world), &exchange, RH_OK));
    assert_ok(rh_world_barrier(place.world, RH_DEFAULT_TIMEOUT));
    place.gate_open = true;
    for (size_t at = 0; at < RH_I_COUNT_OF(requests); at++)
        assert_ok(rh_wait(&requests[at]));
    echo_close(&served);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_loop_test(tests, payloads_of_any_size_reach_one_server_or_all, 0, 2);
    tcase_add_loop_test(tests, a_bad_call_fails_alone, 0, 2);
    tcase_add_loop_test(tests, a_thousand_calls_finish_in_any_order, 0, 2);
    tcase_add_loop_test(tests, a_late_answer_is_dropped, 0, 2);
    tcase_add_test(tests, slow_handlers_leave_a_thread_for_lookups);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "1 3", add);
}
