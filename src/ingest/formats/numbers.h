/* The tables of OGB and TUDataset folders of whole graphs: numbers between commas, with no header.
 */
#ifndef RH_INGEST_NUMBERS_H
#define RH_INGEST_NUMBERS_H

#include "ingest/model/staging.h"

/* Read one as an array, which the caller releases also after a failure. Text is refused, and so is
 * a last column with no value, which a comma at the end of every line gives. Rows of bare commas
 * at the start and the end are left out, and counted in blank_rows unless that is NULL. */
rh_status rh_i_numbers_read(rh_i_staging *staging, const char *path, const char *name,
                            int64_t blank_rows[2], rh_i_array **out);

#endif
