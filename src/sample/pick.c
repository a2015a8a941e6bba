#include "sample/pick.h"

#include <math.h>
#include <string.h>

void rh_i_pick_subset(rh_i_random random, size_t n, size_t k, uint64_t *taken, uint64_t *picks)
{
    size_t words = n / 64 + 1;
    if (k < words / k) {
        rh_i_pick_few(random, n, k, picks);
        return;
    }
    memset(taken, 0, words * sizeof *taken);
    for (size_t i = 0, last = n - k; i < k; i++, last++) {
        uint64_t pick = rh_i_random_below(&random, last + 1);
        pick = (taken[pick / 64] >> (pick % 64)) & 1 ? last : pick;
        taken[pick / 64] |= UINT64_C(1) << (pick % 64);
        picks[i] = pick;
    }
}

void rh_i_pick_replacing(rh_i_random random, size_t n, size_t k, uint64_t *picks)
{
    for (size_t i = 0; i < k; i++)
        picks[i] = rh_i_random_below(&random, n);
}

/* ln x for a normal x > 0, to 12 digits. The C library's differs between systems. */
static double logarithm(double x)
{
    const uint64_t root_half = UINT64_C(0x3fe6a09e667f3bcd);
    const uint64_t one = UINT64_C(0x3ff0000000000000);
    const uint64_t fraction = (UINT64_C(1) << 52) - 1;

    /* x = m 2^exponent, with m within a factor of sqrt 2 of 1. */
    uint64_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    bits += one - root_half;
    int exponent = (int)(bits >> 52) - 1023;
    bits = (bits & fraction) + root_half;
    double m = 0;
    memcpy(&m, &bits, sizeof m);

    /* ln m = 2 atanh s. */
    double s = (m - 1) / (m + 1);
    double s2 = s * s;
    double s4 = s2 * s2;
    double even = 1 + s4 * (1.0 / 5 + s4 * (1.0 / 9 + s4 * (1.0 / 13)));
    double odd = 1.0 / 3 + s4 * (1.0 / 7 + s4 * (1.0 / 11));
    return exponent * 0x1.62e42fefa39efp-1 + 2 * s * (even + s2 * odd);
}

/* The exponential variate -ln(1 - unit). It is never below unit, even when rounded. */
static double exponential(double unit)
{
    double value = -logarithm(1 - unit);
    return value > unit ? value : unit;
}

/* The best candidates so far, as a heap with the worst on top. */
typedef struct heap {
    double *keys;
    uint64_t *picks;
    size_t size;
} heap;

static bool is_worse(double key, uint64_t pick, double other_key, uint64_t other_pick)
{
    return (key > other_key) | ((key == other_key) & (pick > other_pick));
}

/* Put a candidate in the hole at a place, or below it. */
static void sink(heap best, size_t hole, double key, uint64_t pick)
{
    for (size_t child = 2 * hole + 1; child < best.size; child = 2 * hole + 1) {
        size_t other = child + (child + 1 < best.size);
        child += is_worse(best.keys[other], best.picks[other], best.keys[child], best.picks[child]);
        if (is_worse(key, pick, best.keys[child], best.picks[child]))
            break;
        best.keys[hole] = best.keys[child];
        best.picks[hole] = best.picks[child];
        hole = child;
    }
    best.keys[hole] = key;
    best.picks[hole] = pick;
}

static void sort_heap(heap best)
{
    while (--best.size > 0) {
        double key = best.keys[best.size];
        uint64_t pick = best.picks[best.size];
        best.keys[best.size] = best.keys[0];
        best.picks[best.size] = best.picks[0];
        sink(best, 0, key, pick);
    }
}

/* The method of Efraimidis and Spirakis: each candidate's key is an exponential variate over its
 * weight, and the k lowest win. At least k have weight. */
static void pick_by_keys(rh_i_random random, const double *weights, size_t n, size_t k,
                         double *keys, uint64_t *picks)
{
    heap best = {keys, picks, k};
    for (size_t i = 0; i < k; i++) {
        double unit = rh_i_random_unit(&random);
        keys[i] = weights[i] > 0 ? exponential(unit) / weights[i] : INFINITY;
        picks[i] = i;
    }
    for (size_t i = k / 2; i-- > 0;)
        sink(best, i, keys[i], picks[i]);

    for (size_t i = k; i < n; i++) {
        double unit = rh_i_random_unit(&random);
        /* Most lose without needing their logarithm. */
        if (weights[i] == 0 || unit / weights[i] >= keys[0])
            continue;
        double key = exponential(unit) / weights[i];
        if (key < keys[0])
            sink(best, 0, key, i);
    }
    sort_heap(best);
}

/* Independent draws with their repeats dropped have the same distribution, and need not visit every
 * candidate. Where a few heavy ones keep repeating, keys make the remaining picks. */
void rh_i_pick_weighted(rh_i_random random, const double *weights, const double *sums, size_t n,
                        size_t k, double *spare, uint64_t *picks)
{
    uint64_t seen = 0;
    size_t count = 0;
    for (size_t tries = k <= RH_I_FEW_PICKS ? 2 * k : 0; tries > 0 && count < k; tries--) {
        uint64_t pick = picks[count] = rh_i_pick_by_sums(&random, sums, n);
        count += !rh_i_is_picked(seen, picks, count, n, pick);
        seen |= UINT64_C(1) << (pick % 64);
    }
    if (count == k)
        return;
    memcpy(spare, weights, n * sizeof *spare);
    for (size_t i = 0; i < count; i++)
        spare[picks[i]] = 0;
    pick_by_keys(random, spare, n, k - count, spare + n, picks + count);
}

void rh_i_running_sums(const double *weights, size_t n, double *sums)
{
    double total = 0;
    for (size_t i = 0; i < n; i++) {
        total += weights[i];
        sums[i] = total;
    }
}
