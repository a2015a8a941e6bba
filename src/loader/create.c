/* Creating and ending a loader. Each step of creating ends with the ranks agreeing on its status,
 * so that all go on to the next or none does. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/options.h"
#include "loader/loader.h"

/* The ways that a loader ends: destroyed, abandoned and then reclaimed, or with its world. */

/* Whether no peer's thread can be waiting for this rank, which every rank then knows. Where
 * requests are independent, that lets a client leave without the others. */
static bool may_leave_alone(const rh_loader *loader)
{
    return loader->solo ||
           (!rh_i_channel_is_collective(loader->channel) && rh_i_prefetch_is_done(loader->queue));
}

static void free_threads_and_channels(rh_loader *loader)
{
    rh_i_prefetch_destroy(&loader->queue);
    rh_i_channel_destroy(&loader->channel);
    rh_i_channel_destroy(&loader->fetch_channel);
    rh_i_channel_destroy(&loader->refresh.channel);
}

/* Join the threads. If another rank starts an epoch instead, even with bad arguments, the loader
 * lives on as it does there, and keeps its queue. */
static rh_status end(rh_loader *loader)
{
    if (!loader->queue)
        return RH_OK;
    rh_status status = rh_i_loader_pause(loader);
    if (status == RH_OK && !may_leave_alone(loader))
        status = rh_i_channel_stop(loader->channel, (rh_i_signature){.call = "rh_loader_destroy"},
                                   RH_OK);
    if (status != RH_OK && rh_world_is_active(loader->world))
        return status;
    free_threads_and_channels(loader);
    return status;
}

/* Free a loader, complete or not, that is paused and not attached. Local. */
static void loader_free(void *object)
{
    rh_loader *loader = object;
    if (!loader)
        return;
    free_threads_and_channels(loader);
    rh_i_cache_destroy(&loader->cache);
    rh_sampler_destroy(&loader->sampler);
    rh_i_packing_free(&loader->packing);
    rh_i_seed_list_free(&loader->list);
    free(loader->schedule.counts);
    rh_i_batch_list_free(&loader->schedule.listed);
    pthread_mutex_destroy(&loader->mutex);
    free(loader);
}

static void stop_with_world(void *object)
{
    rh_loader *loader = object;
    /* Another thread's call returns at the latest when the other ranks come here. */
    bool locked = pthread_mutex_lock(&loader->mutex) == 0;
    /* Ranks that try to start another epoch are refused until they too give up. */
    while (loader->queue)
        end(loader);
    if (locked)
        pthread_mutex_unlock(&loader->mutex);
}

/* Marks the members that stand for abandoned loaders. */
static void forget_abandoned(void *loader)
{
    ((rh_loader *)loader)->abandoned.object = NULL;
}

/* Have a complete loader end with its world. */
static void loader_attach(rh_loader *loader)
{
    loader->finalizer =
        (rh_i_finalizer){.stop = stop_with_world, .destroy = loader_free, .object = loader};
    loader->abandoned = (rh_i_finalizer){.destroy = forget_abandoned, .object = loader};
    rh_i_world_attach(loader->world, &loader->finalizer);
}

rh_status rh_loader_destroy(rh_loader **handle)
{
    if (!handle || !*handle)
        return RH_OK;
    rh_loader *loader = *handle;
    rh_status status = RH_OK;
    if (!loader->solo && rh_world_is_active(loader->world))
        status = rh_i_world_check(loader->world);
    if (status == RH_ERR_STATE)
        return status;
    status = end(loader);
    if (loader->queue)
        return status;

    rh_i_world_detach(loader->world, &loader->abandoned);
    rh_i_world_detach(loader->world, &loader->finalizer);
    loader_free(loader);
    *handle = NULL;
    return status;
}

void rh_loader_abandon(rh_loader **handle)
{
    if (!handle || !*handle)
        return;
    if ((*handle)->solo)
        rh_loader_destroy(handle);
    else
        rh_i_world_attach((*handle)->world, &(*handle)->abandoned);
    *handle = NULL;
}

/* Destroy the abandoned loader of a name, if every rank has one. */
static rh_status reclaim_one(rh_world *world, void **abandoned, size_t count, uint64_t name)
{
    rh_loader *found = NULL;
    for (size_t index = 0; index < count && !found; index++) {
        if (abandoned[index] && ((rh_loader *)abandoned[index])->name == name) {
            found = abandoned[index];
            abandoned[index] = NULL;
        }
    }
    rh_status status = found ? RH_OK : rh_i_fail(RH_ERR_STATE, "a loader is still in use");
    status = rh_i_agree(rh_i_world_channel(world), RH_I_CREATING, status);
    if (status == RH_OK)
        return rh_loader_destroy(&found);
    return status == RH_ERR_STATE ? RH_OK : status;
}

/* Destroy the loaders that every rank has abandoned, and agree on a name for the next one.
 * Collective on the world's channel, and an agreement on status.
 * Rank 0 broadcasts a new name, and then those of its abandoned loaders. A finaliser may abandon
 * more at any moment; those wait for the next call. */
static rh_status loader_reclaim(rh_world *world, rh_status status, uint64_t *name)
{
    size_t count = rh_i_world_finalizers(world, forget_abandoned, NULL, 0);
    void **abandoned = status == RH_OK ? rh_i_alloc(count, sizeof *abandoned) : NULL;
    rh_i_buffer names = {0};
    uint64_t *own = abandoned ? rh_i_buffer_reset(&names, 1 + count, sizeof *own) : NULL;
    if (own) {
        rh_i_world_finalizers(world, forget_abandoned, abandoned, count);
        own[0] = rh_i_hash(0, &(double){rh_i_now()}, sizeof(double));
        for (size_t index = 0; index < count; index++)
            own[1 + index] = ((const rh_loader *)abandoned[index])->name;
    } else if (status == RH_OK) {
        status = RH_ERR_NOMEM;
    }
    status = rh_i_broadcast(rh_i_world_channel(world), RH_I_CREATING, status, 0, &names);

    const uint64_t *first_ranks = (void *)names.data;
    if (status == RH_OK)
        *name = first_ranks[0];
    for (size_t index = 1; status == RH_OK && index < names.size / sizeof *name; index++)
        status = reclaim_one(world, abandoned, count, first_ranks[index]);
    free(abandoned);
    rh_i_buffer_free(&names);
    return status;
}

enum { MOST_PREFETCH = 4096, MOST_SHARDS = 4096 };

static const rh_loader_options defaults = {
    .struct_size = sizeof defaults, .batch_size = 1024, .prefetch = 2};

void rh_loader_options_init(rh_loader_options *options, size_t size)
{
    rh_i_options_init(options, size, &defaults, sizeof defaults);
}

static rh_status check_shard(const rh_loader_options *options)
{
    int index = options->shard_index, count = options->shard_count;
    if (index == 0 && count == 0)
        return RH_OK;
    if (index < 0 || index >= count || count > MOST_SHARDS)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "there is no shard %d of %d: they count from 0, and are at most %d", index,
                         count, MOST_SHARDS);
    if (options->dealing == RH_DEALING_OWN)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "shards divide one list of seeds, so dealing cannot be own");
    return RH_OK;
}

static rh_status check_options(const rh_loader_options *options)
{
    if (options->batch_size == 0)
        return rh_i_fail(RH_ERR_ARGUMENT, "batch_size must be at least 1");
    if ((unsigned)options->dealing > RH_DEALING_OWN)
        return rh_i_fail(RH_ERR_ARGUMENT, "dealing %d is unknown", (int)options->dealing);
    if (options->prefetch < 0 || options->prefetch > MOST_PREFETCH)
        return rh_i_fail(RH_ERR_ARGUMENT, "prefetch must be from 0 to %d, not %d", MOST_PREFETCH,
                         options->prefetch);
    if (options->allocator && !(options->allocator->allocate && options->allocator->release))
        return rh_i_fail(RH_ERR_ARGUMENT, "an allocator needs both allocate and release");
    return check_shard(options);
}

static rh_status check_world(const rh_world *world, const rh_loader_options *options)
{
    const rh_world_info *info = rh_world_describe(world);
    if (info->role == RH_ROLE_STORAGE)
        return rh_i_fail(RH_ERR_STATE, "a storage rank cannot create a loader");
    if (options->solo && !info->independent)
        return rh_i_fail(RH_ERR_UNSUPPORTED, "a solo loader needs independent requests: give the "
                                             "world storage ranks or serving_threads");
    return rh_i_world_check(world);
}

static const char *or_none(const char *name)
{
    return name ? name : "(none)";
}

static rh_status list_settings(const rh_i_plan *plan, const rh_loader_options *options,
                               const rh_i_seed_spec *spec, rh_i_buffer *settings)
{
    static const char *const dealings[] = {"local", "global", "own"};
    rh_status status = rh_i_buffer_print(
        settings,
        "graph: %016" PRIx64 "\n%sdealing: %s\nbatch_size: %zu\nshuffle: %d\ndrop_last: %d\n"
        "random_seed: %" PRIu64 "\ncache_bytes: %zu\nseed_set: %s\nseed_time_attr: %s\n"
        "seed_label_attr: %s\nshard: %d of %d\ncaller_cache_bytes: %zu\n",
        plan->graph->digest, plan->settings.data, dealings[options->dealing], options->batch_size,
        options->shuffle, options->drop_last, options->random_seed, options->cache_bytes,
        or_none(options->seed_set), or_none(options->seed_time_attr),
        or_none(options->seed_label_attr), options->shard_index, options->shard_count,
        options->caller_cache_bytes);
    if (status == RH_OK)
        status = rh_i_packing_describe(options, settings);
    if (status == RH_OK && spec->given && options->dealing != RH_DEALING_OWN)
        status = rh_i_buffer_print(settings, "seeds: a list of %zu with digest %016" PRIx64 "\n",
                                   spec->seeds.count, rh_i_seed_spec_digest(spec));
    return status;
}

static rh_status create_sampler(rh_loader *loader, rh_graph *graph,
                                const rh_loader_options *options)
{
    rh_sampler_options sampling;
    rh_status status = rh_i_seed_spec_sampling(graph, options, &sampling);
    if (status == RH_OK && sampling.sample_fn &&
        (options->cache_bytes || options->caller_cache_bytes))
        status = rh_i_fail(
            RH_ERR_ARGUMENT,
            "sample_fn cannot be combined with a cache, whose rows are chosen by the fan-out");
    status = rh_i_sampler_create(graph, &sampling, options->allocator, loader->channel, status,
                                 &loader->sampler);
    return rh_i_agree_after_exchange(loader->channel, RH_I_CREATING, status);
}

static rh_status read_spec(const rh_loader *loader, const rh_loader_options *options,
                           rh_i_seed_spec *spec)
{
    const rh_i_plan *plan = rh_i_sampler_plan(loader->sampler);
    rh_i_buffer settings = {0};
    rh_status status = rh_i_packing_check(options, plan->options.whole_graphs);
    if (status == RH_OK)
        status = rh_i_seed_spec_read(plan, options, spec);
    if (status == RH_OK)
        status = list_settings(plan, options, spec, &settings);
    status = rh_i_agree_on(loader->channel, RH_I_CREATING.call,
                           status == RH_OK ? settings.data : "", status);
    rh_i_buffer_free(&settings);
    if (status == RH_ERR_MISMATCH && strstr(rh_last_error(), "\"seeds: a list"))
        rh_i_set_error("%s. Pass all the seeds on every rank, and the loader splits them; or, if "
                       "each rank has its own, set dealing=\"own\" (RH_DEALING_OWN in C)",
                       rh_last_error());
    return status;
}

/* What the other ranks need to know of a rank's list. */
typedef struct summary {
    uint64_t count;
    uint64_t digest;
} summary;

static uint64_t digest_layout(const rh_loader *loader, const summary *lists)
{
    const rh_i_schedule *schedule = &loader->schedule;
    const uint64_t settings[] = {schedule->batch_size, schedule->random_seed, schedule->global,
                                 schedule->shuffle, schedule->drop_last};
    uint64_t digest =
        rh_i_hash(rh_i_sampler_plan(loader->sampler)->digest, settings, sizeof settings);
    size_t distinct = schedule->global ? 1 : (size_t)schedule->ranks;
    return rh_i_hash(digest, lists, distinct * sizeof *lists);
}

static rh_status compare_lists(rh_loader *loader)
{
    rh_i_schedule *schedule = &loader->schedule;
    summary own = {loader->list.count, rh_i_seed_list_digest(&loader->list)};
    summary *lists = rh_i_alloc((size_t)schedule->ranks, sizeof *lists);
    schedule->counts = rh_i_alloc((size_t)schedule->ranks, sizeof *schedule->counts);
    rh_status status = lists && schedule->counts ? RH_OK : RH_ERR_NOMEM;
    status = rh_i_all_gather(loader->channel, RH_I_CREATING, status, &own, sizeof own, lists);
    if (status == RH_OK) {
        for (int rank = 0; rank < schedule->ranks; rank++)
            schedule->counts[rank] = lists[schedule->global ? 0 : rank].count;
        loader->layout = digest_layout(loader, lists);
    }
    free(lists);
    return status;
}

static rh_status assign_seeds(rh_loader *loader, const rh_loader_options *options)
{
    const rh_world_info *info = rh_world_describe(loader->world);
    rh_i_schedule *schedule = &loader->schedule;
    int rank = options->solo ? 0 : info->rank;
    int ranks = options->solo ? 1 : info->size;
    *schedule =
        (rh_i_schedule){.rank = options->shard_index * ranks + rank,
                        .ranks = options->shard_count > 0 ? options->shard_count * ranks : ranks,
                        .batch_size = options->batch_size,
                        .random_seed = options->random_seed,
                        .global = options->dealing == RH_DEALING_GLOBAL,
                        .shuffle = options->shuffle,
                        .drop_last = options->drop_last};
    bool split = options->dealing == RH_DEALING_LOCAL;
    rh_i_seed_spec spec;
    rh_status status = read_spec(loader, options, &spec);
    if (status == RH_OK)
        status =
            rh_i_seed_list_fill(&loader->list, &spec, loader->channel, split ? schedule->rank : 0,
                                split ? schedule->ranks : 1, options->batch_size);
    return status == RH_OK ? compare_lists(loader) : status;
}

static rh_status create_queue(rh_loader *loader, int depth)
{
    if (depth > 0 && !rh_i_world_has_threads(loader->world)) {
        rh_i_log(loader->world, RH_LOG_WARNING,
                 "prefetching is off, because MPI was not started with MPI_THREAD_MULTIPLE");
        depth = 0;
    }
    loader->threaded = depth > 0;
    rh_i_prefetch_work work = rh_i_loader_work(loader, depth);
    rh_status status = rh_i_prefetch_create(loader->world, &work, &loader->queue);
    status = rh_i_agree(loader->channel, RH_I_CREATING, status);
    if (status != RH_OK)
        return status;
    return rh_i_refresh_init(&loader->refresh, rh_i_sampler_plan(loader->sampler), loader->channel,
                             depth);
}

static rh_status build(rh_loader *loader, rh_graph *graph, const rh_loader_options *options)
{
    rh_status status = create_sampler(loader, graph, options);
    if (status == RH_OK)
        status = assign_seeds(loader, options);
    if (status == RH_OK) {
        loader->packing = (rh_i_packing){rh_i_sampler_collator(loader->sampler), &loader->list,
                                         .schedule = &loader->schedule};
        status = rh_i_packing_init(&loader->packing, options, &loader->layout);
    }
    if (status == RH_OK && (options->cache_bytes > 0 || options->caller_cache_bytes > 0))
        status = rh_i_fill_cache(loader->sampler, &loader->list, options, loader->channel,
                                 &loader->cache);
    if (status == RH_OK && rh_i_channel_is_collective(loader->channel) &&
        rh_i_sampler_exchanges(loader->sampler))
        status = rh_i_channel_create(loader->world, false, RH_OK, &loader->fetch_channel);
    return status == RH_OK ? create_queue(loader, options->prefetch) : status;
}

rh_status rh_loader_create(rh_graph *graph, const rh_loader_options *given, rh_loader **out)
{
    if (out)
        *out = NULL;
    if (!graph)
        return rh_i_missing(__func__, "a graph");
    rh_loader_options options = defaults;
    rh_i_failure refusal;
    rh_i_failure_keep(&refusal, rh_i_options_read(given, "rh_loader_options", &options,
                                                  offsetof(rh_loader_options, reserved)));
    RH_I_LOCK_CALL(options.solo ? NULL : graph->world);
    rh_status status = check_world(graph->world, &options);
    if (status != RH_OK)
        return status;

    status = rh_i_failure_raise(&refusal);
    if (status == RH_OK)
        status = out ? check_options(&options) : rh_i_missing(__func__, "a place for its result");
    if (options.shard_count > 0)
        options.dealing = RH_DEALING_GLOBAL;
    rh_loader *loader = status == RH_OK ? rh_i_alloc(1, sizeof *loader) : NULL;
    if (status == RH_OK && !loader)
        status = RH_ERR_NOMEM;
    uint64_t name = 0;
    if (!options.solo)
        status = loader_reclaim(graph->world, status, &name);
    if (status == RH_OK) {
        *loader = (rh_loader){
            .world = graph->world, .solo = options.solo, .dealing = options.dealing, .name = name};
        pthread_mutexattr_t kind;
        pthread_mutexattr_init(&kind);
        pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK);
        pthread_mutex_init(&loader->mutex, &kind);
        pthread_mutexattr_destroy(&kind);
        status = rh_i_channel_create(graph->world, options.solo, RH_OK, &loader->channel);
    }
    if (status == RH_OK)
        status = build(loader, graph, &options);
    if (status != RH_OK || !out) {
        loader_free(loader);
        return status;
    }
    if (options.shuffle && options.shard_index == 0) { /* Shards share a layout, not batches. */
        loader->record =
            &graph->shuffled_once[loader->layout % RH_I_COUNT_OF(graph->shuffled_once)];
        loader->follows_another = *loader->record == loader->layout;
    }
    loader_attach(loader);
    *out = loader;
    return RH_OK;
}

rh_status rh_loader_cached_ids(const rh_loader *loader, const char *node_type, const rh_id **ids,
                               size_t *count)
{
    if (!loader || !ids || !count)
        return rh_i_missing(__func__, "a loader and places for its results");
    const rh_schema *schema = rh_i_sampler_plan(loader->sampler)->graph->schema;
    const rh_type_info *type = NULL;
    rh_status status = rh_schema_find_type(schema, RH_NODE, node_type, &type);
    const rh_i_omitted *omitted = type ? &rh_i_sampler_omitted(loader->sampler)[type->index] : NULL;
    *ids = omitted ? rh_i_int64s(&omitted->ids) : NULL;
    *count = omitted ? omitted->ids.size / sizeof **ids : 0;
    return status;
}
