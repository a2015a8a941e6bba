/* Graphs made from memory. */
#include <inttypes.h>
#include <stdio.h>

#include "partition/jobs.h"
#include "store/compare.h"

enum { PART_NODES = 256, WIDTH = 1024 };

static float feature_of(rh_id id)
{
    return id < PART_NODES / 2 ? 1.0F : id < PART_NODES ? 2.0F : 0.0F;
}

static void check_workers(rh_graph *graph)
{
    for (int part = 0; part < 2; part++) {
        char name[32];
        snprintf(name, sizeof name, "dist-feature-test-%d", part);
        int count = 0;
        int server = -1;
        const int *holders = rh_graph_holders(graph, part, &count);
        assert_ok(rh_graph_route(graph, part, &server));
        ck_assert_int_eq(count, 1);
        ck_assert_str_eq(rh_world_worker(rh_graph_world(graph), RH_ROLE_STORAGE, *holders), name);
        ck_assert_str_eq(rh_world_worker(rh_graph_world(graph), RH_ROLE_STORAGE, server), name);
    }
}

/* The case that PyG tests its own distributed feature lookup with, on either transport. */
START_TEST(dist_feature_test)
{
    static rh_id ids[2][PART_NODES];
    static float rows[2][PART_NODES][WIDTH];
    static float found[2][PART_NODES][WIDTH];
    for (rh_id id = 0; id < 2 * PART_NODES; id++) {
        ids[id / PART_NODES][id % PART_NODES] = id;
        for (int k = 0; k < WIDTH; k++)
            rows[id / PART_NODES][id % PART_NODES][k] = feature_of(id);
    }
    memset(found, 0xff, sizeof found);

    rh_world_options options;
    rh_world_options_init(&options, sizeof options);
    options.group = "dist-feature-test";
    options.serving_threads = _i;
    rh_world *world = NULL;
    rh_builder *builder = NULL;
    rh_graph *graph = NULL;
    assert_ok(rh_world_create(MPI_COMM_WORLD, &options, &world));
    assert_ok(rh_builder_create(world, &builder));
    assert_ok(rh_builder_put_ids(builder, RH_NODE, NULL, ids[test_rank()], PART_NODES));
    assert_ok(rh_builder_put_attr(builder, RH_NODE, NULL, "x", RH_FLOAT32, 1, (int64_t[]){WIDTH},
                                  rows[test_rank()], PART_NODES));
    assert_ok(rh_builder_finish(builder, NULL, &graph));
    rh_builder_destroy(&builder);
    check_workers(graph);

    const rh_attr *x = attr_named(graph, "x");
    rh_request *requests[2];
    for (int part = 0; part < 2; part++)
        assert_ok(rh_lookup_begin(x, ids[part], PART_NODES, found[part], &requests[part]));
    for (int part = 0; part < 2; part++)
        assert_ok(rh_wait(&requests[part]));
    bool same = true;
    for (rh_id id = 0; id < 2 * PART_NODES; id++)
        for (int k = 0; k < WIDTH; k++)
            same &= found[id / PART_NODES][id % PART_NODES][k] == feature_of(id);
    ck_assert(same);

    ck_assert(rh_world_is_active(world));
    assert_ok(rh_world_shutdown(world));
    ck_assert(!rh_world_is_active(world));
    ck_assert_int_ne(rh_lookup(x, ids[0], 1, found), RH_OK);
    assert_ok(rh_world_destroy(&world));
}
END_TEST

/* As a solver has its data: nodes by keys, and every other edge at the owner of its source. */
static bool as_solver;

/* Rank 0 owns no tag, and so puts nothing of that type. */
static int owner_of(const plain_graph *plain, const plain_type *type, rh_id id, int ranks)
{
    if (type->kind == RH_EDGE && as_solver && id % 2)
        return owner_of(plain, &plain->types[type->source], type->sources[id], ranks);
    if (type->kind == RH_EDGE)
        return owner_of(plain, &plain->types[type->target], type->targets[id], ranks);
    if (strcmp(type->name, "tag") == 0)
        return ranks - 1;
    return (int)(rh_i_scramble((uint64_t)id) % (uint64_t)ranks);
}

/* Users have signed keys and items unsigned ones, which rise with their ids over all 64 bits. */
static rh_dtype key_dtype(const plain_type *type)
{
    if (!as_solver || type->kind == RH_EDGE || strcmp(type->name, "tag") == 0)
        return RH_DTYPE_NONE;
    return strcmp(type->name, "user") == 0 ? RH_INT64 : RH_UINT64;
}

static int64_t key_of(const plain_type *type, rh_id id)
{
    if (key_dtype(type) == RH_DTYPE_NONE)
        return id;
    uint64_t key =
        id == type->count - 1 ? UINT64_MAX : UINT64_MAX / (uint64_t)type->count * (uint64_t)id;
    return (int64_t)key ^ (key_dtype(type) == RH_INT64 ? INT64_MIN : 0);
}

static void *pick_rows(const void *rows, size_t row_bytes, const rh_id *ids, size_t count)
{
    char *picked = must_alloc(count, row_bytes);
    for (size_t i = 0; i < count; i++)
        memcpy(picked + i * row_bytes, (const char *)rows + (size_t)ids[i] * row_bytes, row_bytes);
    return picked;
}

/* The keys of nodes[picks[i]], or if picks is NULL of nodes[i]. */
static int64_t *pick_keys(const plain_type *type, const rh_id *nodes, const rh_id *picks,
                          size_t count)
{
    int64_t *keys = must_alloc(count, sizeof *keys);
    for (size_t i = 0; i < count; i++)
        keys[i] = key_of(type, nodes[picks ? (size_t)picks[i] : i]);
    return keys;
}

static void put_rows(rh_builder *builder, const plain_graph *plain, const plain_type *type,
                     const rh_id *ids, size_t count)
{
    int64_t *keys = pick_keys(type, ids, NULL, count);
    assert_ok(key_dtype(type)
                  ? rh_builder_put_keys(builder, type->name, key_dtype(type), keys, count)
                  : rh_builder_put_ids(builder, type->kind, type->name, ids, count));
    free(keys);
    for (const plain_attr *attr = type->attrs; attr < type->attrs + type->attr_count; attr++) {
        void *rows = pick_rows(attr->rows, attr->row_bytes, ids, count);
        assert_ok(rh_builder_put_attr(builder, type->kind, type->name, attr->name, attr->dtype,
                                      attr->ndim - 1, attr->shape + 1, rows, count));
        free(rows);
    }
    if (type->kind == RH_EDGE) {
        rh_id *sources = pick_keys(&plain->types[type->source], type->sources, ids, count);
        rh_id *targets = pick_keys(&plain->types[type->target], type->targets, ids, count);
        assert_ok(rh_builder_put_edges(builder, type->name, sources, targets, count));
        free(sources);
        free(targets);
    }
}

/* Ids are put falling, and each rank puts a stretch of each set, whoever owns its members. */
static void put_type(rh_builder *builder, const plain_graph *plain, const plain_type *type,
                     const rh_world_info *world)
{
    rh_id *ids = must_alloc((size_t)type->count, sizeof *ids);
    size_t count = 0;
    for (rh_id id = type->count - 1; id >= 0; id--)
        if (owner_of(plain, type, id, world->size) == world->rank)
            ids[count++] = id;
    if (count > 0 || type->count == 0)
        put_rows(builder, plain, type, ids, count);
    for (const plain_set *set = type->sets; set < type->sets + type->set_count; set++) {
        int64_t first = set->count * world->rank / world->size;
        size_t length = (size_t)(set->count * (world->rank + 1) / world->size - first);
        int64_t *members = pick_keys(type, set->ids + first, NULL, length);
        assert_ok(rh_builder_put_set(builder, type->name, set->name, members, length));
        free(members);
    }
    free(ids);
}

static void compare_keys(rh_graph *graph, const plain_type *type)
{
    const size_t count = (size_t)type->count;
    rh_id *ids = must_alloc(2 * count, sizeof *ids);
    char **keys = NULL;
    for (size_t i = 0; i < count; i++)
        ids[i] = (rh_id)i;
    assert_ok(rh_graph_ids_to_keys(graph, type->name, ids, count, &keys));
    assert_ok(
        rh_graph_keys_to_ids(graph, type->name, (const char *const *)keys, count, ids + count));
    for (size_t i = 0; i < count; i++) {
        char text[32];
        if (key_dtype(type) == RH_INT64)
            snprintf(text, sizeof text, "%" PRId64, key_of(type, ids[i]));
        else
            snprintf(text, sizeof text, "%" PRIu64, (uint64_t)key_of(type, ids[i]));
        ck_assert_str_eq(keys[i], text);
        ck_assert_int_eq(ids[count + i], ids[i]);
    }
    rh_free(keys);
    free(ids);
}

static void compare_all(rh_graph *graph, void *user)
{
    const plain_graph *plain = user;
    compare_everything(graph, user);
    for (int i = 0; i < plain->node_type_count; i++)
        if (key_dtype(&plain->types[i]))
            compare_keys(graph, &plain->types[i]);
}

START_TEST(a_built_graph_and_its_saved_copy_answer_as_the_plain_one_does)
{
    const test_setup setup = {(test_layout)(_i % LAYOUT_COUNT), 2,
                              .round_bytes = _i == LAYOUT_COUNT ? 512 : 0};
    rh_world *world = test_world_create(&setup);
    if (!world)
        return;
    as_solver = _i >= LAYOUT_COUNT;
    plain_graph *plain = plain_graph_create(PLAIN_HETERO, 70, 250, 5);
    const rh_world_info *info = rh_world_describe(world);
    rh_builder *builder = NULL;
    rh_graph *graph = NULL;
    if (info->role == RH_ROLE_COMPUTE) {
        assert_fails(rh_builder_create(world, &builder), RH_ERR_STATE, "compute rank");
        assert_ok(rh_graph_open(world, "shop", NULL, &graph));
    } else {
        assert_ok(rh_builder_create(world, &builder));
        for (int i = plain->type_count - 1; i >= 0; i--)
            put_type(builder, plain, &plain->types[i], info);
        assert_ok(rh_builder_finish(builder, "shop", &graph));
        rh_builder_destroy(&builder);
        assert_ok(rh_graph_save(graph, test_path("shop")));
    }
    if (info->role == RH_ROLE_STORAGE)
        assert_ok(rh_world_serve(world));
    else
        compare_all(graph, plain);
    assert_ok(rh_world_destroy(&world));
    if (test_rank() == 0)
        assert_holds(test_path("shop"), plain);
    test_barrier();
    if (setup.layout == LAYOUT_STORAGE)
        test_on_graph(&(test_setup){0}, test_path("shop"), compare_all, plain);
    plain_graph_destroy(plain);
}
END_TEST

static rh_world *world;
static rh_builder *builder;
static rh_id own[2];

/* Rank r owns the nodes r + size and r. */
static void put_two_nodes(void)
{
    if (!world)
        world = test_world_create(&(test_setup){.layout = LAYOUT_COLLECTIVE});
    own[0] = test_rank() + test_size();
    own[1] = test_rank();
    rh_builder_destroy(&builder);
    assert_ok(rh_builder_create(world, &builder));
    assert_ok(rh_builder_put_ids(builder, RH_NODE, NULL, own, 2));
}

static void end_world(void)
{
    rh_builder_destroy(&builder);
    assert_ok(rh_world_destroy(&world));
}

START_TEST(edges_without_ids_are_numbered_by_target_and_then_as_given)
{
    put_two_nodes();
    rh_id sources[] = {1, 1, 0};
    rh_id targets[] = {own[0], own[1], own[0]};
    int32_t marks[] = {10, 20, 30};
    rh_graph *graph = NULL;
    assert_ok(rh_builder_put_edges(builder, NULL, sources, targets, 3));
    assert_ok(rh_builder_put_attr(builder, RH_EDGE, NULL, "mark", RH_INT32, 0, NULL, marks, 3));
    assert_ok(rh_builder_finish(builder, NULL, &graph));
    int size = test_size();
    for (rh_id edge = 0; edge < 3 * size; edge++) {
        int given = edge < size ? 1 : (edge - size) % 2 ? 2 : 0;
        rh_id ends[2];
        int32_t mark = 0;
        assert_ok(rh_graph_edge_ends(graph, NULL, &edge, 1, &ends[0], &ends[1]));
        assert_ok(rh_lookup(attr_named(graph, "mark"), &edge, 1, &mark));
        ck_assert_int_eq(ends[0], sources[given]);
        ck_assert_int_eq(ends[1], edge < size ? edge : size + (edge - size) / 2);
        ck_assert_int_eq(mark, marks[given]);
    }
    end_world();
}
END_TEST

START_TEST(what_was_put_can_be_got_replaced_and_removed)
{
    put_two_nodes();
    const rh_id *ids = NULL;
    const void *rows = NULL;
    const rh_attr_info *info = NULL;
    size_t count = 0;
    assert_ok(rh_builder_get_ids(builder, RH_NODE, "node", &ids, &count));
    ck_assert(count == 2 && ids != own && ids[0] == own[0] && ids[1] == own[1]);
    assert_fails(rh_builder_get_ids(builder, RH_EDGE, NULL, &ids, &count), RH_ERR_NOT_FOUND,
                 "node__to__node");

    int16_t values[] = {1, 2, 3, 4, 5, 6};
    int64_t shape[] = {3};
    assert_ok(rh_builder_put_attr(builder, RH_NODE, NULL, "a", RH_INT8, 0, NULL, values, 2));
    assert_ok(rh_builder_put_attr(builder, RH_NODE, NULL, "b", RH_INT8, 0, NULL, values, 2));
    assert_ok(rh_builder_put_attr(builder, RH_NODE, NULL, "a", RH_INT16, 1, shape, values, 2));
    assert_fails(rh_builder_put_attr(builder, RH_NODE, NULL, "a", RH_INT16, 1, shape, NULL, 2),
                 RH_ERR_ARGUMENT, "NULL");
    assert_fails(rh_builder_put_attr(builder, RH_NODE, NULL, "a", RH_INT16, 1, NULL, values, 2),
                 RH_ERR_ARGUMENT, "shape");
    assert_fails(
        rh_builder_put_attr(builder, RH_NODE, NULL, "a", RH_DTYPE_NONE, 1, shape, values, 2),
        RH_ERR_ARGUMENT, "'a'");
    assert_ok(rh_builder_get_attr(builder, RH_NODE, NULL, "a", &info, &rows, &count));
    ck_assert(count == 2 && info->dtype == RH_INT16 && info->ndim == 1 && info->shape[0] == 3);
    ck_assert(memcmp(rows, values, sizeof values) == 0);
    assert_ok(rh_builder_remove_attr(builder, RH_NODE, NULL, "b"));
    assert_fails(rh_builder_remove_attr(builder, RH_NODE, NULL, "b"), RH_ERR_NOT_FOUND, "'b'");

    rh_graph *graph = NULL;
    assert_ok(rh_builder_finish(builder, NULL, &graph));
    ck_assert_int_eq(rh_schema_type(rh_graph_schema(graph), 0)->attr_count, 1);
    assert_ok(rh_builder_remove_ids(builder, RH_NODE, NULL));
    assert_fails(rh_builder_finish(builder, NULL, &graph), RH_ERR_ARGUMENT, "no rank puts the ids");
    assert_ok(rh_builder_remove_attr(builder, RH_NODE, NULL, "a"));
    assert_fails(rh_builder_finish(builder, NULL, &graph), RH_ERR_ARGUMENT, "no graph");
    end_world();
}
END_TEST

static void assert_refused(rh_status status, const char *text)
{
    rh_graph *graph = NULL;
    assert_fails(rh_builder_finish(builder, NULL, &graph), status, text);
    ck_assert_ptr_null(graph);
    put_two_nodes();
}

/* Rank 1 alone makes each mistake. */
static void put_mistaken_ids(rh_kind kind, rh_id mistake)
{
    rh_id ids[] = {own[0], test_rank() == 1 ? mistake : own[1]};
    assert_ok(rh_builder_put_ids(builder, kind, NULL, ids, 2));
}

START_TEST(mistakes_on_one_rank_are_refused_on_all)
{
    bool culprit = test_rank() == 1;
    put_two_nodes();
    put_mistaken_ids(RH_NODE, 0);
    assert_refused(RH_ERR_ARGUMENT, "node 0 of type 'node' is put twice: by ranks 0 and 1");
    put_mistaken_ids(RH_NODE, 100);
    assert_refused(RH_ERR_ARGUMENT, "node 1 of type 'node' has no owner");
    put_mistaken_ids(RH_NODE, -4);
    assert_refused(RH_ERR_RANGE, "id -4");

    assert_ok(
        rh_builder_put_attr(builder, RH_NODE, NULL, "y", RH_INT64, 0, NULL, own, culprit ? 1 : 2));
    assert_refused(RH_ERR_ARGUMENT, "rank 1 puts 2 nodes of type 'node', but 1 rows of y");
    assert_ok(rh_builder_put_attr(builder, RH_NODE, NULL, "y", culprit ? RH_INT32 : RH_INT64, 0,
                                  NULL, own, 2));
    assert_refused(RH_ERR_ARGUMENT, "on rank 1");
    assert_ok(rh_builder_put_set(builder, NULL, "train", &(rh_id){culprit ? 100 : 0}, 1));
    assert_refused(RH_ERR_RANGE, "id 100");

    assert_ok(rh_builder_put_edges(builder, NULL, &(rh_id){1}, &(rh_id){0}, test_rank() < 2));
    assert_refused(RH_ERR_ARGUMENT,
                   "ranks 0 and 1 both put an edge of type 'node__to__node' from node 1 to node 0");
    assert_ok(rh_builder_put_edges(builder, NULL, own, &(rh_id){culprit ? 100 : 0}, 1));
    assert_refused(RH_ERR_RANGE, "id 100");
    assert_ok(rh_builder_put_edges(builder, NULL, &(rh_id){culprit ? 100 : 0}, own, 1));
    assert_refused(RH_ERR_RANGE, "id 100");
    assert_ok(rh_builder_put_edges(builder, "node__to__shop", own, own, 2));
    assert_refused(RH_ERR_ARGUMENT, "needs the node type 'shop'");
    assert_ok(rh_builder_put_edges(builder, "node__node", own, own, 2));
    assert_refused(RH_ERR_ARGUMENT, "source__relation__target");
    const char *const unsplittable[] = {"two__words", "user_", "_user"};
    for (size_t i = 0; i < sizeof unsplittable / sizeof *unsplittable; i++) {
        assert_ok(rh_builder_put_ids(builder, RH_NODE, unsplittable[i], own, 2));
        assert_refused(RH_ERR_ARGUMENT, "may not hold '__', or begin or end with '_'");
    }
    assert_ok(rh_builder_put_edges(builder, NULL, own, own, 2));
    put_mistaken_ids(RH_EDGE, 0);
    assert_refused(RH_ERR_ARGUMENT, "edge 0 of type 'node__to__node' is put twice");
    assert_ok(rh_builder_put_edges(builder, NULL, own, own, 2));
    if (!culprit)
        put_mistaken_ids(RH_EDGE, 0);
    assert_refused(RH_ERR_ARGUMENT, "rank 1 puts 2 edges of type 'node__to__node', but 0 ids");

    rh_graph *graph = NULL;
    assert_fails(rh_builder_finish(builder, NULL, culprit ? NULL : &graph), RH_ERR_ARGUMENT, "out");
    assert_ok(rh_builder_finish(builder, NULL, &graph));
    end_world();
}
END_TEST

/* Rank r owns the keys 1000 * r and -1000 * r - 1, unless rank 1 has another for the first. */
static void put_two_keys(rh_dtype dtype, int64_t of_rank_1)
{
    own[0] = test_rank() == 1 ? of_rank_1 : 1000 * test_rank();
    own[1] = -1000 * test_rank() - 1;
    assert_ok(rh_builder_put_keys(builder, NULL, dtype, own, 2));
}

START_TEST(mistakes_with_keys_are_refused_by_key)
{
    bool culprit = test_rank() == 1;
    put_two_nodes();
    assert_fails(rh_builder_put_keys(builder, NULL, RH_INT32, own, 2), RH_ERR_ARGUMENT,
                 "not int32");
    assert_fails(rh_builder_put_keys(builder, NULL, RH_INT64, NULL, 2), RH_ERR_ARGUMENT, "NULL");
    put_two_keys(RH_INT64, -1);
    assert_refused(RH_ERR_ARGUMENT, "the key -1 of type 'node' is put twice: by ranks 0 and 1");
    put_two_keys(RH_UINT64, -1001);
    assert_refused(RH_ERR_ARGUMENT,
                   "18446744073709550615 of type 'node' is put twice: by ranks 1 and 1");
    put_two_keys(culprit ? RH_UINT64 : RH_INT64, 1000);
    assert_refused(RH_ERR_ARGUMENT, "are uint64 on rank 1, but int64");
    if (culprit)
        put_two_keys(RH_INT64, 1000);
    assert_refused(RH_ERR_ARGUMENT, "rank 1 puts keys for the nodes of type 'node'");

    put_two_keys(RH_INT64, 1000);
    assert_ok(rh_builder_put_edges(builder, NULL, own, &(rh_id){culprit ? -7 : 0}, 1));
    assert_refused(RH_ERR_NOT_FOUND, "the edge type 'node__to__node' has the key -7");
    put_two_keys(RH_INT64, 1000);
    assert_ok(rh_builder_put_set(builder, NULL, "train", &(rh_id){culprit ? 1 : 0}, 1));
    assert_refused(RH_ERR_NOT_FOUND, "the set 'train' has the key 1");
    put_two_keys(RH_INT64, 1000);
    assert_ok(rh_builder_put_edges(builder, NULL, &(rh_id){1000}, &(rh_id){-1}, test_rank() < 2));
    assert_refused(RH_ERR_ARGUMENT, "from a node of rank 1 to the key -1");

    rh_graph *graph = NULL;
    put_two_keys(RH_INT64, 1000);
    assert_ok(rh_builder_put_edges(builder, NULL, &(rh_id){1000}, &(rh_id){-1}, test_rank() < 2));
    assert_ok(rh_builder_put_ids(builder, RH_EDGE, NULL, &(rh_id){test_rank()}, test_rank() < 2));
    assert_ok(rh_builder_finish(builder, NULL, &graph));
    rh_id ids[2];
    assert_ok(rh_graph_held_ids(graph, test_rank(), RH_NODE, NULL, ids, &(size_t){2}));
    ck_assert(ids[0] == test_size() + test_rank() && ids[1] == test_size() - 1 - test_rank());
    end_world();
}
END_TEST

/* Each rank has a stretch of a ring, whose nodes each lead to the next few, and are all in a set.
 */
START_TEST(a_rank_receives_the_book_and_its_own_share_of_the_rest)
{
    enum { NODES = 4000, DEGREE = 8 };
    static rh_id nodes[NODES], sources[NODES * DEGREE], targets[NODES * DEGREE];
    const int all = NODES * test_size();
    for (int i = 0; i < NODES * DEGREE; i++) {
        sources[i] = nodes[i / DEGREE] = test_rank() * NODES + i / DEGREE;
        targets[i] = (sources[i] + 1 + i % DEGREE) % all;
    }
    put_two_nodes();
    assert_ok(rh_builder_put_ids(builder, RH_NODE, NULL, nodes, NODES));
    assert_ok(rh_builder_put_edges(builder, NULL, sources, targets, NODES * DEGREE));
    assert_ok(rh_builder_put_set(builder, NULL, "all", nodes, NODES));
    rh_graph *graph = NULL;
    rh_world_reset_counters(world);
    assert_ok(rh_builder_finish(builder, NULL, &graph));
    ck_assert_double_lt(rh_world_counter(world, RH_COUNTER_BYTES_RECEIVED), 4 * all);
    rh_id last[DEGREE], ends[2][DEGREE];
    for (int i = 0; i < DEGREE; i++)
        last[i] = (all - 1) * DEGREE + i;
    assert_ok(rh_graph_edge_ends(graph, NULL, last, DEGREE, ends[0], ends[1]));
    for (int i = 0; i < DEGREE; i++)
        ck_assert(ends[0][i] == all - 1 - DEGREE + i && ends[1][i] == all - 1);
    end_world();
}
END_TEST

START_TEST(many_arrays_keep_their_order)
{
    enum { ATTRS = 3000 };
    char name[16];
    put_two_nodes();
    for (int step = 0; step < 2 * ATTRS; step++) { /* Put all, and then remove or replace each. */
        int i = step < ATTRS ? step : (step * 7) % ATTRS;
        snprintf(name, sizeof name, "%d", i);
        assert_ok(step >= ATTRS && i % 2 ? rh_builder_remove_attr(builder, RH_NODE, NULL, name)
                                         : rh_builder_put_attr(builder, RH_NODE, NULL, name,
                                                               RH_INT64, 0, NULL, own, 2));
    }
    rh_graph *graph = NULL;
    assert_ok(rh_builder_finish(builder, NULL, &graph));
    ck_assert_int_eq(rh_schema_type(rh_graph_schema(graph), 0)->attr_count, ATTRS / 2);
    bool in_order = true;
    for (int i = 0; i < ATTRS / 2; i++) {
        snprintf(name, sizeof name, "%d", 2 * i);
        in_order &= strcmp(rh_schema_attr(rh_graph_schema(graph), 0, i)->name, name) == 0;
    }
    ck_assert(in_order);
    end_world();
}
END_TEST

static void add(TCase *tests)
{
    if (test_size() == 2)
        tcase_add_loop_test(tests, dist_feature_test, 0, 2);
    tcase_add_loop_test(tests, a_built_graph_and_its_saved_copy_answer_as_the_plain_one_does, 0,
                        2 * LAYOUT_COUNT);
    tcase_add_test(tests, a_rank_receives_the_book_and_its_own_share_of_the_rest);
    tcase_add_test(tests, many_arrays_keep_their_order);
    tcase_add_test(tests, mistakes_with_keys_are_refused_by_key);
    tcase_add_test(tests, edges_without_ids_are_numbered_by_target_and_then_as_given);
    tcase_add_test(tests, what_was_put_can_be_got_replaced_and_removed);
    tcase_add_test(tests, mistakes_on_one_rank_are_refused_on_all);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "2 3", add);
}
