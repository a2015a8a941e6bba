/* Reading the files that a user names into a draft. */
#ifndef RH_INGEST_FILES_H
#define RH_INGEST_FILES_H

#include "ingest/draft.h"
#include "ingest/paths.h"

/* Read count shards, in any format, as what a request says. */
rh_status rh_i_files_read(rh_i_draft *draft, const rh_i_request *request, char *const *paths,
                          size_t count);

/* Read each path among the settings, from the one at first on, as what it seems to be. The tables
 * among them are shards of one list of edges, as a shell gives them for a pattern. */
rh_status rh_i_files_read_inputs(rh_i_draft *draft, size_t first);

/* If a folder is one of OGB's, read it. */
rh_status rh_i_ogb_read(rh_i_draft *draft, const char *folder, bool *is_ogb);

#endif
