/* Fitting the pieces of a draft into its graph. */
#ifndef RH_INGEST_ASSEMBLE_H
#define RH_INGEST_ASSEMBLE_H

#include "ingest/draft.h"

/* Give each piece its owner, adding types to the graph. */
rh_status rh_i_draft_place(rh_i_draft *draft);

/* Settle each type's count, check every length against it, and add the pieces to their owners.
 * Ids are row numbers by now. */
rh_status rh_i_draft_assemble(rh_i_draft *draft);

#endif
