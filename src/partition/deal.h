/* Filling one array of every file at once. */
#ifndef RH_PARTITION_DEAL_H
#define RH_PARTITION_DEAL_H

#include "partition/cut.h"
#include "partition/lanes.h"

typedef struct rh_i_deal {
    rh_i_cut *cut;
    rh_i_slot slot;
    rh_i_lanes lanes; /* One for each part, or just one for an array of meta.h5. */
    int64_t *sums;    /* By part, from 0, for the caller to count with. */
} rh_i_deal;

/* The bytes written count on the gauge. The caller ends out, also after a failure. */
rh_status rh_i_deal_begin(rh_i_cut *cut, rh_i_slot slot, rh_i_deal *out);
rh_status rh_i_deal_end(rh_i_deal *deal, rh_status status);

/* Append a number of 4 or 8 bytes to a part's array. */
static inline rh_status rh_i_deal_number(rh_i_deal *deal, size_t part, uint64_t number,
                                         size_t bytes)
{
    if (bytes == sizeof(uint32_t))
        return rh_i_lanes_put(&deal->lanes, part, &(uint32_t){(uint32_t)number}, sizeof(uint32_t));
    return rh_i_lanes_put(&deal->lanes, part, &number, sizeof number);
}

/* Begin an array of offsets, which starts with 0 in every part. */
rh_status rh_i_deal_begin_offsets(rh_i_cut *cut, rh_i_slot slot, rh_i_deal *out);

/* Append the offset that lies length past the last. */
static inline rh_status rh_i_deal_length(rh_i_deal *deal, size_t part, int64_t length)
{
    deal->sums[part] += length;
    return rh_i_deal_number(deal, part, (uint64_t)deal->sums[part], sizeof(int64_t));
}

/* Everything of one type. */
rh_status rh_i_deal_nodes(rh_i_cut *cut, int type);
rh_status rh_i_deal_edges(rh_i_cut *cut, int type);

#endif
