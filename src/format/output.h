/* A folder that appears whole or not at all. It is filled under another name, beside its own, and
 * takes its own all at once. world/coll/shared_output.h is the form that all ranks call. */
#ifndef RH_FORMAT_OUTPUT_H
#define RH_FORMAT_OUTPUT_H

#include "base/status.h"

/* What a folder holds. Only a folder of the same kind is replaced, and only files with these names
 * are ever removed. It has no folders inside. */
typedef struct rh_i_folder_kind {
    const char *noun;                    /* Such as "data set". */
    bool (*is_folder)(const char *path); /* Whole or damaged. */
    bool (*is_file)(const char *name);
} rh_i_folder_kind;

extern const rh_i_folder_kind rh_i_dataset_folder;

typedef struct rh_i_output_options {
    const rh_i_folder_kind *kind;
    bool replace;
    const char *replace_option; /* How a user sets replace; NULL if it is always set. */
    /* Takes what the user should know but is no error; a failure ends the work. May be NULL. */
    rh_status (*notice)(const void *user, const char *text);
    const void *user;
} rh_i_output_options;

typedef struct rh_i_output {
    char *path;
    char *partial; /* The folder to fill. Whoever writes a file in it also syncs that file. */
    uint64_t id;   /* Drawn afresh for each output. */

    /* The rest is private. */
    rh_i_output_options options;
    char *lock_path;
    int lock; /* A file in the partial folder, open and locked. */
    int mode; /* That of the folder that stood at path, or -1. */
    bool is_joined;
    const char *base_id;
    int base_lock; /* The folder of the base, open and locked. */
} rh_i_output;

/* An output that has not begun, and can be ended with a failure. */
#define RH_I_NO_OUTPUT ((rh_i_output){.lock = -1, .mode = -1, .base_lock = -1})

/* Check that path may be written, clear away what killed jobs left beside it, and make the partial
 * folder. The caller ends out, also after a failure. */
rh_status rh_i_output_begin(const char *path, const rh_i_output_options *options, rh_i_output *out);

/* Help to fill the output that another process began, whose partial is its path and then suffix.
 * Ending out only frees it. */
rh_status rh_i_output_join(const char *path, const rh_i_output_options *options, uint64_t id,
                           const char *suffix, rh_i_output *out);

/* Say that an output that has begun is made from the data set at its path, whose id is borrowed.
 * It then replaces that one alone. RH_ERR_STATE, now or at the end, if another job is changing the
 * data set or has changed it. */
rh_status rh_i_output_set_base(rh_i_output *output, const char *id);

/* Publish the partial folder if status is RH_OK, and otherwise remove it. */
rh_status rh_i_output_end(rh_i_output *output, rh_status status);

#endif
