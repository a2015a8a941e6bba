/* Checking that loaded arrays are safe to follow, whoever wrote them. Each gives NULL, or a few
 * words for what is wrong. */
#ifndef RH_FORMAT_CHECK_H
#define RH_FORMAT_CHECK_H

#include "format/arena.h"
#include "format/part.h"

enum { RH_I_SCAN_ROWS = 1 << 18 };

const char *rh_i_check_book(const rh_schema *schema, int type, const rh_i_book *book);

/* The arrays with an entry for each node, set member or key; those that are NULL are skipped. */
const char *rh_i_check_part_type(const rh_i_part *part, int type, const rh_i_book *books);

/* The arrays with an entry for each edge. */
const char *rh_i_check_edges(const rh_i_part *part, int type);

/* Call this at each index of a long scan through a part, so that mapped pages do not pile up. */
static inline void rh_i_scan_step(const rh_i_part *part, size_t index)
{
    if (index % RH_I_SCAN_ROWS == RH_I_SCAN_ROWS - 1)
        rh_i_arena_drop_pages(part->arena);
}

#endif
