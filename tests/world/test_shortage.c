/* Independent requests while memory stays short, which the sweeps of single faults do not reach. */
#include <errno.h>
#include <stdatomic.h>

#include "world/echo.h"

enum { LARGE = 1 << 20 };

static atomic_size_t least_refused = SIZE_MAX;

int __real_posix_memalign(void **memory, size_t alignment, size_t bytes);
int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes);

/* The linker sends the library's calls here. Every message's buffer comes this way. */
int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    return bytes >= least_refused ? ENOMEM : __real_posix_memalign(memory, alignment, bytes);
}

static rh_world *create_with_one_client(void)
{
    rh_world_options options = test_world_options();
    options.storage_ranks = test_size() - 1;
    rh_world *world = NULL;
    assert_ok(rh_world_create(MPI_COMM_WORLD, &options, &world));
    return world;
}

static rh_status free_memory(void *user, const void *payload, size_t bytes, rh_answer *answer)
{
    (void)user, (void)payload, (void)bytes, (void)answer;
    least_refused = SIZE_MAX;
    return RH_OK;
}

static rh_status last_byte(void *user, const void *payload, size_t bytes, rh_answer *answer)
{
    (void)user;
    return rh_answer_append(answer, (const char *)payload + bytes - 1, 1);
}

START_TEST(a_request_with_no_room_holds_up_no_other)
{
    static const char payload[LARGE] = {[LARGE - 1] = 7};
    rh_world *world = create_with_one_client();
    if (rh_world_describe(world)->role == RH_ROLE_STORAGE) {
        assert_ok(rh_world_register(world, "free", free_memory, NULL));
        assert_ok(rh_world_register(world, "last", last_byte, NULL));
        least_refused = test_rank() == 0 ? LARGE : SIZE_MAX;
    } else {
        rh_reply *reply = NULL;
        rh_request *large = NULL;
        assert_ok(rh_call_begin(world, 0, "last", payload, LARGE, 60, &reply, &large));
        assert_ok(rh_call(world, 0, "free", NULL, 0, 20, NULL));
        assert_ok(rh_wait(&large));
        ck_assert_int_eq(*(const char *)rh_reply_data(reply, 0, NULL), 7);
        rh_reply_release(&reply);
    }
    assert_ok(rh_world_destroy(&world));
}
END_TEST

START_TEST(a_client_leaves_with_no_memory_at_all)
{
    rh_world *world = create_with_one_client();
    if (rh_world_describe(world)->role == RH_ROLE_COMPUTE)
        least_refused = 0;
    assert_ok(rh_world_destroy(&world));
    least_refused = SIZE_MAX;
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_test(tests, a_request_with_no_room_holds_up_no_other);
    tcase_add_test(tests, a_client_leaves_with_no_memory_at_all);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add);
}
