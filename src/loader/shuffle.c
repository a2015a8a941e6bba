#include "loader/shuffle.h"

#include "util/random.h"

/* A Feistel network on fewer bits than this is measurably far from uniform. */
enum { FEWEST_BITS = 8 };

rh_i_shuffle rh_i_shuffle_make(uint64_t key, uint64_t count)
{
    unsigned bits = FEWEST_BITS;
    while (bits < 64 && count > UINT64_C(1) << bits)
        bits++;

    rh_i_shuffle shuffle = {.count = count, .low_bits = bits / 2, .high_bits = bits - bits / 2};
    for (uint64_t round = 0; round < RH_I_SHUFFLE_ROUNDS; round++)
        shuffle.round_keys[round] = rh_i_subkey(key, round);
    return shuffle;
}

static uint64_t lowest(uint64_t value, unsigned bits)
{
    return value & ((UINT64_C(1) << bits) - 1);
}

/* A bijection on the numbers of low_bits + high_bits bits. */
static uint64_t feistel(const rh_i_shuffle *shuffle, uint64_t value)
{
    uint64_t low = lowest(value, shuffle->low_bits);
    uint64_t high = value >> shuffle->low_bits;
    for (int round = 0; round < RH_I_SHUFFLE_ROUNDS; round += 2) {
        high ^= lowest(rh_i_scramble(shuffle->round_keys[round] + low), shuffle->high_bits);
        low ^= lowest(rh_i_scramble(shuffle->round_keys[round + 1] + high), shuffle->low_bits);
    }
    return high << shuffle->low_bits | low;
}

uint64_t rh_i_shuffle_at(const rh_i_shuffle *shuffle, uint64_t index)
{
    /* Following the cycle until it returns below count keeps the map a bijection. */
    do
        index = feistel(shuffle, index);
    while (index >= shuffle->count);
    return index;
}
