/* Choosing k of n candidates. Each function writes k numbers below n, in the order drawn.
 * Batches depend on them bit for bit, so they never change. They use integers and correctly
 * rounded arithmetic alone, which every processor computes alike. */
#ifndef RH_SAMPLE_PICK_H
#define RH_SAMPLE_PICK_H

#include <stdbool.h>
#include <stddef.h>

#include "base/random.h"

/* Lighter weights are raised to this, which keeps the arithmetic within range. */
#define RH_I_LEAST_WEIGHT 0x1p-900

/* A uniform subset, by Floyd's method, for k < n. It suits a small k, as it searches its picks. */
static inline void rh_i_pick_few(rh_i_random random, size_t n, size_t k, uint64_t *picks)
{
    uint64_t seen = 0; /* The picks so far, modulo 64. */
    for (size_t i = 0, last = n - k; i < k; i++, last++) {
        uint64_t pick = rh_i_random_below(&random, last + 1);
        bool taken = (seen >> (pick % 64)) & 1;
        if (n > 64 && taken) {
            taken = false;
            for (size_t j = 0; j < i; j++)
                taken |= picks[j] == pick;
        }
        picks[i] = taken ? last : pick;
        seen |= UINT64_C(1) << (picks[i] % 64);
    }
}

/* The same subset, at a cost that suits any 0 < k < n. taken is room for n / 64 + 1 words. */
void rh_i_pick_subset(rh_i_random random, size_t n, size_t k, uint64_t *taken, uint64_t *picks);

/* Independent uniform draws. */
void rh_i_pick_replacing(rh_i_random random, size_t n, size_t k, uint64_t *picks);

/* A subset by the method of Efraimidis and Spirakis, for 0 < k < n: each pick is in proportion to
 * its weight among those left. Weights are positive. keys is room for k. */
void rh_i_pick_weighted(rh_i_random random, const double *weights, size_t n, size_t k, double *keys,
                        uint64_t *picks);

/* Write the running totals of n weights. sums may be weights. */
void rh_i_running_sums(const double *weights, size_t n, double *sums);

/* One draw in proportion to weight, given running totals whose last is positive. It never falls
 * on a weight of zero. */
size_t rh_i_pick_by_sums(rh_i_random *random, const double *sums, size_t n);

#endif
