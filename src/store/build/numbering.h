/* Numbering nodes that are named by 64-bit keys. Ids follow the order of the keys, and so do not
 * depend on which rank has which. It is a sample sort: each rank keeps one range of the keys, and
 * answers for it. The functions with a status are collective, as those of a transfer are. */
#ifndef RH_STORE_NUMBERING_H
#define RH_STORE_NUMBERING_H

#include "store/build/transfer.h"

/* A number, and where it stood before sorting. */
typedef struct rh_i_indexed {
    int64_t value;
    int64_t index;
} rh_i_indexed;

/* By value, and then by index. */
void rh_i_indexed_sort(rh_i_indexed *items, size_t count);

/* The caller sets the first four, which are borrowed, and zeroes the rest. */
typedef struct rh_i_numbering {
    const rh_type_info *type;
    bool is_unsigned;
    const int64_t *keys; /* This rank's nodes, by row. */
    size_t count;

    rh_id *ids; /* By row. */

    size_t *rows; /* A hash table of the keys: each slot is 0, or a row plus 1. */
    size_t mask;
    rh_i_indexed *samples; /* Of all ranks' keys, sorted. They mark off the ranges. */
    size_t sample_count;
    rh_i_indexed *range; /* This rank's, sorted. */
    size_t range_count;
    rh_id first_id; /* Of the range. */
} rh_i_numbering;

/* Set ids. RH_ERR_ARGUMENT if a key is there twice. */
rh_status rh_i_numbering_make(const rh_i_peers *peers, rh_status status, rh_i_numbering *numbering);
void rh_i_numbering_free(rh_i_numbering *numbering);

/* The ids of any keys. Only those of other ranks' nodes travel. RH_ERR_NOT_FOUND, naming the key
 * and what holds it, such as the "set" "train". */
rh_status rh_i_numbering_find(const rh_i_peers *peers, rh_status status,
                              const rh_i_numbering *numbering, const char *what, const char *name,
                              const int64_t *keys, size_t count, rh_id *ids);

/* Give the part the keys, as decimal text, and its share of their index. Sets its key sizes in the
 * schema. */
rh_status rh_i_numbering_store(const rh_i_peers *peers, rh_status status,
                               const rh_i_numbering *numbering, rh_i_part *part);

#endif
