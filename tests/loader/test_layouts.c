/* The same epochs on other numbers of ranks and parts, with storage ranks, and across restarts. */
#include "base/hash.h"
#include "base/memory.h"
#include "loader/rig.h"

typedef struct run {
    rh_dealing dealing;
    int64_t steps; /* To take; -1 for all. */
    rh_position position;
    record taken;
} run;

static plain_graph *plain;

static void init_run(rig *self, rh_graph *graph, const run *wanted)
{
    rig_init(self, graph);
    self->options.seed_set = "train";
    self->options.batch_size = 3;
    self->options.dealing = wanted->dealing;
}

static void resume_and_take(rh_graph *graph, void *user)
{
    run *wanted = user;
    rig self;
    init_run(&self, graph, wanted);
    if (wanted->position.batches > 0) { /* None of these is part of a position. */
        self.options.prefetch = 1;
        self.options.cache_bytes = 200;
        self.sampler.max_batch_bytes = 1 << 20;
        self.sampler.threads = 2;
    }
    rh_loader *loader = NULL;
    assert_ok(rh_loader_create(graph, &self.options, &loader));
    assert_ok(rh_loader_resume(loader, &wanted->position));
    ck_assert_uint_eq(rh_loader_position(loader).batches, wanted->position.batches);
    rig_take(&self, loader, wanted->steps, &wanted->taken);
    wanted->position = rh_loader_position(loader);
    assert_ok(rh_loader_destroy(&loader));
}

/* Go on from a run's position, and tell every rank the outcome. */
static run continued(run from, int64_t steps, int storage, int compute, const char *path)
{
    if (test_rank() != storage)
        from.taken = (record){{0}};
    from.steps = steps;
    on_some_ranks(storage, compute, path, resume_and_take, &from);
    record_merge(&from.taken, MPI_COMM_WORLD);
    MPI_Bcast(&from.position, sizeof from.position, MPI_BYTE, storage, MPI_COMM_WORLD);
    return from;
}

static run beginning(rh_dealing dealing)
{
    return (run){.dealing = dealing, .position = {.epoch = 5}};
}

START_TEST(storage_ranks_change_no_batch)
{
    static const int layouts[][2] = {{1, 1}, {2, 4}, {3, 2}, {4, 1}};
    const char *path = write_plain(plain, _i);
    for (size_t i = 0; i < RH_I_COUNT_OF(layouts); i++) {
        run collective = continued(beginning(RH_DEALING_LOCAL), -1, 0, layouts[i][1], path);
        run served = continued(beginning(RH_DEALING_LOCAL), -1, layouts[i][0], layouts[i][1], path);
        assert_records_equal(&collective.taken, &served.taken);
        ck_assert_mem_eq(&collective.position, &served.position, sizeof(rh_position));
    }
}
END_TEST

START_TEST(a_global_epoch_resumes_on_any_ranks_and_parts)
{
    run whole = continued(beginning(RH_DEALING_GLOBAL), -1, 0, 1, write_plain(plain, 1));
    ck_assert(whole.position.epoch == 6 && whole.position.batches == 0);
    run stopped = continued(beginning(RH_DEALING_GLOBAL), 3, 0, 3, write_plain(plain, 3));
    ck_assert(stopped.position.epoch == 5 && stopped.position.batches == 9);

    const char *path = write_plain(plain, 7);
    run on_two = continued(stopped, -1, 0, 2, path);
    run on_five = continued(stopped, -1, 0, 5, path);
    run twice = continued(continued(stopped, 1, 2, 4, path), -1, 0, 5, path);
    assert_records_equal(&whole.taken, &on_two.taken);
    assert_records_equal(&whole.taken, &on_five.taken);
    assert_records_equal(&whole.taken, &twice.taken);
}
END_TEST

/* Checkpoints outlive releases, so what a position's layout is made from can never change. Nor can
 * the shuffle, the keys or the draws, or the rest of its epoch would be another. */
START_TEST(a_position_saved_by_release_1_0_resumes)
{
    run saved = {RH_DEALING_GLOBAL, .position = {5, 9, UINT64_C(0x081237ab9a185f23)}};
    const char *path = write_plain(plain, 2);
    run rest = continued(saved, -1, 0, 2, path);
    ck_assert_uint_eq(rest.position.epoch, 6);
    ck_assert_uint_eq(rh_i_hash(0, &rest.taken, sizeof rest.taken), UINT64_C(0x987acb2618ab7e9f));
}
END_TEST

static void refuse_to_resume(rh_graph *graph, void *user)
{
    const run *stopped = user;
    rig self;
    init_run(&self, graph, stopped);
    rh_loader *loader = rig_start(&self, 0);
    assert_fails(rh_loader_resume(loader, &stopped->position), RH_ERR_MISMATCH, "global dealing");
    rh_position invented = rh_loader_position(loader);
    invented.batches = 600;
    assert_fails(rh_loader_resume(loader, &invented), RH_ERR_RANGE, "600");
    assert_ok(rh_loader_destroy(&loader));
}

START_TEST(a_local_epoch_resumes_only_as_it_was)
{
    const char *path = write_plain(plain, 3);
    run whole = continued(beginning(RH_DEALING_LOCAL), -1, 0, 3, path);
    run stopped = continued(beginning(RH_DEALING_LOCAL), 2, 0, 3, path);
    run finished = continued(stopped, -1, 2, 3, path);
    assert_records_equal(&whole.taken, &finished.taken);
    on_some_ranks(0, 2, path, refuse_to_resume, &stopped);
    path = write_plain(plain, 4);
    on_some_ranks(0, 3, path, refuse_to_resume, &stopped);

    finished.taken = (record){{0}};
    ck_assert_uint_eq(continued(finished, -1, 0, 2, path).position.epoch, 7);
}
END_TEST

static void evaluate_on_one_rank(rh_graph *graph, void *wanted)
{
    if (place_in(graph)->rank != 0)
        return;
    rig self;
    init_run(&self, graph, &(run){.dealing = RH_DEALING_GLOBAL});
    self.options.solo = true;
    self.options.cache_bytes = 300;
    rh_loader *loader = rig_start(&self, 4);
    rig_take(&self, loader, 1, NULL);
    record taken = {{0}};
    assert_ok(rh_loader_start(loader, 5, 0));
    rig_take(&self, loader, -1, &taken);
    assert_records_equal(&taken, wanted);
    assert_ok(rh_loader_start(loader, 6, 0));
    rh_loader_abandon(&loader);
}

/* The first client leaves with its prefetching under way, and nothing closed. */
static void leave_in_mid_epoch(rh_graph *graph, void *wanted)
{
    rig self;
    init_run(&self, graph, &(run){.dealing = RH_DEALING_GLOBAL});
    self.options.solo = true;
    self.options.prefetch = 16;
    record taken = {{0}};
    rh_loader *loader = rig_start(&self, 5);
    rig_take(&self, loader, 1, &taken);
    if (place_in(graph)->rank == 0) {
        assert_ok(rh_world_shutdown(rh_graph_world(graph)));
        MPI_Send(NULL, 0, MPI_BYTE, test_rank() + 1, 0, MPI_COMM_WORLD);
        return;
    }
    MPI_Recv(NULL, 0, MPI_BYTE, test_rank() - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    rig_take(&self, loader, -1, &taken);
    assert_records_equal(&taken, wanted);
}

START_TEST(a_solo_loader_needs_no_other_client)
{
    const char *path = write_plain(plain, 3);
    run whole = continued(beginning(RH_DEALING_GLOBAL), -1, 0, 2, path);
    test_on_graph(&(test_setup){.layout = LAYOUT_THREADS}, path, evaluate_on_one_rank,
                  &whole.taken);
    on_some_ranks(2, 2, path, leave_in_mid_epoch, &whole.taken);
}
END_TEST

/* Keep the server busy, from the message that it sends rank 1 until the one that it gets back. */
static rh_status stall(void *user, const void *payload, size_t bytes, rh_answer *answer)
{
    (void)user, (void)payload, (void)bytes, (void)answer;
    MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return RH_OK;
}

static void wait_for_a_late_server(rh_graph *graph, int prefetch)
{
    static const rh_id ids[] = {3, 14, 15, 92, 65, 35, 89, 79, 32, 38};
    rh_world *world = rh_graph_world(graph);
    rig self;
    rig_init(&self, graph);
    rig_give(&self, ids, NULL, RH_I_COUNT_OF(ids));
    self.options.solo = true;
    self.options.prefetch = prefetch;
    rh_request *stalling = NULL;
    assert_ok(rh_call_begin(world, 0, "stall", NULL, 0, RH_DEFAULT_TIMEOUT, NULL, &stalling));
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    rh_loader *loader = rig_start(&self, 0);
    rh_batch *batch = NULL;
    assert_ok(rh_world_set_timeout(world, RH_TIMEOUT_WAIT, 0.01));
    for (int tries = 0; tries < 2; tries++)
        assert_fails(rh_loader_next(loader, &batch), RH_ERR_TIMEOUT, "storage-0 (rank 0)");
    assert_ok(rh_world_set_timeout(world, RH_TIMEOUT_WAIT, 120));

    MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    assert_ok(rh_wait(&stalling));
    record taken = {{0}};
    ck_assert_int_eq(rig_take(&self, loader, -1, &taken), 2);
    record wanted = rig_epoch(&self, 0);
    assert_records_equal(&wanted, &taken);
}

START_TEST(a_solo_loader_goes_on_after_a_timeout)
{
    const char *path = write_plain(plain, 3);
    rh_world *world =
        test_world_create(&(test_setup){.layout = LAYOUT_STORAGE, .storage_ranks = 1});
    rh_graph *graph = NULL;
    assert_ok(rh_graph_open(world, path, NULL, &graph));
    if (test_rank() == 0) {
        assert_ok(rh_world_register(world, "stall", stall, NULL));
        assert_ok(rh_world_serve(world));
    } else if (test_rank() == 1) {
        wait_for_a_late_server(graph, _i);
    }
    assert_ok(rh_world_destroy(&world));
}
END_TEST

/* The first client leaves a finished loader while the other still has it open. */
static void leave_between_epochs(rh_graph *graph, void *user)
{
    (void)user;
    rig self;
    rig_init(&self, graph);
    rh_loader *loader = rig_start(&self, 0);
    ck_assert_int_eq(rig_take(&self, loader, -1, NULL), rh_loader_steps(loader));
    if (place_in(graph)->rank == 0) {
        assert_ok(rh_world_shutdown(rh_graph_world(graph)));
        MPI_Send(NULL, 0, MPI_BYTE, test_rank() + 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(NULL, 0, MPI_BYTE, test_rank() - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        assert_ok(rh_loader_destroy(&loader));
    }
}

static void leave_a_shared_epoch(rh_graph *graph, void *user)
{
    (void)user;
    rig self;
    rig_init(&self, graph);
    rh_loader *loader = rig_start(&self, 0);
    rh_status status = RH_OK;
    for (rh_batch *batch = NULL; place_in(graph)->rank > 0 && status == RH_OK;) {
        status = rh_loader_next(loader, &batch);
        ck_assert(batch || status == RH_ERR_CANCELLED);
        rh_batch_release(&batch);
    }
}

START_TEST(a_client_may_leave_a_shared_loader)
{
    const char *path = write_plain(plain, 3);
    on_some_ranks(1, 2, path, leave_between_epochs, NULL);
    on_some_ranks(2, 3, path, leave_a_shared_epoch, NULL);
}
END_TEST

static void make_graph(void)
{
    plain = plain_graph_create(PLAIN_RANDOM, 130, 500, 1);
}

static void free_graph(void)
{
    plain_graph_destroy(plain);
}

static void add_tests(TCase *tests)
{
    tcase_add_unchecked_fixture(tests, make_graph, free_graph);
    tcase_add_loop_test(tests, storage_ranks_change_no_batch, 1, 6);
    tcase_add_test(tests, a_global_epoch_resumes_on_any_ranks_and_parts);
    tcase_add_test(tests, a_position_saved_by_release_1_0_resumes);
    tcase_add_test(tests, a_local_epoch_resumes_only_as_it_was);
    tcase_add_test(tests, a_solo_loader_needs_no_other_client);
    tcase_add_loop_test(tests, a_solo_loader_goes_on_after_a_timeout, 0, 2);
    tcase_add_test(tests, a_client_may_leave_a_shared_loader);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "6", add_tests);
}
