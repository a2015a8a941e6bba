#include "sample/sampler.h"

#include <stdlib.h>

#include "sample/collate.h"
#include "sample/remote.h"

/* Beyond this, more threads mostly wait for the steps that one does alone. */
enum { MAX_DEFAULT_THREADS = 8 };

struct rh_sampler {
    rh_graph *graph;
    rh_i_plan plan;
    rh_i_omitted *omitted; /* By node type. */
    rh_i_finalizer finalizer;
    rh_i_thread_pool *copiers; /* The second stage's threads. */
    rh_i_collator collator;    /* The second stage for whole graphs. */

    /* The first stage's alone. */
    rh_i_structure structure;
    rh_i_remote remote;
    rh_i_time_extent time_extent;
};

static int thread_count(const rh_i_plan *plan)
{
    const rh_world *world = plan->graph->world;
    if (plan->options.threads > 0)
        return plan->options.threads;
    if (!rh_i_world_has_threads(world))
        return 1;
    return (int)rh_i_min((size_t)rh_i_world_cores(world), MAX_DEFAULT_THREADS);
}

static rh_status set_up(rh_graph *graph, const rh_sampler_options *options,
                        const rh_allocator *allocator, rh_sampler **out)
{
    rh_sampler *sampler = *out = rh_i_alloc(1, sizeof *sampler);
    if (!sampler)
        return RH_ERR_NOMEM;
    rh_i_graph_retain(graph);
    sampler->graph = graph;
    rh_status status = rh_i_plan_make(graph, options, &sampler->plan);
    if (status != RH_OK)
        return status;
    sampler->omitted = rh_i_alloc((size_t)graph->schema->node_type_count, sizeof *sampler->omitted);
    if (!sampler->omitted)
        return RH_ERR_NOMEM;
    int threads = thread_count(&sampler->plan);
    status = rh_i_thread_pool_create(threads, &sampler->copiers);
    bool here = sampler->plan.options.sample_on == RH_SAMPLE_ON_COMPUTE;
    if (status == RH_OK)
        status =
            rh_i_structure_init(&sampler->structure, &sampler->plan, allocator, here ? threads : 1);
    if (status == RH_OK && !here)
        status = rh_i_remote_init(&sampler->remote, &sampler->structure, options);
    return status;
}

static rh_status prepare(rh_sampler *sampler, rh_i_channel *channel)
{
    rh_i_signature signature = {"rh_sampler_create", NULL, sampler->plan.digest};
    rh_status status = rh_i_structure_prepare(&sampler->structure, channel);
    if (status == RH_OK && sampler->remote.plan)
        status = rh_i_remote_prepare(&sampler->remote, channel);
    if (status == RH_OK)
        status = rh_i_degrees_prepare(&sampler->plan, channel);
    if (status == RH_OK)
        status = rh_i_time_extent_measure(&sampler->plan, channel, &sampler->time_extent);
    if (status == RH_OK && sampler->plan.options.whole_graphs)
        status = rh_i_collator_prepare(&sampler->collator, &sampler->plan, channel);
    return rh_i_exchange_agree(channel, signature, status);
}

rh_status rh_i_sampler_create(rh_graph *graph, const rh_sampler_options *options,
                              const rh_allocator *allocator, rh_i_channel *channel,
                              rh_status status, rh_sampler **out)
{
    rh_sampler *sampler = NULL;
    if (status == RH_OK)
        status = set_up(graph, options, allocator, &sampler);
    if (rh_i_channel_is_collective(channel))
        status = rh_i_agree_on(channel, "rh_sampler_create",
                               status == RH_OK ? sampler->plan.settings.data : "", status);
    if (status == RH_OK)
        status = prepare(sampler, channel);
    if (status != RH_OK)
        rh_sampler_destroy(&sampler);
    *out = sampler;
    return status;
}

static void end_with_world(void *object)
{
    rh_sampler *sampler = object;
    rh_sampler_destroy(&sampler);
}

rh_status rh_sampler_create(rh_graph *graph, const rh_sampler_options *options, rh_sampler **out)
{
    rh_sampler *sampler = NULL;
    if (out)
        *out = NULL;
    if (!graph)
        return rh_i_fail(RH_ERR_ARGUMENT, "rh_sampler_create: graph is NULL");
    RH_I_LOCK_EXCHANGE(graph->world);
    rh_status status = rh_i_world_check(graph->world);
    if (!out)
        status = rh_i_fail(RH_ERR_ARGUMENT, "rh_sampler_create: out is NULL");
    status = rh_i_sampler_create(graph, options, NULL, rh_i_world_channel(graph->world), status,
                                 &sampler);
    if (status != RH_OK)
        return status;
    sampler->finalizer = (rh_i_finalizer){.destroy = end_with_world, .object = sampler};
    rh_i_world_attach(graph->world, &sampler->finalizer);
    *out = sampler;
    return RH_OK;
}

void rh_sampler_destroy(rh_sampler **sampler)
{
    if (!sampler || !*sampler)
        return;
    rh_sampler *self = *sampler;
    rh_i_world_detach(self->graph->world, &self->finalizer);
    rh_i_remote_free(&self->remote);
    rh_i_structure_free(&self->structure);
    rh_i_collator_free(&self->collator);
    rh_i_thread_pool_destroy(&self->copiers);
    for (int type = 0; self->omitted && type < self->graph->schema->node_type_count; type++) {
        rh_i_buffer_free(&self->omitted[type].ids);
        free(self->omitted[type].bits);
    }
    free(self->omitted);
    rh_i_plan_free(&self->plan);
    rh_i_graph_release(self->graph);
    free(self);
    *sampler = NULL;
}

const rh_i_plan *rh_i_sampler_plan(const rh_sampler *sampler)
{
    return &sampler->plan;
}

const rh_i_collator *rh_i_sampler_collator(const rh_sampler *sampler)
{
    return &sampler->collator;
}

rh_i_omitted *rh_i_sampler_omitted(rh_sampler *sampler)
{
    return sampler->omitted;
}

bool rh_i_sampler_exchanges(const rh_sampler *sampler)
{
    return rh_i_structure_exchanges(&sampler->structure);
}

rh_status rh_i_sample_structure(rh_sampler *sampler, rh_i_channel *channel, const rh_seeds *given,
                                uint64_t key, rh_status status, rh_batch **out)
{
    rh_seeds seeds;
    if (status == RH_OK)
        status = rh_i_seeds_read(&sampler->plan, given, &seeds);
    if (status == RH_OK)
        rh_i_time_extent_check(&sampler->time_extent, &sampler->plan, &seeds);
    if (sampler->remote.plan)
        return rh_i_remote_sample(&sampler->remote, channel, &seeds, key, status, out);
    return rh_i_structure_sample(&sampler->structure, channel, &seeds, key, status, out);
}

static rh_status list_fetches(const rh_i_plan *plan, rh_batch *batch, rh_i_lookup *lookup)
{
    rh_fetch *fetches = rh_i_buffer_reset(&batch->fetches, 2 * plan->attr_count, sizeof *fetches);
    if (!fetches)
        return RH_ERR_NOMEM;
    lookup->fetches = fetches;
    for (size_t i = 0; i < plan->attr_count; i++) {
        const rh_attr_info *attr = &plan->attrs[i]->info;
        const rh_i_batch_type *type = &batch->types[attr->type->index];
        const rh_i_buffer *ids = attr->type->kind == RH_NODE ? &type->ids : &type->addresses;
        size_t count = rh_i_batch_count(type);
        if (type->nodes.fetched && plan->attrs[i]->index >= 0) {
            ids = &type->fetched_ids;
            count = (size_t)type->nodes.fetched_count;
        }
        void *rows = rh_i_buffer_reset(&batch->rows[i], count, attr->row_bytes);
        if (!rows)
            return RH_ERR_NOMEM;
        fetches[lookup->count++] = (rh_fetch){plan->attrs[i], rh_i_int64s(ids), count, rows};
        if (plan->mirror_attrs[i])
            fetches[lookup->count++] =
                (rh_fetch){plan->mirror_attrs[i], rh_i_int64s(&type->mirrored), count, rows};
    }
    return RH_OK;
}

rh_status rh_i_sample_fetch(rh_sampler *sampler, rh_i_channel *channel,
                            const struct rh_i_cache *cache, rh_status status, rh_batch *batch)
{
    if (sampler->plan.options.whole_graphs)
        return rh_i_collate(&sampler->collator, channel, status, batch);
    rh_i_lookup lookup = {.graph = sampler->graph,
                          .call = "rh_sample",
                          .cache = cache,
                          .thread_pool = sampler->copiers,
                          .edges_by_address = true,
                          .distinct = !sampler->plan.options.disjoint};
    if (status == RH_OK)
        status = rh_i_failure_raise(&batch->failure);
    if (status == RH_OK)
        status = rh_i_check_batch_size(&sampler->plan, batch);
    if (sampler->plan.options.degrees)
        status = rh_i_degrees_fetch(&sampler->plan, channel, status, batch);
    for (int type = 0; status == RH_OK && type < sampler->graph->schema->node_type_count; type++)
        status = rh_i_omitted_filter(&sampler->omitted[type], &batch->types[type]);
    if (status == RH_OK)
        status = list_fetches(&sampler->plan, batch, &lookup);
    status = rh_i_lookup_run(channel, &lookup, status);
    if (status == RH_OK)
        rh_i_count(sampler->graph->world, RH_COUNTER_BATCHES, 1);
    return status;
}

rh_status rh_sample(rh_sampler *sampler, const rh_seeds *seeds, uint64_t key, rh_batch **out)
{
    rh_batch *batch = NULL;
    if (out)
        *out = NULL;
    if (!sampler)
        return rh_i_fail(RH_ERR_ARGUMENT, "rh_sample: sampler is NULL");
    RH_I_LOCK_EXCHANGE(sampler->graph->world);
    rh_i_channel *channel = rh_i_world_channel(sampler->graph->world);
    rh_status status =
        seeds && out ? RH_OK
                     : rh_i_fail(RH_ERR_ARGUMENT, "rh_sample: %s is NULL", out ? "seeds" : "out");
    status = rh_i_sample_structure(sampler, channel, seeds, key, status, &batch);
    if (status == RH_OK || !rh_i_sampler_exchanges(sampler))
        status = rh_i_sample_fetch(sampler, channel, NULL, status, batch);
    if (status == RH_OK)
        *out = batch;
    else
        rh_batch_release(&batch);
    return status;
}
