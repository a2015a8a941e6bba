/* Digests of the epochs and saved positions that have been released, which no later release may
 * change. Those down to "excluded, weighted" are from 1.0.0. */
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/memory.h"
#include "loader/rig.h"

#define WEIGHTED .weight_attr = "edge_weight"
#define TIMED .time_attr = "edge_time"
#define LINKS .seed_kind = RH_EDGE
#define BINARY LINKS, .negatives = RH_NEGATIVES_BINARY
#define TRIPLET LINKS, .negatives = RH_NEGATIVES_TRIPLET
#define OUT .direction = RH_DIRECTION_OUT
#define PPR .draw = RH_DRAW_PPR, .hops = 1, .fanout = WIDE
#define BUYS .seed_type = "user__buys__item"

typedef struct released {
    const char *name;
    plain_shape shape;
    rh_sampler_options sampler;
    rh_dealing dealing;
} released;

static const int64_t WINDOW = 6, WIDE[] = {40, 3}, ALL[] = {-1, 2};

static const released CASES[] = {
    {"uniform", PLAIN_RANDOM, {0}, RH_DEALING_GLOBAL},
    {"local dealing", PLAIN_RANDOM, {0}, RH_DEALING_LOCAL},
    {"replace", PLAIN_HUB, {.replace = true}, RH_DEALING_GLOBAL},
    {"wide", PLAIN_HUB, {.fanout = WIDE}, RH_DEALING_GLOBAL},
    {"masked", PLAIN_HUB, {.fanout = ALL, .mask_attr = "edge_mask"}, RH_DEALING_GLOBAL},
    {"bidirectional", PLAIN_RANDOM, {.subgraph = RH_SUBGRAPH_BIDIRECTIONAL}, RH_DEALING_GLOBAL},
    {"induced", PLAIN_HUB, {.subgraph = RH_SUBGRAPH_INDUCED}, RH_DEALING_GLOBAL},
    {"induced trees",
     PLAIN_HUB,
     {.subgraph = RH_SUBGRAPH_INDUCED, .disjoint = true},
     RH_DEALING_GLOBAL},
    {"typed", PLAIN_HETERO, {.seed_type = "user"}, RH_DEALING_GLOBAL},
    {"weighted", PLAIN_RANDOM, {WEIGHTED}, RH_DEALING_GLOBAL},
    {"weighted, replace", PLAIN_HUB, {WEIGHTED, .replace = true}, RH_DEALING_GLOBAL},
    {"weighted trees", PLAIN_HUB, {WEIGHTED, .fanout = WIDE, .disjoint = true}, RH_DEALING_GLOBAL},
    {"weighted, timed", PLAIN_HUB, {WEIGHTED, TIMED}, RH_DEALING_GLOBAL},
    {"timed", PLAIN_HUB, {TIMED}, RH_DEALING_GLOBAL},
    {"node times", PLAIN_HETERO, {.seed_type = "user", .time_attr = "time"}, RH_DEALING_GLOBAL},
    {"latest",
     PLAIN_HUB,
     {.time_attr = "edge_when", .temporal = RH_TEMPORAL_LAST, .strict_time = true},
     RH_DEALING_GLOBAL},
    {"window",
     PLAIN_HUB,
     {TIMED, .time_window = &WINDOW, .window_dtype = RH_INT64},
     RH_DEALING_GLOBAL},
    {"links", PLAIN_RANDOM, {LINKS}, RH_DEALING_LOCAL},
    {"binary", PLAIN_RANDOM, {BINARY, .negative_ratio = 1.5}, RH_DEALING_GLOBAL},
    {"strict, weighted",
     PLAIN_HUB,
     {BINARY, .strict_negatives = true, .negative_weight_attr = "score"},
     RH_DEALING_GLOBAL},
    {"triplets", PLAIN_HETERO, {TRIPLET, BUYS, .negative_ratio = 2}, RH_DEALING_GLOBAL},
    {"excluded",
     PLAIN_HETERO,
     {BINARY, BUYS, .exclude_targets = true, .reverse_type = "item__bought_by__user"},
     RH_DEALING_GLOBAL},
    {"excluded, timed", PLAIN_HUB, {BINARY, TIMED, .exclude_targets = true}, RH_DEALING_GLOBAL},
    {"excluded, latest",
     PLAIN_HUB,
     {TRIPLET, TIMED, .temporal = RH_TEMPORAL_LAST, .exclude_targets = true},
     RH_DEALING_GLOBAL},
    {"excluded, weighted",
     PLAIN_HUB,
     {LINKS, WEIGHTED, .exclude_targets = true, .disjoint = true},
     RH_DEALING_GLOBAL},
    {"labor", PLAIN_HUB, {.draw = RH_DRAW_LABOR}, RH_DEALING_GLOBAL},
    {"out", PLAIN_HETERO, {OUT, WEIGHTED, BINARY, BUYS}, RH_DEALING_GLOBAL},
    {"ppr", PLAIN_HETERO, {PPR, .seed_type = "user"}, RH_DEALING_GLOBAL},
    {"anchors",
     PLAIN_HETERO,
     {.positive_type = "user__follows__user", .max_positives = 2},
     RH_DEALING_GLOBAL},
};

/* For each case: its batches, and the layout of its positions. */
static const uint64_t DIGESTS[RH_I_COUNT_OF(CASES)][2] = {
    {0x1855a026c81543e5, 0xdfc8f8915d3697ee}, /* uniform */
    {0xe75fd0d1c45f65f6, 0x30cc4e85b2787b90}, /* local dealing */
    {0x52ea64f5158e8ac4, 0x1ad620ffad639dcf}, /* replace */
    {0x2dafb0eee7c44105, 0x74d9e9b81243f324}, /* wide */
    {0xd88810bc85439d34, 0x04e4e12430bab238}, /* masked */
    {0xd98a07cb1e641369, 0x9fbe538180983981}, /* bidirectional */
    {0xa29d442a3d42e175, 0x183b9ae49b034c31}, /* induced */
    {0xddafd2aa6e54c967, 0x2a7ee3482c40f6f8}, /* induced trees */
    {0xfdc5e49af0dc6eb7, 0xdf88ee7acaacb00c}, /* typed */
    {0xe874535c4fd2c2a4, 0x46f374eb4610718b}, /* weighted */
    {0x65902ac3748fe51c, 0x7abbf0bd3a8f6dcd}, /* weighted, replace */
    {0xb76c1bb6493b2642, 0xc46dd6d65f33f58c}, /* weighted trees */
    {0x9b7ee5eae3fb4b6f, 0xc4674f0955eeec18}, /* weighted, timed */
    {0x65305a8a37642ad9, 0x3cae76172e44dc55}, /* timed */
    {0x87c4e98a5367b803, 0x9af965fc2c3ee9ac}, /* node times */
    {0x119ca1fd37c3dd99, 0x7fb8480e09f57583}, /* latest */
    {0xb50202387865b442, 0x19ab53bd5feb4a7b}, /* window */
    {0xdbc25dc14e8a3916, 0xa316c2351931eccd}, /* links */
    {0xc58b0dd965a076dc, 0xc6c23ef3039deb7b}, /* binary */
    {0x7c0d6d662ad214f5, 0xde565138f7989c12}, /* strict, weighted */
    {0xc04731ff8d9ec5ba, 0x8bcfbd5e24520bfa}, /* triplets */
    {0xe2a4840387d74360, 0x97b7024077142889}, /* excluded */
    {0xa884277a97cb881c, 0x04283ec184b2a3ad}, /* excluded, timed */
    {0x066b953f8a1d4a70, 0xb7639959f2034c58}, /* excluded, latest */
    {0xc8396c054622609a, 0xd75a78935045723d}, /* excluded, weighted */
    {0x1854436a806a4166, 0x303eb67cd4f5ce4a}, /* labor */
    {0xd5d1f47cec28f4b7, 0x05f934d4fda00efb}, /* out */
    {0x146e162ad1daa61c, 0x2966983bf6f9e4f0}, /* ppr */
    {0xaf03ee0bb3c84e00, 0x00289a7c76442885}, /* anchors */
};

static void compare_epoch(rh_graph *graph, void *user)
{
    const released *wanted = user;
    rig self;
    rig_init(&self, graph);
    rh_sampler_options sampler = wanted->sampler;
    sampler.struct_size = self.sampler.struct_size;
    sampler.fanout = sampler.fanout ? sampler.fanout : self.sampler.fanout;
    sampler.hops = sampler.hops > 0 ? sampler.hops : self.sampler.hops;
    sampler.attrs = self.sampler.attrs;
    sampler.attr_count = self.sampler.attr_count;
    sampler.negative_ratio = sampler.negative_ratio > 0 ? sampler.negative_ratio : 1;
    self.sampler = sampler;
    bool links = sampler.seed_kind == RH_EDGE;
    if (sampler.time_attr)
        self.options.seed_time_attr = links ? "edge_time" : "time";
    if (links && sampler.negatives != RH_NEGATIVES_TRIPLET)
        self.options.seed_label_attr = "edge_label";
    self.options.batch_size = 32;
    self.options.dealing = wanted->dealing;

    record taken = {{0}};
    rh_loader *loader = rig_start(&self, 3);
    rig_take(&self, loader, 1, &taken);
    uint64_t layout = rh_loader_position(loader).layout;
    rig_take(&self, loader, -1, &taken);
    assert_ok(rh_loader_destroy(&loader));
    record_merge(&taken, rh_world_comm(rh_graph_world(graph)));
    uint64_t batches = rh_i_hash(0, &taken, sizeof taken);
    const uint64_t *frozen = DIGESTS[wanted - CASES];
    ck_assert_msg(batches == frozen[0] && layout == frozen[1],
                  "%s: {0x%016" PRIx64 ", 0x%016" PRIx64 "}", wanted->name, batches, layout);
}

START_TEST(epochs_are_as_released)
{
    plain_graph *plain = plain_graph_create(CASES[_i].shape, 200, 900, 11);
    released *wanted = (released *)&CASES[_i];
    test_on_graph(&(test_setup){.layout = LAYOUT_COLLECTIVE}, write_plain(plain, 4), compare_epoch,
                  wanted);
    plain_graph_destroy(plain);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_loop_test(tests, epochs_are_as_released, 0, RH_I_COUNT_OF(CASES));
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add);
}
