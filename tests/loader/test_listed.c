/* Batches that the caller lists, and edge attributes that it writes while they are loaded. */

#include "loader/rig.h"
#include "store/graph/graph.h"

enum { NODES = 60, EDGES = 300 };

static void on_both_transports(plain_shape shape, void (*body)(rh_graph *graph, void *user))
{
    plain_graph *plain = plain_graph_create(shape, NODES, EDGES, 2);
    const char *path = write_plain(plain, 4);
    on_some_ranks(0, 3, path, body, plain);
    on_some_ranks(1, 2, path, body, plain);
    plain_graph_destroy(plain);
}

static const int64_t indices[] = {9, 4, 4, 0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11, 12, 59, 30};
static const int64_t offsets[] = {0, 3, 3, 15, 16, 17};
enum { LISTED = RH_I_COUNT_OF(offsets) - 1 };

static int64_t size_of(int64_t number)
{
    return number < LISTED ? offsets[number + 1] - offsets[number] : 0;
}

/* The next batch must have the seeds of a listed one, which are stored edges. */
static void assert_next_is(const rig *r, const plain_type *edges, rh_loader *loader, int64_t number,
                           int64_t step_seeds)
{
    rh_batch *batch = NULL;
    assert_ok(rh_loader_next(loader, &batch));
    const rh_batch_info *info = rh_batch_describe(batch);
    const rh_batch_nodes *nodes = NULL;
    assert_ok(rh_batch_get_nodes(batch, NULL, &nodes));
    ck_assert_int_eq(info->seed_count, size_of(number));
    ck_assert_int_eq(info->step_seed_count, step_seeds);
    const plain_attr *labels =
        plain_type_attr(edges, r->options.seed_label_attr ? "edge_label" : "");
    for (int64_t i = 0; i < info->seed_count; i++) {
        int64_t id = indices[offsets[number] + i];
        ck_assert_int_eq(info->input_id[i], id);
        ck_assert_int_eq(nodes->n_id[info->links->edge_label_index[i]], edges->sources[id]);
        if (labels)
            ck_assert_mem_eq((const int32_t *)info->links->edge_label + i, plain_row(labels, id),
                             4);
    }
    rh_batch_release(&batch);
}

static void deal_in_turn(rh_graph *graph, void *user)
{
    const plain_type *edges = plain_graph_type(user, "node__to__node");
    int rank = place_in(graph)->rank, ranks = place_in(graph)->size;
    rig r;
    rig_init(&r, graph);
    r.sampler.seed_kind = RH_EDGE;
    r.options.seed_label_attr = "edge_label";
    r.options.shuffle = false;
    r.options.dealing = RH_DEALING_GLOBAL;
    rh_loader *loader = rig_start(&r, 0);
    rig_take(&r, loader, 1, NULL);
    assert_ok(rh_loader_set_batches(loader, indices, offsets, LISTED));
    ck_assert_int_eq(rh_loader_steps(loader), (LISTED + ranks - 1) / ranks);
    assert_ok(rh_loader_start(loader, 4, 0));
    rig_take(&r, loader, 1, NULL);
    rh_position position = rh_loader_position(loader);

    assert_ok(rh_loader_set_batches(loader, indices + 1, offsets, LISTED - 1));
    assert_fails(rh_loader_resume(loader, &position), RH_ERR_MISMATCH, "listed batches");
    assert_ok(rh_loader_set_batches(loader, indices, offsets, LISTED));
    assert_fails(rh_loader_set_batches(loader, indices, offsets, (size_t)rank), RH_ERR_MISMATCH,
                 "dealing=\"own\"");
    assert_fails(
        rh_loader_set_batches(loader, &(int64_t){rank == 1 ? EDGES : 0}, (int64_t[]){0, 1}, 1),
        RH_ERR_RANGE, "index 300");
    assert_fails(rh_loader_set_batches(loader, indices, (int64_t[]){0, 2, 1}, 2), RH_ERR_ARGUMENT,
                 "batch 1 ends");
    assert_ok(rh_loader_resume(loader, &position));
    for (int64_t first = ranks; first < LISTED; first += ranks)
        assert_next_is(&r, edges, loader, first + rank,
                       offsets[rh_i_min((size_t)(first + ranks), LISTED)] - offsets[first]);
    ck_assert_int_eq(rig_take(&r, loader, -1, NULL), 0);
    ck_assert_uint_eq(rh_loader_position(loader).epoch, 5);
    assert_ok(rh_loader_destroy(&loader));

    r.options.dealing = RH_DEALING_LOCAL;
    assert_ok(rh_loader_create(graph, &r.options, &loader));
    assert_fails(rh_loader_set_batches(loader, indices, offsets, 1), RH_ERR_ARGUMENT, "dealing");
    assert_ok(rh_loader_destroy(&loader));
}

START_TEST(ranks_take_one_list_in_turn)
{
    on_both_transports(PLAIN_RANDOM, deal_in_turn);
}
END_TEST

/* Rank r lists the first 2 r batches. */
static void take_own(rh_graph *graph, void *user)
{
    const plain_type *edges = plain_graph_type(user, "node__to__node");
    int64_t rank = place_in(graph)->rank, last = place_in(graph)->size - 1;
    rig r;
    rig_init(&r, graph);
    rig_give(&r, edges->sources, edges->targets, EDGES);
    r.options.shuffle = false;
    r.options.dealing = RH_DEALING_OWN;
    rh_loader *loader = NULL;
    assert_ok(rh_loader_create(graph, &r.options, &loader));
    assert_ok(rh_loader_set_batches(loader, indices, offsets, 2 * (size_t)rank));
    ck_assert_int_eq(rh_loader_steps(loader), 2 * last);
    assert_ok(rh_loader_start(loader, 0, 0));
    for (int64_t step = 0; step < 2 * last; step++)
        assert_next_is(&r, edges, loader, step < 2 * rank ? step : LISTED,
                       size_of(step) * (last - step / 2));
    assert_ok(rh_loader_destroy(&loader));
}

START_TEST(ranks_may_list_their_own)
{
    on_both_transports(PLAIN_RANDOM, take_own);
}
END_TEST

/* Each rank writes a share of the edges, in an order that is not that of any part. */
static void write_edges(const rh_attr *attr, int64_t added)
{
    const rh_world_info *place = place_in(attr->graph);
    rh_id ids[EDGES];
    int64_t rows[EDGES];
    size_t count = 0;
    for (rh_id id = EDGES - 1 - place->rank; id >= 0; id -= place->size, count++) {
        ids[count] = id;
        rows[count] = id + added;
    }
    assert_ok(rh_world_barrier(attr->graph->world, RH_DEFAULT_TIMEOUT));
    assert_ok(rh_attr_put(attr, ids, count, rows));
    assert_ok(rh_world_barrier(attr->graph->world, RH_DEFAULT_TIMEOUT));
}

/* The batches are bidirectional, so some rows come from the reverse type's attribute. */
static void write_while_loading(rh_graph *graph, void *user)
{
    (void)user;
    enum { STEP = 1000, REVERSE = 500 };
    static const char type[] = "user__buys__item";
    const rh_attr *own = NULL, *twin = NULL;
    assert_ok(rh_graph_create_edge_attr(graph, type, "age", RH_INT64, 0, NULL, &own));
    assert_ok(
        rh_graph_create_edge_attr(graph, "item__bought_by__user", "age", RH_INT64, 0, NULL, &twin));
    rh_id ids[] = {7, 299, 7};
    int64_t rows[] = {1, 1, 1};
    assert_ok(rh_lookup(own, ids, 3, rows));
    ck_assert_mem_eq(rows, ((int64_t[]){0, 0, 0}), sizeof rows);
    assert_fails(rh_attr_put(own, &(rh_id){EDGES}, 1, rows), RH_ERR_RANGE, "300");

    rig r;
    rig_init(&r, graph);
    r.attrs[1] = own;
    r.sampler.seed_type = "user";
    r.sampler.subgraph = RH_SUBGRAPH_BIDIRECTIONAL;
    r.options.batch_size = 5;
    rh_loader *loader = rig_start(&r, 0);
    int64_t seen[2] = {0};
    for (int64_t step = 0; step < rh_loader_steps(loader); step++) {
        write_edges(own, step * STEP);
        write_edges(twin, step * STEP + REVERSE);
        rh_batch *batch = NULL;
        const rh_batch_edges *edges = NULL;
        assert_ok(rh_loader_next(loader, &batch));
        assert_ok(rh_batch_get_edges(batch, type, &edges));
        for (int64_t i = 0; i < edges->count; i++) {
            int64_t rest =
                ((const int64_t *)rh_batch_rows(batch, 1))[i] - edges->e_id[i] - step * STEP;
            ck_assert(rest == 0 || rest == REVERSE);
            seen[rest == REVERSE]++;
        }
        rh_batch_release(&batch);
    }
    ck_assert(seen[0] > 0 && seen[1] > 0);
    assert_ok(rh_lookup(own, ids, 3, rows));
    ck_assert_int_eq(rows[1], 299 + (rh_loader_steps(loader) - 1) * STEP);
    assert_ok(rh_loader_destroy(&loader));
    assert_ok(rh_attr_drop(own));
    assert_fails(rh_attr_put(own, ids, 1, rows), RH_ERR_STATE, "dropped");
}

START_TEST(batches_have_the_edge_rows_last_written)
{
    on_both_transports(PLAIN_HETERO, write_while_loading);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, ranks_take_one_list_in_turn);
    tcase_add_test(tests, ranks_may_list_their_own);
    tcase_add_test(tests, batches_have_the_edge_rows_last_written);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add_tests);
}
