#include "base/thread_pool.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/memory.h"

typedef struct worker {
    rh_i_thread_pool *pool;
    pthread_t thread;
    int thread_id;
} worker;

/* The mutex guards everything from run on. Tasks are long enough for it not to be contended. */
struct rh_i_thread_pool {
    int size;
    int started;
    worker *workers;
    pthread_mutex_t mutex;
    pthread_cond_t posted;
    pthread_cond_t finished;
    rh_i_task_fn run;
    void *user;
    size_t count;
    size_t next;
    size_t running;
    size_t failed_task;
    rh_i_failure failure;
    bool ending;
};

/* Called, and returns, with the mutex held. */
static void take_tasks(rh_i_thread_pool *pool, int thread_id)
{
    while (pool->next < pool->count) {
        size_t task = pool->next++;
        pool->running++;
        pthread_mutex_unlock(&pool->mutex);
        rh_status status = pool->run(pool->user, thread_id, task);
        pthread_mutex_lock(&pool->mutex);
        pool->running--;
        if (status != RH_OK && task < pool->failed_task) {
            rh_i_failure_keep(&pool->failure, status);
            pool->failed_task = task;
            pool->next = pool->count;
        }
    }
}

static void *run_worker(void *argument)
{
    const worker *self = argument;
    rh_i_thread_pool *pool = self->pool;
    pthread_setname_np(pthread_self(), "rh-pool");
    pthread_mutex_lock(&pool->mutex);
    while (!pool->ending) {
        take_tasks(pool, self->thread_id);
        if (pool->running == 0)
            pthread_cond_signal(&pool->finished);
        pthread_cond_wait(&pool->posted, &pool->mutex);
    }
    pthread_mutex_unlock(&pool->mutex);
    return NULL;
}

static void start_workers(rh_i_thread_pool *pool, size_t wanted)
{
    while ((size_t)pool->started < wanted) {
        worker *next = &pool->workers[pool->started];
        *next = (worker){.pool = pool, .thread_id = pool->started + 1};
        if (pthread_create(&next->thread, NULL, run_worker, next) != 0)
            return;
        pool->started++;
    }
}

static rh_status run_alone(rh_i_task_fn run, void *user, size_t count)
{
    rh_status status = RH_OK;
    for (size_t task = 0; task < count && status == RH_OK; task++)
        status = run(user, 0, task);
    return status;
}

rh_status rh_i_thread_pool_run(rh_i_thread_pool *pool, rh_i_task_fn run, void *user, size_t count)
{
    if (rh_i_thread_pool_size(pool) == 1 || count <= 1)
        return run_alone(run, user, count);
    size_t wanted = rh_i_min((size_t)pool->size, count) - 1;
    start_workers(pool, wanted);

    pthread_mutex_lock(&pool->mutex);
    pool->run = run;
    pool->user = user;
    pool->count = count;
    pool->next = 0;
    pool->failed_task = count;
    for (size_t i = 0; i < wanted; i++)
        pthread_cond_signal(&pool->posted);
    take_tasks(pool, 0);
    while (pool->running > 0)
        pthread_cond_wait(&pool->finished, &pool->mutex);
    rh_status status = pool->failed_task < count ? rh_i_failure_raise(&pool->failure) : RH_OK;
    pthread_mutex_unlock(&pool->mutex);
    return status;
}

int rh_i_thread_pool_size(const rh_i_thread_pool *pool)
{
    return pool ? pool->size : 1;
}

rh_status rh_i_thread_pool_create(int size, rh_i_thread_pool **out)
{
    rh_i_thread_pool *pool = rh_i_alloc(1, sizeof *pool);
    worker *workers = pool ? rh_i_alloc((size_t)size - 1, sizeof *workers) : NULL;
    if (!workers) {
        free(pool);
        return RH_ERR_NOMEM;
    }
    pool->size = size;
    pool->workers = workers;
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->posted, NULL);
    pthread_cond_init(&pool->finished, NULL);
    *out = pool;
    return RH_OK;
}

void rh_i_thread_pool_destroy(rh_i_thread_pool **pool)
{
    rh_i_thread_pool *self = *pool;
    if (!self)
        return;
    pthread_mutex_lock(&self->mutex);
    self->ending = true;
    pthread_cond_broadcast(&self->posted);
    pthread_mutex_unlock(&self->mutex);
    for (int i = 0; i < self->started; i++)
        pthread_join(self->workers[i].thread, NULL);
    pthread_cond_destroy(&self->finished);
    pthread_cond_destroy(&self->posted);
    pthread_mutex_destroy(&self->mutex);
    free(self->workers);
    free(self);
    *pool = NULL;
}
