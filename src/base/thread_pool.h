/* A few threads that help their caller through a list of tasks, and sleep in between. */
#ifndef RH_BASE_THREAD_POOL_H
#define RH_BASE_THREAD_POOL_H

#include "base/status.h"

typedef struct rh_i_thread_pool rh_i_thread_pool;

/* thread_id is the thread that runs the task: 0 for the caller, and below the thread pool's size.
 */
typedef rh_status (*rh_i_task_fn)(void *user, int thread_id, size_t task);

/* size counts the caller. Threads start when first needed, and never call MPI.
 * Below, a NULL thread pool is the caller alone. */
rh_status rh_i_thread_pool_create(int size, rh_i_thread_pool **out);
void rh_i_thread_pool_destroy(rh_i_thread_pool **pool);

int rh_i_thread_pool_size(const rh_i_thread_pool *pool);

/* Run tasks 0 to count - 1, and return the failure of the lowest that failed. One caller at a
 * time. It takes tasks too, so a thread that is slow to wake, or cannot start, delays nothing. */
rh_status rh_i_thread_pool_run(rh_i_thread_pool *pool, rh_i_task_fn run, void *user, size_t count);

#endif
