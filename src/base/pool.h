/* Idle working state, kept so that its buffers serve the next call. Safe on any thread. */
#ifndef RH_BASE_POOL_H
#define RH_BASE_POOL_H

#include <pthread.h>
#include <stddef.h>

enum { RH_I_POOL_SIZE = 64 };

typedef struct rh_i_pool {
    pthread_mutex_t mutex;
    void (*clear)(void *item);
    void *idle[RH_I_POOL_SIZE];
    int count;
} rh_i_pool;

void rh_i_pool_init(rh_i_pool *pool);

/* The item given back last, or a new one of size zeroed bytes; NULL for RH_ERR_NOMEM. */
void *rh_i_pool_take(rh_i_pool *pool, size_t size);

/* clear frees what an item holds, once the pool is full or ends. */
void rh_i_pool_give(rh_i_pool *pool, void *item, void (*clear)(void *item));

void rh_i_pool_free(rh_i_pool *pool);

#endif
