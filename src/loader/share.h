/* The arithmetic of local dealing: which of each part's seeds a rank takes. */
#ifndef RH_LOADER_SHARE_H
#define RH_LOADER_SHARE_H

#include <stddef.h>

/* Of a part's count seeds, a rank takes those from first up to end. */
typedef struct rh_i_share {
    size_t count;
    size_t first;
    size_t end;
} rh_i_share;

/* Set each part's first and end from the counts, and return how many seeds that makes.
 * The ranks' totals differ by at most one. Each fills its quota from the parts that it would hold
 * by default, and then, in rank order, from what other ranks have left over. */
size_t rh_i_share_deal(rh_i_share *shares, int parts, int rank, int ranks);

#endif
