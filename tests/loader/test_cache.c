/* The rows that a cache saves, beside the best choice in hindsight and a choice by degree.
 * With RANKHOP_CACHE_GRAPH naming a data set of 4 parts that has x and train, it measures that. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "loader/rig.h"

enum { PARTS = 4, EPOCHS = 4 };

typedef struct candidate {
    int64_t score;
    int64_t uses;
} candidate;

static int by_falling_score(const void *a, const void *b)
{
    int64_t left = ((const candidate *)a)->score;
    int64_t right = ((const candidate *)b)->score;
    return (left < right) - (left > right);
}

/* The uses of the room remote nodes that score highest. */
static int64_t saved_by(const rh_graph *graph, const int64_t *scores, const int64_t *uses,
                        int64_t nodes, int64_t room)
{
    candidate *remote = rh_i_alloc((size_t)nodes, sizeof *remote);
    size_t count = 0;
    for (rh_id node = 0; node < nodes; node++) {
        int part = 0;
        assert_ok(rh_graph_owners(graph, NULL, &node, 1, &part));
        if (part != test_rank())
            remote[count++] = (candidate){scores[node], uses[node]};
    }
    qsort(remote, count, sizeof *remote, by_falling_score);
    int64_t saved = 0;
    for (size_t at = 0; at < rh_i_min(count, (size_t)room); at++)
        saved += remote[at].uses;
    free(remote);
    return saved;
}

/* Load some epochs, counting how often each node comes. Returns a digest of all their batches. */
static uint64_t count_uses(const rig *self, int64_t *uses)
{
    rh_loader *loader = NULL;
    assert_ok(rh_loader_create(self->graph, &self->options, &loader));
    rh_world_reset_counters(rh_graph_world(self->graph));
    uint64_t digest = 0;
    for (uint64_t epoch = 0; epoch < EPOCHS; epoch++) {
        assert_ok(rh_loader_start(loader, epoch, 0));
        for (int64_t step = 0; step < rh_loader_steps(loader); step++) {
            rh_batch *batch = NULL;
            const rh_batch_nodes *nodes = NULL;
            assert_ok(rh_loader_next(loader, &batch));
            assert_ok(rh_batch_get_nodes(batch, NULL, &nodes));
            for (int64_t at = 0; uses && at < nodes->count; at++)
                uses[nodes->n_id[at]]++;
            digest += rig_digest(self, batch);
            rh_batch_release(&batch);
        }
    }
    assert_ok(rh_loader_destroy(&loader));
    return digest;
}

static int64_t counter(const rh_graph *graph, rh_counter which)
{
    return (int64_t)rh_world_counter(rh_graph_world(graph), which);
}

static int64_t *in_degrees(rh_graph *graph, int64_t nodes)
{
    rh_id *ids = rh_i_alloc((size_t)nodes, sizeof *ids);
    int64_t *degrees = rh_i_alloc((size_t)nodes, sizeof *degrees);
    for (rh_id node = 0; node < nodes; node++)
        ids[node] = node;
    assert_ok(rh_graph_in_degrees(graph, NULL, ids, (size_t)nodes, degrees));
    free(ids);
    return degrees;
}

static void compare_choices(rh_graph *graph, void *batch_size)
{
    rig self;
    rig_init(&self, graph);
    self.sampler.attr_count = 1;
    self.options.seed_set = "train";
    self.options.batch_size = *(const size_t *)batch_size;
    if (getenv("RANKHOP_CACHE_GRAPH")) {
        static const int64_t fanout[] = {15, 10, 5};
        self.sampler.fanout = fanout;
        self.sampler.hops = RH_I_COUNT_OF(fanout);
    }
    int64_t nodes = rh_schema_type(rh_graph_schema(graph), 0)->count;
    int64_t room = nodes / PARTS / 2;
    int64_t *uses = rh_i_alloc((size_t)nodes, sizeof *uses);
    uint64_t digest = count_uses(&self, uses);
    int64_t remote = counter(graph, RH_COUNTER_REMOTE_ROWS);

    self.options.cache_bytes = (size_t)room * rh_attr_describe(self.attrs[0])->row_bytes;
    ck_assert_uint_eq(count_uses(&self, NULL), digest);
    int64_t cached = counter(graph, RH_COUNTER_CACHED_ROWS);
    ck_assert_int_eq(cached + counter(graph, RH_COUNTER_REMOTE_ROWS), remote);

    int64_t *degrees = in_degrees(graph, nodes);
    int64_t best = saved_by(graph, uses, uses, nodes, room);
    ck_assert_int_le(cached, best);
    double saved = (double)sum_over_ranks(graph, cached);
    double hindsight = (double)sum_over_ranks(graph, best);
    double degree = (double)sum_over_ranks(graph, saved_by(graph, degrees, uses, nodes, room));
    remote = sum_over_ranks(graph, remote);
    if (test_rank() == 0)
        printf("of %.0f remote rows, the cache saves %.0f, hindsight %.0f and degree %.0f\n",
               (double)remote, saved, hindsight, degree);
    ck_assert_double_ge(saved, 0.9 * hindsight);
    ck_assert_double_gt(saved, degree);
    free(degrees);
    free(uses);
}

/* Give every edge its reverse, so that a node's degree says how often it is a neighbour. */
static void make_undirected(plain_type *edges)
{
    size_t half = (size_t)edges->count / 2;
    memcpy(edges->sources + half, edges->targets, half * sizeof(rh_id));
    memcpy(edges->targets + half, edges->sources, half * sizeof(rh_id));
}

START_TEST(it_nears_hindsight_and_beats_degree)
{
    const char *given = getenv("RANKHOP_CACHE_GRAPH");
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, 4000, 24000, 1);
    make_undirected(&plain->types[1]);
    test_on_graph(&(test_setup){0}, given ? given : write_plain(plain, PARTS), compare_choices,
                  &(size_t){given ? 1024 : 64});
    plain_graph_destroy(plain);
}
END_TEST

static void keep_everything(rh_graph *graph, void *user)
{
    (void)user;
    rig self;
    rig_init(&self, graph);
    assert_ok(rh_graph_node_attr(graph, "item", "half", &self.attrs[1]));
    assert_ok(rh_attr_as(self.attrs[1], RH_FLOAT32, &self.attrs[1]));
    self.sampler.seed_kind = RH_EDGE;
    self.sampler.seed_type = "user__buys__item";
    self.sampler.negatives = RH_NEGATIVES_BINARY;
    self.sampler.replace = true;
    record uncached = rig_epoch(&self, 0);

    self.options.cache_bytes = SIZE_MAX;
    rh_loader *loader = NULL;
    assert_ok(rh_loader_create(graph, &self.options, &loader));
    rh_world_reset_counters(rh_graph_world(graph));
    assert_ok(rh_loader_start(loader, 0, 0));
    record cached = {{0}};
    rig_take(&self, loader, -1, &cached);
    assert_records_equal(&uncached, &cached);
    ck_assert_int_gt(counter(graph, RH_COUNTER_CACHED_ROWS), 0);
    ck_assert_int_eq(counter(graph, RH_COUNTER_REMOTE_ROWS), 0);
    assert_ok(rh_loader_destroy(&loader));
}

START_TEST(with_room_for_all_no_row_travels)
{
    plain_graph *plain = plain_graph_create(PLAIN_HETERO, 80, 150, 2);
    const char *path = write_plain(plain, PARTS);
    test_on_graph(&(test_setup){0}, path, keep_everything, NULL);
    test_on_graph(&(test_setup){.layout = LAYOUT_STORAGE}, path, keep_everything, NULL);
    plain_graph_destroy(plain);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, it_nears_hindsight_and_beats_degree);
    tcase_add_test(tests, with_room_for_all_no_row_travels);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "4", add_tests);
}
