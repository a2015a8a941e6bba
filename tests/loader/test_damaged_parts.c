/* Mapped parts have no checksum, so their damage reaches samplers and loaders. Each must then give
 * sound batches or an error, the same on every rank, and never read out of bounds. */
#include <fcntl.h>
#include <hdf5.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "loader/rig.h"
#include "util/random.h"

enum { NODES = 60, EDGES = 200, PARTS = 3 };

#define NODE_ARRAY(name) "nodes/node/" name
#define EDGE_ARRAY(name) "edges/node__to__node/" name

static plain_graph *plain;
static const char *path;

static const struct use {
    rh_sampler_options sampler;
    rh_loader_options loader;
    bool reads_sources_at_once; /* In rh_loader_create(). */
} uses[] = {
    {.loader.seed_set = "train"},
    {.sampler = {.weight_attr = "edge_weight", .mask_attr = "edge_mask"}},
    {.sampler.time_attr = "edge_when", .loader.seed_time_attr = "time"},
    {.sampler = {.time_attr = "score", .temporal = RH_TEMPORAL_LAST},
     .reads_sources_at_once = true},
    {.sampler.subgraph = RH_SUBGRAPH_INDUCED},
    {.sampler = {.seed_kind = RH_EDGE, .subgraph = RH_SUBGRAPH_BIDIRECTIONAL},
     .loader = {.seed_set = "edge_mask", .seed_label_attr = "edge_label"},
     .reads_sources_at_once = true},
    {.sampler = {.seed_kind = RH_EDGE,
                 .negatives = RH_NEGATIVES_BINARY,
                 .negative_weight_attr = "score",
                 .strict_negatives = true,
                 .exclude_targets = true},
     .reads_sources_at_once = true},
    {.loader.cache_bytes = 400, .reads_sources_at_once = true},
    {.sampler = {.direction = RH_DIRECTION_OUT, .weight_attr = "edge_weight"},
     .reads_sources_at_once = true},
    {.sampler = {.draw = RH_DRAW_PPR, .ppr_eps = 0.02, .subgraph = RH_SUBGRAPH_INDUCED}},
};

/* One batch has all of a rank's seeds, and its second hop takes every edge. */
static void init_use(rig *self, rh_graph *graph, const struct use *use)
{
    static const int64_t fanout[] = {3, -1};
    rig_init(self, graph);
    self->sampler = use->sampler;
    self->sampler.struct_size = sizeof self->sampler;
    self->sampler.fanout = fanout;
    self->sampler.hops = use->sampler.draw == RH_DRAW_PPR ? 1 : RH_I_COUNT_OF(fanout);
    self->sampler.attrs = self->attrs;
    self->sampler.attr_count = RH_I_COUNT_OF(self->attrs);
    self->sampler.negative_ratio = self->sampler.threads = 1;
    self->options = use->loader;
    self->options.struct_size = sizeof self->options;
    self->options.sampler = &self->sampler;
    self->options.batch_size = EDGES;
}

static void assert_all_below(const int64_t *values, int64_t count, int64_t bound)
{
    bool inside = true;
    for (int64_t i = 0; i < count; i++)
        inside &= values[i] >= 0 && values[i] < bound;
    ck_assert(inside);
}

/* No test damages x, so its rows must be right too. */
static void assert_sound(const rh_batch *batch)
{
    const rh_batch_nodes *nodes = NULL;
    const rh_batch_edges *edges = NULL;
    assert_ok(rh_batch_get_nodes(batch, NULL, &nodes));
    assert_ok(rh_batch_get_edges(batch, NULL, &edges));
    assert_all_below(nodes->n_id, nodes->count, NODES);
    assert_all_below(edges->e_id, edges->count, EDGES);
    assert_all_below(edges->edge_index, 2 * edges->count, nodes->count);
    const rh_batch_links *links = rh_batch_describe(batch)->links;
    if (links)
        assert_all_below(links->edge_label_index, 2 * links->count, nodes->count);

    const plain_attr *x = plain_type_attr(&plain->types[0], "x");
    const char *row = rh_batch_rows(batch, 0);
    bool right = true;
    for (int64_t i = 0; i < nodes->count; i++, row += x->row_bytes)
        right &= memcmp(row, plain_row(x, nodes->n_id[i]), x->row_bytes) == 0;
    ck_assert(right);
}

/* The status of creating a loader, or else of its only batch, with its message. */
static rh_status try_use(rh_graph *graph, const struct use *use, bool *created)
{
    rig self;
    init_use(&self, graph, use);
    rh_loader *loader = NULL;
    rh_batch *batch = NULL;
    rh_status status = rh_loader_create(graph, &self.options, &loader);
    *created = status == RH_OK;
    if (*created) {
        assert_ok(rh_loader_start(loader, 0, 0));
        status = rh_loader_next(loader, &batch);
    }
    if (status == RH_OK)
        assert_sound(batch);
    rh_batch_release(&batch);
    assert_ok(rh_loader_destroy(&loader));
    ck_assert_int_eq(sum_over_ranks(graph, status), (int64_t)status * place_in(graph)->size);
    return status;
}

/* Where an array lies in a part's file. */
typedef struct extent {
    int part;
    off_t offset;
    size_t size;
} extent;

static const char *file_of(int part)
{
    static char file[8192];
    snprintf(file, sizeof file, "%s/part-%05d.h5", path, part);
    return file;
}

static extent find_array(int part, const char *name)
{
    hid_t file = H5Fopen(file_of(part), H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t array = H5Dopen2(file, name, H5P_DEFAULT);
    extent found = {part, (off_t)H5Dget_offset(array), H5Dget_storage_size(array)};
    H5Dclose(array);
    H5Fclose(file);
    ck_assert_msg(found.offset > 0 && found.size > 0, "part %d has no %s", part, name);
    return found;
}

/* Have the first rank overwrite bytes of a part, or else flip those of their bits that are set. */
static void damage(extent place, const void *bytes, bool flip)
{
    test_barrier();
    int file = test_rank() == 0 ? open(file_of(place.part), O_RDWR) : -1;
    for (size_t i = 0; test_rank() == 0 && i < place.size; i++) {
        uint8_t byte = 0;
        ck_assert(!flip || pread(file, &byte, 1, place.offset + (off_t)i) == 1);
        byte ^= ((const uint8_t *)bytes)[i];
        ck_assert(pwrite(file, &byte, 1, place.offset + (off_t)i) == 1);
    }
    ck_assert(test_rank() > 0 || close(file) == 0);
    test_barrier();
}

static void expect_refusals(rh_graph *graph, void *sources)
{
    for (const struct use *use = uses; use < uses + RH_I_COUNT_OF(uses); use++) {
        bool created = false;
        assert_fails(try_use(graph, use, &created), RH_ERR_FORMAT, "part-00001.h5 is damaged");
        bool reads_ids_at_once =
            use->sampler.seed_kind == RH_EDGE || use->sampler.direction == RH_DIRECTION_OUT;
        ck_assert(created != (*(bool *)sources ? use->reads_sources_at_once : reads_ids_at_once));
    }
}

static const test_setup setups[] = {{.load = RH_LOAD_MAP},
                                    {.load = RH_LOAD_MAP, .replicate_structure = true},
                                    {.load = RH_LOAD_MAP, .layout = LAYOUT_THREADS},
                                    {.load = RH_LOAD_MAP, .layout = LAYOUT_STORAGE}};

START_TEST(ids_just_out_of_range_name_their_file)
{
    bool sources = _i % 2;
    extent array = find_array(1, sources ? EDGE_ARRAY("sources") : EDGE_ARRAY("ids"));
    uint32_t ids[EDGES];
    for (size_t i = 0; i < EDGES; i++)
        ids[i] = sources ? NODES : EDGES;
    damage(array, ids, false);
    test_on_graph(&setups[_i / 2], path, expect_refusals, &sources);
}
END_TEST

/* Opening refuses nearly all damage to the last three. */
static const char *const targets[] = {EDGE_ARRAY("sources"),
                                      EDGE_ARRAY("ids"),
                                      EDGE_ARRAY("directory"),
                                      EDGE_ARRAY("attrs/edge_mask"),
                                      EDGE_ARRAY("attrs/edge_weight"),
                                      EDGE_ARRAY("attrs/edge_when"),
                                      NODE_ARRAY("attrs/time"),
                                      NODE_ARRAY("attrs/score"),
                                      EDGE_ARRAY("offsets"),
                                      NODE_ARRAY("sets/train/ids"),
                                      NODE_ARRAY("sets/train/positions")};

typedef struct tally {
    int sound, damaged, bad_values;
} tally;

static void try_every_use(rh_world *world, int part, tally *seen)
{
    rh_graph_options options;
    rh_graph_options_init(&options, sizeof options);
    options.load = RH_LOAD_MAP;
    rh_graph *graph = NULL;
    rh_status status = rh_graph_open(world, path, &options, &graph);
    if (status != RH_OK)
        assert_fails(status, RH_ERR_FORMAT, strrchr(file_of(part), '/'));
    for (size_t i = 0; graph && i < RH_I_COUNT_OF(uses); i++) {
        bool created = false;
        status = try_use(graph, &uses[i], &created);
        if (status == RH_ERR_ARGUMENT)
            ck_assert(strstr(rh_last_error(), "the weight") || strstr(rh_last_error(), "the time"));
        else if (status == RH_ERR_LIMIT) /* One node has become so heavy that it is both ends. */
            assert_fails(status, RH_ERR_LIMIT, "strict_negatives");
        else if (status != RH_OK)
            assert_fails(status, RH_ERR_FORMAT, strrchr(file_of(part), '/'));
        seen->sound += status == RH_OK;
        seen->damaged += status == RH_ERR_FORMAT;
        seen->bad_values += status == RH_ERR_ARGUMENT;
    }
    assert_ok(rh_graph_close(&graph));
}

START_TEST(flipped_bits_give_sound_batches_or_errors)
{
    /* Ranks that share cores are slow, and one rank reads the same bytes. */
    size_t trials = RH_I_COUNT_OF(targets) * (test_size() == 1 ? 40 : 3);
    rh_world *world = test_world_create(&setups[0]);
    tally seen = {0};
    for (size_t trial = 0; trial < trials; trial++) {
        rh_i_random random = {rh_i_subkey(9, trial)};
        int part = (int)rh_i_random_below(&random, PARTS);
        extent array = find_array(part, targets[trial % RH_I_COUNT_OF(targets)]);
        extent byte = {part, array.offset + (off_t)rh_i_random_below(&random, array.size), 1};
        /* Whole bytes too, since one bit seldom makes a float negative or NaN. */
        uint64_t bit = rh_i_random_below(&random, 12);
        uint8_t bits = (uint8_t)(bit < 8 ? 1U << bit : UINT8_MAX);
        damage(byte, &bits, true);
        try_every_use(world, part, &seen);
        damage(byte, &bits, true);
    }
    ck_assert(seen.sound > 0 && seen.damaged > 0 && (seen.bad_values > 0 || test_size() > 1));
    assert_ok(rh_world_destroy(&world));
}
END_TEST

static void write_graph(void)
{
    plain = plain_graph_create(PLAIN_RANDOM, NODES, EDGES, 1);
    path = write_plain(plain, PARTS);
}

static void free_graph(void)
{
    plain_graph_destroy(plain);
}

static void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, write_graph, free_graph);
    tcase_add_loop_test(tests, ids_just_out_of_range_name_their_file, 0, 2 * RH_I_COUNT_OF(setups));
    tcase_add_test(tests, flipped_bits_give_sound_batches_or_errors);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "1 3", add_tests);
}
