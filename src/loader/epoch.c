/* Starting an epoch, making its batches and delivering them. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "loader/loader.h"
#include "store/mutable/mutable_attr.h"

static rh_status find_greatest(rh_i_channel *channel, int ranks, int *value)
{
    int *all = rh_i_alloc((size_t)ranks, sizeof *all);
    rh_status status = rh_i_all_gather(channel, RH_I_CREATING, all ? RH_OK : RH_ERR_NOMEM, value,
                                       sizeof *value, all);
    for (int rank = 0; rank < ranks && status == RH_OK; rank++)
        *value = all[rank] > *value ? all[rank] : *value;
    free(all);
    return status;
}

/* Each attribute of a plan, and then its mirror's twin, if it is a created one; or else NULL. */
static const rh_attr *created_attr(const rh_i_plan *plan, size_t place)
{
    const rh_attr *attr = (place % 2 == 0 ? plan->attrs : plan->mirror_attrs)[place / 2];
    return attr && attr->index < 0 ? attr : NULL;
}

rh_status rh_i_refresh_init(rh_i_refresh *refresh, const rh_i_plan *plan, rh_i_channel *channel,
                            int depth)
{
    *refresh = (rh_i_refresh){.plan = plan, .depth = depth};
    bool any = false;
    for (size_t index = 0; index < 2 * plan->attr_count; index++)
        any |= created_attr(plan, index) != NULL;
    if (!any)
        return RH_OK;

    rh_world *world = plan->graph->world;
    bool collective = rh_i_channel_is_collective(channel);
    rh_status status = collective
                           ? find_greatest(channel, rh_world_describe(world)->size, &refresh->depth)
                           : RH_OK;
    if (status == RH_OK && refresh->depth > 0)
        status = rh_i_channel_create(world, !collective, RH_OK, &refresh->channel);
    return rh_i_agree_after_exchange(channel, RH_I_CREATING, status);
}

/* Count the writes before a step is taken, or with -1 before an epoch begins. Local. */
static rh_status refresh_check(rh_i_refresh *refresh, int64_t step)
{
    const rh_i_plan *plan = refresh->plan;
    uint64_t writes = 0;
    rh_status status = RH_OK;
    for (size_t index = 0; refresh->channel && index < 2 * plan->attr_count && status == RH_OK;
         index++)
        if (created_attr(plan, index))
            status = rh_i_attr_count_writes(created_attr(plan, index), refresh->channel, &writes);
    if (status == RH_OK && (step < 0 || writes != refresh->writes)) {
        refresh->writes = writes;
        refresh->stale_end = step < 0 ? 0 : step + refresh->depth;
    }
    return status;
}

/* Fetch a batch's created attributes again if it is stale. Collective as a lookup is. */
static rh_status refresh_batch(const rh_i_refresh *refresh, rh_batch *batch)
{
    const rh_i_plan *plan = refresh->plan;
    int64_t step = rh_batch_describe(batch)->step;
    if (step >= refresh->stale_end)
        return RH_OK;

    /* Ranks that took this batch on different sides of a write come here at different steps. */
    char subject[120];
    snprintf(subject, sizeof subject,
             "step %" PRId64 ", after a write; all ranks must write and take batches in one order",
             step);
    rh_i_signature signature = {"rh_loader_next", subject, (uint64_t)step};
    rh_status status = rh_i_agree(refresh->channel, signature, RH_OK);
    for (size_t index = 0; index < 2 * plan->attr_count && status == RH_OK; index++) {
        const rh_attr *attr = created_attr(plan, index);
        if (!attr)
            continue;
        const rh_i_batch_type *type = &batch->types[plan->attrs[index / 2]->info.type->index];
        /* A batch of whole graphs has no addresses of its edges. */
        bool by_address = attr->info.type->kind == RH_EDGE && !plan->options.whole_graphs;
        const rh_i_buffer *ids = !by_address      ? &type->ids
                                 : index % 2 == 0 ? &type->addresses
                                                  : &type->mirrored;
        rh_fetch fetch = {attr, rh_i_int64s(ids), rh_i_batch_count(type),
                          rh_batch_rows(batch, index / 2)};
        rh_i_lookup lookup = {plan->graph, signature.call, &fetch, .count = 1};
        lookup.edges_by_address = by_address;
        lookup.distinct = !plan->options.disjoint;
        status = rh_i_lookup_run(refresh->channel, &lookup, RH_OK);
    }
    return status;
}

static rh_status sample(rh_loader *loader, int64_t step, rh_batch **out)
{
    rh_i_seed_list *list = &loader->list;
    rh_status status = rh_i_packing_share(&loader->packing, step, &loader->schedule.listed);
    rh_i_seed_slice slice = rh_i_schedule_slice(&loader->schedule, &loader->epoch, step);
    rh_i_seed_list_pick(list, &loader->epoch, &slice);
    status = rh_i_sample_structure(loader->sampler, loader->channel, &list->picked, slice.key,
                                   status, out);
    if (status != RH_OK)
        return status;

    rh_batch_info *info = &(*out)->info;
    info->step = step;
    info->number = (int64_t)slice.number;
    info->step_seed_count = (int64_t)slice.step_count;
    if (slice.count > 0)
        memcpy((*out)->input_id.data, list->picked_positions, slice.count * sizeof(int64_t));
    return RH_OK;
}

static rh_status fetch(rh_loader *loader, rh_status status, rh_batch *batch)
{
    /* Collective sampling has shared its failure, or was stopped by a rank that will not fetch. */
    if (loader->fetch_channel && status != RH_OK)
        return status;
    rh_i_channel *channel = loader->fetch_channel ? loader->fetch_channel : loader->channel;
    status = rh_i_sample_fetch(loader->sampler, channel, loader->cache, status, batch);
    if (loader->solo)
        return status;
    return rh_i_agree_after_exchange(channel, (rh_i_signature){.call = "rh_loader_next"}, status);
}

static rh_status run_stage(void *user, int stage, int64_t step, rh_status status, rh_batch **batch)
{
    rh_loader *loader = user;
    double start = rh_i_now();
    status = stage == 0 ? sample(loader, step, batch) : fetch(loader, status, *batch);
    rh_world_add_stage(loader->world, stage == 0 ? "sample batch" : "fetch batch",
                       rh_i_now() - start, false);
    return status;
}

rh_i_prefetch_work rh_i_loader_work(rh_loader *loader, int depth)
{
    /* On one core, each of two threads would wait for a peer's thread that is not running. */
    bool one_thread =
        rh_i_world_cores(loader->world) == 1 && rh_i_channel_is_collective(loader->channel);
    return (rh_i_prefetch_work){.run = run_stage,
                                .user = loader,
                                .channels = {loader->channel, loader->fetch_channel
                                                                  ? loader->fetch_channel
                                                                  : loader->channel},
                                .depth = depth,
                                .collective = !loader->solo,
                                .one_thread = one_thread};
}

static void set_background(const rh_loader *loader, bool background)
{
    rh_i_channel_set_background(loader->channel, background);
    if (loader->fetch_channel)
        rh_i_channel_set_background(loader->fetch_channel, background);
}

rh_status rh_i_loader_pause(rh_loader *loader)
{
    if (loader->solo)
        rh_i_channel_cancel(loader->channel, true);
    rh_status status = rh_i_prefetch_pause(loader->queue);
    if (loader->solo)
        rh_i_channel_cancel(loader->channel, false);
    set_background(loader, false);
    rh_batch_release(&loader->held);
    loader->started = false;
    loader->taken_at = 0;
    return status;
}

static rh_status unlock(rh_loader *loader, rh_status status)
{
    pthread_mutex_unlock(&loader->mutex);
    return status;
}

/* Wait for other threads' calls. The loader stays locked only if it is usable. */
static rh_status lock(rh_loader *loader)
{
    if (!loader)
        return rh_i_fail(RH_ERR_ARGUMENT, "the loader is NULL");
    /* First of all, since the holder may be waiting for the sample_fn that makes this call. */
    rh_status status = rh_i_world_check(loader->world);
    if (status != RH_OK)
        return status;
    if (pthread_mutex_lock(&loader->mutex) != 0)
        return rh_i_fail(RH_ERR_STATE, "a loader cannot be used from inside one of its own calls");
    status = rh_i_world_check(loader->world);
    if (status == RH_OK && !loader->queue)
        status = rh_i_fail(RH_ERR_STATE, "the loader has stopped, as its world is shutting down");
    return status == RH_OK ? RH_OK : unlock(loader, status);
}

/* Warn, once, if this loader begins by repeating the only epoch of an earlier one. */
static void check_for_repeat(rh_loader *loader, bool from_the_start)
{
    if (!loader->record)
        return;
    if (loader->has_run || !from_the_start) {
        atomic_compare_exchange_strong(loader->record, &(uint_least64_t){loader->layout}, 0);
        loader->record = NULL;
    } else if (loader->follows_another) {
        rh_i_log(loader->world, RH_LOG_WARNING,
                 "this shuffling loader gives the same batches as an earlier one, since both start "
                 "at epoch 0 with the same seeds and random_seed. Create one loader for all "
                 "epochs, or call set_epoch(epoch) on each new one; in C, pass the epoch to "
                 "rh_loader_start");
        *loader->record = ~loader->layout;
    }
    loader->has_run = true;
}

/* Make a list the batches of a paused loader, and give back those that it had. */
static rh_status swap_batches(rh_loader *loader, rh_i_batch_list *batches)
{
    size_t most = 0;
    for (size_t number = 0; number < batches->count; number++)
        most = rh_i_max(most, batches->starts[number + 1] - batches->starts[number]);
    rh_status status = rh_i_seed_list_reserve(&loader->list, most);
    if (status == RH_OK) {
        rh_i_batch_list old = loader->schedule.listed;
        loader->schedule.listed = *batches;
        *batches = old;
    }
    return status;
}

/* List an epoch's batches, if they are packed, and make room for them in a paused loader. */
static rh_status pack_batches(rh_loader *loader, uint64_t epoch, uint64_t skipped,
                              rh_i_batch_list *batches)
{
    size_t most = 0;
    if (!loader->packing.graphs)
        return RH_OK;
    rh_status status = rh_i_packing_list(&loader->packing, epoch, skipped, batches, &most);
    return status == RH_OK ? rh_i_seed_list_reserve(&loader->list, most) : status;
}

/* Leave any epoch under way, and begin one after so many batches. status is that of the arguments,
 * and its message survives the wait. */
static rh_status begin(rh_loader *loader, const char *call, uint64_t epoch, uint64_t batches,
                       rh_status status)
{
    rh_i_failure refusal;
    rh_i_failure_keep(&refusal, status == RH_OK ? refresh_check(&loader->refresh, -1) : status);
    status = rh_i_loader_pause(loader);
    if (status != RH_OK)
        return status;

    rh_i_batch_list packed = {0};
    if (refusal.status == RH_OK)
        rh_i_failure_keep(&refusal, pack_batches(loader, epoch, batches, &packed));
    uint64_t step = batches / (uint64_t)loader->schedule.ranks;
    char subject[80];
    snprintf(subject, sizeof subject, "epoch %" PRIu64 ", step %" PRIu64, epoch, step);
    rh_i_signature signature = {call, subject, rh_i_hash(epoch, &batches, sizeof batches)};
    status = rh_i_channel_stop(loader->channel, signature, rh_i_failure_raise(&refusal));
    if (status == RH_OK && packed.starts)
        swap_batches(loader, &packed); /* There is room for them. */
    rh_i_batch_list_free(&packed);
    if (status != RH_OK)
        return status;

    int64_t steps = rh_i_schedule_steps(&loader->schedule);
    check_for_repeat(loader, epoch == 0 && batches == 0);
    loader->epoch = rh_i_schedule_epoch(&loader->schedule, epoch, batches);
    loader->step = (int64_t)rh_i_min(step, (size_t)steps);
    loader->started = true;
    set_background(loader, loader->threaded);
    rh_i_prefetch_run(loader->queue, loader->step, steps);
    return RH_OK;
}

int64_t rh_loader_epoch_steps(const rh_loader *loader, uint64_t epoch)
{
    int64_t steps = 0;
    if (loader && loader->packing.graphs)
        rh_i_packing_count(&loader->packing, epoch, &steps);
    else if (loader)
        steps = rh_i_schedule_steps(&loader->schedule);
    return steps;
}

int64_t rh_loader_steps(const rh_loader *loader)
{
    return loader && loader->schedule.listed.starts ? rh_i_schedule_steps(&loader->schedule)
                                                    : rh_loader_epoch_steps(loader, 0);
}

rh_status rh_loader_start(rh_loader *loader, uint64_t epoch, int64_t step)
{
    rh_status status = lock(loader);
    if (status != RH_OK)
        return status;
    int64_t steps = step == 0 ? 0 : rh_loader_epoch_steps(loader, epoch);
    if (step < 0 || step > steps)
        status = rh_i_fail(
            RH_ERR_RANGE, "step %" PRId64 " is outside an epoch of %" PRId64 " steps", step, steps);
    uint64_t batches = (uint64_t)step * (uint64_t)loader->schedule.ranks;
    return unlock(loader, begin(loader, "rh_loader_start", epoch, batches, status));
}

static rh_status take(rh_loader *loader, rh_batch **out)
{
    if (!loader->started)
        return rh_i_fail(RH_ERR_STATE, "no epoch is under way: call rh_loader_start first");
    /* A look at the first batch alone does not count as an epoch. */
    if (loader->record && loader->step == 1 && *loader->record != ~loader->layout)
        *loader->record = loader->layout;
    double start = rh_i_now();
    if (loader->taken_at > 0)
        rh_i_count_between_batches(loader->world, start - loader->taken_at);
    loader->taken_at = 0;
    if (loader->step == rh_loader_steps(loader))
        return RH_OK;

    rh_status status = refresh_check(&loader->refresh, loader->step + (loader->held != NULL));
    if (status == RH_OK && !loader->held)
        status = rh_i_prefetch_take(loader->queue, &loader->held);
    if (status == RH_OK)
        status = refresh_batch(&loader->refresh, loader->held);
    double waited = rh_i_now() - start;
    rh_world_add_stage(loader->world, "trainer_wait", waited, false);
    rh_i_count_seconds(loader->world, RH_COUNTER_TRAINER_WAIT_SECONDS, waited);
    if (status != RH_OK)
        return status;
    *out = loader->held;
    loader->held = NULL;
    loader->step++;
    loader->taken_at = start + waited;
    return RH_OK;
}

rh_status rh_loader_next(rh_loader *loader, rh_batch **out)
{
    /* The other ranks may have their batches already, so this refusal cannot be shared. */
    if (!out)
        return rh_i_missing(__func__, "a place for its result");
    *out = NULL;
    rh_status status = lock(loader);
    return status == RH_OK ? unlock(loader, take(loader, out)) : status;
}

static uint64_t layout_of(const rh_loader *loader)
{
    return loader->layout + loader->schedule.listed.digest;
}

rh_position rh_loader_position(const rh_loader *loader)
{
    if (!loader)
        return (rh_position){0};
    if (loader->step > 0 && loader->step == rh_loader_steps(loader))
        return (rh_position){loader->epoch.number + 1, 0, layout_of(loader)};
    uint64_t batches = (uint64_t)loader->step * (uint64_t)loader->schedule.ranks;
    return (rh_position){loader->epoch.number, rh_i_max(batches, loader->epoch.skipped),
                         layout_of(loader)};
}

static bool can_stop(const rh_loader *loader, const rh_position *position)
{
    if (!loader->packing.graphs)
        return rh_i_schedule_can_stop(&loader->schedule, position->batches);
    return position->batches == 0 ||
           position->batches <=
               rh_i_packing_count(&loader->packing, position->epoch, &(int64_t){0});
}

static rh_status check_position(const rh_loader *loader, const rh_position *position)
{
    const rh_i_schedule *schedule = &loader->schedule;
    if (!position)
        return rh_i_fail(RH_ERR_ARGUMENT, "the position is NULL");
    if (position->batches > 0 && position->layout != layout_of(loader))
        return rh_i_fail(RH_ERR_MISMATCH,
                         "cannot resume epoch %" PRIu64 " after %" PRIu64 " batches: the saved "
                         "loader had other %s",
                         position->epoch, position->batches,
                         schedule->listed.digest ? "options, attrs, seeds or listed batches"
                         : schedule->global
                             ? "options, attrs or seeds"
                             : "options, attrs, seeds, parts or ranks; only global dealing "
                               "resumes in mid-epoch on other parts or ranks");
    if (!can_stop(loader, position))
        return rh_i_fail(RH_ERR_RANGE, "no step of an epoch ends after %" PRIu64 " batches",
                         position->batches);
    return RH_OK;
}

rh_status rh_loader_resume(rh_loader *loader, const rh_position *position)
{
    rh_status status = lock(loader);
    if (status != RH_OK)
        return status;
    rh_position from = position ? *position : (rh_position){0};
    status = check_position(loader, position);
    return unlock(loader, begin(loader, "rh_loader_resume", from.epoch, from.batches, status));
}

static rh_status check_listable(const rh_loader *loader)
{
    if (loader->packing.graphs)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "listed batches cannot be combined with max_nodes, max_edges or balance");
    if (loader->dealing == RH_DEALING_LOCAL)
        return rh_i_fail(RH_ERR_ARGUMENT, "listed batches need global or own dealing, since under "
                                          "local dealing a rank has only a share of the seeds");
    if (loader->schedule.shuffle || loader->schedule.drop_last)
        return rh_i_fail(RH_ERR_ARGUMENT, "listed batches cannot be combined with %s",
                         loader->schedule.shuffle ? "shuffle" : "drop_last");
    return RH_OK;
}

/* Leave any epoch under way, and take the batches. status is as for begin(). */
static rh_status set_batches(rh_loader *loader, rh_i_batch_list *batches, rh_status status)
{
    rh_i_signature signature = {.call = "rh_loader_set_batches"};
    rh_i_failure refusal;
    rh_i_failure_keep(&refusal, status);
    status = rh_i_loader_pause(loader);
    if (status == RH_OK)
        status = rh_i_channel_stop(loader->channel, signature, rh_i_failure_raise(&refusal));
    if (status == RH_OK)
        status = rh_i_batch_list_share(batches, loader->channel,
                                       loader->solo ? 1 : rh_world_describe(loader->world)->size,
                                       loader->dealing == RH_DEALING_OWN);
    if (status != RH_OK)
        return status;

    uint64_t epoch = rh_loader_position(loader).epoch;
    rh_status swapped = swap_batches(loader, batches);
    status = rh_i_agree(loader->channel, signature, swapped);
    if (status == RH_OK) {
        loader->epoch = rh_i_schedule_epoch(&loader->schedule, epoch, 0);
        loader->step = 0;
    } else if (swapped == RH_OK) {
        swap_batches(loader, batches); /* There is room for those that it had. */
    }
    return status;
}

rh_status rh_loader_set_batches(rh_loader *loader, const int64_t *indices, const int64_t *offsets,
                                size_t count)
{
    rh_status status = lock(loader);
    if (status != RH_OK)
        return status;
    rh_i_batch_list batches = {0};
    status = check_listable(loader);
    if (status == RH_OK)
        status = rh_i_batch_list_read(indices, offsets, count, loader->list.count, &batches);
    status = set_batches(loader, &batches, status);
    rh_i_batch_list_free(&batches);
    return unlock(loader, status);
}
