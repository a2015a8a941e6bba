/* Ids that are not row numbers. While files are read, each id is a 64-bit token: a plainly written
 * integer stands for itself, and any other text for ~n, where n is its number among the draft's
 * words. So a table is read once, before it is known whether its ids are row numbers. */
#ifndef RH_INGEST_KEYS_H
#define RH_INGEST_KEYS_H

#include "ingest/draft.h"

enum { RH_I_MAX_KEY = 4096 };

rh_status rh_i_token_make(rh_i_draft *draft, rh_i_bytes text, int64_t *token);

/* For each node type that needs keys: number its ids, those of node tables first; set its keys
 * and count; and put the numbers in the pieces. */
rh_status rh_i_keys_number(rh_i_draft *draft);

#endif
