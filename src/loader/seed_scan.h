/* Seeds that the parts hold: the members of a node set, all nodes or edges of a type, or the edges
 * under a mask. A part's candidates are read in blocks, so that no rank handles much more than
 * its share. */
#ifndef RH_LOADER_SEED_SCAN_H
#define RH_LOADER_SEED_SCAN_H

#include "loader/seed_spec.h"
#include "store/route/route.h"

enum { RH_I_SCAN_BLOCK = 8192 };

extern const rh_i_op rh_i_op_seeds;

/* The seeds that rank takes among ranks in local dealing, by part. With one rank, that is all.
 * Collective on the channel, and every rank gets the same status. Free *seeds in any case. */
rh_status rh_i_scan_seeds(const rh_i_seed_spec *spec, rh_i_channel *channel, int rank, int ranks,
                          int64_t **seeds, size_t *count);

#endif
