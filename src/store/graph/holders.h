/* Which ranks hold which parts. */
#ifndef RH_STORE_HOLDERS_H
#define RH_STORE_HOLDERS_H

#include <stdatomic.h>

#include <rankhop/graph.h>

/* By default parts and ranks are both dealt in turn into this many groups, and each rank holds the
 * parts of its group: rank r holds part p if r % groups == p % groups. So a part's first holder is
 * p % ranks, and the others follow at steps of groups. */
static inline int rh_i_replica_group_count(int parts, int ranks)
{
    return parts < ranks ? parts : ranks;
}

/* The servers that hold each group of parts. */
typedef struct rh_i_holders {
    int groups;
    size_t *first;      /* groups + 1 positions in servers. */
    int *servers;       /* Rising within a group. */
    atomic_uint *turns; /* By group, for rh_graph_route(). */
} rh_i_holders;

/* Local, and the same on every rank. Free the result even after a failure. */
rh_status rh_i_holders_init(rh_i_holders *holders, const rh_world *world, int parts,
                            rh_share share);
void rh_i_holders_free(rh_i_holders *holders);

static inline const int *rh_i_holders_of(const rh_i_holders *holders, int part, int *count)
{
    const size_t *first = holders->first + part % holders->groups;
    *count = (int)(first[1] - first[0]);
    return holders->servers + first[0];
}

#endif
