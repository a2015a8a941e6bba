/* The folder that a job writes. It is filled under another name, and takes its own all at once. */
#ifndef RH_PARTITION_OUTPUT_H
#define RH_PARTITION_OUTPUT_H

#include "array/task.h"

typedef struct rh_i_output {
    char *path;
    char *partial;
    char *lock_path;
    int lock; /* A file in the partial folder, open and locked. */
    int mode; /* That of the folder that stood at path, or -1. */
    bool force;
} rh_i_output;

/* Check that path may be written, clear away what killed jobs left beside it, and make the partial
 * folder. The caller ends out, also after a failure. */
rh_status rh_i_output_begin(const rh_i_task *task, const char *path, bool force, rh_i_output *out);

/* Publish the partial folder if status is RH_OK, and otherwise remove it. */
rh_status rh_i_output_end(rh_i_output *output, rh_status status);

#endif
