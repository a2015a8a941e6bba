/* Reading the files that a user names into the staging area. */
#ifndef RH_INGEST_FORMATS_FILES_H
#define RH_INGEST_FORMATS_FILES_H

#include "ingest/model/staging.h"
#include "ingest/text/paths.h"

/* Read count shards, in any format, as what a spec says. */
rh_status rh_i_files_read(rh_i_staging *staging, const rh_i_file_spec *spec, char *const *paths,
                          size_t count);

/* Read each path among the settings, from the one at first on, as what it seems to be. The tables
 * among them are shards of one list of edges, as a shell gives them for a pattern. */
rh_status rh_i_files_read_inputs(rh_i_staging *staging, size_t first);

#endif
