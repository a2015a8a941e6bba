#include <string.h>

#include "sample/pick.h"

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
