/* Prefetching changes no result: not of a slow batch, and not of a write to an attribute. */
#include <unistd.h>

#include "loader/prefetch.h"
#include "loader/rig.h"

enum { PAUSES = 14, PAUSE_MICROSECONDS = 100000 };

/* Sampling takes each rank long on its own, and fetching takes many waits for rank 1. */
static rh_status run_slowly(void *channel, int stage, int64_t step, rh_status status,
                            rh_batch **batch)
{
    (void)step;
    (void)batch;
    for (int pause = 0; pause < PAUSES && status == RH_OK; pause++) {
        usleep(stage == 0 || test_rank() == 1 ? PAUSE_MICROSECONDS : 0);
        if (stage == 1)
            status = rh_i_agree(channel, (rh_i_signature){.call = "fetch"}, RH_OK);
    }
    return status;
}

START_TEST(a_batch_may_take_longer_than_the_timeout_while_it_makes_progress)
{
    rh_world *world = NULL;
    rh_i_channel *channel = NULL;
    rh_i_prefetch *queue = NULL;
    assert_ok(rh_world_create(MPI_COMM_WORLD, NULL, &world));
    assert_ok(rh_i_channel_create(world, false, RH_OK, &channel));
    rh_i_channel_set_background(channel, true);
    rh_i_prefetch_work work = {run_slowly, channel, {channel, channel}, 2, .collective = true};
    assert_ok(rh_i_prefetch_create(world, &work, &queue));
    assert_ok(rh_world_set_timeout(world, RH_TIMEOUT_WAIT, 1));

    rh_batch *batch = NULL;
    rh_i_prefetch_run(queue, 0, 1);
    assert_ok(rh_i_prefetch_take(queue, &batch));
    assert_ok(rh_i_prefetch_pause(queue));
    rh_i_prefetch_destroy(&queue);
    rh_i_channel_destroy(&channel);
    assert_ok(rh_world_set_timeout(world, RH_TIMEOUT_WAIT, 60));
    assert_ok(rh_world_destroy(&world));
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_batch_may_take_longer_than_the_timeout_while_it_makes_progress);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add_tests);
}
