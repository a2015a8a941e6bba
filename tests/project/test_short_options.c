/* A program built against an earlier release passes shorter structs. The library must not touch
 * what lies past their end, and must take the defaults for the fields that they lack. */
#include <sys/mman.h>
#include <unistd.h>

#include "support/harness.h"
#include "support/plain_graph.h"

enum { NODES = 3000, EDGES = 9000, DEFAULT_BATCH = 1024 };

/* So many bytes, after which any access faults. */
static void *before_a_wall(size_t bytes)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(pages, MAP_FAILED);
    ck_assert_int_eq(mprotect(pages + page, page, PROT_NONE), 0);
    return pages + page - bytes;
}

/* Declare a struct as it was before field was added. */
#define ENDING_BEFORE(field, type, name)                                                           \
    type *const name = before_a_wall(offsetof(type, field));                                       \
    type##_init(name, offsetof(type, field))

static rh_graph *open_graph(rh_world **world)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, NODES, EDGES, 1);
    plain_graph_write(plain, test_path("graph"), 2, "random");
    plain_graph_destroy(plain);

    ENDING_BEFORE(open_timeout, rh_world_options, world_options);
    world_options->timeout = 77;
    assert_ok(rh_world_create(MPI_COMM_WORLD, world_options, world));
    ENDING_BEFORE(load, rh_graph_options, graph_options);
    rh_graph *graph = NULL;
    assert_ok(rh_graph_open(*world, test_path("graph"), graph_options, &graph));
    return graph;
}

static const rh_sampler_options *one_hop(void)
{
    static const int64_t fanout[] = {2};
    ENDING_BEFORE(type_fanouts, rh_sampler_options, options);
    options->fanout = fanout;
    options->hops = 1;
    return options;
}

START_TEST(a_world_keeps_the_given_fields_and_defaults_the_rest)
{
    rh_world *world = NULL;
    open_graph(&world);
    ck_assert_double_eq(rh_world_timeout(world, RH_TIMEOUT_WAIT), 77);
    ck_assert_double_eq(rh_world_timeout(world, RH_TIMEOUT_OPEN), 3600);
    ck_assert_double_eq(rh_world_timeout(world, RH_TIMEOUT_CALL), 300);
    assert_ok(rh_world_destroy(&world));
}
END_TEST

START_TEST(a_sampler_takes_short_options_and_seeds)
{
    rh_world *world = NULL;
    rh_sampler *sampler = NULL;
    assert_ok(rh_sampler_create(open_graph(&world), one_hop(), &sampler));
    const rh_id ids[] = {7, 3};
    ENDING_BEFORE(targets, rh_seeds, seeds);
    seeds->ids = ids;
    seeds->count = 2;
    rh_batch *batch = NULL;
    const rh_batch_nodes *nodes = NULL;
    assert_ok(rh_sample(sampler, seeds, 0, &batch));
    assert_ok(rh_batch_get_nodes(batch, NULL, &nodes));
    ck_assert_mem_eq(nodes->n_id, ids, sizeof ids);
    ck_assert_int_eq(rh_batch_describe(batch)->hops, 1);
    rh_batch_release(&batch);
    assert_ok(rh_world_destroy(&world));
}
END_TEST

START_TEST(a_loader_defaults_its_batch_size)
{
    ENDING_BEFORE(seeds, rh_loader_options, options);
    options->sampler = one_hop();
    rh_world *world = NULL;
    rh_loader *loader = NULL;
    rh_batch *batch = NULL;
    assert_ok(rh_loader_create(open_graph(&world), options, &loader));
    assert_ok(rh_loader_start(loader, 0, 0));
    assert_ok(rh_loader_next(loader, &batch));
    ck_assert_int_eq(rh_batch_describe(batch)->seed_count, DEFAULT_BATCH);
    rh_batch_release(&batch);
    assert_ok(rh_world_destroy(&world));
}
END_TEST

START_TEST(a_later_release_s_field_is_refused_only_when_set)
{
    struct {
        rh_world_options known;
        int64_t later;
    } options;
    rh_world *world = NULL;
    rh_world_options_init(&options.known, sizeof options);
    assert_ok(rh_world_create(MPI_COMM_WORLD, &options.known, &world));
    assert_ok(rh_world_destroy(&world));
    options.later = 1;
    assert_fails(rh_world_create(MPI_COMM_WORLD, &options.known, &world), RH_ERR_UNSUPPORTED,
                 "rh_world_options");
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_test(tests, a_world_keeps_the_given_fields_and_defaults_the_rest);
    tcase_add_test(tests, a_sampler_takes_short_options_and_seeds);
    tcase_add_test(tests, a_loader_defaults_its_batch_size);
    tcase_add_test(tests, a_later_release_s_field_is_refused_only_when_set);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "2", add);
}
