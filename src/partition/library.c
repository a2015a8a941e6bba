#include "partition/library.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

enum { POLL_NANOSECONDS = 1000000, POLLS_A_REPORT = 100 };

/* The size of a thread's heap in glibc, and blocks that are small enough to come from it. */
enum { HEAP_BYTES = 64 << 20, BLOCK_BYTES = 120 << 10, BLOCKS = HEAP_BYTES / BLOCK_BYTES };

void rh_i_return_freed_memory(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

/* Trimming spares the free end of a thread's heap, which is all that the library has used. So a
 * block is first put behind it. */
static void return_thread_heap(void)
{
    void *volatile blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = malloc(BLOCK_BYTES);
    for (int i = 0; i < BLOCKS - 1; i++)
        free(blocks[i]);
    rh_i_return_freed_memory();
    free(blocks[BLOCKS - 1]);
}

static void *run_call(void *argument)
{
    rh_i_library_call *call = argument;
    call->run(call);
    if (atomic_exchange(&call->released, true))
        call->destroy(call);
    return_thread_heap();
    return NULL;
}

rh_status rh_i_library_run(rh_i_progress *progress, rh_i_library_call **call)
{
    rh_i_library_call *self = *call;
    pthread_t thread;
    rh_i_return_freed_memory();
    if (pthread_create(&thread, NULL, run_call, self) != 0)
        return rh_i_fail(RH_ERR_NOMEM, "out of memory: cannot start a thread for %s", self->name);
    rh_status status = RH_OK;
    for (unsigned poll = 1; status == RH_OK && !atomic_load(&self->released); poll++) {
        nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
        if (self->poll)
            self->poll(self);
        if (poll % POLLS_A_REPORT == 0)
            status = rh_i_progress_add(progress, 0);
    }
    if (atomic_exchange(&self->released, true)) {
        pthread_join(thread, NULL);
    } else {
        pthread_detach(thread);
        *call = NULL;
    }
    return status;
}
