#include "support/plain_graph.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "util/random.h"

typedef struct attr_recipe {
    const char *name;
    rh_dtype dtype;
    int64_t shape[2]; /* Of a row; 0 ends it. */
    uint64_t values;  /* Elements are drawn below this, and multiplied by step. */
    double step;
} attr_recipe;

static const attr_recipe node_recipes[] = {
    {"x", RH_FLOAT32, {5}, 1 << 20, 0x1p-10}, {"y", RH_INT64, {0}, 7, 1},
    {"big", RH_INT64, {0}, 1 << 20, 2},       {"cube", RH_UINT8, {2, 3}, 256, 1},
    {"half", RH_FLOAT16, {3}, 2048, 0.25},    {"flag", RH_BOOL, {0}, 2, 1},
    {"time", RH_INT64, {0}, 20, 1},           {"score", RH_FLOAT32, {0}, 5, 0.75},
};

static const attr_recipe edge_recipes[] = {
    {"edge_attr", RH_FLOAT32, {2}, 1 << 20, 0x1p-10},
    {"edge_label", RH_INT32, {0}, 5, 1},
    {"edge_mask", RH_BOOL, {0}, 2, 1},
    {"edge_time", RH_INT64, {0}, 20, 1},
    {"edge_when", RH_FLOAT64, {0}, 40, 0.5},
    {"edge_weight", RH_FLOAT32, {0}, 5, 0.75},
};

static void *zeros(int64_t count, size_t size)
{
    void *memory = calloc((size_t)count + 1, size);
    if (!memory)
        abort();
    return memory;
}

static int64_t below(rh_i_random *random, int64_t bound)
{
    return (int64_t)rh_i_random_below(random, (uint64_t)bound);
}

static void add_attr(plain_type *type, const attr_recipe *recipe, rh_i_random *random)
{
    plain_attr *attr = &type->attrs[type->attr_count++];
    *attr = (plain_attr){.name = recipe->name, .dtype = recipe->dtype, .ndim = 1};
    attr->shape[0] = type->count;
    int64_t width = 1;
    for (int axis = 0; axis < 2 && recipe->shape[axis] > 0; axis++)
        width *= attr->shape[attr->ndim++] = recipe->shape[axis];
    attr->row_bytes = (size_t)width * rh_dtype_size(attr->dtype);
    attr->rows = zeros(type->count, attr->row_bytes);

    int64_t count = type->count * width;
    double *values = zeros(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (double)rh_i_random_below(random, recipe->values) * recipe->step;
    assert_ok(rh_dtype_convert(RH_FLOAT64, values, (size_t)count, attr->dtype, attr->rows));
    free(values);
    for (int64_t i = 0; i < count && strcmp(attr->name, "big") == 0; i++)
        ((int64_t *)attr->rows)[i] += (INT64_C(1) << 53) + 1;
}

static void add_set(plain_type *type, const char *name, int64_t count, rh_i_random *random)
{
    rh_id *ids = zeros(type->count, sizeof *ids);
    for (rh_id id = 0; id < type->count; id++) {
        int64_t other = below(random, id + 1);
        ids[id] = ids[other];
        ids[other] = id;
    }
    type->sets[type->set_count++] = (plain_set){name, count, ids};
}

static int add_nodes(plain_graph *graph, const char *name, int64_t count, bool rich,
                     rh_i_random *random)
{
    plain_type *type = &graph->types[graph->type_count++];
    *type = (plain_type){.name = name, .kind = RH_NODE, .count = count, .source = -1, .target = -1};
    for (size_t i = 0; i < (rich ? RH_I_COUNT_OF(node_recipes) : 1); i++)
        add_attr(type, &node_recipes[i], random);
    if (rich) {
        add_set(type, "train", (count + 1) / 2, random);
        add_set(type, "val", (count + 4) / 5, random);
    }
    return graph->node_type_count++;
}

static plain_type *add_edges(plain_graph *graph, const char *name, int source, int target,
                             int64_t count, rh_i_random *random)
{
    plain_type *type = &graph->types[graph->type_count++];
    *type = (plain_type){
        .name = name, .kind = RH_EDGE, .count = count, .source = source, .target = target};
    type->sources = zeros(2 * count, sizeof(rh_id)); /* Both rows of an edge_index. */
    type->targets = type->sources + count;
    int64_t sources = graph->types[source].count - graph->types[source].count / 10;
    int64_t targets = graph->types[target].count - graph->types[target].count / 10;
    for (rh_id edge = 0; edge < count; edge++) {
        type->sources[edge] = below(random, sources);
        type->targets[edge] = below(random, below(random, targets) + 1);
        if (edge % 16 == 5 && source == target)
            type->sources[edge] = type->targets[edge];
        if (edge % 16 == 11) {
            rh_id twin = below(random, edge);
            type->sources[edge] = type->sources[twin];
            type->targets[edge] = type->targets[twin];
        }
    }
    return type;
}

static void add_edge_attrs(plain_type *type, rh_i_random *random)
{
    for (size_t i = 0; i < RH_I_COUNT_OF(edge_recipes); i++)
        add_attr(type, &edge_recipes[i], random);
}

static void index_in_edges(plain_type *type, int64_t nodes)
{
    type->offsets = zeros(nodes + 2, sizeof *type->offsets);
    type->in_edges = zeros(type->count, sizeof *type->in_edges);
    for (rh_id edge = 0; edge < type->count; edge++)
        type->offsets[type->targets[edge] + 2]++;
    for (rh_id node = 0; node < nodes; node++)
        type->offsets[node + 2] += type->offsets[node + 1];
    for (rh_id edge = 0; edge < type->count; edge++)
        type->in_edges[type->offsets[type->targets[edge] + 1]++] = edge;
}

static void make_homogeneous(plain_graph *graph, int64_t nodes, int64_t edges, int64_t spokes,
                             rh_i_random *random)
{
    int node = add_nodes(graph, "node", nodes, true, random);
    plain_type *type = add_edges(graph, "node__to__node", node, node, edges + spokes, random);
    for (int64_t spoke = 0; spoke < spokes; spoke++) {
        type->sources[edges + spoke] = spoke + 1;
        type->targets[edges + spoke] = 0;
    }
    add_edge_attrs(type, random);
}

static void make_heterogeneous(plain_graph *graph, int64_t nodes, int64_t edges,
                               rh_i_random *random)
{
    int user = add_nodes(graph, "user", nodes, true, random);
    int item = add_nodes(graph, "item", (nodes + 1) / 2, true, random);
    int tag = add_nodes(graph, "tag", 3, false, random);
    int none = add_nodes(graph, "none", 0, false, random);
    plain_type *buys = add_edges(graph, "user__buys__item", user, item, edges, random);
    plain_type *bought = add_edges(graph, "item__bought_by__user", item, user, edges, random);
    memcpy(bought->sources, buys->targets, (size_t)edges * sizeof(rh_id));
    memcpy(bought->targets, buys->sources, (size_t)edges * sizeof(rh_id));
    add_edge_attrs(buys, random);
    add_edge_attrs(bought, random);
    add_edge_attrs(add_edges(graph, "user__follows__user", user, user, edges, random), random);
    add_edges(graph, "tag__marks__item", tag, item, edges / 4, random);
    add_edges(graph, "item__has__none", item, none, 0, random);
}

plain_graph *plain_graph_create(plain_shape shape, int64_t nodes, int64_t edges, uint64_t seed)
{
    plain_graph *graph = zeros(1, sizeof *graph);
    rh_i_random random = {rh_i_subkey(seed, shape)};
    if (shape == PLAIN_HETERO)
        make_heterogeneous(graph, nodes, edges, &random);
    else
        make_homogeneous(graph, nodes, edges, shape == PLAIN_HUB ? nodes - 1 : 0, &random);
    for (int i = graph->node_type_count; i < graph->type_count; i++)
        index_in_edges(&graph->types[i], graph->types[graph->types[i].target].count);
    return graph;
}

void plain_graph_destroy(plain_graph *graph)
{
    for (plain_type *type = graph->types; type < graph->types + graph->type_count; type++) {
        for (int i = 0; i < type->attr_count; i++)
            free(type->attrs[i].rows);
        for (int i = 0; i < type->set_count; i++)
            free(type->sets[i].ids);
        free(type->sources);
        free(type->offsets);
        free(type->in_edges);
    }
    free(graph);
}

const plain_type *plain_graph_type(const plain_graph *graph, const char *name)
{
    for (int i = 0; i < graph->type_count; i++)
        if (strcmp(graph->types[i].name, name) == 0)
            return &graph->types[i];
    ck_abort_msg("the plain graph has no type %s", name);
    abort();
}

const plain_attr *plain_type_attr(const plain_type *type, const char *name)
{
    for (int i = 0; i < type->attr_count; i++)
        if (strcmp(type->attrs[i].name, name) == 0)
            return &type->attrs[i];
    return NULL;
}

static void add_type_to_job(rh_partition *job, const plain_type *type, bool homogeneous)
{
    char name[256];
    int start = homogeneous ? 0 : snprintf(name, sizeof name, "%s.", type->name);
    size_t room = sizeof name - (size_t)start;
    if (type->kind == RH_EDGE) {
        int64_t shape[] = {2, type->count};
        snprintf(name + start, room, "edge_index");
        assert_ok(rh_partition_add_array(job, name, RH_INT64, 2, shape, type->sources));
    }
    for (const plain_attr *attr = type->attrs; attr < type->attrs + type->attr_count; attr++) {
        snprintf(name + start, room, "%s", attr->name);
        assert_ok(
            rh_partition_add_array(job, name, attr->dtype, attr->ndim, attr->shape, attr->rows));
    }
    for (const plain_set *set = type->sets; set < type->sets + type->set_count; set++) {
        snprintf(name + start, room, "%s_idx", set->name);
        assert_ok(rh_partition_add_array(job, name, RH_INT64, 1, &set->count, set->ids));
    }
}

rh_partition *plain_graph_job(const plain_graph *graph)
{
    rh_partition *job = NULL;
    assert_ok(rh_partition_create(&job));
    for (int i = 0; i < graph->type_count; i++)
        add_type_to_job(job, &graph->types[i], graph->node_type_count == 1);
    return job;
}

void plain_graph_write(const plain_graph *graph, const char *path, int parts, const char *method)
{
    test_barrier();
    if (test_rank() == 0) {
        char number[16];
        snprintf(number, sizeof number, "%d", parts);
        rh_partition *job = plain_graph_job(graph);
        assert_ok(rh_partition_set(job, "parts", number));
        assert_ok(rh_partition_set(job, "method", method));
        assert_ok(rh_partition_set(job, "force", NULL));
        assert_ok(rh_partition_run(job, path, NULL, NULL));
        rh_partition_destroy(&job);
    }
    test_barrier();
}

rh_world *test_world_create(const test_setup *setup)
{
    rh_world_options options;
    rh_world_options_init(&options, sizeof options);
    options.timeout = options.open_timeout = setup->layout == LAYOUT_BLOCKING ? 0 : 120;
    if (setup->round_bytes > 0)
        options.round_bytes = setup->round_bytes;
    if (setup->layout == LAYOUT_THREADS)
        options.serving_threads = 2;
    if (setup->layout == LAYOUT_STORAGE) {
        options.storage_ranks = setup->storage_ranks > 0 ? setup->storage_ranks : test_size() / 2;
        if (options.storage_ranks == 0 || options.storage_ranks >= test_size())
            return NULL;
    }
    rh_world *world = NULL;
    assert_ok(rh_world_create(MPI_COMM_WORLD, &options, &world));
    return world;
}

void test_on_graph(const test_setup *setup, const char *path,
                   void (*body)(rh_graph *graph, void *user), void *user)
{
    rh_world *world = test_world_create(setup);
    if (!world)
        return;
    rh_graph_options options;
    rh_graph_options_init(&options, sizeof options);
    options.load = setup->load;
    options.share = setup->share;
    options.replicate_structure = setup->replicate_structure;
    rh_graph *graph = NULL;
    assert_ok(rh_graph_open(world, path, &options, &graph));
    if (rh_world_describe(world)->role == RH_ROLE_STORAGE)
        assert_ok(rh_world_serve(world));
    else
        body(graph, user);
    assert_ok(rh_graph_close(&graph));
    assert_ok(rh_world_destroy(&world));
}
