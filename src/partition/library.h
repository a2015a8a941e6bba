/* Calling METIS or PT-Scotch. Neither reports progress or can be stopped, so the call has a thread
 * of its own, while the job's thread keeps up its reports. */
#ifndef RH_PARTITION_LIBRARY_H
#define RH_PARTITION_LIBRARY_H

#include <stdatomic.h>

#include "array/cursor.h"

/* The first member of a struct that owns all that the library reads and writes. */
typedef struct rh_i_library_call {
    const char *name;
    void (*run)(struct rh_i_library_call *call);
    void (*destroy)(struct rh_i_library_call *call);
    void (*poll)(
        struct rh_i_library_call *call); /* NULL, or for the job's thread to do meanwhile. */
    atomic_bool released;                /* By the first of the threads to be done. */
} rh_i_library_call;

/* If a report fails, the call may be left to finish and destroy itself, which clears *call. */
rh_status rh_i_library_run(rh_i_progress *progress, rh_i_library_call **call);

/* glibc keeps freed blocks of up to 32 MiB, which neither larger blocks nor other threads can use.
 * This gives them back to the system, so that the next step has the memory that it counts on. */
void rh_i_return_freed_memory(void);

#endif
