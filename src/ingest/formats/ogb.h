#ifndef RH_INGEST_FORMATS_OGB_H
#define RH_INGEST_FORMATS_OGB_H

#include "ingest/model/staging.h"

/* If a folder is one of OGB's, read it. */
rh_status rh_i_ogb_read(rh_i_staging *staging, const char *folder, bool *is_ogb);

#endif
