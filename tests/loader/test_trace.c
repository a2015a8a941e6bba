/* The trace, read back with a JSON library, and the waits that a caller reports. */
#include <jansson.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "loader/rig.h"

enum { MANY_STAGES = 5000 }; /* More than a rank's buffer holds. */

static rh_status create(const char *trace, int storage_ranks, rh_world **world)
{
    rh_world_options options;
    rh_world_options_init(&options, sizeof options);
    options.trace = trace;
    options.storage_ranks = storage_ranks;
    return rh_world_create(MPI_COMM_WORLD, &options, world);
}

typedef struct totals {
    int count;
    double seconds;
    const json_t *last;
} totals;

static totals find(const json_t *trace, int rank, const char *name)
{
    totals found = {0};
    const json_t *events = json_object_get(trace, "traceEvents");
    for (size_t index = 0; index < json_array_size(events); index++) {
        const json_t *event = json_array_get(events, index);
        if (json_integer_value(json_object_get(event, "pid")) != rank ||
            strcmp(json_string_value(json_object_get(event, "name")), name) != 0)
            continue;
        found.count++;
        found.seconds += json_number_value(json_object_get(event, "dur")) / 1e6;
        found.last = event;
    }
    return found;
}

static const json_t *argument(totals found, const char *key)
{
    return json_object_get(json_object_get(found.last, "args"), key);
}

START_TEST(one_file_has_what_every_rank_counted)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, 200, 1500, 1);
    const char *parts = write_plain(plain, 3);
    const char *path = test_path("trace-%d.json", _i);
    rh_world *world = NULL;
    rh_graph *graph = NULL;
    assert_ok(create(test_rank() == test_size() - 1 ? path : NULL, _i, &world));
    assert_ok(rh_graph_open(world, parts, NULL, &graph));
    int64_t steps = 0;
    if (test_rank() < _i) {
        assert_ok(rh_world_serve(world));
    } else {
        rig self;
        rig_init(&self, graph);
        steps = rig_take(&self, rig_start(&self, 0), -1, NULL);
    }
    rh_world_add_stage(world, "a \"b\" \\ %s\n€\xff", 1e-6, false);
    for (int stage = 0; stage < MANY_STAGES; stage++)
        rh_world_add_stage(world, "small", 1e-9, false);
    assert_ok(rh_world_shutdown(world));
    test_barrier();

    json_error_t error;
    json_t *trace = json_load_file(path, 0, &error);
    ck_assert_msg(trace, "line %d: %s", error.line, error.text);
    int rank = test_rank();
    const char *label = json_string_value(argument(find(trace, rank, "process_name"), "name"));
    ck_assert_ptr_eq(strstr(label, rh_world_describe(world)->worker), label);
    ck_assert_int_eq(find(trace, rank, "a \"b\" \\ %s\n€ÿ").count, 1);
    ck_assert_int_eq(find(trace, rank, "small").count, MANY_STAGES);
    ck_assert_int_eq(find(trace, rank, "trainer_wait").count, steps);
    ck_assert_int_eq(find(trace, rank, "fetch batch").count, steps);
    double gathering = rh_world_counter(world, RH_COUNTER_GATHER_SECONDS);
    ck_assert(gathering > 0 && find(trace, rank, "gather").seconds > gathering / 2);
    double sent = rh_world_counter(world, RH_COUNTER_BYTES_SENT);
    ck_assert(sent > 0 && json_number_value(argument(find(trace, rank, "bytes"), "sent")) == sent);
    json_decref(trace);
    assert_ok(rh_world_destroy(&world));
    plain_graph_destroy(plain);
}
END_TEST

START_TEST(a_bad_trace_fails_on_every_rank)
{
    rh_world *world = NULL;
    const char *absent = test_rank() == 1 ? test_path("absent/trace.json") : NULL;
    assert_fails(create(absent, 0, &world), RH_ERR_IO, "absent/trace.json");
    assert_fails(create(test_path("%d.json", test_rank()), 0, &world), RH_ERR_MISMATCH, "0.json");
}
END_TEST

static void train_with_one_slow_rank(rh_graph *graph, void *user)
{
    int slow = *(const int *)user;
    rh_world *world = rh_graph_world(graph);
    rig self;
    rig_init(&self, graph);
    rh_loader *loader = rig_start(&self, 0);
    rh_world_reset_counters(world);
    for (int step = 0; step < 3 && rig_take(&self, loader, 1, NULL); step++) {
        if (test_rank() == slow)
            usleep(100000);
        double start = rh_i_now();
        test_barrier(); /* As an all-reduce, which the library does not see. */
        rh_world_add_stage(world, "all-reduce", rh_i_now() - start, true);
    }
    const rh_summary *summary = NULL;
    assert_ok(rh_world_summarize(world, &summary));
    ck_assert_int_eq(summary->slowest_rank, slow);
}

START_TEST(a_slow_trainer_is_named_though_an_all_reduce_keeps_the_ranks_in_step)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, 200, 1500, 1);
    on_some_ranks(0, test_size(), write_plain(plain, 3), train_with_one_slow_rank, &_i);
    plain_graph_destroy(plain);
}
END_TEST

static void count_doubts(void *user, rh_log_level level, const char *message)
{
    *(int *)user += level == RH_LOG_WARNING && strstr(message, "slowest_rank");
}

START_TEST(the_summary_says_when_a_wait_that_it_cannot_see_may_matter)
{
    bool reports = _i;
    int warnings = 0;
    rh_world_options options;
    rh_world_options_init(&options, sizeof options);
    options.log = count_doubts;
    options.user = &warnings;
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, 200, 1500, 1);
    rh_world *world = NULL;
    rh_graph *graph = NULL;
    assert_ok(rh_world_create(MPI_COMM_WORLD, &options, &world));
    assert_ok(rh_graph_open(world, write_plain(plain, 3), NULL, &graph));
    rig self;
    rig_init(&self, graph);
    rh_loader *loader = rig_start(&self, 0);
    rh_world_reset_counters(world);
    for (int step = 0; step < 3 && rig_take(&self, loader, 1, NULL); step++) {
        usleep(test_rank() == 1 ? 250000 : 0);
        double start = rh_i_now();
        test_barrier();
        rh_world_add_stage(world, "all-reduce", rh_i_now() - start, reports);
    }
    const rh_summary *summary = NULL;
    for (int again = 0; again < 2; again++)
        assert_ok(rh_world_summarize(world, &summary));
    ck_assert_int_eq(warnings, !reports && test_rank() == 0);
    assert_ok(rh_world_destroy(&world));
    plain_graph_destroy(plain);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, one_file_has_what_every_rank_counted, 0, 2);
    tcase_add_test(tests, a_bad_trace_fails_on_every_rank);
    tcase_add_loop_test(tests, a_slow_trainer_is_named_though_an_all_reduce_keeps_the_ranks_in_step,
                        0, 3);
    tcase_add_loop_test(tests, the_summary_says_when_a_wait_that_it_cannot_see_may_matter, 0, 2);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add_tests);
}
