/* What a caller that feeds a GPU relies on: its own allocator, arrays that outlive their batch,
 * rows that it caches itself, and shards. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "loader/rig.h"

enum { NODES = 300, TAG_BYTES = 64 };

static plain_graph *plain;
static const char *path;

/* Each block is preceded by the address of its account, so free() could not take it. */
typedef struct account {
    atomic_int made, live, allowed;
} account;

static void *allocate(void *user, size_t bytes)
{
    account *self = user;
    void *block = NULL;
    if (self->made >= self->allowed || posix_memalign(&block, TAG_BYTES, TAG_BYTES + bytes) != 0)
        return NULL;
    self->made++;
    self->live++;
    *(void **)block = user;
    return (char *)block + TAG_BYTES;
}

static void release(void *user, void *memory)
{
    ((account *)user)->live--;
    free((char *)memory - TAG_BYTES);
}

static bool is_from(const account *self, const void *memory)
{
    return *(void *const *)((const char *)memory - TAG_BYTES) == self;
}

static void detach_from_allocated(rh_graph *graph, void *user)
{
    (void)user;
    account pages = {.allowed = 1000};
    rig self;
    rig_init(&self, graph);
    record expected = rig_epoch(&self, 0);
    self.options.allocator = &(rh_allocator){allocate, release, &pages};
    record allocated = rig_epoch(&self, 0);
    assert_records_equal(&expected, &allocated);
    ck_assert_int_eq(pages.live, 0);

    pages.made = 0;
    rh_loader *loader = rig_start(&self, 0);
    rh_batch_array *kept = NULL, *again = NULL;
    const rh_id *first_ids = NULL;
    rh_id first_seed = 0;
    for (int step = 0; step < 200; step++) {
        rh_batch *batch = NULL;
        const rh_batch_nodes *nodes = NULL;
        if (step % rh_loader_steps(loader) == 0)
            assert_ok(rh_loader_start(loader, 0, 0));
        assert_ok(rh_loader_next(loader, &batch));
        assert_ok(rh_batch_get_nodes(batch, NULL, &nodes));
        ck_assert(is_from(&pages, nodes->n_id) && is_from(&pages, rh_batch_rows(batch, 0)));
        if (step == 0) {
            first_ids = nodes->n_id;
            first_seed = *first_ids;
            assert_ok(rh_batch_detach(batch, first_ids, &kept));
            assert_fails(rh_batch_detach(batch, first_ids, &again), RH_ERR_ARGUMENT, "already");
        }
        assert_ok(rh_batch_detach(batch, rh_batch_rows(batch, 0), &again));
        rh_batch_release(&batch);
        rh_batch_array_release(&again);
    }
    ck_assert_int_lt(pages.made, 100);
    assert_ok(rh_loader_destroy(&loader));
    ck_assert_int_eq(pages.live, 1);
    ck_assert_int_eq(*first_ids, first_seed);
    rh_batch_array_release(&kept);
    ck_assert_int_eq(pages.live, 0);

    pages = (account){.allowed = place_in(graph)->rank == 0 ? 1 : 1000};
    loader = rig_start(&self, 0);
    rh_batch *batch = NULL;
    assert_fails(rh_loader_next(loader, &batch), RH_ERR_NOMEM, "the caller's allocator");
    assert_ok(rh_loader_destroy(&loader));
    ck_assert_int_eq(pages.live, 0);
}

START_TEST(batches_come_from_the_callers_allocator)
{
    test_on_graph(&(test_setup){0}, path, detach_from_allocated, NULL);
}
END_TEST

/* Returns the rows that the batch left out. */
static int64_t check_fetched(const rig *self, const rh_batch *batch, const bool *cached)
{
    const rh_batch_nodes *nodes = NULL;
    assert_ok(rh_batch_get_nodes(batch, NULL, &nodes));
    rh_id ids[NODES];
    size_t count = 0;
    for (int64_t at = 0; at < nodes->count; at++) {
        if (cached[nodes->n_id[at]])
            continue;
        ck_assert_int_eq(nodes->fetched[count], at);
        ids[count++] = nodes->n_id[at];
    }
    ck_assert_int_eq(nodes->fetched_count, (int64_t)count);
    size_t row_bytes = rh_attr_describe(self->attrs[0])->row_bytes;
    void *rows = malloc(NODES * row_bytes);
    assert_ok(rh_lookup(self->attrs[0], ids, count, rows));
    ck_assert_mem_eq(rows, rh_batch_rows(batch, 0), count * row_bytes);
    free(rows);
    return nodes->count - nodes->fetched_count;
}

static void omit_cached(rh_graph *graph, void *user)
{
    (void)user;
    rig self;
    rig_init(&self, graph);
    size_t row_bytes = rh_attr_describe(self.attrs[0])->row_bytes;
    self.options.caller_cache_bytes = 50 * row_bytes + 1;
    self.options.cache_bytes = 20 * row_bytes;
    rh_loader *loader = rig_start(&self, 0);
    const rh_id *ids = NULL;
    size_t count = 0;
    assert_fails(rh_loader_cached_ids(loader, "other", &ids, &count), RH_ERR_NOT_FOUND, "other");
    assert_ok(rh_loader_cached_ids(loader, NULL, &ids, &count));
    ck_assert_uint_eq(count, 50);
    bool cached[NODES] = {false};
    for (size_t i = 0; i < count; i++) {
        ck_assert(i == 0 || ids[i] > ids[i - 1]);
        cached[ids[i]] = true;
    }
    int64_t omitted = 0;
    for (int64_t step = 0; step < rh_loader_steps(loader); step++) {
        rh_batch *batch = NULL;
        assert_ok(rh_loader_next(loader, &batch));
        omitted += check_fetched(&self, batch, cached);
        rh_batch_release(&batch);
    }
    ck_assert_int_gt(omitted, 50);
    assert_ok(rh_loader_destroy(&loader));
}

START_TEST(rows_that_the_caller_caches_are_left_out)
{
    test_on_graph(&(test_setup){0}, path, omit_cached, NULL);
}
END_TEST

static void shard(rh_graph *graph, void *user)
{
    (void)user;
    rig self;
    rig_init(&self, graph);
    self.options.dealing = RH_DEALING_GLOBAL;
    record whole = rig_epoch(&self, 1), shards = {{0}};
    record_merge(&whole, rh_world_comm(rh_graph_world(graph)));

    self.options.dealing = RH_DEALING_LOCAL;
    self.options.shard_count = 4;
    for (; self.options.shard_index < 4; self.options.shard_index++) {
        rh_loader *loader = rig_start(&self, 1);
        int ranks = 4 * place_in(graph)->size;
        ck_assert_int_eq(rig_take(&self, loader, -1, &shards),
                         ((NODES + 7) / 8 + ranks - 1) / ranks);
        assert_ok(rh_loader_destroy(&loader));
    }
    record_merge(&shards, rh_world_comm(rh_graph_world(graph)));
    assert_records_equal(&whole, &shards);
    rh_loader *loader = NULL;
    assert_fails(rh_loader_create(graph, &self.options, &loader), RH_ERR_ARGUMENT, "shard 4 of 4");
}

START_TEST(shards_divide_the_global_order)
{
    test_on_graph(&(test_setup){0}, path, shard, NULL);
}
END_TEST

static void write_graph(void)
{
    plain = plain_graph_create(PLAIN_RANDOM, NODES, 2000, 1);
    path = write_plain(plain, 3);
}

static void free_graph(void)
{
    plain_graph_destroy(plain);
}

static void add_tests(TCase *tests)
{
    tcase_add_unchecked_fixture(tests, write_graph, free_graph);
    tcase_add_test(tests, batches_come_from_the_callers_allocator);
    tcase_add_test(tests, rows_that_the_caller_caches_are_left_out);
    tcase_add_test(tests, shards_divide_the_global_order);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add_tests);
}
