#include "sample/recipe.h"

#include <stdio.h>

void recipe_init(recipe *r, size_t hops, int64_t fanout)
{
    memset(r, 0, sizeof *r);
    rh_sampler_options_init(&r->options, sizeof r->options);
    rh_seeds_init(&r->seeds, sizeof r->seeds);
    for (size_t hop = 0; hop < hops; hop++)
        r->fanout[hop] = fanout;
    r->options.fanout = r->fanout;
    r->options.hops = hops;
    r->options.attrs = r->attrs;
    r->seeds.ids = r->ids;
}

void recipe_add_node(recipe *r, rh_id id)
{
    r->ids[r->seeds.count++] = id;
}

void recipe_add_link(recipe *r, rh_id source, rh_id target)
{
    r->options.seed_kind = RH_EDGE;
    r->seeds.targets = r->targets;
    r->targets[r->seeds.count] = target;
    recipe_add_node(r, source);
}

void recipe_add_attr(recipe *r, rh_graph *graph, const char *name)
{
    assert_ok(rh_graph_find_attr(graph, name, &r->attrs[r->options.attr_count++]));
}

void recipe_set_time(recipe *r, int64_t time)
{
    r->seeds.times = r->times;
    r->seeds.time_dtype = RH_INT64;
    for (size_t i = 0; i < r->seeds.count; i++)
        memcpy(&r->times[i], &time, sizeof time);
}

rh_status recipe_try(rh_graph *graph, const recipe *r, rh_batch **out)
{
    rh_sampler *sampler = NULL;
    rh_status status = rh_sampler_create(graph, &r->options, &sampler);
    if (status == RH_OK)
        status = rh_sample(sampler, &r->seeds, r->key, out);
    rh_sampler_destroy(&sampler);
    return status;
}

rh_batch *recipe_sample(rh_graph *graph, const recipe *r)
{
    rh_batch *batch = NULL;
    assert_ok(recipe_try(graph, r, &batch));
    return batch;
}

const rh_batch_nodes *nodes_of(const rh_batch *batch, const char *type)
{
    const rh_batch_nodes *nodes = NULL;
    assert_ok(rh_batch_get_nodes(batch, type, &nodes));
    return nodes;
}

const rh_batch_edges *edges_of(const rh_batch *batch, const char *type)
{
    const rh_batch_edges *edges = NULL;
    assert_ok(rh_batch_get_edges(batch, type, &edges));
    return edges;
}

rh_partition *start_partition(int parts, const char *method)
{
    if (test_rank() != 0)
        return NULL;
    char number[16];
    snprintf(number, sizeof number, "%d", parts);
    rh_partition *job = NULL;
    assert_ok(rh_partition_create(&job));
    assert_ok(rh_partition_set(job, "parts", number));
    assert_ok(rh_partition_set(job, "method", method));
    return job;
}

void finish_partition(rh_partition *job, const char *path)
{
    if (job)
        assert_ok(rh_partition_run(job, path, NULL, NULL));
    rh_partition_destroy(&job);
    test_barrier();
}

const char *write_arrays(const char *name, const named_array *arrays, int parts)
{
    const char *path = test_path("%s", name);
    rh_partition *job = start_partition(parts, "range");
    for (const named_array *array = arrays; job && array->name; array++) {
        int64_t shape[] = {2, array->count};
        if (strstr(array->name, "split-train-edges"))
            assert_ok(rh_partition_set(job, "link-splits", NULL));
        bool pairs = strstr(array->name, "edge_index") != NULL;
        assert_ok(rh_partition_add_array(job, array->name, array->dtype, pairs ? 2 : 1,
                                         pairs ? shape : shape + 1, array->data));
    }
    finish_partition(job, path);
    return path;
}

void on_both_transports(const char *path, void (*body)(rh_graph *graph, void *user), void *user)
{
    test_on_graph(&(test_setup){.layout = LAYOUT_COLLECTIVE}, path, body, user);
    test_on_graph(&(test_setup){.layout = test_size() > 1 ? LAYOUT_STORAGE : LAYOUT_THREADS}, path,
                  body, user);
}
