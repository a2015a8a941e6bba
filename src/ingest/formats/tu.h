#ifndef RH_INGEST_FORMATS_TU_H
#define RH_INGEST_FORMATS_TU_H

#include "ingest/model/staging.h"

/* If a folder, or raw/ in it, is one of TUDataset's: add its graphs, and set graph_sizes. */
rh_status rh_i_tu_read(rh_i_staging *staging, const char *folder, bool *is_tu);

#endif
