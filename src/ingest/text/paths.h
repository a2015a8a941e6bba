/* Lists of paths: the entries of a folder, or the shards of one table. */
#ifndef RH_INGEST_TEXT_PATHS_H
#define RH_INGEST_TEXT_PATHS_H

#include "base/buffer.h"

/* Zeroed means empty. */
typedef struct rh_i_paths {
    size_t count;
    char **items;
    rh_i_buffer room;
} rh_i_paths;

bool rh_i_is_folder(const char *path);

/* What follows the last slash. */
const char *rh_i_base_name(const char *path);

/* Append a path, which is handed over and may be NULL for RH_ERR_NOMEM. */
rh_status rh_i_paths_add(rh_i_paths *paths, char *path);

/* Append a folder's entries, in the order of their names, with numbers by value. Those that open
 * with a dot are left out. */
rh_status rh_i_paths_add_folder(rh_i_paths *paths, const char *folder);

/* Append the files that the value of an option names: a file; a folder of shards; a pattern; a
 * comma-separated list of those; or @FILE, which holds one on each line. */
rh_status rh_i_paths_add_shards(rh_i_paths *paths, const char *value);

void rh_i_paths_free(rh_i_paths *paths);

#endif
