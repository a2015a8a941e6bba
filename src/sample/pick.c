#include "sample/pick.h"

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
