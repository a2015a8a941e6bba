/* A data set as input. Its parts are mapped. When one of its arrays is first read, that array is
 * checked, and sorted back into the order of the original ids in a temporary file. */
#ifndef RH_PARTITION_REOPEN_H
#define RH_PARTITION_REOPEN_H

#include "array/cursor.h"
#include "format/dataset.h"
#include "ingest/model/input_graph.h"

/* Zeroed means none. */
typedef struct rh_i_base {
    rh_dataset *dataset;
    rh_i_part **parts; /* Mapped. */

    /* The rest is private. */
    const rh_i_task *task;
    rh_i_progress progress;
    bool is_verified, has_checked_edges;
} rh_i_base;

/* Map the parts of base->dataset, which is open, and describe it in graph, which is empty. Its
 * types keep their order. The caller closes base, also after a failure, and only after graph. */
rh_status rh_i_base_describe(rh_i_base *base, const rh_i_task *task, rh_i_input_graph *graph);

/* Verify the whole data set, and copy whatever graph has of it. */
rh_status rh_i_base_copy(rh_i_base *base, const rh_i_input_graph *graph);

/* Copy now what an array has of the data set, while there is the memory for it. */
rh_status rh_i_base_copy_for(rh_i_array *array);

/* Whether an array is one that the data set has for that type, unchanged. */
bool rh_i_base_has(const rh_i_array *array, int type);

/* Check the checksum of an array in every part. */
rh_status rh_i_base_check(const rh_i_base *base, rh_i_slot slot);

/* Give up the parts, once every array is copied. */
void rh_i_base_unmap(rh_i_base *base);

void rh_i_base_close(rh_i_base *base);

#endif
