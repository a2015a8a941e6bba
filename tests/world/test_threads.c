/* Collective calls that two threads make at once, in an order that differs from rank to rank. */
#include <pthread.h>

#include "support/plain_graph.h"
#include "util/random.h"

enum { NODES = 300, IDS = 40, CALLS = 60 };
enum { LOOKUP, BEGUN_LOOKUP, DEGREES, SAMPLE, BARRIER, KINDS };

typedef struct caller {
    const plain_graph *plain;
    rh_graph *graph;
    rh_sampler *sampler;
    const rh_attr *x;
    int kind; /* KINDS for any. */
    rh_i_random random;
    int right, wrong, refused;
} caller;

static bool rows_are_right(const caller *self, const rh_id *ids, const void *rows)
{
    const plain_attr *x = plain_type_attr(&self->plain->types[0], "x");
    bool right = true;
    for (size_t at = 0; at < IDS; at++)
        right &=
            !memcmp((const char *)rows + at * x->row_bytes, plain_row(x, ids[at]), x->row_bytes);
    return right;
}

static int64_t degree(const caller *self, rh_id node)
{
    return self->plain->types[1].offsets[node + 1] - self->plain->types[1].offsets[node];
}

static rh_status call(caller *self, int kind, const rh_id *ids, bool *right)
{
    float rows[IDS][5] = {0};
    int64_t degrees[IDS] = {0};
    rh_status status = RH_OK;
    if (kind == LOOKUP) {
        status = rh_lookup(self->x, ids, IDS, rows);
        *right = rows_are_right(self, ids, rows);
    } else if (kind == BEGUN_LOOKUP) {
        rh_request *request = NULL;
        status = rh_lookup_begin(self->x, ids, IDS, rows, &request);
        status = status == RH_OK ? rh_wait(&request) : status;
        *right = rows_are_right(self, ids, rows);
    } else if (kind == DEGREES) {
        status = rh_graph_in_degrees(self->graph, NULL, ids, IDS, degrees);
        for (int at = 0; at < IDS; at++)
            *right &= degrees[at] == degree(self, ids[at]);
    } else if (kind == SAMPLE) {
        rh_seeds seeds;
        rh_seeds_init(&seeds, sizeof seeds);
        seeds.ids = ids;
        seeds.count = 1;
        rh_batch *batch = NULL;
        status = rh_sample(self->sampler, &seeds, 0, &batch);
        const rh_batch_nodes *nodes = NULL;
        const rh_batch_edges *edges = NULL;
        *right = status == RH_OK && rh_batch_get_nodes(batch, NULL, &nodes) == RH_OK &&
                 rh_batch_get_edges(batch, NULL, &edges) == RH_OK && nodes->n_id[0] == ids[0] &&
                 edges->num_sampled[0] == degree(self, ids[0]);
        rh_batch_release(&batch);
    } else {
        status = rh_world_barrier(rh_graph_world(self->graph), RH_DEFAULT_TIMEOUT);
    }
    return status;
}

static void *make_calls(void *user)
{
    caller *self = user;
    for (int turn = 0; turn < CALLS; turn++) {
        rh_id ids[IDS];
        for (int at = 0; at < IDS; at++)
            ids[at] = (rh_id)rh_i_random_below(&self->random, NODES);
        bool right = true;
        rh_status status = call(self, self->kind == KINDS ? turn % KINDS : self->kind, ids, &right);
        self->right += status == RH_OK && right;
        self->wrong += status == RH_OK ? !right : status != RH_ERR_MISMATCH;
        self->refused += status == RH_ERR_MISMATCH;
    }
    return NULL;
}

static void call_from_two_threads(rh_graph *graph, void *model)
{
    caller callers[2] = {*(caller *)model};
    rh_sampler_options options;
    rh_sampler_options_init(&options, sizeof options);
    options.fanout = (int64_t[]){-1, 2};
    options.hops = 2;
    callers[0].graph = graph;
    assert_ok(rh_graph_node_attr(graph, NULL, "x", &callers[0].x));
    assert_ok(rh_sampler_create(graph, &options, &callers[0].sampler));
    callers[1] = callers[0];
    callers[1].random.counter += 1000;

    pthread_t other;
    ck_assert_int_eq(pthread_create(&other, NULL, make_calls, &callers[1]), 0);
    make_calls(&callers[0]);
    pthread_join(other, NULL);
    ck_assert_int_eq(callers[0].wrong + callers[1].wrong, 0);
    int refused = callers[0].refused + callers[1].refused, most = 0;
    MPI_Allreduce(&refused, &most, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    ck_assert_int_eq(refused, callers[0].kind == KINDS ? most : 0);
    rh_sampler_destroy(&callers[0].sampler);
}

/* Calls of one kind all succeed. Of a mixture, the same number fail on every rank. */
START_TEST(every_call_is_right_or_refused)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, NODES, 1500, 1);
    const char *path = test_path("graph");
    if (_i == 0)
        plain_graph_write(plain, path, 3, "random");
    caller model = {plain, .kind = _i, .random = {(uint64_t)test_rank()}};
    test_on_graph(&(test_setup){.round_bytes = 512}, path, call_from_two_threads, &model);
    plain_graph_destroy(plain);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_loop_test(tests, every_call_is_right_or_refused, 0, KINDS + 1);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add);
}
