/* Starting, leaving, failing and ending, on three compute ranks and either transport. */
#include <unistd.h>

#include "base/memory.h"
#include "loader/loader.h"
#include "loader/rig.h"
#include "world/core/world.h"

enum { NODES = 150 };

static void leave_early(rig *self)
{
    record whole = rig_epoch(self, 1);
    self->options.prefetch = 2 * test_rank();
    rh_loader *loader = rig_start(self, 0);
    for (int64_t taken = 0; taken < 4; taken++) {
        ck_assert_int_eq(rig_take(self, loader, taken, NULL), taken);
        usleep(taken % 3 == test_rank() ? 3000 : 0);
        assert_ok(rh_loader_start(loader, 1, 0));
    }
    record again = {{0}};
    rig_take(self, loader, 2, &again);
    assert_ok(rh_loader_start(loader, 1, 2));
    rig_take(self, loader, -1, &again);
    assert_records_equal(&whole, &again);

    record other = {{0}};
    assert_ok(rh_loader_start(loader, 2, 0));
    rig_take(self, loader, 1, &other);
    ck_assert_uint_ne(other.digests[test_rank()], whole.digests[test_rank()]);
    assert_ok(rh_loader_destroy(&loader));
    ck_assert_ptr_null(loader);
}

static void leave_early_with_no_hops(rig *self)
{
    self->sampler.hops = 0;
    leave_early(self);
}

static void leave_before_the_others(rig *self)
{
    rh_loader *loader = rig_start(self, 0);
    rig_take(self, loader, 1, NULL);
    rh_status status = RH_OK;
    for (rh_batch *batch = NULL; test_rank() != 1 && status == RH_OK; rh_batch_release(&batch)) {
        status = rh_loader_next(loader, &batch);
        ck_assert(batch || status == RH_ERR_CANCELLED);
    }
    assert_ok(rh_loader_start(loader, 1, 0));
    ck_assert_int_eq(rig_take(self, loader, -1, NULL), rh_loader_steps(loader));
    assert_ok(rh_loader_destroy(&loader));
}

/* Such a call takes no batch, so its rank may call again, or leave the epoch. */
static void give_no_place_for_a_batch(rig *self)
{
    record whole = rig_epoch(self, 0);
    for (self->options.prefetch = 0; self->options.prefetch < 3; self->options.prefetch += 2) {
        record taken = {{0}};
        rh_loader *loader = rig_start(self, 0);
        if (test_rank() == 1)
            assert_fails(rh_loader_next(loader, NULL), RH_ERR_ARGUMENT, "not NULL");
        rig_take(self, loader, -1, &taken);
        assert_records_equal(&whole, &taken);

        assert_ok(rh_loader_start(loader, 1, 0));
        rh_status status = RH_OK;
        for (rh_batch *batch = NULL; status == RH_OK; rh_batch_release(&batch)) {
            status = rh_loader_next(loader, test_rank() == 1 ? NULL : &batch);
            ck_assert(batch || status == (test_rank() == 1 ? RH_ERR_ARGUMENT : RH_ERR_CANCELLED));
        }
        assert_ok(rh_loader_destroy(&loader));
    }
}

static void fail_in_the_third_batch(rig *self)
{
    rh_id ids[] = {0, 1, 2, 3, 4, test_rank() == 1 ? 9999 : 5, 6, 7, 8, 9};
    rig_give(self, ids, NULL, RH_I_COUNT_OF(ids));
    self->options.dealing = RH_DEALING_OWN;
    self->options.batch_size = 2;
    self->options.shuffle = false;
    self->options.cache_bytes = 100;
    for (self->options.prefetch = 0; self->options.prefetch < 5; self->options.prefetch += 2) {
        self->sampler.hops = self->options.prefetch == 2 ? 0 : 2;
        rh_loader *loader = rig_start(self, 0);
        usleep(5000);
        ck_assert_int_eq(rig_take(self, loader, 2, NULL), 2);
        rh_batch *batch = NULL;
        assert_fails(rh_loader_next(loader, &batch), RH_ERR_RANGE, "9999");
        assert_fails(rh_loader_next(loader, &batch), RH_ERR_RANGE, "rank 1");
        ck_assert_ptr_null(batch);
        ck_assert_uint_eq(rh_loader_position(loader).batches, 6);
        assert_ok(rh_loader_start(loader, 0, 3));
        ck_assert_int_eq(rig_take(self, loader, -1, NULL), 2);
        assert_ok(rh_loader_destroy(&loader));
    }
}

static void refuse_a_large_batch(rig *self)
{
    self->sampler.max_batch_bytes = 100;
    rh_loader *loader = rig_start(self, 0);
    rh_batch *batch = NULL;
    assert_fails(rh_loader_next(loader, &batch), RH_ERR_LIMIT, "bytes");
    assert_ok(rh_loader_destroy(&loader));
}

static void hold_five_one_and_no_seeds(rig *self)
{
    static const int64_t counts[3][3] = {{2, 2, 1}, {1, 0, 0}, {0, 0, 0}};
    static const rh_id ids[] = {10, 11, 12, 13, 14};
    rig_give(self, test_rank() < 2 ? ids : NULL, NULL, (size_t[]){5, 1, 0}[test_rank()]);
    self->options.dealing = RH_DEALING_OWN;
    self->options.batch_size = 2;
    rh_loader *loader = rig_start(self, 0);
    ck_assert_int_eq(rh_loader_steps(loader), 3);
    for (int step = 0; step < 3; step++) {
        rh_batch *batch = NULL;
        const rh_batch_nodes *nodes = NULL;
        assert_ok(rh_loader_next(loader, &batch));
        assert_ok(rh_batch_get_nodes(batch, NULL, &nodes));
        ck_assert_int_eq(nodes->num_sampled[0], counts[test_rank()][step]);
        ck_assert_int_eq(rh_batch_describe(batch)->step_seed_count, 3 - step);
        rh_batch_release(&batch);
    }
    assert_ok(rh_loader_destroy(&loader));

    self->options.drop_last = true;
    loader = rig_start(self, 4);
    ck_assert_int_eq(rig_take(self, loader, -1, NULL), 0);
    assert_ok(rh_loader_destroy(&loader));
}

static void take_one_remote_seed_at_a_time(rig *self)
{
    rh_id ids[4];
    size_t count = 0;
    for (rh_id id = 0; count < RH_I_COUNT_OF(ids); id++) {
        int part = 0;
        assert_ok(rh_graph_owners(self->graph, NULL, &id, 1, &part));
        if (part == 2)
            ids[count++] = id;
    }
    rig_give(self, ids, NULL, count);
    self->options.batch_size = 1;
    self->options.shuffle = false;
    record local = rig_epoch(self, 0);
    record_merge(&local, MPI_COMM_WORLD);
    for (size_t number = 0; number < 6; number++)
        ck_assert((local.digests[number] != 0) == (number < count));
}

static void interleave_three(rig *self)
{
    record alone[3];
    record together[3] = {{{0}}};
    rh_loader *loaders[3];
    for (int i = 0; i < 3; i++) {
        self->options.seed_set = (const char *[]){NULL, "train", "val"}[i];
        self->options.dealing = i == 1 ? RH_DEALING_GLOBAL : RH_DEALING_LOCAL;
        alone[i] = rig_epoch(self, 0);
        loaders[i] = rig_start(self, 0);
    }
    /* Each rank visits them in another order, with a lookup in between. */
    for (int turn = 0; turn < 3 * rh_loader_steps(loaders[0]); turn++) {
        int i = (turn + test_rank()) % 3;
        rig_take(self, loaders[i], 1, &together[i]);
        float row[5];
        assert_ok(rh_lookup(self->attrs[0], &(rh_id){turn}, 1, row));
    }
    for (int i = 0; i < 3; i++) {
        assert_records_equal(&alone[i], &together[i]);
        assert_ok(rh_loader_destroy(&loaders[i]));
    }
}

static double batches_made(const rig *self)
{
    return rh_world_counter(rh_graph_world(self->graph), RH_COUNTER_BATCHES);
}

static void bound_only_undelivered_batches(rig *self)
{
    rh_batch *kept[4];
    uint64_t digests[RH_I_COUNT_OF(kept)];
    rh_loader *loader = rig_start(self, 0);
    for (size_t i = 0; i < RH_I_COUNT_OF(kept); i++) {
        assert_ok(rh_loader_next(loader, &kept[i]));
        digests[i] = rig_digest(self, kept[i]);
    }
    while (batches_made(self) < 6)
        usleep(200);
    usleep(10000);
    ck_assert_double_eq(batches_made(self), 6);
    ck_assert_uint_eq(rh_loader_position(loader).batches, 3 * RH_I_COUNT_OF(kept));
    ck_assert(rh_world_counter(rh_graph_world(self->graph), RH_COUNTER_TRAINER_WAIT_SECONDS) > 0);
    assert_ok(rh_loader_destroy(&loader));
    for (size_t i = 0; i < RH_I_COUNT_OF(kept); i++) {
        ck_assert_uint_eq(rig_digest(self, kept[i]), digests[i]);
        rh_batch_release(&kept[i]);
    }
}

/* The loaders in a world, found by the function that would free one of them. */
static size_t count_loaders_like(const rh_loader *loader)
{
    return rh_i_world_finalizers(loader->world, loader->finalizer.destroy, NULL, 0);
}

static void abandon(rig *self)
{
    rh_loader *first = rig_start(self, 0);
    rh_loader *second = rig_start(self, 0);
    rig_take(self, first, 1, NULL);
    rh_loader_abandon(test_rank() == 1 ? &second : &first);
    rh_loader *third = rig_start(self, 0);
    ck_assert_uint_eq(count_loaders_like(third), 3);

    rh_loader_abandon(&first);
    rh_loader_abandon(&second);
    ck_assert(!first && !second);
    rh_loader *fourth = rig_start(self, 0);
    ck_assert_uint_eq(count_loaders_like(fourth), 2);
    ck_assert_int_eq(rig_take(self, third, -1, NULL), rh_loader_steps(third));
    /* The world ends what is left, abandoned or not. */
    if (test_rank() == 2)
        rh_loader_abandon(&fourth);
}

static void outlive_the_world(rig *self)
{
    rh_loader *loader = rig_start(self, 0);
    rh_batch *batch = NULL;
    assert_ok(rh_loader_next(loader, &batch));
    uint64_t digest = rig_digest(self, batch);
    assert_ok(rh_world_shutdown(rh_graph_world(self->graph)));
    rh_batch *none = NULL;
    assert_fails(rh_loader_next(loader, &none), RH_ERR_STATE, "");
    assert_fails(rh_loader_start(loader, 0, 0), RH_ERR_STATE, "");
    assert_ok(rh_loader_destroy(&loader));
    ck_assert_uint_eq(rig_digest(self, batch), digest);
    rh_batch_release(&batch);
}

static void make_different_calls(rig *self)
{
    rh_loader *loader = NULL;
    rh_batch *batch = NULL;
    assert_ok(rh_loader_create(self->graph, &self->options, &loader));
    assert_fails(rh_loader_next(loader, &batch), RH_ERR_STATE, "rh_loader_start");
    assert_fails(rh_loader_start(loader, test_rank() == 2, 0), RH_ERR_MISMATCH, "epoch 1");
    assert_fails(rh_loader_start(loader, 0, test_rank() == 1 ? 99 : 0), RH_ERR_RANGE, "step 99");
    assert_fails(rh_loader_start(loader, 0, -1), RH_ERR_RANGE, "step -1");
    assert_fails(rh_loader_resume(loader, NULL), RH_ERR_ARGUMENT, "position");
    assert_ok(rh_loader_start(loader, 0, 0));
    assert_fails(test_rank() == 0 ? rh_loader_destroy(&loader) : rh_loader_start(loader, 1, 0),
                 RH_ERR_MISMATCH, "rh_loader_destroy");
    assert_ok(rh_loader_start(loader, 1, 0));
    ck_assert_int_eq(rig_take(self, loader, -1, NULL), rh_loader_steps(loader));
    assert_ok(rh_loader_destroy(&loader));
}

static void (*const scenes[])(rig *self) = {leave_early,
                                            leave_early_with_no_hops,
                                            leave_before_the_others,
                                            give_no_place_for_a_batch,
                                            refuse_a_large_batch,
                                            fail_in_the_third_batch,
                                            hold_five_one_and_no_seeds,
                                            interleave_three,
                                            take_one_remote_seed_at_a_time,
                                            bound_only_undelivered_batches,
                                            abandon,
                                            make_different_calls,
                                            outlive_the_world};

static const test_setup setups[] = {{.layout = LAYOUT_COLLECTIVE},
                                    {.layout = LAYOUT_BLOCKING},
                                    {.layout = LAYOUT_THREADS},
                                    {.replicate_structure = true}};

START_TEST(plays_out)
{
    static const char *path;
    if (!path) {
        plain_graph *plain = plain_graph_create(PLAIN_RANDOM, NODES, 4 * NODES, 1);
        path = write_plain(plain, 4);
        plain_graph_destroy(plain);
    }
    const test_setup *setup = &setups[(size_t)_i % RH_I_COUNT_OF(setups)];
    rh_world *world = test_world_create(setup);
    rh_graph_options options;
    rh_graph_options_init(&options, sizeof options);
    options.replicate_structure = setup->replicate_structure;
    rh_graph *graph = NULL;
    assert_ok(rh_graph_open(world, path, &options, &graph));
    rig self;
    rig_init(&self, graph);
    scenes[(size_t)_i / RH_I_COUNT_OF(setups)](&self);
    assert_ok(rh_world_destroy(&world));
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, plays_out, 0, RH_I_COUNT_OF(scenes) * RH_I_COUNT_OF(setups));
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add_tests);
}
