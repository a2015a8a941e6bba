/* Copying rows between plain arrays: the inner loop of every lookup. */
#ifndef RH_STORE_ROWS_H
#define RH_STORE_ROWS_H

#include "format/book.h"

/* As a list of rows: 0, 1, 2 and so on. */
#define RH_I_IN_ORDER ((rh_i_ids){NULL, false})

/* Copy row from_rows[i] of from to row to_rows[i] of to, for each i below count, in that order. */
void rh_i_rows_copy(size_t row_bytes, size_t count, const void *from, rh_i_ids from_rows, void *to,
                    rh_i_ids to_rows);

/* The same between two forms of one attribute, which differ at most in their floating type. */
void rh_i_rows_convert(const rh_attr_info *from_form, const rh_attr_info *to_form, size_t count,
                       const void *from, rh_i_ids from_rows, void *to, rh_i_ids to_rows);

#endif
