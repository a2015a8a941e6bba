/* What long work on a user's files may use, and how it reports. */
#ifndef RH_ARRAY_TASK_H
#define RH_ARRAY_TASK_H

#include <rankhop/partition.h>

#include "array/group.h"

typedef struct rh_i_task {
    const char *spill_folder; /* Exists; takes temporary files, which are unlinked at once. */
    size_t memory;            /* The most bytes to hold. */
    rh_partition_fn callback; /* May be NULL. */
    void *user;
    size_t reserved;   /* What --memory must allow beyond memory, for advice on its size. */
    rh_i_group *group; /* The ranks that share the task, and spill_folder; or NULL. */
} rh_i_task;

/* These return RH_ERR_CANCELLED if the callback asks to stop. Progress is also the group's
 * heartbeat, and so may return the failure of another rank. */
rh_status rh_i_task_progress(const rh_i_task *task, const char *stage, int64_t done, int64_t total);
rh_status rh_i_task_notice(const rh_i_task *task, const char *format, ...) RH_I_PRINTF(2, 3);

/* Pass on a status, with where it arose put before the message of a failure. */
rh_status rh_i_error_prefix(rh_status status, const char *where);

#endif
