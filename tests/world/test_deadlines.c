/* Giving up on other ranks, and doing without threads. */
#include <unistd.h>

#include "world/core/state.h"
#include "world/echo.h"
#include "world/exchange/exchange.h"

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/lsan_interface.h>

/* A broken world keeps whatever MPI may still touch. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void)
{
    return 1;
}
#endif

static int thread_level = MPI_THREAD_MULTIPLE;

/* Stands in front of MPI's own, as its profiling interface allows. */
int MPI_Query_thread(int *provided)
{
    *provided = thread_level;
    return MPI_SUCCESS;
}

static bool never(void *user)
{
    (void)user;
    return false;
}

/* The last rank joins nothing until the others have given up, and then gives up itself. */
static void abandon(rh_world *world, rh_status (*call)(rh_world *world), rh_status status,
                    const char *text)
{
    if (test_rank() == test_size() - 1) {
        test_barrier();
        pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
        pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
        assert_ok(rh_world_set_timeout(world, RH_TIMEOUT_WAIT, 0.1));
        pthread_mutex_lock(&mutex);
        assert_fails(
            rh_i_world_await(world, &condition, &mutex, never, NULL, NULL, "a batch", true), status,
            "waiting for a batch");
        pthread_mutex_unlock(&mutex);
    } else {
        assert_fails(call(world), status, text);
        assert_fails(rh_world_barrier(world, 0), RH_ERR_BROKEN, text);
        test_barrier();
    }
    ck_assert(!rh_world_is_active(world));
    assert_fails(rh_world_destroy(&world), RH_ERR_BROKEN, "abort the job");
    ck_assert_ptr_null(world);
}

static rh_status short_barrier(rh_world *world)
{
    return rh_world_barrier(world, 0.1);
}

static rh_status endless_barrier(rh_world *world)
{
    return rh_world_barrier(world, 0);
}

/* Both of two queued exchanges fail. */
static rh_status two_exchanges(rh_world *world)
{
    rh_i_service service = {0};
    echo states[2] = {{world, &service, .most_words = 1}, {world, &service, .most_words = 1}};
    rh_request *requests[2];
    for (int at = 0; at < 2; at++) {
        rh_i_exchange exchange = echo_exchange(&states[at]);
        assert_ok(
            rh_i_exchange_begin(rh_i_world_channel(world), &exchange, RH_OK, NULL, &requests[at]));
    }
    assert_ok(rh_world_set_timeout(world, RH_TIMEOUT_WAIT, 0.1));
    assert_fails(rh_wait(&requests[0]), RH_ERR_TIMEOUT, "--timeout");
    return rh_wait(&requests[1]);
}

START_TEST(a_collective_timeout_breaks_the_world)
{
    rh_world *world = NULL;
    assert_ok(rh_world_create(MPI_COMM_WORLD, NULL, &world));
    abandon(world, short_barrier, RH_ERR_TIMEOUT,
            "0.1 s waiting for the other ranks in rh_world_barrier");
    assert_ok(rh_world_create(MPI_COMM_WORLD, NULL, &world));
    abandon(world, two_exchanges, RH_ERR_TIMEOUT, "in echo (words)");
}
END_TEST

static bool once_armed(void *armed)
{
    return *(bool *)armed;
}

START_TEST(an_interrupt_ends_a_wait_with_no_deadline)
{
    bool armed = false;
    rh_world_options options = test_world_options();
    options.interrupted = once_armed;
    options.user = &armed;
    rh_world *world = NULL;
    assert_ok(rh_world_create(MPI_COMM_WORLD, &options, &world));
    armed = true;
    abandon(world, endless_barrier, RH_ERR_CANCELLED, "interrupted");
}
END_TEST

static bool insist_on_thread(void *caller)
{
    if (!pthread_equal(*(pthread_t *)caller, pthread_self()))
        ck_abort_msg("a thread of the library's ran the interrupt callback");
    return false;
}

/* Server 0 must ask server 1, which starts late. */
START_TEST(serving_threads_leave_the_interrupt_to_the_caller)
{
    pthread_t caller = pthread_self();
    rh_world_options options = test_world_options();
    options.storage_ranks = 2;
    options.serving_threads = 2;
    options.interrupted = insist_on_thread;
    options.user = &caller;
    echo_world place;
    echo_open(&place, &options);
    if (test_rank() == 1)
        usleep(200000);
    if (rh_world_describe(place.world)->role == RH_ROLE_COMPUTE) {
        echo state = {place.world, &place.service, .key = 1, .most_words = 10, .nested = true};
        rh_i_exchange exchange = echo_exchange(&state);
        assert_ok(rh_i_exchange_run(rh_i_world_channel(place.world), &exchange, RH_OK));
    }
    echo_close(&place);
}
END_TEST

enum { UNARMED, ARMED, ANSWERING, ANSWERED };

static rh_status answer_slowly(void *stage, const rh_i_op_request *request, rh_i_buffer *reply)
{
    (void)request, (void)reply;
    *(atomic_int *)stage = ANSWERING;
    usleep(200000);
    *(atomic_int *)stage = ANSWERED;
    return RH_OK;
}

/* Let the other ranks finish the handshake that this one is in, and give up once they ask. */
static bool once_asked(void *stage)
{
    if (*(atomic_int *)stage == UNARMED)
        return false;
    test_barrier();
    while (*(atomic_int *)stage == ARMED)
        usleep(1000);
    return true;
}

static rh_status plan_for_server_0(void *user, rh_i_router *router)
{
    (void)user;
    return rh_i_router_add_range(router, 0, (rh_i_op_header){.count = 1}, (rh_i_bytes){"hello", 5});
}

/* The caller frees what it failed to publish. */
START_TEST(a_failed_publication_waits_for_answers_under_way)
{
    atomic_int stage = UNARMED;
    rh_world_options options = test_world_options();
    options.serving_threads = 1;
    options.interrupted = once_asked;
    options.user = &stage;
    rh_world *world = NULL;
    rh_i_service service = {.serve = answer_slowly, .context = &stage};
    assert_ok(rh_world_create(MPI_COMM_WORLD, &options, &world));
    if (test_rank() == 0) {
        stage = ARMED;
        assert_fails(rh_i_service_publish(world, NULL, &service, RH_OK), RH_ERR_CANCELLED,
                     "interrupted");
        ck_assert_int_eq(stage, ANSWERED);
    } else {
        test_barrier();
        assert_ok(rh_i_service_publish(world, NULL, &service, RH_OK));
        static const rh_i_phase phase = {.plan = plan_for_server_0};
        rh_i_exchange exchange = {
            .signature = {.call = "hello"}, .service = &service, .phases = &phase};
        rh_request *request = NULL;
        if (test_rank() == 1)
            assert_ok(
                rh_i_exchange_begin(rh_i_world_channel(world), &exchange, RH_OK, NULL, &request));
    }
    test_barrier();
    rh_i_world_break(world, rh_i_fail(RH_ERR_CANCELLED, "rank 0 has given up"));
    assert_fails(rh_world_destroy(&world), RH_ERR_BROKEN, "abort the job");
}
END_TEST

START_TEST(the_deadline_runs_only_while_the_caller_waits)
{
    echo_world place;
    echo_open(&place, NULL);
    echo state = {place.world, &place.service, .key = 1, .most_words = 10};
    rh_i_exchange exchange = echo_exchange(&state);
    rh_request *request = NULL;
    assert_ok(rh_world_set_timeout(place.world, RH_TIMEOUT_WAIT, 0.01));
    assert_ok(
        rh_i_exchange_begin(rh_i_world_channel(place.world), &exchange, RH_OK, NULL, &request));
    usleep(50000 * (unsigned)test_rank() + 50000);
    assert_ok(rh_world_set_timeout(place.world, RH_TIMEOUT_WAIT, 120));
    assert_ok(rh_wait(&request));
    echo_check(&state);
    echo_close(&place);
}
END_TEST

START_TEST(only_serving_threads_need_mpi_to_allow_threads)
{
    thread_level = test_rank() == 1 ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE;
    rh_world_options options = test_world_options();
    options.serving_threads = 1;
    rh_world *world = NULL;
    assert_fails(rh_world_create(MPI_COMM_WORLD, &options, &world), RH_ERR_UNSUPPORTED,
                 "rank 1: serving threads need");
    options.storage_ranks = 2;
    assert_ok(rh_world_create(MPI_COMM_WORLD, &options, &world));
    assert_ok(rh_world_destroy(&world));
    thread_level = MPI_THREAD_MULTIPLE;
}
END_TEST

/* Serving has no deadline, so servers must hear of a client that cannot leave in good order. */
START_TEST(servers_do_not_wait_for_a_client_whose_world_broke)
{
    rh_world_options options = test_world_options();
    options.storage_ranks = _i;
    options.serving_threads = 1;
    rh_world *world = NULL;
    assert_ok(rh_world_create(MPI_COMM_WORLD, &options, &world));
    if (test_rank() == 1)
        assert_fails(short_barrier(world), RH_ERR_TIMEOUT, "rh_world_barrier");
    /* Open MPI hands a message for a freed communicator to the next that takes its number. */
    test_barrier();
    if (test_rank() != 1 && rh_world_describe(world)->role == RH_ROLE_COMPUTE)
        assert_ok(rh_world_destroy(&world));
    else
        assert_fails(rh_world_destroy(&world), RH_ERR_BROKEN, "rank 1");
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_loop_test(tests, servers_do_not_wait_for_a_client_whose_world_broke, 0, 2);
    tcase_add_test(tests, the_deadline_runs_only_while_the_caller_waits);
    tcase_add_test(tests, serving_threads_leave_the_interrupt_to_the_caller);
    tcase_add_test(tests, only_serving_threads_need_mpi_to_allow_threads);
    tcase_add_test(tests, a_failed_publication_waits_for_answers_under_way);
    tcase_add_test(tests, a_collective_timeout_breaks_the_world);
    tcase_add_test(tests, an_interrupt_ends_a_wait_with_no_deadline);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add);
}
