/* Retrieval and filtered ranks, against a sort of all scores. */
#include <math.h>

#include "store/compare.h"

enum { NODES = 150, QUERIES = 37, MOST_WIDTH = 5, PAIRS = 900 };

typedef struct scored {
    float score;
    rh_id id;
} scored;

typedef struct problem {
    size_t width;
    float rows[NODES * MOST_WIDTH], vectors[QUERIES * MOST_WIDTH];
    int64_t pair_queries[PAIRS];
    rh_id pair_ids[PAIRS], targets[QUERIES];
    bool hidden[QUERIES][NODES];
    rh_queries queries;
} problem;

/* Rank 1 asks nothing, and query 0 is all zeros, so that every score ties. */
static void draw_problem(rh_graph *graph, const rh_attr *attr, problem *self)
{
    rh_id ids[NODES];
    for (rh_id id = 0; id < NODES; id++)
        ids[id] = id;
    assert_ok(rh_attr_as(attr, RH_FLOAT32, &attr));
    *self = (problem){.width = rh_attr_describe(attr)->row_bytes / sizeof(float)};
    assert_ok(rh_lookup(attr, ids, NODES, self->rows));
    rh_i_random random = {(uint64_t)rank_of(graph)};
    for (size_t i = self->width; i < QUERIES * self->width; i++)
        self->vectors[i] = (float)(int32_t)rh_i_random_bits(&random) * 0x1p-31F;
    for (size_t i = 0; i < PAIRS; i++) {
        self->pair_queries[i] = (int64_t)(rh_i_random_bits(&random) % QUERIES);
        self->pair_ids[i] = self->targets[i % QUERIES] = (rh_id)(rh_i_random_bits(&random) % NODES);
        self->hidden[self->pair_queries[i]][self->pair_ids[i]] = true;
    }
    if (rank_of(graph) != 1)
        self->queries =
            (rh_queries){self->vectors, QUERIES, self->pair_queries, self->pair_ids, PAIRS};
}

static float score_of(const problem *self, size_t query, rh_id id)
{
    float sum = 0;
    for (size_t k = 0; k < self->width; k++)
        sum += self->vectors[query * self->width + k] * self->rows[(size_t)id * self->width + k];
    return sum;
}

static int best_first(const void *a, const void *b)
{
    const scored *left = a, *right = b;
    if (left->score != right->score)
        return left->score > right->score ? -1 : 1;
    return (left->id > right->id) - (left->id < right->id);
}

static void compare_topk(const rh_attr *attr, const problem *self, size_t k)
{
    float *scores = must_alloc(QUERIES * k, sizeof *scores);
    rh_id *ids = must_alloc(QUERIES * k, sizeof *ids);
    assert_ok(rh_attr_topk(attr, &self->queries, k, scores, ids));
    size_t wrong = 0;
    for (size_t query = 0; query < self->queries.count; query++) {
        scored all[NODES];
        size_t count = 0;
        for (rh_id id = 0; id < NODES; id++)
            if (!self->hidden[query][id])
                all[count++] = (scored){score_of(self, query, id), id};
        qsort(all, count, sizeof *all, best_first);
        for (size_t i = 0; i < k; i++) {
            scored expected = i < count ? all[i] : (scored){-INFINITY, -1};
            wrong += scores[query * k + i] != expected.score || ids[query * k + i] != expected.id;
        }
    }
    ck_assert_uint_eq(wrong, 0);
    free(scores);
    free(ids);
}

static void compare_ranks(const rh_attr *attr, const problem *self)
{
    int64_t higher[QUERIES], equal[QUERIES];
    assert_ok(rh_attr_rank(attr, &self->queries, self->targets, higher, equal));
    for (size_t query = 0; query < self->queries.count; query++) {
        float bar = score_of(self, query, self->targets[query]);
        for (rh_id id = 0; id < NODES; id++) {
            bool counts = !self->hidden[query][id] && id != self->targets[query];
            higher[query] -= counts && score_of(self, query, id) > bar;
            equal[query] -= counts && score_of(self, query, id) == bar;
        }
        ck_assert(higher[query] == 0 && equal[query] == 0);
    }
}

static void compare_retrieval(rh_graph *graph, void *plain)
{
    (void)plain;
    const rh_attr *attrs[] = {attr_named(graph, "x"), attr_named(graph, "half"),
                              attr_named(graph, "score"), NULL};
    assert_ok(rh_embedding_create(graph, NULL, "table", 4, NULL, &attrs[3]));
    problem *self = must_alloc(1, sizeof *self);
    for (size_t i = 0; i < RH_I_COUNT_OF(attrs); i++) {
        draw_problem(graph, attrs[i], self);
        compare_topk(attrs[i], self, 1 + 3 * i);
        compare_ranks(attrs[i], self);
    }
    compare_topk(attrs[3], self, NODES + 5);
    free(self);
}

START_TEST(results_equal_a_sort)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, NODES, 50, 3);
    on_every_layout(plain, _i ? 5 : 2, "random", 600, compare_retrieval);
    test_on_graph(&(test_setup){LAYOUT_STORAGE, 2, .share = RH_SHARE_HOST}, test_path("graph"),
                  compare_retrieval, NULL);
    plain_graph_destroy(plain);
}
END_TEST

/* Ranks have different numbers of blocks of queries, and a server enough work for its threads. */
static void retrieve_many(rh_graph *graph, void *user)
{
    (void)user;
    enum { WIDTH = 128 };
    const rh_attr *table = NULL;
    assert_ok(rh_embedding_create(graph, NULL, "table", WIDTH, NULL, &table));
    size_t count = rank_of(graph) == 0 ? 4200 : 3;
    rh_i_random random = {1};
    rh_id *ids = draw_ids(&random, NODES, count), *found = must_alloc(count, sizeof *found);
    float *vectors = must_alloc(count, WIDTH * sizeof *vectors);
    float *scores = must_alloc(count, sizeof *scores);
    assert_ok(rh_lookup(table, ids, count, vectors));
    assert_ok(rh_attr_topk(table, &(rh_queries){vectors, .count = count}, 1, scores, found));
    ck_assert_mem_eq(found, ids, count * sizeof *ids); /* Such a row is most like itself. */
    free(ids);
    free(found);
    free(vectors);
    free(scores);
}

static void make_mistakes(rh_graph *graph, void *user)
{
    (void)user;
    bool last = rank_of(graph) == size_of(graph) - 1;
    const rh_attr *x = attr_named(graph, "x");
    float vector[MOST_WIDTH] = {1}, score = 0;
    int64_t query = last, count = 0;
    rh_id id = 0, outside = last ? NODES : 0;
    rh_queries queries = {vector, 1, &query, &id, 1};
    assert_fails(rh_attr_topk(x, &queries, 1, &score, &id), RH_ERR_RANGE, "names query 1");
    queries = (rh_queries){vector, 1, &count, &outside, 1};
    assert_fails(rh_attr_topk(x, &queries, 1, &score, &id), RH_ERR_RANGE, "150");
    queries.excluded_count = 0;
    assert_fails(rh_attr_rank(x, &queries, &outside, &count, &query), RH_ERR_RANGE, "150");
    assert_fails(rh_attr_topk(x, &queries, !last, &score, &id), RH_ERR_ARGUMENT, "k is 0");
    assert_fails(rh_attr_topk(attr_named(graph, "y"), &queries, 1, &score, &id), RH_ERR_ARGUMENT,
                 "needs floats");
    vector[0] = last ? NAN : 1;
    assert_fails(rh_attr_topk(x, &queries, 1, &score, &id), RH_ERR_ARGUMENT, "NaN");
    assert_fails(rh_attr_rank(x, &queries, &(rh_id){3}, &count, &query), RH_ERR_ARGUMENT, "NaN");
}

START_TEST(many_queries_and_mistakes)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, NODES, 50, 3);
    plain_graph_write(plain, test_path("graph"), 3, "random");
    plain_graph_destroy(plain);
    test_on_graph(&(test_setup){0}, test_path("graph"), make_mistakes, NULL);
    test_on_graph(&(test_setup){0}, test_path("graph"), retrieve_many, NULL);
    test_on_graph(&(test_setup){LAYOUT_STORAGE, 1, .round_bytes = 8 << 20}, test_path("graph"),
                  retrieve_many, NULL);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_loop_test(tests, results_equal_a_sort, 0, 2);
    tcase_add_test(tests, many_queries_and_mistakes);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add);
}
