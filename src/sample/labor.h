/* LABOR-0 with a fixed fan-out (Balin and Catalyurek, NeurIPS 2023). Every source has one random
 * number in a hop, and a node takes the k in-edges whose sources have the least. Each node gets a
 * uniform subset, and nodes that share neighbours tend to take the same ones.
 * Batches depend on this bit for bit. It uses integers alone, so vector width changes nothing. */
#ifndef RH_SAMPLE_LABOR_H
#define RH_SAMPLE_LABOR_H

#include <stddef.h>
#include <stdint.h>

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
