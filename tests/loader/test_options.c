/* Options that a loader refuses, on every rank, and MPI without threads. */
#include "loader/rig.h"

static const char *path;
static bool hide_threads;

/* Stands in front of MPI's own, through the profiling interface. */
int MPI_Query_thread(int *provided)
{
    int error = PMPI_Query_thread(provided);
    if (hide_threads)
        *provided = MPI_THREAD_FUNNELED;
    return error;
}

static void reset(rig *self, rh_graph *graph)
{
    rig_init(self, graph);
    self->sampler.seed_type = "user";
}

/* Creating must fail; then the options are as new. */
#define assert_refused(self, status, text)                                                         \
    do {                                                                                           \
        rh_loader *refused = NULL;                                                                 \
        assert_fails(rh_loader_create((self)->graph, &(self)->options, &refused), status, text);   \
        ck_assert_ptr_null(refused);                                                               \
        reset(self, (self)->graph);                                                                \
    } while (0)

static void use_links(rig *self)
{
    self->sampler.seed_kind = RH_EDGE;
    self->sampler.seed_type = "user__buys__item";
}

static void refuse_values(rig *self)
{
    bool odd = place_in(self->graph)->rank == 1;
    self->options.batch_size = odd ? 0 : 8;
    assert_refused(self, RH_ERR_ARGUMENT, "batch_size");
    self->options.prefetch = odd ? -1 : 2;
    assert_refused(self, RH_ERR_ARGUMENT, "-1");
    self->options.dealing = (rh_dealing)3;
    assert_refused(self, RH_ERR_ARGUMENT, "dealing 3");
    self->options.struct_size = odd ? 0 : sizeof self->options;
    assert_refused(self, RH_ERR_ARGUMENT, "rh_loader_options");
    self->options.reserved[0] = odd;
    assert_refused(self, RH_ERR_UNSUPPORTED, "rh_loader_options");
    self->sampler.reserved[2] = odd;
    assert_refused(self, RH_ERR_UNSUPPORTED, "rh_sampler_options");
    rh_loader *loader = NULL;
    assert_fails(rh_loader_create(self->graph, &self->options, odd ? NULL : &loader),
                 RH_ERR_ARGUMENT, "result");
    self->options.dealing = RH_DEALING_OWN;
    assert_refused(self, RH_ERR_ARGUMENT, "list of seeds");
    self->sampler.weight_attr = odd ? "absent" : NULL;
    assert_refused(self, RH_ERR_NOT_FOUND, "absent");
}

static void refuse_differences(rig *self)
{
    bool odd = place_in(self->graph)->rank == 1;
    self->options.batch_size += odd;
    assert_refused(self, RH_ERR_MISMATCH, "batch_size");
    self->options.random_seed += odd;
    assert_refused(self, RH_ERR_MISMATCH, "random_seed");
    self->options.seed_set = odd ? "train" : "val";
    assert_refused(self, RH_ERR_MISMATCH, "seed_set");
    self->sampler.replace = odd;
    assert_refused(self, RH_ERR_MISMATCH, "replace");
    rig_give(self, (rh_id[]){1, odd}, NULL, 2);
    assert_refused(self, RH_ERR_MISMATCH, "dealing=\"own\"");
}

static void refuse_node_seeds(rig *self)
{
    static const rh_id ids[] = {1, 40};
    self->options.seed_set = "absent";
    assert_refused(self, RH_ERR_NOT_FOUND, "absent");
    self->options.seed_set = "item.train";
    assert_refused(self, RH_ERR_ARGUMENT, "is a set of \"item\"");
    self->options.seed_set = "train";
    rig_give(self, ids, NULL, 1);
    assert_refused(self, RH_ERR_ARGUMENT, "both");
    rig_give(self, ids, NULL, 2);
    assert_refused(self, RH_ERR_RANGE, "40");
    rig_give(self, NULL, NULL, 2);
    assert_refused(self, RH_ERR_ARGUMENT, "ids");
    self->options.seed_label_attr = "y";
    assert_refused(self, RH_ERR_ARGUMENT, "for links");
    self->sampler.time_attr = "edge_time";
    assert_refused(self, RH_ERR_ARGUMENT, "times");
    self->sampler.time_attr = "edge_time";
    self->options.seed_time_attr = "x";
    assert_refused(self, RH_ERR_ARGUMENT, "one value");
    rig_give(self, ids, NULL, 1);
    self->seeds.times = ids;
    self->options.seed_time_attr = "time";
    assert_refused(self, RH_ERR_ARGUMENT, "have times");
}

static void refuse_link_seeds(rig *self)
{
    use_links(self);
    self->options.seed_set = "edge_label";
    assert_refused(self, RH_ERR_ARGUMENT, "one bool");
    use_links(self);
    rig_give(self, &(rh_id){30}, &(rh_id){30}, 1); /* There are 40 users, but 20 items. */
    assert_refused(self, RH_ERR_RANGE, "item");
    use_links(self);
    rig_give(self, &(rh_id){1}, &(rh_id){1}, 1);
    self->options.seed_label_attr = "edge_label";
    assert_refused(self, RH_ERR_ARGUMENT, "need not be stored");
}

/* The bad step outranks the mismatch, and must not end the loader on only some ranks. */
static void refuse_a_step_while_others_destroy(rig *self)
{
    self->options.batch_size = 1;
    rh_loader *loader = rig_start(self, 0);
    bool odd = place_in(self->graph)->rank == 1;
    assert_fails(odd ? rh_loader_start(loader, 0, -1) : rh_loader_destroy(&loader), RH_ERR_RANGE,
                 "step -1");
    ck_assert_ptr_nonnull(loader);
    assert_ok(rh_loader_destroy(&loader));
    reset(self, self->graph);
}

static void refuse_all(rh_graph *graph, void *user)
{
    (void)user;
    rig self;
    reset(&self, graph);
    refuse_values(&self);
    refuse_differences(&self);
    refuse_node_seeds(&self);
    refuse_link_seeds(&self);
    refuse_a_step_while_others_destroy(&self);
    if (!place_in(graph)->independent) {
        self.options.solo = true;
        assert_refused(&self, RH_ERR_UNSUPPORTED, "serving_threads");
    } else if (place_in(graph)->rank == 0) {
        self.options.solo = self.options.reserved[0] = true;
        assert_refused(&self, RH_ERR_UNSUPPORTED, "rh_loader_options");
    }

    /* The world still works, and a set's name can give the seed type. */
    self.options.seed_set = "train";
    record typed = rig_epoch(&self, 0);
    self.sampler.seed_type = NULL;
    self.options.seed_set = "user.train";
    record named = rig_epoch(&self, 0);
    assert_records_equal(&typed, &named);
}

START_TEST(bad_options_fail_on_every_rank)
{
    plain_graph *plain = plain_graph_create(PLAIN_HETERO, 40, 100, 1);
    path = write_plain(plain, 3);
    plain_graph_destroy(plain);
    test_on_graph(&(test_setup){.layout = LAYOUT_COLLECTIVE}, path, refuse_all, NULL);
    test_on_graph(&(test_setup){.layout = LAYOUT_STORAGE}, path, refuse_all, NULL);
}
END_TEST

START_TEST(null_handles_are_harmless)
{
    rh_loader *loader = NULL;
    rh_batch *batch = NULL;
    assert_fails(rh_loader_create(NULL, NULL, &loader), RH_ERR_ARGUMENT, "graph");
    assert_fails(rh_loader_start(NULL, 0, 0), RH_ERR_ARGUMENT, "NULL");
    assert_fails(rh_loader_next(NULL, &batch), RH_ERR_ARGUMENT, "NULL");
    assert_fails(rh_loader_next(NULL, NULL), RH_ERR_ARGUMENT, "result");
    assert_ok(rh_loader_destroy(&loader));
    rh_loader_abandon(&loader);
    ck_assert_int_eq(rh_loader_steps(NULL), 0);
    ck_assert_uint_eq(rh_loader_position(NULL).layout, 0);
}
END_TEST

static void count_warnings(void *user, rh_log_level level, const char *message)
{
    *(int *)user += level == RH_LOG_WARNING && strstr(message, "prefetching is off");
}

static record load_and_listen(int *warnings)
{
    rh_world_options options;
    rh_world_options_init(&options, sizeof options);
    options.log = count_warnings;
    options.user = warnings;
    rh_world *world = NULL;
    rh_graph *graph = NULL;
    assert_ok(rh_world_create(MPI_COMM_WORLD, &options, &world));
    assert_ok(rh_graph_open(world, path, NULL, &graph));
    rig self;
    reset(&self, graph);
    record taken = rig_epoch(&self, 0);
    assert_ok(rh_world_destroy(&world));
    return taken;
}

START_TEST(without_threads_it_warns_and_gives_the_same_batches)
{
    int warnings = 0;
    record threaded = load_and_listen(&warnings);
    ck_assert_int_eq(warnings, 0);
    hide_threads = true;
    record unthreaded = load_and_listen(&warnings);
    ck_assert_int_eq(warnings, 1);
    assert_records_equal(&threaded, &unthreaded);
}
END_TEST

static void count_repeats(void *user, rh_log_level level, const char *message)
{
    *(int *)user += level == RH_LOG_WARNING && strstr(message, "set_epoch");
}

static void run_epochs(const rig *self, uint64_t first, uint64_t end, int64_t most_batches)
{
    rh_loader *loader = NULL;
    assert_ok(rh_loader_create(self->graph, &self->options, &loader));
    for (uint64_t epoch = first; epoch < end; epoch++) {
        assert_ok(rh_loader_start(loader, epoch, 0));
        rig_take(self, loader, most_batches, NULL);
    }
    assert_ok(rh_loader_destroy(&loader));
}

START_TEST(only_a_loader_that_repeats_its_shuffle_is_warned)
{
    int warnings = 0;
    rh_world_options options;
    rh_world_options_init(&options, sizeof options);
    options.log = count_repeats;
    options.user = &warnings;
    rh_world *world = NULL;
    rh_graph *graph = NULL;
    assert_ok(rh_world_create(MPI_COMM_WORLD, &options, &world));
    assert_ok(rh_graph_open(world, path, NULL, &graph));
    rig self;
    reset(&self, graph);
    self.options.batch_size = 2;
    for (int run = 0; run < 2; run++) {
        run_epochs(&self, 0, 1, 1); /* A look at one batch. */
        run_epochs(&self, 0, 2, 3); /* One loader for a whole run. */
        run_epochs(&self, 0, 1, 3); /* A new one for each epoch, which is told so. */
        run_epochs(&self, 1, 2, 3);
    }
    for (int run = 0; run < 4; run++) {
        self.options.shuffle = run >= 2;
        self.options.random_seed += self.options.shuffle;
        run_epochs(&self, 0, 1, 3);
    }
    ck_assert_int_eq(warnings, 0);
    for (int run = 0; run < 3; run++) {
        run_epochs(&self, 0, 1, 3);
        ck_assert_int_eq(warnings, 1);
    }
    assert_ok(rh_world_destroy(&world));
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, bad_options_fail_on_every_rank);
    tcase_add_test(tests, only_a_loader_that_repeats_its_shuffle_is_warned);
    tcase_add_test(tests, null_handles_are_harmless);
    tcase_add_test(tests, without_threads_it_warns_and_gives_the_same_batches);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add_tests);
}
