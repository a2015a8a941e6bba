/* Counter-based random numbers: a value depends on its key and its place, not on who draws it.
 * Batches depend on these functions bit for bit, so they never change. */
#ifndef RH_UTIL_RANDOM_H
#define RH_UTIL_RANDOM_H

#include <stdint.h>

#define RH_I_GOLDEN UINT64_C(0x9e3779b97f4a7c15)

__extension__ typedef unsigned __int128 rh_i_uint128;

/* A bijection in which each input bit affects every output bit (SplitMix64's finaliser). */
static inline uint64_t rh_i_scramble(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* The key of the stream named by value under key. */
static inline uint64_t rh_i_subkey(uint64_t key, uint64_t value)
{
    return rh_i_scramble(rh_i_scramble(key + RH_I_GOLDEN) + value * RH_I_GOLDEN);
}

/* A stream starts as {key}. */
typedef struct rh_i_random {
    uint64_t counter;
} rh_i_random;

static inline uint64_t rh_i_random_bits(rh_i_random *random)
{
    random->counter += RH_I_GOLDEN;
    return rh_i_scramble(random->counter);
}

/* Uniform in [0, bound), with a bias below bound / 2^64. */
static inline uint64_t rh_i_random_below(rh_i_random *random, uint64_t bound)
{
    return (uint64_t)(((rh_i_uint128)rh_i_random_bits(random) * bound) >> 64);
}

/* Uniform in [0, 1). */
static inline double rh_i_random_unit(rh_i_random *random)
{
    return (double)(rh_i_random_bits(random) >> 11) * 0x1p-53;
}

/* What the stream of a key gives after index draws. It can serve as a key in its turn. */
static inline uint64_t rh_i_random_at(uint64_t key, uint64_t index)
{
    return rh_i_random_bits(&(rh_i_random){key + index * RH_I_GOLDEN});
}

static inline double rh_i_random_unit_at(uint64_t key, uint64_t index)
{
    return rh_i_random_unit(&(rh_i_random){key + index * RH_I_GOLDEN});
}

#endif
