/* Making books and directories from the ids that each rank holds, when rank r has part r.
 *
 * A type's ids are cut into a slice for each rank, as a directory's are, and that rank deals with
 * them. So a rank handles its own ids and about as many of others', however many ranks there are.
 * Each function is collective, as those of a transfer are. */
#ifndef RH_STORE_BOOKS_H
#define RH_STORE_BOOKS_H

#include "store/build/transfer.h"

/* Fill in this rank's slice of a type's book or directory, whose form the schema's counts give.
 * ids are the part's, by row. RH_ERR_ARGUMENT unless all ranks' together hold each id once. */
rh_status rh_i_slice_make(const rh_i_peers *peers, rh_status status, const rh_schema *schema,
                          int type, const rh_id *ids, void *entries);

/* The same for the whole of a book. */
rh_status rh_i_book_make(const rh_i_peers *peers, rh_status status, const rh_schema *schema,
                         int type, const rh_id *ids, void *entries);

/* Replace the value of each of the part's nodes with the sum of the values of all lower ids. */
rh_status rh_i_sum_by_id(const rh_i_peers *peers, rh_status status, const rh_schema *schema,
                         int type, const rh_id *ids, int64_t *values);

#endif
