#include "base/pool.h"

#include <stdlib.h>

#include "base/memory.h"

void rh_i_pool_init(rh_i_pool *pool)
{
    *pool = (rh_i_pool){.count = 0};
    pthread_mutex_init(&pool->mutex, NULL);
}

void *rh_i_pool_take(rh_i_pool *pool, size_t size)
{
    pthread_mutex_lock(&pool->mutex);
    void *item = pool->count > 0 ? pool->idle[--pool->count] : NULL;
    pthread_mutex_unlock(&pool->mutex);
    return item ? item : rh_i_alloc(1, size);
}

void rh_i_pool_give(rh_i_pool *pool, void *item, void (*clear)(void *item))
{
    pthread_mutex_lock(&pool->mutex);
    bool kept = pool->count < RH_I_POOL_SIZE;
    if (kept)
        pool->idle[pool->count++] = item;
    pool->clear = clear;
    pthread_mutex_unlock(&pool->mutex);
    if (!kept) {
        clear(item);
        free(item);
    }
}

void rh_i_pool_free(rh_i_pool *pool)
{
    for (int i = 0; i < pool->count; i++) {
        pool->clear(pool->idle[i]);
        free(pool->idle[i]);
    }
    pthread_mutex_destroy(&pool->mutex);
}
