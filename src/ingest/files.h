/* Reading the files that a user names into a draft. */
#ifndef RH_INGEST_FILES_H
#define RH_INGEST_FILES_H

#include "ingest/draft.h"
#include "ingest/paths.h"

/* Read count shards, in any format, as what a request says. */
rh_status rh_i_files_read(rh_i_draft *draft, const rh_i_request *request, char *const *paths,
                          size_t count);

/* Read a file or folder as what it seems to be. */
rh_status rh_i_files_read_input(rh_i_draft *draft, const char *path);

/* If a folder is one of OGB's, read it. */
rh_status rh_i_ogb_read(rh_i_draft *draft, const char *folder, bool *is_ogb);

#endif
