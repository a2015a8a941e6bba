/* Rows of bare separators at the start and end of an attribute's table. They are rows whose values
 * are all missing, or else what a spreadsheet leaves around its data, and the count tells which. */
#ifndef RH_INGEST_RESOLVE_BLANK_ROWS_H
#define RH_INGEST_RESOLVE_BLANK_ROWS_H

#include "ingest/model/staging.h"

/* Add those that are rows to an item's values. count is that of its owner, or -1 if unknown. */
rh_status rh_i_blank_rows_add(const rh_i_staging *staging, rh_i_input_item *item, int64_t count);

#endif
