/* Fitting the items of the staging area into its graph. */
#ifndef RH_INGEST_RESOLVE_ASSEMBLE_H
#define RH_INGEST_RESOLVE_ASSEMBLE_H

#include "ingest/model/staging.h"

/* Give each item its owner, adding types to the graph. */
rh_status rh_i_staging_place(rh_i_staging *staging);

/* Settle each type's count, check every length against it, and add the items to their owners.
 * Ids are row numbers by now. */
rh_status rh_i_staging_assemble(rh_i_staging *staging);

#endif
