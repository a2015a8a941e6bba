/* Whole epochs of every kind of seed and dealing, against plain lists and one-off sampling. */
#include <stdlib.h>

#include "base/memory.h"
#include "loader/rig.h"
#include "loader/seed_list.h"
#include "util/random.h"

typedef enum origin {
    ALL_NODES,
    NODE_SET,
    NODE_LIST,
    ALL_EDGES,
    EDGE_MASK,
    LINK_LIST,
    ORIGINS
} origin;

/* The seed list that a loader should deal, by position. */
typedef struct expected {
    size_t count;
    const rh_id *ids; /* NULL if a seed is its position. */
    const rh_id *targets;
    const bool *mask;
    const int64_t *times;
    const int32_t *labels;
} expected;

static plain_graph *plain;
static rh_i_random dice;

static bool toss(void)
{
    return rh_i_random_below(&dice, 2);
}

static const void *rows_of(const plain_type *type, const char *name)
{
    return plain_type_attr(type, name)->rows;
}

static const plain_type *seed_edges(void)
{
    return plain_graph_type(plain, plain->type_count > 2 ? "user__buys__item" : "node__to__node");
}

static expected choose_nodes(rig *self, origin from, bool timed)
{
    const plain_type *nodes = &plain->types[0];
    const plain_type *edges = seed_edges();
    self->sampler.seed_type = from == NODE_SET && plain->type_count == 2 ? NULL : nodes->name;
    if (from == NODE_SET) {
        self->options.seed_set = "train";
        return (expected){.count = (size_t)nodes->sets[0].count, .ids = nodes->sets[0].ids};
    }
    expected list = {.count = (size_t)nodes->count};
    if (from == NODE_LIST) /* With repeats. */
        list = (expected){.count = rh_i_min(45, (size_t)edges->count), .ids = edges->sources};
    if (timed) {
        self->sampler.time_attr = "edge_time";
        self->options.seed_time_attr = from == ALL_NODES ? "time" : NULL;
        list.times = from == ALL_NODES ? rows_of(nodes, "time") : rows_of(edges, "edge_time");
    }
    return list;
}

static expected choose_links(rig *self, origin from, bool timed)
{
    const plain_type *edges = seed_edges();
    expected list = {(size_t)edges->count, edges->sources, .targets = edges->targets};
    self->sampler.seed_kind = RH_EDGE;
    self->sampler.seed_type = edges->name;
    self->sampler.negatives = (rh_negatives)rh_i_random_below(&dice, 3);
    if (from == EDGE_MASK) {
        self->options.seed_set = "edge_mask";
        list.mask = rows_of(edges, "edge_mask");
    }
    if (timed) {
        self->sampler.time_attr = "edge_time";
        self->options.seed_time_attr = from == LINK_LIST ? NULL : "edge_time";
        list.times = rows_of(edges, "edge_time");
    }
    if (self->sampler.negatives != RH_NEGATIVES_TRIPLET && toss()) {
        self->options.seed_label_attr = from == LINK_LIST ? NULL : "edge_label";
        list.labels = rows_of(edges, "edge_label");
    }
    return list;
}

static void assert_equals_one_off(const rig *self, rh_sampler *sampler, const expected *list,
                                  const rh_batch *batch)
{
    const rh_batch_info *info = rh_batch_describe(batch);
    size_t count = (size_t)info->seed_count;
    rh_id *ids = rh_i_alloc(count, 4 * sizeof *ids);
    rh_id *targets = ids + count;
    int64_t *times = targets + count;
    int32_t *labels = (int32_t *)(times + count);
    for (size_t seed = 0; seed < count; seed++) {
        int64_t position = info->input_id[seed];
        ids[seed] = list->ids ? list->ids[position] : position;
        targets[seed] = list->targets ? list->targets[position] : 0;
        times[seed] = list->times ? list->times[position] : 0;
        labels[seed] = list->labels ? list->labels[position] : 0;
    }
    rh_seeds seeds = self->seeds;
    seeds.count = count;
    seeds.ids = ids;
    seeds.targets = list->targets ? targets : NULL;
    seeds.times = list->times ? times : NULL;
    seeds.labels = list->labels ? labels : NULL;
    rh_batch *one_off = NULL;
    assert_ok(rh_sample(sampler, &seeds, info->key, &one_off));
    ck_assert_uint_eq(rig_digest(self, batch), rig_digest(self, one_off));
    rh_batch_release(&one_off);
    free(ids);
}

static void assert_step(const rig *self, const rh_batch_info *info, int64_t step, int64_t steps)
{
    const rh_world_info *place = place_in(self->graph);
    int64_t full = (int64_t)self->options.batch_size;
    ck_assert_int_eq(info->step, step);
    ck_assert_int_eq(info->number, step * place->size + place->rank);
    ck_assert_int_eq(info->step_seed_count, sum_over_ranks(self->graph, info->seed_count));
    ck_assert(info->step_seed_count > 0 && info->seed_count <= full);
    if (self->options.drop_last || step + 1 < steps)
        ck_assert_int_eq(info->seed_count, full);
    for (int64_t seed = 1; !self->options.shuffle && seed < info->seed_count; seed++)
        ck_assert(info->input_id[seed - 1] < info->input_id[seed]);
}

static void assert_each_came_once(const rig *self, const expected *list, int *times_seen)
{
    size_t takers = 1;
    if (self->options.dealing != RH_DEALING_OWN) {
        takers = (size_t)place_in(self->graph)->size;
        MPI_Allreduce(MPI_IN_PLACE, times_seen, (int)list->count, MPI_INT, MPI_SUM,
                      rh_world_comm(rh_graph_world(self->graph)));
    }
    size_t seeds = 0;
    size_t seen = 0;
    size_t extra = 0;
    for (size_t position = 0; position < list->count; position++) {
        int wanted = !list->mask || list->mask[position];
        seeds += (size_t)wanted;
        seen += (size_t)times_seen[position];
        extra += times_seen[position] > wanted;
    }
    ck_assert_uint_eq(extra, 0);
    size_t dropped = self->options.drop_last ? seeds % (takers * self->options.batch_size) : 0;
    ck_assert_uint_eq(seen, seeds - dropped);
}

static void assert_epoch(const rig *self, const expected *list)
{
    rh_sampler *sampler = NULL;
    assert_ok(rh_sampler_create(self->graph, &self->sampler, &sampler));
    rh_loader *loader = rig_start(self, rh_i_random_below(&dice, 100));
    int64_t steps = rh_loader_steps(loader);
    ck_assert_int_eq(sum_over_ranks(self->graph, steps), steps * place_in(self->graph)->size);
    int *times_seen = rh_i_alloc(list->count, sizeof *times_seen);
    for (int64_t step = 0; step < steps; step++) {
        rh_batch *batch = NULL;
        assert_ok(rh_loader_next(loader, &batch));
        const rh_batch_info *info = rh_batch_describe(batch);
        assert_step(self, info, step, steps);
        for (int64_t seed = 0; seed < info->seed_count; seed++)
            times_seen[info->input_id[seed]]++;
        assert_equals_one_off(self, sampler, list, batch);
        rh_batch_release(&batch);
    }
    ck_assert_int_eq(rig_take(self, loader, -1, NULL), 0);
    assert_each_came_once(self, list, times_seen);
    free(times_seen);
    assert_ok(rh_loader_destroy(&loader));
    rh_sampler_destroy(&sampler);
}

static void deal_from(rh_graph *graph, origin from, rh_dealing dealing)
{
    rig self;
    rig_init(&self, graph);
    expected list = (from < ALL_EDGES ? choose_nodes : choose_links)(&self, from, toss());
    self.seeds.label_dtype = RH_INT32;
    if (from == NODE_LIST || from == LINK_LIST) {
        rig_give(&self, list.ids, list.targets, list.count);
        self.seeds.times = list.times;
        self.seeds.labels = list.labels;
    }
    self.options.dealing = dealing;
    self.options.batch_size = 1 + list.count / 12 + rh_i_random_below(&dice, 3);
    self.options.shuffle = toss();
    self.options.drop_last = rh_i_random_below(&dice, 4) == 0;
    self.options.cache_bytes = toss() ? 200 : 0;
    /* Each rank has a depth of its own. */
    self.options.prefetch = ((int)rh_i_random_below(&dice, 4) + test_rank()) % 4;
    assert_epoch(&self, &list);
}

static void deal_everything(rh_graph *graph, void *user)
{
    dice = (rh_i_random){*(const uint64_t *)user};
    for (origin from = ALL_NODES; from < ORIGINS; from++) {
        bool listed = from == NODE_LIST || from == LINK_LIST;
        deal_from(graph, from, RH_DEALING_LOCAL);
        deal_from(graph, from, listed && toss() ? RH_DEALING_OWN : RH_DEALING_GLOBAL);
    }
}

START_TEST(each_seed_comes_once_as_if_sampled_alone)
{
    uint64_t trial = (uint64_t)_i + 8 * (uint64_t)test_size();
    plain =
        plain_graph_create((_i + test_size()) % 2 ? PLAIN_HETERO : PLAIN_RANDOM, 50, 170, trial);
    test_setup setup = {.layout = (test_layout)(_i % LAYOUT_COUNT),
                        .round_bytes = _i == 0 ? 300 : 0,
                        .share = _i == 2 ? RH_SHARE_HOST : RH_SHARE_RANK,
                        .replicate_structure = _i == LAYOUT_COUNT};
    test_on_graph(&setup, write_plain(plain, 1 + (int)(trial * 3 % 7)), deal_everything, &trial);
    plain_graph_destroy(plain);
}
END_TEST

START_TEST(parts_may_be_empty)
{
    plain = plain_graph_create(PLAIN_RANDOM, 2, 3, 1);
    test_on_graph(&(test_setup){0}, write_plain(plain, 4), deal_everything, &(uint64_t){1});
    plain_graph_destroy(plain);
}
END_TEST

static void deal_many_blocks(rh_graph *graph, void *user)
{
    (void)user;
    deal_from(graph, EDGE_MASK, RH_DEALING_LOCAL);
    deal_from(graph, ALL_NODES, RH_DEALING_LOCAL);
}

START_TEST(shares_may_begin_inside_any_block)
{
    dice = (rh_i_random){3};
    plain = plain_graph_create(PLAIN_RANDOM, 3 * RH_I_SCAN_BLOCK, 5 * RH_I_SCAN_BLOCK, 2);
    test_on_graph(&(test_setup){.round_bytes = 100000}, write_plain(plain, 2), deal_many_blocks,
                  NULL);
    plain_graph_destroy(plain);
}
END_TEST

static void deal_near_home(rh_graph *graph, void *user)
{
    (void)user;
    const plain_set *train = &plain->types[0].sets[0];
    rig self;
    rig_init(&self, graph);
    self.options.seed_set = "train";
    self.options.batch_size = (size_t)train->count;
    record from_set = rig_epoch(&self, 0);
    self.options.seed_set = NULL;
    rig_give(&self, train->ids, NULL, (size_t)train->count);
    record from_list = rig_epoch(&self, 0);
    assert_records_equal(&from_set, &from_list);

    rh_loader *loader = rig_start(&self, 0);
    rh_batch *batch = NULL;
    assert_ok(rh_loader_next(loader, &batch));
    const rh_batch_info *info = rh_batch_describe(batch);
    int parts[100];
    assert_ok(rh_graph_owners(graph, NULL, train->ids, RH_I_COUNT_OF(parts), parts));
    int64_t held = 0;
    int64_t kept = 0;
    for (size_t position = 0; position < RH_I_COUNT_OF(parts); position++)
        held += parts[position] % test_size() == test_rank();
    for (int64_t seed = 0; seed < info->seed_count; seed++)
        kept += parts[info->input_id[seed]] % test_size() == test_rank();
    ck_assert_int_eq(info->seed_count,
                     (train->count + test_size() - 1 - test_rank()) / test_size());
    ck_assert_int_eq(kept, held < info->seed_count ? held : info->seed_count);
    rh_batch_release(&batch);
    assert_ok(rh_loader_destroy(&loader));
}

START_TEST(local_dealing_keeps_seeds_with_their_holders)
{
    plain = plain_graph_create(PLAIN_RANDOM, 200, 500, 3);
    test_on_graph(&(test_setup){0}, write_plain(plain, 7), deal_near_home, NULL);
    plain_graph_destroy(plain);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_seed_comes_once_as_if_sampled_alone, 0, LAYOUT_COUNT + 1);
    tcase_add_test(tests, parts_may_be_empty);
    if (test_size() == 3)
        tcase_add_test(tests, shares_may_begin_inside_any_block);
    tcase_add_test(tests, local_dealing_keeps_seeds_with_their_holders);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "1 2 3 5", add_tests);
}
