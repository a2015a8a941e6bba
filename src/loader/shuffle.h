/* A keyed permutation, evaluated one index at a time, so that shuffling takes no memory and an
 * epoch can begin at any step. Batches depend on it bit for bit, so it never changes. */
#ifndef RH_LOADER_SHUFFLE_H
#define RH_LOADER_SHUFFLE_H

#include <stdint.h>

enum { RH_I_SHUFFLE_ROUNDS = 8 };

typedef struct rh_i_shuffle {
    uint64_t count;
    unsigned low_bits;
    unsigned high_bits;
    uint64_t round_keys[RH_I_SHUFFLE_ROUNDS];
} rh_i_shuffle;

rh_i_shuffle rh_i_shuffle_make(uint64_t key, uint64_t count);

/* The image of an index below count. */
uint64_t rh_i_shuffle_at(const rh_i_shuffle *shuffle, uint64_t index);

#endif
