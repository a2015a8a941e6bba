/* Batches recorded from PyG, compared in all that is not incidental. */
#include <glob.h>
#include <jansson.h>
#include <stdlib.h>

#include "sample/reference.h"

enum { TUPLE = 5, RECORDED_CASES = 70, DEFECTS = 3 };

/* One side's account of a batch. Lists are by type index. */
typedef struct account {
    list n_id[PLAIN_MAX_TYPES], batch[PLAIN_MAX_TYPES], num_sampled[PLAIN_MAX_TYPES];
    list sources[PLAIN_MAX_TYPES], targets[PLAIN_MAX_TYPES], e_id[PLAIN_MAX_TYPES];
} account;

static list list_of(const int64_t *values, int64_t count)
{
    list all = {0};
    for (int64_t i = 0; values && i < count; i++)
        list_add(&all, values[i]);
    return all;
}

static size_t read_numbers(const json_t *array, int64_t *out)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        out[i] = json_integer_value(json_array_get(array, i));
    return json_array_size(array);
}

static list list_from(const json_t *array)
{
    list all = {.at = calloc(json_array_size(array) + 1, sizeof *all.at)};
    all.count = all.room = read_numbers(array, all.at);
    return all;
}

static const json_t *field(const json_t *file, const char *name, const rh_type_info *type)
{
    const json_t *value = json_object_get(file, name);
    return json_is_object(value) ? json_object_get(value, type->name) : value;
}

static account recorded(const json_t *file, const rh_schema *schema)
{
    account out = {0};
    const rh_type_info *type = NULL;
    for (int i = 0; (type = rh_schema_type(schema, i)); i++) {
        if (type->kind == RH_NODE) {
            out.n_id[i] = list_from(field(file, "n_id", type));
            out.batch[i] = list_from(field(file, "batch", type));
            out.num_sampled[i] = list_from(field(file, "num_sampled_nodes", type));
        } else {
            out.sources[i] = list_from(json_array_get(field(file, "edge_index", type), 0));
            out.targets[i] = list_from(json_array_get(field(file, "edge_index", type), 1));
            out.e_id[i] = list_from(field(file, "e_id", type));
            out.num_sampled[i] = list_from(field(file, "num_sampled_edges", type));
        }
    }
    return out;
}

static account sampled(const rh_batch *batch, const rh_schema *schema)
{
    account out = {0};
    int hops = rh_batch_describe(batch)->hops;
    const rh_type_info *type = NULL;
    for (int i = 0; (type = rh_schema_type(schema, i)); i++) {
        if (type->kind == RH_NODE) {
            const rh_batch_nodes *nodes = nodes_of(batch, type->name);
            out.n_id[i] = list_of(nodes->n_id, nodes->count);
            out.batch[i] = list_of(nodes->batch, nodes->count);
            out.num_sampled[i] = list_of(nodes->num_sampled, hops + 1);
        } else {
            const rh_batch_edges *edges = edges_of(batch, type->name);
            out.sources[i] = list_of(edges->edge_index, edges->count);
            out.targets[i] = list_of(edges->edge_index + edges->count, edges->count);
            out.e_id[i] = list_of(edges->e_id, edges->count);
            out.num_sampled[i] = list_of(edges->num_sampled, hops);
        }
    }
    return out;
}

static void free_account(account *side)
{
    for (int i = 0; i < PLAIN_MAX_TYPES; i++) {
        list *lists[] = {side->n_id,    side->batch,   side->num_sampled,
                         side->sources, side->targets, side->e_id};
        for (size_t j = 0; j < sizeof lists / sizeof *lists; j++)
            free(lists[j][i].at);
    }
}

static int compare_tuples(const void *a, const void *b)
{
    return memcmp(a, b, TUPLE * sizeof(int64_t));
}

static int64_t tree_at(const list *batch, int64_t node)
{
    return batch->count > 0 ? batch->at[node] : -1;
}

/* Sorted tuples: hop, batch and id, and if wanted an edge's two ends. */
static list tuples_of(const account *side, const rh_type_info *type, bool with_ends)
{
    list all = {0};
    const list *counts = &side->num_sampled[type->index];
    int64_t item = 0;
    for (size_t hop = 0; hop < counts->count; hop++) {
        for (int64_t end = item + counts->at[hop]; item < end; item++) {
            bool node = type->kind == RH_NODE;
            int64_t source = node ? 0 : side->sources[type->index].at[item];
            int64_t target = node ? item : side->targets[type->index].at[item];
            list_add(&all, (int64_t)hop);
            list_add(&all, tree_at(&side->batch[node ? type->index : type->target], target));
            list_add(&all, (node ? side->n_id : side->e_id)[type->index].at[item]);
            list_add(&all, !node && with_ends ? side->n_id[type->source].at[source] : 0);
            list_add(&all, !node && with_ends ? side->n_id[type->target].at[target] : 0);
        }
    }
    ck_assert_uint_eq((size_t)item, side->n_id[type->index].count + side->e_id[type->index].count);
    if (item > 0)
        qsort(all.at, (size_t)item, TUPLE * sizeof *all.at, compare_tuples);
    return all;
}

static bool are_equal(list a, list b)
{
    return a.count == b.count && (a.count == 0 || memcmp(a.at, b.at, a.count * sizeof *a.at) == 0);
}

static void check_true_ends(rh_graph *graph, const account *ours, const rh_type_info *type)
{
    const list *e_id = &ours->e_id[type->index];
    rh_id *ends = calloc(2 * e_id->count + 1, sizeof *ends);
    assert_ok(
        rh_graph_edge_ends(graph, type->name, e_id->at, e_id->count, ends, ends + e_id->count));
    size_t wrong = 0;
    for (size_t i = 0; i < e_id->count; i++)
        wrong +=
            ends[i] != ours->n_id[type->source].at[ours->sources[type->index].at[i]] ||
            ends[e_id->count + i] != ours->n_id[type->target].at[ours->targets[type->index].at[i]];
    ck_assert_uint_eq(wrong, 0);
    free(ends);
}

static void check_seeds(const rh_batch *batch, const account *ours, const rh_schema *schema,
                        const recipe *r)
{
    const rh_type_info *type = NULL;
    assert_ok(rh_schema_find_type(schema, r->options.seed_kind, r->options.seed_type, &type));
    const rh_batch_links *links = rh_batch_describe(batch)->links;
    for (size_t i = 0; i < r->seeds.count; i++) {
        if (type->kind == RH_NODE) {
            ck_assert_int_eq(ours->n_id[type->index].at[i], r->ids[i]);
            continue;
        }
        const int64_t *ends = links->edge_label_index + i;
        ck_assert_int_eq(ours->n_id[type->source].at[ends[0]], r->ids[i]);
        ck_assert_int_eq(ours->n_id[type->target].at[ends[links->count]], r->targets[i]);
    }
}

static bool says(const json_t *object, const char *name, const char *text)
{
    const char *value = json_string_value(json_object_get(object, name));
    return value && strcmp(value, text) == 0;
}

static void read_fanouts(json_t *given, recipe *r)
{
    static rh_fanout fanouts[PLAIN_MAX_TYPES];
    static int64_t counts[PLAIN_MAX_TYPES][MAX_HOPS];
    r->options.hops = read_numbers(given, r->fanout);
    r->options.type_fanouts = fanouts;
    for (void *at = json_object_iter(given); at; at = json_object_iter_next(given, at)) {
        size_t i = r->options.type_fanout_count++;
        size_t hops = read_numbers(json_object_iter_value(at), counts[i]);
        fanouts[i] = (rh_fanout){json_object_iter_key(at), counts[i], hops};
    }
}

static void read_recipe(const json_t *file, recipe *r)
{
    static int64_t times[MAX_SEEDS];
    const json_t *settings = json_object_get(file, "settings");
    recipe_init(r, 0, 0);
    read_fanouts(json_object_get(settings, "num_neighbors"), r);
    r->options.disjoint = json_is_true(json_object_get(settings, "disjoint"));
    r->options.seed_type = json_string_value(json_object_get(file, "seed_type"));
    if (says(settings, "time_level", "node") || says(settings, "time_level", "edge"))
        r->options.time_attr = says(settings, "time_level", "node") ? "node_time" : "edge_time";
    if (says(settings, "temporal_strategy", "last"))
        r->options.temporal = RH_TEMPORAL_LAST;
    if (read_numbers(json_object_get(file, "seed_time"), times) > 0)
        r->seeds.times = times;

    const json_t *seeds = json_object_get(file, "seeds");
    bool links = says(settings, "loader", "LinkNeighborLoader");
    r->seeds.count = read_numbers(links ? json_array_get(seeds, 0) : seeds, r->ids);
    if (links) {
        read_numbers(json_array_get(seeds, 1), r->targets);
        r->seeds.targets = r->targets;
        r->options.seed_kind = RH_EDGE;
    }
}

/* In PyG's defective batches, only the edges' ends are wrong. */
static void check_case(rh_graph *graph, const char *path, const json_t *file)
{
    static recipe r;
    read_recipe(file, &r);
    bool defective = strstr(path, "pyg-defects") != NULL;
    const rh_schema *schema = rh_graph_schema(graph);
    rh_batch *batch = recipe_sample(graph, &r);
    account ours = sampled(batch, schema);
    account theirs = recorded(file, schema);
    check_seeds(batch, &ours, schema, &r);
    const rh_type_info *type = NULL;
    for (int i = 0; (type = rh_schema_type(schema, i)); i++) {
        list got = tuples_of(&ours, type, !defective);
        list wanted = tuples_of(&theirs, type, !defective);
        ck_assert_msg(are_equal(ours.num_sampled[i], theirs.num_sampled[i]) &&
                          are_equal(got, wanted),
                      "%s differs in %s", path, type->name);
        if (defective && type->kind == RH_EDGE)
            check_true_ends(graph, &ours, type);
        free(got.at);
        free(wanted.at);
    }
    free_account(&ours);
    free_account(&theirs);
    rh_batch_release(&batch);
}

typedef struct survey {
    const char *graph;
    glob_t paths;
    size_t checked;
} survey;

static void check_cases(rh_graph *graph, void *user)
{
    survey *all = user;
    for (size_t i = 0; i < all->paths.gl_pathc; i++) {
        json_t *file = json_load_file(all->paths.gl_pathv[i], 0, NULL);
        ck_assert_ptr_nonnull(file);
        if (says(file, "graph", all->graph)) {
            check_case(graph, all->paths.gl_pathv[i], file);
            all->checked++;
        }
        json_decref(file);
    }
}

static const char *write_real(const char *input, const char *name)
{
    const char *source = test_data_path("%s", input);
    const char *path = test_path("%s", name);
    rh_partition *job = start_partition(4, "random");
    if (job)
        assert_ok(rh_partition_add_path(job, source));
    finish_partition(job, path);
    return path;
}

START_TEST(batches_match_those_of_pyg)
{
    static const char *const graphs[][3] = {
        {"cora/edge_index.npy", "cora", "cora"},
        {"pyg-partitions/homo.npz", "pyg-partitions/homo.npz", "homo"},
        {"pyg-partitions/hetero.npz", "pyg-partitions/hetero.npz", "hetero"}};
    survey all = {0};
    ck_assert_int_eq(glob(test_data_path("pyg-expected/*.json"), 0, NULL, &all.paths), 0);
    ck_assert_int_eq(glob(test_data_path("pyg-expected/*/*.json"), GLOB_APPEND, NULL, &all.paths),
                     0);
    for (size_t i = 0; i < sizeof graphs / sizeof *graphs; i++) {
        all.graph = graphs[i][0];
        on_both_transports(write_real(graphs[i][1], graphs[i][2]), check_cases, &all);
    }
    bool stores = test_rank() < test_size() / 2;
    ck_assert_uint_eq(all.checked, (size_t)(stores ? 1 : 2) * (RECORDED_CASES + DEFECTS));
    globfree(&all.paths);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, batches_match_those_of_pyg);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "1 2 3 4", add_tests);
}
