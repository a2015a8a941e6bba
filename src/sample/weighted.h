/* Picking among one node's candidates in proportion to their weights. */
#ifndef RH_SAMPLE_WEIGHTED_H
#define RH_SAMPLE_WEIGHTED_H

#include "sample/adjacency.h"
#include "sample/pick.h"

typedef struct rh_i_weighted {
    const rh_i_csc_index *csc;
    size_t row_first; /* The target's first entry, where its running totals start. */
    rh_i_candidates found;
    double *spare;    /* Room for a number for each candidate. */
    uint64_t scanned; /* Grows by the weights read in scans. */
    bool summed;      /* Private, and false at first: spare has the candidates' running totals. */
} rh_i_weighted;

/* Write the numbers of k > 0 candidates, in the order drawn. Without replacement, each pick is in
 * proportion to its weight among those left, and k is less than the candidates. */
void rh_i_pick_weighted(rh_i_weighted *node, rh_i_random random, size_t k, bool replace,
                        uint64_t *picks);

#endif
