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

void rh_i_running_sums(const double *weights, size_t n, double *sums)
{
    double total = 0;
    for (size_t i = 0; i < n; i++) {
        total += weights[i];
        sums[i] = total;
    }
}

enum {
    SHORT_LIST = 256, /* Candidates that are quicker to add up than to estimate. */
    BLOCK = 32        /* Candidates that one vector test can pass over. */
};

/* The candidates between skipped entries i - 1 and i. */
static rh_i_entry_range stretch(const rh_i_candidates *found, size_t i)
{
    size_t first = i > 0 ? found->skipped[i - 1] + 1 : found->first;
    size_t end = i < found->skipped_count ? found->skipped[i] : found->first + found->count + i;
    return (rh_i_entry_range){first, end - first};
}

static void sum_candidates(rh_i_weighted *node)
{
    double *sums = node->spare;
    double total = 0;
    for (size_t i = 0; i <= node->found.skipped_count; i++) {
        rh_i_entry_range range = stretch(&node->found, i);
        for (size_t j = 0; j < range.count; j++)
            *sums++ = total += node->csc->weights[range.first + j];
    }
    node->scanned += node->found.count;
    node->summed = true;
}

/* A candidate's running total but for rounding, from the totals of the whole row. */
static double estimate_sum(const rh_i_weighted *node, size_t number)
{
    const rh_i_candidates *found = &node->found;
    size_t entry = rh_i_candidate_entry(found, number);
    size_t passed = entry - found->first - number;
    double before = found->first > node->row_first ? node->csc->sums[found->first - 1] : 0;
    return node->csc->sums[entry] - before -
           (passed > 0 ? found->skipped_sums[passed] - found->skipped_sums[0] : 0);
}

/* Find the pick that the candidates' own totals would give, unless rounding could change it. Each
 * addition, on either side, errs by at most 2^-53 of the row's total. There are two for each entry
 * in a total and as many in the mark, and the margin is twice all that. */
static bool pick_by_estimate(const rh_i_weighted *node, rh_i_random random, uint64_t *pick)
{
    size_t n = node->found.count;
    size_t entries = n + node->found.skipped_count;
    double margin =
        node->csc->sums[node->found.first + entries - 1] * (double)(entries + 4) * 0x1p-50;
    double mark = rh_i_random_unit(&random) * estimate_sum(node, n - 1);
    size_t first = 0;
    for (size_t count = n, half = n / 2; half > 0; count -= half, half = count / 2)
        first += estimate_sum(node, first + half - 1) <= mark ? half : 0;
    *pick = first;
    return (first == 0 || estimate_sum(node, first - 1) + margin < mark) &&
           mark + margin < estimate_sum(node, first);
}

/* One draw. The candidates' running totals define it, and are added up only as a last resort. */
static inline uint64_t pick_one(rh_i_weighted *node, rh_i_random *random)
{
    const rh_i_candidates *found = &node->found;
    if (found->first == node->row_first && found->skipped_count == 0)
        return rh_i_pick_by_sums(random, node->csc->sums + found->first, found->count);
    uint64_t pick = 0;
    if (!node->summed && found->count > SHORT_LIST && pick_by_estimate(node, *random, &pick)) {
        rh_i_random_bits(random);
        return pick;
    }
    if (!node->summed)
        sum_candidates(node);
    return rh_i_pick_by_sums(random, node->spare, found->count);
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

/* Whether any of a block might have a key below bound: a key is at least its unit over its weight.
 * It has no branch and no division, so that compilers vectorise it. */
static RH_I_ALWAYS_INLINE bool test_block(rh_i_random random, const double *weights, double bound)
{
    uint64_t signs = 0;
    for (size_t i = 0; i < BLOCK; i++) {
        uint64_t bits = rh_i_random_bits(&random) >> 12 | UINT64_C(0x3ff0000000000000);
        double excess = 0;
        memcpy(&excess, &bits, sizeof excess);
        excess = (excess - 1) - weights[i] * bound;
        memcpy(&bits, &excess, sizeof bits);
        signs |= bits;
    }
    return signs >> 63;
}

/* How many candidates, in whole blocks, are sure to lose to the key worst. */
static RH_I_ALWAYS_INLINE size_t count_losers(rh_i_random random, const double *weights, size_t n,
                                              double worst)
{
    size_t count = 0;
    for (; count + BLOCK <= n && !test_block(random, weights + count, worst * (1 + 0x1p-40));
         count += BLOCK)
        random.counter += BLOCK * RH_I_GOLDEN;
    return count;
}

#if defined(__x86_64__)
__attribute__((target("avx512dq,avx512vl"))) static size_t
losers_with_avx512(rh_i_random random, const double *weights, size_t n, double worst)
{
    return count_losers(random, weights, n, worst);
}

__attribute__((target("avx2"))) static size_t
losers_with_avx2(rh_i_random random, const double *weights, size_t n, double worst)
{
    return count_losers(random, weights, n, worst);
}
#endif

static size_t losers(rh_i_random random, const double *weights, size_t n, double worst)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        return losers_with_avx512(random, weights, n, worst);
    if (__builtin_cpu_supports("avx2"))
        return losers_with_avx2(random, weights, n, worst);
#endif
    return count_losers(random, weights, n, worst);
}

/* The method of Efraimidis and Spirakis: each candidate's key is an exponential variate over its
 * weight, and the lowest win. It adds to count picks, of which seen has a bit each, modulo 64. */
static void pick_by_keys(rh_i_weighted *node, rh_i_random random, size_t k, uint64_t seen,
                         size_t count, uint64_t *picks)
{
    heap best = {node->spare, picks + count, k - count};
    for (size_t i = 0; i < best.size; i++) {
        best.keys[i] = INFINITY;
        best.picks[i] = 0;
    }
    for (size_t i = 0; i <= node->found.skipped_count; i++) {
        rh_i_entry_range range = stretch(&node->found, i);
        const double *weights = node->csc->weights + range.first;
        for (size_t j = 0; j < range.count;) {
            size_t passed = losers(random, weights + j, range.count - j, best.keys[0]);
            random.counter += passed * RH_I_GOLDEN;
            j += passed;
            for (size_t end = rh_i_min(j + BLOCK, range.count); j < end; j++) {
                double unit = rh_i_random_unit(&random);
                size_t number = range.first + j - node->found.first - i;
                /* Most lose without needing their logarithm. */
                if (unit / weights[j] >= best.keys[0] ||
                    rh_i_is_picked(seen, picks, count, node->found.count, number))
                    continue;
                double key = exponential(unit) / weights[j];
                if (key < best.keys[0])
                    sink(best, 0, key, number);
            }
        }
    }
    sort_heap(best);
    node->scanned += node->found.count;
}

/* Independent draws with their repeats dropped have the same distribution, and need not visit every
 * candidate. Where a few heavy ones keep repeating, keys make the remaining picks. */
void rh_i_pick_weighted(rh_i_weighted *node, rh_i_random random, size_t k, bool replace,
                        uint64_t *picks)
{
    if (replace) {
        for (size_t i = 0; i < k; i++)
            picks[i] = pick_one(node, &random);
        return;
    }
    uint64_t seen = 0;
    size_t count = 0;
    for (size_t tries = k <= RH_I_FEW_PICKS ? 2 * k : 0; tries > 0 && count < k; tries--) {
        uint64_t pick = picks[count] = pick_one(node, &random);
        count += !rh_i_is_picked(seen, picks, count, node->found.count, pick);
        seen |= UINT64_C(1) << (pick % 64);
    }
    if (count < k)
        pick_by_keys(node, random, k, seen, count, picks);
}

enum { LANES = RH_I_LABOR_LANES, PLACE_MASK = RH_I_LABOR_CANDIDATES - 1 };

typedef uint32_t lanes __attribute__((vector_size(LANES * sizeof(uint32_t))));

/* A value has its source's number in the high bits and its place in the low ones, so all differ,
 * and a minimum says where it was. The salt keeps ties from favouring the earlier place. */
static RH_I_ALWAYS_INLINE void write_values(uint64_t key, uint32_t salt, const uint32_t *sources,
                                            uint32_t n, uint32_t *values)
{
    lanes places = {0, 1, 2, 3, 4, 5, 6, 7};
    for (uint32_t i = 0; i < n; i += LANES, places += LANES) {
        lanes bits;
        memcpy(&bits, sources + i, sizeof bits);
        bits = (bits ^ (uint32_t)key) * UINT32_C(0x9e3779b1);
        bits = ((bits ^ (bits >> 16)) + (uint32_t)(key >> 32)) * UINT32_C(0x85ebca6b);
        bits = (bits ^ (bits >> 15)) * UINT32_C(0xc2b2ae35);
        bits = (bits & ~(uint32_t)PLACE_MASK) | (places ^ salt) | (lanes)(places >= n);
        memcpy(values + i, &bits, sizeof bits);
    }
}

/* The least of the values that are at least floor. The others wrap around, and so lose.
 * Compilers vectorise a loop that runs to a multiple of LANES. */
static RH_I_ALWAYS_INLINE uint32_t least_from(const uint32_t *values, size_t blocks, uint32_t floor)
{
    uint32_t least = UINT32_MAX;
    for (size_t i = 0; i < blocks * LANES; i++)
        least = values[i] - floor < least ? values[i] - floor : least;
    return least + floor;
}

static RH_I_ALWAYS_INLINE void pick(uint64_t key, const uint32_t *sources, uint32_t n, size_t k,
                                    uint64_t *picks)
{
    _Alignas(lanes) uint32_t values[RH_I_LABOR_CANDIDATES];
    uint32_t salt = (uint32_t)(key ^ (key >> 32)) & PLACE_MASK;
    write_values(key, salt, sources, n, values);
    uint32_t blocks = (n + LANES - 1) / LANES;
    uint32_t floor = 0;
    for (size_t i = 0; i < k; i++) {
        uint32_t value = least_from(values, blocks, floor);
        picks[i] = (value & PLACE_MASK) ^ salt;
        floor = value + 1;
    }
}

#if defined(__x86_64__)
__attribute__((target("avx2"))) static void pick_with_avx2(uint64_t key, const uint32_t *sources,
                                                           uint32_t n, size_t k, uint64_t *picks)
{
    pick(key, sources, n, k, picks);
}
#endif

void rh_i_pick_labor(uint64_t key, const uint32_t *sources, size_t n, size_t k, uint64_t *picks)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) {
        pick_with_avx2(key, sources, (uint32_t)n, k, picks);
        return;
    }
#endif
    pick(key, sources, (uint32_t)n, k, picks);
}
