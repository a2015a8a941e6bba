#include "train/rows.h"

#include <math.h>
#include <string.h>

#include "util/random.h"

/* A copy for each level of x86-64, chosen as the program loads. All give the same bits. */
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORIZED
#endif
#define INLINE static inline __attribute__((always_inline))

/* A loop of fixed length is one that compilers vectorise at -O2. */
enum { LANES = 16, EDGES_AHEAD = 6 };

INLINE void add_row(float *restrict sum, float scale, const float *restrict row, size_t width)
{
    size_t i = 0;
    for (; i + LANES <= width; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sum[i + lane] += scale * row[i + lane];
    for (; i < width; i++)
        sum[i] += scale * row[i];
}

/* Sources lie all over the batch, so their rows are asked for early. */
INLINE void prefetch_source(const rh_block *block, int64_t edge, const float *rows, size_t width)
{
    if (edge + EDGES_AHEAD >= block->num_edges)
        return;
    const float *row = rows + (size_t)block->sources[edge + EDGES_AHEAD] * width;
    for (size_t i = 0; i < width; i += LANES)
        __builtin_prefetch(row + i, 0, 2);
}

VECTORIZED void rows_average(const rh_block *block, size_t first, size_t count,
                             const float *sources, size_t width, float *means)
{
    for (const int64_t *ends = block->row_ptr + first; count > 0; count--, ends++, means += width) {
        memset(means, 0, width * sizeof *means);
        for (int64_t edge = ends[0]; edge < ends[1]; edge++) {
            prefetch_source(block, edge, sources, width);
            add_row(means, 1 / (float)(ends[1] - ends[0]),
                    sources + (size_t)block->sources[edge] * width, width);
        }
    }
}

VECTORIZED void rows_average_backward(const rh_block *block, size_t first, size_t count,
                                      const float *by_mean, size_t width, float *by_source)
{
    for (const int64_t *ends = block->row_ptr + first; count > 0; count--, ends++) {
        for (int64_t edge = ends[0]; edge < ends[1]; edge++) {
            prefetch_source(block, edge, by_source, width);
            add_row(by_source + (size_t)block->sources[edge] * width,
                    1 / (float)(ends[1] - ends[0]), by_mean, width);
        }
        by_mean += width;
    }
}

VECTORIZED void rows_add(float *sum, float scale, const float *row, size_t width)
{
    add_row(sum, scale, row, width);
}

/* The test is a coin toss, so it masks and does not branch. A NaN stays one. */
INLINE float scale_if(int passes, float scale, float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &scale, sizeof bits);
    bits &= 0U - (uint32_t)passes;
    memcpy(&scale, &bits, sizeof bits);
    return scale * value;
}

VECTORIZED void rows_activate(float *values, size_t count, double share, uint64_t key, size_t first)
{
    const float scale = (float)(1 / (1 - share));
    /* The least bits whose rh_i_random_unit() reaches share. */
    const uint64_t least = (uint64_t)ceil(share * 0x1p53) << 11;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES, values += LANES)
        for (size_t lane = 0; lane < LANES; lane++) {
            const int kept = rh_i_random_at(key, first + i + lane) >= least;
            values[lane] = scale_if((values[lane] > 0) & kept, scale, values[lane]);
        }
    for (; i < count; i++, values++)
        *values = scale_if(*values > 0 && rh_i_random_at(key, first + i) >= least, scale, *values);
}

INLINE void mask_gradients(const float *restrict outputs, size_t count, float scale,
                           float *restrict gradients)
{
    for (size_t i = 0; i < count; i++)
        gradients[i] = scale_if(outputs[i] > 0, scale, gradients[i]);
}

VECTORIZED void rows_activate_backward(const float *outputs, size_t count, double share,
                                       float *gradients)
{
    const float scale = (float)(1 / (1 - share));
    for (; count >= LANES; count -= LANES, outputs += LANES, gradients += LANES)
        mask_gradients(outputs, LANES, scale, gradients);
    mask_gradients(outputs, count, scale, gradients);
}
