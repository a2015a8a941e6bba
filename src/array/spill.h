/* Temporary files, for what does not fit in memory. They have no name, so nothing is left behind
 * however the process ends. Only those that the ranks of a group share do, and whoever owns the
 * folder removes them. */
#ifndef RH_ARRAY_SPILL_H
#define RH_ARRAY_SPILL_H

#include "array/array.h"
#include "array/task.h"
#include "base/buffer.h"

/* Starts as {.task = task}; the file is made when first needed. */
typedef struct rh_i_spill {
    const rh_i_task *task;
    /* Finishing is collective, and gives every rank what all have written, in rank order. */
    bool is_shared;
    int64_t size;
    rh_i_buffer pending; /* The end of the contents, not yet written. */
    bool is_open;
    int descriptor;
    char *path; /* If it has a name. */
} rh_i_spill;

/* Fail at once if the disk cannot take that many bytes more. */
rh_status rh_i_spill_expect(const rh_i_task *task, int64_t bytes, const char *what);

rh_status rh_i_spill_append(rh_i_spill *spill, const void *data, size_t size);

/* Lengthen to size bytes, with zeros. */
rh_status rh_i_spill_extend(rh_i_spill *spill, int64_t size);

/* These two work within the size so far. */
rh_status rh_i_spill_write_at(rh_i_spill *spill, int64_t offset, const void *data, size_t size);
rh_status rh_i_spill_read_at(rh_i_spill *spill, int64_t offset, size_t size, void *out);

/* Free the spill and, if status is RH_OK, replace *out with its contents. They become rows with
 * the element type, shape and label of head, or raw bytes if head is NULL. */
rh_status rh_i_spill_finish(rh_i_spill *spill, rh_status status, const rh_i_array *head,
                            rh_i_array **out);

void rh_i_spill_free(rh_i_spill *spill);

/* Replace *array, which may be NULL on the other ranks, with a copy of rank 0's. Collective. */
rh_status rh_i_array_broadcast(const rh_i_task *task, rh_status status, rh_i_array **array);

#endif
