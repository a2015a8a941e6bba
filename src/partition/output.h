/* The folder that a job writes. It is filled under another name, and takes its own all at once. */
#ifndef RH_PARTITION_OUTPUT_H
#define RH_PARTITION_OUTPUT_H

#include "base/memory.h"

typedef struct rh_i_output {
    char *path;
    char *partial;
    int lock; /* The draft, open and locked, which tells it from those of killed jobs. */
    bool force;
} rh_i_output;

/* Check that path may be written, clear away what killed jobs left beside it, and make the draft.
 * The caller ends out, also after a failure. */
rh_status rh_i_output_begin(const char *path, bool force, rh_i_output *out);

/* Publish the draft if status is RH_OK, and otherwise remove it. */
rh_status rh_i_output_end(rh_i_output *output, rh_status status);

/* Put draft in the place of the data set at path by two renames, for file systems that cannot
 * exchange folders. */
rh_status rh_i_output_replace_in_steps(const char *partial, const char *path);

#endif
