/* Choosing k of n candidates. Each function writes k numbers below n, in the order drawn.
 * Batches depend on them bit for bit, so they never change. They use integers and correctly
 * rounded arithmetic alone, which every processor computes alike. */
#ifndef RH_SAMPLE_PICK_H
#define RH_SAMPLE_PICK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "sample/draw.h"
#include "util/random.h"

/* Lighter weights are raised to this, which keeps the arithmetic within range. */
#define RH_I_LEAST_WEIGHT 0x1p-900

/* The most picks for which it pays to search those already made. */
enum { RH_I_FEW_PICKS = 32 };

/* Whether a number is among count picks. seen has a bit for each of them, modulo 64. */
static inline bool rh_i_is_picked(uint64_t seen, const uint64_t *picks, size_t count, size_t n,
                                  uint64_t number)
{
    uint64_t found = (seen >> (number % 64)) & 1;
    if (__builtin_expect((found & (n > 64)) != 0, 0)) {
        found = 0;
        for (size_t i = 0; i < count; i++)
            found |= picks[i] == number;
    }
    return found;
}

/* A uniform subset, by Floyd's method, for k < n. It suits a small k. */
static inline void rh_i_pick_few(rh_i_random random, size_t n, size_t k, uint64_t *picks)
{
    uint64_t seen = 0;
    for (size_t i = 0, last = n - k; i < k; i++, last++) {
        uint64_t pick = rh_i_random_below(&random, last + 1);
        /* Arithmetic, since a compiler would branch, and the outcome cannot be predicted. */
        pick ^= (pick ^ last) & (0 - (uint64_t)rh_i_is_picked(seen, picks, i, n, pick));
        picks[i] = pick;
        seen |= UINT64_C(1) << (pick % 64);
    }
}

/* The same subset, at a cost that suits any 0 < k < n. taken is room for n / 64 + 1 words. */
void rh_i_pick_subset(rh_i_random random, size_t n, size_t k, uint64_t *taken, uint64_t *picks);

/* Write the running totals of n weights. sums may be weights. */
void rh_i_running_sums(const double *weights, size_t n, double *sums);

/* One draw in proportion to weight, given running totals whose last is positive. It never falls
 * on a weight of zero. */
static inline size_t rh_i_pick_by_sums(rh_i_random *random, const double *sums, size_t n)
{
    /* A unit is at most 1 - 2^-53, so the rounded product stays below the total. */
    double mark = rh_i_random_unit(random) * sums[n - 1];
    size_t first = 0;
    for (size_t half = n / 2; half > 0; n -= half, half = n / 2)
        first += half & (0 - (size_t)(sums[first + half - 1] <= mark));
    return first;
}

/* Picking among one node's candidates in proportion to their weights. */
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

/* LABOR-0 with a fixed fan-out (Balin and Catalyurek, NeurIPS 2023). Every source has one random
 * number in a hop, and a node takes the k in-edges whose sources have the least. Each node gets a
 * uniform subset, and nodes that share neighbours tend to take the same ones.
 * Batches depend on this bit for bit. It uses integers alone, so vector width changes nothing. */
enum {
    /* A node with more candidates draws independently, so that no visit reads more than this. */
    RH_I_LABOR_CANDIDATES = 1024,
    RH_I_LABOR_LANES = 8
};

/* The 32 bits that stand for a source; its id, where that fits. */
static inline uint32_t rh_i_labor_source(uint64_t id)
{
    return (uint32_t)id + (uint32_t)(id >> 32) * UINT32_C(0x9e3779b9);
}

/* Write the places of the k sources with the least numbers, least first, for
 * k < n <= RH_I_LABOR_CANDIDATES. sources can be read up to a multiple of RH_I_LABOR_LANES. */
void rh_i_pick_labor(uint64_t key, const uint32_t *sources, size_t n, size_t k, uint64_t *picks);

#endif
