/* Checking that loaded arrays are safe to follow, whoever wrote them. Each gives NULL, or a few
 * words for what is wrong. */
#ifndef RH_FORMAT_CHECKS_H
#define RH_FORMAT_CHECKS_H

#include "format/part.h"

const char *rh_i_check_book(const rh_schema *schema, int type, const rh_i_book *book);

/* The arrays with an entry for each node, set member or key; those that are NULL are skipped. */
const char *rh_i_check_part_type(const rh_i_part *part, int type, const rh_i_book *books);

/* The arrays with an entry for each edge. */
const char *rh_i_check_edges(const rh_i_part *part, int type);

#endif
