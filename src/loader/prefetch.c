#include "loader/prefetch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STAGES = 2 };

typedef struct slot {
    rh_batch *batch;
    rh_i_failure failure;
} slot;

typedef struct stage {
    rh_i_prefetch *queue;
    int index;
    pthread_t thread;
    int64_t step; /* The one that it is working on, or will take next. */
    bool working;
    bool failed;
} stage;

struct rh_i_prefetch {
    rh_world *world;
    rh_i_prefetch_work work;
    slot *slots; /* A ring, by step. A slot belongs to the stage that is working on it. */
    size_t capacity;
    int thread_count;

    pthread_mutex_t mutex; /* Guards all that follows. */
    pthread_cond_t changed;
    stage stages[STAGES];
    int64_t delivered; /* The step that the caller takes next. */
    int64_t end;       /* No batch is begun from this step on. */
    int64_t goal;      /* The end that the run was given. */
    bool closing;
};

static slot *slot_of(const rh_i_prefetch *queue, int64_t step)
{
    return &queue->slots[(size_t)step % queue->capacity];
}

static bool has_work(const stage *self)
{
    const rh_i_prefetch *queue = self->queue;
    if (self->index > 0)
        return self->step < queue->stages[self->index - 1].step;
    return self->step < queue->end && (size_t)(self->step - queue->delivered) < queue->capacity;
}

/* Called with the mutex held, which it gives up while it works. */
static void advance(stage *self)
{
    rh_i_prefetch *queue = self->queue;
    slot *current = slot_of(queue, self->step);
    if (!self->failed) {
        self->working = true;
        pthread_mutex_unlock(&queue->mutex);
        rh_status status = rh_i_failure_raise(&current->failure);
        status =
            queue->work.run(queue->work.user, self->index, self->step, status, &current->batch);
        rh_i_failure_keep(&current->failure, status);
        pthread_mutex_lock(&queue->mutex);
        self->working = false;
    }
    if (current->failure.status != RH_OK) {
        self->failed = true;
        queue->end = 0;
    }
    self->step++;
    pthread_cond_broadcast(&queue->changed);
}

/* The stage that a thread should advance, or NULL. One that is alone finishes a batch first. */
static stage *next_work(stage *own)
{
    if (!own->queue->work.one_thread)
        return has_work(own) ? own : NULL;
    for (int index = STAGES - 1; index >= 0; index--)
        if (has_work(&own->queue->stages[index]))
            return &own->queue->stages[index];
    return NULL;
}

static void *run_stage(void *user)
{
    stage *self = user;
    rh_i_prefetch *queue = self->queue;
    const char *name = self->index == 0 ? "rankhop-sample" : "rankhop-fetch";
    pthread_setname_np(pthread_self(), queue->work.one_thread ? "rankhop-loader" : name);
    pthread_mutex_lock(&queue->mutex);
    while (!queue->closing) {
        stage *next = next_work(self);
        if (next)
            advance(next);
        else
            pthread_cond_wait(&queue->changed, &queue->mutex);
    }
    pthread_mutex_unlock(&queue->mutex);
    return NULL;
}

static rh_status start_threads(rh_i_prefetch *queue)
{
    int wanted = queue->work.one_thread ? 1 : STAGES;
    while (queue->work.depth > 0 && queue->thread_count < wanted) {
        stage *next = &queue->stages[queue->thread_count];
        int error = pthread_create(&next->thread, NULL, run_stage, next);
        if (error != 0)
            return rh_i_fail(RH_ERR_NOMEM, "cannot start a prefetch thread: %s", strerror(error));
        queue->thread_count++;
    }
    return RH_OK;
}

rh_status rh_i_prefetch_create(rh_world *world, const rh_i_prefetch_work *work, rh_i_prefetch **out)
{
    *out = NULL;
    rh_i_prefetch *queue = rh_i_alloc(1, sizeof *queue);
    if (!queue)
        return RH_ERR_NOMEM;
    *queue = (rh_i_prefetch){.world = world,
                             .work = *work,
                             .capacity = rh_i_max((size_t)work->depth, 1),
                             .mutex = PTHREAD_MUTEX_INITIALIZER,
                             .changed = PTHREAD_COND_INITIALIZER};
    for (int index = 0; index < STAGES; index++)
        queue->stages[index] = (stage){.queue = queue, .index = index};
    queue->slots = rh_i_alloc(queue->capacity, sizeof *queue->slots);

    rh_status status = queue->slots ? start_threads(queue) : RH_ERR_NOMEM;
    if (status != RH_OK)
        rh_i_prefetch_destroy(&queue);
    *out = queue;
    return status;
}

void rh_i_prefetch_destroy(rh_i_prefetch **handle)
{
    rh_i_prefetch *queue = *handle;
    if (!queue)
        return;
    pthread_mutex_lock(&queue->mutex);
    queue->closing = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->mutex);
    for (int index = 0; index < queue->thread_count; index++)
        pthread_join(queue->stages[index].thread, NULL);

    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->mutex);
    free(queue->slots);
    free(queue);
    *handle = NULL;
}

static void set_steps(rh_i_prefetch *queue, int64_t first, int64_t end)
{
    for (int index = 0; index < STAGES; index++) {
        queue->stages[index].step = first;
        queue->stages[index].failed = false;
    }
    queue->delivered = first;
    queue->end = queue->goal = end;
}

void rh_i_prefetch_run(rh_i_prefetch *queue, int64_t first, int64_t end)
{
    pthread_mutex_lock(&queue->mutex);
    set_steps(queue, first, end);
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->mutex);
}

static bool is_ready(void *user)
{
    const rh_i_prefetch *queue = user;
    return queue->delivered < queue->stages[STAGES - 1].step;
}

static void clear_slot(slot *used)
{
    rh_batch_release(&used->batch);
    used->failure.status = RH_OK;
}

/* With no other rank in it, a batch whose wait was given up can be retried, as with threads. */
static rh_status make_batch(rh_i_prefetch *queue)
{
    for (int index = 0; index < STAGES; index++)
        advance(&queue->stages[index]);
    slot *made = slot_of(queue, queue->delivered);
    rh_status status = rh_i_failure_raise(&made->failure);
    if (!queue->work.collective && (status == RH_ERR_TIMEOUT || status == RH_ERR_CANCELLED)) {
        clear_slot(made);
        set_steps(queue, queue->delivered, queue->goal);
    }
    return status;
}

/* Of the stage that has the oldest batch. So a wait times out just when it would without threads.
 */
static double quiet_for(void *user)
{
    const rh_i_prefetch *queue = user;
    return rh_i_channel_quiet_for(queue->work.channels[queue->stages[1].working]);
}

static rh_status await_batch(rh_i_prefetch *queue)
{
    if (is_ready(queue))
        return RH_OK;
    if (queue->thread_count == 0)
        return make_batch(queue);
    char what[80];
    snprintf(what, sizeof what, "the batch of step %" PRId64 " in rh_loader_next",
             queue->delivered);
    return rh_i_world_await(queue->world, &queue->changed, &queue->mutex, is_ready, quiet_for,
                            queue, what, queue->work.collective);
}

rh_status rh_i_prefetch_take(rh_i_prefetch *queue, rh_batch **out)
{
    pthread_mutex_lock(&queue->mutex);
    slot *next = slot_of(queue, queue->delivered);
    rh_status status = await_batch(queue);
    if (status == RH_OK)
        status = rh_i_failure_raise(&next->failure);
    if (status == RH_OK) {
        *out = next->batch;
        next->batch = NULL;
        queue->delivered++;
        pthread_cond_broadcast(&queue->changed);
    }
    pthread_mutex_unlock(&queue->mutex);
    return status;
}

static bool is_idle(void *user)
{
    const rh_i_prefetch *queue = user;
    for (int index = 0; index < STAGES; index++)
        if (queue->stages[index].working || has_work(&queue->stages[index]))
            return false;
    return true;
}

rh_status rh_i_prefetch_pause(rh_i_prefetch *queue)
{
    rh_status status = RH_OK;
    pthread_mutex_lock(&queue->mutex);
    queue->end = 0;
    if (queue->work.collective && !is_idle(queue))
        status = rh_i_world_await(queue->world, &queue->changed, &queue->mutex, is_idle, quiet_for,
                                  queue, "the other ranks to leave a loader's epoch", true);
    /* Giving up broke the world, and that ends the stages' waits. */
    while (!is_idle(queue))
        pthread_cond_wait(&queue->changed, &queue->mutex);

    for (size_t index = 0; index < queue->capacity; index++)
        clear_slot(&queue->slots[index]);
    pthread_mutex_unlock(&queue->mutex);
    return status;
}

bool rh_i_prefetch_is_done(const rh_i_prefetch *queue)
{
    const stage *last = &queue->stages[STAGES - 1];
    return !last->failed && last->step == queue->goal;
}
