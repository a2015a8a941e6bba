/* Exchanges, on both transports. */
#include <pthread.h>
#include <stdlib.h>

#include "world/echo.h"
#include "world/rpc/endpoint.h"

typedef enum layout { DEADLINE, BLOCKING, TINY_ROUNDS, THREADS, STORAGE, LAYOUTS } layout;

/* False if this rank has no asks to make. */
static bool open_as(echo_world *place, int kind)
{
    rh_world_options options = test_world_options();
    options.timeout = kind == BLOCKING ? 0 : 120;
    options.round_bytes = kind == TINY_ROUNDS ? 2048 : 0;
    options.serving_threads = kind == THREADS || (kind == STORAGE && test_size() == 1);
    options.storage_ranks = kind == STORAGE ? test_size() / 2 : 0;
    options.max_in_flight = 3;
    echo_open(place, &options);
    return rh_world_describe(place->world)->role != RH_ROLE_STORAGE;
}

static echo new_echo(echo_world *place, uint64_t key, size_t most_words)
{
    return (echo){place->world, &place->service, key * 101 + (uint64_t)test_rank(),
                  .most_words = most_words};
}

static rh_status run(echo *state)
{
    rh_i_exchange exchange = echo_exchange(state);
    rh_status status = rh_i_exchange_run(rh_i_world_channel(state->world), &exchange, RH_OK);
    if (status == RH_OK)
        echo_check(state);
    return status;
}

START_TEST(replies_match_their_requests)
{
    echo_world place;
    bool asks = open_as(&place, _i);
    for (uint64_t key = 0; asks && key < 6; key++) {
        echo state = new_echo(&place, key, _i == TINY_ROUNDS ? 300 : (size_t)1 << (3 * key));
        state.nested = key % 2;
        assert_ok(run(&state));
    }
    echo_close(&place);
}
END_TEST

START_TEST(a_failure_in_any_step_reaches_whom_it_concerns)
{
    echo_world place;
    bool asks = open_as(&place, _i), last = test_rank() == test_size() - 1;
    for (echo_step step = ECHO_PACK; asks && step <= ECHO_UNPACK; step++) {
        echo state = new_echo(&place, 3, 10);
        state.key = 1; /* Which asks something of server 0. */
        state.fails_in = last ? step : ECHO_NOWHERE;
        if (last || !rh_world_describe(place.world)->independent)
            assert_fails(run(&state), RH_ERR_RANGE, "refuses");
        else
            assert_ok(run(&state));
        state = new_echo(&place, step, 10);
        assert_ok(run(&state));
    }
    echo_close(&place);
}
END_TEST

START_TEST(a_failure_in_mid_stream_reaches_every_rank)
{
    echo_world place;
    open_as(&place, TINY_ROUNDS);
    echo state = {place.world, &place.service, .key = 2, .most_words = 5000};
    state.fails_in = test_rank() == test_size() - 1 ? ECHO_SERVE_LATE : ECHO_NOWHERE;
    assert_fails(run(&state), RH_ERR_RANGE, "refuses");
    state = new_echo(&place, 2, 5000);
    assert_ok(run(&state));
    echo_close(&place);
}
END_TEST

static void count_finish(void *user, rh_status outcome)
{
    ((echo *)user)->works += outcome == RH_OK ? 0 : 100;
}

START_TEST(requests_are_awaited_in_any_order)
{
    enum { COUNT = 11 };
    echo_world place;
    echo states[COUNT + 1];
    rh_request *requests[COUNT + 1];
    bool asks = open_as(&place, _i);
    for (int at = 0; asks && at <= COUNT; at++) {
        states[at] = new_echo(&place, (uint64_t)at, 50);
        rh_i_exchange exchange = echo_exchange(&states[at]);
        assert_ok(rh_i_exchange_begin(rh_i_world_channel(place.world), &exchange, RH_OK,
                                      count_finish, &requests[at]));
    }
    for (int turn = 0; asks && turn < COUNT; turn++) {
        int at = turn * (test_rank() + 2) % COUNT;
        bool done = false;
        assert_ok(rh_test(&requests[at], &done));
        assert_ok(done ? RH_OK : rh_wait(&requests[at]));
        assert_fails(rh_wait(&requests[at]), RH_ERR_ARGUMENT, "already finished");
        echo_check(&states[at]);
    }
    /* The last request is left for the world to free. */
    if (asks)
        assert_ok(rh_world_barrier(place.world, RH_DEFAULT_TIMEOUT));
    echo_close(&place);
    ck_assert(!asks || states[COUNT].works >= 100);
}
END_TEST

static void *ask_often(void *user)
{
    echo *state = user;
    for (int turn = 0; turn < 5; turn++) {
        echo next = *state;
        next.key += (uint64_t)turn * 1000;
        if (run(&next) != RH_OK)
            return state;
    }
    return NULL;
}

START_TEST(threads_ask_at_once)
{
    echo_world place;
    if (open_as(&place, _i)) {
        echo states[2] = {new_echo(&place, 1, 3000), new_echo(&place, 2, 3000)};
        pthread_t other;
        ck_assert_int_eq(pthread_create(&other, NULL, ask_often, &states[1]), 0);
        void *failed = ask_often(&states[0]), *other_failed = NULL;
        pthread_join(other, &other_failed);
        ck_assert(!failed && !other_failed);
    }
    echo_close(&place);
}
END_TEST

START_TEST(compute_ranks_learn_what_is_served_and_what_failed)
{
    if (test_size() == 1)
        return;
    rh_world_options options = test_world_options();
    options.storage_ranks = test_size() - 1;
    rh_world *world = NULL;
    assert_ok(rh_world_create(MPI_COMM_WORLD, &options, &world));
    rh_i_service service = {0};
    if (rh_world_describe(world)->role == RH_ROLE_STORAGE) {
        rh_status loaded = test_rank() == 0 ? rh_i_fail(RH_ERR_IO, "the disk is gone") : RH_OK;
        assert_fails(rh_i_service_publish(world, "lost", &service, loaded), RH_ERR_IO, "gone");
        assert_ok(rh_i_service_publish(world, "kept", &service, RH_OK));
        echo state = {.world = world, .service = &service};
        assert_fails(run(&state), RH_ERR_STATE, "only stores");
        assert_ok(rh_world_serve(world));
        rh_i_service_withdraw(world, &service);
    } else {
        assert_fails(rh_i_service_find(world, "lost", &service), RH_ERR_IO, "rank 0: the disk");
        assert_fails(rh_i_service_find(world, "other", &service), RH_ERR_NOT_FOUND, "serve 'kept'");
        assert_ok(rh_i_service_find(world, "kept", &service));
    }
    assert_ok(rh_world_destroy(&world));
}
END_TEST

START_TEST(clients_take_turns)
{
    static const int arrivals[] = {0, 0, 0, 2, 1, 2}, served[] = {0, 3, 4, 1, 5, 2};
    rh_i_message message_queue[RH_I_COUNT_OF(arrivals)] = {0};
    rh_i_inbox inbox = {0};
    assert_ok(rh_i_inbox_init(&inbox, 3));
    for (size_t at = 0; at < RH_I_COUNT_OF(arrivals); at++) {
        message_queue[at].peer = arrivals[at];
        rh_i_inbox_put(&inbox, &message_queue[at]);
    }
    for (size_t at = 0; at < RH_I_COUNT_OF(served); at++)
        ck_assert_ptr_eq(rh_i_inbox_take(&inbox), &message_queue[served[at]]);
    ck_assert_ptr_null(rh_i_inbox_take(&inbox));
    rh_i_inbox_free(&inbox, NULL);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_loop_test(tests, replies_match_their_requests, 0, LAYOUTS);
    tcase_add_loop_test(tests, a_failure_in_any_step_reaches_whom_it_concerns, 0, LAYOUTS);
    tcase_add_test(tests, a_failure_in_mid_stream_reaches_every_rank);
    tcase_add_loop_test(tests, requests_are_awaited_in_any_order, 0, LAYOUTS);
    tcase_add_loop_test(tests, threads_ask_at_once, THREADS, LAYOUTS);
    tcase_add_test(tests, compute_ranks_learn_what_is_served_and_what_failed);
    tcase_add_test(tests, clients_take_turns);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "1 3 4", add);
}
