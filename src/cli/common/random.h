/* Random numbers that depend on a key alone, so that a run repeats whoever draws them. */
#ifndef CLI_COMMON_RANDOM_H
#define CLI_COMMON_RANDOM_H

#include <stdint.h>

/* The index-th output of SplitMix64 from the state key. It serves as a key in its turn. */
static inline uint64_t cli_random(uint64_t key, uint64_t index)
{
    uint64_t bits = key + (index + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* From 0 up to, but without, 1. */
static inline double cli_random_unit(uint64_t key, uint64_t index)
{
    return (double)(int64_t)(cli_random(key, index) >> 11) * 0x1p-53;
}

#endif
